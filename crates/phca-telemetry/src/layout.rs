//! Works out a file's layout: where its header is, what separates cells, and what columns mean.

use rustc_hash::FxHashMap;

use super::channels::{Channel, Channels};
use super::entry::{Context, Entry};
use super::json::JsonLines;
use super::lines::Lines;
use super::names::{Match, listed, quoted};
use super::number::DecimalMark;
use super::records::{Record, tidy};
use super::table::Table;
use super::time::TimeColumn;
use super::{Fallible, ReadOptions};

const DELIMITERS: [u8; 4] = *b",\t;|";
const MAX_TITLE_LINES: usize = 1000;

/// What the long form may call the column of signals' names, and that of their values.
pub(super) const NAME_COLUMNS: [&str; 9] =
    ["signal", "name", "parameter", "channel", "variable", "item", "key", "metric", "topic"];
pub(super) const VALUE_COLUMN: &str = "value";

pub(super) enum Layout {
    Table(Box<Table>),
    Json(JsonLines),
}

/// A line, taken as a header.
pub(super) struct Header {
    pub line: u64,
    pub delimiter: u8,
    pub names: Vec<String>,
    pub time: Option<(usize, TimeColumn)>,
    /// The columns that feed a channel.
    pub columns: Vec<(usize, Channel)>,
    /// In the long form, the columns of the name and of the value.
    pub long: Option<(usize, usize)>,
}

/// Reads past any title and the header. A fault comes with the number of its line.
pub(super) fn detect(
    lines: &mut Lines,
    file: &str,
    context: &mut Context,
) -> Result<Layout, (u64, String)> {
    let mut records = DELIMITERS.map(Record::new);
    // The line most like a header so far, which may still turn out to be part of a title.
    let mut best: Option<Header> = None;
    for _ in 0..MAX_TITLE_LINES {
        if !lines.advance().map_err(|cause| (lines.number, cause))? {
            break;
        }
        let usable = best.as_ref().is_some_and(Header::is_usable);
        if !usable && is_json(&lines.text) {
            lines.put_back();
            return Ok(Layout::Json(JsonLines::default()));
        }
        if !usable {
            join_wrapped_names(lines, &mut records).map_err(|cause| (lines.number, cause))?;
        }
        let header =
            Header::of(lines, &mut records, file, context).map_err(|c| (lines.number, c))?;
        let Some(above) = &best else {
            best = Some(header);
            continue;
        };
        let is_number = |name: &String| name.parse::<f64>().is_ok();
        let has_numbers = header.names.iter().any(is_number);
        let better = header.score() > above.score() && (!has_numbers || header.score().0 > 2);
        let alike = usable && header.delimiter == above.delimiter;
        if better && !(alike && is_row_under(above, &lines.text, context)) {
            best = Some(header);
        } else if usable || header.names.iter().all(is_number) || has_time_under(above, &lines.text)
        {
            lines.put_back();
            break;
        }
    }
    let header = best.ok_or_else(|| (1, "the log is empty: it has no header".to_owned()))?;
    header.check(context).map_err(|cause| (header.line, cause))?;
    header.announce(file, context);
    Ok(Layout::Table(Box::new(Table::new(header, context.options))))
}

/// A spreadsheet's heading can hold a line break, inside quotes.
fn join_wrapped_names(lines: &mut Lines, records: &mut [Record]) -> Fallible<()> {
    if memchr::memchr_iter(b'"', &lines.text).count() % 2 == 1 {
        for record in records {
            if !record.split(&lines.text)? {
                return record.read(lines);
            }
        }
    }
    Ok(())
}

fn is_json(line: &[u8]) -> bool {
    let inside = line.trim_ascii_start().strip_prefix(b"{");
    inside.is_some_and(|rest| matches!(rest.trim_ascii_start().first(), Some(b'"' | b'}')))
}

/// Whether a line reads as a row under a header, even if its values look like signals' names.
fn is_row_under(header: &Header, line: &[u8], context: &Context) -> bool {
    let mut record = Record::new(header.delimiter);
    let mut entry = Entry::default();
    let complete = record.split(line) == Ok(true);
    for &(column, channel) in &header.columns {
        entry.add(context.channels.cell(channel, record.cell(column), &mut DecimalMark::Unknown));
    }
    complete && entry.faults.is_empty() && record.len() <= header.names.len()
}

/// A stamp under a time column shows that the rows have begun, so no better header will come.
fn has_time_under(header: &Header, line: &[u8]) -> bool {
    let mut record = Record::new(header.delimiter);
    let Some((column, time)) = &header.time else { return false };
    record.split(line).is_ok() && time.clone().seconds(&tidy(record.cell(*column))).is_ok()
}

impl Header {
    /// The current line as a header, split in the way that makes most sense of it.
    fn of(lines: &Lines, records: &mut [Record], file: &str, context: &Context) -> Fallible<Self> {
        let mut best: Option<Self> = None;
        for (record, delimiter) in records.iter_mut().zip(DELIMITERS) {
            if best.is_some() && !lines.text.contains(&delimiter) {
                continue;
            }
            record.split(&lines.text)?;
            let names = record.cells().map(|cell| tidy(cell).into_owned()).collect();
            let header = Self::new(lines.number, delimiter, names, file, context);
            let key =
                |header: &Self| (header.score(), header.score().0 == 0 && header.names.len() > 1);
            if best.as_ref().is_none_or(|best| key(&header) > key(best)) {
                best = Some(header);
            }
        }
        Ok(best.expect("the first delimiter is always tried"))
    }

