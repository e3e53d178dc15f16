//! The cells of one row of a table, whatever format it came in.

use std::borrow::Cow;

use crate::fault::Fault;

/// The most cells that a record may have.
pub(crate) const MAX_CELLS: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Cell<'a> {
    /// As written. An empty one means no value.
    Text(&'a [u8]),
    Number(f64),
    Bool(bool),
    /// Seconds since 1970.
    #[cfg_attr(not(feature = "parquet"), allow(dead_code))]
    Date(f64),
    Seconds(f64),
}

impl<'a> Cell<'a> {
    pub const EMPTY: Cell<'static> = Cell::Text(&[]);

    /// The decimal number that a 32-bit float stands for. Merely widened, 4.7 would fall below a
    /// threshold of 4.7.
    #[inline(always)]
    pub fn narrow(number: f32) -> Self {
        Self::Number(crate::number::widen(number))
    }

    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Text(bytes) => tidy(bytes),
            Self::Bool(truth) => if truth { "true" } else { "false" }.into(),
            Self::Number(number) | Self::Date(number) | Self::Seconds(number) => {
                number.to_string().into()
            }
        }
    }

    pub fn is_blank(self) -> bool {
        matches!(self, Self::Text(bytes) if tidy(bytes).is_empty())
    }
}

#[derive(Debug, Clone, Copy)]
enum Slot {
    Text(usize, usize),
    Typed(Cell<'static>),
}

/// Text that was split fills `ends`, and a format with types fills `slots`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Record {
    pub line: u64,
    /// Whether its line has no ending.
    pub is_unfinished: bool,
    /// Why it cannot be trusted.
    pub fault: Option<Fault>,
    pub split: Split,
    slots: Vec<Slot>,
}

/// A line of text, split into cells.
#[derive(Debug, Clone, Default)]
pub(crate) struct Split {
    pub bytes: Vec<u8>,
    /// Where each cell ends. Only the first `len` count.
    pub ends: Vec<usize>,
    pub len: usize,
    /// How many bytes lie between one cell and the next.
    pub gap: usize,
    pub delimiter: u8,
    pub starts_quoted: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.split.len.max(self.slots.len())
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        self.split.bytes.len() + size_of::<Slot>() * self.len()
    }

    /// A cell. One past the end of a short record is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> Cell<'_> {
        let Split { bytes, ends, len, gap, .. } = &self.split;
        if index < *len {
            let start = if index == 0 { 0 } else { ends[index - 1] + gap };
            return Cell::Text(&bytes[start..ends[index]]);
        }
        match self.slots.get(index) {
            Some(&Slot::Text(start, end)) => Cell::Text(bytes.get(start..end).unwrap_or_default()),
            Some(&Slot::Typed(cell)) => cell,
            None => Cell::EMPTY,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|index| self.cell(index))
    }

    pub fn is_blank(&self) -> bool {
        self.cells().all(Cell::is_blank)
    }

    /// Starts a new row of typed cells.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.reuse();
    }

    /// Starts a row in which the same cells will be set as in the last.
    pub fn reuse(&mut self) {
        self.split.bytes.clear();
        self.fault = None;
    }

    #[inline]
    pub fn set(&mut self, index: usize, cell: Cell) {
        if index >= self.slots.len() {
            self.slots.resize(index + 1, Slot::Text(0, 0));
        }
        self.slots[index] = match cell {
            Cell::Text(text) => {
                let bytes = &mut self.split.bytes;
                bytes.extend_from_slice(text);
                Slot::Text(bytes.len() - text.len(), bytes.len())
            }
            Cell::Number(number) => Slot::Typed(Cell::Number(number)),
            Cell::Bool(truth) => Slot::Typed(Cell::Bool(truth)),
            Cell::Date(seconds) => Slot::Typed(Cell::Date(seconds)),
            Cell::Seconds(seconds) => Slot::Typed(Cell::Seconds(seconds)),
        };
    }

    pub fn push(&mut self, cell: Cell) {
        self.set(self.slots.len(), cell);
    }
}

/// A cell's text without its padding, or the quotes that some programs add around a word.
#[inline]
pub(crate) fn tidy(cell: &[u8]) -> Cow<'_, str> {
    fn trim(text: &str) -> &str {
        let text = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0'));
        let inside = |start, end| text.strip_prefix(start)?.strip_suffix(end);
        let inside = inside("\"", '"').or_else(|| inside("'", '\'')).or_else(|| inside("=\"", '"'));
        inside.map_or(text, str::trim)
    }
    let is_bare = |end: Option<&u8>| end.is_some_and(u8::is_ascii_alphanumeric);
    match std::str::from_utf8(cell) {
        Ok(text) if is_bare(cell.first()) && is_bare(cell.last()) => text.into(),
        Ok(text) => trim(text).into(),
        Err(_) => trim(&String::from_utf8_lossy(cell)).to_owned().into(),
    }
}
