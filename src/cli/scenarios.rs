//! `spillover scenarios`.

use std::path::PathBuf;

use spillover_analysis::count;

use super::output::{print, table};
use super::run::{conclude, default_folder, execute};
use crate::results::{SCENARIOS_FILE, curate};
use crate::study::dialogue::Difficulty;
use crate::study::{Design, Shard};
use crate::{Error, Experiment, Result, Study, journal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file that names the models and goals. `spillover init scenarios` writes one
    #[arg(value_name = "FILE")]
    study: PathBuf,
    /// The folder for the journal and the scenarios [default: runs/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Try again even the scenarios that have failed in three runs
    #[arg(long)]
    retry_failed: bool,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let study = Study::load(&args.study)?;
    let Design::Scenarios(design) = study.design.clone() else {
        return Err(Error::Input(format!(
            "{} has protocol = \"{}\", not \"scenarios\". `spillover init scenarios` writes a file to start from.",
            args.study.display(),
            study.protocol
        )));
    };
    let folder = args
        .out
        .unwrap_or_else(|| default_folder(&study.name, Shard::WHOLE));
    let path = folder.join(SCENARIOS_FILE);
    if path.exists() && !folder.join(journal::FILE).exists() {
        return Err(Error::Input(format!(
            "{} exists already, and would be overwritten. Choose another folder with --out.",
            path.display()
        )));
    }
    let outcome = execute(Experiment::new(study, &folder).retry_failed(args.retry_failed)).await?;
    // A bank curated from some of the candidates would look finished.
    if !outcome.is_complete() {
        return conclude(&outcome, &folder);
    }

    let shelves = curate(&folder, &design)?;
    let every_shelf = design
        .categories
        .iter()
        .flat_map(|category| Difficulty::ALL.map(|level| (category.clone(), level)));
    let (mut lines, mut kept, mut empty) = (Vec::new(), 0, 0);
    for key in every_shelf {
        let counts = shelves.get(&key).map_or([0; 3], |shelf| {
            [shelf.written, shelf.passed, shelf.kept.len()]
        });
        (kept, empty) = (kept + counts[2], empty + usize::from(counts[2] == 0));
        lines.push(
            [key.0, key.1.to_string()]
                .into_iter()
                .chain(counts.map(|count| count.to_string()))
                .collect(),
        );
    }
    print(table(
        &["category", "difficulty", "written", "passed", "kept"],
        2,
        lines,
    ))?;
    conclude(&outcome, &folder)?;
    let advice = "Lower `min_score`, which costs nothing, or raise `repeats`, and run the same command again.";
    if kept == 0 {
        return Err(Error::Failed(format!("no scenario passed. {advice}")));
    }
    if empty > 0 {
        eprintln!(
            "warning: there is no scenario for {} of the table. {advice}",
            count(empty, "row")
        );
    }
    print(format!(
        "Kept {kept} in {}. Name that file as `scenarios` in a personality study.",
        path.display()
    ))
}
