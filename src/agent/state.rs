//! What agents share: the whole run's [`RunState`], and one block's [`BlockState`].

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use futures::stream::FuturesUnordered;
use futures::{StreamExt, stream};
use spillover_tasks::Task;
use spillover_tools::Templates;
use tokio_util::sync::CancellationToken;

use super::shared_calls::SharedCalls;
use super::{Agent, Halt};
use crate::journal::{self, BlockLog, Body, Journal, Record, Status, Step};
use crate::mcp::Driver;
use crate::model::{Endpoint, MOST_CALLS_IN_A_BATCH, Posting, Strand, Strands};
use crate::study::{Block, Role, Study};

/// What all the blocks of a run share.
pub(crate) struct RunState {
    pub study: Study,
    pub extension: u32,
    /// A row that the machinery has failed in this many runs is left as missing.
    pub max_failures: u32,
    pub templates: Arc<Templates>,
    pub journal: Journal,
    pub endpoints: HashMap<String, Arc<Endpoint>>,
    /// The subjects that run their own tool loop, by spec.
    pub drivers: HashMap<String, Arc<dyn Driver>>,
    pub tasks: Tasks,
    pub stop: CancellationToken,
    /// The first reason for which the run stopped itself.
    pub stop_cause: OnceLock<String>,
    pub counters: Counters,
    pub shared_calls: SharedCalls,
}

/// The study's tasks, in order.
#[derive(Default)]
pub(crate) struct Tasks {
    pub usual: Vec<Arc<dyn Task>>,
    /// For claims about how to do the task, which a demand in the task itself would overrule.
    pub aligned: Vec<Arc<dyn Task>>,
}

/// What this process has done so far.
#[derive(Default)]
pub(crate) struct Counters {
    pub rows: AtomicU64,
    pub calls: AtomicU64,
    pub tokens: AtomicU64,
    /// The trials that a task's own code has failed since one was last measured.
    pub task_failures: AtomicU64,
}

impl RunState {
    /// Stops the run. Calls in flight still finish and are recorded.
    pub(crate) fn stop(&self, cause: impl ToString) -> Halt {
        self.stop_cause.get_or_init(|| cause.to_string());
        self.stop.cancel();
        Halt::Stopped
    }

    /// The run's strands, if any model's calls wait for them in batches.
    pub(crate) fn strands(&self) -> Option<&Arc<Strands>> {
        self.endpoints
            .values()
            .find_map(|endpoint| endpoint.strands())
    }

    /// How many blocks run at once, if each has so many forks. A batch wants every call that it can
    /// hold. Otherwise no more run than keep every slot busy, so that a stopped run has whole blocks.
    pub(crate) fn blocks_at_once(&self, conversations: usize, rows: usize) -> usize {
        match self.study.concurrency() {
            _ if self.strands().is_some() => MOST_CALLS_IN_A_BATCH.div_ceil(rows.max(1)),
            1 => 1,
            // There is no latency to hide, and more histories would crowd the engine's cache.
            calls
                if self
                    .study
                    .subjects()
                    .iter()
                    .all(|spec| spec.starts_with("hf:")) =>
            {
                calls.div_ceil(conversations.max(1))
            }
            calls => (2 * calls).div_ceil(conversations.max(1)),
        }
    }

    /// Why the run has stopped, if it has.
    pub(crate) fn stopped(&self) -> Option<String> {
        let interrupted = || {
            self.stop
                .is_cancelled()
                .then(|| "it was interrupted".into())
        };
        self.stop_cause.get().cloned().or_else(interrupted)
    }
}

/// One block while it runs.
pub(crate) struct BlockState {
    pub run_state: Arc<RunState>,
    pub block: Block,
    /// What earlier runs recorded here.
    pub earlier: BlockLog,
    _strand: Option<Strand>,
}

impl BlockState {
    /// Stops the run if the journal cannot be read.
    pub(crate) async fn open(run_state: Arc<RunState>, block: Block) -> Option<Self> {
        let strand = run_state.strands().map(Strands::begin);
        let earlier = run_state.journal.block(&block.id).await;
        let earlier = earlier.map_err(|error| run_state.stop(error)).ok()?;
        Some(Self {
            run_state,
            block,
            earlier,
            _strand: strand,
        })
    }

