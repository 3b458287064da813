//! One go at a run: from an open journal to written results.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use spillover_tools::Templates;
use tokio::task::JoinSet;

use super::progress::Progress;
use super::{Experiment, Outcome, folder, looks, models, outputs, tasks};
use crate::agent::{BlockState, RunState};
use crate::journal::{self, PlannedBlock};
use crate::model::{self, Gateway};
use crate::protocol::run::leaves::count_conversations;
use crate::protocol::run::live;
use crate::study::{Block, Look};
use crate::{Error, Result};

/// A row that the machinery fails in this many runs is left as missing data.
const MAX_FAILURES: u32 = 3;
/// Less than any call costs: all that is left of sums that were added and taken away again.
pub(crate) const NOTHING_USD: f64 = 1e-10;

pub(crate) struct Session {
    pub run_state: Arc<RunState>,
    /// The blocks that have open rows, in the order of running.
    pending: Vec<Block>,
    /// The conversations and rows of the largest block.
    block_size: (usize, usize),
    gateway: Gateway,
    folder: PathBuf,
    /// The rows of a pilot.
    pilot_rows: Option<Vec<String>>,
    planned: usize,
    closed: usize,
    show_progress: bool,
}

impl Session {
    pub(super) async fn open(experiment: Experiment) -> Result<Self> {
        let Experiment {
            mut study,
            folder,
            shard,
            stop,
            ..
        } = experiment;
        tasks::enrol(&mut study, &experiment.tasks)?;
        let journal = folder::claim(&folder)?;
        let (revision, is_changed) = folder::admit(&folder, &journal, study, shard)?;
        let study = &revision.study;

        let max_failures = if experiment.retry_failed {
            u32::MAX
        } else {
            MAX_FAILURES
        };
        let failures = journal.store().failures()?;
        let is_closed = |id: &&String| {
            failures
                .get(*id)
                .is_some_and(|&count| journal::is_closed(count, max_failures))
        };
        let (mut plan, mut pending, mut planned, mut closed) = (Vec::new(), Vec::new(), 0, 0);
        let mut block_size = (0, 0);
        // Listing a block's rows is most of the work of resuming, and a finished one needs none.
        let mut finished = HashMap::new();
        if !is_changed {
            let stored = journal.store().plan()?.into_iter();
            finished.extend(stored.map(|block| (block.id, block.row_ids)));
            finished.retain(|_, row_ids: &mut Vec<String>| row_ids.iter().all(|id| is_closed(&id)));
        }
        for block in study.blocks(shard) {
            let row_ids = match finished.remove(&block.id) {
                Some(row_ids) => row_ids,
                None => {
                    let leaves = study.leaves(&block)?;
                    block_size = block_size.max((count_conversations(&leaves), leaves.len()));
                    leaves.into_iter().map(|leaf| leaf.row_id).collect()
                }
            };
            let closed_here = row_ids.iter().filter(is_closed).count();
            (planned, closed) = (planned + row_ids.len(), closed + closed_here);
            let is_open = closed_here < row_ids.len()
                && experiment
                    .pilot_blocks
                    .is_none_or(|count| plan.len() < count);
            let (id, backbone) = (block.id.clone(), block.backbone.clone());
            plan.push(PlannedBlock {
                position: block.position,
                id,
                backbone,
                repeat: block.repeat,
                row_ids,
            });
            pending.extend(is_open.then_some(block));
        }

        // A finished run needs no key, no model and no sandbox.
        let templates = Arc::new(Templates::new(&study.templates).map_err(Error::input)?);
        let gateway = models::gateway(study, shard, &journal, &stop, experiment.show_progress)?;
        let (tasks, endpoints, drivers) = if pending.is_empty() {
            Default::default()
        } else {
            folder::require_recording(&folder, &journal, study)?;
            let specs = study.specs();
            let drivers = models::drivers(study, &specs, experiment.client)?;
            let tasks = tasks::prepare(study, experiment.tasks, &templates, &folder).await?;
            let endpoints = models::connect(
                &gateway,
                study,
                &specs,
                &experiment.models,
                &drivers,
                &journal,
            )
            .await?;
            (tasks, endpoints, drivers)
        };
        if is_changed || !pending.is_empty() {
            outputs::mark_stale(&folder)?;
        }
        if is_changed {
            journal.freeze(&revision, &plan)?;
        }
        let pilot = experiment.pilot_blocks.filter(|count| *count < plan.len());
        let pilot_rows = pilot.map(|count| {
            plan[..count]
                .iter()
                .flat_map(|block| block.row_ids.clone())
                .collect()
        });
        let run_state = RunState {
            study: revision.study,
            extension: revision.extension,
            max_failures,
            templates,
            journal,
            endpoints,
            drivers,
            tasks,
            stop,
            stop_cause: Default::default(),
            counters: Default::default(),
            shared_calls: Default::default(),
        };
        Ok(Self {
            run_state: Arc::new(run_state),
            pending,
            block_size,
            gateway,
            folder,
            pilot_rows,
            planned,
            closed,
            show_progress: experiment.show_progress,
        })
    }

