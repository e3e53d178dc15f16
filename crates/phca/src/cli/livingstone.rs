//! `phca livingstone`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::choice::choice;
use super::console;
use super::model::ModelArgs;
use crate::error::printable;
use crate::output::{Format, Printer};
use crate::scenario::{Params, Reply, Script};
use crate::{Diagnostic, Error, ErrorKind, Place, Result, TrackOptions, store};

/// The longest line of a script, in bytes.
const LONGEST_LINE: u64 = 1 << 20;

/// Run a Livingstone 2 scenario script
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,

    /// The script; `-` or nothing reads standard input, with a prompt on a terminal
    #[arg(value_hint = clap::ValueHint::FilePath)]
    script: Option<PathBuf>,

    /// The most candidates in a report [default: from the model's .params, else 5]
    #[arg(long, value_name = "K")]
    best: Option<NonZeroUsize>,

    /// How reports are written
    #[arg(long, default_value = "text", value_parser = choice::<Format>())]
    format: Format,
}

pub fn run(args: Args) -> Result<()> {
    let plan = args.model.compile()?;
    console::complain(&Diagnostic::render(&plan.model().warnings, &plan.model().sources));
    let params = store::sibling(&args.model.model, "params")?;
    let params = params.as_ref().map(Params::read).transpose()?.unwrap_or_default();
    params.warnings.iter().for_each(|warning| console::warn(warning));
    let best = args.best.map(NonZeroUsize::get).or(params.best);
    let mut script = Script::new(&plan, TrackOptions { best, ..TrackOptions::histories() })?;

    let path = args.script.filter(|path| path.as_os_str() != "-");
    let name = path.as_ref().map_or("standard input".into(), |path| path.display().to_string());
    let unreadable = |cause: io::Error| Error::io(&name, &cause);
    let prompt = path.is_none() && io::stdin().is_terminal();
    let input: Box<dyn Read> = match &path {
        Some(path) => Box::new(File::open(path).map_err(unreadable)?),
        None => Box::new(io::stdin()),
    };
    let mut input = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(input));
    let mut printer = Printer::new(args.format).colour(console::colour());
    let (mut line, mut number) = (Vec::new(), 0_u64);
    loop {
        if prompt {
            // A prompt that cannot be shown is no reason to stop.
            let _ = io::stderr().write_all(b"phca> ");
        }
        line.clear();
        match (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(unreadable)? {
            0 => return Ok(()),
            length if length as u64 == LONGEST_LINE => {
                let number = number + 1;
                return Err(ErrorKind::Log
                    .error("the line is longer than 1 MB")
                    .at(Place::line(&name, number)));
            }
            _ => {}
        }
        let text = String::from_utf8_lossy(&line);
        // Old Macs end lines with a carriage return alone.
        for command in text.trim_end().split('\r') {
            number += 1;
            let stuck =
                |_: &Error| console::warn(&format!("{name}:{number}: the script stops here"));
            match script.run(command).inspect_err(stuck)? {
                Reply::Nothing => {}
                Reply::Report(report) => console::print(&printer.render(&report))?,
                // Standard output holds only reports when a program reads it.
                Reply::Note(note) if args.format == Format::Json => {
                    console::complain(&printable(&note))
                }
                Reply::Note(note) => console::print(&printable(&note))?,
                Reply::Warning(cause) => console::warn(&format!("{name}:{number}: {cause}")),
                Reply::Quit => return Ok(()),
            }
        }
    }
}
