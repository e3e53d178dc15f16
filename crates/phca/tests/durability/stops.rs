//! Runs that are stopped, and resumed from their checkpoints.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::{Duration, Instant};

use crate::Folder;
use crate::common::command;

const EVERY: &str = "--format json --report every";
/// So rarely by count that only idleness, a signal or the log's end saves anything.
const SAVING: &str = "--checkpoint state --resume state --checkpoint-every 1000000000";
const METER: &str = "import std.sensor; import std.battery;
    observe volts: bool bands [12]; var live: bool;
    part battery = Battery(live); part meter = Sensor(live, volts);";

fn track(folder: &Folder, files: &str) -> crate::common::Run {
    folder.shell(&format!("phca track {files} {EVERY} {SAVING}"))
}

/// A run that has been given `input` on a pipe that stays open, and has printed so many reports.
fn started(folder: &Folder, files: &str, input: &str, reports: usize) -> (Child, String) {
    let line = format!("track {files} {EVERY} {SAVING}");
    let arguments: Vec<_> = line.split(' ').collect();
    let mut child = command(&arguments).current_dir(&folder.0).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    let (mut out, mut text) =
        (BufReader::with_capacity(1, child.stdout.as_mut().unwrap()), String::new());
    for _ in 0..reports {
        assert_ne!(out.read_line(&mut text).unwrap(), 0);
    }
    (child, text)
}

/// Sends a signal, which must be what the run ends by, and gives the rest of its output.
fn stop(folder: &Folder, mut child: Child, signal: i32) -> String {
    let _open = child.stdin.take();
    folder.shell(&format!("kill -{signal} {}", child.id())).success();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(signal));
    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn await_checkpoint(folder: &Folder) {
    let start = Instant::now();
    while !std::fs::exists(folder.path("state")).unwrap() {
        assert!(start.elapsed() < Duration::from_secs(30), "nothing was saved");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_pipe_goes_on_from_its_last_row_after_any_signal() {
    for signal in [2, 15, 9] {
        let folder = Folder::new();
        let unbroken = folder.shell(&format!("phca track camera.phca camera.csv {EVERY}"));
        let log = folder.read("camera.csv");
        let lines: Vec<_> = log.split_inclusive('\n').collect();
        // The fifth row has only begun to arrive.
        let input = lines[..5].concat() + &lines[5][..2];
        let (child, before) = started(&folder, "camera.phca -", &input, 4);
        if signal == 9 {
            await_checkpoint(&folder);
        }
        assert_eq!(stop(&folder, child, signal), "");
        folder.write("rest.csv", &(lines[0].to_owned() + &lines[5..].concat()));
        let after = track(&folder, "camera.phca - < rest.csv").success();
        assert_eq!(before + &after, unbroken.success(), "signal {signal}");
    }
}

#[test]
fn a_busy_run_is_saved_at_a_signal() {
    let folder = Folder::new();
    folder.shell("phca simulate camera.phca --steps 3000 -o long.csv").success();
    let unbroken = folder.shell(&format!("phca track camera.phca long.csv {EVERY}")).reports();
    let (child, first) = started(&folder, "camera.phca long.csv", "", 1);
    let taken = (first + &stop(&folder, child, 15)).lines().count();
    let rest = track(&folder, "camera.phca long.csv").reports();
    assert_eq!((rest[0].step, taken + rest.len()), (taken as u64, unbroken.len()));
    assert_eq!(rest.last().unwrap().estimates[0].faults, unbroken[2999].estimates[0].faults);
}

#[test]
fn a_pause_inside_a_line_or_a_step_loses_nothing() {
    let folder = Folder::new();
    folder.write("meter.phca", &format!("period 1 s; {METER}"));
    let (before, after) = ("time,volts\n0,24\n1,24\n1.5,2", "4.5\n2,24\n");
    folder.write("run.csv", &[before, after].concat());
    let unbroken = folder.shell(&format!("phca track meter.phca run.csv {EVERY}")).success();
    let (mut child, first) = started(&folder, "meter.phca -", before, 1);
    await_checkpoint(&folder);
    child.stdin.take().unwrap().write_all(after.as_bytes()).unwrap();
    let rest = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(first + &rest, unbroken);
}

#[test]
fn an_unfinished_last_line_is_never_saved() {
    for period in ["", "period 1 s;"] {
        let whole = "time,volts\n0,24\n1,24\n2,24.5\n3,24\n";
        for cut in whole.find("2,").unwrap()..whole.find("3,").unwrap() {
            let folder = Folder::new();
            folder.write("meter.phca", &format!("{period} {METER}"));
            folder.write("run.csv", &whole[..cut]);
            let first = track(&folder, "meter.phca run.csv");
            assert_eq!(
                first.stderr.contains("run.csv:4: this line"),
                !whole[..cut].ends_with('\n')
            );
            folder.write("run.csv", whole);
            let unbroken = folder.shell(&format!("phca track meter.phca run.csv {EVERY}"));
            let (unbroken, rest) =
                (unbroken.reports(), track(&folder, "meter.phca run.csv").reports());
            assert!(rest.len() >= 2 && unbroken.ends_with(&rest), "{period} {cut}: {rest:?}");
        }
    }
}

#[test]
fn a_file_s_unfinished_line_is_not_saved_beside_an_open_pipe() {
    let folder = Folder::new();
    folder.write("meter.phca", &format!("period 1 s; observe door: bool; {METER}"));
    folder.write("run.csv", "time,volts\n0,24\n1,24\n2,2");
    let doors = "time,door\n0,0\n1,0\n2,0\n3,0\n4,0\n5,0\n";
    let (child, before) = started(&folder, "meter.phca run.csv -", doors, 4);
    let before = before + &stop(&folder, child, 15);
    folder.write("run.csv", "time,volts\n0,24\n1,24\n2,24.5\n6,24\n");
    folder.write("doors.csv", doors);
    let after = track(&folder, "meter.phca run.csv doors.csv").reports();
    assert!(!before.contains("\"location\""), "{before}");
    assert_eq!(after.last().unwrap().step, 6);
    assert!(after.iter().all(|report| report.estimates[0].faults.is_empty()), "{after:?}");
}

#[test]
fn the_rows_before_a_bad_one_are_saved() {
    for (period, bad) in [("", "2,tw"), ("period 1 s;", "9999999,24\n")] {
        let folder = Folder::new();
        folder.write("meter.phca", &format!("{period} {METER}"));
        folder.write("run.csv", &format!("time,volts\n0,24\n1,24\n{bad}"));
        let taken = track(&folder, "meter.phca run.csv").stdout.lines().count();
        folder.write("run.csv", "time,volts\n0,24\n1,24\n2,24\n");
        let rest = track(&folder, "meter.phca run.csv").reports();
        assert!(taken > 0 && rest[0].step > 0, "{rest:?}");
        assert_eq!(rest.last().unwrap().step, 2);
    }
}

#[test]
fn a_refused_log_leaves_the_checkpoint_alone() {
    let folder = Folder::new();
    folder.write("meter.phca", METER);
    folder.write("run.csv", "time,volts\n0,24\n1,24\n2,24\n");
    track(&folder, "meter.phca run.csv").success();
    let saved = folder.shell("cksum state").success();
    for log in ["time,volts\n0,24\n", "time,volts\n0,24\n1,2\n2,24\n", "time,volts\n0,24\n1,x\n"] {
        folder.write("run.csv", log);
        track(&folder, "meter.phca run.csv").refusal();
        assert_eq!(folder.shell("cksum state").success(), saved);
    }
}
