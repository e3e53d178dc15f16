//! Bytes to numbered lines, never waiting for more input than the line needs.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Bytes;
use crate::entry::Next;
use crate::fault::{Fallible, Fault};
use crate::names::quoted;

/// The longest line, or record of several lines, that a log may have.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub(crate) struct Lines<'a> {
    reader: BufReader<Box<dyn Read + Send + 'a>>,
    is_stored: bool,
    /// The current line, without its ending.
    pub text: Vec<u8>,
    /// The current line's number, from 1.
    pub number: u64,
    /// Looking for the LF of a CRLF at once would block on a pipe, so the next line does it.
    after_return: bool,
    repeat: bool,
    /// Whether `text` ends in the start of a line whose rest has not come.
    is_begun: bool,
    /// A terminal can give more input after its end, and would be waited for again.
    pub ended: bool,
}

impl<'a> Lines<'a> {
    pub fn new(bytes: Bytes<'a>, encoding: Option<&str>) -> Fallible<Self> {
        let find = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Fault::new(format!("there is no encoding called {}", quoted(label)))
                    .hint("try one such as windows-1252, utf-16le or shift_jis")
            })
        };
        let (is_stored, encoding) = (bytes.is_stored, encoding.map(find).transpose()?);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
        Ok(Self {
            reader: BufReader::with_capacity(64 << 10, Box::new(decoder.build(bytes))),
            is_stored,
            text: Vec::new(),
            number: 0,
            after_return: false,
            repeat: false,
            is_begun: false,
            ended: false,
        })
    }

    /// Whether the next line can be read without waiting.
    pub fn has_arrived(&self) -> bool {
        let is_break = |byte: &&u8| matches!(byte, b'\n' | b'\r');
        let mut buffered =
            self.reader.buffer().iter().skip_while(|byte| byte.is_ascii_whitespace());
        self.is_stored || self.repeat || self.ended || buffered.any(|byte| is_break(&byte))
    }

    /// Moves to the next line that has any characters.
    #[inline]
    pub fn advance(&mut self) -> Fallible<Next> {
        if std::mem::take(&mut self.repeat) {
            return Ok(Next::Item);
        }
        if !self.is_begun {
            self.text.clear();
        }
        loop {
            let next = self.append()?;
            if next != Next::Item || !self.text.is_empty() {
                return Ok(next);
            }
        }
    }

    /// Makes the next `advance` stay on this line.
    pub fn put_back(&mut self) {
        self.repeat = true;
    }

    /// Adds the next line to the current one.
    pub fn append(&mut self) -> Fallible<Next> {
        while !self.ended {
            let buffer = match self.reader.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(Next::Quiet),
                other => other.map_err(|error| Fault::from(error).on(self.number + 1))?,
            };
            self.ended = buffer.is_empty();
            let skip =
                usize::from(std::mem::take(&mut self.after_return) && buffer.starts_with(b"\n"));
            let rest = &buffer[skip..];
            let end = memchr::memchr2(b'\n', b'\r', rest);
            self.text.extend_from_slice(&rest[..end.unwrap_or(rest.len())]);
            self.is_begun = end.is_none() && (self.is_begun || !rest.is_empty());
            self.after_return = end.is_some_and(|end| rest[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| skip + end + 1);
            self.reader.consume(used);
            if self.text.len() > MAX_LINE_BYTES {
                let cause = format!("the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(Fault::new(cause).on(self.number + 1));
            }
            if end.is_some() {
                self.number += 1;
                return Ok(Next::Item);
            }
        }
        let found = std::mem::take(&mut self.is_begun);
        self.number += u64::from(found);
        Ok(if found { Next::Item } else { Next::End })
    }
}
