//! Why a diagnosis holds, and what a model can and cannot tell.
//!
//! The tracker says what happened. Questions of what *could* happen go to the solver, on the few
//! steps and the piece of the model that bear on them.

mod design;
mod explain;
mod logic;
mod recording;
mod remaining;
mod replay;
mod rewind;
mod traps;
pub(crate) mod wording;

pub use design::*;
pub use explain::*;
pub use recording::Recording;
pub(crate) use recording::{Trace, banded, narrow};
pub(crate) use remaining::{NOTABLE, note_remaining};
pub(crate) use replay::{Episode, Replay};
pub use traps::find_traps;
