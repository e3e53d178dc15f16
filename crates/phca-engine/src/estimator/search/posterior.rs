//! Probabilities from the heaviest diagnoses.
//!
//! Most of the weight lies in states that add needless faults to a diagnosis, and those are far too
//! many to list. So a diagnosis stands for a *cube*: each of its parts may take, independently,
//! any fault that would fit too (de Kleer, Mackworth and Reiter's kernel diagnoses).
//! No state may count twice, so a cube loses each value that leads into an earlier one. Overlaps
//! that take two such values are left in, and weigh about the square of a fault's prior.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::Plan;
use crate::estimator::cost::{Merge, weight_of};
use crate::estimator::method::HazardId;
use crate::model::{Expr, LocationId};

/// By state variable and value, the odds of that value against the one that a diagnosis has.
/// They are 0 where it would not fit. Diagnoses may share them: a part that has one of those values
/// already keeps it.
pub(super) type Odds = Arc<Vec<SmallVec<[f64; 2]>>>;

/// Ways for a condition to hold that are less likely than this are passed over.
const NEGLIGIBLE: f64 = 1e-12;

/// A state that fits the log.
pub(super) struct Diagnosis {
    /// The value of each of the encoding's state variables.
    pub state: Vec<u16>,
    /// Minus its log weight, from step 0.
    pub cost: f64,
    pub hazards: Vec<HazardId>,
    pub odds: Odds,
}

struct Cube {
    diagnosis: Diagnosis,
    /// The variables in which it differs from the first.
    changes: Vec<usize>,
    /// The values that lead into an earlier cube, sorted.
    barred: Vec<(usize, usize)>,
    /// The diagnosis's weight over the first one's, less what earlier cubes give it.
    weight: f64,
    probability: f64,
}

/// How weight is spread over the states.
pub(in crate::estimator) struct Posterior {
    /// The log of the total weight, from step 0.
    pub log_total: f64,
    /// Each fault's probability.
    pub marginals: Vec<(LocationId, f64)>,
    plan: Plan,
    cubes: Vec<Cube>,
    /// Whether the cubes are only a sample of the tied diagnoses.
    is_sample: bool,
}

impl Posterior {
    /// From some diagnoses, heaviest first.
    pub(super) fn of(plan: &Plan, diagnoses: impl IntoIterator<Item = Diagnosis>) -> Self {
        let mut cubes: Vec<Cube> = Vec::new();
        for diagnosis in diagnoses {
            let first = cubes.first().map_or(&diagnosis, |cube| &cube.diagnosis);
            let differs = |&at: &usize| diagnosis.state[at] != first.state[at];
            let changes = (0..first.state.len()).filter(differs).collect();
            let whole = weight_of(diagnosis.cost - first.cost);
            let mut cube = Cube { changes, weight: whole, ..Cube::whole(diagnosis) };
            cubes.iter().for_each(|earlier| cube.yield_to(earlier));
            cube.barred.sort_unstable();
            cube.barred.dedup();
            cubes.extend((cube.weight > 1e-6 * whole).then_some(cube));
        }
        Self::of_cubes(plan, cubes)
    }

    /// From tied diagnoses that are too many to list: a fair sample, the log of how many there are,
    /// and the share of them that has each fault.
    pub(super) fn of_ties(
        plan: &Plan,
        sample: Vec<Diagnosis>,
        log_count: f64,
        shares: &[(LocationId, f64)],
    ) -> Self {
        let mut posterior = Self::of_cubes(plan, sample.into_iter().map(Cube::whole).collect());
        posterior.log_total += log_count - libm::log(posterior.cubes.len() as f64);
        // The sample is asked only how likely a fault is where a diagnosis does not need it.
        let mut sampled = vec![0.0; plan.model().locations.len()];
        for cube in &posterior.cubes {
            let faults = plan.encoding().states.faults(&cube.diagnosis.state);
            faults.into_iter().for_each(|fault| sampled[fault] += cube.probability);
        }
        let mut marginals = vec![0.0; sampled.len()];
        for &(fault, chance) in &posterior.marginals {
            marginals[fault] =
                (chance - sampled[fault]).max(0.0) / (1.0 - sampled[fault]).max(1e-6);
        }
        shares.iter().for_each(|&(at, share)| marginals[at] += share * (1.0 - marginals[at]));
        Self { marginals: sparse(marginals), is_sample: true, ..posterior }
    }

