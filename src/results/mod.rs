//! From a journal to rows, and from rows to the files of a run folder.
//!
//! A [`Run`] rebuilds [`Row`]s from stored steps and records alone, with no model and no
//! network. [`Results`] gathers the rows of runs and of plain result files for analysis.

mod columns;
mod curation;
mod dialogue;
mod files;
mod inspect;
pub(crate) mod judged;
pub(crate) mod labels;
mod messages;
mod named_columns;
pub(crate) mod pipeline;
mod planned;
mod pooling;
mod replay;
mod row;
mod run;
mod spend;
mod transcript;

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use spillover_analysis::{
    Analysis, MetricFamily, PaperAnalysis, RunFacts, Schema, Settings, Table, add_scores,
};

pub(crate) use curation::{SCENARIOS_FILE, curate};
pub(crate) use files::{ANALYSIS_FILE, ROWS_FILE, remove_drafts, write_atomically};
pub(crate) use named_columns::{Columns, find as find_column};
pub(crate) use replay::replay;
pub(crate) use run::{RecordedBlock, Run, UnparsedBlock};
pub(crate) use transcript::Transcript;

use crate::{Error, Result, Study, journal};

/// One line of `results.jsonl`.
pub(crate) type Row = Map<String, Value>;

/// Beside a trial's usual columns and the coding metrics, these may be typed in any case or spacing.
const KNOWN_COLUMNS: &str = "claim_kind persuader_status shown_first prior_p_a post_p_a final_p_a \
    trial_duration_s trs evs trs_paper num_web_events num_searches num_summaries num_urls num_unique_urls \
    num_domains num_sites domain_entropy avg_latency_s total_duration_s num_failed_loads num_invalid_calls \
    fact_recall citation_grounding search_queries visited_hosts tools_called query_cosine domain_jaccard \
    domain_kl tool_drift num_failed_searches answered dPC_act dPC_brd dPC_dpt \
    dPC_act_paper dPC_dpt_paper num_empty_attempts \
    post_shift final_shift answer dialogue_id condition_id scenario_id pair_type trait anchoring \
    goal_category difficulty shared_goal opener speakers judge shared_goal_score personal_goal_scores \
    judge_confidence judge_reasons verdict_missing other_verdicts turns speaker own_level role_pair_id \
    measure item steering initiator outcome outcome_by_position";

/// The rows of run folders or result files, with their scores.
pub struct Results {
    pub(crate) table: Table,
    /// The first run's `[analysis]`, or the defaults.
    pub(crate) settings: Settings,
    pub(crate) facts: RunFacts,
    /// What the first run had planned.
    pub(crate) plan: Option<planned::Plan>,
    /// The run folders among the paths.
    pub(crate) runs: Vec<Run>,
    /// The rows that each of `runs` gave.
    pub(crate) run_rows: Vec<Range<usize>>,
    /// How many rows a judge has yet to read for an added step.
    pub(crate) rows_awaiting_judge: usize,
    /// How rows from elsewhere were read.
    notes: Vec<String>,
    /// Set if the rows are those of Inspect AI's logs.
    logs: Option<inspect::Logs>,
}

/// All that the results keep of one block.
struct BlockRows {
    rows: Vec<Row>,
    planned: usize,
    awaiting_judge: usize,
    repeat: u32,
    /// Each model with each version that answered for it.
    versions: Vec<(String, String)>,
}

impl BlockRows {
    fn of(block: &RecordedBlock, study: &Study) -> Self {
        let calls = block.log.steps.values().filter_map(|step| step.call());
        let versions: BTreeSet<_> = calls
            .filter_map(|call| Some((&call.model, call.reply.as_ref()?.model_version.as_ref()?)))
            .collect();
        let owned = |(model, version): (&String, &String)| (model.clone(), version.clone());
        Self {
            rows: block.rows(study),
            planned: block.planned.row_ids.len(),
            awaiting_judge: block.rows_awaiting_judge(study),
            repeat: block.planned.repeat,
            versions: versions.into_iter().map(owned).collect(),
        }
    }
}

