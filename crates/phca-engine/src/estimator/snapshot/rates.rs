//! How readily each fault begins, as far as the model says without a log.

use super::Leaf;
use crate::Model;
use crate::model::{Expr, LocationId, SignalKind};

/// The share of steps at which a guard is taken to hold, if it does not wait for a command.
const GUARD_HOLDS: f64 = 0.5;

/// Probabilities that a fault begins.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rates {
    /// At any one step.
    pub usual: f64,
    /// By its likeliest rule, when that applies.
    pub peak: f64,
    /// At step 0.
    pub start: f64,
}

impl Rates {
    /// By location. A way in from another fault counts only for a fault that has no other.
    pub fn of(model: &Model) -> Vec<Self> {
        let mut defaults = vec![None; model.variables.len()];
        for signal in &model.signals {
            if let SignalKind::Command { default } = signal.kind {
                defaults[signal.variable] = Some(default);
            }
        }
        let waits = |conjunct: &&Expr| {
            conjunct.locations().is_empty()
                && conjunct.variables().iter().all(|&variable| defaults[variable].is_some())
                && !conjunct.eval(&|variable| defaults[variable].unwrap_or(0), &|_| false)
        };
        let share = |guard: &Expr| match guard {
            Expr::Constant(true) => 1.0,
            _ if guard.conjuncts().iter().any(waits) => 0.0,
            _ => GUARD_HOLDS,
        };
        let is_fault = |&at: &LocationId| model.locations[at].fault;
        let mut rates = vec![[Self::default(); 2]; model.locations.len()];
        for (id, location) in model.locations.iter().enumerate() {
            let from_fault = usize::from(model.ancestry(id).any(|at| is_fault(&at)));
            let rules = location.rules.iter().map(|rule| (&rule.draw, Some(share(&rule.guard))));
            for (draw, share) in rules.chain(location.starts.iter().map(|draw| (draw, None))) {
                for outcome in draw {
                    let entered = outcome.targets.iter().flat_map(|&target| model.ancestry(target));
                    for fault in
                        entered.filter(|at| is_fault(at) && !model.subtree(*at).contains(&id))
                    {
                        let (chance, known) = (outcome.probability, &mut rates[fault][from_fault]);
                        *known = known.or(match share {
                            Some(share) => Self { usual: share * chance, peak: chance, start: 0.0 },
                            None => Self { start: chance, ..Self::default() },
                        });
                    }
                }
            }
        }
        let pick = |[own, other]: [Self; 2]| if own.peak > 0.0 { own } else { own.or(other) };
        rates.into_iter().map(pick).collect()
    }

    /// The higher of each.
    pub fn or(self, other: Self) -> Self {
        Self {
            usual: self.usual.max(other.usual),
            peak: self.peak.max(other.peak),
            start: self.start.max(other.start),
        }
    }
}

/// The faults of a leaf that none of its marked locations has an unguarded way into, though
/// another location has.
pub fn dormant(model: &Model, leaf: &Leaf) -> Vec<LocationId> {
    let entered = |from: LocationId| {
        let rules = model.locations[from].rules.iter();
        let free = rules.filter(|rule| rule.guard == Expr::Constant(true));
        let targets = free.flat_map(|rule| &rule.draw).flat_map(|outcome| &outcome.targets);
        targets.flat_map(|&to| model.ancestry(to)).filter(|&at| model.locations[at].fault)
    };
    let marked = leaf.marked.iter().flat_map(|&primitive| model.ancestry(primitive));
    let open: Vec<_> = marked.flat_map(entered).collect();
    let covered = leaf.threads.iter().flat_map(|&thread| model.subtree(thread));
    covered.flat_map(entered).filter(|fault| !open.contains(fault)).collect()
}
