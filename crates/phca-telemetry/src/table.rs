//! The rows under a table's header to entries, without those that are not data.

use std::collections::VecDeque;

use crate::cells::Spelling;
use crate::channels::Channel;
use crate::entry::{Context, Entries, Entry, Next, Written};
use crate::fault::{Fallible, Fault};
use crate::formats::Table;
use crate::layout::{Header, Layout};
use crate::names::quoted;
use crate::number::is_unit;
use crate::record::{Cell, Record};
use crate::rows::Rows;
use crate::time::{Kind, TimeColumn, unit_in};

/// How many rows are looked at to work out a layout, if they have arrived.
pub(crate) const SAMPLE_ROWS: usize = 32;
const MAX_SAMPLE_BYTES: usize = 64 << 20;
/// The most rows of units and the like between the header and the data.
const MAX_UNIT_ROWS: usize = 4;
/// What spreadsheets and WinCC write first in a last row that sums up the others.
const TOTALS: &str = "total|totals|grand total|sum|count|average|avg|mean|median|min|minimum|max|\
                      maximum|std|stdev|$RT_COUNT$";

const HEADINGS: &str = "a row of headings or units";

pub(crate) struct TableEntries<T> {
    table: T,
    file: String,
    rows: Rows,
    spelling: Spelling,
    /// What was read ahead to work out the layout.
    ahead: VecDeque<Fallible<Record>>,
    record: Record,
    /// The header as it was written, since a logger that restarts writes it again.
    heading: Vec<String>,
    /// Whether it has come again since the last row.
    has_restarted: bool,
}

impl<T: Table> TableEntries<T> {
    /// Works out the layout. A table that is refused is given back, as it may have other sheets.
    pub fn new(
        mut table: T,
        header: Header,
        file: &str,
        context: &mut Context,
    ) -> Result<Self, (Fault, T)> {
        let Header { mut names, record: heading, above, time_unit, below } = header;
        table.settle(heading.split.delimiter);
        if let Some(needed) = Layout::needed(&names, file, context) {
            table.select(&needed);
        }
        let (mut sample, fault) = read_sample(&mut table, below);
        align(&mut names, &heading, &sample);
        let unit_rows = sample.iter().take(MAX_UNIT_ROWS).take_while(|row| !is_data(row)).count();
        let rows = if unit_rows < sample.len() { &sample[unit_rows..] } else { &sample };
        let wanted = context.options.time_column.as_deref();
        let layout = Layout::new(names, rows, wanted, file, context);
        let mut layout = match layout.and_then(|layout| layout.check(context).map(|()| layout)) {
            Ok(layout) => layout,
            Err(fault) => return Err((fault.on(heading.line), table)),
        };
        layout.announce(file, context);
        if let Some(time) = layout.time.as_mut().filter(|time| table.is_in_utc(time.columns[0])) {
            time.zone = Some(jiff::tz::Offset::UTC);
        }
        layout.time.iter_mut().for_each(|time| time.implied_unit = time_unit.or(time.implied_unit));
        let has_units = |row: &Record| {
            row.len() == heading.len() && row.cells().all(|it| it.is_blank() || is_unit(&it.text()))
        };
        if let (Some(time), Some(above)) = (&mut layout.time, above.filter(has_units)) {
            time.describe(&above);
        }
        let mut skipped = 0;
        while skipped < unit_rows && gives_units(&layout, &sample[skipped], skipped > 0, context) {
            let row = &sample[skipped];
            context
                .notes
                .once_about(HEADINGS, || format!("{file}:{}: skipped {HEADINGS}", row.line));
            layout.time.iter_mut().for_each(|time| time.describe(row));
            skipped += 1;
        }
        if context.period.is_some() && layout.time.is_none() && !context.options.no_time {
            context.notes.add(format!("{file}: no column is the time, so each row is one period"));
        }
        table.select(&layout.used());
        Ok(Self {
            table,
            file: file.to_owned(),
            rows: Rows::new(layout),
            spelling: Spelling::new(heading.split.delimiter, context),
            ahead: sample.drain(skipped..).map(Ok).chain(fault.map(Err)).collect(),
            record: Record::default(),
            has_restarted: false,
            heading: heading.cells().map(|cell| cell.text().into_owned()).collect(),
        })
    }

