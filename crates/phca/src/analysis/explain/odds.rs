//! How the readings moved a location's odds.
//!
//! The filter's log odds at the end are those at any earlier step, plus the change at each row
//! since. A row's change is shared out by taking the row with no readings, and putting them back
//! in turn, so the shares add up exactly. Readings that the location cannot affect go back first:
//! a symptom is then weighed with its context known, and the context gets no credit for it.

use std::collections::BTreeSet;

use super::{Odds, Reading, Role};
use crate::analysis::Replay;
use crate::analysis::logic::Links;
use crate::model::{LocationId, SignalId, SignalKind};
use crate::{Estimator, Result, Row, Tracker};

/// Odds beyond this count as this, since a probability near 1 has few digits left.
pub const LONGEST_ODDS: f64 = 1e12;
/// A change in log odds that is too small to list, unless the row's whole change is small too.
const SLIGHT: f64 = 0.05;
/// For each claim, the rows that are shared out number this over the plan's nodes, within bounds.
const WORK: usize = 20_000;
const LEAST_ROWS: usize = 8;

/// The probability of a location at a step, which is to be accounted for.
pub struct Claim {
    pub location: LocationId,
    /// The first step of the account. Left out, it follows the step at which the odds were highest.
    pub first: Option<usize>,
    pub last: usize,
}

struct Account {
    location: LocationId,
    /// The rows to share out, each with the least change that is listed.
    rows: Vec<(usize, f64)>,
    /// Every reading, those that the location can affect last; and where those begin.
    signals: Vec<SignalId>,
    affected: usize,
    odds: Odds,
    readings: Vec<Reading>,
}

fn log_odds(probability: f64) -> f64 {
    let probability = probability.clamp(0.0, 1.0);
    libm::log((probability / (1.0 - probability)).clamp(1.0 / LONGEST_ODDS, LONGEST_ODDS))
}

/// For each claim its odds, and the readings that moved them, most telling first.
pub fn weigh(
    replay: &Replay,
    links: &Links,
    claims: &[Claim],
) -> Result<Vec<(Odds, Vec<Reading>)>> {
    let Some(end) = claims.iter().map(|claim| claim.last + 1).max() else { return Ok(Vec::new()) };
    let start = Tracker::new(replay.plan, replay.options.clone())?;
    let (mut tracker, mut curves) = (start.clone(), vec![Vec::new(); claims.len()]);
    replay.recording.replay(0..end, |step, row| {
        tracker.step(row)?;
        for (claim, curve) in claims.iter().zip(&mut curves) {
            if (claim.first.unwrap_or(0)..=claim.last).contains(&step) {
                curve.push(tracker.chance(claim.location));
            }
        }
        Ok(())
    })?;
    let open = |(claim, curve): (_, &Vec<f64>)| Account::open(replay, links, claim, curve);
    let mut accounts: Vec<_> = claims.iter().zip(&curves).map(open).collect();
    let steps = accounts.iter().flat_map(|account| &account.rows).map(|(step, _)| step + 1);
    tracker = start;
    replay.recording.replay(0..steps.max().unwrap_or(0), |step, row| {
        for account in &mut accounts {
            account.share_out(replay, &tracker, step, row)?;
        }
        tracker.step(row).map(drop)
    })?;
    Ok(accounts.into_iter().map(Account::close).collect())
}

impl Account {
    /// `curve` has the probability at each step up to the claim's last.
    fn open(replay: &Replay, links: &Links, claim: &Claim, curve: &[f64]) -> Self {
        let (model, offset) = (replay.plan.model(), claim.last + 1 - curve.len());
        let logs: Vec<f64> = curve.iter().copied().map(log_odds).collect();
        let first = claim.first.unwrap_or_else(|| {
            let peak = logs.iter().copied().fold(f64::MIN, f64::max);
            let high = logs.iter().rposition(|&log| log >= peak - SLIGHT);
            high.map_or(0, |step| step + 1).min(claim.last)
        });
        let change = |step: usize| (logs[step - offset] - logs[step - offset - 1]).abs();
        let mut later: Vec<usize> = (first + 1..=claim.last).collect();
        later.sort_by(|&a, &b| change(b).total_cmp(&change(a)));
        let mut left: f64 = later.iter().copied().map(change).sum();
        later.truncate((WORK / replay.plan.network().nodes.len().max(1)).max(LEAST_ROWS));
        let telling = later.into_iter().take_while(|&step| {
            left -= change(step);
            left + change(step) > SLIGHT
        });
        let mut rows: Vec<_> =
            telling.map(|step| (step, SLIGHT.min(change(step) / 10.0))).collect();
        rows.push((first, SLIGHT / 10.0));
        rows.sort_by_key(|(step, _)| *step);

        let effects = links.effects(links.readers(claim.location), true);
        let mechanisms = effects.iter().filter_map(|&node| links.mechanism(node));
        // A constraint that produces nothing bears on all that it reads.
        let touched =
            mechanisms.flat_map(|m| if m.outputs.is_empty() { &m.inputs } else { &m.outputs });
        let touched: BTreeSet<_> = touched.collect();
        let is_read = |&id: &SignalId| matches!(model.signals[id].kind, SignalKind::Reading { .. });
        let is_affected = |&id: &SignalId| touched.contains(&model.signals[id].variable);
        let mut signals: Vec<_> = (0..model.signals.len()).filter(is_read).collect();
        signals.sort_by_key(is_affected);
        let affected = signals.partition_point(|id| !is_affected(id));
        let odds = Odds {
            first_step: first,
            last_step: claim.last,
            before: 0.0,
            rest: 0.0,
            after: logs[logs.len() - 1],
            probability: curve[curve.len() - 1].clamp(0.0, 1.0),
        };
        Self { location: claim.location, rows, signals, affected, odds, readings: Vec::new() }
    }