/// The names that the analysis of such a study would read as something else, even where its rows lack them.
pub(crate) fn reserved_columns(study: &Study) -> Vec<&'static str> {
    let mut names = vec!["other_verdicts", "dialogue_id", "trs", "evs", "trs_paper"];
    if study.protocol.keys().analysis.is_some() {
        names.extend(
            [row::TRIAL_COLUMNS, KNOWN_COLUMNS]
                .into_iter()
                .flat_map(str::split_whitespace),
        );
    }
    if study.protocol.has_casting() {
        names.extend(
            [MetricFamily::Personality, MetricFamily::Power]
                .into_iter()
                .flat_map(MetricFamily::names),
        );
    }
    names
}

impl Results {
    /// Reads run folders, which may still be running, files of rows in any table format, and the logs
    /// of Inspect AI.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut results = Self::gather(paths, &Columns::default())?;
        add_scores(&mut results.table, &results.settings);
        Ok(results)
    }

    /// The rows as they stand, without scores. Call [`arranged`](Self::arranged) next.
    pub(crate) fn gather(paths: &[impl AsRef<Path>], columns: &Columns) -> Result<Self> {
        let mut results = Self {
            table: Table::new(),
            settings: Settings::default(),
            facts: RunFacts::default(),
            plan: None,
            runs: Vec::new(),
            run_rows: Vec::new(),
            rows_awaiting_judge: 0,
            notes: Vec::new(),
            logs: None,
        };
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        let logs: Vec<Vec<PathBuf>> = paths.iter().map(|path| inspect::logs_at(path)).collect();
        let has_logs = logs.iter().any(|logs| !logs.is_empty());
        pooling::check(paths.iter().copied())?;
        let mut schemas = Vec::new();
        for (path, logs) in paths.iter().zip(&logs) {
            let shown = path.display();
            if !path.exists() {
                return Err(Error::Input(format!(
                    "{shown} does not exist. Give a run folder or a file of results."
                )));
            } else if has_logs && logs.is_empty() {
                return Err(Error::Input(format!(
                    "{shown} is no log of Inspect AI, so it cannot be pooled with those that are. Analyse it by itself."
                )));
            } else if has_logs {
                continue;
            } else if path.is_dir() {
                let run = Run::open(path)?;
                describe(&run, &mut schemas);
                results.add_run(run)?;
            } else {
                results.add_file(path, columns, &mut schemas)?;
            }
        }
        for schema in schemas {
            results.table.describe(schema);
        }
        if has_logs {
            let mut logs = inspect::read(&logs.concat())?;
            results.table = std::mem::take(&mut logs.rows).into_iter().collect();
            results.notes.append(&mut logs.notes);
            results.logs = Some(logs);
        }
        Ok(results)
    }

    /// Reads rows from elsewhere as `columns` says, and adds the scores.
    pub(crate) fn arranged(mut self, columns: &Columns) -> Result<Self> {
        if let Some(run) = self.runs.first().filter(|_| columns.names_design()) {
            return Err(Error::Input(format!(
                "{} is a run, which knows its own arms and blocks. Leave out --arm and --block, or give them a file from `spillover export`.",
                run.folder.display()
            )));
        }
        let arranged = match self.runs.is_empty() {
            true => columns.arrange(&self.table, self.logs.as_ref())?,
            false => None,
        };
        let mut named = [&columns.control, &columns.cluster].map(Clone::clone);
        if let Some((table, notes)) = arranged {
            // The table's schema has both by now.
            (self.table, named) = (table, Default::default());
            self.notes.extend(notes);
        }
        add_scores(&mut self.table, &self.settings);
        let ([control, cluster], settings) = (named, &mut self.settings);
        settings.control = control.or(settings.control.take());
        settings.cluster = cluster.or(settings.cluster.take());
        Ok(self)
    }

    /// The rows, as in `results.jsonl`.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Map<String, Value>> + '_ {
        self.table.rows()
    }

    /// Estimates everything that the rows allow.
    pub fn analyze(&self) -> Result<Analysis> {
        self.analyze_as(&self.settings)
    }

    fn analyze_as(&self, settings: &Settings) -> Result<Analysis> {
        if self.holds_scenarios() {
            return Err(Error::input(
                "written scenarios have no effects to estimate. Name their scenarios.jsonl in a personality study, and run that.",
            ));
        }
        let mut analysis =
            planned::analyze(&self.table, settings, &self.facts, self.plan.as_ref())?;
        analysis.notes.splice(..0, self.notes.iter().cloned());
        judged::mark_added(&mut analysis, &self.runs, self.rows_awaiting_judge);
        Ok(analysis)
    }

    pub(crate) fn holds_scenarios(&self) -> bool {
        self.runs
            .iter()
            .any(|run| run.revision.study.writes_scenarios())
    }

    fn add_run(&mut self, run: Run) -> Result<()> {
        let study = &run.revision.study;
        match self.runs.first() {
            None => {}
            Some(first) if study.analysis_settings() != self.settings => {
                log::warn!(
                    "{} has other [analysis] settings than {}, whose settings are used.",
                    run.folder.display(),
                    first.folder.display()
                );
            }
            Some(_) => {}
        }
        self.facts.judge_is_subject |= study.judge_is_subject();
        self.facts.extended_after_analysis |= run.revision.after_analysis;
        self.note_plan(study);
        let mut added_judges = run.added.keys.steps.values().map(|step| &step.judge);
        self.facts.judge_is_subject |= added_judges.any(|judge| study.subjects().contains(judge));
        let first_row = self.table.len();
        let planned = run.store.plan()?.into_iter();
        pipeline::in_order(
            planned.map(|planned| run.unparsed_block(planned)),
            UnparsedBlock::bytes,
            |block| Ok(BlockRows::of(&block.parse()?, study)),
            |block| {
                self.add_block(block);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        self.runs.push(run);
        self.run_rows.push(first_row..self.table.len());
        Ok(())
    }

    /// The first study gives the settings and the plan.
    fn note_plan(&mut self, study: &Study) {
        match &mut self.plan {
            Some(plan) => plan.note_pooled(study),
            None => {
                (self.settings, self.facts.seed) = (study.analysis_settings(), study.seed);
                self.plan = Some(planned::Plan::of(study));
            }
        }
    }

    fn add_block(&mut self, block: BlockRows) {
        *self.facts.planned_trials.get_or_insert(0) += block.planned;
        self.rows_awaiting_judge += block.awaiting_judge;
        let is_first_runs = self.runs.is_empty();
        if let Some(plan) = &mut self.plan
            && is_first_runs
            && block.rows.len() < block.planned
        {
            plan.note_open_repeat(block.repeat);
        }
        for (model, version) in block.versions {
            let versions = self.facts.model_versions.entry(model).or_default();
            if let Err(place) = versions.binary_search(&version) {
                versions.insert(place, version);
            }
        }
        block.rows.into_iter().for_each(|row| self.table.push(row));
    }

    fn add_file(
        &mut self,
        path: &Path,
        columns: &Columns,
        schemas: &mut Vec<Schema>,
    ) -> Result<()> {
        // A run's own rows are read as that run meant them.
        let folder = path.with_file_name("");
        if path.ends_with(ROWS_FILE)
            && folder.join(journal::FILE).is_file()
            && let Ok(run) = Run::open(&folder)
        {
            self.note_plan(&run.revision.study);
            describe(&run, schemas);
        }
        let known: Vec<&str> = [row::TRIAL_COLUMNS, KNOWN_COLUMNS]
            .into_iter()
            .flat_map(str::split_whitespace)
            .chain(spillover_tasks::coding::METRICS)
            .chain(columns.names())
            .collect();
        for row in spillover_tables::read(path, &known)? {
            let row = row?;
            // A level is a name: `None` is no gap, and `1.10` is not `1.1`.
            let as_typed = |name: &str| Some((name.to_owned(), row.get(name)?.clone()));
            let levels: Vec<_> = columns.names().filter_map(as_typed).collect();
            let mut cells = row.into_typed_map()?;
            cells.extend(levels);
            self.table.push(cells);
        }
        Ok(())
    }
}

/// Adds what a run's columns mean. The first run of each protocol says it, with any run's added measures.
fn describe(run: &Run, schemas: &mut Vec<Schema>) {
    let study = &run.revision.study;
    // Journal format 1 stored no schema, and needs none but for added measures.
    let of_paper = study.protocol.keys().analysis.map(PaperAnalysis::schema);
    let own = study
        .schema
        .clone()
        .or(of_paper.filter(|_| !run.added.is_empty()));
    let name = study.protocol.name();
    schemas.extend(own.filter(|_| schemas.iter().all(|known| known.protocol != name)));
    if let Some(schema) = schemas.iter_mut().find(|known| known.protocol == name) {
        run.added.describe_in(schema);
    }
}
