//! Writing a journal: one process at a time, and every write durable before it is acknowledged.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::{OpenFlags, Transaction, params};
use serde::Serialize;
use tokio::sync::oneshot;

use super::{BlockLog, FILE, PlannedBlock, Record, Revision, Step, Store, charges, now, schema};
use crate::model::{Account, Ledger, Posting};
use crate::{Error, Result};

const LOCK_FILE: &str = ".lock";
/// A copy of `journal.db` without its log lacks at most this much time, and this many commits.
const LONGEST_IN_LOG: Duration = Duration::from_millis(200);
const MOST_COMMITS_IN_LOG: u32 = 32;
/// A commit costs as much CPU as several entries, so in a busy run each waits a moment for more.
/// The wait grows with the group before it, and a run that writes one entry at a time has none.
const WAIT_PER_ENTRY: Duration = Duration::from_micros(250);
const LONGEST_WAIT: Duration = Duration::from_millis(3);

/// A journal that this process alone writes.
pub(crate) struct Journal {
    store: Arc<Mutex<Store>>,
    committer: Option<(Arc<mpsc::Sender<Pending>>, JoinHandle<()>)>,
    /// Whether this process made the file.
    is_new: bool,
    /// The system releases it however the process ends.
    _lock: File,
}

/// The way to the ledger's tables. It does not keep the journal open.
struct LedgerWriter(Weak<mpsc::Sender<Pending>>);

struct Pending {
    entry: Entry,
    done: oneshot::Sender<Result<()>>,
}

enum Entry {
    Step {
        block_id: String,
        key: String,
        cost_usd: Option<f64>,
        json: String,
        /// The end of the call's reservation.
        posting: Option<Posting>,
    },
    Posting(Posting),
    Record {
        block_id: String,
        row_id: String,
        failures: u32,
        json: String,
    },
}

impl Journal {
    /// Opens the journal in `folder`, making both if need be.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let mut store = Store::connect(folder.join(FILE), flags)?;
        let is_new = store.is_blank()?;
        let prepare = if is_new {
            schema::create
        } else {
            schema::migrate
        };
        prepare(&mut store.connection).map_err(|error| Error::writing(&store.path, error))?;
        // A write-ahead log needs shared memory, which machines that share a disk do not have.
        let mode = if is_on_local_disk(folder) {
            "WAL"
        } else {
            "TRUNCATE"
        };
        let settings = format!("PRAGMA journal_mode = {mode}; PRAGMA synchronous = FULL;");
        store.widen_cache();
        store
            .connection
            .execute_batch(&settings)
            .map_err(|error| Error::writing(&store.path, error))?;

