//! Exports of real tools, rebuilt small. Each folder of `field` has a model, a log and a clean log.

use std::path::PathBuf;

use crate::common::{Run, phca, project};

fn folder(name: &str) -> PathBuf {
    project("crates/phca/tests/telemetry/field").join(name)
}

fn track(name: &str, stem: &str, options: &[&str]) -> Run {
    let mut files = std::fs::read_dir(folder(name)).unwrap().map(|entry| entry.unwrap().path());
    let log = files.find(|path| path.file_stem().unwrap() == stem).unwrap();
    let (model, log) = (folder(name).join("model.phca"), log.display().to_string());
    let start = ["track", model.to_str().unwrap(), &log, "--format=json", "--report=every"];
    phca(&[&start, options].concat())
}

/// The cases that cannot be read without being told more, and what they need.
const TOLD: [(&str, &[&str]); 3] = [
    ("layout-cp1252", &["--encoding", "windows-1252"]),
    ("layout-no-header", &["--header", "sec,nanosec,frame_id,voltage"]),
    ("order-stored", &["--keep-going"]),
];

#[test]
fn each_export_gives_the_clean_logs_reports_or_names_the_option_that_does() {
    let names = std::fs::read_dir(folder("")).unwrap().map(|it| it.unwrap().file_name());
    let names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    assert_eq!(names.len(), 24);
    for name in names.iter().filter(|name| folder(name).join("clean.csv").exists()) {
        let options = TOLD.iter().find(|(case, _)| case == name).map_or(&[][..], |it| it.1);
        if let Some(option) = options.first() {
            assert!(track(name, "log", &[]).refusal().contains(option), "{name}");
        }
        let clean = track(name, "clean", &[]).reports();
        assert_eq!(track(name, "log", options).reports(), clean, "{name}");
    }
}

#[test]
fn a_time_that_is_asked_for_is_used_or_refused() {
    for (name, column) in [
        ("date-am-pm", "Date Time, GMT-05:00"),
        ("date-split-columns", "Date,Time"),
        ("notime-nested-json", "meta.timestamp"),
        ("unit-in-header", "elapsed_ms"),
    ] {
        let clean = track(name, "clean", &[]).reports();
        assert_eq!(track(name, "log", &["--time-column", column]).reports(), clean, "{name}");
        assert!(track(name, "log", &["--time-column", "nosuch"]).refusal().contains("`nosuch`"));
    }
}

#[test]
fn a_zero_stamp_adds_no_steps_under_any_option() {
    let clean = track("order-zero-stamp", "clean", &[]).reports();
    for option in ["--keep-going", "--sort", "--drop-late"] {
        let run = track("order-zero-stamp", "log", &[option]);
        assert!(run.stderr.contains("log.csv:4: dropped a row"), "{run:?}");
        assert_eq!(run.reports(), clean);
    }
}

#[test]
fn a_run_that_reads_nothing_fails() {
    let run = track("date-us", "log", &["--keep-going", "--time-format", "%d.%m.%Y"]);
    assert!(run.refusal().contains("no row could be read"));
}

#[test]
fn a_signal_that_never_has_a_value_is_named() {
    let run = track("never-seen-empty-column", "log", &[]);
    assert_eq!(run.stderr.matches("`c`").count(), 1, "{run:?}");
}

#[test]
fn a_logs_columns_are_listed_with_no_model() {
    let list =
        |name: &str, format| phca(&["columns", folder(name).to_str().unwrap(), format]).success();
    let text = list("layout-toa5/log.dat", "--format=text");
    assert!(text.contains("time: `TIMESTAMP`, from 2025-05-06 09:00:00 to 2025-05-06 09:12:00"));
    assert!(text.contains("Batt_Min         5  0.00556 Hz  0.3 to 24.1"), "{text}");
    for (log, name) in [
        ("cell-missing-word/log.csv", "BUS"),
        ("cell-with-unit/log.csv", "bus"),
        ("date-am-pm/log.csv", "Bus, V"),
        ("layout-long-names/log.csv", "bus"),
        ("layout-r-row-names/log.csv", "bus"),
        ("layout-row-as-header/log.csv", "sensor.bus"),
        ("notime-lvm/log.lvm", "Bus"),
        ("notime-nested-json/log.jsonl", "data.Volt"),
        ("unit-in-units-row/log.csv", "bus"),
    ] {
        let json: serde_json::Value = serde_json::from_str(&list(log, "--format=json")).unwrap();
        let column = json["columns"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let column = column.unwrap_or_else(|| panic!("{json}"));
        let range = ["count", "lowest", "highest"].map(|key| column[key].as_f64().unwrap());
        assert_eq!(range, [5.0, 0.3, 24.1], "{log}");
        assert!(json["time"]["seconds"].as_f64().unwrap() >= 12.0, "{json}");
    }
}
