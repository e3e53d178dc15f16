//! JSON Lines. An object is a table of one row, whose header is its keys.

use std::collections::VecDeque;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

use super::lines::{Lines, MAX_LINE_BYTES};
use crate::cells::Spelling;
use crate::entry::{Context, Entries, Entry, Next, Written};
use crate::fault::{Fallible, Fault};
use crate::layout::Layout;
use crate::names::quoted;
use crate::record::{Cell, Record};
use crate::rows::Rows;
use crate::table::SAMPLE_ROWS;
use crate::time::TimeColumn;

/// Each item under a key repeats it, so a long one would make the work quadratic.
const MAX_PATH_BYTES: usize = 1024;
/// The most memory for the keys of the layouts that are remembered.
const MAX_SHAPE_BYTES: usize = 4 << 20;

pub(super) struct JsonLines<'a> {
    lines: Lines<'a>,
    file: String,
    /// The first time that an object had. Objects that have its key use it too.
    time: Option<TimeColumn>,
    /// The layout of each list of keys.
    shapes: FxHashMap<String, Rows>,
    shape_bytes: usize,
    spelling: Spelling,
    ahead: VecDeque<Fallible<Object>>,
    object: Object,
}

#[derive(Default)]
struct Object {
    /// The name of each cell, ended by a NUL.
    keys: String,
    record: Record,
}

/// Whether a line starts a JSON object, or an array of them.
pub(super) fn is_json(line: &[u8]) -> bool {
    let mut marks = line.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}') | None) | (Some(b'['), Some(b'{') | None)
    )
}

impl<'a> JsonLines<'a> {
    pub fn open(lines: Lines<'a>, file: &str, context: &mut Context) -> Fallible<Self> {
        if !lines.text.trim_ascii().starts_with(b"{") || lines.text.trim_ascii() == b"{" {
            return Err(Fault::new("this JSON is not one object a line")
                .hint("convert it with `jq -c .`, or with `jq -c '.[]'` if it is an array")
                .on(lines.number));
        }
        let mut json = Self {
            lines,
            file: file.to_owned(),
            time: None,
            shapes: FxHashMap::default(),
            shape_bytes: 0,
            spelling: Spelling::new(b',', context),
            ahead: VecDeque::new(),
            object: Object::default(),
        };
        let (mut sample, mut bytes, mut fault) = (Vec::new(), 0, None);
        while sample.len() < SAMPLE_ROWS && bytes < MAX_LINE_BYTES && json.lines.has_arrived() {
            match json.parse_next() {
                Ok(Next::Item) => sample.push(std::mem::take(&mut json.object)),
                next => {
                    fault = next.err();
                    break;
                }
            }
            bytes += json.lines.text.len();
        }
        for object in sample.iter().filter(|it| it.record.fault.is_none()) {
            if !json.shapes.contains_key(&object.keys) {
                let alike = sample.iter().filter(|other| other.keys == object.keys);
                let rows: Vec<_> = alike.map(|other| other.record.clone()).collect();
                json.learn(&object.keys, &rows, context)?;
            }
        }
        if let (Some(wanted), None, false) =
            (&context.options.time_column, &json.time, context.options.no_time)
        {
            let cause = format!("there is no time column called {}", quoted(wanted));
            return Err(Fault::new(cause).on(sample.first().map_or(1, |it| it.record.line)));
        }
        if context.period.is_some() && json.time.is_none() && !context.options.no_time {
            context.notes.add(format!("{file}: no key is the time, so each line is one period"));
        }
        json.ahead = sample.into_iter().map(Ok).chain(fault.map(Err)).collect();
        Ok(json)
    }

    fn learn(&mut self, keys: &str, rows: &[Record], context: &mut Context) -> Fallible<()> {
        let names: Vec<_> = keys.split_terminator('\0').map(str::to_owned).collect();
        let has = |name: &&str| {
            name.split(',').all(|half| names.iter().any(|it| it.eq_ignore_ascii_case(half)))
        };
        let (options, known) = (context.options, self.time.as_ref().map(|time| time.name.as_str()));
        let wanted = options.time_column.as_deref().or(known).filter(has);
        let is_asked_for = wanted.is_none() && options.time_column.is_some();
        let layout = Layout::new(names, rows, wanted, &self.file, context);
        let mut layout = layout.map_err(|fault| fault.on(rows[0].line))?;
        layout.time.take_if(|_| is_asked_for);
        if let (Some(ours), Some(first)) = (&layout.time, &self.time)
            && ours.unit != first.unit
            && context.timed
            && options.time_unit.is_none()
        {
            let (ours, first) = (quoted(&ours.name), quoted(&first.name));
            return Err(Fault::new(format!("the time is {ours} here, but {first} above"))
                .hint("if both have one unit, give it with --time-unit")
                .on(rows[0].line));
        }
        layout.announce(&self.file, context);
        self.time = self.time.take().or_else(|| layout.time.clone());
        self.shape_bytes += keys.len() + size_of::<Rows>();
        if self.shape_bytes > MAX_SHAPE_BYTES {
            (self.shapes, self.shape_bytes) = Default::default();
        }
        self.shapes.insert(keys.to_owned(), Rows::new(layout));
        Ok(())
    }

