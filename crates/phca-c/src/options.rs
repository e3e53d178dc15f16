//! Options as C structs, in which zero always means the default.

use std::ffi::c_char;

use phca::{Distinct, ErrorKind, Order, Result};

use crate::boundary::{slice, text};

/// Two histories are both listed only if they differ in the faults that are present now.
pub const PHCA_DISTINCT_FAULTS: u32 = 0;
/// Two histories are both listed only if they differ in the mode of some part now.
pub const PHCA_DISTINCT_STATES: u32 = 1;
/// Two histories are both listed if they differ at any step within the horizon.
pub const PHCA_DISTINCT_TRAJECTORIES: u32 = 2;

/// By probability, unless the scoring is `rank` or an option that is only for histories is set.
pub const PHCA_ORDER_DEFAULT: u32 = 0;
/// Estimates are sets of the faults that the readings show, and reports have findings.
pub const PHCA_ORDER_PROBABILITY: u32 = 1;
/// Estimates are single histories: sequences of states, one for each step.
pub const PHCA_ORDER_HISTORY: u32 = 2;

/// The options of `phca track`. A field that is zero has its default.
#[repr(C)]
pub struct TrackOptions {
    /// The most estimates in a report.
    pub best: usize,
    /// For histories: list every one that is at most this many times less likely than the best.
    pub within: f64,
    /// A `PHCA_DISTINCT_` constant.
    pub distinct: u32,
    /// Whether `horizon` applies even if it is 0.
    pub has_horizon: bool,
    /// For histories: how many of the latest transitions may still be revised.
    pub horizon: usize,
    /// For histories: keep only the states of this many best ones. This can lose the true one.
    pub keep: usize,
    /// The most new hypotheses that one step may try.
    pub max_work: u64,
    /// A `PHCA_ORDER_` constant.
    pub order: u32,
    /// For histories: also bound the weight of every one, which can prove that the first is the best.
    pub prove: bool,
}

/// The options of `phca belief`. A field that is zero has its default.
#[repr(C)]
pub struct BeliefOptions {
    /// The most estimates in a report.
    pub best: usize,
    /// Keep only this many states after each row.
    pub keep: usize,
    /// The most new hypotheses that one step may try.
    pub max_work: u64,
    /// The thresholds whose crossing counts as a change.
    pub alerts: *const Threshold,
    /// How many there are.
    pub alert_count: usize,
    /// An alert ends only below this share of its threshold.
    pub alert_clear: f64,
    /// An alert begins or ends only once this many consecutive steps call for it.
    pub alert_dwell: u64,
}

/// A probability to watch for.
#[repr(C)]
pub struct Threshold {
    /// A fault, a mode or a hazard.
    pub location: *const c_char,
    /// In (0, 1].
    pub probability: f64,
}

fn given<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

impl TrackOptions {
    pub(crate) fn read(&self) -> Result<phca::TrackOptions> {
        let distinct = match self.distinct {
            PHCA_DISTINCT_FAULTS => Distinct::Faults,
            PHCA_DISTINCT_STATES => Distinct::States,
            PHCA_DISTINCT_TRAJECTORIES => Distinct::Trajectories,
            _ => return Err(ErrorKind::Usage.error("`distinct` must be a PHCA_DISTINCT_ constant")),
        };
        let order = match self.order {
            PHCA_ORDER_DEFAULT => None,
            PHCA_ORDER_PROBABILITY => Some(Order::Probability),
            PHCA_ORDER_HISTORY => Some(Order::History),
            _ => return Err(ErrorKind::Usage.error("`order` must be a PHCA_ORDER_ constant")),
        };
        Ok(phca::TrackOptions {
            order,
            best: given(self.best),
            within: given(self.within),
            horizon: given(self.horizon).or(self.has_horizon.then_some(0)),
            distinct,
            keep: given(self.keep),
            max_work: given(self.max_work),
            prove: self.prove,
        })
    }
}

impl BeliefOptions {
    pub(crate) unsafe fn read(&self) -> Result<phca::BeliefOptions> {
        let alerts =
            unsafe { slice(self.alerts, self.alert_count, "alerts") }?.iter().map(|alert| {
                Ok((unsafe { text(alert.location, "location") }?.to_owned(), alert.probability))
            });
        Ok(phca::BeliefOptions {
            best: given(self.best),
            keep: given(self.keep),
            max_work: given(self.max_work),
            alerts: alerts.collect::<Result<_>>()?,
            alert_clear: given(self.alert_clear),
            alert_dwell: given(self.alert_dwell),
        })
    }
}
