//! The bytes of a saved estimator: a version, what it was made for, and a checksum.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{ErrorKind, Plan, Result};

/// Raise it, and keep a reader for the old form, whenever a saved type or the numbering of units,
/// nodes or sites changes.
const VERSION: u32 = 1;

/// `settings` are the options that shape what is carried.
pub(super) fn encode(plan: &Plan, settings: &impl Serialize, state: &impl Serialize) -> Vec<u8> {
    let mut bytes = to_bytes(&(VERSION, identity(plan, settings), state));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub(super) fn decode<T: DeserializeOwned>(
    plan: &Plan,
    settings: &impl Serialize,
    bytes: &[u8],
) -> Result<T> {
    let damaged = || ErrorKind::Saved.error("the saved state is damaged");
    let (bytes, _) = bytes
        .split_last_chunk()
        .filter(|(bytes, sum)| crc32fast::hash(bytes).to_le_bytes() == **sum)
        .ok_or_else(damaged)?;
    let ((version, made_for), state): ((u32, u32), _) =
        postcard::take_from_bytes(bytes).map_err(|_| damaged())?;
    if version != VERSION {
        return Err(ErrorKind::Saved
            .error(format!("the saved state has format {version}, which needs a newer phca")));
    }
    if made_for != identity(plan, settings) {
        return Err(ErrorKind::Saved.error(
            "the saved state was made with another model, command, scoring, horizon or keep",
        ));
    }
    postcard::from_bytes(state).map_err(|_| damaged())
}

fn identity(plan: &Plan, settings: &impl Serialize) -> u32 {
    let model = plan.model();
    let locations: Vec<_> =
        model.locations.iter().map(|location| (location.end, location.fault)).collect();
    let signals: Vec<_> =
        model.signals.iter().map(|signal| model.values(signal.variable).len()).collect();
    crc32fast::hash(&to_bytes(&(
        model.scoring,
        locations,
        signals,
        plan.network().nodes.len(),
        settings,
    )))
}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain data can always be written")
}
