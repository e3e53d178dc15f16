//! The passes of a step: up the tree with the least cost of each value's inside, and down it with
//! that of the whole plant.

use super::filter::{Filter, Node, Role, State};
use super::list::{List, ProductId, ValueId};
use super::table::{Class, EntryId, Table};
use super::tuning::{BOUND_SUMS, DISLOYALTY, FEW_SUMS, LATENESS};
use crate::compiler::tree::NodeId;
use crate::estimator::tree::{ANY, Phase, StateId, ValuationId, Valuations};

/// Valuations are numbered afresh once the joins' edges have this many more than a few for each.
const SPARE_VALUATIONS: usize = 1 << 16;

impl Filter {
    /// One pass up the tree. It says at how many nodes the row does not fit.
    pub fn collect(&mut self, phase: Phase) -> usize {
        let State { tables, nodes, valuations, failed, gap, counts, summed, .. } = &mut self.state;
        let is_relaxed = self.breadth.is_relaxed;
        let few_sums = if is_relaxed { BOUND_SUMS } else { FEW_SUMS };
        let (builder, at, mut places) = (&mut self.builder, phase as usize, 0);
        *failed = None;
        for (id, table) in tables.all.iter().enumerate() {
            let (below, [Node { role, lists }, above @ ..]) = nodes.split_at_mut(id) else { break };
            let list = &mut lists[at];
            let is_new = !list.is_current || list.pruned.is_some();
            if is_new {
                builder.clear();
                match role {
                    Role::Leaf(leaf) => leaf.list(table, phase, builder),
                    Role::Join(join) => {
                        let (sides, own) = valuations.split_at_mut(id);
                        let children = join.children.map(|child| &below[child].lists[at]);
                        let sides = join.children.map(|child| &sides[child]);
                        join.list(
                            (table, &mut own[0]),
                            (children, sides),
                            (if is_relaxed { f64::INFINITY } else { *gap }, summed.negligible),
                            (builder, &mut self.index),
                        );
                    }
                }
                counts[1] += builder.list.products.len() as u64;
                if builder.list.products.is_empty() {
                    allow_anything(table, &mut valuations[id], builder);
                }
                builder.replace(list);
            }
            if list.products.is_empty() {
                *failed = failed.or(Some(NodeId::new(id)));
                places += 1;
            } else {
                add_up(role, table, below, phase, list);
            }
            if let Role::Join(join) = role
                && is_new
                && let Some(cut) = join.cut(table, (*gap, few_sums), list)
            {
                match is_relaxed {
                    true => cut.relax(list, table, anything(&mut valuations[id])),
                    false => list.retain(|value| cut.keeps(value, table)),
                }
                list.pruned = Some(cut.least);
                add_up(role, table, below, phase, list);
            }
            counts[0] += list.products.len() as u64;
            if is_new
                && !list.has_values_of(&builder.list)
                && let Some(parent) = self.places.parents[id].index().checked_sub(id + 1)
            {
                above[parent].lists[at].is_current = false;
            }
        }
        places
    }

    /// Gives the present's products the costs that the pass up the tree did.
    pub fn collect_again(&mut self) {
        let State { tables, nodes, .. } = &mut self.state;
        for (id, table) in tables.all.iter().enumerate() {
            let (below, [Node { role, lists: [_, list] }, ..]) = nodes.split_at_mut(id) else {
                break;
            };
            add_up(role, table, below, Phase::Present, list);
        }
    }

    /// One pass down the tree, after one up it in which the row fitted.
    pub fn distribute(&mut self, phase: Phase) {
        let (nodes, at) = (&mut self.state.nodes, phase as usize);
        for root in nodes.last_mut().into_iter().flat_map(|root| &mut root.lists[at].values) {
            (root.cost, root.digests[1]) = (root.inside, root.digests[0]);
        }
        for id in (0..nodes.len()).rev() {
            let (below, [node, ..]) = nodes.split_at_mut(id) else { break };
            let children = node.children();
            let List { products, values, .. } = &mut node.lists[at];
            let whole = |value: ValueId, cost| cost + (values[value].cost - values[value].inside);
            let Some([left, right]) = children else {
                products.iter_mut().for_each(|own| own.cost = whole(own.value, own.cost));
                continue;
            };
            let sides = below.get_disjoint_mut([left.index(), right.index()]);
            let mut sides = sides.expect("they differ").map(|side| &mut side.lists[at].values[..]);
            for (id, product) in ProductId::enumerate(&mut *products) {
                product.cost = whole(product.value, product.cost);
                for (side, below) in sides.iter_mut().zip(product.below) {
                    let value = &mut side[below as usize];
                    if product.cost < value.cost {
                        (value.cost, value.above) = (product.cost, id);
                    }
                }
            }
            for side in 0..2 {
                for at in 0..sides[side].len() {
                    if sides[side][at].cost < f64::INFINITY {
                        let product = &products[sides[side][at].above];
                        let [inside, all] = values[product.value].digests;
                        let [left, right] =
                            [0, 1].map(|of| sides[of][product.below[of] as usize].digests[0]);
                        sides[side][at].digests[1] =
                            all.wrapping_sub(inside).wrapping_add(left).wrapping_add(right);
                    }
                }
            }
        }
    }

