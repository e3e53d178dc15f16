//! Drops rows whose stamps are off the log's clock, so that they add no steps and move no clock.
//!
//! A row is a stray if the rows after it go on from the rows before it. Until they show that, it is
//! held. What is let through although it goes back is left for the sampler's clock to refuse.

use std::collections::VecDeque;

use crate::DEFAULT_MAX_GAP;
use crate::clock::MAX_LATENESS;
use crate::entry::{Context, Entry, Next};
use crate::fault::Fallible;
use crate::order::Ordered;
use crate::time::{Scale, shown};

/// With `keep_going`, more old rows than this in a run mean that the clock was reset.
const MAX_OLD_ROWS: usize = 200;
/// How many periods the second row may be ahead, when no gap has yet shown what is usual.
const FIRST_GAP: f64 = 100.0;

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
                self.keep(seconds(entry));
                return Ok(next);
            }
            self.pending.push_back(std::mem::take(entry));
        }
        loop {
            let strays = match self.judge(context) {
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
            if strays > 0 {
                note(&self.pending[0], strays, self.latest, &source.file, context);
                self.pending.drain(..strays);
                self.dropped += 1;
            } else if let Some(next) = self.pending.pop_front() {
                if self.position(seconds(&next), context) == Position::Behind {
                    self.latest = None;
                }
                self.keep(seconds(&next));
                *entry = next;
                return Ok(Next::Item);
            }
        }
    }

    #[inline]
    fn keep(&mut self, time: f64) {
        if !time.is_nan() {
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

    /// How many of the first pending entries are strays, or `None` if only more entries can tell.
    fn judge(&self, context: &Context) -> Option<usize> {
        let (first, options) = (seconds(self.pending.front()?), context.options);
        let is_behind = |entry: &&Entry| self.position(seconds(entry), context) == Position::Behind;
        let has_ended = self.end.is_some();
        // A log with many strays has two clocks, or is out of order.
        let is_rare = options.keep_going || self.dropped < 3 + self.kept / 100;
        match self.position(first, context) {
            Position::InLine => Some(0),
            Position::Behind if options.drop_late => Some(1),
            Position::Behind => {
                let run = self.pending.iter().take_while(is_behind).count();
                let most = if options.keep_going { MAX_OLD_ROWS } else { usize::from(is_rare) };
                match run < self.pending.len() {
                    _ if run > most => Some(0),
                    true => Some(run),
                    false => has_ended.then_some(usize::from(run == 1)),
                }
            }
            Position::Ahead => {
                let comes_back =
                    |it: &&Entry| !is_behind(it) && seconds(it) < first - slack(context);
                match self.pending.iter().skip(1).take(2).take_while(comes_back).count() {
                    2 => Some(usize::from(is_rare)),
                    back if back + 1 < self.pending.len() => Some(0),
                    back => has_ended.then_some(back),
                }
            }
        }
    }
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

/// Drops a log's first entry if those after it agree with each other, and cannot follow it.
pub(crate) fn drop_first(
    head: &mut VecDeque<Entry>,
    scale: &Scale,
    file: &str,
    context: &mut Context,
) {
    let times: Vec<_> = head.iter().take(4).map(seconds).collect();
    let [first, second, _, ..] = times[..] else { return };
    let last = times[times.len() - 1];
    let max_gap = context.options.max_gap.unwrap_or(DEFAULT_MAX_GAP) as f64;
    let too_far = context.period.map_or(f64::INFINITY, |period| period * (max_gap + 1.5));
    let gap = second - first;
    let is_apart = times[1..].is_sorted() && gap.abs() > slack(context).max(10.0 * (last - second));
    let is_unset = first == 0.0 && scale.counts_ticks() && last > second;
    let is_own_block = head[0].series != head[1].series && gap < 0.0;
    if is_apart
        && !is_own_block
        && !context.options.sort
        && (gap < 0.0 || gap > too_far || is_unset)
    {
        note(&head[0], 1, Some(second), file, context);
        head.pop_front();
    }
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
