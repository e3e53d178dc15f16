//! A log of one or more sources, read a step at a time.

mod outlook;
mod passed;
mod silence;

pub use outlook::Outlook;

use serde::{Deserialize, Serialize};

use crate::clock::{Place, microseconds};
use crate::entry::{Context, Entry, Next, Stamp};
use crate::merge::Merge;
use crate::model::SignalId;
use crate::notes::Notes;
use crate::resume::{Progress, Replay};
use crate::source::{LogSource, OpenSource};
use crate::time::Scale;
use crate::{DEFAULT_MAX_GAP, Error, ErrorKind, Model, ReadOptions, Result, Row, Sampler};

/// Reads telemetry as a model's rows. Several sources are merged by time.
///
/// ```
/// # mod phca { pub use {phca_language::*, phca_model::*, phca_telemetry as telemetry}; }
/// use phca::telemetry::{Log, LogSource, ReadOptions};
///
/// let model = phca::language::parse("door.phca", "observe open: bool;")?;
/// let source = LogSource::new("door.csv", "time,open\n08:00:00,true\n".as_bytes());
/// let mut log = Log::open(&model, vec![source], &ReadOptions::default())?;
/// let mut row = phca::Row::new(&model);
/// while log.read(&mut row)? {
///     assert_eq!((log.stamp().time.as_str(), row.get(0)), ("08:00:00", Some(1)));
/// }
/// # Ok::<(), phca::Error>(())
/// ```
pub struct Log<'a> {
    merge: Merge<'a>,
    sampler: Sampler,
    options: ReadOptions,
    notes: Notes,
    period: Option<f64>,
    watches_silence: bool,
    /// The readings that may have had no value yet.
    deadlines: Vec<(u64, SignalId)>,
    has_samples: bool,
    is_resumed: bool,
    /// The days by which times of day are moved, to go on from a saved run.
    shift: f64,
    entry: Entry,
    stamp: Stamp,
    position: Position,
    /// Set by `resume`, until the first entry shows what the log is.
    resumed: Option<Progress>,
    /// Set while entries that the saved run took are passed over.
    replay: Option<Replay>,
    passed: passed::Passed,
    /// What `save` gave after the last finished line, before the open step was cut short.
    at_end: Option<Vec<u8>>,
    unfinished_line: Option<crate::Place>,
    is_drained: bool,
    will_be_saved: bool,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    position: Position,
    sampler: Vec<u8>,
}

/// What must be saved besides the sampler.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Position {
    progress: Progress,
    /// The stamp of the open step's first entry, and that of the latest entry.
    open: Option<Stamp>,
    latest: Stamp,
    calendar: bool,
    /// The sources and the numbers of unfinished lines that were not tracked.
    #[serde(default)]
    left_out: Vec<(usize, u64)>,
}

impl<'a> Log<'a> {
    /// Works out each source's layout, which takes its lines up to the first row.
    pub fn open(model: &Model, sources: Vec<LogSource<'a>>, options: &ReadOptions) -> Result<Self> {
        if sources.is_empty() {
            return Err(ErrorKind::Usage.error("there is no log to read"));
        }
        let mut sampler = Sampler::new(model);
        sampler.set_max_gap(options.max_gap.unwrap_or(DEFAULT_MAX_GAP));
        let (channels, period) = (sampler.channels(), model.period);
        let watches_silence = model
            .signals
            .iter()
            .any(|it| it.sampling.hold.is_some_and(|hold| hold.stale.is_some()));
        let mut notes = Notes::new(channels);
        let timed = period.is_some() || sources.len() > 1 || options.sort;
        let context = &mut Context { period, timed, ..Context::new(channels, options, &mut notes) };
        let sources = sources.into_iter().map(|source| OpenSource::new(source, context));
        let mut log = Self {
            merge: Merge::new(sources.collect::<Result<_>>()?, channels.names().len()),
            sampler,
            options: options.clone(),
            notes,
            period,
            watches_silence,
            deadlines: silence::deadlines(&model.signals),
            has_samples: false,
            is_resumed: false,
            shift: 0.0,
            entry: Entry::default(),
            stamp: Stamp::default(),
            position: Position::default(),
            resumed: None,
            replay: None,
            passed: Default::default(),
            at_end: None,
            unfinished_line: None,
            is_drained: false,
            will_be_saved: false,
        };
        if log.lists_its_columns() {
            log.note_absent_signals();
        }
        Ok(log)
    }

