//! A resumed run equals an unbroken one.

use std::io::{BufRead, BufReader, Write};

use phca::Row;
use phca::store::checkpoint::{Checkpoint, Fingerprint};
use phca::telemetry::ReadOptions;
use rand::{RngExt, SeedableRng};

use crate::common::{case, command, phca, phca_reading};
use crate::{Reading, SWITCH, drain, model, open, shown};

pub const STATEFUL: &str = "
    type Order = none | open | close;
    command order: Order = none;
    observe volts: bool bands [5] hysteresis 2 hold 2;
    observe rising: bool from slope(volts, 3) bands [0];";

const HEADER: &str = "time,order,volts\n";

fn lines(seed: u64) -> Vec<String> {
    let (mut random, mut time) = (rand_pcg::Pcg64::seed_from_u64(seed), 0.0);
    let line = |_| {
        time += [0.1, 0.2, 0.4, 1.0, 3.0][random.random_range(0..5)];
        let order = ["open", "close", "", "", ""][random.random_range(0..5)];
        format!("{time:.1},{order},{}\n", random.random_range(0..10))
    };
    (0..30).map(line).collect()
}

fn resumed(model: &phca::Model, saved: &[u8], log: &str, new_rows: bool) -> Reading {
    let mut log = open(model, &[log.as_bytes()], &ReadOptions::default()).unwrap();
    log.resume(saved, new_rows).unwrap();
    drain(model, Ok(log))
}

/// The rows that a checkpoint counts after `limit` of them or at the end, and the checkpoint.
fn interrupted(model: &phca::Model, log: &str, limit: usize) -> (Vec<String>, Vec<u8>) {
    let mut log = open(model, &[log.as_bytes()], &ReadOptions::default()).unwrap();
    let (mut rows, mut row) = (Vec::new(), Row::new(model));
    while rows.len() < limit && log.read(&mut row).unwrap() && !log.has_ended() {
        rows.push(shown(model, &row));
    }
    (rows, log.save())
}

#[test]
fn a_log_can_be_cut_anywhere() {
    for seed in 0..6 {
        let model = model(&format!("{} {STATEFUL}", ["period 1 s;", ""][seed as usize % 2]));
        let lines = lines(seed);
        let part = |from: usize, to: usize| format!("{HEADER}{}", lines[from..to].concat());
        let log = part(0, 30);
        let whole = drain(&model, open(&model, &[log.as_bytes()], &ReadOptions::default()));
        let check = |(before, saved): &(Vec<String>, Vec<u8>), log: &str| {
            let after = resumed(&model, saved, log, false);
            assert_eq!([&before[..], &after.rows].concat(), whole.rows, "{after:?}");
            assert_eq!(after.times, whole.times[before.len()..]);
        };
        for cut in 1..=30 {
            check(&interrupted(&model, &log, cut), &log);
            let ended = interrupted(&model, &part(0, cut), usize::MAX);
            for from in [0, cut / 2, cut] {
                check(&ended, &part(from, 30));
            }
        }
    }
}

#[test]
fn times_of_day_go_on_past_midnight_in_a_later_log() {
    let model = model("period 1 s; observe lit: bool;");
    let (_, saved) = interrupted(&model, "time,lit\n23:59:58,0\n23:59:59,1\n", usize::MAX);
    for new_rows in [false, true] {
        let after = resumed(&model, &saved, "time,lit\n00:00:01,0\n", new_rows);
        assert_eq!(after.times, ["23:59:59", "00:00:00", "00:00:01"], "{after:?}");
    }
}

#[test]
fn a_log_that_only_starts_alike_is_refused_unless_its_rows_are_new() {
    let model = model(SWITCH);
    let (_, saved) = interrupted(&model, "lit\n0\n1\n", usize::MAX);
    for log in ["lit\n0\n0\n", "lit\n0\n"] {
        assert!(resumed(&model, &saved, log, false).error.unwrap().contains("--new-rows"));
    }
    assert_eq!(resumed(&model, &saved, "lit\n0\n1\n", true).rows.len(), 2);
    let (_, saved) = interrupted(&model, "time,lit\n1,0\n2,1\n", usize::MAX);
    assert!(resumed(&model, &saved, "time,lit\n0,0\n5,1\n", false).error.is_some());
}

