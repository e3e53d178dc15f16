//! Bytes to numbered lines, never waiting for more input than the line needs.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Fallible;

/// The longest line, or record of several lines, that a log may have.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub(super) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + Send + 'a>>,
    /// The current line, without its ending.
    pub text: Vec<u8>,
    /// The current line's number, from 1.
    pub number: u64,
    pub bytes_read: u64,
    /// Looking for the LF of a CRLF at once would block on a pipe, so the next line does it.
    after_return: bool,
    repeat: bool,
    /// A terminal can give more input after its end, and would be waited for again.
    pub ended: bool,
    /// Whether the reader had nothing for now. `text` then holds the start of a line.
    pub is_quiet: bool,
}

impl<'a> Lines<'a> {
    pub fn new(reader: impl Read + Send + 'a) -> Self {
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        Self {
            reader: BufReader::with_capacity(64 << 10, Box::new(decoded)),
            text: Vec::new(),
            number: 0,
            bytes_read: 0,
            after_return: false,
            repeat: false,
            ended: false,
            is_quiet: false,
        }
    }

    /// Moves to the next line that has any characters. False at the end, or if `is_quiet`.
    pub fn advance(&mut self) -> Fallible<bool> {
        if std::mem::take(&mut self.repeat) {
            return Ok(true);
        }
        if !self.is_quiet {
            self.text.clear();
        }
        while self.extend(0)? {
            if !self.text.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes the next `advance` stay on this line.
    pub fn put_back(&mut self) {
        self.repeat = true;
    }

    /// Adds the next line to the current one. False at the end.
    pub fn append(&mut self) -> Fallible<bool> {
        let start = self.text.len();
        loop {
            let found = self.extend(start)?;
            if !self.is_quiet {
                return Ok(found);
            }
        }
    }

    /// Reads on to the end of the line that begins at `start` in `text`.
    fn extend(&mut self, start: usize) -> Fallible<bool> {
        self.number += u64::from(!std::mem::take(&mut self.is_quiet));
        while !self.ended {
            let buffer = match self.reader.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.is_quiet = true;
                    return Ok(false);
                }
                other => other.map_err(|error| error.to_string())?,
            };
            self.ended = buffer.is_empty();
            let skip =
                usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            let rest = &buffer[skip..];
            let end = memchr::memchr2(b'\n', b'\r', rest);
            self.text.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            self.after_return = end.is_some_and(|end| rest[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| skip + end + 1);
            self.reader.consume(used);
            self.bytes_read += used as u64;
            if self.text.len() > MAX_LINE_BYTES {
                return Err(format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20));
            }
            if end.is_some() {
                return Ok(true);
            }
        }
        let found = self.text.len() > start;
        self.number -= u64::from(!found);
        Ok(found)
    }
}
