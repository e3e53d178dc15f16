//! Faults in a model's text, and how they are shown under their source lines.

use std::ops::Range;

use codespan_reporting::files::{self, Files, SimpleFile};
use codespan_reporting::{diagnostic, term};
use serde::{Deserialize, Serialize};

use crate::source::{Source, Span};
use crate::text::printable;

/// Whether a diagnostic stops compilation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The model cannot be used.
    Error,
    /// The model runs, but probably not as meant.
    Warning,
}

/// A fault in a model's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Whether it stops compilation.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// The fix.
    pub hint: Option<String>,
    /// Where it is.
    pub span: Span,
}

impl Diagnostic {
    /// An error at `span`.
    #[doc(hidden)]
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), hint: None, span }
    }

    /// A warning at `span`.
    #[doc(hidden)]
    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    /// Adds the fix.
    #[must_use]
    #[doc(hidden)]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Shows each diagnostic under its source line.
    pub fn render(diagnostics: &[Self], sources: &[Source]) -> String {
        let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
        let mut text = String::new();
        for item in diagnostics {
            let mut shown = match item.severity {
                Severity::Error => diagnostic::Diagnostic::error(),
                Severity::Warning => diagnostic::Diagnostic::warning(),
            };
            shown.message = clipped(&item.message);
            shown.notes.extend(item.hint.iter().map(|hint| format!("hint: {}", clipped(hint))));
            let (excerpt, range) = Excerpt::around(item.span, sources).unzip();
            shown.labels.extend(range.map(|range| diagnostic::Label::primary((), range)));
            let excerpt = excerpt.unwrap_or(Excerpt::new("", "", ""));
            match term::emit_into_string(&config, &excerpt, &shown) {
                Ok(rendered) => text += &rendered,
                Err(_) => text += &format!("{}\n", item.message),
            }
        }
        printable(text.trim_end())
    }
}

/// How many characters of a span, and of its line on either side, are shown.
const SHOWN: usize = 300;

pub(crate) fn clipped(text: &str) -> String {
    let cut = text.char_indices().nth(4 * SHOWN);
    cut.map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// The text near a span, so that a model on one huge line is not printed whole.
struct Excerpt<'a> {
    file: SimpleFile<&'a str, &'a str>,
    lines_before: usize,
    columns_before: usize,
}

impl<'a> Excerpt<'a> {
    fn new(name: &'a str, before: &str, text: &'a str) -> Self {
        let lines_before = memchr::memchr_iter(b'\n', before.as_bytes()).count();
        let columns_before = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
        Self { file: SimpleFile::new(name, text), lines_before, columns_before }
    }

    /// The excerpt, and the span's range in it.
    fn around(span: Span, sources: &'a [Source]) -> Option<(Self, Range<usize>)> {
        fn bytes(characters: impl Iterator<Item = char>) -> usize {
            characters.take(SHOWN).map(char::len_utf8).sum()
        }
        let (Source { name, text }, start) =
            (sources.get(span.source as usize)?, span.start as usize);
        let end = start + bytes(text.get(start..span.end as usize)?.chars());
        let from = start - bytes(text[..start].chars().rev().take_while(|&c| c != '\n'));
        let to = end + bytes(text[end..].chars().take_while(|&c| c != '\n'));
        Some((Self::new(name, &text[..from], &text[from..to]), start - from..end - from))
    }
}

type Found<T> = Result<T, files::Error>;

impl<'a> Files<'a> for Excerpt<'a> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&self, (): ()) -> Found<&'a str> {
        Ok(self.file.name())
    }

    fn source(&self, (): ()) -> Found<&'a str> {
        Ok(self.file.source())
    }

    fn line_index(&self, (): (), byte: usize) -> Found<usize> {
        self.file.line_index((), byte)
    }

    fn line_range(&self, (): (), line: usize) -> Found<Range<usize>> {
        self.file.line_range((), line)
    }

    fn line_number(&self, (): (), line: usize) -> Found<usize> {
        Ok(self.lines_before + line + 1)
    }

    fn column_number(&self, (): (), line: usize, byte: usize) -> Found<usize> {
        Ok(self.file.column_number((), line, byte)?
            + if line == 0 { self.columns_before } else { 0 })
    }
}
