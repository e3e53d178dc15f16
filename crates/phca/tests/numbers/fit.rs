//! `phca fit` on simulated logs, whose numbers are known.

use crate::{Folder, column};

/// Fits a model whose marks are `{}`, to a run of it with the true values, and checks them.
fn recovers(model: &str, truths: &[f64], guesses: &[f64], steps: usize) {
    let filled = |values: &[f64]| {
        values
            .iter()
            .fold(model.to_string(), |text, it| text.replacen("{}", &format!("fit({it})"), 1))
    };
    let folder = Folder::with(&[("true.phca", &filled(truths)), ("m.phca", &filled(guesses))]);
    folder.run(&format!("simulate @true.phca --steps {steps} -o @log.csv")).success();
    let fitted = folder.json("fit @m.phca @log.csv -o @fitted.phca");
    assert_eq!(fitted["converged"], true);
    for (number, truth) in fitted["numbers"].as_array().unwrap().iter().zip(truths) {
        let [value, error] = ["value", "error"].map(|key| number[key].as_f64().unwrap());
        assert!(
            (value - truth).abs() < 3.5 * error && error < 0.3 * truth.abs(),
            "{truth}: {number}"
        );
        assert!(folder.read("fitted.phca").contains(&format!("fit({value})")));
    }
    folder.run("track @fitted.phca @log.csv").success();
}

#[test]
fn levels_coefficients_spreads_tails_and_memory_are_recovered() {
    let model = "observe load: number; observe volts: number; observe amps: number memory {}; observe heat: number;
        holds volts ~ student({} + {} * load, {}, {});
        holds amps ~ normal({}, {});
        holds heat ~ normal({} * previous(heat, 1) + {} * volts, 1);";
    let truths = [9.0, 230.0, -1.5, 0.4, 3.0, 12.0, 2.0, 0.8, 0.05];
    recovers(model, &truths, &[1.0, 0.0, 0.0, 1.0, 10.0, 0.0, 50.0, 0.0, 0.0], 4000);
}

#[test]
fn hidden_modes_are_summed_out() {
    let model = "type Level = low | mid | high; observe x: number; observe level: Level; observe busy: bool noise {};
        component Pump(out x: number, out level: Level, out busy: bool) {
          start Idle;
          mode Idle { holds x ~ normal({}, 1); holds not busy; holds level ~ {low: {}, mid: {}}; goto Busy @ {}; }
          mode Busy { holds x ~ normal({}, 1); holds busy; holds level == high @ {}; goto Idle @ {}; }
        }
        part pump = Pump(x, level, busy);";
    let truths = [0.2, 1.0, 0.6, 0.3, 0.05, 2.5, 0.7, 0.1];
    let guesses = [0.1, 0.0, 0.34, 0.33, 0.2, 4.0, 0.5, 0.2];
    recovers(model, &truths, &guesses, 6000);
}

#[test]
fn a_whole_table_still_sums_to_1() {
    let model = "type L = a | b | c; observe x: L;
        component S(out x: L) { holds x ~ {a: fit(0.33), b: fit(0.33), c: fit(0.33)}; } part s = S(x);";
    let log = column("x", 1000, |row| ["a", "a", "a", "b", "c"][row % 5].into());
    let fitted = Folder::with(&[("m.phca", model), ("log.csv", &log)])
        .json("fit @m.phca @log.csv -o @f.phca");
    let values: Vec<_> =
        (0..3).map(|at| fitted["numbers"][at]["value"].as_f64().unwrap()).collect();
    assert!(values.iter().zip([0.6, 0.2, 0.2]).all(|(a, b)| (a - b).abs() < 0.005), "{values:?}");
}

#[test]
fn a_number_in_a_branch_is_named_after_its_test() {
    let model = "observe on: bool; observe x: number;
        holds x ~ normal(if on then fit(5) else fit(1), fit(1));";
    let row = |row: usize| format!("{},{}\n", row < 20, usize::from(row < 20) * 6 + row % 2);
    let log = (0..40).map(row).fold("on,x\n".to_string(), |log, row| log + &row);
    let fitted = Folder::with(&[("m.phca", model), ("log.csv", &log)])
        .json("fit @m.phca @log.csv -o @f.phca");
    let names: Vec<_> = (0..3).map(|at| fitted["numbers"][at]["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["center of x if on", "center of x unless on", "spread of x"]);
}

const PUMP: &str = "import \"pump.phca\"; observe flow: number; part pump = Pump(flow);";
const PART: &str = "component Pump(out flow: number) { start Ok;
      mode Ok { holds flow ~ normal(fit(5), fit(1)); goto Worn @ 1e-4 | Seized @ 1e-4; }
      fault Worn { holds flow ~ normal(fit(4), 1); } fault Seized { holds flow ~ normal(fit(0), 1); } }";

#[test]
fn labels_say_which_rows_teach_a_fault_and_the_rest_is_left_as_guessed() {
    let log = column("flow", 200, |row| {
        (if row < 120 { 9.5 } else { 6.5 } + (row % 2) as f64).to_string()
    });
    let labels = "log,fault,from,until\nlog.csv,pump.Worn,120,\n";
    let folder = Folder::with(&[
        ("m.phca", PUMP),
        ("pump.phca", PART),
        ("log.csv", &log),
        ("labels.csv", labels),
    ]);
    let fitted = folder.json("fit @m.phca --labels @labels.csv -o @f.phca");
    let found = |at: usize| {
        (
            fitted["numbers"][at]["value"].as_f64().unwrap(),
            fitted["numbers"][at]["support"].as_str().unwrap(),
        )
    };
    assert_eq!([0, 2, 3].map(found), [(10.0, "good"), (7.0, "good"), (0.0, "undetermined")]);
    std::fs::remove_file(folder.path("pump.phca")).unwrap();
    assert_eq!(folder.named("@f.phca")[199], "pump.Worn");
    assert!(
        folder
            .run("fit @f.phca --labels @labels.csv -o @log.csv")
            .refusal()
            .contains("overwritten")
    );
}

#[test]
fn a_spread_does_not_shrink_onto_a_few_rows_or_a_repeated_number() {
    let model = "observe x: number; holds x ~ student(fit(0), fit(1), 3);";
    for (log, least) in
        [("x\n7\n7\n7\n7\n", 0.5), ("x\n7\n7\n7\n7\n7\n7\n8\n", 0.25), ("x\n6\n8\n", 1.3)]
    {
        let fitted = Folder::with(&[("m.phca", model), ("log.csv", log)])
            .json("fit @m.phca @log.csv -o @f.phca");
        assert!(fitted["numbers"][1]["value"].as_f64() > Some(least), "{fitted}");
    }
}

#[test]
fn what_cannot_be_learned_is_refused() {
    for (model, cause) in [
        ("observe x: number;", "marks no number"),
        ("observe x: bool bands [fit(1)];", "cannot move this number"),
        ("observe x: number; holds x ~ uniform(0, fit(1));", "cannot move this number"),
        ("scoring consistency; observe x: bool noise fit(0.1);", "`likelihood`"),
    ] {
        let folder = Folder::with(&[("m.phca", model), ("log.csv", "x\n1\n")]);
        let error = folder.run("fit @m.phca @log.csv -o @f.phca").refusal();
        assert!(error.contains(cause) && !folder.path("f.phca").exists(), "{error}");
    }
}
