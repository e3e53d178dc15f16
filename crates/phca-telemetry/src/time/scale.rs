//! How a column's stamps become seconds, and how a time is written in that column's manner.

use jiff::tz::{Offset, TimeZone};

use super::clocks::{self, Face};
use super::cycles::{self, Count};
use super::dates::{self, Pattern};
use super::digits::Digits;
use super::local::LocalClock;
use super::units::SERIAL_OF_1970;
use super::{DAY, HOUR, number};
use crate::entry::{Context, Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::quoted;
use crate::{DEFAULT_MAX_GAP, TimeUnit};

/// The year in which dates that have none are put: its start and its length.
const YEAR_2001: f64 = 978_307_200.0;
const YEAR: f64 = 365.0 * DAY;

const UTC: &str = "%Y-%m-%dT%H:%M:%S%.fZ";

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Form {
    /// No stamp so far could be read.
    #[default]
    Unknown,
    Number(TimeUnit),
    /// A count of ticks, of which so many make a second.
    Ticks(f64),
    /// A spreadsheet's number of days, times this.
    Serial(f64),
    /// A date that is all digits.
    Digits(Pattern),
    Date(Pattern),
    Clock(Face),
    Duration,
}

#[derive(Debug, Clone)]
pub(crate) struct Scale {
    pub(super) form: Form,
    /// Set if each stamp is a date of eight digits and a number.
    pub(super) digits: Option<Digits>,
    /// The offset of dates that give none, before `local` has its say.
    zone: Offset,
    pub(super) local: Option<LocalClock>,
    /// How dates are written, and in which zone.
    pub(super) manner: (String, TimeZone),
    /// The last stamp that was a date or a time of day.
    last: Option<f64>,
    last_text: String,
    count: Count,
    /// Whether its first stamps are far apart as seconds, or one period apart as minutes.
    pub(super) is_doubtful: bool,
    /// Whether later rows could show that its first ones were an hour later.
    pub is_tentative: bool,
}

impl Default for Scale {
    fn default() -> Self {
        Self {
            form: Form::Unknown,
            digits: None,
            zone: Offset::UTC,
            local: None,
            manner: (UTC.to_owned(), TimeZone::UTC),
            last: None,
            last_text: String::new(),
            count: Count::default(),
            is_doubtful: false,
            is_tentative: false,
        }
    }
}

impl Scale {
    pub(super) fn new(form: Form, zone: Offset) -> Self {
        Self { form, zone, ..Self::default() }
    }

    pub fn is_unknown(&self) -> bool {
        self.form == Form::Unknown
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        self.form == other.form && self.digits == other.digits
    }

    pub fn is_calendar(&self) -> bool {
        matches!(self.form, Form::Serial(_) | Form::Digits(_) | Form::Date(_))
    }

    /// Whether a stamp is a date that would pass for a number, or a number that would pass for
    /// text, so that reports must write it afresh.
    #[inline]
    pub fn is_disguised(&self, stamp: &str) -> bool {
        match self.form {
            Form::Serial(_) | Form::Digits(_) | Form::Clock(Face::Digits) => true,
            Form::Number(_) | Form::Ticks(_) if stamp.bytes().any(|byte| byte == b',') => true,
            _ => self.digits.is_some(),
        }
    }

    /// Whether it counts parts of a second, as an onboard clock does. There 0 means "not set".
    pub fn counts_ticks(&self) -> bool {
        matches!(self.form, Form::Number(unit) if unit.seconds(1.0) < 1.0)
    }

    /// Whether its clock starts again from 0 when it is reset, as a time of day does not.
    pub fn counts_from_zero(&self) -> bool {
        !matches!(self.form, Form::Clock(_))
    }

    /// Whether its dates may be in any zone.
    pub fn is_adrift(&self) -> bool {
        self.local.as_ref().is_some_and(|local| local.is_adrift)
    }

    /// Refuses a break whose length depends on the zone. Times must come in order, with no strays.
    #[inline]
    pub fn check_break(&mut self, entry: &Entry, context: &Context) -> Fallible<()> {
        let (Some(local), Some(time), Some(period)) =
            (&mut self.local, entry.stamp.seconds, context.period)
        else {
            return Ok(());
        };
        let longest = period * context.options.max_gap.unwrap_or(DEFAULT_MAX_GAP) as f64;
        if local.is_adrift { local.check_break(time, period, longest) } else { Ok(()) }
    }

    /// How its stamps are read, unless that is plain to see.
    pub fn reading(&self) -> Option<String> {
        match &self.form {
            Form::Number(unit) if *unit != TimeUnit::S || self.is_doubtful => {
                Some(format!("in {}", unit.symbol()))
            }
            Form::Serial(1.0) => Some("as a spreadsheet's day numbers".to_owned()),
            Form::Serial(_) => Some("as WinCC's millionths of a day".to_owned()),
            _ => None,
        }
    }

    /// Lets times of day go on from the day of `seconds`, where an earlier run stopped.
    pub fn days_until(&self, first: f64, seconds: f64) -> f64 {
        match self.form {
            Form::Clock(Face::Minutes) => cycles::after(seconds, first, HOUR) - first,
            Form::Clock(_) => cycles::after(seconds, first, DAY) - first,
            _ => 0.0,
        }
    }

    /// An entry's time. Entries must come in the order of their file.
    #[inline]
    pub fn seconds(&mut self, entry: &Entry) -> Fallible<f64> {
        match (entry.written, &self.form) {
            (Written::Seconds(seconds), _) if seconds.is_finite() => Ok(seconds),
            (Written::Number(number), Form::Number(unit)) if number.abs() < 1e300 => {
                Ok(self.count.seconds(unit.seconds(number)))
            }
            _ => self.parse(entry),
        }
    }

    fn parse(&mut self, entry: &Entry) -> Fallible<f64> {
        let spelled = self.digits.map(|digits| digits.spell(&entry.stamp.time));
        let text = spelled.as_deref().unwrap_or(&entry.stamp.time);
        let seconds = match (entry.written, &self.form) {
            (Written::Date(wall), _) => Some(self.localise(wall, true, entry)?),
            (Written::Seconds(_), _) => None,
            (Written::Number(number), _) => self.other(&number.to_string(), entry)?,
            (_, Form::Number(unit)) => number(text).map(|it| self.count.seconds(unit.seconds(it))),
            _ => self.other(text, entry)?,
        };
        seconds.filter(|seconds| seconds.is_finite()).ok_or_else(|| self.refusal(text))
    }

    /// The instant of a stamp that gives no offset.
    fn localise(&mut self, wall: f64, has_year: bool, entry: &Entry) -> Fallible<f64> {
        let local = self.local.as_mut().filter(|_| wall.is_finite());
        local.map_or(Ok(wall), |local| local.seconds(wall, has_year, entry.series))
    }

    fn other(&mut self, text: &str, entry: &Entry) -> Fallible<Option<f64>> {
        let (wall, has_year) = match &self.form {
            &Form::Ticks(per_second) => return Ok(number(text).map(|count| count / per_second)),
            // A serial's last digit is about a millisecond.
            &Form::Serial(per_day) => {
                let Some(days) = number(text).map(|count| count / per_day) else { return Ok(None) };
                (((days - SERIAL_OF_1970) * DAY * 1e3).round() / 1e3, true)
            }
            Form::Date(pattern) | Form::Digits(pattern) => {
                let moment = pattern.read(text).or_else(|| Pattern::ISO.read(text));
                let Some((moment, seconds)) =
                    moment.zip(moment.and_then(|it| it.seconds(self.zone)))
                else {
                    return Ok(None);
                };
                let seconds = match (moment.date, moment.has_year) {
                    (None, _) => self.in_its_cycle(seconds, DAY),
                    (_, false) => self.in_its_cycle(seconds - YEAR_2001, YEAR) + YEAR_2001,
                    _ => self.check_order(text, seconds).map(|()| seconds)?,
                };
                if moment.offset.is_some() && moment.date.is_some() {
                    return Ok(Some(seconds));
                }
                (seconds, moment.has_year)
            }
            &Form::Clock(face) => match face.read(text) {
                Some(count) if face == Face::Minutes => {
                    return Ok(Some(if count < HOUR {
                        self.in_its_cycle(count, HOUR)
                    } else {
                        count
                    }));
                }
                Some(clock) => (self.in_its_cycle(clock, DAY), false),
                None => return Ok(clocks::duration(text)),
            },
            Form::Duration => return Ok(clocks::duration(text).or_else(|| clocks::clock(text))),
            Form::Number(_) | Form::Unknown => return Ok(None),
        };
        self.localise(wall, has_year, entry).map(Some)
    }

    #[cold]
    fn refusal(&self, text: &str) -> Fault {
        match &self.form {
            _ if text.is_empty() => Fault::new("the time is missing"),
            Form::Date(pattern) | Form::Digits(pattern) => {
                Fault::new(format!("{} is not a time like {}", quoted(text), quoted(&pattern.text)))
                    .hint("give its form with --time-format")
            }
            _ => Fault::new(format!("{} is not a time", quoted(text))).hint(
                "write a number or a date like 2024-03-01T12:00:00Z, or give its form with --time-format",
            ),
        }
    }

    fn in_its_cycle(&mut self, clock: f64, cycle: f64) -> f64 {
        *self.last.insert(cycles::after(self.last.unwrap_or(clock), clock, cycle))
    }

    /// Refuses a leap of a month or more that another order of day, month and year would close.
    fn check_order(&mut self, text: &str, seconds: f64) -> Fallible<()> {
        let is_guess = matches!(&self.form, Form::Date(pattern) if pattern.is_guess);
        if is_guess && self.last.is_some_and(|last| (seconds - last).abs() > 25.0 * DAY) {
            for other in Pattern::suggested_by(text) {
                let read = |text| other.read(text)?.seconds(self.zone);
                if read(text).zip(read(&self.last_text)).is_some_and(|(a, b)| (a - b).abs() < DAY) {
                    return Err(two_orders(text, &[other]));
                }
            }
        }
        self.last = Some(seconds);
        text.clone_into(&mut self.last_text);
        Ok(())
    }

    /// Writes a time as its column would.
    pub fn write(&self, seconds: f64) -> String {
        let mut text = String::new();
        self.write_over(seconds, &mut text);
        text
    }

    /// The same, in place of a text.
    #[inline]
    pub fn write_over(&self, seconds: f64, text: &mut String) {
        let seconds = self.local.as_ref().map_or(seconds, |local| local.shown(seconds));
        let microseconds = crate::clock::rounded(self.count.shown(seconds) * 1e6);
        text.clear();
        let written = match &self.form {
            Form::Number(unit) => return unit.write(microseconds, text),
            Form::Ticks(per_second) => Some((microseconds as f64 * per_second / 1e6).to_string()),
            Form::Clock(_) => Some(clocks::write_clock(microseconds)),
            Form::Duration => Some(clocks::write_duration(microseconds)),
            Form::Unknown => None,
            _ => dates::write_date(&self.manner.0, microseconds, &self.manner.1),
        };
        *text = written.unwrap_or_else(|| seconds.to_string());
    }

    /// The scale of a resumed run that has read no stamp of its own.
    pub fn plain(is_calendar: bool) -> Self {
        let form = if is_calendar { Form::Date(Pattern::ISO) } else { Form::Unknown };
        Self { form, ..Self::default() }
    }
}

pub(super) fn two_orders(text: &str, patterns: &[Pattern]) -> Fault {
    let options: Vec<_> = patterns.iter().map(|it| format!("--time-format {}", it.text)).collect();
    Fault::new(format!("the day cannot be told from the month in {}", quoted(text)))
        .hint(format!("give their order, as in {}", options.join(" or ")))
}
