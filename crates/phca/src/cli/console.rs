//! Standard output, standard error and output files.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstyle::AnsiColor;

use crate::error::printable;
use crate::store::file;
use crate::{Error, ErrorKind, Model, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// Writes to standard output, and flushes so that a pipe's reader has it at once.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|cause| failed(None, &cause))
}

/// Lets `write` fill a file, or standard output if there is no path or it is `-`.
pub fn write_to(
    path: Option<&Path>,
    model: &Model,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut out = Writer::create(path, model)?;
    write(&mut out).and_then(|()| out.finish()).map_err(|cause| failed(path, &cause))
}

/// Buffered output. A file that it replaces stays as it was unless `finish` succeeds.
pub enum Writer {
    File(BufWriter<file::Output>),
    Standard(BufWriter<io::StdoutLock<'static>>),
}

impl Writer {
    /// A file that `model` was not read from, or standard output if there is no path or it is `-`.
    pub fn create(path: Option<&Path>, model: &Model) -> Result<Self> {
        let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
            return Ok(Self::Standard(BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock())));
        };
        file::protect_sources(model, path)?;
        let file = file::Output::create(path).map_err(|cause| failed(Some(path), &cause))?;
        Ok(Self::File(BufWriter::with_capacity(BUFFER_BYTES, file)))
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::File(out) => out.into_inner()?.commit(),
            Self::Standard(mut out) => out.flush(),
        }
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::File(out) => out.write(bytes),
            Self::Standard(out) => out.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::File(out) => out.flush(),
            Self::Standard(out) => out.flush(),
        }
    }
}

/// The error for a failed write to a file, or to standard output if there is no path.
pub fn failed(path: Option<&Path>, cause: &io::Error) -> Error {
    match path {
        Some(path) => Error::io(path.display(), cause),
        None => Error::io("standard output", cause),
    }
}

/// The error that stops a command whose reader has gone. It is never shown.
pub fn closed() -> Error {
    failed(None, &io::ErrorKind::BrokenPipe.into())
}

pub fn is_closed(error: &Error) -> bool {
    error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe)
}

/// Whether standard output should be coloured.
pub fn colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

/// Writes a warning to standard error.
pub fn warn(message: &str) {
    complain(&format!("warning: {}", printable(message)));
}

/// Writes a note to standard error.
pub fn note(message: &str) {
    complain(&format!("note: {}", printable(message)));
}

/// Writes notes on many logs. One that only names another file is not repeated.
pub fn notes_on_logs(notes: &[String]) {
    let mut alike = indexmap::IndexMap::<&str, (&str, usize)>::new();
    for note in notes {
        alike.entry(note.split_once(": ").map_or(note, |(_, rest)| rest)).or_insert((note, 0)).1 +=
            1;
    }
    for (first, count) in alike.into_values() {
        note(&if count > 1 {
            format!("{first} (and in {} more)", count - 1)
        } else {
            first.into()
        });
    }
}

/// Writes finished messages to standard error, with their labels coloured on a terminal.
pub fn complain(text: &str) {
    let mut shown = String::new();
    for line in text.lines() {
        let (label, colour) = match line.split_once(':') {
            Some((label @ "error", _)) => (label, AnsiColor::Red),
            Some((label @ "warning", _)) => (label, AnsiColor::Yellow),
            Some((label @ "note", _)) => (label, AnsiColor::Cyan),
            _ => {
                shown.extend([line, "\n"]);
                continue;
            }
        };
        let style = colour.on_default().bold();
        shown += &format!("{style}{label}{style:#}{}\n", &line[label.len()..]);
    }
    // There is nowhere left to report a failure of standard error.
    let _ = anstream::stderr().write_all(shown.as_bytes());
}
