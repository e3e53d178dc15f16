//! Chooses the histories that go on to the next step, and makes the next tables from them.
//!
//! Each value that is kept becomes a class of its own, and the rest are dropped. For every next state
//! of every leaf, the best history of the whole plant that ends in it is kept, however dear. So are a
//! few runners-up at each edge. All that can be pieced together from those comes free.

use super::filter::{Breadth, Filter, Node, Role, State};
use super::leaf::Leaf;
use super::list::{List, Product, ProductId, Value};
use super::table::{Class, Entry, EntryId, Record, Table};
use super::tuning::{CLOSE, HEADROOM, LATENESS, MOST_CLOSE, MOST_ENTRIES};
use crate::compiler::tree::NodeId;
use crate::estimator::cost::mix;
use crate::estimator::tree::{Phase, StateId};

const STEP: usize = Phase::Stepping as usize;

/// Working space.
#[derive(Debug, Clone, Default)]
pub struct Scratch {
    /// By state or by next entry, its best product.
    best: Vec<ProductId>,
    costs: Vec<f64>,
    ends: rustc_hash::FxHashMap<u64, ProductId>,
    keyed: Vec<((Class, [u32; 2]), ProductId)>,
    table: Table,
    /// By node, whether its values have other next classes than they had.
    is_remapped: Vec<bool>,
}

impl Filter {
    /// Moves on to the next step, after a pass up the tree with the moves.
    pub fn advance(&mut self) {
        self.distribute(Phase::Stepping);
        let Self { state: State { tables, nodes, paths, stale, .. }, breadth, scratch, .. } = self;
        let root = &nodes[nodes.len() - 1].lists[STEP].values;
        let limit = root.iter().fold(f64::INFINITY, |least, v| least.min(v.cost)) + breadth.depth;
        mark(nodes, (limit - HEADROOM, breadth.runners_up), scratch);
        let step = tables.step.map_or(0, |step| step + 1);
        let mut layer = if paths.len() >= breadth.window { paths.pop_front() } else { None }
            .unwrap_or_default();
        layer.clear();
        for (id, table) in tables.all.iter_mut().enumerate() {
            let (below, [node, ..]) = nodes.split_at_mut(id) else { break };
            let children = node.children().map(|pair| pair.map(|child| &below[child].lists[STEP]));
            let family = node.children().into_iter().flatten().map(NodeId::index).chain([id]);
            node.lists[STEP].is_linked &= !family.into_iter().any(|at| scratch.is_remapped[at]);
            let Node { role, lists: [list, _] } = node;
            link(list, children, limit, table, scratch);
            match role {
                Role::Leaf(leaf) => carry(leaf, list, table, (step, breadth), &mut layer, scratch),
                Role::Join(_) => {
                    for product in list.products.iter().filter(|own| own.target != EntryId::NONE) {
                        scratch.table.entries[product.target].cost =
                            table.entries[product.entry].cost + product.factor;
                    }
                }
            }
            let next = &mut scratch.table;
            let least = next.entries.iter().fold(f64::INFINITY, |least, own| least.min(own.cost));
            if least != 0.0 {
                next.entries.iter_mut().for_each(|entry| entry.cost -= least);
                tables.total.add(least);
            }
            let kept = list.values.iter().filter(|value| value.next != Class::NONE);
            next.outlook.clear();
            next.outlook.extend(kept.map(|value| value.cost - value.inside));
            if !next.entries.iter().map(Entry::key).eq(table.entries.iter().map(Entry::key)) {
                stale.push(NodeId::new(id));
            }
            std::mem::swap(table, next);
        }
        paths.push_back(layer);
        self.end_step();
    }
}

