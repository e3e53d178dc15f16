//! Drops rows whose stamps are off the log's clock, so that they add no steps and move no clock.
//!
//! A row is a stray if the rows after it go on from the rows before it. Until they show that, it is
//! held. What is let through although it goes back is left for the sampler's clock to refuse.

use std::collections::VecDeque;

use crate::DEFAULT_MAX_GAP;
use crate::clock::MAX_LATENESS;
use crate::entry::{Context, Entry, Next};
use crate::fault::{Fallible, Fault};
use crate::order::{MAX_HELD_BYTES, Ordered};
use crate::time::{Scale, shown};

/// With `keep_going`, so many old rows in a run are waited out. More may follow a reset of the clock.
const MAX_OLD_ROWS: usize = 200;
/// How many periods the second row may be ahead, when no gap has yet shown what is usual.
const FIRST_GAP: f64 = 100.0;

/// A first or last row is alone if so many others keep to gaps that are so many times narrower.
const ALONE: (u64, f64) = (8, 100.0);

/// A clock that was reset is at most this share of what it was. Within a minute of 0 that is plain
/// at once, and later only once there are more rows than a few stored ones.
const RESET_SHARE: f64 = 1.0 / 8.0;
const JUST_STARTED: f64 = 60.0;
const FEW_ROWS: usize = 4;
/// A calendar that was reset goes back to a date from its factory, which no stored row has.
const YEAR: f64 = 365.0 * 86_400.0;

#[derive(Default)]
pub(crate) struct Strays {
    /// The entries that wait to be judged.
    pub pending: VecDeque<Entry>,
    /// What ended the input. It is given after the entries that came before it.
    end: Option<Fallible<()>>,
    latest: Option<f64>,
    widest_gap: f64,
    kept: u64,
    dropped: u64,
    /// The first of the pending entries, if they are behind.
    old: Option<OldRows>,
    /// Old rows that were let through as a reset before it was known what follows them.
    presumed_reset: Option<OldRows>,
}

/// A run of rows that are behind the log's clock.
#[derive(Clone, Copy)]
struct OldRows {
    clock: f64,
    count: usize,
    last: f64,
    widest_gap: f64,
}

impl OldRows {
    fn take(&mut self, time: f64) {
        self.widest_gap = self.widest_gap.max(time - self.last);
        (self.count, self.last) = (self.count + 1, time);
    }

    /// Whether they begin where a clock does that has just been started.
    fn start_afresh(&self, first: f64, scale: &Scale) -> bool {
        let is_early = first <= RESET_SHARE * self.clock && scale.counts_from_zero();
        is_early && (first < JUST_STARTED || self.count > FEW_ROWS) || self.clock - first > YEAR
    }

    /// Whether the row after them leaps back to the clock. One that was reset only catches up.
    fn are_left_by(&self, time: f64, context: &Context) -> bool {
        time - self.last > slack(context).max(2.0 * self.widest_gap)
            && time - self.clock < self.clock - self.last
    }
}

#[derive(PartialEq)]
enum Position {
    InLine,
    Ahead,
    Behind,
}

/// How far back a time may go and still be placed.
fn slack(context: &Context) -> f64 {
    context.period.map_or(0.0, |period| period * (MAX_LATENESS as f64 + 0.5))
}

/// A gap that is over the limit of empty steps.
fn too_far(context: &Context) -> f64 {
    let max_gap = context.options.max_gap.unwrap_or(DEFAULT_MAX_GAP) as f64;
    context.period.map_or(f64::INFINITY, |period| period * (max_gap + 1.5))
}

fn seconds(entry: &Entry) -> f64 {
    entry.stamp.seconds.unwrap_or(f64::NAN)
}

impl Strays {
    #[inline]
    pub fn read(
        &mut self,
        source: &mut Ordered,
        entry: &mut Entry,
        context: &mut Context,
    ) -> Fallible<Next> {
        if self.pending.is_empty() && self.end.is_none() {
            let next = source.read(entry, context)?;
            if next != Next::Item || !(context.timed || entry.series.is_some()) {
                return Ok(next);
            }
            if self.position(seconds(entry), context) == Position::InLine {
                self.check_reset(entry, context)?;
                self.keep(seconds(entry));
                return Ok(next);
            }
            self.pending.push_back(std::mem::take(entry));
        }
        loop {
            self.count_old_rows(context);
            let strays = match self.judge(source.has_arrived(), context) {
                Some(strays) => strays,
                None if self.pending.is_empty() && self.end.is_some() => {
                    return self.end.clone().transpose().map(|_| Next::End);
                }
                None => {
                    match source.read(entry, context) {
                        Ok(Next::Item) => self.pending.push_back(std::mem::take(entry)),
                        Ok(Next::Quiet) => return Ok(Next::Quiet),
                        end => self.end = Some(end.map(|_| ())),
                    }
                    continue;
                }
            };
            let old = self.old.take();
            if strays > 0 {
                note(&self.pending[0], strays, self.latest, &source.file, context);
                self.pending.drain(..strays);
                self.dropped += 1;
            } else if let Some(next) = self.pending.pop_front() {
                self.check_reset(&next, context)?;
                if let Some(old) = old {
                    self.latest = None;
                    let is_presumed = context.options.keep_going && !context.options.clock_resets;
                    if is_presumed && !old.start_afresh(seconds(&next), &source.scale) {
                        return Err(old_or_reset(old.clock - seconds(&next)).on(next.stamp.line));
                    }
                    if is_presumed && old.count > self.pending.len() {
                        let last = seconds(&next);
                        self.presumed_reset = Some(OldRows { last, widest_gap: 0.0, ..old });
                    }
                }
                if self.pending.is_empty() && self.end.is_some() && self.is_alone(seconds(&next)) {
                    note_alone(&next, self.latest.unwrap_or(0.0), &source.file, context);
                }
                self.keep(seconds(&next));
                *entry = next;
                return Ok(Next::Item);
            }
        }
    }

