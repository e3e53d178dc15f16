//! What a plain CSV file means, and how a bad one is refused.

use std::io::{self, Read};

use phca::Row;
use phca::telemetry::{Log, LogSource, MAX_LINE_BYTES, ReadOptions};

use crate::{SWITCH, assert_refused, drain, model, read, read_with, rows};

#[test]
fn an_empty_row_is_skipped_only_under_a_time_column() {
    assert_eq!(rows(SWITCH, "time,volts\n\n0,9\n,\n1,\n,0\n"), ["- high -", "- - -", "- low -"]);
    assert_eq!(rows(SWITCH, "volts,lit\n,\n\n9,1\n"), ["- - -", "- high true"]);
    assert_eq!(rows(SWITCH, "volts\n\"\"\n \n\n9"), ["- - -", "- - -", "- high -"]);
    assert_eq!(rows(SWITCH, "timestamp,volts\n,\n"), ["- - -"]);
    assert_eq!(rows(SWITCH, "time,volts,note\n,,hello\n"), ["- - -"]);
    assert_eq!(rows(SWITCH, "id,volts\n# 1,\n"), ["- - -"]);
    assert_refused(SWITCH, "time,volts\n", &["a.csv", "no rows"]);
}

#[test]
fn without_a_period_a_time_is_only_a_label() {
    let reading = read(SWITCH, "time,lit\n5,0\n5,1\n2,0\nnoon,1\n1e30,0\n");
    assert_eq!(reading.times, ["5", "5", "2", "noon", "1e30"]);
    assert_eq!((reading.error, reading.notes.lines().count()), (None, 1));
}

#[test]
fn unmatched_columns_and_signals_are_named_once() {
    let notes = read(SWITCH, "time,volts,extra\n0,1,x\n1,1,y\n").notes;
    for (name, count) in [("extra", 1), ("order", 1), ("lit", 1), ("volts", 0), ("time", 0)] {
        assert_eq!(notes.matches(name).count(), count, "{notes}");
    }
    for log in ["time,amps\n0,1\n", "a,b\nx,y\n", "time\n", "time,note\n0,volts\n"] {
        assert_refused(SWITCH, log, &["a.csv:1", "no column matches a signal"]);
    }
    assert_refused(SWITCH, "", &["a.csv:1", "empty"]);
    assert_refused(SWITCH, "volts,lit,volts\n", &["a.csv:1", "`volts` heads both"]);
}

#[test]
fn an_exact_match_comes_before_one_in_another_case() {
    let twins = "type T = on | On | off | nan; observe x: T; observe X: T; observe ab: T;";
    assert_eq!(rows(twins, "X,x,AB\non,On,OFF\nnan,NaN,\n"), ["On on off", "nan nan -"]);
    assert_eq!(rows(twins, "AB,ab\non,off\n"), ["- - off"]);
    assert_eq!(rows(twins, "AB,Ab,x\non,off,on\n"), ["on - -"]);
    assert_refused(twins, "x\nON\n", &["a.csv:2", "ambiguous"]);
}

#[test]
fn signals_and_values_may_have_the_names_that_layouts_use() {
    let long = "type T = a | b; observe signal: T; observe value: T;";
    assert_eq!(rows(long, "time,signal,value\n0,a,b\n0,b,a\n"), ["a b", "b a"]);
    assert_eq!(
        rows("observe time: bool; observe x: bool;", "time,x\n1,0\n,\n"),
        ["true false", "- -"]
    );
    let alike = "type T = a | b; observe a: T; observe b: T;";
    assert_eq!(rows(alike, "a,note\na,b\n"), ["a -"]);
}

#[test]
fn cells_hold_names_numbers_or_nothing() {
    let log = "volts,lit\n5,1\n4.99,0\nhigh,TRUE\n-1e3,0.0\nNaN,null\n+inf,\n";
    let wanted = ["- high true", "- low false", "- high true", "- low false", "- - -", "- high -"];
    assert_eq!(rows(SWITCH, log), wanted);
    assert_eq!(
        rows("observe hot: bool bands [30];", "hot\n1\n31\ntrue\n"),
        ["false", "true", "true"]
    );
}

#[test]
fn a_bad_cell_is_refused_with_its_line_and_the_nearest_name() {
    let log = "order,note\r\n\r\nopen,\"two\r\nlines\"\r\n\r\nclsoe,\r\nopen,\r\n";
    assert_refused(SWITCH, log, &["a.csv:6", "`clsoe`", "did you mean `close`"]);
    assert_eq!(read(SWITCH, log).rows, ["open - -"]);
    assert_refused(SWITCH, "lit\n2\n", &["a.csv:2", "`2`"]);
    assert_refused(SWITCH, "time,order\n0,1\n", &["a.csv:2", "no `bands`"]);
    assert_refused(SWITCH, "time,volts\n0,4,5\n", &["a.csv:2", "column 3"]);
    assert_refused(SWITCH, "volts,lit\n\"1,234\",0\n", &["a.csv:2", "--decimal-comma"]);
    assert_refused(SWITCH, "volts,note\n1,\"open\n2,x\n", &["a.csv:2", "never closed"]);
    assert!(!read(SWITCH, "lit\n\u{1b}[2J\n").error.unwrap().contains('\u{1b}'));
}

#[test]
fn keep_going_empties_only_the_bad_cell() {
    let options = ReadOptions { keep_going: true, ..ReadOptions::default() };
    let reading = read_with(SWITCH, &["order,volts,lit\nopen,what,1\n,9,0\n"], &options);
    assert_eq!(reading.rows, ["open - true", "- high false"]);
    assert!(reading.notes.contains("a.csv:2: `what`"), "{reading:?}");
}

#[test]
fn an_endless_line_is_refused() {
    let model = model(SWITCH);
    for byte in *b"x,\"" {
        let endless = LogSource::new("a.csv", b"volts\n1\n".chain(io::repeat(byte)));
        let reading = drain(&model, Log::open(&model, vec![endless], &ReadOptions::default()));
        let limit = format!("a.csv:3: the line is over the limit of {} MiB", MAX_LINE_BYTES >> 20);
        assert!(reading.error.unwrap().contains(&limit));
    }
}

/// A pipe whose writer has typed nothing more.
struct Silence;

impl Read for Silence {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("this read would block"))
    }
}

#[test]
fn a_row_is_given_without_waiting_for_the_next() {
    let model = model(SWITCH);
    for typed in ["lit\n1\n", "lit\r1\r", "lit\r\n1\r\n", "Title\ntime;lit\n0;1\n", "{\"lit\":1}\n"]
    {
        let source = LogSource::new("pipe", typed.as_bytes().chain(Silence));
        let mut log = Log::open(&model, vec![source], &ReadOptions::default()).unwrap();
        assert_eq!(log.read(&mut Row::new(&model)), Ok(true), "{typed}");
    }
}
