//! The passes of a step: up the tree with the row's weight, and down it with probabilities.

use multiversion::multiversion;

use super::edge::Edge;
use super::lanes::Lanes;
use super::tuning::ERROR_MEMORY;
use super::wide::{Likely, Outlook};
use super::{Node, Role, Space, State, join};
use crate::compiler::tree::NodeId;
use crate::estimator::budget::Budget;

/// A product of many factors, kept from underflowing.
#[derive(Clone, Copy)]
struct Scale {
    log: f64,
    factor: f64,
}

impl Scale {
    const ONE: Self = Self { log: 0.0, factor: 1.0 };

    #[inline(always)]
    fn times(&mut self, factor: f64) {
        if factor != 1.0 {
            if !(1e-5..1e5).contains(&self.factor) {
                *self = Self { log: self.log(), factor: 1.0 };
            }
            self.factor *= factor;
        }
    }

    fn log(self) -> f64 {
        self.log + libm::log(self.factor)
    }
}

/// The edges of a node and of its children.
#[inline(always)]
pub fn family(edges: &mut [Edge], id: usize, [left, right]: [NodeId; 2]) -> [&mut Edge; 3] {
    edges.get_disjoint_mut([id, left.index(), right.index()]).expect("a node's children differ")
}

/// What came of a pass up the tree.
#[derive(Default)]
struct Collected {
    /// At how many nodes the row does not fit.
    places: usize,
    log_weight: f64,
    /// Whether it fails below every wide join, so that nothing that they left out can mend it.
    hopeless: bool,
}

impl State {
    /// Weighs the row that the leaves have, and says at how many nodes it does not fit. If what the
    /// wide joins left out could matter beside the row's weight, they look further down the odds.
    /// That finds the one rare cause of many symptoms.
    pub(super) fn collect(&mut self, space: &mut Space, budget: &mut Budget) -> usize {
        let mut is_retry = false;
        loop {
            let before = self.counters.products;
            let Collected { places, log_weight, hopeless } = collect(self, is_retry, space);
            let Outlook { lost, can_deepen, crowded_out } =
                if hopeless { Outlook::default() } else { self.outlook(&space.wide, places == 0) };
            let enough = lost <= self.tuning.wide_loss || !can_deepen;
            if enough || budget.is_spent() {
                budget.cut_short_if(!enough);
                if places == 0 {
                    self.row_weight = log_weight;
                    self.dropped += if enough { crowded_out } else { lost }.min(1.0);
                    for &id in &space.wide {
                        self.nodes[id].likely().into_iter().for_each(Likely::remember);
                    }
                }
                budget.spend(u64::from(places > 0));
                return places;
            }
            budget.spend(self.counters.products - before);
            is_retry = true;
            self.counters.widenings += 1;
        }
    }
}

/// One pass up the tree.
#[multiversion(targets("x86_64+avx2"))]
fn collect(state: &mut State, is_retry: bool, space: &mut Space) -> Collected {
    let State { nodes, edges, tuning, counters, failed, .. } = state;
    let (mut places, mut hopeless, mut scale) = (0, false, Scale::ONE);
    *failed = None;
    space.wide.clear();
    for (id, Node { table, role, .. }) in nodes.iter_mut().enumerate() {
        let factor = match role {
            Role::Leaf(leaf) => edges[id].collect(
                &mut space.sums,
                #[inline(always)]
                |sums| leaf.collect(table, sums),
            ),
            Role::Join(join) => {
                let [own, left, right] = family(edges, id, join.children);
                join.take_renumberings(table, [left, right]);
                if join.likely.is_some() {
                    let (factor, afresh) = join.list_likely(
                        table,
                        [own, left, right],
                        is_retry,
                        tuning,
                        &mut space.listing,
                    );
                    scale.times(factor);
                    space.wide.push(NodeId::new(id));
                    counters.relists += u64::from(afresh);
                } else if join.is_stale(table, [left, right]) {
                    join.list(table, own, [left, right], (0.0, usize::MAX), &mut space.listing);
                    counters.lists += 1;
                }
                let below = [&left.values[..], &right.values];
                let mut factor = own.collect(
                    &mut space.sums,
                    #[inline(always)]
                    |sums| join::collect(table, join.valuations.scaled, sums, below),
                );
                if let Some(likely) = &mut join.likely {
                    factor *= likely.finish(factor, own);
                }
                factor
            }
        };
        counters.products += table.products.len() as u64;
        if factor > 0.0 {
            scale.times(factor);
            continue;
        }
        *failed = failed.or(Some(NodeId::new(id)));
        places += 1;
        match role {
            // What a wide join left out may fit, and it has no values to go on with.
            Role::Join(join) if join.likely.is_some() => {
                return Collected { places, hopeless, ..Collected::default() };
            }
            _ => {
                edges[id].values.iter_mut().for_each(|value| value.weight = 1.0);
                hopeless = true;
            }
        }
    }
    scale.times(edges.last().map_or(1.0, Edge::total));
    Collected { places, log_weight: scale.log(), hopeless }
}

