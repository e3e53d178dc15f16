//! Lines to the cells of a delimited record.

use csv_core::{ReadRecordResult, ReaderBuilder};

use super::Table;
use super::lines::Lines;
use crate::entry::Next;
use crate::fault::{Fallible, Fault};
use crate::record::{Cell, MAX_CELLS, Record, Split};
use crate::time::Kind;

const DELIMITERS: [u8; 5] = *b",\t;| ";

pub(super) struct Delimited<'a> {
    pub lines: Lines<'a>,
    /// One for each delimiter, until the header has shown which is right.
    splitters: Vec<Splitter>,
    /// How many cells the last record had.
    width: usize,
    is_at_json: bool,
}

struct Splitter {
    delimiter: u8,
    parser: csv_core::Reader,
    unpadded: Vec<u8>,
}

impl<'a> Delimited<'a> {
    pub fn new(lines: Lines<'a>) -> Self {
        Self { lines, splitters: DELIMITERS.map(Splitter::new).into(), width: 0, is_at_json: false }
    }

    /// Adds lines to the current one while its quote is open. If they turn out to be rows, the quote
    /// was a stray one: then the record is its first line alone, with a fault.
    fn close_quote(&mut self, which: usize, record: &mut Record) -> Fallible<Vec<u8>> {
        let (first, opener) = (self.lines.text.clone(), record.clone());
        let splitter = &mut self.splitters[which];
        let (mut joined, mut row) = (first.clone(), Record::default());
        loop {
            self.lines.text.clear();
            let next = loop {
                match self.lines.append()? {
                    Next::Quiet => {}
                    next => break next,
                }
            };
            let text = &self.lines.text;
            splitter.split_plain(&text[..text.len().min(MAX_CELLS - 1)], &mut row.split);
            if next == Next::End || is_like_row(&row, &opener, self.width) {
                if next == Next::Item {
                    self.lines.put_back();
                }
                let cause = format!("the quote that opens on line {} is never closed", opener.line);
                let fault = Fault::new(cause).hint("close it on that line, or take it out");
                *record = Record::clone(&opener);
                record.fault = Some(fault.on(opener.line));
                return Ok(first);
            }
            joined.push(b'\n');
            joined.extend_from_slice(text);
            if joined.len() > super::MAX_LINE_BYTES {
                let limit = super::MAX_LINE_BYTES >> 20;
                return Err(Fault::new(format!(
                    "the quote is never closed within the limit of {limit} MiB"
                )));
            }
            // The line is inside a quote, so it is split as if it opened one.
            if text.contains(&b'"')
                && splitter.split(&[b"\"", &text[..]].concat(), &mut row.split)?
            {
                splitter.split(&joined, &mut record.split)?;
                return Ok(joined);
            }
        }
    }

    fn split_every_way(&mut self) -> Fallible<Vec<Record>> {
        let mut record = Record::default();
        record.line = self.lines.number;
        let mut text = self.lines.text.clone();
        // A spreadsheet's heading can hold a line break, inside quotes.
        if memchr::memchr_iter(b'"', &text).count() % 2 == 1 {
            for which in 0..DELIMITERS.len() - 1 {
                if !self.splitters[which].split(&text, &mut record.split)? {
                    text = self.close_quote(which, &mut record)?;
                    break;
                }
            }
        }
        record.is_unfinished = self.lines.ended;
        let mut ways = Vec::new();
        // All the delimiters that it lacks leave it whole, so the first stands for them.
        let lacking = DELIMITERS.into_iter().find(|delimiter| !text.contains(delimiter));
        for splitter in &mut self.splitters {
            if Some(splitter.delimiter) == lacking || text.contains(&splitter.delimiter) {
                splitter.split(&text, &mut record.split)?;
                ways.push(record.clone());
            }
        }
        self.width =
            ways.iter().filter(|it| it.split.delimiter != b' ').map(Record::len).max().unwrap_or(0);
        Ok(ways)
    }
}

/// Whether a line inside a quote is shaped like the row that opened the quote, and not like prose.
fn is_like_row(line: &Record, opener: &Record, width: usize) -> bool {
    let before = opener.len().saturating_sub(1);
    let is_data = |record: &Record, column| Kind::of(record.cell(column)).is_data();
    let is_word = |column| !is_data(line, column) && !line.cell(column).is_blank();
    let mut data = (0..before).filter(|&column| is_data(opener, column)).peekable();
    if let Some(&first) = data.peek() {
        return line.len() >= before.max(2) && is_data(line, first) && !data.any(is_word);
    }
    let is_plain =
        |cell| !matches!(cell, Cell::Text(it) if it.starts_with(b" ") || it.contains(&b'"'));
    let has_data = (1..line.len()).any(|column| is_data(line, column));
    width > 1
        && line.len() == width
        && (line.cells().all(is_plain) || has_data && !line.split.bytes.contains(&b'"'))
}

