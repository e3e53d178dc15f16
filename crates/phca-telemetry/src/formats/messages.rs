//! What ULog and MCAP share: fields named by topic, and topics that are written out of order.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cells::Spelling;
use crate::channels::{Channel, Sample};
use crate::entry::{Context, Entries, Entry, Next, Written};
use crate::fault::{Fallible, Fault};
use crate::record::Cell;
use crate::time::TimeColumn;

/// How many of the messages that are read may come before an older one.
const WINDOW: usize = 1 << 16;
const MAX_WINDOW_SAMPLES: usize = 1 << 22;

/// A format's messages, in the order of its file.
pub(super) trait Decoder: Send {
    /// Reads one record, which may be no message or one that is not wanted. False at the end.
    fn next(&mut self, batch: &mut Batch, context: &mut Context) -> Fallible<bool>;

    /// A message's time as an entry has it.
    fn written(time: u64) -> Written;
}

/// Messages that have been decoded, and wait for any older ones.
pub(super) struct Batch {
    pub file: String,
    pub paths: Paths,
    /// How many messages the file has had, wanted or not, and the time of the last.
    pub count: u64,
    pub last_time: u64,
    pub messages: Vec<Message>,
    samples: Vec<Sample>,
    /// How many of `samples` belong to `messages`.
    owned: usize,
    spelling: Spelling,
}

pub(super) struct Message {
    pub time: u64,
    number: u64,
    samples: std::ops::Range<usize>,
}

impl Batch {
    /// Adds a field to the message that is being decoded.
    #[inline(always)]
    pub fn add(&mut self, channel: Channel, cell: Cell, context: &mut Context) -> Fallible<()> {
        match cell {
            Cell::Number(number) => self.add_number(channel, number, context),
            _ => self.add_any(channel, cell, context),
        }
    }

