//! Whether a study may run in a folder, given what the folder already holds.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::{Value, json};
use spillover_tools::web::{Origin, RECORDING_FILE};

use super::models;
use crate::error::list;
use crate::journal::{self, Journal, Revision, Store};
use crate::results::{ANALYSIS_FILE, ROWS_FILE};
use crate::study::{Change, Problems, Shard, Study};
use crate::{Error, Result, report};

/// Opens the folder's journal, and never takes over results that no journal there accounts for.
pub(super) fn claim(folder: &Path) -> Result<Journal> {
    let result = [ROWS_FILE, ANALYSIS_FILE, report::FILE]
        .into_iter()
        .find(|name| folder.join(name).exists());
    let Some(result) = result else {
        return Journal::open(folder);
    };
    let refusal = |state: &str| {
        Error::Input(format!(
            "{} has a {result} but {state}, and a run would overwrite it. Nothing was changed. \
             Restore the journal that made it, or choose another folder with --out.",
            folder.display()
        ))
    };
    let file = journal::FILE;
    match folder.join(file).metadata() {
        Err(_) => return Err(refusal(&format!("no {file}"))),
        Ok(journal) if journal.len() == 0 => return Err(refusal(&format!("an empty {file}"))),
        Ok(_) => {}
    }
    // A run may be going on here, so the rows are counted before the journal is read.
    let rows = count_rows(folder);
    let store = Store::open(folder)?;
    if store.revision()?.is_none() || lacks_calls(&store, folder, rows)? {
        return Err(refusal(&format!(
            "its {file} lacks calls that are behind it"
        )));
    }
    drop(store);
    Journal::open(folder)
}

/// Whether the journal is an older copy than the one from which the rows were made.
fn lacks_calls(store: &Store, folder: &Path, rows: usize) -> Result<bool> {
    if rows <= store.count_records()? {
        return Ok(false);
    }
    // Rows can be closed again for nothing, if the calls behind them are all there.
    let tokens =
        |line: String| serde_json::from_str::<Value>(&line).ok()?["output_tokens"].as_f64();
    let in_rows: Option<f64> = lines_of_rows(folder).map(tokens).sum();
    let in_journal = store.output_tokens()?;
    Ok(in_rows.is_none_or(|in_rows| in_rows > in_journal))
}

fn count_rows(folder: &Path) -> usize {
    lines_of_rows(folder)
        .filter(|line| !line.is_empty())
        .count()
}

fn lines_of_rows(folder: &Path) -> impl Iterator<Item = String> {
    let file = File::open(folder.join(ROWS_FILE)).into_iter();
    file.flat_map(|file| BufReader::new(file).lines().map_while(|line| line.ok()))
}

/// Makes the checks that come only before the first call, and freezes the plan.
fn begin(study: &mut Study, shard: Shard) -> Result<()> {
    if study.analysis.looks.is_some() && shard != Shard::WHOLE {
        return Err(Error::input(
            "a look needs all the rows so far, so a sequential study cannot be split. Leave out --shard, or remove `looks`.",
        ));
    }
    study.progress.first_plan = Some(study.plan());
    study.check_names()?;
    models::check_settings(study)
}

/// The revision under which `study` runs here, and whether it differs from the last one frozen.
pub(super) fn admit(
    folder: &Path,
    journal: &Journal,
    mut study: Study,
    shard: Shard,
) -> Result<(Revision, bool)> {
    let product_version = env!("CARGO_PKG_VERSION").to_owned();
    let Some(mut earlier) = journal.store().revision()? else {
        begin(&mut study, shard)?;
        return Ok((
            Revision {
                study,
                product_version,
                shard,
                extension: 0,
                after_analysis: false,
            },
            true,
        ));
    };
    if earlier.shard != shard {
        return Err(Error::Input(format!(
            "{} holds shard {}, not {shard}. Give each shard a folder of its own with --out.",
            folder.display(),
            earlier.shard
        )));
    }
    let in_batches = journal.store().roles_in_batches()?;
    // A run that stopped at its first call has nothing to keep, so its study may be put right.
    if in_batches.is_empty() && journal.store().has_no_call_or_row()? {
        begin(&mut study, shard)?;
        let revision = Revision {
            study,
            product_version,
            ..earlier
        };
        return Ok((revision, true));
    }
    study.adopt_built_ins(&earlier.study)?;
    study.go_on_from(&earlier.study);
    let is_changed =
        product_version != earlier.product_version || json!(study) != json!(earlier.study);
    // Finding the roles takes a pass over every step.
    if is_changed {
        let called = [journal.store().roles_called()?, in_batches].concat();
        earlier.study.take_idle_roles(&study, &called);
    }
    let is_extended = match study.change_from(&earlier.study) {
        Change::None => false,
        // A run that began with a bad name goes on, but may not gain one.
        Change::Extension if earlier.study.check_names().is_ok() => {
            study.check_names().map(|()| true)?
        }
        Change::Extension => true,
        Change::Conflict(differences) => return Err(conflict(folder, &differences)),
    };
    if is_changed && models::check_settings(&earlier.study).is_ok() {
        models::check_settings(&study)?;
    }
    let revision = Revision {
        study,
        product_version,
        shard,
        extension: earlier.extension + u32::from(is_extended),
        after_analysis: earlier.after_analysis || is_extended && folder.join(ROWS_FILE).exists(),
    };
    Ok((revision, is_changed))
}

fn conflict(folder: &Path, differences: &[String]) -> Error {
    Error::Input(format!(
        "{} holds a different study:\n{}\nNothing was changed. Undo that to resume, or choose a new folder with --out.",
        folder.display(),
        list(differences)
    ))
}

/// Without its recording, the later arms of a live run would meet another web than the earlier ones.
pub(super) fn require_recording(folder: &Path, journal: &Journal, study: &Study) -> Result<()> {
    let is_live = matches!(study.problems(), Some(Problems::Web { settings, .. }) if settings.web == Origin::Live);
    if is_live && journal.store().is_merged()? {
        return Err(Error::Input(format!(
            "{} was merged from shards that each met their own live web, so new trials would not \
             meet what their blocks did. Run the study in the shards' folders, and merge again.",
            folder.display()
        )));
    }
    let recording = folder.join(RECORDING_FILE);
    if is_live && !recording.exists() && journal.store().revision()?.is_some() {
        return Err(Error::Input(format!(
            "{} is missing, so new trials would not meet the web that the earlier ones met. \
             Put it back, or choose a new folder with --out.",
            recording.display()
        )));
    }
    Ok(())
}

/// Clears away the empty journal of a run that was refused before it began.
pub(super) fn remove_if_unused(folder: &Path) {
    if !folder.join(journal::FILE).exists() {
        return;
    }
    let Ok(journal) = Journal::open(folder) else {
        return;
    };
    let is_unused = matches!(journal.store().revision(), Ok(None));
    if is_unused {
        journal.discard();
        // Fails, rightly, if anything else is in it.
        let _ = std::fs::remove_dir(folder);
    }
}
