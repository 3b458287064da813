//! [`Branch`]: one agent on its way through a protocol, with all that it has answered.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use minijinja::value::Serde;
use serde_json::{Map, Value};

use super::actor::Actor;
use super::path::Path;
use crate::journal::{Answer, Answers, TaskTrace};
use crate::model::Message;
use crate::protocol::language::scope::Scope;

#[derive(Clone)]
pub(crate) struct Branch<A> {
    pub actor: A,
    pub path: Path,
    pub answers: IndexMap<String, Answers>,
    /// The partner of each dialogue, who keeps its history from one round to the next.
    pub partners: BTreeMap<String, A>,
    /// The rounds that it is in, such as `.2.1`. They end its steps' names in the journal.
    pub round: String,
    /// How many times, over all the block's branches, a step here is taken.
    pub repeats: usize,
    /// The ids of the steps that it has taken.
    pub taken: Vec<String>,
    /// Kept only if the protocol edits histories.
    pub log: Option<Log>,
    /// What a casting has said of its rows.
    pub columns: Map<String, Value>,
    pub task: Option<(TaskTrace, Option<String>)>,
}

/// The subject's history, by the step that added each part.
#[derive(Clone, Default)]
pub(crate) struct Log {
    pub parts: Vec<(String, Message)>,
    /// How many messages have been noted, and the length that the last of them had.
    noted: (usize, usize),
}

impl<A: Actor> Branch<A> {
    pub(crate) fn new(actor: A, path: Path, edits_history: bool) -> Self {
        Self {
            actor,
            path,
            answers: IndexMap::new(),
            partners: BTreeMap::new(),
            round: String::new(),
            repeats: 1,
            taken: Vec::new(),
            log: edits_history.then(Log::default),
            columns: Map::new(),
            task: None,
        }
    }

    /// A copy at `path`, one of `siblings`.
    pub(crate) fn fork(&self, name: &str, path: Path, siblings: usize) -> Self {
        let mut copy = self.clone();
        if !name.is_empty() {
            copy.actor = self.actor.fork(name);
        }
        (copy.path, copy.repeats) = (path, self.repeats.saturating_mul(siblings));
        copy
    }

    /// Frees all else, once its copies have taken over.
    pub(crate) fn into_actor(self) -> A {
        self.actor
    }

    /// A step's name in the journal.
    pub(crate) fn name(&self, id: &str) -> String {
        format!("{id}{}", self.round)
    }

    /// Keeps a step's answer. It is put in scope only if something `is_used` of it.
    pub(crate) fn answer(&mut self, id: &str, answers: Answers, is_used: bool) {
        if is_used {
            bind(&mut self.path.scope, id, &answers, &|answer| {
                answer.text.as_deref()
            });
        }
        self.answers.insert(id.to_owned(), answers);
    }

    /// Puts down to the step `id` whatever the history has gained.
    pub(crate) fn note(&mut self, id: &str) {
        let Some(log) = &mut self.log else { return };
        let (messages, (count, length)) = (self.actor.messages(), log.noted);
        // What an agent is told twice in a row goes out as one message.
        if let Some(Message::User(text)) = count.checked_sub(1).and_then(|last| messages.get(last))
            && let Some(added) = text.get(length..).filter(|added| !added.is_empty())
        {
            log.parts
                .push((id.to_owned(), Message::User(added.trim_start().to_owned())));
        }
        let added = messages.iter().skip(count);
        log.parts
            .extend(added.map(|message| (id.to_owned(), message.clone())));
        log.noted = extent(&messages);
    }

    /// Gives the subject `parts` in place of its history.
    pub(crate) fn restart(&mut self, parts: Vec<(String, Message)>) {
        self.actor
            .restart(parts.iter().map(|(_, message)| message.clone()).collect());
        let noted = extent(&self.actor.messages());
        self.log = Some(Log { parts, noted });
    }
}

fn extent(messages: &[Message]) -> (usize, usize) {
    (
        messages.len(),
        messages.last().map_or(0, |last| last.text().len()),
    )
}

/// Puts a step's value in scope under its id, and its reply's text under `said`.
pub(crate) fn bind<'a>(
    scope: &mut Scope,
    id: &str,
    answers: &'a Answers,
    text_of: &dyn Fn(&'a Answer) -> Option<&'a str>,
) {
    let text = |answer| {
        text_of(answer)
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map_or(minijinja::Value::from(()), Into::into)
    };
    let value = |answer: &'a Answer| match answer.is_text {
        true => text(answer),
        false => Serde(&answer.value).into(),
    };
    scope.set(id, nested(answers, &value));
    scope.set(&format!("said.{id}"), nested(answers, &text));
}

fn nested<'a>(
    answers: &'a Answers,
    leaf: &dyn Fn(&'a Answer) -> minijinja::Value,
) -> minijinja::Value {
    match answers {
        Answers::One(answer) => leaf(answer),
        Answers::Many(rounds) => rounds.iter().map(|round| nested(round, leaf)).collect(),
    }
}
