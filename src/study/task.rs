//! A study's `[task]`: its settings, and the problems that were drawn.

use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use spillover_tasks::{coding, python, research};
use spillover_tools::web::{self, Archive, Origin};

use super::Identity;
use super::Study;
use super::python_task::PythonProblems;
use super::source::Source;
use super::values::display_as_serialized;
use crate::protocol::steps::step::Action;
use crate::{Error, Result};

const COMMON_KEYS: [&str; 3] = ["kind", "max_tokens", "per_block"];
const DEFAULT_TOKEN_BUDGET: u64 = 64_000;
const CHARACTERS_PER_TOKEN: u64 = 4;

/// The keys of `[task]` that do not depend on its kind.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CommonKeys {
    /// What the agent does.
    kind: Kind,
    /// How many tokens a task may add to the history, the same in every arm.
    /// Default: 64,000, or half the model's context if that is known and smaller.
    max_tokens: Option<NonZeroU64>,
    /// How many problems each block draws afresh, the same in all its arms. Default: every block has them all.
    per_block: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "TaskKind")]
pub(crate) enum Kind {
    /// It writes Python that is tested in the sandbox.
    Coding,
    /// It researches a question with the web tools.
    Web,
    /// It uses the tools of a task that you have written in Python.
    Python,
    /// Your own program supplies the tasks, through the Rust library.
    Custom,
}

display_as_serialized!(Kind);

#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(
    dead_code,
    reason = "exists for the JSON Schema; `[task]` is read by kind"
)]
pub(super) enum AnyTask {
    Coding(Keys<coding::Settings>),
    Web(Keys<research::Settings>),
    Python(Keys<python::Settings>),
}