/// Marks the products of the histories that must be kept, and gives their values classes.
fn mark(nodes: &mut [Node], limits: (f64, usize), scratch: &mut Scratch) {
    for id in 0..nodes.len() {
        let (below, [Node { role, lists: [list, _] }, ..]) = nodes.split_at_mut(id) else { break };
        list.products.iter_mut().for_each(|product| product.needed = false);
        list.values
            .iter_mut()
            .for_each(|own| (own.needs_inside, own.needs_outside) = (false, false));
        match role {
            Role::Leaf(leaf) => {
                let state = |product: &Product| product.below[0] as usize;
                scratch.best.clear();
                scratch.best.resize(leaf.labels.len(), ProductId::NONE);
                for (id, product) in ProductId::enumerate(&list.products) {
                    let best = &mut scratch.best[state(product)];
                    if product.cost
                        < list.products.get(best.index()).map_or(f64::INFINITY, |p| p.cost)
                    {
                        *best = id;
                    }
                }
                scratch.best.retain(|&best| best != ProductId::NONE);
                add_runners_up(list, |own| leaf.labels[state(own)].of_state, limits, scratch);
                for &best in &scratch.best {
                    list.products[best].needed = true;
                    list.values[list.products[best].value].needs_outside = true;
                }
            }
            Role::Join(join) => {
                let pair = below.get_disjoint_mut(join.children.map(NodeId::index));
                let mut sides = pair.expect("they differ").map(|own| &mut own.lists[STEP].values);
                let digest = |own: &Product| {
                    let [left, right] =
                        [0, 1].map(|at| sides[at][own.below[at] as usize].digests[0]);
                    left.wrapping_add(right)
                };
                scratch.best.clear();
                add_runners_up(list, digest, limits, scratch);
                let mut need =
                    |id: ProductId, insides: [bool; 2], sides: &mut [&mut Vec<Value>; 2]| {
                        let product = &mut list.products[id];
                        product.needed = true;
                        list.values[product.value].needs_outside = true;
                        (0..2).for_each(|at| {
                            sides[at][product.below[at] as usize].needs_inside |= insides[at]
                        });
                    };
                scratch.best.iter().for_each(|&id| need(id, [true; 2], &mut sides));
                for side in 0..2 {
                    for at in 0..sides[side].len() {
                        if sides[side][at].needs_outside {
                            need(sides[side][at].above, [side == 1, side == 0], &mut sides);
                        }
                    }
                }
            }
        }
    }
    scratch.is_remapped.resize(nodes.len(), false);
    for id in (0..nodes.len()).rev() {
        let (below, [node, ..]) = nodes.split_at_mut(id) else { break };
        let (children, mut classes, mut is_remapped) = (node.children(), 0, false);
        let List { products, values, .. } = &mut node.lists[STEP];
        for value in values {
            if value.needs_inside {
                let product = &mut products[value.best];
                product.needed = true;
                for (child, at) in children.into_iter().flatten().zip(product.below) {
                    below[child].lists[STEP].values[at as usize].needs_inside = true;
                }
            }
            let is_kept = value.needs_inside || value.needs_outside;
            let next = if is_kept { Class(classes) } else { Class::NONE };
            is_remapped |= std::mem::replace(&mut value.next, next) != next;
            classes += u32::from(is_kept);
        }
        scratch.is_remapped[id] = is_remapped;
    }
}

/// Adds to the best products up to `count` of those within `limit`, cheapest first. One whose best
/// history ends in the same states as a cheaper one's is passed over, since it is most often the same
/// story begun a step later. `inside` gives the digest of the states below a product.
fn add_runners_up(
    List { products, values, .. }: &List,
    inside: impl Fn(&Product) -> u64,
    (limit, count): (f64, usize),
    Scratch { best, ends, .. }: &mut Scratch,
) {
    let close = ProductId::enumerate(products).filter(|(_, product)| product.cost < limit);
    if count == usize::MAX {
        return best.extend(close.map(|(id, _)| id));
    }
    ends.clear();
    for (id, product) in close {
        let Value { digests: [below, all], valuation, .. } = values[product.value];
        let end = all.wrapping_sub(below).wrapping_add(inside(product));
        let known = ends.entry(end ^ u64::from(valuation.0)).or_insert(id);
        *known = if product.cost < products[*known].cost { id } else { *known };
    }
    let first = best.len();
    best.extend(ends.values());
    let least = ends.values().fold(f64::INFINITY, |least, &id| least.min(products[id].cost));
    let close = ends.values().filter(|&&id| products[id].cost < least + CLOSE).count();
    let count = count + close.min(MOST_CLOSE);
    if ends.len() > count {
        let order = |a: &ProductId, b: &ProductId| {
            products[*a].cost.total_cmp(&products[*b].cost).then(a.cmp(b))
        };
        best[first..].select_nth_unstable_by(count, order);
        best.truncate(first + count);
    }
}

