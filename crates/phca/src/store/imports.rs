//! Finds the files that a model imports, beside the file that imports them.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use super::text::read_text;
use crate::language::TEXT_BYTES;
use crate::model::Source;

/// A resolver for the model at `root`. A file keeps the name by which it was first reached.
pub(super) fn resolver(root: &Path) -> impl FnMut(&str, &str) -> io::Result<Source> {
    let mut names: HashMap<PathBuf, String> = HashMap::new();
    move |importer, path| {
        if names.is_empty() {
            names.extend(root.canonicalize().map(|file| (file, root.display().to_string())));
        }
        let path = Path::new(importer).with_file_name(path);
        let (file, about) = (path.canonicalize()?, path.metadata()?);
        if !about.is_file() || about.len() > TEXT_BYTES as u64 {
            let limit = TEXT_BYTES >> 20;
            return Err(io::Error::other(format!("it is not a file of at most {limit} MB")));
        }
        let name = names.entry(file).or_insert_with(|| path.display().to_string()).clone();
        Ok(Source { name, text: read_text(&path)? })
    }
}
