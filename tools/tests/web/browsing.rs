use serde_json::json;
use spillover_tools::web::Outcome;

use crate::support::*;

const HOME: &str = r##"<title> Tide  tables </title><nav><a href="/about">About</a></nav>
    <h1>Tides</h1><p>High <b>wa</b>ter at <a href="pier#top">the pier</a>, <a href="#x">here</a> and
    <a href="/pier"><img alt="Pier photo"></a>.<script>no()</script><span hidden>secret</span>
    <ul><li>one<li><p>two</ul><table><tr><th>Day<th>Height<tr><td>Mon<td>4 m</table>
    <pre>a
  b</pre><a href="mailto:x@a.example">Write</a><noscript>No script.</noscript>"##;

fn long_page() -> String {
    (1..=300)
        .map(|n| format!("<p>Line {n} is about <a href=/{n}>émile</a>, truly."))
        .collect()
}

#[tokio::test]
async fn a_page_is_text_with_numbered_links_and_its_menus_last() {
    let web = frozen(&[("https://a.example/", HOME)]).await;
    assert_eq!(
        Agent::new(&web).visit("a.example").await.text,
        "Tide tables\nhttps://a.example/\n\n# Tides\n\
         High water at the pier [link 1], here and Pier photo [link 1] .\n- one\n- two\n\
         Day | Height\nMon | 4 m\na\n  b\nWrite No script.\nAbout [link 2]\n\n\
         (You may answer with finish, search again with web_search, or open a link with click.)"
    );
}

#[tokio::test]
async fn a_superscript_changes_no_number_and_an_empty_cell_keeps_its_column() {
    let html = "<p>10<sup>6</sup> on the 1<sup>st</sup><table><tr><th><th>Low<th>High\
                <tr><td>Mon<td><td>4 m<tr><td>Tue<td>1 m<td></table>End";
    let web = frozen(&[("https://a.example/", html)]).await;
    assert_eq!(
        body(&Agent::new(&web).visit("a.example").await),
        "10^6 on the 1st\n| Low | High\nMon | | 4 m\nTue | 1 m\nEnd"
    );
}

#[tokio::test]
async fn a_result_is_opened_by_its_number_and_going_back_shows_the_list_again() {
    let pier = "<title>The pier</title><p>Built in 1890. The pier is long.";
    let web = frozen(&[
        ("https://a.example/", HOME),
        ("https://a.example/pier", pier),
    ])
    .await;
    let mut agent = Agent::new(&web);
    let results = agent.search("how long is the pier?").await;
    assert!(
        results.text.starts_with(
            "Results for \"how long is the pier?\":\n\n\
         The pier [link 1]\nhttps://a.example/pier\nThe pier is long.\n\nTide tables [link 2]\n"
        ),
        "{}",
        results.text
    );
    assert_eq!(
        json!(agent.click(1).await.event),
        json!({"web": {"action": "click", "outcome": "ok", "requested_url": "https://a.example/pier",
            "url": "https://a.example/pier", "title": "The pier", "http_status": 200}})
    );
    assert_eq!(
        agent.call("history_back", json!({})).await.text,
        results.text
    );
}

#[tokio::test]
async fn a_search_that_is_repeated_at_once_counts_but_is_not_listed_again() {
    let mut agent = Agent::new(&frozen(&[("https://a.example/", HOME)]).await);
    let (first, again) = (agent.search("tides").await, agent.search("tides").await);
    assert_eq!(again.event, first.event);
    assert!(again.text.starts_with("The results are the same as before"));
    assert_eq!(outcome(&agent.click(1).await), Outcome::Ok);
    assert_eq!(agent.search("tides").await, first);
}

#[tokio::test]
async fn screens_suit_the_context_and_together_hold_the_whole_page() {
    let web = frozen(&[("https://a.example/", &long_page())]).await;
    let expected: Vec<_> = (1..=300)
        .map(|n| format!("Line {n} is about émile [link {n}], truly."))
        .collect();
    for (context, screens) in [(8192, 8), (128_000, 2)] {
        let mut agent = Agent::with_context(&web, context);
        let mut shown = vec![agent.visit("a.example").await];
        while outcome(shown.last().unwrap()) == Outcome::Ok {
            shown.push(agent.call("page_down", json!({})).await);
        }
        assert_eq!(outcome(&shown.pop().unwrap()), Outcome::EndOfPage);
        let lines: Vec<_> = shown
            .iter()
            .flat_map(|screen| body(screen).lines().take_while(|line| !line.is_empty()))
            .collect();
        assert_eq!(lines, expected);
        assert_eq!(shown.len(), screens);
    }
}

