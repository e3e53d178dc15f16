//! Which column of a table is the time: by its name, else by what its first rows hold.

use super::column::TimeColumn;
use super::headings::{self, Grounds, unit_in};
use super::units::SINCE_1970;
use super::{Kind, rough_seconds};
use crate::entry::Context;
use crate::fault::{Fallible, Fault};
use crate::names::{Match, quoted};
use crate::record::Record;

/// What is known of a table when its time is looked for.
pub(crate) struct Evidence<'a> {
    pub names: &'a [String],
    pub rows: &'a [Record],
    /// The columns that hold signals. Only a usual name makes one of them the time too.
    pub taken: &'a [usize],
    /// The column that was asked for.
    pub wanted: Option<&'a str>,
    /// Whether the time decides the steps.
    pub timed: bool,
}

/// How much a column is like the time, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// It moves as a time does.
    Sure,
    /// Its cells stand still or cannot be read, but passing it over could hide a mistake.
    Probable,
    /// Only the user can say.
    Doubtful,
    None,
}

impl Evidence<'_> {
    pub fn time(&self, context: &Context) -> Fallible<Option<TimeColumn>> {
        let time = self.choose(context)?.map(|time| self.with_details(self.of_the_signals(time)));
        Ok(time.map(|time| TimeColumn { implied_unit: self.unit_by_others(&time), ..time }))
    }

    fn choose(&self, context: &Context) -> Fallible<Option<TimeColumn>> {
        let free = (0..self.names.len())
            .filter(|&at| !context.options.no_time && !self.is_signal(at, context));
        let mut ranked: Vec<_> =
            free.map(|at| (Grounds::of(&self.names[at], self.wanted), at)).collect();
        ranked.retain(|(grounds, at)| grounds.is_enough() || !self.taken.contains(at));
        ranked.sort();
        match (ranked.first(), self.wanted) {
            (None, _) if context.options.no_time => Ok(None),
            (Some(&(grounds, column)), _) if grounds.is_certain() => {
                Ok(Some(TimeColumn { is_certain: true, ..self.with_partner(column) }))
            }
            (_, Some(wanted)) => self.pair(wanted).map(Some),
            (first, None) => {
                match self.calendar(first.filter(|it| it.0.is_enough()).map(|it| it.1)) {
                    None => self.likeliest(&ranked, context),
                    calendar => Ok(calendar),
                }
            }
        }
    }

    /// A signal's name is never the time's.
    fn is_signal(&self, column: usize, context: &Context) -> bool {
        let (name, channels) = (&self.names[column], context.channels);
        match channels.names.find(name) {
            Match::Exact(channel) => channel < channels.inputs.len(),
            Match::OtherCase(channel) => {
                name != "time" && !self.names.contains(&channels.names()[channel])
            }
            Match::Ambiguous | Match::None => false,
        }
    }

    fn likeliest(
        &self,
        ranked: &[(Grounds, usize)],
        context: &Context,
    ) -> Fallible<Option<TimeColumn>> {
        let mut best = (Likeness::None, 0);
        for &(grounds, column) in ranked {
            let likeness = self.likeness(grounds, column, context);
            best = if likeness < best.0 { (likeness, column) } else { best };
            if likeness == Likeness::Sure {
                break;
            }
        }
        match best {
            (Likeness::Sure | Likeness::Probable, column) => Ok(Some(self.with_partner(column))),
            (Likeness::Doubtful, column) if self.timed => {
                let name = quoted(&self.names[column]);
                Err(Fault::new(format!("column {}, {name}, may be the time", column + 1))
                    .hint("name it with --time-column, or pass --no-time if each row is a step"))
            }
            _ => Ok(None),
        }
    }

    fn likeness(&self, grounds: Grounds, column: usize, context: &Context) -> Likeness {
        let (kind, name) = (self.kind(column), &self.names[column]);
        let (is_usual, is_hinted) = (grounds.is_enough(), grounds != Grounds::None);
        let probable = |is: bool| if is { Likeness::Probable } else { Likeness::None };
        // A time comes before the signals, where only counters and labels stand beside it.
        let leads = column == 0
            || self.taken.iter().all(|&signal| column < signal) && !self.taken.is_empty();
        let all_have = |mark| self.rows.iter().all(|row| row.cell(column).text().contains(mark));
        if !kind.is_data() {
            let differs = self.rows.windows(2).any(|it| it[0].cell(column) != it[1].cell(column));
            return match kind {
                Kind::Code if !is_hinted && leads && differs && all_have(':') => Likeness::Doubtful,
                _ => probable(is_usual || is_hinted && self.timed && kind == Kind::Code),
            };
        }
        let numbers = self.numbers(column);
        let count =
            |order| numbers.windows(2).filter(|it| it[1].total_cmp(&it[0]) == order).count();
        let (rises, falls) = (count(std::cmp::Ordering::Greater), count(std::cmp::Ordering::Less));
        let is_steady = rises.min(falls) * 3 <= rises.max(falls);
        let moves = is_steady && rises + falls > 0;
        let is_count = matches!(kind, Kind::Number | Kind::Duration);
        if self.with_partner(column).columns.len() > 1 {
            return Likeness::Sure;
        }
        if is_usual || !is_count {
            return match kind {
                _ if moves || numbers.len() < 2 => Likeness::Sure,
                // A `T` that wanders is a temperature.
                _ if is_usual => probable(is_steady || name.len() > 1 || context.options.sort),
                Kind::Clock => probable(is_hinted || column == 0),
                _ => probable(kind == Kind::Date && self.timed),
            };
        }
        let is_epoch = numbers.last().is_some_and(|&last| is_since_1970(last));
        let has_unit = column == 0 && (kind == Kind::Duration || unit_in(name).is_some());
        // pandas writes an index with no heading, and one of floats is no count of rows.
        let is_index = column == 0 && name.is_empty() && all_have('.');
        let is_suggested = is_hinted || is_epoch || has_unit || is_index;
        match (is_suggested, falls > rises) {
            (true, true) if moves && !is_epoch && (!is_hinted || headings::counts_down(name)) => {
                Likeness::Doubtful
            }
            (true, _) if self.timed && (moves || numbers.len() < 2) => Likeness::Sure,
            // Where the time is only a label, a mistake costs more than a miss.
            (true, _) if (is_hinted || is_epoch) && rises.min(falls) == 0 && rises + falls > 1 => {
                Likeness::Sure
            }
            (true, _) => probable(self.timed && is_hinted && (is_epoch || context.options.sort)),
            (false, false)
                if leads
                    && moves
                    && falls == 0
                    && (column == 0 || numbers.len() > 4)
                    && !counts_steps(&numbers, context) =>
            {
                Likeness::Doubtful
            }
            (false, _) => Likeness::None,
        }
    }

    pub(super) fn kind(&self, column: usize) -> Kind {
        Kind::of_most(self.rows.iter().map(|row| row.cell(column)))
    }

    pub(super) fn numbers(&self, column: usize) -> Vec<f64> {
        self.rows.iter().filter_map(|row| rough_seconds(row.cell(column))).collect()
    }
}

/// Whether numbers only count the rows, or rise by one period in each.
fn counts_steps(numbers: &[f64], context: &Context) -> bool {
    let rise_by = |gap: f64| numbers.windows(2).all(|it| (it[1] - it[0] - gap).abs() < gap / 100.0);
    numbers.len() < 3 || rise_by(1.0) || context.period.is_some_and(rise_by)
}

/// Whether a number is a time from 2001 to 2065, in seconds or in thousandths of them.
pub(super) fn is_since_1970(number: f64) -> bool {
    [1.0, 1e3, 1e6, 1e9].iter().any(|scale| SINCE_1970.contains(&(number / scale)))
}
