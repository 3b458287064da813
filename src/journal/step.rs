//! One model call or tool call, as stored. Fields may be added but never changed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use spillover_tasks::Event;
use spillover_tools::{ToolOutput, ToolSpec};

use crate::model::role::Role;
use crate::model::{Finish, Message, Reply};

/// The version of the rules by which replies are read. A reading decides what is said next, so
/// raise this with any change to one: steps under earlier rules then stand as they were recorded.
pub(crate) const RULES: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    /// The forks that led here, then the step's name: `arm=anchoring/probe.post`.
    pub key: String,
    /// The same agent's step before this one. Following parents gives its whole history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Covers everything that was sent, so a resumed run can tell that it asks the same.
    pub request_hash: String,
    /// The [`RULES`] under which it was taken.
    #[serde(default)]
    pub rules: u32,
    pub ts: String,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "most steps are calls")]
pub(crate) enum Action {
    Call(Call),
    Tool(ToolUse),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub role: Role,
    pub model: String,
    /// What the agent was told since its last step. Earlier messages stand in earlier steps.
    pub added: Vec<Message>,
    /// The tools on offer from this step on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolSpec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// Null if the history did not fit the model's context.
    pub reply: Option<Reply>,
    /// Null if a subject that runs its own loop did not say.
    pub seconds: Option<f64>,
    pub cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Part>,
    /// The block that made and paid for this call, if several subjects share it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied_from: Option<String>,
}

/// A step in the turn of a subject that runs its own tool loop. The turn's time and tokens are all
/// in its last step: a `Close`, or a plain reply if the subject answered before the task was over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// It was given the history and the tools.
    Handover,
    /// It called a tool.
    Relay,
    /// It will not come back to the task.
    Close {
        tool_calls: usize,
        is_out_of_context: bool,
        /// Why its answer never came.
        problem: Option<String>,
    },
}

impl Part {
    /// What a reader of the transcript is told of a turn's end.
    pub(crate) fn remark(&self) -> Option<&str> {
        match self {
            Self::Handover | Self::Relay => None,
            Self::Close {
                problem: Some(problem),
                ..
            } => Some(problem),
            Self::Close {
                is_out_of_context: true,
                ..
            } => Some("its context was full"),
            Self::Close { .. } => Some("it left the task"),
        }
    }
}

impl Call {
    /// Whether it stands for model calls, and so has usage, known or not.
    pub(crate) fn is_charged(&self) -> bool {
        !matches!(self.part, Some(Part::Handover | Part::Relay)) && self.copied_from.is_none()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ToolUse {
    pub name: String,
    /// As they were written, valid or not.
    pub arguments: String,
    /// The model's call that this answers. Null if the harness ran the tool itself.
    pub call_id: Option<String>,
    pub output: ToolOutput,
}

impl Step {
    /// Whether it was taken when replies were read otherwise.
    pub(crate) fn is_under_earlier_rules(&self) -> bool {
        self.rules < RULES
    }

    /// Brings a stored step to today's form. Format 1 left a reply's reasoning in its text.
    pub(super) fn migrated(mut self) -> Self {
        if let (0, Action::Call(call)) = (self.rules, &mut self.action)
            && let Some(reply) = &mut call.reply
        {
            reply.part_reasoning();
        }
        self
    }

    pub(crate) fn call(&self) -> Option<&Call> {
        match &self.action {
            Action::Call(call) => Some(call),
            Action::Tool(_) => None,
        }
    }

    pub(crate) fn reply(&self) -> Option<&Reply> {
        self.call()?.reply.as_ref()
    }

    /// The step's name without its forks.
    pub(crate) fn name(&self) -> &str {
        self.key
            .rsplit_once('/')
            .map_or(&self.key, |(_, name)| name)
    }

    pub(crate) fn seconds(&self) -> Option<f64> {
        match &self.action {
            Action::Call(call) => call.seconds,
            Action::Tool(tool) => tool.output.known_seconds(),
        }
    }

    /// The step as a task sees it, while running and when rows are rebuilt alike.
    pub(crate) fn event(&self) -> Option<Event> {
        match &self.action {
            Action::Call(call) => {
                let reply = call.reply.as_ref()?;
                let (calls, tokens) = match call.part {
                    Some(Part::Handover) => return None,
                    Some(Part::Relay) => (1, Some(0)),
                    Some(Part::Close { tool_calls, .. }) => (tool_calls, reply.usage.output_tokens),
                    None => (reply.tool_calls.len(), reply.usage.output_tokens),
                };
                let truncated = reply.finish == Finish::Truncated;
                Some(Event::reply(
                    &reply.text,
                    calls,
                    truncated,
                    call.seconds,
                    tokens,
                ))
            }
            Action::Tool(tool) => Some(Event::tool(&tool.name, tool.output.clone())),
        }
    }
}
