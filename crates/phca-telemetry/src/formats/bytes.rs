//! A log's bytes: from a file or a stream, and perhaps compressed.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::fault::Fallible;

pub(crate) struct Bytes<'a> {
    /// What has been looked at, which is read again first.
    start: Cursor<Vec<u8>>,
    reader: Reader<'a>,
    /// Whether they are all there, so that no read waits for a writer.
    pub is_stored: bool,
    /// How many bytes of the file itself have been read.
    pub count: Arc<AtomicU64>,
}

enum Reader<'a> {
    File(File),
    Stream(Box<dyn Read + Send + 'a>),
    /// A decompressor, and how many bytes it has given.
    #[cfg(any(feature = "gzip", feature = "zstd"))]
    Expanded(Box<dyn Read + Send + 'a>, u64),
    #[cfg(any(feature = "gzip", feature = "zstd"))]
    Failed(io::ErrorKind, String),
}

impl<'a> Bytes<'a> {
    pub fn stream(reader: impl Read + Send + 'a, is_stored: bool) -> Self {
        let reader = Reader::Stream(Box::new(reader));
        Self { start: Cursor::default(), reader, is_stored, count: Arc::default() }
    }

    /// A named pipe or a device is a stream.
    pub fn file(file: File) -> Self {
        match file.metadata() {
            Ok(about) if about.is_file() => {
                Self { reader: Reader::File(file), ..Self::stream(io::empty(), true) }
            }
            _ => Self::stream(file, false),
        }
    }

    /// The first bytes, which will be read again. It waits for more only while `is_short` says so.
    pub fn start(&mut self, is_short: impl Fn(&[u8]) -> bool) -> Fallible<Vec<u8>> {
        if !self.start.get_ref().is_empty() {
            return Ok(self.start.get_ref().iter().copied().take(1024).collect());
        }
        let (mut start, mut length) = (vec![0; 64 << 10], 0);
        while is_short(&start[..length]) {
            match self.read_waiting(&mut start[length..])? {
                0 => break,
                more => length += more,
            }
        }
        start.truncate(length);
        self.start = Cursor::new(start.clone());
        Ok(start)
    }

    /// Reads, however long a live input stays quiet.
    pub fn read_waiting(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.read(buffer) {
                Err(it)
                    if matches!(
                        it.kind(),
                        io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
                    ) => {}
                result => return result,
            }
        }
    }

    /// What a decompressor makes of these bytes.
    #[cfg(any(feature = "gzip", feature = "zstd"))]
    pub fn expand<D: Read + Send + 'a>(
        self,
        decompressor: impl FnOnce(Self) -> io::Result<D>,
    ) -> Fallible<Self> {
        if matches!(self.reader, Reader::Expanded(..) | Reader::Failed(..)) {
            let cause = crate::fault::Fault::new("the file is compressed twice");
            return Err(cause.hint("unpack it once first"));
        }
        let (is_stored, count) = (self.is_stored, Arc::clone(&self.count));
        let reader = Reader::Expanded(Box::new(decompressor(self)?), 0);
        let mut expanded = Self { start: Cursor::default(), reader, is_stored, count };
        if is_stored {
            expanded.unpack_first_read()?;
        }
        Ok(expanded)
    }

    /// Unpacks what has been read of the file, so that one that expands too far is refused before
    /// millions of its rows are tracked. Any other error waits until the rows before it are read.
    #[cfg(any(feature = "gzip", feature = "zstd"))]
    fn unpack_first_read(&mut self) -> io::Result<()> {
        let (packed, mut start, mut buffer) =
            (self.count.load(Relaxed), Vec::new(), vec![0; 64 << 10]);
        while self.count.load(Relaxed) == packed {
            match self.read(&mut buffer) {
                Ok(0) => break,
                Ok(length) => start.extend_from_slice(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(error),
                Err(error) => {
                    self.reader = Reader::Failed(error.kind(), error.to_string());
                    break;
                }
            }
        }
        self.start = Cursor::new(start);
        Ok(())
    }

    /// For a format whose index is at its end. A stream is read into memory.
    #[cfg(any(feature = "parquet", feature = "xlsx"))]
    pub(super) fn seekable(mut self) -> Fallible<Seekable> {
        const MAX_BYTES: usize = 512 << 20;
        if let Reader::File(file) = self.reader {
            return Ok(Seekable::File(file));
        }
        let (mut all, mut buffer) = (Vec::new(), vec![0; 64 << 10]);
        while all.len() <= MAX_BYTES {
            match self.read_waiting(&mut buffer)? {
                0 => return Ok(Seekable::Memory(all)),
                length => all.extend_from_slice(&buffer[..length]),
            }
        }
        let cause = format!("this format is read from a stream only up to {} MiB", MAX_BYTES >> 20);
        Err(crate::fault::Fault::new(cause).hint("save it as a file"))
    }
}

#[cfg(any(feature = "parquet", feature = "xlsx"))]
pub(super) enum Seekable {
    File(File),
    Memory(Vec<u8>),
}

impl Read for Bytes<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match (self.start.read(buffer)?, &mut self.reader) {
            (length @ 1.., _) => return Ok(length),
            #[cfg(any(feature = "gzip", feature = "zstd"))]
            (_, Reader::Failed(kind, cause)) => return Err(io::Error::new(*kind, cause.clone())),
            (_, Reader::File(file)) => file.read(buffer)?,
            (_, Reader::Stream(stream)) => stream.read(buffer)?,
            #[cfg(any(feature = "gzip", feature = "zstd"))]
            (_, Reader::Expanded(decompressor, expanded)) => {
                let length = decompressor.read(buffer)?;
                *expanded += length as u64;
                check_expansion(self.count.load(Relaxed), *expanded)?;
                return Ok(length);
            }
        };
        self.count.fetch_add(length as u64, Relaxed);
        Ok(length)
    }
}

/// Refuses a small file that unpacks to far more than any log does.
#[cfg(any(
    feature = "gzip",
    feature = "zstd",
    feature = "parquet",
    feature = "xlsx",
    feature = "mcap"
))]
pub(super) fn check_expansion(packed: u64, expanded: u64) -> io::Result<()> {
    const FREE_BYTES: u64 = 32 << 20;
    const MAX_RATIO: u64 = 500;
    if expanded > FREE_BYTES.max(packed.saturating_mul(MAX_RATIO)) {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!(
                "the file expands past the limit of {MAX_RATIO} times its size; if it is sound, store \
             it without compression"
            ),
        ));
    }
    Ok(())
}
