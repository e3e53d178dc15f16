//! What formulas and densities mean, as `phca rows` and the other commands show it.

use crate::{Folder, column};

/// The cells of the last column that `phca rows` prints.
fn last_column(model: &str, log: &str) -> Vec<String> {
    let rows = Folder::with(&[("m.phca", model), ("log.csv", log)]).run("rows @m.phca @log.csv");
    rows.success().lines().skip(1).map(|line| line.rsplit(',').next().unwrap().into()).collect()
}

#[test]
fn formulas_have_their_values() {
    for (formula, wanted) in [
        ("sqrt(pow(a, 2) + b * b)", ["5", "13", ""]),
        ("if a > 4 and not b == 4 then a else -b", ["-4", "5", ""]),
        ("if a <= 3 or a != a then missing else 1", ["", "1", "1"]),
        ("coalesce(b, a, 0)", ["4", "12", "7"]),
        ("stdev(a, 3)", ["", "", "2"]),
        ("log(a - 5) + round(exp(0.1))", ["", "", "1.693147181"]),
        ("twice - previous(twice, 1)", ["", "4", "4"]),
    ] {
        let model = format!(
            "observe a: number; observe b: number; let twice: number = 2 * \"a\"; let f: number = {formula};"
        );
        assert_eq!(last_column(&model, "a,b\n3,4\n5,12\n7,\n"), wanted, "{formula}");
    }
}

#[test]
fn a_window_sees_every_sample_of_its_steps() {
    let log = "time,a,b\n0,1,1\n0.2,9,2\n0.4,2,1\n1,4,3\n1.3,4,1\n2,0,0\n";
    for (formula, wanted) in [
        ("highest(\"a\", 2 s)", ["", "9", "4"]),
        ("mean(\"a\" - \"b\", 1)", ["2.666666667", "2", "0"]),
        ("median(\"a\", 2)", ["", "4", "4"]),
        ("change(\"a\", 1)", ["", "2", "-4"]),
    ] {
        let model = format!("period 1 s; observe f: number from {formula};");
        assert_eq!(last_column(&model, log), wanted, "{formula}");
    }
}

const METER: &str = "const level = 24; command on: bool = true; observe volts: number;
    component Supply(on: bool, out volts: number) {
      start Good;
      mode Good { holds volts ~ normal(if on then level else 0, 0.5); goto Sagging @ 1e-4; }
      fault Sagging { holds volts ~ normal(20, 1); }
    }
    part supply = Supply(on, volts);";

#[test]
fn a_number_is_shown_beside_what_was_expected() {
    let log = column("volts", 9, |row| if row < 6 { "24.5" } else { "20.25" }.into());
    let folder = Folder::with(&[("m.phca", METER), ("log.csv", &log)]);
    let rows = folder.run("rows @m.phca @log.csv --only volts").success();
    assert!(
        rows.starts_with("step,time,volts,volts.expected,volts.residual\n0,0,24.5,24,1\n"),
        "{rows}"
    );
    for order in ["probability", "history"] {
        let text = folder.run(&format!("explain @m.phca @log.csv --order {order}")).success();
        assert!(
            text.contains("volts = 20.25") && text.contains("where 23.02 to 24.98 was expected"),
            "{text}"
        );
    }
    assert!(
        folder.run("report @m.phca @log.csv").success().contains(r#"20.25,20.25],"low":[23.02,"#)
    );
}

#[test]
fn what_is_expected_is_never_a_faults_own_number() {
    let model = "observe x: number; component C(out x: number) { start Ok; mode Ok; fault Low;
        holds x ~ normal(if Low then 5 else 10, 1); } part c = C(x);";
    assert_eq!(last_column(model, "x\n5\n"), ["-5"]);
}

#[test]
fn a_constant_can_be_set_in_a_model_or_its_plan() {
    let folder = Folder::with(&[("m.phca", METER), ("log.csv", "volts\n20\n20\n20\n")]);
    folder.run("compile @m.phca -o @m.plan").success();
    for model in ["@m.phca", "@m.plan"] {
        assert_eq!(folder.named(model)[2], "supply.Sagging");
        assert_eq!(folder.named(&format!("{model} --set level=40/2"))[2], "");
    }
    assert!(folder.run("check @m.phca --set levle=1").refusal().contains("did you mean `level`"));
    assert!(folder.run("check @m.phca --set level=1;").refusal().contains("no value for"));
}

