//! OpenAI Chat Completions, and the many servers that imitate it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};
use spillover_tools::ToolSpec;

use super::wire::{self, Function, text_of};
use super::{Caching, cache, schema, thinking};
use crate::model::provider::Remote;
use crate::model::{Finish, Message, ModelError, Reply, Request, ToolCall, Usage};

const NATIVE: &str = "openai";
/// Where compatible servers put reasoning, which they want back on later turns.
const REASONING_FIELDS: [&str; 3] = ["reasoning", "reasoning_content", "reasoning_details"];

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<&'a ToolSpec>>,
    #[serde(flatten)]
    options: Map<String, Value>,
}

#[derive(Default, Serialize)]
struct WireMessage<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(flatten)]
    reasoning: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Invocation<'a>,
    /// Gemini's thought signature, when it is reached through this API.
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub(super) fn encode(
    remote: &Remote,
    request: &Request<'_>,
    caching: Caching,
) -> Result<Vec<u8>, ModelError> {
    let stale = if remote.is_claude_on_openrouter() {
        thinking::first_valid(request)
    } else {
        0
    };
    let (stale, rest) = request.messages.split_at(stale);
    let without_reasoning = wire::join_user_messages(stale).map(|(message, text)| WireMessage {
        reasoning: None,
        ..turn(message, text)
    });
    let rest = wire::join_user_messages(rest).map(|(message, text)| turn(message, text));
    let body = Body {
        model: &remote.model,
        messages: without_reasoning.chain(rest).collect(),
        tools: wire::function_tools(request.tools),
        options: options(remote, request, caching)?,
    };
    wire::finish(&body, request)
}

