//! What a caller may ask of an estimator.

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Result, Scoring};

/// How many estimates a report has unless asked otherwise.
pub const DEFAULT_BEST: usize = 5;

/// What two estimates must differ in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Distinct {
    /// The set of faults marked now.
    #[default]
    Faults,
    /// The marking now.
    States,
    /// The markings in the window.
    Trajectories,
}

/// What a [`Tracker`](super::Tracker)'s estimates are, and what orders them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// Sets of the faults that the readings show, each summed over all its histories.
    Probability,
    /// Single histories, by their weight.
    History,
}

/// The options of a [`Tracker`](super::Tracker).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TrackOptions {
    /// What the estimates are. Left out, [`TrackOptions::order_under`] chooses.
    #[serde(default)]
    pub order: Option<Order>,
    /// The most estimates in a report: 5 if left out, or no cap with `within`.
    pub best: Option<usize>,
    /// List only estimates that the leader outweighs by at most this ratio, which is at least 1.
    pub within: Option<f64>,
    /// How many transitions are reconsidered. Left out, it comes from the model and can grow.
    pub horizon: Option<usize>,
    /// What two estimates must differ in.
    pub distinct: Distinct,
    /// Prune as the papers do, to the markings that this many best trajectories pass through.
    pub keep: Option<usize>,
    /// The most hypotheses that one step may try beyond those that it carries.
    pub max_work: Option<u64>,
    /// Also bound the weight of every history, which can prove that the leader is the best.
    #[serde(default)]
    pub prove: bool,
}

/// Refuses counts that leave no room for any estimate.
pub(super) fn check_counts(best: Option<usize>, keep: Option<usize>) -> Result<()> {
    match [("best", best), ("keep", keep)].into_iter().find(|(_, count)| *count == Some(0)) {
        Some((name, _)) => Err(ErrorKind::Usage.error(format!("`{name}` must be at least 1"))),
        None => Ok(()),
    }
}

impl TrackOptions {
    /// The default options, but with [`Order::History`].
    pub fn histories() -> Self {
        Self { order: Some(Order::History), ..Self::default() }
    }

    /// The options that give `recover` the most to go on. A
    /// tracker of histories knows only the states in its estimates.
    pub fn for_recovery(scoring: Scoring) -> Self {
        let distinct = if scoring == Scoring::Rank { Distinct::States } else { Distinct::Faults };
        Self { best: Some(32), distinct, ..Self::default() }
    }

    /// The order that was asked for. Else it is by probability, unless the scoring or another
    /// option has a meaning only for histories.
    pub fn order_under(&self, scoring: Scoring) -> Order {
        let implied = self.needs_histories(scoring).map_or(Order::Probability, |_| Order::History);
        self.order.unwrap_or(implied)
    }

    /// The first thing that has a meaning only for histories.
    fn needs_histories(&self, scoring: Scoring) -> Option<&'static str> {
        let reasons = [
            (scoring == Scoring::Rank, "`rank` scoring"),
            (self.horizon.is_some(), "the `horizon` option"),
            (self.keep.is_some(), "the `keep` option"),
            (self.within.is_some(), "the `within` option"),
            (self.prove, "the `prove` option"),
            (self.distinct != Distinct::Faults, "a `distinct` option other than `faults`"),
        ];
        reasons.into_iter().find_map(|(given, reason)| given.then_some(reason))
    }

    pub(super) fn check(&self, scoring: Scoring) -> Result<()> {
        if let (Some(Order::Probability), Some(reason)) =
            (self.order, self.needs_histories(scoring))
        {
            let message = format!("{reason} needs the `order` option to be `history`");
            return Err(ErrorKind::Usage.error(message).with_hint("leave `order` out"));
        }
        if self.within.is_some_and(|ratio| ratio.is_nan() || ratio < 1.0) {
            return Err(
                ErrorKind::Usage.error("`within` is a ratio of weights, and must be at least 1")
            );
        }
        check_counts(self.best, self.keep)
    }

    /// The most estimates in a report.
    pub fn limit(&self) -> usize {
        self.best.unwrap_or(if self.within.is_some() { usize::MAX } else { DEFAULT_BEST })
    }
}

/// The options of a [`Belief`](super::Belief).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BeliefOptions {
    /// The most estimates in a report: 5 if left out.
    pub best: Option<usize>,
    /// Keep only this many markings after each row, as the papers do.
    pub keep: Option<usize>,
    /// The most hypotheses that one step may try beyond those that it carries.
    pub max_work: Option<u64>,
    /// Faults, modes or hazards by name, each with the probability whose crossing is reported.
    pub alerts: Vec<(String, f64)>,
    /// An alert ends only below this share of its threshold, in (0, 1]: a half if left out.
    #[serde(default)]
    pub alert_clear: Option<f64>,
    /// An alert begins or ends only once this many rows in a row call for it: 1 if left out.
    #[serde(default)]
    pub alert_dwell: Option<u64>,
}

impl BeliefOptions {
    /// The most estimates in a report.
    pub(super) fn limit(&self) -> usize {
        self.best.unwrap_or(DEFAULT_BEST)
    }
}
