//! Rows that are out of order, and files that are not one run.

use phca::telemetry::ReadOptions;

use crate::common::{case, phca_reading};
use crate::{SWITCH, assert_refused, read, read_with, rows};

const LAMP: &str = "period 1 s; observe lit: bool;";

fn log(times: impl IntoIterator<Item = u32>) -> String {
    times
        .into_iter()
        .fold("time,lit\n".to_owned(), |log, time| log + &format!("{time},{}\n", time % 2))
}

#[test]
fn a_log_whose_newest_row_is_first_is_read_from_its_end() {
    let arguments = ["track", &case("camera.phca"), "-", "--format=json"];
    let clean = std::fs::read_to_string(case("camera.csv")).unwrap();
    let mut lines: Vec<_> = clean.lines().collect();
    lines[1..].reverse();
    assert_eq!(
        phca_reading(&arguments, &lines.join("\n")).success(),
        phca_reading(&arguments, &clean).success()
    );

    assert_eq!(rows(LAMP, &log((0..1000).rev())), rows(LAMP, &log(0..1000)));
    let with_stray = (500..520).chain([0]).chain(520..540).rev();
    assert_eq!(rows(LAMP, &log(with_stray)), rows(LAMP, &log(500..540)));
    assert_eq!(
        read(LAMP, "time,lit\n00:00:01,1\n23:59:59,0\n").times,
        ["23:59:59", "00:00:00", "00:00:01"]
    );
}

#[test]
fn one_stray_stamp_is_dropped_wherever_it_is() {
    let clean = read(LAMP, &log(1000..1008));
    for (place, stray) in (0..=8).flat_map(|place| [(place, 0), (place, 5000), (place, 900_000)]) {
        // An early first stamp and a late last one may be true.
        if (place, stray) == (0, 0) || place == 8 && stray > 0 {
            continue;
        }
        let mut times: Vec<_> = (1000..1008).collect();
        times.insert(place, stray);
        let reading = read(LAMP, &log(times));
        assert_eq!((&reading.times, &reading.error), (&clean.times, &None), "{place} {stray}");
        assert!(reading.notes.contains(&format!("a.csv:{}: dropped a row", place + 2)));
    }
}

#[test]
fn a_real_gap_is_kept() {
    assert_eq!(rows(LAMP, &log([0, 1, 2, 500, 501, 900])).len(), 901);
}

#[test]
fn a_log_with_two_clocks_is_refused_unless_old_rows_are_to_be_dropped() {
    let mixed = log((0..20).flat_map(|time| [1000 + time, time]));
    let stored = log((1000..1005).chain(0..300).chain(1005..1020));
    for log in [mixed, stored] {
        assert_refused(LAMP, &log, &["goes back", "--sort", "--drop-late"]);
        let dropping = ReadOptions { drop_late: true, ..ReadOptions::default() };
        assert_eq!(read_with(LAMP, &[&log], &dropping).rows.len(), 20);
    }
}

#[test]
fn a_long_form_in_blocks_is_merged_by_time() {
    let wanted = ["- low false", "- high true"];
    assert_eq!(rows(SWITCH, "time,signal,value\n0,lit,0\n1,lit,1\n0,volts,0\n1,volts,9\n"), wanted);
    assert_eq!(rows(SWITCH, "time,signal,value\n1,lit,1\n0,lit,0\n1,volts,9\n0,volts,0\n"), wanted);
    let shuffled = "time,signal,value\n0,lit,0\n1,volts,9\n1,lit,1\n0,volts,0\n0,order,\n";
    assert_refused(SWITCH, shuffled, &["a.csv:5", "goes back", "--sort"]);
    let sorting = ReadOptions { sort: true, ..ReadOptions::default() };
    assert_eq!(read_with(SWITCH, &[shuffled], &sorting).rows, wanted);
}

#[test]
fn separate_runs_are_not_merged() {
    let plain = ReadOptions::default();
    for second in [
        log(0..5),
        log(3600..3605),
        log(2..9).replace(",0", ",1"),
        "{\"time\": 0.5, \"lit\": 1}".to_owned(),
    ] {
        let error = read_with(LAMP, &[&log(0..5), &second], &plain).error.unwrap();
        assert!(error.contains("separate runs") && error.contains("--each"), "{error}");
    }
    let whole = rows(LAMP, &log(0..9));
    for parts in [[log(5..9), log(0..5)], [log(0..6), log(3..9)]] {
        assert_eq!(read_with(LAMP, &[&parts[0], &parts[1]], &plain).rows, whole);
    }
    let halves = [log((0..9).step_by(2)), log((1..9).step_by(2))];
    let merging = ReadOptions { merge: true, ..plain };
    assert_eq!(read_with(LAMP, &[&halves[0], &halves[1]], &merging).rows, whole);
}

#[test]
fn devices_and_runs_in_one_file_are_not_merged() {
    let devices = "time,device,lit\n0,a,0\n0,b,1\n1,a,0\n1,b,1\n2,a,0\n";
    let restarted = log(0..5) + &log(0..5);
    let merging = ReadOptions { merge: true, ..ReadOptions::default() };
    for log in [devices, "time,run,lit\n0,1,0\n1,1,0\n2,1,0\n0,2,1\n1,2,1\n", &restarted] {
        assert_refused(LAMP, log, &["a.csv:", "--each", "--merge"]);
        assert_eq!(read_with(LAMP, &[log], &merging).error, None);
    }
    // A label that changes as time goes on names a phase, and devices may have signals of their own.
    assert_eq!(rows(LAMP, "time,run,lit\n0,1,0\n1,1,0\n2,2,1\n3,2,1\n").len(), 4);
    assert_eq!(rows(SWITCH, "time,host,tag,value\n0,a,lit,1\n0,b,volts,9\n1,a,lit,1\n").len(), 2);
}

#[test]
fn a_lone_row_at_either_end_is_dropped_only_beyond_the_longest_gap() {
    let near = ReadOptions { max_gap: Some(100), ..ReadOptions::default() };
    for log in [log([500].into_iter().chain(1500..1510)), log((1000..1010).chain([2009]))] {
        let reading = read(LAMP, &log);
        assert!(reading.rows.len() == 1010 && reading.notes.contains("1000 s from all others"));
        assert_eq!(read_with(LAMP, &[&log], &near).rows.len(), 10);
    }
    assert_eq!(rows(LAMP, &log((1000..1010).chain([u32::MAX]))).len(), 10);
}

#[test]
fn a_lone_first_row_near_zero_is_refused_until_an_option_says() {
    let log = log([0].into_iter().chain(1000..1010));
    assert_refused(LAMP, &log, &["a.csv:2", "--keep-going", "--max-gap"]);
    let dropping = ReadOptions { keep_going: true, ..ReadOptions::default() };
    let keeping = ReadOptions { max_gap: Some(100_000), ..ReadOptions::default() };
    assert_eq!(read_with(LAMP, &[&log], &dropping).rows.len(), 10);
    assert_eq!(read_with(LAMP, &[&log], &keeping).rows.len(), 1010);
}
