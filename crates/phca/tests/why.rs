//! Explanations, design-time analysis, modelling traps and pictures.

mod common;

use std::fs;

use common::{case, phca, phca_reading, shared};
use phca::analysis::{self, Basis, Detection, Explanation, Healthy, Recording, Standing};
use phca::model::SignalKind;
use phca::telemetry::{Log, LogSource};
use phca::{Estimator, Plan, Report, Row, TrackOptions, Tracker, picture};

fn compile(text: &str) -> Plan {
    Plan::compile(phca::language::parse("test.phca", text).unwrap()).unwrap()
}

fn rows(plan: &Plan, text: &str) -> Vec<Row> {
    let source = LogSource::new("test.csv", text.as_bytes());
    let mut log = Log::open(plan.model(), vec![source], &Default::default()).unwrap();
    let mut row = Row::new(plan.model());
    std::iter::from_fn(|| log.read(&mut row).unwrap().then(|| row.clone())).collect()
}

fn load(name: &str) -> (Plan, Vec<Row>) {
    let read = |extension| fs::read_to_string(case(&format!("{name}.{extension}"))).unwrap();
    let plan = compile(&read("phca"));
    let rows = rows(&plan, &read("csv"));
    (plan, rows)
}

fn record(plan: &Plan, rows: &[Row]) -> Recording {
    let mut recording = Recording::new(plan.model(), "test.csv");
    rows.iter().for_each(|row| recording.push(row, ""));
    recording
}

fn explain(plan: &Plan, rows: &[Row], why_not: Option<&str>) -> Explanation {
    analysis::explain(plan, &record(plan, rows), &TrackOptions::histories(), why_not).unwrap()
}

/// The last report, with every reading emptied that `is_kept` does not keep.
fn track(plan: &Plan, rows: &[Row], is_kept: impl Fn(usize, &str) -> bool) -> Report {
    let options =
        TrackOptions { best: Some(1000), horizon: Some(rows.len()), ..Default::default() };
    let mut tracker = Tracker::new(plan, options).unwrap();
    for (step, mut row) in rows.iter().cloned().enumerate() {
        for (id, signal) in plan.model().signals.iter().enumerate() {
            if matches!(signal.kind, SignalKind::Reading { .. }) && !is_kept(step, &signal.name) {
                row.set(id, None);
            }
        }
        tracker.step(&row).unwrap();
    }
    tracker.report()
}

fn cells(readings: &[analysis::Reading]) -> Vec<(usize, &str)> {
    readings.iter().map(|reading| (reading.step, &*reading.signal)).collect()
}

#[test]
fn the_valid_image_clears_the_battery() {
    let (plan, rows) = load("camera");
    let explanation = explain(&plan, &rows, Some("battery.Low"));
    let (why_not, evidence) = (explanation.why_not.unwrap(), &explanation.evidence[0]);
    assert_eq!((why_not.standing, why_not.fewest), (Standing::WouldLead, true));
    assert_eq!(cells(&why_not.readings), [(6, "image")]);
    assert_eq!((evidence.healthy, evidence.fewest), (Healthy::RuledOut, true));
    assert_eq!(cells(&evidence.readings), [(2, "volts")]);
    assert_eq!(evidence.readings[0].expected, ["nominal"]);
    let mut places: Vec<_> = evidence.sources.iter().map(|source| &source.place[10..]).collect();
    places.sort_unstable();
    assert_eq!(places, ["16", "20", "38", "8"]);
}

#[test]
fn the_readings_add_up_to_the_diagnosis() {
    let mut weighed = 0;
    for name in (1..=21).map(|number| format!("random-{number:02}")).chain(["camera".into()]) {
        let (plan, rows) = load(&name);
        let mut tracker = Tracker::new(&plan, TrackOptions::default()).unwrap();
        rows.iter().for_each(|row| _ = tracker.step(row).unwrap());
        let found =
            analysis::explain(&plan, &record(&plan, &rows), &Default::default(), None).unwrap();
        assert_eq!(found.findings, tracker.report().findings, "{name}");
        for evidence in found.evidence.iter().filter(|one| one.fault.until.is_none()) {
            let odds = evidence.odds.unwrap();
            let moves: Vec<f64> =
                evidence.readings.iter().map(|one| one.log_odds.unwrap()).collect();
            assert!(moves.is_sorted_by(|a, b| a.abs() >= b.abs()), "{name}: {evidence}");
            let sum = odds.before + moves.iter().sum::<f64>() + odds.rest;
            let claimed = evidence.fault.probability.unwrap();
            assert!((1.0 / (1.0 + (-sum).exp()) - claimed).abs() < 1e-6, "{name}: {evidence}");
            weighed += moves.len();
        }
    }
    assert!(weighed > 2);
}

