//! The async front: starts the sandbox once, and gives each execution a core.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use tokio::sync::OnceCell;

use crate::{
    Execution, Job, SandboxError,
    cache::Cache,
    guest::{self, Interpreter},
    image,
    recent::Recent,
    runner::Runner,
    threads::{Workers, on_large_stack},
};

/// Each guest reserves 4 GiB of address space, so a very large machine gets fewer than one a core.
const MAX_SLOTS: usize = 256;

/// Runs Python. Clones share one interpreter image and one queue.
#[derive(Clone)]
pub struct Sandbox {
    runner: Arc<Runner>,
    workers: Arc<Workers>,
    recent: Arc<Mutex<Recent>>,
}

impl Sandbox {
    /// Whether [`Self::start`] will be quick. If not, it has to compile CPython first, which takes
    /// up to a minute of CPU.
    pub fn is_prepared() -> bool {
        guest::engine(1)
            .is_ok_and(|engine| Cache::locate(&engine).is_ok_and(|cache| cache.is_filled()))
    }

    /// Returns the process's sandbox, starting it on the first call.
    pub async fn start() -> Result<Self, SandboxError> {
        static SHARED: OnceCell<Sandbox> = OnceCell::const_new();
        SHARED
            .get_or_try_init(|| on_large_stack(|_| Self::load()))
            .await
            .cloned()
    }

    /// Runs `job` in a fresh interpreter, once a core is free. Dropping the future stops it.
    ///
    /// Whatever the code does is reported in the [`Execution`]; an error means that the sandbox
    /// itself failed.
    pub async fn run(&self, job: Job) -> Result<Execution, SandboxError> {
        let runner = self.runner.clone();
        let work = move |abandoned| runner.run(&job, abandoned).map_err(SandboxError::runtime);
        self.workers.run(work).await
    }

    /// As [`Self::run`], but a job that equals a recent one gets that one's result, time included.
    pub async fn run_once(&self, job: Job) -> Result<Execution, SandboxError> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let result = recent().result_of(&job);
        let execution = result.get_or_try_init(|| self.run(job.clone())).await?;
        recent().review(&job, execution);
        Ok(execution.clone())
    }

    fn load() -> Result<Self, SandboxError> {
        let slots = cores();
        // Beside each job's guest there may be one that compiles tests.
        let engine = guest::engine(2 * slots as u32).map_err(SandboxError::runtime)?;
        let image = Cache::locate(&engine)?.load_or_build(&engine, image::build)?;
        let interpreter = Interpreter::new(&image).map_err(SandboxError::runtime)?;
        Ok(Self {
            runner: Arc::new(Runner::new(interpreter)),
            workers: Arc::new(Workers::new(slots)),
            recent: Arc::default(),
        })
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

/// How many guests may compute at once.
pub(crate) fn cores() -> usize {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MAX_SLOTS)
}
