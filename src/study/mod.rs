//! From a study file to a plan, without any model call.
//!
//! A [`Study`] is the file with every default, bank, template and sample resolved: the journal
//! freezes it. Its protocol's factors, some filled from a [`Design`], expand into [`Block`]s with stable ids.

mod analysis;
mod bank;
mod changes;
mod design;
pub(crate) mod dialogue;
mod estimate;
mod file;
mod first_plan;
mod identity;
mod looks;
mod measures_file;
mod names;
mod outlook;
pub(crate) mod persuasion;
mod plan;
mod preview;
mod protocol;
mod python_task;
mod registration;
mod rehearsal;
mod resolve;
mod rows;
mod served;
mod setting;
mod simulation;
mod size;
mod source;
mod stand_in;
mod tally;
mod task;
mod templates;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub(crate) use changes::Change;
pub(crate) use design::Design;
pub(crate) use file::{Limits, Models};
use first_plan::Progress;
pub(crate) use looks::Look;
pub(crate) use measures_file::MeasuresFile;
pub(crate) use plan::Shard;
pub(crate) use python_task::{PythonProblems, announce_compiling};
pub(crate) use tally::Load;
pub(crate) use task::{Problems, TaskSet};

use crate::Result;
pub(crate) use crate::model::role::Role;
use crate::model::{Price, ProviderSettings, Sampling};
pub(crate) use crate::protocol::block::Block;
use crate::protocol::compiled::Protocol;
use identity::Identity;
use setting::Compiled;

/// A validated study, ready to plan or run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Study {
    pub(crate) name: String,
    pub(crate) protocol: Protocol,
    pub(crate) seed: u64,
    pub(crate) repeats: u32,
    pub(crate) models: Models,
    /// Among several subjects, the one that is every block's writer, judge and surfer, unless the
    /// study names those. In a run begun under journal format 1, each subject is its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lead: Option<String>,
    pub(crate) sampling: BTreeMap<Role, Sampling>,
    pub(crate) design: Design,
    pub(crate) templates: BTreeMap<String, String>,
    /// The names among `templates` that the study file replaced.
    pub(crate) overridden: BTreeSet<String>,
    pub(crate) task: Option<TaskSet>,
    pub(crate) analysis: spillover_analysis::Settings,
    /// What its rows' columns mean. Journal format 1 stored none, and the analysis infers it.
    #[serde(default)]
    pub(crate) schema: Option<spillover_analysis::Schema>,
    #[serde(default)]
    pub(crate) progress: Progress,
    #[serde(skip)]
    pub(crate) access: Access,
    #[serde(skip)]
    compiled: Compiled,
}

/// How this machine reaches the models and the files. It is never stored: an address may hold a password.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub providers: BTreeMap<String, ProviderSettings>,
    pub prices: BTreeMap<String, Price>,
    pub limits: Limits,
    /// The study file's folder.
    pub folder: PathBuf,
    /// The protocol as its author wrote it.
    pub protocol_text: String,
}

// By hand, so that a stored study comes back ready to use.
impl<'de> Deserialize<'de> for Study {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut study = Self::deserialize(deserializer)?;
        study.compile().map_err(serde::de::Error::custom)?;
        Ok(study)
    }
}

impl Serialize for Study {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl Study {
    /// Reads and validates a study file, and every file that it names.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&spillover_tables::read_text(path)?, path)
    }

