//! Samples at any rate become steps.

use phca::Row;
use phca::telemetry::{Freshness, ReadOptions, Sampler};

use crate::{SWITCH, assert_refused, model, read, read_with, rows, shown};

fn periodic() -> String {
    format!("period 1 s; {SWITCH}")
}

const HELD: &str = "period 1 s; type Link = down | up | silent;
    observe door: bool hold; observe link: Link hold 2 s else silent; observe lit: bool hold 1;";

#[test]
fn a_sample_goes_to_the_nearest_step_and_the_last_one_counts() {
    let reading = read(&periodic(), "time,volts\n10,0\n10.9,0\n11.2,9\n11.2,0\n11.5,9\n14.1,0\n");
    assert_eq!(reading.rows, ["- low -", "- low -", "- high -", "- - -", "- low -"]);
    assert_eq!(reading.times, ["10", "11", "12", "13", "14"]);
    assert_eq!(rows(&periodic(), "volts\n0\n9\n"), ["- low -", "- high -"]);
}

#[test]
fn every_spelling_of_time_gives_the_same_steps() {
    for (name, first, second) in [
        ("time", "1709294400.25", "1709294402.25"),
        ("time", "1709294400250", "1709294402250"),
        ("time", "1709294400250000", "1709294402250000"),
        ("time", "1709294400250000000", "1709294402250000000"),
        ("timestamp", "35000000", "37000000"),
        ("Time (ms)", "0", "2000"),
        ("time", "2024-03-01T23:59:59Z", "2024-03-02T01:00:01+01:00"),
        ("time", "2024-03-01 12:00:00.5", "2024-03-01 12:00:02.5"),
        ("time", "2024/03/01 12:00:00.000", "2024/03/01 12:00:02.000"),
        ("time", "01.03.2024 12:00:00", "01.03.2024 12:00:02"),
        ("time", "12:00:59", "12:01:01"),
    ] {
        let log = format!("{name},lit\n{first},0\n{second},1\n");
        assert_eq!(rows(&periodic(), &log), ["- - false", "- - -", "- - true"], "{log}");
    }
    let dated = read(&periodic(), "time,lit\n2024-03-01T12:00:00Z,0\n2024-03-01T12:00:02Z,1\n");
    assert_eq!(dated.times[1], "2024-03-01T12:00:01Z");
    assert_refused(&periodic(), "time,lit\n01/02/2024 12:00,1\n", &["a.csv:2", "--time-format"]);
    assert_refused(&periodic(), "time,lit\n0,1\n,1\n", &["a.csv:3", "missing"]);
}

#[test]
fn no_command_is_dropped() {
    let log = "time,order,lit\n0,,0\n0.1,close,\n0.15,none,\n0.2,,1\n0.3,open,\n1,,0\n";
    assert_eq!(rows(&periodic(), log), ["close - false", "open - true", "- - false"]);
    let twice = "time,signal,value\n0,order,open\n0,order,open\n1,lit,1\n";
    assert_eq!(rows(SWITCH, twice), ["open - -", "open - -", "- - true"]);
}

#[test]
fn a_reading_after_a_command_belongs_to_the_next_step() {
    let log = "time,order,lit\n0,,0\n0.1,close,\n0.3,,1\n";
    let reading = read(&periodic(), log);
    assert_eq!(reading.rows, ["close - false", "- - true"]);
    assert_eq!(reading.times, ["0", "1"]);
}

#[test]
fn a_held_command_sent_again_is_not_a_new_one() {
    let text = "period 1 s; command heat: bool = false hold;";
    let log = "time,heat\n0,1\n0.1,1\n0.2,1\n2,0\n2.1,0\n";
    assert_eq!(rows(text, log), ["true", "true", "false"]);
}

#[test]
fn a_held_value_lasts_until_it_expires() {
    let reading = read(HELD, "time,door,link,lit\n0,1,,1\n1,,up,\n4,,,\n5,,down,\n");
    let wanted =
        ["true - true", "true up true", "true up -", "true up -", "true silent -", "true down -"];
    assert_eq!(reading.rows, wanted);
    assert!(reading.notes.contains("`link` has gone stale"), "{reading:?}");
}

#[test]
fn late_commands_and_held_readings_count_but_other_late_readings_do_not() {
    let reading = read(&periodic(), "time,order,volts\n0,,0\n2,,0\n1,open,9\n");
    assert_eq!(reading.rows, ["- low -", "- - -", "open low -"]);
    assert!(reading.notes.contains("a.csv:4"), "{reading:?}");
    let held = rows(HELD, "time,door,link\n0,0,\n2,,up\n1,1,down\n");
    assert_eq!(held, ["false - -", "false - -", "true up -"]);
}

#[test]
fn a_clock_that_jumps_is_refused_unless_asked_to_keep_going() {
    let options = ReadOptions { keep_going: true, ..ReadOptions::default() };
    for (time, cause) in [(0, "goes back by 100 s"), (200_000, "--max-gap")] {
        let log = format!("time,lit\n98,0\n99,0\n100,0\n{time},1\n{},0\n", time + 1);
        assert_refused(&periodic(), &log, &["a.csv:5", cause]);
        let reading = read_with(&periodic(), &[&log], &options);
        assert_eq!(reading.rows[2..], ["- - false", "- - true", "- - false"]);
    }
    assert_eq!(rows(&periodic(), "time,lit\n0,0\n5000,1\n").len(), 5001);
}

#[test]
fn a_sampler_needs_no_file_and_tells_never_seen_from_stale() {
    let model = model(HELD);
    let (mut sampler, mut row) = (Sampler::new(&model), Row::new(&model));
    let channels = sampler.channels();
    let lit = channels.number(channels.find("lit").unwrap(), 1.0).unwrap().unwrap();
    assert!(channels.text(channels.find("link").unwrap(), "sideways").is_err());
    assert_eq!(channels.number(0, f64::NAN), Ok(None));
    sampler.push(0.0, &[lit]).unwrap();
    assert_eq!(sampler.pop(&mut row), None);
    sampler.push(3.0, &[]).unwrap();
    for (time, cell, freshness) in [
        (0.0, "true", Freshness::Fresh),
        (1.0, "true", Freshness::Held),
        (2.0, "-", Freshness::Stale),
    ] {
        assert_eq!(sampler.pop(&mut row), Some(time));
        assert_eq!(shown(&model, &row), format!("- - {cell}"));
        assert_eq!(sampler.freshness(2), Some(freshness));
        assert_eq!(sampler.freshness(1), Some(Freshness::NeverSeen));
    }
}
