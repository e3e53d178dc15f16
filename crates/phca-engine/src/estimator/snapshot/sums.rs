//! Estimates sums over histories from the weights of best histories.
//!
//! The two differ most in a fault that lay hidden. Its best history has it begin as early as it
//! can, but it could have begun at any step from then until it showed, and each adds to the sum.
//! The rows that would say when it showed are gone, so the other explanations say it:
//!
//! - If the same faults without it still fit, it has not shown yet.
//! - Otherwise it had not shown before the latest onset of any fault that could stand in for it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::circuit::digest;
use super::rates::{Rates, dormant};
use super::terms::{Heaviest, Partial};
use super::{AGE, BLAMED, Circuit, Leaf, NOTICED, Node, NodeId, Onset, Snapshot, Weights};

use crate::estimator::cost::Merge;
use crate::model::LocationId;
use crate::{Model, Plan};

/// An explanation with this much evidence against it, in nats, no longer fits.
const REFUTED: f64 = 13.0;
/// About how far a marginal may be off afterwards.
const ERROR: f64 = 0.1;
/// Keeps age odds within the range of a float.
const MAX_AGE: f64 = 1e40;
/// An onset's interval ends where its weight has fallen by this many nats.
const FADED: f64 = 3.0;

/// A set of faults, as the sum of their digests.
type Key = u64;

/// The faults of one leaf that began together. As a rule there is one.
#[derive(Clone)]
struct Failure {
    faults: Vec<LocationId>,
    key: Key,
    /// Its onset in the best history that was kept, and the earliest that it could have had.
    dated: u64,
    since: u64,
    /// The probability of its beginning at a usual step, and the most that it had at `since`.
    rate: f64,
    peak: f64,
    /// What a step costs its part while it is sound, which is the rate of all its faults.
    wear: f64,
}

/// The best history that has just these faults.
struct Explanation {
    log_weight: f64,
    failures: Vec<Failure>,
}

/// The steps at which a failure could have begun.
#[derive(Clone, Copy)]
struct Window {
    last: u64,
    /// The probability with which the best history took it.
    first: f64,

    is_hidden: bool,
}

struct Summer {
    now: u64,
    /// The most steps from a cause to its symptom.
    delay: u64,
    /// The faults that the leader's sound parts are in no mode to have begin, sorted.
    dormant: Vec<LocationId>,
    /// Heaviest first.
    explanations: IndexMap<Key, Explanation, FxBuildHasher>,
    /// By set of faults, each failure that makes an explanation of it, with its weight. Heaviest first.
    completions: FxHashMap<Key, Vec<(f64, Failure)>>,
    /// By explanation, the log of its sum over its best history.
    gains: FxHashMap<Key, f64>,
}

impl Snapshot {
    /// With sums for weights, and with the numbers that a diagnosis by probability starts from.
    pub fn as_sums(&self, plan: &Plan) -> Cow<'_, Self> {
        if self.weights == Weights::Sums && self.numbers.contains_key(AGE) {
            return Cow::Borrowed(self);
        }
        let key = |leaf: &Leaf| key_of(leaf.present.iter().map(|present| present.fault));
        let heaviest = Heaviest::new(&self.belief, key);
        let mut summer = Summer::new(plan, &heaviest, self.step);
        let mut sums = Self { weights: Weights::Sums, ..self.clone() };
        if self.weights == Weights::BestHistories {
            count_once(&self.belief, &mut sums.belief);
            summer.reweigh(&heaviest, &mut sums.belief);
            (sums.exact, sums.pruned) = (false, self.pruned.max(ERROR));
        }
        summer.annotate(&mut sums, self.weights == Weights::BestHistories);
        Cow::Owned(sums)
    }
}

