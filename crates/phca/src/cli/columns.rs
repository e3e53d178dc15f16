//! `phca columns`

use std::io::{self, Write};
use std::path::PathBuf;

use super::choice::choice;
use super::{console, input};
use crate::Result;
use crate::error::printable;
use crate::output::Format;
use crate::telemetry::{ColumnSummary, LogSummary};

/// Longer names push their own line's figures aside, and not every line's.
const NAME_WIDTH: usize = 60;

/// List a log's columns, with their rates and ranges, to start a model from
#[derive(clap::Args)]
pub struct Args {
    /// The logs' files, or - for standard input
    #[arg(value_name = "LOG", required = true, value_hint = clap::ValueHint::FilePath)]
    logs: Vec<PathBuf>,

    /// How the lists are written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,

    #[command(flatten)]
    input: input::Args,
}

#[derive(serde::Serialize)]
struct Line<'a> {
    log: &'a str,
    #[serde(flatten)]
    summary: &'a LogSummary,
}

pub fn run(args: Args) -> Result<()> {
    for (index, path) in args.logs.iter().enumerate() {
        let source = input::source(path, None)?;
        let log = source.name().to_owned();
        let summary = LogSummary::of(source, &args.input.options())?;
        summary.notes.iter().for_each(|note| console::note(note));
        let mut text = Vec::from(if index > 0 && args.format == Format::Text { "\n" } else { "" });
        let written = match args.format {
            Format::Text => write_table(&mut text, &log, &summary),
            Format::Json => {
                serde_json::to_writer(&mut text, &Line { log: &log, summary: &summary })
                    .map_err(io::Error::from)
                    .and_then(|()| writeln!(text))
            }
        };
        written.map_err(|cause| crate::Error::io(&log, &cause))?;
        console::print(&String::from_utf8_lossy(&text))?;
    }
    Ok(())
}

fn write_table(out: &mut impl Write, log: &str, summary: &LogSummary) -> io::Result<()> {
    let line = |text: &str| printable(text).replace('\n', " ");
    let count = summary.records;
    write!(out, "{}: {count} {}", line(log), if count == 1 { "record" } else { "records" })?;
    match &summary.time {
        Some(time) => {
            writeln!(out, " over {} s", time.seconds)?;
            writeln!(
                out,
                "time: `{}`, from {} to {}",
                line(&time.column),
                line(&time.first),
                line(&time.last)
            )?;
        }
        None => writeln!(out, ", with no time")?,
    }
    let widths = summary.columns.iter().map(|column| column.name.chars().count());
    let width = widths.max().unwrap_or(0).clamp("column".len(), NAME_WIDTH);
    writeln!(out, "\n{:width$}  {:>8}  {:>10}  range", "column", "values", "rate")?;
    for column in &summary.columns {
        let rate = column.rate.map_or(String::new(), |rate| format!("{} Hz", rounded(rate, 3)));
        let (name, range) = (line(&column.name), line(&range(column)));
        writeln!(
            out,
            "{}",
            format!("{name:width$}  {:>8}  {rate:>10}  {range}", column.count).trim_end()
        )?;
    }
    Ok(())
}

fn range(column: &ColumnSummary) -> String {
    let numbers = column.lowest.zip(column.highest).map(|(lowest, highest)| {
        let start =
            if lowest == highest { String::new() } else { format!("{} to ", rounded(lowest, 7)) };
        format!("{start}{} {}", rounded(highest, 7), column.units.join(" or "))
            .trim_end()
            .to_owned()
    });
    let more = column.more_words.then(|| "...".to_owned());
    numbers
        .into_iter()
        .chain(column.words.iter().cloned())
        .chain(more)
        .collect::<Vec<_>>()
        .join(", ")
}

/// A number to so many significant digits, with an exponent only if it is huge or tiny.
fn rounded(number: f64, digits: usize) -> String {
    let short: f64 = format!("{number:.*e}", digits - 1).parse().unwrap_or(number);
    match number.abs() {
        size if size < 1e15 && number.fract() == 0.0 => number.to_string(),
        1e-4..1e15 => short.to_string(),
        _ => format!("{short:e}"),
    }
}
