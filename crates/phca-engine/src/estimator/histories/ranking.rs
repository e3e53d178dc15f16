//! The best histories under the row, in order, with no two alike.
//!
//! Each value lists its best insides only as far as its parent asks, as in Huang and Chiang's lazy
//! K-best parsing (2005). It passes over an inside that looks like an earlier one.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::filter::Filter;
use super::list::{List, ProductId, ValueId};
use super::table::EntryId;
use crate::Distinct;
use crate::compiler::tree::NodeId;
use crate::estimator::combinations::Cheapest;
use crate::estimator::tree::Phase;

/// One history of the whole plant.
#[derive(Debug, Clone, Default)]
pub struct History {
    /// From step 0, with the last row.
    pub cost: f64,
    pub leaves: Vec<(NodeId, EntryId)>,
}

/// A value of a node's edge. The root's values are ranked together, as `NONE`.
type Place = (NodeId, ValueId);

/// A product, with the rank of each child's inside.
type Choice = (ProductId, [u32; 2]);

#[derive(Debug, Clone, Copy)]
struct Inside {
    cost: f64,
    digest: u64,
    choice: Choice,
}

/// One value's insides, as far as they are known.
#[derive(Default)]
struct Ranked {
    found: Vec<Inside>,
    seen: FxHashSet<u64>,
    /// Choices whose children's insides may have yet to be found, and those that are ready.
    waiting: Vec<Choice>,
    ready: BinaryHeap<Cheapest<Inside>>,
    serial: usize,
}

pub struct Ranking<'a> {
    filter: &'a Filter,
    distinct: Distinct,
    /// By node and value, the digest of its best inside.
    digests: Vec<Vec<u64>>,
    ranked: FxHashMap<Place, Ranked>,
    given: u32,
}

impl<'a> Ranking<'a> {
    pub fn new(filter: &'a Filter, distinct: Distinct) -> Self {
        let mut ranking =
            Self { filter, distinct, digests: Vec::new(), ranked: FxHashMap::default(), given: 0 };
        for id in NodeId::all(filter.state.nodes.len()) {
            let digest = |best| ranking.inside(id, (best, [0, 0])).map_or(0, |own| own.digest);
            let digests = ranking.list(id).values.iter().map(|value| digest(value.best)).collect();
            ranking.digests.push(digests);
        }
        ranking
    }

    fn list(&self, id: NodeId) -> &'a List {
        &self.filter.state.nodes[id].lists[Phase::Present as usize]
    }

    /// Each child's value in a choice, with the rank that is asked of it.
    fn below(
        &self,
        id: NodeId,
        (product, ranks): Choice,
    ) -> impl Iterator<Item = (Place, u32)> + use<> {
        let values = self.list(id).products[product].below.map(ValueId);
        self.filter.state.nodes[id].children().into_iter().flatten().zip(values).zip(ranks)
    }

    /// A value's inside of some rank, if that has been found.
    fn get(&self, (id, value): Place, rank: u32) -> Option<Inside> {
        match self.list(id).values.get(value.index()).filter(|_| rank == 0) {
            Some(own) => {
                let digest = self.digests[id][value];
                Some(Inside { cost: own.inside, digest, choice: (own.best, [0, 0]) })
            }
            None => self.ranked.get(&(id, value))?.found.get(rank as usize).copied(),
        }
    }

    /// Whether it is known if a value has an inside of some rank.
    fn is_settled(&self, place: Place, rank: u32) -> bool {
        let is_spent = |own: &Ranked| own.waiting.is_empty() && own.ready.is_empty();
        self.get(place, rank).is_some() || self.ranked.get(&place).is_some_and(is_spent)
    }

    fn inside(&self, id: NodeId, choice: Choice) -> Option<Inside> {
        let (state, product) = (&self.filter.state, &self.list(id).products[choice.0]);
        let table = &state.tables.all[id];
        let mut inside = Inside { cost: product.cost, digest: 0, choice };
        if let Some(leaf) = state.nodes[id].leaf() {
            let label = &leaf.labels[table.entries[product.entry].state()];
            inside.digest = match self.distinct {
                Distinct::Faults => label.of_faults,
                Distinct::States => label.of_names,
                Distinct::Trajectories => {
                    label.of_names.wrapping_add(table.records[product.entry].digest)
                }
            };
        }
        for (place, rank) in self.below(id, choice) {
            let (own, best) = (self.get(place, rank)?, self.get(place, 0)?);
            inside.cost += own.cost - best.cost;
            inside.digest = inside.digest.wrapping_add(own.digest);
        }
        Some(inside)
    }

    /// Finds a value's insides up to some rank. A chain is too deep to recurse along.
    fn extend(&mut self, place: Place, rank: u32) {
        let mut pending = vec![(place, rank)];
        while let Some(&(place @ (id, value), rank)) = pending.last() {
            if self.is_settled(place, rank) {
                pending.pop();
                continue;
            }
            let mut ranked = self.ranked.remove(&place).unwrap_or_else(|| self.begin(place));
            while let Some(&choice) = ranked.waiting.last() {
                let mut below = self.below(id, choice);
                if let Some(open) = below.find(|&(place, rank)| !self.is_settled(place, rank)) {
                    pending.push(open);
                    break;
                }
                ranked.waiting.pop();
                if let Some(value) = self.inside(id, choice) {
                    ranked.serial += 1;
                    ranked.ready.push(Cheapest { cost: value.cost, serial: ranked.serial, value });
                }
            }
            if ranked.waiting.is_empty()
                && let Some(Cheapest { value: best, .. }) = ranked.ready.pop()
            {
                self.accept(id, best, &mut ranked);
            }
            self.ranked.insert((id, value), ranked);
        }
    }

    fn begin(&self, place @ (id, value): Place) -> Ranked {
        let (mut ranked, best) = (Ranked::default(), self.get(place, 0));
        let products = ProductId::enumerate(&self.list(id).products);
        let own = products.filter(|(_, own)| value == ValueId::NONE || own.value == value);
        let choices = own.map(|(product, _)| (product, [0, 0]));
        ranked.waiting.extend(choices.filter(|&own| best.is_none_or(|best| best.choice != own)));
        ranked.waiting.reverse();
        best.into_iter().for_each(|best| self.accept(id, best, &mut ranked));
        ranked
    }

    /// Takes the next best inside, unless it looks like an earlier one, and queues those after it.
    fn accept(&self, id: NodeId, inside: Inside, ranked: &mut Ranked) {
        ranked.found.extend(ranked.seen.insert(inside.digest).then_some(inside));
        let (product, [left, right]) = inside.choice;
        if self.filter.state.nodes[id].children().is_some() {
            ranked.waiting.push((product, [left, right + 1]));
            ranked.waiting.extend((right == 0).then_some((product, [left + 1, 0])));
        }
    }
}

impl Iterator for Ranking<'_> {
    type Item = History;

    fn next(&mut self) -> Option<History> {
        let state = &self.filter.state;
        let root = (NodeId::new(state.nodes.len() - 1), ValueId::NONE);
        self.extend(root, self.given);
        let (mut pending, mut total) = (vec![(root, self.given)], state.tables.total);
        let mut leaves = Vec::new();
        while let Some((place @ (id, _), rank)) = pending.pop() {
            let choice = self.get(place, rank)?.choice;
            let product = &self.list(id).products[choice.0];
            total.add(state.tables.all[id].entries[product.entry].cost + product.factor);
            leaves.extend(state.nodes[id].leaf().map(|_| (id, product.entry)));
            pending.extend(self.below(id, choice));
        }
        self.given += 1;
        Some(History { cost: total.get(), leaves })
    }
}
