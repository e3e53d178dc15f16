//! How the bound moves on to the next step: all the values of an edge are sorted into a few classes.
//!
//! A class takes the least cost of its values on each side of the edge, so it lets the inside of
//! one go with the outside of another. That loses nothing if their insides differ only by a constant,
//! and little if they end best in the same states. The dear values that remain are merged regardless.

use std::ops::Range;

use super::filter::{Filter, Node, State};
use super::list::{List, ValueId};
use super::passes::add_up;
use super::table::{Class, Entry, Record, Table};
use super::tuning::{BOUND_CLASSES, BOUND_CLOSE};
use crate::compiler::tree::NodeId;
use crate::estimator::cost::{TIE, mix};
use crate::estimator::tree::{Phase, ValuationId};

const STEP: usize = Phase::Stepping as usize;

/// What a value's inside costs with a class of each child, or with a next state of its leaf.
#[derive(Debug, Clone, Copy)]
struct Way {
    value: ValueId,
    below: [u32; 2],
    cost: f64,
}

/// A value that is part of some history.
#[derive(Debug, Clone)]
struct Member {
    value: ValueId,
    ways: Range<usize>,
    /// A digest of its ways, which is the same for values whose costs differ by a constant.
    shape: u64,
    /// That of the best history of the whole plant with it.
    cost: f64,
}

/// What the values of a class have in common.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Likeness {
    Shape(u64),
    /// The digest of the states in which their insides end best.
    Ending(u64),
    Wires(ValuationId),
    Nothing,
}

/// Working space.
#[derive(Debug, Clone, Default)]
pub struct Scratch {
    /// By node and value, the least cost of what is outside the edge.
    outsides: Vec<Vec<f64>>,
    ways: Vec<Way>,
    members: Vec<Member>,
    /// By shape, the class of its values, and how much of their cost stays inside.
    shapes: rustc_hash::FxHashMap<u64, (Class, f64)>,
    /// By class, what its values have in common, and a digest of the states in which they end best.
    classes: Vec<(Likeness, u64)>,
    next: Table,
}

impl Filter {
    /// Moves on to the next step, after a pass up the tree with the moves. Each edge sees the merges
    /// before it, since those that are harmless alone could together undercut the best history.
    pub fn merge(&mut self) {
        let Self { state: State { tables, nodes, stale, .. }, merging: scratch, .. } = self;
        let root = NodeId::new(nodes.len() - 1);
        scratch.outsides.resize(nodes.len(), Vec::new());
        scratch.outsides[root] = vec![0.0; nodes[root].lists[STEP].values.len()];
        let mut pending = vec![(root, 0)];
        while let Some((id, side)) = pending.pop() {
            if let Some(children) = nodes[id].children().filter(|_| side < 2) {
                look_outside(nodes, (id, &tables.all[id]), side, &mut scratch.outsides);
                pending.extend([(id, side + 1), (children[side], 0)]);
                continue;
            }
            let (below, [node, ..]) = nodes.split_at_mut(id.index()) else { break };
            let children = node.children().map(|pair| pair.map(|child| &below[child].lists[STEP]));
            let (Node { role, lists: [list, _] }, table) = (node, &mut tables.all[id]);
            add_up(role, table, below, Phase::Stepping, list);
            scratch.gather(list, children, id);
            scratch.classify(list);
            let next = &mut scratch.next;
            let records = if children.is_none() { next.entries.len() } else { 0 };
            next.records.resize(records, Record::default());
            if !next.entries.iter().map(Entry::key).eq(table.entries.iter().map(Entry::key)) {
                stale.push(id);
            }
            std::mem::swap(table, next);
        }
        let values = nodes[root].lists[STEP].values.iter();
        tables.total.add(values.fold(f64::INFINITY, |least, value| least.min(value.inside)));
        self.end_step();
    }
}

/// Works out the outsides of one child of a join, from the join's own.
fn look_outside(nodes: &[Node], (id, table): (NodeId, &Table), side: usize, all: &mut [Vec<f64>]) {
    let Some(children) = nodes[id].children() else { return };
    let values = children.map(|child| &nodes[child].lists[STEP].values);
    let pair = all.get_disjoint_mut([id.index(), children[side].index()]);
    let [own, outsides] = pair.expect("they differ");
    outsides.clear();
    outsides.resize(values[side].len(), f64::INFINITY);
    for product in &nodes[id].lists[STEP].products {
        let sibling = values[1 - side][product.below[1 - side] as usize].inside;
        let cost = own[product.value] + table.entries[product.entry].cost + product.factor;
        let outside = &mut outsides[product.below[side] as usize];
        *outside = outside.min(cost + sibling);
    }
}

