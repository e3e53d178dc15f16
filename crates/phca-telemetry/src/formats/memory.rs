//! A table that a program has in memory, such as a data frame.

use super::Table;
use crate::entry::Next;
use crate::fault::Fallible;
use crate::record::{Cell, Record};

/// A named column for [`LogSource::table`](crate::LogSource::table), filled from the top.
#[derive(Debug, Clone)]
pub struct Column {
    name: String,
    cells: Record,
}

impl Column {
    /// A column with no cells.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), cells: Record::default() }
    }

    /// Adds a cell as a file would have it. An empty one means no value.
    pub fn push_text(&mut self, text: &str) {
        self.cells.push(Cell::Text(text.as_bytes()));
    }

    /// Adds a number. NaN means no value.
    pub fn push_number(&mut self, number: f64) {
        self.cells.push(if number.is_nan() { Cell::EMPTY } else { Cell::Number(number) });
    }

    /// Adds the decimal number that a 32-bit float stands for, so that 4.7 is on a threshold of 4.7.
    pub fn push_f32(&mut self, number: f32) {
        self.cells.push(if number.is_nan() { Cell::EMPTY } else { Cell::narrow(number) });
    }

    /// Adds `true` or `false`.
    pub fn push_bool(&mut self, truth: bool) {
        self.cells.push(Cell::Bool(truth));
    }

    /// Adds a duration, which is in seconds whatever unit the column's name suggests.
    pub fn push_seconds(&mut self, seconds: f64) {
        self.cells.push(if seconds.is_nan() { Cell::EMPTY } else { Cell::Seconds(seconds) });
    }
}

pub(crate) struct Memory {
    columns: Vec<Column>,
    selected: Vec<usize>,
    rows: usize,
    /// Counted as in a file, where the header is line 1.
    line: u64,
}

impl Memory {
    pub fn new(columns: Vec<Column>) -> Self {
        let rows = columns.iter().map(|column| column.cells.len()).max().unwrap_or(0);
        Self { selected: (0..columns.len()).collect(), columns, rows, line: 0 }
    }
}

impl Table for Memory {
    fn read(&mut self, record: &mut Record) -> Fallible<Next> {
        if self.line > self.rows as u64 {
            return Ok(Next::End);
        }
        record.reuse();
        let row = (self.line as usize).checked_sub(1);
        for &index in &self.selected {
            let Column { name, cells } = &self.columns[index];
            record.set(index, row.map_or(Cell::Text(name.as_bytes()), |row| cells.cell(row)));
        }
        self.line += 1;
        record.line = self.line;
        Ok(Next::Item)
    }

    fn starts_with_names(&self) -> bool {
        true
    }

    fn select(&mut self, columns: &[usize]) {
        self.selected.retain(|column| columns.binary_search(column).is_ok());
    }
}
