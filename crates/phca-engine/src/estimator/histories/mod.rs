//! The best single histories, for `--order history`: the Viterbi algorithm on the tree decomposition.
//!
//! It has the tree and the leaves' moves of the filter in `tree`, with costs for probabilities and
//! the least for the sum. But it merges nothing. A *class* on an edge is one real history of that
//! edge's wires, so any entries of the tables that agree on their classes make a real history of the
//! plant, and its cost is the sum of theirs (`table`). A step has three parts:
//!
//! 1. `filter`: the leaves that the row touches weigh their moves.
//! 2. `passes`: costs go up the tree, once for the states now and once for their moves.
//! 3. `selection`: the histories that matter become the next classes, and the rest are dropped.
//!
//! `ranking` and `ties` read the estimates. `window` has what needs the last rows again. `bound` is a
//! second filter, which can prove that a leader is the best.

mod bound;
mod filter;
mod join;
mod leaf;
mod list;
mod merging;
mod method;
mod passes;
mod ranking;
mod selection;
mod snapshot;
mod sums;
mod table;
mod ties;
mod tuning;
mod window;

use std::collections::VecDeque;

pub(super) use bound::Bound;
use filter::Filter;
use serde::{Deserialize, Serialize};
use table::Tables;

use super::Weigher;
use crate::{Plan, Row, TrackOptions};

#[derive(Debug, Clone)]
pub(super) struct Histories {
    options: TrackOptions,
    /// How many transitions the window has.
    horizon: usize,
    filter: Filter,
    memory: Memory,
    /// It judges hazards.
    weigher: Option<Weigher>,
}

/// What is kept beside the filter's state.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Memory {
    /// The rows that a report or a step may take again, oldest first, and at least the last.
    rows: VecDeque<Row>,
    /// Under `--distinct trajectories`, the tables before each.
    tables: VecDeque<Tables>,
    /// Whether histories were lost, beyond what the tree drops.
    is_lossy: bool,
}

impl Histories {
    pub fn new(plan: &Plan, options: &TrackOptions) -> Self {
        let horizon = options.horizon.unwrap_or(plan.default_horizon());
        let filter = Filter::new(plan, horizon.saturating_add(2));
        Self { options: options.clone(), horizon, filter, memory: Memory::default(), weigher: None }
    }
}
