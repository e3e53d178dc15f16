//! `phca evaluate` on logs whose scores can be counted by eye.

use serde_json::json;

use crate::common::{phca, project, shared};
use crate::{Folder, column};

const MODEL: &str = "observe a: bool; observe b: bool;
    component Unit(out alarm: bool) { start Ok;
      mode Ok { holds not alarm; goto Bad @ 0.01; } fault Bad { holds alarm; goto Ok @ 0.01; } }
    part fan = Unit(a); part pump = Unit(b);";

/// Ten rows a minute apart, with each alarm on during some.
fn log(a: std::ops::Range<usize>, b: std::ops::Range<usize>) -> String {
    let row = |row| format!("2025-05-06 10:0{row}:00,{},{}\n", a.contains(&row), b.contains(&row));
    (0..10).map(row).fold("time,a,b\n".into(), |log, row| log + &row)
}

fn folder() -> Folder {
    let labels = "log,fault,from,until
        quiet.csv,,,
        late.csv,fan,2025-05-06 10:04:00,
        early.csv,pump.Bad,2025-05-06T10:05:00Z,2025-05-06 10:08:00
        confused.csv,fan,2025-05-06 10:07:00,";
    let logs = [log(0..0, 0..0), log(6..10, 0..0), log(2..3, 5..8), log(0..0, 7..10)];
    let [quiet, late, early, confused] = logs.each_ref().map(String::as_str);
    Folder::with(&[
        ("m.phca", MODEL),
        ("labels.csv", labels),
        ("quiet.csv", quiet),
        ("late.csv", late),
        ("early.csv", early),
        ("confused.csv", confused),
    ])
}

#[test]
fn each_figure_is_as_counted() {
    let found = folder().json("evaluate @m.phca --labels @labels.csv");
    let wanted = json!({
        "right": 0.5, "right_at_end": 0.5, "named": 2, "missed": 1, "false_alarms": 1,
        "false_alarms_per_hour": 2.5, "median_delay": 60.0, "worst_delay": 120.0, "unit": "s",
        "f1": 20.0 / 23.0, "healthy_rows_flagged": 1.0 / 28.0, "faulty_rows_flagged": 10.0 / 12.0,
        "confusions": [{"fault": "fan", "blamed": "pump", "count": 1}],
    });
    wanted
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&found[key], value, "{key}"));
    assert_eq!(found["calibration"][2]["came_true"], 7.0 / 11.0);
}

#[test]
fn a_figure_out_of_bounds_fails_the_command() {
    let run = |bound: &str| {
        folder().run(&format!("evaluate @m.phca --labels @labels.csv --require {bound}"))
    };
    assert_eq!(run("right>=50%").status, Some(0));
    let failed = run("false_alarms<=0");
    assert_eq!((failed.status, failed.stderr.contains("false_alarms is 1")), (Some(1), true));
    assert!(run("rite>=1").refusal().contains("the figures are"));
}

#[test]
fn a_bad_label_is_refused_at_its_line() {
    let folder = folder();
    for (line, cause) in [
        ("late.csv,fun,,", "the nearest is `fan`"),
        ("late.csv,fan,soon,", "not a time"),
        ("late.csv,fan,240,", "not a time"),
        ("late.csv,fan,10:04:00,", "not a time"),
        ("late.csv,fan,\"1,200\",", "two ways"),
        ("late.csv,fan,2026-01-01 00:00:00,", "covers no row"),
        ("late.csv,,3,", "a time and no fault"),
        ("gone.csv,,,", "cannot read"),
    ] {
        folder.write("bad.csv", &format!("log,fault,from,until\nquiet.csv\n{line}\n"));
        let error = folder.run("evaluate @m.phca --labels @bad.csv").refusal();
        assert!(error.contains("bad.csv:3") && error.contains(cause), "{error}");
    }
    folder.write("bad.csv", "log,fault,start\nlate.csv,fan,2025-05-06 10:04:00\n");
    assert!(folder.run("evaluate @m.phca --labels @bad.csv").refusal().contains("neither `from`"));
}

#[test]
fn an_index_and_remarks_are_not_taken_for_times() {
    let folder = folder();
    let labels = ",log,fault,from,remark\n0,late.csv,fan,2025-05-06 10:04:00,2nd try\n";
    folder.write("more.csv", labels);
    assert_eq!(folder.json("evaluate @m.phca --labels @more.csv")["median_delay"], 120.0);
}

#[test]
fn validation_scores_each_log_by_a_fit_that_has_not_seen_it() {
    let model = "observe x: number; component C(out x: number) { start Ok;
        mode Ok { holds x ~ normal(fit(0), 1); goto Bad @ 1e-3; } fault Bad; } part c = C(x);";
    let level = |level: usize| column("x", 40, move |row| (level + row % 2).to_string());
    let files = [
        ("m.phca", model),
        ("a.csv", &level(100)),
        ("b.csv", &level(200)),
        ("labels.csv", "log,fault\na.csv\nb.csv\n"),
    ];
    let right = |how: &str| {
        Folder::with(&files).json(&format!("evaluate @m.phca --labels @labels.csv {how}"))["right"]
            .clone()
    };
    assert_eq!([right("--folds 2"), right("--fit-first 20")], [0.0, 1.0]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_real_plants_keep_their_scores() {
    for (name, options) in [
        ("alfa", "--folds 4 --require right_at_end>=0.85 --require came_true_99>=0.9"),
        ("skab", "--fit-first 400 --require f1>=0.85 --require healthy_rows_flagged<=0.135"),
    ] {
        let paths = [
            project(&format!("examples/{name}/{name}.phca")),
            shared(&format!("{name}/labels.csv")),
        ];
        let [model, labels] = paths.map(|path| path.display().to_string());
        let arguments = ["evaluate", &model, "--labels", &labels].into_iter();
        phca(&arguments.chain(options.split(' ')).collect::<Vec<_>>()).success();
    }
}
