//! How a column's stamps become seconds, and how a time is written in that column's manner.

use jiff::tz::{Offset, TimeZone};

use super::dates::{self, DAY, ISO, Pattern};
use super::digits::Digits;
use super::local::LocalClock;
use super::units::SERIAL_OF_1970;
use super::{HOUR, number};
use crate::TimeUnit;
use crate::entry::{Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::quoted;

const UTC: &str = "%Y-%m-%dT%H:%M:%S%.fZ";

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Form {
    /// No stamp so far could be read.
    #[default]
    Unknown,
    Number(TimeUnit),
    /// A spreadsheet's number of days, times this.
    Serial(f64),
    /// A date that is all digits.
    Digits(Pattern),
    Date(Pattern),
    Clock,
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
    /// Whether its first stamps are all so far apart that seconds may be the wrong unit.
    pub(super) is_sparse: bool,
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
            is_sparse: false,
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

    /// Whether its stamps would pass for numbers, so that reports must write them afresh.
    pub fn is_disguised(&self) -> bool {
        matches!(self.form, Form::Serial(_) | Form::Digits(_)) || self.digits.is_some()
    }

    /// Whether it counts parts of a second, as an onboard clock does. There 0 means "not set".
    pub fn counts_ticks(&self) -> bool {
        matches!(self.form, Form::Number(unit) if unit.seconds(1.0) < 1.0)
    }

    /// How its stamps are read, unless that is plain to see.
    pub fn reading(&self) -> Option<String> {
        match &self.form {
            Form::Number(unit) if *unit != TimeUnit::S || self.is_sparse => {
                Some(format!("in {}", unit.symbol()))
            }
            Form::Serial(1.0) => Some("as a spreadsheet's day numbers".to_owned()),
            Form::Serial(_) => Some("as WinCC's millionths of a day".to_owned()),
            _ => None,
        }
    }

    /// Lets times of day go on from the day of `seconds`, where an earlier run stopped.
    pub fn days_until(&self, first: f64, seconds: f64) -> f64 {
        let mut scale = Self { last: Some(seconds), ..self.clone() };
        if self.form == Form::Clock { scale.on_its_day(first) - first } else { 0.0 }
    }

    /// An entry's time. Entries must come in the order of their file.
    #[inline]
    pub fn seconds(&mut self, entry: &Entry) -> Fallible<f64> {
        let spelled = self.digits.map(|digits| digits.spell(&entry.stamp.time));
        let text = spelled.as_deref().unwrap_or(&entry.stamp.time);
        let seconds = match (entry.written, &self.form) {
            (Written::Date(wall), _) => Some(self.localise(wall, entry)?),
            (Written::Seconds(seconds), _) => Some(seconds),
            (Written::Number(number), Form::Number(unit)) => Some(unit.seconds(number)),
            (Written::Number(number), _) => self.other(&number.to_string(), entry)?,
            (_, Form::Number(unit)) => number(text).map(|number| unit.seconds(number)),
            _ => self.other(text, entry)?,
        };
        seconds.filter(|seconds| seconds.is_finite()).ok_or_else(|| self.refusal(text))
    }

    /// The instant of a date that gives no offset.
    fn localise(&mut self, wall: f64, entry: &Entry) -> Fallible<f64> {
        let local = self.local.as_mut().filter(|_| wall.is_finite());
        local.map_or(Ok(wall), |local| local.seconds(wall, entry.series))
    }

    fn other(&mut self, text: &str, entry: &Entry) -> Fallible<Option<f64>> {
        Ok(match &self.form {
            // A serial's last digit is about a millisecond.
            &Form::Serial(per_day) => {
                let wall =
                    |count: f64| ((count / per_day - SERIAL_OF_1970) * DAY * 1e3).round() / 1e3;
                number(text).map(|count| self.localise(wall(count), entry)).transpose()?
            }
            Form::Date(pattern) | Form::Digits(pattern) => {
                let moment = pattern.read(text).or_else(|| Pattern(ISO.into()).read(text));
                match moment.and_then(|moment| Some((moment, moment.seconds(self.zone)?))) {
                    Some((moment, clock)) if moment.date.is_none() => Some(self.on_its_day(clock)),
                    Some((moment, seconds)) => {
                        self.check_order(text, seconds)?;
                        let has_offset = moment.offset.is_some();
                        Some(if has_offset { seconds } else { self.localise(seconds, entry)? })
                    }
                    None => None,
                }
            }
            Form::Clock => {
                dates::clock(text).map(|it| self.on_its_day(it)).or_else(|| dates::duration(text))
            }
            Form::Duration => dates::duration(text).or_else(|| dates::clock(text)),
            Form::Number(_) | Form::Unknown => None,
        })
    }

    #[cold]
    fn refusal(&self, text: &str) -> Fault {
        match &self.form {
            _ if text.is_empty() => Fault::new("the time is missing"),
            Form::Date(Pattern(pattern)) | Form::Digits(Pattern(pattern)) => {
                Fault::new(format!("{} is not a time like {}", quoted(text), quoted(pattern)))
                    .hint("give its form with --time-format")
            }
            _ => Fault::new(format!("{} is not a time", quoted(text))).hint(
                "write a number or a date like 2024-03-01T12:00:00Z, or give its form with --time-format",
            ),
        }
    }

    /// Carries a time of day over midnight, if that puts it shortly after the last or just before.
    fn on_its_day(&mut self, clock: f64) -> f64 {
        let last = self.last.unwrap_or(clock);
        let same_day = clock + (last / DAY).floor() * DAY;
        let seconds = match same_day - last {
            gap if gap <= 8.0 * HOUR - DAY => same_day + DAY,
            // A stray stamp may have just started a day that the log has not reached.
            gap if gap >= DAY - HOUR
                || gap >= DAY - 8.0 * HOUR && last % DAY == 0.0 && last > 0.0 =>
            {
                same_day - DAY
            }
            _ => same_day,
        };
        *self.last.insert(seconds)
    }

    /// Refuses a leap of a month or more that another order of day, month and year would close.
    fn check_order(&mut self, text: &str, seconds: f64) -> Fallible<()> {
        let is_listed = matches!(&self.form, Form::Date(Pattern(std::borrow::Cow::Borrowed(_))));
        if is_listed && self.last.is_some_and(|last| (seconds - last).abs() > 25.0 * DAY) {
            for other in Pattern::all() {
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
        let microseconds = (seconds * 1e6).round() as i64;
        let written = match &self.form {
            Form::Number(unit) => Some(unit.count(microseconds)),
            Form::Clock => Some(dates::write_clock(microseconds)),
            Form::Duration => Some(dates::write_duration(microseconds)),
            Form::Unknown => None,
            _ => dates::write_date(&self.manner.0, microseconds, &self.manner.1),
        };
        written.unwrap_or_else(|| seconds.to_string())
    }

    /// The scale of a resumed run that has read no stamp of its own.
    pub fn plain(is_calendar: bool) -> Self {
        let form = if is_calendar { Form::Date(Pattern(ISO.into())) } else { Form::Unknown };
        Self { form, ..Self::default() }
    }
}

pub(super) fn two_orders(text: &str, patterns: &[Pattern]) -> Fault {
    let options: Vec<_> = patterns.iter().map(|it| format!("--time-format {}", it.0)).collect();
    Fault::new(format!("the day cannot be told from the month in {}", quoted(text)))
        .hint(format!("give their order, as in {}", options.join(" or ")))
}
