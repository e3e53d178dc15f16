//! Livingstone 2's models and scripts, through the command line.

#[path = "../common/mod.rs"]
mod common;

use std::fs;
use std::path::Path;

use common::{Run, phca, phca_reading, shared};
use phca::recovery::Recovery;
use phca::{Fault, Report, Status};

fn file(name: &str) -> String {
    format!("{}/tests/livingstone/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn run(model: &str, script: &str) -> Run {
    phca_reading(&["livingstone", model, "--format", "json"], script)
}

/// Each estimate as its rank and its faults with their onsets.
fn outline(report: &Report) -> Vec<String> {
    let fault = |fault: &Fault| format!(" {}@{}", fault.location, fault.since.unwrap());
    let estimates = report.estimates.iter();
    estimates
        .map(|e| format!("{}{}", e.rank.unwrap(), e.faults.iter().map(fault).collect::<String>()))
        .collect()
}

fn imported(model: &str, folder: &Path) -> String {
    let path = folder.join("imported.phca").display().to_string();
    phca(&["import", model, "--output", &path]).success();
    path
}

#[test]
fn a_script_gives_a_report_for_each_fc_and_lists_what_was_repaired() {
    let run = phca(&["livingstone", &file("lamp.xmpl"), &file("lamp.scr"), "--format", "json"]);
    assert_eq!(run.stderr, "");
    let [dark, lit] = &run.reports()[..] else { panic!("two reports are due") };
    assert_eq!(outline(dark)[..2], ["2 rig.feed.breaker.tripped@0", "3 rig.lamp.fault@0"]);
    assert_eq!(dark.estimates.len(), 3, "the .params file asks for three");
    assert_eq!((lit.step, lit.exact, outline(lit)[0].as_str()), (3, true, "2"));
    let cleared = lit.estimates[0].cleared.iter().map(|f| (&*f.location, f.since, f.until));
    assert_eq!(cleared.collect::<Vec<_>>(), [("rig.feed.breaker.tripped", Some(0), Some(2))]);
}

#[test]
fn a_bare_progress_ignores_guards_but_no_command_does_not() {
    let script = "progress rig.feed.breaker.in=on\nassign rig.lamp.lit=true\nprogress\nfc
        progress rig.feed.breaker.in=noCommand\nfc";
    let reports = run(&file("lamp.xmpl"), script).reports();
    let latches: Vec<_> = reports.iter().map(|report| &report.estimates[0].marking[2]).collect();
    assert_eq!(latches, ["rig.latch.start", "rig.latch.end"]);
}

#[test]
fn lines_that_l2_passes_over_get_a_warning_with_their_number() {
    let script = "assign rig.gone=true rig.lamp.lit=true\nprogress rig.feed.breaker.in=up\nfc
        assign rig.lamp.lit=true rig.alarm=unknown\nassign rig.lamp.power=true\nfly\nfc
        unassign rig.lamp.lit\nfc\nquit\nfc";
    let run = run(&file("lamp.xmpl"), script);
    let lines: Vec<_> = run.stderr.lines().map(|line| line.split(':').nth(2).unwrap()).collect();
    assert_eq!(lines, ["1", "2", "4", "5", "6"], "{}", run.stderr);
    let leaders: Vec<_> =
        run.reports().iter().map(|report| (report.step, outline(report).remove(0))).collect();
    assert_eq!(
        leaders,
        [(0, "0".into()), (0, "5 rig.feed.breaker.welded@0".into()), (0, "0".into())]
    );
}

#[test]
fn contradictory_readings_are_set_aside_and_the_state_is_kept() {
    let script = "assign rig.lamp.lit=true rig.alarm=true\nfc\nprogress\nunassign rig.lamp.lit\nfc";
    let run = run(&file("lamp.xmpl"), script);
    assert!(run.stderr.contains(":3: nothing explains step 0"), "{}", run.stderr);
    let reports = run.reports();
    assert_eq!((reports[0].status, reports[0].conflict.len()), (Status::Unexplained, 1));
    assert_eq!((reports[1].status, reports[1].estimates[0].marking.len()), (Status::Explained, 3));
}

#[test]
fn a_checkpoint_brings_back_the_step_and_the_readings() {
    let script = "fc\nckpt before\nassign rig.lamp.lit=true\nprogress\nfc\nrestore before\nfc";
    let reports = run(&file("lamp.xmpl"), script).reports();
    assert_ne!(reports[0], reports[1]);
    assert_eq!(reports[0], reports[2]);
}

#[test]
fn questions_are_answered_beside_the_reports() {
    let script = "progress rig.feed.breaker.in=on\nassign rig.lamp.lit=true\ntimes rig.feed.breaker.mode\nvalues lamp";
    let run = run(&file("lamp.xmpl"), script);
    let expected = [
        "step 0: rig.feed.breaker.off",
        "step 1: rig.feed.breaker.on",
        "rig.lamp.mode=nominal",
        "rig.lamp.lit=true",
    ];
    assert_eq!(run.stderr.lines().collect::<Vec<_>>(), expected);
    assert_eq!(run.success(), "");
}

#[test]
fn l2_files_are_read_with_or_without_their_names() {
    let named =
        run(&file("valve.l2"), "progress rig.valve.order=open\nassign rig.valve.flow=none\nfc");
    assert_eq!(outline(&named.reports()[0]), ["3 rig.valve.stuck@0"]);
    let numbered = run(&file("valve.l2s"), "progress 1=1\nassign 2=0\nfc");
    assert_eq!(outline(&numbered.reports()[0]), ["3 v0_mode.2@0"]);
}

#[test]
fn the_imported_text_gives_the_same_answers() {
    let folder = tempfile::tempdir().unwrap();
    let lamp =
        fs::read_to_string(file("lamp.scr")).unwrap() + "progress\nassign rig.alarm=true\nfc";
    for (model, script) in
        [("lamp.xmpl", lamp.as_str()), ("valve.l2s", "progress 1=1\nassign 2=0\nfc")]
    {
        let reports = |model: &str| {
            phca_reading(&["livingstone", model, "--best", "9", "--format", "json"], script)
                .reports()
        };
        assert_eq!(reports(&file(model)), reports(&imported(&file(model), folder.path())));
    }
}

#[test]
fn track_takes_an_xmpl_model_and_lists_what_was_repaired() {
    let log = "rig.feed.breaker.in,rig.lamp.lit\non,false\nreset,false\non,false\n,true\n";
    let run = phca_reading(&["track", &file("lamp.xmpl"), "-", "--format", "json"], log);
    let leader = run.reports().pop().unwrap().estimates.remove(0);
    assert_eq!((leader.rank, leader.faults.len()), (Some(2), 0));
    assert_eq!(leader.cleared[0].location, "rig.feed.breaker.tripped");
}

#[test]
fn a_bad_model_is_refused_with_its_line_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (name, good, bad, place, cause) in [
        ("lamp.xmpl", "lit=power", "lit=powr", "lamp.xmpl:34", "unknown value or variable `powr`"),
        ("lamp.xmpl", "lit=power", "lit=mode", "lamp.xmpl:34", "different types"),
        ("lamp.xmpl", "2.5e-5", "7", "lamp.xmpl:23", "not a probability"),
        ("lamp.xmpl", "</componentinstance>", "", "lamp.xmpl:54", "not well-formed"),
        ("valve.l2", "rig.valve 5", "rig.valve 6", "valve.l2:28", "there is no proposition 6"),
        ("valve.l2", "initial\n1", "initial\n2", "valve.l2:", "ends early"),
    ] {
        let path = folder.path().join(name).display().to_string();
        fs::write(&path, fs::read_to_string(file(name)).unwrap().replace(good, bad)).unwrap();
        let error = phca(&["import", &path]).refusal();
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
}

#[test]
fn no_damage_to_a_model_causes_a_panic() {
    for name in ["lamp.xmpl", "valve.l2"] {
        let text = fs::read_to_string(file(name)).unwrap();
        let mut refused = 0;
        for at in 0..text.len() {
            for text in [text[..at].to_string(), format!("{}1{}", &text[..at], &text[at + 1..])] {
                let source = phca::model::Source { name: name.into(), text };
                refused += usize::from(phca::livingstone::import(vec![source]).is_err());
            }
        }
        assert!(refused > text.len());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn nasas_scripts_run_and_agree_with_the_imported_text() {
    let folder = tempfile::tempdir().unwrap();
    for (model, scripts) in [
        ("pitex/pitex.xmpl", "pitex/scenarios"),
        ("regression/cb/cb.xmpl", "regression/cb"),
        ("regression/cb/cb.l2s", "regression/cb"),
        ("regression/x37/x37V1p6.l2", "regression/x37"),
        ("regression/misc/AngleSensor.l2", "regression/misc"),
    ] {
        let model = shared("livingstone").join(model).display().to_string();
        let text = imported(&model, folder.path());
        for entry in fs::read_dir(shared("livingstone").join(scripts)).unwrap() {
            let script = entry.unwrap().path().display().to_string();
            if !script.ends_with(".scr") || script.ends_with("l2s.scr") != model.ends_with("l2s") {
                continue;
            }
            let reports = |model: &str| {
                phca(&["livingstone", model, &script, "--best", "10", "--format", "json"]).reports()
            };
            let (direct, written) = (reports(&model), reports(&text));
            let asked = fs::read_to_string(&script)
                .unwrap()
                .lines()
                .filter(|line| line.trim() == "fc")
                .count();
            assert_eq!(direct.len(), asked, "{script}");
            assert!(direct == written, "{script}");
        }
    }
}

#[test]
fn plan_steps_asks_for_commands_and_blames_nothing() {
    let goal = "assign rig.lamp.lit=false\nplan-steps 2\nassign rig.lamp.lit=true\nfc";
    let answer: Recovery = serde_json::from_str(&run(&file("lamp"), goal).success()).unwrap();
    assert!(answer.optimal && answer.first_step == 0);
    assert_eq!(answer.steps, [[("rig.feed.breaker.in".into(), "on".into())].into()]);
    assert!(run(&file("lamp"), "plan-steps 1\nprogress").refusal().contains("input:2"));
}

#[test]
fn commands_that_change_the_flow_are_done_or_stop_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    fs::write(path("inner.scr"), "progress\nbye\nprogress").unwrap();
    fs::write(path("outer.scr"), "propagate\nload-scenario inner.scr\nfc\nrestart\nfc").unwrap();
    let nested = phca(&["livingstone", &file("lamp"), &path("outer.scr"), "--format", "json"]);
    assert_eq!(nested.stderr, "");
    assert_eq!(nested.reports().iter().map(|report| report.step).collect::<Vec<_>>(), [1, 0]);

    fs::write(path("loop.scr"), "load-scenario loop.scr").unwrap();
    assert!(phca(&["livingstone", &file("lamp"), &path("loop.scr")]).refusal().contains("32 deep"));
    for line in ["assign-mode rig.lamp.mode=fault", "load-scenario gone.scr", "remove 3"] {
        assert!(run(&file("lamp"), &format!("\n{line}\nfc")).refusal().contains("input:2"));
    }
    let script = "progress rig.feed.breaker.in=on\nassign rig.lamp.lit=false\nfc\ninstall 1\nvalues lamp.mode";
    assert_eq!(run(&file("lamp"), script).stderr.trim(), "rig.lamp.mode=fault");
}

#[test]
fn initial_readings_are_held_and_survive_an_import() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("lamp.xmpl").display().to_string();
    for name in ["lamp.xmpl", "lamp.hrn"] {
        fs::copy(file(name), folder.path().join(name)).unwrap();
    }
    let initial = fs::read_to_string(file("lamp.ini")).unwrap();
    let initial = initial.replacen("<assign", r#"<assign eq="rig.lamp.lit=true"/><assign"#, 1);
    fs::write(folder.path().join("lamp.ini"), initial).unwrap();
    for model in [&model, &imported(&model, folder.path())] {
        let reports = run(model, "fc\nunassign rig.lamp.lit\nfc").reports();
        assert_eq!(outline(&reports[0])[0], "5 rig.feed.breaker.welded@0");
        assert_eq!(outline(&reports[1])[0], "0");
    }
    fs::write(&model, r#"<xmpl><componentInstance><type name="t" members="a b"/>"#).unwrap();
    assert!(run(&model, "").refusal().contains("older dialect"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_recovery_scripts_cost_what_they_do_in_l2() {
    let model = shared("livingstone/regression/cb/cb.xmpl").display().to_string();
    let script = |name| {
        fs::read_to_string(shared(&format!("livingstone/recovery/recover-{name}-on-1-step.scr")))
    };
    let all: String =
        (1..=8).map(|led| format!("assign cbAndLed.led{led}.ledState=on\n")).collect();
    let all = Ok(format!("plan-steps 2\n{all}fc"));
    for (script, cost) in [(script("led8"), 4.0), (script("led178"), 8.0), (all, 15.0)] {
        let answer: Recovery =
            serde_json::from_str(&run(&model, &script.unwrap()).success()).unwrap();
        assert_eq!((answer.cost, answer.optimal), (cost, true));
    }
}
