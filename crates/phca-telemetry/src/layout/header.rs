//! Which of a table's first lines is its header, and what separates its cells.
//!
//! The line that names the most signals is the header, once a row has been seen under it. Where no
//! line names any, the header is the line of words above the longest run of data.

use super::{bind, long_by_names};
use crate::TimeUnit;
use crate::entry::Context;
use crate::fault::{Fallible, Fault};
use crate::formats::Table;
use crate::number::DecimalMark;
use crate::record::{Cell, Record};
use crate::time::{Kind, TimeColumn, unit_in_title};

const MAX_TITLE_LINES: usize = 1000;
const MAX_TITLE_BYTES: usize = 256 << 20;

pub(crate) struct Header {
    pub names: Vec<String>,
    /// The line that gave the names, or the first row if an option did.
    pub record: Record,
    /// The line over it, which may give units.
    pub above: Option<Record>,
    /// The time's unit, if a title line gives it.
    pub time_unit: Option<TimeUnit>,
    /// The lines under it that have been read.
    pub below: Vec<Record>,
}

impl Header {
    /// Whether there are rows under it, and a name or a cell suggests that they have times.
    #[cfg(feature = "xlsx")]
    pub fn has_timed_rows(&self) -> bool {
        let is_stamp = |cell| matches!(Kind::of(cell), Kind::Date | Kind::Clock);
        let is_named = self.names.iter().any(|name| TimeColumn::is_hinted(name));
        self.below.last().is_some_and(|row| is_named || row.cells().any(is_stamp))
    }
}

/// A line, split in one way.
struct Way {
    record: Record,
    names: Vec<String>,
    /// The columns that name a channel.
    columns: Vec<(usize, usize)>,
    time: Option<usize>,
    is_long: bool,
    /// Whether a cell that names no signal is a number or a time.
    is_data: bool,
}

/// A line, split in each way that makes a difference. The first is by its likeliest delimiter.
struct Line(Vec<Way>);

/// Reads past any title. `None` if there is no table.
pub(crate) fn find(
    table: &mut dyn Table,
    file: &str,
    context: &Context,
) -> Fallible<Option<Header>> {
    let (mut lines, mut bytes) = (Vec::<Line>::new(), 0);
    let (mut best, mut is_proven) = (None::<usize>, false);
    while lines.len() < MAX_TITLE_LINES && bytes < MAX_TITLE_BYTES {
        let records = table.read_every_way()?;
        if records.is_empty() {
            break;
        }
        bytes += records.iter().map(|record| 4 * record.size()).sum::<usize>();
        let line = Line::new(records, file, context);
        if table.starts_with_names() {
            return Ok(Some(header(vec![line], 0, 0)));
        }
        if !context.options.header.is_empty() {
            match given(line, context) {
                Some(header) => return Ok(Some(header)),
                None => continue,
            }
        }
        let above = best.map(|index| &lines[index].0[0]);
        let is_row = above.is_some_and(|above| line.is_row_under(above, context));
        if !is_row && line.is_header(&lines) && above.is_none_or(|above| line.beats(above)) {
            best = Some(lines.len());
        }
        let has_data = line.0[0].is_data && lines.iter().any(|it| it.is_over(&line));
        lines.push(line);
        is_proven = is_row;
        let is_open = best.is_none_or(|index| lines[index].0[0].may_be_title());
        if is_row || is_open && has_data && !table.has_arrived() {
            break;
        }
    }
    best.take_if(|index| {
        !is_proven && *index + 1 < lines.len() && lines[*index].0[0].may_be_title()
    });
    if best.is_none() && table.turns_to_json() {
        return Ok(None);
    }
    let (index, delimiter) = match best {
        Some(index) => (index, lines[index].0[0].record.split.delimiter),
        None if lines.is_empty() => return Ok(None),
        None => by_shape(&lines)?,
    };
    Ok(Some(header(lines, index, delimiter)))
}

