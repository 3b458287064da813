//! CPython in wasmtime, with limits and a pytest-compatible test runner.
//!
//! A [`Job`] is code to run, with its [`Limits`]. The [`Sandbox`] gives each job a fresh copy of an
//! interpreter that has already started, and returns an [`Execution`]. The interpreter's files,
//! clocks and randomness are all simulated, so the same job gives the same execution under any load.
//! An [`Instance`] of a task in Python has an interpreter that lasts for a whole trial.
//!
//! ```no_run
//! use spillover_sandbox::{Job, Sandbox};
//!
//! # async fn example() -> Result<(), spillover_sandbox::SandboxError> {
//! let sandbox = Sandbox::start().await?;
//! let job = Job::tests("def double(x): return 2 * x", "def test_two(): assert double(2) == 4");
//! assert!(sandbox.run(job).await?.passed());
//! # Ok(())
//! # }
//! ```

mod cache;
mod cases;
mod compiler;
mod error;
mod execution;
mod guest;
mod image;
mod instance;
mod job;
mod link;
mod recent;
mod runner;
mod sandbox;
mod threads;
mod wasi;

pub use cache::cache_folder;
pub use cases::{Case, Cases, Function};
pub use error::SandboxError;
pub use execution::{Cutoff, Execution, Outcome, TestResult};
pub use guest::Order;
pub use instance::{Checkpoint, Instance, InstanceError, TaskFile};
pub use job::{Job, Limits};
pub use sandbox::Sandbox;

/// The version of CPython that runs every job.
pub const PYTHON_VERSION: &str = "3.14.0";
