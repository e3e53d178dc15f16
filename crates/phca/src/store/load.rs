//! Reading a model from a file, whichever form it has.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::plan;
use crate::{Error, ErrorKind, Model, Place, Plan, Result, Scoring, language};

/// What the names of logs end in.
const LOGS: [&str; 4] = ["csv", "tsv", "jsonl", "ndjson"];

/// Reads and compiles a `.phca` file or a Livingstone 2 model, or reads a plan that is compiled
/// already. A `scoring` replaces the model's own.
pub fn load(path: impl AsRef<Path>, scoring: Option<Scoring>) -> Result<Plan> {
    let path = path.as_ref();
    if plan::is_plan(path) {
        return plan::read(path, |stored| stored.plan(scoring));
    }
    let model = read_source(path)?;
    Plan::compile(Model { scoring: scoring.unwrap_or(model.scoring), ..model })
}

/// Reads a model in any form that [`load`] takes, and does not compile it.
pub fn read_model(path: impl AsRef<Path>) -> Result<Model> {
    let path = path.as_ref();
    if plan::is_plan(path) {
        plan::read(path, |stored| Ok(stored.model))
    } else {
        read_source(path)
    }
}

fn read_source(path: &Path) -> Result<Model> {
    if super::livingstone::is_livingstone(path) {
        return super::read_livingstone(path);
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