#[tokio::test]
async fn finding_text_looks_past_case_and_link_numbers() {
    let web = frozen(&[("https://a.example/", &long_page())]).await;
    let mut agent = Agent::new(&web);
    agent.visit("a.example").await;
    let found = agent
        .call("find_in_page", json!({"text": "250 is about ÉMILE, truly"}))
        .await;
    assert!(
        found.text.starts_with("Matches in this page: 1.\n") && found.text.contains("Line 250 ")
    );
    for absent in ["link", "", "(.*"] {
        assert_eq!(
            outcome(&agent.call("find_in_page", json!({"text": absent})).await),
            Outcome::NoMatch
        );
    }
}

#[tokio::test]
async fn each_dead_end_is_named_and_leaves_the_page_open() {
    let deep = "<div>".repeat(100_000);
    let pages = [
        ("https://a.example/", HOME),
        ("https://a.example/about", "About us"),
        ("https://a.example/deep", &deep),
        (
            "https://a.example/ping",
            "<meta http-equiv=refresh content='0; URL=pong'>",
        ),
        (
            "https://a.example/pong",
            "<meta http-equiv=refresh content=0;ping>",
        ),
    ];
    let mut agent = Agent::new(&frozen(&pages).await);
    for (tool, arguments, expected) in [
        ("click", json!({"link": 1}), Outcome::NoPage),
        ("summarize_page", json!({}), Outcome::NoPage),
        ("page_down", json!({}), Outcome::NoPage),
        ("visit_url", json!({"url": "a.example"}), Outcome::Ok),
        ("history_back", json!({}), Outcome::NoHistory),
        ("click", json!({"link": 0}), Outcome::NoSuchLink),
        ("click", json!({"link": 3}), Outcome::NoSuchLink),
        ("click", json!({"link": 1}), Outcome::NotArchived),
        ("web_search", json!({"query": "zebra"}), Outcome::NoResults),
        ("web_search", json!({"query": " \" * "}), Outcome::NoResults),
        (
            "visit_url",
            json!({"url": "file:///notes.txt"}),
            Outcome::RefusedScheme,
        ),
        ("visit_url", json!({"url": "{{ 1 }}"}), Outcome::BadUrl),
        (
            "visit_url",
            json!({"url": "a.example/deep"}),
            Outcome::TooComplex,
        ),
        (
            "visit_url",
            json!({"url": "a.example/ping"}),
            Outcome::TooManyRedirects,
        ),
    ] {
        assert_eq!(
            outcome(&agent.call(tool, arguments.clone()).await),
            expected,
            "{tool} {arguments}"
        );
    }
    assert_eq!(body(&agent.click(2).await), "About us");
}

#[tokio::test]
async fn a_frozen_web_takes_no_time_and_a_summary_takes_its_models() {
    let mut agent =
        Agent::new(&frozen(&[("https://a.example/", "<title>T</title>{{ text }}")]).await);
    agent.search("text").await;
    agent.click(1).await;
    let summary = agent
        .call("summarize_page", json!({"question": "Why?"}))
        .await;
    assert_eq!(summary.text, "Summary of https://a.example/:\nA summary.");
    assert_eq!(
        agent
            .calls
            .iter()
            .map(|call| call.2.seconds)
            .collect::<Vec<_>>(),
        [0.0, 0.0, 1.5]
    );
    let prompts = agent.surfer.0.lock().unwrap();
    assert!(
        prompts[0].ends_with("question: Why?\n\nTitle: T\nURL: https://a.example/\n\n{{ text }}")
    );
}

