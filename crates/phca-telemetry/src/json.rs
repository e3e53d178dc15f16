//! JSON Lines to entries: an object is a row, or one sample of the long form.

use std::fmt::Write;

use serde_json::{Map, Value};

use super::channels::Channel;
use super::entry::{Context, Entry};
use super::layout::{NAME_COLUMNS, VALUE_COLUMN, time_column};
use super::number::DecimalMark;
use super::time::TimeColumn;

#[derive(Default)]
pub(super) struct JsonLines {
    /// The key of the time, once an object has had one.
    pub time: Option<TimeColumn>,
    mark: DecimalMark,
}

impl JsonLines {
    /// Reads one line. False if it is blank.
    pub fn read(
        &mut self,
        line: &[u8],
        entry: &mut Entry,
        file: &str,
        context: &mut Context,
    ) -> bool {
        if line.trim_ascii().is_empty() {
            return false;
        }
        let parsed = serde_json::from_slice(line)
            .or_else(|error| serde_json::from_slice(&quote_non_finite(line)).map_err(|_| error));
        let mut object: Map<String, Value> = match parsed {
            Ok(object) => object,
            Err(error) => {
                let cause = error.to_string().replace(" at line 1 column ", " at column ");
                entry.faults.push(format!("the line is not one JSON object: {cause}"));
                return true;
            }
        };
        if self.time.as_ref().is_none_or(|time| !object.contains_key(&time.name)) {
            let keys: Vec<_> = object.keys().collect();
            let found = time_column(&keys, context.channels, context.options);
            self.time = found.map(|(_, time)| time).or(self.time.take());
        }
        if let Some(time) = &mut self.time {
            match object.remove(&time.name) {
                Some(Value::String(text)) => entry.set_time(time, text.trim()),
                None | Some(Value::Null) => entry.set_time(time, ""),
                Some(other) => entry.set_time(time, &other.to_string()),
            }
        }
        if let Some((name, value)) = self.long_form(&object, context) {
            entry.partial = true;
            self.flatten(&mut name.trim().to_owned(), value, entry, file, context);
            return true;
        }
        for (key, value) in &object {
            // A key in another case gives way to the exact one.
            let exact =
                context.channels.find(key).map(|channel| &context.channels.names()[channel]);
            if exact.is_none_or(|exact| exact == key || !object.contains_key(exact)) {
                self.flatten(&mut key.trim().to_owned(), value, entry, file, context);
            }
        }
        true
    }

    fn long_form<'a>(
        &self,
        object: &'a Map<String, Value>,
        context: &Context,
    ) -> Option<(&'a str, &'a Value)> {
        if self.time.is_none() || object.keys().any(|key| context.channels.find(key).is_some()) {
            return None;
        }
        let get = |wanted: &&str| object.iter().find(|(key, _)| key.eq_ignore_ascii_case(wanted));
        Some((NAME_COLUMNS.iter().find_map(get)?.1.as_str()?, get(&VALUE_COLUMN)?.1))
    }

    /// Names what is nested `a.b` or `x[0]`. The JSON parser bounds the depth.
    fn flatten(
        &mut self,
        path: &mut String,
        value: &Value,
        entry: &mut Entry,
        file: &str,
        context: &mut Context,
    ) {
        let length = path.len();
        let mut inside = |suffix: std::fmt::Arguments, inner| {
            // Writing to a string cannot fail.
            let _ = path.write_fmt(suffix);
            self.flatten(path, inner, entry, file, context);
            path.truncate(length);
        };
        match value {
            Value::Object(_) | Value::Array(_) if length > MAX_PATH_BYTES => {
                entry.faults.push(format!("a key is over the limit of {MAX_PATH_BYTES} bytes"));
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, inner)| inside(format_args!(".{key}"), inner));
            }
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(i, inner)| inside(format_args!("[{i}]"), inner));
            }
            _ => {
                if let Some(channel) = context.notes.channel(context.channels, file, path) {
                    self.scalar(channel, value, entry, context);
                }
            }
        }
    }

    fn scalar(&mut self, channel: Channel, value: &Value, entry: &mut Entry, context: &Context) {
        let channels = context.channels;
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        let as_name = value.as_bool().and_then(|truth| {
            channels.plain(channel, if truth { b"true" } else { b"false" }, DecimalMark::Unknown)
        });
        match (as_name.or_else(|| channels.accept(channel, number?)), value) {
            (Some(sample), _) => entry.samples.push(sample),
            (None, Value::Null) => {}
            (None, Value::String(text)) => {
                entry.add(channels.cell(channel, text.as_bytes(), &mut self.mark));
            }
            (None, _) => {
                entry.add(channels.cell(channel, value.to_string().as_bytes(), &mut self.mark))
            }
        }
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

/// Each item under a key repeats it, so a long one would make the work quadratic.
const MAX_PATH_BYTES: usize = 1024;
