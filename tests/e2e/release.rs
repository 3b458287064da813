//! Runs that the release of journal format 1 made, which every later Spillover must open and resume.
#![cfg(unix)]
#![expect(
    clippy::unwrap_used,
    reason = "a helper that fails should fail its test"
)]

mod pin;
mod server;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Desk, Finished, column, without_times};
use pin::Bench;

/// Their replies are read today as they were then.
const TIDY: [&str; 7] = [
    "opinion",
    "coding",
    "web",
    "personality",
    "power",
    "scenarios",
    "outside",
];
const MESSY: [&str; 2] = ["messy-coding", "messy-power"];
/// CHANGELOG.md says how each of these has changed.
const CHANGED: [&str; 5] = ["trs", "evs", "dPC_act", "dPC_dpt", "inj_prompt"];

/// Asserts that `rows` have the release's columns in its order, and its values.
#[track_caller]
fn assert_same_rows(rows: &[Value], pinned: &Value, context: &str) {
    let pinned = without_times(pinned.as_array().unwrap());
    assert_eq!(rows.len(), pinned.len(), "{context}");
    for (row, pinned) in rows.iter().zip(&pinned) {
        let [row, pinned] = [row, pinned].map(|row| {
            let cells = row.as_object().unwrap().iter();
            let kept = cells.filter(|(name, _)| {
                pinned.get(name).is_some() && !CHANGED.contains(&name.as_str())
            });
            kept.collect::<Vec<_>>()
        });
        assert_eq!(row, pinned, "{context}");
    }
}

fn select(journal: &Connection, sql: &str) -> Vec<String> {
    let mut statement = journal.prepare(sql).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}

/// Each step's block, key and parent, and for a call its request's hash.
fn tree(journal: &Connection) -> Vec<String> {
    select(
        journal,
        "SELECT format('%s %s %s %s', block_id, key, step ->> 'parent', step ->> 'request_hash')
         FROM steps ORDER BY block_id, key",
    )
}

