//! Why a log cannot be read, before its file is known.

use crate::{Error, ErrorKind, Place};

pub(crate) type Fallible<T> = Result<T, Fault>;

/// It is boxed, since several results that could hold one are passed along for every row.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fault(Box<Details>);

#[derive(Debug, Clone, PartialEq)]
struct Details {
    error: Error,
    line: Option<u64>,
    is_fatal: bool,
}

impl Fault {
    pub fn new(cause: impl std::fmt::Display) -> Self {
        ErrorKind::Log.error(cause.to_string()).into()
    }

    /// Adds the fix.
    pub fn hint(mut self, hint: impl AsRef<str>) -> Self {
        self.0.error = self.0.error.with_hint(hint);
        self
    }

    /// Adds a fix, unless it has one.
    pub fn or_hint(self, hint: &str) -> Self {
        if self.0.error.hint().is_some() { self } else { self.hint(hint) }
    }

    /// Says that the rows after it would be misread too, so that `keep_going` cannot pass over it.
    pub fn fatal(mut self) -> Self {
        self.0.is_fatal = true;
        self
    }

    pub fn is_fatal(&self) -> bool {
        self.0.is_fatal
    }

    /// Gives it a line, unless it has one.
    pub fn on(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// It as a note, with what was done about it.
    pub fn note(&self, file: &str, outcome: &str) -> String {
        format!("{}: {} ({outcome})", self.place(file), self.0.error.message())
    }

    pub fn in_file(self, file: &str) -> Error {
        let place = self.place(file);
        self.0.error.at(place)
    }

    fn place(&self, file: &str) -> Place {
        self.0.line.map_or_else(|| Place::file(file), |line| Place::line(file, line))
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(Box::new(Details { error, line: None, is_fatal: false }))
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        ErrorKind::Io(error.kind()).error(error.to_string()).into()
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.0.error
    }
}
