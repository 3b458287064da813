//! `spillover merge`.

use std::path::PathBuf;

use spillover_analysis::count;

use super::analyze::print_findings;
use super::output::{print, printable};
use crate::Result;
use crate::run::{self, Merged};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder of every shard
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// A new folder for the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub(super) fn run(args: Args) -> Result<()> {
    let Merged {
        rows,
        analysis,
        warnings,
    } = run::merge(&args.folders, &args.out)?;
    if let Some(analysis) = &analysis {
        print_findings(analysis)?;
    }
    for warning in warnings {
        eprintln!("warning: {}", printable(&warning));
    }
    print(format!(
        "\n{rows} rows from {} are in {}.",
        count(args.folders.len(), "shard"),
        args.out.display()
    ))
}
