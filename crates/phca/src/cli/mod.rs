//! The command line: one file a command, each a thin shell over the library.

mod analyze;
mod answer;
mod belief;
mod check;
mod checkpoint;
mod choice;
mod columns;
mod compile;
mod completions;
mod console;
mod draw;
mod each;
mod evaluate;
mod explain;
mod export;
mod fit;
mod follow;
mod import;
mod init;
mod input;
mod live;
mod livingstone;
mod model;
mod number;
mod order;
mod overwrite;
mod progress;
mod quiet;
mod recorded;
mod recover;
mod report;
mod rows;
#[cfg(feature = "serve")]
mod serve;
mod signals;
mod simulate;
mod table;
mod track;
mod work;

use std::ffi::OsString;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use crate::{ErrorKind, Result};

/// The exit status for a model that falls short of `evaluate --require`.
const UNMET: u8 = 1;
/// The exit status for input that was refused.
const BAD_INPUT: u8 = 2;

/// Tells what is wrong with a machine, and since when
#[derive(Parser)]
#[command(
    name = "phca",
    version,
    after_help = "To begin, run `phca init`. It writes a model and a log to try."
)]
enum Command {
    Check(check::Args),
    Track(track::Args),
    Belief(belief::Args),
    Explain(explain::Args),
    Recover(recover::Args),
    Report(report::Args),
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    Columns(columns::Args),
    Rows(rows::Args),
    Fit(fit::Args),
    Evaluate(evaluate::Args),
    Draw(draw::Args),
    Analyze(analyze::Args),
    Simulate(simulate::Args),
    Compile(compile::Args),
    Export(export::Args),
    Import(import::Args),
    Livingstone(livingstone::Args),
    Init(init::Args),
    Completions(completions::Args),
}

/// Runs the command that `arguments` name, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = match Command::command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(usage) => {
            // Help and the version come this way too, and may go to a closed pipe.
            let _ = usage.print();
            return if usage.use_stderr() { BAD_INPUT } else { 0 };
        }
    };
    match dispatch(&matches) {
        Ok(status) => status,
        Err(error) if console::is_closed(&error) => 0,
        Err(error) => {
            console::complain(&error.to_string());
            BAD_INPUT
        }
    }
}

fn dispatch(matches: &ArgMatches) -> Result<u8> {
    let command = Command::from_arg_matches(matches)
        .map_err(|usage| ErrorKind::Usage.error(usage.to_string()))?;
    matches.subcommand().map_or(Ok(()), |(_, arguments)| overwrite::refuse(arguments))?;
    match command {
        Command::Check(args) => check::run(args),
        Command::Track(args) => track::run(args),
        Command::Belief(args) => belief::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Recover(args) => recover::run(args),
        Command::Report(args) => report::run(args),
        #[cfg(feature = "serve")]
        Command::Serve(args) => serve::run(args),
        Command::Columns(args) => columns::run(args),
        Command::Rows(args) => rows::run(args),
        Command::Fit(args) => fit::run(args),
        Command::Evaluate(args) => {
            return evaluate::run(args).map(|met| if met { 0 } else { UNMET });
        }
        Command::Draw(args) => draw::run(args),
        Command::Analyze(args) => analyze::run(args),
        Command::Simulate(args) => simulate::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Export(args) => export::run(args),
        Command::Import(args) => import::run(args),
        Command::Livingstone(args) => livingstone::run(args),
        Command::Init(args) => init::run(args),
        Command::Completions(args) => completions::run(args),
    }
    .map(|()| 0)
}
