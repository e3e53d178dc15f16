//! The front ends, which turn text into models.
//!
//! This is an inner crate of `phca`, which re-exports all of it that is meant for users.

pub mod language;
pub mod livingstone;

#[cfg(test)]
use phca_engine::Plan;
use phca_model::{Diagnostic, Error, ErrorKind, Model, Place, Result, Scoring, model};
