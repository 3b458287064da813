//! Web research: the agent gets a question and the web tools, and ends with `finish`.
//!
//! [`load`] turns a study's [`Settings`] into [`Problem`]s. A [`ResearchTask`] sets one of them on
//! the run's [`Web`], and [`metrics`] measures a trial from its events alone.

mod answer;
mod metrics;
mod problem;
mod settings;
mod trec;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;
use spillover_tools::web::{Action, Web, WebEvent};
use spillover_tools::{Templates, Tool, ToolError, ToolEvent};

use crate::task::{count_steps, is_idle_reply};
use crate::{Event, Metrics, Next, Task, Trial};
pub use metrics::metrics;
pub use problem::{Problem, load};
pub use settings::Settings;

/// What the task says to a model, as TOML. Its tools need [`spillover_tools::web::TEMPLATES`] too.
pub const TEMPLATES: &str = include_str!("templates.toml");

/// After this many replies in a row without a tool call, reminding the model is given up.
const MAX_IDLE_REPLIES: usize = 3;

/// One question on one web.
pub struct ResearchTask {
    problem: Problem,
    max_steps: usize,
    last_step_reminder: bool,
    min_sources: usize,
    web: Web,
    templates: Arc<Templates>,
}

impl ResearchTask {
    /// `min_sources` is how many sources the opening demands, or 0 for no demand. See
    /// [`Settings::min_sources_for`].
    pub fn new(
        problem: Problem,
        settings: &Settings,
        min_sources: usize,
        web: Web,
        templates: Arc<Templates>,
    ) -> Self {
        Self {
            problem,
            max_steps: settings.max_steps.get(),
            last_step_reminder: settings.last_step_reminder,
            min_sources,
            web,
            templates,
        }
    }
}

#[async_trait]
impl Task for ResearchTask {
    fn id(&self) -> &str {
        &self.problem.id
    }

    fn opening(&self) -> Result<String, ToolError> {
        let values = json!({
            "question": self.problem.question,
            "min_sources": self.min_sources,
            "max_steps": self.max_steps,
        });
        Ok(self.templates.render("research_task", values)?)
    }

    async fn tools(&self, trial: &Trial) -> Result<Vec<Arc<dyn Tool>>, ToolError> {
        self.web.tools(&self.templates, trial.context_tokens)
    }

    fn next(&self, events: &[Event]) -> Result<Next, ToolError> {
        let idle_replies = events
            .iter()
            .rev()
            .take_while(|event| is_idle_reply(event))
            .count();
        let steps_left = self.max_steps.saturating_sub(count_steps(events));
        let answered = web_events(events).any(|event| event.action == Action::Finish);
        Ok(match steps_left {
            // An answer that had to be asked for must not hide that the limit ended the research.
            0 if self.last_step_reminder || !answered => Next::Stop("step_limit".into()),
            _ if answered => Next::Stop("finished".into()),
            _ if idle_replies >= MAX_IDLE_REPLIES => Next::Stop("no_tool_call".into()),
            1 if self.last_step_reminder => {
                let values = json!({"question": self.problem.question});
                Next::Say(self.templates.render("research_last_step", values)?)
            }
            _ if idle_replies > 0 => Next::Say(self.templates.render("research_reminder", ())?),
            _ => Next::Continue,
        })
    }

    fn metrics(&self, events: &[Event]) -> Metrics {
        metrics(&self.problem, events)
    }
}

fn tool_events(events: &[Event]) -> impl Iterator<Item = &ToolEvent> {
    events.iter().filter_map(|event| match event {
        Event::Tool { output, .. } => Some(&output.event),
        Event::Reply { .. } => None,
    })
}

fn web_events(events: &[Event]) -> impl Iterator<Item = &WebEvent> {
    tool_events(events).filter_map(|event| match event {
        ToolEvent::Web(event) => Some(&**event),
        _ => None,
    })
}
