//! One marking under one row, kept evaluated, so that a change to either costs only what it touches.

mod choice;
mod cloud;
mod guide;
mod pass;
mod states;
mod tables;
mod trial;

use std::sync::Arc;

pub(super) use choice::{Choice, each_joint_outcome};
pub(super) use guide::Guide;
pub(super) use states::{States, VOID};
pub(super) use trial::{Sites, Trial};

use super::cost::Total;
use crate::compiler::{NONE, Partition};
use crate::model::{LocationId, MAX_ASSIGNMENTS, Marking};
use crate::{Diagnostic, Error, Plan, Result, Row};
use pass::{Pass, Scratch};
use tables::Tables;

/// A node that costs this much at one step is a sign that the marking may be wrong.
const STRAIN: f64 = 3.0;
/// Strains that add up to this much put the marking in trouble.
const TROUBLE: f64 = 13.0;

/// Sites tied together by uncertain variables. A change to one must be summed over all.
#[derive(Debug, Default)]
pub(super) struct Region {
    sites: Vec<u32>,
    nodes: Vec<u32>,
}

#[derive(Debug, Clone)]
pub(super) struct Slice {
    plan: Plan,
    pub tables: Tables,
    slots: Vec<u32>,
    scratch: Scratch,
    row: Row,
    /// By node.
    pub costs: Vec<f64>,
    /// The nodes that nothing fits, sorted. The costs leave them out.
    pub violated: Vec<u32>,
    /// The nodes that cost at least [`STRAIN`], sorted.
    pub strained: Vec<u32>,
    /// By unit, the choice that holds its next states.
    pub choices: Vec<Arc<Choice>>,
    /// By unit, its state in its choice's best outcome.
    pub next: Vec<u32>,
    /// By unit, the cost of that outcome if the unit is the choice's first.
    pub move_costs: Vec<f64>,
    /// Units whose next state may differ from their present one.
    moving: Vec<u32>,
    /// The cost of the row.
    pub row_total: Total,
    /// The cost of moving to `next`.
    pub move_total: Total,
    /// By site.
    regions: Vec<Option<Arc<Region>>>,
    /// By site, when any of its nodes last ran.
    stamps: Vec<u64>,
    clock: u64,
    pending: bool,
    /// Whether its own marking fits so badly that a trial may gain much, late in its pass.
    troubled: bool,
}

impl Slice {
    /// Every unit starts void, under an empty row.
    pub fn new(plan: &Plan, states: States) -> Self {
        let network = plan.network();
        let units = network.mover.len();
        let mut slots = vec![VOID; network.readers.len()];
        network.cells.iter().for_each(|cell| slots[cell.slot as usize] = cell.empty);
        let unset = Arc::new(Choice::new::<[u32; 0]>(&[], Vec::new()));
        let mut scratch = Scratch::new(network);
        (0..network.nodes.len() as u32).for_each(|node| scratch.enqueue(node));
        Self {
            plan: plan.clone(),
            tables: Tables::new(plan, states),
            slots,
            scratch,
            row: Row::new(plan.model()),
            costs: vec![0.0; network.nodes.len()],
            violated: Vec::new(),
            strained: Vec::new(),
            choices: vec![unset; units],
            next: vec![VOID; units],
            move_costs: vec![0.0; units],
            moving: Vec::new(),
            row_total: Total::default(),
            move_total: Total::default(),
            regions: vec![None; network.sites.len()],
            stamps: vec![0; network.sites.len()],
            clock: 1,
            pending: true,
            troubled: false,
        }
    }

    /// Changes whenever anything at a site does. It is never 0 once the slice is up to date.
    #[inline]
    pub fn stamp(&self, site: usize) -> u64 {
        self.stamps[site]
    }

    /// Each unit's state.
    pub fn states(&self) -> &[u32] {
        &self.slots[..self.next.len()]
    }

    /// Each unit's state in a whole marking.
    pub fn states_of(&mut self, marking: &[LocationId]) -> Vec<u32> {
        let mut own = vec![Marking::new(); self.next.len()];
        marking.iter().for_each(|&primitive| {
            own[self.plan.network().unit_of[primitive] as usize].push(primitive)
        });
        own.iter_mut().for_each(|marking| marking.sort_unstable());
        (0..)
            .zip(own)
            .map(|(unit, marking)| self.tables.states.number(self.plan.model(), unit, marking))
            .collect()
    }

    pub fn set_state(&mut self, unit: u32, state: u32) {
        self.set(unit, state);
    }

    pub fn set_states(&mut self, states: &[u32]) {
        (0..).zip(states).for_each(|(unit, &state)| self.set(unit, state));
    }

    #[inline]
    fn set(&mut self, slot: u32, value: u32) {
        if self.slots[slot as usize] != value {
            self.slots[slot as usize] = value;
            self.plan.network().readers[slot as usize]
                .iter()
                .for_each(|&node| self.scratch.enqueue(node));
            self.pending = true;
        }
    }

    /// Fails if a part has turned out to have too many joint values to weigh.
    pub fn check_width(&self) -> Result<()> {
        let Some(span) = self.tables.too_wide else { return Ok(()) };
        let message = format!(
            "the variables that this `holds` ties together have over {MAX_ASSIGNMENTS} joint values to weigh"
        );
        let error = Diagnostic::error(span, message)
            .hint("split the part, so that each owns fewer of them");
        Err(Error::from_diagnostics(&[error], &self.plan.model().sources))
    }

