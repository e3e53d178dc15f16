//! Finding the files of a Livingstone 2 model.

use std::path::Path;

use super::text::read_text;
use crate::model::Source;
use crate::{Error, Model, Result, livingstone};

/// Whether a file's name marks it as a Livingstone model.
pub(super) fn is_livingstone(path: &Path) -> bool {
    ["xmpl", "l2", "l2s"].iter().any(|extension| has_extension(path, extension))
}

/// Reads a Livingstone model, with the harness and the initial state beside it.
pub(crate) fn read_livingstone(path: &Path) -> Result<Model> {
    let mut sources = vec![source(path)?];
    if has_extension(path, "xmpl") {
        sources.extend(sibling(path, "hrn")?);
        sources.extend(sibling(path, "ini")?);
    }
    livingstone::import(sources)
}

/// The file that differs from `path` only in its extension, if there is one.
pub(crate) fn sibling(path: &Path, extension: &str) -> Result<Option<Source>> {
    let spellings = [extension.into(), extension.to_uppercase()].map(|e| path.with_extension(e));
    spellings.iter().find(|path| path.exists()).map(|path| source(path)).transpose()
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn source(path: &Path) -> Result<Source> {
    let name = path.display().to_string();
    let text = read_text(path).map_err(|cause| Error::io(&name, &cause))?;
    Ok(Source { name, text })
}