fn header(lines: Vec<Line>, index: usize, delimiter: u8) -> Header {
    let above = index.checked_sub(1).map(|above| lines[above].way(delimiter).record.clone());
    let time_unit = lines[..index].iter().find_map(|it| unit_in_title(&it.0[0].names.join(" ")));
    let mut ways = lines.into_iter().skip(index).map(|line| line.into_way(delimiter));
    let Way { mut record, names, .. } = ways.next().expect("the header is among the lines");
    record.split.delimiter = delimiter;
    Header { names, record, above, time_unit, below: ways.map(|way| way.record).collect() }
}

/// The header that an option gives, once a line has enough cells to be a row under it.
fn given(line: Line, context: &Context) -> Option<Header> {
    let mut names = context.options.header.clone();
    let wide = line.0.into_iter().filter(|way| way.record.len() >= names.len());
    let is_spaced = |way: &Way| way.record.split.delimiter == b' ';
    let Way { record, .. } = wide.min_by_key(|way| (is_spaced(way), way.record.len()))?;
    names.resize(record.len(), String::new());
    Some(Header { names, above: None, time_unit: None, below: vec![record.clone()], record })
}

/// The header and the delimiter of a table in which no line names a signal.
fn by_shape(lines: &[Line]) -> Fallible<(usize, u8)> {
    let last = &lines[lines.len().saturating_sub(20)..];
    let usual_width = |delimiter| {
        let widths: Vec<_> = last.iter().map(|line| line.way(delimiter).record.len()).collect();
        let count = |width: &usize| widths.iter().filter(|&other| other == width).count();
        widths.iter().copied().max_by_key(|width| (count(width), *width)).unwrap_or(1)
    };
    // Commas may be decimal and spaces may be in words, so the others come first.
    let delimiter = b"\t;|, ".iter().copied().find(|&it| {
        usual_width(it) > 1
            && (it != b' ' || {
                last.iter().any(|line| line.way(it).is_data && !line.way(b',').is_data)
            })
    });
    let delimiter = delimiter.unwrap_or(b',');
    let width = usual_width(delimiter);
    let ways = lines.iter().map(|line| line.way(delimiter)).enumerate();
    let ways: Vec<_> =
        ways.filter(|(_, way)| way.filled() > 0 && way.record.len() + 1 >= width).collect();
    let runs: Vec<_> = ways.chunk_by(|a, b| a.1.is_data == b.1.is_data).collect();
    let tables = runs.windows(2).filter(|pair| pair[1][0].1.is_data);
    let headings = match (tables.rev().max_by_key(|pair| pair[1].len()), runs.first()) {
        (Some(pair), _) => pair[0],
        (None, Some(words)) if !words[0].1.is_data => words,
        _ => {
            let cause = Fault::new("the log has no header").on(lines[0].0[0].record.line);
            return Err(cause.hint("name its columns with --header, as in --header time,volts"));
        }
    };
    // A title ends at an empty line, or at one with a single cell such as `End of header`.
    let follows_title = |pair: &[(usize, &Way)]| {
        let (above, line) = (pair[0].1, pair[1].1);
        line.filled() > 1 && (above.filled() == 1 || above.record.line + 1 < line.record.line)
    };
    let headings = &headings[headings.windows(2).rposition(follows_title).map_or(0, |at| at + 1)..];
    let rank =
        |(_, way): &&(usize, &Way)| (way.filled() > 1, way.time.is_some(), way.filled().min(width));
    let (index, chosen) = headings.iter().rev().max_by_key(rank).unwrap_or(&headings[0]);
    // A header may be repeated further down.
    let first = ways.iter().find(|(_, way)| way.names == chosen.names);
    Ok((first.map_or(*index, |(index, _)| *index), delimiter))
}

impl Line {
    fn new(records: Vec<Record>, file: &str, context: &Context) -> Self {
        let mut ways: Vec<_> = records.into_iter().map(|it| Way::new(it, file, context)).collect();
        let is_split = |way: &Way| way.names.len() > 1 && way.record.split.delimiter != b' ';
        ways.sort_by_key(|way| std::cmp::Reverse((way.score(), is_split(way))));
        Self(ways)
    }

    /// Where it is among the ways. A delimiter that it lacks leaves it whole.
    fn position(&self, delimiter: u8) -> usize {
        let by = |wanted| self.0.iter().position(|way| way.record.split.delimiter == wanted);
        by(delimiter).or_else(|| self.0.iter().position(|way| way.record.len() == 1)).unwrap_or(0)
    }

