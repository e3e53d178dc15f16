//! The columns that hold a table's time.

use jiff::tz::{Offset, TimeZone};

use super::headings::{Grounds, unit_in, zone_in};
use super::{calendar, clocks, dates};
use crate::TimeUnit;
use crate::clock::rounded;
use crate::entry::{Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::{quoted, words};
use crate::record::{Cell, Record};

pub(super) const WINCC_TIME: &str = "Time_ms";

/// How several columns make one time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Join {
    /// As text, with a space between them.
    Words,
    /// Whole seconds, then their fraction in this unit.
    Fraction(TimeUnit),
    /// So many columns for a date or its fields, and the rest for a time of day or its fields.
    Calendar(usize),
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
    pub zone: Option<Offset>,
    /// The unit that a title line, or another column of times, shows.
    pub implied_unit: Option<TimeUnit>,
    /// Those texts, in lower case.
    pub(super) legend: Vec<String>,
    /// A column of milliseconds that are added to the time of day.
    pub(super) milliseconds: Option<usize>,
    /// The times of other signals, where each has its own. They must agree with it.
    pub(super) twins: Vec<usize>,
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
        let (legend, milliseconds, twins) = (vec![name.to_lowercase()], None, Vec::new());
        Self {
            name,
            columns,
            join,
            unit,
            zone,
            implied_unit: None,
            legend,
            milliseconds,
            twins,
            is_wincc,
            is_certain: false,
        }
    }

    /// The columns of a date or its fields, and those of a time of day or its fields.
    pub(super) fn of_fields(names: &[String], date: Vec<usize>, clock: Vec<usize>) -> Self {
        let join = Join::Calendar(date.len());
        Self { unit: None, ..Self::new(names, [date, clock].concat(), join) }
    }

    /// Takes in a row of units or descriptions.
    pub fn describe(&mut self, row: &Record) {
        let cells = self.columns.iter().map(|&column| row.cell(column).text().to_lowercase());
        self.legend
            .extend(cells.map(|cell| format!("({})", cell.trim_matches(['(', ')', '[', ']']))));
        // A row of descriptions may speak of hours or days too.
        let cell = row.cell(self.columns[0]).text();
        self.unit = self.unit.or_else(|| unit_in(&cell).filter(|_| words(&cell).len() <= 2));
    }

    /// Every column that it reads.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().chain(&self.milliseconds).chain(&self.twins).copied()
    }

    /// Refuses a record in which signals have different times.
    #[inline]
    pub fn check_twins(&self, record: &Record) -> Fallible<()> {
        let differs = |cell: Cell| !cell.is_blank() && cell != record.cell(self.columns[0]);
        let Some(twin) = self.twins.iter().find(|&&twin| differs(record.cell(twin))) else {
            return Ok(());
        };
        let (name, twin) = (quoted(&self.name), twin + 1);
        Err(Fault::new(format!("the time in column {twin} differs from that in {name}"))
            .hint(
                "give each time and its signals a file, or name the time of all with --time-column",
            )
            .fatal())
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

    /// Whether a column could be needed to find the time, or to read it.
    pub fn may_use(name: &str) -> bool {
        Self::is_hinted(name) || calendar::is_field(name)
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
        if let Some(column) = self.milliseconds.filter(|_| !text.is_empty()) {
            let end = text.rfind(|c: char| c.is_ascii_digit()).map_or(0, |at| at + 1);
            text.insert_str(end, &format!(".{:0>3}", record.cell(column).text()));
        }
    }

    fn joined(&self, record: &Record, text: &mut String) -> Written {
        let cells: Vec<_> = self.columns.iter().map(|&column| record.cell(column)).collect();
        let number = |cell: &Cell| fast_float2::parse::<f64, _>(&*cell.text()).ok();
        match (self.join, &cells[..]) {
            (Join::Calendar(fields), _) => {
                // A typed date has no text of its own.
                let day = match cells[0] {
                    Cell::Date(day) => dates::write_date("%F", rounded(day * 1e6), &TimeZone::UTC),
                    _ => None,
                };
                let day = day.as_ref().map(|day| [Cell::Text(day.as_bytes())]);
                let date = day.as_ref().map_or(&cells[..fields], |day| day);
                calendar::write(date, &cells[fields..], text);
                return Written::Text;
            }
            (_, &[Cell::Date(day), rest]) => {
                let rest = if let Cell::Seconds(rest) = rest {
                    Some(rest)
                } else {
                    clocks::clock(&rest.text())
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
        for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_blank()) {
            text.extend([if index > 0 { " " } else { "" }, &cell.text()]);
        }
        Written::Text
    }
}
