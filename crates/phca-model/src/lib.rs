//! Models as plain data, and errors.
//!
//! This is an inner crate of `phca`, which re-exports all of it that is meant for users.

mod diagnostic;
pub mod error;
pub mod model;
mod source;
mod text;

pub use diagnostic::{Diagnostic, Severity};
pub use error::{Error, ErrorKind, Result};
pub use model::{Model, Row, Scoring};
pub use source::Place;
pub use text::digits;
