//! Reading a journal.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Params, Row};
use serde::de::DeserializeOwned;

use super::log::Log;
use super::schema::{self, Format};
use super::{FILE, Record, Step};
use crate::model::Api;
use crate::study::{Role, Shard, Study};
use crate::{Error, Result};

/// An open journal.
pub(crate) struct Store {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
}

/// The study as it stood at one start of the run.
pub(crate) struct Revision {
    pub study: Study,
    pub product_version: String,
    pub shard: Shard,
    /// How many times trials had been added by then.
    pub extension: u32,
    /// Whether any were added after results had been seen.
    pub after_analysis: bool,
}

pub(crate) struct PlannedBlock {
    pub position: usize,
    pub id: String,
    pub backbone: String,
    pub repeat: u32,
    pub row_ids: Vec<String>,
}

/// Everything recorded in one block.
#[derive(Default)]
pub(crate) struct BlockLog {
    pub steps: HashMap<String, Arc<Step>>,
    pub records: HashMap<String, Record>,
}

/// A block as the journal holds it, which any thread can parse.
pub(crate) struct StoredBlock {
    journal: PathBuf,
    steps: Vec<String>,
    records: Vec<String>,
}

impl StoredBlock {
    pub(crate) fn bytes(&self) -> usize {
        self.steps
            .iter()
            .chain(&self.records)
            .map(String::len)
            .sum()
    }

    pub(crate) fn parse(&self) -> Result<BlockLog> {
        let parse = || -> serde_json::Result<BlockLog> {
            let mut log = BlockLog::default();
            for text in &self.records {
                let record = serde_json::from_str::<Record>(text)?.migrated();
                log.records.insert(record.id.clone(), record);
            }
            for text in &self.steps {
                let step = serde_json::from_str::<Step>(text)?.migrated();
                log.steps.insert(step.key.clone(), Arc::new(step));
            }
            Ok(log)
        };
        parse().map_err(|error| unreadable(&self.journal, error))
    }
}

impl BlockLog {
    /// The history that ends at `head`, oldest step first.
    pub(crate) fn history(&self, head: Option<&str>) -> Vec<&Step> {
        let find = |key: Option<&str>| self.steps.get(key?).map(Arc::as_ref);
        let newest_first = std::iter::successors(find(head), |step| find(step.parent.as_deref()));
        let mut history: Vec<&Step> = newest_first.take(self.steps.len()).collect();
        history.reverse();
        history
    }

    /// The steps behind a record that are not in its subject's history, one list for each aside.
    pub(crate) fn asides(&self, record: &Record) -> Vec<Vec<&Step>> {
        let main = self.history(record.head.as_deref());
        let beyond_fork = |head: &String| {
            let mut history = self.history(Some(head));
            let shared = history
                .iter()
                .zip(&main)
                .take_while(|(a, b)| a.key == b.key)
                .count();
            history.split_off(shared)
        };
        let later = record.judgements.iter().flat_map(|judged| &judged.heads);
        record.asides.iter().chain(later).map(beyond_fork).collect()
    }
}

