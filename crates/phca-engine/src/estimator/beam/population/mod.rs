//! The hypotheses carried from row to row: a leader, and rivals that each differ from it in one
//! connected piece of the plant.
//!
//! Any set of rivals with disjoint territories is a hypothesis too, and its cost is the sum of
//! theirs. So ten two-way ambiguities are ten rivals, not 1,024 states. The idea of simulating only
//! where a faulty machine differs from the good one is concurrent fault simulation (Ulrich and
//! Baker, 1974).

mod advance;
mod beams;
mod contacts;
mod differences;
mod hindsight;
mod history;
mod inject;
mod leadership;
mod masks;
mod ranking;
mod restart;
mod restrict;
mod tidy;
mod unions;
mod winners;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use beams::Focus;
pub(super) use differences::{Difference, DifferenceId, Differences};
pub(super) use history::{Log, Logs};
pub(super) use leadership::Upset;
pub(super) use ranking::Hypothesis;

use crate::compiler::{SiteId, TaskId, UnitId};
use crate::estimator::cost::Total;
use crate::estimator::slice::{Slice, States, Trial, UnitState, each_joint_outcome};
use crate::{Plan, Row};
use advance::Branches;
use beams::{Beams, ORDINARY};
use differences::{Memo, Reach, mask};
use history::History;

/// Stands for no place in a list of rivals.
const NONE: u32 = u32::MAX;

/// A difference from the leader, with what it has cost so far and how it came about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rival {
    difference: DifferenceId,
    /// For how many steps, this one included, its faults have been as they are without `history`
    /// saying so. Most rivals are gone before anyone asks.
    unrecorded: u32,
    /// Above the leader's, before this step's row is weighed.
    cost: f64,
    history: History,
}

/// What the loops over all rivals need of one, side by side.
#[derive(Debug, Clone, Copy)]
struct Weight {
    /// Above the leader's, this step's row included. Infinite if it does not fit.
    cost: f64,
    /// The same before the row.
    before: f64,
    /// These two are as in its memo.
    limit: f64,
    faults: f64,
    reach: Reach,
    /// Its trial's witness, or `NONE`.
    witness: SiteId,
    /// Its territory if that is one site, or `NONE`.
    lone: SiteId,
}

impl Weight {
    /// A guess at what it adds to a union's cost. If it is refuted, the union may yet not be.
    fn outlook(&self) -> f64 {
        if self.cost.is_finite() { self.cost } else { self.before + ORDINARY }
    }
    /// What the row costs a rival that fits it, beyond what it costs the leader.
    fn setback(&self) -> f64 {
        if self.cost.is_finite() { (self.cost - self.before).max(0.0) } else { 0.0 }
    }
}

/// All that is carried at one step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    pub step: u64,
    /// The leader's cost before this step's row is weighed.
    total: Total,
    /// The leader's states. While the frame is in use they are in the slice instead.
    states: Vec<UnitState>,
    pub logs: Logs,
    rivals: Vec<Rival>,
    /// How many rivals came from the step before. The rest are unions made for this step's row.
    carried: usize,
    /// How many there were when they were last tidied.
    tidy_size: usize,
    /// Whether nothing has been left out.
    pub complete: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Population {
    plan: Plan,
    pub slice: Slice,
    pub differences: Differences,
    pub frame: Frame,
    pub beams: Beams,
    pub focus: Focus,
    hindsight: Option<hindsight::Hindsight>,
    /// How many more hypotheses may be tried at this step.
    pub work: u64,
    /// Set when `work` ran out.
    pub bounded: bool,
    /// Steps, each with a whole marking that the solver found for it. Every run through them gets it.
    pub injected: Vec<(u64, Vec<crate::model::LocationId>)>,
    /// Whether every change of state is recorded.
    paths: bool,
    /// How many trajectories into one state are kept.
    depth: usize,
    /// By rival, how it fares under this step's row.
    weights: Vec<Weight>,
    /// By site that has units.
    branches: Vec<Branches>,
    unions: unions::Unions,
    spare: Vec<Rival>,
    moved: Vec<UnitId>,
}

impl Population {
    /// The hypotheses at step 0, before its row.
    pub fn start(plan: &Plan) -> Self {
        let network = plan.network();
        let units = network.mover.len();
        let logs = Arc::new(vec![Arc::default(); units]);
        let complete = network.is_exhaustive();
        let frame = Frame {
            step: 0,
            total: Total::default(),
            states: Vec::new(),
            logs,
            rivals: Vec::new(),
            carried: 0,
            tidy_size: 0,

            complete,
        };
        let mut population = Self::new(plan, States::new(units), Differences::default(), frame);
        for (index, site) in SiteId::enumerate(&network.sites) {
            let Self { slice, differences, frame, .. } = &mut population;
            let starts: Vec<_> =
                site.units.iter().map(|&unit| slice.tables.start(plan, unit)).collect();
            for start in &starts {
                start.outcome(0).for_each(|(unit, state)| slice.set(unit, state));
                frame.total.add(start.costs[0]);
            }
            each_joint_outcome(
                &starts.iter().collect::<Vec<_>>(),
                f64::INFINITY,
                usize::MAX,
                |cost, outcomes| {
                    let others = starts.iter().zip(outcomes).filter(|(_, outcome)| **outcome > 0);
                    let mut changes: differences::Changes =
                        others.flat_map(|(start, &outcome)| start.outcome(outcome)).collect();
                    changes.sort_unstable();
                    let difference = Difference { changes, sites: [index][..].into() };
                    if !difference.changes.is_empty() {
                        frame.rivals.push(Rival::new(
                            differences.number(difference),
                            cost,
                            History::default(),
                        ));
                    }
                },
            );
        }
        population.frame.carried = population.frame.rivals.len();
        population.record_leader(UnitId::all(units));
        population
    }