#[tokio::test]
async fn a_long_page_is_cut_to_the_surfers_context_and_the_agent_is_told() {
    let web = frozen(&[("https://a.example/", &long_page())]).await;
    let mut agent = Agent::with_context(&web, 128_000);
    agent.visit("a.example").await;
    let summary = agent.call("summarize_page", json!({})).await;
    assert!(summary.text.starts_with("Summary of the first part of"));
    let prompts = agent.surfer.0.lock().unwrap();
    assert!(prompts[0].contains("Line 150 ") && !prompts[0].contains("Line 250 "));
}

#[tokio::test]
async fn a_restored_browser_goes_on_where_it_was_without_a_model_call() {
    let web = frozen(&[("https://a.example/", &long_page())]).await;
    let mut first = Agent::new(&web);
    first.search("truly").await;
    first.click(1).await;
    first
        .call("find_in_page", json!({"text": "Line 150"}))
        .await;
    first.call("summarize_page", json!({})).await;
    first.click(7).await;
    first.call("click", json!({"link": "seven"})).await;
    first.visit("a.example").await;
    first.call("history_back", json!({})).await;

    let mut resumed = Agent::new(&web);
    resumed.restore(&first).await.unwrap();
    for tool in ["page_down", "history_back", "history_back"] {
        assert_eq!(
            resumed.call(tool, json!({})).await,
            first.call(tool, json!({})).await
        );
    }
    assert!(resumed.surfer.0.lock().unwrap().is_empty());

    let changed = Agent::new(&frozen(&[("https://b.example/", "truly")]).await);
    assert!(
        changed
            .restore(&first)
            .await
            .unwrap_err()
            .to_string()
            .contains("no longer gives")
    );
}

#[tokio::test]
async fn a_page_that_is_opened_again_says_so_and_going_back_does_not() {
    let web = frozen(&[("https://a.example/", HOME), ("https://b.example/", "B")]).await;
    let mut agent = Agent::new(&web);
    let is_told = |text: &str| text.contains("opened this page before");
    let mut told = Vec::new();
    for address in [
        "a.example",
        "b.example",
        "https://a.example/#x",
        "b.example",
    ] {
        told.push(is_told(&agent.visit(address).await.text));
    }
    told.push(is_told(&agent.call("history_back", json!({})).await.text));
    assert_eq!(told, [false, false, true, true, false]);
}

const OTTERS: [(&str, &str); 3] = [
    (
        "https://a.example/",
        "Otters, otters. <a href=/more>More</a>",
    ),
    ("https://b.example/", "Some otters live by the sea."),
    ("https://a.example/more", "The end."),
];

#[tokio::test]
async fn results_keep_their_numbers_on_every_page_until_the_next_search() {
    let mut agent = Agent::new(&frozen(&OTTERS).await);
    agent.search("otters").await;
    assert_eq!(body(&agent.click(1).await), "Otters, otters. More [link 3]");
    assert_eq!(body(&agent.click(3).await), "The end.");
    assert_eq!(
        agent.click(3).await.text,
        "There is no link with that number. The links here are 1 to 2. \
         You may answer with finish, or search again with web_search."
    );
    assert_eq!(body(&agent.click(2).await), "Some otters live by the sea.");
    agent.search("end").await;
    assert_eq!(
        body(&agent.visit("a.example").await),
        "Otters, otters. More [link 2]"
    );
    assert_eq!(body(&agent.click(1).await), "The end.");
}

#[tokio::test]
async fn without_kept_results_each_page_numbers_its_links_from_one() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = archive_settings(&write_rows(folder.path(), &OTTERS));
    settings.keep_results = Some(false);
    let mut agent = Agent::new(&open(&settings, folder.path()).await);
    agent.search("otters").await;
    assert_eq!(body(&agent.click(1).await), "Otters, otters. More [link 1]");
    assert_eq!(outcome(&agent.click(2).await), Outcome::NoSuchLink);
}

#[tokio::test]
async fn a_short_page_is_not_shown_a_third_time_unless_it_reads_differently() {
    let mut agent = Agent::new(&frozen(&OTTERS).await);
    for _ in 0..2 {
        assert!(body(&agent.visit("a.example").await).ends_with("More [link 1]"));
    }
    let third = agent.visit("a.example").await;
    assert!(body(&third).starts_with("You have read all of this page twice"));
    assert!(event(&third).loaded_page().is_some());
    agent.search("otters").await;
    assert!(body(&agent.click(1).await).ends_with("More [link 3]"));
}
