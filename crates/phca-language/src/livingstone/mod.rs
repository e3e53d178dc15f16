//! The models of NASA's Livingstone 2 (L2).
//!
//! Either of L2's formats becomes an ordinary [`Model`]. `store::load` reads them from files.

mod l2;
mod lower;
mod network;
mod write;
mod xmpl;

#[doc(hidden)]
pub use lower::PROGRESS;
#[doc(hidden)]
pub use write::write;

use crate::model::Source;
use crate::{Error, ErrorKind, Model, Result};

/// Imports a model from its files: XMPL with any `.hrn` and `.ini` after it, or one `.l2`.
pub fn import(sources: Vec<Source>) -> Result<Model> {
    let is_xml = |source: &Source| source.text.trim_start().starts_with('<');
    let network = match sources.first() {
        None => return Err(ErrorKind::Model.error("a Livingstone model needs at least one file")),
        Some(first) if is_xml(first) => xmpl::read(&sources),
        Some(first) => l2::read(&first.text),
    };
    match network.and_then(lower::lower) {
        Ok(model) => Ok(model.with_sources(sources)),
        Err(diagnostic) => Err(Error::from_diagnostics(&[diagnostic], &sources)),
    }
}
