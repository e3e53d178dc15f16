//! A source's entries with their times in seconds, oldest first.
//!
//! The first entries are held until they have shown how their stamps are read, and which way they
//! run. A stream is judged by what has arrived, and refused if later rows prove that wrong. So when
//! rows arrive can turn an answer into a refusal, but never into another answer.

use std::collections::VecDeque;

use crate::entry::{Context, Entries, Entry, Next, Written};
use crate::fault::{Fallible, Fault};
use crate::names::quoted;
use crate::runs::Runs;
use crate::strays;
use crate::time::{Doubt, HEAD, Scale};
use crate::trend::{Trend, merge_blocks};

/// The most memory for entries that are held unasked.
pub(crate) const MAX_HELD_BYTES: usize = 512 << 20;

pub(crate) struct Ordered<'a> {
    pub entries: Box<dyn Entries + 'a>,
    pub file: String,
    pub scale: Scale,
    held: VecDeque<Entry>,
    held_bytes: usize,
    /// What ended the input. It is given after the entries that came before it.
    end: Option<Fallible<()>>,
    stage: Stage,
    /// The first entries of a stream that was judged by fewer than [`HEAD`].
    opening: Option<Vec<Entry>>,
    trend: Trend,
    runs: Runs,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Judging,
    Turning,
    Flowing,
}

impl<'a> Ordered<'a> {
    pub fn new(entries: Box<dyn Entries + 'a>, file: String) -> Self {
        Self {
            entries,
            file,
            scale: Scale::default(),
            held: VecDeque::new(),
            held_bytes: 0,
            end: None,
            stage: Stage::Judging,
            opening: None,
            trend: Trend::default(),
            runs: Runs::default(),
        }
    }

    #[inline]
    pub fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next> {
        if self.stage != Stage::Flowing && !self.settle(context)? {
            return Ok(Next::Quiet);
        }
        loop {
            if let Some(next) = self.held.pop_front() {
                *entry = next;
            } else if let Some(end) = &self.end {
                return end.clone().map(|()| Next::End);
            } else {
                match self.entries.read(entry, context)? {
                    Next::Item => self.flow(entry, context)?,
                    Next::Quiet => return Ok(Next::Quiet),
                    Next::End => {
                        self.end = Some(self.check_at_end(context));
                        continue;
                    }
                }
            }
            if entry.faults.is_empty() {
                return Ok(Next::Item);
            }
            for fault in entry.faults.drain(..) {
                context.tolerate(&self.file, fault.on(entry.stamp.line))?;
            }
            if entry.stamp.seconds.is_some() || !self.needs_time(entry, context) {
                return Ok(Next::Item);
            }
        }
    }

    fn needs_time(&self, entry: &Entry, context: &Context) -> bool {
        (context.timed || entry.series.is_some()) && self.entries.time().is_some()
    }

    /// Gives an entry its seconds.
    #[inline]
    fn convert(&mut self, entry: &mut Entry, context: &Context) {
        if entry.written == Written::Absent
            && (self.entries.time().is_none() || !entry.faults.is_empty())
        {
            return;
        }
        match self.scale.seconds(entry) {
            Ok(seconds) => entry.stamp.seconds = Some(seconds),
            Err(fault) if self.needs_time(entry, context) => entry.faults.push(fault),
            Err(_) => return,
        }
        match entry.written {
            _ if self.scale.is_disguised(&entry.stamp.time) => entry.stamp.time.clear(),
            // As a label, it is not rounded to the microsecond.
            Written::Number(label) if !context.timed && entry.series.is_none() => {
                entry.stamp.time = label.to_string()
            }
            _ => {}
        }
        if entry.label.is_some() || entry.follows_header {
            entry.faults.extend(self.runs.check(entry, &self.trend, context).err());
        }
        self.trend.take(entry);
    }

