//! A flat filter for small plants: one table over whole markings, with nothing factored or merged.
//!
//! It uses only the model's own definitions of stepping and weighing, so that it can judge the
//! estimators.

mod filter;
mod mechanisms;
mod plant;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use phca_model::{Model, Row, Scoring};
use phca_telemetry::{Log, LogSource, ReadOptions};

use filter::Filter;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Print each fault's and hazard's probability at each row, as CSV
#[derive(Parser)]
struct Args {
    /// A .phca file, which may import only the standard library
    model: PathBuf,

    /// The log. Without one, only the header is printed
    log: Option<PathBuf>,

    /// Score by consistency, whatever the model says
    #[arg(long)]
    consistency: bool,

    /// Drop a marking whose probability is below this
    #[arg(long, value_name = "P", default_value_t = 1e-20)]
    floor: f64,

    /// Write the probability that each fault is present at the last row, and began at each step
    #[arg(long, value_name = "FILE")]
    onsets: Option<PathBuf>,

    /// Write the log of the total weight at the last row
    #[arg(long, value_name = "FILE")]
    log_weight: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::from(2)
}

fn run(args: &Args) -> Result<()> {
    let name = args.model.display().to_string();
    let text = fs::read_to_string(&args.model).map_err(|cause| format!("{name}: {cause}"))?;
    let mut model = phca_language::language::parse(&name, &text)?;
    if args.consistency {
        model.scoring = Scoring::Consistency;
    }
    let faults = filter::faults(&model).into_iter().map(|id| model.locations[id].name.as_str());
    let faults: Vec<_> = faults.collect();
    let hazards = model.hazards.iter().map(|hazard| hazard.name.as_str());
    let names: Vec<_> = faults.iter().copied().chain(hazards).collect();
    let Some(log) = &args.log else { return write(io::stdout(), &names, &[]) };

    let name = log.display().to_string();
    let file = File::open(log).map_err(|cause| format!("{name}: {cause}"))?;
    let mut filter = Filter::new(&model, args.floor, args.onsets.is_some())?;
    let rows = read(&model, LogSource::new(&name, file))?;
    let marginals: Vec<_> = rows.iter().map(|row| filter.step(row)).collect::<Result<_>>()?;
    write(io::stdout(), &names, &marginals)?;
    if let Some(path) = &args.log_weight {
        fs::write(path, format!("{}\n", filter.log_weight))?;
    }
    if let Some(path) = &args.onsets {
        write(File::create(path)?, &faults, &filter.onsets()?)?;
    }
    Ok(())
}

fn read(model: &Model, source: LogSource) -> Result<Vec<Row>> {
    let mut log = Log::open(model, vec![source], &ReadOptions::default())?;
    let (mut row, mut rows) = (Row::new(model), Vec::new());
    while log.read(&mut row)? {
        rows.push(row.clone());
    }
    Ok(rows)
}

/// Writes a line for each step, to nine decimals.
fn write(output: impl Write, names: &[&str], lines: &[Vec<f64>]) -> Result<()> {
    let mut table = csv::Writer::from_writer(output);
    table.write_record(["step"].iter().chain(names))?;
    for (step, line) in lines.iter().enumerate() {
        let cells = line.iter().map(|probability| ((probability * 1e9).round() / 1e9).to_string());
        table.write_record([step.to_string()].into_iter().chain(cells))?;
    }
    Ok(table.flush()?)
}
