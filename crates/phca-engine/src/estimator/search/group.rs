//! The leader's whole ambiguity group, counted without being listed.

use num_bigint::BigUint;

use super::Search;
use super::memory::Found;
use super::session::{self, Key};
use crate::estimator::{Ambiguity, FaultSets};
use crate::model::{LocationId, SignalKind};
use crate::solver::{Lit, Node, Optima, Work};
use crate::{Distinct, Model, Row};

/// The most names in a factored form that is shown.
const LONGEST: usize = 10_000;
/// The most clauses in a problem whose group is sought.
const LARGEST: usize = 1 << 20;

/// The sets of faults that tie with the leader.
pub(super) struct Group {
    optima: Optima,
    /// The fault that each label stands for.
    faults: Vec<LocationId>,
    /// How many sets each node has.
    counts: Vec<BigUint>,
}

impl Search {
    /// The sets of faults that tie with the leader, unless finding them takes too much work.
    pub(super) fn group(&self, work: &mut Work) -> Option<Group> {
        let (plan, entries) = (&self.plan, &self.memory.entries);
        if self.is_summed()
            || !self.memory.proven
            || entries.len() * plan.encoding().row.problem.size() > LARGEST
        {
            return None;
        }
        let mut window = session::window(plan, &self.memory, self.has_stages(), usize::MAX);
        let faults: Vec<_> = session::faults(plan).collect();
        let marked: Vec<Lit> = faults.iter().map(|&id| window.marked(window.last(), id)).collect();
        let determined = !self.has_stages()
            && self.memory.origins.is_empty()
            && matches!(&entries[..], [only] if self.is_filled(&only.row))
            && self.tells_states_apart(Key::Faults)
            && plan.encoding().row.is_plain()
            && plan.encoding().dominance(plan).determined;
        let optima = Optima::of(window.problem, &marked, determined, work)?;
        let mut counts: Vec<BigUint> = Vec::new();
        for node in &optima.nodes {
            counts.push(match node {
                Node::Label(_) => 1u8.into(),
                Node::All(parts) => parts.iter().map(|&at| &counts[at]).product(),
                Node::Any(parts) => parts.iter().map(|&at| &counts[at]).sum(),
            });
        }
        Some(Group { optima, faults, counts })
    }

    /// Up to `limit` of a group's trajectories, leader first, if their faults say all about them.
    pub(super) fn members(&self, group: &Group, limit: usize) -> Option<Vec<Found>> {
        let (model, states) = (self.plan.model(), &self.plan.encoding().states);
        let plain =
            !self.has_stages() && self.memory.origins.is_empty() && model.hazards.is_empty();
        if !plain
            || self.options.distinct != Distinct::Faults
            || !self.tells_states_apart(Key::Faults)
        {
            return None;
        }
        let leader = &self.memory.found[0];
        let leading = states.faults(leader.now());
        let member = |labels: Vec<usize>| {
            let faults: Vec<LocationId> = labels.iter().map(|&label| group.faults[label]).collect();
            let mut state = leader.now().to_vec();
            for at in faults.iter().chain(&leading).flat_map(|&fault| states.marking(fault)) {
                let own =
                    faults.iter().filter(|&&fault| states.marking(fault).any(|other| other == at));
                let value = states.variables[at]
                    .faults
                    .iter()
                    .position(|marked| marked.iter().eq(own.clone()));
                state[at] = value.unwrap_or_default() as u16;
            }
            let mut key = vec![false; leader.key.len()];
            labels.into_iter().for_each(|label| key[label] = true);
            Found { states: vec![state], key, values: Vec::new(), ..*leader }
        };
        let rivals = (0..group.size())
            .map(|rank| member(group.labels(rank)))
            .filter(|own| own.key != leader.key);
        Some([leader.clone()].into_iter().chain(rivals).take(limit).collect())
    }

    fn is_filled(&self, row: &Row) -> bool {
        let is_command = |kind| matches!(kind, SignalKind::Command { .. });
        let mut signals = self.plan.model().signals.iter().enumerate();
        signals.all(|(id, signal)| row.get(id).is_some() || is_command(signal.kind))
    }
}

impl Group {
    /// How many sets it has, or the largest number if it has more.
    pub fn size(&self) -> usize {
        self.size_of(self.optima.root)
    }

    fn size_of(&self, node: usize) -> usize {
        usize::try_from(&self.counts[node]).unwrap_or(usize::MAX)
    }

    /// The labels of the set that has this rank, sorted.
    fn labels(&self, rank: usize) -> Vec<usize> {
        let (mut labels, mut pending) = (Vec::new(), vec![(self.optima.root, rank)]);
        while let Some((node, mut rank)) = pending.pop() {
            match &self.optima.nodes[node] {
                Node::Label(label) => labels.push(*label),
                Node::All(parts) => {
                    for &part in parts {
                        pending.push((part, rank % self.size_of(part)));
                        rank /= self.size_of(part);
                    }
                }
                Node::Any(parts) => {
                    for &part in parts {
                        let Some(later) = rank.checked_sub(self.size_of(part)) else {
                            pending.push((part, rank));
                            break;
                        };
                        rank = later;
                    }
                }
            }
        }
        labels.sort_unstable();
        labels
    }

    /// Its count, shares and factored form.
    pub fn describe(&self, model: &Model) -> Ambiguity {
        let Self { optima, faults, counts } = self;
        let name = &|label: usize| model.locations[faults[label]].name.clone();
        let mut lengths: Vec<usize> = Vec::new();
        for node in &optima.nodes {
            lengths.push(match node {
                Node::Label(_) => 1,
                Node::All(parts) | Node::Any(parts) => {
                    parts.iter().fold(0, |sum, &at| lengths[at].saturating_add(sum))
                }
            });
        }
        // How many of all the sets pass through each node, from the root down.
        let total = &counts[optima.root];
        let mut through = vec![BigUint::ZERO; counts.len()];
        through[optima.root] = total.clone();
        let mut shares = std::collections::BTreeMap::new();
        for (index, node) in optima.nodes.iter().enumerate().rev() {
            let flow = std::mem::take(&mut through[index]);
            match node {
                _ if flow == BigUint::ZERO => {}
                Node::Label(label) => {
                    let scaled = u64::try_from((flow << 62u8) / total).unwrap_or_default();
                    shares.insert(name(*label), scaled as f64 / (1u64 << 62) as f64);
                }
                Node::All(parts) => parts.iter().for_each(|&at| through[at] += &flow),
                Node::Any(parts) => {
                    parts
                        .iter()
                        .for_each(|&at| through[at] += &flow / &counts[index] * &counts[at]);
                }
            }
        }
        let sets = (lengths[optima.root] <= LONGEST).then(|| spell(optima, optima.root, name));
        Ambiguity { count: total.to_string(), complete: true, sets, shares }
    }
}

fn spell(optima: &Optima, node: usize, name: &impl Fn(usize) -> String) -> FaultSets {
    match &optima.nodes[node] {
        Node::Label(label) => FaultSets::Fault(name(*label)),
        Node::All(parts) => FaultSets::all_of(parts.iter().map(|&at| spell(optima, at, name))),
        Node::Any(parts) => FaultSets::one_of(parts.iter().map(|&at| spell(optima, at, name))),
    }
}
