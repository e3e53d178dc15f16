//! Files: models in any of their forms, plans and checkpoints.

pub mod checkpoint;
#[doc(hidden)]
pub mod file;
#[cfg(feature = "language")]
mod imports;
#[cfg(feature = "language")]
mod livingstone;
mod load;
pub mod plan;
#[cfg(feature = "language")]
mod text;

#[cfg(feature = "cli")]
pub(crate) use livingstone::{locate, read_livingstone, sibling};
pub use load::{load, read_model};
#[cfg(feature = "learning")]
pub(crate) use text::read_text;
