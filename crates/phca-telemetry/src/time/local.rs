//! Stamps that give no offset, whose clock may be put forward or back for summer time.
//!
//! Such a stamp comes in as *wall* seconds: those since 1970 if it were in UTC. With a zone, it is
//! converted. With none it stays so, and is refused where some zone's change could alter a gap.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{DAY, HOUR};
use crate::fault::{Fallible, Fault};

/// A gap that differs from the usual one by this much may be a change of the clocks.
const LEAPS: Range<f64> = 0.5 * HOUR..2.25 * HOUR;
/// Between rows that are further apart than this, an hour more or less does not stand out.
const MAX_USUAL_GAP: f64 = 1.5 * HOUR;
/// Under a longer period, an hour moves no sample to another step than the nearest.
const MAX_PERIOD: f64 = 2.0 * HOUR;
/// The times of day at which clocks show the first time after a change.
const NIGHT: Range<f64> = 0.0..4.5 * HOUR;

const NAME_THE_ZONE: &str =
    "name the log's zone, as in --time-zone Europe/Berlin or --time-zone UTC";

static ZONES: LazyLock<Vec<TimeZone>> = LazyLock::new(|| {
    jiff::tz::db().available().filter_map(|name| TimeZone::get(name.as_str()).ok()).collect()
});

/// The zone that `--time-zone` names.
pub(super) fn named(name: &str) -> Fallible<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        Fault::new(format!("there is no time zone called {}", crate::names::quoted(name)))
            .hint("give --time-zone a name such as Europe/Berlin, America/Chicago or UTC")
    })
}

#[derive(Debug, Clone, Default)]
pub(super) struct LocalClock {
    zone: Option<TimeZone>,
    /// The stamps in the order of their file.
    read: Pace,
    /// The last stamp, and the series of its first entry. If that comes again, the row does.
    last: (f64, Option<u64>),
    /// Whether a log that starts in the hour that comes twice starts in its second pass.
    pub starts_late: bool,
    /// Whether it started in that hour, and has not yet shown in which pass.
    pub is_unsure: bool,
    /// Whether it has read a date that may be in any zone.
    pub is_adrift: bool,
    /// For stamps with no year: when the clocks changed, and what is added from then on.
    shifts: Vec<(f64, f64)>,
    /// The stamps that were kept, in order of time.
    kept: Pace,
    /// The hours that each zone skips or repeats at its first change after the log's start.
    changes: Option<Vec<Change>>,
}

/// What the clocks show just before a change, and just after it.
type Change = (f64, f64);

#[derive(Debug, Clone, Default)]
struct Pace {
    first: Option<f64>,
    last: Option<f64>,
    /// The last two gaps that were not zero.
    gaps: Option<[f64; 2]>,
}

impl Pace {
    fn usual(&self) -> f64 {
        self.gaps.map_or(0.0, |[a, b]| if a.abs() < b.abs() { a } else { b })
    }

    fn take(&mut self, time: f64) {
        self.first.get_or_insert(time);
        if let Some(gap) = self.last.replace(time).map(|last| time - last).filter(|&it| it != 0.0) {
            self.gaps = Some([self.gaps.map_or(gap, |[_, latest]| latest), gap]);
        }
    }
}

impl LocalClock {
    pub fn new(zone: Option<TimeZone>) -> Self {
        Self { zone, ..Self::default() }
    }

    /// A stamp's seconds. Entries must come in the order of their file.
    pub fn seconds(&mut self, wall: f64, has_year: bool, series: Option<u64>) -> Fallible<f64> {
        if let Some(last) = self.read.last.filter(|_| self.last.0 == wall && self.last.1 != series)
        {
            return Ok(last);
        }
        let seconds = match &self.zone {
            _ if !has_year => self.undated(wall)?,
            Some(zone) => {
                let skipped = || Fault::new("the clocks of this zone skipped that time");
                let passes =
                    instants(zone, wall).ok_or_else(|| skipped().hint("check --time-zone"));
                self.choose(passes?)?
            }
            None if self.read.last.is_some_and(|last| is_change(last, wall, self.read.usual())) => {
                return Err(leap());
            }
            None => wall,
        };
        self.is_adrift = has_year && self.zone.is_none();
        self.read.take(seconds);
        self.last = (wall, series);
        Ok(seconds)
    }

    /// Of an hour that comes twice, the pass that goes on from the rows before.
    fn choose(&mut self, [first, second]: [f64; 2]) -> Fallible<f64> {
        let Some(last) = self.read.last else {
            self.is_unsure = first != second && !self.starts_late;
            return Ok(if self.starts_late { second } else { first });
        };
        let usual = self.read.usual();
        let seconds = if last + usual > first.midpoint(second) { second } else { first };
        let (gap, if_late) = (seconds - last, seconds - last - HOUR);
        let fits = |gap: f64| (gap - usual).abs() < LEAPS.start;
        if self.is_unsure && !fits(gap) && fits(if_late) && if_late * usual.signum() > 0.0 {
            let cause = "the log began in the second pass of the hour that comes twice";
            return Err(Fault::new(cause).hint("read it from a file, or export offsets").fatal());
        }
        self.is_unsure &= seconds != second;
        Ok(seconds)
    }

