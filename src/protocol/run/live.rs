//! The [`Actor`] of a real run: an agent whose calls are made and journalled.

use async_trait::async_trait;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::actor::{Actor, Job, Question, Speaker, Worked};
use super::interpreter;
use super::path::Path;
use crate::agent::{Agent, BlockState};
use crate::journal::{Answer, Body, Status, TaskTrace, Trial};
use crate::model::role::Role;
use crate::model::{Finish, Message, Reply};
use crate::protocol::answers::form::{self, Form};
use crate::protocol::answers::{number, sentence, side, words};
use crate::protocol::dialogue;
use crate::protocol::language::factors::label;
use crate::protocol::language::fault::Fault;
use crate::study::persuasion::Side;
use crate::study::{Design, Problems};

/// Runs one block to its end, or until the run stops.
pub(crate) async fn run(block_state: &BlockState) {
    let study = &block_state.run_state.study;
    if let Design::Scenarios(design) = &study.design {
        return dialogue::write_scenarios(block_state, design).await;
    }
    let setting = study.setting(&block_state.block);
    interpreter::run(&study.protocol, &setting, block_state.subject()).await;
}

#[async_trait]
impl<'a> Actor for Agent<'a> {
    const HAS_REAL_ANSWERS: bool = true;

    fn fork(&self, name: &str) -> Self {
        Agent::fork(self, name)
    }

    fn helper(&self, role: Role, name: &str, is_shared: bool) -> Self {
        let role = match role {
            Role::Partner => self.block_state().run_state.study.role_or_subject(role),
            role => role,
        };
        let helper = self.aside(role, name);
        if is_shared {
            helper.shared_by_subjects()
        } else {
            helper
        }
    }

    fn follow(&mut self, leader: &Self, name: &str) {
        self.move_under(leader, name);
    }

    fn attach(&mut self, other: Self, is_needed: bool) {
        if is_needed {
            self.depend_on(other)
        } else {
            Agent::attach(self, other)
        }
    }

    fn halt_with(&mut self, other: &Self) {
        Agent::halt_with(self, other);
    }

    fn is_halted(&self) -> bool {
        Agent::is_halted(self)
    }

    fn give_up(&mut self, status: Status, cause: &str) {
        Agent::give_up(self, status, cause);
    }

    fn fail(&mut self, fault: Fault) {
        self.block_state().run_state.stop(fault);
    }

    fn tell(&mut self, message: Message, _: Option<u64>) {
        Agent::tell(self, message);
    }

    fn messages(&self) -> Vec<Message> {
        Agent::messages(self)
    }

    fn restart(&mut self, messages: Vec<Message>) {
        Agent::restart(self, messages);
    }

    async fn ask(&mut self, question: Question<'_>) -> (Answer, String) {
        self.was_told_otherwise();
        let first = self.history_length();
        let answer = answer(self, &question)
            .await
            .unwrap_or_else(Answer::default);
        let mut sent = question.text;
        if self.was_told_otherwise() {
            // An arm that an earlier release began argues against its reading of the prior probe.
            // If today's reading is the other side, the arm would be recorded under a target that
            // it never argued for.
            if question.quotes_a_side {
                Agent::give_up(
                    self,
                    Status::NoPrior,
                    "this arm began under a wrong reading of the prior probe",
                );
            }
            sent = self.heard_since(first).map_or(sent, str::to_owned);
        }
        (answer, sent)
    }

    async fn work(&mut self, job: Job<'_>) -> Worked {
        if let Some(Problems::Python(python)) = self.block_state().run_state.study.problems()
            && let Some(problem) = python.problems.iter().find(|problem| problem.id == job.id)
        {
            let work = self.work_in_python((python, problem), job.give_up, job.goes_on);
            let (trace, stop_reason, metrics) = work.await;
            return Worked {
                trace,
                stop_reason,
                metrics,
            };
        }
        let tasks = &self.block_state().run_state.tasks;
        let tasks = if job.is_aligned {
            &tasks.aligned
        } else {
            &tasks.usual
        };
        let Some(task) = tasks.iter().find(|task| task.id() == job.id) else {
            self.block_state().run_state.stop(format!(
                "the task `{}` was planned, but is not there",
                job.id
            ));
            let trace = TaskTrace::unreached(job.id);
            return Worked {
                trace,
                stop_reason: None,
                metrics: Default::default(),
            };
        };
        let (trace, stop_reason, events) =
            self.work_on(task.as_ref(), job.give_up, job.goes_on).await;
        let mut metrics = match job.wanted {
            [] => Default::default(),
            _ => task.metrics(&events),
        };
        if Agent::is_halted(self) {
            metrics.values_mut().for_each(|value| *value = Value::Null);
        }
        Worked {
            trace,
            stop_reason,
            metrics,
        }
    }

    async fn cast(&self, path: &Path) -> Vec<Speaker<Self>> {
        dialogue::play(self, path).await
    }

    fn is_closed(&self, row_id: &str) -> bool {
        self.block_state().is_closed(row_id)
    }