    fn new(line: u64, delimiter: u8, names: Vec<String>, file: &str, context: &Context) -> Self {
        let mut columns = bind(&names, file, context.channels);
        let time = time_column(&names, context.channels, context.options);
        if let Some((index, _)) = &time {
            columns.retain(|&(column, channel)| {
                column != *index || context.channels.names()[channel] == names[column]
            });
        }
        let find = |wanted: &&str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        let long = NAME_COLUMNS.iter().find_map(find).zip(find(&VALUE_COLUMN));
        let long = long.filter(|_| columns.is_empty() && time.is_some());
        Self { line, delimiter, names, time, columns, long }
    }

    fn is_usable(&self) -> bool {
        !self.columns.is_empty() || self.long.is_some()
    }

    /// How many columns it makes sense of, then whether any is a signal's.
    fn score(&self) -> (usize, bool) {
        let long = 2 * usize::from(self.long.is_some());
        (self.columns.len() + long + usize::from(self.time.is_some()), self.is_usable())
    }

    fn check(&self, context: &Context) -> Fallible<()> {
        let known = context.channels.names();
        if !self.is_usable() {
            return Err(format!(
                "no column matches a signal: the log has {}, and the model reads {}",
                listed(&self.names, 8),
                if known.is_empty() { "nothing".to_owned() } else { listed(known, 8) }
            ));
        }
        if let (Some(name), None) = (&context.options.time_column, &self.time) {
            return Err(format!("there is no time column called {}", quoted(name)));
        }
        let mut first = FxHashMap::default();
        for &(column, channel) in &self.columns {
            if let Some(other) = first.insert(channel, column) {
                let (name, other, column) = (quoted(&known[channel]), other + 1, column + 1);
                return Err(format!("{name} heads both column {other} and column {column}"));
            }
        }
        Ok(())
    }

    fn announce(&self, file: &str, context: &mut Context) {
        let mut used = vec![false; self.names.len()];
        for &(column, channel) in &self.columns {
            (used[column], context.notes.found[channel]) = (true, true);
        }
        if let Some((name, value)) = self.long {
            (used[name], used[value]) = (true, true);
        }
        if let Some((column, time)) = &self.time {
            used[*column] = true;
            if !time.is_certain() {
                context.notes.add(format!("{file}: {} is taken as the time", quoted(&time.name)));
            }
        }
        let unused = self.names.iter().zip(used).filter(|(name, used)| !used && !name.is_empty());
        context.notes.skipped(file, &unused.map(|(name, _)| name.as_str()).collect::<Vec<_>>());
    }
}

/// The best name for the time among `names`. A signal's name is never the time's.
pub(super) fn time_column(
    names: &[impl AsRef<str>],
    channels: &Channels,
    options: &ReadOptions,
) -> Option<(usize, TimeColumn)> {
    let is_signal = |name: &str| match channels.names.find(name) {
        Match::Exact(channel) => channel < channels.inputs.len(),
        Match::OtherCase(channel) => {
            let own = &channels.names()[channel];
            name != "time" && !names.iter().any(|other| other.as_ref() == own)
        }
        Match::Ambiguous | Match::None => false,
    };
    let named = names.iter().enumerate();
    let found = named.filter_map(|(i, name)| Some((i, TimeColumn::named(name.as_ref(), options)?)));
    found.filter(|(_, time)| !is_signal(&time.name)).min_by_key(|(_, time)| time.rank)
}

/// Each column's channel: by its exact name, else by the only match that ignores case.
fn bind(names: &[String], file: &str, channels: &Channels) -> Vec<(usize, Channel)> {
    let found: Vec<_> = names.iter().map(|name| channels.names.find(name)).collect();
    let mut claims = FxHashMap::<Channel, Vec<&str>>::default();
    for (name, channel) in names.iter().zip(&found).filter_map(|(n, f)| Some((n, f.index()?))) {
        claims.entry(channel).or_default().push(name);
    }
    claims.values_mut().for_each(Vec::dedup);
    let bound = found.iter().enumerate().filter_map(|(column, found)| match *found {
        Match::Exact(channel) => Some((column, channel)),
        Match::OtherCase(channel) if claims[&channel].len() == 1 => Some((column, channel)),
        _ => None,
    });
    // `from "battery_1:volts"` means the column `volts` of a file with `battery_1` in its name.
    let stem = file.rsplit(['/', '\\']).next().unwrap_or(file);
    let qualified = channels.names().iter().enumerate().filter_map(|(channel, name)| {
        let (_, column) = name.split_once(':').filter(|(part, _)| stem.contains(part))?;
        Some((names.iter().position(|name| name == column)?, channel))
    });
    bound.chain(qualified).collect()
}