    /// Makes an entry of a record. False if the record is not part of the data.
    #[inline]
    fn take(&mut self, ahead: Option<&Record>, entry: &mut Entry, context: &mut Context) -> bool {
        let (record, layout) = (ahead.unwrap_or(&self.record), &self.rows.layout);
        entry.start(record.line);
        entry.is_unfinished = record.is_unfinished;
        if is_comment(record, layout) {
            return false;
        }
        if let Some(time) = &layout.time {
            time.read(record, entry);
            let text = entry.stamp.time.as_str();
            if entry.written == Written::Text && !text.starts_with(|c: char| c.is_ascii_digit()) {
                let skips_blanks = time.is_certain || context.timed || layout.long.is_some();
                if skips_blanks && record.is_blank() {
                    return false;
                }
                if let Some(what) = self.aside(record, text, context) {
                    let (file, line) = (&self.file, record.line);
                    context.notes.once_about(what, || format!("{file}:{line}: skipped {what}"));
                    self.has_restarted |= what == HEADINGS && layout.long.is_none();
                    return false;
                }
            }
        }
        entry.follows_header = std::mem::take(&mut self.has_restarted);
        // A header that an option gives may name only the first of a varying number of cells.
        let is_open =
            !context.options.header.is_empty() && layout.names.len() > context.options.header.len();
        // Only text can be split wrongly. In a sheet, a cell beside the table is a remark.
        let width = layout.names.len();
        if let Some(extra) =
            (width..record.split.len).find(|&at| !is_open && !record.cell(at).is_blank())
        {
            entry.faults.push(
                Fault::new(format!(
                    "the header has {width} columns, but this row has {} in column {}",
                    quoted(&record.cell(extra).text()),
                    extra + 1
                ))
                .hint("if every row has more cells than the header, name them all with --header"),
            );
        } else {
            self.rows.read(record, entry, &mut self.spelling, &self.file, context);
        }
        // A time such as `1,000` is as ambiguous as any other number.
        if (context.timed || entry.series.is_some())
            && self.spelling.mark.may_misread(&entry.stamp.time)
            && let Err(fault) = self.spelling.mark.parse(&entry.stamp.time)
        {
            entry.faults.push(fault);
            entry.written = Written::Absent;
        }
        if let Some(Err(fault)) = self.rows.layout.time.as_ref().map(|it| it.check_twins(record)) {
            entry.faults.push(fault);
        }
        if let Some(fault) = &record.fault {
            entry.faults.insert(0, fault.clone());
        }
        entry.faults.is_empty() || !self.is_heading(record, context)
    }

    /// What a record is, if its time is no stamp because it is no step.
    fn aside(&self, record: &Record, time: &str, context: &Context) -> Option<&'static str> {
        let is_total = |text: &str| {
            TOTALS.split('|').any(|it| it.eq_ignore_ascii_case(text.trim_end_matches(':')))
        };
        let is_remark =
            record.len() == 1 && self.heading.len() > 1 && !Kind::of(record.cell(0)).is_data();
        if is_total(time) || time.is_empty() && is_total(&record.cell(0).text()) {
            Some("a row of totals")
        } else if self.is_heading(record, context) {
            Some(HEADINGS)
        } else {
            let is_border = record.cell(0).text().starts_with("+-");
            // It stands in the time's column, or outside a table that has a border.
            let is_misplaced = !time.is_empty() || self.heading[0].is_empty();
            (is_remark && (is_border || context.timed && is_misplaced)).then_some("a line of text")
        }
    }

    /// Whether a record that cannot be data repeats the header, or the units under it.
    fn is_heading(&self, record: &Record, context: &Context) -> bool {
        let layout = &self.rows.layout;
        let is_unit_row = || {
            layout.time.as_ref().is_some_and(|time| {
                time.unit.is_some() && unit_in(&record.cell(time.columns[0]).text()) == time.unit
            })
        };
        let is_given = !context.options.header.is_empty();
        !is_given && record.cells().map(Cell::text).eq(self.heading.iter().map(String::as_str))
            || is_unit_row() && !is_data(record)
    }
}

impl<T: Table> Entries for TableEntries<T> {
    #[inline]
    fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next> {
        loop {
            let ahead = self.ahead.pop_front().transpose()?;
            if ahead.is_none() {
                let next = self.table.read(&mut self.record)?;
                if next != Next::Item {
                    return Ok(next);
                }
            }
            if self.take(ahead.as_ref(), entry, context) {
                return Ok(Next::Item);
            }
        }
    }

    fn time(&self) -> Option<&TimeColumn> {
        self.rows.layout.time.as_ref()
    }

    fn has_arrived(&self) -> bool {
        !self.ahead.is_empty() || self.table.has_arrived()
    }

    fn lists_its_columns(&self) -> bool {
        self.rows.layout.long.is_none()
    }

    fn channels(&self) -> Vec<Channel> {
        self.rows.layout.columns.iter().map(|&(_, channel)| channel).collect()
    }
}

/// The first rows, and the fault that cut them short.
fn read_sample(table: &mut dyn Table, mut sample: Vec<Record>) -> (Vec<Record>, Option<Fault>) {
    let mut bytes = 0;
    while sample.len() < SAMPLE_ROWS && bytes < MAX_SAMPLE_BYTES && table.has_arrived() {
        let mut record = Record::default();
        match table.read(&mut record) {
            Ok(Next::Item) => bytes += record.size(),
            Ok(Next::Quiet | Next::End) => break,
            Err(fault) => return (sample, Some(fault)),
        }
        sample.push(record);
    }
    (sample, None)
}

