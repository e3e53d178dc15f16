//! What a log holds, for someone who has no model of it yet.

use serde::Serialize;

use crate::channels::{Channel, Channels, Sample, is_missing};
use crate::entry::{Context, Entry, Next};
use crate::names::Names;
use crate::notes::Notes;
use crate::number::{self, DecimalMark};
use crate::record::Cell;
use crate::source::{LogSource, OpenSource};
use crate::{ReadOptions, Result};

const MAX_COLUMNS: usize = 20_000;
/// The most distinct words that are listed for a column, and the longest.
const MAX_WORDS: usize = 12;
const MAX_WORD_CHARACTERS: usize = 80;

/// A log's columns, with their rates and ranges.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogSummary {
    /// How many rows or messages it has.
    pub records: u64,
    /// Its time, if it has one that can be read.
    pub time: Option<TimeSummary>,
    /// Each column but the time, under the name that a model's `from` takes.
    pub columns: Vec<ColumnSummary>,
    /// What the user should be told. The text is safe on a terminal.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// The time that a log covers.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimeSummary {
    /// The column that holds it.
    pub column: String,
    /// The earliest time, as the log would write it.
    pub first: String,
    /// The latest.
    pub last: String,
    /// The time between them.
    pub seconds: f64,
}

/// What one column holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// Its name, not escaped.
    pub name: String,
    /// How many of its cells have a value.
    pub count: u64,
    /// Its mean number of values a second, from its first to its last.
    pub rate: Option<f64>,
    /// Its lowest number.
    pub lowest: Option<f64>,
    /// Its highest number.
    pub highest: Option<f64>,
    /// The units that are written after its numbers.
    pub units: Vec<String>,
    /// Its first few distinct words.
    pub words: Vec<String>,
    /// Whether it has other words than those.
    pub more_words: bool,
    #[serde(skip)]
    span: Span,
}

/// The least and the greatest of some numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Span(Option<(f64, f64)>);

impl Span {
    fn take(&mut self, number: f64) {
        let (least, greatest) = self.0.unwrap_or((number, number));
        self.0 = Some((least.min(number), greatest.max(number)));
    }
}

/// Stands in for a model's channels, and takes every name and every cell.
#[derive(Default)]
pub(crate) struct Catalogue {
    names: Names,
    columns: Vec<ColumnSummary>,
}

impl Catalogue {
    pub fn is_full(&self) -> bool {
        self.columns.len() >= MAX_COLUMNS
    }

    pub fn add(&mut self, name: &str) -> Option<Channel> {
        let known = self.names.exact(name.as_bytes());
        if known.is_some() || self.is_full() {
            return known;
        }
        self.columns.push(ColumnSummary { name: name.to_owned(), ..ColumnSummary::default() });
        Some(self.names.add(name))
    }

    pub fn sample(
        &mut self,
        channel: Channel,
        cell: Cell,
        mark: &mut DecimalMark,
    ) -> Option<Sample> {
        let column = &mut self.columns[channel];
        let number = match cell {
            Cell::Number(number) | Cell::Date(number) | Cell::Seconds(number)
                if number.is_nan() =>
            {
                return None;
            }
            Cell::Number(number) | Cell::Date(number) | Cell::Seconds(number) => number,
            Cell::Text(_) | Cell::Bool(_) => {
                let text = cell.text();
                let (digits, unit) = number::split_unit(&text).unwrap_or((&text, ""));
                match mark.plain(text.as_bytes()).or_else(|| mark.parse(digits).ok().flatten()) {
                    Some(number) if number.is_nan() => return None,
                    Some(number) => {
                        remember(&mut column.units, unit);
                        number
                    }
                    // Some words for no value, such as `none`, may be a value's name.
                    None if is_missing(&text) && !["none", "unknown"].contains(&&*text) => {
                        return None;
                    }
                    None => {
                        column.more_words |= !remember(&mut column.words, &text);
                        f64::NAN
                    }
                }
            }
        };
        Some(Sample { channel: channel as u32, word: Sample::NUMBER, number })
    }

    fn take(&mut self, entry: &Entry) {
        for sample in &entry.samples {
            let column = &mut self.columns[sample.channel()];
            column.count += 1;
            entry.stamp.seconds.into_iter().for_each(|seconds| column.span.take(seconds));
            if sample.number.is_finite() {
                let mut range = Span(column.lowest.zip(column.highest));
                range.take(sample.number);
                (column.lowest, column.highest) = range.0.unzip();
            }
        }
    }
}

/// False if there is no room for a new word.
fn remember(words: &mut Vec<String>, word: &str) -> bool {
    let word = word.char_indices().nth(MAX_WORD_CHARACTERS).map_or(word, |(end, _)| &word[..end]);
    let is_known = word.is_empty() || words.iter().any(|known| known == word);
    let has_room = words.len() < MAX_WORDS;
    if !is_known && has_room {
        words.push(word.to_owned());
    }
    is_known || has_room
}

impl LogSummary {
    /// Reads a whole log, with no model.
    pub fn of(source: LogSource, options: &ReadOptions) -> Result<Self> {
        let (channels, mut catalogue) = (Channels::none(), Catalogue::default());
        let mut notes = Notes::new(&channels);
        let context = &mut Context::new(&channels, options, &mut notes);
        context.catalogue = Some(&mut catalogue);
        let mut source = OpenSource::new(source, context)?;
        let (mut summary, mut entry, mut span) =
            (Self::default(), Entry::default(), Span::default());
        loop {
            match source.read(&mut entry, context)? {
                Next::Item => summary.records += 1,
                Next::Quiet => continue,
                Next::End => break,
            }
            entry.stamp.seconds.into_iter().for_each(|seconds| span.take(seconds));
            context.catalogue.iter_mut().for_each(|catalogue| catalogue.take(&entry));
        }
        if catalogue.is_full() {
            notes
                .add(format!("{}: only its first {MAX_COLUMNS} columns are listed", source.name()));
        }
        let written = |seconds| source.ordered.scale.write(seconds);
        summary.time =
            source.ordered.entries.time().zip(span.0).map(|(time, (first, last))| TimeSummary {
                column: time.name.clone(),
                first: written(first),
                last: written(last),
                seconds: ((last - first) * 1e6).round() / 1e6,
            });
        for column in &mut catalogue.columns {
            let span = column.span.0.filter(|(first, last)| last > first);
            column.rate = span.map(|(first, last)| (column.count - 1) as f64 / (last - first));
        }
        Ok(Self { columns: catalogue.columns, notes: notes.pending, ..summary })
    }
}
