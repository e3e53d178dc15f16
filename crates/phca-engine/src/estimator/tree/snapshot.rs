//! The belief as a circuit in the model's own terms, and back.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::edge::Class;
use super::layout::{Below, Layout, describe};
use super::leaf::{Histogram, Onsets};
use super::table::{Key, Table};
use super::tuning::MAX_CLASSES;
use super::{Node, Role, TreeFilter};
use crate::compiler::tree::NodeId;
use crate::estimator::cost::{Merge, weight_of};
use crate::estimator::snapshot::{
    self as saved, AGE, BLAMED, Circuit, NOTICED, Onset, Present, Snapshot, Weights,
};
use crate::model::LocationId;

/// A lighter entry is not adopted, since its products could underflow.
const LEAST_ADOPTED: f64 = 1e-100;

impl TreeFilter {
    pub fn into_snapshot(mut self) -> Snapshot {
        (0..self.state.nodes.len()).for_each(|id| self.catch_up(NodeId::new(id)));
        let state = &self.state;
        let row = state.row.clone().filter(|_| state.behind && state.passes > 1);
        let step = state.passes.saturating_sub(1 + u64::from(row.is_some()));
        let mut snapshot = Snapshot {
            step,
            rows: row.into_iter().map(|row| (row, 1)).collect(),
            ..Snapshot::default()
        };
        if step == 0 {
            return snapshot;
        }
        // By node and class, what is below it.
        let mut below: Vec<BTreeMap<Class, saved::NodeId>> = Vec::new();
        for (id, Node { table, role, .. }) in (0..).map(NodeId).zip(&state.nodes) {
            let mut ways = BTreeMap::<Class, Vec<(f64, saved::NodeId)>>::new();
            let entries =
                table.listed.iter().chain(table.promoted.iter().filter(|_| !state.behind));
            for (key, weight) in entries.map(|&entry| (table.keys[entry], table.weights[entry])) {
                let children = match role {
                    Role::Leaf(_) => Some(self.describe(id, key, step, &mut snapshot.belief)),
                    Role::Join(join) => {
                        let classes = join.children.iter().zip([key.left as Class, key.right]);
                        classes.map(|(&child, class)| below[child].get(&class).copied()).collect()
                    }
                };
                let given = libm::log(weight * state.edges[id].rarity[usize::from(key.own)]);
                if let Some(children) = children.filter(|_| given.is_finite()) {
                    ways.entry(key.own)
                        .or_default()
                        .push((given, snapshot.belief.push(saved::Node::All(children))));
                }
            }
            below.push(
                ways.into_iter()
                    .map(|(class, ways)| (class, snapshot.belief.push(saved::Node::Any(ways))))
                    .collect(),
            );
        }
        let log_weight = if state.behind && !state.unstepped {
            state.weight_before
        } else {
            state.stepped_weight
        };
        let roots = below.last().into_iter().flatten().map(|(_, &root)| (log_weight, root));
        snapshot.belief.push(saved::Node::Any(roots.collect()));
        let faults = self.leaves().flat_map(|(_, leaf)| &leaf.faults);
        let (book, ages) =
            (&self.casebook, faults.map(|fault| (fault.location, fault.age)).collect());
        let noticed = book.noticed.iter().map(|(&fault, &step)| (fault, step as f64)).collect();
        let blamed = book.leader.iter().map(|&fault| (fault, 1.0)).collect();
        snapshot.numbers =
            [(AGE.into(), ages), (NOTICED.into(), noticed), (BLAMED.into(), blamed)].into();
        Snapshot { exact: state.exact, pruned: self.error(), ..snapshot }
    }

    /// Adds a circuit leaf for each region of an entry's state.
    fn describe(
        &self,
        id: NodeId,
        key: Key,
        step: u64,
        circuit: &mut Circuit,
    ) -> Vec<saved::NodeId> {
        let leaf = self.leaf(id);
        let onset = |fault: LocationId| {
            let own = leaf.dates.onsets.get(self.place_of(fault).1);
            let bins = own.map(|(_, onsets)| onsets.of_entry(key, step));
            let bins = bins.filter(|bins| bins.iter().any(|bin| bin.2 > 0.0));
            let bins = bins.map(|bins| bins.iter().map(|bin| (bin.0, bin.2)).collect());
            Onset::Spread(bins.unwrap_or(vec![(0, 1.0)]))
        };
        let ended = self.casebook.cleared.values().filter(|own| own.until <= Some(step));
        let state = &leaf.moves.states[key.left as usize];
        describe(&self.plan, (id, state), onset, &Vec::from_iter(ended.copied()), circuit)
    }

