//! The example systems, the tutorial, and the snippets in the language's pages.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::{command, phca, project, shared};
use phca::recovery::{Recovery, RecoveryStatus};
use phca::{Report, Status};

/// Each log, with the faults that its last leader has and the step at which each began.
const DIAGNOSES: &[(&str, &[(&str, u64)])] = &[
    ("camera/nominal", &[]),
    ("camera/broken-sensor", &[("sensor.Broken", 0)]),
    ("camera/low-battery", &[("battery.Low", 10)]),
    ("spheres-5/nominal", &[]),
    ("spheres-5/noisy-receiver", &[("receiver.Noisy", 3)]),
    ("spheres-5/stuck-thruster", &[("thruster.StuckOpen", 11)]),
    ("spheres-18/nominal", &[]),
    ("spheres-18/dead-beacon", &[("beacon[3].Dead", 14)]),
    ("spheres-18/stuck-thruster", &[("thruster[3].StuckOpen", 19)]),
    ("eo1/nominal", &[]),
    ("eo1/stuck-cover", &[("ali_cover.StuckShut", 5)]),
    ("eo1/stuck-cover-sensor", &[("ali_cover_sensor.StuckLow", 0)]),
    ("grid/nominal", &[]),
    ("grid/shorted-line", &[("line[2].Shorted", 3)]),
    ("imu/nominal", &[]),
    ("imu/stuck-until-reset", &[]),
    ("imu/tripped-switch", &[("switch.Tripped", 3)]),
    ("polar-lander/nominal", &[]),
    ("polar-lander/cleared-in-time", &[]),
    ("polar-lander/spurious-touchdown", &[("descent.Falling", 23)]),
];

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

/// A report for each row of a log such as `camera/nominal`.
fn track(log: &str) -> Vec<Report> {
    let system = log.split_once('/').unwrap().0;
    let paths = [format!("examples/{system}/{system}.phca"), format!("examples/{log}.csv")];
    let [model, log] = paths.map(|path| project(&path).display().to_string());
    phca(&["track", &model, &log, "--report", "every", "--format", "json"]).reports()
}

fn faults(report: &Report) -> Vec<&str> {
    report.estimates[0].faults.iter().map(|fault| fault.location.as_str()).collect()
}

#[test]
fn every_log_is_explained_by_what_was_injected() {
    for &(log, expected) in DIAGNOSES {
        let reports = track(log);
        assert!(reports.iter().all(|report| report.status == Status::Explained), "{log}");
        let found = &reports.last().unwrap().estimates[0].faults;
        assert_eq!(found.len(), expected.len(), "{log}");
        for (fault, (name, step)) in found.iter().zip(expected) {
            let [first, last] = fault.onset.unwrap();
            assert!(fault.location == *name && (first..=last).contains(step), "{log}: {fault:?}");
        }
        if let Some(system) = log.strip_suffix("/nominal") {
            assert!(reports.iter().all(|report| faults(report).is_empty()), "{log}");
            let listed = DIAGNOSES.iter().filter(|(log, _)| log.starts_with(&format!("{system}/")));
            assert_eq!(listed.count(), files(&project(&format!("examples/{system}")), "csv").len());
        }
    }
}

#[test]
fn late_symptoms_overturn_the_first_guess() {
    for (log, step, first_guess) in [
        ("spheres-5/stuck-thruster", 14, "receiver.Noisy"),
        ("spheres-18/stuck-thruster", 22, ".Noisy"),
        ("eo1/stuck-cover-sensor", 11, "ali_cover.StuckShut"),
        ("imu/tripped-switch", 7, "imu.On.Stuck"),
    ] {
        assert!(faults(&track(log)[step])[0].ends_with(first_guess), "{log}");
    }
}

#[test]
fn the_false_touchdown_is_flagged_before_the_engine_is_cut() {
    let flagged = |log| -> Vec<u64> {
        let has_hazard = |report: &Report| report.estimates[0].hazards == ["false_touchdown"];
        track(log).into_iter().filter(has_hazard).map(|report| report.step).collect()
    };
    // The thrust stops at step 22.
    assert_eq!(flagged("polar-lander/spurious-touchdown"), (8..25).collect::<Vec<_>>());
    assert_eq!(flagged("polar-lander/cleared-in-time"), (8..13).collect::<Vec<_>>());
    assert_eq!(flagged("polar-lander/nominal"), [0; 0]);
}

#[test]
fn the_examples_have_the_published_numbers_of_components() {
    for (system, count) in [("spheres-5", 5), ("spheres-18", 18), ("eo1", 12), ("imu", 2)] {
        let text =
            fs::read_to_string(project(&format!("examples/{system}/{system}.phca"))).unwrap();
        let model = phca::language::parse(system, &text).unwrap();
        let written = model.parts.iter().filter(|part| !part.generated && part.parent.is_none());
        assert_eq!((written.count(), model.warnings.len()), (count, 0), "{system}");
    }
}

/// Each fenced block of a page: what follows its opening fence, and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

#[test]
fn the_reference_pages_have_sound_snippets() {
    for name in ["language", "plants", "programs", "numbers", "fitting"] {
        let page = fs::read_to_string(project(&format!("docs/{name}.md"))).unwrap();
        for (_, text) in blocks(&page).filter(|(info, _)| *info == "phca") {
            let model = phca::language::parse(name, text).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(model.warnings, [], "{text}");
            phca::Plan::compile(model).unwrap();
        }
    }
}

