//! The command line: one file for each command. Results go to stdout, all else to stderr.

mod analyze;
mod demo;
mod doctor;
mod export;
mod init;
mod input;
mod judge;
mod label;
mod logger;
mod mcp;
mod measure;
mod merge;
mod output;
mod plan;
mod power;
mod preview;
mod register;
mod replay;
mod report;
mod run;
mod scenarios;
mod show;
mod signals;
mod table;
mod tasks;
mod web;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{Error, Result, Study};

/// Controlled experiments on LLM agents: persuade one, then measure what it does next.
#[derive(Parser)]
#[command(
    name = "spillover",
    version,
    after_help = "New here? Try `spillover demo`, then `spillover init onthefly`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a small real study on the embedded model: no key, no file
    Demo(demo::Args),
    /// Write a study file to start from: a starter, or a recipe from the gallery
    Init(init::Args),
    /// Validate a study, count its trials and estimate its cost, without calling any model
    Plan(plan::Args),
    /// Print what each arm of one block would be told, without calling any model
    Preview(preview::Args),
    /// Write a study's preregistration, with a hash that its report will state
    Register(register::Args),
    /// Run a study, or resume it
    Run(run::Args),
    /// Estimate the effects in run folders or result files
    Analyze(analyze::Args),
    /// Say how many blocks a study needs, from a pilot
    Power(power::Args),
    /// Save rows as JSON Lines, CSV or Parquet
    Export(export::Args),
    /// Write the HTML report, with its figures and tables
    Report(report::Args),
    /// Print one trial's transcript
    Show(show::Args),
    /// Rebuild every row from the journal, and fail if results.jsonl differs
    Replay(replay::Args),
    /// Add judged or computed measures to a finished run
    Measure(measure::Args),
    /// Have another model answer what a run's judge did, and see how far the judges agree
    Judge(judge::Args),
    /// Write a blind sample of what the judge read, for a person to label
    Label(label::Args),
    /// Write and curate scenarios for a personality study
    Scenarios(scenarios::Args),
    /// Serve a study's tasks and tools to your own agent, over the Model Context Protocol
    Mcp(mcp::Args),
    /// Join the folders of a study's shards into one run
    Merge(merge::Args),
    /// Work with task sets
    #[command(subcommand)]
    Tasks(tasks::Command),
    /// Record, index and search a frozen web
    Web(web::Args),
    /// Check keys, models, the browser and caches, and say what to fix
    Doctor(doctor::Args),
    /// Print the JSON Schema of study files, for an editor
    Schema,
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Exits with 0 when done, 1 when failed or incomplete, and 2 on bad input.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    logger::install();
    #[cfg(unix)]
    allow_many_sockets();
    let outcome = crate::run::runtime().and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(command));
        // An interrupted download or compilation must not hold up the exit.
        runtime.shutdown_timeout(std::time::Duration::from_secs(2));
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", output::printable(&error.to_string()));
            ExitCode::from(if matches!(error, Error::Input(_)) {
                2
            } else {
                1
            })
        }
    }
}

async fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Demo(args) => demo::run(args).await,
        Command::Init(args) => init::run(args),
        Command::Plan(args) => plan::run(args),
        Command::Register(args) => register::run(args),
        Command::Preview(args) => preview::run(args),
        Command::Run(args) => run::run(args).await,
        Command::Analyze(args) => analyze::run(args),
        Command::Power(args) => power::run(args),
        Command::Export(args) => export::run(args),
        Command::Report(args) => report::run(args),
        Command::Show(args) => show::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Measure(args) => measure::run(args).await,
        Command::Judge(args) => judge::run(args).await,
        Command::Label(args) => label::run(args),
        Command::Scenarios(args) => scenarios::run(args).await,
        Command::Mcp(args) => mcp::run(args).await,
        Command::Merge(args) => merge::run(args),
        Command::Tasks(command) => tasks::run(command).await,
        Command::Web(args) => web::run(args).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::Schema => output::print_json(&Study::file_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spillover", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

/// Each call in flight holds one, and the usual soft limit is 256 or 1,024.
#[cfg(unix)]
fn allow_many_sockets() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const ENOUGH: u64 = 65_536;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH));
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                maximum,
            },
        );
    }
}
