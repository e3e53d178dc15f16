//! What a log's first stamps show of their unit, or of their date's format.

use jiff::tz::{Offset, TimeZone};

use super::clocks::Face;
use super::column::{Join, WINCC_TIME};
use super::dates::Pattern;
use super::digits::Digits;
use super::local::{self, LocalClock};
use super::scale::{Form, Scale, two_orders};
use super::units::{SERIALS, Spacing};
use super::{DAY, Kind, TimeColumn, headings, number, shown, widest_gap};
use crate::TimeUnit;
use crate::entry::{Context, Entry, Written};
use crate::fault::{Fallible, Fault};
use crate::names::{quoted, words};
use crate::record::Cell;

/// How many entries a log's time is judged by, if nothing calls for more.
pub(crate) const HEAD: usize = 256;
/// What WinCC multiplies a spreadsheet's day number by.
const WINCC_PER_DAY: f64 = 1e6;

/// Dates that are all digits, each with how many it has.
const DIGIT_DATES: [(usize, &str); 6] = [
    (17, "%Y%m%d%H%M%S%f"),
    (14, "%Y%m%d%H%M%S%.f"),
    (13, "%Y%j%H%M%S%.f"),
    (12, "%Y%m%d%H%M"),
    (12, "%y%m%d%H%M%S%.f"),
    (8, "%Y%m%d"),
];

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
        let told = column.legend.iter().find_map(|text| headings::face_in(text));
        let told = told.filter(|face| texts.first().is_some_and(|text| face.read(text).is_some()));
        let form = match (typed, &options.time_format, kind) {
            _ if digits == Some(Digits::Count) => numeric(column, head, is_all, context)?,
            _ if digits.is_some() => Form::Date(Digits::pattern()),
            (Some(Written::Date(_)), ..) => Form::Date(Pattern::ISO),
            (Some(Written::Seconds(_)), ..) => Form::Number(TimeUnit::S),
            (_, Some(format), _) => {
                Face::of_format(format).map_or(Form::Date(Pattern::given(format)), Form::Clock)
            }
            (Some(_), ..) | (.., Kind::Number) => numeric(column, head, is_all, context)?,
            (.., Kind::Date | Kind::Day) => {
                Form::Date(pattern(column, &texts, timed, is_all, context)?)
            }
            _ if kind == Kind::Clock || told.is_some() => {
                let shown = || texts.iter().find_map(|text| Face::of(text));
                Form::Clock(told.or_else(shown).unwrap_or(Face::Hours))
            }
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
        if zone.is_some() {
            scale.find_first_pass(head);
        }
        scale.learn_manner(&texts, column.zone.map(TimeZone::fixed).or(zone));
        let is_told = options.time_unit.is_some() || options.time_format.is_some();
        if let Some(period) = context.period.filter(|_| !is_told) {
            let least = scale.clone().least_gap(head, period, is_all)?;
            let is_doubtful = |gap: f64| gap >= 10.0 || (60.0 * gap - 1.0).abs() < 0.05;
            scale.is_doubtful = least.is_some_and(|least| is_doubtful(least / period));
        }
        Ok(scale)
    }

    /// Settles in which pass a log starts, if it does so in the hour that comes twice.
    fn find_first_pass(&mut self, head: &[Entry]) {
        let mut trial = self.clone();
        let is_late = head.iter().any(|entry| trial.seconds(entry).is_err_and(|it| it.is_fatal()));
        self.is_tentative = !is_late && trial.local.is_some_and(|local| local.is_unsure);
        self.local.iter_mut().for_each(|local| local.starts_late = is_late);
    }

    /// Takes the first date that can be read as the example for writing others.
    fn learn_manner(&mut self, texts: &[&str], zone: Option<TimeZone>) {
        let Form::Date(pattern) = &self.form else { return };
        let spell = |&text: &&str| self.digits.map_or_else(|| text.into(), |it| it.spell(text));
        let read = |text: String| Some((pattern.read(&text)?, pattern.like(&text)));
        if let Some((moment, like)) = texts.iter().map(spell).find_map(read) {
            let zone = zone.filter(|_| moment.has_year || self.local.is_none());
            let zone = moment.offset.map(TimeZone::fixed).or(zone);
            self.manner = (like, zone.unwrap_or(TimeZone::UTC));
        }
    }

    /// The least gap between stamps. It refuses stamps that have lost digits, as they do when a
    /// spreadsheet saves a log again.
    fn least_gap(mut self, head: &[Entry], period: f64, is_all: bool) -> Fallible<Option<f64>> {
        let stamps = head.iter().filter_map(|entry| Some((self.seconds(entry).ok()?, entry)));
        let stamps: Vec<_> = stamps.collect();
        let Some(&(start, first)) = stamps.first() else { return Ok(None) };
        let signal = |entry: &Entry| entry.samples.first().map(|sample| sample.channel);
        let repeats =
            stamps.windows(2).filter(|it| it[0].0 == it[1].0 && signal(it[0].1) == signal(it[1].1));
        let repeats = repeats.filter(|it| signal(it[0].1).is_some()).count();
        let least = Spacing::of(stamps.iter().map(|it| it.0).collect())
            .and_then(|it| it.gaps.first().copied());
        let text = &match first.written {
            Written::Text => first.stamp.time.clone(),
            _ => self.write(start),
        };
        let to_the_minute =
            text.matches(':').count() == 1 && self.form != Form::Clock(Face::Minutes);
        let to_the_day = Kind::of(Cell::Text(text.as_bytes())) == Kind::Day && period < DAY / 4.0;
        let is_cut = text.contains("E+") || to_the_minute && period < 15.0 || to_the_day;
        let is_coarse = least.map_or(is_cut && is_all, |least| least >= 4.0 * period);
        if is_coarse && repeats >= 4 && repeats * 2 > stamps.len() {
            let period = shown(period);
            let cause = format!(
                "times such as {} repeat, and are too coarse for a period of {period} s",
                quoted(text)
            );
            return Err(Fault::new(cause).hint(
                "name a finer time with --time-column, pass --no-time if each row is a step, or give \
                 --time-unit or --time-format to keep only the last row of each time",
            ));
        }
        if self.form == Form::Clock(Face::Hours)
            && to_the_minute
            && period < 15.0
            && !text.contains(['M', 'm'])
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
    let mut legend = column.legend.iter().filter(|_| context.options.time_unit.is_none());
    if let Some(per_second) = legend.find_map(|text| headings::ticks_in(text)) {
        return Ok(Form::Ticks(per_second));
    }
    if stated.is_none()
        && column.join != Join::Digits
        && let Some(form) = all_digits(column, head, context)?
    {
        return Ok(form);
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
    let stated = stated.or(column.is_wincc.then_some(TimeUnit::Ms)).or(column.implied_unit);
    let guess = || {
        let unit = spacing.unit(&column.name, context.period, is_all && !context.is_resumed)?;
        match context.period.filter(|_| unit == TimeUnit::S) {
            Some(period) => {
                let own = Spacing::of(of_the_busiest(head).filter_map(value).collect());
                let busiest = own.as_ref().unwrap_or(&spacing);
                spacing.rule_out_milliseconds(busiest, period, head.len() >= HEAD).map(|()| unit)
            }
            None => Ok(unit),
        }
    };
    Ok(match stated.map_or_else(guess, Ok)? {
        TimeUnit::D if SERIALS.contains(&spacing.middle) => Form::Serial(1.0),
        unit => Form::Number(unit),
    })
}

/// The entries of the series or the signal that has the most.
fn of_the_busiest(head: &[Entry]) -> impl Iterator<Item = &Entry> {
    let key = |it: &Entry| (it.series, it.samples.first().map(|sample| sample.channel));
    let mut keys: Vec<_> = head.iter().map(key).collect();
    keys.sort_unstable();
    let busiest = keys.chunk_by(PartialEq::eq).max_by_key(|run| run.len()).map(|run| run[0]);
    head.iter().filter(move |entry| Some(key(entry)) == busiest)
}

/// The form of stamps that are numbers, if their digits spell a date or a time of day.
fn all_digits(column: &TimeColumn, head: &[Entry], context: &Context) -> Fallible<Option<Form>> {
    let text = |entry: &Entry| match entry.written {
        Written::Number(number) => number.to_string(),
        _ => entry.stamp.time.clone(),
    };
    let texts: Vec<_> = head.iter().map(text).filter(|text| number(text).is_some()).collect();
    let digits = |text: &String| text.find('.').unwrap_or(text.len());
    let has_word = |known: &[&str]| words(&column.name).iter().any(|it| known.contains(&&**it));
    let Some(width) = texts.iter().map(digits).max() else { return Ok(None) };
    let dates = DIGIT_DATES.into_iter().filter(|it| it.0 == width);
    for (_, pattern) in dates.filter(|_| width > 8 || has_word(&["date", "day"])) {
        let pattern = Pattern::given(pattern);
        let is_recent = |text: &String| {
            let year = pattern.read(text).and_then(|it| Some(it.date?.year()));
            digits(text) == width && year.is_some_and(|year| (1990..2100).contains(&year))
        };
        if texts.iter().all(is_recent) {
            return Ok(Some(Form::Digits(pattern)));
        }
    }
    let Some(clocks) = texts.iter().map(|it| Face::Digits.read(it)).collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    let is_told = column.legend.iter().any(|it| headings::face_in(it) == Some(Face::Digits));
    if is_told || width == 6 && has_word(&["utc", "gmt"]) {
        return Ok(Some(Form::Clock(Face::Digits)));
    }
    // As a count, a time of day leaps at each minute.
    let counts: Vec<_> = texts.iter().filter_map(|text| number(text)).collect();
    if context.period.is_some() && width > 4 && 4.0 * widest_gap(&clocks) < widest_gap(&counts) {
        return Err(Fault::new(format!("{} may be a time of day or a count", quoted(&texts[0])))
            .hint("pass --time-format %H%M%S or --time-unit s"));
    }
    Ok(None)
}

/// The pattern that reads the most stamps. Between equals, the heading or a passing midnight decides.
fn pattern(
    column: &TimeColumn,
    texts: &[&str],
    timed: bool,
    is_all: bool,
    context: &Context,
) -> Result<Pattern, Doubt> {
    let mut fitting = Vec::new();
    for text in texts.iter().take(8) {
        for pattern in Pattern::suggested_by(text).filter(|it| it.read(text).is_some()) {
            if !fitting.contains(&pattern) {
                fitting.push(pattern);
            }
        }
    }
    let read = |pattern: Pattern| {
        let times = texts.iter().filter_map(|text| pattern.read(text)?.seconds(Offset::UTC));
        let times: Vec<_> = times.collect();
        let leap = widest_gap(&times);
        (pattern, times, leap)
    };
    let mut readings: Vec<_> = fitting.into_iter().map(read).collect();
    let most = readings.iter().map(|(_, times, _)| times.len()).max().unwrap_or(0);
    readings.retain(|(_, times, _)| times.len() == most);
    let is_day_first = column.legend.iter().find_map(|text| headings::is_day_first(text));
    let is_told = |pattern: &Pattern| Some(pattern.is_day_first()) == is_day_first;
    if readings.iter().any(|it| is_told(&it.0)) {
        readings.retain(|it| is_told(&it.0));
    }
    let near = context.period.map_or(DAY, |period| 1.5 * period).max(DAY);
    let is_close = |leap: f64| leap < near;
    if readings.iter().any(|it| is_close(it.2)) {
        readings.retain(|it| is_close(it.2) || it.2 < 25.0 * DAY);
    }
    if readings.iter().any(|(pattern, ..)| !pattern.is_rare()) {
        readings.retain(|(pattern, ..)| !pattern.is_rare());
    }
    let Some((first, times, leap)) = readings.first() else { return Ok(Pattern::ISO) };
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
