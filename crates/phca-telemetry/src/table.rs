//! The records under a header to entries, in the wide form or the long.

use super::channels::Sample;
use super::entry::{Context, Entry};
use super::layout::Header;
use super::lines::Lines;
use super::names::quoted;
use super::number::DecimalMark;
use super::records::{Record, tidy};
use super::{Fallible, ReadOptions};

pub(super) struct Table {
    pub header: Header,
    record: Record,
    mark: DecimalMark,
    has_rows: bool,
    /// Each bound column's last short cell and its sample, since most cells repeat the one above.
    above: Vec<(Packed, Option<Sample>)>,
}

/// A short cell's length and bytes, which compare faster than a slice does.
#[derive(Clone, Copy, Default, PartialEq)]
struct Packed(usize, u64, u64);

impl Packed {
    /// The first bytes and the last, which overlap to cover the cell.
    #[inline]
    fn of(cell: &[u8]) -> Option<Self> {
        let (first, last) = match cell.len() {
            0 => (0, 0),
            n @ 1..4 => (u64::from(cell[0]) << 8 | u64::from(cell[n / 2]), cell[n - 1].into()),
            4..8 => (
                u32::from_le_bytes(*cell.first_chunk()?).into(),
                u32::from_le_bytes(*cell.last_chunk()?).into(),
            ),
            8..=16 => {
                (u64::from_le_bytes(*cell.first_chunk()?), u64::from_le_bytes(*cell.last_chunk()?))
            }
            _ => return None,
        };
        Some(Self(cell.len(), first, last))
    }
}

impl Table {
    pub fn new(header: Header, options: &ReadOptions) -> Self {
        let mark = match header.delimiter {
            _ if options.decimal_comma => DecimalMark::Comma,
            b';' => DecimalMark::LikelyComma,
            _ => DecimalMark::Unknown,
        };
        let above = vec![Default::default(); header.columns.len()];
        Self { record: Record::new(header.delimiter), header, mark, has_rows: false, above }
    }

    /// Reads the record that starts on the current line. False if it is not part of the data.
    pub fn read(
        &mut self,
        lines: &mut Lines,
        entry: &mut Entry,
        file: &str,
        context: &mut Context,
    ) -> Fallible<bool> {
        if self.is_comment(&lines.text) {
            return Ok(false);
        }
        self.record.read(lines)?;
        let Self { header, record, .. } = self;
        if let Some((column, time)) = &mut header.time {
            let text = tidy(record.cell(*column));
            let skips_blanks = time.is_certain() || context.timed || header.long.is_some();
            if text.is_empty() && skips_blanks && record.cells().all(|cell| tidy(cell).is_empty()) {
                return Ok(false);
            }
            entry.set_time(time, &text);
        }
        let width = header.names.len();
        if let Some(extra) = (width..record.len()).find(|&i| !tidy(record.cell(i)).is_empty()) {
            entry.faults.push(format!(
                "the header has {width} columns, but this row has {} in column {}",
                quoted(&tidy(record.cell(extra))),
                extra + 1
            ));
            return Ok(true);
        }
        let mark = self.mark;
        self.read_cells(entry, file, context);
        if !entry.faults.is_empty() || entry.time_fault.is_some() {
            if self.is_heading(entry) {
                if context.notes.is_new("heading") {
                    let line = entry.stamp.line;
                    context.notes.add(format!("{file}:{line}: skipped a row of headings or units"));
                }
                return Ok(false);
            }
            // A later cell may have shown what the comma in an earlier one means.
            if self.mark != mark {
                entry.samples.clear();
                entry.faults.clear();
                self.read_cells(entry, file, context);
            }
        }
        self.has_rows = true;
        Ok(true)
    }

    fn read_cells(&mut self, entry: &mut Entry, file: &str, context: &mut Context) {
        let Self { header, record, mark, above, .. } = self;
        let channels = context.channels;
        for (&(column, channel), above) in header.columns.iter().zip(above) {
            let cell = record.cell(column);
            if cell.is_empty() {
                continue;
            }
            let packed = Packed::of(cell);
            if packed != Some(above.0) {
                match channels.cell(channel, cell, mark) {
                    Ok(sample) => *above = (packed.unwrap_or_default(), sample),
                    Err(cause) => {
                        entry.faults.push(cause);
                        continue;
                    }
                }
            }
            if let Some(sample) = above.1 {
                entry.samples.push(sample);
            }
        }
        if let Some((name, value)) = header.long {
            entry.partial = true;
            let name = tidy(record.cell(name));
            let named = (!name.is_empty()).then(|| context.notes.channel(channels, file, &name));
            if let Some(channel) = named.flatten() {
                entry.add(channels.cell(channel, record.cell(value), mark));
            }
        }
    }

    /// A skipped first column may hold any text, so a `#` there starts no comment.
    fn is_comment(&self, line: &[u8]) -> bool {
        let Header { time, columns, .. } = &self.header;
        line.starts_with(b"# ")
            && (time.as_ref().is_some_and(|(column, _)| *column == 0)
                || columns.iter().any(|&(column, _)| column == 0))
    }

    /// Whether a record that cannot be data repeats the header, or gives units just under it.
    fn is_heading(&self, entry: &Entry) -> bool {
        let names = self.header.names.iter().map(String::as_str);
        let is_unit = |cell| !tidy(cell).contains(|c: char| c.is_ascii_digit());
        let timeless = entry.time_fault.is_some() && !entry.stamp.time.is_empty();
        let units =
            !self.has_rows && timeless && entry.samples.is_empty() && !entry.faults.is_empty();
        self.record.cells().map(tidy).eq(names) || (units && self.record.cells().all(is_unit))
    }
}
