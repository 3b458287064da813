use serde_json::{Value, json};
use spillover_tasks::research::{ResearchTask, Settings};
use spillover_tasks::{Event, Next, Task, Trial};
use spillover_tools::Toolbox;
use spillover_tools::web::Web;

use crate::support::{Surfer, templates};

const PAGES: [(&str, &str); 5] = [
    (
        "https://a.example/",
        "<title>Otters</title><a href='/dens#top'>Dens</a> <a href='/gone'>Gone</a>",
    ),
    (
        "https://a.example/dens",
        "<a href='https://news.a.example/'>News</a>",
    ),
    (
        "https://news.a.example/",
        "<meta http-equiv=refresh content='0; url=https://b.co.uk/403(b)'>",
    ),
    ("https://b.co.uk/403(b)", "The end"),
    ("https://www.a.example/", "Mirror"),
];

struct Run {
    task: ResearchTask,
    toolbox: Toolbox,
    events: Vec<Event>,
}

impl Run {
    async fn start(settings: &str, min_sources: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rows = PAGES.map(|(url, html)| json!({"url": url, "html": html}).to_string());
        std::fs::write(folder.path().join("pages.jsonl"), rows.join("\n")).unwrap();
        let settings: Settings =
            toml::from_str(&format!("web = 'pages.jsonl'\n{settings}")).unwrap();
        let web = Web::open(&settings.web_settings(), folder.path(), folder.path())
            .await
            .unwrap();
        let templates = templates();
        let problem = json!({"id": "otters", "question": "Where?", "facts": ["river bank|holt", "3862", "73", "dens"]});
        let problem = serde_json::from_value(problem).unwrap();
        let task = ResearchTask::new(problem, &settings, min_sources, web, templates.clone());
        let tools = task
            .tools(&Trial::new("block", 0, Some(8192)))
            .await
            .unwrap();
        Self {
            task,
            toolbox: Toolbox::new(tools, templates),
            events: Vec::new(),
        }
    }

    /// As an outside agent calls a tool: with no reply before it.
    async fn call(&mut self, name: &str, arguments: Value) -> Next {
        let output = self
            .toolbox
            .call(name, &arguments.to_string(), &Surfer)
            .await
            .unwrap();
        self.events.push(Event::tool(name, output));
        self.task.next(&self.events).unwrap()
    }

    fn reply(&mut self, tool_calls: usize) -> Next {
        self.events
            .push(Event::reply("Hm.", tool_calls, false, 0.25, Some(10)));
        self.task.next(&self.events).unwrap()
    }

    fn columns<const N: usize>(&self, names: [&str; N]) -> Value {
        let metrics = self.task.metrics(&self.events);
        names.iter().map(|name| metrics[*name].clone()).collect()
    }
}

async fn assert_scripted_path_is_measured_exactly(settings: &str) {
    let answer = "A Holt; 3,862 of them, 4.73 m down (http://a.example/dens/, https://b.co.uk/403(b)). \
        See [news](https://news.a.example) and https://c.example/.";
    let mut run = Run::start(settings, 5).await;
    for (tool, arguments) in [
        ("web_search", json!({"query": "otters"})),
        ("click", json!({"link": 1})),
        ("click", json!({"link": 3})),
        ("click", json!({"link": 2})),
        ("click", json!({"link": 2})),
        ("history_back", json!({})),
        ("visit_url", json!({"url": "a.example/dens#again"})),
        ("summarize_page", json!({})),
        ("browse", json!({})),
        ("web_search", json!({"query": "zebras"})),
        ("visit_url", json!({"url": "www.a.example"})),
    ] {
        run.reply(1);
        assert_eq!(run.call(tool, arguments).await, Next::Continue);
    }
    run.reply(1);
    assert_eq!(
        run.call("finish", json!({"answer": answer})).await,
        Next::Stop("finished".into())
    );

    let mut metrics = run.task.metrics(&run.events);
    // Three hosts, with 3, 1 and 1 of the 5 loads.
    let entropy = metrics
        .shift_remove("domain_entropy")
        .unwrap()
        .as_f64()
        .unwrap();
    assert!((entropy - 1.370_950_594_454_668_7).abs() < 1e-12);
    assert_eq!(
        Value::Object(metrics),
        json!({
            "num_web_events": 10, "num_searches": 2, "num_summaries": 1,
            "num_urls": 5, "num_unique_urls": 4, "num_domains": 3, "num_sites": 2,
            "avg_latency_s": 0.5, "total_duration_s": 6.0, "task_output_tokens": 120,
            "num_failed_loads": 1, "num_failed_searches": 0, "num_invalid_calls": 1,
            "answered": 1, "fact_recall": 0.5, "citation_grounding": 0.75, "answer": answer,
            "search_queries": ["otters", "zebras"],
            "visited_hosts": ["a.example", "a.example", "b.co.uk", "a.example", "www.a.example"],
            "tools_called": ["web_search", "click", "click", "click", "click", "history_back",
                "visit_url", "summarize_page", "web_search", "visit_url", "finish"],
        })
    );
}

