//! Moves on to the next step's tables, and now and then sweeps out what has died.

use multiversion::multiversion;

use super::leaf::Leaf;
use super::passes::family;
use super::table::{Key, Table};
use super::tuning::MAX_LEAF_ENTRIES;
use super::{Node, Role, Space, State, join};
use crate::compiler::tree::NodeId;

impl State {
    pub(super) fn advance(&mut self, space: &mut Space) {
        if !std::mem::take(&mut self.behind) {
            return;
        }
        advance(self, space);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn advance(state: &mut State, space: &mut Space) {
    let State { nodes, edges, tuning, stale, counters, passes, exact, .. } = state;
    let due = passes.is_multiple_of(tuning.sweep) || *passes == 1;
    for (id, Node { table, role, active }) in nodes.iter_mut().enumerate() {
        if let Role::Leaf(leaf) = role {
            leaf.dates.advance(table, (*passes - 1, tuning.dated), &leaf.labels, &mut space.mixing);
        }
        table.advance();
        edges[id].advance();
        if !*active && !due {
            continue;
        }
        table.flush();
        match role {
            Role::Leaf(leaf) => {
                let rarity = &edges[id].rarity;
                if table.listed.len() + table.promoted.len() > MAX_LEAF_ENTRIES {
                    leaf.catch_up(table, &mut space.mixing);
                    let mut weights: Vec<f64> =
                        table.live().map(|entry| table.weights[entry]).collect();
                    leaf.floor = *weights
                        .select_nth_unstable_by(MAX_LEAF_ENTRIES / 2, |a, b| b.total_cmp(a))
                        .1;
                    table.retain(|_, weight| weight >= leaf.floor);
                    *exact = false;
                } else if due {
                    leaf.floor /= 2.0;
                    let is_alive = |leaf: &Leaf, key: Key, weight: f64| {
                        weight > 1e-3 * tuning.entry * leaf.rarest(key, rarity)
                    };
                    if has_many_dead(table, |key, weight| is_alive(leaf, key, weight)) {
                        leaf.catch_up(table, &mut space.mixing);
                        table.retain(|key, weight| is_alive(leaf, key, weight));
                        table.drop_unmade_values(&mut edges[id]);
                        table.set_aside(|product| leaf.moves.is_possible(product.left));
                        counters.sweeps += 1;
                    }
                }
                if leaf.moves.states.len() > 4096 + 8 * table.keys.len() {
                    leaf.catch_up(table, &mut space.mixing);
                    leaf.forget_states(table);
                }
                if !table.promoted.is_empty() {
                    stale.push(NodeId::new(id));
                }
            }
            Role::Join(join) if due => {
                let [own, left, right] = family(edges, id, join.children);
                let mut shrunk = join.take_renumberings(table, [left, right]);
                let rarities = [&own.rarity[..], &left.rarity, &right.rarity];
                if let Some(likely) = &mut join.likely {
                    likely.expire();
                    continue;
                }
                let least = 1e-2 * tuning.entry(table.products.len());
                let is_alive = |key, weight| weight > least * join::rarest(key, rarities);
                if has_many_dead(table, is_alive) {
                    table.retain(is_alive);
                    shrunk = true;
                }
                if shrunk {
                    counters.sweeps += 1;
                    table.drop_unmade_values(own);
                }
            }
            Role::Join(_) => {}
        }
    }
}

/// Whether a table is worth sweeping.
fn has_many_dead(table: &Table, is_alive: impl Fn(Key, f64) -> bool) -> bool {
    let is_dead = |&&entry: &&_| !is_alive(table.keys[entry], table.weights[entry]);
    5 * table.listed.iter().filter(is_dead).count() > table.listed.len()
}