#[test]
fn context_is_no_symptom_and_a_rival_has_odds() {
    let (plan, rows) = load("camera");
    let found =
        analysis::explain(&plan, &record(&plan, &rows), &Default::default(), Some("battery.Low"))
            .unwrap();
    let (evidence, why_not) = (&found.evidence[0], found.why_not.as_ref().unwrap());
    let with = |role| {
        let own = evidence.readings.iter().filter(|one| one.role == Some(role));
        own.map(|one| (one.step, &*one.signal)).next()
    };
    assert_eq!(with(analysis::Role::Symptom), Some((2, "volts")), "{found}");
    assert_eq!(with(analysis::Role::Context), Some((6, "image")), "{found}");
    // The sensor starts broken once in a hundred, and little is left unlisted.
    let odds = evidence.odds.unwrap();
    assert!((odds.before + 99f64.ln()).abs() < 1e-6 && odds.rest.abs() < 0.2, "{found}");
    assert_eq!(cells(&why_not.weighed[..1]), [(6, "image")]);
    assert!(why_not.odds.unwrap().probability < 1e-4, "{found}");
}

#[test]
fn an_account_from_deep_in_a_long_log_has_the_filters_own_odds() {
    let plan = compile(&format!("{CHAIN} observe hot: bool noise 0.01;"));
    let rows = rows(&plan, &format!("hot\n{}{}", "1\n".repeat(333), "0\n".repeat(60)));
    let found = analysis::explain(&plan, &record(&plan, &rows), &Default::default(), None).unwrap();
    let evidence = &found.evidence[0];
    let fault = plan.model().location(&evidence.fault.location).unwrap();
    let mut tracker = Tracker::new(&plan, TrackOptions::default()).unwrap();
    let log_odds = |mut tracker: Tracker, row: &Row| {
        tracker.step(row).unwrap();
        (tracker.chance(fault) / (1.0 - tracker.chance(fault))).ln()
    };
    assert!(evidence.readings.len() > 3 && evidence.from_step > 300, "{evidence}");
    for (step, row) in rows.iter().enumerate() {
        for reading in evidence.readings.iter().filter(|one| one.step == step) {
            let unread = log_odds(tracker.clone(), &Row::new(plan.model()));
            let moved = log_odds(tracker.clone(), row) - unread;
            assert!((reading.log_odds.unwrap() - moved).abs() < 1e-6, "{step}: {evidence}");
        }
        tracker.step(row).unwrap();
    }
}

#[test]
fn the_text_marks_bounds_the_library_and_arguments() {
    let plan = compile(
        "import std.relay; command order: RelayOrder = none; observe power: bool;
         part relay = Relay(true, order, power);",
    );
    let recording = record(&plan, &rows(&plan, "order,power\nclose,0\n,0\n"));
    let text = analysis::explain(&plan, &recording, &Default::default(), Some("relay.StuckOpen"));
    let text = text.unwrap().to_string();
    for wanted in [
        "Why not relay.StuckOpen? It already leads, or ties for the lead, with a probability of 100%.\n\n",
        "× >",
        "> 1e12:1  the odds at step 1: 100%",
        "    std.relay:",
        "is given as true",
    ] {
        assert!(text.contains(wanted), "{wanted} is not in {text}");
    }
}

#[test]
fn close_rivals_get_a_command_and_a_measurement() {
    let (plan, rows) = load("camera");
    let separators = explain(&plan, &rows[..3], None).separators;
    assert_eq!(separators[0].command, Some(("order".into(), "take_picture".into())));
    assert_eq!((&*separators[0].read, separators[0].step), ("image", 6));
    assert_eq!((&*separators[1].read, separators[1].observed), ("bus", false));
}