impl Store {
    /// Opens the journal in `folder`, which a run may still be writing.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let not_a_run = || {
            Error::Input(format!(
                "{} holds no run. Give the folder that `spillover run` wrote, which has a {FILE}.",
                folder.display()
            ))
        };
        if !path.is_file() {
            return Err(not_a_run());
        }
        // Read-write where allowed, since a killed run leaves a log that SQLite must first recover.
        let store = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if store.is_blank()? {
            return Err(not_a_run());
        }
        store.widen_cache();
        Ok(store)
    }

    /// Blocks that ran together share pages, which the default 2 MB would read again for each.
    pub(super) fn widen_cache(&self) {
        const KIB: i32 = 16_000;
        let _ = self.connection.pragma_update(None, "cache_size", -KIB);
    }

    pub(super) fn connect(path: PathBuf, flags: OpenFlags) -> Result<Self> {
        let log = Log::of(&path);
        log.require_its_journal()?;
        let is_log_missing = log.is_missing();
        let connection =
            Connection::open_with_flags(&path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
                .and_then(|connection| {
                    connection
                        .busy_timeout(Duration::from_secs(60))
                        .map(|()| connection)
                })
                .map_err(|error| {
                    Error::Failed(format!("cannot open {}: {error}", path.display()))
                })?;
        let store = Self { connection, path };
        if is_log_missing {
            log.check_journal_alone(&store.connection)?;
        }
        Ok(store)
    }

    /// Whether the file has no tables yet. A file that this version cannot read is an error.
    pub(super) fn is_blank(&self) -> Result<bool> {
        let path = self.path.display();
        match schema::format(&self.connection) {
            Ok(Format::Blank) => Ok(true),
            Ok(Format::Current | Format::Older) => Ok(false),
            Ok(Format::Newer(version)) => Err(Error::Input(format!(
                "{path} has format {version}, from a newer Spillover. Upgrade to open it."
            ))),
            Ok(Format::Foreign) => Err(Error::Input(format!(
                "{path} is not a Spillover journal. Choose another folder."
            ))),
            Err(error) => Err(Error::Input(format!(
                "{path} cannot be read as a journal: {error}. Restore it, or choose another folder."
            ))),
        }
    }

    /// The study as it was last run.
    pub(crate) fn revision(&self) -> Result<Option<Revision>> {
        let sql = "SELECT study, product_version, shard, extension, after_analysis
                   FROM studies ORDER BY id DESC LIMIT 1";
        let revisions = self.query(sql, [], |row| {
            Ok(Revision {
                study: json(row, 0)?,
                product_version: row.get(1)?,
                shard: json(row, 2)?,
                extension: row.get(3)?,
                after_analysis: row.get(4)?,
            })
        })?;
        let mut latest = revisions.into_iter().next();
        // Format 1 froze no plan, but kept every version of the study.
        if let Some(Revision { study, .. }) = &mut latest
            && study.progress.first_plan.is_none()
        {
            let first = self.query("SELECT study FROM studies ORDER BY id LIMIT 1", [], |row| {
                json::<Study>(row, 0)
            })?;
            study.progress.first_plan = first.first().map(Study::plan);
        }
        Ok(latest)
    }

    pub(crate) fn plan(&self) -> Result<Vec<PlannedBlock>> {
        let sql =
            "SELECT position, block_id, backbone, repeat, row_ids FROM blocks ORDER BY position";
        self.query(sql, [], |row| {
            Ok(PlannedBlock {
                position: row.get::<_, u32>(0)? as usize,
                id: row.get(1)?,
                backbone: row.get(2)?,
                repeat: row.get(3)?,
                row_ids: json(row, 4)?,
            })
        })
    }

    pub(crate) fn block(&self, id: &str) -> Result<BlockLog> {
        self.stored_block(id)?.parse()
    }

    pub(crate) fn stored_block(&self, id: &str) -> Result<StoredBlock> {
        let texts = |sql| self.query(sql, [id], |row| row.get(0));
        Ok(StoredBlock {
            journal: self.path.clone(),
            // Records first: one that a live run adds in between would point at steps not yet read.
            records: texts("SELECT record FROM records WHERE block_id = ?")?,
            steps: texts("SELECT step FROM steps WHERE block_id = ?")?,
        })
    }

    pub(crate) fn step(&self, block_id: &str, key: &str) -> Result<Option<Step>> {
        let sql = "SELECT step FROM steps WHERE block_id = ? AND key = ?";
        let mut steps = self.query(sql, [block_id, key], |row| json::<Step>(row, 0))?;
        Ok(steps.pop().map(Step::migrated))
    }

    /// Each recorded row's count of failures, by its id.
    pub(crate) fn failures(&self) -> Result<HashMap<String, u32>> {
        let sql = "SELECT row_id, failures FROM records";
        Ok(self
            .query(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?
            .into_iter()
            .collect())
    }

    /// The cost of the dearest call to `spec`.
    pub(crate) fn dearest_call(&self, spec: &str) -> Result<Option<f64>> {
        let sql = "SELECT max(cost_usd) FROM steps WHERE step ->> '$.action.call.model' = ?";
        Ok(self.query(sql, [spec], |row| row.get(0))?.pop().flatten())
    }

    /// The output tokens of all recorded calls, as far as they were reported.
    pub(crate) fn output_tokens(&self) -> Result<f64> {
        let sql = "SELECT total(step ->> '$.action.call.reply.usage.output_tokens') FROM steps";
        Ok(self
            .query(sql, [], |row| row.get::<_, f64>(0))?
            .iter()
            .sum())
    }

    pub(crate) fn count_records(&self) -> Result<usize> {
        let counts = self.query("SELECT count(*) FROM records", [], |row| {
            row.get::<_, u32>(0)
        })?;
        Ok(counts.iter().sum::<u32>() as usize)
    }

    /// The providers whose default API has changed since this run began, each with the one it keeps.
    pub(crate) fn kept_apis(&self) -> Result<Vec<(String, Api)>> {
        let sql = "SELECT provider, json_quote(api) FROM apis";
        self.query(sql, [], |row| Ok((row.get(0)?, json(row, 1)?)))
    }

    /// How many recorded calls lacked a price, or a report of the tokens that they used.
    pub(crate) fn calls_of_unknown_cost(&self) -> Result<u32> {
        let sql = "SELECT count(*) FROM steps WHERE cost_usd IS NULL";
        Ok(self
            .query(sql, [], |row| row.get::<_, u32>(0))?
            .iter()
            .sum())
    }

    /// Every model that has answered in this run, with each role in which it did.
    pub(crate) fn players(&self) -> Result<BTreeSet<(String, Role)>> {
        let sql = "SELECT DISTINCT step ->> '$.action.call.model', step -> '$.action.call.role'
                   FROM steps WHERE step ->> '$.action.call.reply' IS NOT NULL";
        let players = self.query(sql, [], |row| Ok((row.get(0)?, json(row, 1)?)))?;
        Ok(players.into_iter().collect())
    }

    pub(crate) fn has_no_call_or_row(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM records UNION ALL
                   SELECT 1 FROM steps WHERE step -> '$.action.call' IS NOT NULL LIMIT 1";
        Ok(self.query(sql, [], |_| Ok(()))?.is_empty())
    }

    /// The roles of all recorded calls, answered or not.
    pub(crate) fn roles_called(&self) -> Result<Vec<Role>> {
        let sql = "SELECT DISTINCT step -> '$.action.call.role' AS role FROM steps
                   WHERE role IS NOT NULL";
        self.query(sql, [], |row| json(row, 0))
    }

    pub(super) fn query<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.connection
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_map(parameters, read)?.collect())
            .map_err(|error| unreadable(&self.path, error))
    }
}

fn unreadable(journal: &Path, error: impl std::fmt::Display) -> Error {
    Error::Failed(format!("cannot read {}: {error}", journal.display()))
}

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    })
}