/// Where several alternatives lead to one marking, has them share the weight of the heaviest.
fn count_once(circuit: &Circuit, copy: &mut Circuit) {
    let heaviest = Heaviest::new(circuit, |leaf| key_of(leaf.marked.iter().copied()));
    let mut alike = IndexMap::<Key, Vec<(f64, &mut f64)>, FxBuildHasher>::default();
    for (id, node) in (0..).map(NodeId).zip(&mut copy.nodes) {
        let (Node::Any(ways), Some(usual)) = (node, heaviest.at(id)) else { continue };
        for way in ways {
            if let Some(term) = heaviest.by(id, *way).filter(|term| term.key != usual.key) {
                alike.entry(term.key).or_default().push((term.weight, &mut way.0));
            }
        }
    }
    for ways in alike.into_values() {
        let [best, sum] =
            [Merge::Best, Merge::Sum].map(|merge| merge.all(ways.iter().map(|way| -way.0)));
        ways.into_iter().for_each(|(_, weight)| *weight += sum - best);
    }
}

fn key_of(locations: impl Iterator<Item = LocationId>) -> Key {
    locations.map(digest).fold(0, u64::wrapping_add)
}

fn failures(model: &Model, rates: &[Rates], leaf: &Leaf, now: u64) -> Vec<Failure> {
    let mut by_onset = BTreeMap::<u64, Vec<LocationId>>::new();
    for present in &leaf.present {
        by_onset.entry(present.onset.likeliest(now)).or_default().push(present.fault);
    }
    let failure = |(since, faults): (u64, Vec<LocationId>)| {
        let own = faults.iter().map(|&fault| rates[fault]).fold(Rates::default(), Rates::or);
        let covered = leaf.threads.iter().flat_map(|&thread| model.subtree(thread));
        let peak = if since == 0 || own.peak == 0.0 { own.peak.max(own.start) } else { own.peak };
        Failure {
            key: key_of(faults.iter().copied()),
            faults,
            dated: since,
            since,
            rate: own.usual,
            peak: if peak > 0.0 { peak } else { 1.0 },
            wear: covered.map(|at| rates[at].usual).sum(),
        }
    };
    by_onset.into_iter().map(failure).collect()
}

impl Failure {
    /// The weight of all its onsets over that of the first.
    fn factor(&self, window: Window) -> f64 {
        let (later, decay) = ((window.last - self.since) as f64, self.wear);
        let count =
            if decay > 0.0 { -libm::expm1(-decay * later) / libm::expm1(decay) } else { later };
        1.0 + count * self.rate / window.first
    }

    /// What its part has saved by not having to stay sound.
    fn saving(&self, now: u64) -> f64 {
        self.wear * (now - self.dated) as f64
    }

    fn onset(&self, window: Window, now: u64) -> Onset {
        let reach = (FADED / self.wear).ceil() as u64;
        let last = window.last.min(self.since.saturating_add(reach));
        let bins =
            [(self.since, 1.0), (self.since + 1, self.factor(window) - 1.0), (last + 1, 0.0)];
        if last == self.since {
            return Onset::At(last);
        }
        Onset::Spread(bins.into_iter().filter(|bin| bin.0 <= now).collect())
    }
}

impl Summer {
    fn new(plan: &Plan, heaviest: &Heaviest, now: u64) -> Self {
        let (model, delay) = (plan.model(), plan.scales().horizon as u64);
        let rates = Rates::of(model);
        let (explanations, completions, gains) = Default::default();
        let leader = heaviest.leaves(None).into_iter().filter(|leaf| leaf.present.is_empty());
        let mut dormant: Vec<_> = leader.flat_map(|leaf| dormant(model, leaf)).collect();
        dormant.sort_unstable();
        let mut summer = Self { now, delay, dormant, explanations, completions, gains };
        let mut earliest = FxHashMap::default();
        for (term, edge) in heaviest.distinct() {
            let leaves = heaviest.leaves(edge).into_iter().filter(|leaf| !leaf.present.is_empty());
            let mut failures: Vec<_> =
                leaves.flat_map(|leaf| failures(model, &rates, leaf, now)).collect();
            for at in 0..failures.len() {
                let Failure { key, since, .. } = failures[at];
                let known = earliest.entry(key).or_insert(since);
                *known = since.min(*known);
                // Unlikely pairs are dropped and made again, which dates them late.
                let others = failures.iter().filter(|other| *known < since && other.key != key);
                let fewer = others
                    .filter_map(|other| summer.explanations.get(&term.key.wrapping_sub(other.key)));
                let same = fewer.flat_map(|fewer| &fewer.failures).filter(|one| one.key == key);
                failures[at].since = same.map(|one| one.since).fold(since, u64::min);
            }
            for failure in &failures {
                let rest = summer.completions.entry(term.key.wrapping_sub(failure.key));
                rest.or_default().push((term.weight, failure.clone()));
            }
            summer.explanations.insert(term.key, Explanation { log_weight: term.weight, failures });
        }
        summer
    }

