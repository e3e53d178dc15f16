//! Plans, stored checkpoints, and the commands that an installed copy starts with.

mod checkpoints;
#[path = "../common/mod.rs"]
mod common;
mod reruns;
mod tables;

use std::fs;

use common::{case, command, phca, phca_reading};
use phca::store::{self, plan};

/// A scratch folder, and the path of a file in it.
fn scratch(name: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name).display().to_string();
    (folder, path)
}

fn sample(name: &str) -> String {
    format!("{}/tests/plans/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn camera_plan() -> Vec<u8> {
    plan::to_bytes(&store::load(case("camera.phca"), None).unwrap())
}

/// A plan's file, taken apart.
#[derive(Clone)]
struct Sections {
    head: Vec<u8>,
    model: Vec<u8>,
    compiler: Vec<u8>,
    seal: Vec<u8>,
    tables: Vec<u8>,
}

impl Sections {
    fn of(bytes: &[u8]) -> Self {
        let mut rest = bytes[..bytes.len() - 4].to_vec();
        let head: Vec<u8> = rest.drain(..26).collect();
        let length = u64::from_le_bytes(head[18..].try_into().unwrap());
        let model = rest.drain(..length as usize).collect();
        let compiler =
            rest.drain(..=rest.iter().position(|&byte| byte == b'\n').unwrap()).collect();
        Self { head, model, compiler, seal: rest.drain(..4).collect(), tables: rest }
    }

    /// The file, with a checksum that fits.
    fn bytes(&self) -> Vec<u8> {
        let body = [&self.head[..], &self.model, &self.compiler, &self.seal, &self.tables].concat();
        [&body[..], &crc32fast::hash(&body).to_le_bytes()].concat()
    }
}

#[test]
fn a_plan_stands_in_for_its_model_once_the_text_is_gone() {
    let (folder, copy) = scratch("camera.phca");
    let (model, log) = (case("camera.phca"), case("camera.csv"));
    fs::copy(&model, &copy).unwrap();
    phca(&["compile", &copy]).success();
    fs::remove_file(&copy).unwrap();
    // A plan is known by its contents, whatever it is called.
    fs::rename(folder.path().join("camera.plan"), &copy).unwrap();
    let runs: [&[&str]; 5] = [
        &["track", &log, "--scoring", "rank"],
        &["track", &log, "--format", "json"],
        &["belief", &log, "--scoring", "consistency"],
        &["check", "--format", "json"],
        &["simulate", "--steps", "20", "--seed", "1"],
    ];
    for run in runs {
        let with = |model: &str| phca(&[&[run[0], model], &run[1..]].concat()).success();
        assert_eq!(with(&copy), with(&model));
    }
}

/// Never make a released format's sample again: users have plans like it.
#[test]
fn a_plan_of_the_first_format_still_opens() {
    let file = |extension| sample(&format!("format-1.{extension}"));
    let run = |model| phca(&["track", &file(model), &file("csv"), "--format", "json"]).reports();
    let reports = run("plan");
    let leader = &reports.last().unwrap().estimates[0];
    assert_eq!((&*leader.faults[0].location, leader.faults[0].since), ("tank.Leaking", Some(3)));
    assert_eq!(leader.hazards, ["dry"]);
    assert_eq!(leader.faults, run("phca").last().unwrap().estimates[0].faults);
}

#[test]
fn a_models_form_changes_only_with_the_format() {
    let newest = fs::read(sample("format-2.plan")).unwrap();
    let plan = plan::from_bytes("sample", &newest).unwrap();
    let advice = "raise FORMAT in store/plan.rs, add a sample, and name it here";
    assert!(Sections::of(&plan::to_bytes(&plan)).model == Sections::of(&newest).model, "{advice}");
    // JSON names the fields, so this also notices two that have changed places.
    assert_eq!(
        crc32fast::hash(&serde_json::to_vec(plan.model()).unwrap()),
        1_536_094_664,
        "{advice}"
    );
}

#[test]
fn the_deepest_expressions_survive_a_plan() {
    let (folder, path) = scratch("deep.phca");
    for (open, close) in [("(a and b or ", ")"), ("(a iff b implies a or b and ", ")")] {
        let compiles = |&depth: &usize| {
            let holds = format!("{}a{}", open.repeat(depth), close.repeat(depth));
            fs::write(&path, format!("observe a: bool; observe b: bool; holds {holds};")).unwrap();
            phca(&["compile", &path]).status == Some(0)
        };
        assert!([256, 255, 254, 127, 126, 63].iter().any(compiles));
        phca(&["check", &folder.path().join("deep.plan").display().to_string()]).success();
    }
}

#[test]
fn any_changed_bit_or_missing_end_is_called_damage() {
    let good = camera_plan();
    for place in 0..good.len() {
        let mut changed = good.clone();
        changed[place] ^= 1 << (place % 8);
        for bytes in [&changed[..], &good[..place]] {
            let error = plan::from_bytes("plan", bytes).unwrap_err().to_string();
            assert!(error.contains("damaged"), "{place}: {error}");
        }
    }
    for (name, bytes) in [("empty.plan", &[][..]), ("cut", &good[..3]), ("short", &good[..99])] {
        let (_folder, path) = scratch(name);
        fs::write(&path, bytes).unwrap();
        let error = phca(&["check", &path]).refusal();
        assert!(error.contains(name) && error.contains("damaged"), "{error}");
    }
}

#[test]
fn a_later_format_asks_for_a_later_release() {
    let mut later = Sections::of(&camera_plan());
    later.head[14] = 200;
    let error = plan::from_bytes("plan", &later.bytes()).unwrap_err().to_string();
    assert!(error.contains("format 200, which needs a newer phca"), "{error}");
}

#[test]
fn compile_never_replaces_a_models_text_or_writes_a_bad_model() {
    let (folder, path) = scratch("lamp.phca");
    fs::write(&path, "observe lit: bool;").unwrap();
    assert!(phca(&["compile", &path, "-o", &path]).refusal().contains("overwritten"));
    let error = plan::write(&store::load(&path, None).unwrap(), &path).unwrap_err();
    assert!(error.to_string().contains("model's own text"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "observe lit: bool;");
    fs::write(&path, "var lit: bool;").unwrap();
    assert!(phca(&["compile", &path]).refusal().contains("lamp.phca:1"));
    assert!(!folder.path().join("lamp.plan").exists());
}

#[cfg(unix)]
#[test]
fn looking_for_a_plan_takes_nothing_from_a_pipe() {
    assert!(phca_reading(&["check", "/dev/stdin"], "observe lit: bool;").success().contains("1"));
}

#[test]
fn init_writes_something_to_run_and_replaces_nothing() {
    let (folder, model) = scratch("camera.phca");
    let log = model.replace(".phca", ".csv");
    let init = || command(&["init"]).current_dir(&folder).output().unwrap();
    assert!(
        String::from_utf8(init().stdout).unwrap().contains("phca track camera.phca camera.csv")
    );
    assert_eq!(phca(&["check", &model]).stderr, "");
    let reports = phca(&["track", &model, &log, "--format", "json"]).reports();
    let fault = &reports.last().unwrap().estimates[0].faults[0];
    assert_eq!((&*fault.location, fault.since), ("sensor.Broken", Some(0)));

    fs::write(&log, "mine").unwrap();
    fs::remove_file(&model).unwrap();
    assert_eq!(init().status.code(), Some(2));
    assert_eq!(fs::read_to_string(&log).unwrap(), "mine");
    assert!(!fs::exists(&model).unwrap());
    phca(&["init", &format!("{model}.d/inner")]).success();
    assert!(fs::exists(format!("{model}.d/inner/camera.csv")).unwrap());
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(phca(&["completions", shell]).success().contains("max-work"), "{shell}");
    }
}