fn is_data(record: &Record) -> bool {
    // Among units, 1 stands for none.
    let has_time_unit =
        record.cells().any(|cell| is_unit(&cell.text()) && unit_in(&cell.text()).is_some());
    record.cells().any(|cell| Kind::of(cell).is_data() && !(has_time_unit && cell.text() == "1"))
}

/// Whether it is a line that is drawn under the header.
fn is_rule(record: &Record) -> bool {
    record.cells().all(|cell| cell.text().starts_with("---"))
}

/// Lines the names up with the cells, where the header has one more or one fewer than each row.
fn align(names: &mut Vec<String>, header: &Record, rows: &[Record]) {
    let (width, is_spaced) = (names.len(), header.split.delimiter == b' ');
    let rows = &rows[rows.iter().take_while(|row| is_rule(row)).count()..];
    let rows = &rows[..rows.iter().rposition(is_data).map_or(rows.len(), |last| last + 1)];
    let all = |fits: &dyn Fn(&Record) -> bool| rows.iter().all(fits);
    let is_kind = |at: usize, kind| all(&|row| Kind::of(row.cell(at)) == kind);
    // The mark of a comment is no heading, though `#` may head the rows' numbers.
    if is_spaced && width > 1 && ["#", "%"].contains(&&*names[0]) {
        if rows.iter().filter(|row| is_data(row)).all(|row| row.len() < width) {
            names.remove(0);
        }
        return;
    }
    if !all(&|row| row.len() == width + 1) || all(&|row| row.cell(width).is_blank()) {
        return;
    }
    // R and pandas give row names no heading. A decimal comma also makes a cell too many.
    let counts_from = |first: usize| {
        rows.iter().zip(first..).all(|(row, number)| row.cell(0).text() == number.to_string())
    };
    let is_dated = all(&|row| matches!(Kind::of(row.cell(1)), Kind::Date | Kind::Day));
    let is_unambiguous = header.split.delimiter != b',' || is_dated;
    if header.split.starts_quoted && all(&|row| row.split.starts_quoted)
        || is_unambiguous && (counts_from(1) || is_spaced && counts_from(0))
    {
        names.insert(0, String::new());
    } else if let Some(date) =
        (0..width).find(|&at| is_spaced && is_kind(at, Kind::Day) && is_kind(at + 1, Kind::Clock))
    {
        names.insert(date + 1, String::new());
    }
}

/// Whether a row of words under the header gives units or the like, and not a step's values.
fn gives_units(layout: &Layout, row: &Record, follows_units: bool, context: &Context) -> bool {
    let is_value = |&(column, channel): &(usize, Channel)| {
        context.catalogue.is_none()
            && matches!(context.channels.text(channel, &row.cell(column).text()), Ok(Some(_)))
    };
    let is_bad = |&(column, channel): &(usize, Channel)| {
        context.channels.text(channel, &row.cell(column).text()).is_err()
    };
    let time =
        layout.time.as_ref().map(|time| row.cell(time.columns[0]).text()).unwrap_or_default();
    let all_units = || {
        let cells: Vec<_> =
            layout.used().into_iter().map(|at| row.cell(at)).filter(|it| !it.is_blank()).collect();
        !cells.is_empty() && cells.iter().all(|cell| is_unit(&cell.text()))
    };
    let is_wordy = !time.is_empty() && Kind::of(Cell::Text(time.as_bytes())) == Kind::Word;
    let cannot_be_data = layout.long.is_some() || layout.columns.iter().any(is_bad);
    let is_all_bad = !layout.columns.is_empty() && layout.columns.iter().all(is_bad);
    !layout.columns.iter().any(is_value)
        && ((follows_units || is_rule(row)) && layout.time.is_some()
            || is_wordy && (cannot_be_data || context.timed || unit_in(&time).is_some())
            // pandas writes each further level of its headings so.
            || time.is_empty() && layout.time.is_some() && context.timed && is_all_bad
            || (cannot_be_data || layout.time.is_some()) && all_units())
}

/// A skipped first column may hold any text, so a `#` there starts no comment.
#[inline]
fn is_comment(record: &Record, layout: &Layout) -> bool {
    let Cell::Text(first @ [b'#' | b'%' | b'`', ..]) = record.cell(0) else { return false };
    // InfluxDB's annotations stand in a first column that has no name.
    let is_annotation = layout.long.is_some() && layout.names[0].is_empty();
    let is_remark = first.get(1).map_or(record.split.delimiter == b' ', |&next| next == b' ');
    !record.split.starts_quoted
        && (first == b"```" || is_annotation || is_remark && layout.used().contains(&0))
}
