//! How probability is spread over the states, for a model that only the search can follow.
//!
//! A state is written as a set of *changes* to a usual state, and the posterior as a mixture of such
//! sets, in which numbers past the last change mean nothing. It comes from a list of diagnoses (`listed`), or from the window strategy's survey.

mod listed;
mod mixture;

use std::ops::Range;

pub(super) use listed::{Diagnosis, Odds};
pub(super) use mixture::{Draw, Family, Mixture, Set, union};

use crate::Plan;
use crate::model::{Expr, LocationId};

/// How many combinations of modes a condition is judged in.
const COMBINATIONS: usize = 1024;

/// Numbers each value of each state variable. One that is not the usual value is a change.
#[derive(Clone)]
pub(super) struct Changes {
    pub usual: Vec<u16>,
    /// Each variable's first number, and then the count of them all.
    firsts: Vec<usize>,
    variables: Vec<usize>,
}

impl Changes {
    pub fn new(plan: &Plan, usual: Vec<u16>) -> Self {
        let (mut firsts, mut variables) = (vec![0], Vec::new());
        for (at, own) in plan.encoding().states.variables.iter().enumerate() {
            variables.extend(own.faults.iter().map(|_| at));
            firsts.push(variables.len());
        }
        Self { usual, firsts, variables }
    }

    pub fn count(&self) -> usize {
        self.variables.len()
    }

    pub fn number(&self, variable: usize, value: usize) -> usize {
        self.firsts[variable] + value
    }

    pub fn variable(&self, change: usize) -> usize {
        self.variables[change]
    }

    pub fn value(&self, change: usize) -> usize {
        change - self.firsts[self.variables[change]]
    }

    fn numbers(&self, variable: usize) -> Range<usize> {
        self.firsts[variable]..self.firsts[variable + 1]
    }

    /// The changes that a variable can have.
    pub fn of(&self, variable: usize) -> impl Iterator<Item = usize> + use<> {
        let usual = self.number(variable, self.usual[variable].into());
        self.numbers(variable).filter(move |&change| change != usual)
    }

    pub fn set(&self, state: &[u16]) -> Set {
        let changed = (0..state.len()).filter(|&at| state[at] != self.usual[at]);
        changed.map(|at| self.number(at, state[at].into())).collect()
    }

    pub fn state(&self, set: &[usize]) -> Vec<u16> {
        let mut state = self.usual.clone();
        set.iter().for_each(|&change| state[self.variable(change)] = self.value(change) as u16);
        state
    }
}

/// A mixture's nodes that make a posterior.
#[derive(Clone, Copy)]
pub(super) struct Roots {
    /// All the states, with their cost from step 0.
    pub whole: Family,
    /// The same without the variables that no diagnosis needs to change.
    pub needed: usize,
    /// That, before any correction from a sample, whose noise would hide which faults go together.
    pub smooth: usize,
}

pub(in crate::estimator) struct Posterior {
    /// Each fault's probability, sorted by fault.
    pub marginals: Vec<(LocationId, f64)>,
    /// An estimate of the worst error in one of those.
    pub error: f64,
    plan: Plan,
    changes: Changes,
    mixture: Mixture,
    roots: Roots,
    /// By hazard, its probability, for those that read variables.
    hazards: Vec<f64>,
}

impl Posterior {
    pub(super) fn new(
        plan: &Plan,
        changes: Changes,
        (mixture, roots): (Mixture, Roots),
        hazards: Vec<f64>,
        error: f64,
    ) -> Self {
        let (plan, marginals, error) = (plan.clone(), Vec::new(), error.min(1.0));
        let posterior = Self { marginals, error, plan, changes, mixture, roots, hazards };
        let chances = posterior.faults_under(roots.whole.node, None).into_iter().enumerate();
        let mut marginals: Vec<_> = chances.filter(|(_, chance)| *chance > 0.0).collect();
        // Threads that are variables of their own may each mark the fault around them.
        for (fault, chance) in &mut marginals {
            if posterior.plan.encoding().states.marking(*fault).count() > 1 {
                *chance = posterior.judge(&Expr::Marked(*fault));
            }
        }
        Self { marginals, ..posterior }
    }

    /// By location, a fault's probability under a node, jointly with the absence of another fault if one is given.
    fn faults_under(&self, root: usize, absent: Option<LocationId>) -> Vec<f64> {
        let (changes, states) = (&self.changes, &self.plan.encoding().states);
        let barred = absent.into_iter().flat_map(|fault| states.values_marking(fault));
        let barred: Vec<usize> = barred.map(|(at, value)| changes.number(at, value)).collect();
        let chances = self.mixture.marginals(root, changes.count(), &barred);
        let mut faults = vec![0.0f64; self.plan.model().locations.len()];
        for (at, own) in states.variables.iter().enumerate() {
            let changed = changes.of(at).map(|change| (changes.value(change), chances[change]));
            let usual = 1.0 - chances[changes.numbers(at)].iter().sum::<f64>();
            for (value, chance) in changed.chain([(changes.usual[at].into(), usual)]) {
                own.faults[value].iter().for_each(|&fault| faults[fault] += chance);
            }
        }
        faults.into_iter().map(|chance| chance.min(1.0)).collect()
    }

