//! The texts that a model was read from, and places in them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One file of a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The name that messages give it.
    pub name: String,
    /// Its text.
    pub text: String,
}

/// A range of bytes in one of a model's sources.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    /// An index into [`Model::sources`](crate::Model::sources).
    pub source: u32,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The line that it starts on, from 1.
    pub fn line(self, sources: &[Source]) -> usize {
        let text = sources.get(self.source as usize).map_or(&[][..], |s| s.text.as_bytes());
        text.iter().take(self.start as usize).filter(|&&byte| byte == b'\n').count() + 1
    }

    /// Its file and line, as `camera.phca:12`.
    pub fn place(self, sources: &[Source]) -> String {
        self.locate(sources).to_string()
    }

    pub(crate) fn locate(self, sources: &[Source]) -> Place {
        let name = sources.get(self.source as usize).map_or("model", |source| &source.name);
        Place::line(name, self.line(sources) as u64)
    }

    /// The text that it covers.
    pub fn text(self, sources: &[Source]) -> &str {
        let source = sources.get(self.source as usize);
        source.and_then(|s| s.text.get(self.start as usize..self.end as usize)).unwrap_or("")
    }
}

/// A file, or a line of one.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name that messages give the file.
    pub file: String,
    /// The line, from 1.
    pub line: Option<u64>,
}

impl Place {
    /// A whole file.
    pub fn file(name: impl fmt::Display) -> Self {
        Self { file: name.to_string(), line: None }
    }

    /// A line of a file.
    pub fn line(name: impl fmt::Display, line: u64) -> Self {
        Self { line: Some(line), ..Self::file(name) }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}", self.file),
            None => out.write_str(&self.file),
        }
    }
}
