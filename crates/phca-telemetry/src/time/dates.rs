//! Dates, times of day and durations as text. jiff does the parsing; this lists the forms.

use std::borrow::Cow;

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

pub(super) const DAY: f64 = 86_400.0;
pub(super) const ISO: &str = "%Y-%m-%d";

/// How a date may start. A clock and a zone may follow any of them.
const DATES: [&str; 36] = [
    ISO,
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%m-%d-%Y",
    "%d-%m-%Y",
    "%d.%m.%Y",
    "%m/%d/%y",
    "%d/%m/%y",
    "%m-%d-%y",
    "%d-%m-%y",
    "%d.%m.%y",
    "%y/%m/%d",
    "%y-%m-%d",
    "%y.%m.%d",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%Y-%b-%d",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%b %d %H:%M:%S%.f %Y",
    "%d %b %y",
    "%b %d %H:%M:%S UTC %Y",
    "%b %d %H:%M:%S%.f",
    "%Y%m%d",
    "%H:%M:%S%.f %m/%d/%Y",
    "%H:%M:%S%.f %d/%m/%Y",
    "%H:%M:%S%.f %d.%m.%Y",
    "%j:%H:%M:%S%.f",
    "%j/%H:%M:%S%.f",
];
/// The day of the year has three digits, which tells it from a month.
const ORDINALS: [&str; 5] = ["%Y-%j", "%Y/%j", "%Y:%j", "%Y %j", "%y-%j"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p"];
/// Clocks that would pass for something else if they stood alone.
const CLOCKS_AFTER_DATES: [&str; 4] = ["%H:%M:%S:%3f", "%H.%M.%S%.f", "%H-%M-%S", "%H%M%S%.f"];
/// The zones of RFC 2822, and a few others whose names mean one thing. Offsets are in hours.
const ZONES: [(&str, i8); 16] = [
    ("Z", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("EST", -5),
    ("EDT", -4),
    ("CST", -6),
    ("CDT", -5),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
];

/// A date, as it was written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub date: Option<Date>,
    pub time: Option<Time>,
    pub offset: Option<Offset>,
}

impl Moment {
    /// Seconds since 1970, or since midnight if it has no date.
    pub fn seconds(self, zone: Offset) -> Option<f64> {
        let time = self.time.unwrap_or_default();
        let Some(date) = self.date else {
            return Some(time.duration_since(Time::midnight()).as_secs_f64());
        };
        let instant = self.offset.unwrap_or(zone).to_timestamp(date.to_datetime(time)).ok()?;
        Some(instant.as_duration().as_secs_f64())
    }
}

/// One way to write a date.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Pattern(pub Cow<'static, str>);

impl Pattern {
    pub fn all() -> impl Iterator<Item = Self> {
        DATES.into_iter().chain(ORDINALS).map(|pattern| Self(pattern.into()))
    }

    /// Whether it is so rare that a likelier pattern is believed first.
    pub fn is_rare(&self) -> bool {
        self.0.starts_with("%y") && !self.0.ends_with("%j")
    }

    pub fn read(&self, text: &str) -> Option<Moment> {
        if self.0 == ISO
            && let Ok(pieces) = Pieces::parse(text)
        {
            let offset = pieces.to_numeric_offset();
            return Some(Moment { date: Some(pieces.date()), time: pieces.time(), offset });
        }
        let is_listed = matches!(self.0, Cow::Borrowed(_));
        let text = if is_listed { without_weekday(text) } else { text };
        let (mut fields, used) = BrokenDownTime::parse_prefix(&*self.0, text).ok()?;
        if let Some(instant) = fields.timestamp() {
            let civil = Offset::UTC.to_datetime(instant);
            let (date, time) = (Some(civil.date()), Some(civil.time()));
            return Some(Moment { date, time, offset: Some(Offset::UTC) });
        }
        // jiff takes `05` for the year 5, and `5` for the fifth day of the year.
        let is_short = is_listed
            && self.0.ends_with("%j")
            && used != self.0.len() + if self.0.starts_with("%Y") { 3 } else { 1 };
        if is_short || fields.year().is_some_and(|year| year < 1000) {
            return None;
        }
        let has_date = fields.day().is_some() || fields.day_of_year().is_some();
        if has_date && fields.year().is_none() {
            // Only the gaps matter. A leap year would add a day to most logs that pass February.
            fields.set_year(Some(2001)).ok()?;
        }
        let date = if has_date { Some(fields.to_date().ok()?) } else { None };
        let rest = text.get(used..)?;
        // A code or a count can start with digits that make a date.
        if is_listed && self.0 == "%Y%m%d" && (used != 8 || rest.is_empty()) {
            return None;
        }
        let (time, rest) = if fields.hour().or(fields.minute()).is_some() {
            fields.set_hour(fields.hour().or(Some(0))).ok()?;
            (Some(fields.to_time().ok()?), rest)
        } else {
            let after = rest.trim_start_matches([' ', 'T', ',', '_', '-', ':', '/', '@']);
            match clock_prefix(after, &CLOCKS)
                .or_else(|| clock_prefix(after, &CLOCKS_AFTER_DATES))
                .filter(|_| after.len() < rest.len())
            {
                Some((time, rest)) => (Some(time), rest),
                None => (None, rest),
            }
        };
        let offset = if rest.is_empty() { fields.offset() } else { Some(zone(rest)?) };
        (date.is_some() || time.is_some()).then_some(Moment { date, time, offset })
    }

    /// A pattern that writes other times as `example` is written.
    pub fn like(&self, example: &str) -> String {
        let date = &*self.0;
        if ["%M", "%T", "%R", "%s"].iter().any(|clock| date.contains(clock)) {
            return date.to_owned();
        }
        let has_zone = self.read(example).is_some_and(|moment| moment.offset.is_some());
        let is_twelve = ["AM", "PM", "am", "pm"].iter().any(|half| example.contains(half));
        let has_t =
            example.as_bytes().windows(2).any(|two| two[0].is_ascii_digit() && two[1] == b'T');
        let zone = match example.ends_with('Z') {
            true => "Z",
            false if has_zone => "%:z",
            false => "",
        };
        format!("{date}{}{}{zone}", if has_t { 'T' } else { ' ' }, CLOCKS[usize::from(is_twelve)])
    }
}

fn without_weekday(text: &str) -> &str {
    if !text.starts_with(char::is_alphabetic) {
        return text;
    }
    let after = |pattern| text.get(BrokenDownTime::parse_prefix(pattern, text).ok()?.1..);
    after("%A").or_else(|| after("%a")).map_or(text, |rest| rest.trim_start_matches([',', ' ']))
}

/// The time of day that a text starts with, and the rest of the text.
fn clock_prefix<'a>(text: &'a str, patterns: &[&str]) -> Option<(Time, &'a str)> {
    // Newer systems put a narrow space before AM and PM, which jiff does not skip.
    if let Some((before, after)) = text.split_once(['\u{202f}', '\u{a0}']) {
        let joined = format!("{before} {after}");
        let (time, rest) = clock_prefix(&joined, patterns)?;
        return Some((time, text.get(text.len() - rest.len()..)?));
    }
    patterns.iter().find_map(|pattern| {
        let (fields, used) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        let rest = text.get(used..)?;
        (rest.is_empty() || zone(rest).is_some()).then_some((fields.to_time().ok()?, rest))
    })
}

