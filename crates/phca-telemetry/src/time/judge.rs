//! What a log's first stamps show of their unit, or of their date's format.

use jiff::tz::{Offset, TimeZone};

use super::column::{Join, WINCC_TIME};
use super::dates::{DAY, ISO, Pattern};
use super::digits::Digits;
use super::local::{self, LocalClock};
use super::scale::{Form, Scale, two_orders};
use super::units::{SERIALS, Spacing};
use super::{Kind, TimeColumn, number, shown};
use crate::TimeUnit;
use crate::entry::{Context, Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::{quoted, words};
use crate::record::Cell;

/// How many entries a log's time is judged by, if nothing calls for more.
pub(crate) const HEAD: usize = 256;
/// What WinCC multiplies a spreadsheet's day number by.
const WINCC_PER_DAY: f64 = 1e6;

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
        let options = context.options;
        let digits = match (&options.time_format, options.time_unit.or(column.unit)) {
            _ if column.join != Join::Digits => None,
            (Some(format), _) => Some(Digits::of_format(format)),
            (_, Some(_)) => Some(Digits::Count),
            _ => Some(Digits::judge(&texts, timed, !is_all)?),
        };
        let form = match (typed, &options.time_format, kind) {
            _ if digits == Some(Digits::Count) => numeric(column, head, is_all, context)?,
            _ if digits.is_some() => Form::Date(Digits::pattern()),
            (Some(Written::Date(_)), ..) => Form::Date(Pattern(ISO.into())),
            (Some(Written::Seconds(_)), ..) => Form::Number(TimeUnit::S),
            (_, Some(pattern), _) => Form::Date(Pattern(pattern.clone().into())),
            (Some(_), ..) | (.., Kind::Number) => numeric(column, head, is_all, context)?,
            (.., Kind::Date | Kind::Day) => Form::Date(pattern(&texts, timed, is_all, context)?),
            (.., Kind::Clock) => Form::Clock,
            (.., Kind::Duration) => Form::Duration,
            _ => Form::Unknown,
        };
        let mut scale = Self::new(form, column.zone.unwrap_or(Offset::UTC));
        scale.digits = digits;
        let zone = options.time_zone.as_deref().map(local::named).transpose()?;
        // With no model, no steps depend on the hour.
        if column.zone.is_none() && (zone.is_some() || timed && context.catalogue.is_none()) {
            scale.local = Some(LocalClock::new(zone.clone()));
        }
        scale.learn_manner(&texts, column.zone.map(TimeZone::fixed).or(zone));
        let is_told = options.time_unit.is_some() || options.time_format.is_some();
        if let Some(period) = context.period.filter(|_| !is_told) {
            let least = scale.clone().least_gap(head, period, is_all)?;
            scale.is_sparse = least.is_some_and(|least| least >= 10.0 * period);
        }
        Ok(scale)
    }

    /// Takes the first date that can be read as the example for writing others.
    fn learn_manner(&mut self, texts: &[&str], zone: Option<TimeZone>) {
        let Form::Date(pattern) = &self.form else { return };
        let spell = |&text: &&str| self.digits.map_or_else(|| text.into(), |it| it.spell(text));
        let read = |text: String| Some((pattern.read(&text)?.offset, pattern.like(&text)));
        if let Some((offset, like)) = texts.iter().map(spell).find_map(read) {
            self.manner = (like, offset.map(TimeZone::fixed).or(zone).unwrap_or(TimeZone::UTC));
        }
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
}

fn numeric(column: &TimeColumn, head: &[Entry], is_all: bool, context: &Context) -> Fallible<Form> {
    let value = |entry: &Entry| match entry.written {
        Written::Number(number) => Some(number).filter(|number| number.is_finite()),
        _ if column.join == Join::Digits => Digits::Count.read(&entry.stamp.time),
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
    let may_be_wincc = column.name == WINCC_TIME
        && context.options.time_unit.is_none()
        && SERIALS.contains(&(spacing.middle / WINCC_PER_DAY));
    if may_be_wincc && column.is_wincc {
        return Ok(Form::Serial(WINCC_PER_DAY));
    } else if may_be_wincc && context.timed {
        return Err(Fault::new("`Time_ms` may be milliseconds, or WinCC's millionths of a day")
            .hint("pass --time-unit ms, or export WinCC's `TimeString` column too"));
    }
    let stated = stated.or(column.is_wincc.then_some(TimeUnit::Ms));
    let guess = || {
        let unit = spacing.unit(&column.name, context.period, is_all && !context.is_resumed)?;
        match context.period.filter(|_| unit == TimeUnit::S) {
            Some(period) => {
                spacing.rule_out_milliseconds(period, head.len() >= HEAD).map(|()| unit)
            }
            None => Ok(unit),
        }
    };
    Ok(match stated.map_or_else(guess, Ok)? {
        TimeUnit::D if SERIALS.contains(&spacing.middle) => Form::Serial(1.0),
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
