//! Time columns: their usual names, their units, and their stamps as seconds.

use jiff::{Timestamp, civil, tz::Offset};

use super::{Fallible, ReadOptions, TimeUnit, names::quoted, number::DecimalMark};

/// What exports call the time, best first, in lower case and without punctuation.
const NAMES: [&str; 13] = [
    "time",
    "timestamp",
    "datetime",
    "generationtime",
    "packettimeseconds",
    "receivedtimeseconds",
    "packettimeformatted",
    "receivedtimeformatted",
    "utc",
    "epoch",
    "stamp",
    "t",
    "date",
];

const UNITS: [(&str, Option<TimeUnit>); 10] = [
    ("", None),
    ("utc", None),
    ("s", Some(TimeUnit::S)),
    ("sec", Some(TimeUnit::S)),
    ("seconds", Some(TimeUnit::S)),
    ("ms", Some(TimeUnit::Ms)),
    ("us", Some(TimeUnit::Us)),
    ("\u{b5}s", Some(TimeUnit::Us)),
    ("usec", Some(TimeUnit::Us)),
    ("ns", Some(TimeUnit::Ns)),
];

/// Dates outside ISO 8601 that can be read in only one way.
const FORMATS: [&str; 3] = ["%Y/%m/%d %H:%M:%S%.f", "%d.%m.%Y %H:%M:%S%.f", "%Y-%jT%H:%M:%S%.f"];

/// A column of times.
#[derive(Debug, Clone)]
pub(super) struct TimeColumn {
    pub name: String,
    /// Lower is a surer name for the time.
    pub rank: usize,
    /// Settled by the first stamp, unless the name or an option says.
    unit: Option<TimeUnit>,
    /// Whether its stamps are dates.
    pub calendar: bool,
}

impl TimeColumn {
    /// The column, if `name` is a name for the time.
    pub fn named(name: &str, options: &ReadOptions) -> Option<Self> {
        let lower = name.to_lowercase();
        let letters: String = lower.chars().filter(|c| c.is_alphanumeric()).collect();
        let usual = NAMES.iter().enumerate().find_map(|(rank, known)| {
            let suffix = letters.strip_prefix(known)?;
            let (_, unit) = UNITS.iter().find(|(unit, _)| *unit == suffix)?;
            Some((rank + 2, *unit))
        });
        let rank = match &options.time_column {
            Some(chosen) => {
                (chosen.to_lowercase() == lower).then_some(usize::from(chosen != name))?
            }
            None if lower == "time" => usize::from(name != "time"),
            None => usual?.0,
        };
        let unit = options.time_unit.or(usual.and_then(|(_, unit)| unit));
        Some(Self { name: name.to_owned(), rank, unit, calendar: false })
    }

    /// Whether it is called `time`, or was asked for, rather than known by another name.
    pub fn is_certain(&self) -> bool {
        self.rank < 2
    }

    /// The unit of its numbers, once that is settled.
    pub fn unit(&self) -> Option<TimeUnit> {
        self.unit
    }

    /// A stamp as seconds. A date counts from 1970, in UTC unless it has an offset.
    #[inline]
    pub fn seconds(&mut self, text: &str) -> Fallible<f64> {
        match (self.unit, fast_float2::parse::<f64, _>(text)) {
            (Some(TimeUnit::S), Ok(number)) if number.is_finite() => Ok(number),
            _ => self.any_stamp(text),
        }
    }

    fn any_stamp(&mut self, text: &str) -> Fallible<f64> {
        let comma = || DecimalMark::LikelyComma.parse(text).ok().flatten();
        let number = fast_float2::parse(text).ok();
        let number = number.or_else(|| if text.contains(':') { None } else { comma() });
        if let Some(number) = number.filter(|number: &f64| number.is_finite()) {
            let unit = self.unit.unwrap_or_else(|| self.unit_of(number));
            self.unit = Some(unit);
            return Ok(number / unit.per_second());
        }
        if let Some(date) = date(text) {
            self.calendar = true;
            return Ok(date.as_duration().as_secs_f64());
        }
        match text.parse::<civil::Time>() {
            Ok(time) => Ok(time.duration_since(civil::Time::midnight()).as_secs_f64()),
            Err(_) if text.is_empty() => Err("the time is missing".to_owned()),
            Err(_) => Err(format!(
                "{} is not a time; write a number, or a date like 2024-03-01T12:00:00Z",
                quoted(text)
            )),
        }
    }

    /// Times since 1970 show their unit by their size. PX4 counts microseconds since boot.
    fn unit_of(&self, first: f64) -> TimeUnit {
        let since_boot = self.name == "timestamp" && first.fract() == 0.0;
        match first {
            1e17.. => TimeUnit::Ns,
            1e14.. => TimeUnit::Us,
            1e11.. => TimeUnit::Ms,
            1e6..1e9 | 3e9.. if since_boot => TimeUnit::Us,
            _ => TimeUnit::S,
        }
    }
}

fn date(text: &str) -> Option<Timestamp> {
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    text.parse().ok().or_else(|| {
        let other = || FORMATS.iter().find_map(|form| civil::DateTime::strptime(form, text).ok());
        Offset::UTC.to_timestamp(text.parse().ok().or_else(other)?).ok()
    })
}

/// Writes a time that no stamp gave, as a date or as seconds.
pub(super) fn write(seconds: f64, calendar: bool, text: &mut String) {
    use std::fmt::Write;
    text.clear();
    // Writing to a string cannot fail.
    let _ = match Timestamp::from_microsecond((seconds * 1e6).round() as i64) {
        Ok(date) if calendar => write!(text, "{date}"),
        _ => write!(text, "{seconds}"),
    };
}
