//! Groups the faults that the readings point to into separate problems, and lists their causes.

use std::collections::BinaryHeap;

use super::super::TreeFilter;
use super::super::leaf::Watched;
use super::super::query::Event;
use super::super::support::Dependence;
use super::super::tuning::{LEADER_FLOOR, MAJOR_SUSPECT, MAX_SUSPECTS, MINOR_SUSPECT};
use crate::compiler::Partition;
use crate::compiler::tree::NodeId;
use crate::estimator::combinations::Cheapest;
use crate::estimator::method::{SHOWN, SUSPECTED};
use crate::model::LocationId;

/// The most partial sets that are tried in listing one problem's causes.
const MAX_TRIES: usize = 2_000;

/// One of a leaf's faults.
pub type Suspect<'a> = (NodeId, &'a Watched);

/// Faults that are alternative causes of the same symptoms, or that cause them together.
pub struct Problem<'a> {
    /// Likeliest first.
    pub members: Vec<Suspect<'a>>,
    /// The probability that one is present, beyond what age explains.
    pub probability: f64,
}

/// Which of a problem's faults are present, sorted, and the probability of exactly that.
pub type Cause = (Vec<LocationId>, f64);

impl TreeFilter {
    /// The faults that readings have made likelier than their age would, most shown first.
    pub fn suspects(&self) -> Vec<Suspect<'_>> {
        let leaves = self.state.suspicious.iter().map(|&id| (id, self.leaf(id)));
        let all = leaves.flat_map(|(id, leaf)| leaf.faults.iter().map(move |fault| (id, fault)));
        let mut suspects: Vec<_> = all.filter(|(_, fault)| fault.shown >= MINOR_SUSPECT).collect();
        suspects.sort_by(|a, b| b.1.shown.total_cmp(&a.1.shown));
        let major = suspects.partition_point(|(_, fault)| fault.shown >= MAJOR_SUSPECT);
        suspects.truncate(major + MAX_SUSPECTS);
        suspects
    }

    /// The problems that are at least suspected, surest first.
    pub fn problems<'a>(&'a self, suspects: &[Suspect<'a>]) -> Vec<Problem<'a>> {
        if suspects.iter().map(|(_, fault)| fault.shown).sum::<f64>() < SUSPECTED / 2.0 {
            return Vec::new();
        }
        let problem = |group: Vec<usize>| {
            let mut members: Vec<_> = group.into_iter().map(|at| suspects[at]).collect();
            members.sort_by(|a, b| b.1.probability.total_cmp(&a.1.probability));
            let possible =
                members.iter().map(|(_, fault)| fault.probability).sum::<f64>() >= SUSPECTED;
            possible
                .then(|| self.without_latent(members))
                .filter(|problem| problem.probability >= SUSPECTED)
        };
        let mut problems: Vec<_> = self.groups(suspects).into_iter().filter_map(problem).collect();
        problems.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        problems
    }

    /// Links the suspects whose probabilities depend on each other. A minor one joins only the
    /// group that it depends on most, or a remote common cause would make one problem of two.
    fn groups(&self, suspects: &[Suspect]) -> Vec<Vec<usize>> {
        let is_certain = |at: usize| suspects[at].1.probability > 1.0 - MINOR_SUSPECT;
        let is_major = |at: usize| suspects[at].1.shown >= MAJOR_SUSPECT;
        let open = (0..suspects.len()).filter(|&at| !is_certain(at));
        let mut joint = Dependence::new(self, open.clone().map(|at| suspects[at].0), LEADER_FLOOR);
        let mut linked = Partition::new(suspects.len());
        let mut anchors: Vec<Option<(f64, usize)>> = vec![None; suspects.len()];
        for at in open {
            let loose = (at..suspects.len()).filter(|&other| anchors[other].is_none());
            // Many minor suspects may make up a problem of their own.
            if !is_major(at)
                && (anchors[at].is_some()
                    || loose.map(|other| suspects[other].1.shown).sum::<f64>() < SUSPECTED / 2.0)
            {
                continue;
            }
            let (home, Watched { states, .. }) = suspects[at];
            joint.suppose(home, states);
            let chance = joint.jointly(home, states);
            for (other, &(id, fault)) in
                suspects.iter().enumerate().skip(at + 1).filter(|(other, _)| !is_certain(*other))
            {
                let then = joint.jointly(id, &fault.states) / chance;
                let strength = dependence(suspects[at].1.probability, fault, then);
                if strength >= 1.0 && is_major(other) {
                    linked.join([at, other]);
                } else if strength >= 1.0 && anchors[other].is_none_or(|(best, _)| strength > best)
                {
                    anchors[other] = Some((strength, at));
                }
            }
        }
        for (minor, anchor) in anchors.into_iter().enumerate() {
            linked.join(anchor.map(|(_, at)| at).into_iter().chain([minor]));
        }
        linked.groups(0..suspects.len())
    }

    /// The problem that some faults make, less any that would be in its likeliest cause through
    /// age alone.
    fn without_latent<'a>(&'a self, mut members: Vec<Suspect<'a>>) -> Problem<'a> {
        while members.len() > 1 && members.iter().any(|(_, fault)| fault.age > 0.5) {
            let Some((cause, chance)) =
                self.causes(&members, 1, &[]).pop().filter(|(cause, _)| cause.len() > 1)
            else {
                break;
            };
            let is_latent = |(_, fault): &Suspect| {
                let rest: Vec<_> =
                    cause.iter().copied().filter(|&other| other != fault.location).collect();
                rest.len() < cause.len()
                    && fault.age * self.chance(&self.exactly(&members, &rest)) > 0.5 * chance
            };
            let Some(latent) = members.iter().position(is_latent) else { break };
            members.remove(latent);
        }
        let probability = if let [(_, only)] = members[..] {
            only.shown
        } else {
            let none = self.chance(&self.exactly(&members, &[]));
            (1.0 - none * members.iter().map(|(_, fault)| 1.0 + fault.age).product::<f64>())
                .max(0.0)
        };
        Problem { members, probability }
    }

    /// The event that, of some faults, exactly those that are `present` are.
    pub fn exactly(&self, faults: &[Suspect], present: &[LocationId]) -> Event {
        let mut event = Event::default();
        for &(id, fault) in faults {
            let wanted = present.contains(&fault.location);
            event.require(id, self.leaf(id), |state| {
                fault.states.binary_search(&state).is_ok() == wanted
            });
        }
        event
    }

    /// Up to `count` of a problem's likeliest causes, likeliest first. Of causes that tie, the one
    /// that `leader` has comes first.
    pub fn causes(&self, members: &[Suspect], count: usize, leader: &[LocationId]) -> Vec<Cause> {
        // Each entry says which of the first few members are present.
        let mut heap =
            BinaryHeap::from([Cheapest { cost: -1.0, serial: 0, value: (0, Vec::new()) }]);
        let (mut found, mut tries) = (Vec::<Cause>::new(), 0);
        while let Some(Cheapest { cost, value: (decided, mut present), .. }) =
            heap.pop().filter(|_| found.len() < count)
        {
            let Some((_, next)) = members.get(decided) else {
                present.sort_unstable();
                found.push((present, -cost));
                continue;
            };
            let with = [&present[..], &[next.location]].concat();
            let chance = self.chance(&self.exactly(&members[..=decided], &with));
            let rest = if -cost - chance > -1e-6 * cost {
                -cost - chance
            } else {
                self.chance(&self.exactly(&members[..=decided], &present))
            };
            tries += 2;
            if tries > MAX_TRIES {
                // From here on it only follows the likelier branch.
                heap.clear();
            }
            for (nth, (chance, present)) in [(chance, with), (rest, present)]
                .into_iter()
                .enumerate()
                .filter(|(_, way)| way.0 > 0.0)
            {
                heap.push(Cheapest {
                    cost: -chance,
                    serial: usize::MAX - tries + nth,
                    value: (decided + 1, present),
                });
            }
        }
        let mut last: Vec<_> = members
            .iter()
            .map(|(_, fault)| fault.location)
            .filter(|fault| leader.contains(fault))
            .collect();
        last.sort_unstable();
        if !last.is_empty() && !found.iter().any(|(cause, _)| *cause == last) {
            found.push((last.clone(), self.chance(&self.exactly(members, &last))));
        }
        self.keep_lead(&mut found, &last);
        found.retain(|(_, chance)| *chance > 0.0);
        found.truncate(count);
        found
    }

    /// Sorts sets of faults by probability. Where the last leader is within the filter's error of
    /// the best, the two count as tied and it keeps the lead.
    pub fn keep_lead(&self, sets: &mut [Cause], leader: &[LocationId]) {
        sets.sort_by(|a, b| b.1.total_cmp(&a.1));
        let slack = if self.state.exact { 1e-9 } else { 2e-3 };
        if let Some(at) = sets
            .iter()
            .position(|(set, chance)| set == leader && *chance >= sets[0].1 * (1.0 - slack))
        {
            let tied = &mut sets[..=at];
            let mean = tied.iter().map(|set| set.1).sum::<f64>() / tied.len() as f64;
            tied.iter_mut().for_each(|set| set.1 = mean);
            tied.rotate_right(1);
        }
    }
}

impl Problem<'_> {
    pub fn is_shown(&self) -> bool {
        self.probability >= SHOWN
    }
}

/// How strongly a fault depends on another that has probability `chance`, given its own
/// probability `then` when that one is present. From 1 on, they are one problem.
fn dependence(chance: f64, fault: &Watched, then: f64) -> f64 {
    let before = fault.probability;
    let correlation =
        (then - before).abs() * libm::sqrt(chance / ((1.0 - chance) * before * (1.0 - before)));
    // Among many rare alternatives, each pair's correlation is slight, though they exclude each other.
    let explained = (before - then) / fault.shown;
    (correlation / 0.1).max(explained / 0.5)
}