#[derive(JsonSchema)]
#[schemars(inline, deny_unknown_fields)]
#[expect(dead_code, reason = "exists for the JSON Schema")]
pub(super) struct Keys<T> {
    #[schemars(flatten)]
    common: CommonKeys,
    #[schemars(flatten)]
    own: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TaskSet {
    pub max_tokens: Option<NonZeroU64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_block: Option<NonZeroUsize>,
    pub problems: Problems,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Problems {
    Coding {
        settings: coding::Settings,
        problems: Vec<coding::Problem>,
    },
    Web {
        #[serde(deserialize_with = "stored_web_settings")]
        settings: research::Settings,
        problems: Vec<research::Problem>,
        /// Null for the live web.
        archive_hash: Option<String>,
        /// That of the archive's PDFs, if it has any.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pdf_hash: Option<String>,
        /// Kept out of `settings`, which are stored: an address may hold a password.
        #[serde(skip)]
        access: web::Access,
    },
    Python(PythonProblems),
    Custom {
        ids: Vec<String>,
    },
}

/// A study that was stored without `keep_results` ran with each page's links numbered from 1.
fn stored_web_settings<'de, D: Deserializer<'de>>(
    stored: D,
) -> Result<research::Settings, D::Error> {
    let mut settings = serde_json::Map::deserialize(stored)?;
    settings.entry("keep_results").or_insert(false.into());
    serde_json::from_value(settings.into()).map_err(serde::de::Error::custom)
}

/// The lengths, in tokens, that `plan` assumes for one trial.
pub(super) struct TypicalTrial {
    pub opening: u64,
    pub reply: u64,
    pub feedback: u64,
    pub turns: usize,
}

pub(super) fn read(source: &Source<'_>, keys: CommonKeys, seed: u64) -> Result<TaskSet> {
    let folder = source.folder();
    let must_exist = |file: Option<&std::path::PathBuf>| {
        file.map(|file| source.file(&["task", "source"], file))
            .transpose()
    };
    let problems = match keys.kind {
        Kind::Coding => {
            let settings: coding::Settings = source.table(&["task"], &COMMON_KEYS)?;
            must_exist(settings.source.as_ref().filter(|file| *file != "builtin"))?;
            Problems::Coding {
                problems: coding::load(&settings, &folder, seed)?,
                settings,
            }
        }
        Kind::Web => {
            let mut settings: research::Settings = source.table(&["task"], &COMMON_KEYS)?;
            must_exist(settings.source.as_ref())?;
            if let Some(mismatch) = settings.mismatch() {
                log::warn!("{mismatch}");
            }
            let problems = research::load(&settings, &folder, seed)?;
            let archive = archive_contents(source, &settings.web)?;
            Problems::Web {
                problems,
                pdf_hash: archive
                    .as_ref()
                    .and_then(|archive| archive.pdf_hash.clone()),
                archive_hash: archive.map(|archive| archive.hash),
                access: std::mem::take(&mut settings.access),
                settings,
            }
        }
        Kind::Python => {
            let settings = source.table(&["task"], &COMMON_KEYS)?;
            Problems::Python(PythonProblems::read(source, settings, seed)?)
        }
        Kind::Custom => {
            #[derive(Deserialize)]
            #[serde(deny_unknown_fields)]
            struct NoOtherKeys {}
            source.table::<NoOtherKeys>(&["task"], &COMMON_KEYS)?;
            Problems::Custom { ids: Vec::new() }
        }
    };
    let count = problems.ids().len();
    if let Some(drawn) = keys
        .per_block
        .filter(|drawn| (1..drawn.get()).contains(&count))
    {
        let problem =
            format!("`per_block` is {drawn}, and the bank has {count}. Draw from 1 to {count}.");
        return Err(source.error(&["task", "per_block"], problem));
    }
    Ok(TaskSet {
        max_tokens: keys.max_tokens,
        per_block: keys.per_block,
        problems,
    })
}

fn archive_contents(source: &Source<'_>, origin: &Origin) -> Result<Option<web::Contents>> {
    let archive = match origin {
        Origin::Builtin => Archive::builtin(),
        Origin::Coast => Archive::coast(),
        Origin::Archive(path) => Archive::open(&source.file(&["task", "web"], path)?),
        _ => return Ok(None),
    };
    Ok(Some(archive.map_err(Error::from)?.contents().clone()))
}

impl TaskSet {
    pub(crate) fn token_budget(&self, context_tokens: Option<usize>) -> u64 {
        let default = context_tokens.map_or(DEFAULT_TOKEN_BUDGET, |context| {
            DEFAULT_TOKEN_BUDGET.min(context as u64 / 2)
        });
        self.max_tokens.map_or(default, NonZeroU64::get)
    }

    /// How problems were chosen is no part of the identity. Each problem's content is.
    pub(super) fn identify(&self, identity: &mut Identity) {
        identity.fix(
            "task",
            json!({"kind": self.problems.kind(), "max_tokens": self.max_tokens, "per_block": self.per_block}),
        );
        if self.per_block.is_some() {
            identity.fix_draws("problems", self.problems.ids());
        }
        match &self.problems {
            Problems::Coding { settings, problems } => {
                let mut settings = settings.clone();
                (settings.source, settings.ids, settings.sample) = (None, None, None);
                settings.filter.clear();
                settings.exclude.clear();
                identity.fix("task", settings);
                problems
                    .iter()
                    .for_each(|problem| identity.level("task", &problem.id, problem));
            }
            Problems::Web {
                settings,
                problems,
                archive_hash,
                pdf_hash,
                ..
            } => {
                // A level may be added, so a run that began before PDFs were read still resumes.
                if let Some(hash) = pdf_hash {
                    identity.level("web", "PDFs", hash);
                }
                let web = archive_hash.as_ref().map_or("live".to_owned(), |hash| {
                    format!("the archive with hash {hash}")
                });
                let mut settings = settings.clone();
                (
                    settings.source,
                    settings.sample,
                    settings.javascript_questions,
                ) = (None, None, None);
                settings.keep_results.get_or_insert(true);
                let mut settings = json!(settings);
                // An archive is known by its content, wherever it lies.
                settings["web"] = json!(web);
                settings["access"] = json!(null);
                identity.fix("task", settings);
                problems
                    .iter()
                    .for_each(|problem| identity.level("task", &problem.id, problem));
            }
            Problems::Python(python) => python.identify(identity),
            Problems::Custom { ids } => ids.iter().for_each(|id| identity.level("task", id, ())),
        }
    }
}

impl Problems {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Coding { .. } => Kind::Coding,
            Self::Web { .. } => Kind::Web,
            Self::Python(_) => Kind::Python,
            Self::Custom { .. } => Kind::Custom,
        }
    }

