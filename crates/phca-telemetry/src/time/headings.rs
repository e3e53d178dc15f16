//! What a column's heading says about the time.

use jiff::tz::Offset;

use super::clocks::{self, Face};
use crate::TimeUnit;
use crate::names::words;

/// What exports call the time, best first, in lower case and without punctuation.
const NAMES: [&str; 15] = [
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
    "xvalue",
    "t",
    "date",
    "xaxis",
];
/// A name with a word that starts or ends in one of these may be the time's.
const HINTS: [&str; 13] = [
    "time", "stamp", "elapsed", "epoch", "clock", "date", "zeit", "temps", "tiempo", "datum",
    "logged", "recorded", "when",
];
const ABBREVIATIONS: [&str; 4] = ["ts", "met", "sclk", "scet"];
/// Words that start or end so, and have nothing to do with it.
const FALSE_HINTS: [&str; 5] = ["timer", "timeout", "update", "validate", "lifetime"];
const COUNTDOWNS: [&str; 6] = ["left", "remaining", "remain", "to", "until", "countdown"];

/// The grounds for taking a column as the time, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grounds {
    /// It is called `time`, or was asked for.
    Exact,
    /// The same, but for case.
    OtherCase,
    /// Its place among [`NAMES`].
    Usual(usize),
    EndsInTimestamp,
    Hint,
    /// Its name says nothing.
    None,
}

impl Grounds {
    pub fn of(name: &str, wanted: Option<&str>) -> Self {
        let certain = wanted.unwrap_or("time");
        let words = words(name);
        let hints = |word: &String| {
            let has = |hint| word.starts_with(hint) || word.ends_with(hint);
            ABBREVIATIONS.contains(&&**word)
                || HINTS.into_iter().any(has) && !FALSE_HINTS.contains(&&**word)
        };
        let is_unit = matches!(&words[..], [word] if word.len() > 1 && word != "min" && TimeUnit::named(word).is_some());
        match usual(&words).filter(|_| wanted.is_none()) {
            _ if name == certain => Self::Exact,
            _ if name.to_lowercase() == certain.to_lowercase() => Self::OtherCase,
            Some((rank, _)) => Self::Usual(rank),
            None if words.last().is_some_and(|last| last == "timestamp") => Self::EndsInTimestamp,
            None if is_unit || words.iter().any(hints) => Self::Hint,
            None => Self::None,
        }
    }

    pub fn is_certain(self) -> bool {
        self <= Self::OtherCase
    }

    /// Whether the name is enough, with no look at the cells.
    pub fn is_enough(self) -> bool {
        self < Self::EndsInTimestamp
    }
}

/// A name's place among [`NAMES`], and the unit that follows it.
fn usual(words: &[String]) -> Option<(usize, Option<TimeUnit>)> {
    let letters = words.concat();
    NAMES.iter().enumerate().find_map(|(rank, known)| match letters.strip_prefix(known)? {
        "" | "utc" => Some((rank, None)),
        // `ts` and `timestamps` are not in seconds, and `td` and `t_min` are not times.
        "s" if words.len() == 1 => Some((rank, None)),
        "d" | "h" if words.len() == 1 => None,
        "min" if *known == "t" => None,
        "m" if *known == "time" && words.len() > 1 => Some((rank, Some(TimeUnit::Min))),
        suffix => Some((rank, Some(TimeUnit::named(suffix)?))),
    })
}

/// The unit that a heading or a cell of a row of units names, as in `elapsed_ms` or `[min]`.
pub(crate) fn unit_in(text: &str) -> Option<TimeUnit> {
    // A micro sign that is not in UTF-8 must not leave plain seconds.
    let words = words(&text.replace("\u{fffd}s", "us"));
    let named = |(at, word): (usize, &String)| {
        let joined = word.strip_prefix("time").filter(|unit| unit.len() > 1);
        // `time_of_day` says what is counted, and not how.
        TimeUnit::named(joined.unwrap_or(word)).filter(|_| at == 0 || words[at - 1] != "of")
    };
    usual(&words)
        .and_then(|(_, unit)| unit)
        .or_else(|| words.iter().enumerate().rev().find_map(named))
}

/// How many ticks make a second, if a heading ends in a unit such as `(1/100 s)` or `[10 ms]`.
pub(super) fn ticks_in(text: &str) -> Option<f64> {
    let inside = text.trim_end().strip_suffix([')', ']'])?.rsplit(['(', '[']).next()?;
    if ["cs", "centiseconds"].contains(&inside) {
        return Some(100.0);
    }
    let (count, unit) = inside.split_at(inside.find(char::is_alphabetic)?);
    let (times, over) = count.split_once('/').unwrap_or((count, "1"));
    let tick = TimeUnit::named(unit)?.seconds(super::number(times.trim())?);
    Some(super::shown(super::number(over.trim())? / tick)).filter(|it| (1.5..1e13).contains(it))
}

/// The face that a heading spells out, as in `Time (mm:ss)`.
pub(super) fn face_in(text: &str) -> Option<Face> {
    let has = |spelling| text.contains(spelling);
    match has("h:m") || has(":min") || has("yy") {
        false if has("hhmmss") => Some(Face::Digits),
        false if has("m:ss") || has("min:s") => Some(Face::Minutes),
        _ => None,
    }
}

/// Whether the day comes before the month, if a heading spells that out, as in `Date (dd/mm/yy)`.
pub(super) fn is_day_first(text: &str) -> Option<bool> {
    let letters: String = text.split(['/', '.', '-']).collect();
    let has = |spellings: [&str; 3]| spellings.iter().any(|it| letters.contains(it));
    let (day, month) = (has(["ddmmy", "dmyy", "ttmmj"]), has(["mmddy", "mdyy", "yymmdd"]));
    (day != month).then_some(day)
}

/// The zone that a logger gives once, as in `Date Time, GMT-05:00`.
pub(super) fn zone_in(name: &str) -> Option<Offset> {
    match name.find("GMT").or_else(|| name.find("UTC")) {
        Some(start) => clocks::zone(name[start..].trim_end_matches([')', ']'])),
        None => words(name).iter().any(|word| word == "utc").then_some(Offset::UTC),
    }
}

/// Whether it may be a time that is left, which falls in a log whose oldest row is first.
pub(super) fn counts_down(name: &str) -> bool {
    words(name).iter().any(|word| COUNTDOWNS.contains(&&**word))
}

/// The unit of `part`, if it names the fraction of the seconds in `whole`, as `nanosec` does `sec`.
pub(super) fn fraction(whole: &str, part: &str) -> Option<TimeUnit> {
    let (whole, part) = (words(whole), words(part));
    let ((seconds, stem), (unit, other_stem)) = (whole.split_last()?, part.split_last()?);
    let is_pair = stem == other_stem && TimeUnit::named(seconds) == Some(TimeUnit::S);
    TimeUnit::named(unit).filter(|unit| is_pair && unit.seconds(1.0) < 1.0)
}