    /// Runs the pending blocks. In a sequential study, none starts until the look before it is taken.
    pub(crate) async fn run_blocks(&mut self) {
        let (study, mut pending) = (&self.run_state.study, std::mem::take(&mut self.pending));
        let mut looks = study.looks();
        looks.retain(|look| {
            !study.progress.has_stopped
                && look.number > study.progress.looks_taken
                && look.number < look.of
        });
        for look in looks {
            self.run(
                pending
                    .extract_if(.., |block| block.repeat < look.repeats)
                    .collect(),
            )
            .await;
            match self.goes_on_after(look).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => return drop(self.run_state.stop(error)),
            }
        }
        self.run(pending).await;
    }

    /// A look waits for every one of its rows, so that its decision never depends on a failure.
    async fn goes_on_after(&mut self, look: Look) -> Result<bool> {
        let (run_state, folder) = (Arc::clone(&self.run_state), self.folder.clone());
        let plan = run_state.journal.store().plan()?;
        let failures = run_state.journal.store().failures()?;
        let rows = || {
            plan.iter()
                .filter(|block| block.repeat < look.repeats)
                .flat_map(|block| &block.row_ids)
        };
        if !rows().all(|id| {
            failures
                .get(id)
                .is_some_and(|&count| journal::is_closed(count, MAX_FAILURES))
        }) {
            return Ok(false);
        }
        let stops =
            tokio::task::spawn_blocking(move || looks::take(look, &folder, &run_state.journal));
        let stops = stops.await.map_err(Error::failed)??;
        if stops {
            self.planned = rows().count();
        }
        Ok(!stops)
    }

    /// Runs blocks in order, several at once.
    async fn run(&self, blocks: Vec<Block>) {
        if blocks.is_empty() {
            return;
        }
        let run_state = &self.run_state;
        let window = run_state.blocks_at_once(self.block_size.0, self.block_size.1);
        let mut progress = self
            .show_progress
            .then(|| Progress::new(self.planned, self.closed));
        let mut ticks = tokio::time::interval(Progress::INTERVAL);
        let (mut blocks, mut running) = (blocks.into_iter(), JoinSet::new());
        loop {
            while running.len() < window
                && !run_state.stop.is_cancelled()
                && let Some(block) = blocks.next()
            {
                running.spawn(run_block(Arc::clone(run_state), block));
            }
            tokio::select! {
                ended = running.join_next() => match ended {
                    None => return,
                    Some(Ok(())) => {}
                    Some(Err(panic)) => drop(run_state.stop(format!("a block failed unexpectedly: {panic}"))),
                },
                _ = ticks.tick() => if let Some(progress) = &mut progress {
                    progress.show(&run_state.counters, self.spent_usd());
                },
            }
        }
    }

    /// Writes the results, while the folder is still locked.
    pub(crate) async fn finish(self) -> Result<Outcome> {
        let run_state = &self.run_state;
        for driver in run_state.drivers.values() {
            driver.dismiss().await;
        }
        let failures = run_state.journal.store().failures()?;
        let is_cost_known = run_state.journal.store().calls_of_unknown_cost()? == 0
            && self.gateway.possible_usd() < NOTHING_USD;
        let is_closed = |id: &String| {
            failures
                .get(id)
                .is_some_and(|&count| journal::is_closed(count, MAX_FAILURES))
        };
        let folder = self.folder.clone();
        let written = tokio::task::spawn_blocking(move || outputs::refresh(&folder))
            .await
            .map_err(Error::failed)?;
        let analysis = match (written, run_state.stop_cause.get()) {
            // With a full disk, the first failure is the one to report.
            (Err(_), Some(_)) => None,
            (written, _) => written?,
        };
        Ok(Outcome {
            planned: self.planned,
            recorded: failures.len(),
            to_retry: failures
                .values()
                .filter(|count| (1..MAX_FAILURES).contains(count))
                .count(),
            given_up: failures
                .values()
                .filter(|&&count| count >= MAX_FAILURES)
                .count(),
            calls: run_state.counters.calls.load(Ordering::Relaxed),
            spent_usd: is_cost_known.then(|| self.gateway.spent_usd()),
            recorded_usd: self.gateway.spent_usd(),
            possible_usd: self.gateway.possible_usd(),
            stopped: run_state.stopped(),
            is_whole_pilot: self
                .pilot_rows
                .as_ref()
                .is_some_and(|rows| rows.iter().all(is_closed)),
            analysis,
        })
    }

    fn spent_usd(&self) -> Option<f64> {
        let study = &self.run_state.study;
        let is_priced = |spec: &&str| model::price(spec, &study.access.prices).is_some();
        study
            .specs()
            .iter()
            .all(is_priced)
            .then(|| self.gateway.spent_usd())
    }
}

async fn run_block(run_state: Arc<RunState>, block: Block) {
    if let Some(block_state) = BlockState::open(run_state, block).await {
        live::run(&block_state).await;
    }
}
