//! Reading a model from a file, whichever form it has.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Model, Plan, Result, Scoring, language};

/// Reads and compiles a model. A `scoring` replaces the model's own.
pub fn load(path: impl AsRef<Path>, scoring: Option<Scoring>) -> Result<Plan> {
    let mut model = read_model(path)?;
    model.scoring = scoring.unwrap_or(model.scoring);
    Plan::compile(model)
}

/// Reads a model, with the files that it refers to.
pub fn read_model(path: impl AsRef<Path>) -> Result<Model> {
    let path = path.as_ref();
    if super::plan::is_plan(path) {
        return super::plan::read(path);
    }
    if super::livingstone::is_livingstone(path) {
        return super::read_livingstone(path);
    }
    let name = path.display().to_string();
    let text = read_text(path).map_err(|cause| Error::new(format!("{name}: {cause}")))?;
    language::parse_with(&name, &text, super::imports::resolver(path))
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