    /// Fills `row` with the next step. False at the end of the log.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.read_with(row, &mut |_| ())
    }

    /// As `read`. After [`Log::show_passed_rows`], `passed` gets the rows that are passed over.
    #[doc(hidden)]
    pub fn read_with(&mut self, row: &mut Row, passed: &mut dyn FnMut(&Row)) -> Result<bool> {
        loop {
            if let Some(seconds) = self.sampler.pop(row) {
                self.stamp_step(seconds);
                break;
            }
            if self.is_drained {
                self.note_unseen(u64::MAX, &self.name(), "never had a value");
                return Ok(false);
            }
            if !self.next_new_entry(passed)? {
                self.end()?;
                continue;
            }
            if self.entry.is_unfinished && !self.admit_unfinished() {
                continue;
            }
            let before = self.position.progress.clone();
            self.position.progress.take(&self.entry);
            let by_time = self.is_timed() || self.entry.series.is_some();
            self.has_samples |= !self.entry.samples.is_empty();
            if let Some(seconds) = self.entry.stamp.seconds.filter(|_| by_time) {
                self.push(seconds).inspect_err(|_| self.position.progress = before)?;
            } else {
                self.sampler.row(&self.entry.samples, row);
                std::mem::swap(&mut self.stamp, &mut self.entry.stamp);
                self.write_time(false);
                break;
            }
        }
        self.note_silence();
        Ok(true)
    }

    /// When the last row was, and where in the log.
    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// The last row's file and line, as `run.csv:12`.
    pub fn place(&self) -> String {
        self.place_of(&self.stamp).to_string()
    }

    /// Gives an estimator's error the last row's file and line, which it has no way to know.
    pub fn locate(&self, error: Error) -> Error {
        error.at(self.place_of(&self.stamp))
    }

    /// What the user should be told since the last call. The text is safe on a terminal.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes.pending)
    }

    /// How many bytes have been read, over all sources.
    pub fn bytes_read(&self) -> u64 {
        self.merge.sources.iter().map(OpenSource::bytes_read).sum()
    }

    /// The sampler, which knows how fresh each cell of the last row is.
    pub fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// Whether the input has ended. Any row read since then is of a line or a step that more
    /// input could have added to, so [`Log::save`] leaves it out.
    pub fn has_ended(&self) -> bool {
        self.at_end.is_some()
    }

    /// Where the log ended without a line ending, if it did. [`Log::save`] leaves that line out.
    pub fn unfinished_line(&self) -> Option<&crate::Place> {
        self.unfinished_line.as_ref()
    }

    /// All that is needed to go on later with the same rows.
    pub fn save(&self) -> Vec<u8> {
        self.at_end.clone().unwrap_or_else(|| {
            let saved = self.resumed.as_ref().or(self.replay.as_ref().map(Replay::saved));
            let progress = saved.unwrap_or(&self.position.progress).clone();
            let position = Position { progress, ..self.position.clone() };
            crate::saved::write(&Saved { position, sampler: self.sampler.save() })
        })
    }

    /// Goes on from what [`Log::save`] gave, before the first read. What the saved run took is
    /// passed over if this log repeats it, unless `new_rows` says that it does not.
    pub fn resume(&mut self, saved: &[u8], new_rows: bool) -> Result<()> {
        let Saved { position, sampler } =
            crate::saved::read::<_, crate::saved::format1::Log>(saved)
                .ok_or_else(|| ErrorKind::Saved.error("the saved log is damaged"))?;
        self.sampler.resume(&sampler)?;
        (self.position, self.is_resumed) = (position, true);
        self.resumed = Some(std::mem::take(&mut self.position.progress));
        self.resumed.iter_mut().filter(|_| new_rows).for_each(Progress::forget_entries);
        Ok(())
    }

    fn is_timed(&self) -> bool {
        self.period.is_some() || self.merge.sources.len() > 1
    }

    fn lists_its_columns(&self) -> bool {
        self.merge.sources.iter().all(|source| source.ordered.entries.lists_its_columns())
    }

    fn name(&self) -> String {
        self.merge.sources.iter().map(OpenSource::name).collect::<Vec<_>>().join(", ")
    }

    fn place_of(&self, stamp: &Stamp) -> crate::Place {
        let source = self.merge.sources.get(stamp.source).map_or("log", OpenSource::name);
        crate::Place::line(source, stamp.line)
    }

    fn next_entry(&mut self) -> Result<bool> {
        let Self { period, is_resumed, watches_silence, .. } = *self;
        let timed = self.is_timed() || self.options.sort;
        let plain = Context::new(self.sampler.channels(), &self.options, &mut self.notes);
        let context = &mut Context { period, timed, is_resumed, watches_silence, ..plain };
        match self.merge.read(&mut self.entry, context)? {
            Next::Quiet => Err(Error::io(self.name(), &std::io::ErrorKind::WouldBlock.into())),
            next => {
                self.entry.stamp.seconds.iter_mut().for_each(|seconds| *seconds += self.shift);
                Ok(next == Next::Item)
            }
        }
    }

    /// Times of day count from their log's first midnight, so a later log must count on.
    fn align(&mut self, saved: &Progress) {
        let scale = &self.merge.sources[self.entry.stamp.source].ordered.scale;
        if let (Some(first), Some(last)) = (self.entry.stamp.seconds, saved.seconds)
            && !saved.starts_with(&self.entry)
        {
            self.shift = scale.days_until(first, last);
            self.entry.stamp.seconds = Some(first + self.shift);
        }
    }

    /// The next entry that no saved run has taken.
    fn next_new_entry(&mut self, passed: &mut dyn FnMut(&Row)) -> Result<bool> {
        while self.next_entry()? {
            if let Some(saved) = self.resumed.take() {
                self.align(&saved);
                self.replay = Replay::of(&self.entry, &saved);
            }
            let Some(replay) = &self.replay else { return Ok(true) };
            if self.was_left_out() {
                continue;
            }
            self.position.progress.take(&self.entry);
            if let Replay::Whole(saved) = replay {
                let is_last = self.position.progress.count == saved.count;
                let (entry, timed) = (&self.entry, self.is_timed());
                self.passed.take(entry, timed, is_last.then_some(&self.sampler), passed);
            }
            let place = || self.place_of(&self.entry.stamp);
            if replay.is_over(&self.position.progress).map_err(|error| error.at(place()))? {
                let note = format!(
                    "{}: the checkpoint had read to here, so tracking goes on after",
                    place()
                );
                self.notes.add(note);
                self.replay = None;
            }
        }
        match self.replay {
            Some(_) => Err(Replay::ended_early().at(crate::Place::file(self.name()))),
            None => Ok(false),
        }
    }

    fn push(&mut self, seconds: f64) -> Result<()> {
        let (time, place) = match self.sampler.place(seconds) {
            Ok(found) => found,
            Err(fault) if self.options.keep_going || self.options.clock_resets => {
                let time = microseconds(seconds);
                let outcome = if time.is_ok() { "steps are counted afresh" } else { "skipped" };
                let Stamp { line, source, .. } = self.entry.stamp;
                self.notes.add(fault.on(line).note(self.merge.sources[source].name(), outcome));
                let Ok(time) = time else { return Ok(()) };
                (time, Place::Restart)
            }
            Err(fault) => return Err(Error::from(fault).at(self.place_of(&self.entry.stamp))),
        };
        if matches!(place, Place::Behind(_)) && self.notes.is_new("late") {
            self.notes.add(format!(
                "{}: this sample came after its step had ended; late commands and held readings \
                 count from the open step, and other late readings are dropped (see --sort)",
                self.place_of(&self.entry.stamp)
            ));
        }
        self.sampler.arrive(time, place, &self.entry.samples);
        let position = &mut self.position;
        position.calendar = self.merge.sources[0].ordered.scale.is_calendar();
        std::mem::swap(&mut position.latest, &mut self.entry.stamp);
        position.open.get_or_insert_with(|| position.latest.clone());
        Ok(())
    }

    fn stamp_step(&mut self, seconds: f64) {
        let Position { open, latest, .. } = &mut self.position;
        let open = open.get_or_insert_default();
        std::mem::swap(&mut self.stamp, open);
        open.time.clone_from(&latest.time);
        (open.seconds, open.line, open.source) = (latest.seconds, latest.line, latest.source);
        let is_between = self.period.is_some() && self.stamp.seconds != Some(seconds);
        if is_between {
            self.stamp.seconds = Some(seconds);
        }
        self.write_time(is_between);
    }

    /// The manner in which all of a run's times are written: that of its first source.
    fn scale(&self) -> Scale {
        match &self.merge.sources[0].ordered.scale {
            scale if scale.is_unknown() => Scale::plain(self.position.calendar),
            scale => scale.clone(),
        }
    }

    /// Writes the last row's time, unless the first source's own text stands for it.
    #[inline]
    fn write_time(&mut self, is_new: bool) {
        let Stamp { seconds: Some(seconds), source, ref time, .. } = self.stamp else { return };
        let first = &self.merge.sources[0].ordered.scale;
        let is_alike = |it: &OpenSource| first.is_unknown() || it.ordered.scale.reads_like(first);
        if is_new
            || time.is_empty()
            || source > 0 && !self.merge.sources.get(source).is_some_and(is_alike)
        {
            match first.is_unknown() {
                true => self.stamp.time = self.scale().write(seconds),
                false => first.write_over(seconds, &mut self.stamp.time),
            }
        }
    }

    fn end(&mut self) -> Result<()> {
        self.at_end = Some(self.save());
        self.is_drained = true;
        self.sampler.finish();
        self.check_read()?;
        if !self.lists_its_columns() {
            self.note_absent_signals();
        }
        Ok(())
    }
}
