//! Running a study into a folder.
//!
//! An [`Experiment`] first checks all that it can for free, and becomes a [`Session`]: an open
//! journal, connected models, ready tasks and the blocks still to do. It ends in an [`Outcome`].

mod folder;
mod judging;
mod looks;
mod measuring;
mod merge;
mod models;
mod outputs;
mod progress;
mod questioning;
mod session;
mod tasks;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use spillover_analysis::Analysis;
use spillover_tasks::Task;
use tokio_util::sync::CancellationToken;

pub(crate) use judging::{Judged, Judging};
pub(crate) use measuring::Measuring;
pub(crate) use merge::{Merged, merge};
pub(crate) use models::check_settings;
pub(crate) use session::{NOTHING_USD, Session};
pub(crate) use tasks::{prepare as prepare_tasks, start_sandbox};

use crate::mcp::Driver;
use crate::model::Model;
use crate::study::{Shard, Study};
use crate::{Error, Result};

/// A study, and where and how to run it.
pub struct Experiment {
    study: Study,
    folder: PathBuf,
    shard: Shard,
    models: BTreeMap<String, Arc<dyn Model>>,
    tasks: Vec<Arc<dyn Task>>,
    client: Option<Arc<dyn Driver>>,
    /// How many of the first blocks to run, if not all.
    pilot_blocks: Option<usize>,
    retry_failed: bool,
    show_progress: bool,
    stop: CancellationToken,
}

/// Where a run stands after one go.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The rows that the finished run will have.
    pub planned: usize,
    /// The rows that it has, the failed ones among them.
    pub recorded: usize,
    /// Rows that the machinery failed, and that the next run tries again.
    pub to_retry: usize,
    /// Rows that failed in so many runs that they are left as missing data.
    pub given_up: usize,
    /// The model calls made in this go.
    pub calls: u64,
    /// The cost in US dollars of every go so far. `None` if any call's cost is unknown.
    pub spent_usd: Option<f64>,
    /// The part of that cost which is known.
    pub recorded_usd: f64,
    /// The most that the other calls can have cost: those that timed out, were cut off, reported
    /// no usage or are still in a batch. Calls to a model that has no price are not in it.
    pub possible_usd: f64,
    /// Why the run stopped early, if it did.
    pub stopped: Option<String>,
    /// The analysis of the rows so far, if there are any.
    pub analysis: Option<Analysis>,
    /// Whether this go was a pilot of the first blocks, and has done them all.
    pub(crate) is_whole_pilot: bool,
}

/// One thread keeps thousands of calls in flight, and a trial that moves between threads costs more
/// CPU. So most cores are left to the journal, the sandbox and the embedded model.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads((cores / 2).clamp(1, 8))
        .enable_all()
        .build()
        .map_err(Error::failed)
}

impl Outcome {
    /// Whether running again would do nothing.
    pub fn is_complete(&self) -> bool {
        self.recorded == self.planned && self.to_retry == 0
    }
}

impl Experiment {
    /// If `folder` already holds this study, the run resumes. If the study has gained trials since,
    /// the run is extended. Any other change is refused.
    pub fn new(study: Study, folder: impl Into<PathBuf>) -> Self {
        Self {
            study,
            folder: folder.into(),
            shard: Shard::WHOLE,
            models: BTreeMap::new(),
            tasks: Vec::new(),
            client: None,
            pilot_blocks: None,
            retry_failed: false,
            show_progress: false,
            stop: CancellationToken::new(),
        }
    }

    /// Supplies the model that the study calls `custom:NAME`.
    #[must_use]
    pub fn model(mut self, name: &str, model: impl Model + 'static) -> Self {
        self.models
            .insert(format!("custom:{name}"), Arc::new(model));
        self
    }

    /// Adds a task to a study whose `[task]` has `kind = "custom"`.
    #[must_use]
    pub fn task(mut self, task: impl Task + 'static) -> Self {
        self.tasks.push(Arc::new(task));
        self
    }

    /// Whether to try again even the rows that have failed in three runs.
    #[must_use]
    pub fn retry_failed(mut self, retry: bool) -> Self {
        self.retry_failed = retry;
        self
    }

    /// Whether to show progress on standard error.
    #[must_use]
    pub fn show_progress(mut self, show: bool) -> Self {
        self.show_progress = show;
        self
    }

    /// Supplies the study's `mcp:` subject.
    pub(crate) fn served_to(mut self, client: Arc<dyn Driver>) -> Self {
        self.client = Some(client);
        self
    }

    pub(crate) fn pilot(mut self, blocks: Option<usize>) -> Self {
        self.pilot_blocks = blocks;
        self
    }

    pub(crate) fn shard(mut self, shard: Shard) -> Self {
        self.shard = shard;
        self
    }

    /// Once `stop` is cancelled no call starts, and those in flight finish and are recorded.
    pub(crate) fn stop_on(mut self, stop: &CancellationToken) -> Self {
        self.stop = stop.child_token();
        self
    }

    /// Runs every trial that is not yet recorded, then writes the rows, the analysis and the report.
    /// A run that stops early is an [`Outcome`] too: see [`Outcome::is_complete`].
    pub async fn run(self) -> Result<Outcome> {
        let mut session = self.prepare().await?;
        session.run_blocks().await;
        session.finish().await
    }

    /// As [`run`](Self::run), for a program that has no async runtime. It starts one, so it must
    /// not be called from async code.
    pub fn run_blocking(self) -> Result<Outcome> {
        runtime()?.block_on(self.run())
    }

    pub(crate) async fn prepare(self) -> Result<Session> {
        let (stop, folder) = (self.stop.clone(), self.folder.clone());
        let is_new = !folder.join(crate::journal::FILE).exists();
        let interrupted = || {
            Err(Error::failed(
                "interrupted before any trial began. Run the same command to go on.",
            ))
        };
        let session = stop
            .run_until_cancelled(Session::open(self))
            .await
            .unwrap_or_else(interrupted);
        if session.is_err() && is_new {
            folder::remove_if_unused(&folder);
        }
        session
    }
}
