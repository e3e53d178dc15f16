//! A random walk among diagnoses of one size, which visits each in proportion to its weight.
//!
//! A diagnosis is a set of changes to the cheapest state, and it has one from each conflict. A move
//! takes a few changes out and grows the set again from the conflicts that this opens. It is accepted
//! by Metropolis's rule on the two sets' Rosenbluth weights (configurational-bias Monte Carlo).
//! Moves need no row, so they are quick, but the known conflicts allow sets that do not fit. So each
//! stretch of the walk ends with a check. One that fails adds a conflict, and the stretch is undone.

use fixedbitset::FixedBitSet;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use smallvec::SmallVec;

use super::WindowSearch;
use super::checker::Checker;
use crate::estimator::cost::weight_of;
use crate::model::LocationId;
use crate::solver::{HARD, TIE, Work};

/// The moves from one sample to the next, for each change in a set.
const MOVES: usize = 4;
/// The most samples in a stretch.
const LONGEST: usize = 8;
/// The most changes that one move takes out.
const WIDEST: usize = 3;

/// Indices into [`Walk::changes`].
type Set = SmallVec<[usize; 16]>;

/// Which diagnoses count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// Those that cost what the first does.
    Ties,
    /// All, each by its weight.
    Near,
}

/// A state variable with a value other than its cheapest.
struct Change {
    variable: usize,
    value: u16,
    price: f64,
    weight: f64,
    /// The conflicts that it is a way out of.
    escapes: FixedBitSet,
}

/// A set that has all the `causes` fits only if it has one of the `ways` too.
struct Conflict {
    causes: Set,
    ways: FixedBitSet,
    size: usize,
}

/// An estimate of the diagnoses that a walk can reach.
pub(super) struct Stratum {
    /// A fault may come more than once.
    pub shares: Vec<(LocationId, f64)>,
    /// The log of their weight over the leader's.
    pub log_size: f64,
}

pub(super) struct Walk<'a> {
    /// The faults of each set that has passed a check.
    pub checked: Vec<Vec<LocationId>>,
    search: &'a WindowSearch,
    aim: Aim,
    cheapest: Vec<u16>,
    /// In the order of their variables.
    changes: Vec<Change>,
    conflicts: Vec<Conflict>,
    /// Since the last start. The first is where the walk stands, and is known to fit.
    samples: Vec<Set>,
    random: Pcg64,
}

impl<'a> Walk<'a> {
    pub fn new(search: &'a WindowSearch, aim: Aim) -> Self {
        let (mut cheapest, mut changes) = (Vec::new(), Vec::new());
        for (variable, own) in search.plan.encoding().states.variables.iter().enumerate() {
            cheapest.push(own.cheapest() as u16);
            for (value, price) in own.prices() {
                let weight = if aim == Aim::Near { weight_of(price) } else { 1.0 };
                changes.push(Change { variable, value, price, weight, escapes: <_>::default() });
            }
        }
        let (checked, conflicts, samples) = Default::default();
        let random = Pcg64::seed_from_u64(0);
        Self { checked, search, aim, cheapest, changes, conflicts, samples, random }
    }

    pub fn least_price(&self) -> f64 {
        self.changes.iter().map(|change| change.price).fold(HARD, f64::min)
    }

    /// Begins again, from a state that fits.
    pub fn start(&mut self, state: &[u16]) {
        self.samples = vec![self.set_of(state)];
        self.checked.push(self.search.plan.encoding().states.faults(state));
    }

    /// From now on, keeps to sets with a fault that is not `known`.
    pub fn leave(&mut self, known: impl Fn(LocationId) -> bool) {
        let is_new = |&at: &usize| !self.faults(at).iter().all(|&fault| known(fault));
        self.learn(Set::new(), (0..self.changes.len()).filter(is_new).collect());
    }

    /// Walks on until there are so many samples.
    pub fn run(&mut self, checker: &mut Checker, wanted: usize, work: &mut Work) -> Stratum {
        let (spacing, mut stretch, mut moves) = (MOVES * self.samples[0].len(), 1, 0);
        while spacing > 0 && self.samples.len() < wanted && work.spend(1) {
            let (mut set, mut passed) = (self.samples[0].clone(), Vec::new());
            for count in moves + 1..=moves + stretch {
                self.step(&mut set);
                passed.extend((count % spacing == 0).then(|| set.clone()));
            }
            if self.check(checker, &set, work) {
                self.samples.append(&mut passed);
                (self.samples[0], moves) = (set, moves + stretch);
                stretch = (2 * stretch).min(LONGEST * spacing);
            } else {
                stretch = stretch.div_ceil(2);
            }
        }
        self.stratum()
    }

    fn step(&mut self, set: &mut Set) {
        let count = self.random.random_range(1..=set.len().min(WIDEST));
        let (old, rest) = set.partial_shuffle(&mut self.random, count);
        if let Some((new, weight)) = self.grow(rest, old, false)
            && self.is_allowed(&new)
            && (count == 1
                || self
                    .grow(rest, old, true)
                    .is_some_and(|(_, before)| self.random.random::<f64>() * before < weight))
        {
            *set = new;
        }
    }

