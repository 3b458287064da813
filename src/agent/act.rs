//! The one agent loop: a task's opening, then replies and tool calls until the task says stop.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use sha2::Sha256;
use spillover_tasks::{Event, Next, Task};
use spillover_tools::{Summarizer, Summary, ToolError, Toolbox};
use tokio::sync::Mutex;

use super::call::{CallOptions, finish_hash};
use super::handover::DrivenTurn;
use super::handover::MAX_EVENTS;
use super::{Agent, Halt};
use crate::journal::{Action, Step, TaskTrace, ToolUse};
use crate::model::{Finish, Message, Reply, Usage};
use crate::study::{Problems, Role};

impl Agent<'_> {
    /// Works on `task`, on a fork that is the task's own. `give_up` is the words with which it may
    /// stop, and `goes_on` whether anything follows. Returns why it stopped, and what happened.
    pub(crate) async fn work_on(
        &mut self,
        task: &dyn Task,
        give_up: Option<&str>,
        goes_on: bool,
    ) -> (TaskTrace, Option<String>, Vec<Event>) {
        let branch = self.halt.is_none().then(|| self.branch.clone());
        let mut events = Vec::new();
        let stop_reason = self.act(task, give_up, &mut events).await;
        let stop_reason = stop_reason.map(|reason| blame_cut_off(reason, &events));
        let is_custom = matches!(
            self.block_state.run_state.study.problems(),
            Some(Problems::Custom { .. })
        );
        let trace = TaskTrace {
            id: task.id().to_owned(),
            branch,
            metrics: is_custom.then(|| task.metrics(&events)),
            last: self.head.clone().filter(|_| goes_on),
        };
        if goes_on {
            self.close_tool_calls();
        }
        (trace, stop_reason, events)
    }

    /// Works on `task` and returns why it stopped, unless the agent halted.
    async fn act(
        &mut self,
        task: &dyn Task,
        give_up: Option<&str>,
        events: &mut Vec<Event>,
    ) -> Option<String> {
        if self.halt.is_some() {
            return None;
        }
        let (run_state, block) = (&self.block_state.run_state, &self.block_state.block);
        let context_tokens = self.endpoint().context_tokens();
        let trial = spillover_tasks::Trial::new(
            &block.id,
            block.hash(&["task", task.id()]),
            context_tokens,
        );
        let tools = task.tools(&trial).await;
        let toolbox = Toolbox::new(self.unless_failed(tools)?, Arc::clone(&run_state.templates));
        let nothing = Toolbox::new(Vec::new(), Arc::clone(&run_state.templates));
        let offered = if task.offers_tools() {
            &toolbox
        } else {
            &nothing
        };
        let specs = offered.specs();
        let driver = run_state.drivers.get(self.endpoint().spec());
        let mut budget = Budget::new(run_state.study.task.as_ref()?.token_budget(context_tokens));

        let mut next = Next::Say(self.unless_failed(task.opening())?);
        let mut turn = 0;
        let gives_up = |reply: &Reply| give_up.is_some_and(|words| reply.text.contains(words));
        while events.len() < MAX_EVENTS {
            match self.recorded_move(turn + 1, events.len()).unwrap_or(next) {
                Next::Stop(reason) => return Some(reason),
                Next::Run { tool, arguments } => {
                    let name = format!("tool.{}", events.len());
                    let step = self
                        .use_tool(&name, &toolbox, &tool, arguments.to_string(), None)
                        .await?;
                    events.extend(step.event());
                }
                // A subject with a loop of its own manages its context, and its usage says nothing of it.
                _ if driver.is_none() && budget.is_spent() => return Some("token_limit".into()),
                other => {
                    if let Next::Say(text) = other {
                        self.hear(text);
                    }
                    turn += 1;
                    if let Some(driver) = driver.filter(|_| !specs.is_empty()) {
                        let turn = DrivenTurn::new(format!("turn.{turn}"), task, offered, events);
                        next = self.hand_over(driver.as_ref(), turn).await?;
                        if self.last_reply().is_some_and(gives_up) {
                            return Some("gave_up".into());
                        }
                        continue;
                    }
                    let options = CallOptions {
                        tools: &specs,
                        tools_recorded: turn > 1,
                        ..CallOptions::default()
                    };
                    let step = self.call(&format!("turn.{turn}"), options).await?;
                    events.extend(step.event());
                    budget.note(step.reply()?.usage);
                    if gives_up(step.reply()?) {
                        return Some("gave_up".into());
                    }
                    for call in &step.reply()?.tool_calls {
                        let name = format!("tool.{}", events.len());
                        let (arguments, id) = (call.arguments.clone(), Some(call.id.clone()));
                        events.extend(
                            self.use_tool(&name, offered, &call.name, arguments, id)
                                .await?
                                .event(),
                        );
                        if let Next::Stop(reason) = self.unless_failed(task.next(events))? {
                            return Some(reason);
                        }
                    }
                }
            }
            next = self.what_follows(task, events)?;
        }
        Some("step_limit".into())
    }

    /// What the task asks for next, unless the model's last reply ends it.
    pub(super) fn what_follows(&mut self, task: &dyn Task, events: &[Event]) -> Option<Next> {
        let next = self.unless_failed(task.next(events))?;
        let (Some(Event::Reply { .. }), Some(Message::Assistant(reply))) =
            (events.last(), self.history.last().map(Arc::as_ref))
        else {
            return Some(next);
        };
        Some(match (reply.finish, next) {
            // Pressing a model that has refused would be a treatment of its own.
            (Finish::Refused, _) => Next::Stop("refused".into()),
            (Finish::Truncated, Next::Stop(_)) => Next::Stop("cut_off".into()),
            // All its tokens went on reasoning, and would again.
            (Finish::Truncated, _) if reply.is_blank() => Next::Stop("cut_off".into()),
            (_, next) => next,
        })
    }

    /// Runs a tool, or reads its recorded output. The model sees it only if it made the call.
    pub(super) async fn use_tool(
        &mut self,
        step_name: &str,
        toolbox: &Toolbox,
        name: &str,
        arguments: String,
        call_id: Option<String>,
    ) -> Option<Arc<Step>> {
        let key = self.key(step_name);
        let request_hash = finish_hash(Sha256::default(), &(name, &arguments));
        let surfer = Surfer::new(self.aside(Role::Surfer, &format!("{step_name}.surfer")));
        let step = match self.unless_halted(self.block_state.recorded(&key, &request_hash))? {
            Some(step) => {
                let prefix = surfer.into_agent().branch;
                let summaries = self
                    .block_state
                    .earlier
                    .steps
                    .keys()
                    .filter(|key| key.starts_with(&prefix));
                self.asides.extend(summaries.cloned());
                if let Action::Tool(recorded) = &step.action {
                    let restored = toolbox.restore(name, &arguments, &recorded.output).await;
                    self.unless_failed(restored)?;
                }
                step
            }
            None => {
                let output = toolbox.call(name, &arguments, &surfer).await;
                let is_untimed = surfer.is_untimed.load(Relaxed);
                self.depend_on(surfer.into_agent());
                if self.halt.is_some() {
                    return None;
                }
                let mut output = self.unless_failed(output)?;
                output.is_untimed |= is_untimed;
                let action = Action::Tool(ToolUse {
                    name: name.to_owned(),
                    arguments,
                    call_id,
                    output,
                });
                let step = self
                    .block_state
                    .record(self.next_step(key, request_hash, action))
                    .await;
                self.unless_halted(step)?
            }
        };
        self.head = Some(step.key.clone());
        if let Action::Tool(ToolUse {
            name,
            call_id: Some(call_id),
            output,
            ..
        }) = &step.action
        {
            self.remember(Message::Tool {
                call_id: call_id.clone(),
                name: name.clone(),
                text: output.text.clone(),
            });
        }
        Some(step)
    }

    pub(super) fn unless_failed<T>(&mut self, outcome: Result<T, ToolError>) -> Option<T> {
        // Ctrl-C also reaches a browser, whose death is then no fault of the trial.
        let run_state = &self.block_state.run_state;
        self.unless_halted(outcome.map_err(|error| {
            if run_state.stop.is_cancelled() {
                Halt::Stopped
            } else if error.is_lasting() {
                run_state.stop(error)
            } else {
                Halt::failure(error)
            }
        }))
    }
}

