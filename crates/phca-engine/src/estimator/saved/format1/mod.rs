//! Turns what release 0.1.0 saved into a snapshot.
//!
//! It numbers locations and signals as the model does, and units as [`Plan::units`] does. The
//! search's states are values of the window encoding's variables. The stored samples fail if any of
//! those numberings changes.

mod identity;
mod layout;

use super::{Context, Saved, damaged};
use crate::compiler::flat;
use crate::estimator::alerts::Watch;
use crate::estimator::cost::share_lost;
use crate::estimator::method::{HazardId, Headline};
use crate::estimator::past::{Past, Stretch};
use crate::estimator::run::Outcome;
use crate::estimator::snapshot::{Circuit, Departure, Rivalry, Snapshot, Story, UnitId, Weights};
use crate::model::{LocationId, Marking};
use crate::{ErrorKind, Plan, Result, Row};
use identity::Writer;
use layout::{Before, Carried, read};

pub const NOTE: &str = "this state was saved by phca 0.1.0, which recorded only the model's shape; \
    it is taken to be the same model, with its parts and signals in the same order";

/// `bytes` are those between the format's number and the checksum.
pub fn migrate(context: &Context, bytes: &[u8]) -> Result<Saved> {
    let (identity, state) = postcard::take_from_bytes(bytes).map_err(|_| damaged())?;
    let writer = identity::writer(context.plan, context.shape, identity).ok_or_else(|| {
        ErrorKind::Saved
            .error("phca 0.1.0 saved this state under another model, scoring or options")
            .with_hint("resume it once with the model, horizon, keep and alerts that it had")
    })?;
    let migration = Migration(context.plan);
    let saved = match writer {
        Writer::Filter => read(state).and_then(|old: layout::Follower| {
            migration.filter(&old.filter, Weights::BestHistories, old.headline)
        }),
        Writer::Search => read(state).and_then(|old| migration.search(old)),
        Writer::Ranked => read(state).and_then(|old: Vec<u8>| migration.ranked(&old)),
        Writer::Belief(has_alerts) => {
            let alerts = if has_alerts { &context.shape.alerts[..] } else { &[] };
            read(state).and_then(|old| migration.belief(old, alerts))
        }
    };
    saved.ok_or_else(damaged)
}

/// Each of its functions gives nothing if the old state does not fit the plan.
struct Migration<'a>(&'a Plan);

