//! A live input that goes quiet gets provisional reports, which change no final one.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ExitStatus};

use serde_json::Value;
use tempfile::TempPath;

use crate::common::{command, phca_reading};

const LINK: &str = "period 0.2 s; type Link = up | silent;
    component Radio(out link: Link) {
      start Ok; mode Ok { holds link == up; goto Dead @ 1e-4; } fault Dead { holds link == silent; }
    }
    observe link: Link hold 1 s else silent; part radio = Radio(link);";

const PUMP: &str = "period 0.2 s;
    component Pump(out ok: bool) { start Ok; mode Ok { holds ok; goto Dead @ 1e-5; } fault Dead { holds not ok; } }
    observe ok: bool noise 0.01 hold; part pump = Pump(ok);";

fn is_faulty(report: &Value) -> bool {
    report["estimates"][0]["faults"].as_array().is_some_and(|faults| !faults.is_empty())
}

fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

fn saved(model: &str) -> TempPath {
    let file = tempfile::Builder::new().suffix(".phca").tempfile().unwrap().into_temp_path();
    std::fs::write(&file, model).unwrap();
    file
}

/// A run whose pipe stays open, its reports up to the first fault, and those still to come.
fn until_a_fault(
    model: &Path,
    input: &str,
) -> (Child, Vec<Value>, impl Iterator<Item = Value> + use<>) {
    let mut child =
        command(&["track", model.to_str().unwrap(), "-", "--format=json"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    let mut lines =
        BufReader::new(child.stdout.take().unwrap()).lines().map(|it| parse(&it.unwrap()));
    let mut reports = Vec::new();
    while !reports.last().is_some_and(is_faulty) {
        reports.push(lines.next().unwrap());
    }
    (child, reports, lines)
}

/// Sends `before`, waits for a fault, and sends `after`. Gives the provisional reports and the
/// final ones, and checks those against an unbroken run's.
fn interrupted(model: &str, before: &str, after: &str) -> (Vec<Value>, Vec<Value>) {
    let file = saved(model);
    let arguments = ["track", file.to_str().unwrap(), "-", "--format=json"];
    let (mut child, mut reports, rest) = until_a_fault(&file, before);
    child.stdin.take().unwrap().write_all(after.as_bytes()).unwrap();
    reports.extend(rest);
    assert!(child.wait().unwrap().success());
    let (provisional, finals): (Vec<_>, Vec<_>) =
        reports.into_iter().partition(|it| it["provisional"] == true);
    let every =
        phca_reading(&[&arguments[..], &["--report=every"]].concat(), &format!("{before}{after}"));
    let every: Vec<_> = every.success().lines().map(parse).collect();
    assert!(finals.iter().all(|report| report["withdrawn"] == true || every.contains(report)));
    assert!(
        provisional.iter().all(|early| finals.iter().any(|late| late["step"] == early["step"]))
    );
    (provisional, finals)
}

/// Waits for a provisional fault, and then stops the run. Gives all its reports and how it ended.
fn stopped(stop: impl FnOnce(&mut Child)) -> (Vec<Value>, ExitStatus) {
    let file = saved(LINK);
    let (mut child, mut reports, rest) = until_a_fault(&file, "time,link\n0,up\n0.2,up\n");
    stop(&mut child);
    reports.extend(rest);
    (reports, child.wait().unwrap())
}

fn steps(reports: &[Value]) -> Vec<u64> {
    reports.iter().map(|report| report["step"].as_u64().unwrap()).collect()
}

#[test]
fn a_fault_that_kills_the_telemetry_is_reported_when_the_hold_expires() {
    let (provisional, finals) = interrupted(LINK, "time,link\n0,up\n0.2,up\n", "3,up\n");
    assert_eq!(steps(&provisional), [1, 7]);
    assert_eq!(provisional[1]["time"], 1.4);
    assert!(finals.iter().any(|report| report["step"] == 7 && is_faulty(report)));
}

#[test]
fn holds_expire_in_a_stream_that_has_no_times() {
    let (provisional, finals) = interrupted(LINK, "link\nup\nup\n", "up\n");
    assert_eq!((steps(&provisional), steps(&finals)), (vec![7], vec![0, 2, 7]));
}

#[test]
fn rows_that_were_only_delayed_take_the_fault_back() {
    let (_, finals) = interrupted(LINK, "time,link\n0,up\n0.2,up\n", "0.8,up\n1.4,up\n2,up\n");
    assert_eq!(steps(&finals), [0, 1, 7, 10]);
    assert!(!finals.iter().any(is_faulty));
}

#[test]
fn a_step_that_the_input_never_reaches_is_withdrawn() {
    let (_, finals) = interrupted(LINK, "time,link\n0,up\n0.2,up\n", "");
    assert_eq!(steps(&finals), [0, 1, 7]);
    assert_eq!(finals[2]["withdrawn"], true);
    assert_eq!(finals[2]["estimates"], finals[1]["estimates"]);
}

#[test]
fn the_last_event_before_a_silence_is_not_held_back() {
    for before in ["0,ok,1\n10,ok,0\n", "0,ok,1\n0.2,ok,1\n10,ok,0\n"] {
        let (provisional, _) =
            interrupted(PUMP, &format!("time,signal,value\n{before}"), "20,ok,0\n");
        assert_eq!(steps(&provisional)[0], 50);
        assert!(provisional.last().is_some_and(is_faulty));
    }
}

#[track_caller]
fn assert_closed(reports: &[Value]) {
    let [.., open, unreached] = reports else { panic!("{reports:?}") };
    assert_eq!(steps(reports), [0, 1, 7, 1, 7]);
    assert!(open["provisional"].is_null() && open["withdrawn"].is_null(), "{open}");
    assert!(unreached["withdrawn"] == true && !is_faulty(unreached), "{unreached}");
}

#[test]
fn a_bad_row_closes_the_provisional_steps() {
    let (reports, status) =
        stopped(|child| child.stdin.as_mut().unwrap().write_all(b"0.4,sideways\n").unwrap());
    assert_closed(&reports);
    assert_eq!(status.code(), Some(2));
}

#[cfg(unix)]
#[test]
fn a_signal_closes_the_provisional_steps() {
    let (reports, status) = stopped(|child| {
        let kill = format!("kill -15 {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    });
    assert_closed(&reports);
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), Some(15));
}