/// A zone, such as `+02:00`, `GMT-0500` or `CET`.
pub(super) fn zone(text: &str) -> Option<Offset> {
    // JavaScript adds the name in brackets.
    let text = text.split('(').next().unwrap_or(text).trim();
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| *name == text) {
        return Offset::from_hours(*hours).ok();
    }
    // Mosquitto writes a local time, a `Z` and then the true offset.
    let text = text
        .trim_start_matches('Z')
        .trim_start_matches("GMT")
        .trim_start_matches("UTC")
        .trim_end_matches(" UTC");
    ["%:::z", "%z"].iter().find_map(|pattern| BrokenDownTime::parse(pattern, text).ok()?.offset())
}

/// A time of day, as seconds since midnight.
pub(super) fn clock(text: &str) -> Option<f64> {
    if text.len() > 40 || !text.contains(':') {
        return None;
    }
    let (time, _) = clock_prefix(text, &CLOCKS)?;
    Some(time.duration_since(Time::midnight()).as_secs_f64())
}

/// A duration such as `0 days 00:00:07`, `26:00:00` or `PT7S`, as seconds.
pub(super) fn duration(text: &str) -> Option<f64> {
    let span: Span = text.parse().ok()?;
    Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
}

/// The date in a text, in the first pattern that fits it.
pub(super) fn any_date(text: &str) -> Option<Moment> {
    let could_be =
        (6..80).contains(&text.len()) && text.bytes().filter(u8::is_ascii_digit).count() > 2;
    Pattern::all().take_while(|_| could_be).find_map(|pattern| pattern.read(text))
}

pub(super) fn write_date(pattern: &str, microseconds: i64, zone: &TimeZone) -> Option<String> {
    let instant = Timestamp::from_microsecond(microseconds).ok()?;
    let zone = zone.to_offset(instant);
    let mut fields = BrokenDownTime::from(zone.to_datetime(instant));
    fields.set_offset(Some(zone));
    fields.set_timestamp(Some(instant));
    fields.to_string(pattern).ok()
}

pub(super) fn write_clock(microseconds: i64) -> String {
    Time::midnight().wrapping_add(SignedDuration::from_micros(microseconds)).to_string()
}

/// As pandas writes a duration.
pub(super) fn write_duration(microseconds: i64) -> String {
    let days = microseconds.div_euclid(86_400_000_000);
    format!("{days} days {}", write_clock(microseconds))
}