#[test]
fn the_tracker_bears_out_explanations_of_random_models() {
    let (mut ruled_out, mut overturned) = (0, 0);
    for number in 1..=21 {
        let (plan, rows) = load(&format!("random-{number:02}"));
        let explanation = explain(&plan, &rows, None);
        for evidence in explanation.evidence.iter().filter(|one| one.healthy == Healthy::RuledOut) {
            let kept = cells(&evidence.readings);
            let report = track(&plan, &rows, |step, name| kept.contains(&(step, name)));
            let is_healthy = |one: &phca::Estimate| one.faults.is_empty() && one.cleared.is_empty();
            assert!(!report.estimates.iter().any(is_healthy), "{number}: {evidence}");
            ruled_out += 1;
        }
        let rows = &rows[..3];
        for fault in plan.model().locations.iter().filter(|location| location.fault).take(1) {
            let answer = explain(&plan, rows, Some(&fault.name)).why_not.unwrap();
            let dropped = cells(&answer.readings);
            let leads = |dropped: &[(usize, &str)]| {
                let all =
                    track(&plan, rows, |step, name| !dropped.contains(&(step, name))).estimates;
                let least = all[0].log_weight.map(|weight| weight - 1e-9);
                let tied = all.iter().filter(|one| one.log_weight >= least);
                tied.flat_map(|one| &one.faults).any(|own| own.location == fault.name)
            };
            assert_eq!(leads(&[]), answer.standing == Standing::Leads, "{number}: {answer}");
            if answer.standing == Standing::WouldLead {
                assert!(leads(&dropped), "{number}: {answer}");
                assert!(!answer.fewest || !leads(&dropped[1..]), "{number}: {answer}");
                overturned += 1;
            }
        }
    }
    assert!(ruled_out >= 2 && overturned >= 1, "{ruled_out} {overturned}");
}

const CHAIN: &str = "
    component Link(feed: bool, out live: bool) {
      start Good; mode Good { holds live == feed; goto Cut @ 1e-6; } fault Cut { holds not live; }
    }
    component Heater(feed: bool, out hot: bool) {
      start Hot;
      mode Hot { holds hot; when not feed goto Cooling; }
      mode Cooling { holds hot; goto Cold; }
      mode Cold { holds not hot; when feed goto Hot; }
    }
    command on: bool = true;
    var middle: bool; var feed: bool; var spare: bool;
    part first = Link(on, middle); part second = Link(middle, feed); part idle = Link(on, spare);
    part heater = Heater(feed, hot);";

#[test]
fn noisy_evidence_is_gathered_until_it_outweighs_the_fault() {
    let plan = compile(&format!("{CHAIN} observe hot: bool noise 0.01;"));
    let log = format!("hot\n{}0\n{}{}", "1\n".repeat(200), "1\n".repeat(99), "0\n".repeat(20));
    let evidence = &explain(&plan, &rows(&plan, &log), None).evidence[0];
    // Each reading costs a healthy run 4.6, and the fault costs 13.8.
    assert_eq!(evidence.healthy, Healthy::Unlikely);
    assert_eq!(cells(&evidence.readings), [300, 301, 302, 303].map(|step| (step, "hot")));
}

#[test]
fn two_readings_may_be_needed_together() {
    let plan = compile(
        "component Coin(out side: bool) {}
         component Copy(side: bool, out seen: bool) {
           start Good; mode Good { holds seen == side; goto Loose @ 0.01; } fault Loose;
         }
         observe side: bool; observe seen: bool;
         part coin = Coin(side); part copy = Copy(side, seen);",
    );
    let evidence =
        &explain(&plan, &rows(&plan, "side,seen\n1,1\n0,0\n0,1\n1,0\n"), None).evidence[0];
    assert_eq!(
        (cells(&evidence.readings), evidence.fewest),
        (vec![(2, "side"), (2, "seen")], true)
    );
}