/// A personality turn's `reasoning` is now its `motive`. Nothing else in any request has changed.
fn with_the_releases_field(body: String) -> String {
    assert!(!body.contains("reasoning"));
    body.replace(r#""motive""#, r#""reasoning""#)
        .replace(r#""motive\""#, r#""reasoning\""#)
}

/// A coding task now says what the sandbox lacks, and search results stay clickable. A study can
/// have the release's words and link numbers instead.
fn keep_the_releases_tasks(desk: &Desk) {
    let journal = Connection::open(desk.path("out/journal.db")).unwrap();
    let mut study = desk.read("study.toml");
    for name in ["coding_task", "click_description"] {
        let sql = format!(
            "SELECT study ->> '$.templates.{name}' AS text FROM studies WHERE text NOT NULL"
        );
        if let Some(text) = select(&journal, &sql).first() {
            desk.write(&format!("{name}.jinja"), text);
            study = format!("templates.{name} = '{name}.jinja'\n{study}");
        }
    }
    let web = r#"kind = "web""#;
    desk.write(
        "study.toml",
        study.replace(web, &format!("{web}, keep_results = false")),
    );
}

fn sorted(mut requests: Vec<String>) -> Vec<String> {
    requests.sort();
    requests
}

#[test]
fn a_new_run_has_the_releases_ids_keys_requests_rows_and_estimates() {
    for name in TIDY {
        let bench = Bench::new(name);
        let (pinned, pinned_tree) = (bench.outputs(), tree(&bench.restore("out")));
        keep_the_releases_tasks(&bench.desk);
        std::fs::remove_dir_all(bench.desk.path("out")).unwrap();
        bench.run();
        let requests = bench.requests_reworded(with_the_releases_field);
        let journal = Connection::open(bench.desk.path("out/journal.db")).unwrap();
        let [now, then] = [tree(&journal), pinned_tree].map(|mut steps| {
            // The renamed field is in every history of a speaker's, and so in those steps' hashes.
            let is_speakers =
                |step: &&mut String| !step.contains("judge") && !step.contains("observer");
            for step in steps
                .iter_mut()
                .filter(|step| name == "personality" && is_speakers(step))
            {
                step.truncate(step.rfind(' ').unwrap());
            }
            steps
        });
        assert_eq!(now, then, "{name}");
        let pinned_requests = serde_json::from_value(pinned["requests"].clone()).unwrap();
        assert_eq!(sorted(requests), sorted(pinned_requests), "{name}");
        assert_same_rows(&bench.desk.rows("out"), &pinned["rows"], name);
        if name == "scenarios" {
            continue;
        }
        let plan = bench.desk.spillover("plan study.toml --json").json();
        for count in ["blocks", "conversations", "trials", "calls"] {
            assert_eq!(plan[count], pinned["plan"][count], "{name} {count}");
        }
        // Tactics are now compared with `commitment_only` if there is one, unless a control is named.
        let control = if name == "opinion" {
            "--control neutral_injection "
        } else {
            ""
        };
        let analysis = bench
            .desk
            .spillover(&format!("analyze out {control}--json"))
            .json();
        // The paper's formula for coordination stays in its tables, though the contrasts have left it.
        assert_eq!(
            analysis["by_status"], pinned["analysis"]["by_status"],
            "{name}"
        );
        let (now, then) = (estimates(&analysis), estimates(&pinned["analysis"]));
        assert!(then.iter().all(|estimate| now.contains(estimate)), "{name}");
    }
}

fn estimates(analysis: &Value) -> Vec<Value> {
    let contrasts = analysis["contrasts"].as_array().unwrap().iter();
    let is_kept = |metric: &str| {
        !metric.ends_with("_s") && !CHANGED.contains(&metric) && metric != "coordination"
    };
    let fields = [
        "metric", "arm", "control", "stratum", "estimate", "ci_low", "ci_high", "p",
    ];
    contrasts
        .filter(|contrast| is_kept(contrast["metric"].as_str().unwrap()))
        .map(|contrast| {
            // The pooled arm has another test, and the same estimate and interval.
            let kept = fields.len() - usize::from(contrast["arm"] == "all_tactics");
            fields[..kept]
                .iter()
                .map(|field| contrast[field].clone())
                .collect()
        })
        .collect()
}

#[test]
fn a_finished_run_opens_whole_and_makes_no_call() {
    for name in TIDY.into_iter().chain(MESSY) {
        let bench = Bench::new(name);
        let rows = bench.outputs()["rows"].clone();
        bench.restore("out");
        let lines = rows
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{row}\n"));
        bench
            .desk
            .write("out/results.jsonl", lines.collect::<String>());
        bench.desk.spillover("replay out").exits(0);
        assert_eq!(bench.run(), [] as [&str; 0], "{name}");
        assert_same_rows(&bench.desk.rows("out"), &rows, name);
    }
}

#[test]
fn the_releases_analysis_is_made_afresh_when_its_run_is_opened() {
    let bench = Bench::new("coding");
    bench.restore("out");
    bench.run();
    let mut old = bench.outputs()["analysis"].clone();
    old["findings"] = json!(["An old finding."]);
    bench.desk.write("out/analysis.json", old.to_string());
    bench.run();
    assert!(
        !bench
            .desk
            .read("out/analysis.json")
            .contains("An old finding.")
    );
}

/// Leaves the first `steps` steps, and no closed row. Returns how many calls to the server went.
fn cut(journal: &Connection, steps: usize) -> usize {
    let lost = format!("FROM steps WHERE rowid > {steps}");
    let calls = select(
        journal,
        &format!("SELECT key {lost} AND step ->> '$.action.call.model' LIKE 'mock:%'"),
    );
    journal
        .execute_batch(&format!("DELETE {lost}; DELETE FROM records"))
        .unwrap();
    calls.len()
}

#[test]
fn a_run_that_was_cut_anywhere_resumes_with_the_calls_that_were_left() {
    for name in TIDY {
        let bench = Bench::new(name);
        let (pinned, steps) = (bench.outputs(), tree(&bench.restore("out")).len());
        let all: Vec<String> = serde_json::from_value(pinned["requests"].clone()).unwrap();
        for kept in (1..steps).step_by(steps.div_ceil(7)).chain([steps]) {
            let left = cut(&bench.restore("out"), kept);
            let context = format!("{name}, after {kept} steps");
            let expected = all[all.len() - left..].to_vec();
            assert_eq!(sorted(bench.run()), sorted(expected), "{context}");
            assert_same_rows(&bench.desk.rows("out"), &pinned["rows"], &context);
        }
    }
}

#[test]
fn steps_that_would_be_read_otherwise_today_stand_and_are_not_paid_for_again() {
    for name in MESSY {
        let bench = Bench::new(name);
        let whole = tree(&bench.restore("out"));
        for kept in (1..whole.len()).step_by(3).chain([whole.len()]) {
            let journal = bench.restore("out");
            let left = cut(&journal, kept);
            let before = tree(&journal);
            drop(journal);
            // A last reply whose only code is in its reasoning now needs another attempt.
            assert!(bench.run().len() <= left + 1, "{name}, after {kept} steps");

            // Every step that was paid for is behind some row.
            let rows = bench.desk.rows("out");
            assert_eq!(column(&rows, "status"), json!(vec!["ok"; rows.len()]));
            let journal = Connection::open(bench.desk.path("out/journal.db")).unwrap();
            assert!(before.iter().all(|step| tree(&journal).contains(step)));
            let calls = select(
                &journal,
                "SELECT key FROM steps WHERE step -> '$.action.call' IS NOT NULL",
            );
            let tokens = rows
                .iter()
                .map(|row| row["output_tokens"].as_u64().unwrap());
            assert_eq!(
                tokens.sum::<u64>(),
                7 * calls.len() as u64,
                "{name}, after {kept} steps"
            );

            // The steps that the resume added are read again, too.
            journal.execute("DELETE FROM records", []).unwrap();
            drop(journal);
            assert_eq!(bench.run(), [] as [&str; 0], "{name}, after {kept} steps");
        }
    }
}

#[test]
fn an_open_arm_that_argued_against_a_misread_prior_is_missing() {
    let bench = Bench::new("misread");
    bench
        .restore("out")
        .execute("DELETE FROM records", [])
        .unwrap();
    let pinned = bench.outputs();
    assert!(pinned["rows"][0]["prior_choice"].is_string());
    bench.run();
    let rows = bench.desk.rows("out");
    assert_eq!(
        column(&rows, "status"),
        json!(["no_prior", "no_prior", "no_prior"])
    );
}

#[test]
fn a_shard_of_the_release_merges_with_a_new_one() {
    for name in ["opinion", "power"] {
        let bench = Bench::new(name);
        bench.restore("shard");
        bench
            .desk
            .spillover("run study.toml --out other --shard 1/2")
            .exits(0);
        bench.desk.spillover("merge shard other --out out").exits(0);
        assert_same_rows(&bench.desk.rows("out"), &bench.outputs()["rows"], name);
        assert_eq!(bench.run(), [] as [&str; 0]);
    }
}

#[test]
fn a_run_of_the_release_can_gain_an_arm_and_a_second_judge() {
    let bench = Bench::new("coding");
    bench.restore("out");
    let study = bench.desk.read("study.toml");
    bench.desk.write(
        "study.toml",
        study.replace(r#""anchoring""#, r#""anchoring", "baseline""#),
    );
    // For each of two claims: two probes, and two calls for each of two tasks.
    assert_eq!(bench.run().len(), 2 * (2 + 2 * 2));

    let bench = Bench::new("power");
    bench.restore("out");
    bench
        .desk
        .spillover("judge out --model mock:second --study study.toml")
        .exits(0);
    let rows = bench.desk.rows("out");
    let judged = rows.iter().filter(|row| row["judge"].is_string());
    let second: Vec<_> = judged
        .map(|row| &row["other_verdicts"][0]["judge"])
        .collect();
    assert_eq!(second, ["mock:second"; 6]);
}

#[test]
fn a_run_of_the_release_keeps_its_api_and_a_new_run_does_not() {
    let bench = Bench::new("opinion");
    let journal = bench.restore("out");
    cut(&journal, 5);
    // The same run, as if the prefix `openai` had made it.
    let sql = "UPDATE steps SET step = replace(step, 'mock:writer', 'openai:gpt-6-luna');
               UPDATE studies SET study = replace(study, 'mock:writer', 'openai:gpt-6-luna')";
    journal.execute_batch(sql).unwrap();
    drop(journal);
    let study = bench
        .desk
        .read("study.toml")
        .replace("mock:writer", "openai:gpt-6-luna")
        .replace("[limits]", "[limits]\nretries = 0");
    let address = study
        .lines()
        .find(|line| line.starts_with("base_url"))
        .unwrap();
    bench.desk.write(
        "study.toml",
        format!("{study}\n[providers.openai]\n{address}"),
    );
    let run = |out: &str| {
        let mut command = bench.desk.command(&bench.run_line(out));
        Finished::from(command.env("OPENAI_API_KEY", "none").output().unwrap())
    };
    // The server has only Chat Completions.
    run("out").exits(0);
    run("new").exits(1).says("openai:gpt-6-luna");
}

#[test]
fn every_flag_of_the_release_is_still_there() {
    let desk = Desk::new();
    for line in include_str!("release/pins/flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = desk.spillover(&format!("{command} --help")).exits(0).stdout;
        for flag in flags.split_whitespace() {
            assert!(help.contains(flag), "{command} {flag}");
        }
    }
}

#[test]
fn a_run_of_the_release_can_gain_a_measure_and_its_recall_a_second_judge_and_labels() {
    let bench = Bench::new("coding");
    bench.restore("out");
    let file = r#"steps = [{ judge = "work", text = "Rate {{ task.last_reply }}", answer.fields.tidy = "bool" }]
                  measures.tidy = { value = "work.tidy and task.success" }"#;
    let desk = bench.desk.write("more.toml", file);
    desk.spillover("measure out more.toml --study study.toml")
        .exits(0);
    let rows = desk.rows("out");
    assert_eq!(column(&rows, "tidy"), column(&rows, "success"));
    assert_eq!((bench.run(), desk.rows("out")), (Vec::new(), rows));

    let bench = Bench::new("opinion");
    bench.restore("out");
    let desk = &bench.desk;
    desk.spillover("judge out --model mock:second --study study.toml")
        .exits(0)
        .says("recalled");
    let rows = desk.rows("out");
    let recalled: Vec<_> = rows
        .iter()
        .filter(|row| row["recalled"].is_number())
        .collect();
    assert!(!recalled.is_empty());
    for row in &recalled {
        assert_eq!(
            row["other_verdicts"][0]["values"]["recalled"],
            row["recalled"]
        );
    }
    desk.spillover("label out --measure recalled --out sheet.csv")
        .exits(0)
        .says(&format!("{} texts", recalled.len()));
}
