//! What the adapters share in writing a request and reading a reply.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use spillover_tools::ToolSpec;

use crate::model::{Message, ModelError, Reply, Request};

/// Longer arguments are a model caught in a loop, and would fill the context if they went back.
const LONGEST_ARGUMENTS_SENT: usize = 256 * 1024;

/// Serialises `body` with the study's `extra` fields merged in at any depth.
pub(super) fn finish(body: &impl Serialize, request: &Request<'_>) -> Result<Vec<u8>, ModelError> {
    let extra = &request.sampling.extra;
    let bytes = if extra.is_empty() {
        // Growing it from nothing would copy the history several times.
        let texts = request.messages.iter().map(|message| message.text().len());
        let mut bytes = Vec::with_capacity(texts.map(|text| text + text / 8 + 64).sum());
        serde_json::to_writer(&mut bytes, body).map(|()| bytes)
    } else if extra.get("stream").is_some_and(|stream| stream != false) {
        return Err(ModelError::Fatal(
            "replies are not streamed. Remove `stream` from `extra`".into(),
        ));
    } else {
        let mut body = serde_json::to_value(body).map_err(unwritable)?;
        merge(&mut body, extra)?;
        serde_json::to_vec(&body)
    };
    bytes.map_err(unwritable)
}

fn unwritable(error: serde_json::Error) -> ModelError {
    ModelError::Rejected(format!("the request cannot be written as JSON: {error}"))
}

fn merge(body: &mut Value, extra: &Map<String, Value>) -> Result<(), ModelError> {
    for (name, value) in extra {
        match (&mut body[name], value) {
            (slot @ Value::Null, _) => *slot = value.clone(),
            (slot @ Value::Object(_), Value::Object(fields)) => merge(slot, fields)?,
            (slot, _) if slot == value => {}
            _ => {
                return Err(ModelError::Fatal(format!(
                    "`extra` sets `{name}`, which the request already has. Remove it from `extra`"
                )));
            }
        }
    }
    Ok(())
}

/// Refuses a budget for thinking on an API that takes only an effort.
pub(super) fn refuse_reasoning_tokens(request: &Request<'_>) -> Result<(), ModelError> {
    match request.sampling.reasoning_tokens {
        Some(_) => Err(ModelError::Fatal(
            "this API has no `reasoning_tokens`. Use `reasoning_effort`".into(),
        )),
        None => Ok(()),
    }
}

/// The arguments that go back in the history: as written, unless servers would refuse them.
pub(super) fn sendable(arguments: &str) -> &RawValue {
    Some(arguments)
        .filter(|text| text.len() <= LONGEST_ARGUMENTS_SENT && text.trim_start().starts_with('{'))
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| serde_json::from_str("{}").expect("this is JSON"))
}

/// Returns a call's arguments as raw text, and leaves in their place what may be sent back.
pub(super) fn take_arguments(arguments: Option<&mut Value>) -> String {
    let Some(arguments) = arguments.filter(|arguments| !arguments.is_null()) else {
        return "{}".into();
    };
    let raw = arguments
        .as_str()
        .map_or_else(|| arguments.to_string(), str::to_owned);
    if sendable(&raw).get() != raw.trim() {
        *arguments = if arguments.is_string() {
            json!("{}")
        } else {
            json!({})
        };
    }
    raw
}

/// What `reply` kept for the API called `api`. Another API's state would mean nothing to it.
pub(super) fn native<'a>(reply: &'a Reply, api: &str) -> Option<&'a Value> {
    reply.native.as_ref()?.get(api)
}

/// A string field of a reply, or nothing.
pub(super) fn text_of<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

/// Splits off the system prompt, for APIs that hold it apart from the turns.
pub(super) fn split_system(
    messages: &[Arc<Message>],
) -> Result<(Option<String>, &[Arc<Message>]), ModelError> {
    let is_system = |message: &Arc<Message>| matches!(**message, Message::System(_));
    let (system, turns) = messages.split_at(
        messages
            .iter()
            .take_while(|message| is_system(message))
            .count(),
    );
    if turns.iter().any(is_system) {
        return Err(ModelError::Fatal(
            "this API takes a system prompt only at the start of a history".into(),
        ));
    }
    let texts: Vec<&str> = system.iter().map(|message| message.text()).collect();
    Ok((
        Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty()),
        turns,
    ))
}

/// Gathers parts into turns whose roles alternate. A message with no parts leaves no turn.
pub(super) fn alternate<Part>(
    parts: impl Iterator<Item = (&'static str, Vec<Part>)>,
) -> Vec<(&'static str, Vec<Part>)> {
    let mut turns: Vec<(&str, Vec<Part>)> = Vec::new();
    for (role, parts) in parts.filter(|(_, parts)| !parts.is_empty()) {
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(parts),
            _ => turns.push((role, parts)),
        }
    }
    turns
}

/// Each message with its text. User messages in a row become one, as many chat templates demand.
pub(super) fn join_user_messages(
    messages: &[Arc<Message>],
) -> impl Iterator<Item = (&Message, Cow<'_, str>)> {
    let both_user = |a: &Arc<Message>, b: &Arc<Message>| {
        matches!((&**a, &**b), (Message::User(_), Message::User(_)))
    };
    messages.chunk_by(both_user).map(|run| {
        let text = match run {
            [only] => Cow::Borrowed(only.text()),
            _ => run
                .iter()
                .map(|message| message.text())
                .collect::<Vec<_>>()
                .join("\n\n")
                .into(),
        };
        (&*run[0], text)
    })
}

/// The wrapper that OpenAI's chat API and Ollama put around a tool or a call to one.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct Function<T> {
    pub function: T,
}

pub(super) fn function_tools(tools: &[ToolSpec]) -> Vec<Function<&ToolSpec>> {
    tools.iter().map(|function| Function { function }).collect()
}

/// The fields of `object` that are not null: only what a study sets is sent.
pub(super) fn only_set(object: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = object else {
        return Map::new();
    };
    fields.retain(|_, value| !value.is_null());
    fields
}

/// As [`only_set`], without first making the fields that are null.
pub(super) fn set_among<'a>(
    fields: impl IntoIterator<Item = (&'a str, Value)>,
) -> Map<String, Value> {
    let set = fields.into_iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.to_owned(), value)).collect()
}

/// As [`only_set`], but null if no field is left.
pub(super) fn if_any_set(object: Value) -> Value {
    Some(only_set(object))
        .filter(|fields| !fields.is_empty())
        .map_or(Value::Null, Value::Object)
}

/// The items of a list in a reply, or none.
pub(super) fn items<'a>(object: &'a mut Value, field: &str) -> &'a mut [Value] {
    object
        .get_mut(field)
        .and_then(Value::as_array_mut)
        .map_or(&mut [], Vec::as_mut_slice)
}
