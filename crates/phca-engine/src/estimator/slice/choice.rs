//! Distributions over the next states of units, and their products.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{UnitState, VOID};
use crate::compiler::UnitId;
use crate::estimator::combinations::combinations;
use crate::estimator::cost::Merge;

/// The most pairs of a world and a joint next state that are summed one by one.
const MAX_PAIRS: usize = 1 << 20;

/// The joint next states of one unit, or of several that read one uncertain variable.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub units: SmallVec<[UnitId; 2]>,
    /// By outcome, rising. There is always at least one.
    pub costs: SmallVec<[f64; 4]>,
    /// For each outcome in turn, a state for each unit.
    states: SmallVec<[UnitState; 4]>,
    /// If not all outcomes are listed, what they are drawn from.
    pub unlisted: Option<Mixture>,
    /// How far from the best they were sought.
    slack: f64,
}

/// Possible worlds, each with its cost and the units' independent choices in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Mixture {
    pub merge: Merge,
    pub worlds: Vec<(f64, Vec<Arc<Choice>>)>,
}

impl Mixture {
    /// The cost over all worlds, given that of each unit's choice, which comes with its position.
    fn cost(&self, of_choice: impl Fn(usize, &Choice) -> f64) -> f64 {
        let through = |(cost, choices): &(f64, Vec<Arc<Choice>>)| {
            cost + choices.iter().enumerate().map(|(at, choice)| of_choice(at, choice)).sum::<f64>()
        };
        self.merge.all(self.worlds.iter().map(through))
    }
}

impl Choice {
    pub fn new<S: AsRef<[UnitState]>>(units: &[UnitId], mut outcomes: Vec<(S, f64)>) -> Self {
        outcomes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let mut costs: SmallVec<_> = outcomes.iter().map(|(_, cost)| *cost).collect();
        let mut states: SmallVec<_> =
            outcomes.iter().flat_map(|(states, _)| states.as_ref()).copied().collect();
        if outcomes.is_empty() {
            costs.push(0.0);
            states.resize(units.len(), VOID);
        }
        Self { units: units.into(), costs, states, unlisted: None, slack: f64::INFINITY }
    }

    /// The joint next states of units that share some possible worlds. With a `slack`, only those
    /// that are that near the best, and among the likeliest of some world, are listed.
    pub fn of_mixture(units: &[UnitId], mixture: Mixture, slack: Option<f64>) -> Self {
        let worlds = &mixture.worlds;
        let most = slack.map_or((MAX_PAIRS / worlds.len()).max(64), |_| 16 + 4 * units.len());
        let slack = slack.unwrap_or(f64::INFINITY);
        let best_in = |(cost, choices): &(f64, Vec<Arc<Choice>>)| {
            cost + choices.iter().map(|choice| choice.costs[0]).sum::<f64>()
        };
        // Many worlds may each give a little to an outcome.
        let reach = slack + libm::log(worlds.len() as f64);
        let limit = worlds.iter().map(best_in).fold(f64::INFINITY, f64::min) + reach;
        let mut joint = IndexMap::<SmallVec<[UnitState; 8]>, f64, FxBuildHasher>::default();
        let mut cut = slack.is_finite();
        for (world, best) in
            worlds.iter().map(|world| (world, best_in(world))).filter(|(_, best)| *best <= limit)
        {
            let choices: SmallVec<[&Choice; 8]> = world.1.iter().map(|choice| &**choice).collect();
            cut |= each_joint_outcome(&choices, limit - best, most, |extra, outcomes| {
                let states = choices
                    .iter()
                    .zip(outcomes)
                    .map(|(choice, &outcome)| choice.states(outcome)[0]);
                let sum = joint.entry(states.collect()).or_insert(f64::INFINITY);
                *sum = mixture.merge.costs(*sum, best + extra);
            });
        }
        let mut outcomes: Vec<_> = joint.into_iter().collect();
        if !cut {
            return Self::new(units, outcomes);
        }
        // A state that one world listed may also be reached from worlds that did not list it.
        outcomes.sort_by(|a, b| a.1.total_cmp(&b.1));
        outcomes.truncate(4 * most);
        for (states, cost) in &mut outcomes {
            *cost = mixture.cost(|at, choice| {
                let outcome = choice.states.iter().position(|&state| state == states[at]);
                outcome.map_or(f64::INFINITY, |outcome| choice.costs[outcome])
            });
        }
        Self { unlisted: Some(mixture), slack, ..Self::new(units, outcomes) }
    }

    /// The same choice, listed out to `slack` at least.
    pub fn widened(self: &Arc<Self>, slack: f64) -> Arc<Self> {
        match self.unlisted.as_ref().filter(|_| self.slack < slack) {
            Some(mixture) => Self::of_mixture(&self.units, mixture.clone(), Some(slack)).into(),
            None => self.clone(),
        }
    }