    /// With no year to look up, a change shows only as a leap of one hour, on the hour, at night.
    fn undated(&mut self, wall: f64) -> Fallible<f64> {
        let (usual, shift) = (self.read.usual(), self.shifts.last().map_or(0.0, |it| it.1));
        let surprise = self.read.last.map_or(0.0, |last| wall + shift - last - usual);
        let is_change = usual.abs() <= MAX_USUAL_GAP
            && (surprise.abs() - HOUR).abs() < usual.abs().min(HOUR / 4.0)
            && (wall - (wall / HOUR).round() * HOUR).abs() <= 2.0 * usual.abs()
            && NIGHT.contains(&wall.rem_euclid(DAY));
        let has_changes = |zone: &TimeZone| zone.following(Timestamp::UNIX_EPOCH).next().is_some();
        match &self.zone {
            None if is_change => Err(leap()),
            Some(zone) if is_change && has_changes(zone) => {
                let shift = shift - HOUR.copysign(surprise);
                self.shifts.push((wall + shift, shift));
                Ok(wall + shift)
            }
            _ => Ok(wall + shift),
        }
    }

    /// What a clock with no year showed at a time.
    pub fn shown(&self, seconds: f64) -> f64 {
        seconds - self.shifts.iter().rfind(|it| it.0 <= seconds).map_or(0.0, |it| it.1)
    }

    /// Refuses a break during which clocks changed. It is given the rows that are kept, in order,
    /// so a stray stamp makes no break. One over `longest` is refused for its length.
    pub fn check_break(&mut self, time: f64, period: f64, longest: f64) -> Fallible<()> {
        let (start, last) = (self.kept.first.unwrap_or(time), self.kept.last.unwrap_or(time));
        let is_odd = (LEAPS.start..=longest).contains(&(time - last))
            && (time - last - self.kept.usual()).abs() >= LEAPS.start;
        self.kept.take(time);
        if is_odd && self.is_adrift && period <= MAX_PERIOD {
            // A log that has passed one of a zone's changes with no leap is not in that zone.
            let first_changes = || ZONES.iter().filter_map(|it| next_change(it, start)).collect();
            let changes = self.changes.get_or_insert_with(first_changes);
            if changes.iter().any(|&(before, after)| last < before && time >= after) {
                let cause = "some zones changed their clocks in the break before this row";
                return Err(Fault::new(cause).hint(NAME_THE_ZONE));
            }
            changes.retain(|&(before, _)| time < before);
        }
        Ok(())
    }
}

fn leap() -> Fault {
    Fault::new("the time leaps just when clocks change for summer time").hint(NAME_THE_ZONE).fatal()
}

fn next_change(zone: &TimeZone, wall: f64) -> Option<Change> {
    let start = instants(zone, wall).map_or(wall, |[first, _]| first);
    let start = Timestamp::from_second(start as i64).ok()?;
    let (before, change) = (zone.to_offset(start), zone.following(start).next()?);
    let shown =
        |offset: Offset| (change.timestamp().as_second() + i64::from(offset.seconds())) as f64;
    (change.offset() != before).then(|| (shown(before), shown(change.offset())))
}

/// The first and last instants at which a zone's clocks show a time. `None` if they skip it.
fn instants(zone: &TimeZone, wall: f64) -> Option<[f64; 2]> {
    let civil = Offset::UTC.to_datetime(Timestamp::from_second(wall.floor() as i64).ok()?);
    let offsets = match zone.to_ambiguous_timestamp(civil).offset() {
        AmbiguousOffset::Unambiguous { offset } => [offset; 2],
        AmbiguousOffset::Fold { before, after } => [before, after],
        AmbiguousOffset::Gap { .. } => return None,
    };
    Some(offsets.map(|offset| wall - f64::from(offset.seconds())))
}

/// Whether a gap is odd, and would be nearer the usual one in some zone.
fn is_change(from: f64, to: f64, usual: f64) -> bool {
    let surprise = |from: f64, to: f64| (to - from - usual).abs();
    let explains = |zone: &TimeZone| {
        let is_nearer = |a, b| surprise(a, b) < surprise(from, to) - 1.0;
        instants(zone, from)
            .zip(instants(zone, to))
            .is_some_and(|(from, to)| from.iter().any(|&a| to.iter().any(|&b| is_nearer(a, b))))
    };
    usual.abs() <= MAX_USUAL_GAP
        && LEAPS.contains(&surprise(from, to))
        && ZONES.iter().any(explains)
}
