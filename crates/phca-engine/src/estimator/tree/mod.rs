//! The filter that keeps its belief on a tree decomposition of one step.
//!
//! Each edge of the tree remembers a class of its wires' history (`edge`), and each node has a
//! table of how its edges' classes go together (`table`). A step has four parts:
//!
//! 1. `weighing`: the leaves that the row touches weigh their moves.
//! 2. `passes::collect`: weights go up the tree, and the root gets the weight of the row.
//! 3. `passes::distribute`: probabilities go down, and add up to the next tables.
//! 4. `passes::merge`: where they have changed, like histories are merged into classes (`merging`).
//!
//! `query`, `support`, `markings` and `diagnosis` then read the products' probabilities.

mod classes;
mod counters;
mod diagnosis;
mod edge;
mod failure;
mod join;
mod lanes;
mod layout;
mod leaf;
mod markings;
mod merging;
mod method;
mod passes;
mod places;
mod query;
mod selection;
mod snapshot;
mod support;
mod sweeping;
mod table;
mod tuning;
mod valuations;
mod weighing;
mod wide;
mod wires;

use std::sync::Arc;

use counters::Counters;
use diagnosis::{Casebook, Journal};
use edge::Edge;
pub(super) use failure::Failure;
use join::{Join, Listing};
pub(super) use layout::{Below, Layout, describe};
pub(super) use leaf::{Context, Moves, Phase, StateId, UNSTARTED, marking};
use leaf::{Leaf, Mixing};
use merging::Settling;
pub(super) use places::Places;
use serde::{Deserialize, Serialize};
use table::{Key, Slots, Table};
use tuning::{MAX_AGE_ODDS, MAX_EXACT_ODDS, MINOR_SUSPECT, Tuning};
pub(super) use valuations::{ANY, Matching, ValuationId, Valuations};
pub(super) use weighing::too_wide;
pub(super) use wires::Wires;

use super::budget::Budget;
use crate::compiler::tree::{Kind, NodeId};
use crate::model::{LocationId, Value};
use crate::{Plan, Result, Row};

/// What the filter is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// Marginals, and the likeliest markings.
    Belief,
    /// Findings with their onsets, and the likeliest sets of their faults.
    Diagnosis,
}

#[derive(Debug, Clone)]
pub(super) struct TreeFilter {
    plan: Plan,
    goal: Goal,
    /// The most estimates in an answer.
    best: usize,
    places: Arc<Places>,
    state: State,
    casebook: Casebook,
    journal: Journal,
    /// Each fault's probability and shown share when the likeliest marking was last looked for.
    decoded: Vec<[f64; 2]>,
    space: Space,
}

