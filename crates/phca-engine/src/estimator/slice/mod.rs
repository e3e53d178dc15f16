//! One marking under one row, kept evaluated, so that a change to either costs only what it touches.

mod board;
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
pub(super) use states::{States, UnitState, VOID};
pub(super) use trial::{Sites, Trial};

use super::cost::{Total, mix};
use super::method::{Candidate, HazardId};
use crate::compiler::{Partition, SiteId, SlotId, TaskId, UnitId};
use crate::model::{LocationId, MAX_ASSIGNMENTS, Marking};
use crate::{Diagnostic, Error, Plan, Result, Row};
use board::{Board, Region, VisitId};
use pass::Pass;
use tables::Tables;

/// A node that costs this much at one step is a sign that the marking may be wrong.
const STRAIN: f64 = 3.0;
/// Strains that add up to this much put the marking in trouble.
const TROUBLE: f64 = 13.0;

#[derive(Debug, Clone)]
pub(super) struct Slice {
    plan: Plan,
    pub tables: Tables,
    board: Board,
    /// By unit, the state that its slot holds between passes.
    states: Vec<UnitState>,
    /// By node.
    pub costs: Vec<f64>,
    /// The nodes that nothing fits, sorted. The costs leave them out.
    pub violated: Vec<TaskId>,
    /// The nodes that cost at least [`STRAIN`], sorted.
    pub strained: Vec<TaskId>,
    /// By unit, the choice that holds its next states.
    pub choices: Vec<Arc<Choice>>,
    /// By unit, its state in its choice's best outcome.
    pub next: Vec<UnitState>,
    /// By unit, the cost of that outcome if the unit is the choice's first.
    pub move_costs: Vec<f64>,
    /// Units whose next state may differ from their present one.
    moving: Vec<UnitId>,
    /// The cost of the row.
    pub row_total: Total,
    /// The cost of moving to `next`.
    pub move_total: Total,
    /// By site, a digest of all that its nodes read.
    situations: Vec<u64>,
    /// How many guides there have been.
    guides: u64,
    pending: bool,
    /// Whether its own marking fits so badly that a trial may gain much, late in its pass.
    troubled: bool,
}

impl Slice {
    /// Every unit starts void, under an empty row.
    pub fn new(plan: &Plan, states: States) -> Self {
        let network = plan.network();
        let units = network.mover.len();
        let unset = Arc::new(Choice::new::<[UnitState; 0]>(&[], Vec::new()));
        Self {
            plan: plan.clone(),
            tables: Tables::new(plan, states),
            board: Board::new(network),
            states: vec![VOID; units],
            costs: vec![0.0; network.nodes.len()],
            violated: Vec::new(),
            strained: Vec::new(),
            choices: vec![unset; units],
            next: vec![VOID; units],
            move_costs: vec![0.0; units],
            moving: Vec::new(),
            row_total: Total::default(),
            move_total: Total::default(),
            situations: vec![0; network.sites.len()],
            guides: 0,
            pending: true,
            troubled: false,
        }
    }

    /// A digest of all that decides what happens at these sites. It comes back when they do.
    #[inline]
    pub fn situation(&self, sites: &[SiteId]) -> u64 {
        sites.iter().fold(0, |sum, &site| sum.wrapping_add(self.situations[site]))
    }

    /// Whether these sites are an island in which every joint state is carried.
    #[inline]
    pub fn is_exhaustive(&self, sites: &[SiteId]) -> bool {
        self.plan.network().sites[sites[0]].exhaustive
    }

    /// Each unit's state.
    pub fn states(&self) -> &[UnitState] {
        &self.states
    }

    /// Each unit's state in a whole marking.
    pub fn states_of(&mut self, marking: &[LocationId]) -> Vec<UnitState> {
        let mut own = vec![Marking::new(); self.next.len()];
        marking
            .iter()
            .for_each(|&primitive| own[self.plan.network().unit_of(primitive)].push(primitive));
        own.iter_mut().for_each(|marking| marking.sort_unstable());
        UnitId::enumerate(own)
            .map(|(unit, marking)| self.tables.states.number(self.plan.model(), unit, marking))
            .collect()
    }

    /// The marking that these states, one for each unit, make up.
    pub fn marking(&self, states: &[UnitState]) -> Vec<LocationId> {
        self.tables.states.joint(UnitId::enumerate(states.iter().copied())).into_vec()
    }

    /// The faults of a joint state, sorted.
    pub fn faults(&self, states: &[UnitState]) -> Vec<LocationId> {
        let own =
            UnitId::enumerate(states).flat_map(|(unit, &s)| self.tables.states.faults(unit, s));
        let mut faults: Vec<LocationId> = own.copied().collect();
        faults.sort_unstable();
        faults
    }

