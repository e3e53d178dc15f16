//! How a column's stamps become seconds, and how a time is written in that column's manner.

use jiff::tz::Offset;

use super::dates::{self, DAY, ISO, Pattern};
use super::units::{SERIAL_OF_1970, SERIALS, Spacing};
use super::{Kind, TimeColumn, number, shown};
use crate::TimeUnit;
use crate::entry::{Context, Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::{quoted, words};
use crate::record::Cell;

const HOUR: f64 = 3600.0;
const UTC: &str = "%Y-%m-%dT%H:%M:%S%.fZ";

#[derive(Debug, Clone, Default, PartialEq)]
enum Form {
    /// No stamp so far could be read.
    #[default]
    Unknown,
    Number(TimeUnit),
    /// A spreadsheet's number of days.
    Serial,
    /// A date that is all digits.
    Digits(Pattern),
    Date(Pattern),
    Clock,
    Duration,
}

#[derive(Debug, Clone)]
pub(crate) struct Scale {
    form: Form,
    /// The zone of dates that name none.
    zone: Offset,
    /// How dates are written, and in which zone.
    manner: (String, Offset),
    /// The last stamp that was a date or a time of day.
    last: Option<f64>,
    last_text: String,
    /// Whether its first stamps are all so far apart that seconds may be the wrong unit.
    is_sparse: bool,
}

/// Why stamps cannot be read.
pub(crate) struct Doubt {
    pub fault: Fault,
    /// Whether later rows could settle it.
    pub may_clear: bool,
}

impl From<Fault> for Doubt {
    fn from(fault: Fault) -> Self {
        Self { fault, may_clear: false }
    }
}

impl Default for Scale {
    fn default() -> Self {
        let (zone, manner) = (Offset::UTC, (UTC.to_owned(), Offset::UTC));
        Self {
            form: Form::Unknown,
            zone,
            manner,
            last: None,
            last_text: String::new(),
            is_sparse: false,
        }
    }
}

impl Scale {
    /// Judges by a log's first entries. `is_all` says that it has no more.
    pub fn judge(
        column: &TimeColumn,
        head: &[Entry],
        is_all: bool,
        context: &Context,
    ) -> Result<Self, Doubt> {
        let texts: Vec<_> =
            head.iter().map(|it| it.stamp.time.as_str()).filter(|it| !it.is_empty()).collect();
        let timed = context.timed
            || context.catalogue.is_some()
            || head.iter().any(|entry| entry.series.is_some());
        let typed = head
            .iter()
            .map(|entry| entry.written)
            .find(|it| !matches!(it, Written::Text | Written::Absent));
        let kind = Kind::of_most(texts.iter().map(|text| Cell::Text(text.as_bytes())));
        let form = match (typed, &context.options.time_format, kind) {
            (Some(Written::Date(_)), ..) => Form::Date(Pattern(ISO.into())),
            (Some(Written::Seconds(_)), ..) => Form::Number(TimeUnit::S),
            (_, Some(pattern), _) => Form::Date(Pattern(pattern.clone().into())),
            (Some(_), ..) | (.., Kind::Number) => numeric(column, head, is_all, context)?,
            (.., Kind::Date | Kind::Day) => Form::Date(pattern(&texts, timed, is_all, context)?),
            (.., Kind::Clock) => Form::Clock,
            (.., Kind::Duration) => Form::Duration,
            _ => Form::Unknown,
        };
        let mut scale = Self { form, zone: column.zone, ..Self::default() };
        if let Form::Date(pattern) = &scale.form
            && let Some((example, moment)) =
                texts.iter().find_map(|&it| Some((it, pattern.read(it)?)))
        {
            scale.manner = (pattern.like(example), moment.offset.unwrap_or(scale.zone));
        }
        let is_told = context.options.time_unit.is_some() || context.options.time_format.is_some();
        if let Some(period) = context.period.filter(|_| !is_told) {
            let least = scale.clone().least_gap(head, period, is_all)?;
            scale.is_sparse = least.is_some_and(|least| least >= 10.0 * period);
        }
        Ok(scale)
    }

    /// The least gap between stamps. It refuses stamps that have lost digits, as they do when a
    /// spreadsheet saves a log again.
    fn least_gap(mut self, head: &[Entry], period: f64, is_all: bool) -> Fallible<Option<f64>> {
        let stamps = head.iter().filter_map(|entry| Some((self.seconds(entry).ok()?, entry)));
        let stamps: Vec<_> = stamps.collect();
        let Some((_, first)) = stamps.first() else { return Ok(None) };
        let signal = |entry: &Entry| entry.samples.first().map(|sample| sample.channel);
        let repeats =
            stamps.windows(2).filter(|it| it[0].0 == it[1].0 && signal(it[0].1) == signal(it[1].1));
        let repeats = repeats.filter(|it| signal(it[0].1).is_some()).count();
        let least = Spacing::of(stamps.iter().map(|it| it.0).collect())
            .and_then(|it| it.gaps.first().copied());
        let text = &first.stamp.time;
        let to_the_minute = text.matches(':').count() == 1;
        let is_cut = text.contains("E+") || to_the_minute && period < 15.0;
        let is_coarse = least.map_or(is_cut && is_all, |least| least >= 4.0 * period);
        if is_coarse && repeats >= 4 && repeats * 2 > stamps.len() {
            let period = shown(period);
            let cause = format!(
                "times such as {} repeat, and are too coarse for a period of {period} s",
                quoted(text)
            );
            return Err(Fault::new(cause).hint(
                "pass --no-time if each row is a step, or give --time-unit or --time-format to keep \
                 only the last row of each time",
            ));
        }
        if self.form == Form::Clock && to_the_minute && period < 15.0 && !text.contains(['M', 'm'])
        {
            let cause =
                format!("{} may be hours and minutes, or minutes and seconds", quoted(text));
            return Err(Fault::new(cause).hint("pass --time-format %H:%M or --time-format %M:%S"));
        }
        Ok(least)
    }

    pub fn is_unknown(&self) -> bool {
        self.form == Form::Unknown
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        self.form == other.form
    }

    pub fn is_calendar(&self) -> bool {
        matches!(self.form, Form::Serial | Form::Digits(_) | Form::Date(_))
    }

    /// Whether its stamps would pass for numbers, so that reports must write them afresh.
    pub fn is_disguised(&self) -> bool {
        matches!(self.form, Form::Serial | Form::Digits(_))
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
            Form::Serial => Some("as a spreadsheet's day numbers".to_owned()),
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
        let text = entry.stamp.time.as_str();
        let seconds = match (entry.written, &self.form) {
            (Written::Date(seconds) | Written::Seconds(seconds), _) => Some(seconds),
            (Written::Number(number), Form::Number(unit)) => Some(unit.seconds(number)),
            (Written::Number(number), _) => self.other(&number.to_string())?,
            (_, Form::Number(unit)) => number(text).map(|number| unit.seconds(number)),
            _ => self.other(text)?,
        };
        seconds.filter(|seconds| seconds.is_finite()).ok_or_else(|| self.refusal(text))
    }

    fn other(&mut self, text: &str) -> Fallible<Option<f64>> {
        Ok(match &self.form {
            // A serial's last digit is about a millisecond.
            Form::Serial => {
                number(text).map(|days| ((days - SERIAL_OF_1970) * DAY * 1e3).round() / 1e3)
            }
            Form::Date(pattern) | Form::Digits(pattern) => {
                let moment = pattern.read(text).or_else(|| Pattern(ISO.into()).read(text));
                match moment.and_then(|moment| Some((moment.date, moment.seconds(self.zone)?))) {
                    Some((None, seconds)) => Some(self.on_its_day(seconds)),
                    Some((_, seconds)) => Some(self.check_order(text, seconds)?),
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
    fn check_order(&mut self, text: &str, seconds: f64) -> Fallible<f64> {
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
        Ok(seconds)
    }

    /// Writes a time as its column would.
    pub fn write(&self, seconds: f64) -> String {
        let microseconds = (seconds * 1e6).round() as i64;
        let written = match &self.form {
            Form::Number(unit) => Some(unit.count(microseconds)),
            Form::Clock => Some(dates::write_clock(microseconds)),
            Form::Duration => Some(dates::write_duration(microseconds)),
            Form::Unknown => None,
            _ => dates::write_date(&self.manner.0, microseconds, self.manner.1),
        };
        written.unwrap_or_else(|| seconds.to_string())
    }

    /// The scale of a resumed run that has read no stamp of its own.
    pub fn plain(is_calendar: bool) -> Self {
        let form = if is_calendar { Form::Date(Pattern(ISO.into())) } else { Form::Unknown };
        Self { form, ..Self::default() }
    }
}

fn numeric(column: &TimeColumn, head: &[Entry], is_all: bool, context: &Context) -> Fallible<Form> {
    let value = |entry: &Entry| match entry.written {
        Written::Number(number) => Some(number).filter(|number| number.is_finite()),
        _ => number(&entry.stamp.time),
    };
    let numbers: Vec<_> = head.iter().filter_map(value).collect();
    let stated = context.options.time_unit.or(column.unit);
    let is_date = words(&column.name).iter().any(|word| word == "date" || word == "day");
    for digits in
        ["%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y%m%d"].into_iter().take(2 + usize::from(is_date))
    {
        let fits = |number: &f64| {
            let text = number.to_string();
            let year = Pattern(digits.into()).read(&text).and_then(|it| Some(it.date?.year()));
            text.len() == digits.len() + 2 && year.is_some_and(|year| (1990..2100).contains(&year))
        };
        if stated.is_none() && !numbers.is_empty() && numbers.iter().all(fits) {
            return Ok(Form::Digits(Pattern(digits.into())));
        }
    }
    let Some(spacing) = Spacing::of(numbers) else { return Ok(Form::Unknown) };
    let guess = || spacing.unit(&column.name, context.period, is_all && !context.is_resumed);
    Ok(match stated.map_or_else(guess, Ok)? {
        TimeUnit::D if SERIALS.contains(&spacing.middle) => Form::Serial,
        unit => Form::Number(unit),
    })
}

/// The pattern that reads the most stamps. Between equals, a passing midnight decides.
fn pattern(texts: &[&str], timed: bool, is_all: bool, context: &Context) -> Result<Pattern, Doubt> {
    let fitting =
        Pattern::all().filter(|it| texts.iter().take(8).any(|text| it.read(text).is_some()));
    let read = |pattern: Pattern| {
        let times = texts.iter().filter_map(|text| pattern.read(text)?.seconds(Offset::UTC));
        let times: Vec<_> = times.collect();
        let leap = times.windows(2).map(|it| (it[1] - it[0]).abs()).fold(0.0, f64::max);
        (pattern, times, leap)
    };
    let mut readings: Vec<_> = fitting.map(read).collect();
    let most = readings.iter().map(|(_, times, _)| times.len()).max().unwrap_or(0);
    readings.retain(|(_, times, _)| times.len() == most);
    let near = context.period.map_or(DAY, |period| 1.5 * period).max(DAY);
    let is_close = |leap: f64| leap < near;
    if readings.iter().any(|it| is_close(it.2)) {
        readings.retain(|it| is_close(it.2) || it.2 < 25.0 * DAY);
    }
    if readings.iter().any(|(pattern, ..)| !pattern.is_rare()) {
        readings.retain(|(pattern, ..)| !pattern.is_rare());
    }
    let Some((first, times, leap)) = readings.first() else { return Ok(Pattern(ISO.into())) };
    if readings.iter().all(|it| it.1 == *times) {
        return Ok(first.clone());
    }
    if !timed {
        // The times are only labels, unless they fall throughout, which the closest reading shows.
        return Ok(readings.iter().find(|it| it.2 < *leap).map_or(first, |it| &it.0).clone());
    }
    let patterns: Vec<_> = readings.into_iter().map(|(pattern, ..)| pattern).collect();
    Err(Doubt { fault: two_orders(texts[0], &patterns), may_clear: !is_all })
}

fn two_orders(text: &str, patterns: &[Pattern]) -> Fault {
    let options: Vec<_> = patterns.iter().map(|it| format!("--time-format {}", it.0)).collect();
    Fault::new(format!("the day cannot be told from the month in {}", quoted(text)))
        .hint(format!("give their order, as in {}", options.join(" or ")))
}
