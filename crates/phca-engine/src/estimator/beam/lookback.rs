//! Looking back: after a surprise, the last rows are run again with a wider beam around its causes.
//!
//! The run is led by the faults now believed in. That makes the rivals that matter cheap, since
//! they are then single departures from the leader rather than pairs of faults.

use super::Filter;
use super::population::{Frame, Log, Logs};
use super::review::Inquiry;
use crate::compiler::UnitId;
use crate::estimator::cost::TIE;
use crate::estimator::slice::VOID;

/// The most runs for one row.
const MAX_RUNS: usize = 6;
/// The most times that the beam is doubled in search of any explanation at all.
const MAX_DOUBLINGS: usize = 4;

impl Filter {
    /// Runs again from a step, or from as near it as is remembered, until that changes no fault.
    pub(super) fn look_back(&mut self, mut inquiry: Inquiry, mut from: u64) {
        let now = self.step();
        let mut doublings = 0;
        for _ in 0..MAX_RUNS {
            let before = self.population.snapshot();
            let standing = self.standing();
            let first_step = self.past.snapshots[0].step.max(*inquiry.steps.start());
            let start = self
                .past
                .snapshots
                .iter()
                .rposition(|frame| frame.step <= first_step.min(from))
                .unwrap_or(0);
            self.past.inquiries.push(inquiry.clone());
            let snapshots = self.run_again(start, &before.logs).filter(|_| {
                let (violations, cost) = self.standing();
                (violations, cost - TIE) <= standing
            });
            match snapshots {
                Some(snapshots) => {
                    self.past.snapshots.truncate(start + 1);
                    self.past.snapshots.extend(snapshots);
                }
                None => {
                    self.past.inquiries.pop();
                    self.return_to(&before)
                }
            }
            let can_grow = self.may_grow && first_step > self.past.snapshots[0].step;
            let earliest = self.onsets_since(&before.logs).min();
            if self.population.bounded {
                break;
            } else if !self.population.slice.violated.is_empty() {
                doublings += 1;
                if doublings == MAX_DOUBLINGS {
                    break;
                }
                inquiry.extra = (2.0 * inquiry.extra).max(self.population.beams.joint);
                inquiry.thorough = true;
                let length = (now - first_step) * if can_grow { 4 } else { 1 };
                inquiry.steps = now.saturating_sub(length)..=now;
            } else if let Some(earliest) = earliest {
                from = self.afford(earliest.max(from)).unwrap_or(first_step);
            } else {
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
        let units = UnitId::enumerate(self.population.frame.logs.iter().zip(before.iter()));
        units.filter_map(move |(unit, (log, old))| {
            let latest = |log: &Log| log.changes.last().copied().unwrap_or((0, VOID));
            let ((step, state), (old_step, old_state)) = (latest(log), latest(old));
            let moved = step != old_step;
            (moved || states.fault_class(unit, state) != states.fault_class(unit, old_state))
                .then_some(step)
        })
    }

    /// Runs from a snapshot up to the present, and returns the snapshots taken on the way. It fails
    /// if work runs out, or if an earlier row no longer fits.
    fn run_again(&mut self, start: usize, hindsight: &Logs) -> Option<Vec<Frame>> {
        let (now, interval) = (self.step(), self.interval());
        let Self { population, past, .. } = self;
        let first = &past.snapshots[start];
        if !population.spend(population.size() * (now - first.step) as usize) {
            return None;
        }
        population.restore(first);
        population.lead_by(hindsight);
        let mut snapshots = Vec::new();
        for step in first.step..now {
            let kept = past.snapshots[start + 1..].iter().any(|frame| frame.step == step + 1);
            let fits = past.retake(population, step, now);
            population.advance(past.row_at(now, step + 1));
            if !fits {
                return None;
            }
            snapshots.extend(
                (kept && (step + 1).is_multiple_of(interval)).then(|| population.snapshot()),
            );
        }
        past.retake(population, now, now);
        population.lead_freely();
        population.settle();
        Some(snapshots)
    }
}