#[test]
fn the_innermost_density_applies_and_none_means_unknown() {
    let model = "observe x: number;
        component C(out x: number) {
          start A @ 0.4 | B.Inner @ 0.3 | Silent @ 0.3;
          mode A { holds x ~ normal(0, 1); }
          mode B { holds x ~ normal(10, 1); start Inner; fault Inner { holds x ~ normal(20, 1); } }
          fault Silent;
        }
        part c = C(x);";
    for (number, wanted) in [(0, ""), (20, "c.B.Inner"), (10, "c.Silent")] {
        let log = column("x", 3, |_| number.to_string());
        assert_eq!(
            Folder::with(&[("m.phca", model), ("log.csv", &log)]).named("@m.phca")[2],
            wanted
        );
    }
}

#[test]
fn the_librarys_sensor_names_each_way_in_which_it_fails() {
    let model = "import std.analog; observe demand: number; observe flow: number;
        part meter = AnalogSensor(2 * demand, flow, spread = 0.1);";
    let folder = Folder::with(&[("m.phca", model)]);
    let healthy = folder.run("simulate @m.phca --steps 400 --no-random-faults").success();
    let rows: Vec<Vec<f64>> = healthy
        .lines()
        .skip(1)
        .map(|it| it.split(',').map(|it| it.parse().unwrap()).collect())
        .collect();
    type Spoil = fn(f64, f64, f64) -> f64;
    let faults: [(&str, Spoil); 5] = [
        ("", |actual, error, _| actual + error),
        ("meter.Stuck", |_, _, _| 0.5),
        ("meter.Offset", |actual, error, _| actual + error + 1.0),
        ("meter.Drifting", |actual, error, age| actual + error + 0.05 * age),
        ("meter.Noisy", |actual, error, _| actual + 8.0 * error),
    ];
    for (wanted, spoil) in faults {
        let cells = |row: usize| {
            let [_, demand, flow] = rows[row][..] else { panic!() };
            let spoilt = spoil(2.0 * demand, flow - 2.0 * demand, row as f64 - 100.0);
            format!("{demand},{}", if row < 100 { flow } else { spoilt })
        };
        folder.write("log.csv", &column("demand,flow", rows.len(), cells));
        let named = folder.named("@m.phca");
        assert_eq!((&*named[99], &*named[399]), ("", wanted));
    }
}

#[test]
fn many_wild_numbers_in_one_row_blame_nothing() {
    let model = "observe x[1..12]: number; command go: bool = false; var on: bool;
        component G(on: bool, out x: number) { holds x ~ normal(if on then 100 else 0, 1); }
        component S(go: bool, out on: bool) { start Off; holds on == On;
          mode Off { when go goto On; goto Dead @ 1e-3; } mode On; fault Dead; }
        part s = S(go, on); part g[i in 1..12] = G(on, x[i]);";
    let header = (1..=12).map(|at| format!("x[{at}]")).collect::<Vec<_>>().join(",");
    // Together these weigh about 1e-315, which a float can hardly hold.
    let wild = format!("{}50.35,0", "100,".repeat(10));
    let log = column(&header, 4, |row| if row == 2 { wild.clone() } else { ["0"; 12].join(",") });
    assert_eq!(Folder::with(&[("m.phca", model), ("log.csv", &log)]).named("@m.phca").concat(), "");
}

