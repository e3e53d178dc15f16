//! The filter's state, and how it takes a row.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::join::{Index, Join};
use super::leaf::{Leaf, Summed};
use super::list::{Builder, List};
use super::table::{Class, Entry, Record, Table, Tables};
use super::tuning::{DEPTH, MOST_WIDENINGS, NEGLIGIBLE, RUNNERS_UP, WIDE_MARGIN};
use crate::compiler::tree::{Kind, NodeId};
use crate::estimator::budget::Budget;
use crate::estimator::tree::{
    ANY, Context, Matching, Phase, Places, StateId, UNSTARTED, Valuations, Wires, too_wide,
};
use crate::model::Value;
use crate::{Plan, Result, Row};

#[derive(Debug, Clone)]
pub struct Filter {
    pub plan: Plan,
    pub places: Arc<Places>,
    pub state: State,
    pub breadth: Breadth,
    /// Working space.
    pub builder: Builder,
    pub index: Index,
    pub scratch: super::selection::Scratch,
    pub merging: super::merging::Scratch,
    values: Vec<Value>,
}

/// How much is kept.
#[derive(Debug, Clone, Copy)]
pub struct Breadth {
    /// How many paths into one state of a leaf are told apart.
    pub paths: usize,
    /// How many steps of each path are remembered.
    pub window: usize,
    /// How many histories with different states each edge keeps, beside those that it must.
    pub runners_up: usize,
    /// No history that is dearer than this above the leader is kept, unless it must be.
    pub depth: f64,
    /// Whether it is the [bound](super::bound), which merges what would be dropped.
    pub is_relaxed: bool,
}

/// All that changes from step to step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    pub tables: Tables,
    pub nodes: Vec<Node>,
    /// By node, those of the edge above it.
    pub valuations: Vec<Valuations>,
    /// For each recent step and leaf entry, its state and its place at the step before.
    pub paths: VecDeque<Vec<(StateId, u32)>>,
    wires: Wires,
    pub summed: Summed,
    /// The row that the leaves were last weighed for, and whether it has been taken.
    pub row: Option<Row>,
    pub is_taken: bool,
    /// The leaves whose cells or states have changed.
    pub stale: Vec<NodeId>,
    /// The first node at which the last row that was tried did not fit.
    pub failed: Option<NodeId>,
    /// How far above its best a wide join lists products.
    pub gap: f64,
    /// How many products have been weighed, and how many listed.
    pub counts: [u64; 2],
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub role: Role,
    /// By phase.
    pub lists: [List; 2],
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Role {
    Leaf(Box<Leaf>),
    Join(Box<Join>),
}

impl Node {
    pub fn leaf(&self) -> Option<&Leaf> {
        if let Role::Leaf(leaf) = &self.role { Some(leaf) } else { None }
    }

    pub fn children(&self) -> Option<[NodeId; 2]> {
        if let Role::Join(join) = &self.role { Some(join.children) } else { None }
    }

    pub fn expire(&mut self) {
        self.lists.iter_mut().for_each(|list| list.is_current = false);
    }
}

impl Filter {
    pub fn new(plan: &Plan, window: usize) -> Self {
        let (model, tree) = (plan.model(), plan.tree());
        let (places, moves) = Places::new(plan);
        let node = |(node, moves): (&crate::compiler::tree::Node, Option<_>)| {
            let role = match (&node.kind, moves) {
                (&Kind::Join { children, wide }, _) => {
                    let matching = Matching::of(tree, node);
                    Role::Join(Join { children, matching, is_wide: wide }.into())
                }
                (_, moves) => Role::Leaf(Leaf::new(moves.unwrap_or_default()).into()),
            };
            Node { role, lists: Default::default() }
        };
        let nodes: Vec<Node> = tree.nodes.iter().zip(moves).map(node).collect();
        let table = |node: &Node| Table {
            entries: vec![Entry { class: Class(0), below: [UNSTARTED.0, 0], cost: 0.0 }],
            records: node.leaf().map(|_| Record::default()).into_iter().collect(),
            outlook: vec![0.0],
        };
        let state = State {
            tables: Tables { all: nodes.iter().map(table).collect(), ..Tables::default() },
            valuations: tree
                .nodes
                .iter()
                .map(|node| Valuations::new(node.wires.len(), 0))
                .collect(),
            paths: VecDeque::new(),
            wires: Wires::new(model, tree),
            summed: Summed {
                wires: vec![false; tree.wire_count()],
                fresh: Vec::new(),
                negligible: NEGLIGIBLE,
                is_partial: false,
            },
            row: None,
            is_taken: true,
            stale: Vec::new(),
            failed: None,
            gap: f64::INFINITY,
            counts: [0; 2],
            nodes,
        };
        let scales = plan.scales();
        let depth = DEPTH * scales.typical_fault.max(8.0);
        let depth = if tree.exact { f64::INFINITY } else { depth.max(scales.rarest + 10.0) };
        let runners_up = if tree.exact { usize::MAX } else { RUNNERS_UP };
        let breadth = Breadth { paths: 1, window, runners_up, depth, is_relaxed: false };
        let (builder, scratch, values) =
            (Builder::default(), Default::default(), vec![ANY; tree.wire_count()]);
        Self {
            plan: plan.clone(),
            places: places.into(),
            state,
            breadth,
            builder,
            index: Index::default(),
            scratch,
            merging: Default::default(),
            values,
        }
    }