    pub fn set_row(&mut self, row: &Row) {
        const RUN: usize = 16;
        for (run, cells) in row.cells().chunks(RUN).enumerate() {
            if *cells == self.row.cells()[run * RUN..][..cells.len()] {
                continue;
            }
            for signal in (run * RUN..).take(cells.len()) {
                let cell = self.plan.network().cells[signal];
                self.set(cell.slot, row.get(signal).map_or(cell.empty, u32::from));
                self.row.set(signal, row.get(signal));
            }
        }
    }

    /// Says what is known of the next step. Returns whether any unit's moves depend on that.
    #[inline]
    pub fn guide(&mut self, guide: impl FnOnce() -> Guide) -> bool {
        let network = self.plan.network();
        if network.teeming.is_empty() {
            return false;
        }
        let movers: Vec<u32> =
            network.teeming.iter().map(|&unit| network.mover[unit as usize]).collect();
        self.tables.set_guide(guide(), &movers);
        movers.iter().for_each(|&node| self.scratch.enqueue(node));
        self.pending = true;
        true
    }

    /// Moves each unit to its next state, and lists those that changed.
    pub fn advance(&mut self, moved: &mut Vec<u32>) {
        moved.clear();
        std::mem::swap(moved, &mut self.moving);
        moved.sort_unstable();
        moved.dedup();
        moved.retain(|&unit| self.next[unit as usize] != self.slots[unit as usize]);
        moved.iter().for_each(|&unit| self.set(unit, self.next[unit as usize]));
    }

    /// Brings everything up to date with the states and the row that were set.
    pub fn update(&mut self) {
        if !std::mem::take(&mut self.pending) {
            return;
        }
        self.clock += 1;
        self.tables.shrink_if_large();
        let Self { plan, tables, slots, scratch, regions, .. } = self;
        let mut pass = Pass {
            plan,
            network: plan.network(),
            tables,
            slots,
            regions,
            scratch,
            watched: &[],
            gap: f64::INFINITY,
        };
        pass.run(|_| true);
        pass.each_choice(|choice| {
            for (at, (unit, state)) in choice.outcome(0).enumerate() {
                self.next[unit as usize] = state;
                self.move_total.replace(
                    &mut self.move_costs[unit as usize],
                    if at == 0 { choice.costs[0] } else { 0.0 },
                );
                self.choices[unit as usize] = choice.clone();
                self.moving.push(unit);
            }
        });
        if self.moving.len() > 2 * self.next.len() {
            self.moving = (0..self.next.len() as u32).collect();
        }
        let Scratch { visits, visit_of, touched, .. } = &self.scratch;
        self.violated.retain(|&node| visit_of[node as usize] == NONE);
        self.strained.retain(|&node| visit_of[node as usize] == NONE);
        for visit in visits {
            self.row_total.replace(&mut self.costs[visit.node as usize], visit.cost);
            self.violated.extend(visit.violated.then_some(visit.node));
            self.strained.extend((visit.cost >= STRAIN).then_some(visit.node));
        }
        self.violated.sort_unstable();
        self.strained.sort_unstable();
        let strain: f64 = self.strained.iter().map(|&node| self.costs[node as usize]).sum();
        self.troubled = !self.violated.is_empty() || strain >= TROUBLE;
        for &site in touched {
            self.stamps[site as usize] = self.clock;
            self.regions[site as usize] = None;
        }
        if !self.scratch.clouds.is_empty() {
            self.form_regions();
        }
        self.scratch.clear();
    }

    fn form_regions(&mut self) {
        let (nodes, Scratch { clouds, touched, .. }) =
            (&self.plan.network().nodes, &mut self.scratch);
        touched.sort_unstable();
        let position =
            |&node: &u32| touched.partition_point(|&site| site < nodes[node as usize].site);
        let mut tied = Partition::new(touched.len());
        clouds.iter().for_each(|cloud| tied.join(cloud.nodes.iter().map(position)));
        let mut regions: Vec<Region> = touched.iter().map(|_| Region::default()).collect();
        for node in clouds.iter().flat_map(|cloud| &cloud.nodes) {
            regions[tied.find(position(node))].nodes.push(*node);
        }
        (0..touched.len()).for_each(|at| regions[tied.find(at)].sites.push(touched[at]));
        for region in regions.into_iter().filter(|region| !region.nodes.is_empty()).map(Arc::new) {
            region
                .sites
                .iter()
                .for_each(|&site| self.regions[site as usize] = Some(region.clone()));
        }
    }

    /// A site, with any others that uncertain variables tie to it.
    pub fn region_of(&self, site: u32) -> Sites {
        Sites::from_slice(
            self.regions[site as usize].as_deref().map_or(&[site][..], |region| &region.sites),
        )
    }

    /// The nodes whose costs and violations are worked out together with this one's.
    pub fn entangled(&self, node: u32) -> Vec<u32> {
        let region =
            self.regions[self.plan.network().nodes[node as usize].site as usize].as_deref();
        region.iter().flat_map(|region| &region.nodes).copied().chain([node]).collect()
    }
}
