//! A log's time: which column holds it, and how its stamps become seconds.
//!
//! [`Evidence::time`] picks the column, and [`Scale::judge`] the unit or the date's format.
//! Both go by a log's first rows, and refuse where two readings would give different steps.
//!
//! | job | files |
//! |---|---|
//! | Find the column | `evidence`, `headings`, `partners`, `calendar`, `column` |
//! | Choose how it is read | `judge`, `units`, `digits` |
//! | Turn each stamp into seconds | `scale`, `dates`, `clocks`, `cycles`, `local` |

mod calendar;
mod clocks;
mod column;
mod cycles;
mod dates;
mod digits;
mod evidence;
mod headings;
mod judge;
mod local;
mod partners;
mod scale;
mod units;

pub(crate) use column::TimeColumn;
pub(crate) use evidence::Evidence;
pub(crate) use headings::{unit_in, unit_in_title};
pub(crate) use judge::{Doubt, HEAD};
pub(crate) use partners::NEAR;
pub(crate) use scale::Scale;

use jiff::tz::Offset;

use crate::number::DecimalMark;
use crate::record::Cell;
use clocks::Face;

const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;

/// What a cell looks like, before anything is known of its column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Blank,
    Word,
    /// Text with several digits, which may be a time in a form that is not known.
    Code,
    Duration,
    Clock,
    /// A date with no time of day.
    Day,
    Date,
    Number,
}

impl Kind {
    pub fn of(cell: Cell) -> Self {
        let text = match cell {
            Cell::Number(_) => return Self::Number,
            Cell::Date(seconds) if seconds % DAY == 0.0 => return Self::Day,
            Cell::Date(_) => return Self::Date,
            Cell::Seconds(_) => return Self::Duration,
            Cell::Bool(_) | Cell::Text(_) => cell.text(),
        };
        match text.bytes().filter(u8::is_ascii_digit).count() {
            _ if text.is_empty() => Self::Blank,
            0 => Self::Word,
            _ if number(&text).is_some() => Self::Number,
            _ if Face::of(&text).is_some() => Self::Clock,
            digits => match dates::any_date(&text) {
                Some(moment) if moment.time.is_some() => Self::Date,
                Some(_) => Self::Day,
                None if clocks::duration(&text).is_some() => Self::Duration,
                None if digits > 3 => Self::Code,
                None => Self::Word,
            },
        }
    }

    /// The kind of most of a column's first cells.
    fn of_most<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let kinds: Vec<_> =
            cells.map(Self::of).filter(|&kind| kind != Self::Blank).take(7).collect();
        let count = |kind: &Self| kinds.iter().filter(|&other| other == kind).count();
        match kinds.iter().copied().max_by_key(|kind| (count(kind), *kind)) {
            // Spreadsheets leave the clock off at midnight.
            Some(Self::Day) if kinds.contains(&Self::Date) => Self::Date,
            kind => kind.unwrap_or(Self::Blank),
        }
    }

    /// Whether it is a number or a time, as no heading is.
    pub fn is_data(self) -> bool {
        self >= Self::Duration
    }
}

/// A stamp that is a plain number, with either decimal mark.
#[inline]
fn number(text: &str) -> Option<f64> {
    let comma = || DecimalMark::LikelyComma.parse(text).ok().flatten();
    let is_grouped = || !text.contains([':', '/']) && text.matches('.').count() < 2;
    let number = fast_float2::parse(text).ok().or_else(|| is_grouped().then(comma)?);
    number.filter(|number: &f64| number.is_finite())
}

/// A cell's time by any reading, which is enough to see whether a column moves.
fn rough_seconds(cell: Cell) -> Option<f64> {
    if let Cell::Number(number) | Cell::Date(number) | Cell::Seconds(number) = cell {
        return Some(number);
    }
    let text = cell.text();
    let date = || dates::any_date(&text)?.seconds(Offset::UTC);
    number(&text)
        .or_else(|| Face::of(&text)?.read(&text))
        .or_else(date)
        .or_else(|| clocks::duration(&text))
}

fn widest_gap(times: &[f64]) -> f64 {
    times.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max)
}

/// Seconds in a message, without the noise of binary fractions.
pub(crate) fn shown(seconds: f64) -> f64 {
    format!("{seconds:.8e}").parse().unwrap_or(seconds)
}
