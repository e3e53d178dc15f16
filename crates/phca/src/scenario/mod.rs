//! Livingstone 2's scenario scripts, and the settings that go with them.

mod params;
mod script;

pub use params::Params;
pub use script::{Reply, Script};