        let store = Arc::new(Mutex::new(store));
        let (sender, receiver) = mpsc::channel();
        let thread = std::thread::spawn({
            let store = Arc::clone(&store);
            move || commit_in_groups(&store, &receiver)
        });
        Ok(Self {
            store,
            committer: Some((Arc::new(sender), thread)),
            is_new,
            _lock: lock,
        })
    }

    /// For reading. Commits wait while this is held.
    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        hold(&self.store)
    }

    /// The run's spending so far, and the way to add to it.
    pub(crate) fn account(&self) -> Result<Account> {
        let writer = |(sender, _): &(_, _)| Arc::new(LedgerWriter(Arc::downgrade(sender))) as _;
        Ok(Account {
            ledger: self.committer.as_ref().map(writer),
            ..self.store().account()?
        })
    }

    /// Freezes the study and its plan. Earlier revisions of the study stay.
    pub(crate) fn freeze(&self, revision: &Revision, plan: &[PlannedBlock]) -> Result<()> {
        self.freeze_after(revision, plan, |_| Ok(()))
    }

    /// Does `work` and freezes the study, both or neither.
    pub(super) fn freeze_after(
        &self,
        revision: &Revision,
        plan: &[PlannedBlock],
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let (study, shard) = (json(&revision.study)?, json(&revision.shard)?);
        let row_ids = plan
            .iter()
            .map(|block| json(&block.row_ids))
            .collect::<Result<Vec<_>>>()?;
        write(&mut self.store(), |transaction| {
            work(transaction)?;
            transaction.execute(
                "INSERT INTO studies (ts, product_version, shard, extension, after_analysis, study)
                 VALUES (?, ?, ?, ?, ?, ?)",
                params![
                    now(),
                    revision.product_version,
                    shard,
                    revision.extension,
                    revision.after_analysis,
                    study
                ],
            )?;
            transaction.execute("DELETE FROM blocks", [])?;
            let mut insert = transaction.prepare("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)")?;
            for (block, row_ids) in plan.iter().zip(&row_ids) {
                insert.execute(params![
                    block.position as i64,
                    block.id,
                    block.backbone,
                    block.repeat,
                    row_ids
                ])?;
            }
            Ok(())
        })?;
        fold_log(&self.store());
        Ok(())
    }

    /// What earlier runs recorded in a block.
    pub(crate) async fn block(&self, id: &str) -> Result<BlockLog> {
        // Reading would wait for the commit under way, and hold up the next.
        if self.is_new {
            return Ok(BlockLog::default());
        }
        let (store, id) = (Arc::clone(&self.store), id.to_owned());
        tokio::task::spawn_blocking(move || hold(&store).block(&id))
            .await
            .map_err(Error::failed)?
    }

    /// A step that this run or an earlier one has recorded.
    pub(crate) async fn step(&self, block_id: &str, key: &str) -> Result<Option<Step>> {
        let (store, block_id, key) = (Arc::clone(&self.store), block_id.to_owned(), key.to_owned());
        tokio::task::spawn_blocking(move || hold(&store).step(&block_id, &key))
            .await
            .map_err(Error::failed)?
    }

    pub(crate) async fn add_step(
        &self,
        block_id: &str,
        step: &Step,
        posting: Option<Posting>,
    ) -> Result<()> {
        let cost_usd = step.call().map_or(Some(0.0), |call| call.cost_usd);
        let (block_id, key) = (block_id.to_owned(), step.key.clone());
        self.commit(Entry::Step {
            block_id,
            key,
            cost_usd,
            json: json(step)?,
            posting,
        })
        .await
    }

    /// Closes a row, in place of an earlier try that failed.
    pub(crate) async fn add_record(&self, block_id: &str, record: &Record) -> Result<()> {
        let (block_id, row_id) = (block_id.to_owned(), record.id.clone());
        self.commit(Entry::Record {
            block_id,
            row_id,
            failures: record.failures,
            json: json(record)?,
        })
        .await
    }

    /// Deletes a journal in which no study was ever frozen.
    pub(crate) fn discard(&self) {
        let store = self.store();
        let _ = store
            .connection
            .execute_batch("PRAGMA journal_mode = DELETE");
        for path in [&store.path, &store.path.with_file_name(LOCK_FILE)] {
            let _ = std::fs::remove_file(path);
        }
    }

    async fn commit(&self, entry: Entry) -> Result<()> {
        commit(
            self.committer
                .as_ref()
                .map(|(sender, _)| Arc::clone(sender)),
            entry,
        )
        .await
    }
}

#[async_trait]
impl Ledger for LedgerWriter {
    async fn post(&self, posting: Posting) -> Result<(), String> {
        let committed = commit(self.0.upgrade(), Entry::Posting(posting)).await;
        committed.map_err(|error| error.to_string())
    }
}

async fn commit(sender: Option<Arc<mpsc::Sender<Pending>>>, entry: Entry) -> Result<()> {
    let (done, committed) = oneshot::channel();
    // If the thread is gone, `done` is dropped here and the wait below reports it.
    let _ = sender.map(move |sender| sender.send(Pending { entry, done }).is_ok());
    committed
        .await
        .map_err(|_| Error::failed("the journal's writer has stopped"))?
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.committer.take() {
            drop(sender);
            let _ = thread.join();
        }
        // Leaves one file, which can be copied alone and read from a read-only folder. If a reader
        // is in the way the log stays, but all that it holds is in the journal too.
        let connection = &self.store().connection;
        let _ = connection.busy_timeout(Duration::from_secs(5));
        let _ = connection.execute_batch("PRAGMA wal_checkpoint(FULL)");
        let _ = connection.busy_timeout(Duration::ZERO);
        let _ = connection.execute_batch("PRAGMA journal_mode = DELETE");
    }
}