#[test]
fn no_count_of_far_numbers_leaves_a_row_unexplained() {
    for count in [7, 40] {
        let model = format!(
            "observe x[1..{count}]: number; var on: bool;
             component G(on: bool, out x: number) {{ holds x ~ normal(if on then 100 else 0, 1); }}
             component S(out on: bool) {{ start Off; holds on == On; mode Off; mode On; }}
             part s = S(on); part g[i in 1..{count}] = G(on, x[i]);"
        );
        let header = (1..=count).map(|at| format!("x[{at}]")).collect::<Vec<_>>().join(",");
        let log = column(&header, 3, |row| vec![["0", "100", "0"][row]; count].join(","));
        let folder = Folder::with(&[("m.phca", &model), ("log.csv", &log)]);
        for command in ["track", "track --order history", "belief"] {
            let run =
                folder.run(&format!("{command} @m.phca @log.csv --report every --format json"));
            let reports = run.reports();
            let statuses: Vec<_> = reports.iter().map(|report| report.status).collect();
            assert_eq!(statuses, [phca::Status::Explained; 3], "{count} {command}");
            let [_, far, after] = &reports[..] else { unreachable!() };
            assert!(!(far.bounded && after.exact), "{count} {command}");
        }
    }
}

#[test]
fn recover_gives_ranges_and_tests_only_what_a_number_tells_apart() {
    let model = "command go: bool = false; command spare: bool = false; observe amps: number;
        observe volts: number; observe heat: number; var lit: bool; const shorted = 12;
        component Lamp(go: bool, spare: bool, amps: number, out volts: number, out heat: number, out lit: bool) {
          start Off @ 0.5 | Shorted @ 0.5; holds lit == On;
          holds volts ~ normal(if On then 24 else if Shorted then shorted else 0, 0.5);
          holds heat ~ normal(if On then 20 + 2 * (amps - 1) else 20, 1);
          mode Off { when spare goto Burnt; when go goto On; } mode On;
          fault Shorted { when go goto Burnt; when spare goto On; } fault Burnt; }
        part lamp = Lamp(go, spare, amps, volts, heat, lit);";
    let folder = Folder::with(&[("m.phca", model)]);
    let text = folder.run("recover @m.phca --goal lit").success();
    for wanted in
        ["If volts = 11 to 13", "volts = 23.02 to 24.98", "heat = 20 + 2 * (amps - 1) \u{b1} 2"]
    {
        assert!(text.contains(wanted), "{text}");
    }
    for shorted in ["0", "0.1"] {
        let advice = folder.json(&format!("recover @m.phca --goal lit --set shorted={shorted}"));
        assert!(advice["branches"].is_null() && advice["certain"] == false, "{advice}");
        let premise = advice["rests_on"][0].as_str().unwrap();
        assert!(premise.starts_with("the plant is not in lamp."), "{premise}");
        assert!(premise.ends_with("(a risk of 50%)"), "{premise}");
    }
}

#[test]
fn slips_are_refused_with_their_cause() {
    let many: String = (0..11).map(|at| format!(" + (if b[{at}] then 1 else 0)")).collect();
    for (text, cause) in [
        ("holds x > 3;", "only a formula can read it"),
        ("holds x ~ normal(0, -1);", "not above 0"),
        ("holds x ~ gauss(0, 1);", "expected a density"),
        ("holds x ~ normal(mean(x, 3), 1);", "depends on that number itself"),
        (
            "observe y: number; holds x ~ normal(y, 1); holds y ~ normal(x, 1);",
            "that number itself",
        ),
        ("holds x ~ normal(0, 1); holds x ~ normal(1, 1);", "has a density here already"),
        ("component C(x: number) { holds x ~ normal(0, 1); } part c = C(x);", "only the owner"),
        ("var v: number;", "only `observe`, `let` and a port"),
        ("observe y: number bands [1];", "takes no `bands`"),
        ("let a: number = b; let b: number = a;", "defined by itself"),
        ("component C(out b: bool) { holds b ~ {true: 0.5, false: 0.6}; }", "sum to 1.1"),
        ("const c = fit(2 s);", "a unit goes after it"),
        (&format!("observe b[0..10]: bool; holds x ~ normal(0{many}, 1);"), "too many cases"),
    ] {
        let error = phca::language::parse("m.phca", &format!("observe x: number; {text}"));
        let error = error.unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn the_new_words_are_still_free_as_names() {
    let text = "type number = normal | unknown; const memory = 2; const fit = 1; const missing = 3;
        observe student: number hold memory; observe high: bool from \"x\" * missing + fit bands [1];";
    let model = phca::language::parse("m.phca", text).unwrap();
    assert_eq!(model.signals[0].sampling.hold.unwrap().steps, Some(2));
    assert!(!model.signals[0].is_numeric());
}