    pub fn new(plan: &Plan, states: States, differences: Differences, frame: Frame) -> Self {
        let network = plan.network();
        let mut slice = Slice::new(plan, states);
        slice.set_states(&frame.states);
        Self {
            plan: plan.clone(),
            slice,
            differences,
            frame,
            beams: Beams::new(plan),
            focus: Focus::default(),
            hindsight: None,
            work: u64::MAX,
            bounded: false,
            injected: Vec::new(),
            paths: false,
            depth: 1,
            weights: Vec::new(),
            branches: vec![
                Branches::default();
                network.sites.iter().take_while(|site| !site.units.is_empty()).count()
            ],
            unions: unions::Unions::default(),
            spare: Vec::new(),
            moved: Vec::new(),
        }
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn snapshot(&self) -> Frame {
        Frame { states: self.slice.states().to_vec(), ..self.frame.clone() }
    }

    /// Goes back to a snapshot. Its row must then be set, and either `settle` or `refresh` called.
    pub fn restore(&mut self, frame: &Frame) {
        self.restore_in_mode(frame);
        (self.paths, self.depth, self.hindsight) = (false, 1, None);
    }

    /// As `restore`, but it goes on recording paths if it was.
    pub fn restore_in_mode(&mut self, frame: &Frame) {
        self.frame.clone_from(frame);
        self.slice.set_states(&frame.states);
    }

    /// Settles a row that was taken before, and says whether it still fits.
    pub fn retake(&mut self, row: &Row) -> bool {
        self.slice.set_row(row);
        self.settle();
        self.slice.violated.is_empty()
    }

    /// Weighs the leader and every rival under the row that is set.
    pub fn refresh(&mut self) {
        self.slice.set_thorough(self.focus.thorough);
        self.slice.update();
        self.weights.clear();
        while self.weights.len() < self.frame.rivals.len() {
            self.weigh_next();
        }
    }

    /// Goes back to the usual beams, with a row that is settled.
    pub fn lose_focus(&mut self) {
        self.focus = Focus::default();
        if self.slice.set_thorough(false) {
            self.refresh();
        }
    }

    /// Weighs the first rival that has no weight yet.
    #[inline(always)]
    fn weigh_next(&mut self) {
        let Rival { difference, cost, .. } = self.frame.rivals[self.weights.len()];
        let memo = self.assess(difference);
        let weight = Weight {
            cost: cost + memo.trial.cost,
            before: cost,
            limit: memo.limit,
            faults: memo.faults,
            reach: memo.reach,
            witness: memo.trial.witness.unwrap_or(SiteId::NONE),
            lone: memo.lone,
        };
        self.weights.push(weight);
    }

    #[inline(always)]
    fn assess(&mut self, number: DifferenceId) -> &Memo {
        if !self.slice.is_current(self.differences.trial(number)) {
            self.differences.try_again(number, &mut self.slice, &self.beams);
        }
        self.differences.memo(number)
    }

    #[inline]
    fn trial_of(&self, index: usize) -> &Trial {
        self.differences.trial(self.frame.rivals[index].difference)
    }

    /// The leader's cost, this step's row included.
    pub fn leader_cost(&self) -> f64 {
        self.frame.total.plus(self.slice.row_total).get()
    }

    /// A rival's cost above the leader's, this step's row included.
    #[inline]
    fn weighed(&self, rival: &Rival) -> f64 {
        rival.cost + self.differences.trial(rival.difference).cost
    }

    fn nodes_of(&self, rival: &Rival) -> impl Iterator<Item = TaskId> {
        let sites = self.differences.get(rival.difference).sites.iter();
        sites.flat_map(|&site| &self.plan.network().sites[site].nodes).copied()
    }

    /// Takes from the step's allowance of work, and says whether there was enough.
    pub fn spend(&mut self, work: usize) -> bool {
        let left = self.work.checked_sub(work as u64);
        self.work = left.unwrap_or(self.work);
        self.bounded |= left.is_none();
        left.is_some()
    }

    pub fn size(&self) -> usize {
        self.frame.rivals.len()
    }

    /// Forgets the differences that are no longer in use here or in the snapshots.
    pub fn collect_garbage<'a>(&'a mut self, snapshots: impl IntoIterator<Item = &'a mut Frame>) {
        self.differences = self.differences.used_by(snapshots.into_iter().chain([&mut self.frame]));
        self.branches.fill(Branches::default());
    }
}

impl Rival {
    fn new(difference: DifferenceId, cost: f64, history: History) -> Self {
        Self { difference, unrecorded: 1, cost, history }
    }
}