    fn way(&self, delimiter: u8) -> &Way {
        &self.0[self.position(delimiter)]
    }

    fn into_way(mut self, delimiter: u8) -> Way {
        self.0.swap_remove(self.position(delimiter))
    }

    /// Whether it could head `line`: it has as many cells, and all are words.
    fn is_over(&self, line: &Self) -> bool {
        let above = self.way(line.0[0].record.split.delimiter);
        !above.is_data && above.names.len() == line.0[0].names.len() && above.filled() > 1
    }

    /// A row of the long form names a signal too, but beside a number or a time.
    fn is_header(&self, above: &[Self]) -> bool {
        let way = &self.0[0];
        let is_row = way.is_data && way.score() < 3 && above.iter().any(|line| line.is_over(self));
        (way.is_long || !way.columns.is_empty()) && !is_row
    }

    fn beats(&self, above: &Way) -> bool {
        let way = &self.0[0];
        !way.is_data && above.may_be_title()
            || way.score() > above.score() && (!way.is_data || way.score() > 2)
    }

    /// Whether it reads as a row under a header, even if its values look like signals' names.
    fn is_row_under(&self, header: &Way, context: &Context) -> bool {
        let way = self.way(header.record.split.delimiter);
        let (row, width) = (&way.record, header.names.len());
        let reads = |&(column, channel): &(usize, usize)| {
            let text = row.cell(column).text();
            context.channels.cell(channel, text.as_bytes(), &mut DecimalMark::LikelyComma).is_ok()
        };
        let is_stamped = header.time.is_some_and(|column| Kind::of(row.cell(column)).is_data());
        let is_spaced = header.record.split.delimiter == b' ';
        let is_shaped = if is_spaced { row.len() == width } else { row.len() <= width };
        let is_empty = header.columns.iter().all(|&(column, _)| row.cell(column).is_blank());
        let is_better = self.0[0].score() > header.score() && (is_empty || row.len() == 1);
        is_stamped
            || is_shaped
                && header.columns.iter().all(reads)
                && !is_better
                && !(is_empty && way.is_separator(header))
            || way.is_data
                && !header.is_data
                && width > 1
                && row.len() >= width
                && header.score() > 1
    }
}

impl Way {
    fn new(record: Record, file: &str, context: &Context) -> Self {
        let mut names: Vec<_> = record.cells().map(|cell| cell.text().into_owned()).collect();
        // NumPy and MATLAB write the header as a comment.
        if let Some(first) = names.first_mut().filter(|it| context.channels.find(it).is_none())
            && let Some(name) = first.strip_prefix('#').or_else(|| first.strip_prefix("% "))
            && !name.trim().is_empty()
        {
            *first = name.trim().to_owned();
        }
        let columns = bind(&names, file, context.channels);
        let wanted = context.options.time_column.as_deref();
        let is_free = |column: &usize| columns.binary_search_by_key(column, |it| it.0).is_err();
        let time =
            (0..names.len()).filter(is_free).find(|&at| TimeColumn::is_named(&names[at], wanted));
        let is_long = columns.is_empty()
            && long_by_names(&names, context)
            && (time.is_some() || names.iter().any(|name| TimeColumn::is_hinted(name)));
        let is_data =
            (0..names.len()).filter(is_free).any(|column| Kind::of(record.cell(column)).is_data());
        Self { record, names, columns, time, is_long, is_data }
    }

    /// How many of its cells are understood.
    fn score(&self) -> usize {
        self.columns.len() + 2 * usize::from(self.is_long) + usize::from(self.time.is_some())
    }

    /// A sentence about the signals, or a setting such as `volts,24`, names them as a header does.
    fn may_be_title(&self) -> bool {
        self.is_data || self.record.split.delimiter == b' '
    }

    fn filled(&self) -> usize {
        self.record.cells().filter(|cell| !Cell::is_blank(*cell)).count()
    }

    /// An empty row or a section's name under a line of metadata does not make that line the header.
    fn is_separator(&self, header: &Self) -> bool {
        match self.filled() {
            0 => header.may_be_title(),
            _ => self.record.len() == 1 && header.names.len() > 1 && !self.is_data,
        }
    }
}