    /// The window of one of an explanation's failures, if it has not shown yet.
    fn hidden(&self, key: Key, failure: &Failure) -> Option<Window> {
        let Some(without) = self.explanations.get(&key.wrapping_sub(failure.key)) else {
            // Only explanations near the leader are listed, so it speaks for those further off.
            let (&leader, Explanation { failures, .. }) = self.explanations.first()?;
            let same = |own: &&Failure| (own.key, own.dated) == (failure.key, failure.dated);
            return self.hidden(leader, failures.iter().find(same).filter(|_| key != leader)?);
        };
        let odds =
            self.explanations[&key].log_weight - without.log_weight - failure.saving(self.now);
        // Any evidence for it may all have come at its onset, so later onsets are given none.
        let first = libm::exp(odds).max(failure.rate).max(f64::MIN_POSITIVE);
        let is_dormant = self.dormant.binary_search(&failure.faults[0]).is_ok();
        let last = if is_dormant { failure.since } else { self.now };
        (odds - libm::log(failure.peak) < REFUTED).then_some(Window {
            last,
            first,
            is_hidden: true,
        })
    }

    /// The window of a failure that shows, beside some other faults.
    fn shown(&self, others: Key, failure: &Failure) -> Window {
        let all = self.completions.get(&others).map_or(&[][..], Vec::as_slice);
        let rivals = || all.iter().take_while(|(weight, _)| all[0].0 - weight < REFUTED);
        // A rival may begin a little later just because it is nearer to the symptom.
        let is_later =
            |rival: &&Failure| rival.rate < rival.peak || rival.since > failure.since + self.delay;
        let later = rivals().map(|(_, rival)| rival).filter(is_later);
        let last = later.map(|rival| rival.since).fold(failure.since, u64::max);
        // A rival with only one way to begin shows which way this one took.
        let before = |(weight, one): &(f64, Failure)| weight - one.saving(self.now);
        let plain = rivals().find(|(_, rival)| rival.rate == rival.peak);
        let own = all.iter().find(|(_, one)| one.key == failure.key);
        let first = plain.zip(own).map_or(failure.peak, |(plain, own)| {
            plain.1.rate * libm::exp(before(own) - before(plain))
        });
        let first = first.clamp(failure.rate.max(f64::MIN_POSITIVE), failure.peak);
        Window { last, first, is_hidden: false }
    }

    fn window(&self, key: Key, failure: &Failure) -> Window {
        self.hidden(key, failure)
            .unwrap_or_else(|| self.shown(key.wrapping_sub(failure.key), failure))
    }

