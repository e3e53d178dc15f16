//! Times of day, offsets and durations as text. jiff does the parsing; this lists the forms.

use jiff::civil::Time;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::DAY;

pub(super) const CLOCKS: [&str; 6] =
    ["%H:%M:%S%.f", "%I:%M:%S%.f %p", "%H:%M", "%I:%M %p", "%H:%M:%S,%f", "%H:%M:%S:%3f"];
/// Clocks that would pass for something else if they stood alone.
pub(super) const CLOCKS_AFTER_DATES: [&str; 5] =
    ["%H.%M.%S%.f", "%I.%M.%S%.f %p", "%H-%M-%S", "%H_%M_%S", "%H%M%S%.f"];
/// Each offset in hours, and its names: those of RFC 2822, and others that mostly mean one thing.
const ZONES: [(i8, &str); 17] = [
    (-10, "HST"),
    (-9, "AKST"),
    (-8, "PST AKDT"),
    (-7, "MST PDT"),
    (-6, "CST MDT"),
    (-5, "EST CDT"),
    (-4, "EDT"),
    (0, "Z UTC GMT WET"),
    (1, "CET MEZ BST WEST"),
    (2, "CEST MESZ EET SAST"),
    (3, "EEST MSK"),
    (8, "AWST HKT SGT"),
    (9, "JST KST"),
    (10, "AEST"),
    (11, "AEDT"),
    (12, "NZST"),
    (13, "NZDT"),
];

/// How a time with no date is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Face {
    /// From the hour, as `09:00:07`.
    Hours,
    /// From the minute, as `00:07.5`. A spreadsheet saves a time that has fractions so.
    Minutes,
    /// As `090007`, perhaps without its leading zeros.
    Digits,
}

impl Face {
    /// The face that a `--time-format` asks for, where `strptime` would take too little.
    pub fn of_format(format: &str) -> Option<Self> {
        match format.trim_end_matches("%.f") {
            "%M:%S" => Some(Self::Minutes),
            "%H%M%S" => Some(Self::Digits),
            _ => None,
        }
    }

    /// Seconds since the clock last came round.
    pub fn read(self, text: &str) -> Option<f64> {
        match self {
            Self::Hours => clock(text),
            Self::Minutes => {
                let (minutes, seconds) = text.split_once(':')?;
                let seconds = clock(&format!("0:0:{seconds}"))?;
                Some(f64::from(minutes.parse::<u32>().ok()?) * 60.0 + seconds)
            }
            Self::Digits => {
                let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
                let text = format!("{whole:0>6}{fraction}");
                // jiff takes the second 60 for a leap second.
                let (time, _) = clock_prefix(&text, &["%H%M%S%.f"]).filter(|it| it.1.is_empty())?;
                (text.get(4..6) != Some("60")).then(|| since_midnight(time))
            }
        }
    }

    /// The face that a stamp shows by itself.
    pub fn of(text: &str) -> Option<Self> {
        let has_fraction = text.contains(['.', ',']);
        [Self::Hours, Self::Minutes]
            .into_iter()
            .find(|&face| (face == Self::Hours || has_fraction) && face.read(text).is_some())
    }
}

pub(super) fn since_midnight(time: Time) -> f64 {
    time.duration_since(Time::midnight()).as_secs_f64()
}

/// A stamp without the marks that a program's log or a countdown puts around it.
pub(super) fn bare(text: &str) -> &str {
    let inside = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    inside.or_else(|| text.strip_prefix('\'')).or_else(|| text.strip_prefix("T+")).unwrap_or(text)
}

/// The time of day that a text starts with, and the zone after it.
pub(super) fn clock_prefix<'a>(text: &'a str, patterns: &[&str]) -> Option<(Time, &'a str)> {
    // Newer systems put a narrow space before AM and PM, and some put points in them.
    if !text.is_ascii() || text.ends_with("m.") || text.ends_with("M.") {
        let spaced = text.replace(['\u{202f}', '\u{a0}'], " ");
        let plain = spaced.replace(".m.", "m").replace(". m.", "m").replace(".M.", "M");
        if plain != text {
            let (time, rest) = clock_prefix(&plain, patterns)?;
            return Some((time, text.get(text.len() - rest.len()..)?));
        }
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
    if let Some((hours, _)) = ZONES.iter().find(|(_, names)| names.split(' ').any(|it| it == text))
    {
        return Offset::from_hours(*hours).ok();
    }
    // Mosquitto writes a local time, a `Z` and then the true offset. Go adds the name.
    let text = text.trim_start_matches('Z').trim_start_matches("GMT").trim_start_matches("UTC");
    let text = text.trim_end_matches(|c: char| c.is_ascii_uppercase()).trim_end();
    let read = |pattern| BrokenDownTime::parse(pattern, text).ok()?.offset();
    // `-2025` is a year.
    read("%:::z").or_else(|| read("%z")).filter(|offset| offset.seconds().abs() <= 14 * 3600)
}

/// A time of day, as seconds since midnight.
pub(super) fn clock(text: &str) -> Option<f64> {
    if text.len() > 40 || !text.contains(':') {
        return None;
    }
    match bare(text) {
        "24:00" | "24:00:00" => Some(0.0),
        // Four pairs of digits may count days first, or frames last.
        text if text.split(':').nth(3).is_some_and(|it| it.len() == 2)
            && !text.contains(['+', '-']) =>
        {
            None
        }
        text => Some(since_midnight(clock_prefix(text, &CLOCKS)?.0)),
    }
}

/// A duration such as `0 days 00:00:07`, `1.02:00:00`, `26:00:00` or `PT7S`, as seconds.
pub(super) fn duration(text: &str) -> Option<f64> {
    // Python and pandas count a negative duration's clock forward from its days.
    if let Some((days, rest)) = text.strip_prefix('-').and_then(|it| it.split_once(" day")) {
        let rest = clock(rest.trim_start_matches(['s', ',', ' ', '+']));
        if let Some((days, rest)) = days.parse::<u32>().ok().zip(rest) {
            return Some(rest - f64::from(days) * DAY);
        }
    }
    let Ok(span) = bare(text).parse::<Span>() else {
        let (days, rest) = bare(text).split_once(['.', ':', '/', '-', ' '])?;
        let is_timecode = days.len() == 2 && text.matches(':').count() == 3;
        let rest = clock(rest).filter(|_| rest.matches(':').count() == 2 && !is_timecode)?;
        return Some(f64::from(days.parse::<u16>().ok()?) * DAY + rest);
    };
    Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
}

pub(super) fn write_clock(microseconds: i64) -> String {
    Time::midnight().wrapping_add(SignedDuration::from_micros(microseconds)).to_string()
}

/// As pandas writes a duration.
pub(super) fn write_duration(microseconds: i64) -> String {
    let days = microseconds.div_euclid(86_400_000_000);
    format!("{days} days {}", write_clock(microseconds))
}