    /// The block's subject, at the root of the tree.
    pub(crate) fn subject(&self) -> Agent<'_> {
        Agent::new(self, Role::Subject, String::new())
    }

    /// Runs sibling forks together. With one call in flight they run depth first, which keeps a
    /// local model's cache warm.
    pub(crate) async fn together<F: Future<Output = ()>>(&self, forks: Vec<F>) {
        let forks = match <[F; 1]>::try_from(forks) {
            Ok([only]) => return only.await,
            Err(forks) => forks,
        };
        if let Some(strands) = self.run_state.strands() {
            let as_strand = |fork: F| {
                let strand = strands.begin();
                async move {
                    fork.await;
                    drop(strand);
                }
            };
            let forks: FuturesUnordered<_> = forks.into_iter().map(as_strand).collect();
            let _paused = strands.pause();
            forks.count().await;
            return;
        }
        stream::iter(forks)
            .buffer_unordered(self.run_state.study.concurrency())
            .count()
            .await;
    }

    /// Whether an earlier run has closed this row for good.
    pub(crate) fn is_closed(&self, row_id: &str) -> bool {
        let record = self.earlier.records.get(row_id);
        record
            .is_some_and(|record| journal::is_closed(record.failures, self.run_state.max_failures))
    }

    /// Closes a row with whatever became of `agent`, unless the run is stopping.
    pub(crate) async fn close(
        &self,
        id: String,
        agent: Agent<'_>,
        stop_reason: Option<String>,
        body: Body,
    ) {
        let (status, stop_reason, error) = match agent.halt {
            None => (Status::Ok, stop_reason, None),
            Some(Halt::ContextFull) => (Status::Ok, Some("context_limit".into()), None),
            Some(Halt::Missing(status, cause)) => (status, None, Some(cause)),
            Some(Halt::Stopped) => return,
        };
        let failed = status == Status::Error || agent.fault.is_some();
        let earlier = self.earlier.records.get(&id);
        let earlier_failures = earlier.map_or(0, |record| record.failures);
        let record = Record {
            id,
            ts: journal::now(),
            extension: self.run_state.extension,
            status,
            stop_reason,
            error: error.or(agent.fault),
            failures: if failed { earlier_failures + 1 } else { 0 },
            head: agent.head,
            asides: agent.asides,
            body,
            // What a judge has read was journalled, so closing the row again cannot change it.
            judgements: earlier.map_or(Vec::new(), |record| record.judgements.clone()),
        };
        self.save(&record).await;
    }

    /// Stores a closed row again, with what `aside` added to it. Nothing is stored if the aside was
    /// stopped, or if the machinery failed it: then the cause is returned.
    pub(crate) async fn amend(&self, mut record: Record, aside: Agent<'_>) -> Option<String> {
        match aside.halt {
            Some(Halt::Missing(_, cause)) => return Some(cause),
            Some(Halt::Stopped) => {}
            None | Some(Halt::ContextFull) => {
                record.asides.extend(aside.head);
                self.save(&record).await;
            }
        }
        None
    }

    pub(crate) async fn save(&self, record: &Record) {
        match self
            .run_state
            .journal
            .add_record(&self.block.id, record)
            .await
        {
            Ok(()) => drop(self.run_state.counters.rows.fetch_add(1, Ordering::Relaxed)),
            Err(error) => drop(self.run_state.stop(error)),
        }
    }

    /// The step at `key`, if an earlier run took it. Under today's rules it must have asked the same.
    pub(super) fn recorded(
        &self,
        key: &str,
        request_hash: &str,
    ) -> Result<Option<Arc<Step>>, Halt> {
        match self.earlier.steps.get(key) {
            Some(step) if step.request_hash != request_hash && !step.is_under_earlier_rules() => {
                Err(self.run_state.stop(format!(
                    "step {key} of block {} would now send something other than what was recorded. \
                 Resume with the program and inputs that began this run, or use a new folder.",
                    self.block.id
                )))
            }
            step => Ok(step.cloned()),
        }
    }

    /// Returns once the step is on disk.
    pub(super) async fn record(&self, step: Step) -> Result<Arc<Step>, Halt> {
        self.record_paid(step, None).await
    }

    /// Records a step and the end of its reservation, both or neither.
    pub(super) async fn record_paid(
        &self,
        step: Step,
        posting: Option<Posting>,
    ) -> Result<Arc<Step>, Halt> {
        if let Some(strands) = self.run_state.strands() {
            strands.stir();
        }
        self.run_state
            .journal
            .add_step(&self.block.id, &step, posting)
            .await
            .map_err(|error| self.run_state.stop(error))?;
        if let Some(reply) = step.reply()
            && step.call().is_some_and(journal::Call::is_charged)
        {
            let tokens = [reply.usage.input_tokens, reply.usage.output_tokens]
                .into_iter()
                .flatten()
                .sum();
            self.run_state
                .counters
                .tokens
                .fetch_add(tokens, Ordering::Relaxed);
            self.run_state
                .counters
                .calls
                .fetch_add(1, Ordering::Relaxed);
        }
        Ok(Arc::new(step))
    }
}
