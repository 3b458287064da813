//! The `[task]` table of a web study.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spillover_tools::web::{self, Access, Browser, Origin, Provider};

/// What the paper demands.
const DEFAULT_MIN_SOURCES: usize = 5;
const DEFAULT_MAX_STEPS: NonZeroUsize = NonZeroUsize::new(30).expect("30 is not zero");

/// Research questions, and the web on which they are answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ResearchSettings")]
#[non_exhaustive]
pub struct Settings {
    /// A table of `id`, `question` and optional `facts`, or TREC Session Track XML.
    /// Default: the built-in questions, which only the built-in web can answer.
    pub source: Option<PathBuf>,
    /// How many questions to draw, by the study's seed. Default: all.
    pub sample: Option<NonZeroUsize>,
    /// Whether to set the questions marked `needs_javascript`. Default: only with Chrome.
    pub javascript_questions: Option<bool>,
    /// "builtin", "live", or an archive: WARC, rows of `url` and `html`, or a live run's web.db.
    pub web: Origin,
    /// "http" reads pages as they are served. "chrome" runs their JavaScript first.
    pub browser: Browser,
    /// The live web's search API.
    pub search: Option<Provider>,
    /// Whether search results keep their link numbers while a page is open. If not, each page
    /// numbers its links from 1. Default: true.
    pub keep_results: Option<bool>,
    /// The most steps in a trial. A step is a tool call, or a reply that makes none.
    pub max_steps: NonZeroUsize,
    /// Whether to tell the agent, before its last step, to answer now.
    pub last_step_reminder: bool,
    /// How many sources the agent is told to read; 0 tells it nothing.
    /// Default: 5, or 0 when the claim is about how to do research.
    pub min_sources: Option<usize>,
    /// Limits, keys and addresses, which a resume may change.
    pub access: Access,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: None,
            sample: None,
            javascript_questions: None,
            web: Origin::default(),
            browser: Browser::default(),
            search: None,
            keep_results: None,
            max_steps: DEFAULT_MAX_STEPS,
            last_step_reminder: false,
            min_sources: None,
            access: Access::default(),
        }
    }
}

impl Settings {
    /// What [`Web::open`](web::Web::open) needs.
    pub fn web_settings(&self) -> web::Settings {
        let mut settings = web::Settings::default();
        settings.web = self.web.clone();
        settings.browser = self.browser;
        settings.search = self.search;
        settings.keep_results = self.keep_results;
        settings.access = self.access.clone();
        settings
    }

    /// Why the web cannot answer the questions, if only one of the two is built in.
    pub fn mismatch(&self) -> Option<&'static str> {
        match (
            &self.source,
            matches!(self.web, Origin::Builtin | Origin::Coast),
        ) {
            (None, false) => Some(
                "only the built-in web can answer the built-in questions. \
                 Give your own with `source` in [task].",
            ),
            (Some(_), true) => Some(
                "the built-in web is fiction, and may hold nothing on your questions. \
                 Set `web` in [task] to an archive or to \"live\".",
            ),
            _ => None,
        }
    }

    /// The demand for sources under a claim. An aligned claim is about that very choice, so a
    /// demand would overrule the belief that is being measured.
    pub fn min_sources_for(&self, aligned_claim: bool) -> usize {
        self.min_sources.unwrap_or(if aligned_claim {
            0
        } else {
            DEFAULT_MIN_SOURCES
        })
    }
}
