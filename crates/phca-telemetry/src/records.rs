//! Lines to the cells of a delimited record.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::{Fallible, lines::Lines};

/// The most cells that a record may have.
const MAX_CELLS: usize = 1 << 20;

pub(super) struct Record {
    parser: csv_core::Reader,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    delimiter: u8,
    /// Whether `bytes` came from the parser, and so has no delimiters between cells.
    is_quoted: bool,
    written: usize,
    len: usize,
}

impl Record {
    pub fn new(delimiter: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(delimiter).build();
        let (bytes, ends) = (vec![0; 256], vec![0; 64]);
        Self { parser, bytes, ends, delimiter, is_quoted: false, written: 0, len: 0 }
    }

    /// Splits one line. False if a quote is still open at its end.
    pub fn split(&mut self, line: &[u8]) -> Fallible<bool> {
        (self.written, self.len) = (0, 0);
        self.is_quoted = line.len() >= MAX_CELLS || memchr::memchr(b'"', line).is_some();
        if !self.is_quoted {
            self.split_plain(line);
            return Ok(true);
        }
        self.parser.reset();
        self.feed(line)?;
        self.feed(b"\n")
    }

    /// With no quotes there is no state to keep, and a loop without branches is twice as fast.
    fn split_plain(&mut self, line: &[u8]) {
        if self.ends.len() <= line.len() {
            self.ends.resize(line.len() + 1, 0);
        }
        if self.bytes.len() < line.len() {
            self.bytes.resize(line.len(), 0);
        }
        self.bytes[..line.len()].copy_from_slice(line);
        let (ends, delimiter, mut count) = (&mut self.ends[..], self.delimiter, 0);
        for (index, &byte) in line.iter().enumerate() {
            ends[count] = index;
            count += usize::from(byte == delimiter);
        }
        ends[count] = line.len();
        self.len = count + 1;
    }

    /// Splits the current line, and those after it while a quote is open.
    pub fn read(&mut self, lines: &mut Lines) -> Fallible<()> {
        let first = lines.number;
        let mut complete = self.split(&lines.text)?;
        while !complete {
            lines.text.push(b'\n');
            let start = lines.text.len();
            if !lines.append()? {
                return Err(format!("the quote that opens on line {first} is never closed"));
            }
            self.feed(&lines.text[start..])?;
            complete = self.feed(b"\n")?;
        }
        Ok(())
    }

    fn feed(&mut self, mut input: &[u8]) -> Fallible<bool> {
        while !input.is_empty() {
            let (bytes, ends) = (&mut self.bytes[self.written..], &mut self.ends[self.len..]);
            let (result, read, written, cells) = self.parser.read_record(input, bytes, ends);
            input = &input[read..];
            self.written += written;
            self.len += cells;
            match result {
                ReadRecordResult::Record => return Ok(true),
                ReadRecordResult::OutputFull => self.bytes.resize(self.bytes.len() * 2, 0),
                ReadRecordResult::OutputEndsFull if self.len >= MAX_CELLS => {
                    return Err(format!("the line is over the limit of {MAX_CELLS} cells"));
                }
                ReadRecordResult::OutputEndsFull => self.ends.resize(self.ends.len() * 2, 0),
                ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
            }
        }
        Ok(false)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// A cell as written. One past the end of a short record is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        if index >= self.len {
            return &[];
        }
        let start =
            if index == 0 { 0 } else { self.ends[index - 1] + usize::from(!self.is_quoted) };
        &self.bytes[start..self.ends[index]]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len).map(|index| self.cell(index))
    }
}

/// A cell's text without its padding, or the quotes that padding hid from the parser.
#[inline]
pub(super) fn tidy(cell: &[u8]) -> std::borrow::Cow<'_, str> {
    fn trim(text: &str) -> &str {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(text, str::trim)
    }
    let is_bare = |end: Option<&u8>| end.is_some_and(u8::is_ascii_alphanumeric);
    match std::str::from_utf8(cell) {
        Ok(text) if is_bare(cell.first()) && is_bare(cell.last()) => text.into(),
        Ok(text) => trim(text).into(),
        Err(_) => trim(&String::from_utf8_lossy(cell)).to_owned().into(),
    }
}