    fn of_cubes(plan: &Plan, mut cubes: Vec<Cube>) -> Self {
        let states = &plan.encoding().states;
        let costs: Vec<f64> = cubes.iter().map(Cube::cost).collect();
        let total = Merge::Sum.all(costs.iter().copied());
        let mut marginals = vec![0.0; plan.model().locations.len()];
        for (cube, cost) in cubes.iter_mut().zip(costs) {
            cube.probability = weight_of(cost - total);
            let faults = states.faults(&cube.diagnosis.state);
            faults.into_iter().for_each(|fault| marginals[fault] += cube.probability);
            for (at, variable) in states.variables.iter().enumerate() {
                let own = &variable.faults[usize::from(cube.diagnosis.state[at])];
                for (value, odds) in cube.values(at) {
                    let chance = cube.probability * odds / cube.spread(at);
                    variable.faults[value].iter().for_each(|&fault| marginals[fault] += chance);
                    own.iter().for_each(|&fault| marginals[fault] -= chance);
                }
            }
        }
        let log_total = -total - cubes.first().map_or(0.0, |first| first.diagnosis.cost);
        Self {
            log_total,
            marginals: sparse(marginals),
            plan: plan.clone(),
            cubes,
            is_sample: false,
        }
    }

    /// The probability of a state that has this log weight.
    pub fn probability(&self, log_weight: f64) -> f64 {
        libm::exp(log_weight - self.log_total)
    }

    pub fn marginal(&self, fault: LocationId) -> f64 {
        self.marginals.iter().find(|(own, _)| *own == fault).map_or(0.0, |(_, chance)| *chance)
    }

    pub fn is_static(&self) -> bool {
        self.plan.is_static()
    }

    /// The faults that each diagnosis needs, with its probability, unless it has only a sample.
    pub fn needs(&self) -> Option<Vec<(Vec<LocationId>, f64)>> {
        let states = &self.plan.encoding().states;
        let need = |cube: &Cube| (states.faults(&cube.diagnosis.state), cube.probability);
        (!self.is_sample).then(|| self.cubes.iter().map(need).collect())
    }

    /// The probability that of some faults, which are sorted, exactly those in `present` are.
    pub fn exactly(&self, faults: &[LocationId], present: &[LocationId]) -> f64 {
        let variables = &self.plan.encoding().states.variables;
        let agreeing = |at: usize| {
            let all = &variables[at].faults;
            let asked = || all.iter().flatten().filter(|fault| faults.binary_search(fault).is_ok());
            let agrees =
                |value: usize| asked().all(|f| all[value].contains(f) == present.contains(f));
            (at, (0..all.len()).map(agrees).collect::<Vec<_>>())
        };
        let read: Vec<_> = self.deciding(faults).into_iter().map(agreeing).collect();
        let within = |cube: &Cube| {
            let share = |(at, agrees): &(usize, Vec<bool>)| {
                let own = (usize::from(cube.diagnosis.state[*at]), 1.0);
                let values = cube.values(*at).chain([own]).filter(|(value, _)| agrees[*value]);
                values.map(|(_, odds)| odds).sum::<f64>() / cube.spread(*at)
            };
            cube.probability * read.iter().map(share).product::<f64>()
        };
        self.cubes.iter().map(within).sum()
    }

    /// The log of that event's weight, given the log weight of a diagnosis in it.
    pub fn log_weight_of(&self, faults: &[LocationId], present: &[LocationId], own: f64) -> f64 {
        let Some(cube) = self.cubes.first().filter(|_| self.is_sample) else {
            return own.max(self.log_total + libm::log(self.exactly(faults, present)));
        };
        // A sample seldom has the diagnosis itself, but any member shows what needless faults add.
        let read = self.deciding(faults);
        let free = (0..cube.diagnosis.state.len()).filter(|at| read.binary_search(at).is_err());
        own + free.map(|at| libm::log(cube.spread(at))).sum::<f64>()
    }

    /// The state variables that say whether these locations are marked, sorted.
    fn deciding(&self, locations: &[LocationId]) -> Vec<usize> {
        let states = &self.plan.encoding().states;
        let mut read: Vec<_> = locations.iter().flat_map(|&at| states.marking(at)).collect();
        read.sort_unstable();
        read.dedup();
        read
    }

