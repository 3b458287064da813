//! The journal: one SQLite file that holds everything a run did.
//!
//! A [`Step`] is one model call or tool call, keyed by its place in a block's tree and linked to
//! the step before it. A [`Record`] closes one row and points at the steps behind it. [`Journal`]
//! writes them, durably; [`Store`] reads them, also while a run is going on.

mod added;
mod charges;
mod dialogue;
mod format1;
mod log;
mod merge;
mod record;
mod schema;
mod step;
mod store;
mod writer;

pub(crate) use dialogue::{Candidate, Coding, Dialogue, Finding, GaveWay, Turn, Verdict};
pub(crate) use record::{Answer, Answers, Body, Judgement, Record, Status, TaskTrace, Trial};
pub(crate) use step::{Action, Call, Part, RULES, Step, ToolUse};
pub(crate) use store::{BlockLog, PlannedBlock, Revision, Store, StoredBlock};
pub(crate) use writer::Journal;

/// The journal's name within a run folder.
pub(crate) const FILE: &str = "journal.db";

/// The time now, as RFC 3339 in UTC.
pub(crate) fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Whether a row that has failed in so many runs is done with: it went through, or is given up.
pub(crate) fn is_closed(failures: u32, max_failures: u32) -> bool {
    failures == 0 || failures >= max_failures
}
