//! Threads with room for a guest's stack. A guest that outgrew its thread's would abort the process.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use crate::{
    SandboxError,
    guest::{self, Abandoned},
};

/// A thread keeps whatever stack a guest has touched, and in this time that is little. After a
/// longer job, a new thread takes its place.
const SHORT_JOB: Duration = Duration::from_millis(20);
const LONGEST_IDLE: Duration = Duration::from_secs(1);

type Task = Box<dyn FnOnce() + Send>;

/// Runs `work` on a new thread.
pub(crate) async fn on_large_stack<T: Send + 'static>(
    work: impl FnOnce(Abandoned) -> Result<T, SandboxError> + Send + 'static,
) -> Result<T, SandboxError> {
    hand_over(work, spawn).await
}

/// A queue of jobs and the threads that serve it. Going straight from one small job to the next
/// spares starting a thread, and finds the processor's caches warm.
pub(crate) struct Workers {
    most: usize,
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Task>,
    threads: usize,
    idle: usize,
}

impl Workers {
    pub(crate) fn new(most: usize) -> Self {
        Self {
            most,
            state: Mutex::default(),
            has_work: Condvar::new(),
        }
    }

    /// Runs `work` once a thread is free.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Abandoned) -> Result<T, SandboxError> + Send + 'static,
    ) -> Result<T, SandboxError> {
        hand_over(work, |task| {
            let mut state = self.state();
            if state.queue.len() < state.idle {
                self.has_work.notify_one();
            } else if state.threads < self.most {
                self.start_thread()?;
                state.threads += 1;
            }
            state.queue.push_back(task);
            Ok(())
        })
        .await
    }

    fn start_thread(self: &Arc<Self>) -> Result<(), SandboxError> {
        let workers = Arc::clone(self);
        spawn(Box::new(move || {
            while let Some(task) = workers.next_task() {
                let started = Instant::now();
                // Whoever waits for a task that panics is told so, and the others still run.
                let _ = catch_unwind(AssertUnwindSafe(task));
                if started.elapsed() > SHORT_JOB && workers.start_thread().is_ok() {
                    return;
                }
            }
        }))
    }

    /// `None` once the thread has been idle for long enough to end.
    fn next_task(&self) -> Option<Task> {
        let mut state = self.state();
        state.idle += 1;
        let (mut state, _) = self
            .has_work
            .wait_timeout_while(state, LONGEST_IDLE, |state| state.queue.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        let task = state.queue.pop_front();
        state.threads -= usize::from(task.is_none());
        task
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Has `start` run `work` elsewhere. Dropping the future abandons the work.
async fn hand_over<T: Send + 'static>(
    work: impl FnOnce(Abandoned) -> Result<T, SandboxError> + Send + 'static,
    start: impl FnOnce(Task) -> Result<(), SandboxError>,
) -> Result<T, SandboxError> {
    let (sender, receiver) = oneshot::channel();
    let waiting = Arc::new(());
    let watched = Arc::downgrade(&waiting);
    start(Box::new(move || {
        if !sender.is_closed() {
            let _ = sender.send(work(Arc::new(move || watched.strong_count() == 0)));
        }
    }))?;
    receiver
        .await
        .map_err(|_| SandboxError::runtime("its thread panicked"))?
}

fn spawn(task: Task) -> Result<(), SandboxError> {
    thread::Builder::new()
        .name("sandbox".to_owned())
        .stack_size(guest::STACK_BYTES + (8 << 20))
        .spawn(task)
        .map(drop)
        .map_err(SandboxError::runtime)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[tokio::test]
    async fn no_more_jobs_run_at_once_than_there_are_threads() {
        static RUNNING: AtomicUsize = AtomicUsize::new(0);
        let workers = Arc::new(Workers::new(2));
        let jobs = (0..12).map(|number| {
            workers.run(move |_| {
                let running = RUNNING.fetch_add(1, SeqCst) + 1;
                thread::sleep(SHORT_JOB * (number % 3));
                RUNNING.fetch_sub(1, SeqCst);
                Ok(running)
            })
        });
        let running = futures::future::try_join_all(jobs).await.unwrap();
        assert!(running.iter().all(|&count| count <= 2), "{running:?}");
    }

    #[tokio::test]
    async fn a_long_job_ends_its_thread_and_a_panic_fails_only_its_own_job() {
        let workers = Arc::new(Workers::new(1));
        let long = |_| {
            thread::sleep(2 * SHORT_JOB);
            Ok(thread::current().id())
        };
        let first = workers.run(long).await.unwrap();
        assert_ne!(workers.run(long).await.unwrap(), first);
        let panics = |_| -> Result<(), SandboxError> { std::panic::resume_unwind(Box::new(())) };
        assert!(workers.run(panics).await.is_err());
        assert!(workers.run(long).await.is_ok());
    }
}
