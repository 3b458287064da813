//! A run folder, read block by block so that memory does not grow with the run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::judged::ClosedRow;
use super::transcript::Transcript;
use super::{Row, row, spend};
use crate::journal::{BlockLog, PlannedBlock, Record, Revision, Store, StoredBlock};
use crate::protocol::added::Added;
use crate::study::Study;
use crate::{Error, Result};

pub(crate) struct Run {
    pub folder: PathBuf,
    pub store: Store,
    pub revision: Revision,
    /// The steps and measures that `spillover measure` has added.
    pub added: Arc<Added>,
}

/// One block of the plan, with whatever has been recorded in it.
pub(crate) struct RecordedBlock {
    pub planned: PlannedBlock,
    pub log: BlockLog,
    added: Arc<Added>,
}

/// The same, before it is parsed.
pub(crate) struct UnparsedBlock {
    planned: PlannedBlock,
    stored: StoredBlock,
    added: Arc<Added>,
}

impl Run {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let store = Store::open(folder)?;
        let revision = store.revision()?.ok_or_else(|| {
            Error::Input(format!(
                "the run in {} has not begun. Start it with `spillover run`.",
                folder.display()
            ))
        })?;
        let added = store.additions()?.unwrap_or_default();
        let added = Added::new(added, &revision.study.protocol).map_err(Error::failed)?;
        Ok(Self {
            added: Arc::new(added),
            folder: folder.to_owned(),
            store,
            revision,
        })
    }

    /// Every planned block, in order.
    pub(crate) fn blocks(&self) -> Result<impl Iterator<Item = Result<RecordedBlock>>> {
        Ok(self
            .store
            .plan()?
            .into_iter()
            .map(|planned| self.block(planned)))
    }

    pub(crate) fn block(&self, planned: PlannedBlock) -> Result<RecordedBlock> {
        self.unparsed_block(planned)?.parse()
    }

    pub(crate) fn unparsed_block(&self, planned: PlannedBlock) -> Result<UnparsedBlock> {
        Ok(UnparsedBlock {
            stored: self.store.stored_block(&planned.id)?,
            planned,
            added: Arc::clone(&self.added),
        })
    }
}

impl UnparsedBlock {
    pub(crate) fn bytes(&self) -> usize {
        self.stored.bytes()
    }

    pub(crate) fn parse(self) -> Result<RecordedBlock> {
        Ok(RecordedBlock {
            log: self.stored.parse()?,
            planned: self.planned,
            added: self.added,
        })
    }
}

impl RecordedBlock {
    /// The closed rows' records, in plan order.
    pub(crate) fn records(&self) -> impl Iterator<Item = &Record> {
        self.planned
            .row_ids
            .iter()
            .filter_map(|id| self.log.records.get(id))
    }

    pub(crate) fn transcript(&self, record: &Record) -> Transcript<'_> {
        Transcript {
            main: self.log.history(record.head.as_deref()),
            asides: self.log.asides(record),
        }
    }

    /// How many of its rows a judge has yet to read for an added step.
    pub(crate) fn rows_awaiting_judge(&self, study: &Study) -> usize {
        let is_judged = |record: &Record| {
            let has = |id: &str| record.judgements.iter().any(|judged| judged.step == id);
            self.added.steps().all(|step| has(step.id()))
        };
        let open = self.records().filter(|record| !is_judged(record));
        open.filter(|record| ClosedRow::new(study, &self.added, &self.log, record).awaits_judge())
            .count()
    }

    /// One row for each of [`records`](Self::records), without the scores that depend on other rows.
    pub(crate) fn rows(&self, study: &Study) -> Vec<Row> {
        let closed: Vec<_> = self
            .records()
            .map(|record| (record, self.transcript(record)))
            .collect();
        let spends = spend::share_out(&closed);
        let build = |((record, _), spend): (&(&Record, Transcript<'_>), _)| {
            let mut row = row::build(study, &self.planned, &self.log, record, spend);
            if !(self.added.is_empty() && record.judgements.is_empty()) {
                ClosedRow::new(study, &self.added, &self.log, record).add_columns_to(&mut row);
            }
            row
        };
        closed.iter().zip(spends).map(build).collect()
    }
}
