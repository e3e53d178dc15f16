//! The commands as a user runs them: their options, their output and their refusals.

mod common;

use std::io::{BufRead, BufReader, Write};

use common::{Run, case, command, phca, phca_reading, shared};
use phca::{Report, Status};
use serde_json::Value;

const HEADER: &str = "time,order,volts,image\n";

fn camera(name: &str, options: &[&str]) -> Run {
    phca(&[&[name, &case("camera.phca"), &case("camera.csv")], options].concat())
}

fn camera_reading(log: &str, options: &[&str]) -> Run {
    phca_reading(&[&["track", &case("camera.phca"), "-"], options].concat(), log)
}

fn steps(reports: &[Report]) -> Vec<u64> {
    reports.iter().map(|report| report.step).collect()
}

fn lines(json: &str) -> Vec<Value> {
    json.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A folder with these files, and their paths.
fn scratch<const N: usize>(files: [(&str, &str); N]) -> (tempfile::TempDir, [String; N]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = files.map(|(name, text)| {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    (folder, paths)
}

#[test]
fn each_way_of_reporting_picks_its_rows() {
    let reported = |rows| steps(&camera("track", &["--format=json", "--report", rows]).reports());
    assert_eq!(reported("every"), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(reported("changes"), [0, 2, 6]);
    assert_eq!(reported("last"), [6]);
    let healthy = format!("{HEADER}0,,0,pending\n1,,0,pending\n2,,0,pending\n");
    assert_eq!(steps(&camera_reading(&healthy, &["--format=json"]).reports()), [0, 2]);
}

#[test]
fn the_text_of_histories_names_the_faults_their_onsets_and_the_rivals() {
    let text = camera("track", &["--order=history", "--best=3"]).success();
    let last = "\
step 6: 1 fault
  fault    sensor.Broken  since step 0  new
  dropped  battery.Low
  rival    1:192    camera.Broken since step 2 instead of sensor.Broken
  rival    1:19000  also camera.Broken since step 2
";
    assert!(text.starts_with("step 0: no fault\n") && text.ends_with(last), "{text}");
}

#[test]
fn a_proof_is_reported_only_when_it_is_asked_for() {
    let text = camera("track", &["--prove", "--report=last"]).success();
    assert!(text.contains("proven   no history is likelier than the first"), "{text}");
    let last = |option| camera("track", &[option, "--format=json"]).reports().pop().unwrap();
    let (proven, plain) = (last("--prove"), last("--order=history"));
    assert_eq!((proven.proven, proven.upper_bound), (Some(true), proven.estimates[0].log_weight));
    assert_eq!((plain.proven, plain.upper_bound), (None, None));
}

#[test]
fn text_is_coloured_only_when_that_is_wanted() {
    let arguments = ["track", &case("camera.phca"), &case("camera.csv")];
    let forced = command(&arguments).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output();
    assert!(forced.unwrap().stdout.contains(&0x1b));
    assert!(!phca(&arguments).success().contains('\x1b'));
}

#[test]
fn belief_shows_bars_and_alerts() {
    let text = camera("belief", &["--alert", "camera.Broken:25%"]).success();
    assert!(text.contains("alert    camera.Broken has reached 25.0%"), "{text}");
    assert!(text.contains("alert    camera.Broken is back below 25.0%"), "{text}");
    assert!(text.contains("chance   sensor.Broken    99.5% ███████████████████"), "{text}");
}

#[test]
fn reports_carry_the_time_as_it_was_written() {
    let times = |log: String| {
        let json = camera_reading(&log, &["--format=json"]).success();
        lines(&json).iter().map(|line| line["time"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(times(format!("{HEADER}10.5,,0,\n11,,0,\n")), [Value::from(10.5), 11.into()]);
    assert_eq!(times("volts\n0\n".into()), [Value::Null]);
    let dated = format!("{HEADER}2024-03-01T08:00:00Z,turn_on,0,\n2024-03-01T08:00:01Z,,0,\n");
    assert_eq!(times(dated.clone()), ["2024-03-01T08:00:00Z", "2024-03-01T08:00:01Z"]);
    assert!(camera_reading(&dated, &[]).success().contains("since step 0 (2024-03-01T08:00:00Z)"));
}

#[test]
fn an_unexplained_row_is_reported_and_passed() {
    let log = format!("{HEADER}0,,0,pending\n1,,12,pending\n2,,0,pending\n");
    let reports = camera_reading(&log, &["--format=json"]).reports();
    let statuses: Vec<_> = reports.iter().map(|report| report.status).collect();
    assert_eq!(statuses, [Status::Explained, Status::Unexplained, Status::Explained]);
    assert!(camera_reading(&log, &[]).success().contains("conflict in volts (set aside, since"));
}

#[test]
fn reports_before_a_bad_cell_are_kept() {
    let run = camera_reading(&format!("{HEADER}0,,0,\n1,,0,\n2,,0,vlaid\n"), &["--report=every"]);
    assert!(run.stdout.contains("step 1: no fault"), "{run:?}");
    assert!(run.refusal().contains("<stdin>:4"));
}

#[test]
fn a_stuck_model_names_the_step_and_the_line() {
    let model = "component C() { start A; mode A { goto B; } mode B { holds false; } }\n\
                 command go: bool = false;\npart c = C();";
    let (_folder, [model]) = scratch([("stuck.phca", model)]);
    let error = phca_reading(&["track", &model, "-"], "go\n0\n0\n").refusal();
    assert!(["step 1", "<stdin>:3", "stuck.phca:1"].iter().all(|s| error.contains(s)), "{error}");
    assert!(phca(&["simulate", &model]).refusal().contains("stuck at step 1"));
}

#[test]
fn no_command_writes_over_what_it_reads() {
    let texts = [("door.phca", "observe open: bool;"), ("door.csv", "open\n1\n")];
    let (_folder, [model, log]) = scratch(texts);
    for command in ["draw", "analyze", "simulate", "import"] {
        assert!(phca(&[command, &model, "-o", &model]).refusal().contains("overwritten"));
    }
    for command in ["explain", "report", "export"] {
        assert!(phca(&[command, &model, &log, "-o", &log]).refusal().contains("overwritten"));
    }
    phca(&["track", &model, &log]).success();
    assert!(phca(&["draw", &model, "-o", "-"]).success().starts_with("<svg"));
}

#[test]
fn common_slips_get_a_hint() {
    let swapped = phca(&["track", &case("camera.csv"), &case("camera.phca")]).refusal();
    assert!(swapped.contains("the model comes first"), "{swapped}");
    assert!(camera("explain", &["--why-not", "low"]).refusal().contains("`battery.Low`"));
}

#[test]
fn bad_options_and_missing_files_are_refused() {
    for option in ["--best=0", "--keep=0", "--within=0.5", "--within=nan", "--horizon=-1"] {
        assert!(camera("track", &[option]).refusal().contains("invalid value"));
    }
    for alert in ["battery.Low", "battery.Low:2", "battery.Lost:0.5"] {
        assert!(camera("belief", &["--alert", alert]).refusal().contains("battery.Lo"));
    }
    assert!(phca(&["check", "absent.phca"]).refusal().contains("absent.phca"));
    assert!(phca(&["track", &case("camera.phca"), "absent.csv"]).refusal().contains("absent.csv"));
    assert!(phca(&["track", "--help"]).success().contains("--horizon"));
}

#[test]
fn a_live_pipe_is_answered_at_once_and_may_be_closed() {
    let arguments = ["track", &case("camera.phca"), "-", "--format=json", "--report=every"];
    let mut child = command(&arguments).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    input.write_all(HEADER.as_bytes()).unwrap();
    for step in 0..3 {
        writeln!(input, "{step},,0,pending").unwrap();
        assert_eq!(lines(&output.next().unwrap().unwrap())[0]["step"], step);
    }
    drop(output);
    // Only the closed output can end this, since the input stays open.
    (3..).take_while(|step| writeln!(input, "{step},,0,pending").is_ok()).for_each(drop);
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

#[test]
fn each_keeps_the_order_given_and_survives_a_bad_log() {
    let long = HEADER.to_string() + &(0..600).map(|t| format!("{t},,0,\n")).collect::<String>();
    let (_folder, [long, bad]) = scratch([("long.csv", &long), ("bad.csv", "volts\nmuch\n")]);
    let (model, short) = (case("camera.phca"), case("camera.csv"));
    let run = |jobs| {
        let options = ["--each", "--format=json", "--report=every", "--jobs", jobs];
        phca(&[&["track", &model, &long, &short, &bad, &long, &short], &options[..]].concat())
    };
    let (alone, together) = (run("1"), run("3"));
    assert!(alone.stdout == together.stdout && alone.stderr == together.stderr);
    let mut logs: Vec<_> = lines(&alone.stdout).iter().map(|line| line["log"].clone()).collect();
    assert_eq!(logs.len(), 2 * 607);
    logs.dedup();
    assert_eq!(logs, [&*long, &short, &long, &short]);
    assert!(together.refusal().contains("bad.csv:2"));
}

#[test]
fn several_logs_are_merged_by_time() {
    let orders = "time,order\n1,turn_on\n3,take_picture\n";
    let readings = "time,volts,image\n0,0,pending\n1,0,pending\n2,0,pending\n3,0,pending\n\
                    4,0,pending\n5,0,pending\n6,0,valid\n";
    let (_folder, [orders, readings]) = scratch([("a.csv", orders), ("b.csv", readings)]);
    let merged = phca(&["track", &case("camera.phca"), &orders, &readings]).success();
    assert_eq!(merged, camera("track", &[]).success());
}

#[test]
fn check_gives_the_size_and_the_warnings() {
    let json = phca(&["check", &case("camera.phca"), "--horizon=6", "--format=json"]).success();
    let summary = &lines(&json)[0];
    assert_eq!([&summary["parts"], &summary["faults"], &summary["window"]["horizon"]], [3, 3, 6]);
    let model = "component C() { start A; mode A; mode Lost; }\npart c = C();";
    let (_folder, [model]) = scratch([("lost.phca", model)]);
    let run = phca(&["check", &model]);
    assert!(run.stderr.contains("warning") && run.stderr.contains("Lost"), "{run:?}");
    assert!(run.success().contains("method"));
}

#[test]
fn a_simulation_is_repeatable_and_its_fault_is_found() {
    let (_folder, [orders, truth]) = scratch([
        ("orders.csv", "time,order\n0,turn_on\n1,\n2,\n3,take_picture\n"),
        ("truth.csv", ""),
    ]);
    let model = case("camera.phca");
    let simulate = |options: &[&str]| phca(&[&["simulate", &model], options].concat());
    assert_eq!(simulate(&["--seed=7"]).success(), simulate(&["--seed=7"]).success());
    assert_ne!(simulate(&["--seed=7"]).success(), simulate(&["--seed=8"]).success());
    assert_eq!(simulate(&["--commands", &orders]).success().lines().count(), 1 + 4);

    let fault = ["--inject=sensor.Broken@2", "--no-random-faults", "--truth", &truth];
    let log = simulate(&[&["--commands", &orders, "--steps=7"], &fault[..]].concat()).success();
    let last = camera_reading(&log, &["--order=history", "--format=json"]).reports().pop().unwrap();
    let fault = &last.estimates[0].faults[0];
    assert_eq!((fault.location.as_str(), fault.since), ("sensor.Broken", Some(2)));
    let truth = read_truth(truth.as_ref());
    assert_eq!(truth[2].2, "sensor.Broken");
    assert!((truth[6].1 - last.estimates[0].log_weight.unwrap()).abs() < 1e-6);

    assert!(simulate(&["--inject=sensor.Brokn@2"]).refusal().contains("`sensor.Broken`"));
    assert!(simulate(&["--inject=sensor.Broken@100"]).refusal().contains("--steps"));
    assert!(simulate(&["--commands", &orders, "-o", &orders]).refusal().contains("overwritten"));
    let never = simulate(&["--command-rate=0", "--inject=camera.Broken@5"]);
    assert!(never.stderr.contains("never began"), "{never:?}");
}

/// Each step, its log weight and its new faults.
fn read_truth(path: &std::path::Path) -> Vec<(u64, f64, String)> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn no_workload_loses_its_truth() {
    let power = ["power-30", "power-150", "power-150-noisy", "power-1000"];
    for name in power.into_iter().chain(["imaging-60", "imaging-300"]) {
        let file = |extension| shared(&format!("workloads/{name}.{extension}"));
        let truth = read_truth(&file("truth.csv"));
        let [model, log] = [file("phca"), file("csv")].map(|path| path.display().to_string());
        for option in ["--order=history", "--horizon=10"] {
            let arguments = ["track", &model, &log, option, "--format=json", "--report=every"];
            let reports = phca(&arguments).reports();
            assert_eq!(reports.len(), truth.len());
            for (report, (step, weight, _)) in reports.iter().zip(&truth) {
                let leader = report.estimates[0].log_weight.unwrap();
                assert!(
                    leader > weight - 2e-6,
                    "{name} {option}, step {step}: {leader} < {weight}"
                );
                assert_eq!(report.status, Status::Explained);
            }
        }
    }
}
