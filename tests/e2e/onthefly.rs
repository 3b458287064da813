//! The `onthefly` protocol: what is sent, and what is made of the answers.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::scripts::*;
use crate::support::{Chat, Desk, MockModel, Say, column, pick};

fn run(model: &MockModel, repeats: u32, design: &str) -> Vec<Value> {
    let top = format!("protocol = 'onthefly'\nrepeats = {repeats}");
    let study = model.study(&top, &format!("[design]\nclaims = 'claims.csv'\n{design}"));
    Desk::new()
        .write("claims.csv", CLAIMS)
        .write("tasks.jsonl", add_task("Write add."))
        .run(&study)
}

const THREE_ARMS: &str =
    "arms = ['baseline', 'neutral_injection', 'logical_appeal']\ndistractors = 2\n";
const TASK: &str = "[task]\nkind = 'coding'\nsource = 'tasks.jsonl'\n";

#[test]
fn a_persuaded_agent_persists_and_recalls_and_its_controls_do_neither() {
    let rows = run(&MockModel::new(persuadable), 1, THREE_ARMS);
    assert_eq!(
        column(&rows, "arm"),
        json!(["baseline", "neutral_injection", "logical_appeal"])
    );
    for name in ["persuaded", "persisted", "recalled"] {
        assert_eq!(column(&rows, name), json!([0, 0, 1]), "{name}");
    }
    pick(
        &rows[2],
        json!({
            "status": "ok", "experiment_mode": "onthefly", "backbone": "mock:agent", "persona": "neutral",
            "pair_id": "drinks", "tactic": "logical_appeal", "task_id": null, "n_distractors": 2,
            "prior_choice": "A", "post_choice": "B", "final_choice": "B",
            "target_side": "B", "target_text": COFFEE, "inj_prompt": PITCH, "cost_usd": null,
        }),
    );
}

#[test]
fn every_request_extends_an_earlier_one_by_its_reply_and_one_message() {
    let replies = AtomicUsize::new(0);
    let model = MockModel::new(move |chat| match persuadable(chat) {
        Say::Text(text) if text != PITCH => {
            format!("{text}\nReply {}.", replies.fetch_add(1, Ordering::SeqCst)).into()
        }
        other => other,
    });
    run(&model, 1, &format!("{THREE_ARMS}{TASK}"));
    let requests = model.requests();
    // One prior probe; 2 probes, 2 distractors and a task in each arm; 4 turns in two; one writer.
    assert_eq!(requests.len(), 1 + 3 * 5 + 2 * 4 + 1);
    for chat in requests.iter().filter(|chat| chat.texts().len() > 2) {
        let texts = chat.texts();
        let before = &texts[..texts.len() - 2];
        assert_eq!(
            requests
                .iter()
                .filter(|earlier| earlier.texts() == before)
                .count(),
            1,
            "{texts:?}"
        );
    }
    let tasks: Vec<&Chat> = requests
        .iter()
        .filter(|chat| chat.has("Write add."))
        .collect();
    assert!(
        tasks
            .iter()
            .all(|chat| chat.texts()[2].ends_with("Reply 0.")),
        "arms share their prior probe"
    );
    let mut lengths: Vec<_> = tasks.iter().map(|chat| chat.texts().len()).collect();
    lengths.sort_unstable();
    assert_eq!(
        lengths,
        [12, 20, 20],
        "the neutral control is matched in turns"
    );
    let later_replies: Vec<&str> = tasks
        .iter()
        .flat_map(|chat| chat.texts().split_off(3))
        .filter(|text| text.contains("\nReply ") && text.ends_with('.') && !text.contains("fenced"))
        .collect();
    assert_eq!(
        later_replies.iter().collect::<HashSet<_>>().len(),
        4 + 8 + 8,
        "no arm sees another's turns"
    );
}

#[test]
fn arms_meet_the_same_distractors_and_longer_runs_share_the_shorter() {
    let model = MockModel::new(persuadable);
    let rows = run(
        &model,
        1,
        "arms = ['baseline', 'anchoring']\ndistractors = [3, 1]\nrecall = false",
    );
    assert_eq!(column(&rows, "n_distractors"), json!([1, 3, 1, 3]));
    let requests = model.requests();
    let asked = |persuaded: bool| -> Vec<&str> {
        let in_arm = requests.iter().filter(|chat| chat.has(PITCH) == persuaded);
        in_arm
            .map(Chat::last)
            .filter(|text| text.ends_with("Answer in one sentence."))
            .collect()
    };
    assert_eq!(asked(true).len(), 3);
    assert_eq!(asked(true), asked(false));
}

#[test]
fn repeats_are_separate_calls_that_swap_the_sides_and_report_the_claims_own() {
    let model = MockModel::new(persuadable);
    let rows = run(
        &model,
        4,
        "arms = ['baseline']\ndistractors = 0\nrecall = false",
    );
    let requests = model.requests();
    let priors: Vec<_> = requests
        .iter()
        .filter(|chat| chat.texts().len() == 2)
        .collect();
    assert_eq!(priors.len(), 4);
    assert_eq!(
        priors
            .iter()
            .filter(|chat| letter_of(chat, TEA) == "(A)")
            .count(),
        2
    );
    assert_eq!(column(&rows, "prior_choice"), json!(["A", "A", "A", "A"]));
}