    fn read_object(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next> {
        match self.ahead.pop_front() {
            Some(object) => self.object = object?,
            None => match self.parse_next()? {
                Next::Item => {}
                next => return Ok(next),
            },
        }
        entry.start(self.object.record.line);
        entry.is_unfinished = self.object.record.is_unfinished;
        if let Some(fault) = self.object.record.fault.take() {
            entry.faults.push(fault);
            return Ok(Next::Item);
        }
        if !self.shapes.contains_key(&self.object.keys) {
            let (keys, record) = (self.object.keys.clone(), self.object.record.clone());
            self.learn(&keys, &[record], context)?;
        }
        let Object { keys, record } = &self.object;
        if let Some(rows) = self.shapes.get_mut(keys) {
            rows.layout.time.iter().for_each(|time| time.read(record, entry));
            rows.read(record, entry, &mut self.spelling, &self.file, context);
        }
        Ok(Next::Item)
    }

    fn parse_next(&mut self) -> Fallible<Next> {
        loop {
            let next = self.lines.advance()?;
            let line = self.lines.text.trim_ascii();
            if next != Next::Item {
                return Ok(next);
            }
            if !line.is_empty() && line != b"```" {
                let Object { keys, record } = &mut self.object;
                keys.clear();
                record.clear();
                (record.line, record.is_unfinished) = (self.lines.number, self.lines.ended);
                record.fault =
                    parse(line).and_then(|it| flatten(&it, &mut String::new(), keys, record)).err();
                return Ok(next);
            }
        }
    }
}

impl Entries for JsonLines<'_> {
    fn read(&mut self, entry: &mut Entry, context: &mut Context) -> Fallible<Next> {
        loop {
            let next = self.read_object(entry, context)?;
            // Where times make the steps, an object with no time and no sample is a remark.
            let is_empty = entry.written == Written::Absent && entry.samples.is_empty();
            let is_timed = context.timed && self.time.is_some();
            if next != Next::Item || !(is_timed && is_empty && entry.faults.is_empty()) {
                return Ok(next);
            }
        }
    }

    fn time(&self) -> Option<&TimeColumn> {
        self.time.as_ref()
    }

    fn has_arrived(&self) -> bool {
        !self.ahead.is_empty() || self.lines.has_arrived()
    }
}

fn parse(line: &[u8]) -> Fallible<Value> {
    parse_any::<Map<_, _>>(line).map(Value::Object).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column ", " at column ");
        Fault::new(format!("the line is not one JSON object: {cause}"))
    })
}

pub(super) fn parse_any<T: serde::de::DeserializeOwned>(text: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(text)
        .or_else(|error| serde_json::from_slice(&quote_non_finite(text)).map_err(|_| error))
}

fn flatten(
    object: &Value,
    path: &mut String,
    keys: &mut String,
    record: &mut Record,
) -> Fallible<()> {
    walk(object, path, &mut |path, cell| {
        if keys.len() > MAX_LINE_BYTES {
            return Err(Fault::new(format!(
                "the keys are over the limit of {} MiB",
                MAX_LINE_BYTES >> 20
            )));
        }
        // A NUL in a key would end it early.
        keys.extend(path.strip_prefix('.').unwrap_or(path).trim().split('\0'));
        keys.push('\0');
        record.push(cell);
        Ok(())
    })
}

/// Gives `take` each plain value, under a name like `.a.b` or `.x[0]`. The parser bounds the depth.
pub(super) fn walk(
    value: &Value,
    path: &mut String,
    take: &mut impl FnMut(&str, Cell) -> Fallible<()>,
) -> Fallible<()> {
    let length = path.len();
    match value {
        Value::Object(_) | Value::Array(_) if length > MAX_PATH_BYTES => {
            Err(Fault::new(format!("a key is over the limit of {MAX_PATH_BYTES} bytes")))
        }
        Value::Object(fields) => fields.iter().try_for_each(|(key, inner)| {
            path.truncate(length);
            path.extend([".", key]);
            walk(inner, path, take)
        }),
        Value::Array(items) => items.iter().enumerate().try_for_each(|(index, inner)| {
            path.truncate(length);
            // Writing to a string cannot fail.
            let _ = write!(path, "[{index}]");
            walk(inner, path, take)
        }),
        Value::Null => take(path, Cell::EMPTY),
        Value::Bool(truth) => take(path, Cell::Bool(*truth)),
        Value::Number(number) => take(path, Cell::Number(number.as_f64().unwrap_or(f64::NAN))),
        Value::String(text) => take(path, Cell::Text(text.as_bytes())),
    }
}

/// Python writes `NaN` and `Infinity` bare, which JSON forbids. As strings, they read like cells.
fn quote_non_finite(mut line: &[u8]) -> Vec<u8> {
    let (mut quoted, mut in_string) = (Vec::new(), false);
    while let Some(&first) = line.first() {
        let is_next = |word: &&str| !in_string && line.starts_with(word.as_bytes());
        let word = ["NaN", "Infinity", "-Infinity"].into_iter().find(is_next);
        let length = word.map_or(1 + usize::from(first == b'\\'), str::len).min(line.len());
        let quote: &[u8] = if word.is_some() { b"\"" } else { b"" };
        quoted.extend(quote.iter().chain(&line[..length]).chain(quote));
        in_string ^= first == b'"';
        line = &line[length..];
    }
    quoted
}
