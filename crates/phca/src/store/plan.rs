//! A compiled plan's file, which every later release reads.
//!
//! A plan holds the model, and the tables that were compiled from it. The release that wrote it
//! loads the tables. Any other passes over them, and compiles the model again.
//!
//! ```
//! use phca::Plan;
//! use phca::store::plan;
//!
//! let compiled = Plan::compile(phca::language::parse("door.phca", "observe open: bool;")?)?;
//! let loaded = plan::from_bytes("door.plan", &plan::to_bytes(&compiled))?;
//! assert_eq!(loaded.model(), compiled.model());
//! # Ok::<(), phca::Error>(())
//! ```

// The layout, with little-endian numbers:
//
//   magic | format (u32) | the model's length (u64) | the model, in MessagePack
//         | COMPILER | CRC-32 of the model and the tables (u32) | the tables, in postcard
//         | CRC-32 of all before it (u32)
//
// Only the first line and the last are promised to later releases.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use super::file;
use crate::{
    Belief, BeliefOptions, Error, ErrorKind, Model, Place, Plan, Result, Scoring, Tracker,
};

/// What a plan's file name usually ends in.
pub const EXTENSION: &str = "plan";

/// As in PNG, these bytes do not survive a copy that treats them as text.
const MAGIC: &[u8] = b"\x89phca plan\r\n\x1a\n";

/// Raise it whenever a type in `Model` changes, so that older releases refuse the new plans.
/// A struct is stored as a counted list and a variant by its name, so earlier plans still open if
/// a new field comes last and has `#[serde(default)]`. tests/plans keeps a sample of each format.
const FORMAT: u32 = 2;

/// The version of the tables: the release, and a line that a test ties to what the compiler makes
/// of many models. After a change to the compiler, `BLESS=1 cargo test --test plans` renews it.
const COMPILER: &str = concat!(env!("CARGO_PKG_VERSION"), "/", include_str!("tables.version"));

/// Above what the front ends' limits on nesting allow.
const MAX_DEPTH: usize = 4096;

/// The contents of a plan's file. Within a release, the same model always gives the same bytes.
pub fn to_bytes(plan: &Plan) -> Vec<u8> {
    let model = rmp_serde::to_vec(plan.model()).expect("a model is plain data");
    let tables = plan.write_tables(|fresh| {
        Tracker::prepare(fresh);
        _ = Belief::new(fresh, BeliefOptions::default());
    });
    let (format, length) = (FORMAT.to_le_bytes(), (model.len() as u64).to_le_bytes());
    let seal = seal(&model, &tables);
    let mut bytes = [MAGIC, &format, &length, &model, COMPILER.as_bytes(), &seal, &tables].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Reads the contents of a plan's file. Error messages call it `name`.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Plan> {
    Stored::open(name, bytes)?.plan(None)
}

/// Writes a plan's file, unless that would replace one of the model's own files.
pub fn write(plan: &Plan, path: impl AsRef<Path>) -> Result<()> {
    file::protect_sources(plan.model(), path.as_ref())?;
    file::write(path.as_ref(), &to_bytes(plan))
}

/// Opens a plan's file, and takes what is wanted of it.
pub(super) fn read<T>(path: &Path, take: impl FnOnce(Stored) -> Result<T>) -> Result<T> {
    let name = path.display().to_string();
    let bytes = fs::read(path).map_err(|cause| Error::io(&name, &cause))?;
    take(Stored::open(&name, &bytes)?)
}

/// A file's sound model, and its tables if this compiler made them from that model.
pub(super) struct Stored<'a> {
    pub model: Model,
    tables: Option<&'a [u8]>,
}

impl<'a> Stored<'a> {
    fn open(name: &str, bytes: &'a [u8]) -> Result<Self> {
        let refuse = |cause: &str| ErrorKind::Saved.error(cause).at(Place::file(name));
        let damaged =
            || refuse("the plan is damaged").with_hint("make it again with `phca compile`");
        if !starts_like_plan(bytes) {
            return Err(refuse("this is not a plan, or it is damaged")
                .with_hint("`phca compile` makes one"));
        }
        let (format, rest) = bytes
            .split_last_chunk()
            .filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum)
            .and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
            .ok_or_else(damaged)?;
        let format = u32::from_le_bytes(*format);
        if format > FORMAT {
            return Err(refuse(&format!("the plan has format {format}, which needs a newer phca")));
        }
        let (length, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
        let (written, rest) = rest.split_at_checked(length).ok_or_else(damaged)?;
        let mut reader = rmp_serde::Deserializer::from_read_ref(written);
        reader.set_max_depth(MAX_DEPTH);
        let model = Model::deserialize(&mut reader).map_err(|_| damaged())?;
        model.check().map_err(|_| damaged())?;
        let sealed = rest.strip_prefix(COMPILER.as_bytes()).and_then(<[u8]>::split_first_chunk);
        let sealed = sealed.filter(|(sum, tables)| **sum == seal(written, tables));
        Ok(Self { model, tables: sealed.map(|(_, tables)| tables) })
    }

    /// The plan, under its own scoring or another.
    pub fn plan(self, scoring: Option<Scoring>) -> Result<Plan> {
        let scoring = scoring.unwrap_or(self.model.scoring);
        match self.tables {
            Some(tables) if scoring == self.model.scoring => Plan::with_tables(self.model, tables),
            _ => Plan::compile(Model { scoring, ..self.model }),
        }
    }
}

/// Ties tables to their model, so that neither is used with an edited copy of the other.
fn seal(model: &[u8], tables: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(model);
    hasher.update(tables);
    hasher.finalize().to_le_bytes()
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
