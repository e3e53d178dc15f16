//! The bytes of a saved log or sampler: MessagePack with field names.
//!
//! So a saved type may gain a field that has a default, but no name in it may change.

pub(crate) mod format1;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Format 1 has no such mark.
const MAGIC: &[u8] = b"phca reader 2\n";

pub(crate) fn write(state: &impl Serialize) -> Vec<u8> {
    [MAGIC, &rmp_serde::to_vec_named(state).expect("it is plain data")].concat()
}

/// `Old` is the same state in format 1, which has the field names that its bytes lack.
pub(crate) fn read<State, Old>(bytes: &[u8]) -> Option<State>
where
    State: DeserializeOwned,
    Old: DeserializeOwned + Serialize,
{
    match bytes.strip_prefix(MAGIC) {
        Some(named) => rmp_serde::from_slice(named).ok(),
        None => read::<State, Old>(&write(&postcard::from_bytes::<Old>(bytes).ok()?)),
    }
}
