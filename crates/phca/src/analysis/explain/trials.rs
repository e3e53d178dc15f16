//! Runs the tracker again with some readings left out, to see whether a rival then leads.

use super::passage::Cell;
use crate::analysis::Replay;
use crate::model::{LocationId, SignalKind};
use crate::{Estimator, Report, Tracker};

/// The work that may go on trials, in steps of one node, unless two whole runs take more.
const WORK: usize = 400_000;
const LEAST_TRIALS: usize = 2;
/// The most trials, unless a caller wants fewer.
pub const MOST_TRIALS: usize = 128;
const TIE: f64 = 1e-9;

/// Whether the leader of a report, or an estimate that ties with it, has a location marked.
pub fn has(replay: &Replay, report: &Report, location: LocationId) -> bool {
    let inside = replay.plan.model().subtree(location);
    let best = report.estimates.first().and_then(|leader| leader.log_weight).unwrap_or_default();
    let tied = report.estimates.iter().filter(|one| one.log_weight >= Some(best - TIE));
    let name = &replay.plan.model().locations[location].name;
    tied.flat_map(|one| &one.marking)
        .filter_map(|name| replay.location(name))
        .any(|l| inside.contains(&l))
        || report.ambiguity.as_ref().is_some_and(|tie| tie.shares.contains_key(name))
}

pub struct Trials<'a> {
    replay: &'a Replay<'a>,
    rival: LocationId,
    /// The tracker as it stood before step `from`.
    tracker: Tracker,
    from: usize,
    left: usize,
}

impl<'a> Trials<'a> {
    pub fn new(
        replay: &'a Replay,
        rival: LocationId,
        proposals: &[Vec<Cell>],
        most: usize,
    ) -> Self {
        let (rows, nodes) = (replay.last() + 1, replay.plan.network().nodes.len().max(1));
        let earliest = proposals.iter().flatten().map(|cell| cell.0).min();
        let is_small = WORK / (rows * nodes) >= 50;
        let from = if is_small { 0 } else { earliest.unwrap_or(rows) };
        let tracker = replay.copies.with(from, |tracker| tracker.clone());
        let left = (WORK / nodes).max(2 * rows).checked_div(rows - from);
        let left = left.map_or(0, |left| left.max(LEAST_TRIALS).min(most));
        Self { replay, rival, tracker, from, left }
    }

    /// Whether the rival leads without these readings, which are sorted. False once work runs out.
    fn leads_without(&mut self, cells: &[Cell]) -> bool {
        let Some(left) = self.left.checked_sub(1) else { return false };
        self.left = left;
        let (mut tracker, mut rest) = (self.tracker.clone(), cells);
        let run = self.replay.recording.replay(self.from..self.replay.last() + 1, |step, row| {
            let mut row = row.clone();
            while let Some((_, signal)) = rest.first().filter(|cell| cell.0 == step) {
                row.set(*signal, None);
                rest = &rest[1..];
            }
            tracker.step(&row).map(drop)
        });
        run.is_ok() && has(self.replay, &tracker.report(), self.rival)
    }

    /// The smallest set found without which the rival leads, and whether none is smaller.
    pub fn search(&mut self, proposals: &[Vec<Cell>]) -> Option<(Vec<Cell>, bool)> {
        let confirmed =
            proposals.iter().find(|cells| !cells.is_empty() && self.leads_without(cells));
        let best = confirmed.map(|cells| self.shrink(cells.clone()));
        let (model, mut size) = (self.replay.plan.model(), 1);
        let mut pool = Vec::new();
        for step in (0..=self.replay.last()).take_while(|_| self.from == 0).take(MOST_TRIALS) {
            let is_read = |&signal: &usize| {
                matches!(model.signals[signal].kind, SignalKind::Reading { .. })
                    && self.replay.cell(step, signal).is_some()
            };
            pool.extend((0..model.signals.len()).filter(is_read).map(|signal| (step, signal)));
        }
        // On a small log every set is tried, the smallest first.
        let is_whole = self.from == 0 && self.replay.last() < MOST_TRIALS;
        let mut sets: Vec<Vec<Cell>> = vec![Vec::new()];
        while is_whole && size <= pool.len() && best.as_ref().is_none_or(|best| size < best.len()) {
            let longer = sets.iter().flat_map(|set| {
                let earlier =
                    pool.iter().rev().filter(|cell| set.first().is_none_or(|first| *cell < first));
                earlier.map(|cell| [&[*cell], &set[..]].concat())
            });
            sets = longer.take(self.left + 1).collect();
            if sets.len() > self.left {
                break;
            } else if let Some(found) = sets.iter().find(|set| self.leads_without(set)) {
                return Some((found.clone(), true));
            }
            size += 1;
        }
        best.map(|best| (best.len() <= size, best)).map(|(fewest, best)| (best, fewest))
    }

    /// Puts back what can be put back, in ever shorter runs.
    fn shrink(&mut self, mut cells: Vec<Cell>) -> Vec<Cell> {
        let mut run = cells.len();
        while run > 1 && self.left > 0 {
            run = run.div_ceil(2);
            let mut at = 0;
            while at < cells.len() && self.left > 0 {
                let rest = [&cells[..at], &cells[cells.len().min(at + run)..]].concat();
                if !rest.is_empty() && self.leads_without(&rest) {
                    cells = rest;
                } else {
                    at += run;
                }
            }
        }
        cells
    }
}