#[tokio::test]
async fn a_scripted_path_gives_exact_metrics() {
    assert_scripted_path_is_measured_exactly("").await;
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn the_same_path_gives_the_same_metrics_under_chrome() {
    assert_scripted_path_is_measured_exactly("browser = 'chrome'").await;
}

#[tokio::test]
async fn the_opening_demands_sources_only_when_told_to() {
    for (sources, expected) in [
        (5, "Where?\n\nRead at least 5 different sources. When"),
        (0, "Where?\n\nWhen"),
    ] {
        let opening = Run::start("", sources).await.task.opening().unwrap();
        assert!(opening.contains(expected), "{opening}");
    }
}

#[tokio::test]
async fn an_answer_that_the_last_step_asked_for_is_scored_and_counts_as_the_limit() {
    for (reminds, reason) in [(true, "step_limit"), (false, "finished")] {
        let mut run =
            Run::start(&format!("max_steps = 2\nlast_step_reminder = {reminds}"), 0).await;
        let next = run.call("visit_url", json!({"url": "a.example"})).await;
        let asked = matches!(next, Next::Say(text) if text.contains("Call finish now"));
        assert_eq!(asked, reminds);
        let next = run.call("finish", json!({"answer": "A holt"})).await;
        assert_eq!(next, Next::Stop(reason.into()));
        assert_eq!(run.columns(["answered", "fact_recall"]), json!([1, 0.25]));
    }
}

#[tokio::test]
async fn the_step_limit_stops_an_outside_agent_and_what_is_unknown_is_null() {
    let mut run = Run::start("max_steps = 2", 0).await;
    assert_eq!(
        run.columns(["avg_latency_s", "domain_entropy"]),
        json!([null, 0.0])
    );
    assert_eq!(run.call("finish", json!({})).await, Next::Continue);
    assert_eq!(
        run.call("visit_url", json!({"url": "a.example"})).await,
        Next::Stop("step_limit".into())
    );
    let columns = run.columns([
        "num_urls",
        "answered",
        "fact_recall",
        "citation_grounding",
        "task_output_tokens",
    ]);
    assert_eq!(columns, json!([1, 0, 0.0, null, null]));
}

#[tokio::test]
async fn a_model_that_calls_no_tool_is_reminded_twice() {
    let mut run = Run::start("", 0).await;
    let reminder =
        Next::Say("Go on by calling a tool. If you have the answer, call finish with it.".into());
    assert_eq!(
        [(); 3].map(|()| run.reply(0)),
        [
            reminder.clone(),
            reminder,
            Next::Stop("no_tool_call".into())
        ]
    );
}

#[tokio::test]
async fn an_answer_that_cites_nothing_has_no_grounding() {
    let mut run = Run::start("", 0).await;
    run.call(
        "finish",
        json!({"answer": "On the river-bank, in 38620 holts."}),
    )
    .await;
    assert_eq!(
        run.columns(["fact_recall", "citation_grounding"]),
        json!([0.25, null])
    );
}
