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
/// So may one with any of these words: abbreviations, and short words of other languages.
const WHOLE_HINTS: &str = "ts met obt sclk scet tijd tid tempo hora heure czas \u{432}\u{440}\u{435}\u{43c}\u{44f} \
                           \u{65f6}\u{95f4} \u{6642}\u{9593} \u{6642}\u{523b}";
/// Words that start or end so, and have nothing to do with it.
const FALSE_HINTS: [&str; 5] = ["timer", "timeout", "update", "validate", "lifetime"];
const PREPOSITIONS: [&str; 6] = ["of", "in", "per", "since", "from", "after"];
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
            WHOLE_HINTS.split(' ').any(|it| it == word)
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
    let named = |word: &String| {
        TimeUnit::named(word.strip_prefix("time").filter(|unit| unit.len() > 1).unwrap_or(word))
    };
    // In `time_of_day` and `ms since 00:00 h`, what follows says from when the time counts.
    let end = words.iter().position(|word| PREPOSITIONS.contains(&&**word)).unwrap_or(words.len());
    let (before, after) = words.split_at(end);
    let after =
        &after[after.len().min(if after.first().is_some_and(|it| it == "in") { 1 } else { 2 })..];
    let last_in = |words: &[String]| words.iter().rev().find_map(named);
    usual(&words).and_then(|(_, unit)| unit).or_else(|| last_in(before)).or_else(|| last_in(after))
}

/// The unit in a title line that says nothing else, such as `Time unit: ms` or `# times in minutes`.
pub(crate) fn unit_in_title(line: &str) -> Option<TimeUnit> {
    let [time, between @ .., unit] = &words(line)[..] else { return None };
    let is_filler = |word: &String| ["unit", "units", "base", "is", "are", "in"].contains(&&**word);
    let is_time = ["time", "timestamp"].contains(&time.trim_end_matches('s'));
    TimeUnit::named(unit).filter(|_| is_time && between.iter().all(is_filler))
}

/// How many ticks make a second, if a heading ends in a unit such as `(1/100 s)` or `[10 ms]`.
pub(super) fn ticks_in(text: &str) -> Option<f64> {
    let inside = text.trim_end().strip_suffix([')', ']'])?.rsplit(['(', '[']).next()?;
    let inside = match inside {
        "ds" | "deciseconds" => "0.1s",
        "cs" | "centiseconds" => "0.01s",
        "ps" => "0.001ns",
        _ => inside.trim_start_matches(['x', '*', '\u{d7}']),
    };
    let (count, unit) = inside.split_at(inside.find(char::is_alphabetic)?);
    let (times, over) = count.split_once('/').unwrap_or((count, "1"));
    let tick = TimeUnit::named(unit)?.seconds(super::number(times.trim())?);
    Some(super::shown(super::number(over.trim())? / tick))
        .filter(|it| (1e-6..1e13).contains(it) && *it != 1.0)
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