    /// The same for a number. A `Cell` would go through memory, which costs more than all the rest.
    #[inline(always)]
    pub fn add_number(
        &mut self,
        channel: Channel,
        number: f64,
        context: &mut Context,
    ) -> Fallible<()> {
        match self.spelling.typed_number(channel, number) {
            Some(sample) => self.samples.push(sample),
            None => self.add_any(channel, Cell::Number(number), context)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn add_any(&mut self, channel: Channel, cell: Cell, context: &mut Context) -> Fallible<()> {
        match self.spelling.sample(channel, cell, context) {
            Ok(sample) => self.samples.extend(sample),
            Err(fault) => context.tolerate(&self.file, fault.on(self.count))?,
        }
        Ok(())
    }

    /// Ends the message that is being decoded.
    #[inline]
    pub fn finish(&mut self, time: u64) {
        let samples = self.owned..self.samples.len();
        self.owned = samples.end;
        self.messages.push(Message { time, number: self.count, samples });
    }

    /// Forgets the message that is being decoded.
    #[cfg(feature = "mcap")]
    pub fn abandon(&mut self) {
        self.samples.truncate(self.owned);
    }

    /// A recorder that loses power leaves a file that is sound up to its last message.
    pub fn note_cut(&self, context: &mut Context) {
        let (file, count) = (&self.file, self.count);
        context.notes.add(format!("{file}: the file is cut short after message {count}"));
    }

    /// Moves the other messages' samples down, so that the same memory serves a log of any length.
    fn forget_first(&mut self, count: usize) {
        self.messages.drain(..count);
        self.messages.sort_by_key(|message| message.samples.start);
        self.owned = 0;
        for run in self.messages.chunk_by_mut(|a, b| a.samples.end == b.samples.start) {
            let (start, end) = (run[0].samples.start, run[run.len() - 1].samples.end);
            self.samples.copy_within(start..end, self.owned);
            for Message { samples, .. } in run {
                *samples = self.owned..self.owned + samples.len();
                self.owned = samples.end;
            }
        }
        self.samples.truncate(self.owned);
    }
}

/// A model's columns as paths, so that `/a/b[0]`, `a.b.0` and `a:b[0]` all name one field.
pub(super) struct Paths {
    channels: FxHashMap<String, Channel>,
    /// Each path that one of those starts with.
    branches: FxHashSet<String>,
}

fn plain(path: &str) -> String {
    let parts = path.split(['/', '.', ':', '[', ']']).filter(|part| !part.is_empty());
    let unpadded =
        |part: &str| part.parse::<u32>().map_or_else(|_| part.to_owned(), |it| it.to_string());
    parts.map(unpadded).collect::<Vec<_>>().join("/")
}

impl Paths {
    fn new(context: &Context) -> Self {
        let names = context.channels.names().iter().map(|name| plain(name));
        let channels: FxHashMap<_, _> = names.zip(0..).collect();
        let starts = |path: &String| {
            let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
            ends.map(|end| path[..end].to_owned()).collect::<Vec<_>>()
        };
        Self { branches: channels.keys().flat_map(starts).collect(), channels }
    }

    /// Whether the field at `path`, or any inside it, is wanted.
    pub fn leads_on(&self, path: &str, context: &Context) -> bool {
        match &context.catalogue {
            Some(catalogue) => !catalogue.is_full(),
            None => self.branches.contains(&plain(path)),
        }
    }

    pub fn channel(&self, path: &str, context: &mut Context) -> Option<Channel> {
        if let Some(catalogue) = &mut context.catalogue {
            return catalogue.add(path);
        }
        let channel = *self.channels.get(&plain(path))?;
        context.notes.found[channel] = true;
        Some(channel)
    }
}

/// A format's messages as entries, in order of time.
pub(super) struct Sorted<D> {
    decoder: D,
    batch: Batch,
    time: TimeColumn,
    /// The batch's messages that no older one can now precede, from the next to be given.
    ready: std::ops::Range<usize>,
    end: Option<Fallible<()>>,
}

impl<D: Decoder> Sorted<D> {
    pub fn new(decoder: D, time: TimeColumn, file: &str, context: &Context) -> Self {
        let batch = Batch {
            file: file.to_owned(),
            paths: Paths::new(context),
            count: 0,
            last_time: 0,
            messages: Vec::new(),
            samples: Vec::new(),
            owned: 0,
            spelling: Spelling::new(b',', context),
        };
        Self { decoder, batch, time, ready: 0..0, end: None }
    }

    fn refill(&mut self, context: &mut Context) {
        let batch = &mut self.batch;
        batch.forget_first(self.ready.end);
        let has_room = |it: &Batch| it.messages.len() < 2 * WINDOW && it.owned < MAX_WINDOW_SAMPLES;
        while self.end.is_none() && (has_room(batch) || batch.messages.len() < 2) {
            match self.decoder.next(batch, context) {
                Ok(true) => {}
                Ok(false) => self.end = Some(Ok(())),
                Err(fault) => self.end = Some(Err(fault.on(batch.count.max(1)))),
            }
        }
        batch.messages.sort_by_key(|message| (message.time, message.number));
        // If the topics that are read fall silent, the others show how long the log went on.
        let is_outlasted = batch.messages.last().is_some_and(|last| last.time < batch.last_time);
        if self.end == Some(Ok(())) && context.watches_silence && is_outlasted {
            batch.finish(batch.last_time);
        }
        let count = batch.messages.len();
        self.ready = 0..if self.end.is_some() { count } else { count / 2 };
    }
}

impl<D: Decoder> Entries for Sorted<D> {
    #[inline]
    fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next> {
        if self.ready.is_empty() && self.end.is_none() {
            self.refill(context);
        }
        let Some(index) = self.ready.next() else {
            return self.end.clone().transpose().map(|_| Next::End);
        };
        let Message { time, number, samples } = &self.batch.messages[index];
        entry.start(*number);
        (entry.written, entry.series) = (D::written(*time), Some(Entry::MESSAGES));
        entry.samples.extend_from_slice(&self.batch.samples[samples.clone()]);
        Ok(Next::Item)
    }

    fn time(&self) -> Option<&TimeColumn> {
        Some(&self.time)
    }
}

/// Refuses `--time-column` for a format that has its own times, unless it names one of them.
pub(super) fn chosen_time<'a>(known: &[&'a str], context: &Context) -> Fallible<&'a str> {
    let Some(wanted) = &context.options.time_column else { return Ok(known[0]) };
    known.iter().copied().find(|name| plain(name) == plain(wanted)).ok_or_else(|| {
        Fault::new(format!("there is no time column called {}", crate::names::quoted(wanted)))
            .hint(format!("this format has {}", crate::names::listed(known, 8)))
    })
}

/// Bytes that are waited for, since a binary record cannot be left half read.
pub(super) struct Patient<'a>(pub super::Bytes<'a>);

impl std::io::Read for Patient<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read_waiting(buffer)
    }
}
