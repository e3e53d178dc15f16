//! Tied diagnoses in factored form.

use serde::{Deserialize, Serialize};

/// The sets of faults that tie with the leader.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ambiguity {}
