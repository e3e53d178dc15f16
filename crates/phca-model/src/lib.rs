//! Models as plain data, and errors.
//!
//! This is an inner crate of `phca`, which re-exports all of it that is meant for users.

pub mod error;
pub mod model;

pub use error::{Diagnostic, Error, Result, Severity};
pub use model::{Model, Row, Scoring};
