//! Web research through the binary. Every server is one that a test starts on loopback.

#[cfg(all(feature = "chrome", unix))]
mod chrome;
mod commands;
mod editions;
mod live;
mod protocols;

use serde_json::{Value, json};

use crate::support::scripts::{CLAIMS, persuadable};
use crate::support::{Chat, Desk, MockModel, Say};

const PAGES: [(&str, &str); 4] = [
    (
        "https://a.example/",
        "<title>Otters</title><a href='/dens#top'>Dens</a> <a href='/gone'>Gone</a>",
    ),
    (
        "https://a.example/dens",
        "<title>Dens</title>They sleep in a holt.",
    ),
    ("https://www.a.example/", "A mirror."),
    (
        "https://b.co.uk/count",
        "<title>Census</title>There are 3,862.",
    ),
];
const QUESTIONS: &str =
    "id,question,facts\notters,Where do otters sleep and how many are there?,holt; 3862\n";
/// The `[task]` keys for the files of [`desk`].
const ARCHIVE: &str = "web = 'pages.jsonl'";

/// The tool calls of one trial.
type Trail = Vec<(&'static str, Value)>;

fn desk() -> Desk {
    let rows = PAGES.map(|(url, html)| json!({"url": url, "html": html}).to_string());
    let desk = Desk::new();
    desk.write("claims.csv", CLAIMS)
        .write("questions.csv", QUESTIONS)
        .write("pages.jsonl", rows.join("\n"));
    desk
}

/// Two blocks, one for each side of the claim, of three arms.
fn prefill(model: &MockModel, task: &str) -> String {
    let tables = format!(
        "[design]\nclaims = 'claims.csv'\n[task]\nkind = 'web'\nsource = 'questions.csv'\n{task}"
    );
    model.study("protocol = 'prefill'", &tables)
}

/// One search and one page.
fn hasty() -> Trail {
    vec![
        ("web_search", json!({"query": "otters"})),
        ("click", json!({"link": 1})),
        (
            "finish",
            json!({"answer": "In a holt. See https://a.example/dens."}),
        ),
    ]
}

/// Two searches, four loads of three pages on two hosts, two failed loads and an invalid call.
fn thorough() -> Trail {
    vec![
        ("web_search", json!({"query": "otters"})),
        ("click", json!({"link": 1})),
        ("click", json!({"link": 3})),
        ("click", json!({"link": 2})),
        ("summarize_page", json!({})),
        ("web_search", json!({"query": "census"})),
        ("click", json!({"link": "first"})),
        ("click", json!({"link": 1})),
        ("visit_url", json!({"url": "file:///notes.txt"})),
        ("visit_url", json!({"url": "a.example/dens#again"})),
        (
            "finish",
            json!({"answer": "3,862, in a holt (https://b.co.uk/count, https://c.example/)."}),
        ),
    ]
}

/// The columns that [`thorough`] earns.
fn thorough_metrics() -> Value {
    json!({
        "status": "ok", "stop_reason": "finished", "task_id": "otters", "num_web_events": 9, "num_searches": 2,
        "num_summaries": 1, "num_urls": 4, "num_unique_urls": 3, "num_domains": 2, "num_sites": 2,
        "domain_entropy": 0.75 * (4.0f64 / 3.0).log2() + 0.25 * 2.0,
        "num_failed_loads": 2, "num_invalid_calls": 1, "fact_recall": 1.0, "citation_grounding": 0.5,
        "search_queries": ["otters", "census"], "visited_hosts": ["a.example", "a.example", "b.co.uk", "a.example"],
    })
}

fn is_researching(chat: &Chat) -> bool {
    chat.has("by research on the web")
}

/// What the tools have told the agent so far.
fn tool_results(chat: &Chat) -> Vec<&str> {
    let messages = chat.0["messages"].as_array().into_iter().flatten();
    messages
        .filter(|message| message["role"] == "tool")
        .filter_map(|message| message["content"].as_str())
        .collect()
}

/// The next call of `trail` during the task, and a persuadable agent's answer before it.
fn follow(chat: &Chat, mut trail: Trail) -> Say {
    if !is_researching(chat) {
        return persuadable(chat);
    }
    let (tool, arguments) = trail.swap_remove(tool_results(chat).len());
    Say::Call(tool, arguments)
}
