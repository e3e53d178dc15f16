//! Dates as text. A stamp's own punctuation suggests patterns, and jiff does the parsing.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

use super::clocks::{self, CLOCKS, CLOCKS_AFTER_DATES, clock_prefix};

/// The orders of a date's fields, by their letters in `strptime`.
const ORDERS: [&str; 11] = ["Ymd", "mdY", "dmY", "mdy", "dmy", "ymd", "Yj", "yj", "md", "dm", "j"];
/// What may stand between a date and its clock.
const JOINTS: [char; 10] = [' ', 'T', ',', '.', '_', '-', ':', '/', '@', '\u{65e5}'];

/// A date, as it was written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub date: Option<Date>,
    pub time: Option<Time>,
    pub offset: Option<Offset>,
    /// If it has none, a date is put in a year of 365 days.
    pub has_year: bool,
}

impl Moment {
    /// Seconds since 1970, or since midnight if it has no date.
    pub fn seconds(self, zone: Offset) -> Option<f64> {
        let time = self.time.unwrap_or_default();
        let Some(date) = self.date else { return Some(clocks::since_midnight(time)) };
        let instant = self.offset.unwrap_or(zone).to_timestamp(date.to_datetime(time)).ok()?;
        Some(instant.as_duration().as_secs_f64())
    }
}

/// How a date starts. A clock and a zone may follow.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Pattern {
    pub text: Cow<'static, str>,
    /// Whether a stamp suggested it, so that it must not take whatever it can.
    pub is_guess: bool,
}

impl Pattern {
    pub const ISO: Self = Self { text: Cow::Borrowed("%Y-%m-%d"), is_guess: true };

    pub fn given(text: &str) -> Self {
        Self { text: text.to_owned().into(), is_guess: false }
    }

    /// The patterns that have a stamp's shape, likeliest first.
    pub fn suggested_by(stamp: &str) -> impl Iterator<Item = Self> + use<> {
        let stamp = &*plain(stamp);
        let is_clock = |it: &str| it.matches(':').count() == 2 && clocks::clock(it).is_some();
        let (lead, date) = match stamp.split_once(' ').filter(|it| is_clock(it.0)) {
            Some((_, date)) => ("%H:%M:%S%.f ", date),
            None => ("", stamp),
        };
        let is_compact = field(date).0.len() == 8 && date.len() > 8;
        let shaped = ORDERS.into_iter().filter_map(move |order| shape(order, date));
        let shaped = shaped.chain(is_compact.then(|| "%Y%m%d".to_owned()));
        let guess = move |text| Self { text: format!("{lead}{text}").into(), is_guess: true };
        [Self::ISO].into_iter().chain(shaped.map(guess).collect::<Vec<_>>())
    }

    /// Whether it is so rare that a likelier pattern is believed first.
    pub fn is_rare(&self) -> bool {
        self.text.starts_with("%y") && !self.text.ends_with("%j") || self.text.contains("%m.%d.")
    }

    /// Whether it has the day just before the month.
    pub fn is_day_first(&self) -> bool {
        self.text.find("%d") < self.text.find("%m")
    }

    pub fn read(&self, stamp: &str) -> Option<Moment> {
        if self.text == Self::ISO.text
            && let Ok(pieces) = Pieces::parse(stamp)
        {
            let (date, time, offset) = (pieces.date(), pieces.time(), pieces.to_numeric_offset());
            return Some(Moment { date: Some(date), time, offset, has_year: true });
        }
        let in_full = || self.read_by(&self.text.replace("%b", "%B"), stamp);
        // Some loggers end a day at 24:00.
        let at_days_end = || {
            let at = stamp.rfind(" 24:00").or_else(|| stamp.rfind("T24:00"))?;
            let moment = self.read(&format!("{}00{}", &stamp[..=at], &stamp[at + 3..]))?;
            Some(Moment { date: Some(moment.date?.tomorrow().ok()?), ..moment })
        };
        let moment = self.read_by(&self.text, stamp);
        moment.or_else(|| self.text.contains("%b").then(in_full)?).or_else(at_days_end)
    }

    fn read_by(&self, pattern: &str, stamp: &str) -> Option<Moment> {
        let stamp = &*if self.is_guess { plain(stamp) } else { stamp.into() };
        let (mut fields, used) = BrokenDownTime::parse_prefix(pattern, stamp).ok()?;
        if let Some(instant) = fields.timestamp() {
            let (civil, offset) = (Offset::UTC.to_datetime(instant), Some(Offset::UTC));
            let (date, time) = (Some(civil.date()), Some(civil.time()));
            return Some(Moment { date, time, offset, has_year: true });
        }
        let mut rest = stamp.get(used..)?;
        if let Some((before, year)) = last_year(rest).filter(|_| fields.year().is_none()) {
            fields.set_year(Some(year)).ok()?;
            rest = before;
        }
        // jiff takes `05` for the year 5.
        if fields.year().is_some_and(|year| year < 1000) {
            return None;
        }
        let has_year = fields.year().is_some();
        // Only the gaps matter. A leap year would add a day to most logs that pass February.
        fields.set_year(fields.year().or(Some(2001))).ok()?;
        let has_date = fields.day().is_some() || fields.day_of_year().is_some();
        let date = if has_date { Some(fields.to_date().ok()?) } else { None };
        let (time, rest) = if fields.hour().or(fields.minute()).is_some() {
            fields.set_hour(fields.hour().or(Some(0))).ok()?;
            (Some(fields.to_time().ok()?), rest)
        } else {
            let after = rest.trim_start_matches(JOINTS).trim_start_matches("at ");
            let others = || clock_prefix(after, &CLOCKS_AFTER_DATES).filter(|_| has_year);
            match clock_prefix(after, &CLOCKS).or_else(others).filter(|_| after.len() < rest.len())
            {
                Some((time, rest)) => (Some(time), rest),
                None => (None, rest.trim_start_matches('\u{65e5}')),
            }
        };
        let offset = if rest.is_empty() { fields.offset() } else { Some(clocks::zone(rest)?) };
        let is_enough = time.is_some() || date.is_some() && (has_year || !self.is_guess);
        is_enough.then_some(Moment { date, time, offset, has_year })
    }

