//! `phca livingstone`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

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
/// The most scripts that may be open, each loaded by the one before.
const DEEPEST: usize = 32;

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
    let params = store::sibling(&store::locate(&args.model.model), "params")?;
    let params = params.as_ref().map(Params::read).transpose()?.unwrap_or_default();
    params.warnings.iter().for_each(|warning| console::warn(warning));
    let best = args.best.map(NonZeroUsize::get).or(params.best);
    let script = Script::new(&plan, TrackOptions { best, ..TrackOptions::histories() })?;

    let printer = Printer::new(args.format).colour(console::colour());
    let path = args.script.filter(|path| path.as_os_str() != "-");
    Session { script, printer, format: args.format, depth: 0 }.run(path.as_deref())
}

struct Session {
    script: Script,
    printer: Printer,
    format: Format,
    /// How many `load-scenario` lines are being run.
    depth: usize,
}

impl Session {
    /// Runs a file, or standard input. As in L2, `quit` ends only the file that it stands in.
    fn run(&mut self, path: Option<&Path>) -> Result<()> {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let unreadable = |cause: io::Error| Error::io(&name, &cause);
        let prompt = path.is_none() && io::stdin().is_terminal();
        let input: Box<dyn Read> = match path {
            Some(path) => Box::new(File::open(path).map_err(unreadable)?),
            None => Box::new(io::stdin()),
        };
        let mut input =
            BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(input));
        let (mut line, mut number) = (Vec::new(), 0_u64);
        loop {
            if prompt {
                // A prompt that cannot be shown is no reason to stop.
                let _ = io::stderr().write_all(b"phca> ");
            }
            line.clear();
            match (&mut input)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .map_err(unreadable)?
            {
                0 => return Ok(()),
                length if length as u64 == LONGEST_LINE => {
                    let error = ErrorKind::Log.error("the line is longer than 1 MB");
                    return Err(error.at(Place::line(&name, number + 1)));
                }
                _ => {}
            }
            // Old Macs end lines with a carriage return alone.
            for command in String::from_utf8_lossy(&line).trim_end().split('\r') {
                number += 1;
                let place = Place::line(&name, number);
                let stuck = |_: &Error| console::warn(&format!("{place}: the script stops here"));
                let reply = match self.script.run(command).inspect_err(stuck)? {
                    Reply::Load(file) => self.load(&file, path)?,
                    reply => reply,
                };
                match reply {
                    Reply::Quit => return Ok(()),
                    Reply::Refusal(cause) if !prompt => {
                        return Err(ErrorKind::Log.error(cause).at(place));
                    }
                    reply => self.show(reply, &place)?,
                }
            }
        }
    }

    /// Runs a script that is in the working folder, as L2 has it, or else beside the one that names it.
    fn load(&mut self, file: &str, from: Option<&Path>) -> Result<Reply> {
        let beside = from.and_then(Path::parent).map(|folder| folder.join(file));
        let Some(path) = [file.into()].into_iter().chain(beside).find(|path| path.is_file()) else {
            return Ok(Reply::Refusal(format!("there is no script `{file}`")));
        };
        if self.depth == DEEPEST {
            return Ok(Reply::Refusal(format!(
                "scripts load one another more than {DEEPEST} deep"
            )));
        }
        self.depth += 1;
        self.run(Some(&path))?;
        self.depth -= 1;
        Ok(Reply::Nothing)
    }

    fn show(&mut self, reply: Reply, place: &Place) -> Result<()> {
        match reply {
            Reply::Report(report) => console::print(&self.printer.render(&report))?,
            Reply::Recovery(recovery) => {
                console::print(&super::recover::render(&recovery, self.format))?
            }
            // Standard output holds only reports when a program reads it.
            Reply::Note(note) if self.format == Format::Json => {
                console::complain(&printable(&note))
            }
            Reply::Note(note) => console::print(&printable(&note))?,
            Reply::Warning(cause) | Reply::Refusal(cause) => {
                console::warn(&format!("{place}: {cause}"))
            }
            Reply::Nothing | Reply::Load(_) | Reply::Quit => {}
        }
        Ok(())
    }
}
