//! One file, stream or table, read an entry at a time.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::entry::{Context, Entry, Next};
use crate::formats::{self, Bytes, Column, Memory};
use crate::order::Ordered;
use crate::strays::Strays;
use crate::{Error, Result};

/// A file, stream or table of telemetry. Its format is known by its contents.
pub struct LogSource<'a> {
    name: String,
    input: Input<'a>,
    is_live: bool,
}

enum Input<'a> {
    Bytes(Bytes<'a>),
    Table(Memory),
}

impl<'a> LogSource<'a> {
    /// A stream that messages call `name`. It does its own buffering, and never waits for rows that
    /// it does not need. So it sees less far ahead than [`LogSource::open`], and may refuse a log
    /// that only later rows make plain.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self::of(name, Input::Bytes(Bytes::stream(reader, false)))
    }

    /// A stream that cannot be read again. Once the log is open, its reader may wait a while and
    /// then fail with `WouldBlock`. `Log::read` passes that on, and can be called again.
    #[doc(hidden)]
    pub fn live(name: impl Into<String>, reader: impl Read + Send + 'a) -> Self {
        Self { is_live: true, ..Self::new(name, reader) }
    }

    /// The file at a path.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let file = File::open(path).map_err(|error| Error::io(&name, &error))?;
        Ok(Self::file(name, file))
    }

    /// A file that is already open.
    pub fn file(name: impl Into<String>, file: File) -> Self {
        Self::of(name, Input::Bytes(Bytes::file(file)))
    }

    /// A whole file's contents.
    pub fn bytes(name: impl Into<String>, contents: impl AsRef<[u8]> + Send + 'a) -> Self {
        Self::of(name, Input::Bytes(Bytes::stream(Cursor::new(contents), true)))
    }

    /// A table in memory. Its rows are numbered from 2, as if under a header.
    pub fn table(name: impl Into<String>, columns: Vec<Column>) -> Self {
        Self::of(name, Input::Table(Memory::new(columns)))
    }

    fn of(name: impl Into<String>, input: Input<'a>) -> Self {
        Self { name: name.into(), input, is_live: false }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// A source whose layout is known.
pub(crate) struct OpenSource<'a> {
    pub ordered: Ordered<'a>,
    pub strays: Strays,
    bytes_read: Arc<AtomicU64>,
    /// Whether it is a stream that may yet give more.
    is_running: bool,
}

impl<'a> OpenSource<'a> {
    pub fn new(
        LogSource { name, input, is_live }: LogSource<'a>,
        context: &mut Context,
    ) -> Result<Self> {
        let (bytes_read, entries) = match input {
            Input::Bytes(bytes) => (Arc::clone(&bytes.count), formats::open(bytes, &name, context)),
            Input::Table(table) => (Arc::default(), formats::table(table, &name, context)),
        };
        let entries = entries.map_err(|fault| fault.in_file(&name))?;
        Ok(Self {
            ordered: Ordered::new(entries, name),
            strays: Strays::default(),
            bytes_read,
            is_running: is_live,
        })
    }

    pub fn name(&self) -> &str {
        &self.ordered.file
    }

    pub fn is_running(&self) -> bool {
        self.is_running
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    #[inline]
    pub fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Result<Next> {
        let next = self
            .strays
            .read(&mut self.ordered, entry, context)
            .map_err(|fault| fault.in_file(self.name()))?;
        if next == Next::Item {
            let checked = self.ordered.scale.check_break(entry, context);
            checked.map_err(|fault| fault.on(entry.stamp.line).in_file(self.name()))?;
        }
        self.is_running &= next == Next::Quiet || next == Next::Item && !entry.is_unfinished;
        Ok(next)
    }
}
