//! What an estimator says about a step. These types are the JSON output.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a step did, without the cost of a whole report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The row's number, from 0.
    pub step: u64,
    /// Whether the row fits the model.
    pub status: Status,
    /// True on the first row, and when the status, the leader's faults or hazards, or an alert
    /// changed.
    pub changed: bool,
}

/// Whether a row fits the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Some trajectory fits it.
    #[default]
    Explained,
    /// None does, so the readings in [`Report::conflict`] were set aside.
    Unexplained,
}

/// The best explanations of a log so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The row's number, from 0.
    pub step: u64,
    /// Whether the row fits the model.
    pub status: Status,
    /// True only when the estimates are proven to be the whole-log answer.
    pub exact: bool,
    /// True when the bound on work cut this step short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bounded: bool,
    /// The readings that were set aside, when the row is unexplained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflict: Vec<String>,
    /// The explanations, best first.
    pub estimates: Vec<Estimate>,
    /// The sets of faults that tie with the leader, in factored form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ambiguity: Option<super::Ambiguity>,
    /// Belief only: each fault's probability. An absent one is below 1e-9.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marginals: Option<BTreeMap<String, f64>>,
    /// Belief only: each hazard's probability.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub hazards: BTreeMap<String, f64>,
    /// Belief only: the share of probability that has been dropped so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<f64>,
    /// Belief only: the thresholds crossed at this step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
}

/// One explanation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Track only: the natural log of the trajectory's weight from step 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_weight: Option<f64>,
    /// Belief only: the marking's probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// Under `rank` scoring, the weight as a count of factors of ten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// The marked primitives, sorted.
    pub marking: Vec<String>,
    /// The marked faults, composites too, sorted.
    pub faults: Vec<Fault>,
    /// Faults that were marked and no longer are, each with its latest stretch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cleared: Vec<Fault>,
    /// The hazards present, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hazards: Vec<String>,
    /// With [`Distinct::Trajectories`](super::Distinct), the window's markings, oldest first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trajectory: Option<Vec<Vec<String>>>,
}

/// A fault in an explanation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// Its full name.
    pub location: String,
    /// Track only: the first step of its unbroken marked stretch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<u64>,
    /// For a cleared fault, the first step at which it was no longer marked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<u64>,
}

impl Fault {
    #[doc(hidden)]
    pub fn new(location: String, since: Option<u64>, until: Option<u64>) -> Self {
        Self { location, since, until }
    }
}

/// A probability that crossed its threshold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alert {
    /// The location or hazard.
    pub location: String,
    /// The threshold.
    pub threshold: f64,
    /// Its probability now.
    pub probability: f64,
    /// True if it rose to the threshold, false if it fell back below.
    pub raised: bool,
}
