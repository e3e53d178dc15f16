//! Standard output, standard error and output files.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstyle::AnsiColor;

use crate::error::printable;
use crate::{Error, ErrorKind, Result};

/// Writes to standard output, and flushes so that a pipe's reader has it at once.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(|cause| failed(None, &cause))
}

/// Lets `write` fill a file, or standard output if there is no path.
pub fn write_to(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut out = create(path)?;
    write(&mut out).and_then(|()| out.flush()).map_err(|cause| failed(path, &cause))
}

/// A buffered file, or standard output if there is no path or it is `-`. The caller flushes it.
pub fn create(path: Option<&Path>) -> Result<BufWriter<Box<dyn Write>>> {
    let out: Box<dyn Write> = match path.filter(|path| path.as_os_str() != "-") {
        Some(file) => Box::new(File::create(file).map_err(|cause| failed(path, &cause))?),
        None => Box::new(io::stdout().lock()),
    };
    Ok(BufWriter::with_capacity(1 << 16, out))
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
