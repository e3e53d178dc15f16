//! Picks among the next states of a unit whose threads have too many joint moves to list.

use crate::Row;
use crate::model::{Follow, LocationId, Marking, Model, SignalKind, Stepper};

/// How many joint moves are kept as each thread is added.
const BEAM: usize = 48;
/// What a broken hard constraint counts for.
const REFUTED: f64 = 30.0;

/// What is known of the next step.
#[derive(Debug, Clone, Default)]
pub enum Guide {
    /// Nothing yet, so any one move will do.
    #[default]
    Unknown,
    /// Its row.
    Row(Row),
    /// Its whole marking.
    Marking(Marking),
}

impl Guide {
    /// Calls `step` with a stepper that follows the right moves.
    pub fn follow<T>(&self, model: &Model, step: impl FnOnce(Stepper<'_>) -> T) -> T {
        match self {
            Self::Unknown => step(Stepper::new(model, Follow::Likeliest(1))),
            Self::Marking(marking) => step(Stepper::new(model, Follow::Toward(marking))),
            Self::Row(row) => {
                let mut known = vec![None; model.variables.len()];
                for (id, signal) in model.signals.iter().enumerate() {
                    known[signal.variable] = row.get(id).map(|value| (value, signal.kind));
                }
                let costs = std::cell::RefCell::new(rustc_hash::FxHashMap::default());
                let cost = |location| {
                    *costs
                        .borrow_mut()
                        .entry(location)
                        .or_insert_with(|| misfit(model, location, &known))
                };
                step(Stepper::new(model, Follow::Promising(BEAM, &cost)))
            }
        }
    }
}

/// Roughly what a location's own constraints would cost, where the row decides them.
fn misfit(model: &Model, location: LocationId, known: &[Option<(u16, SignalKind)>]) -> f64 {
    let cost = |holds: &crate::model::Holds| {
        let variables = holds.condition.variables();
        let mut doubt = 1.0 - holds.probability;
        for &variable in &variables {
            if let (_, SignalKind::Reading { noise }) = known[variable]? {
                doubt += noise;
            }
        }
        let value = |variable: usize| known[variable].map_or(0, |(value, _)| value);
        let broken =
            holds.condition.locations().is_empty() && !holds.condition.eval(&value, &|_| false);
        broken.then(|| (-libm::log(doubt)).clamp(0.0, REFUTED))
    };
    model.locations[location].holds.iter().filter_map(cost).sum()
}