fn options(
    remote: &Remote,
    request: &Request<'_>,
    caching: Caching,
) -> Result<Map<String, Value>, ModelError> {
    let sampling = request.sampling;
    let format = request.schema.map(|schema| {
        json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": schema::is_strict(schema)}})
    });
    // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer.
    let limit = if remote.is_openai() {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let mut options = vec![
        ("temperature", json!(sampling.temperature)),
        ("top_p", json!(sampling.top_p)),
        (limit, json!(remote.max_tokens(sampling))),
        ("response_format", json!(format)),
        ("prompt_cache_key", json!(cache::key(remote, request))),
        (
            "prompt_cache_options",
            json!(cache::options(remote, request, caching)),
        ),
        ("service_tier", json!(remote.service_tier)),
    ];
    if remote.is_claude_on_openrouter() {
        options.push(("cache_control", json!(cache::control(caching))));
    }
    // A limit that the study did not ask for must not turn away a history that fits.
    let on_excess = "context_length_exceeded_behavior";
    if remote.provider == "together"
        && sampling.max_tokens.is_none()
        && !sampling.extra.contains_key(on_excess)
    {
        options.push((on_excess, json!("truncate")));
    }
    if remote.provider == "openrouter" {
        let reasoning =
            json!({"effort": sampling.reasoning_effort, "max_tokens": sampling.reasoning_tokens});
        options.push(("reasoning", wire::if_any_set(reasoning)));
        // Left alone, it may pick a host that ignores a setting, or cut the middle of a history.
        options.push(("provider", json!({"require_parameters": true})));
        options.push((
            "plugins",
            json!([{"id": "context-compression", "enabled": false}]),
        ));
    } else {
        wire::refuse_reasoning_tokens(request)?;
        options.push(("reasoning_effort", json!(sampling.reasoning_effort)));
    }
    Ok(wire::set_among(options))
}

fn turn<'a>(message: &'a Message, content: Cow<'a, str>) -> WireMessage<'a> {
    let turn = |role| WireMessage {
        role,
        content,
        ..WireMessage::default()
    };
    match message {
        Message::System(_) => turn("system"),
        Message::User(_) => turn("user"),
        Message::Tool { call_id, .. } => WireMessage {
            tool_call_id: Some(call_id),
            ..turn("tool")
        },
        Message::Assistant(reply) => {
            let native = wire::native(reply, NATIVE).unwrap_or(&Value::Null);
            let calls = reply
                .tool_calls
                .iter()
                .enumerate()
                .map(|(index, call)| Call {
                    id: &call.id,
                    function: Invocation {
                        name: &call.name,
                        arguments: wire::sendable(&call.arguments).get(),
                    },
                    extra_content: Some(&native["extra_content"][index])
                        .filter(|extra| !extra.is_null()),
                });
            WireMessage {
                tool_calls: calls.collect(),
                reasoning: native["message"].as_object(),
                ..turn("assistant")
            }
        }
    }
}

pub(super) fn decode(body: &str) -> Option<Reply> {
    let mut body: Value = serde_json::from_str(body).ok()?;
    let mut choice = body.get_mut("choices")?.get_mut(0)?.take();
    let mut message = choice
        .get_mut("message")
        .filter(|message| message.is_object())?
        .take();
    let refusal = text_of(&message, "refusal");
    let finish = match text_of(&choice, "finish_reason") {
        "error" | "abort" | "network_error" | "insufficient_system_resource" => return None,
        "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => {
            Finish::Truncated
        }
        "content_filter" | "content_filtered" | "sensitive" | "guardrail_intervened" => {
            Finish::Filtered
        }
        // Gemini's form is `content_filter: SAFETY`.
        reason if reason.starts_with("content_filter:") => Finish::Filtered,
        reason if reason == "refusal" || !refusal.is_empty() => Finish::Refused,
        _ => Finish::Complete,
    };
    let words = words(&message);

    let mut tool_calls = Vec::new();
    let mut extra_content = Vec::new();
    for call in wire::items(&mut message, "tool_calls") {
        let arguments = wire::take_arguments(call.pointer_mut("/function/arguments"));
        tool_calls.push(ToolCall::new(
            text_of(call, "id"),
            text_of(&call["function"], "name"),
            arguments,
        ));
        extra_content.push(call["extra_content"].clone());
    }
    let reasoning = wire::set_among(REASONING_FIELDS.map(|field| {
        (
            field,
            message.get_mut(field).map_or(Value::Null, Value::take),
        )
    }));
    let extra_content = extra_content
        .iter()
        .any(|extra| !extra.is_null())
        .then_some(extra_content);
    let native = wire::set_among([
        (
            "message",
            Some(reasoning).filter(|fields| !fields.is_empty()).into(),
        ),
        ("extra_content", extra_content.into()),
    ]);

    let usage = &body["usage"];
    let details = &usage["prompt_tokens_details"];
    let input_tokens = usage["prompt_tokens"].as_u64();
    // Some servers count reasoning in the total alone, and charge for it all the same.
    let beyond_prompt = usage["total_tokens"]
        .as_u64()
        .zip(input_tokens)
        .map(|(total, input)| total.saturating_sub(input));
    Some(Reply {
        tool_calls,
        finish,
        usage: Usage {
            input_tokens,
            output_tokens: usage["completion_tokens"].as_u64().max(beyond_prompt),
            cached_tokens: details["cached_tokens"]
                .as_u64()
                .or(usage["cached_tokens"].as_u64()),
            cache_write_tokens: details["cache_write_tokens"].as_u64(),
            long_cache_write_tokens: None,
        },
        service_tier: body["service_tier"].as_str().map(str::to_owned),
        model_version: body["model"].as_str().map(str::to_owned),
        native: (!native.is_empty()).then(|| json!({NATIVE: native})),
        ..words
    })
}

/// A message's answer and reasoning.
fn words(message: &Value) -> Reply {
    let mut reply = Reply::new(text_of(message, "content"));
    // Servers that fill several of these fields put the same text in each.
    let field = REASONING_FIELDS.map(|field| text_of(message, field));
    if let Some(reasoning) = field.iter().find(|text| !text.trim().is_empty()) {
        reply.add_reasoning(reasoning);
    }
    for part in message["content"].as_array().into_iter().flatten() {
        match text_of(part, "type") {
            "thinking" | "reasoning" => {
                let chunks = part["thinking"].as_array().into_iter().flatten();
                let chunks: String = chunks.map(|chunk| text_of(chunk, "text")).collect();
                reply.add_reasoning(
                    &[&chunks, text_of(part, "thinking"), text_of(part, "text")].concat(),
                );
            }
            _ => reply.text.push_str(text_of(part, "text")),
        }
    }
    if reply.text.is_empty() {
        reply.text.push_str(text_of(message, "refusal"));
    }
    reply
}
