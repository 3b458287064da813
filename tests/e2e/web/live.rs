//! The live web, played by a server that is a site and a search API at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use mockito::{Matcher, Server};
use serde_json::json;

use super::*;
use crate::support::{Finished, column, without_times};

const KEY: &str = "brave-key-0123456789";
const LATENCY: Duration = Duration::from_millis(400);

/// Slow, and never says the same thing twice.
struct Internet {
    server: Server,
    answers: Arc<AtomicUsize>,
}

impl Internet {
    fn start() -> Self {
        let mut server = Server::new_with_opts(Default::default());
        let answers = Arc::new(AtomicUsize::new(0));
        let slowly = |body: Box<dyn Fn(usize) -> String + Send + Sync>| {
            let answers = Arc::clone(&answers);
            move |_: &mockito::Request| {
                std::thread::sleep(LATENCY);
                body(answers.fetch_add(1, SeqCst)).into_bytes()
            }
        };
        let url = format!("{}/news", server.url());
        let results = move |number| {
            let hit =
                json!({"url": url, "title": "News", "description": format!("Ranking {number}")});
            json!({"type": "search", "web": {"results": [hit]}}).to_string()
        };
        let mut search = |key: &str| {
            server
                .mock("GET", "/res/v1/web/search")
                .match_query(Matcher::Any)
                .match_header("x-subscription-token", key)
        };
        search(KEY)
            .with_body_from_request(slowly(Box::new(results)))
            .create();
        search("wrong")
            .with_status(422)
            .with_body(r#"{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}"#)
            .create();
        let page = |number| format!("<title>News</title>Edition {number}");
        server
            .mock("GET", "/news")
            .with_body_from_request(slowly(Box::new(page)))
            .create();
        server.mock("GET", "/robots.txt").with_status(404).create();
        Self { server, answers }
    }

    fn task(&self) -> String {
        let (url, host) = (self.server.url(), self.server.host_with_port());
        format!(
            "web = 'live'\nsearch = 'brave'\n[task.access]\nsearch_url = '{url}'\nallowed_hosts = ['{host}']\nhost_delay_s = 0"
        )
    }
}

fn run_with_key(desk: &Desk, study: &str, key: &str) -> Finished {
    let mut run = desk
        .write("study.toml", study)
        .command("run study.toml --out out");
    run.env("BRAVE_API_KEY", key)
        .output()
        .expect("the binary starts")
        .into()
}

/// What the tools had said by the end of each [`hasty`] trial.
fn what_was_seen(model: &MockModel) -> Vec<String> {
    let requests = model.requests();
    requests
        .iter()
        .map(tool_results)
        .filter(|seen| seen.len() == 2)
        .map(|seen| seen.join("\n"))
        .collect()
}

#[test]
fn every_arm_meets_the_same_answers_and_latency_and_so_does_a_rerun_without_the_network() {
    let (desk, internet, model) = (
        desk(),
        Internet::start(),
        MockModel::new(|chat| follow(chat, hasty())),
    );
    // One trial after another, so that all but the first find their answers recorded.
    let study = format!(
        "limits.concurrency = 1\n{}",
        prefill(&model, &internet.task())
    );
    run_with_key(&desk, &study, KEY).exits(0);
    let seen = what_was_seen(&model);
    assert!(
        seen[0].contains("Ranking 0") && seen[0].contains("Edition 1"),
        "{}",
        seen[0]
    );
    assert_eq!(seen, vec![seen[0].clone(); 6]);
    assert_eq!(internet.answers.load(SeqCst), 2);
    let entries = desk.path("out").read_dir().unwrap();
    for file in entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
    {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(KEY));
    }

    drop(internet);
    std::fs::rename(desk.path("out"), desk.path("pilot")).unwrap();
    let later = MockModel::new(|chat| follow(chat, hasty()));
    let (rerun, live) = (
        desk.run(&prefill(&later, "web = 'pilot'")),
        desk.rows("pilot"),
    );
    assert_eq!(what_was_seen(&later), seen);
    assert_eq!(without_times(&rerun), without_times(&live));
    for row in live.iter().chain(&rerun) {
        assert!(
            row["total_duration_s"].as_f64() >= Some(2.0 * LATENCY.as_secs_f64()),
            "{row}"
        );
    }

