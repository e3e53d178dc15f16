//! Files: models in any of their forms, and checkpoints.

mod imports;
mod load;

pub use load::{load, read_model};