/// All that changes from step to step.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct State {
    nodes: Vec<Node>,
    /// By node, the edge above it.
    edges: Vec<Edge>,
    wires: Wires,
    tuning: Tuning,
    /// The row that the leaves were last weighed for, and the one that was last taken.
    row: Option<Row>,
    taken: Option<Row>,
    /// The leaves whose weights are out of date.
    stale: Vec<NodeId>,
    /// The first node at which the last row that was tried did not fit.
    failed: Option<NodeId>,
    /// One for the start draws, and one for each row taken.
    passes: u64,
    /// Whether the tables are still those from before the last row taken.
    behind: bool,
    /// Whether the last row was weighed for its own step only, since some leaf is uneven.
    unstepped: bool,
    /// The log of the weight of all the rows taken.
    log_weight: f64,
    /// The logs of the weights of the last pass, of all the steps, and of all before the last.
    row_weight: f64,
    stepped_weight: f64,
    weight_before: f64,
    /// Whether nothing has been merged, dropped or capped.
    exact: bool,
    /// The probability that has been dropped, with old losses fading.
    dropped: f64,
    /// How many faults began at the last step, on average.
    fault_rate: f64,
    /// The leaves that have a fault which age does not explain.
    suspicious: Vec<NodeId>,
    counters: Counters,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Node {
    table: Table,
    role: Role,
    /// Whether the maps around it are checked at this step.
    active: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Role {
    Leaf(Box<Leaf>),
    Join(Join),
}

/// Working space, which means nothing between steps.
#[derive(Debug, Clone, Default)]
struct Space {
    listing: Listing,
    sums: Vec<edge::ValueSum>,
    settling: Settling,
    slots: Slots,
    /// The wide joins that the last pass came to.
    wide: Vec<NodeId>,
    mixing: Mixing,
    /// By wire, `ANY`.
    values: Vec<Value>,
}

impl Node {
    /// Set if it is a wide join.
    fn likely(&mut self) -> Option<&mut wide::Likely> {
        match &mut self.role {
            Role::Join(join) => join.likely.as_deref_mut(),
            Role::Leaf(_) => None,
        }
    }

    fn children(&self) -> Option<[NodeId; 2]> {
        match &self.role {
            Role::Join(join) => Some(join.children),
            Role::Leaf(_) => None,
        }
    }
}

impl TreeFilter {
    pub fn new(plan: &Plan, goal: Goal, best: usize) -> Self {
        let (model, tree) = (plan.model(), plan.tree());
        let tuning = Tuning::of(plan);
        let (places, moves) = Places::new(plan);
        let mut nodes = Vec::with_capacity(tree.nodes.len());
        for (node, moves) in tree.nodes.iter().zip(moves) {
            let role = match &node.kind {
                Kind::Leaf(leaf) => {
                    let (moves, is_dated) = (moves.unwrap_or_default(), goal == Goal::Diagnosis);
                    Role::Leaf(Leaf::new(plan, leaf, moves, &tuning, is_dated).into())
                }
                &Kind::Join { children, wide } => {
                    let (valuations, likely) =
                        (Matching::of(tree, node).into(), wide.then(Box::default));
                    Role::Join(Join { children, valuations, likely, known: [0, 0] })
                }
            };
            nodes.push(Node { table: Table::new([(Key::default(), 1.0)]), role, active: false });
        }
        let valuations =
            tree.nodes.iter().map(|node| Valuations::new(node.wires.len(), tuning.uneven_sets));
        let state = State {
            stale: (0..nodes.len()).map(NodeId::new).collect(),
            nodes,
            edges: valuations.map(Edge::new).collect(),
            wires: Wires::new(model, tree),
            tuning,
            row: None,
            taken: None,
            failed: None,
            passes: 0,
            behind: false,
            log_weight: 0.0,
            row_weight: 0.0,
            stepped_weight: 0.0,
            weight_before: 0.0,
            unstepped: false,
            exact: tree.exact,
            dropped: 0.0,
            fault_rate: 0.0,
            suspicious: Vec::new(),
            counters: Counters::default(),
        };
        let space = Space { values: vec![ANY; tree.wire_count()], ..Space::default() };
        let journal = Journal::new(model);
        let (plan, places, casebook) = (plan.clone(), places.into(), Casebook::default());
        Self { plan, goal, best, places, state, casebook, journal, decoded: Vec::new(), space }
    }

    /// The number of the last row taken.
    fn step(&self) -> u64 {
        self.state.passes.saturating_sub(2)
    }

    /// The leaf that has a location.
    fn home_of(&self, location: LocationId) -> NodeId {
        self.places.homes[self.plan.tree().regions.of[location].unwrap_or(0) as usize]
    }

    /// A fault's leaf, and its place among that leaf's faults.
    fn place_of(&self, fault: LocationId) -> (NodeId, usize) {
        let id = self.home_of(fault);
        (id, self.leaf(id).faults.iter().position(|own| own.location == fault).unwrap_or(0))
    }

    /// Brings a leaf's dates up to the last row taken.
    fn catch_up(&mut self, id: NodeId) {
        if let Node { table, role: Role::Leaf(leaf), .. } = &mut self.state.nodes[id] {
            leaf.catch_up(table, &mut self.space.mixing);
        }
    }

    /// Weighs a row as the next, and says in how many places it does not fit.
    pub fn weigh_row(&mut self, row: &Row, budget: &mut Budget) -> Result<usize> {
        if self.state.passes == 0 {
            self.weigh(None)?;
            let places = self.state.collect(&mut self.space, &mut Budget::new(None));
            if places > 0 {
                return Ok(places);
            }
            self.finish_row();
        }
        // If no marking can step, the tables stay behind, and no row ever fits.
        if let places @ 1.. = self.take_step() {
            return Ok(places);
        }
        self.state.advance(&mut self.space);
        self.weigh(Some(row))?;
        Ok(self.state.collect(&mut self.space, budget))
    }

    /// Steps on from a row that was weighed for its own step only. Says in how many places it cannot.
    fn take_step(&mut self) -> usize {
        if !self.state.unstepped {
            return 0;
        }
        self.state.swap_phases();
        let places = self.state.collect(&mut self.space, &mut Budget::new(None));
        if places == 0 {
            self.step_on();
        }
        self.state.swap_phases();
        places
    }

    /// Takes the row that was last weighed, which fitted.
    pub fn finish_row(&mut self) {
        let is_uneven = |(_, leaf): (_, &Leaf)| leaf.moves.stepping.is_some();
        self.state.unstepped = self.plan.tree().uneven && self.leaves().any(is_uneven);
        self.state.log_weight = self.state.stepped_weight + self.state.row_weight;
        self.state.passes += 1;
        if self.state.unstepped {
            passes::distribute(&mut self.state, &mut self.space);
            self.state.suspect(|leaf, _, _| leaf.reckon());
        } else {
            self.step_on();
        }
        let State { taken, row, behind, .. } = &mut self.state;
        taken.clone_from(row);
        *behind = true;
    }

    /// Works out the next tables.
    fn step_on(&mut self) {
        let Self { plan, state, space, .. } = self;
        passes::distribute(state, space);
        passes::merge(state, space);
        state.age(!plan.tree().exact, &mut space.mixing);
        state.weight_before = state.stepped_weight;
        state.stepped_weight += state.row_weight;
        state.unstepped = false;
    }
}

impl State {
    /// Works out how much of each fault's probability its age explains.
    fn age(&mut self, merges: bool, space: &mut Mixing) {
        let (step, last_rate) = (self.passes, self.fault_rate);
        let most = if merges { MAX_AGE_ODDS } else { MAX_EXACT_ODDS };
        let (mut rate, mut caps) = (0.0, 0);
        self.suspect(|leaf, table, active| {
            let (own_rate, oldest) = leaf.age(table, (step, active), last_rate, space);
            rate += own_rate;
            caps += u64::from(oldest > most && leaf.cap_ageing(table, most));
        });
        self.counters.caps += caps;
        self.exact &= caps == 0;
        self.fault_rate = if step == 1 { 0.0 } else { rate };
    }

    /// Has each leaf's faults brought up to date, and notes those that age does not explain.
    #[inline(always)]
    fn suspect(&mut self, mut update: impl FnMut(&mut Leaf, &mut Table, bool)) {
        self.suspicious.clear();
        for (id, Node { table, role, active }) in (0..).map(NodeId).zip(&mut self.nodes) {
            let Role::Leaf(leaf) = role else { continue };
            update(leaf, table, *active);
            if leaf.faults.iter().any(|fault| fault.shown >= MINOR_SUSPECT) {
                self.suspicious.push(id);
            }
        }
    }

    fn swap_phases(&mut self) {
        for node in &mut self.nodes {
            if let Role::Leaf(leaf) = &mut node.role {
                leaf.moves.swap_phases();
            }
        }
    }
}
