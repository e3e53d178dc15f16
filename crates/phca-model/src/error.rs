//! The one error type.

use std::{fmt, io};

use crate::diagnostic::{Diagnostic, clipped};
use crate::source::{Place, Source};
pub use crate::text::{printable, suggestion};

/// The result of anything that can refuse its input.
pub type Result<T> = std::result::Result<T, Error>;

/// What was at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A model, or a file that goes with one.
    Model,
    /// A log, a sample or a row.
    Log,
    /// An option or an argument.
    Usage,
    /// A plan or a saved state is damaged, too new, or was made for something else.
    Saved,
    /// The model allows no next step, whatever is read.
    Stuck,
    /// A file or stream could not be read or written.
    Io(io::ErrorKind),
    /// None of these.
    Other,
}

impl ErrorKind {
    /// An error of this kind. The message gives the cause alone, without a place or a fix.
    pub fn error(self, message: impl AsRef<str>) -> Error {
        Error(Box::new(Details {
            kind: self,
            message: printable(message.as_ref()),
            place: None,
            hint: None,
            diagnostics: Vec::new(),
            model_place: None,
            excerpts: String::new(),
        }))
    }
}

/// Why input was refused. It displays as `error: place: message; hint`, and then any lines of the
/// model that are at fault. That text is safe on a terminal.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*}; }
/// let error = phca::language::parse("door.phca", "\nobserve open: Bool;").unwrap_err();
/// assert_eq!(error.kind(), phca::ErrorKind::Model);
/// assert_eq!(error.place(), Some(&phca::Place::line("door.phca", 2)));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    hint: Option<String>,
    diagnostics: Vec<Diagnostic>,
    /// Where the first diagnostic is. The excerpts show it, so the first line does not.
    model_place: Option<Place>,
    /// The diagnostics as they are shown, so that an error need not keep a model's whole text.
    excerpts: String,
}

impl Error {
    /// An error of the kind [`ErrorKind::Other`].
    pub fn new(message: impl AsRef<str>) -> Self {
        ErrorKind::Other.error(message)
    }

    /// A failure to read or write the file that messages call `name`.
    pub fn io(name: impl fmt::Display, cause: &io::Error) -> Self {
        ErrorKind::Io(cause.kind()).error(cause.to_string()).at(Place::file(name))
    }

    /// An error in a model, whose message is that of the first diagnostic.
    #[doc(hidden)]
    pub fn from_diagnostics(diagnostics: &[Diagnostic], sources: &[Source]) -> Self {
        let mut shown = diagnostics.to_vec();
        let message = shown.first_mut().map(|first| std::mem::take(&mut first.message));
        let error = ErrorKind::Model.error(clipped(&message.unwrap_or_default()));
        let mut error = error.because(&shown, sources);
        // The error's own first line takes the place of that diagnostic's.
        let Details { excerpts, .. } = &mut *error.0;
        excerpts.drain(..excerpts.find('\n').map_or(excerpts.len(), |end| end + 1));
        error.0.diagnostics = diagnostics.to_vec();
        error
    }

    /// Adds the lines of the model that led to it.
    #[doc(hidden)]
    #[must_use]
    pub fn because(mut self, diagnostics: &[Diagnostic], sources: &[Source]) -> Self {
        self.0.model_place = diagnostics.first().map(|first| first.span.locate(sources));
        self.0.excerpts = Diagnostic::render(diagnostics, sources);
        self.0.diagnostics = diagnostics.to_vec();
        self
    }

    /// Says where it happened, in place of what was said before.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    /// Adds the fix.
    #[must_use]
    pub fn with_hint(mut self, hint: impl AsRef<str>) -> Self {
        self.0.hint = Some(printable(hint.as_ref()));
        self
    }

    /// What was at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it happened, if in a file.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref().or(self.0.model_place.as_ref())
    }

    /// The fix, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref().or_else(|| self.0.diagnostics.first()?.hint.as_deref())
    }

    /// Each fault in the model's text.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { message, place, hint, excerpts, .. } = &*self.0;
        out.write_str("error: ")?;
        if let Some(place) = place {
            write!(out, "{}: ", printable(&place.to_string()))?;
        }
        out.write_str(message)?;
        if let Some(hint) = hint {
            write!(out, "; {hint}")?;
        }
        if !excerpts.is_empty() {
            write!(out, "\n{excerpts}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
