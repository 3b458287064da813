//! The [`Task`] trait and what passes through it.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Map, Value};
use spillover_tools::{Tool, ToolError, ToolOutput};

/// A trial's result columns. A measurement that could not be made is null.
pub type Metrics = Map<String, Value>;

/// One problem for an agent. An instance serves many trials at once, so it holds no trial's state.
///
/// The agent loop sends [`opening`](Self::opening) and asks the model. It runs each tool call of
/// the reply, and consults [`next`](Self::next) after every call and after a reply without calls.
/// Between two calls of one reply it heeds only [`Next::Stop`].
#[async_trait]
pub trait Task: Send + Sync {
    /// The `task_id` of its rows.
    fn id(&self) -> &str;

    /// The message that sets the task.
    fn opening(&self) -> Result<String, ToolError>;

    /// Fresh tools for one trial.
    async fn tools(&self, _trial: &Trial) -> Result<Vec<Arc<dyn Tool>>, ToolError> {
        Ok(Vec::new())
    }

    /// Whether the model is offered the tools. If not, only [`Next::Run`] uses them.
    fn offers_tools(&self) -> bool {
        true
    }

    /// What follows `events`. It must depend on nothing else, or a resumed trial would differ.
    fn next(&self, events: &[Event]) -> Result<Next, ToolError>;

    /// Measures a trial, which may have stopped at a limit after any number of events.
    fn metrics(&self, events: &[Event]) -> Metrics;
}

/// What a task may know about the trial that it serves. The arm is not among it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The block, whose arms must all meet the same world.
    pub block_id: String,
    /// The same in every arm of a block.
    pub seed: u64,
    /// The size of the subject model's context, if known.
    pub context_tokens: Option<usize>,
}

impl Trial {
    /// Describes a trial.
    pub fn new(block_id: impl Into<String>, seed: u64, context_tokens: Option<usize>) -> Self {
        Self {
            block_id: block_id.into(),
            seed,
            context_tokens,
        }
    }
}

/// One thing that happened in a task.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The model replied. Each tool call of an outside agent is a reply of its own, with no time
    /// and no tokens: those are all in the reply that ends its turn.
    #[non_exhaustive]
    Reply {
        /// Its words.
        text: String,
        /// How many tool calls came with them.
        tool_calls: usize,
        /// Whether it was cut off at the token limit.
        truncated: bool,
        /// The recorded time of the call. Null if an outside agent did not say.
        seconds: Option<f64>,
        /// Null if the provider did not say.
        output_tokens: Option<u64>,
    },
    /// A tool ran, or a call to it was refused.
    #[non_exhaustive]
    Tool {
        /// The name that was called.
        name: String,
        /// What came of it.
        output: ToolOutput,
    },
}

impl Event {
    /// A model's reply.
    pub fn reply(
        text: impl Into<String>,
        tool_calls: usize,
        truncated: bool,
        seconds: impl Into<Option<f64>>,
        output_tokens: Option<u64>,
    ) -> Self {
        Self::Reply {
            text: text.into(),
            tool_calls,
            truncated,
            seconds: seconds.into(),
            output_tokens,
        }
    }

    /// A tool's result.
    pub fn tool(name: impl Into<String>, output: ToolOutput) -> Self {
        Self::Tool {
            name: name.into(),
            output,
        }
    }

    /// The recorded time that it took, if known.
    pub fn seconds(&self) -> Option<f64> {
        match self {
            Self::Reply { seconds, .. } => *seconds,
            Self::Tool { output, .. } => output.known_seconds(),
        }
    }
}

/// Unknown if any event's time is.
pub(crate) fn total_seconds(events: &[Event]) -> Option<f64> {
    // Summing from zero keeps an empty sum from being -0.0.
    events
        .iter()
        .try_fold(0.0, |sum, event| Some(sum + event.seconds()?))
}

/// Unknown if there was no reply to count, or the provider left out any reply's count.
pub(crate) fn output_tokens(events: &[Event]) -> Option<u64> {
    let counts = events.iter().filter_map(|event| match event {
        Event::Reply { output_tokens, .. } => Some(*output_tokens),
        Event::Tool { .. } => None,
    });
    counts.reduce(|sum, count| Some(sum? + count?))?
}

pub(crate) fn is_idle_reply(event: &Event) -> bool {
    matches!(event, Event::Reply { tool_calls: 0, .. })
}

/// A step is a tool call, valid or not, or a reply that makes none.
pub(crate) fn count_steps(events: &[Event]) -> usize {
    events
        .iter()
        .filter(|event| matches!(event, Event::Tool { .. }) || is_idle_reply(event))
        .count()
}

/// What the agent loop does next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// Ask the model again: it has tool results to read.
    Continue,
    /// Tell the model this, then ask it again.
    Say(String),
    /// The harness runs a tool itself. The model sees nothing unless the task then says it.
    Run {
        /// The tool's name.
        tool: String,
        /// Its arguments.
        arguments: Value,
    },
    /// The trial is over, with this `stop_reason`: `passed`, `finished`, `attempt_limit`, `step_limit`.
    Stop(String),
}
