//! `phca simulate`.

use std::path::PathBuf;

use super::model::ModelArgs;
use super::progress::Progress;
use super::table::Table;
use super::{console, input};
use crate::model::{Quantity, SignalKind};
use crate::simulation::{DEFAULT_COMMAND_RATE, Injection, SimulationOptions, Simulator, Truth};
use crate::telemetry::Log;
use crate::{ErrorKind, Model, Result, Row};

/// How many rows are written when nothing says how many.
const DEFAULT_STEPS: u64 = 100;

/// Simulate a model, and print the log that it makes
///
/// Example: phca simulate camera.phca --steps 20 --inject battery.Low@10
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// How many rows to write [default: 100, or as many as --commands has]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,

    /// The same seed gives the same log
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    /// Make a fault or mode begin at a step, or as soon after as the model allows, as in
    /// battery.Low@10. May be repeated
    #[arg(long, value_name = "LOCATION@STEP", value_parser = injection)]
    inject: Vec<(String, u64)>,

    /// Let no fault begin by chance. Injected faults, and those that the rules force, still do
    #[arg(long)]
    no_random_faults: bool,

    /// Send the commands in this log, not random ones
    #[arg(long, value_name = "LOG", value_hint = clap::ValueHint::FilePath)]
    commands: Option<PathBuf>,

    /// How many random commands are sent in a step, on average
    #[arg(long, value_name = "RATE", default_value_t = DEFAULT_COMMAND_RATE)]
    #[arg(conflicts_with = "commands")]
    command_rate: f64,

    /// Write the log to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write what really happened to this file: the faults that began at each step, and the real
    /// history's log weight
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
}

fn injection(text: &str) -> std::result::Result<(String, u64), &'static str> {
    let parts =
        text.rsplit_once('@').and_then(|(name, step)| Some((name.into(), step.parse().ok()?)));
    parts.ok_or("write it as `battery.Low@20`")
}

pub fn run(args: Args) -> Result<()> {
    let plan = args.model.compile()?;
    let model = plan.model();
    let steps = args.steps.or(args.commands.is_none().then_some(DEFAULT_STEPS));
    args.refuse_slips(steps)?;
    let options = SimulationOptions {
        seed: args.seed,
        command_rate: args.command_rate,
        injections: args.inject.clone(),
        random_faults: !args.no_random_faults,
    };
    let mut simulator = Simulator::new(&plan, options)?;
    for column in simulator.unmade_columns() {
        console::warn(&format!(
            "the column `{column}` is not simulated, so the numbers that depend on it count for nothing; declare it as a `number`"
        ));
    }
    let mut script = args.commands.as_ref().map(|path| Script::open(model, path)).transpose()?;
    let mut log = Table::create(args.output.as_deref(), model)?;
    let signals: Vec<_> = (0..model.signals.len()).collect();
    log.write_header(model, &signals)?;
    let mut truth = None;
    if let Some(path) = &args.truth {
        let (table, _) = truth.insert((Table::create(Some(path), model)?, Truth::new(&plan)));
        table.write(["step", "log_weight", "new_faults"])?;
    }
    let progress = Progress::new(steps.filter(|_| args.output.is_some()));
    for step in 0..steps.unwrap_or(u64::MAX) {
        let scripted = script.as_mut().map(Script::advance).transpose()?;
        if scripted == Some(false) && steps.is_none() {
            break;
        }
        let row = simulator.step(script.as_ref().map(|script| &script.row))?.clone();
        log.write_row(model, &signals, step, &row)?;
        if let Some((table, truth)) = &mut truth {
            let weight = format!("{:.6}", truth.step(simulator.marking(), &row));
            let faults = simulator.new_faults().iter().map(|&id| model.locations[id].name.as_str());
            table.write([&*step.to_string(), &weight, &faults.collect::<Vec<_>>().join(" ")])?;
        }
        progress.advance(1);
    }
    drop(progress);
    log.finish()?;
    truth.map_or(Ok(()), |(table, _)| table.finish())?;
    simulator.injections().iter().for_each(|injection| warn_if_late(model, injection));
    Ok(())
}

impl Args {
    fn refuse_slips(&self, steps: Option<u64>) -> Result<()> {
        if let Some((name, step)) =
            self.inject.iter().find(|(_, step)| steps.is_some_and(|n| *step >= n))
        {
            return Err(ErrorKind::Usage
                .error(format!("`{name}@{step}` is past the log's end: raise --steps")));
        }
        Ok(())
    }
}

fn warn_if_late(model: &Model, &Injection { location, due, marked, .. }: &Injection) {
    let name = &model.locations[location].name;
    match marked {
        Some(step) if step == due => {}
        Some(step) => {
            console::warn(&format!("`{name}` began at step {step}: no rule led to it at {due}"))
        }
        None => {
            console::warn(&format!("`{name}` never began: no rule led to it from step {due} on"))
        }
    }
}

/// Commands from a log.
struct Script {
    log: Log<'static>,
    /// Each command's place among the whole model's signals.
    signals: Vec<usize>,
    read: Row,
    row: Row,
}

impl Script {
    fn open(model: &Model, path: &PathBuf) -> Result<Self> {
        let mut signals: Vec<_> = (0..model.signals.len()).collect();
        signals.retain(|&id| matches!(model.signals[id].kind, SignalKind::Command { .. }));
        let command = |&id: &usize| {
            let mut command = model.signals[id].clone();
            // It cannot be worked out from readings that are yet to be made.
            command.sampling.source.take_if(|source| {
                let mut reads = false;
                source.walk(&mut |inner| reads |= matches!(inner, Quantity::Signal(_)));
                reads
            });
            command
        };
        let commands = signals.iter().map(command).collect();
        let commanded = Model { signals: commands, ..model.clone() };
        let log = input::Args::default().open(&commanded, std::slice::from_ref(path))?;
        Ok(Self { log, signals, read: Row::new(&commanded), row: Row::new(model) })
    }

    /// Takes the next row's commands. Past the log's end there are none, and it gives false.
    fn advance(&mut self) -> Result<bool> {
        let more = self.log.read(&mut self.read);
        self.log.take_notes().iter().for_each(|note| console::note(note));
        let more = more?;
        for (index, &signal) in self.signals.iter().enumerate() {
            self.row.set(signal, self.read.get(index).filter(|_| more));
        }
        Ok(more)
    }
}
