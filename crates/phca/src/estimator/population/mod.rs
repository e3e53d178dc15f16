//! The hypotheses carried from row to row: a leader, and rivals that each differ from it in one
//! connected piece of the plant.
//!
//! Any set of rivals with disjoint territories is a hypothesis too, and its cost is the sum of
//! theirs. So ten two-way ambiguities are ten rivals, not 1,024 states. The idea of simulating only
//! where a faulty machine differs from the good one is concurrent fault simulation (Ulrich and
//! Baker, 1974).

mod advance;
mod contacts;
mod differences;
mod history;
mod inject;
mod leadership;
mod masks;
mod odds;
mod ranking;
mod restrict;
mod tidy;
mod unions;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use differences::{Difference, Differences};
pub(super) use history::{Log, Logs};
pub(super) use leadership::Upset;
pub(super) use odds::Odds;
pub(super) use ranking::Hypothesis;

use super::cost::{Merge, Total};
use super::slice::{Slice, States, Trial, each_joint_outcome};

use crate::compiler::NONE;
use crate::{Plan, Row};
use advance::Branches;
use differences::{Memo, Reach, mask};
use history::History;

/// A difference from the leader, with what it has cost so far and how it came about.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Rival {
    difference: u32,
    /// Whether `history` takes in this step.
    recorded: bool,
    /// Whether it comes from a masked pair, which may have begun before it was first tried.
    late: bool,
    /// Above the leader's, before this step's row is weighed.
    cost: f64,
    history: History,
}

/// What the loops over all rivals need of one, side by side.
#[derive(Debug, Clone, Copy)]
struct Weight {
    /// Above the leader's, this step's row included. Infinite if it does not fit.
    cost: f64,
    reach: Reach,
    /// Its trial's witness, or `NONE`.
    witness: u32,
}

/// All that is carried at one step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    pub step: u64,
    /// The leader's cost before this step's row is weighed.
    total: Total,
    /// The leader's states. While the frame is in use they are in the slice instead.
    states: Vec<u32>,
    pub logs: Logs,
    rivals: Vec<Rival>,
    /// How many rivals came from the step before. The rest are unions made for this step's row.
    carried: usize,
    /// How many there were when they were last tidied.
    tidy_size: usize,
    /// The sites that could be behind what the leader paid for at the step before, sorted.
    suspects: Vec<u32>,
    /// The nodes at which it has lately paid, and how much.
    paid: Vec<(u32, f64)>,
    /// The cost of having kept only what was kept, when weights are summed.
    pub pruned: f64,
    /// Whether nothing has been left out.
    pub complete: bool,
}

/// How far down the odds hypotheses are followed, as costs above the leader's.
#[derive(Debug, Clone, Copy)]
pub(super) struct Beams {
    /// Rivals that touch are tried together, and a rival branches, while the result is within this.
    pub joint: f64,
    /// Any one fault is within this.
    single: f64,
    /// So is a fault together with another that hides it.
    masked: f64,
    /// A rival is dropped when it falls this far behind.
    pub keep: f64,
}

/// Alternatives that cost no more than this are ordinary behaviour, and any rival may take them.
const ORDINARY: f64 = 5.0;

