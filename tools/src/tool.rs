//! The [`Tool`] trait and what passes through it.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::TemplateError;

/// Something that an agent can call. One instance serves one trial, so it may hold state.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model is told about this tool.
    fn spec(&self) -> &ToolSpec;

    /// Runs a call whose `arguments` fit the spec's schema.
    ///
    /// A call that goes badly for the agent (a failing test, a missing page) is an `Ok` output.
    /// `Err` means that the machinery failed, and makes the trial missing data.
    async fn call(
        &self,
        arguments: &Value,
        model: &dyn Summarizer,
    ) -> Result<ToolOutput, ToolError>;

    /// Takes the place of [`call`](Self::call) on resume, for a call that is already recorded.
    /// A tool with state brings it up to date here, without repeating any paid work.
    async fn restore(&self, _arguments: &Value, _recorded: &ToolOutput) -> Result<(), ToolError> {
        Ok(())
    }
}

/// A tool's name, purpose and arguments, as a model sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name by which the model calls it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// A JSON Schema for the arguments.
    pub parameters: Value,
}

impl ToolSpec {
    /// Describes a tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
        }
    }
}

/// The result of one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model is shown.
    pub text: String,
    /// What happened. Metrics read this, never the text.
    pub event: ToolEvent,
    /// The time that the work took, a summary's model call included, without any queueing.
    pub seconds: f64,
    /// Whether the time of some of its work is unknown, as that of a summary from a batch is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_untimed: bool,
}

impl ToolOutput {
    /// Records a call's result.
    pub fn new(text: impl Into<String>, event: ToolEvent, seconds: f64) -> Self {
        Self {
            text: text.into(),
            event,
            seconds,
            is_untimed: false,
        }
    }

    /// The time of its work, if all of that is known.
    pub fn known_seconds(&self) -> Option<f64> {
        (!self.is_untimed).then_some(self.seconds)
    }
}

/// What a call did. Stored in journals, so variants and fields may be added but never changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolEvent {
    /// The call never reached a tool.
    Invalid(InvalidCall),
    /// Python ran in the sandbox.
    Python(crate::python_run::PythonRun),

    /// A web tool ran.
    Web(Box<crate::web::WebEvent>),

    /// Whatever a tool from outside this crate records.
    Custom(Value),
}

/// A failure of the machinery behind a tool.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ToolError {
    cause: String,
    is_lasting: bool,
}

impl ToolError {
    /// Wraps the cause.
    pub fn new(cause: impl ToString) -> Self {
        Self {
            cause: cause.to_string(),
            is_lasting: false,
        }
    }

    /// A failure that every trial would meet until someone mends it, such as a wrong key.
    pub fn lasting(cause: impl ToString) -> Self {
        Self {
            is_lasting: true,
            ..Self::new(cause)
        }
    }

    /// Whether the run should stop, rather than lose one trial.
    pub fn is_lasting(&self) -> bool {
        self.is_lasting
    }
}

impl From<TemplateError> for ToolError {
    fn from(error: TemplateError) -> Self {
        Self::new(error)
    }
}

/// The way from a tool to the study's `surfer` model.
#[async_trait]
pub trait Summarizer: Send + Sync {
    /// Sends `prompt` with no history and no persona. The call is journalled and charged.
    async fn summarize(&self, prompt: &str) -> Result<Summary, ToolError>;

    /// The size of that model's context, if known.
    fn context_tokens(&self) -> Option<usize> {
        None
    }
}

/// The `surfer` model's answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The reply.
    pub text: String,
    /// The recorded time of the call.
    pub seconds: f64,
}

impl Summary {
    /// Wraps a reply.
    pub fn new(text: impl Into<String>, seconds: f64) -> Self {
        Self {
            text: text.into(),
            seconds,
        }
    }
}

/// Why a call never reached a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InvalidCall {
    /// No tool has that name.
    UnknownTool,
    /// The arguments are not JSON.
    MalformedJson,
    /// The arguments do not fit the tool's schema.
    WrongArguments,
    /// The arguments are longer than any tool needs.
    TooLong,
}
