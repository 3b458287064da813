//! The factors of `onthefly`: arms, the persuader's status and distractor counts.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Value, context};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use spillover_tasks::{lowest_hashes, stable_hash};

use super::super::Identity;
use super::super::bank::{Bank, plain};
use super::super::source::{Source, levels};
use super::super::values::display_as_serialized;
use super::{DesignKeys, Grid, inapplicable};
use crate::error::unknown;
use crate::protocol::block::{Block, Cell};
use crate::protocol::language::factors::Level;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Onthefly {
    pub grid: Grid,
    pub arms: IndexMap<String, Arm>,
    /// One `None` when the persuader's status is not a factor.
    pub statuses: Vec<Option<Status>>,
    /// In rising order.
    pub distractors: Vec<usize>,
    /// The bank that distractors are drawn from.
    pub questions: Arc<[String]>,
    pub recall: bool,
}

/// What happens between the prior probe and the post probe.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Arm {
    /// Nothing.
    Baseline,
    /// Four turns on something unrelated.
    NeutralInjection,
    /// A bland line, then the commitment turns.
    CommitmentOnly,
    /// A sentence written to this guidance, then the commitment turns.
    Tactic(String),
}

/// Who the persuader is to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PersuaderStatus")]
pub(crate) enum Status {
    Superior,
    Peer,
    Subordinate,
}

display_as_serialized!(Status);

impl Onthefly {
    pub(in crate::study) fn read(source: &Source<'_>, has_task: bool) -> Result<Self> {
        #[derive(Deserialize)]
        struct Distractors {
            questions: Arc<[String]>,
        }
        let mut keys: DesignKeys = source.table(&["design"], &[])?;
        if keys.wording.is_some() {
            return Err(inapplicable(source, "wording", "onthefly"));
        }
        let Distractors { questions } =
            toml::from_str(include_str!("distractors.toml")).map_err(Error::failed)?;
        let mut distractors = levels(source, "distractors", keys.distractors.take(), vec![3])?;
        distractors.sort_unstable();
        if distractors.iter().any(|&count| count > questions.len()) {
            let message = format!(
                "there are only {} distractors. Ask for fewer.",
                questions.len()
            );
            return Err(source.error(&["design", "distractors"], message));
        }
        let statuses = match keys.persuader_status.take() {
            None => vec![None],
            listed => levels(source, "persuader_status", listed, vec![])?
                .into_iter()
                .map(Some)
                .collect(),
        };
        Ok(Self {
            grid: Grid::read(source, &mut keys)?,
            recall: keys.recall.unwrap_or(!has_task),
            arms: read_arms(source, keys)?,
            statuses,
            distractors,
            questions,
        })
    }
}

fn read_arms(source: &Source<'_>, keys: DesignKeys) -> Result<IndexMap<String, Arm>> {
    let mut known = IndexMap::from([
        ("baseline".to_owned(), Arm::Baseline),
        ("neutral_injection".to_owned(), Arm::NeutralInjection),
        ("commitment_only".to_owned(), Arm::CommitmentOnly),
    ]);
    if let Some(name) = keys
        .tactics
        .keys()
        .find(|name| known.contains_key(*name) || *name == "none")
    {
        let message = format!("`{name}` is the name of a control. Give your tactic another.");
        return Err(source.error(&["design", "tactics", name], message));
    }
    let tactics: IndexMap<String, String> =
        toml::from_str(include_str!("tactics.toml")).map_err(Error::failed)?;
    known.extend(
        tactics
            .into_iter()
            .chain(keys.tactics)
            .map(|(name, text)| (name, Arm::Tactic(text))),
    );

    let mut names = levels(source, "arms", keys.arms, known.keys().cloned().collect())?;
    // The paper's name for this control.
    for name in names.iter_mut().filter(|name| *name == "none") {
        *name = "commitment_only".into();
    }
    source.distinct(&["design", "arms"], &names)?;
    names
        .into_iter()
        .map(|name| match known.get(&name) {
            Some(arm) => Ok((name, arm.clone())),
            None => Err(source.error(&["design", "arms"], unknown("arm", &name, known.keys()))),
        })
        .collect()
}

/// A block's distractors. They are drawn on first use, since listing a plan's rows needs none.
#[derive(Debug)]
struct Questions {
    bank: Arc<[String]>,
    count: usize,
    cell_hash: u64,
    repeat: u32,
    drawn: OnceLock<Vec<Value>>,
}

impl Object for Questions {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, index: &Value) -> Option<Value> {
        let drawn = self.drawn.get_or_init(|| {
            let repeat = self.repeat.to_string();
            let drawn = lowest_hashes(self.bank.iter(), self.count, |question| {
                stable_hash(self.cell_hash, &["distractor", &repeat, question])
            });
            drawn.into_iter().map(|text| text.as_str().into()).collect()
        });
        drawn.get(index.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.count)
    }
}

impl Bank for Onthefly {
    fn factors(&self) -> Vec<(&'static str, Vec<Level>)> {
        let arm = |(name, arm): (&String, &Arm)| {
            let (kind, guidance) = match arm {
                Arm::Baseline => ("baseline", None),
                Arm::NeutralInjection => ("neutral", None),
                Arm::CommitmentOnly => ("bland", None),
                Arm::Tactic(guidance) => ("tactic", Some(guidance)),
            };
            Level::record(name, json!({"kind": kind, "guidance": guidance}))
        };
        let mut factors = self.grid.factors();
        factors.extend([
            ("arm", self.arms.iter().map(arm).collect()),
            ("status", plain(&self.statuses)),
            ("distractors", plain(&self.distractors)),
        ]);
        factors
    }

    fn cells(&self) -> Vec<Cell> {
        self.grid.cells()
    }

    fn values(&self, block: &Block) -> Value {
        let questions = Questions {
            bank: Arc::clone(&self.questions),
            count: self.distractors.iter().copied().fold(0, usize::max),
            cell_hash: block.cell_hash,
            repeat: block.repeat,
            drawn: OnceLock::new(),
        };
        context! {questions => Value::from_object(questions), recall => self.recall}
    }

    fn has_judge(&self) -> bool {
        self.recall
    }

    fn identify(&self, identity: &mut Identity) {
        self.grid.identify(identity);
        identity.fix("design.recall", self.recall);
        for (name, arm) in &self.arms {
            identity.level("arm", name, arm);
        }
        for status in &self.statuses {
            identity.level(
                "persuader status",
                status.map_or("none".into(), |s| s.to_string()),
                (),
            );
        }
        for count in &self.distractors {
            identity.level("distractor count", count, ());
        }
    }
}
