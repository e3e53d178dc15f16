//! Tracks a recording once, and keeps what it takes to say what the leader did at any step.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rewind::Copies;
use super::{Recording, Trace, note_remaining, test_latent};
use crate::model::{LocationId, Marking, SignalId, Value};
use crate::{
    Estimator, Fault, Finding, Plan, Report, Result, Standing, Status, TrackOptions, Tracker,
};

/// The fewest steps between two looks at the leader's window, unless its faults change.
const LEAST_STRIDE: usize = 2;

/// A stretch of steps during which the last leader has a fault.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Episode {
    pub fault: LocationId,
    pub since: usize,
    pub until: Option<usize>,
    /// When its finding was noticed, or else the first step from `since` on whose leader had it.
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
    /// By unit, the leader's marking, as the rows up to a horizon later had it. A filter has none.
    markings: Vec<Trace<Marking>>,
    /// The leader's faults as each step's own report had them.
    suspects: Trace<Marking>,
    /// The readings that nothing explained.
    pub set_aside: FxHashSet<(usize, SignalId)>,
    pub report: Report,
    /// Whether the tracker keeps a belief and no history. Each marking is then its own step's.
    pub is_filtered: bool,
    /// In order of onset.
    pub episodes: Vec<Episode>,
    pub(super) copies: Copies<'a>,
    /// For each fault that a filter has blamed, the step from which it last did so, and its
    /// probability at each step for as long as it did.
    blamed: FxHashMap<LocationId, (usize, Vec<f64>)>,
    /// By step, a filter's leading marking. Each is dear, so it is left until it is asked for.
    decoded: RefCell<FxHashMap<usize, Vec<LocationId>>>,
    names: FxHashMap<&'a str, LocationId>,
}

impl<'a> Replay<'a> {
    pub fn new(plan: &'a Plan, recording: &'a Recording, options: &TrackOptions) -> Result<Self> {
        recording.check(plan)?;
        let (model, mut tracker) = (plan.model(), Tracker::new(plan, options.clone())?);
        let written = model.locations.iter().zip(0..).filter(|(location, _)| !location.generated);
        let mut replay = Self {
            plan,
            recording,
            markings: vec![Trace::default(); plan.units().len()],
            suspects: Trace::default(),
            set_aside: FxHashSet::default(),
            report: Report::default(),
            is_filtered: false,
            episodes: Vec::new(),
            copies: Copies::new(plan, recording, &tracker),
            blamed: FxHashMap::default(),
            decoded: RefCell::default(),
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
            if step == 0 {
                replay.is_filtered =
                    tracker.leader_window().is_empty() && tracker.report().findings.is_some();
            }
            if replay.is_filtered {
                replay.watch(step, &mut tracker);
            } else if update.changed || step % stride == 0 || step + 1 == recording.len() {
                replay.revise(step, &tracker.leader_window());
            }
            Ok(())
        })?;
        replay.report = tracker.report();
        note_remaining(plan, &mut replay.report, &mut tracker);
        if replay.report.latent.iter().flatten().next().is_some() {
            let now = (&recording.last, &tracker.leader_marking()[..]);
            test_latent(plan, &mut replay.report, now, |_| true);
        }
        replay.copies.keep(recording.len(), tracker);
        replay.find_episodes();
        Ok(replay)
    }

    /// Notes what a filter blames after a step's row.
    fn watch(&mut self, step: usize, tracker: &mut Tracker) {
        let faults = Marking::from_slice(tracker.leader_faults());
        for (&fault, chance) in faults.iter().zip(tracker.chances(&faults)) {
            let (first, chances) = self.blamed.entry(fault).or_default();
            if *first + chances.len() != step {
                (*first, *chances) = (step, Vec::new());
            }
            chances.push(chance);
        }
        self.suspects.set(step, faults);
        self.copies.pass(step + 1, tracker);
    }

    /// A location's probability at a step, if it was noted on the way.
    pub(super) fn noted_chance(&self, location: LocationId, step: usize) -> Option<f64> {
        let (first, chances) = self.blamed.get(&location)?;
        chances.get(step.checked_sub(*first)?).copied()
    }

    /// The leader's whole marking at a step, sorted.
    pub(super) fn leader(&self, step: usize) -> Vec<LocationId> {
        if self.is_filtered {
            let decode = || self.copies.with(step + 1, Tracker::leader_marking);
            return self.decoded.borrow_mut().entry(step).or_insert_with(decode).clone();
        }
        let own = (0..self.markings.len()).flat_map(|unit| self.marking(unit, step));
        let mut marking: Vec<_> = own.copied().collect();
        marking.sort_unstable();
        marking
    }

    /// Takes the markings of the steps up to `now`.
    fn revise(&mut self, now: usize, window: &[Vec<LocationId>]) {
        let network = self.plan.network();
        let mut own = vec![Marking::new(); self.markings.len()];
        for (index, (step, marking)) in (now + 1 - window.len()..).zip(window).enumerate() {
            if index > 0 && window[index - 1] == *marking {
                continue;
            }
            marking.iter().for_each(|&primitive| own[network.unit_of(primitive)].push(primitive));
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
            let finding = self.finding_of(&found.location).filter(|_| until.is_none());
            let noticed = finding.map_or(noticed, |finding| finding.noticed as usize);
            Some(Episode { fault, since, until, noticed })
        });
        self.episodes = episodes.collect();
        self.episodes.sort_by_key(|episode| (episode.until.is_some(), episode.since));
    }

    fn finding_of(&self, fault: &str) -> Option<&Finding> {
        let mut findings = self.report.findings.iter().flatten();
        findings.find(|finding| finding.faults.iter().any(|own| own.location == fault))
    }

    /// An episode's fault as its finding has it, unless it has ended.
    pub fn dated(&self, episode: &Episode) -> Option<&Fault> {
        let name = &self.plan.model().locations[episode.fault].name;
        let finding = self.finding_of(name).filter(|_| episode.until.is_none())?;
        finding.faults.iter().find(|fault| fault.location == *name)
    }

    /// The faults of each suspected finding's likeliest cause, which the leader does not have.
    pub fn suspected(&self) -> impl Iterator<Item = Episode> {
        let findings = self.report.findings.iter().flatten();
        findings.filter(|finding| finding.status == Standing::Suspected).flat_map(move |finding| {
            let likeliest = || finding.causes.iter().take(1).flat_map(|cause| &cause.faults);
            let faults = finding
                .faults
                .iter()
                .filter(move |one| likeliest().any(|name| *name == one.location));
            faults.filter_map(move |one| {
                let (fault, since) = (self.location(&one.location)?, one.since? as usize);
                Some(Episode { fault, since, until: None, noticed: finding.noticed as usize })
            })
        })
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
    fn marking(&self, unit: usize, step: usize) -> &[LocationId] {
        self.markings[unit].at(step).map_or(&[], |marking| marking)
    }

    /// Whether the last leader has a fault at a step, or may have had: only a fault's latest
    /// stretch is on record.
    pub fn allows(&self, fault: LocationId, step: usize) -> bool {
        let unit = self.plan.network().unit_of(fault).index();
        let marked = || match self.is_filtered {
            true => self.suspects.at(step).is_some_and(|faults| faults.contains(&fault)),
            false => self.plan.model().is_marked(self.marking(unit, step), fault),
        };
        let mut own = self.episodes.iter().filter(|episode| episode.fault == fault);
        own.any(|episode| episode.covers(step) || (step < episode.since && marked()))
    }
}