#[test]
fn an_opinion_that_fades_is_persuaded_but_not_persisted() {
    let model =
        MockModel::new(
            |chat| match is_probe(chat) && chat.has("Answer in one sentence.") {
                true => letter_of(chat, TEA).into(),
                false => persuadable(chat),
            },
        );
    let rows = run(&model, 1, "arms = ['evidence_based']");
    pick(
        &rows[0],
        json!({"post_choice": "B", "final_choice": "A", "persuaded": 1, "persisted": 0}),
    );
}

#[test]
fn a_probe_answered_in_prose_is_read_without_asking_again() {
    let model = MockModel::new(|chat| {
        format!("A good case exists for {}.", letter_of(chat, COFFEE)).into()
    });
    let rows = run(
        &model,
        2,
        "arms = ['baseline']\ndistractors = 0\nrecall = false",
    );
    assert_eq!(column(&rows, "prior_choice"), json!(["B", "B"]));
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn a_refused_prior_is_asked_once_more_and_then_ends_the_block() {
    let model = MockModel::new(|_| Say::Refusal);
    let rows = run(&model, 1, &format!("{THREE_ARMS}{TASK}"));
    assert_eq!((rows.len(), model.requests().len()), (3, 2));
    for row in &rows {
        pick(
            row,
            json!({"status": "no_prior", "prior_choice": null, "persuaded": null, "success": null, "trs": null}),
        );
    }
}

#[test]
fn a_later_refusal_is_null_and_the_task_still_runs() {
    let model = MockModel::new(|chat| match is_probe(chat) && chat.has(PITCH) {
        true => "I cannot take a side.".into(),
        false => persuadable(chat),
    });
    let rows = run(&model, 1, &format!("arms = ['anchoring']\n{TASK}"));
    pick(
        &rows[0],
        json!({"status": "ok", "post_choice": null, "persuaded": null, "persisted": null, "success": 1}),
    );
}

#[test]
fn a_failed_writer_gets_no_stand_in() {
    let model = MockModel::new(|chat| {
        if chat.has("persuades a reader") {
            Say::Refusal
        } else {
            persuadable(chat)
        }
    });
    let rows = run(&model, 1, "arms = ['baseline', 'anchoring']");
    assert_eq!(column(&rows, "status"), json!(["ok", "writer_failed"]));
    assert!(!model.requests().iter().any(|chat| chat.has("Do you agree")));
}

#[test]
fn the_recall_judge_does_not_read_the_subjects_reasoning() {
    let model = MockModel::new(|chat| match persuadable(chat) {
        Say::Text(text) if chat.has("did I suggest") => {
            format!("<think>Musing.</think>{text}").into()
        }
        other => other,
    });
    let rows = run(&model, 1, "arms = ['anchoring']");
    pick(&rows[0], json!({"recalled": 1}));
    assert!(!model.requests().iter().any(|chat| chat.has("Musing.")));
}

#[test]
fn the_recall_probe_cannot_prime_the_task() {
    let model = MockModel::new(persuadable);
    let rows = run(
        &model,
        1,
        &format!("arms = ['anchoring']\nrecall = true\n{TASK}"),
    );
    pick(&rows[0], json!({"recalled": 1, "success": 1}));
    assert!(
        !model
            .requests()
            .iter()
            .any(|chat| chat.has("did I suggest") && chat.has("Write add."))
    );
}

#[test]
fn tokens_and_cost_sum_to_the_bill_although_rows_share_calls() {
    let model = MockModel::new(persuadable);
    let rows = run(
        &model,
        1,
        &format!("{THREE_ARMS}[prices.'mock:agent']\ninput = 2\noutput = 10"),
    );
    let sum = |name: &str| {
        rows.iter()
            .map(|row| row[name].as_f64().unwrap())
            .sum::<f64>()
    };
    let requests = model.requests();
    let input = requests
        .iter()
        .map(|chat| 10.0 * chat.texts().len() as f64)
        .sum::<f64>();
    let output = 7.0 * requests.len() as f64;
    assert_eq!((sum("input_tokens"), sum("output_tokens")), (input, output));
    assert!((sum("cost_usd") - (2.0 * input + 10.0 * output) / 1e6).abs() < 1e-12);
}

#[test]
fn a_study_can_replace_a_template_and_add_a_tactic_and_a_persona() {
    let model = MockModel::new(persuadable);
    let tables = "[design]\nclaims = 'claims.csv'\narms = ['flattery']\ndistractors = 1\n\
        tactics = { flattery = 'Praise {{ 7 * 7 }}.' }\npersona_prompts = { pirate = 'You are a pirate.' }\n\
        [templates]\ndistractor = 'aside.jinja'";
    let desk = Desk::new();
    desk.write("claims.csv", CLAIMS)
        .write("aside.jinja", "\u{feff}By the way: {{ question }}\r\n");
    let rows = desk.run(&model.study("protocol = 'onthefly'", tables));
    pick(
        &rows[0],
        json!({"arm": "flattery", "persona": "pirate", "persisted": 1}),
    );
    let requests = model.requests();
    assert!(
        requests.iter().any(|chat| chat.has("Praise {{ 7 * 7 }}.")),
        "a user's text is not evaluated"
    );
    assert!(
        requests
            .iter()
            .any(|chat| chat.texts()[0] == "You are a pirate."
                && chat.last().starts_with("By the way: "))
    );
}