    /// The hazards that are more likely than not in a joint state, or else in the slice's own.
    pub fn hazards(&mut self, states: &[UnitState]) -> Vec<HazardId> {
        if self.plan.model().hazards.is_empty() {
            return Vec::new();
        }
        let differs = |&(unit, state): &(UnitId, UnitState)| self.states()[unit] != state;
        let changes: Vec<_> = UnitId::enumerate(states.iter().copied()).filter(differs).collect();
        let plan = self.plan.clone();
        HazardId::those(plan.model(), |condition| self.chance_of(condition, &changes) > 0.5)
    }

    /// A joint state as a candidate, with no past and no weight.
    pub fn candidate(&mut self, states: &[UnitState]) -> Candidate {
        let (marking, hazards) = (self.marking(states), self.hazards(states));
        Candidate { marking, hazards, ..Candidate::default() }
    }

    pub fn set_states(&mut self, states: &[UnitState]) {
        UnitId::enumerate(states).for_each(|(unit, &state)| self.set(unit, state));
    }

    #[inline]
    pub fn set(&mut self, unit: UnitId, state: UnitState) {
        self.states[unit] = state;
        self.write(unit.slot(), state.0);
    }

    #[inline]
    fn write(&mut self, slot: SlotId, value: u32) {
        self.pending |= self.board.slots[slot] != value;
        self.board.write(self.plan.network(), slot, value);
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
        let (has_numbers, mut renewed) = (!row.all_numbers().is_empty(), Vec::new());
        for (run, cells) in row.cells().chunks(RUN).enumerate() {
            if !has_numbers && *cells == self.tables.row.cells()[run * RUN..][..cells.len()] {
                continue;
            }
            for signal in (run * RUN..).take(cells.len()) {
                let network = self.plan.network();
                let cell = network.cells[signal];
                if row.numbers(signal).is_empty() {
                    self.write(cell.slot, row.get(signal).map_or(cell.empty, u32::from));
                } else if !row.agrees(&self.tables.row, signal) {
                    // Weights never come again, so no table keeps them. The slot gets their digest.
                    let bits = row.weights(signal).iter().map(|weight| weight.to_bits());
                    renewed.extend_from_slice(&network.readers[cell.slot]);
                    self.write(cell.slot, bits.fold(0, mix) as u32 >> 1);
                }
            }
        }
        if !renewed.is_empty() {
            self.tables.forget(&renewed);
            renewed.into_iter().for_each(|node| self.board.enqueue(node));
            self.pending = true;
        }
        self.tables.row.clone_from(row);
    }

    /// Says what is known of the next step. Returns whether any unit's moves depend on that.
    #[inline]
    pub fn guide(&mut self, guide: impl FnOnce() -> Guide) -> bool {
        let network = self.plan.network();
        if network.teeming.is_empty() {
            return false;
        }
        let movers: Vec<TaskId> = network.teeming.iter().map(|&unit| network.mover[unit]).collect();
        self.tables.set_guide(guide(), &movers);
        network.teeming.iter().for_each(|&unit| self.board.renew(network, unit.slot()));
        self.guides += 1;
        self.pending = true;
        true
    }

    /// Says whether to keep even the least likely worlds. Returns whether that is a change.
    #[inline]
    pub fn set_thorough(&mut self, thorough: bool) -> bool {
        let changed = std::mem::replace(&mut self.board.thorough, thorough) != thorough;
        if changed {
            let network = self.plan.network();
            SlotId::all(self.board.slots.len()).for_each(|slot| self.board.renew(network, slot));
            TaskId::all(network.nodes.len()).for_each(|node| self.board.enqueue(node));
            self.pending = true;
        }
        changed
    }

    /// Moves each unit to its next state, and lists those that changed.
    pub fn advance(&mut self, moved: &mut Vec<UnitId>) {
        moved.clear();
        std::mem::swap(moved, &mut self.moving);
        moved.sort_unstable();
        moved.dedup();
        moved.retain(|&unit| self.next[unit] != self.states[unit]);
        moved.iter().for_each(|&unit| self.set(unit, self.next[unit]));
    }