/// Gives every product its probability, and adds up the next tables under the maps as they are.
#[multiversion(targets("x86_64+avx2"))]
pub fn distribute(state: &mut State, space: &mut Space) {
    let State { nodes, edges, tuning, .. } = state;
    edges
        .iter_mut()
        .last()
        .into_iter()
        .flat_map(|root| &mut root.values)
        .for_each(|value| value.probability = 1.0);
    for (id, Node { table, role, active }) in nodes.iter_mut().enumerate().rev() {
        edges[id].finish_probabilities(&mut space.settling.sums, tuning.noticed);
        *active = edges[id].unsettled;
        match role {
            Role::Leaf(leaf) => *active |= leaf.distribute(table, &edges[id].values, tuning),
            Role::Join(join) => {
                let [own, left, right] = family(edges, id, join.children);
                join::distribute(
                    table,
                    &own.values,
                    tuning.likely,
                    [&mut left.values, &mut right.values],
                );
            }
        }
        *active = *active || table.is_unfinished();
    }
}

/// Checks the maps wherever probabilities have changed, and everywhere now and then. Then it
/// brings the next tables into line with the maps.
#[multiversion(targets("x86_64+avx2"))]
pub fn merge(state: &mut State, space: &mut Space) {
    let State { nodes, edges, tuning, counters, passes, exact, .. } = state;
    let everywhere = passes.is_multiple_of(tuning.sweep) || *passes < 5;
    for (id, Node { table, role, active }) in nodes.iter_mut().enumerate() {
        match role {
            Role::Leaf(leaf) if *active || everywhere => {
                leaf.sum_insides(table, &mut edges[id], tuning)
            }
            Role::Join(join)
                if *active
                    || everywhere
                    || join.children.iter().any(|&child| edges[child].unsettled) =>
            {
                let [own, left, right] = family(edges, id, join.children);
                join::sum_insides(table, own, [left, right], tuning);
            }
            _ => continue,
        }
        *active = true;
        edges[id].merging.products = table.products.len();
        counters.checked += table.likely().len() as u64;
        if !everywhere {
            edges[id].suspect(tuning, &mut space.settling);
        }
    }
    if let (Some(root), Some(Node { active: true, .. })) = (edges.last_mut(), nodes.last()) {
        root.merging.sides.iter_mut().for_each(|sides| sides.outside = Lanes::ZERO.weighing(0.5));
        root.settle(*passes, 1.0, tuning, &mut space.settling);
    }
    let mut lost = 0.0;
    for (id, Node { table, role, active }) in nodes.iter_mut().enumerate().rev() {
        *active |=
            std::mem::take(&mut edges[id].merging.outside_moved) && matches!(role, Role::Join(_));
        if std::mem::take(&mut edges[id].merging.remapped) {
            table.unlink();
            *active = true;
        } else if !*active {
            continue;
        }
        match role {
            Role::Leaf(leaf) => {
                counters.links += u64::from(table.is_unlinked());
                lost += leaf.finish(table, &edges[id], tuning, &mut space.slots);
                *exact = *exact && lost < 1e-30 && !leaf.moves.truncated;
            }
            Role::Join(join) => {
                let [own, left, right] = family(edges, id, join.children);
                let tolerance =
                    |child: &Edge| tuning.tolerance(table.products.len() + child.merging.products);
                join::sum_right_outsides(table, [own, left], right, tuning);
                counters.maps +=
                    u64::from(right.settle(*passes, tolerance(right), tuning, &mut space.settling));
                join::sum_left_outsides(table, [own, right], left, tuning);
                counters.maps +=
                    u64::from(left.settle(*passes, tolerance(left), tuning, &mut space.settling));
                if left.merging.remapped || right.merging.remapped {
                    table.unlink();
                }
                if table.is_unlinked() {
                    counters.links += 1;
                    join::link(table, own, [left, right], &mut space.slots);
                }
                let rarities = [&own.next_rarity[..], &left.next_rarity, &right.next_rarity];
                let least = tuning.entry(table.products.len());
                lost += table.promote(|key| match join.likely {
                    Some(_) => tuning.wide_entry,
                    None => least * join::rarest(key, rarities),
                });
            }
        }
        if cfg!(debug_assertions) {
            table.check();
        }
    }
    state.dropped = state.dropped * (1.0 - 1.0 / ERROR_MEMORY) + lost;
}
