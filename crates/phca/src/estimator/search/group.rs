//! The leader's whole ambiguity group, counted without being listed.

use num_bigint::BigUint;

use super::{Search, session};
use crate::estimator::{Ambiguity, FaultSets};
use crate::solver::{Lit, Node, Optima, Work};

/// The most names in a factored form that is shown.
const LONGEST: usize = 10_000;
/// The most clauses in a problem whose group is sought.
const LARGEST: usize = 1 << 20;

impl Search {
    /// The sets of faults that tie with the leader, unless finding them takes too much work.
    pub(super) fn group(&self, work: &mut Work) -> Option<Ambiguity> {
        let (plan, entries) = (&self.plan, &self.memory.entries);
        if self.is_summed() || entries.len() * plan.encoding().row.problem.size() > LARGEST {
            return None;
        }
        let mut window = session::window(plan, &self.memory, self.has_stages(), usize::MAX);
        let faults: Vec<_> = session::faults(plan).collect();
        let marked: Vec<Lit> = faults.iter().map(|&id| window.marked(window.last(), id)).collect();
        let determined = !self.has_stages()
            && self.memory.origins.is_empty()
            && matches!(&entries[..], [only] if self.is_filled(&only.row))
            && self.tells_states_apart(session::Key::Faults)
            && plan.encoding().row.is_plain()
            && plan.encoding().dominance(plan).determined;
        let optima = Optima::of(window.problem, &marked, determined, work)?;
        let name = |label: usize| plan.model().locations[faults[label]].name.clone();
        Some(describe(&optima, &name))
    }

    fn is_filled(&self, row: &crate::Row) -> bool {
        let is_command = |kind| matches!(kind, crate::model::SignalKind::Command { .. });
        let mut signals = self.plan.model().signals.iter().enumerate();
        signals.all(|(id, signal)| row.get(id).is_some() || is_command(signal.kind))
    }
}

fn describe(optima: &Optima, name: &impl Fn(usize) -> String) -> Ambiguity {
    let (mut counts, mut lengths): (Vec<BigUint>, Vec<usize>) = (Vec::new(), Vec::new());
    for node in &optima.nodes {
        let length =
            |parts: &[usize]| parts.iter().fold(0, |sum, &at| lengths[at].saturating_add(sum));
        let (count, length) = match node {
            Node::Label(_) => (1u8.into(), 1),
            Node::All(parts) => (parts.iter().map(|&at| &counts[at]).product(), length(parts)),
            Node::Any(parts) => (parts.iter().map(|&at| &counts[at]).sum(), length(parts)),
        };
        counts.push(count);
        lengths.push(length);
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
                parts.iter().for_each(|&at| through[at] += &flow / &counts[index] * &counts[at]);
            }
        }
    }
    let sets = (lengths[optima.root] <= LONGEST).then(|| spell(optima, optima.root, name));
    Ambiguity { count: total.to_string(), complete: true, sets, shares }
}

fn spell(optima: &Optima, node: usize, name: &impl Fn(usize) -> String) -> FaultSets {
    match &optima.nodes[node] {
        Node::Label(label) => FaultSets::Fault(name(*label)),
        Node::All(parts) => FaultSets::all_of(parts.iter().map(|&at| spell(optima, at, name))),
        Node::Any(parts) => FaultSets::one_of(parts.iter().map(|&at| spell(optima, at, name))),
    }
}
