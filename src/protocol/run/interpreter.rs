//! The one interpreter: takes an agent through a protocol's steps, and closes a row at each leaf.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::actor::Actor;
use super::branch::Branch;
use super::leaves::{self, applies};
use super::path::{Path, Setting};
use super::rounds::{Rounds, within_limit};
use crate::journal::{Answers, Trial};
use crate::protocol::compiled::Protocol;
use crate::protocol::language::expression::SEED;
use crate::protocol::language::fault::Fault;
use crate::protocol::language::measures::cell;
use crate::protocol::language::scope::overlap;
use crate::protocol::steps::step::{Action, Each, Step};

/// Runs one block to its end, or until the run stops.
pub(crate) async fn run<A: Actor>(protocol: &Protocol, setting: &Setting<'_>, subject: A) {
    let branch = Branch::new(subject, setting.root.clone(), protocol.edits_history());
    Interpreter { protocol, setting }
        .walk(protocol.steps(), branch)
        .await;
}

#[derive(Clone, Copy)]
struct Interpreter<'a> {
    protocol: &'a Protocol,
    setting: &'a Setting<'a>,
}

impl<'a> Interpreter<'a> {
    /// Takes `branch` through `steps`. At a step that splits it, each copy goes through the rest.
    fn walk<A: Actor + 'a>(self, steps: &'a [Step], mut branch: Branch<A>) -> BoxFuture<'a, ()> {
        async move {
            for (index, step) in steps.iter().enumerate() {
                match self.take(step, &steps[index + 1..], &mut branch).await {
                    Ok(None) => {}
                    Ok(Some(copies)) => return branch.into_actor().together(copies).await,
                    Err(fault) => return branch.actor.fail(fault),
                }
            }
            match self.columns(&branch) {
                Ok(columns) => self.close(branch, columns).await,
                Err(fault) => branch.actor.fail(fault),
            }
        }
        .boxed()
    }

    /// Takes one step. If it splits the branch, returns the work of each copy.
    ///
    /// Rarer steps are boxed, since every branch in flight holds a future as large as the largest.
    async fn take<A: Actor + 'a>(
        self,
        step: &'a Step,
        rest: &'a [Step],
        branch: &mut Branch<A>,
    ) -> Result<Option<Vec<BoxFuture<'a, ()>>>, Fault> {
        let (id, setting) = (step.id.as_str(), self.setting);
        if !applies(step, &branch.path, setting)? {
            return Ok(None);
        }
        claim_id(step, branch)?;
        let (mut answer, mut told) = (None, None);
        match &step.action {
            Action::Tell(tell) => told = tell.run(id, branch, setting)?,
            Action::Ask(ask) => {
                let (answered, sent) = ask.run(id, branch, setting).await?;
                (answer, told) = (Some(answered), sent);
            }
            Action::History(history) => {
                answer = Some(Box::pin(history.run(id, branch, setting)).await?)
            }
            Action::Dialogue(dialogue) => {
                within_limit(step, branch.repeats, dialogue.count_turns(branch)?)?;
                answer = Some(Box::pin(dialogue.run(id, branch, setting)).await?);
            }
            Action::Each(each) => return self.repeat(step, each, rest, branch).await,
            Action::Fork(fork) => {
                let mut paths = fork.paths(&branch.path, setting)?;
                if fork.is_shuffled {
                    paths.sort_by_cached_key(|(name, _)| setting.block.hash(&["order", name]));
                }
                let count = paths.len();
                let copy =
                    |(name, path): (String, Path)| self.walk(rest, branch.fork(&name, path, count));
                return Ok(Some(paths.into_iter().map(copy).collect()));
            }
            Action::Cast(_) => {
                let speakers = branch.actor.cast(&branch.path).await;
                let paths = leaves::speakers(rest, &branch.path, setting);
                let go_on = speakers.into_iter().zip(paths).map(|(speaker, mut path)| {
                    path.scope
                        .set_data("speaker", &json!({"unanswered": speaker.unanswered}));
                    let mut copy = branch.fork("", path, 2);
                    (copy.actor, copy.columns) = (speaker.actor, speaker.columns);
                    copy.note(id);
                    self.walk(rest, copy)
                });
                return Ok(Some(go_on.collect()));
            }
            Action::Task(task) => {
                let mut copies = Vec::new();
                for (name, path) in task.paths(&branch.path, setting)? {
                    let rows = leaves::below(rest, path.clone(), setting)?;
                    if rows.iter().all(|leaf| branch.actor.is_closed(&leaf.row_id)) {
                        continue;
                    }
                    let mut copy = branch.fork(&name, path, 1);
                    let work = async move {
                        if let Err(fault) = task.run(id, &mut copy, !rest.is_empty(), setting).await
                        {
                            return copy.actor.fail(fault);
                        }
                        copy.note(id);
                        self.walk(rest, copy).await;
                    };
                    copies.push(work.boxed());
                }
                return Ok(Some(copies));
            }
        }
        if let Some(answer) = answer.filter(|_| step.has_answer()) {
            branch.answer(id, Answers::One(answer), step.is_used);
        }
        if step.is_quoted {
            branch.path.scope.set_data(&format!("told.{id}"), &told);
        }
        branch.note(id);
        Ok(None)
    }

    /// Takes an `each` through its rounds. Afterwards, the answers within it are lists.
    fn repeat<'b, A: Actor + 'a>(
        self,
        step: &'a Step,
        each: &'a Each,
        rest: &'a [Step],
        branch: &'b mut Branch<A>,
    ) -> BoxFuture<'b, Result<Option<Vec<BoxFuture<'a, ()>>>, Fault>>
    where
        'a: 'b,
    {
        async move {
            let mut rounds = Rounds::enter(step, each, branch, self.setting)?;
            let mut copies = Vec::new();
            for round in 0.. {
                let leaving = rounds.copies_after(round, branch, self.setting)?;
                copies.extend(leaving.into_iter().map(|copy| self.walk(rest, copy)));
                if !rounds.begin(round, branch) {
                    break;
                }
                for inner in &each.steps {
                    self.take(inner, &[], branch).await?;
                }
                let ended = each
                    .until
                    .as_ref()
                    .map(|until| until.unless_null(&branch.path.scope));
                rounds.end(branch);
                if ended.transpose()?.is_some_and(|ended| ended.is_true()) && A::HAS_REAL_ANSWERS {
                    break;
                }
            }
            rounds.leave(branch);
            Ok(each.fork.is_some().then_some(copies))
        }
        .boxed()
    }

    /// The columns that say what a row was given.
    fn columns<A: Actor>(self, branch: &Branch<A>) -> Result<Map<String, Value>, Fault> {
        let (path, mut columns) = (&branch.path, branch.columns.clone());
        for (name, expression) in self.protocol.columns() {
            columns.insert(name.clone(), cell(&expression.unless_null(&path.scope)?));
        }
        let mut arms = Vec::new();
        for (name, factor) in self.setting.factors {
            let cell = |id: &Value| {
                id.as_str()
                    .and_then(|id| factor.levels.get(id))
                    .map_or(Value::Null, |level| level.cell())
            };
            let level = match path.levels.get(name) {
                Some(Value::Array(ids)) => ids.iter().map(cell).collect(),
                id => id.map_or(Value::Null, cell),
            };
            arms.extend(factor.is_treatment().then(|| level.clone()));
            if let Some(column) = &factor.column {
                columns.entry(column).or_insert(level);
            }
        }
        if let [arm] = &arms[..] {
            columns.entry("arm").or_insert_with(|| arm.clone());
        }
        let conversation = self.setting.block.conversation_id(&path.conversation);
        columns.insert("conversation_id".into(), conversation.into());
        Ok(columns)
    }

    async fn close<A: Actor>(self, mut branch: Branch<A>, assigned: Map<String, Value>) {
        let row_id = self.setting.row_id(&branch.path);
        if branch.actor.is_closed(&row_id) {
            return;
        }
        for partner in branch.partners.into_values() {
            branch.actor.attach(partner, true);
        }
        branch
            .answers
            .values_mut()
            .for_each(Answers::forget_recorded_texts);
        let (task, stop_reason) = branch.task.unzip();
        let scope = &branch.path.scope;
        let trial = Trial {
            assigned,
            levels: branch.path.levels.clone(),
            block: json!({"block": scope.get("block"), SEED: scope.get(SEED)}),
            answers: branch.answers,
            task,
            ..Trial::default()
        };
        branch
            .actor
            .close(row_id, trial, stop_reason.flatten())
            .await;
    }
}

/// Two steps of one id would share a place in the journal.
fn claim_id<A>(step: &Step, branch: &mut Branch<A>) -> Result<(), Fault> {
    if matches!(step.action, Action::Fork(_) | Action::History(_)) && !step.has_answer() {
        return Ok(());
    }
    if let Some(other) = branch.taken.iter().find(|other| overlap(other, &step.id)) {
        return Err(step.place.fault(format!(
            "an earlier step on this branch has the id `{other}`. Give this one another."
        )));
    }
    branch.taken.push(step.id.clone());
    Ok(())
}