/// A block with a file's name is added to that file. A `console` block is run, and shows what it
/// prints. With `PHCA_BLESS` set, the page is rewritten to match.
fn follow(name: &str, given: &[PathBuf], ending: &str) {
    let (path, folder) = (project(name), tempfile::tempdir().unwrap());
    for file in given {
        fs::copy(file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    let page = fs::read_to_string(&path).unwrap();
    let (mut actual, mut last) = (String::new(), String::new());
    let mut rest = page.as_str();
    for (info, text) in blocks(&page) {
        if let Some((_, name)) = info.split_once(' ') {
            let file = folder.path().join(name);
            fs::write(&file, fs::read_to_string(&file).unwrap_or_default() + text).unwrap();
            continue;
        } else if info != "console" {
            continue;
        }
        let line = text.lines().next().unwrap();
        let arguments: Vec<_> = line.split_whitespace().skip(2).collect();
        let output = command(&arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        last = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        let (before, after) = rest.split_once(text).unwrap();
        actual += &format!("{before}{line}\n{last}");
        rest = after;
    }
    actual += rest;
    assert!(last.contains(ending), "{last}");
    if std::env::var_os("PHCA_BLESS").is_some() {
        return fs::write(path, actual).unwrap();
    }
    assert!(actual == page, "{name} is out of date: run with PHCA_BLESS=1\n{actual}");
}

#[test]
fn the_guides_show_what_happens() {
    follow("docs/tutorial.md", &[], "meter.StuckLow");
    follow("docs/real-telemetry.md", &files(&project("examples/pump"), "csv"), "6 of 6");
}

#[test]
#[ignore = "needs ../shared"]
fn reads_every_shared_model() {
    let models =
        ["cases", "workloads", "circuits"].map(|folder| files(&shared(folder), "phca")).concat();
    assert!(models.len() > 40);
    for path in models {
        let model =
            phca::language::parse(&path.to_string_lossy(), &fs::read_to_string(&path).unwrap());
        assert!(!model.unwrap_or_else(|error| panic!("{error}")).parts.is_empty());
    }
}

#[test]
fn imports_are_found_beside_their_importer_and_read_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, text) in [
        ("main.phca", r#"import "lib/a.phca"; import "lib/../lib/b.phca"; part a = A();"#),
        (
            "lib/a.phca",
            r#"import "b.phca"; import "../main.phca"; component A() { part b = B(); }"#,
        ),
        ("lib/b.phca", "component B() {}"),
        ("bad.phca", r#"import "lib";"#),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let check = |name| phca(&["check".into(), folder.path().join(name)] as &[PathBuf]);
    check("main.phca").success();
    assert!(check("bad.phca").refusal().contains("cannot import `lib`"));
}

fn recover(arguments: &[&str]) -> Recovery {
    let arguments = [&["recover", "--format", "json"], arguments].concat();
    let output = command(&arguments).current_dir(project("examples")).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

#[test]
fn the_examples_recover_or_say_why_not() {
    let imu = recover(&["imu/imu.phca", "imu/tripped-switch.csv"]);
    assert_eq!((&*imu.steps[0]["order"], &*imu.steps[1]["order"]), ("open", "close"));
    assert!(imu.optimal && imu.expected.last().unwrap()["valid"] == "true");

    let eo1 = recover(&["eo1/eo1.phca", "eo1/stuck-cover.csv"]);
    assert_eq!(eo1.status, RecoveryStatus::Impossible);
    assert_eq!(eo1.prevented_by, ["ali_cover.StuckShut"]);
    assert_eq!(eo1.partial.unwrap().reached, ["hyperion_scene == good"]);
}

#[test]
fn the_output_of_a_recovery_replays() {
    let folder = tempfile::tempdir().unwrap();
    let paths = [project("examples/eo1/eo1.phca"), folder.path().join("out.csv")];
    let [model, log] = paths.map(|path| path.display().to_string());
    let steps = recover(&["eo1/eo1.phca", "--output", &log]).steps.len();
    let run = phca(&["simulate", &model, "--commands", &log, "--seed", "1"]).success();
    assert_eq!(run.lines().count(), steps + 2);
    assert!(run.trim_end().ends_with("good,good"), "{run}");
}

/// Each `console` block is run among the examples, or beside the page's own model.
#[test]
fn the_page_on_recovery_shows_what_happens() {
    let page = fs::read_to_string(project("docs/recover.md")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (info, text) in blocks(&page) {
        if let Some((_, name)) = info.split_once(' ') {
            fs::write(folder.path().join(name), text).unwrap();
        } else if let ("console", Some((line, shown))) = (info, text.split_once('\n')) {
            let arguments: Vec<_> = line.split_whitespace().skip(2).collect();
            let place = if line.contains("examples/") { project("") } else { folder.path().into() };
            let output = command(&arguments).current_dir(place).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), shown, "{line}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_restoration_networks_get_the_fewest_commands() {
    let answers = fs::read_to_string(shared("restoration/answers.csv")).unwrap();
    for line in answers.lines().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let model = shared(&format!("restoration/{}.phca", cells[0])).display().to_string();
        let found = recover(&[&model, "--goal", "not unserved"]);
        assert!(found.optimal && found.cost.to_string() == cells[2], "{line}: {found}");
    }
}

#[test]
fn a_chain_of_long_delays_is_waited_out() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("ovens.phca").display().to_string();
    let text = "import std.relay;
        command order[1..6]: RelayOrder = none; var power[1..6]: bool;
        let hot[i in 1..6] = power[i] for 60;
        part relay[i in 1..6] = Relay(if i == 1 then true else hot[i - 1], order[i], power[i]);";
    fs::write(&model, text).unwrap();
    let found = recover(&[&model, "--goal", "hot[6]"]);
    assert_eq!((found.optimal, found.cost, found.steps.len()), (true, 6.0, 1 + 6 * 59));
}