impl Table for Delimited<'_> {
    #[inline]
    fn read(&mut self, record: &mut Record) -> Fallible<Next> {
        let next = self.lines.advance()?;
        if next == Next::Item {
            let line = self.lines.number;
            (record.line, record.fault) = (line, None);
            if !self.splitters[0]
                .split(&self.lines.text, &mut record.split)
                .map_err(|it| it.on(line))?
            {
                self.close_quote(0, record).map_err(|fault| fault.on(line))?;
            }
            (self.width, record.is_unfinished) = (record.len(), self.lines.ended);
        }
        Ok(next)
    }

    fn read_every_way(&mut self) -> Fallible<Vec<Record>> {
        loop {
            match self.lines.advance()? {
                Next::Item => break,
                Next::Quiet => {}
                Next::End => return Ok(Vec::new()),
            }
        }
        self.is_at_json = super::json::is_json(&self.lines.text);
        if self.is_at_json {
            self.lines.put_back();
            return Ok(Vec::new());
        }
        let line = self.lines.number;
        self.split_every_way().map_err(|fault| fault.on(line))
    }

    fn settle(&mut self, delimiter: u8) {
        self.splitters = vec![Splitter::new(delimiter)];
    }

    fn has_arrived(&self) -> bool {
        self.lines.has_arrived()
    }

    fn turns_to_json(&self) -> bool {
        self.is_at_json
    }
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        Self {
            delimiter,
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            unpadded: Vec::new(),
        }
    }

    /// Splits a line. False if a quote is still open at its end.
    #[inline]
    fn split(&mut self, line: &[u8], split: &mut Split) -> Fallible<bool> {
        if self.delimiter != b' ' && line.len() < MAX_CELLS && memchr::memchr(b'"', line).is_none()
        {
            self.split_plain(line, split);
            return Ok(true);
        }
        let is_padded = self.delimiter == b' ' || line.windows(2).any(|pair| pair == b" \"");
        if is_padded {
            unpad(line, self.delimiter, &mut self.unpadded);
        }
        let line = if is_padded { &self.unpadded } else { line };
        (split.len, split.gap, split.delimiter) = (0, 0, self.delimiter);
        split.starts_quoted = line.starts_with(b"\"");
        split.bytes.resize(line.len() + 1, 0);
        self.parser.reset();
        let mut written = 0;
        for mut input in [line, b"\n"] {
            while !input.is_empty() {
                let (bytes, ends) = (&mut split.bytes[written..], &mut split.ends[split.len..]);
                let (result, read, wrote, cells) = self.parser.read_record(input, bytes, ends);
                (input, written, split.len) = (&input[read..], written + wrote, split.len + cells);
                match result {
                    ReadRecordResult::Record => return Ok(true),
                    ReadRecordResult::OutputEndsFull if split.len >= MAX_CELLS => {
                        return Err(Fault::new(format!(
                            "the line is over the limit of {MAX_CELLS} cells"
                        )));
                    }
                    ReadRecordResult::OutputEndsFull => split.ends.resize(split.len * 2 + 8, 0),
                    ReadRecordResult::OutputFull => split.bytes.push(0),
                    ReadRecordResult::InputEmpty | ReadRecordResult::End => {}
                }
            }
        }
        // The cell that is open counts too, without the line's end.
        split.ends.truncate(split.len);
        split.ends.push(written.saturating_sub(1));
        split.len += 1;
        Ok(line.is_empty())
    }

    /// With no quotes there is no state to keep, and a loop without branches is twice as fast.
    #[inline]
    fn split_plain(&self, line: &[u8], split: &mut Split) {
        if split.ends.len() <= line.len() {
            split.ends.resize(line.len() + 1, 0);
        }
        split.bytes.clear();
        split.bytes.extend_from_slice(line);
        let (ends, mut count) = (&mut split.ends[..], 0);
        for (index, &byte) in line.iter().enumerate() {
            ends[count] = index;
            count += usize::from(byte == self.delimiter);
        }
        ends[count] = line.len();
        (split.len, split.gap, split.delimiter, split.starts_quoted) =
            (count + 1, 1, self.delimiter, false);
    }
}

/// Drops the spaces before each cell, behind which the parser would not see a quote.
fn unpad(line: &[u8], delimiter: u8, unpadded: &mut Vec<u8>) {
    unpadded.clear();
    let (mut at_start, mut is_quoted, mut in_quotes) = (true, false, false);
    for &byte in line.trim_ascii_end() {
        if at_start && (byte == b' ' || byte == b'\t' && delimiter == b' ') {
            continue;
        }
        is_quoted = if at_start { byte == b'"' } else { is_quoted };
        in_quotes ^= is_quoted && byte == b'"';
        at_start = byte == delimiter && !in_quotes;
        unpadded.push(byte);
    }
}