/// A wider search around something that was not expected.
#[derive(Debug, Clone, Default)]
pub(super) struct Focus {
    /// By site, whether it can bear on what happened. Empty when there is no focus.
    pub sites: Vec<bool>,
    /// How much the beams are widened there.
    pub extra: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Population {
    plan: Plan,
    pub slice: Slice,
    pub differences: Differences,
    pub frame: Frame,
    /// How trajectories into one state combine.
    pub merge: Merge,
    pub beams: Beams,
    pub focus: Focus,
    /// A trajectory whose faults the leader must have, whatever they cost.
    hindsight: Option<Logs>,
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
    /// Whether any rival is in the leader's state again.
    rejoined: bool,

    unions: unions::Unions,
    spare: Vec<Rival>,
    moved: Vec<u32>,
}

impl Population {
    /// The hypotheses at step 0, before its row.
    pub fn start(plan: &Plan, merge: Merge) -> Self {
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
            suspects: Vec::new(),
            paid: Vec::new(),
            pruned: 0.0,
            complete,
        };
        let mut population =
            Self::new(plan, merge, States::new(units), Differences::default(), frame);
        for (index, site) in network.sites.iter().enumerate() {
            let Self { slice, differences, frame, .. } = &mut population;
            let starts: Vec<_> =
                site.units.iter().map(|&unit| slice.tables.start(plan, unit)).collect();
            for start in &starts {
                start.outcome(0).for_each(|(unit, state)| slice.set_state(unit, state));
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
                    let difference = Difference { changes, sites: [index as u32][..].into() };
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
        population.record_leader(0..units as u32);
        population
    }

    pub fn new(
        plan: &Plan,
        merge: Merge,
        states: States,
        differences: Differences,
        frame: Frame,
    ) -> Self {
        let (network, scales) = (plan.network(), plan.scales());
        // A plant with few parts can afford to have every pair of faults spelled out.
        let faults = if network.mover.len() <= 16 { 2.8 } else { 1.55 };
        // Sums gather many unlikely ways, so they need more of them where faults are common.
        let least = if merge == Merge::Sum { 15.0 } else { 12.0 };
        let joint = (faults * scales.typical_fault).clamp(least, 40.0);
        let single = joint.max(scales.rarest);
        let masked = single + scales.typical_fault.max(ORDINARY);
        let mut slice = Slice::new(plan, states);
        slice.set_states(&frame.states);
        Self {
            plan: plan.clone(),
            slice,
            differences,
            frame,
            merge,
            beams: Beams { joint, single, masked, keep: masked + 15.0 },
            focus: Focus::default(),
            hindsight: None,
            work: u64::MAX,
            bounded: false,
            injected: Vec::new(),
            paths: false,
            depth: 1,
            weights: Vec::new(),
            rejoined: false,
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
        (self.paths, self.depth) = (false, 1);
    }

    /// As `restore`, but it goes on recording paths if it was.
    pub fn restore_in_mode(&mut self, frame: &Frame) {
        self.frame.clone_from(frame);
        self.slice.set_states(&frame.states);
    }

    /// Settles a row that was taken before, and says whether it still fits. With `hindsight`, the
    /// leader is made to have that trajectory's faults, whatever they cost.
    pub fn retake(&mut self, row: &Row, hindsight: Option<&Logs>) -> bool {
        self.hindsight = hindsight.cloned();
        self.slice.set_row(row);
        self.settle();
        self.hindsight = None;
        self.slice.violated.is_empty()
    }

    /// Weighs the leader and every rival under the row that is set.
    pub fn refresh(&mut self) {
        self.slice.update();
        self.weights.clear();
        while self.weights.len() < self.frame.rivals.len() {
            self.weigh_next();
        }
    }

    /// Weighs the first rival that has no weight yet.
    #[inline(always)]
    fn weigh_next(&mut self) {
        let Rival { difference, cost, .. } = self.frame.rivals[self.weights.len()];
        let memo = self.assess(difference);
        let weight = Weight {
            cost: cost + memo.trial.cost,
            reach: memo.reach,
            witness: memo.trial.witness.unwrap_or(NONE),
        };
        self.weights.push(weight);
    }

    #[inline(always)]
    fn assess(&mut self, number: u32) -> &Memo {
        if !self.slice.is_current(self.differences.trial(number)) {
            self.try_again(number);
        }
        &self.differences.memos[number as usize]
    }

    #[inline(never)]
    fn try_again(&mut self, number: u32) {
        let Difference { changes, sites } = &self.differences.all[number as usize];
        let exhaustive = self.is_exhaustive(sites);
        let patience = if exhaustive { f64::INFINITY } else { self.beams.joint + ORDINARY };
        let memo = &mut self.differences.memos[number as usize];
        self.slice.try_changes(changes, sites, patience, &mut memo.trial);
        (memo.slack, memo.exhaustive, memo.reach) =
            (-1.0, exhaustive, Reach::of(sites, memo.trial.reach()));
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

    #[inline]
    fn is_exhaustive(&self, sites: &[u32]) -> bool {
        self.plan.network().sites[sites[0] as usize].exhaustive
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

impl Focus {
    /// How much the beams are widened for a difference that reaches these sites.
    #[inline]
    fn widening(&self, sites: &[u32]) -> f64 {
        let focused = !self.sites.is_empty() && sites.iter().any(|&site| self.sites[site as usize]);
        if focused { self.extra } else { 0.0 }
    }
}

impl Rival {
    fn new(difference: u32, cost: f64, history: History) -> Self {
        Self { difference, recorded: false, late: false, cost, history }
    }
}
