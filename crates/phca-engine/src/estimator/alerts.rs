//! Probabilities that are watched for crossing a threshold.

use serde::{Deserialize, Serialize};

use super::method::Method;
use super::{Alert, BeliefOptions};
use crate::model::Expr;
use crate::{ErrorKind, Model, Result};

/// Unless asked otherwise, an alert ends below this share of its threshold.
const DEFAULT_CLEAR: f64 = 0.5;

#[derive(Debug, Clone, Default)]
pub(super) struct Alerts {
    /// The share of its threshold below which an alert ends.
    clear: f64,
    /// How many rows in a row must call for a change.
    dwell: u64,
    conditions: Vec<Expr>,
    /// In the same order.
    pub watches: Vec<Watch>,
}

/// Where one alert stands. A checkpoint holds it as it is, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    pub name: String,
    pub threshold: f64,
    pub raised: bool,
    /// The probability, if it crossed the threshold at the last step.
    pub crossed: Option<f64>,
    /// How many of the latest rows have called for a change.
    #[serde(default)]
    pub pending: u64,
}

impl Alerts {
    pub fn new(model: &Model, options: &BeliefOptions) -> Result<Self> {
        let clear = options.alert_clear.unwrap_or(DEFAULT_CLEAR);
        let dwell = options.alert_dwell.unwrap_or(1);
        if !(clear > 0.0 && clear <= 1.0) {
            return Err(ErrorKind::Usage.error("`alert_clear` must be a share in (0, 1]"));
        }
        if dwell == 0 {
            return Err(ErrorKind::Usage.error("`alert_dwell` must be at least 1"));
        }
        let mut alerts = Self { clear, dwell, ..Self::default() };
        for (name, threshold) in options.alerts.iter().cloned() {
            alerts.conditions.push(condition(model, &name, threshold)?);
            alerts.watches.push(Watch {
                name,
                threshold,
                raised: false,
                crossed: None,
                pending: 0,
            });
        }
        Ok(alerts)
    }

    /// Looks at the row that was just taken, and says whether any threshold was crossed.
    pub fn update(&mut self, method: &mut dyn Method) -> bool {
        if self.watches.is_empty() {
            return false;
        }
        let chances = method.chances(&self.conditions.iter().collect::<Vec<_>>());
        for (watch, chance) in self.watches.iter_mut().zip(chances) {
            let level = watch.threshold * if watch.raised { self.clear } else { 1.0 };
            watch.pending = if (chance >= level) == watch.raised { 0 } else { watch.pending + 1 };
            watch.crossed = (watch.pending >= self.dwell).then_some(chance);
            if watch.crossed.is_some() {
                (watch.raised, watch.pending) = (!watch.raised, 0);
            }
        }
        self.watches.iter().any(|watch| watch.crossed.is_some())
    }

    /// The thresholds crossed at the last step.
    pub fn crossed(&self) -> Vec<Alert> {
        let alert = |&Watch { ref name, threshold, raised, crossed, .. }: &Watch| {
            Some(Alert { location: name.clone(), threshold, probability: crossed?, raised })
        };
        self.watches.iter().filter_map(alert).collect()
    }

    /// Goes on with those of a saved run's alerts that are still asked for.
    pub fn resume(&mut self, saved: &[Watch]) {
        for watch in &mut self.watches {
            let same = |old: &&Watch| old.name == watch.name && old.threshold == watch.threshold;
            if let Some(old) = saved.iter().find(same) {
                watch.clone_from(old);
            }
        }
    }
}

/// The condition that an alert watches.
fn condition(model: &Model, name: &str, threshold: f64) -> Result<Expr> {
    if !(threshold > 0.0 && threshold <= 1.0) {
        return Err(ErrorKind::Usage.error(format!(
            "the alert on `{name}` needs a probability in (0, 1], not {threshold}"
        )));
    }
    let hazard = model
        .hazards
        .iter()
        .find(|hazard| hazard.name == name)
        .map(|hazard| hazard.condition.clone());
    hazard.or(model.location(name).map(Expr::Marked)).ok_or_else(|| {
        let written = model
            .locations
            .iter()
            .filter(|location| !location.generated)
            .map(|location| &location.name);
        let hazards = model.hazards.iter().map(|hazard| &hazard.name);
        let hint = crate::error::suggestion(name, written.chain(hazards));
        ErrorKind::Usage
            .error(format!("cannot alert on `{name}`: no location or hazard has that name{hint}"))
    })
}