    /// Validates a study's `text`. `path` names it in errors and anchors its relative paths.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        resolve::study(path.as_ref(), text)
    }

    /// The JSON Schema of study files.
    pub(crate) fn file_schema() -> schemars::Schema {
        schemars::schema_for!(file::StudyFile)
    }

    pub(crate) fn subjects(&self) -> &[String] {
        self.models.subject.as_slice()
    }

    pub(crate) fn problems(&self) -> Option<&Problems> {
        self.task.as_ref().map(|task| &task.problems)
    }

    pub(crate) fn writes_scenarios(&self) -> bool {
        matches!(self.design, Design::Scenarios(_))
    }

    /// Whether any measurement is a verdict of the `judge`.
    fn has_judge(&self) -> bool {
        self.design.bank().has_judge() || self.compiled.roles.contains(&Role::Judge)
    }

    /// Who plays `role` in the blocks whose subject is `backbone`.
    pub(crate) fn playing<'a>(&'a self, role: Role, backbone: &'a str) -> &'a str {
        // In `scenarios`, writing is what the subjects are there for.
        let is_subjects_own = self.writes_scenarios() && role == Role::Writer;
        let lead = self.lead.as_deref();
        let lead = lead.filter(|_| role.is_helper() && !is_subjects_own);
        self.models.named(role).or(lead).unwrap_or(backbone)
    }

    /// Whether a simulation plays any part in the blocks whose subject is `backbone`.
    pub(crate) fn is_simulated(&self, backbone: &str) -> bool {
        let helpers = [
            (Role::Writer, self.compiled.roles.contains(&Role::Writer)),
            (Role::Judge, self.has_judge()),
            (
                Role::Surfer,
                matches!(self.problems(), Some(Problems::Web { .. })),
            ),
        ];
        let at_work = helpers.into_iter().filter(|&(_, works)| works);
        at_work
            .map(|(role, _)| self.playing(role, backbone))
            .chain(self.models.assigned().map(|(_, spec)| spec))
            .chain([backbone])
            .any(crate::model::sim::is_simulation)
    }

    /// Whether a model judges what it said itself.
    pub(crate) fn judge_is_subject(&self) -> bool {
        let is_own_judge = |subject: &String| {
            let judge = self.playing(Role::Judge, subject);
            judge == subject || judge == self.playing(Role::Partner, subject)
        };
        self.has_judge() && self.subjects().iter().any(is_own_judge)
    }

    /// `role`, if the study gives it a model or sampling settings. Otherwise the subject plays the
    /// part as itself, with its own settings.
    pub(crate) fn role_or_subject(&self, role: Role) -> Role {
        let is_set = self.models.has(role) || self.sampling.contains_key(&role);
        if is_set { role } else { Role::Subject }
    }

    /// Every model spec that the study names, once.
    pub(crate) fn specs(&self) -> BTreeSet<&str> {
        let others = self.models.assigned().map(|(_, spec)| spec);
        self.subjects()
            .iter()
            .map(String::as_str)
            .chain(others)
            .collect()
    }

    pub(crate) fn concurrency(&self) -> usize {
        let is_agent = |spec: &&str| spec.starts_with(crate::model::AGENT_PREFIX);
        let usual = || {
            let agents = self.specs().into_iter().filter(is_agent);
            let for_subjects = Self::usual_concurrency(self.subjects().iter().map(String::as_str));
            agents
                .map(|spec| Self::usual_concurrency([spec]))
                .fold(for_subjects, usize::min)
        };
        self.access
            .limits
            .concurrency
            .map_or_else(usual, usize::from)
    }

    pub(crate) fn usual_concurrency<'a>(specs: impl IntoIterator<Item = &'a str>) -> usize {
        let specs: Vec<_> = specs.into_iter().collect();
        let is_agent = |spec: &&str| spec.starts_with(crate::model::AGENT_PREFIX);
        if specs.iter().any(is_agent) {
            // An outside agent of protocol 1 takes a whole process for each call.
            4
        } else if specs.iter().all(|spec| spec.starts_with("hf:")) {
            // The embedded model writes a few replies as fast as one, but keeps each history in memory.
            6
        } else {
            32
        }
    }

    /// Takes the built-in texts and the default helper from the study that a run began with, so that
    /// upgrading Spillover or adding a subject changes nothing in the middle of it.
    pub(crate) fn adopt_built_ins(&mut self, frozen: &Self) -> Result<()> {
        if self.protocol.is_built_in()
            && frozen.protocol.is_built_in()
            && self.protocol.name() == frozen.protocol.name()
        {
            self.protocol = frozen.protocol.clone();
        }
        self.lead = match frozen.subjects() {
            [only] if self.subjects().len() > 1 => Some(only.clone()),
            _ => frozen.lead.clone(),
        };
        for (name, text) in &frozen.templates {
            if !frozen.overridden.contains(name) && !self.overridden.contains(name) {
                self.templates.insert(name.clone(), text.clone());
            }
        }
        if let (Design::Onthefly(now), Design::Onthefly(then)) = (&mut self.design, &frozen.design)
        {
            now.questions.clone_from(&then.questions);
        }
        self.adopt_web(frozen)?;
        self.compile().map_err(crate::Error::input)
    }
}
