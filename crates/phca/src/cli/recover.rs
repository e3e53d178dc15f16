//! `phca recover`.

use std::path::{Path, PathBuf};

use super::choice::choice;
use super::model::ModelArgs;
use super::table::Table;
use super::{console, input};
use crate::analysis::Recording;
use crate::model::{SignalKind, Value};
use crate::output::Format;
use crate::recovery::{
    RecoverOptions, Recovery, RecoveryStatus, Values, recover, recover_after, to_json,
};
use crate::{Model, Result, Row};

/// Find the cheapest commands that reach a goal. Nothing is sent
///
/// It starts from the diagnosis at the end of the log. If no one procedure is sure to work, it
/// suggests a test first, or says what the procedure assumes.
///
/// Example: phca recover camera.phca camera.csv --goal 'image == valid'
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The log so far, or - for standard input. Several are merged by time [default: begin from the
    /// model's start]
    #[arg(value_name = "LOG", value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// What must become true: a condition, or a goal that the model names [default: its only goal]
    #[arg(long, value_name = "CONDITION")]
    goal: Option<String>,

    /// A condition that must be false at every step on the way. May be repeated
    #[arg(long, value_name = "CONDITION")]
    avoid: Vec<String>,

    /// How the answer is written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    /// Also write a log of the commands so far and the advised ones, for `simulate --commands`
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,

    /// Limit the search, counted in the solver's calls and conflicts. The default takes some
    /// seconds [default: 2000000]
    #[arg(long, value_name = "N")]
    max_work: Option<u64>,

    #[command(flatten)]
    input: input::Args,
}

pub fn run(args: Args) -> Result<()> {
    let plan = args.model.compile()?;
    let model = plan.model();
    let options = RecoverOptions { goal: args.goal, avoid: args.avoid, max_work: args.max_work };
    let mut recording = Recording::new(model, "");
    let recovery = if args.logs.is_empty() {
        recover(&plan, None, &options)?
    } else {
        let keep = |row: &Row| args.output.iter().for_each(|_| recording.push(row, ""));
        let log = args.input.open(model, &args.logs)?;
        recover_after(&plan, log, &options, keep, |note| console::note(&note))?
    };
    if let Some(path) = &args.output {
        write_log(path, model, &recording, &recovery)?;
    }
    console::print(&render(&recovery, args.format))
}

pub fn render(recovery: &Recovery, format: Format) -> String {
    match format {
        Format::Text => recovery.to_string(),
        Format::Json => to_json(recovery) + "\n",
    }
}

/// Writes the commands from step 0, and one more row in which the goal holds. After a test it
/// follows the likeliest outcome.
fn write_log(path: &Path, model: &Model, past: &Recording, recovery: &Recovery) -> Result<()> {
    if recovery.status != RecoveryStatus::Found {
        console::warn(&format!("there are no commands, so {} is not written", path.display()));
        return Ok(());
    } else if !recovery.branches.is_empty() {
        console::note(&format!("{} follows the test's likeliest outcome", path.display()));
    }
    let mut commands: Vec<_> = (0..model.signals.len()).collect();
    commands.retain(|&id| matches!(model.signals[id].kind, SignalKind::Command { .. }));
    let mut table = Table::create(Some(path), model)?;
    table.write_header(model, &commands)?;
    let mut write = |step: usize, row: &Row| table.write_row(model, &commands, step as u64, row);
    past.replay(0..past.len(), &mut write)?;
    let courses =
        std::iter::successors(Some(recovery), |own| Some(&own.branches.first()?.recovery));
    let last = Values::new();
    for (step, sent) in (past.len()..).zip(courses.flat_map(|own| &own.steps).chain([&last])) {
        let mut row = Row::new(model);
        for (id, value) in
            sent.iter().filter_map(|(name, value)| Some((model.signal(name)?, value)))
        {
            let values = model.values(model.signals[id].variable);
            row.set(id, values.iter().position(|own| own == value).map(|at| at as Value));
        }
        write(step, &row)?;
    }
    table.finish()
}
