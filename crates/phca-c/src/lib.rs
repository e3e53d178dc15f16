//! phca's C interface. `include/phca.h` is generated from this crate, comments included.

// The rules for pointers are the same for every function, so the header states them once.
#![allow(clippy::missing_safety_doc)]

mod boundary;
mod model;
mod options;
mod recovery;
mod report;
mod state;
mod tracker;
