//! The bytes of a saved estimator. docs/checkpoints.md describes them.

// The layout, with little-endian numbers:
//
//   format (u8) | the document's length (u64) | the document, in MessagePack with field names
//               | the method's cache | CRC-32 of all before it (u32)

mod document;
mod format1;
mod outline;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use outline::Outline;

use super::alerts::Watch;
use super::run::Outcome;
use super::snapshot::Snapshot;
use crate::{Distinct, Error, ErrorKind, Model, Plan, Result};
use document::Document;

/// A new field with a default needs no new format. For anything else, raise this, keep a reader
/// for the old form, and add samples to the tests.
const FORMAT: u8 = 2;

/// The options that shape what a run carries.
#[derive(Debug, Clone, Default)]
pub(super) struct Shape {
    pub horizon: Option<usize>,
    pub distinct: Distinct,
    pub keep: Option<usize>,
    pub prove: bool,
    pub alerts: Vec<(String, f64)>,
}

/// The run that is being saved or resumed.
pub(super) struct Context<'a> {
    pub plan: &'a Plan,
    pub outline: &'a Outline,
    pub method: &'static str,
    pub shape: &'a Shape,
}

/// All that a run needs to go on.
#[derive(Default)]
pub(super) struct Saved {
    pub snapshot: Snapshot,
    /// What came of the last row, if that is known.
    pub last: Option<Outcome>,
    pub alerts: Vec<Watch>,
    /// Empty unless this very kind of run wrote it.
    pub cache: Vec<u8>,
    /// Whether the model's numbers are known to have changed since.
    pub has_other_numbers: bool,
}

impl Context<'_> {
    /// All that must be the same for a cache to be read.
    fn cache_key(&self) -> String {
        let Shape { horizon, distinct, keep, prove, .. } = self.shape;
        let (release, model) = (env!("CARGO_PKG_VERSION"), self.outline.verbatim);
        format!("{release} {model:08x} {} {horizon:?} {distinct:?} {keep:?} {prove}", self.method)
    }
}

pub(super) fn write(context: &Context, saved: Saved) -> Vec<u8> {
    let Saved { snapshot, last, alerts, cache, .. } = saved;
    let document = Document::new(context, snapshot, last, alerts);
    join(&rmp_serde::to_vec_named(&document).expect("it is plain data"), &cache)
}

/// What was saved, in this model's ids, and what the user should be told about it.
pub(super) fn read(context: &Context, bytes: &[u8]) -> Result<(Saved, Vec<String>)> {
    let (saved, note) = match split(bytes)? {
        Contents::First(bytes) => (format1::migrate(context, bytes)?, Some(format1::NOTE)),
        Contents::Second { document, cache } => {
            let document: Document = rmp_serde::from_slice(document).map_err(|_| damaged())?;
            let note = context.outline.compare(&document.model)?;
            let cache = if document.cache == context.cache_key() { cache } else { &[] };
            let saved = document.open(context).ok_or_else(damaged)?;
            (Saved { cache: cache.to_vec(), has_other_numbers: note.is_some(), ..saved }, note)
        }
    };
    let Snapshot { step, belief, .. } = &saved.snapshot;
    if *step > 0 && !belief.is_sound(context.plan.model(), *step) {
        return Err(damaged());
    }
    Ok((saved, note.map(String::from).into_iter().collect()))
}

/// Refuses a saved state whose model had another structure, and says what has changed.
pub fn check_model(model: &Model, bytes: &[u8]) -> Result<()> {
    let Contents::Second { document, .. } = split(bytes)? else { return Ok(()) };
    let heading: document::Heading = rmp_serde::from_slice(document).map_err(|_| damaged())?;
    Outline::of(model).compare(&heading.model).map(drop)
}

/// A saved state as a later release would see it.
pub fn without_cache(bytes: &[u8]) -> Result<Vec<u8>> {
    Ok(match split(bytes)? {
        Contents::First(_) => bytes.to_vec(),
        Contents::Second { document, .. } => join(document, &[]),
    })
}

pub(super) fn to_cache(state: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(state).expect("it is plain data")
}

pub(super) fn from_cache<T: DeserializeOwned>(cache: &[u8]) -> Option<T> {
    postcard::take_from_bytes(cache)
        .ok()
        .filter(|(_, rest)| rest.is_empty())
        .map(|(state, _)| state)
}

enum Contents<'a> {
    First(&'a [u8]),
    Second { document: &'a [u8], cache: &'a [u8] },
}

fn join(document: &[u8], cache: &[u8]) -> Vec<u8> {
    let mut bytes =
        [&[FORMAT][..], &(document.len() as u64).to_le_bytes(), document, cache].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn split(bytes: &[u8]) -> Result<Contents<'_>> {
    let sound =
        bytes.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
    match sound.and_then(|(body, _)| body.split_first()).ok_or_else(damaged)? {
        (1, rest) => Ok(Contents::First(rest)),
        (&FORMAT, rest) => {
            let (length, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
            let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
            let (document, cache) = rest.split_at_checked(length).ok_or_else(damaged)?;
            Ok(Contents::Second { document, cache })
        }
        (format, _) => Err(ErrorKind::Saved
            .error(format!("the saved state has format {format}, which needs a newer phca"))),
    }
}

fn damaged() -> Error {
    ErrorKind::Saved.error("the saved state is damaged")
}
