//! The other columns that belong with the time: the rest of its stamp, its copies, and other times.

use super::column::{Join, TimeColumn};
use super::digits::Digits;
use super::evidence::{Evidence, is_since_1970};
use super::headings::{self, Grounds, unit_in};
use super::units::SINCE_1970;
use super::{Kind, calendar, rough_seconds};
use crate::TimeUnit;
use crate::fault::{Fallible, Fault};
use crate::names::{listed, quoted, words};
use crate::record::Record;

/// How far apart the columns of one time may be, which keeps the search in a wide table short.
pub(crate) const NEAR: usize = 8;
const MILLISECONDS: [&str; 7] =
    ["millitm", "ms", "msec", "milli", "millis", "millisecond", "milliseconds"];

impl Evidence<'_> {
    /// The unit in which plain numbers keep pace with another column of times.
    pub(super) fn unit_by_others(&self, time: &TimeColumn) -> Option<TimeUnit> {
        let ([own], [first, _, _, .., last], true) = (&time.columns[..], self.rows, self.timed)
        else {
            return None;
        };
        let start = rough_seconds(first.cell(*own)).filter(|&start| !is_since_1970(start))?;
        let count = |row: &Record| Some(rough_seconds(row.cell(*own))? - start);
        let unit = |other: usize| {
            let (start, name) = (rough_seconds(first.cell(other))?, &self.names[other]);
            let scale = match self.kind(other) {
                Kind::Date | Kind::Clock | Kind::Duration => TimeUnit::S,
                _ if !TimeColumn::is_hinted(name) => return None,
                _ => unit_in(name).or(SINCE_1970.contains(&start).then_some(TimeUnit::S))?,
            };
            let seconds =
                |row: &Record| Some(scale.seconds(rough_seconds(row.cell(other))? - start));
            let span = seconds(last)?;
            // Every row must agree, or a column of latencies could do so by chance.
            let agrees = |unit: TimeUnit, row: &Record| {
                let both = count(row).zip(seconds(row));
                both.is_some_and(|(ours, theirs)| {
                    (unit.seconds(ours) - theirs).abs() < 0.1 * span.abs()
                })
            };
            let fits = |unit: &TimeUnit| self.rows.iter().all(|row| agrees(*unit, row));
            TimeUnit::ALL.into_iter().find(fits)
        };
        let near = own.saturating_sub(NEAR)..self.names.len().min(own + NEAR + 1);
        let mut others = near.filter(|other| other != own && !self.taken.contains(other));
        (self.kind(*own) == Kind::Number).then(|| others.find_map(unit))?
    }

    /// Where a time stands before each signal, as in `t,volts,t,amps`, that of the signals read.
    pub(super) fn of_the_signals(&self, time: TimeColumn) -> TimeColumn {
        let ([column], None, true) = (&time.columns[..], self.wanted, self.timed) else {
            return time;
        };
        let stem = |at: usize| {
            let (mut own, next) = (words(&self.names[at]), words(self.names.get(at + 1)?));
            let is_apart = Grounds::of(&self.names[at + 1], None) == Grounds::None;
            own.iter_mut().for_each(|word| word.retain(|c| !c.is_ascii_digit()));
            own.retain(|word| !word.is_empty() && !next.iter().any(|it| it.starts_with(&**word)));
            Some(own).filter(|own| is_apart && !own.is_empty() && !self.taken.contains(&at))
        };
        let Some(ours) = stem(*column) else { return time };
        let times: Vec<_> =
            (0..self.names.len()).filter(|&at| stem(at).as_ref() == Some(&ours)).collect();
        let before = |&signal: &usize| *times.iter().rfind(|&&at| at < signal).unwrap_or(column);
        let mut owners: Vec<_> = self.taken.iter().map(before).collect();
        owners.dedup();
        match owners.split_first() {
            Some((first, twins)) if first == column => TimeColumn { twins: twins.into(), ..time },
            Some((&first, twins)) => {
                let time = TimeColumn::new(self.names, vec![first], Join::Words);
                TimeColumn { twins: twins.into(), ..time }
            }
            None => time,
        }
    }

    /// Joins the columns after a time of day that give its AM or PM, and its milliseconds.
    pub(super) fn with_details(&self, mut time: TimeColumn) -> TimeColumn {
        let last = time.columns[time.columns.len() - 1];
        let all = |column: usize, fits: &dyn Fn(&str) -> bool| {
            self.rows.iter().all(|row| fits(&row.cell(column).text())) && !self.rows.is_empty()
        };
        let is_whole = matches!(time.join, Join::Calendar(date) if time.columns.len() > date + 1)
            || all(last, &|it| it.matches(':').count() == 2 && !it.contains(['+', 'Z']));
        let has_fraction =
            |it: &str| it.rsplit(':').next().is_some_and(|it| it.contains(['.', ',']));
        for next in (last + 1..self.names.len()).take(2).filter(|it| !self.taken.contains(it)) {
            if !is_whole {
                break;
            } else if all(next, &|it| ["am", "pm"].contains(&&*it.to_lowercase())) {
                time.columns.push(next);
            } else if MILLISECONDS.contains(&&*self.names[next].to_lowercase())
                && all(next, &|it| it.parse().is_ok_and(|count: u16| count < 1000))
                && all(last, &|it| !has_fraction(it))
                && next == time.used().max().unwrap_or(last) + 1
            {
                time.milliseconds = Some(next);
            }
        }
        time
    }

    /// The two columns that `--time-column date,clock` names.
    pub(super) fn pair(&self, wanted: &str) -> Fallible<TimeColumn> {
        let columns: Option<Vec<_>> =
            wanted.split(',').map(|name| self.position(name.trim())).collect();
        let Some(&[first, second]) = columns.as_deref() else {
            let cause = format!("there is no time column called {}", quoted(wanted));
            return Err(Fault::new(cause).hint(format!("the log has {}", listed(self.names, 12))));
        };
        let unit = unit_in(&self.names[second]).filter(|_| self.kind(first) == Kind::Number);
        let join = match self.has_digit_clock(first, second) {
            true => Join::Digits,
            false => unit.map_or(Join::Words, Join::Fraction),
        };
        let time = TimeColumn::new(self.names, vec![first, second], join);
        Ok(TimeColumn { is_certain: true, ..time })
    }

    /// A column, joined to any other that holds the rest of its time.
    pub(super) fn with_partner(&self, column: usize) -> TimeColumn {
        let near = column.saturating_sub(NEAR)..self.names.len().min(column + NEAR + 1);
        let mut others = near.filter(|other| !self.taken.contains(other));
        let nearest = |kind| {
            others.clone().filter(|&it| self.kind(it) == kind).min_by_key(|it| it.abs_diff(column))
        };
        let partner = match self.kind(column) {
            Kind::Day => nearest(Kind::Clock).map(|clock| (vec![column, clock], Join::Words)),
            Kind::Clock => nearest(Kind::Day).map(|day| (vec![day, column], Join::Words)),
            Kind::Number => others.find_map(|other| self.numeric_pair(column, other)),
            _ => None,
        };
        if partner.is_none()
            && self.kind(column) == Kind::Clock
            && let (date, _) = calendar::fields(self.names)
            && !date.is_empty()
        {
            return TimeColumn::of_fields(self.names, date, vec![column]);
        }
        let (mut columns, join) = partner.unwrap_or((vec![column], Join::Words));
        // A date that stands only in each day's first row adds nothing to the clock.
        let lacks_date = |row: &Record| matches!(columns[..], [day, clock] if row.cell(day).is_blank() && !row.cell(clock).is_blank());
        if join == Join::Words && self.rows.iter().any(lacks_date) {
            columns.remove(0);
        }
        TimeColumn::new(self.names, columns, join)
    }

    /// Seconds and their fraction, or a time of day and its date that are both all digits.
    fn numeric_pair(&self, column: usize, other: usize) -> Option<(Vec<usize>, Join)> {
        let is_date = self.names[other].eq_ignore_ascii_case("date")
            && TimeColumn::is_hinted(&self.names[column]);
        if is_date && self.has_digit_clock(other, column) {
            return Some((vec![other, column], Join::Digits));
        }
        let unit = headings::fraction(&self.names[column], &self.names[other])?;
        let fits = self.numbers(column).iter().all(|number| number.fract() == 0.0)
            && self.numbers(other).iter().all(|&number| unit.seconds(number) < 1.0);
        fits.then(|| (vec![column, other], Join::Fraction(unit)))
    }

    /// Whether one column holds dates of eight digits, and the other may hold their times of day.
    fn has_digit_clock(&self, date: usize, clock: usize) -> bool {
        let stamp = |row: &Record| format!("{} {}", row.cell(date).text(), row.cell(clock).text());
        unit_in(&self.names[clock]).is_none()
            && Digits::may_be_clock(&self.rows.iter().map(stamp).collect::<Vec<_>>())
    }

    /// A time of day whose fields have a column each, with its date. `named` is a column that has
    /// a usual name for the time, which stands unless it is a date that lacks its clock.
    pub(super) fn calendar(&self, named: Option<usize>) -> Option<TimeColumn> {
        let (fields, clock) = calendar::fields(self.names);
        let repeats = |at: usize| self.rows.windows(2).any(|it| it[0].cell(at) == it[1].cell(at));
        let lacks_clock = |&at: &usize| {
            self.kind(at) == Kind::Day && self.with_partner(at).columns.len() == 1 && repeats(at)
        };
        let date = match named {
            Some(column) => vec![Some(column).filter(lacks_clock)?],
            None => fields,
        };
        let is_hour = |number: &f64| number.fract() == 0.0 && (0.0..=24.0).contains(number);
        let is_enough = clock.len() == 3 || !date.is_empty() && !clock.is_empty();
        // An hour alone may be worked out from a finer time that stands beside it.
        let is_only = || {
            self.numbers(clock[0]).iter().all(is_hour)
                && !self.rows.windows(2).any(|it| it[0].cell(clock[0]) == it[1].cell(clock[0]))
        };
        (is_enough && (clock.len() > 1 || is_only()))
            .then(|| TimeColumn::of_fields(self.names, date, clock))
    }

    fn position(&self, wanted: &str) -> Option<usize> {
        self.names.iter().position(|name| name.eq_ignore_ascii_case(wanted))
    }
}
