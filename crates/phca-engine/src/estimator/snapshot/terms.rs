//! Whole terms out of a sound circuit, for the methods that carry markings one by one.
//!
//! A marking is known by the sum of its primitives' digests, so no term is spelled out until it is
//! wanted.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::circuit::digest;
use super::{Circuit, Leaf, Node, NodeId, Weights};
use crate::estimator::cost::Merge;
use crate::model::LocationId;

/// A log weight, and leaves.
pub type Term<'a> = (f64, Vec<&'a Leaf>);

/// The log weight and the digest of some of a term.
#[derive(Clone, Copy, Default)]
pub struct Partial {
    pub weight: f64,
    pub key: u64,
}

impl Partial {
    fn of(leaf: &Leaf, counts: &dyn Fn(LocationId) -> bool) -> Self {
        let marked = leaf.marked.iter().copied().filter(|&primitive| counts(primitive));
        Self { weight: 0.0, key: marked.map(digest).fold(0, u64::wrapping_add) }
    }

    fn and(self, other: Self) -> Self {
        Self { weight: self.weight + other.weight, key: self.key.wrapping_add(other.key) }
    }

    fn without(self, other: Self) -> Self {
        Self { weight: self.weight - other.weight, key: self.key.wrapping_sub(other.key) }
    }

    fn times(self, weight: f64) -> Self {
        Self { weight: self.weight + weight, ..self }
    }
}

/// The leaves of some of a term, as a tree in an arena.
#[derive(Clone, Copy)]
enum Trace<'a> {
    Nothing,
    Leaf(&'a Leaf),
    Both(TraceId, TraceId),
}

#[derive(Clone, Copy)]
struct TraceId(usize);

/// The heaviest terms that differ in the primitives that count, and whether they are all there
/// are. Terms that agree there are merged, and the heaviest stands for them.
pub fn heaviest<'a>(
    circuit: &'a Circuit,
    weights: Weights,
    count: usize,
    counts: &dyn Fn(LocationId) -> bool,
) -> (impl Iterator<Item = Term<'a>> + use<'a>, bool) {
    let merge = if weights == Weights::Sums { Merge::Sum } else { Merge::Best };
    let (mut traces, mut is_whole) = (vec![Trace::Nothing], true);
    let mut trace = |trace| {
        traces.push(trace);
        TraceId(traces.len() - 1)
    };
    let mut lists: Vec<Vec<(Partial, TraceId)>> = Vec::with_capacity(circuit.nodes.len());
    for node in &circuit.nodes {
        lists.push(match node {
            Node::Leaf(leaf) => vec![(Partial::of(leaf, counts), trace(Trace::Leaf(leaf)))],
            Node::All(children) => {
                let mut list = vec![(Partial::default(), TraceId(0))];
                for theirs in children.iter().map(|child| &lists[child.0]) {
                    is_whole &= list.len().saturating_mul(theirs.len()) <= count;
                    // The pair of ranks i and j is behind i × j others, counting itself.
                    let pairs = (1..).zip(&list).flat_map(|(rank, ours)| {
                        let partners = theirs.iter().take(count / rank);
                        partners.map(|other| (ours.0.and(other.0), Trace::Both(ours.1, other.1)))
                    });
                    let kept = best(pairs.collect(), count).into_iter();
                    list = kept.map(|(partial, both)| (partial, trace(both))).collect();
                }
                list
            }
            Node::Any(ways) => {
                let all = ways.iter().flat_map(|&(weight, child)| {
                    lists[child.0].iter().map(move |&(own, trace)| (own.times(weight), trace))
                });
                let mut merged = IndexMap::<u64, (Partial, TraceId), FxBuildHasher>::default();
                for (own, trace) in best(all.collect(), usize::MAX) {
                    let add = |(known, _): &mut (Partial, _)| {
                        known.weight = -merge.costs(-known.weight, -own.weight);
                    };
                    merged.entry(own.key).and_modify(add).or_insert((own, trace));
                }
                is_whole &= merged.len() <= count;
                best(merged.into_values().collect(), count)
            }
        });
    }
    let spell = move |(partial, trace): (Partial, TraceId)| {
        let (mut leaves, mut open) = (Vec::new(), vec![trace]);
        while let Some(trace) = open.pop() {
            match traces[trace.0] {
                Trace::Nothing => {}
                Trace::Leaf(leaf) => leaves.push(leaf),
                Trace::Both(first, second) => open.extend([first, second]),
            }
        }
        (partial.weight, leaves)
    };
    (lists.pop().unwrap_or_default().into_iter().map(spell), is_whole)
}

/// Heaviest first, and in their order among equals.
fn best<T>(mut list: Vec<(Partial, T)>, count: usize) -> Vec<(Partial, T)> {
    list.sort_by(|a, b| b.0.weight.total_cmp(&a.0.weight));
    list.truncate(count);
    list
}