    /// A pattern that writes other times as `example` is written.
    pub fn like(&self, example: &str) -> String {
        let date = &*self.text;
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
        let year = if last_year(example).is_some() && !date.contains("%Y") { " %Y" } else { "" };
        let (joint, clock) = (if has_t { 'T' } else { ' ' }, CLOCKS[usize::from(is_twelve)]);
        format!("{date}{joint}{clock}{zone}{year}")
    }
}

/// The digits or the letters that a text starts with, and the rest.
fn field(text: &str) -> (&str, &str) {
    let is_number = text.starts_with(|c: char| c.is_ascii_digit());
    let ends = |c: char| if is_number { !c.is_ascii_digit() } else { !c.is_ascii_alphabetic() };
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

/// The pattern of a date whose fields come in this order, if they can.
fn shape(order: &str, date: &str) -> Option<String> {
    let (mut pattern, mut marks, mut rest) = (String::new(), Vec::new(), date);
    for letter in order.chars() {
        if !pattern.is_empty() {
            let (mark, after) = rest.split_at(rest.find(|c: char| c.is_ascii_alphanumeric())?);
            pattern.push_str(Some(mark).filter(|it| it.len() <= 3 && !it.contains('%'))?);
            marks.push(mark);
            rest = after;
        }
        let (text, after) = field(rest);
        let letter = match (letter, text.len(), text.starts_with(char::is_alphabetic)) {
            ('m', 3.., true) => 'b',
            ('Y', 4, false) | ('y', 2, false) | ('j', 3, false) => letter,
            ('m' | 'd', 1 | 2, false) => letter,
            _ => return None,
        };
        pattern.extend(['%', letter]);
        rest = after;
    }
    let is_plain = pattern.contains("%b") || !pattern.is_ascii();
    let is_even = marks.iter().all(|mark| *mark == marks[0]);
    let is_loose = !order.contains('Y') && marks.iter().any(|mark| [":", " "].contains(mark));
    // Its last field would be the hour of the clock that follows.
    let steals_hour =
        rest.starts_with(':') && rest.matches(':').count() < 3 && !order.ends_with('Y');
    ((is_plain || is_even && !is_loose) && !steals_hour).then_some(pattern)
}

/// The year that C's `asctime` puts after the clock, and the text before it.
fn last_year(text: &str) -> Option<(&str, i16)> {
    let (before, year) = text.rsplit_once(' ').filter(|it| it.0.contains(':'))?;
    Some((before, year.parse().ok().filter(|_| field(year).0.len() == 4)?))
}

/// A stamp without its weekday, the ending of a day such as `16th`, and any marks around it.
fn plain(stamp: &str) -> Cow<'_, str> {
    let text = without_weekday(clocks::bare(stamp));
    let is_ordinal = |three: &[u8]| {
        three[0].is_ascii_digit() && matches!(&three[1..], b"st" | b"nd" | b"rd" | b"th")
    };
    match text.as_bytes().windows(3).position(is_ordinal) {
        Some(at) => [&text[..=at], &text[at + 3..]].concat().into(),
        None => text.into(),
    }
}

fn without_weekday(text: &str) -> &str {
    if !text.starts_with(char::is_alphabetic) {
        return text;
    }
    let after = |pattern| text.get(BrokenDownTime::parse_prefix(pattern, text).ok()?.1..);
    after("%A").or_else(|| after("%a")).map_or(text, |rest| rest.trim_start_matches([',', ' ']))
}

/// The date in a text, in the first pattern that fits it.
pub(super) fn any_date(text: &str) -> Option<Moment> {
    let could_be =
        (6..80).contains(&text.len()) && text.bytes().filter(u8::is_ascii_digit).count() > 2;
    could_be.then(|| Pattern::suggested_by(text).find_map(|pattern| pattern.read(text)))?
}

pub(super) fn write_date(pattern: &str, microseconds: i64, zone: &TimeZone) -> Option<String> {
    let instant = Timestamp::from_microsecond(microseconds).ok()?;
    let zone = zone.to_offset(instant);
    let mut fields = BrokenDownTime::from(zone.to_datetime(instant));
    fields.set_offset(Some(zone));
    fields.set_timestamp(Some(instant));
    fields.to_string(pattern).ok()
}
