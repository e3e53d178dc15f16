//! A record under a layout to an entry, in the wide form or the long.

use std::hash::BuildHasher;

use crate::cells::Spelling;
use crate::channels::{Channel, Sample};
use crate::entry::{Context, Entry};
use crate::layout::Layout;
use crate::quality::Scope;
use crate::record::{Cell, Record};

pub(crate) struct Rows {
    pub layout: Layout,
    /// Each bound column's last short cell and its sample, since most words repeat the one above.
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

impl Rows {
    pub fn new(layout: Layout) -> Self {
        Self { above: vec![Default::default(); layout.columns.len()], layout }
    }

    /// Adds a record's samples to an entry.
    #[inline]
    pub fn read(
        &mut self,
        record: &Record,
        entry: &mut Entry,
        spelling: &mut Spelling,
        file: &str,
        context: &mut Context,
    ) {
        let mark = spelling.mark;
        self.read_cells(record, entry, spelling, file, context);
        // A later cell may have shown what the comma in an earlier one means.
        if !entry.faults.is_empty() && spelling.mark != mark {
            entry.samples.clear();
            entry.faults.clear();
            self.read_cells(record, entry, spelling, file, context);
        }
    }

    /// Whether the whole row is marked as bad. It lists the channels that are marked so alone.
    fn judge(&mut self, record: &Record, entry: &mut Entry, bad: &mut Vec<Channel>) -> bool {
        let mut is_bad = false;
        for quality in &mut self.layout.qualities {
            match (quality.is_bad(record), quality.scope) {
                (false, _) => {}
                (_, Scope::Row) => is_bad = true,
                (_, Scope::Channel(channel)) => bad.push(channel),
                (_, Scope::Unclear) => {
                    entry.faults.push(quality.refusal(&self.layout.names, record))
                }
            }
        }
        is_bad
    }

    fn read_cells(
        &mut self,
        record: &Record,
        entry: &mut Entry,
        spelling: &mut Spelling,
        file: &str,
        context: &mut Context,
    ) {
        let mut bad = Vec::new();
        let is_bad = !self.layout.qualities.is_empty() && self.judge(record, entry, &mut bad);
        let has_bad = is_bad || !bad.is_empty();
        if has_bad {
            context.notes.once_about("quality", || {
                format!("{file}:{}: samples that are marked as bad are no readings", record.line)
            });
        }
        for (&(column, channel), above) in self.layout.columns.iter().zip(&mut self.above) {
            if has_bad && (is_bad || bad.contains(&channel)) {
                continue;
            }
            let cell = record.cell(column);
            if let Some(sample) = spelling.plain_number(channel, cell) {
                entry.samples.push(sample);
                continue;
            }
            let packed = match cell {
                Cell::Text([]) => continue,
                Cell::Text(text) => Packed::of(text),
                _ => None,
            };
            if packed != Some(above.0) {
                match spelling.sample(channel, cell, context) {
                    Ok(sample) => *above = (packed.unwrap_or_default(), sample),
                    Err(fault) => {
                        entry.faults.push(fault);
                        continue;
                    }
                }
            }
            if let Some(sample) = above.1 {
                entry.samples.push(sample);
            }
        }
        if let Some(column) = self.layout.label {
            entry.label = Some(rustc_hash::FxBuildHasher.hash_one(record.cell(column).text()));
        }
        let Some(long) = &self.layout.long else { return };
        let name = record.cell(long.name).text();
        entry.series = Some(rustc_hash::FxBuildHasher.hash_one(&name));
        for (column, suffix) in long.values.iter().filter(|_| !name.is_empty()) {
            let channel = match suffix.as_str() {
                "" => context.channel(file, &name),
                suffix => context.channel(file, &format!("{name}{suffix}")),
            };
            let Some(channel) = channel.filter(|_| !is_bad) else { continue };
            let sample = spelling.sample(channel, record.cell(*column), context);
            entry.add(match (sample, long.unit) {
                (Ok(Some(sample)), Some(unit)) => {
                    spelling.in_unit(sample, &record.cell(unit).text(), context)
                }
                (sample, _) => sample,
            });
        }
    }
}
