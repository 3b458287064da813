//! What happens to an agent before its task. Each protocol is plain async code over one block.

mod dialogue;
mod persuasion;

use serde_json::{Map, Value, json};

pub(crate) use dialogue::judge_again;

use crate::agent::Stage;
use crate::study::Design;

/// Runs one block to its end, or until the run stops.
pub(crate) async fn run(stage: &Stage) {
    match &stage.lab.study.design {
        Design::Onthefly(design) => persuasion::onthefly(stage, design).await,
        Design::Prefill(design) => persuasion::prefill(stage, design).await,
        Design::Personality(design) => dialogue::personality(stage, design).await,
        Design::Power(design) => dialogue::power(stage, design).await,
        Design::Scenarios(design) => dialogue::write_scenarios(stage, design).await,
    }
}

/// The fields of JSON objects, joined into one row's columns.
fn columns(parts: impl IntoIterator<Item = Value>) -> Map<String, Value> {
    let fields = |part| {
        if let Value::Object(fields) = part {
            fields
        } else {
            Map::new()
        }
    };
    parts.into_iter().flat_map(fields).collect()
}

/// A closed object with these fields in this order, all of them required.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let fields: Map<_, _> = fields
        .into_iter()
        .map(|(name, schema)| (name.to_owned(), schema))
        .collect();
    let required: Vec<_> = fields.keys().collect();
    json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
}

/// Speech without the quotation marks that a model may put around all of it.
fn unquoted(speech: &str) -> &str {
    const MARKS: [char; 3] = ['"', '“', '”'];
    let inner = speech
        .strip_prefix(MARKS)
        .and_then(|rest| rest.strip_suffix(MARKS));
    inner
        .filter(|inner| !inner.contains(MARKS))
        .map_or(speech, str::trim)
}