#[test]
fn analysis_finds_delays_twins_and_the_sensors_to_add() {
    let plan = compile(&format!("{CHAIN} observe hot: bool;"));
    let found = analysis::analyze(&plan, &Default::default());
    let [first, _, idle] = &found.faults[..] else { panic!("{found}") };
    assert_eq!((first.detection, first.basis), (Detection::Detectable, Basis::Proven));
    assert!(first.delay.unwrap()[1] >= 2, "the heater takes two steps to cool: {found}");
    assert_eq!((idle.detection, idle.basis), (Detection::Undetectable, Basis::Proven));
    let [group] = &found.indistinguishable[..] else { panic!("{found}") };
    assert_eq!(
        (group.faults.join(" "), group.basis),
        ("first.Cut second.Cut".into(), Basis::Proven)
    );
    let sensors: Vec<_> = found.sensors.iter().map(|sensor| &*sensor.variable).collect();
    assert_eq!(sensors, ["spare", "middle"]);

    let watched = CHAIN.replace("var middle", "observe middle");
    let found =
        analysis::analyze(&compile(&format!("{watched} observe hot: bool;")), &Default::default());
    assert_eq!(found.indistinguishable, []);
}

#[test]
fn a_fault_that_predicts_nothing_can_be_detected() {
    let found = analysis::analyze(&load("trap-long-healthy").0, &Default::default());
    assert_eq!(found.faults[0].detection, Detection::Detectable);
}

/// Each trap's message and hint.
fn traps(text: &str) -> Vec<String> {
    let found = analysis::find_traps(&compile(text));
    found.into_iter().map(|one| format!("{}\n{}", one.message, one.hint.unwrap())).collect()
}

#[track_caller]
fn assert_trap(bad: &str, (from, to): (&str, &str), words: &[&str]) {
    let [found] = &traps(bad)[..] else { panic!("{:?}", traps(bad)) };
    words.iter().for_each(|word| assert!(found.contains(word), "{word} is not in {found}"));
    assert_eq!(traps(&bad.replace(from, to)), [""; 0]);
}

#[test]
fn finds_a_state_that_no_valuation_fits() {
    let text = "component Pump(go: bool, out flow: bool) {
        start Off;
        holds go implies flow;
        mode Off { when go goto Priming; }
        mode Priming { holds not flow; goto Off; }
    }
    command go: bool = false; observe flow: bool; part pump = Pump(go, flow);";
    let words = ["no valuation fits", "step 1: in pump.Priming; send go = true"];
    assert_trap(text, ("go implies", "go and Off implies"), &words);
}

#[test]
fn finds_a_shadowed_fault_rule() {
    let (bad, good) =
        ("when go goto B; goto Broken @ 1e-9;", "goto Broken @ 1e-9; when go goto B;");
    let text = format!(
        "component C(go: bool) {{ start A; mode A {{ {bad} }} mode B; fault Broken; }}
         command go: bool = false; part c = C(go);"
    );
    assert_trap(&text, (bad, good), &["shadowed", "step 0: in c.A; send go = true"]);
}

#[test]
fn finds_a_thread_that_outlives_a_fault() {
    let text = "component C() {
        start On;
        mode On { start Work, Beat; mode Work { goto Dead @ 1e-9; } mode Beat; }
        fault Dead;
    }
    part c = C();";
    let fix = ("mode Work { goto Dead @ 1e-9; }", "goto Dead @ 1e-9; mode Work;");
    assert_trap(text, fix, &["`c.On.Beat` running", "step 1: in c.On.Beat, c.Dead"]);
}

#[test]
fn says_when_a_fault_overtakes_healthy() {
    let text = fs::read_to_string(case("trap-long-healthy.phca")).unwrap();
    let text = format!("scoring consistency; {text}");
    assert_trap(&text, ("scoring consistency;", ""), &["`lamp.Unknown`", "about 460 rows"]);
    let (plan, rows) = (compile(&text), load("trap-long-healthy").1);
    let leader = |count: usize| track(&plan, &rows[..count], |_, _| true).estimates[0].faults.len();
    assert_eq!((leader(450), leader(470)), (0, 1));
}

