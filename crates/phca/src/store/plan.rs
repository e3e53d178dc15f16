//! A plan's file: an expanded and checked model, in a form that every later release reads.
//!
//! ```text
//! magic (14 bytes) | format (u32) | the model, in MessagePack | CRC-32 of all before it (u32)
//! ```
//!
//! The numbers are little-endian. An estimator's tables are private to a release, so they are not
//! stored: [`Plan::compile`](crate::Plan::compile) builds them from the model.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use crate::{Error, Model, Result};

/// What a plan's file name usually ends in.
pub const EXTENSION: &str = "plan";

/// As in PNG, these bytes do not survive a copy that treats them as text.
const MAGIC: &[u8] = b"\x89phca plan\r\n\x1a\n";

/// Raise it whenever a type in `Model` changes, so that older releases refuse the new plans.
/// A struct is stored as a counted list and a variant by its name, so earlier plans still open if
/// a new field comes last and has `#[serde(default)]`. tests/plans keeps a sample of each format.
const FORMAT: u32 = 1;

/// Above what the front ends' limits on nesting allow.
const MAX_DEPTH: usize = 4096;

/// The contents of a model's plan. The same model always gives the same bytes.
pub fn to_bytes(model: &Model) -> Vec<u8> {
    let mut bytes = [MAGIC, &FORMAT.to_le_bytes()].concat();
    rmp_serde::encode::write(&mut bytes, model).expect("a model is plain data");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Reads the contents of a plan that messages call `name`.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Model> {
    let refuse = |cause: &str| Error::new(format!("{name}: {cause}"));
    let damaged = || refuse("the plan is damaged; make it again with `phca compile`");
    if !starts_like_plan(bytes) {
        return Err(refuse("this is not a plan, or it is damaged; `phca compile` makes one"));
    }
    let (format, model) = bytes
        .split_last_chunk()
        .filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum)
        .and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
        .ok_or_else(damaged)?;
    let format = u32::from_le_bytes(*format);
    if format > FORMAT {
        return Err(refuse(&format!("the plan has format {format}, which needs a newer phca")));
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(model);
    reader.set_max_depth(MAX_DEPTH);
    Model::deserialize(&mut reader).map_err(|_| damaged())
}

/// Writes a model's plan, unless that would replace one of the model's own files.
pub fn write(model: &Model, path: &Path) -> Result<()> {
    let name = path.display();
    let is_target = |source: &crate::model::Source| {
        let target = path.canonicalize().ok();
        target.is_some() && Path::new(&source.name).canonicalize().ok() == target
    };
    if model.sources.iter().any(is_target) && !is_plan(path) {
        return Err(Error::new(format!("{name}: the plan would replace the model's own text")));
    }
    fs::write(path, to_bytes(model)).map_err(|cause| Error::new(format!("{name}: {cause}")))
}

pub(super) fn read(path: &Path) -> Result<Model> {
    let name = path.display().to_string();
    let bytes = fs::read(path).map_err(|cause| Error::new(format!("{name}: {cause}")))?;
    from_bytes(&name, &bytes)
}

/// Whether a file is meant as a plan, by its name or its first bytes.
pub(super) fn is_plan(path: &Path) -> bool {
    // A look at a pipe would use its bytes up.
    let starts_like_one = || {
        let mut start = Vec::new();
        let read = |file: File| file.take(MAGIC.len() as u64).read_to_end(&mut start);
        path.is_file() && File::open(path).and_then(read).is_ok() && starts_like_plan(&start)
    };
    path.extension().is_some_and(|extension| extension == EXTENSION) || starts_like_one()
}

/// Either half of the magic will do, so that damage to the other is still called damage.
fn starts_like_plan(bytes: &[u8]) -> bool {
    bytes.first() == MAGIC.first() || bytes.get(5..MAGIC.len()) == Some(&MAGIC[5..])
}
