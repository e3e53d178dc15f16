//! A partial marking, and the admissible bound on all that complete it.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Prior;
use crate::compiler::UnitId;
use crate::estimator::cost::Merge;
use crate::estimator::slice::{Choice, UnitState};

/// Next states for some of the units.
#[derive(Clone)]
pub struct Partial<'a> {
    pub states: Vec<Option<UnitState>>,
    /// The priors that can still agree with `states`, each with the cost of its best way to.
    alive: Vec<(&'a Prior, f64)>,
}

impl<'a> Partial<'a> {
    pub fn new(priors: &'a [Prior]) -> Self {
        let best = |(cost, choices): &Prior| {
            cost + Choice::distinct(choices).map(|choice| choice.cost_given(&|_| None)).sum::<f64>()
        };
        Self {
            states: vec![None; priors[0].1.len()],
            alive: priors.iter().zip(priors.iter().map(best)).collect(),
        }
    }

    /// The admissible bound: each prior completes the marking in its own best way, and they add.
    pub fn bound(&self) -> f64 {
        Merge::Sum.all(self.alive.iter().map(|alive| alive.1))
    }

    /// By prior, its cost once the unit has this state.
    fn costs_with(&self, unit: UnitId, state: UnitState) -> impl Iterator<Item = f64> {
        let mut last: Option<(&Arc<Choice>, f64)> = None;
        self.alive.iter().map(move |&((_, choices), cost)| {
            let choice = &choices[unit];

            let rise = last
                .filter(|last| Arc::ptr_eq(last.0, choice))
                .map(|last| last.1)
                .unwrap_or_else(|| {
                    let given = |other: UnitId| self.states[other];
                    choice
                        .cost_given(&|other| if other == unit { Some(state) } else { given(other) })
                        - choice.cost_given(&given)
                });
            last = Some((choice, rise));
            cost + rise
        })
    }

    /// The states that the unit can still take, each with the bound that it leaves.
    pub fn options(&self, unit: UnitId) -> Vec<(UnitState, f64)> {
        let alive = self.alive.iter();
        let mut choices: Vec<&Arc<Choice>> =
            alive.map(|((_, choices), _)| &choices[unit]).collect();
        choices.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let states: IndexSet<UnitState, FxBuildHasher> =
            choices.iter().flat_map(|choice| choice.possible(unit)).collect();
        let bounds =
            states.into_iter().map(|state| (state, Merge::Sum.all(self.costs_with(unit, state))));
        bounds.filter(|(_, bound)| bound.is_finite()).collect()
    }

    pub fn assign(&mut self, unit: UnitId, state: UnitState) {
        let priors = self.alive.iter().map(|alive| alive.0);
        self.alive =
            priors.zip(self.costs_with(unit, state)).filter(|alive| alive.1.is_finite()).collect();
        self.states[unit] = Some(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimator::cost::{cost_of, weight_of};

    #[test]
    fn three_switches_have_the_published_bounds() {
        const ON: UnitState = UnitState(1);
        const BROKEN: UnitState = UnitState(2);
        let switch = |(unit, state): (UnitId, UnitState)| {
            let next = if state == ON {
                vec![([ON], cost_of(0.7)), ([BROKEN], cost_of(0.3))]
            } else {
                vec![([BROKEN], 0.0)]
            };
            Arc::new(Choice::new(&[unit], next))
        };
        let prior = |weight, states: [UnitState; 3]| {
            (cost_of(weight), UnitId::enumerate(states).map(switch).collect())
        };
        let priors = [prior(0.7, [ON, BROKEN, ON]), prior(0.3, [BROKEN, ON, BROKEN])];
        for (states, expected) in [
            (&[BROKEN][..], 0.357),
            (&[ON], 0.343),
            (&[BROKEN, BROKEN], 0.237),
            (&[BROKEN, ON], 0.21),
        ] {
            let mut partial = Partial::new(&priors);
            UnitId::enumerate(states).for_each(|(unit, &state)| partial.assign(unit, state));
            assert!((weight_of(partial.bound()) - expected).abs() < 1e-12, "{states:?}");
        }
    }
}