    /// The probability of a condition. Only a hazard may read variables, and it is then judged
    /// in each diagnosis alone, without needless faults.
    pub fn chance(&self, condition: &Expr) -> f64 {
        let model = self.plan.model();
        if let Expr::Marked(at) = *condition
            && model.locations[at].fault
        {
            return self.marginal(at);
        }
        let read = self.deciding(&condition.locations());
        let reads_values = !condition.variables().is_empty();
        let within = |Cube { diagnosis, probability, .. }: &Cube| {
            let is_it = |hazard: &HazardId| hazard.of(model).condition == *condition;
            if diagnosis.hazards.iter().any(is_it) { *probability } else { 0.0 }
        };
        let chance = |cube: &Cube| match reads_values {
            true => within(cube),
            false => {
                let mut state = cube.diagnosis.state.clone();
                let spread: f64 = read.iter().map(|&at| cube.spread(at)).product();
                self.sum(cube, condition, &read, &mut state, cube.probability / spread)
            }
        };
        self.cubes.iter().map(chance).sum::<f64>().min(1.0)
    }

    /// The probability of a state, which is `chance`, and of those that differ from it in the `open`
    /// variables, counting those where the condition holds.
    fn sum(&self, cube: &Cube, test: &Expr, open: &[usize], state: &mut [u16], chance: f64) -> f64 {
        let states = &self.plan.encoding().states;
        let holds = test.eval(&|_| 0, &|location| states.is_marked(state, location));
        let mut sum = if holds { chance } else { 0.0 };
        for (index, &at) in open.iter().enumerate() {
            let values = cube.values(at);
            for (value, odds) in values.filter(|(_, odds)| chance * odds > NEGLIGIBLE) {
                state[at] = value as u16;
                sum += self.sum(cube, test, &open[index + 1..], state, chance * odds);
            }
            state[at] = cube.diagnosis.state[at];
        }
        sum
    }
}

impl Cube {
    fn whole(diagnosis: Diagnosis) -> Self {
        Self { diagnosis, changes: Vec::new(), barred: Vec::new(), weight: 1.0, probability: 0.0 }
    }

    /// The odds of each value of a variable, barred or not.
    fn odds(&self, at: usize) -> &[f64] {
        let odds = &self.diagnosis.odds[at];
        if odds[usize::from(self.diagnosis.state[at])] == 0.0 { odds } else { &[] }
    }

    /// The other values that a variable can take, with their odds.
    fn values(&self, at: usize) -> impl Iterator<Item = (usize, f64)> {
        let odds = self.odds(at).iter().copied().enumerate();
        odds.filter(move |&(value, odds)| odds > 0.0 && !self.bars(at, value))
    }

    fn bars(&self, at: usize, value: usize) -> bool {
        self.barred.binary_search(&(at, value)).is_ok()
    }

    /// How many times heavier those values make it.
    fn spread(&self, at: usize) -> f64 {
        1.0 + self.values(at).map(|(_, odds)| odds).sum::<f64>()
    }

    /// The cost of all its states together, above that of the first diagnosis.
    fn cost(&self) -> f64 {
        let (mut log, mut product) = (0.0, self.weight);
        for at in 0..self.diagnosis.odds.len() {
            product *= self.spread(at);
            if product > 1e100 {
                (log, product) = (log + libm::log(product), 1.0);
            }
        }
        -log - libm::log(product)
    }

    /// Gives up what an earlier cube has counted: its own state, or one that is a value away.
    fn yield_to(&mut self, earlier: &Self) {
        let (ours, theirs) = (&self.diagnosis.state, &earlier.diagnosis.state);
        let only_theirs = earlier.changes.iter().filter(|at| !self.changes.contains(at));
        let (mut counted, mut gap) = (earlier.weight, None);
        let differences = only_theirs.chain(&self.changes).filter(|&&at| ours[at] != theirs[at]);
        for &at in differences.clone() {
            let value = usize::from(ours[at]);
            match earlier.odds(at).get(value).filter(|&&odds| odds > 0.0) {
                Some(_) if gap.is_some() => {}
                Some(odds) => counted *= if earlier.bars(at, value) { 0.0 } else { *odds },
                None if gap.is_some() => return,
                None => gap = Some(at),
            }
        }
        // With any value that the earlier cube has there, it is in that cube.
        for &at in differences.filter(|&&at| gap.is_none_or(|gap| gap == at)) {
            let others = earlier.odds(at).iter().enumerate().filter(|(_, odds)| **odds > 0.0);
            let values = others.map(|(value, _)| value).chain([usize::from(theirs[at])]);
            self.barred.extend(values.map(|value| (at, value)));
        }
        self.weight -= if gap.is_none() { counted } else { 0.0 };
    }
}

fn sparse(chances: Vec<f64>) -> Vec<(LocationId, f64)> {
    chances.into_iter().enumerate().filter(|(_, chance)| *chance > 0.0).collect()
}
