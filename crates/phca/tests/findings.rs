//! What `track` tells an operator by default, and when `belief` raises an alert.

mod common;

use common::{Run, case, phca, phca_reading, project, shared};
use phca::{Report, Standing};

/// A lamp that flickers out and comes back, with a command so that a row may have no reading.
const LAMP: &str = "component Lamp(out lit: bool) {
    start Good;
    mode Good { holds lit; goto Out @ 0.001; }
    fault Out { holds not lit; goto Good @ 0.1; }
}
command idle: bool = false; observe lit: bool; observe fixed: bool; holds fixed;
part lamp = Lamp(lit);";

/// A heater and its thermometer, which fail alike, and as many copies as are asked for.
fn heaters(count: usize) -> String {
    let parts = (0..count).map(|n| {
        format!("var h{n}: bool; observe t{n}: bool; part heater{n} = Link(true, h{n}); part meter{n} = Link(h{n}, t{n});")
    });
    let link = "component Link(given: bool, out passed: bool) {
        start Good;
        mode Good { holds passed iff given; goto Dead @ 0.0001; }
        fault Dead { holds not passed; }
    }";
    link.to_string() + &parts.collect::<String>()
}

fn run(command: &str, model: &str, log: &str, options: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.phca");
    std::fs::write(&path, model).unwrap();
    phca_reading(&[&[command, path.to_str().unwrap(), "-"], options].concat(), log)
}

fn camera(options: &[&str]) -> Run {
    phca(&[&["track", &case("camera.phca"), &case("camera.csv")], options].concat())
}

#[test]
fn options_that_only_histories_have_choose_the_order() {
    let has_findings = |option| camera(&[option, "--format=json"]).reports()[0].findings.is_some();
    assert!(
        ["--best=2", "--scoring=consistency", "--distinct=faults"].into_iter().all(has_findings)
    );
    assert!(!has_findings("--order=history"));
    for option in
        ["--horizon=2", "--keep=3", "--within=9", "--prove", "--distinct=states", "--scoring=rank"]
    {
        assert!(!has_findings(option), "{option}");
        let error = camera(&[option, "--order=probability"]).refusal();
        assert!(error.contains(option[2..].split('=').next().unwrap()), "{error}");
    }
}

#[test]
fn ten_ambiguities_are_ten_findings_of_two_lines() {
    let row =
        |cell: &dyn Fn(usize) -> String| (0..10).map(cell).collect::<Vec<_>>().join(",") + "\n";
    let log = row(&|n| format!("t{n}")) + &row(&|_| "1".into()).repeat(3) + &row(&|_| "0".into());
    let text = run("track", &heaters(10), &log, &["--report=last"]).success();
    assert!(text.starts_with("step 3: 10 findings\n"), "{text}");
    assert_eq!(text.lines().count(), 1 + 10 * 3, "{text}");
    assert_eq!(text.matches("noticed at step 3").count(), 10, "{text}");
    assert_eq!(text.matches("50.0%").count(), 20, "{text}");
}

#[test]
fn the_solver_finds_what_the_filter_does() {
    let text = heaters(2).replace("start Good;", "start Good @ 0.99 | Dead @ 0.01;");
    let model = phca::language::parse("static.phca", &text.replace("goto Dead @ 0.0001;", ""));
    let plan = phca::Plan::compile(model.unwrap()).unwrap();
    let mut row = phca::Row::new(plan.model());
    (0..2).for_each(|signal| row.set(signal, Some(0)));
    let [ours, wanted] = [phca::internal::by_search, phca::Tracker::new].map(|new| {
        let report = new(&plan, Default::default()).unwrap().preview(&row).unwrap();
        let mut findings = report.findings.unwrap();
        findings.sort_by(|a, b| a.faults[0].location.cmp(&b.faults[0].location));
        (findings, report.estimates[0].probability.unwrap())
    });
    assert!(ours.0.len() == 2 && (ours.1 - wanted.1).abs() < 0.01, "{ours:?}");
    for (ours, wanted) in ours.0.iter().zip(&wanted.0) {
        assert_eq!((ours.status, ours.faults.len()), (wanted.status, wanted.faults.len()));
        assert!(
            (ours.causes[0].probability - wanted.causes[0].probability).abs() < 0.01,
            "{ours:?}"
        );
    }
}

