//! The forward filter as a method.

use std::sync::Arc;

use super::population::{Frame, Logs, Population};
use super::window::Pruned;
use super::{Filter, Saved};
use crate::compiler::SiteId;
use crate::estimator::budget::Budget;
use crate::estimator::conflict::{causes_at, readings_near};
use crate::estimator::method::{Answer, Fit, Headline, Method};
use crate::estimator::saved::{from_cache, to_cache};
use crate::estimator::snapshot::Snapshot;
use crate::model::{LocationId, SignalId};
use crate::{Diagnostic, Distinct, Plan, Result, Row, TrackOptions};

/// The most ways into one state, however many estimates are asked for.
pub(super) const MAX_DEPTH: usize = 2_000;

#[derive(Debug, Clone)]
pub(in crate::estimator) struct Beam {
    pub(super) options: TrackOptions,
    pub(super) filter: Filter,
    pruned: Pruned,
    /// After a step's first try has failed, the frame that later ones start from.
    failed: Option<Frame>,
    /// The leader's faults, and its logs then. The faults cannot change unless those do.
    faults: (Vec<LocationId>, Logs),
}

impl Beam {
    pub fn of_histories(plan: &Plan, options: &TrackOptions) -> Self {
        let filter = Filter::new(plan, options.horizon);
        let (pruned, failed, faults) = Default::default();
        Self { options: options.clone(), filter, pruned, failed, faults }
    }

    /// How many ways into one state are kept.
    pub(super) fn depth(&self) -> usize {
        let whole = self.options.distinct == Distinct::Trajectories;
        if whole { self.options.limit().min(MAX_DEPTH) } else { 1 }
    }

    /// What a cache's numbering depends on, beyond the model and the options.
    fn grain(&self) -> (usize, bool) {
        let network = self.filter.population.plan().network();
        (network.sites.len(), network.is_exhaustive())
    }
}

impl Method for Beam {
    fn name(&self) -> &'static str {
        "beam"
    }

    fn try_row(&mut self, row: &Row, budget: &mut Budget) -> Result<Fit> {
        let depth = self.depth();
        let Self { options, filter, pruned, failed, .. } = self;
        if let Some(before) = failed {
            let population = &mut filter.population;
            population.restore_in_mode(before);
            population.retake(row);
            if !population.spend(population.size()) {
                budget.leave(0);
            }
        } else {
            filter.allowance = budget.left().unwrap_or(u64::MAX);
            match options.keep {
                Some(keep) => filter.enter_pruned(row, pruned, keep, depth),
                None => filter.enter(row),
            }
            let Filter { population, past, .. } = filter;
            past.unexplained.clone_from(&population.slice.violated);
            population.slice.check_width()?;
            *failed = (!past.unexplained.is_empty()).then(|| population.snapshot());
        }
        let population = &filter.population;
        budget.leave(population.work);
        budget.cut_short_if(population.bounded);
        let nodes = &population.plan().network().nodes;
        let violated = population.slice.violated.iter();
        let mut sites: Vec<SiteId> = violated.map(|&node| nodes[node].site).collect();
        sites.sort_unstable();
        sites.dedup();
        Ok(if sites.is_empty() { Fit::Fits } else { Fit::Fails(sites.len()) })
    }

    fn take(&mut self, row: &Row, _: &Budget) {
        if let Some((_, last)) = self.failed.take().zip(self.filter.past.rows.back_mut()) {
            last.clone_from(row);
        }
        self.filter.population.lose_focus();
        if let Some(keep) = self.options.keep {
            self.filter.choose_survivors(&mut self.pruned, keep);
        }
    }

    fn nearest_readings(&mut self, row: &Row) -> Vec<SignalId> {
        let population = &self.filter.population;
        readings_near(population.plan(), population.slice.violated[0], row)
    }

    fn causes(&mut self, _: &Row) -> Vec<Diagnostic> {
        causes_at(self.filter.population.plan(), &self.filter.population.slice.violated)
    }

    fn headline(&mut self) -> Headline {
        let Population { slice, frame, .. } = &mut self.filter.population;
        if !Arc::ptr_eq(&self.faults.1, &frame.logs) {
            self.faults = (slice.faults(slice.states()), frame.logs.clone());
        }
        Headline { faults: self.faults.0.clone(), hazards: slice.hazards(&[]) }
    }

    fn answer(&mut self, _: &mut Budget) -> Answer {
        self.histories()
    }

    fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        let steps = self.filter.window_start()..=self.filter.step();
        let markings = |population: &mut Population| {
            let logs = &population.frame.logs;
            let states = |step| logs.iter().map(|log| log.state_at(step)).collect::<Vec<_>>();
            steps.map(|step| population.slice.marking(&states(step))).collect()
        };
        match self.options.keep {
            _ if !self.filter.has_started() => Vec::new(),
            Some(_) => markings(&mut self.filter.population),
            None => self.filter.with_trajectories(1, markings),
        }
    }

    fn counters(&self) -> Vec<(&'static str, u64)> {
        vec![("rivals carried", self.filter.population.size() as u64)]
    }

    fn snapshot(&self) -> Snapshot {
        self.filter.snapshot()
    }

    fn start_from(&mut self, snapshot: &Snapshot) {
        self.filter.population.start_from(snapshot, self.options.keep);
    }

    fn cache(&self) -> Vec<u8> {
        if !self.filter.has_started() {
            return Vec::new();
        }
        to_cache(&(self.grain(), self.filter.save(), &self.pruned))
    }

    fn load_cache(&mut self, cache: &[u8]) -> bool {
        let loaded = from_cache::<((usize, bool), Saved, Pruned)>(cache);
        let Some((_, filter, pruned)) = loaded.filter(|(grain, ..)| *grain == self.grain()) else {
            return false;
        };
        self.filter.load(filter);
        self.pruned = pruned;
        if let Some(keep) = self.options.keep {
            self.filter.population.record_paths(self.depth().max(keep));
        }
        true
    }
}