    #[inline]
    fn flow(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<()> {
        if let Some(opening) = &mut self.opening {
            opening.push(entry.clone());
            if opening.len() <= 16 || opening.len().is_power_of_two() {
                self.judge_again(false, context).map_err(|fault| fault.on(entry.stamp.line))?;
            }
            self.opening.take_if(|opening| opening.len() >= HEAD);
        }
        self.convert(entry, context);
        Ok(())
    }

    fn judge_again(&mut self, is_all: bool, context: &mut Context) -> Fallible<()> {
        let (Some(opening), Some(column)) = (&self.opening, self.entries.time()) else {
            return Ok(());
        };
        let scale = Scale::judge(column, opening, is_all, context).map_err(|doubt| doubt.fault)?;
        if self.scale.is_unknown() {
            self.adopt(scale, context);
        } else if !scale.reads_like(&self.scale)
            && opening.iter().any(|it| self.needs_time(it, context))
        {
            let cause =
                format!("{} is not written as its first rows suggested", quoted(&column.name));
            return Err(Fault::new(cause).hint("say how it is with --time-unit or --time-format"));
        }
        Ok(())
    }

    fn check_at_end(&mut self, context: &mut Context) -> Fallible<()> {
        self.judge_again(true, context)?;
        if self.trend.falls > 1 && self.trend.rises == 0 {
            return Err(Fault::new(
                "the newest row came first, which a stream cannot be read past",
            )
            .hint("pass --sort, or save the log as a file"));
        }
        Ok(())
    }

    /// Holds one more entry. False if there is none yet, or none left.
    fn hold(&mut self, context: &mut Context) -> bool {
        let mut entry = Entry::default();
        match if self.end.is_some() { return false } else { self.entries.read(&mut entry, context) }
        {
            Ok(Next::Item) => {
                if self.stage == Stage::Turning {
                    self.convert(&mut entry, context);
                }
                entry.samples.shrink_to_fit();
                self.held_bytes += entry.size();
                self.held.push_back(entry);
                return true;
            }
            Ok(Next::Quiet) => {}
            Ok(Next::End) => self.end = Some(Ok(())),
            Err(fault) => self.end = Some(Err(fault)),
        }
        false
    }

    /// Whether a read is known not to wait.
    pub fn has_arrived(&self) -> bool {
        !self.held.is_empty() || self.end.is_some() || self.entries.has_arrived()
    }

    fn can_look_ahead(&self) -> bool {
        self.end.is_none() && self.entries.has_arrived() && self.held_bytes < MAX_HELD_BYTES
    }

    /// Reads ahead as far as is needed. False if the input went quiet first.
    fn settle(&mut self, context: &mut Context) -> Fallible<bool> {
        if self.stage == Stage::Judging {
            if self.held.is_empty() && !self.hold(context) && self.end.is_none() {
                return Ok(false);
            }
            self.judge(context)?;
            let mut held = std::mem::take(&mut self.held);
            held.iter_mut().for_each(|entry| self.convert(entry, context));
            (self.held, self.stage) = (held, Stage::Turning);
        }
        while self.end.is_none() {
            let trend = &self.trend;
            let is_level = trend.last.is_some() && trend.rises + trend.falls == 0;
            let must = context.options.sort || trend.is_falling() || trend.needs_merging();
            if must && !context.options.sort && self.held_bytes >= MAX_HELD_BYTES {
                let cause =
                    format!("putting the rows in order takes over {} MiB", MAX_HELD_BYTES >> 20);
                return Err(Fault::new(cause).hint("pass --sort to allow that"));
            }
            if !must && !((is_level || trend.is_in_blocks()) && self.can_look_ahead()) {
                break;
            }
            if !self.hold(context) && self.end.is_none() {
                return Ok(false);
            }
        }
        self.turn(context)?;
        self.stage = Stage::Flowing;
        Ok(true)
    }

    fn judge(&mut self, context: &mut Context) -> Fallible<()> {
        let mut wanted = HEAD;
        loop {
            while self.held.len() < wanted && self.can_look_ahead() && self.hold(context) {}
            let (is_all, can_go_on) = (self.end == Some(Ok(())), self.can_look_ahead());
            let head = self.held.make_contiguous();
            let verdict =
                self.entries.time().map(|column| Scale::judge(column, head, is_all, context));
            match verdict {
                Some(Err(Doubt { may_clear: true, .. })) if can_go_on => wanted *= 4,
                Some(Ok(scale)) if scale.is_tentative && can_go_on => wanted *= 4,
                Some(Err(Doubt { fault, .. })) => return Err(fault.on(head[0].stamp.line)),
                _ => {
                    let is_short = head.len() < HEAD && !is_all;
                    self.opening = is_short.then(|| head.to_vec());
                    verdict.into_iter().flatten().for_each(|scale| self.adopt(scale, context));
                    return Ok(());
                }
            }
        }
    }

    fn adopt(&mut self, scale: Scale, context: &mut Context) {
        let is_guess = context.timed && context.options.time_unit.is_none();
        if let (Some(time), Some(reading)) = (self.entries.time(), scale.reading())
            && is_guess
            && time.unit.is_none()
        {
            let (file, name) = (&self.file, quoted(&time.name));
            context.notes.add(format!("{file}: {name} is read {reading}; see --time-unit"));
        }
        self.scale = scale;
    }

    /// Puts what is held in order, if it is the whole log and needs that.
    fn turn(&mut self, context: &mut Context) -> Fallible<()> {
        let trend = &self.trend;
        let (merges, sorts) = (trend.needs_merging(), context.options.sort);
        let reverses = trend.is_falling() || merges && trend.falls > trend.rises;
        if reverses || merges || sorts {
            self.end.clone().transpose()?;
            // Once it is moved, nothing that is saved can stop short of it.
            self.held
                .back_mut()
                .into_iter()
                .for_each(|last| last.is_unfinished &= !reverses && !merges);
        }
        if reverses {
            self.held.make_contiguous().reverse();
            context
                .notes
                .add(format!("{}: the newest row is first, so it is read from its end", self.file));
        }
        if self.held.front().is_some_and(|first| self.needs_time(first, context)) {
            strays::drop_first(&mut self.held, &self.scale, &self.file, context)?;
        }
        if sorts {
            strays::sort(&mut self.held, &self.file, context);
        } else if merges {
            merge_blocks(&mut self.held);
        }
        Ok(())
    }
}
