//! Whole trajectories through the window: for `--distinct trajectories`, and for the papers' pruning.

use super::Filter;
use super::population::{Focus, Population};
use crate::estimator::slice::UnitState;
use crate::{Distinct, Row};

/// The state of the papers' tracker, beyond the filter's own.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Pruned {
    /// The joint states that the best trajectories have where the window will start next.
    survivors: Vec<Vec<UnitState>>,
}

impl Filter {
    /// The window's first step.
    pub fn window_start(&self) -> u64 {
        let first = self.past.snapshots.first().map_or(0, |frame| frame.step);
        self.step().saturating_sub(self.horizon as u64).max(first)
    }

    /// Runs the window again with `depth` ways into each state, and shows the result to `view`.
    pub fn with_trajectories<T>(
        &mut self,
        depth: usize,
        view: impl FnOnce(&mut Population) -> T,
    ) -> T {
        let (now, from, before) = (self.step(), self.window_start(), self.population.snapshot());
        let Self { population, past, .. } = self;
        let first =
            past.snapshots.iter().rfind(|frame| frame.step <= from).unwrap_or(&past.snapshots[0]);
        population.restore(first);
        population.lead_by(&before.logs);
        population.work = u64::MAX;

        for step in first.step..=now {
            if step == from {
                population.record_paths(depth);
            }
            past.retake(population, step, now);
            if step < now {
                population.advance(past.row_at(now, step + 1));
            }
        }
        population.lead_freely();
        population.settle();
        let seen = view(population);
        population.focus = Focus::default();
        self.return_to(&before);
        seen
    }

    /// Settles a row as the thesis's tracker does (its Figure 4-1). Once the window is full, only the
    /// markings of the `keep` best trajectories survive at its new first step. The population is
    /// left holding `depth` ways into each state.
    pub fn enter_pruned(&mut self, row: &Row, pruned: &Pruned, keep: usize, depth: usize) {
        if !self.has_started() {
            self.past.snapshots.push(self.population.snapshot());
        }
        self.collect_garbage();
        let Self { population, past, horizon, .. } = self;
        if past.rows.len() > *horizon {
            population.restore(&past.snapshots[0]);
            // A window of one row has no second step, so its only step is pruned instead.
            if *horizon == 0 {
                population.restrict(&pruned.survivors);
            }
            past.rows.pop_front().into_iter().for_each(|row| _ = population.retake(&row));
            population.advance(past.rows.front().unwrap_or(row));
            if *horizon > 0 {
                population.restrict(&pruned.survivors);
            }
            past.snapshots[0] = population.snapshot();
            self.run_window(depth.max(keep), row);
        } else if past.rows.is_empty() {
            self.run_window(depth.max(keep), row);
        } else {
            population.advance(row);
        }
        self.begin(row);
        self.settle_widely();
    }

    /// Once that row fits, notes which markings will survive.
    pub fn choose_survivors(&mut self, pruned: &mut Pruned, keep: usize) {
        let (from, now) = (self.window_start(), self.step());
        let (best, _) = self.population.best(Distinct::Trajectories, from, keep, f64::INFINITY);
        let states = |hypothesis| {
            self.population
                .logs_of(hypothesis)
                .iter()
                .map(|log| log.state_at(now.min(from + 1)))
                .collect()
        };
        pruned.survivors = best.iter().map(states).collect();
        pruned.survivors =
            indexmap::IndexSet::<_>::from_iter(pruned.survivors.drain(..)).into_iter().collect();
    }

    /// Runs from the window's first frame over the rows taken, up to the step of the next.
    fn run_window(&mut self, depth: usize, next_row: &Row) {
        self.population.restore(&self.past.snapshots[0]);
        self.population.record_paths(depth);
        for index in 0..self.past.rows.len() {
            self.population.slice.set_row(&self.past.rows[index]);
            self.settle_widely();
            self.population.focus = Focus::default();
            self.population.advance(self.past.rows.get(index + 1).unwrap_or(next_row));
        }
    }

    /// Settles the row that is set, with a wider beam if it takes new faults or nothing fits.
    fn settle_widely(&mut self) {
        let upset = self.population.settle();
        let violated = &self.population.slice.violated;
        if !violated.is_empty() || upset.new_faults {
            let extra = if violated.is_empty() {
                upset.cost + self.population.beams.joint
            } else {
                2.0 * self.population.beams.furthest
            };
            let sites = self.causes_of(&[&upset.nodes[..], violated].concat());
            self.population.focus.extend(&sites, extra);
            self.population.settle();
        }
    }
}