impl Migration<'_> {
    fn belief(&self, old: layout::Belief, alerts: &[(String, f64)]) -> Option<Saved> {
        let saved = match &old.carried {
            Carried::Factored(filter) => self.filter(filter, Weights::Sums, old.headline)?,
            Carried::Listed(states, kept) => self.listed(states, kept, old.headline)?,
            Carried::Ranked(bytes) => self.ranked(bytes)?,
        };
        let watch = |(index, ((name, threshold), raised)): (usize, ((String, f64), bool))| {
            let crossed = old.crossed.iter().find(|crossed| crossed.0 == index).map(|c| c.1);
            Watch { name, threshold, raised, crossed, pending: 0 }
        };
        let alerts = alerts.iter().cloned().zip(old.raised).enumerate().map(watch).collect();
        Some(Saved { alerts, ..saved })
    }

    /// The oldest frame, with the rows since.
    fn filter(
        &self,
        old: &layout::Filter,
        weights: Weights,
        headline: Option<layout::Headline<usize>>,
    ) -> Option<Saved> {
        let rows = old.rows.iter().map(|row| Some((self.row(row)?, 1))).collect::<Option<_>>()?;
        let mut snapshot = Snapshot { weights, rows, ..Snapshot::default() };
        if let Some(frame) = old.snapshots.first().filter(|frame| frame.step > 0) {
            snapshot.step = frame.step;
            snapshot.belief = self.rivalry(old, frame)?.circuit(self.0);
            snapshot.exact = frame.complete && !old.truncated;
            snapshot.pruned = share_lost(frame.pruned);
        }
        let last = headline.map(|headline| outcome(headline, &old.conflict, old.bounded));
        Some(Saved { snapshot, last, ..Saved::default() })
    }

    fn rivalry(&self, old: &layout::Filter, frame: &layout::Frame) -> Option<Rivalry> {
        let own = |unit: usize, state, log: &layout::Log| {
            let share = (marking(old.states.get(unit)?, state)?, past(&log.faults, Some)?);
            Some((state != 0).then_some(share))
        };
        let departure = |rival: &layout::Rival| {
            let difference = old.differences.get(rival.difference)?;
            let logs = rival.history.as_deref().unwrap_or_default();
            let mut states = difference.changes.clone();
            for &(unit, _) in
                logs.iter().filter(|log| difference.changes.iter().all(|c| c.0 != log.0))
            {
                states.push((unit, *frame.states.get(unit)?));
            }
            let change = |(unit, state): (usize, usize)| {
                let log = logs.iter().find(|log| log.0 == unit).map(|log| &log.1);
                let mut share = own(unit, state, log.or(frame.logs.get(unit))?)?;
                if let Some(((marking, past), age)) =
                    share.as_mut().zip(rival.unrecorded.checked_sub(1))
                {
                    past.extend(frame.step.checked_sub(age)?, &self.0.model().faults_in(marking));
                }
                Some((UnitId(unit), share))
            };
            let changes = states.into_iter().map(change).collect::<Option<_>>()?;
            Some(Departure { log_odds: -rival.cost, territory: difference.sites.clone(), changes })
        };
        (old.states.len() == self.0.units().len()).then_some(())?;
        let leader = frame.states.iter().zip(&frame.logs).enumerate();
        Some(Rivalry {
            log_weight: -(frame.total as f64) / 2f64.powi(64),
            leader: leader
                .map(|(unit, (&state, log))| own(unit, state, log))
                .collect::<Option<_>>()?,
            rivals: frame.rivals.iter().map(departure).collect::<Option<_>>()?,
        })
    }

    fn listed(
        &self,
        states: &[layout::States],
        old: &layout::Kept,
        headline: Option<layout::Headline<usize>>,
    ) -> Option<Saved> {
        let mut markings = Vec::new();
        for (own, cost) in &old.markings {
            let shares = states.iter().zip(own).map(|(states, &state)| marking(states, state));
            let mut marking: Vec<_> =
                shares.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
            marking.sort_unstable();
            markings.push((marking, -cost));
        }
        let row = old.row.as_ref().map_or(Some(None), |row| self.row(row).map(Some))?;
        let snapshot = Snapshot::after(self.0, old.step, row.as_ref(), markings.into_iter());
        Some(Saved {
            snapshot: Snapshot { exact: !old.lossy, pruned: share_lost(old.pruned), ..snapshot },
            last: headline.map(|headline| outcome(headline, &old.conflict, old.bounded)),
            ..Saved::default()
        })
    }

    fn search(&self, old: layout::Search) -> Option<Saved> {
        let story = |(state, cost, faults): &(Vec<u16>, f64, layout::Past)| {
            let states = &self.0.encoding().states;
            let mut sizes = states.variables.iter().map(|variable| variable.markings.len());
            let fits = sizes.len() == state.len()
                && state.iter().all(|&value| Some(usize::from(value)) < sizes.next());
            let marking = fits.then(|| states.decode(state))?;
            Some(Story { log_weight: -cost, marking, past: past(faults, Some)? })
        };
        let stories: Vec<Story> = old.origins.iter().map(story).collect::<Option<_>>()?;
        let rows = old.entries.iter().map(|(row, times, _)| Some((self.row(row)?, *times)));
        let snapshot = Snapshot {
            step: old.first,
            belief: Circuit::listing(self.0, stories.into_iter()),
            weights: Weights::BestHistories,
            rows: rows.collect::<Option<_>>()?,
            ..Snapshot::default()
        };
        let (status, faults, names) = old.headline;
        let hazards = self.0.model().hazards.iter().enumerate();
        let hazards = hazards.filter(|(_, hazard)| names.contains(&hazard.name)).map(|(id, _)| id);
        let last = outcome((status, faults, hazards.collect()), &old.conflict, old.bounded);
        Some(Saved { snapshot, last: Some(last), ..Saved::default() })
    }

    fn ranked(&self, bytes: &[u8]) -> Option<Saved> {
        let (model, old): (_, layout::Ranked) = (self.0.model(), read(bytes)?);
        let modes: Vec<_> = model.parts.iter().flat_map(|part| model.children(part.body)).collect();
        let marking = |facts: &layout::Facts| {
            let has = |at: usize| facts.get(at / 64).is_some_and(|word| word >> (at % 64) & 1 == 1);
            let mut marking: Vec<_> =
                (0..modes.len()).filter(|&at| has(at)).map(|at| modes[at]).collect();
            marking.sort_unstable();
            marking
        };
        let story = |facts, cost, faults| {
            let past = past(faults, |mode| modes.get(mode).copied())?;
            Some(Story { log_weight: flat::log_weight(cost), marking: marking(facts), past })
        };
        let (first, (_, taken)) = (old.layers.first()?, old.layers.split_last()?);
        let mut arrivals = Vec::new();
        for (index, arrival) in first.arrivals.iter().enumerate().filter(|_| old.first > 0) {
            let Before::Summary(faults) = &arrival.before else { return None };
            let hidden = first.pasts.iter().filter(|hidden| hidden.0 == index);
            let hidden = hidden.map(|(_, facts, faults)| story(facts, 0, faults));
            arrivals.push((
                story(&arrival.modes, arrival.cost, faults)?,
                hidden.collect::<Option<_>>()?,
            ));
        }
        let row = |layer: &layout::Layer| Some((self.row(&old.rows.get(layer.slot)?.0)?, 1));
        let snapshot = Snapshot {
            step: old.first,
            belief: Circuit::with_failures(self.0, old.first, arrivals.into_iter()),
            weights: Weights::BestHistories,
            rows: taken.iter().map(row).collect::<Option<_>>()?,
            ..Snapshot::default()
        };
        let last = old.last.as_ref().map(|last| {
            let faults = model.faults_in(&marking(&last.leader)).into_vec();
            outcome((0, faults, Vec::new()), &last.conflict, last.hurried)
        });
        Some(Saved { snapshot, last, ..Saved::default() })
    }

    fn row(&self, cells: &layout::Row) -> Option<Row> {
        let mut row = Row::new(self.0.model());
        (cells.len() == row.cells().len()).then_some(())?;
        let filled = cells.iter().enumerate().filter(|(_, cell)| **cell != u16::MAX);
        filled.for_each(|(signal, &value)| row.set(signal, Some(value)));
        self.0.check_row(&row).ok().map(|()| row)
    }
}

fn marking(states: &layout::States, state: usize) -> Option<Marking> {
    let Some(index) = state.checked_sub(1) else { return Some(Marking::new()) };
    Some(Marking::from_slice(states.markings.get(index)?))
}

fn past(old: &layout::Past, location: impl Fn(usize) -> Option<LocationId>) -> Option<Past> {
    old.iter()
        .map(|&(fault, since, until)| Some(Stretch { fault: location(fault)?, since, until }))
        .collect()
}

fn outcome(headline: layout::Headline<usize>, conflict: &[usize], bounded: bool) -> Outcome {
    let (_, mut faults, hazards) = headline;
    faults.sort_unstable();
    let headline = Headline { faults, hazards: hazards.into_iter().map(HazardId).collect() };
    Outcome { conflict: conflict.to_vec(), bounded, headline, ..Outcome::default() }
}