    /// Adds as many changes as `old` has: random ones, or those very ones `again`. Gives the set, and
    /// the weight of those changes over the chance of choosing them.
    fn grow(&mut self, rest: &[usize], old: &[usize], again: bool) -> Option<(Set, f64)> {
        let mut price: f64 = old.iter().map(|&at| self.changes[at].price).sum();
        let (mut set, mut weight) = (Set::from_slice(rest), 1.0);
        // Each change is the set's first among its choices, so no set can be grown in two ways.
        let mut passed = FixedBitSet::with_capacity(self.changes.len());
        for left in (0..old.len()).rev() {
            let mut choices = match left {
                0 => self.completions(&set, price),
                _ => match self.open(&set).min_by_key(|conflict| conflict.size) {
                    Some(conflict) => conflict.ways.ones().collect(),
                    None => (0..self.changes.len()).collect(),
                },
            };
            choices.retain(|&at| !passed[at]);
            let own = |&at: &usize| self.changes[at].weight;
            let total: f64 = choices.iter().map(own).sum();
            let mut draw = total * self.random.random::<f64>();
            let next = *choices.iter().find(|at| {
                draw -= own(at);
                if again { old.contains(at) } else { draw < 0.0 }
            })?;
            weight *= total;
            price -= self.changes[next].price;
            passed.extend(choices.into_iter().take_while(|&at| at <= next));
            set.push(next);
        }
        Some((set, weight))
    }

    /// The changes that escape all the conflicts that a set leaves open. For ties, they have this price.
    fn completions(&self, set: &[usize], price: f64) -> Vec<usize> {
        let mut all = FixedBitSet::with_capacity(self.changes.len());
        all.insert_range(..);
        self.open(set).for_each(|conflict| all.intersect_with(&conflict.ways));
        let is_tied = |at: usize| (self.changes[at].price - price).abs() < TIE;
        all.ones().filter(|&at| self.aim == Aim::Near || is_tied(at)).collect()
    }

    /// The conflicts that a set has the causes of, and no way out of.
    fn open(&self, set: &[usize]) -> impl Iterator<Item = &Conflict> {
        let mut open = FixedBitSet::with_capacity(self.conflicts.len());
        open.insert_range(..);
        set.iter().for_each(|&at| open.difference_with(&self.changes[at].escapes));
        let open = open.into_ones().map(|at| &self.conflicts[at]);
        open.filter(|conflict| conflict.causes.iter().all(|cause| set.contains(cause)))
    }

    fn is_allowed(&self, set: &[usize]) -> bool {
        let variable = |at: usize| self.changes[set[at]].variable;
        (0..set.len()).all(|at| (0..at).all(|other| variable(other) != variable(at)))
            && self.open(set).next().is_none()
    }

    fn set_of(&self, state: &[u16]) -> Set {
        let is_made = |&at: &usize| state[self.changes[at].variable] == self.changes[at].value;
        (0..self.changes.len()).filter(is_made).collect()
    }

    fn faults(&self, change: usize) -> &'a [LocationId] {
        let Change { variable, value, .. } = self.changes[change];
        &self.search.plan.encoding().states.variables[variable].faults[usize::from(value)]
    }

    /// Says whether a set fits the rows, and learns why if it does not.
    fn check(&mut self, checker: &mut Checker, set: &[usize], work: &mut Work) -> bool {
        let (WindowSearch { plan, memory, .. }, calls) = (self.search, checker.calls);
        let mut state = self.cheapest.clone();
        set.iter().for_each(|&at| state[self.changes[at].variable] = self.changes[at].value);
        let found = checker.refute(plan, &state, &memory.entries, |_| true).cloned();
        work.spend(checker.calls - calls);
        let Some(found) = found else {
            self.checked.push(plan.encoding().states.faults(&state));
            return true;
        };
        let (mut causes, mut ways) = (Set::new(), Vec::new());
        for (variable, value) in found.values {
            let before = |end| self.changes.partition_point(|change| change.variable < end);
            let mut own = before(variable)..before(variable + 1);
            match value == self.cheapest[variable] {
                true => ways.extend(own),
                false => causes.extend(own.find(|&at| self.changes[at].value == value)),
            }
        }
        self.learn(causes, ways);
        false
    }

    fn learn(&mut self, causes: Set, own: Vec<usize>) {
        let mut ways = FixedBitSet::with_capacity(self.changes.len());
        for &at in &own {
            self.changes[at].escapes.grow_and_insert(self.conflicts.len());
            ways.insert(at);
        }
        self.conflicts.push(Conflict { causes, ways, size: own.len() });
    }

    /// In each sample, each change shares its count with all that could replace it, which is far
    /// steadier than counting it alone (Rao-Blackwellisation). The weights of those choices multiply
    /// to the whole, or to less where changes depend on each other.
    fn stratum(&self) -> Stratum {
        let samples: Vec<&Set> = self.samples.iter().filter(|set| self.is_allowed(set)).collect();
        let weight = |&at: &usize| self.changes[at].weight;
        let leader = self.set_of(self.search.memory.found[0].now());
        let mut log_size = -leader.iter().map(weight).map(libm::log).sum::<f64>();
        let (each, mut shares) = (1.0 / samples.len() as f64, vec![0.0; self.changes.len()]);
        let is_monotone = self.search.is_monotone();
        for (set, out) in samples.iter().flat_map(|&set| (0..set.len()).map(move |at| (set, at))) {
            let mut set = set.clone();
            let price = self.changes[set.swap_remove(out)].price;
            let mut others = self.completions(&set, price);
            others.retain(|&other| is_monotone || self.is_allowed(&[&set[..], &[other]].concat()));
            let total: f64 = others.iter().map(weight).sum();
            others.iter().for_each(|at| shares[*at] += each * weight(at) / total);
            log_size += each * libm::log(total);
        }
        let met = shares.into_iter().enumerate().filter(|(_, share)| *share > 0.0);
        let shares = met.flat_map(|(at, share)| self.faults(at).iter().map(move |&f| (f, share)));
        Stratum { shares: shares.collect(), log_size }
    }
}
