//! Why a log cannot be read, before its file is known.

use crate::{Error, ErrorKind, Place};

pub(crate) type Fallible<T> = Result<T, Fault>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fault {
    error: Error,
    line: Option<u64>,
    /// Whether the rows after it would be misread too, so that `keep_going` cannot pass over it.
    pub is_fatal: bool,
}

impl Fault {
    pub fn new(cause: impl std::fmt::Display) -> Self {
        ErrorKind::Log.error(cause.to_string()).into()
    }

    /// Adds the fix.
    pub fn hint(self, hint: impl AsRef<str>) -> Self {
        Self { error: self.error.with_hint(hint), ..self }
    }

    pub fn fatal(self) -> Self {
        Self { is_fatal: true, ..self }
    }

    /// Gives it a line, unless it has one.
    pub fn on(self, line: u64) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }

    /// It as a note, with what was done about it.
    pub fn note(&self, file: &str, outcome: &str) -> String {
        format!("{}: {} ({outcome})", self.place(file), self.error.message())
    }

    pub fn in_file(self, file: &str) -> Error {
        let place = self.place(file);
        self.error.at(place)
    }

    fn place(&self, file: &str) -> Place {
        self.line.map_or_else(|| Place::file(file), |line| Place::line(file, line))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, line: None, is_fatal: false }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        ErrorKind::Io(error.kind()).error(error.to_string()).into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}