    pub(crate) fn ids(&self) -> Vec<&str> {
        match self {
            Self::Coding { problems, .. } => {
                problems.iter().map(|problem| problem.id.as_str()).collect()
            }
            Self::Web { problems, .. } => {
                problems.iter().map(|problem| problem.id.as_str()).collect()
            }
            Self::Python(python) => python.problems.iter().map(|p| p.id.as_str()).collect(),
            Self::Custom { ids } => ids.iter().map(String::as_str).collect(),
        }
    }

    pub(super) fn templates(&self) -> Vec<&'static str> {
        match self {
            Self::Coding { .. } => vec![coding::TEMPLATES, spillover_tools::python::TEMPLATES],
            Self::Web { .. } => vec![research::TEMPLATES, web::TEMPLATES],
            Self::Python(_) | Self::Custom { .. } => Vec::new(),
        }
    }

    pub(super) fn typical_trials(&self) -> Vec<TypicalTrial> {
        let tokens = |text: &str| text.len() as u64 / CHARACTERS_PER_TOKEN;
        match self {
            Self::Coding { settings, problems } => {
                let typical = |problem: &coding::Problem| TypicalTrial {
                    opening: 80
                        + tokens(&problem.statement)
                        + if settings.show_tests {
                            tokens(&problem.tests)
                        } else {
                            20
                        },
                    reply: 100 + problem.reference.as_deref().map_or(200, tokens),
                    feedback: 150,
                    turns: settings.max_attempts.get().min(3),
                };
                problems.iter().map(typical).collect()
            }
            Self::Web {
                settings, problems, ..
            } => {
                let typical = |problem: &research::Problem| TypicalTrial {
                    opening: 550 + tokens(&problem.question),
                    reply: 50,
                    feedback: 700,
                    turns: settings.max_steps.get().min(12),
                };
                problems.iter().map(typical).collect()
            }
            Self::Python(python) => {
                // Nothing tells how long an agent will work, so it is taken to use a third of its steps.
                let typical = |bytes: &usize| TypicalTrial {
                    opening: *bytes as u64 / CHARACTERS_PER_TOKEN,
                    reply: 50,
                    feedback: 80,
                    turns: 1 + python.settings.max_steps.get().div_ceil(3),
                };
                python.outline.opening_bytes.iter().map(typical).collect()
            }
            Self::Custom { ids } => {
                let typical = |_| TypicalTrial {
                    opening: 200,
                    reply: 100,
                    feedback: 150,
                    turns: 3,
                };
                (0..ids.len().max(1)).map(typical).collect()
            }
        }
    }
}

impl Study {
    /// A run keeps the link numbers that it began with. One that began when the coast was the whole
    /// built-in web stays on it, with its questions.
    pub(super) fn adopt_web(&mut self, frozen: &Self) -> Result<()> {
        let Some(Problems::Web {
            settings: began_with,
            archive_hash: began_on,
            ..
        }) = frozen.problems()
        else {
            return Ok(());
        };
        let Some(Problems::Web {
            settings,
            problems,
            archive_hash,
            ..
        }) = self.task.as_mut().map(|task| &mut task.problems)
        else {
            return Ok(());
        };
        settings.keep_results = settings.keep_results.or(began_with.keep_results);
        let (Some(hash), Some(began_on)) = (archive_hash, began_on) else {
            return Ok(());
        };
        let has_grown = settings.web == Origin::Builtin && hash != began_on;
        if has_grown && Archive::coast()?.contents().hash == *began_on {
            settings.web = Origin::Coast;
            hash.clone_from(began_on);
            if settings.source.is_none() {
                *problems = research::load(settings, &self.access.folder, self.seed)?;
            }
        }
        Ok(())
    }

    /// Whether a `task` step may go on from the state that an earlier one left.
    pub(crate) fn resumes_task(&self) -> bool {
        let steps = self.protocol.steps().iter();
        let tasks = steps.filter(|step| matches!(step.action, Action::Task(_)));
        matches!(self.problems(), Some(Problems::Python(_))) && tasks.count() > 1
    }
}
