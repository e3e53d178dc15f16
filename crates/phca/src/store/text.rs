//! Reading a model from its text.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::livingstone::{is_livingstone, locate, read_livingstone};
use crate::{Error, ErrorKind, Model, Place, Result, language};

/// What the names of logs end in.
const LOGS: [&str; 4] = ["csv", "tsv", "jsonl", "ndjson"];

pub(super) fn read_source(path: &Path) -> Result<Model> {
    let path = &locate(path);
    if is_livingstone(path) {
        return read_livingstone(path);
    }
    let name = path.display().to_string();
    let is_log = |extension: &OsStr| LOGS.iter().any(|log| extension.eq_ignore_ascii_case(log));
    let text = read_text(path).map_err(|cause| Error::io(&name, &cause))?;
    language::parse_with(&name, &text, super::imports::resolver(path)).map_err(|error| {
        let swapped = ErrorKind::Usage
            .error("this looks like a log, not a model")
            .at(Place::file(&name))
            .with_hint("the model comes first");
        if path.extension().is_some_and(is_log) { swapped } else { error }
    })
}

/// A file's text, from UTF-8 or, after a byte-order mark, UTF-16.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let decoded = DecodeReaderBytesBuilder::new().build(File::open(path)?);
    // One byte past the limit is enough for the reader to refuse the text.
    decoded.take(language::TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into()))
}
