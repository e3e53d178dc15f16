//! Tracks with the forward filter.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cost::{Merge, TIE};
use super::filter::{self, Filter, Pruned};
use super::population::{Logs, Population};
use super::{Distinct, Report, Status, TrackOptions, Update, describe};
use crate::model::LocationId;
use crate::{Plan, Result, Row};

/// The most estimates in a report, and the most ways into one state, however many are asked for.
const MAX_ESTIMATES: usize = 100_000;
const MAX_DEPTH: usize = 2_000;

#[derive(Debug, Clone)]
pub(super) struct Follower {
    plan: Plan,
    options: TrackOptions,
    filter: Filter,
    pruned: Pruned,
    headline: Option<Headline>,
    /// The leader's logs when the headline was made. Its faults cannot change unless these do.
    logs: Logs,
}

/// What a report must follow a change in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Headline {
    status: Status,
    faults: Vec<LocationId>,
    hazards: Vec<usize>,
}

pub(super) type Saved = (filter::Saved, Pruned, Option<Headline>);

impl Follower {
    pub fn new(plan: &Plan, options: TrackOptions) -> Self {
        let filter = Filter::new(plan, Merge::Best, options.horizon, options.max_work);
        Self {
            plan: plan.clone(),
            options,
            filter,
            pruned: Pruned::default(),
            headline: None,
            logs: Logs::default(),
        }
    }

    pub fn step(&mut self, row: &Row) -> Result<Update> {
        match self.options.keep {
            Some(keep) => {
                self.filter.take_pruned(row, &mut self.pruned, keep, Self::depth(&self.options))?
            }
            None => self.filter.take(row)?,
        }
        let (step, status) = (self.filter.step(), describe::status(self.filter.conflict()));
        let Population { slice, frame, .. } = &mut self.filter.population;
        let hazards = describe::hazards(self.plan.model(), slice, &[]);
        let same = |last: &Headline| {
            last.status == status && last.hazards == hazards && Arc::ptr_eq(&self.logs, &frame.logs)
        };
        if self.headline.as_ref().is_some_and(same) {
            return Ok(Update { step, status, changed: false });
        }
        self.logs = frame.logs.clone();
        let headline = Some(Headline {
            status,
            faults: describe::faults(slice, slice.states()).collect(),
            hazards,
        });
        let changed = std::mem::replace(&mut self.headline, headline) != self.headline;
        Ok(Update { step, status, changed })
    }

    fn depth(options: &TrackOptions) -> usize {
        if options.distinct == Distinct::Trajectories { options.limit().min(MAX_DEPTH) } else { 1 }
    }

    pub fn report(&mut self) -> Report {
        let Self { plan, options, filter, .. } = self;
        if !filter.has_started() {
            return Report::default();
        }
        let (model, from, exact) = (plan.model(), filter.window_start(), filter.is_exact());
        let whole = options.distinct == Distinct::Trajectories;
        let most = options.limit().min(if whole { MAX_DEPTH } else { MAX_ESTIMATES });
        let rank = |population: &mut Population| {
            let limit = options.within.map_or(f64::INFINITY, |ratio| libm::log(ratio) + TIE);
            let (best, finished) = population.best(options.distinct, from, most, limit);
            let estimates: Vec<_> = best
                .iter()
                .map(|one| describe::trajectory(model, population, one, whole.then_some(from)))
                .collect();
            (finished && (estimates.len() < most || most == options.limit()), estimates)
        };
        let (finished, estimates) = match options.keep {
            None if whole => filter.with_trajectories(Self::depth(options), rank),
            _ => rank(&mut filter.population),
        };
        // Paths that differ only in generated locations take up places that others may have needed.
        let crowded = whole
            && estimates.len() > 1
            && model.locations.iter().any(|location| location.generated);
        Report {
            exact: exact && finished && !crowded,
            estimates,
            ambiguity: describe::ambiguity(model, &mut filter.population, exact),
            ..describe::heading(model, filter.step(), filter.conflict(), filter.is_bounded())
        }
    }

    /// The leader's whole markings over the window, oldest first.
    pub fn leader_window(&mut self) -> Vec<Vec<LocationId>> {
        let steps = self.filter.window_start()..=self.filter.step();
        let markings = |population: &mut Population| {
            let states = |step| population.frame.logs.iter().map(move |log| log.state_at(step));
            steps
                .map(|step| {
                    population.slice.tables.states.joint((0..).zip(states(step))).into_vec()
                })
                .collect()
        };
        match self.options.keep {
            _ if !self.filter.has_started() => Vec::new(),
            Some(_) => markings(&mut self.filter.population),
            None => self.filter.with_trajectories(1, markings),
        }
    }

    pub fn save(&self) -> Saved {
        (self.filter.save(), self.pruned.clone(), self.headline.clone())
    }

    pub fn load(&mut self, (filter, pruned, headline): Saved) {
        self.filter.load(filter);
        (self.pruned, self.headline) = (pruned, headline);
        if let Some(keep) = self.options.keep {
            self.filter.population.record_paths(Self::depth(&self.options).max(keep));
        }
    }
}
