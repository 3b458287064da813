//! What a protocol's steps are given in one block: its factors' levels, and the built-in templates.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::value::Kwargs;
use minijinja::{ErrorKind, Value};
use serde_json::json;
use spillover_tasks::stable_hash;
use spillover_tools::Templates;

use super::{Problems, Study};
use crate::error::unknown;
use crate::model::role::Role;
use crate::protocol::block::Block;
use crate::protocol::language::expression::SEED;
use crate::protocol::language::factors::{self, Factor, Factors};
use crate::protocol::language::fault::{Fault, Place};
use crate::protocol::run::path::{Path, Setting};

/// What is worked out once from a study's stored parts.
#[derive(Clone, Default)]
pub(super) struct Compiled {
    factors: Arc<Factors>,
    templates: Option<Arc<Templates>>,
    pub roles: BTreeSet<Role>,
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_list().entries(self.factors.keys()).finish()
    }
}

impl Study {
    pub(super) fn compile(&mut self) -> Result<(), Fault> {
        let templates =
            Templates::new(&self.templates).map_err(|error| Place::default().fault(error))?;
        self.compiled = Compiled {
            factors: Arc::new(self.fill_factors()?),
            templates: Some(Arc::new(templates)),
            roles: self.protocol.roles(),
        };
        Ok(())
    }

    fn fill_factors(&self) -> Result<Factors, Fault> {
        let mut of_design = self.design.bank().factors();
        let mut filled = Factors::new();
        for (name, keys) in &self.protocol.keys().factors {
            let place = Place::of(&["factors", name]);
            let levels = match (
                &keys.levels,
                of_design.iter().position(|(known, _)| known == name),
            ) {
                (Some(levels), _) if !keys.bank => factors::listed(&place.join("levels"), levels)?,
                (None, Some(found)) if keys.bank => of_design.remove(found).1,
                (None, None) if keys.bank && !of_design.is_empty() => {
                    return Err(place.fault(unknown(
                        "bank",
                        name,
                        of_design.iter().map(|(known, _)| known),
                    )));
                }
                _ => return Err(place.fault(format!(
                    "give `{name}` its `levels`, or else `bank` in a protocol that has a `design`."
                ))),
            };
            filled.insert(
                name.clone(),
                Factor::new(name, keys, levels, self.protocol.is_forked(name))?,
            );
        }
        Ok(filled)
    }

    pub(crate) fn factors(&self) -> &Factors {
        &self.compiled.factors
    }

    pub(crate) fn compiled_templates(&self) -> &Arc<Templates> {
        self.compiled
            .templates
            .as_ref()
            .expect("a study is compiled when it is made")
    }

    /// The ids of its problems. Until a program has supplied its own tasks, one stands for them.
    pub(super) fn task_ids(&self) -> Vec<&str> {
        match self.problems() {
            None => Vec::new(),
            Some(Problems::Custom { ids }) if ids.is_empty() => vec!["custom"],
            Some(problems) => problems.ids(),
        }
    }

    /// Whether its blocks draw any levels or problems afresh.
    pub(super) fn has_draws(&self) -> bool {
        self.factors()
            .values()
            .any(|factor| factor.per_block.is_some())
            || self
                .task
                .as_ref()
                .is_some_and(|task| task.per_block.is_some())
    }

    pub(crate) fn setting<'a>(&'a self, block: &'a Block) -> Setting<'a> {
        let mut task_ids = self.task_ids();
        if let Some(count) = self.task.as_ref().and_then(|task| task.per_block) {
            task_ids = factors::deal(
                &task_ids,
                count.get(),
                stable_hash(self.seed, &["tasks"]),
                block.turn,
            );
        }
        let templates = self.compiled_templates();
        let (mut root, mut drawn) = (Path::default(), Vec::new());
        for (name, factor) in self.factors() {
            if factor.is_crossed() {
                root.assign(name, &factor.levels[block.level(name)]);
            } else if factor.per_block.is_some() {
                let levels = factor.drawn(name, self.seed, block.turn);
                match factor.is_forked {
                    true => drawn.push((name.as_str(), levels)),
                    false => root.assign_all(name, &levels),
                }
            }
        }
        let seed = stable_hash(block.cell_hash, &["shuffled", &block.repeat.to_string()]);
        root.scope.set(SEED, format!("{seed:016x}").into());
        root.scope.set_data(
            "block",
            &json!({"repeat": block.repeat, "alternates": block.alternates()}),
        );
        if self.protocol.keys().design.is_some() {
            root.scope.set("design", self.design.bank().values(block));
            root.scope
                .set("template", template_function(Arc::clone(templates)));
        }
        Setting {
            block,
            factors: self.factors(),
            drawn,
            templates,
            task_ids,
            task_has_state: matches!(self.problems(), Some(Problems::Python(_))),
            most_tasks: usize::MAX,
            root,
        }
    }
}

/// `template(name, variable=value)` in expressions.
fn template_function(templates: Arc<Templates>) -> Value {
    Value::from_function(move |name: &str, values: Kwargs| {
        let text = templates.render(name, Value::from(values));
        text.map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.to_string()))
    })
}