    /// The probabilities of the faults that some diagnosis needs, as [`Self::faults_under`] gives them.
    pub fn needed(&self, absent: Option<LocationId>) -> Vec<f64> {
        self.faults_under(self.roots.smooth, absent)
    }

    /// The log of the total weight, from step 0.
    pub fn log_total(&self) -> f64 {
        -self.roots.whole.cost
    }

    /// The probability of a state that has this log weight.
    pub fn probability(&self, log_weight: f64) -> f64 {
        libm::exp(log_weight - self.log_total())
    }

    pub fn marginal(&self, fault: LocationId) -> f64 {
        let at = self.marginals.binary_search_by_key(&fault, |(own, _)| *own);
        at.map_or(0.0, |at| self.marginals[at].1)
    }

    pub fn is_static(&self) -> bool {
        self.plan.is_static()
    }

    /// The probability that of some faults, which are sorted, exactly those in `present` are.
    pub fn exactly(&self, faults: &[LocationId], present: &[LocationId]) -> f64 {
        let (changes, states) = (&self.changes, &self.plan.encoding().states);
        // A variable that must change scores 1, so only the sets that change them all score in full.
        let (mut scores, mut wanted) = (vec![Some(0); changes.count()], 0);
        for at in self.deciding(faults) {
            let all = &states.variables[at].faults;
            let asked = || all.iter().flatten().filter(|fault| faults.binary_search(fault).is_ok());
            let agrees =
                |value: usize| asked().all(|f| all[value].contains(f) == present.contains(f));
            let must_change = u32::from(!agrees(changes.usual[at].into()));
            changes
                .of(at)
                .for_each(|it| scores[it] = agrees(changes.value(it)).then_some(must_change));
            wanted += must_change;
        }
        self.mixture.chance(self.roots.whole.node, wanted, |at| *scores.get(at).unwrap_or(&Some(0)))
    }

    /// The likeliest sets of some needed faults, which are sorted, with the probability that of them
    /// exactly those are present. The same set may come twice.
    pub fn sets_of(&self, faults: &[LocationId], most: usize) -> Vec<(Vec<LocationId>, f64)> {
        let (read, states) = (self.deciding(faults), &self.plan.encoding().states);
        let own = |(set, chance): (Set, f64)| {
            let value = |at| set.iter().find(|&&change| self.changes.variable(change) == at);
            let value =
                |at| value(at).map_or(self.changes.usual[at].into(), |&it| self.changes.value(it));
            let mut own: Vec<_> = read
                .iter()
                .flat_map(|&at| &states.variables[at].faults[value(at)])
                .copied()
                .collect();
            own.retain(|fault| faults.binary_search(fault).is_ok());
            own.sort_unstable();
            own.dedup();
            (own, chance)
        };
        self.project(self.roots.needed, &read, most).into_iter().map(own).collect()
    }

    fn project(&self, root: usize, variables: &[usize], most: usize) -> Vec<(Set, f64)> {
        let mut kept = vec![false; self.changes.count()];
        variables.iter().for_each(|&at| kept[self.changes.numbers(at)].fill(true));
        self.mixture.project(root, most, &kept)
    }

    /// The state variables that say whether these locations are marked, sorted.
    fn deciding(&self, locations: &[LocationId]) -> Vec<usize> {
        let states = &self.plan.encoding().states;
        let mut read: Vec<_> = locations.iter().flat_map(|&at| states.marking(at)).collect();
        read.sort_unstable();
        read.dedup();
        read
    }

    /// The probability of a condition. Only a hazard may read variables.
    pub fn chance(&self, condition: &Expr) -> f64 {
        let model = self.plan.model();
        match *condition {
            Expr::Marked(at) if model.locations[at].fault => self.marginal(at),
            _ if condition.variables().is_empty() => self.judge(condition),
            _ => {
                let mut known = model.hazards.iter().zip(&self.hazards);
                known.find(|(it, _)| it.condition == *condition).map_or(0.0, |(_, chance)| *chance)
            }
        }
    }

    /// The probability of a condition on modes. Combinations that are left out count as the
    /// lighter half of those that are not.
    fn judge(&self, condition: &Expr) -> f64 {
        let (read, states) = (self.deciding(&condition.locations()), &self.plan.encoding().states);
        let sets = self.project(self.roots.whole.node, &read, COMBINATIONS);
        let sums = |sets: &[(Set, f64)]| {
            sets.iter().fold((0.0, 0.0), |(all, held), (set, chance)| {
                let state = self.changes.state(set);
                let holds = condition.eval(&|_| 0, &|location| states.is_marked(&state, location));
                (all + chance, held + chance * f64::from(holds))
            })
        };
        let (heavy, light) = sets.split_at(sets.len() / 2);
        let (heavy, light) = (sums(heavy), sums(light));
        let rest = if light.0 > 0.0 { (1.0 - heavy.0) * light.1 / light.0 } else { 0.0 };
        (heavy.1 + rest).clamp(0.0, 1.0)
    }
}
