//! One file or stream, read an entry at a time.

use std::io::{self, Read};

use super::TimeUnit;
use super::entry::{Context, Entry};
use super::layout::{self, Layout};
use super::lines::Lines;
use super::names::quoted;
use super::time::TimeColumn;
use crate::{Error, ErrorKind, Place, Result};

/// A file or stream of telemetry.
pub struct LogSource<'a> {
    name: String,
    lines: Lines<'a>,
    is_live: bool,
}

impl<'a> LogSource<'a> {
    /// A source that messages call `name`. It does its own buffering.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self { name: name.into(), lines: Lines::new(reader), is_live: false }
    }

    /// A stream that cannot be read again. Once the log is open, its reader may wait a while and
    /// then fail with `WouldBlock`. `Log::read` passes that on, and can be called again.
    #[doc(hidden)]
    pub fn live(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self { is_live: true, ..Self::new(name, reader) }
    }
}

/// A source whose layout is known.
pub(super) struct OpenSource<'a> {
    pub name: String,
    pub lines: Lines<'a>,
    layout: Layout,
    has_begun: bool,
    is_live: bool,
}

impl<'a> OpenSource<'a> {
    pub fn new(source: LogSource<'a>, context: &mut Context) -> Result<Self> {
        let LogSource { name, mut lines, is_live } = source;
        let layout = layout::detect(&mut lines, &name, context)
            .map_err(|(line, cause)| ErrorKind::Log.error(cause).at(Place::line(&name, line)))?;
        Ok(Self { name, lines, layout, has_begun: false, is_live })
    }

    /// Whether a header lists all that it will ever name.
    pub fn lists_its_columns(&self) -> bool {
        matches!(&self.layout, Layout::Table(table) if table.header.long.is_none())
    }

    /// Whether it is a stream that may yet give more.
    pub fn is_running(&self) -> bool {
        self.is_live && !self.lines.ended
    }

    fn time_column(&self) -> Option<&TimeColumn> {
        match &self.layout {
            Layout::Table(table) => table.header.time.as_ref().map(|(_, time)| time),
            Layout::Json(json) => json.time.as_ref(),
        }
    }

    /// Reads the next entry. False at the end.
    pub fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Result<bool> {
        loop {
            let Self { name, lines, layout, .. } = self;
            let at = |line, cause| ErrorKind::Log.error(cause).at(Place::line(&name, line));
            if !lines.advance().map_err(|cause| at(lines.number, cause))? {
                let quiet = || Error::io(&name, &io::ErrorKind::WouldBlock.into());
                return if lines.is_quiet { Err(quiet()) } else { Ok(false) };
            }
            let line = lines.number;
            entry.clear();
            entry.stamp.line = line;
            let is_data = match layout {
                Layout::Table(table) => {
                    table.read(lines, entry, name, context).map_err(|cause| at(line, cause))?
                }
                Layout::Json(json) => json.read(&lines.text, entry, name, context),
            };
            entry.unfinished = lines.ended;
            let is_sound = self.has_begun && entry.faults.is_empty() && entry.time_fault.is_none();
            if is_data && (is_sound || self.vet(entry, context)?) {
                return Ok(true);
            }
        }
    }

    /// Fails on an entry's faults, or notes them. False if the entry has no place in time.
    fn vet(&mut self, entry: &mut Entry, context: &mut Context) -> Result<bool> {
        let time = self.time_column();
        let by_time = context.timed || entry.partial;
        let unplaced = by_time && time.is_some() && entry.stamp.seconds.is_none();
        if unplaced {
            entry.faults.extend(entry.time_fault.take());
        }
        for cause in &entry.faults {
            let place = Place::line(&self.name, entry.stamp.line);
            if !context.options.keep_going {
                return Err(ErrorKind::Log.error(cause).at(place));
            }
            context.notes.add(format!("{place}: {cause} (skipped)"));
        }
        if let Some(time) = time.filter(|_| !self.has_begun && context.timed)
            && let (Some(unit), None) = (time.unit(), context.options.time_unit)
            && unit != TimeUnit::S
        {
            let (name, unit) = (quoted(&time.name), format!("{unit:?}").to_lowercase());
            context.notes.add(format!("{}: {name} is read in {unit}; see --time-unit", self.name));
        }
        self.has_begun = true;
        Ok(!unplaced)
    }
}
