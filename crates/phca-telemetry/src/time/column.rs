//! The columns that hold a table's time.

use jiff::tz::Offset;

use super::dates;
use super::headings::{Grounds, unit_in, zone_in};
use crate::TimeUnit;
use crate::entry::{Entry, Written};
use crate::record::{Cell, Record};

pub(super) const WINCC_TIME: &str = "Time_ms";

/// How several columns make one time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Join {
    /// As text, with a space between them.
    Words,
    /// Whole seconds, then their fraction in this unit.
    Fraction(TimeUnit),
    Calendar,
    /// A date of eight digits, a space, and a number that may be a time of day.
    Digits,
}

#[derive(Debug, Clone)]
pub(crate) struct TimeColumn {
    pub name: String,
    pub columns: Vec<usize>,
    pub(super) join: Join,
    /// What its heading, or a row under that, says.
    pub unit: Option<TimeUnit>,
    pub(super) zone: Option<Offset>,
    /// Whether it is WinCC's `Time_ms`, which counts millionths of a spreadsheet's day.
    pub(super) is_wincc: bool,
    /// Whether it is called `time`, or was asked for.
    pub is_certain: bool,
}

impl TimeColumn {
    pub(super) fn new(names: &[String], columns: Vec<usize>, join: Join) -> Self {
        let name =
            columns.iter().map(|&column| names[column].as_str()).collect::<Vec<_>>().join(",");
        let is_wincc = name == WINCC_TIME && names.iter().any(|name| name == "TimeString");
        let (unit, zone) = (unit_in(&name).filter(|_| !is_wincc), zone_in(&name));
        Self { name, columns, join, unit, zone, is_wincc, is_certain: false }
    }

    /// A time that a format keeps apart from its columns.
    #[cfg(any(feature = "mcap", feature = "ulog"))]
    pub fn own(name: &str, unit: Option<TimeUnit>) -> Self {
        Self { name: name.to_owned(), unit, ..Self::new(&[], Vec::new(), Join::Words) }
    }

    /// Whether a name alone makes its column the time.
    pub fn is_named(name: &str, wanted: Option<&str>) -> bool {
        let is_half = |wanted: &str| wanted.split(',').any(|half| half.trim() == name);
        Grounds::of(name, wanted).is_enough() || wanted.is_some_and(is_half)
    }

    /// Whether a name suggests the time, or a part of it.
    pub fn is_hinted(name: &str) -> bool {
        Grounds::of(name, None) != Grounds::None
    }

    /// Puts a record's time in an entry, as it is written.
    #[inline]
    pub fn read(&self, record: &Record, entry: &mut Entry) {
        let text = &mut entry.stamp.time;
        entry.written = match self.columns[..] {
            [column] => match record.cell(column) {
                Cell::Number(number) => Written::Number(number),
                Cell::Date(seconds) => Written::Date(seconds),
                Cell::Seconds(seconds) => Written::Seconds(seconds),
                cell => {
                    text.push_str(&cell.text());
                    Written::Text
                }
            },
            _ => self.joined(record, text),
        };
    }

    fn joined(&self, record: &Record, text: &mut String) -> Written {
        let cells: Vec<_> = self.columns.iter().map(|&column| record.cell(column)).collect();
        let number = |cell: &Cell| fast_float2::parse::<f64, _>(&*cell.text()).ok();
        match (self.join, &cells[..]) {
            (_, &[Cell::Date(day), rest]) => {
                let rest = if let Cell::Seconds(rest) = rest {
                    Some(rest)
                } else {
                    dates::clock(&rest.text())
                };
                return rest.map_or(Written::Text, |rest| Written::Date(day + rest));
            }
            (Join::Fraction(unit), [whole, part]) => {
                if let Some((whole, part)) = number(whole).zip(number(part)) {
                    return Written::Seconds(whole + unit.seconds(part));
                }
            }
            _ => {}
        }
        let between = if self.join == Join::Calendar { "-- ::" } else { " " };
        for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_blank()) {
            text.extend(index.checked_sub(1).and_then(|gap| between.chars().nth(gap)));
            text.push_str(&cell.text());
        }
        Written::Text
    }
}
