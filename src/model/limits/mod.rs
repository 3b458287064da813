//! What a call waits for: a place in its model's [`Window`], its provider's [`Rates`] and room in
//! the run's [`Budget`]. Each serves callers in the order of their arrival. A fork also waits for
//! its first sibling ([`Forks`]), and a batch for all the [`Strands`] of the run.

mod budget;
mod forks;
mod rates;
mod strands;
mod window;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) use budget::{Budget, Reservation};
pub(super) use forks::Forks;
pub(super) use rates::Rates;
pub(crate) use strands::{Strand, Strands};
pub(super) use window::{Place, Window};

use super::{Message, Request};

/// An allowance for the markup around a message or a tool.
const MARKUP_BYTES: usize = 16;
/// An allowance for the instructions that a provider adds for tools or a schema.
const TOOL_PREAMBLE_BYTES: usize = 600;

/// No tokeniser makes more tokens of the prompt than this.
pub(super) fn most_prompt_tokens(request: &Request<'_>) -> u64 {
    let by_bytes = bytes(request, request.messages);
    // The last reply's usage counts everything before it, in about a quarter as many.
    let by_usage = last_counted(request.messages)
        .map(|(place, tokens)| tokens.saturating_add(bytes(request, &request.messages[place..])));
    by_usage.map_or(by_bytes, |tokens| tokens.min(by_bytes))
}

/// About how many tokens the request's tools, schema and first `count` messages take.
pub(super) fn likely_tokens(request: &Request<'_>, count: usize) -> u64 {
    bytes(request, &request.messages[..count]).div_ceil(4)
}

/// The place of the last reply, and the tokens up to its end.
fn last_counted(messages: &[Arc<Message>]) -> Option<(usize, u64)> {
    let mut newest_first = messages.iter().enumerate().rev();
    let (place, usage) = newest_first.find_map(|(place, message)| match &**message {
        Message::Assistant(reply) => Some((place, reply.usage)),
        _ => None,
    })?;
    Some((
        place,
        usage.input_tokens?.saturating_add(usage.output_tokens?),
    ))
}

fn bytes(request: &Request<'_>, messages: &[Arc<Message>]) -> u64 {
    let messages = messages.iter().map(|message| message_bytes(message));
    let tools = request
        .tools
        .iter()
        .map(|tool| tool.name.len() + tool.description.len() + tool.parameters.to_string().len());
    let schema = request.schema.map(|schema| schema.to_string().len());
    let preamble = (!request.tools.is_empty() || schema.is_some()).then_some(TOOL_PREAMBLE_BYTES);
    let parts = messages.chain(tools).chain(schema).chain(preamble);
    parts.map(|bytes| (bytes + MARKUP_BYTES) as u64).sum()
}

fn message_bytes(message: &Message) -> usize {
    let Message::Assistant(reply) = message else {
        return message.text().len();
    };
    let calls = reply
        .tool_calls
        .iter()
        .map(|call| call.name.len() + call.arguments.len());
    let visible = reply.text.len() + calls.sum::<usize>();
    // Reasoning that is sent back is charged too, and only the usage tells its length.
    match (&reply.native, reply.usage.output_tokens) {
        (Some(_), Some(tokens)) => visible.max(tokens as usize),
        (Some(native), None) => visible.max(native.to_string().len()),
        _ => visible,
    }
}

/// These locks guard plain counters, which a panic elsewhere cannot leave half updated.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