#[test]
fn every_small_case_can_be_drawn_reported_analysed_and_checked() {
    let names = (1..=21).map(|number| format!("random-{number:02}"));
    for name in names.chain(["two-switches".into(), "trap-masked-output".into()]) {
        let (plan, rows) = load(&name);
        let svg = picture::draw(&plan, &Default::default()).unwrap();
        for location in plan.model().locations.iter().filter(|one| one.parent.is_some()) {
            assert!(svg.contains(&format!(">{}<", location.name.rsplit('.').next().unwrap())));
        }
        assert!(picture::draw(&plan, &picture::View::Decomposition(2)).unwrap().contains("width"));
        let page = picture::report(&plan, &record(&plan, &rows), &Default::default()).unwrap();
        assert!(page.contains(&format!("\"rows\":{}", rows.len())));
        let options = analysis::AnalysisOptions { samples: Some(2), ..Default::default() };
        let faults = plan.model().locations.iter().filter(|location| location.fault);
        assert_eq!(analysis::analyze(&plan, &options).faults.len(), faults.count());
        assert!(analysis::find_traps(&plan).iter().all(|one| one.message.contains("is vague")
            || one.hint.as_ref().unwrap().contains("example run")));
    }
}

#[test]
fn the_commands_write_text_json_and_files() {
    let (model, log, folder) =
        (case("camera.phca"), case("camera.csv"), tempfile::tempdir().unwrap());
    let text = phca(&["explain", &model, &log, "--why-not", "battery.Low"]).success();
    assert!(text.contains("step 6: image = valid, where pending was expected"), "{text}");
    let json = |arguments: &[&str]| -> serde_json::Value {
        serde_json::from_str(&phca(&[arguments, &["--format", "json"]].concat()).success()).unwrap()
    };
    assert_eq!(
        json(&["explain", &model, &log, "--order=history"])["evidence"][0]["readings"][0]["signal"],
        "volts"
    );
    assert_eq!(json(&["analyze", &model])["faults"][0]["detection"], "detectable");
    let drifting = json(&["check", &case("trap-long-healthy.phca"), "--scoring", "consistency"]);
    assert!(drifting["warnings"][0]["message"].as_str().unwrap().contains("overtakes"));
    let path = folder.path().join("camera.svg").display().to_string();
    assert_eq!(phca(&["draw", &model, "--output", &path]).success(), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), phca(&["draw", &model]).success());
    let page =
        phca_reading(&["report", &model, "-"], "time,volts,<b>\n</script><i>,0,1\n").success();
    assert!(!page.contains("<i>") && page.contains("\\u003ci>"));
    assert!(
        phca(&["explain", &model, &log, "--why-not", "battery.Lo"])
            .refusal()
            .contains("`battery.Low`")
    );
    assert!(phca(&["draw", &model, "--component", "Camra"]).refusal().contains("`Camera`"));
    assert!(phca_reading(&["report", &model, "-"], "volts\n0\nlots\n").refusal().contains(":3"));
}

#[test]
#[ignore = "needs ../shared"]
fn large_models_are_explained_analysed_and_checked() {
    let path = |name: &str| shared(name).display().to_string();
    let (model, log) = (path("workloads/power-150.phca"), path("workloads/power-150.csv"));
    let text = phca(&["explain", &model, &log]).success();
    assert!(text.contains("step 1180: voltmeter13_out = dead, where live was expected"), "{text}");
    assert!(
        phca(&["analyze", &model]).success().contains("proven   battery0.Flat, breaker1.Tripped")
    );
    let (imaging, run) = (path("workloads/imaging-60.phca"), path("workloads/imaging-60.csv"));
    let text = phca(&["explain", &imaging, &run]).success();
    assert!(text.contains("imager3.Dark") && !text.contains("No small set"), "{text}");
    let pitex = phca(&["analyze", &path("livingstone/pitex/pitex.xmpl")]).success();
    assert!(pitex.contains("of 92 faults") && !pitex.contains("Not examined"), "{pitex}");
    for name in ["workloads/power-1000.phca", "workloads/imaging-300.phca", "circuits/c7552.phca"] {
        assert!(phca(&["check", &path(name)]).success().contains("0 warnings"), "{name}");
        assert!(phca(&["draw", &path(name)]).success().ends_with("</svg>\n"));
    }
}
