//! What could happen, as questions to the solver.
//!
//! A [`Scope`] is the piece of a model that bears on a question, and an [`Excerpt`] is that piece
//! as a model of its own. A [`Theory`] unrolls it over some steps, with each reading, constraint
//! and unlikely move as a [`Premise`] that a [`Prover`] may take or leave.

mod excerpt;
mod prover;
mod scope;
mod theory;

pub use excerpt::Excerpt;
pub use prover::{Kind, Premise, Prover};
pub use scope::{Links, Scope};
pub use theory::{Origin, Stage, Theory, Unrolled};