    /// Brings everything up to date with the states and the row that were set.
    pub fn update(&mut self) {
        if !std::mem::take(&mut self.pending) {
            return;
        }
        self.tables.shrink_if_large();
        let mut pass = Pass::new(&self.plan, &mut self.tables, &mut self.board);
        pass.run(|_| true);
        pass.each_choice(f64::INFINITY, |choice| {
            for (at, (unit, state)) in choice.outcome(0).enumerate() {
                self.next[unit] = state;
                self.move_total.replace(
                    &mut self.move_costs[unit],
                    if at == 0 { choice.costs[0] } else { 0.0 },
                );
                self.choices[unit] = choice.clone();
                self.moving.push(unit);
            }
        });
        if self.moving.len() > 2 * self.next.len() {
            self.moving = UnitId::all(self.next.len()).collect();
        }
        let Board { visits, visit_of, .. } = &self.board;
        self.violated.retain(|&node| visit_of[node] == VisitId::NONE);
        self.strained.retain(|&node| visit_of[node] == VisitId::NONE);
        for visit in visits {
            self.row_total.replace(&mut self.costs[visit.node], visit.cost);
            self.violated.extend(visit.violated.then_some(visit.node));
            self.strained.extend((visit.cost >= STRAIN).then_some(visit.node));
        }
        self.violated.sort_unstable();
        self.strained.sort_unstable();
        let strain: f64 = self.strained.iter().map(|&node| self.costs[node]).sum();
        self.troubled = !self.violated.is_empty() || strain >= TROUBLE;
        for &site in &self.board.touched {
            self.board.regions[site] = None;
            self.situations[site] = self.digest(site);
        }
        if !self.board.clouds.is_empty() {
            self.form_regions();
        }
        self.board.keep();
    }

    fn digest(&self, site: SiteId) -> u64 {
        let network = self.plan.network();
        let own = &network.sites[site];
        let guided = own.units.iter().any(|unit| network.teeming.contains(unit));
        let inputs = own.nodes.iter().flat_map(|&node| network.nodes[node].inputs());
        let seed = mix(
            2 * u64::from(site.0) + u64::from(self.board.thorough),
            if guided { self.guides } else { 0 },
        );
        inputs.fold(seed, |digest, slot| mix(digest, self.board.slots[slot].into()))
    }

    fn form_regions(&mut self) {
        let (nodes, Board { clouds, touched, regions: by_site, .. }) =
            (&self.plan.network().nodes, &mut self.board);
        touched.sort_unstable();
        let position = |&node: &TaskId| touched.partition_point(|&site| site < nodes[node].site);
        let mut tied = Partition::new(touched.len());
        clouds.iter().for_each(|cloud| tied.join(cloud.nodes.iter().map(position)));
        let mut regions: Vec<Region> = touched.iter().map(|_| Region::default()).collect();
        for node in clouds.iter().flat_map(|cloud| &cloud.nodes) {
            regions[tied.find(position(node))].nodes.push(*node);
        }
        (0..touched.len()).for_each(|at| regions[tied.find(at)].sites.push(touched[at]));
        for region in regions.into_iter().filter(|region| !region.nodes.is_empty()).map(Arc::new) {
            // What happens at each of its sites depends on all of them.
            let parts = region.sites.iter().map(|&site| self.situations[site]);
            let whole = parts.fold(0, mix);
            for &site in &region.sites {
                by_site[site] = Some(region.clone());
                self.situations[site] = mix(whole, site.0.into());
            }
        }
    }

    /// What it costs to enter the faults that these changes add.
    pub fn cost_of_new_faults(&self, changes: &[(UnitId, UnitState)]) -> f64 {
        let added = changes.iter().flat_map(|&(unit, state)| {
            let [theirs, ours] =
                [state, self.states()[unit]].map(|state| self.tables.states.faults(unit, state));
            theirs.iter().filter(|fault| !ours.contains(fault))
        });
        added.map(|&fault| self.plan.scales().entries[fault]).sum()
    }

    /// How many sites these are, with each region as one.
    pub fn width(&self, sites: &[SiteId]) -> usize {
        let leads = |&&site: &&SiteId| {
            self.board.regions[site].as_ref().is_none_or(|region| region.sites[0] == site)
        };
        sites.iter().filter(leads).count()
    }

    /// A site, with any others that uncertain variables tie to it.
    pub fn region_of(&self, site: SiteId) -> Sites {
        Sites::from_slice(
            self.board.regions[site].as_deref().map_or(&[site][..], |region| &region.sites),
        )
    }

    /// The nodes whose costs and violations are worked out together with this one's.
    pub fn entangled(&self, node: TaskId) -> Vec<TaskId> {
        let region = self.board.regions[self.plan.network().nodes[node].site].as_deref();
        region.iter().flat_map(|region| &region.nodes).copied().chain([node]).collect()
    }
}
