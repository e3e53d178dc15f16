//! Finding the files of a Livingstone 2 model.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::text::read_text;
use crate::model::Source;
use crate::{Error, Model, Result, livingstone};

const EXTENSIONS: [&str; 3] = ["xmpl", "l2", "l2s"];

/// Whether a file's name marks it as a Livingstone model.
pub(super) fn is_livingstone(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// The file that a path means. L2 names a model without its extension.
pub(crate) fn locate(path: &Path) -> PathBuf {
    let with =
        |extension| PathBuf::from([path.as_os_str(), OsStr::new(extension)].join(OsStr::new(".")));
    let found = EXTENSIONS.map(with).into_iter().find(|longer| !path.is_file() && longer.is_file());
    found.unwrap_or_else(|| path.into())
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
