//! The leader's whole ambiguity group, counted without being listed.

use num_bigint::BigUint;

use super::Search;
use super::memory::Found;
use super::session::{self, Key};
use crate::estimator::ties::Group;
use crate::model::{LocationId, SignalKind};
use crate::solver::{Lit, Node, Optima, Work};
use crate::{Distinct, Row};

/// The most clauses in a problem whose group is sought.
const LARGEST: usize = 1 << 20;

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
