//! The unit of stamps that are plain numbers: what a heading says, else what the stamps show.

use super::shown;
use crate::TimeUnit::{self, D, H, Min, Ms, Ns, S, Us};
use crate::fault::{Fallible, Fault};

/// Stamps are absurd as seconds if this many gaps, each of this many periods, fill their span.
const TOO_SPARSE: [(usize, f64); 2] = [(2, 500.0), (8, 80.0)];
/// Stamps may be milliseconds if there are this many gaps, of this many periods as seconds.
const MAY_BE_MILLISECONDS: (usize, f64) = (8, 4.0);
/// Loggers that are so fast do not write milliseconds with fractions, and slow ones write seconds so.
const LEAST_FRACTIONAL_GAP: f64 = 4.0;
/// How many distinct stamps must span a step between them, unless their unit is given.
const ENOUGH_TO_SPAN: usize = 5;
/// The spreadsheet day numbers of the years 1954 to 2119.
pub(super) const SERIALS: std::ops::Range<f64> = 20_000.0..80_000.0;
pub(super) const SERIAL_OF_1970: f64 = 25_569.0;

/// The seconds since 1970 of the years 2001 to 2065.
pub(super) const SINCE_1970: std::ops::Range<f64> = 1e9..3e9;

/// This century, counted from the years 1601 and 1.
const WINDOWS_TICKS: [std::ops::Range<f64>; 2] = [1.26e17..1.57e17, 6.31e17..6.62e17];

const HINT: &str = "give their unit with --time-unit";

impl TimeUnit {
    pub(super) const ALL: [Self; 7] = [S, Ms, Us, Ns, Min, H, D];

    /// The unit that a word in lower case names.
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" => S,
            "ms" | "msec" | "msecs" | "millis" | "millisec" | "millisecond" | "milliseconds" => Ms,
            "us" | "\u{b5}s" | "\u{3bc}s" | "usec" | "usecs" | "micros" => Us,
            "microsec" | "microsecond" | "microseconds" => Us,
            "ns" | "nsec" | "nsecs" | "nanos" | "nanosec" | "nanosecond" | "nanoseconds" => Ns,
            "min" | "mins" | "minute" | "minutes" | "minuten" => Min,
            "h" | "hr" | "hrs" | "hour" | "hours" | "stunden" => H,
            "d" | "day" | "days" | "tage" => D,
            _ => return None,
        })
    }

    pub(crate) fn symbol(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// It is this many seconds over this many. One of the two is 1, which keeps results exact.
    fn ratio(self) -> (f64, f64) {
        match self {
            S => (1.0, 1.0),
            Ms => (1.0, 1e3),
            Us => (1.0, 1e6),
            Ns => (1.0, 1e9),
            Min => (60.0, 1.0),
            H => (3600.0, 1.0),
            D => (86_400.0, 1.0),
        }
    }

    #[inline]
    pub(crate) fn seconds(self, number: f64) -> f64 {
        let (times, over) = self.ratio();
        number * times / over
    }

    /// Adds a time to a text, as a count of this unit.
    #[inline]
    pub(super) fn write(self, microseconds: i64, text: &mut String) {
        let (count, mut digits) = (microseconds.unsigned_abs(), itoa::Buffer::new());
        // The fraction has a 1 put before it, which keeps its leading zeros.
        let (whole, fraction) = match self {
            S => (count / 1_000_000, 1_000_000 + count % 1_000_000),
            Ms => (count / 1000, 1000 + count % 1000),
            Us => (count, 1),
            Ns => return text.push_str(digits.format(i128::from(microseconds) * 1000)),
            _ => return text.push_str(&(microseconds as f64 / self.seconds(1e6)).to_string()),
        };
        text.push_str(if microseconds < 0 { "-" } else { "" });
        text.push_str(digits.format(whole));
        let fraction = digits.format(fraction)[1..].trim_end_matches('0');
        if !fraction.is_empty() {
            text.extend([".", fraction]);
        }
    }
}

/// The gaps between the distinct numbers of a log's first rows.
pub(super) struct Spacing {
    pub middle: f64,
    /// In rising order.
    pub gaps: Vec<f64>,
    is_whole: bool,
}

impl Spacing {
    pub fn of(mut numbers: Vec<f64>) -> Option<Self> {
        let is_whole = numbers.iter().all(|number| number.fract() == 0.0);
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        let mut gaps: Vec<_> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_by(f64::total_cmp);
        Some(Self { middle: *numbers.get(numbers.len() / 2)?, gaps, is_whole })
    }