    /// About how many bytes it holds, or 0 if it is a table's and so is shared.
    pub fn bytes(&self) -> usize {
        let worlds = self.unlisted.as_ref().map_or(0, |mixture| mixture.worlds.len());
        let own = size_of::<Self>()
            + 4 * self.states.len()
            + 8 * self.costs.len()
            + worlds * (48 + 8 * self.units.len());
        if worlds > 0 || self.units.len() > 1 { own } else { 0 }
    }

    /// Of choices listed by unit, each one once, however many units it has.
    pub fn distinct(by_unit: &[Arc<Self>]) -> impl Iterator<Item = &Self> {
        UnitId::enumerate(by_unit)
            .filter(|(unit, choice)| choice.units[0] == *unit)
            .map(|(_, choice)| &**choice)
    }

    /// An outcome's state for each unit.
    pub fn states(&self, outcome: usize) -> &[UnitState] {
        &self.states[outcome * self.units.len()..][..self.units.len()]
    }

    /// An outcome, as pairs of a unit and its state.
    pub fn outcome(&self, outcome: usize) -> impl Iterator<Item = (UnitId, UnitState)> + '_ {
        self.units.iter().copied().zip(self.states(outcome).iter().copied())
    }

    /// Only the outcomes in which a unit's state passes a test, unless there are none.
    pub fn narrowed(&self, unit: UnitId, test: impl Fn(UnitState) -> bool) -> Option<Self> {
        let at = self.units.iter().position(|&own| own == unit)?;
        let outcomes = (0..self.costs.len()).map(|index| (self.states(index), self.costs[index]));
        let passed: Vec<_> = outcomes.filter(|(states, _)| test(states[at])).collect();
        (!passed.is_empty()).then(|| Self::new(&self.units, passed))
    }

    /// The states that one of its units can go to, with repeats.
    pub fn possible(&self, unit: UnitId) -> Vec<UnitState> {
        if let Some(mixture) = &self.unlisted {
            return mixture
                .worlds
                .iter()
                .flat_map(|(_, choices)| choices)
                .flat_map(|choice| choice.possible(unit))
                .collect();
        }
        let at = self.units.iter().position(|&own| own == unit);
        at.map_or(Vec::new(), |at| {
            self.states.iter().copied().skip(at).step_by(self.units.len()).collect()
        })
    }

    /// A lower bound on the cost of any outcome that agrees with the states that are given. It is
    /// that outcome's cost when all are given.
    pub fn cost_given(&self, state: &dyn Fn(UnitId) -> Option<UnitState>) -> f64 {
        if let Some(mixture) = &self.unlisted {
            return mixture.cost(|_, choice| choice.cost_given(state));
        }
        let agrees = |&index: &usize| {
            self.outcome(index).all(|(unit, next)| state(unit).is_none_or(|given| given == next))
        };
        (0..self.costs.len()).find(agrees).map_or(f64::INFINITY, |index| self.costs[index])
    }
}

/// Visits the joint outcomes of independent choices, best first: at most `most` of them, within
/// `slack` of the best. `visit` gets the cost above the best and each choice's outcome. Returns
/// whether `most` cut the list short.
pub fn each_joint_outcome(
    choices: &[&Choice],
    slack: f64,
    most: usize,
    mut visit: impl FnMut(f64, &[usize]),
) -> bool {
    if let [only] = choices {
        let extras =
            only.costs.iter().map(|cost| cost - only.costs[0]).take_while(|&extra| extra <= slack);
        extras.clone().take(most).enumerate().for_each(|(outcome, extra)| visit(extra, &[outcome]));
        return extras.count() > most;
    }
    let mut deviations: SmallVec<[(f64, usize, usize); 8]> = SmallVec::new();
    for (index, choice) in choices.iter().enumerate() {
        let others = choice
            .costs
            .iter()
            .enumerate()
            .skip(1)
            .map(|(outcome, cost)| (cost - choice.costs[0], index, outcome));
        deviations.extend(others.take_while(|&(extra, ..)| extra <= slack));
    }
    let mut outcomes: SmallVec<[usize; 8]> = smallvec::smallvec![0; choices.len()];
    if deviations.is_empty() {
        visit(0.0, &outcomes);
        return false;
    }
    deviations.sort_by(|a, b| a.0.total_cmp(&b.0));
    let costs: SmallVec<[f64; 8]> = deviations.iter().map(|deviation| deviation.0).collect();
    let deviations = &deviations;
    let mut joint =
        combinations(&costs, slack, |a, b| deviations[a as usize].1 != deviations[b as usize].1);
    for (extra, picks) in joint.by_ref().take(most) {
        let picked = || picks.iter().map(|&pick| deviations[pick as usize]);
        picked().for_each(|(_, index, outcome)| outcomes[index] = outcome);
        visit(extra, &outcomes);
        picked().for_each(|(_, index, _)| outcomes[index] = 0);
    }
    joint.next().is_some()
}
