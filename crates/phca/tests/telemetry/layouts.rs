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
        format!("# {CLEAN}"),
        format!("% {CLEAN}"),
        format!("CH1,volts,50V\nData\n{CLEAN}"),
        "time order volts lit\n---- ----- ----- ---\n2025-05-06 09:00:00 close 0.25 0\n\
         2025-05-06 09:00:01 NULL 24.5 1\n2025-05-06 09:00:02 open NULL 1\n"
            .to_owned(),
        "# time order volts lit\n0 close 0.25 0\n1 NA 24.5 1\n2 open NA 1\n".to_owned(),
        format!("s,,V,\n{CLEAN}Mean,,12.4,0.7\nMax,,24.5,1\n"),
        CLEAN.replace("lit\n", "lit\n-,,-,\n"),
        format!("volts,24\nlit,1\n\n{CLEAN}"),
        format!(",Drive,Power,\n{CLEAN}Total,,24.75,2\n"),
        format!("```csv\n{CLEAN}```\n"),
        "time order  volts lit\n   0 close  0.25 0\n   1 NA     24.5 1\n   2 open   NA   1\n"
            .to_owned(),
        "time\torder\tvolts\tlit\n1\t0\tclose\t0.25\t0\n2\t1\t\t24.5\t1\n3\t2\topen\t\t1\n"
            .to_owned(),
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
fn other_long_forms_are_known_by_their_names_or_their_cells() {
    for header in ["_time,_field,_value", "DateTime,TagName,Val", "time,what,how much"] {
        assert_eq!(rows(SWITCH, &LONG.replace("time,signal,value", header)), ROWS, "{header}");
    }
    let odd = LONG.replace("time,signal,value", "time,a,b").replace('\n', ",x\n");
    assert_refused(SWITCH, &odd, &["a.csv:1", "--value-column"]);
    let options = ReadOptions { value_column: Some("b".into()), ..ReadOptions::default() };
    assert_eq!(read_with(SWITCH, &[&odd], &options).rows, ROWS);
    let broker =
        r#"{"tst": "2025-05-06T09:00:00.403958Z+0000", "topic": "rig", "payload": {"on": "ON"}}"#;
    assert_eq!(rows(r#"observe lit: bool from "rig.on";"#, broker), ["true"]);
}

#[test]
fn a_unit_in_a_cell_is_dropped_only_while_it_stays_the_same() {
    assert_eq!(rows(SWITCH, "volts\n24.1 V\n0\n0.4V\n"), ["- high -", "- low -", "- low -"]);
    let options = ReadOptions { cell_units: vec!["V".into()], ..ReadOptions::default() };
    for log in ["volts\n5 V\n400 mV\n", "volts\n5\n400 mV\n", "volts\n5000 mV\n0.4\n"] {
        assert_refused(SWITCH, log, &["a.csv:3", "--cell-unit"]);
        assert_eq!(read_with(SWITCH, &[log], &options).rows, ["- high -", "- low -"]);
    }
    for cell in ["0x1F", "about 5", "5 or more"] {
        assert_refused(SWITCH, &format!("volts\n1\n{cell}\n"), &["a.csv:3", "not a number"]);
    }
}

#[test]
fn other_tools_words_for_no_value_are_empty_cells() {
    let words = "'NaN' None unavailable unknown <NA> \\N #DIV/0! -- 1.#QNAN".replace(' ', "\n");
    assert_eq!(rows(SWITCH, &format!("volts\n9\n{words}\n"))[1..], ["- - -"; 9]);
}

#[test]
fn a_stray_quote_swallows_no_rows() {
    let log = "time,volts,note\n0,9,\n1,9,\"cut off\n2,0,\n3,0,pipe 12\"\n";
    assert_refused(SWITCH, log, &["a.csv:3", "never closed"]);
    let options = ReadOptions { keep_going: true, ..ReadOptions::default() };
    assert_eq!(read_with(SWITCH, &[log], &options).rows.len(), 4);
    assert_refused(SWITCH, "order,note\n,\nopen,\"cut\nclose,\nopen,x\"\n", &["a.csv:3", "quote"]);
    let prose = "time,note,volts\n0,\"first,\nsecond, and\n3 more\",9\n1, \"a, b\", 0\n";
    assert_eq!(rows(SWITCH, prose), ["- high -", "- low -"]);
}

#[test]
fn a_name_that_looks_like_a_formula_is_written_as_text_and_read_back() {
    let mut model = model("type T = a | b; observe x: T; holds x == a;");
    let values = model.types.iter_mut().flat_map(|it| &mut it.values);
    values.filter(|value| *value == "a").for_each(|value| *value = "=1+1".into());
    let folder = tempfile::tempdir().unwrap();
    let plan = folder.path().join("odd.plan").display().to_string();
    phca::store::plan::write(&phca::Plan::compile(model.clone()).unwrap(), &plan).unwrap();
    let log = crate::common::phca(&["simulate", &plan, "--steps=1"]).success();
    assert!(log.ends_with("'=1+1\n"), "{log}");
    assert_eq!(
        drain(&model, open(&model, &[log.as_bytes()], &ReadOptions::default())).rows,
        ["=1+1"]
    );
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

#[test]
fn a_sample_that_a_historian_marks_as_bad_is_no_reading() {
    for (heading, good, bad) in [
        ("Validity", "1", "0"),
        ("Quality", "192", "0"),
        ("Quality", "Good", "Bad: comm failure"),
        ("StatusCode", "0", "2150694912"),
    ] {
        let log = format!("time,tag,value,{heading}\n0,volts,9,{good}\n1,volts,0,{bad}\n");
        let reading = read(SWITCH, &log);
        assert_eq!(reading.rows, ["- high -", "- - -"], "{log}");
        assert!(reading.notes.contains("a.csv:3: samples that are marked as bad"), "{reading:?}");
    }
}

#[test]
fn a_column_of_units_must_keep_to_one_for_each_signal() {
    let log = "time,name,value,unit\n0,volts,9,V\n1,volts,400,mV\n";
    assert_refused(SWITCH, log, &["a.csv:3", "--cell-unit"]);
    let options = ReadOptions { cell_units: vec!["V".into()], ..ReadOptions::default() };
    assert_eq!(read_with(SWITCH, &[log], &options).rows, ["- high -", "- low -"]);
}

#[test]
fn a_time_beside_each_signal_is_read_only_where_they_agree() {
    let log = "time,volts,time,lit\n0,9,0,1\n1,0,1,0\n";
    let periodic = format!("period 1 s; {SWITCH}");
    assert_eq!(rows(&periodic, log), ["- high true", "- low false"]);
    assert_refused(&periodic, &log.replace("0,1,0", "0,5,0"), &["a.csv:3", "--time-column"]);
    assert_eq!(rows("period 1 s; observe lit: bool;", &log.replace("0,1,0", "0,5,0")).len(), 6);
}

#[test]
fn a_value_may_be_in_any_of_several_columns_by_its_type() {
    for values in
        ["intvalue,floatvalue", "long_v,dbl_v", "measure_value::bigint,measure_value::double"]
    {
        let log = format!("time,name,{values}\n0,lit,1,\n0,volts,,0.5\n1,volts,9,\n");
        assert_eq!(rows(SWITCH, &log), ["- low true", "- high -"], "{values}");
    }
}

#[test]
fn lines_with_no_time_and_no_sample_make_no_steps() {
    for log in [
        "+--+--+\n| time | lit |\n+--+--+\n| 0 | 1 |\n| 2 | 0 |\n+--+--+\n2 rows in set\n",
        "{\"version\": 2}\n{\"time\": 0, \"lit\": 1}\n{\"time\": 2, \"lit\": 0}\n{\"end\": true}\n",
    ] {
        assert_eq!(rows("period 1 s; observe lit: bool;", log), ["true", "-", "false"], "{log}");
    }
}

#[test]
fn a_user_can_say_what_else_means_no_reading() {
    let log = "volts\n9\n-9999.0\nerr\n0\n";
    assert_refused(SWITCH, log, &["a.csv:4", "--missing"]);
    let missing = vec!["-9999".into(), "ERR".into()];
    let reading = read_with(SWITCH, &[log], &ReadOptions { missing, ..ReadOptions::default() });
    assert_eq!(reading.rows, ["- high -", "- - -", "- - -", "- low -"]);
}

#[test]
fn a_wide_logs_bad_samples_are_no_readings() {
    let wanted = ["- high true", "- - true"];
    for log in [
        "time,volts,volts_quality,lit\n0,9,Good,1\n1,0,Bad,1\n",
        "time,volts,lit,Quality of nothing,volts.valid\n0,9,1,bad,1\n1,junk,1,bad,0\n",
        "time,volts,Quality,lit,Quality\n0,9,192,1,192\n1,0,24,1,192\n",
        "time,volts,Status,lit,Status.1\n0,9,0,1,0\n1,0,2150694912,1,0\n",
    ] {
        assert_eq!(rows(SWITCH, log), wanted, "{log}");
    }
    assert_eq!(rows(SWITCH, "time,volts,Quality\n0,9,Good\n1,0,Bad\n"), ["- high -", "- - -"]);
    // A signal's strength is no OPC code, though it passes 192.
    assert_eq!(rows(SWITCH, "time,volts,quality\n0,9,180\n1,9,192\n2,9,20\n"), ["- high -"; 3]);

    let unclear = "time,volts,lit,quality\n0,9,1,good\n1,0,1,bad\n";
    assert_refused(SWITCH, unclear, &["a.csv:3", "--quality-column"]);
    for (column, last) in [("quality", "- - -"), ("none", "- low true")] {
        let options = ReadOptions { quality_column: Some(column.into()), ..Default::default() };
        assert_eq!(read_with(SWITCH, &[unclear], &options).rows, ["- high true", last]);
    }
}

#[test]
fn a_fill_value_is_no_reading_unless_such_numbers_are_usual() {
    for fill in ["-9999", "-9999.0", "-999.9", "-6999", "9.91E+37"] {
        let reading = read(SWITCH, &format!("volts\n{fill}\n9\n{fill}\n"));
        assert_eq!(reading.rows, ["- - -", "- high -", "- - -"], "{fill}");
        assert_eq!(reading.notes.matches("--missing none").count(), 1);
    }
    assert_eq!(rows(SWITCH, "volts\n-9000\n-9999\n"), ["- low -"; 2]);
    assert_eq!(rows("observe sane: bool bands [-1000];", "sane\n-9999\n"), ["false"]);
    let options = ReadOptions { missing: vec!["none".into()], ..Default::default() };
    assert_eq!(read_with(SWITCH, &["volts\n-9999\n"], &options).rows, ["- low -"]);
}
