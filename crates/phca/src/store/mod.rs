//! Files: models in any of their forms, and checkpoints.

mod load;

pub use load::{load, read_model};