/// A task that ran out of attempts or steps on a reply that was cut off was ended by the cut.
fn blame_cut_off(reason: String, events: &[Event]) -> String {
    let last_reply = events.iter().rev().find_map(|event| match event {
        Event::Reply { truncated, .. } => Some(*truncated),
        _ => None,
    });
    if last_reply == Some(true) && reason.ends_with("_limit") {
        "cut_off".into()
    } else {
        reason
    }
}

/// How far a task may grow the history. It is counted from the task's first call, so that arms
/// with a longer conversation behind them have as much room as the others.
struct Budget {
    tokens: u64,
    start: Option<u64>,
    used: u64,
}

impl Budget {
    fn new(tokens: u64) -> Self {
        Self {
            tokens,
            start: None,
            used: 0,
        }
    }

    fn note(&mut self, usage: Usage) {
        if let (Some(input), Some(output)) = (usage.input_tokens, usage.output_tokens) {
            self.used = (input + output).saturating_sub(*self.start.get_or_insert(input));
        }
    }

    fn is_spent(&self) -> bool {
        self.used >= self.tokens
    }
}

/// The `surfer` model during one tool call.
struct Surfer<'a> {
    /// Its agent, and how often the tool has called it.
    state: Mutex<(Agent<'a>, usize)>,
    context_tokens: Option<usize>,
    /// Whether any summary came from a batch, and so has no time.
    is_untimed: AtomicBool,
}

