//! Dates that give no offset, whose clock may be put forward or back for summer time.
//!
//! Such a date comes in as *wall* seconds: those since 1970 if it were in UTC. With a zone, it is
//! converted. With none it stays so, and is refused where some zone's change would explain a leap.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::HOUR;
use crate::fault::{Fallible, Fault};

/// A gap that differs from the usual one by this much may be a change of the clocks.
const LEAPS: std::ops::Range<f64> = 0.5 * HOUR..2.25 * HOUR;
/// Between rows that are further apart than this, an hour more or less does not stand out.
const MAX_USUAL_GAP: f64 = 1.25 * HOUR;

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
    last: Option<Reading>,
    /// The last two gaps that were not zero.
    gaps: Option<[f64; 2]>,
}

#[derive(Debug, Clone, Copy)]
struct Reading {
    wall: f64,
    seconds: f64,
    /// That of the first entry with this time. If it comes again, the row does.
    series: Option<u64>,
}

impl LocalClock {
    pub fn new(zone: Option<TimeZone>) -> Self {
        Self { zone, ..Self::default() }
    }

    /// Seconds since 1970. Entries must come in the order of their file.
    pub fn seconds(&mut self, wall: f64, series: Option<u64>) -> Fallible<f64> {
        if let Some(last) = self.last.filter(|it| it.wall == wall && it.series != series) {
            return Ok(last.seconds);
        }
        let usual = self.gaps.map_or(0.0, |[a, b]| if a.abs() < b.abs() { a } else { b });
        let seconds = match &self.zone {
            Some(zone) => {
                let expected = self.last.map_or(f64::MIN, |last| last.seconds + usual);
                let [first, second] = instants(zone, wall).ok_or_else(|| {
                    Fault::new("the clocks of this zone skipped that time")
                        .hint("check --time-zone")
                })?;
                // Of an hour that comes twice, the pass that goes on from the rows before.
                if expected > first.midpoint(second) { second } else { first }
            }
            None if self.last.is_some_and(|last| is_change(last.wall, wall, usual)) => {
                return Err(Fault::new("the time leaps just when clocks change for summer time")
                    .hint("name the log's zone, as in --time-zone Europe/Berlin or --time-zone UTC")
                    .fatal());
            }
            None => wall,
        };
        if let Some(gap) = self.last.map(|last| seconds - last.seconds).filter(|&gap| gap != 0.0) {
            self.gaps = Some([self.gaps.map_or(gap, |[_, latest]| latest), gap]);
        }
        self.last = Some(Reading { wall, seconds, series });
        Ok(seconds)
    }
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