    /// Visits each node with its value in the best history under the row, parents first.
    pub fn each_best(&self, mut visit: impl FnMut(NodeId, &List, ValueId)) {
        let nodes = &self.state.nodes;
        let root = &nodes[nodes.len() - 1].lists[Phase::Present as usize].values;
        let best =
            ValueId::all(root.len()).min_by(|&a, &b| root[a].inside.total_cmp(&root[b].inside));
        let mut pending = Vec::from_iter(best.map(|best| (NodeId::new(nodes.len() - 1), best)));
        while let Some((id, value)) = pending.pop() {
            let list = &nodes[id].lists[Phase::Present as usize];
            visit(id, list, value);
            if let Some(children) = nodes[id].children() {
                let below = list.products[list.values[value].best].below.map(ValueId);
                pending.extend(children.into_iter().zip(below));
            }
        }
    }

    pub fn is_pruned(&self) -> bool {
        self.state.nodes.iter().any(|node| node.lists[Phase::Present as usize].pruned.is_some())
    }

    /// The most by which the best history looked dearer than another, at a join that left some out.
    pub fn regret(&self) -> Option<f64> {
        let mut most = self.is_pruned().then_some(0.0)?;
        self.each_best(|id, list, value| {
            if let Some(least) = list.pruned {
                let prospect = list.values[value].prospect(&self.state.tables.all[id]);
                most = f64::max(most, prospect - least);
            }
        });
        Some(most)
    }

    /// The cost of the best history under the row.
    pub fn least_cost(&self) -> f64 {
        let root = self.state.nodes.last().map(|root| &root.lists[Phase::Present as usize].values);
        let least = root.into_iter().flatten().fold(f64::INFINITY, |a, value| a.min(value.inside));
        self.state.tables.total.get() + least
    }

    /// Must be called when the next tables have been made.
    pub fn end_step(&mut self) {
        let step = self.state.tables.step.map_or(0, |step| step + 1);
        self.state.tables.step = Some(step);
        if step.is_multiple_of(64) {
            self.sweep_valuations();
        }
    }

    /// Forgets the joins' valuations if most are no longer in use.
    fn sweep_valuations(&mut self) {
        let State { nodes, valuations, .. } = &mut self.state;
        let spare = |(node, own): (&Node, &Valuations)| {
            let used = node.leaf().map_or(node.lists[0].values.len(), |_| own.len());
            own.len().saturating_sub(64 + 8 * used)
        };
        if nodes.iter().zip(&*valuations).map(spare).sum::<usize>() > SPARE_VALUATIONS {
            for (node, valuations) in nodes.iter_mut().zip(valuations) {
                if let Role::Join(join) = &mut node.role {
                    join.matching.forget();
                    valuations.clear();
                    node.lists = Default::default();
                }
            }
        }
    }
}

/// Gives a node's products their costs, and each value its least.
#[inline(always)]
pub fn add_up(role: &Role, table: &Table, below: &[Node], phase: Phase, list: &mut List) {
    let Table { entries, records, .. } = table;
    match role {
        Role::Leaf(leaf) => {
            let of_faults = |state: u32| leaf.labels[StateId(state)].of_faults;
            let tie_break = |entry: EntryId, to: u32| match phase {
                Phase::Present if of_faults(to) != leaf.leading => DISLOYALTY,
                Phase::Stepping if of_faults(to) != of_faults(entries[entry].below[0]) => {
                    LATENESS[0]
                }
                _ => 0.0,
            };
            list.collect(|own| {
                let tie_break = records[own.entry].lateness + tie_break(own.entry, own.below[0]);
                entries[own.entry].cost + own.factor + tie_break
            });
            for value in &mut list.values {
                let best = &list.products[value.best];
                let state = leaf.labels[StateId(best.below[0])].of_state;
                value.digests[0] = state.wrapping_add(records[best.entry].digest);
            }
        }
        Role::Join(join) => {
            let [left, right] =
                join.children.map(|child| &below[child].lists[phase as usize].values[..]);
            list.collect(|own| {
                let [l, r] = own.below.map(|at| at as usize);
                (entries[own.entry].cost + own.factor) + (left[l].inside + right[r].inside)
            });
            for value in &mut list.values {
                let [l, r] = list.products[value.best].below.map(|at| at as usize);
                value.digests[0] = left[l].digests[0].wrapping_add(right[r].digests[0]);
            }
        }
    }
}

/// The valuation that matches every other.
fn anything(own: &mut Valuations) -> ValuationId {
    own.even(std::iter::repeat_n(ANY, own.width()))
}

/// Lets the pass go on above a node at which nothing fits, to find where else nothing does.
fn allow_anything(table: &Table, own: &mut Valuations, builder: &mut super::list::Builder) {
    let anything = anything(own);
    Class::all(table.outlook.len()).for_each(|class| _ = builder.value(class, anything, &[]));
}