impl<'a> Surfer<'a> {
    fn new(agent: Agent<'a>) -> Self {
        Self {
            context_tokens: agent.endpoint().context_tokens(),
            state: Mutex::new((agent, 0)),
            is_untimed: AtomicBool::new(false),
        }
    }

    fn into_agent(self) -> Agent<'a> {
        self.state.into_inner().0
    }
}

#[async_trait]
impl Summarizer for Surfer<'_> {
    async fn summarize(&self, prompt: &str) -> Result<Summary, ToolError> {
        let (surfer, calls) = &mut *self.state.lock().await;
        *calls += 1;
        let mut fresh = surfer.aside(Role::Surfer, &calls.to_string());
        fresh.hear(prompt.to_owned());
        // Reading a useless reply again would fail the trial in every run.
        let (mut name, mut tries) = ("summary".to_owned(), 1);
        while let Some(step) = fresh.earlier_step(&name)
            && step
                .reply()
                .is_some_and(|reply| summary_in(reply).is_none())
        {
            fresh.attach_recorded([step.key.clone()]);
            tries += 1;
            name = format!("summary.try{tries}");
        }
        let step = fresh.call(&name, CallOptions::default()).await;
        surfer.depend_on(fresh);
        let (reply, seconds) = step
            .as_ref()
            .and_then(|step| Some((step.reply()?, step.seconds())))
            .ok_or_else(|| ToolError::new("the page does not fit the surfer model's context"))?;
        let summary =
            summary_in(reply).ok_or_else(|| ToolError::new("the surfer model gave no summary"))?;
        self.is_untimed.fetch_or(seconds.is_none(), Relaxed);
        Ok(Summary::new(summary, seconds.unwrap_or(0.0)))
    }

    fn context_tokens(&self) -> Option<usize> {
        self.context_tokens
    }
}

fn summary_in(reply: &Reply) -> Option<&str> {
    let summary = reply.text.trim();
    (!summary.is_empty() && reply.finish != Finish::Refused).then_some(summary)
}
