//! How the readings moved a location's odds.
//!
//! The filter's log odds at the end are those at any earlier step, plus the change at each row
//! since. A row's change is shared out by taking the row with no readings, and putting them back
//! in turn, so the shares add up exactly. Readings that the location cannot affect go back first:
//! a symptom is then weighed with its context known, and the context gets no credit for it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::{Odds, Reading, Role};
use crate::analysis::Replay;
use crate::analysis::logic::Links;
use crate::model::{LocationId, SignalId, SignalKind};
use crate::{Estimator, Result, Tracker};

/// Odds beyond this count as this, since a probability near 1 has few digits left.
const LONGEST_ODDS: f64 = 1e12;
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

impl Claim {
    fn steps(&self) -> RangeInclusive<usize> {
        self.first.unwrap_or(0)..=self.last
    }
}

/// A row whose change is shared out.
#[derive(Clone, Copy)]
struct Telling {
    step: usize,
    /// The least change that is listed.
    least: f64,
    /// The log odds once it is read.
    after: f64,
}

struct Account {
    location: LocationId,
    rows: Vec<Telling>,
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

/// Whether log odds stand for any longer ones too.
pub fn is_capped(log: f64) -> bool {
    log.abs() >= libm::log(LONGEST_ODDS) - 1e-9
}

/// For each claim its odds, and the readings that moved them, most telling first.
pub fn weigh(
    replay: &Replay,
    links: &Links,
    claims: &[Claim],
) -> Result<Vec<(Odds, Vec<Reading>)>> {
    let curves = curves(replay, claims);
    let open = |(claim, curve): (_, &Vec<f64>)| Account::open(replay, links, claim, curve);
    let mut accounts: Vec<_> = claims.iter().zip(&curves).map(open).collect();
    let rows = accounts.iter().flat_map(|account| &account.rows);
    let steps: BTreeSet<usize> = rows.map(|row| row.step).collect();
    let mut outcome = Ok(());
    replay.copies.visit(steps, |step, tracker| {
        if outcome.is_ok() {
            outcome = accounts.iter_mut().try_for_each(|one| one.share_out(replay, tracker, step));
        }
    });
    outcome.map(|()| accounts.into_iter().map(Account::close).collect())
}

/// For each claim, its probability at each of its steps.
fn curves(replay: &Replay, claims: &[Claim]) -> Vec<Vec<f64>> {
    let (mut missing, mut curves) = (BTreeSet::new(), Vec::new());
    for claim in claims {
        let noted = |step| {
            let chance = replay.noted_chance(claim.location, step);
            missing.extend(chance.is_none().then_some(step + 1));
            chance.unwrap_or_default()
        };
        curves.push(claim.steps().map(noted).collect::<Vec<_>>());
    }
    replay.copies.visit(missing, |next, tracker| {
        for (claim, curve) in claims.iter().zip(&mut curves) {
            if claim.steps().contains(&(next - 1)) {
                curve[next - 1 - claim.steps().start()] = tracker.chance(claim.location);
            }
        }
    });
    curves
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
        let row = |step, least| Telling { step, least, after: logs[step - offset] };
        let mut rows: Vec<_> =
            telling.map(|step| row(step, SLIGHT.min(change(step) / 10.0))).collect();
        rows.push(row(first, SLIGHT / 10.0));
        rows.sort_by_key(|row| row.step);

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
    fn share_out(&mut self, replay: &Replay, tracker: &Tracker, step: usize) -> Result<()> {
        let Ok(at) = self.rows.binary_search_by_key(&step, |row| row.step) else { return Ok(()) };
        let (Telling { least, after, .. }, signals) = (self.rows[at], &self.signals);
        let mut whole = replay.recording.row(step);
        let is_read = |&&signal: &&SignalId| replay.cell(step, signal).is_some();
        signals.iter().filter(|it| !is_read(it)).for_each(|&signal| whole.set(signal, None));
        // By how many readings a try puts back, what it gives. Each copies the whole tracker.
        let mut tried = BTreeMap::from([(signals.iter().filter(is_read).count(), after)]);
        // The log odds when only the readings of the first so many signals are put back.
        let mut with = |count: usize| -> Result<(usize, f64)> {
            let log = match tried.entry(signals[..count].iter().filter(is_read).count()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let (mut tracker, mut row) = (tracker.clone(), whole.clone());
                    signals[count..].iter().for_each(|&signal| row.set(signal, None));
                    tracker.step(&row)?;
                    *new.insert(log_odds(tracker.chance(self.location)))
                }
            };
            Ok((count, log))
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
            let (log_odds, capped) = (Some(change), is_capped(from.1) || is_capped(to.1));
            self.readings.push(Reading { log_odds, role: Some(role), capped, ..reading });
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
