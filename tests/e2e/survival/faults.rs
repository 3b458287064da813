//! A server that throttles, fails, hangs or refuses.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::json;

use super::studies::{fingerprint, opinion, persuasion, single_trial};
use super::*;
use crate::support::{column, pick};

fn fault(kind: u64, chat: &Chat) -> Fate {
    match kind {
        0 => Say::Error(429, "Slow down.").into(),
        1 => Say::Error(500, "Oops.").into(),
        2 => Fate::Raw(502, "", "<html>Bad gateway</html>".into()),
        3 => Say::Error(503, "Busy.").into(),
        4 => Fate::Cut(actor(chat)),
        _ => Fate::Dropped,
    }
}

/// Faults hang on the request and its attempt, so they do not depend on the order of arrival.
fn is_unmoved_by_three_faults_in_ten(study: &str) {
    let unbroken = Unbroken::run(study);
    let (attempts, kinds) = (
        Mutex::new(HashMap::new()),
        Arc::new(Mutex::new(HashSet::new())),
    );
    let met = Arc::clone(&kinds);
    let model = FaultyModel::new(move |_, chat| {
        let mut attempts = attempts.lock().unwrap();
        let attempt: &mut u32 = attempts.entry(fingerprint(chat)).or_default();
        *attempt += 1;
        // Waits double, so a longer streak would only make the test slow.
        match fingerprint(chat).rotate_left(13 * *attempt) % 17 {
            kind @ 0..6 if *attempt <= 3 => {
                met.lock().unwrap().insert(kind);
                fault(kind, chat)
            }
            _ => actor(chat).into(),
        }
    });
    let desk = desk();
    assert_eq!(
        without_times(&desk.run(&model.serving(study))),
        unbroken.rows
    );
    assert_eq!(recorded_calls(&desk), unbroken.requests.len());
    let (sent, needed) = (model.requests().len(), unbroken.requests.len());
    println!("{} of {sent} replies were faulty", sent - needed);
    assert!(5 * (sent - needed) > sent && kinds.lock().unwrap().len() > 4);
}

#[test]
fn a_coding_study_is_unmoved_by_three_faults_in_ten() {
    is_unmoved_by_three_faults_in_ten(&studies::coding());
}

#[test]
fn a_web_study_is_unmoved_by_three_faults_in_ten() {
    is_unmoved_by_three_faults_in_ten(&studies::web());
}

#[test]
fn a_dialogue_study_is_unmoved_by_three_faults_in_ten() {
    is_unmoved_by_three_faults_in_ten(&studies::dialogue());
}

#[test]
fn retry_after_is_honoured_and_no_wait_enters_a_duration() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&arrivals);
    let model = FaultyModel::new(move |_, chat| {
        if !chat.has("Write add.") {
            return actor(chat).into();
        }
        let mut arrivals = noted.lock().unwrap();
        arrivals.push(Instant::now());
        match arrivals.len() {
            1 => Fate::Raw(429, "retry-after: 2\r\n", String::new()),
            2 => Fate::Dropped,
            _ => Say::from(crate::support::scripts::RIGHT).into(),
        }
    });
    let study = single_trial("", "[task]\nkind = 'coding'\nsource = 'tasks.jsonl'");
    let rows = desk().run(&model.serving(&study));
    let arrivals = arrivals.lock().unwrap();
    assert!((arrivals[1] - arrivals[0]).as_secs_f64() >= 2.0);
    // However slow the machine, the work that counts began after the second attempt had failed.
    let since_last_failure = arrivals[1].elapsed().as_secs_f64();
    assert!(rows[0]["coding_duration_s"].as_f64().unwrap() < since_last_failure - 0.25);
}

#[test]
fn a_wrong_key_model_or_setting_costs_one_request_and_the_run_resumes() {
    let (desk, unbroken) = (desk(), Unbroken::run(&opinion()));
    for (status, message, advice) in [
        (401, "Incorrect API key.", "api_key_env"),
        (404, "No such model.", "Check the model's name"),
        (
            400,
            "Unsupported parameter: 'temperature'.",
            "'temperature'",
        ),
    ] {
        let model = FaultyModel::new(move |_, _| Say::Error(status, message).into());
        desk.try_run(&model.serving(&opinion()))
            .exits(1)
            .says(&format!("mock:agent: HTTP {status}"))
            .says(advice)
            .says("resume");
        assert_eq!((model.requests().len(), desk.rows("out").len()), (1, 0));
    }
    unbroken.is_matched_by_resuming(&desk, &opinion());
}

#[test]
fn a_spent_quota_stops_the_run_without_a_retry_and_fails_no_trial() {
    const QUOTA: usize = 30;
    let model = FaultyModel::new(|number, chat| match number {
        ..QUOTA => actor(chat).into(),
        _ => Say::Error(429, "Limit reached on requests per day (RPD).").into(),
    });
    let (desk, unbroken) = (desk(), Unbroken::run(&opinion()));
    desk.try_run(&model.serving(&opinion()))
        .exits(1)
        .says("the quota or credit is spent");
    assert!(model.requests().len() <= QUOTA + 2 * CONCURRENCY);
    assert!(desk.rows("out").iter().all(|row| row["status"] == "ok"));
    let resumed = unbroken.is_matched_by_resuming(&desk, &opinion());
    assert_eq!(QUOTA + resumed, unbroken.requests.len());
}

#[test]
fn a_call_that_never_returns_is_tried_in_three_runs_and_then_only_on_request() {
    let is_doomed = |chat: &Chat| chat.last().contains("map comes in handy");
    let study = persuasion("limits.retries = 0", "").replace(", 'gemma'", "");
    let (desk, unbroken) = (desk(), Unbroken::run(&study));
    let answering = FaultyModel::new(move |_, chat| match is_doomed(chat) {
        true => Fate::Dropped,
        false => actor(chat).into(),
    });
    desk.try_run(&answering.serving(&study))
        .exits(1)
        .says("1 trial failed");

    let hanging = FaultyModel::new(|_, _| Fate::Hang);
    let impatient = format!("{}timeout_s = 1", hanging.serving(&study));
    desk.try_run(&impatient).exits(1);
    desk.try_run(&impatient).exits(0).says("--retry-failed");
    let rows = desk.run(&impatient);
    assert_eq!(
        hanging.requests().iter().map(is_doomed).collect::<Vec<_>>(),
        [true; 2]
    );
    assert_eq!(column(&rows, "status"), json!(["ok", "error", "ok"]));
    pick(&rows[1], json!({"post_choice": null, "persuaded": null}));
    assert!(rows[1]["error"].as_str().unwrap().contains("timed out"));

    let model = healthy();
    desk.write("study.toml", model.serving(&study))
        .spillover(&format!("{RUN} --retry-failed"))
        .exits(0);
    assert_eq!(without_times(&desk.rows("out")), unbroken.rows);
    let answered = answering.requests().len() - 1 + model.requests().len();
    assert_eq!(answered, unbroken.requests.len());
}
