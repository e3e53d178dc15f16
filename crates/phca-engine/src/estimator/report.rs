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
    /// With the `prove` option: whether no history is heavier than the first estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proven: Option<bool>,
    /// With that option: no history has a greater log weight than this. Some models have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upper_bound: Option<f64>,
    /// True when the bound on work cut this step short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bounded: bool,
    /// The readings that were set aside, when the row is unexplained.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflict: Vec<String>,
    /// If this row has no reading, the first step of the stretch of rows that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unread_since: Option<u64>,
    /// The explanations, best first.
    pub estimates: Vec<Estimate>,
    /// Under [`Order::Probability`](super::Order): the separate problems, surest first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// Under that order: the faults that are at least as likely as not, but in no finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latent: Option<Vec<Latent>>,
    /// The sets of faults that tie with the leader, in factored form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ambiguity: Option<super::Ambiguity>,
    /// Belief only: each fault's probability. An absent one is below 1e-9.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marginals: Option<BTreeMap<String, f64>>,
    /// Belief only: each hazard's probability.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub hazards: BTreeMap<String, f64>,
    /// An estimate of the worst error in a fault's probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<f64>,
    /// Belief only: the thresholds crossed at this step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// For text: when the leader's faults have all cleared, those near them that may be present.
    #[doc(hidden)]
    #[serde(skip)]
    pub remaining: Vec<(String, f64)>,
}

/// One explanation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Track only: the natural log of its weight from step 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_weight: Option<f64>,
    /// For belief, the marking's probability. For a diagnosis, the probability that of the shown
    /// findings' faults, exactly its own are present.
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
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// Its full name.
    pub location: String,
    /// Track only: the first step of its unbroken marked stretch, or the likeliest such step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<u64>,
    /// For a cleared fault, the first step at which it was no longer marked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<u64>,
    /// In a diagnosis, the probability that it is present.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// In a diagnosis, the first and last step of a 90% interval for `since`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub onset: Option<[u64; 2]>,
}

impl Fault {
    fn key(&self) -> impl Ord + '_ {
        (&self.location, self.since, self.until, self.probability.map(f64::to_bits), self.onset)
    }
}

impl Ord for Fault {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.key().cmp(&other.key())
    }
}

impl PartialOrd for Fault {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Fault {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Fault {}

/// One problem, with its alternative causes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// How sure it is.
    pub status: Standing,
    /// The probability that one of its faults is present, beyond what age alone explains.
    pub probability: f64,
    /// The step at which it was first suspected.
    pub noticed: u64,
    /// Its likeliest causes, likeliest first.
    pub causes: Vec<Cause>,
    /// Every fault that may be among its causes, sorted.
    pub faults: Vec<Fault>,
}

/// How sure a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Its probability is at least 0.5.
    Suspected,
    /// Its probability is at least 0.9, so the estimates name its faults.
    Shown,
}

/// Faults that together would explain a finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cause {
    /// Their full names, sorted.
    pub faults: Vec<String>,
    /// The probability that of the finding's faults, exactly these are present.
    pub probability: f64,
}

/// A fault that no reading has shown, but that has had time to happen unseen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latent {
    /// Its full name.
    pub location: String,
    /// The probability that it is present.
    pub probability: f64,
    /// The part of that which is due to readings. It is too little for the fault to be suspected.
    #[serde(default)]
    pub beyond_age: f64,
    /// What would show whether it is, in words. An estimator alone leaves this out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
}

impl Fault {
    #[doc(hidden)]
    pub fn new(location: String, since: Option<u64>, until: Option<u64>) -> Self {
        Self { location, since, until, probability: None, onset: None }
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
    /// True if it rose to the threshold, false if it fell back far enough below.
    pub raised: bool,
}
