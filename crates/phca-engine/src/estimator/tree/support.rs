//! A compact copy of the likeliest products, for questions that take many passes.

use std::ops::Range;

use super::TreeFilter;
use super::leaf::StateId;
use super::query::Event;
use super::table::Product;
use crate::compiler::tree::NodeId;

/// The products of some nodes, with the values of all their edges numbered in one row. Value 0
/// stands for any value of any other edge.
pub struct Support {
    pub terms: Vec<Term>,
    /// By node, its terms and its values.
    pub nodes: Vec<[Range<usize>; 2]>,
    /// By value, its probability.
    pub probabilities: Vec<f64>,
}

/// A product of the support.
#[derive(Clone, Copy)]
pub struct Term {
    /// Its probability within the event, given its value.
    pub given: f64,
    pub value: usize,
    /// The children's values. At a leaf, the first is its state.
    pub below: [usize; 2],
}

impl TreeFilter {
    /// The products of some nodes, sorted, that are above a floor and within an event.
    pub fn support(
        &self,
        nodes: impl Iterator<Item = NodeId>,
        event: &Event,
        floor: f64,
    ) -> Support {
        const UNUSED: usize = usize::MAX;
        let all = self.state.nodes.len();
        let (mut terms, mut probabilities) = (Vec::new(), vec![1.0]);
        let mut ranges = vec![[0..0, 0..0]; all];
        // For each value of each edge, its new number; and by node, where its own begin.
        let (mut numbers, mut firsts) = (Vec::new(), vec![None; all]);
        for id in nodes {
            let table = &self.state.nodes[id].table;
            let (values, shares) = (&self.state.edges[id].values, event.0.get(&id));
            let (starts, first) = ([terms.len(), probabilities.len()], numbers.len());
            numbers.resize(first + values.len(), UNUSED);
            firsts[id] = Some(first);
            let children = self.children(id.index()).map(|pair| pair.map(|child| firsts[child]));
            let mut add = |product: &Product| {
                let number =
                    |first: Option<usize>, at| first.map_or(0, |first| numbers[first + at]);
                let [left, right] = [product.left as usize, product.right as usize];
                let below = match children {
                    Some([l, r]) => [number(l, left), number(r, right)],
                    None => [product.from as usize, 0],
                };
                let share = shares.map_or(1.0, |shares| shares[left]);
                if share > 0.0 && below[0] != UNUSED && below[1] != UNUSED {
                    let probability = values[product.value].probability;
                    let value = &mut numbers[first + product.value.index()];
                    if *value == UNUSED {
                        *value = probabilities.len();
                        probabilities.push(probability);
                    }
                    let given = share * product.weight / probability;
                    terms.push(Term { given, value: *value, below });
                }
            };
            let is_above = |product: &&Product| product.weight > floor;
            if floor > 0.0 {
                table.likely().filter(is_above).for_each(&mut add);
            } else {
                table.products.iter().filter(is_above).for_each(&mut add);
            }
            ranges[id] = [starts[0]..terms.len(), starts[1]..probabilities.len()];
        }
        Support { terms, nodes: ranges, probabilities }
    }

    pub fn children(&self, node: usize) -> Option<[usize; 2]> {
        Some(self.state.nodes[node].children()?.map(NodeId::index))
    }
}

/// How the states of some leaves go together.
pub struct Dependence<'a> {
    filter: &'a TreeFilter,
    /// The nodes that join the leaves, sorted.
    path: Vec<NodeId>,
    support: Support,
    /// The leaf and the states that were last supposed.
    supposed: (NodeId, &'a [StateId]),
    /// By value, the chance of those states given it, if they are inside its edge.
    inside: Vec<f64>,
    /// By value, its probability, together with those states if they are outside.
    outside: Vec<f64>,
}

impl<'a> Dependence<'a> {
    pub fn new(filter: &'a TreeFilter, leaves: impl Iterator<Item = NodeId>, floor: f64) -> Self {
        let path = filter.paths(leaves);
        let support = filter.support(path.iter().copied(), &Event::default(), floor);
        let (supposed, inside, outside) = Default::default();
        Self { filter, path, support, supposed, inside, outside }
    }

    /// Supposes that a leaf is in one of some states, which are sorted.
    pub fn suppose(&mut self, leaf: NodeId, states: &'a [StateId]) {
        let Self { filter, path, support: Support { terms, nodes, probabilities }, .. } = self;
        let (inside, outside, top) = (&mut self.inside, &mut self.outside, path[path.len() - 1]);
        self.supposed = (leaf, states);
        (*inside, *outside) = (vec![1.0; probabilities.len()], vec![0.0; probabilities.len()]);
        let above = |&id: &NodeId| (id != top).then(|| filter.places.parents[id]);
        for id in std::iter::successors(Some(leaf), above) {
            let [own, values] = nodes[id].clone();
            inside[values].fill(0.0);
            for &Term { given, value, below: [l, r] } in &terms[own] {
                let share = if id == leaf { has(states, l) } else { inside[l] * inside[r] };
                inside[value] += given * share;
            }
        }
        let values = nodes[top][1].clone();
        outside[values.clone()].copy_from_slice(&probabilities[values]);
        for &id in path.iter().rev().filter(|id| filter.children(id.index()).is_some()) {
            for &Term { given, value, below: [l, r] } in &terms[nodes[id][0].clone()] {
                let above = given * outside[value];
                outside[l] += above * inside[r];
                outside[r] += above * inside[l];
            }
        }
    }

    /// The probability that a leaf is in one of some sorted states, and that what was supposed holds.
    pub fn jointly(&self, leaf: NodeId, states: &[StateId]) -> f64 {
        let (home, supposed) = self.supposed;
        let weight = |&Term { given, value, below: [state, _] }: &Term| {
            let share = if leaf == home { has(supposed, state) } else { 1.0 };
            given * self.outside[value] * has(states, state) * share
        };
        self.support.terms[self.support.nodes[leaf][0].clone()].iter().map(weight).sum()
    }
}

fn has(states: &[StateId], state: usize) -> f64 {
    f64::from(states.binary_search(&StateId::new(state)).is_ok())
}