impl Scratch {
    /// Lists the values that are part of some history, cheapest first, with their ways.
    fn gather(&mut self, list: &List, children: Option<[&List; 2]>, id: NodeId) {
        let Self { outsides, ways, members, .. } = self;
        let class = |list: &List, at: u32| list.values[at as usize].next.0;
        let reached = list.products.iter().filter(|own| outsides[id][own.value].is_finite());
        ways.clear();
        ways.extend(
            reached.map(|own| Way {
                value: own.value,
                below: children
                    .map_or(own.below, |sides| [0, 1].map(|at| class(sides[at], own.below[at]))),
                cost: own.cost - list.values[own.value].inside,
            }),
        );
        ways.sort_unstable_by_key(|way| (way.value, way.below));
        ways.dedup_by(|way, kept| {
            let is_same = (way.value, way.below) == (kept.value, kept.below);
            kept.cost = if is_same { kept.cost.min(way.cost) } else { kept.cost };
            is_same
        });
        members.clear();
        for own in ways.chunk_by(|a, b| a.value == b.value) {
            let (value, first) = (own[0].value, members.last().map_or(0, |last| last.ways.end));
            let add = |shape, &Way { below: [left, right], cost, .. }: &Way| {
                mix(mix(shape, u64::from(left) << 32 | u64::from(right)), (cost / TIE + 0.5) as u64)
            };
            let cost = outsides[id][value] + list.values[value].inside;
            let (ways, shape) = (first..first + own.len(), own.iter().fold(0, add));
            members.push(Member { value, ways, shape, cost });
        }
        members.sort_by_key(|member| (member.cost / TIE).round() as i64);
    }

    /// Makes the next table. Each value is left with its class, and with the part of its cost that
    /// the parent's table must now carry as its `inside`.
    fn classify(&mut self, list: &mut List) {
        let Self { ways, members, shapes, classes, next, .. } = self;
        (_, _, _, _) =
            (shapes.clear(), classes.clear(), next.entries.clear(), next.outlook.clear());
        let least = members.first().map_or(0.0, |best| best.cost);
        let mut reached = vec![false; list.values.len()];
        for member in &*members {
            let (value, excess) = (&mut list.values[member.value], member.cost - least);
            let (class, share) = *shapes.entry(member.shape).or_insert_with(|| {
                let place = |likeness| classes.iter().position(|class| class.0 == likeness);
                let close = if excess < BOUND_CLOSE.0 { BOUND_CLOSE.1 } else { 0 };
                let choices = [
                    (Likeness::Shape(member.shape), close),
                    (Likeness::Ending(value.digests[0]), BOUND_CLASSES),
                    (Likeness::Wires(value.valuation), 2 * BOUND_CLASSES),
                ];
                let fits = |&(own, room): &(_, usize)| classes.len() < room || place(own).is_some();
                let likeness =
                    choices.into_iter().find(fits).map_or(Likeness::Nothing, |own| own.0);
                let class = Class::new(place(likeness).unwrap_or(classes.len()));
                if class.index() == classes.len() {
                    classes.push((likeness, value.digests[0]));
                    next.outlook.push(excess);
                }
                // Among unlike values, a side that took none of the cost would get its faults free.
                let is_unlike = matches!(likeness, Likeness::Wires(_) | Likeness::Nothing);
                (class, if is_unlike { (excess - next.outlook[class]) / 2.0 } else { 0.0 })
            });
            let entry = |way: &Way| Entry { class, below: way.below, cost: way.cost + share };
            next.entries.extend(ways[member.ways.clone()].iter().map(entry));
            (value.next, value.inside, value.digests[0]) =
                (class, value.inside - share, classes[class].1);
            reached[member.value] = true;
        }
        for (value, _) in list.values.iter_mut().zip(reached).filter(|(_, reached)| !reached) {
            value.inside = f64::INFINITY;
        }
        next.entries.sort_unstable_by_key(Entry::key);
        next.entries.dedup_by(|entry, kept| {
            let is_same = entry.key() == kept.key();
            kept.cost = if is_same { kept.cost.min(entry.cost) } else { kept.cost };
            is_same
        });
    }
}
