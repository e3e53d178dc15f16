//! Tracks a recording once, and keeps what the leader did at every step.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Recording, Trace};
use crate::model::{LocationId, Marking, SignalId, Value};
use crate::{Estimator, Plan, Report, Result, Status, TrackOptions, Tracker};

/// The fewest steps between two looks at the leader's window, unless its faults change.
const LEAST_STRIDE: usize = 2;

/// A stretch of steps during which the last leader has a fault.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Episode {
    pub fault: LocationId,
    pub since: usize,
    pub until: Option<usize>,
    /// The first step from `since` on whose leader had it.
    pub noticed: usize,
}

impl Episode {
    pub fn covers(&self, step: usize) -> bool {
        self.since <= step && self.until.is_none_or(|until| step < until)
    }
}

pub(crate) struct Replay<'a> {
    pub plan: &'a Plan,
    pub recording: &'a Recording,
    pub options: &'a TrackOptions,
    /// By unit, the leader's marking, as the rows up to a horizon later had it.
    pub markings: Vec<Trace<Marking>>,
    /// The leader's faults as each step's own report had them.
    pub suspects: Trace<Marking>,
    /// The readings that nothing explained.
    pub set_aside: FxHashSet<(usize, SignalId)>,
    pub report: Report,
    /// In order of onset.
    pub episodes: Vec<Episode>,
    names: FxHashMap<&'a str, LocationId>,
}

impl<'a> Replay<'a> {
    pub fn new(
        plan: &'a Plan,
        recording: &'a Recording,
        options: &'a TrackOptions,
    ) -> Result<Self> {
        recording.check(plan)?;
        let (model, mut tracker) = (plan.model(), Tracker::new(plan, options.clone())?);
        let written = model.locations.iter().zip(0..).filter(|(location, _)| !location.generated);
        let mut replay = Self {
            plan,
            recording,
            options,
            markings: vec![Trace::default(); plan.units().len()],
            suspects: Trace::default(),
            set_aside: FxHashSet::default(),
            report: Report::default(),
            episodes: Vec::new(),
            names: written.map(|(location, id)| (&*location.name, id)).collect(),
        };
        let horizon = options.horizon.unwrap_or(plan.default_horizon());
        let stride = horizon.max(LEAST_STRIDE).min(horizon.saturating_add(1));
        recording.replay(0..recording.len(), |step, row| {
            let update = tracker.step(row)?;
            if update.status == Status::Unexplained {
                let conflict = tracker.report().conflict;
                let signals = conflict.iter().filter_map(|name| model.signal(name));
                replay.set_aside.extend(signals.map(|signal| (step, signal)));
            }
            if update.changed || step % stride == 0 || step + 1 == recording.len() {
                replay.revise(step, &tracker.leader_window());
            }
            Ok(())
        })?;
        replay.report = tracker.report();
        replay.find_episodes();
        Ok(replay)
    }

    /// Takes the markings of the steps up to `now`.
    fn revise(&mut self, now: usize, window: &[Vec<LocationId>]) {
        let unit_of = &self.plan.network().unit_of;
        let mut own = vec![Marking::new(); self.markings.len()];
        for (index, (step, marking)) in (now + 1 - window.len()..).zip(window).enumerate() {
            if index > 0 && window[index - 1] == *marking {
                continue;
            }
            marking.iter().for_each(|&primitive| own[unit_of[primitive] as usize].push(primitive));
            for (trace, own) in self.markings.iter_mut().zip(&mut own) {
                trace.set(step, std::mem::take(own));
            }
        }
        if let Some(marking) = window.last() {
            self.suspects.set(now, self.plan.model().faults_in(marking));
        }
    }

    fn find_episodes(&mut self) {
        let Some(leader) = self.report.estimates.first() else { return };
        let episodes = leader.faults.iter().chain(&leader.cleared).filter_map(|found| {
            let (fault, since) = (self.location(&found.location)?, found.since? as usize);
            let changes = &self.suspects.0;
            let later = &changes[changes.partition_point(|c| c.0 <= since).saturating_sub(1)..];
            let until = found.until.map(|until| until as usize);
            let noticed = later.iter().find(|change| change.1.contains(&fault));
            let latest = until.unwrap_or(self.last());
            let noticed = noticed.map_or(latest, |change| change.0.max(since));
            Some(Episode { fault, since, until, noticed })
        });
        self.episodes = episodes.collect();
        self.episodes.sort_by_key(|episode| (episode.until.is_some(), episode.since));
    }

    pub fn last(&self) -> usize {
        self.recording.len() - 1
    }

    pub fn location(&self, name: &str) -> Option<LocationId> {
        self.names.get(name).copied()
    }

    /// A cell, unless it is empty or was set aside.
    pub fn cell(&self, step: usize, signal: SignalId) -> Option<Value> {
        self.recording.get(step, signal).filter(|_| !self.set_aside.contains(&(step, signal)))
    }

    /// The leader's marking of a unit.
    pub fn marking(&self, unit: usize, step: usize) -> &[LocationId] {
        self.markings[unit].at(step).map_or(&[], |marking| marking)
    }

    /// Whether the last leader has a fault at a step, or may have had: only a fault's latest
    /// stretch is on record.
    pub fn allows(&self, fault: LocationId, step: usize) -> bool {
        let unit = self.plan.network().unit_of[fault] as usize;
        let marked = || self.plan.model().is_marked(self.marking(unit, step), fault);
        let mut own = self.episodes.iter().filter(|episode| episode.fault == fault);
        own.any(|episode| episode.covers(step) || (step < episode.since && marked()))
    }
}