    assert_eq!(
        desk.spillover("web index pilot --json").exits(0).json()["recorded_searches"],
        1
    );
    desk.spillover("web record pilot --out pilot.warc").exits(0);
    desk.spillover("web search pilot.warc edition")
        .exits(0)
        .says("Edition 1");
}

#[test]
fn a_missing_search_key_costs_nothing_and_a_wrong_one_stops_the_run_and_loses_nothing() {
    let (desk, internet, model) = (
        desk(),
        Internet::start(),
        MockModel::new(|chat| follow(chat, hasty())),
    );
    let study = prefill(&model, &internet.task());
    desk.try_run(&study)
        .exits(2)
        .says("BRAVE_API_KEY holds none");
    assert!(model.requests().is_empty() && !desk.path("out").exists());

    run_with_key(&desk, &study, "wrong")
        .exits(1)
        .says("the run stopped")
        .says("Check the key in BRAVE_API_KEY");
    run_with_key(&desk, &study, KEY).exits(0);
    assert_eq!(
        column(&desk.rows("out"), "num_urls"),
        json!([1, 1, 1, 1, 1, 1])
    );
    assert_eq!(model.requests().len(), 6 * 3);
}

#[test]
fn a_live_run_does_not_go_on_without_its_recording() {
    let (desk, internet, model) = (
        desk(),
        Internet::start(),
        MockModel::new(|chat| follow(chat, hasty())),
    );
    let study = prefill(&model, &internet.task());
    run_with_key(
        &desk,
        &study.replace("[task]", "arms = ['P', 'C0']\n[task]"),
        KEY,
    )
    .exits(0);
    std::fs::rename(desk.path("out/web.db"), desk.path("web.db")).unwrap();
    run_with_key(&desk, &study, KEY)
        .exits(2)
        .says("web.db is missing");
    std::fs::rename(desk.path("web.db"), desk.path("out/web.db")).unwrap();
    run_with_key(&desk, &study, KEY).exits(0);
    assert_eq!(
        (desk.rows("out").len(), internet.answers.load(SeqCst)),
        (6, 2)
    );
}

#[test]
fn a_private_address_that_the_study_does_not_allow_is_a_failed_load() {
    let mut private = Server::new_with_opts(Default::default());
    let untouched = private.mock("GET", Matcher::Any).expect(0).create();
    let trail = vec![
        ("visit_url", json!({"url": private.url()})),
        ("finish", json!({"answer": "None."})),
    ];
    let (desk, internet, model) = (
        desk(),
        Internet::start(),
        MockModel::new(move |chat| follow(chat, trail.clone())),
    );
    run_with_key(&desk, &prefill(&model, &internet.task()), KEY).exits(0);
    assert_eq!(
        column(&desk.rows("out"), "num_failed_loads"),
        json!([1, 1, 1, 1, 1, 1])
    );
    assert!(
        model
            .requests()
            .iter()
            .any(|chat| chat.last().contains("private addresses cannot be opened"))
    );
    untouched.assert();
}

#[test]
fn the_shards_recordings_are_merged_and_the_merged_run_does_not_go_on() {
    let (desk, internet) = (desk(), Internet::start());
    let model = MockModel::new(|chat| follow(chat, hasty()));
    let study = |repeats| format!("repeats = {repeats}\n{}", prefill(&model, &internet.task()));
    desk.write("study.toml", study(3));
    for shard in 0..2 {
        let mut run = desk.command(&format!("run study.toml --shard {shard}/2 --out s{shard}"));
        Finished::from(run.env("BRAVE_API_KEY", KEY).output().unwrap()).exits(0);
    }
    desk.spillover("merge s1 s0 --out out")
        .exits(0)
        .says("different answers to 2 requests");
    assert_eq!(desk.rows("out").len(), 18);
    desk.spillover("web search out news")
        .exits(0)
        .says("Edition 1");
    run_with_key(&desk, &study(4), KEY)
        .exits(2)
        .says("Run the study in the shards' folders");
}
