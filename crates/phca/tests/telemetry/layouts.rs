//! Files as people and their tools save them read like the clean one.

use phca::telemetry::ReadOptions;

use crate::{SWITCH, assert_refused, drain, model, open, read, read_with, rows};

pub const CLEAN: &str = "time,order,volts,lit\n0,close,0.25,0\n1,,24.5,1\n2,open,,1\n";
const ROWS: [&str; 3] = ["close low false", "- high true", "open - true"];

pub const LONG: &str = "time,signal,value\n0,order,close\n0,volts,0.25\n0,lit,0\n\
                        1,volts,24.5\n1,amps,3\n1,lit,1\n2,order,open\n2,lit,true\n";

pub const JSON: &str = r#"{"time": 0, "order": "close", "volts": 0.25, "lit": false}
{"time": 1, "order": null, "volts": "24.5", "lit": true, "more": {"a": [1]}}

{"time": 2, "Order": "OPEN", "volts": NaN, "note": "\" NaN", "lit": 1}"#;

#[test]
fn every_layout_gives_the_clean_rows() {
    let semicolons = CLEAN.replace(',', ";");
    for log in [
        CLEAN.to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', "\t").replace('.', ","),
        semicolons.replace('.', ","),
        format!("sep=;\n{semicolons}"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",,\n,,,\n  \n"),
        CLEAN.to_uppercase(),
        CLEAN.replace("close", " \"close\"").replace("24.5", "\"24,5\""),
        CLEAN.replace("lit\n", "lit,note\ns,,V,on/off,\n"),
        CLEAN.replace("lit\n", "lit,\"a\nnote\"\n"),
        CLEAN.replace("2,", "# a remark, in passing\ntime,order,volts,lit\n2,"),
        format!("Bench test, 3 March\n\nTime,10:00\nOperator,,,\n,,,\n{CLEAN}"),
        format!("# columns: time, order, volts\n{CLEAN}"),
        format!("Test of order, volts\n{semicolons}"),
        CLEAN.replace("time", "__time"),
        LONG.to_owned(),
        LONG.replace("time,signal,value", "Timestamp,Name,Value"),
        JSON.to_owned(),
    ] {
        assert_eq!(rows(SWITCH, &log), ROWS, "{log}");
    }
}

#[test]
fn utf16_is_known_by_its_mark() {
    let model = model(SWITCH);
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let file: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(bytes).collect();
        assert_eq!(drain(&model, open(&model, &[&file], &ReadOptions::default())).rows, ROWS);
    }
}

#[test]
fn the_long_form_makes_one_row_of_equal_times() {
    let reading = read(SWITCH, LONG);
    assert_eq!(reading.times, ["0", "1", "2"]);
    assert_eq!(reading.notes.matches("`amps`").count(), 1);
    let json = r#"{"time":"2024-03-01T00:00:00Z","signal":"lit","value":true}
                  {"time":"2024-03-01T01:00:00+01:00","signal":"volts","value":9}"#;
    assert_eq!(rows(SWITCH, json), ["- high true"]);
    assert_refused(SWITCH, "time,signal,value\n0,amps,1\n", &["a.csv", "no name matches"]);
    assert_refused(SWITCH, "time,signal,value\nsoon,lit,1\n", &["a.csv:2", "not a time"]);
}

#[test]
fn a_long_form_in_order_of_signal_must_be_sorted() {
    let log = "time,signal,value\n0,lit,0\n1,lit,1\n0,volts,0\n1,volts,9\n";
    assert_refused(SWITCH, log, &["a.csv:4", "goes back", "--sort"]);
    let sorted = read_with(SWITCH, &[log], &ReadOptions { sort: true, ..ReadOptions::default() });
    assert_eq!(sorted.rows, ["- low false", "- high true"]);
}

#[test]
fn files_are_merged_by_time() {
    let options = ReadOptions::default();
    let files = ["time;volts\n0;0,25\n1;24,5\n", "time,order\n0,close\n2,open\n"];
    let lit = "{\"time\":0,\"lit\":0}\n{\"time\":1,\"lit\":1}\n{\"time\":2,\"lit\":1}\n";
    let reading = read_with(SWITCH, &[files[0], files[1], lit], &options);
    assert_eq!((reading.rows, reading.notes), (ROWS.map(String::from).to_vec(), String::new()));
    let error = read_with(SWITCH, &[files[0], "lit\n1\n"], &options).error.unwrap();
    assert!(error.contains("b.csv:2") && error.contains("no time"), "{error}");
}

#[test]
fn a_signal_can_name_its_column() {
    let text = r#"observe a: bool from "/rover/bus/voltage" bands [5];
                  observe b: bool from "x[0]"; observe c: bool from "b.csv:x[0]";"#;
    assert_eq!(rows(text, "/rover/bus/voltage,x[0]\n9,0\n"), ["true false -"]);
    assert_eq!(rows(text, r#"{"x": [1, 0], "/rover/bus/voltage": 2}"#), ["false true -"]);
    assert_eq!(rows(text, "a,b,c\ntrue,false,true\n"), ["true false true"]);
    let merged = read_with(text, &["time,a\n0,1\n", "time,x[0]\n0,1\n"], &ReadOptions::default());
    assert_eq!(merged.rows, ["false true true"]);
}

#[test]
fn bad_json_is_refused_with_its_line() {
    assert_refused(SWITCH, "{\"lit\": 1}\n{\"lit\": \n", &["a.csv:2", "JSON"]);
    assert_refused(SWITCH, "{\"order\": true}\n", &["a.csv:1", "`true`"]);
    assert_refused(SWITCH, &format!("{{\"lit\": {}", "[".repeat(100_000)), &["a.csv:1", "limit"]);
}