#[test]
fn no_fault_is_said_only_where_readings_bear_it_out() {
    let log = "idle,lit,fixed\n0,,\n0,1,1\n0,1,0\n0,,\n0,,\n0,0,1\n0,1,1\n";
    let text = run("track", LAMP, log, &["--report=every"]).success();
    let verdicts: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("step ")).collect();
    let wanted = [
        "0: no readings",
        "1: no fault",
        "2: unexplained",
        "3: no readings",
        "4: no readings since step 3",
        "5: 1 finding",
        "6: recovered",
    ];
    assert_eq!(verdicts, wanted, "{text}");
}

#[test]
fn a_hazard_is_never_headed_by_good_news() {
    let model = "command on: bool = false; observe x: bool; hazard danger = on;";
    for (command, option) in
        [("track", "--best=5"), ("track", "--order=history"), ("belief", "--best=5")]
    {
        let text = run(command, model, "on,x\n1,1\n", &[option]).success();
        assert!(text.starts_with("step 0: 1 hazard") && text.contains("danger"), "{text}");
    }
}

#[test]
fn one_cause_clearing_is_no_recovery_while_another_may_remain() {
    let [model, log] = ["imu.phca", "tripped-switch.csv"]
        .map(|name| project("examples/imu").join(name).display().to_string());
    let heading = "step 9: a fault has cleared, but one may remain\n";
    let text = phca(&["track", &model, &log]).success();
    assert!(text.contains(heading) && text.contains("possible  23.4%  switch.Tripped"), "{text}");
    assert!(phca(&["track", &model, &log, "--order=history"]).success().contains(heading));
    assert!(phca(&["explain", &model, &log, "--step=9"]).success().starts_with(heading));
}

#[test]
fn a_latent_test_may_need_a_wait_and_usual_luck() {
    let model = "component Lens(out sharp: bool) {
        start Good; mode Good { holds sharp; goto Fogged @ 0.1; } fault Fogged { holds not sharp; }
    }
    component Job(go: bool, sharp: bool, out passed: bool) {
        start Idle;
        holds passed iff Passed;
        mode Idle { when go and sharp goto Busy @ 0.98; }
        mode Busy { goto Passed @ 0.7; }
        mode Passed { goto Idle; }
    }
    command go: bool = false; observe passed: bool; var sharp: bool;
    part lens = Lens(sharp); part job = Job(go, sharp, passed);";
    let text = run("track", model, &format!("passed\n{}", "0\n".repeat(10)), &[]).success();
    assert!(text.contains("to test it, send go = true and read passed"), "{text}");
}

#[test]
fn a_latent_fault_comes_with_its_test() {
    let model = "component Valve(open: bool, out flow: bool) {
        start Good;
        mode Good { holds flow iff open; goto StuckShut @ 0.01; }
        fault StuckShut { holds not flow; }
    }
    command open: bool = false; observe flow: bool; part valve = Valve(open, flow);";
    let log = "flow\n".to_string() + &"0\n".repeat(101);
    let wanted = "step 100: no reading shows a fault
  latent    63.4%  valve.StuckShut  by age alone; to test it, send open = true and read flow\n";
    assert_eq!(run("track", model, &log, &["--report=last"]).success(), wanted);
    assert_eq!(run("explain", model, &log, &[]).success(), wanted);
}

/// A coin that may become biased, beside a part that ages fast and that nothing tests.
const COIN: &str = "component Coin(out heads: bool) {
    start Fair;
    mode Fair { holds heads @ 0.5; goto Biased @ 1e-6; }
    fault Biased { holds heads @ 0.7; }
}
component Bulb() { start On; mode On { goto Off @ 0.02; } fault Off { goto On @ 0.5; } }
observe heads: bool; part coin = Coin(heads); part bulb = Bulb();";

#[test]
fn a_fault_that_weak_readings_keep_bearing_out_stays_shown() {
    let log = "heads\n".to_string() + &"1\n1\n0\n1\n1\n1\n0\n1\n1\n0\n".repeat(120);
    let reports = run("track", COIN, &log, &["--format=json"]).reports();
    let [.., noticed, last] = &reports[..] else { panic!("{reports:?}") };
    assert!(noticed.step < 200, "{noticed:?}");
    assert_eq!(last.estimates[0].faults[0].location, "coin.Biased", "{last:?}");
    assert!(reports.iter().all(|report| report.exact), "no age was capped");
}