    fn count_old_rows(&mut self, context: &Context) {
        while let Some(time) = self.pending.get(self.old.map_or(0, |old| old.count)).map(seconds)
            && let Some(clock) = self.latest
            && self.position(time, context) == Position::Behind
        {
            let none = OldRows { clock, count: 0, last: time, widest_gap: 0.0 };
            self.old.get_or_insert(none).take(time);
        }
    }

    /// Refuses a row that shows that what was tracked as a reset was a run of old rows.
    #[inline]
    fn check_reset(&self, entry: &Entry, context: &Context) -> Fallible<()> {
        let time = seconds(entry);
        match self.presumed_reset {
            Some(old) if time >= old.clock - slack(context) && old.are_left_by(time, context) => {
                let cause =
                    "the time returns to where it was, so the rows before this were old ones";
                Err(Fault::new(cause).hint("pass --drop-late to drop them").on(entry.stamp.line))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn keep(&mut self, time: f64) {
        if !time.is_nan() {
            self.presumed_reset.take_if(|old| time >= old.clock);
            self.presumed_reset.iter_mut().for_each(|old| old.take(time));
            let latest = self.latest.unwrap_or(time);
            self.widest_gap = self.widest_gap.max(time - latest);
            (self.latest, self.kept) = (Some(latest.max(time)), self.kept + 1);
        }
    }

    #[inline]
    fn position(&self, time: f64, context: &Context) -> Position {
        let gap = time - self.latest.unwrap_or(time);
        let usual = match context.period {
            Some(period) if self.widest_gap == 0.0 => FIRST_GAP * period,
            None if self.widest_gap == 0.0 => f64::INFINITY,
            _ => 2.0 * self.widest_gap,
        };
        match slack(context) {
            slack if gap < -slack => Position::Behind,
            slack if gap > slack.max(usual) => Position::Ahead,
            _ => Position::InLine,
        }
    }

    fn is_alone(&self, last: f64) -> bool {
        let gap = last - self.latest.unwrap_or(last);
        self.kept >= ALONE.0 && gap > ALONE.1 * self.widest_gap
    }

    /// How many of the first pending entries are strays, or `None` if only more entries can tell.
    fn judge(&self, has_arrived: bool, context: &Context) -> Option<usize> {
        let (first, options) = (seconds(self.pending.front()?), context.options);
        let is_behind = |entry: &&Entry| self.position(seconds(entry), context) == Position::Behind;
        let has_ended = self.end.is_some();
        // A log with many strays has two clocks, or is out of order.
        let is_rare = options.keep_going || self.dropped < 3 + self.kept / 100;
        match self.position(first, context) {
            Position::InLine => Some(0),
            Position::Behind if options.drop_late => Some(1),
            Position::Behind => {
                let old = self.old?;
                let waits = options.keep_going && !options.clock_resets;
                let most = if waits { MAX_OLD_ROWS } else { usize::from(is_rare) };
                let can_look_ahead =
                    has_arrived && old.count * self.pending[0].size() < MAX_HELD_BYTES;
                match self.pending.get(old.count).map(seconds) {
                    Some(_) if old.count <= most => Some(old.count),
                    _ if old.count > most && !waits => Some(0),
                    Some(next) => Some(if old.are_left_by(next, context) { old.count } else { 0 }),
                    None if has_ended => Some(usize::from(old.count == 1)),
                    None => (old.count > most && !can_look_ahead).then_some(0),
                }
            }
            Position::Ahead => {
                let comes_back =
                    |it: &&Entry| !is_behind(it) && seconds(it) < first - slack(context);
                match self.pending.iter().skip(1).take(2).take_while(comes_back).count() {
                    2 => Some(usize::from(is_rare)),
                    back if back + 1 < self.pending.len() => Some(0),
                    0 if has_ended => {
                        let gap = first - self.latest?;
                        Some(usize::from(self.is_alone(first) && gap > too_far(context)))
                    }
                    back => has_ended.then_some(back),
                }
            }
        }
    }
}

fn old_or_reset(gap: f64) -> Fault {
    let gap = shown(gap);
    Fault::new(format!("the time goes back by {gap} s, so these rows are old or the clock was set"))
        .hint("pass --drop-late to drop old rows, or --clock-resets to count steps afresh")
}

fn note(first: &Entry, count: usize, clock: Option<f64>, file: &str, context: &mut Context) {
    let gap = seconds(first) - clock.unwrap_or(0.0);
    let (line, side) = (first.stamp.line, if gap < 0.0 { "before" } else { "after" });
    let rows = if count == 1 { "a row".to_owned() } else { format!("{count} rows") };
    if !context.options.drop_late || context.notes.is_new("dropped") {
        let gap = shown(gap.abs());
        context
            .notes
            .add(format!("{file}:{line}: dropped {rows} stamped {gap} s {side} the rows nearby"));
    }
}

/// Nothing can show whether such a row is a stray, so it is kept.
fn note_alone(entry: &Entry, nearest: f64, file: &str, context: &mut Context) {
    let (line, gap) = (entry.stamp.line, shown((seconds(entry) - nearest).abs()));
    if context.period.is_some() {
        let fix = "if its stamp is wrong, a lower --max-gap drops it";
        context.notes.add(format!("{file}:{line}: this row is {gap} s from all others; {fix}"));
    }
}

/// Drops a log's first entry if those after it agree with each other, and cannot follow it. One
/// that stands alone near zero may be from before the clock was set, and is refused.
pub(crate) fn drop_first(
    head: &mut VecDeque<Entry>,
    scale: &Scale,
    file: &str,
    context: &mut Context,
) -> Fallible<()> {
    let times: Vec<_> = head.iter().take(4).map(seconds).collect();
    let [first, second, _, ..] = times[..] else { return Ok(()) };
    let last = times[times.len() - 1];
    let gap = second - first;
    let is_apart = times[1..].is_sorted() && gap.abs() > slack(context).max(10.0 * (last - second));
    let is_unset = first == 0.0 && scale.counts_ticks() && last > second;
    let is_own_block = head[0].series != head[1].series && gap < 0.0;
    let later = head.get(ALONE.0 as usize).map(seconds);
    let is_alone = later.is_some_and(|it| gap > ALONE.1 * (it - second).abs() / ALONE.0 as f64);
    let options = context.options;
    // Signals that have rows of their own may well begin at different times.
    let is_doubtful = is_alone
        && (0.0..=RESET_SHARE * second).contains(&first)
        && head[0].series.is_none()
        && context.period.is_some()
        && options.max_gap.is_none();
    let is_stray =
        gap < 0.0 || gap > too_far(context) || is_unset || is_doubtful && options.keep_going;
    if is_apart && is_stray && !is_own_block && !options.sort {
        note(&head[0], 1, Some(second), file, context);
        head.pop_front();
    } else if is_apart && is_doubtful && !context.is_resumed && !options.sort {
        let cause =
            format!("this row is {} s before all others, so its clock may be unset", shown(gap));
        let fix = format!(
            "pass --keep-going to drop it, or --max-gap {DEFAULT_MAX_GAP} if its time is right"
        );
        return Err(Fault::new(cause).hint(fix).on(head[0].stamp.line));
    } else if is_apart && is_alone && options.max_gap.is_none() {
        note_alone(&head[0], second, file, context);
    }
    Ok(())
}

/// Sorts a whole log, and drops a row that this moves to one end and leaves far from all others.
pub(crate) fn sort(entries: &mut VecDeque<Entry>, file: &str, context: &mut Context) {
    let line = |entry: Option<&Entry>| entry.map(|entry| entry.stamp.line);
    let ends = [line(entries.front()), line(entries.back())];
    let sorted = entries.make_contiguous();
    sorted.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    let gaps: Vec<_> =
        sorted.windows(2).map(|pair| seconds(&pair[1]) - seconds(&pair[0])).collect();
    let [first, ref inner @ .., last] = gaps[..] else { return };
    let far = slack(context).max(10.0 * inner.iter().copied().fold(0.0, f64::max));
    if inner.len() < 2 || context.period.is_none() {
        return;
    }
    if last > far.max(10.0 * first) && !ends.contains(&line(entries.back())) {
        entries.pop_back().inspect(|it| note(it, 1, Some(seconds(it) - last), file, context));
    } else if first > far.max(10.0 * last) && !ends.contains(&line(entries.front())) {
        entries.pop_front().inspect(|it| note(it, 1, Some(seconds(it) + first), file, context));
    }
}
