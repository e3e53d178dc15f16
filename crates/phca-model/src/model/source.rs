//! The texts that a model was read from, and places in them.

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
    /// An index into [`Model::sources`](super::Model::sources).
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
        let name = sources.get(self.source as usize).map_or("model", |source| &source.name);
        format!("{name}:{}", self.line(sources))
    }

    /// The text that it covers.
    pub fn text(self, sources: &[Source]) -> &str {
        let source = sources.get(self.source as usize);
        source.and_then(|s| s.text.get(self.start as usize..self.end as usize)).unwrap_or("")
    }
}