    /// Shares out a row's change, if it is one of those chosen. `tracker` stands before the row.
    fn share_out(
        &mut self,
        replay: &Replay,
        tracker: &Tracker,
        step: usize,
        row: &Row,
    ) -> Result<()> {
        let Ok(at) = self.rows.binary_search_by_key(&step, |(step, _)| *step) else {
            return Ok(());
        };
        let (signals, least, location) = (&self.signals, self.rows[at].1, self.location);
        // The log odds when only the first so many readings are put back.
        let with = |count: usize| -> Result<(usize, f64)> {
            let (mut tracker, mut row) = (tracker.clone(), row.clone());
            for (index, &signal) in signals.iter().enumerate() {
                if index >= count || replay.cell(step, signal).is_none() {
                    row.set(signal, None);
                }
            }
            tracker.step(&row)?;
            Ok((count, log_odds(tracker.chance(location))))
        };
        let (none, context, all) = (with(0)?, with(self.affected)?, with(signals.len())?);
        if step == self.odds.first_step {
            self.odds.before = none.1;
        }
        // Few of a row's readings matter, so they are found by halving.
        let mut spans = vec![(context, all), (none, context)];
        while let Some((from, to)) = spans.pop() {
            let change = to.1 - from.1;
            if from.0 == to.0 || change.abs() < least {
                continue;
            } else if to.0 - from.0 > 1 {
                let middle = with((from.0 + to.0) / 2)?;
                spans.extend([(middle, to), (from, middle)]);
                continue;
            }
            let role = match (change > 0.0, from.0 >= self.affected) {
                (true, true) => Role::Symptom,
                (true, false) => Role::Context,
                (false, _) => Role::Against,
            };
            let reading = replay.reading((step, signals[from.0]), &[]);
            self.readings.push(Reading { log_odds: Some(change), role: Some(role), ..reading });
        }
        Ok(())
    }

    fn close(self) -> (Odds, Vec<Reading>) {
        let Self { odds, mut readings, .. } = self;
        let change = |reading: &Reading| reading.log_odds.unwrap_or_default();
        readings.sort_by(|a, b| change(b).abs().total_cmp(&change(a).abs()));
        let rest = odds.after - odds.before - readings.iter().map(change).sum::<f64>();
        (Odds { rest, ..odds }, readings)
    }
}

/// Gives weighed readings the values that an argument expected in their place, and says how many
/// of the argument's readings are among them.
pub fn add_expected(replay: &Replay, weighed: &mut [Reading], argued: &[Reading]) -> usize {
    let mut shared = 0;
    for reading in weighed {
        let is_same =
            |other: &&Reading| (other.step, &other.signal) == (reading.step, &reading.signal);
        if let Some(other) = argued.iter().find(is_same) {
            reading.expected.clone_from(&other.expected);
            shared += 1;
        }
        // The cases that were expected of a number at one step serve for its others too.
        let mut alike =
            argued.iter().filter(|it| it.signal == reading.signal && !it.cases.is_empty());
        if let Some(other) = alike.clone().find(is_same).or_else(|| alike.next())
            && let Some(signal) = replay.plan.model().signal(&reading.signal)
        {
            let Reading { expected, ranges, .. } =
                replay.reading((reading.step, signal), &other.cases);
            (reading.expected, reading.ranges) = (expected, ranges);
        }
    }
    shared
}
