//! Moves on to the next step's tables, and now and then sweeps out what has died.

use multiversion::multiversion;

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
            leaf.advance_onsets(table, *passes - 1, &mut space.mixing);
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
                    let mut weights: Vec<f64> =
                        table.live().map(|entry| table.weights[entry]).collect();
                    leaf.floor = *weights
                        .select_nth_unstable_by(MAX_LEAF_ENTRIES / 2, |a, b| b.total_cmp(a))
                        .1;
                    table.retain(|_, weight| weight >= leaf.floor);
                    *exact = false;
                } else if due {
                    leaf.floor /= 2.0;
                    let alive = |key: Key, weight: f64| {
                        weight > 1e-3 * tuning.entry * leaf.rarest(key, rarity)
                    };
                    if sweep(table, alive) {
                        table.drop_unmade_values(&mut edges[id]);
                        counters.sweeps += 1;
                    }
                }
                if leaf.moves.states.len() > 4096 + 8 * table.keys.len() {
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
                shrunk |= sweep(table, |key, weight| weight > least * join::rarest(key, rarities));
                if shrunk {
                    counters.sweeps += 1;
                    table.drop_unmade_values(own);
                }
            }
            Role::Join(_) => {}
        }
    }
}

/// Removes a table's dead entries if they are many, and says whether it did.
fn sweep(table: &mut Table, alive: impl Fn(Key, f64) -> bool) -> bool {
    let is_dead = |&&entry: &&_| !alive(table.keys[entry], table.weights[entry]);
    let dead = table.listed.iter().filter(is_dead).count();
    let many = 5 * dead > table.listed.len();
    if many {
        table.retain(alive);
    }
    many
}
