//! Reading telemetry: formats, layouts, time, numbers, resuming, and the ADAPT testbed.

mod adapt;
#[path = "../common/mod.rs"]
mod common;
mod field;
#[cfg(feature = "formats")]
mod formats;
mod fuzz;
mod layouts;
mod live;
mod numbers;
mod order;
mod plain;
mod resaved;
mod resume;
mod stamps;
mod time;

use phca::telemetry::{Log, LogSource, ReadOptions};
use phca::{Model, Row};

const SWITCH: &str = "
    type Order = none | open | close;
    type Level = low | high;
    command order: Order = none;
    observe volts: Level bands [5];
    observe lit: bool;";

fn model(text: &str) -> Model {
    phca::language::parse("test.phca", text).unwrap_or_else(|error| panic!("{error}"))
}

/// A row as its values' names, with `-` for an empty cell.
fn shown(model: &Model, row: &Row) -> String {
    let cell = |(id, signal): (usize, &phca::model::Signal)| {
        row.get(id).map_or("-", |value| &model.values(signal.variable)[usize::from(value)])
    };
    model.signals.iter().enumerate().map(cell).collect::<Vec<_>>().join(" ")
}

fn open<'a>(model: &Model, files: &[&'a [u8]], options: &ReadOptions) -> phca::Result<Log<'a>> {
    let name = |index| ["a.csv", "b.csv", "c.csv"][index];
    let sources =
        files.iter().enumerate().map(|(index, &file)| LogSource::bytes(name(index), file));
    Log::open(model, sources.collect(), options)
}

/// All that came of reading a log.
#[derive(Debug, Default)]
struct Reading {
    rows: Vec<String>,
    times: Vec<String>,
    notes: String,
    error: Option<String>,
}

fn drain(model: &Model, log: phca::Result<Log>) -> Reading {
    let (mut reading, mut row) = (Reading::default(), Row::new(model));
    let result = log.and_then(|mut log| {
        loop {
            let more = log.read(&mut row);
            reading.notes.extend(log.take_notes().into_iter().map(|note| note + "\n"));
            if !more? {
                return Ok(());
            }
            reading.rows.push(shown(model, &row));
            reading.times.push(log.stamp().time.clone());
        }
    });
    Reading { error: result.err().map(|error| error.to_string()), ..reading }
}

fn read_with(text: &str, files: &[&str], options: &ReadOptions) -> Reading {
    let (model, files) = (model(text), files.iter().map(|file| file.as_bytes()));
    drain(&model, open(&model, &files.collect::<Vec<_>>(), options))
}

fn read(model: &str, log: &str) -> Reading {
    read_with(model, &[log], &ReadOptions::default())
}

#[track_caller]
fn rows(model: &str, log: &str) -> Vec<String> {
    let reading = read(model, log);
    assert_eq!(reading.error, None, "{log}");
    reading.rows
}

#[track_caller]
fn assert_refused(model: &str, log: &str, wanted: &[&str]) {
    let error = read(model, log).error.unwrap_or_else(|| panic!("accepted: {log}"));
    assert!(wanted.iter().all(|part| error.contains(part)), "{error}");
}
