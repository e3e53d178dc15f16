//! The one error type, and diagnostics that point into a model's text.

use codespan_reporting::{diagnostic, files::SimpleFiles, term};
use serde::{Deserialize, Serialize};

use crate::model::{Source, Span};

/// The result of anything in this crate that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

/// Why input was refused. Its text is ready to show, and is safe on a terminal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    /// An error with a plain message, which should name the file, the line and the cause.
    pub fn new(message: impl AsRef<str>) -> Self {
        Self(format!("error: {}", printable(message.as_ref())))
    }

    /// An error that shows each diagnostic under its source line.
    pub fn from_diagnostics(diagnostics: &[Diagnostic], sources: &[Source]) -> Self {
        Self(Diagnostic::render(diagnostics, sources))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Whether a diagnostic stops compilation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The model cannot be used.
    Error,
    /// The model runs, but probably not as meant.
    Warning,
}

/// A fault in a model's text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), hint: None, span }
    }

    /// A warning at `span`.
    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    /// Adds the fix.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Shows each diagnostic under its source line.
    pub fn render(diagnostics: &[Self], sources: &[Source]) -> String {
        let mut files = SimpleFiles::new();
        for source in sources {
            files.add(source.name.as_str(), source.text.as_str());
        }
        let config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
        let mut text = String::new();
        for item in diagnostics {
            let mut shown = match item.severity {
                Severity::Error => diagnostic::Diagnostic::error(),
                Severity::Warning => diagnostic::Diagnostic::warning(),
            };
            shown.message = item.message.clone();
            shown.notes.extend(item.hint.iter().map(|hint| format!("hint: {hint}")));
            let Span { source, start, end } = item.span;
            let range = start as usize..end as usize;
            if sources.get(source as usize).is_some_and(|s| s.text.get(range.clone()).is_some()) {
                shown.labels.push(diagnostic::Label::primary(source as usize, range));
            }
            match term::emit_into_string(&config, &files, &shown) {
                Ok(rendered) => text += &rendered,
                Err(_) => text += &format!("{}\n", item.message),
            }
        }
        printable(text.trim_end())
    }
}

/// Replaces control characters, so that users' text cannot drive a terminal.
pub(crate) fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() && c != '\n' { '\u{fffd}' } else { c };
    text.chars().filter(|&c| c != '\r').map(shown).collect()
}
