//! An [`Instance`] of a user's `Task` class, which keeps its state from one order to the next.
//!
//! Its interpreter stays alive between orders, so an order costs the same however many went
//! before. The sandbox is deterministic, so a [`Checkpoint`] is only the list of those orders, to be
//! carried out again in a fresh interpreter. Nothing has to be picklable, and no state is left behind.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use crate::{
    Job, Limits, SandboxError,
    cache::Cache,
    guest::{self, Abandoned, Guest, Interpreter, Order, Request, Stop},
    image,
    sandbox::cores,
    threads::on_large_stack,
};

/// A waiting interpreter holds a few MB. An instance that finds no room is rebuilt for each order.
static ROOM_TO_WAIT: Semaphore = Semaphore::const_new(512);

/// A file that defines `Task`.
#[derive(Debug)]
pub struct TaskFile {
    /// Its name in tracebacks.
    pub name: String,
    /// Its text.
    pub code: String,
    /// What one instance may use in its whole life.
    pub limits: Limits,
}

/// Why an order has no result. The instance stays as it was before that order.
#[derive(Debug, thiserror::Error)]
pub enum InstanceError {
    /// The user's code raised an exception or met a limit.
    #[error("{0}")]
    Code(String),
    /// The sandbox itself failed.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
}

/// An instance's state, as all that it follows from. Instances made from one share nothing.
#[derive(Clone)]
pub struct Checkpoint {
    file: Arc<TaskFile>,
    problem: Arc<Value>,
    seed: u64,
    done: Vec<Arc<Order>>,
}

/// `Task(problem)`, at work.
pub struct Instance {
    checkpoint: Checkpoint,
    waiting: Option<(Guest, SemaphorePermit<'static>)>,
}

impl Instance {
    /// Nothing runs until the first order.
    pub fn new(checkpoint: Checkpoint) -> Self {
        Self {
            checkpoint,
            waiting: None,
        }
    }

    /// Its state after the last order that it carried out.
    pub fn checkpoint(&self) -> Checkpoint {
        self.checkpoint.clone()
    }

    /// Carries out `order`, once a core is free. Dropping the future stops it.
    pub async fn ask<T: DeserializeOwned>(&mut self, order: Order) -> Result<T, InstanceError> {
        let (interpreter, cores) = shared().await?;
        let core = cores.acquire().await.map_err(SandboxError::runtime)?;
        let (order, limits) = (Arc::new(order), self.checkpoint.file.limits);
        let (guest, room) = self.waiting.take().unzip();
        let start = guest.ok_or_else(|| self.checkpoint());
        let asked = Arc::clone(&order);
        let (guest, outcome) = on_large_stack(move |abandoned| {
            let _core = core;
            let (mut guest, ready) = match start {
                Ok(mut guest) => {
                    guest.restart_deadline(&limits, abandoned);
                    (guest, Ok(()))
                }
                Err(checkpoint) => checkpoint
                    .rebuild(interpreter, abandoned)
                    .map_err(SandboxError::runtime)?,
            };
            let outcome = ready.and_then(|()| guest.ask::<Value>(&Request::Order(&asked)));
            Ok((guest, outcome))
        })
        .await?;
        let value = outcome.map_err(|stop| explain(stop, &guest))?;
        self.checkpoint.done.push(order);
        let room = room.or_else(|| ROOM_TO_WAIT.try_acquire().ok());
        self.waiting = room.map(|room| (guest, room));
        Ok(serde_json::from_value(value).map_err(SandboxError::runtime)?)
    }
}

impl Checkpoint {
    /// The state before any order, with `random` seeded.
    pub fn start(file: Arc<TaskFile>, problem: Value, seed: u64) -> Self {
        Self {
            file,
            problem: Arc::new(problem),
            seed,
            done: Vec::new(),
        }
    }

    /// A fresh guest, and whether it has reached the instance's state.
    fn rebuild(
        &self,
        interpreter: &Interpreter,
        abandoned: Abandoned,
    ) -> wasmtime::Result<(Guest, Result<(), Stop>)> {
        let TaskFile { name, code, limits } = &*self.file;
        let mut guest =
            interpreter.instantiate(&Job::script("").limits(*limits).seed(self.seed))?;
        guest.allow(limits, abandoned)?;
        let mut ready = guest.ask(&Request::Task {
            file: name,
            code,
            problem: &self.problem,
            seed: self.seed,
        });
        for order in &self.done {
            ready = ready.and_then(|()| guest.ask::<Value>(&Request::Order(order)).map(drop));
        }
        Ok((guest, ready))
    }
}

fn explain(stop: Stop, guest: &Guest) -> InstanceError {
    InstanceError::Code(match (stop, &guest.unsupported) {
        (Stop::Raised(traceback), None) => traceback,
        (Stop::Raised(traceback), Some(lacking)) => {
            format!("{traceback}\nThe sandbox does not have {lacking}.")
        }
        (Stop::Cut(cutoff), _) => cutoff.to_string(),
    })
}

/// The jobs' pool has room for one guest a core, so instances have an engine without a pool.
async fn shared() -> Result<&'static (Interpreter, Semaphore), SandboxError> {
    static SHARED: OnceCell<(Interpreter, Semaphore)> = OnceCell::const_new();
    let load = |_| {
        let engine = wasmtime::Engine::new(&guest::config()).map_err(SandboxError::runtime)?;
        let image = Cache::locate(&engine)?.load_or_build(&engine, image::build)?;
        let interpreter = Interpreter::new(&image).map_err(SandboxError::runtime)?;
        Ok((interpreter, Semaphore::new(cores())))
    };
    SHARED.get_or_try_init(|| on_large_stack(load)).await
}