    /// The log of an explanation's sum over its best history.
    fn gain(&mut self, key: Key) -> f64 {
        if let Some(&known) = self.gains.get(&key) {
            return known;
        }
        let failures = self.explanations[&key].failures.clone();
        let without = |failure: &Failure| key.wrapping_sub(failure.key);
        let listed = failures.iter().filter(|one| self.explanations.contains_key(&without(one)));
        let spare: Vec<_> = listed.filter_map(|one| Some((one, self.hidden(key, one)?))).collect();
        let gain = if let Some((&(first, window), others)) = spare.split_first() {
            let (rest, base) = (without(first), self.gain(without(first)));
            let mut factor = first.factor(window);
            // Where either of two would do, the other may have caused the symptom and this come later.
            for &(other, window) in others {
                if self.hidden(rest, other).is_none() {
                    let in_time = other.factor(self.shown(rest.wrapping_sub(other.key), other));
                    let later = (other.factor(window) - in_time).max(0.0);
                    factor += later * libm::exp(self.gain(without(other)) - base);
                }
            }
            base + libm::log(factor)
        } else {
            failures.iter().map(|one| libm::log(one.factor(self.window(key, one)))).sum()
        };
        self.gains.insert(key, gain);
        gain
    }

    /// Each alternative takes on what its heaviest term gains over that of its node.
    fn reweigh(&mut self, heaviest: &Heaviest, circuit: &mut Circuit) {
        // From the fewest faults up, so that no recursion is deep.
        let mut keys: Vec<Key> = self.explanations.keys().copied().collect();
        keys.sort_by_key(|key| self.explanations[key].failures.len());
        keys.into_iter().for_each(|key| _ = self.gain(key));
        let root = NodeId(circuit.nodes.len() - 1);
        let gain = |term: Option<Partial>| term.and_then(|term| self.gains.get(&term.key).copied());
        for (id, node) in (0..).map(NodeId).zip(&mut circuit.nodes) {
            let Node::Any(ways) = node else { continue };
            for way in ways {
                let gains = gain(heaviest.by(id, *way)).zip(gain(heaviest.at(id)));
                way.0 += gains.map_or(0.0, |(own, usual)| own - usual);
            }
        }
        circuit.push(Node::Any(vec![(gain(heaviest.at(root)).unwrap_or(0.0), root)]));
    }

    /// Works out each fault's numbers, and if asked its onsets, in its likeliest explanation.
    fn annotate(&self, snapshot: &mut Snapshot, with_onsets: bool) {
        let sum = |(key, one): &(&Key, &Explanation)| {
            one.log_weight + self.gains.get(*key).copied().unwrap_or(0.0)
        };
        let mut ranked: Vec<_> = self.explanations.iter().collect();
        ranked.sort_by(|a, b| sum(b).total_cmp(&sum(a)));
        let (mut ages, mut onsets) = (BTreeMap::new(), FxHashMap::default());
        let (mut noticed, mut blamed) = (Vec::new(), Vec::new());
        for (rank, (&key, explanation)) in ranked.into_iter().enumerate() {
            for failure in &explanation.failures {
                if onsets.contains_key(&(failure.faults[0], failure.dated)) {
                    continue;
                }
                let window = self.window(key, failure);
                let last = if window.is_hidden { window.last } else { self.now };
                let first =
                    if window.is_hidden { window.first.min(failure.peak) } else { window.first };
                let by_age = Window { last, first, ..window };
                let age = first * failure.factor(by_age) * libm::exp(failure.saving(self.now));
                for &fault in &failure.faults {
                    ages.entry(fault).or_insert(age.min(MAX_AGE));
                    onsets.insert((fault, failure.dated), failure.onset(window, self.now));
                    if rank == 0 && !window.is_hidden {
                        noticed.push((fault, window.last as f64));
                        blamed.push((fault, 1.0));
                    }
                }
            }
        }
        blamed.sort_by_key(|(fault, _)| *fault);
        let numbers = [(AGE, ages.into_iter().collect()), (NOTICED, noticed), (BLAMED, blamed)];
        snapshot.numbers.extend(numbers.map(|(name, numbers)| (name.into(), numbers)));
        for node in snapshot.belief.nodes.iter_mut().filter(|_| with_onsets) {
            let Node::Leaf(leaf) = node else { continue };
            for present in &mut leaf.present {
                if let Some(onset) = onsets.get(&(present.fault, present.onset.likeliest(self.now)))
                {
                    present.onset = onset.clone();
                }
            }
        }
    }
}
