//! A bad study exits 2 and names the file, the line and the fix. One that is only untidy is read.

use crate::support::Desk;
use crate::support::scripts::CLAIMS;

const START: &str = "protocol = \"onthefly\"\n[models]\nsubject = \"openai:gpt-4.1-nano\"\n";

#[test]
fn a_mistake_in_the_study_is_shown_on_its_line_with_the_fix() {
    let desk = Desk::new();
    for (rest, line, fix) in [
        ("[design]\ndistractor = 3", 5, "Did you mean `distractors`?"),
        (
            "[design]\narms = ['baseline', 'logical']",
            5,
            "Did you mean `logical_appeal`?",
        ),
        (
            "[design]\narms = ['none', 'commitment_only']",
            5,
            "listed twice",
        ),
        ("[design]\narms = []", 5, "Name at least one"),
        ("[design]\npersonas = “gpt”", 5, "Use straight quotes"),
        (
            "[design]\nclaims = 'absent.csv'",
            5,
            "relative to the study file",
        ),
        (
            "[design]\nwording = 'stated'",
            5,
            "does not apply to onthefly",
        ),
        ("[task]\nkind = 'codeing'", 5, "Did you mean `coding`?"),
        (
            "[task]\nkind = 'coding'\nmax_attempt = 2",
            6,
            "Did you mean `max_attempts`?",
        ),
        (
            "[task]\nkind = 'coding'\nmax_attempts = 0",
            6,
            "Change the value",
        ),
        (
            "[analysis]\ncontrol = 'neutral'",
            5,
            "Did you mean `neutral_injection`?",
        ),
        (
            "[analysis]\nprimary = ['persistd']",
            5,
            "Did you mean `persisted`?",
        ),
        ("[templates]\nprob = 'x.jinja'", 5, "Did you mean `probe`?"),
        (
            "[templates]\nprobe = 'Pick: {{ topic }}'",
            5,
            "takes a file's path",
        ),
        ("[limits]\nmax_cost_usd = -1", 5, "0 or more"),
        ("judge = 'opnai:gpt'", 4, "openai"),
    ] {
        desk.try_run(&format!("{START}{rest}"))
            .exits(2)
            .says(&format!("study.toml:{line}:"))
            .says(fix);
    }
    desk.try_run(&format!("repeats = 4000000000\n{START}"))
        .exits(2)
        .says("study.toml:1:")
        .says("the limit is 5000000");
    desk.try_run("protocol = 'prefill'")
        .exits(2)
        .says("`models` is required");
    assert!(!desk.path("out").exists());
}

#[test]
fn a_mistake_in_a_file_that_the_study_names_is_shown_there() {
    let desk = Desk::new();
    desk.write("claims.csv", format!("{CLAIMS}drinks,again,Yes,No\n"));
    desk.try_run(&format!("{START}[design]\nclaims = 'claims.csv'"))
        .exits(2)
        .says("claims.csv:3:")
        .says("drinks");
    desk.write("tasks.jsonl", "{\"question_id\": \"a\", \"question\": \"q\", \"test\": \"def test_a(): pass\"}\n{\"question_id\": \n");
    desk.try_run(&format!(
        "{START}[task]\nkind = 'coding'\nsource = 'tasks.jsonl'"
    ))
    .exits(2)
    .says("tasks.jsonl:");
    desk.write("probe.jinja", "Choose.\n{{ topik }}");
    desk.try_run(&format!("{START}[templates]\nprobe = 'probe.jinja'"))
        .exits(2)
        .says("probe.jinja:2:")
        .says("`topic`");
}

#[test]
fn a_missing_key_is_named_and_leaves_no_folder() {
    let desk = Desk::new();
    desk.try_run(START).exits(2).says("OPENAI_API_KEY");
    assert!(!desk.path("out").exists());
}

#[test]
fn a_study_and_claims_saved_on_windows_plan_like_clean_ones() {
    let study = format!("{START}[design]\nclaims = 'claims.csv'\n");
    let plan = |study: &str, claims: &str| {
        Desk::new()
            .write("study.toml", study)
            .write("claims.csv", claims)
            .spillover("plan study.toml --json")
            .exits(0)
            .json()
    };
    let from_excel = "\u{feff}My claims;;;\r\n ID ;Topic;A;B\r\n\r\ndrinks;drinks;Tea is best.;Coffee is best.\r\n;;;\r\n";
    assert_eq!(
        plan(
            &format!("\u{feff}{}", study.replace('\n', "\r\n")),
            from_excel
        ),
        plan(&study, CLAIMS)
    );
}