    /// Weighs a row as the next, and says in how many places it does not fit.
    pub fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<usize> {
        let usual = self.plan.scales().rarest + WIDE_MARGIN;
        if self.state.tables.step.is_none() {
            self.state.gap = 2.0 * usual;
            self.weigh(None)?;
        }
        // If no marking can step, the tables stay behind, and no row ever fits.
        if self.state.is_taken {
            if let places @ 1.. = self.collect(Phase::Stepping) {
                return Ok(places);
            }
            if self.breadth.is_relaxed {
                self.merge()
            } else {
                self.advance()
            }
            self.state.is_taken = false;
        }
        self.weigh(Some(row))?;
        self.state.gap = usual;
        for widenings in 0.. {
            let before = self.state.counts[1];
            let places = self.collect(Phase::Present);
            // The leader must be left room for one more fault at every wide join.
            let wanted = match places {
                0 => self.regret().map(|regret| regret + usual),
                _ => self.is_pruned().then_some(1.5 * self.state.gap),
            };
            let wanted = wanted.filter(|&gap| gap > self.state.gap + 0.75 * WIDE_MARGIN);
            match wanted.filter(|_| widenings < MOST_WIDENINGS) {
                Some(gap) if !budget.is_spent() => self.state.gap = gap,
                wanted => {
                    budget.cut_short_if(wanted.is_some());
                    budget.spend(u64::from(places > 0));
                    return Ok(places);
                }
            }
            budget.spend(self.state.counts[1] - before);
        }
        unreachable!("the widenings end")
    }

    /// Takes the row that was last tried, which fitted.
    pub fn take(&mut self) {
        self.state.is_taken = true;
    }

    /// Takes a row that fitted before, and says whether it still does.
    pub fn retake(&mut self, row: &Row) -> bool {
        let fits = self.try_row(row, &mut Budget::new(None)).is_ok_and(|places| places == 0);
        self.state.is_taken |= fits;
        fits
    }

    /// Whether no leaf has had more moves than it could list.
    pub fn has_every_move(&self) -> bool {
        self.state.nodes.iter().filter_map(Node::leaf).all(|leaf| !leaf.moves.truncated)
    }

    /// Goes back to, or starts from, other tables.
    pub fn load(&mut self, mut tables: Tables) {
        let mut layer = Vec::new();
        for Table { entries, records, .. } in &mut tables.all {
            for (entry, record) in entries.iter().zip(records) {
                record.path = layer.len() as u32;
                layer.push((entry.state(), 0));
            }
        }
        let state = &mut self.state;
        (state.is_taken, state.paths) = (tables.step.is_none(), [layer].into());
        state.stale = NodeId::all(state.nodes.len()).collect();
        state.tables = tables;
    }

    /// Brings up to date the leaves whose cells have changed, or that have new states or inputs.
    fn weigh(&mut self, row: Option<&Row>) -> Result<()> {
        let (model, tree) = (self.plan.model(), self.plan.tree());
        let State { tables, nodes, valuations, wires, summed, row: last, stale, .. } =
            &mut self.state;
        let blank = row.is_none().then(|| Row::new(model));
        let cells = row.or(blank.as_ref()).expect("one is there");
        self.places.each_touched(cells, last.as_ref().filter(|_| row.is_some()), |id| {
            if let Role::Leaf(leaf) = &mut nodes[id].role {
                leaf.moves.set_row(model, cells);
                leaf.forget_ways();
                stale.push(id);
            }
        });
        match (last, row) {
            (Some(last), Some(row)) => last.clone_from(row),
            (last, row) => *last = row.cloned(),
        }
        while let Some(id) = stale.pop() {
            nodes[id].expire();
            let (Role::Leaf(leaf), Kind::Leaf(plan)) = (&mut nodes[id].role, &tree.nodes[id].kind)
            else {
                continue;
            };
            let (edge, valuations) = (&tree.nodes[id].wires[..], &mut valuations[id]);
            let (values, both_phases) = (&mut self.values[..], true);
            let mut context =
                Context { model, tree, leaf: plan, edge, valuations, wires, values, both_phases };
            if !leaf.weigh(&tables.all[id], row, &mut context, summed) {
                return Err(too_wide(model, tree, plan));
            }
            let grown = wires.grown.drain(..).map(|wire| (wire, true));
            for (wire, has_grown) in grown.chain(summed.fresh.drain(..).map(|wire| (wire, false))) {
                for &reader in &self.places.wire_readers[wire] {
                    if let Role::Leaf(leaf) = &mut nodes[reader].role {
                        if has_grown {
                            leaf.moves.forget_terms();
                            leaf.moves.set_row(model, cells);
                        }
                        leaf.forget_ways();
                        stale.push(reader);
                    }
                }
            }
        }
        Ok(())
    }
}