#[test]
fn what_readings_have_raised_is_not_put_down_to_age_alone() {
    let model = "component Valve(probe: bool, out odd: bool) {
        start Good;
        mode Good { holds probe or not odd; holds not odd @ 0.9; goto Worn @ 0.001; }
        fault Worn { holds odd iff probe; }
    }
    command probe: bool = false; observe odd: bool; part valve = Valve(probe, odd);";
    let log = "probe,odd\n".to_string() + &"0,0\n".repeat(105) + "1,1\n";
    let text = run("track", model, &log, &["--report=last"]).success();
    assert!(text.contains("latent") && text.contains("% beyond its age, too little"), "{text}");
}

#[test]
fn counters_go_to_standard_error() {
    let run = camera(&["--counters"]);
    assert!(run.stderr.contains("rows: 7"), "{run:?}");
    assert_eq!(run.success(), camera(&[]).success());
}

#[test]
fn an_alert_does_not_chatter() {
    let changes = |log: &str, options: &[&str]| -> Vec<(u64, bool)> {
        let options = [&["--format=json", "--alert=lamp.Out:0.85"], options].concat();
        let reports = run("belief", LAMP, log, &options).reports();
        reports.iter().filter_map(|one| Some((one.step, one.alerts.first()?.raised))).collect()
    };
    // Unread, the fault's probability falls to 0.9 and then 0.81.
    let fading = "idle,lit\n0,1\n0,0\n0,\n0,\n0,0\n0,1\n";
    assert_eq!(changes(fading, &[]), [(1, true), (5, false)]);
    assert_eq!(
        changes(fading, &["--alert-clear=1"]),
        [(1, true), (3, false), (4, true), (5, false)]
    );
    let flickering = "lit\n1\n0\n1\n0\n0\n1\n0\n1\n1\n";
    assert_eq!(changes(flickering, &["--alert-dwell=2"]), [(4, true), (8, false)]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_likeliest_history_is_not_taken_for_the_likeliest_fault() {
    let [model, log] = ["phca", "csv"]
        .map(|end| shared(&format!("workloads/power-150.{end}")).display().to_string());
    let last: Report = phca(&["track", &model, &log, "--format=json"]).reports().pop().unwrap();
    let has = |faults: &[phca::Fault], name: &str| {
        faults.iter().find(|fault| fault.location == name).and_then(|fault| fault.probability)
    };
    assert_eq!(has(&last.estimates[0].faults, "relay36.StuckOpen"), None);
    let findings = last.findings.unwrap();
    let finding = findings.iter().find(|one| has(&one.faults, "heater37.Burnt").is_some()).unwrap();
    assert_eq!(finding.status, Standing::Shown);
    assert_eq!(finding.causes[0].faults, ["heater37.Burnt"]);
    let thermometer = finding.causes[1].faults[0].as_str();
    for (fault, wanted) in
        [("heater37.Burnt", 0.55), (thermometer, 0.46), ("relay36.StuckOpen", 0.08)]
    {
        assert!((has(&finding.faults, fault).unwrap() - wanted).abs() < 0.015, "{finding:?}");
    }
}

#[test]
#[ignore = "needs an optimised build"]
fn age_alone_draws_no_blame_in_a_million_rows() {
    let model = "import std.sensor; import std.battery; period 1 s;
        observe volts: bool bands [12]; var live: bool;
        part battery = Battery(live); part meter = Sensor(live, volts);";
    let log = "volts\n".to_string() + &"24.5\n".repeat(1_000_000);
    let reports = run("track", model, &log, &["--format=json"]).reports();
    let [_, last] = &reports[..] else { panic!("{reports:?}") };
    assert!(last.estimates[0].faults.is_empty() && last.findings == Some(Vec::new()), "{last:?}");
    let latent: Vec<_> = last.latent.iter().flatten().map(|one| &one.location).collect();
    assert_eq!(latent, ["battery.Flat", "meter.StuckHigh"]);
}