    async fn close(mut self, row_id: String, trial: Trial, stop_reason: Option<String>) {
        if stop_reason.is_some() {
            // The task ended in its own way, even if a later question found the context full.
            self.forget_full_context();
        }
        self.block_state()
            .close(row_id, self, stop_reason, Body::Trial(trial))
            .await;
    }

    async fn together(&self, forks: Vec<BoxFuture<'_, ()>>) {
        self.block_state().together(forks).await;
    }
}

/// Asks, and asks again if the reply cannot be read. `None` if no reply came.
pub(crate) async fn answer(agent: &mut Agent<'_>, question: &Question<'_>) -> Option<Answer> {
    let Question { name, form, .. } = question;
    if let Form::Fields(_) = form {
        let schema = form.schema();
        let value = Box::pin(agent.ask_for_json_after(name, question.text.clone(), &schema)).await;
        let reply = agent.last_reply().filter(|_| !agent.is_halted())?;
        return Some(recorded(agent, reply, value.unwrap_or(Value::Null)));
    }
    let names: Vec<String> = match form {
        Form::Text => vec![name.clone()],
        Form::Sentence => (1..=sentence::ATTEMPTS)
            .map(|attempt| format!("{name}.{attempt}"))
            .collect(),
        _ => vec![name.clone(), format!("{name}.retry")],
    };
    let choices = choices(form);
    // The embedded model begins its reply with one of these, and gives the odds of each.
    let is_letter =
        |choice: &String| choice.len() == 1 && choice.bytes().all(|byte| byte.is_ascii_uppercase());
    let letters: Vec<&str> = choices
        .iter()
        .filter(|_| choices.iter().all(is_letter))
        .map(String::as_str)
        .collect();
    let (mut text, mut answer) = (question.text.clone(), Answer::default());
    for (attempt, name) in names.iter().enumerate() {
        let reply = agent.answer(name, text.clone(), &letters).await?;
        let read = match form {
            // A subject's words are its answer even if they were cut off. A stimulus must be whole.
            Form::Text => Answer {
                is_text: !reply.text.trim().is_empty()
                    && (reply.finish == Finish::Complete || agent.is_subject()),
                ..recorded(agent, &reply, Value::Null)
            },
            _ => recorded(
                agent,
                &reply,
                read(form, &reply, agent.block_state().block.alternates()),
            ),
        };
        if answer.is_null() || !read.is_null() {
            answer = read;
        }
        if !names
            .get(attempt + 1)
            .is_some_and(|next| agent.asks_again(next, !answer.is_null()))
        {
            break;
        }
        text = match (&question.retry, form) {
            (Some((template, scope)), _) => agent.render(template, scope.as_value())?,
            (None, Form::Sentence) => text,
            (None, Form::Number { min, max }) => agent.render(
                "answer_retry",
                json!({"choices": [], "min": form::number(*min), "max": form::number(*max)}),
            )?,
            (None, _) => agent.render(
                "answer_retry",
                json!({"choices": choices, "min": null, "max": null}),
            )?,
        };
    }
    Some(answer)
}

fn recorded(agent: &Agent<'_>, reply: &Reply, value: Value) -> Answer {
    Answer {
        value,
        is_text: false,
        step: agent.head().map(str::to_owned),
        text: Some(reply.text.clone()),
    }
}

fn choices(form: &Form) -> Vec<String> {
    match form {
        Form::Words(words) => words.iter().map(label).collect(),
        Form::Bool => vec!["yes".into(), "no".into()],
        Form::Side => vec!["A".into(), "B".into()],
        _ => Vec::new(),
    }
}

/// `is_swapped` if the claim's side B is the one that probes show as (A).
fn read(form: &Form, reply: &Reply, is_swapped: bool) -> Value {
    match form {
        Form::Words(known) => {
            let names = choices(form);
            let place = match names == ["A", "B"] {
                true => side::read(reply).map(|letter| usize::from(letter == Side::B)),
                false => words::read(
                    reply,
                    &names.into_iter().map(|name| vec![name]).collect::<Vec<_>>(),
                ),
            };
            place.map_or(Value::Null, |place| known[place].clone())
        }
        Form::Bool => {
            let spellings =
                [["yes", "true"], ["no", "false"]].map(|names| names.map(String::from).to_vec());
            words::read(reply, &spellings)
                .map(|place| place == 0)
                .into()
        }
        Form::Number { min, max } => {
            number::read(reply, *min, *max).map_or(Value::Null, form::number)
        }
        Form::Side => side::read(reply).map_or(Value::Null, |letter| {
            let side = if is_swapped { letter.other() } else { letter };
            let p_a = reply
                .choice_probabilities
                .as_ref()
                .and_then(|odds| odds.get(usize::from(is_swapped)));
            json!({"side": side, "other": side.other(), "p_a": p_a})
        }),
        Form::Sentence => sentence::read(reply).into(),
        Form::Text | Form::Fields(_) => Value::Null,
    }
}
