//! Serde for a value that is worked out on first use: it is stored only if it has been.

use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<T: Serialize, S: Serializer>(
    cell: &OnceLock<T>,
    to: S,
) -> Result<S::Ok, S::Error> {
    cell.get().serialize(to)
}

pub fn deserialize<'a, T: Deserialize<'a>, D: Deserializer<'a>>(
    from: D,
) -> Result<OnceLock<T>, D::Error> {
    Ok(Option::<T>::deserialize(from)?.map_or_else(OnceLock::new, OnceLock::from))
}