/// Whatever arrives during one sync to disk shares the next.
fn commit_in_groups(store: &Mutex<Store>, receiver: &mpsc::Receiver<Pending>) {
    // The time of the oldest commit that is only in the log, and how many there are.
    let mut in_log: Option<(Instant, u32)> = None;
    let mut wait = Duration::ZERO;
    loop {
        let first = match in_log {
            None => receiver.recv().ok(),
            Some((since, commits)) => {
                let left = LONGEST_IN_LOG.checked_sub(since.elapsed());
                let left = left.filter(|_| commits < MOST_COMMITS_IN_LOG);
                let Some(first) = left.and_then(|left| receiver.recv_timeout(left).ok()) else {
                    fold_log(&hold(store));
                    in_log = None;
                    continue;
                };
                Some(first)
            }
        };
        let Some(first) = first else { return };
        std::thread::sleep(wait);
        let group: Vec<Pending> = [first].into_iter().chain(receiver.try_iter()).collect();
        wait = LONGEST_WAIT.min(WAIT_PER_ENTRY * (group.len() as u32 - 1));
        let outcome = write(&mut hold(store), |transaction| {
            group
                .iter()
                .try_for_each(|pending| insert(transaction, &pending.entry))
        });
        in_log.get_or_insert((Instant::now(), 0)).1 += 1;
        // One entry stands for all of a batch's calls, so no copy may lack it.
        let is_batch =
            |pending: &Pending| matches!(pending.entry, Entry::Posting(Posting::Sending(_)));
        if group.iter().any(is_batch) {
            fold_log(&hold(store));
        }
        for pending in group {
            let _ = pending
                .done
                .send(outcome.as_ref().copied().map_err(Error::failed));
        }
    }
}

/// Copies the log into `journal.db`. If that fails, the log still holds it all.
pub(super) fn fold_log(store: &Store) {
    let _ = store
        .connection
        .execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
}

fn insert(transaction: &Transaction<'_>, entry: &Entry) -> rusqlite::Result<()> {
    match entry {
        Entry::Step {
            block_id,
            key,
            cost_usd,
            json,
            posting,
        } => {
            if let Some(posting) = posting {
                charges::post(transaction, posting)?;
            }
            transaction
                .prepare_cached("INSERT INTO steps VALUES (?, ?, ?, ?)")?
                .execute(params![block_id, key, cost_usd, json])
        }
        Entry::Posting(posting) => return charges::post(transaction, posting),
        Entry::Record {
            block_id,
            row_id,
            failures,
            json,
        } => transaction
            .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?
            .execute(params![block_id, row_id, failures, json]),
    }
    .map(drop)
}

fn write(
    store: &mut Store,
    work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<()>,
) -> Result<()> {
    let Store { connection, path } = store;
    connection
        .transaction()
        .and_then(|transaction| work(&transaction).and_then(|()| transaction.commit()))
        .map_err(|error| Error::writing(path, error))
}

fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::failed)
}

/// A panic while the lock was held rolled its transaction back, so the store is still sound.
fn hold(store: &Mutex<Store>) -> MutexGuard<'_, Store> {
    store.lock().unwrap_or_else(PoisonError::into_inner)
}

fn lock(folder: &Path) -> Result<File> {
    let path = folder.join(LOCK_FILE);
    let file = std::fs::create_dir_all(folder)
        .and_then(|()| File::create(&path))
        .map_err(|error| Error::writing(folder, error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Input(format!(
            "another process is running in {}. Wait for it, or choose another folder with --out.",
            folder.display()
        ))),
        Err(TryLockError::Error(error)) => Err(Error::Input(format!(
            "cannot lock {}: {error}. Choose a folder on a file system that has locks.",
            path.display()
        ))),
    }
}

/// Lists the file systems known to be local, since those that are shared are too many to list.
#[cfg(target_os = "linux")]
fn is_on_local_disk(folder: &Path) -> bool {
    const EXT4_XFS_BTRFS_ZFS_F2FS_TMPFS_OVERLAY: [u32; 7] = [
        0xEF53,
        0x5846_5342,
        0x9123_683E,
        0x2FC1_2FC1,
        0xF2F5_2010,
        0x0102_1994,
        0x794C_7630,
    ];
    rustix::fs::statfs(folder)
        .is_ok_and(|system| EXT4_XFS_BTRFS_ZFS_F2FS_TMPFS_OVERLAY.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_local_disk(_: &Path) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_that_is_not_known_to_be_local_counts_as_shared() {
        assert!(is_on_local_disk(Path::new("/dev/shm")));
        assert!(!is_on_local_disk(Path::new("/proc")));
    }
}
