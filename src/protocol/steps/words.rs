//! Rendering what a step says, which must never rest on a missing answer.

use crate::journal::Status;
use crate::protocol::language::fault::Fault;
use crate::protocol::language::prompt::{Prompt, Rendered};
use crate::protocol::language::scope::root;
use crate::protocol::run::actor::Actor;
use crate::protocol::run::branch::Branch;
use crate::protocol::run::path::Setting;

/// Why a step has nothing to say.
pub(crate) enum Silence {
    /// The agent has halted already.
    Halted,
    /// This answer, which its text uses, is null.
    Missing(String),
    /// Its text cannot be made from what was answered.
    Unfit(String),
}

impl Silence {
    /// Ends the branch of an agent that cannot be told what it should be.
    pub(crate) fn end(&self, actor: &mut impl Actor, id: &str) {
        let cause = match self {
            Self::Halted => return,
            Self::Missing(path) => format!("`{id}` uses `{path}`, which is missing"),
            Self::Unfit(problem) => {
                format!("the text of `{id}` cannot be made from these answers: {problem}")
            }
        };
        actor.give_up(Status::Unreadable, &cause);
    }
}

pub(crate) fn render<A: Actor>(
    prompt: &Prompt,
    branch: &Branch<A>,
    setting: &Setting<'_>,
) -> Result<Result<Rendered, Silence>, Fault> {
    if branch.actor.is_halted() {
        return Ok(Err(Silence::Halted));
    }
    let scope = &branch.path.scope;
    let is_answer = |path: &str| {
        let name = root(path);
        name == "said"
            || branch.answers.keys().any(|id| root(id) == name)
            || branch.task.is_some() && !setting.factors.contains_key(name) && name != "speaker"
    };
    match prompt
        .paths()
        .find(|path| is_answer(path) && scope.is_null(path))
    {
        Some(path) => Ok(Err(Silence::Missing(path.to_owned()))),
        None => match prompt.render(scope, setting.templates) {
            // One odd reply must not stop the run, which would meet it again on every resume.
            Err(fault) if A::HAS_REAL_ANSWERS && prompt.paths().any(is_answer) => {
                Ok(Err(Silence::Unfit(fault.message)))
            }
            rendered => rendered.map(Ok),
        },
    }
}