/// A node, and one of its children.
pub type Edge = (NodeId, NodeId);

/// The heaviest term that takes each alternative.
pub struct Heaviest<'a> {
    circuit: &'a Circuit,
    /// By node, the heaviest way down from it, with the alternative that it takes there.
    inside: Vec<(Partial, Option<NodeId>)>,
    /// By node, the heaviest rest of a term that reaches it, with the parent that it comes through.
    outside: Vec<Option<(Partial, Option<NodeId>)>>,
}

impl<'a> Heaviest<'a> {
    /// A term's key is the sum of its leaves'.
    pub fn new(circuit: &'a Circuit, key: impl Fn(&Leaf) -> u64) -> Self {
        let mut inside: Vec<(Partial, Option<NodeId>)> = Vec::with_capacity(circuit.nodes.len());
        for node in &circuit.nodes {
            inside.push(match node {
                Node::Leaf(leaf) => (Partial { weight: 0.0, key: key(leaf) }, None),
                Node::All(children) => {
                    let own = children.iter().map(|child| inside[child.0].0);
                    (own.fold(Partial::default(), Partial::and), None)
                }
                Node::Any(ways) => {
                    let ways = ways.iter().map(|&(own, c)| (inside[c.0].0.times(own), Some(c)));
                    ways.min_by(|a, b| b.0.weight.total_cmp(&a.0.weight)).unwrap_or_default()
                }
            });
        }
        let mut outside: Vec<Option<(Partial, Option<NodeId>)>> = vec![None; inside.len()];
        outside.last_mut().into_iter().for_each(|root| *root = Some(Default::default()));
        for id in (0..inside.len()).rev().map(NodeId) {
            let Some((above, _)) = outside[id.0] else { continue };
            let mut offer = |child: NodeId, rest: Partial| {
                if outside[child.0].is_none_or(|(known, _)| known.weight < rest.weight) {
                    outside[child.0] = Some((rest, Some(id)));
                }
            };
            match &circuit[id] {
                Node::Leaf(_) => {}
                Node::All(children) => {
                    let whole = above.and(inside[id.0].0);
                    children.iter().for_each(|&c| offer(c, whole.without(inside[c.0].0)));
                }
                Node::Any(ways) => ways.iter().for_each(|&(own, c)| offer(c, above.times(own))),
            }
        }
        Self { circuit, inside, outside }
    }

    /// The heaviest term that reaches a node, if any does.
    pub fn at(&self, node: NodeId) -> Option<Partial> {
        Some(self.outside[node.0]?.0.and(self.inside[node.0].0))
    }

    /// The heaviest term that takes one of a node's alternatives.
    pub fn by(&self, node: NodeId, (weight, child): (f64, NodeId)) -> Option<Partial> {
        Some(self.outside[node.0]?.0.times(weight).and(self.inside[child.0].0))
    }

    /// The heaviest term of all, then that of each alternative, heaviest first, with no key twice.
    pub fn distinct(&self) -> Vec<(Partial, Option<Edge>)> {
        let mut through = Vec::new();
        for id in (0..self.inside.len()).rev().map(NodeId) {
            if let Node::Any(ways) = &self.circuit[id] {
                let term = |&way: &(f64, NodeId)| Some((self.by(id, way)?, Some((id, way.1))));
                through.extend(ways.iter().filter_map(term));
            }
        }
        let (leader, mut seen) =
            (self.inside.last().map(|root| (root.0, None)), FxHashSet::default());
        let terms = leader.into_iter().chain(best(through, usize::MAX));
        terms.filter(|(term, _)| seen.insert(term.key)).collect()
    }

    /// The leaves of the heaviest term that takes an alternative, or of the heaviest of all.
    pub fn leaves(&self, edge: Option<Edge>) -> Vec<&'a Leaf> {
        let up = |&(node, _): &Edge| Some((self.outside[node.0]?.1?, node));
        let taken: FxHashMap<NodeId, NodeId> = std::iter::successors(edge, up).collect();
        let (mut leaves, mut open) = (Vec::new(), vec![NodeId(self.inside.len() - 1)]);
        while let Some(id) = open.pop() {
            match &self.circuit.nodes[id.0] {
                Node::Leaf(leaf) => leaves.push(leaf),
                Node::All(children) => open.extend(children),
                Node::Any(_) => open.extend(taken.get(&id).copied().or(self.inside[id.0].1)),
            }
        }
        leaves
    }
}

/// The heaviest term, then the heaviest through each alternative, with no marking twice.
pub fn variants(circuit: &Circuit) -> impl Iterator<Item = Term<'_>> {
    let heaviest = Heaviest::new(circuit, |leaf| Partial::of(leaf, &|_| true).key);
    heaviest.distinct().into_iter().map(move |(term, edge)| (term.weight, heaviest.leaves(edge)))
}
