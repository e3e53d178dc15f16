//! Files: models in any of their forms, plans and checkpoints.

pub mod checkpoint;
#[doc(hidden)]
pub mod file;
mod imports;
mod livingstone;
mod load;
pub mod plan;

pub(crate) use livingstone::{read_livingstone, sibling};
pub use load::{load, read_model};
