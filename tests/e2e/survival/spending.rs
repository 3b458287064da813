//! The cost cap, and costs that cannot be known.

use serde_json::json;

use super::studies::{persuasion, single_trial};
use super::*;
use crate::support::column;

/// A reply has 7 tokens, so each call costs $0.70 and reserves $1.
const PRICES: &str = "[sampling]\nsubject.max_tokens = 10\nwriter.max_tokens = 10\njudge.max_tokens = 10\n\
    [prices.'mock:agent']\ninput = 0\noutput = 100000";

#[test]
fn the_cap_holds_across_resumes_and_raising_it_goes_on() {
    let capped = |usd: u32| persuasion(&format!("limits.max_cost_usd = {usd}"), PRICES);
    let (desk, model) = (desk(), healthy());
    for (usd, calls, spent) in [(10, 13, "$9.10"), (10, 13, "$9.10"), (20, 28, "$19.60")] {
        desk.try_run(&model.serving(&capped(usd)))
            .exits(1)
            .says("Raise `max_cost_usd`")
            .says(spent);
        assert_eq!(model.requests().len(), calls);
    }
    let unbroken = Unbroken::run(&capped(100));
    let calls = 28 + unbroken.is_matched_by_resuming(&desk, &capped(100));
    assert_eq!(calls, unbroken.requests.len());
    let rows = desk.rows("out");
    let bill: f64 = rows
        .iter()
        .map(|row| row["cost_usd"].as_f64().unwrap())
        .sum();
    assert!((bill - 0.7 * calls as f64).abs() < 1e-9);
}

#[test]
fn a_cap_on_an_unknown_price_is_refused_before_any_call() {
    let model = healthy();
    desk()
        .try_run(&model.serving(&persuasion("limits.max_cost_usd = 5", "")))
        .exits(2)
        .says("[prices.\"mock:agent\"]");
    assert!(model.requests().is_empty());
}

#[test]
fn without_reported_usage_the_cost_is_unknown_and_a_cap_stops_the_run() {
    let model =
        FaultyModel::new(|_, _| json!({"choices": [{"message": {"content": "(A)"}}]}).into());
    let (desk, capped) = (desk(), single_trial("limits.max_cost_usd = 5", PRICES));
    desk.try_run(&model.serving(&capped))
        .exits(1)
        .says("does not report the tokens");
    assert_eq!(model.requests().len(), 1);
    desk.try_run(&healthy().serving(&capped))
        .exits(0)
        .says("1 earlier call is unknown")
        .says("Cost in all: unknown");
    assert_eq!(column(&desk.rows("out"), "cost_usd"), json!([null]));
}
