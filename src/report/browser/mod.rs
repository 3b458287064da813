//! The trials' data, which the page's script opens on demand.
//!
//! Whole blocks are gathered into *chunks*, each gzipped JSON in an inert `<script>` element.
//! One more element, the *index*, has what the list of trials needs. The
//! page's `store.js` reads both.

mod index;
mod steps;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;
use std::ops::ControlFlow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexMap;
use serde::Serialize;
use spillover_analysis::{Analysis, Table};

use crate::results::{RecordedBlock, Results, Row, UnparsedBlock, pipeline};
use crate::{Error, Result};
use index::Index;
use steps::{Shown, Steps};

/// Large enough to compress well, and small enough to open at once.
const CHUNK_BYTES: usize = 512 * 1024;

/// How much of a large run a page holds. The block that reaches a limit is the last.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    trials: usize,
    bytes: usize,
}

impl Limit {
    pub(crate) const DEFAULT: Self = Self {
        trials: 10_000,
        bytes: 40_000_000,
    };

    pub(crate) fn trials(trials: usize) -> Self {
        Self {
            trials,
            bytes: usize::MAX,
        }
    }
}

/// The rows of one block of one run.
struct Members<'a> {
    /// None for rows from a plain file.
    run: Option<usize>,
    block_id: Option<Cow<'a, str>>,
    rows: Vec<usize>,
}

#[derive(Serialize)]
struct Block<'a> {
    /// Each step once, however many trials stand on it.
    steps: Vec<Shown<'a>>,
    trials: Vec<Trial>,
}

#[derive(Serialize)]
struct Trial {
    row: Row,
    /// The last step of the subject's history.
    head: Option<usize>,
    asides: Vec<Vec<usize>>,
}

pub(super) struct Packed {
    /// The chunks and the index, as HTML.
    pub elements: String,
    /// How many trials they hold.
    pub count: usize,
}

/// Few blocks beyond the limit are read, so the cost does not grow with the run.
pub(super) fn pack(results: &Results, analysis: &Analysis, limit: Limit) -> Result<Packed> {
    let mut plans = Vec::new();
    for run in &results.runs {
        let plan = run.store.plan()?.into_iter();
        plans.push(
            plan.map(|block| (block.id.clone(), block))
                .collect::<HashMap<_, _>>(),
        );
    }
    let (mut index, mut elements) = (Index::default(), String::new());
    let (mut chunk, mut chunks) = (Vec::new(), 0);
    let mut trials = 0;
    let read = |mut members: Members<'_>| {
        if trials >= limit.trials {
            return None;
        }
        members.rows.truncate(limit.trials);
        trials += members.rows.len();
        let stored = members.run.zip(members.block_id).and_then(|(run, id)| {
            Some(results.runs[run].unparsed_block(plans[run].remove(id.as_ref())?))
        });
        Some(stored.transpose().map(|stored| (members.rows, stored)))
    };
    let table = &results.table;
    pipeline::in_order(
        blocks(results).into_iter().map_while(read),
        |(_, stored)| stored.as_ref().map_or(0, UnparsedBlock::bytes),
        |(rows, stored)| {
            let recorded = stored.map(UnparsedBlock::parse).transpose()?;
            let line = serde_json::to_vec(&block(table, &rows, recorded.as_ref()));
            Ok((rows, line.map_err(Error::failed)?))
        },
        |(rows, line)| {
            chunk.extend(line);
            chunk.push(b'\n');
            index.add_block(chunks, rows);
            if chunk.len() >= CHUNK_BYTES {
                elements += &element(&format!("chunk-{chunks}"), &std::mem::take(&mut chunk))?;
                chunks += 1;
            }
            Ok(match elements.len() < limit.bytes {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            })
        },
    )?;
    if !chunk.is_empty() {
        elements += &element(&format!("chunk-{chunks}"), &chunk)?;
    }
    elements += &element(
        "trial-index",
        index
            .describe(&results.table, analysis)
            .to_string()
            .as_bytes(),
    )?;
    Ok(Packed {
        elements,
        count: index.len(),
    })
}

/// The runs take turns, so that a limit cuts each of them short and leaves none out.
fn blocks(results: &Results) -> Vec<Members<'_>> {
    let table = &results.table;
    let (block_ids, scenario_ids) = (table.column("block_id"), table.column("scenario_id"));
    let mut blocks = IndexMap::<_, Vec<usize>>::new();
    for row in 0..table.len() {
        let run = results.run_rows.iter().position(|rows| rows.contains(&row));
        let block_id = block_ids.label(row).or_else(|| scenario_ids.label(row));
        let alone = block_id.is_none().then_some(row);
        blocks.entry((run, block_id, alone)).or_default().push(row);
    }
    let mut taken = HashMap::<Option<usize>, usize>::new();
    let in_turns = blocks.into_iter().map(|((run, block_id, _), rows)| {
        let turn = taken.entry(run).or_default();
        *turn += 1;
        (
            *turn,
            Members {
                run,
                block_id,
                rows,
            },
        )
    });
    let mut in_turns: Vec<_> = in_turns.collect();
    in_turns.sort_by_key(|(turn, _)| *turn);
    in_turns.into_iter().map(|(_, members)| members).collect()
}

fn block<'a>(table: &Table, rows: &[usize], recorded: Option<&'a RecordedBlock>) -> Block<'a> {
    let mut steps = Steps::default();
    let trial = |&index: &usize| {
        let mut row = table.row(index);
        row.retain(|_, value| !value.is_null());
        let transcript = recorded.and_then(|block| {
            let mut ids = ["trial_id", "conversation_id"]
                .iter()
                .filter_map(|name| row.get(*name)?.as_str());
            Some(block.transcript(ids.find_map(|id| block.log.records.get(id))?))
        });
        let Some(transcript) = transcript else {
            return Trial {
                row,
                head: None,
                asides: Vec::new(),
            };
        };
        let head = steps.add(&transcript.main).pop();
        Trial {
            row,
            head,
            asides: transcript
                .asides
                .iter()
                .map(|aside| steps.add(aside))
                .collect(),
        }
    };
    let trials = rows.iter().map(trial).collect();
    Block {
        steps: steps.finish(),
        trials,
    }
}

/// Base64 has no `<`, so nothing that a model wrote can end the element.
fn element(id: &str, content: &[u8]) -> Result<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(4));
    let zipped = encoder.write_all(content).and_then(|()| encoder.finish());
    let text = BASE64_STANDARD.encode(zipped.map_err(Error::failed)?);
    Ok(format!(
        "\n<script type=\"application/gzip\" id=\"{id}\">{text}</script>"
    ))
}
