//! Looking back: after a surprise, the last rows are run again with a wider beam around its causes.
//!
//! The run is led by the faults now believed in. That makes the rivals that matter cheap, since
//! they are then single departures from the leader rather than pairs of faults.

use serde::{Deserialize, Serialize};

use super::Filter;
use crate::estimator::cost::{Merge, TIE};
use crate::estimator::population::{Focus, Frame, Logs, Upset};

/// A change of faults is looked into if the new leader had been this far behind.
const SURPRISE: f64 = 4.5;
/// How much of a node's strain is left after a step.
const STRAIN_DECAY: f64 = 0.8;
/// The most runs for one row.
const MAX_RUNS: usize = 6;
/// The most times that the beam is doubled in search of any explanation at all.
const MAX_DOUBLINGS: usize = 4;

/// A node at which the leader keeps paying, as when it puts a lasting symptom down to noise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Strain {
    node: u32,
    level: f64,
    /// It is not looked into again before this step.
    due: u64,
    /// How long the next wait is.
    wait: u64,
}

impl Filter {
    /// Looks back if the row that was just settled calls for it.
    pub(super) fn review(&mut self, mut upset: Upset) {
        let strained = self.update_strains();
        self.population.review_late_starts(&mut upset);
        let violated = &self.population.slice.violated;
        let surprised = upset.new_faults && (upset.cost >= SURPRISE || upset.spread);
        // The last row's search for the same thing has just failed.
        let hopeless = violated.iter().all(|node| self.past.unexplained.contains(node));
        if surprised || !hopeless || !strained.is_empty() || (upset.from.is_some() && self.may_grow)
        {
            upset.nodes.extend(strained);
            upset.nodes.extend(violated);
            self.look_back(&upset);
            if !hopeless && !self.population.slice.violated.is_empty() {
                self.rescue();
            }
            self.population.review_late_starts(&mut upset);
        }
    }

    /// Returns the nodes whose strain now calls for a look back.
    fn update_strains(&mut self) -> Vec<u32> {
        let (slice, strains, now) =
            (&self.population.slice, &mut self.past.strains, self.population.frame.step);
        for &node in &slice.strained {
            if let Err(at) = strains.binary_search_by_key(&node, |strain| strain.node) {
                strains.insert(at, Strain { node, level: 0.0, due: now, wait: 8 });
            }
        }
        let mut due = Vec::new();
        strains.retain_mut(|strain| {
            strain.level *= STRAIN_DECAY;
            strain.level += slice
                .strained
                .binary_search(&strain.node)
                .map_or(0.0, |_| slice.costs[strain.node as usize]);
            if strain.level >= self.population.beams.joint && now >= strain.due {
                (strain.due, strain.wait) = (now + strain.wait, strain.wait.saturating_mul(4));
                due.push(strain.node);
            }
            strain.level > 0.5 || now < strain.due
        });
        due
    }

    /// Widens the beams at every site that these nodes depend on.
    pub(super) fn focus_on(&mut self, nodes: &[u32], extra: f64) {
        let network = self.population.plan().network();
        let entangled = nodes.iter().flat_map(|&node| self.population.slice.entangled(node));
        let mut sites = vec![false; network.sites.len()];
        for node in network.cone(entangled, true) {
            sites[network.nodes[node as usize].site as usize] = true;
        }
        self.population.focus = Focus { sites, extra };
    }

    fn look_back(&mut self, upset: &Upset) {
        let now = self.step();
        self.focus_on(
            &upset.nodes,
            upset.cost.max(self.population.plan().scales().typical_fault + SURPRISE),
        );
        let mut reach = (self.horizon as u64)
            .max(upset.from.filter(|_| self.may_grow).map_or(0, |from| now - from));
        let mut doublings = 0;
        for _ in 0..MAX_RUNS {
            let before = self.population.snapshot();
            let standing = self.standing();
            let start = self
                .past
                .snapshots
                .iter()
                .rposition(|frame| now - frame.step >= reach)
                .unwrap_or(0);
            let first_step = now.saturating_sub(reach).max(self.past.snapshots[start].step);
            let snapshots = self.run_again(start, first_step, &before.logs).filter(|_| {
                let (violations, cost) = self.standing();
                // Summed weights are not comparable between leaders, and the wider run knows more.
                let cost = if self.population.merge == Merge::Sum {
                    f64::NEG_INFINITY
                } else {
                    cost - TIE
                };
                (violations, cost) <= standing
            });
            match snapshots {
                Some(snapshots) => {
                    self.past.snapshots.truncate(start + 1);
                    self.past.snapshots.extend(snapshots);
                    self.population.frame.pruned = before.pruned;
                }
                None => self.return_to(&before),
            }
            let can_grow = self.may_grow && first_step > self.past.snapshots[0].step;
            if self.population.bounded {
                break;
            } else if !self.population.slice.violated.is_empty() {
                doublings += 1;
                if doublings == MAX_DOUBLINGS {
                    break;
                }
                self.population.focus.extra *= 2.0;
                reach = if can_grow { 4 * reach } else { reach };
            } else if can_grow
                && self
                    .onsets_since(&before.logs)
                    .any(|onset| (first_step..=first_step + 1).contains(&onset))
            {
                // A fault that is dated to the very start of the window may well be older.
                reach = 8 * (now - first_step);
            } else if self.onsets_since(&before.logs).next().is_none() {
                break;
            }
        }
    }

    fn standing(&self) -> (usize, f64) {
        (self.population.slice.violated.len(), self.population.leader_cost())
    }

    /// The steps at which the leader's faults changed, in units where that is news since `before`.
    fn onsets_since<'a>(&'a self, before: &'a Logs) -> impl Iterator<Item = u64> + 'a {
        let states = &self.population.slice.tables.states;
        let units = (0..).zip(self.population.frame.logs.iter().zip(before.iter()));
        units.filter_map(move |(unit, (log, old))| {
            let latest = |log: &crate::estimator::population::Log| {
                log.changes.last().map(|&(step, state)| (step, states.fault_class(unit, state)))
            };
            (latest(log) != latest(old)).then(|| latest(log).map_or(0, |(step, _)| step))
        })
    }

    /// Runs from a snapshot up to the present, with the focus from a later step on,
    /// and returns the snapshots taken on the way. It
    /// fails if work runs out, or if an earlier row no longer fits.
    fn run_again(
        &mut self,
        start: usize,
        focused_from: u64,
        hindsight: &Logs,
    ) -> Option<Vec<Frame>> {
        let (now, interval) = (self.step(), self.interval());
        let Self { population, past, .. } = self;
        let first = &past.snapshots[start];
        if !population.spend(population.size() * (now - first.step) as usize) {
            return None;
        }
        population.restore(first);
        let mut snapshots = Vec::new();
        for step in first.step..now {
            let kept = past.snapshots[start + 1..].iter().any(|frame| frame.step == step + 1);
            let extra = population.focus.extra;
            population.focus.extra = if step < focused_from { 0.0 } else { extra };
            let fits = population.retake(Self::row_at(&past.rows, now, step), Some(hindsight));
            population.advance(Self::row_at(&past.rows, now, step + 1));
            population.focus.extra = extra;
            if !fits {
                return None;
            }
            snapshots.extend(
                (kept && (step + 1).is_multiple_of(interval)).then(|| population.snapshot()),
            );
        }
        population.retake(Self::row_at(&past.rows, now, now), Some(hindsight));
        population.settle();
        Some(snapshots)
    }
}
