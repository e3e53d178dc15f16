//! A number beside a date of eight digits: a time of day that has lost its leading zeros, or a count.

use super::dates::Pattern;
use super::judge::Doubt;
use super::{DAY, number, widest_gap};
use crate::fault::Fault;
use crate::names::quoted;

/// How the number in a stamp such as `20250506 80058` is read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Digits {
    /// As 08:00:58.
    ToTheSecond,
    /// With 800 for 08:00.
    ToTheMinute,
    /// As any other number is, without the date.
    Count,
}

impl Digits {
    pub fn pattern() -> Pattern {
        Pattern::given("%Y%m%d %H%M%S%.f")
    }

    /// A stamp as [`Digits::pattern`] reads it, or else its count.
    pub fn spell(self, stamp: &str) -> String {
        let Some((date, number)) = stamp.split_once(' ') else { return String::new() };
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        match self {
            Self::ToTheSecond => format!("{date} {whole:0>6}{fraction}"),
            Self::ToTheMinute => format!("{date} {number:0>4}00"),
            Self::Count => number.to_owned(),
        }
    }

    /// Its seconds, if a stamp can be read so.
    pub fn read(self, stamp: &str) -> Option<f64> {
        let text = self.spell(stamp);
        if self == Self::Count {
            return number(&text);
        }
        // jiff takes the second 60 for a leap second.
        let moment = Self::pattern().read(&text).filter(|_| text.get(13..15) != Some("60"));
        moment?.seconds(jiff::tz::Offset::UTC)
    }

    /// The reading that a `--time-format` asks for.
    pub fn of_format(format: &str) -> Self {
        if format.contains("%S") { Self::ToTheSecond } else { Self::ToTheMinute }
    }

    /// Whether all stamps that end in a number could be times of day, but for one stray.
    pub fn may_be_clock(stamps: &[impl AsRef<str>]) -> bool {
        let numbers = stamps.iter().map(AsRef::as_ref).filter(|it| Self::Count.read(it).is_some());
        let (fit, unfit): (Vec<_>, Vec<_>) =
            numbers.partition(|it| it.find(' ') == Some(8) && Self::ToTheSecond.read(it).is_some());
        unfit.len() <= 1 && fit.len() > unfit.len()
    }

    /// The one reading that a log's first stamps allow. `may_clear` says that it has more.
    pub fn judge(stamps: &[&str], timed: bool, may_clear: bool) -> Result<Self, Doubt> {
        if !Self::may_be_clock(stamps) {
            return Ok(Self::Count);
        }
        let stamps: Vec<_> =
            stamps.iter().filter(|it| Self::ToTheSecond.read(it).is_some()).collect();
        let read = |digits: Self| stamps.iter().filter_map(move |it| digits.read(it));
        let widest = |digits| widest_gap(&read(digits).collect::<Vec<_>>());
        let is_padded = |it: &str| Self::ToTheSecond.spell(it) == it;
        // As a count, a time of day leaps at each minute, and further at each hour.
        let is_clock = stamps.iter().any(|it| is_padded(it))
            || read(Self::Count).any(|count| count > DAY)
            || 4.0 * widest(Self::ToTheSecond) < widest(Self::Count);
        match is_clock && read(Self::ToTheMinute).count() < stamps.len() {
            true => Ok(Self::ToTheSecond),
            false if !timed => Ok(Self::Count),
            false => {
                let cause = format!("{} may end in a time of day or in a count", quoted(stamps[0]));
                let fault = Fault::new(cause).hint(
                    "pass --time-format '%Y%m%d %H%M%S', --time-format '%Y%m%d %H%M' or --time-unit s",
                );
                Err(Doubt { fault, may_clear })
            }
        }
    }
}