    /// The unit of a column that does not name one. `is_all` says that the log has no more rows.
    pub fn unit(&self, name: &str, period: Option<f64>, is_all: bool) -> Fallible<TimeUnit> {
        // Times since 1970 show their unit by their size. PX4 counts microseconds since boot.
        let is_px4 = self.is_whole && name.rsplit(['.', '/']).next() == Some("timestamp");
        let by_size = match self.middle {
            1e17.. => Ns,
            1e14.. => Us,
            1e11.. => Ms,
            1e6..1e9 | 3e9.. if is_px4 => Us,
            _ => S,
        };
        if period.is_some() && WINDOWS_TICKS.iter().any(|years| years.contains(&self.middle)) {
            return Err(Fault::new("the times look like Windows's ticks of 100 ns")
                .hint("export them as dates, or pass --time-unit ns if they are nanoseconds"));
        }
        let (Some(period), Some(&least)) = (period, self.gaps.first()) else { return Ok(by_size) };
        let periods = |unit: TimeUnit| unit.seconds(least) / period;
        // In the first second after boot, and from the 17th minute, PX4's stamps look like seconds.
        let unit = match by_size {
            S if is_px4 && periods(Ms) >= 10.0 && periods(Us) <= 10.0 => Us,
            S if is_px4 && self.middle >= 1e9 && self.is_sparse(period) => Us,
            S if self.is_serial(period) => return Ok(D),
            unit => unit,
        };
        let apart = shown(unit.seconds(least));
        let absurd = |what: String| {
            let (symbol, period) = (unit.symbol(), shown(period));
            let cause = format!("read in {symbol}, the times {what}, and the period is {period} s");
            Err(Fault::new(cause).hint(HINT))
        };
        // A time since 1970 that falls in these decades is no coincidence.
        if SINCE_1970.contains(&unit.seconds(self.middle)) {
            return Ok(unit);
        }
        let usual = self.gaps[self.gaps.len() / 2];
        if self.is_sparse(period / unit.seconds(1.0)) {
            let widest = shown(unit.seconds(self.gaps[self.gaps.len() - 1]));
            return absurd(format!("are up to {widest} s apart"));
        }
        // Whole seconds, counted in hours or days, leave gaps that are no short decimals.
        let is_near = |a: f64, b: f64| (a / b - 1.0).abs() < 2e-3;
        let is_odd = unit == S && !is_near(format!("{usual:.1e}").parse().unwrap_or(usual), usual);
        let fits = |rival: &TimeUnit| {
            let gap = rival.seconds(usual);
            (0.95..1.05).contains(&(gap / period))
                || is_odd && gap < period && is_near(gap, gap.round())
        };
        let rivals: &[_] = if unit == S { &[H, D] } else { &[S, Ms, Us] };
        if self.gaps.len() > 1 && rivals.iter().filter(|&&rival| rival != unit).any(fits) {
            return absurd(format!("are only {apart} s apart"));
        }
        let span = unit.seconds(self.gaps.iter().sum());
        // A rate of 60 rows a period is usual, so minutes are suspected only in so short a log.
        let is_tiny = span < period / if self.is_whole || fits(&Min) { 2.0 } else { 100.0 };
        if is_all && self.gaps.len() + 1 >= ENOUGH_TO_SPAN && is_tiny {
            return absurd(format!("span only {} s", shown(span)));
        }
        Ok(unit)
    }

    /// Refuses stamps that as seconds leave most steps empty, and as milliseconds fill them.
    /// `busiest` has those of the commonest signal. `is_long` says that the log may go on for far
    /// longer than these rows do.
    pub fn rule_out_milliseconds(
        &self,
        busiest: &Self,
        period: f64,
        is_long: bool,
    ) -> Fallible<()> {
        let (enough, periods) = MAY_BE_MILLISECONDS;
        let wide = (periods * period).max(if self.is_whole { 0.0 } else { LEAST_FRACTIONAL_GAP });
        if self.gaps.len() < enough || SINCE_1970.contains(&self.middle) {
            return Ok(());
        }
        // A log of changes is sparse by nature, but it keeps no beat, and some events come close.
        let beat = busiest.beat().filter(|_| self.filled_by(wide, 0.5).len() >= enough);
        let gap = beat.unwrap_or(0.0).max(self.gaps[0]);
        if gap >= wide && (is_long || Ms.seconds(self.gaps.iter().sum()) >= period) {
            let (gap, period) = (shown(gap), shown(period));
            let cause =
                format!("the times may be {gap} s or {gap} ms apart, and the period is {period} s");
            return Err(Fault::new(cause).hint("pass --time-unit s or --time-unit ms"));
        }
        Ok(())
    }

    /// The gap at which rows or bursts of rows come, if they are steady but for a break or two.
    fn beat(&self) -> Option<f64> {
        let gaps = self.gaps.get(..self.gaps.len().checked_sub(2)?)?;
        let span: f64 = gaps.iter().sum();
        // Gaps count by the time that they take, so those inside a burst hardly do.
        let reaching = |share: f64| {
            let mut sum = 0.0;
            gaps.iter().position(|gap| {
                sum += gap;
                sum >= share * span
            })
        };
        let (low, high) = (gaps[reaching(0.25)?], gaps[reaching(0.75)?]);
        let beats = self.gaps.iter().filter(|&&gap| gap >= low).count();
        (high <= 2.0 * low && beats >= MAY_BE_MILLISECONDS.0).then_some(low)
    }

    /// The gaps that are at least so wide, if they take up such a share of the span.
    fn filled_by(&self, wide: f64, share: f64) -> &[f64] {
        let gaps = &self.gaps[self.gaps.partition_point(|&gap| gap < wide)..];
        if gaps.iter().sum::<f64>() >= share * self.gaps.iter().sum::<f64>() { gaps } else { &[] }
    }

    /// Whether the stamps, or bursts of them, are absurdly far apart for a period in their unit.
    fn is_sparse(&self, period: f64) -> bool {
        TOO_SPARSE.iter().any(|&(enough, periods)| {
            let (wide, all) = (self.filled_by(periods * period, 0.75), self.gaps.len());
            // A few breaks in a dense log are outages, unless they recur like bursts.
            let recurs = || wide[wide.len() - 1] <= 1.5 * wide[0] && wide.len() >= 4.min(all / 4);
            wide.len() >= enough && (wide.len() == all || wide.len() >= 8 || recurs())
        })
    }

    /// Seconds since midnight have the same size as day numbers, so the gaps must tell.
    fn is_serial(&self, period: f64) -> bool {
        let (as_seconds, as_days) = (self.gaps[0] / period, D.seconds(self.gaps[0]));
        let is_round = (as_days - as_days.round()).abs() < 0.1;
        SERIALS.contains(&self.middle)
            && as_seconds < 2e-3
            && as_days / period <= if is_round { 100.0 } else { 10.0 }
    }
}
