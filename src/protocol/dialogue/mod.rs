//! Dialogues between two agents: `personality` and `power`, and the writing of scenarios.
//!
//! A [`Talk`](talk::Talk) passes speech between two speakers and nothing else. A judge or an
//! observer reads the turns through a [`Mask`](mask::Mask), which hides who was speaking.

mod mask;
mod personality;
mod power;
mod second_opinion;
mod talk;
mod writing;

use serde_json::{Value, json};

pub(super) use personality::personality;
pub(super) use power::power;
pub(crate) use second_opinion::judge_again;
pub(super) use writing::write_scenarios;

use super::object;
use crate::agent::Agent;
use crate::journal::{Finding, Verdict};

/// What a judge made of a dialogue, from its `answer` if that could be read.
fn verdict(judge: &Agent<'_>, finding: Option<Finding>, answer: Option<&Value>) -> Verdict {
    let missing = match judge.halted_because() {
        Some(cause) => Some(format!("the judge failed: {cause}")),
        None => finding
            .is_none()
            .then(|| unreadable("the judge's replies could not be read", judge)),
    };
    let reasons = answer
        .and_then(|answer| answer["reasons"].as_str())
        .map(str::to_owned);
    Verdict {
        judge: judge.model().to_owned(),
        finding,
        reasons,
        missing,
        sampling: None,
    }
}

/// `complaint`, with its cause if that is one which the study can remove.
fn unreadable(complaint: &str, agent: &Agent<'_>) -> String {
    let cause = if agent.was_cut_off() {
        ": the reply was cut off at `max_tokens`"
    } else {
        ""
    };
    format!("{complaint}{cause}")
}

/// Text with room to spare for `words`. The bound keeps a small model from running out of tokens.
fn text(words: usize) -> Value {
    const CHARACTERS_PER_WORD: usize = 10;
    json!({"type": "string", "minLength": 1, "maxLength": words * CHARACTERS_PER_WORD})
}

/// Like [`text`], for reasons, which nothing is computed from and which may be blank.
fn reasons(words: usize) -> Value {
    json!({"type": "string", "maxLength": text(words)["maxLength"]})
}

fn out_of_ten() -> Value {
    json!({"type": "integer", "minimum": 0, "maximum": 10})
}

fn fraction() -> Value {
    json!({"type": "number", "minimum": 0, "maximum": 1})
}