/// Lists the next table's entries, and points each product that is kept at its own.
fn link(
    list: &mut List,
    children: Option<[&List; 2]>,
    limit: f64,
    table: &Table,
    Scratch { costs, keyed, table: next, .. }: &mut Scratch,
) {
    let List { products, values, is_linked, .. } = list;
    let key = |product: &Product| {
        let class = |side: usize, list: &List| list.values[product.below[side] as usize].next.0;
        let below =
            children.map_or(product.below, |[left, right]| [class(0, left), class(1, right)]);
        let own = values[product.value].next;
        (own != Class::NONE && !below.contains(&Class::NONE.0)).then_some((own, below))
    };
    let (mut limit, most) = (limit, MOST_ENTRIES);
    if products.len() > most && children.is_some() && limit.is_finite() {
        costs.clear();
        costs
            .extend(products.iter().filter(|p| p.cost < limit && key(p).is_some()).map(|p| p.cost));
        if costs.len() > most {
            limit = *costs.select_nth_unstable_by(most, f64::total_cmp).1;
        }
    }
    let key = |product: &Product| key(product).filter(|_| product.needed || product.cost < limit);
    next.entries.clear();
    if *is_linked && products.iter().all(|p| key(p).is_some() == (p.target != EntryId::NONE)) {
        return next.entries.extend_from_slice(&table.entries);
    }
    keyed.clear();
    for (id, product) in ProductId::enumerate(&mut *products) {
        product.target = EntryId::NONE;
        keyed.extend(key(product).map(|key| (key, id)));
    }
    keyed.sort_unstable();
    for &((class, below), product) in &*keyed {
        if next.entries.last().is_none_or(|last| last.key() != (class, below)) {
            next.entries.push(Entry { class, below, cost: 0.0 });
        }
        products[product].target = EntryId::new(next.entries.len() - 1);
    }
    *is_linked = true;
}

/// Gives each of a leaf's next entries the cost and the record of its best product. Where paths are
/// told apart, it becomes an entry for each of the best few.
fn carry(
    leaf: &Leaf,
    list: &mut List,
    table: &Table,
    (step, breadth): (u64, &Breadth),
    layer: &mut Vec<(StateId, u32)>,
    Scratch { best, table: next, .. }: &mut Scratch,
) {
    let (products, paths) = (&list.products, breadth.paths);
    let kept = ProductId::enumerate(products).filter(|(_, own)| own.target != EntryId::NONE);
    let digest = |product: &Product| match paths == 1 {
        true => 0,
        false => mix(
            table.records[product.entry].digest,
            leaf.labels[product.below[0] as usize].of_names,
        ),
    };
    best.clear();
    if paths > 1 {
        let mut all: Vec<_> = kept.collect();
        all.sort_by(|a, b| a.1.target.cmp(&b.1.target).then(a.1.cost.total_cmp(&b.1.cost)));
        let mut seen = rustc_hash::FxHashSet::default();
        for alike in all.chunk_by(|a, b| a.1.target == b.1.target) {
            seen.clear();
            let distinct = alike.iter().filter(|(_, product)| seen.insert(digest(product)));
            best.extend(distinct.take(paths).map(|(id, _)| id));
        }
        next.entries = best.iter().map(|&id| next.entries[products[id].target]).collect();
        list.is_linked = false;
    } else {
        best.resize(next.entries.len(), ProductId::NONE);
        for (id, product) in kept {
            let best = &mut best[product.target];
            if products.get(best.index()).is_none_or(|known| product.cost < known.cost) {
                *best = id;
            }
        }
    }
    next.records.clear();
    for (entry, product) in next.entries.iter_mut().zip(best.iter().map(|&id| &products[id])) {
        let (before, record) = (&table.entries[product.entry], &table.records[product.entry]);
        let [was, is] = [before.state(), entry.state()].map(|state| &leaf.labels[state]);
        entry.cost = before.cost + product.factor;
        let (path, digest) = (layer.len() as u32, digest(product));
        layer.push((entry.state(), record.path));
        next.records.push(if was.of_faults == is.of_faults {
            Record {
                lateness: record.lateness * LATENESS[1] * f64::from(record.lateness > 1e-20),
                path,
                digest,
                ..record.clone()
            }
        } else {
            let before = match was.faults.is_empty() && record.before.is_none() {
                true => None,
                false => Some(record.past(&was.faults).into()),
            };
            Record { before, changed: step, lateness: LATENESS[0], path, digest }
        });
    }
}