#[test]
fn a_window_keeps_its_past_when_its_length_changes() {
    // With equal lengths, the two signals share one window.
    let text = |steps: usize| {
        format!(
            r#"observe low: bool from median("volts", {steps}) bands [3];
               observe high: bool from median("volts", 5) bands [6];"#
        )
    };
    let log = format!("{HEADER}{}", lines(1).concat());
    for (old, new) in [(5, 3), (3, 5), (5, 9), (9, 2)] {
        let (before, saved) = interrupted(&model(&text(old)), &log, 12);
        let edited = model(&text(new));
        let whole = drain(&edited, open(&edited, &[log.as_bytes()], &ReadOptions::default()));
        assert_eq!(resumed(&edited, &saved, &log, false).rows, whole.rows[before.len()..]);
    }
}

#[test]
fn signals_in_another_order_are_refused() {
    let (_, saved) = interrupted(&model("observe a: bool; observe b: bool;"), "a,b\n0,1\n", 1);
    let swapped = model("observe b: bool; observe a: bool;");
    let mut log = open(&swapped, &[b"a,b\n0,1\n"], &ReadOptions::default()).unwrap();
    assert!(log.resume(&saved, false).unwrap_err().message().contains("another order"));
}

#[test]
fn a_checkpoint_is_refused_if_damaged_or_another_models() {
    let ours = Fingerprint::of(&model(SWITCH));
    let checkpoint = Checkpoint { log: vec![1, 2], estimator: vec![3] };
    let bytes = checkpoint.to_bytes(ours);
    assert_eq!(Checkpoint::from_bytes("saved", &bytes, ours), Ok(checkpoint));
    let theirs = Fingerprint::of(&model(&SWITCH.replace("volts", "tension")));
    let error = Checkpoint::from_bytes("saved", &bytes, theirs).unwrap_err();
    assert!(error.to_string().contains("another model"));
    for index in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[index] ^= 4;
        assert!(Checkpoint::from_bytes("saved", &flipped, ours).is_err());
        assert!(Checkpoint::from_bytes("saved", &bytes[..index], ours).is_err());
    }
}

#[test]
fn a_killed_run_goes_on_from_its_checkpoint() {
    let (camera, log) = (case("camera.phca"), std::fs::read_to_string(case("camera.csv")).unwrap());
    for verb in ["track", "belief"] {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().join("state").display().to_string();
        let plain = [verb, &camera, "-", "--format", "json", "--report", "every"];
        let saving = ["--checkpoint", &state, "--resume", &state, "--checkpoint-every", "1"];
        let arguments = [&plain[..], &saving].concat();
        let unbroken = phca_reading(&plain, &log).reports();

        let mut child = command(&arguments).spawn().unwrap();
        let typed: String = log.split_inclusive('\n').take(5).collect();
        child.stdin.as_mut().unwrap().write_all(typed.as_bytes()).unwrap();
        assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(4).count(), 4);
        child.kill().unwrap();
        child.wait().unwrap();

        // The kill may have come before the fourth row's checkpoint.
        let rest = phca_reading(&arguments, &log).reports();
        assert!(rest == unbroken[3..] || rest == unbroken[4..], "{rest:?}");
    }
}

#[test]
fn a_checkpoint_replaces_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.csv").display().to_string();
    std::fs::copy(case("camera.csv"), &log).unwrap();
    let error = phca(&["track", &case("camera.phca"), &log, "--checkpoint", &log]).refusal();
    assert!(error.contains("not a checkpoint"), "{error}");
    assert_eq!(std::fs::read(log).unwrap(), std::fs::read(case("camera.csv")).unwrap());
}
