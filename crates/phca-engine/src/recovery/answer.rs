//! What `recover` says. These types are its JSON output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Signals by name, each with a value's name, or for a numeric reading its expected range in words.
pub type Values = BTreeMap<String, String>;

/// Whether there is a way to the goal.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecoveryStatus {
    /// There is. [`Recovery::certain`] says whether it can fail.
    Found,
    /// It is proven that there is none.
    Impossible,
    /// The search reached its limits.
    #[default]
    Unknown,
}

/// The commands that bring a goal about, or why there are none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recovery {
    /// Whether there is a way.
    pub status: RecoveryStatus,
    /// True only if the steps are certain, and it is proven that no certain steps cost less.
    pub optimal: bool,
    /// For each step, the commands to send. The goal holds at the step after the last. If there is
    /// a test, these are its steps, and the readings of its [`branches`](Self::branches) are taken at the last.
    pub steps: Vec<Values>,
    /// The number of the first of those steps: the one after the log's last row.
    pub first_step: u64,
    /// What the steps cost.
    pub cost: f64,
    /// Whether the goal is reached under every likely cause, barring new faults.
    pub certain: bool,
    /// The probability that it is reached, barring new and unlikely faults.
    pub probability: f64,
    /// For each step, the readings that are then new at the next, if all goes well.
    pub expected: Vec<Values>,
    /// What success depends on, each in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rests_on: Vec<String>,
    /// What to read and how to go on, if no one sequence serves all the likely causes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<Branch>,
    /// Why nothing was found, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The faults that prevent the goal, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prevented_by: Vec<String>,
    /// The part of an impossible goal that can be reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partial: Option<Box<Partial>>,
}

/// One outcome of a test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Branch {
    /// The readings at the test's last step.
    pub readings: Values,
    /// The probability of reading so.
    pub probability: f64,
    /// The faults that are then more likely than not, sorted.
    pub faults: Vec<String>,
    /// What to do from the next step on.
    pub recovery: Recovery,
}

/// Some of a goal's conjuncts, to which no other could be added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Partial {
    /// Those conjuncts, in the language's syntax.
    pub reached: Vec<String>,
    /// The others.
    pub given_up: Vec<String>,
    /// How to reach them.
    pub recovery: Recovery,
}
