//! The modelling language: text becomes a syntax tree, which is lowered to a flat [`Model`].

mod edit;
mod import;
mod limits;
mod lower;
mod question;
mod spelling;
mod syntax;
#[cfg(test)]
mod tests;

use std::io;

pub use edit::with_constants;
#[doc(hidden)]
#[doc(hidden)]
pub use edit::{Mark, Marks};
#[doc(hidden)]
pub use limits::TEXT_BYTES;
pub use question::condition;

pub(crate) use lower::logic;
pub(crate) use syntax::is_plain_name;

use crate::model::Source;
use crate::{Diagnostic, Error, Model, Result};

/// Reads a model that imports nothing but the standard library. Messages call it `name`.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*}; }
/// let text = "component Lamp(out lit: bool) { holds lit; }
///             observe lit: bool;
///             part lamp = Lamp(lit);";
/// assert_eq!(phca::language::parse("lamp.phca", text)?.parts[0].name, "lamp");
/// # Ok::<(), phca::Error>(())
/// ```
pub fn parse(name: &str, text: &str) -> Result<Model> {
    parse_with(name, text, |_, _| Err(io::Error::other("this model was not read from a file")))
}

/// Reads a model, calling `resolver(importer, path)` for each `import "path";`.
///
/// `importer` is the name of the source that holds the line. A source is read once, however often
/// it is imported, so the resolver should always give one file the same name.
pub fn parse_with(
    name: &str,
    text: &str,
    mut resolver: impl FnMut(&str, &str) -> io::Result<Source>,
) -> Result<Model> {
    from_sources(import::gather(name, text, &mut resolver)?)
}

fn from_sources(sources: Vec<Source>) -> Result<Model> {
    match read(&sources) {
        Ok(model) => Ok(model.with_sources(sources)),
        Err(errors) => Err(refusal(errors, &sources)),
    }
}

fn read(sources: &[Source]) -> std::result::Result<Model, Vec<Diagnostic>> {
    let (mut items, mut errors) = (Vec::new(), Vec::new());
    for (index, source) in sources.iter().enumerate() {
        items.append(&mut syntax::parse(index, &source.text, &mut errors));
    }
    if errors.is_empty() { lower::lower(&items, sources) } else { Err(errors) }
}

fn refusal(mut errors: Vec<Diagnostic>, sources: &[Source]) -> Error {
    errors.sort_by_key(|error| (error.span.source, error.span.start));
    Error::from_diagnostics(&errors, sources)
}