    pub fn adopt(&mut self, snapshot: &Snapshot) {
        let snapshot = &*snapshot.as_sums(&self.plan);
        let layout =
            Layout::new(&self.plan, &self.places, &snapshot.belief, Merge::Sum, MAX_CLASSES);
        for (id, laid) in NodeId::enumerate(layout.nodes) {
            let rarity = |&cost: &f64| 1.0 / weight_of(cost).max(LEAST_ADOPTED);
            let (edge, rarity) =
                (&mut self.state.edges[id], Vec::from_iter(laid.classes.iter().map(rarity)));
            (edge.rarity, edge.next_rarity) = (rarity.clone(), rarity);
            self.adopt_node(id, laid.entries, snapshot);
        }
        let state = &mut self.state;
        state.stale = (0..state.nodes.len()).map(NodeId::new).collect();
        state.exact &= layout.is_whole && snapshot.is_exact_for(Weights::Sums);
        (state.passes, state.stepped_weight, state.dropped) =
            (snapshot.step + 1, -layout.cost, snapshot.pruned);
        let numbers = |name: &str| snapshot.numbers.get(name).into_iter().flatten().copied();
        let book = &mut self.casebook;
        book.noticed = numbers(NOTICED).map(|(fault, step)| (fault, step as u64)).collect();
        book.leader = numbers(BLAMED).map(|(fault, _)| fault).collect();
        for story in snapshot.likeliest(self.plan.model(), 1).0 {
            let ended = story.past.stretches().iter().filter(|stretch| stretch.until.is_some());
            book.cleared.extend(ended.map(|&stretch| (stretch.fault, stretch)));
        }
    }

    fn adopt_node(&mut self, id: NodeId, laid: Vec<(usize, Below, f64)>, snapshot: &Snapshot) {
        let Node { table, role, .. } = &mut self.state.nodes[id];
        let mut entries = IndexMap::<Key, f64>::default();
        let mut onsets = IndexMap::<LocationId, IndexMap<Key, Histogram>>::default();
        for (own, below, cost) in laid.into_iter().filter(|it| weight_of(it.2) > LEAST_ADOPTED) {
            let (own, weight) = (own as Class, weight_of(cost));
            let (key, parts) = match (below, &mut *role) {
                (Below::Leaves(state, parts), Role::Leaf(leaf)) => {
                    (Key { own, left: leaf.moves.state(&state).0, right: 0 }, parts)
                }
                (Below::Classes([left, right]), _) => {
                    (Key { own, left: left as u32, right: right as Class }, Vec::new())
                }
                (Below::Leaves(..), Role::Join(_)) => unreachable!("it was laid on this tree"),
            };
            *entries.entry(key).or_default() += weight;
            for Present { fault, onset } in parts.iter().flat_map(|part| &part.present) {
                let histogram = onsets.entry(*fault).or_default().entry(key).or_default();
                histogram.extend(ranges(onset, snapshot.step, weight));
            }
        }
        *table = Table::new(entries);
        let Role::Leaf(leaf) = role else { return };
        let ages = snapshot.numbers.get(AGE).map_or(&[][..], Vec::as_slice);
        for fault in &mut leaf.faults {
            fault.resume(ages.iter().find(|age| age.0 == fault.location).map_or(0.0, |age| age.1));
        }
        for (fault, own) in &mut leaf.dates.onsets {
            let rows = onsets.swap_remove(fault).unwrap_or_default();
            *own = Onsets::of(rows.into_iter().collect(), snapshot.step);
        }
    }
}

/// An onset as ranges of steps whose weights add up to `weight`.
fn ranges(onset: &Onset, now: u64, weight: f64) -> Histogram {
    match onset {
        Onset::At(step) => vec![(*step, step + 1, weight)],
        Onset::Spread(bins) => {
            let total: f64 = bins.iter().map(|bin| bin.1).sum();
            let ends = bins.iter().skip(1).map(|bin| bin.0.min(now + 1)).chain([now + 1]);
            let all = bins
                .iter()
                .zip(ends)
                .map(|(&(first, share), end)| (first, end, weight * share / total));
            all.filter(|range| range.0 < range.1 && range.2 > 0.0).collect()
        }
    }
}
