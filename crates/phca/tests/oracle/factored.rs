//! The factored form that large plants use, forced on small models and checked against the oracle.

use std::cell::Cell;

use phca::internal::compile_within;
use phca::{Belief, BeliefOptions, Distinct, Estimator, Plan, Status, TrackOptions, Tracker};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle};
use crate::track::Past;
use crate::trial::{Trial, Trials, state_of};

fn factored(trial: &Trial) -> Plan {
    compile_within(trial.plan.model().clone(), 0.0).unwrap()
}

#[test]
fn no_weight_is_overstated_and_the_leader_is_the_best() {
    let (rows_seen, rows_right) = (Cell::new(0), Cell::new(0));
    for (shape, rows) in [(Tangle, 12), (Plant, 60)] {
        Trials { shape, seeds: 900..940, rows, corruption: 0.0 }.run("factored", |trial| {
            let options = TrackOptions { distinct: Distinct::States, ..TrackOptions::histories() };
            let mut tracker = Tracker::new(&factored(trial), options.clone()).unwrap();
            let mut exact = Tracker::new(&trial.plan, options.clone()).unwrap();
            let mut past = Past::new(&mut trial.trellis);
            for (step, row) in trial.rows.iter().enumerate() {
                if !exact.step(row).is_ok_and(|update| update.status == Status::Explained) {
                    break;
                }
                let update = tracker.step(row).map_err(|error| error.to_string())?;
                ensure!(update.status == Status::Explained, "step {step} is unexplained");
                let best = trial.trellis.weigh(&past.layers[step], row);
                past.push(&mut trial.trellis, row.clone());
                let report = tracker.report();
                for estimate in &report.estimates {
                    let most = best.get(&state_of(&trial.trellis, &estimate.marking)?);
                    let sound = most.is_some_and(|most| estimate.log_weight <= Some(most + 1e-6));
                    ensure!(sound, "step {step}: at most {most:?}, but {estimate:?}");
                }
                let most = best.values().copied().fold(f64::NEG_INFINITY, f64::max);
                let leader = report.estimates[0].log_weight;
                ensure!(leader >= Some(most - 1e-6), "step {step}: {leader:?} leads, not {most}");
                let right = past.check(&mut trial.trellis, &options, &report);
                ensure!(right.is_ok() || !report.exact, "step {step}: {right:?}");
                rows_seen.set(rows_seen.get() + 1);
                rows_right.set(rows_right.get() + usize::from(right.is_ok()));
            }
            Ok(())
        });
    }
    let share = rows_right.get() as f64 / rows_seen.get() as f64;
    assert!(share > 0.95, "all five estimates were right on only {share} of the rows");
}

#[test]
fn saving_and_reporting_alter_nothing() {
    for (shape, rows) in [(Tangle, 12), (Plant, 60)] {
        Trials { shape, seeds: 970..982, rows, corruption: 0.02 }.run("factored-saved", |trial| {
            let plan = factored(trial);
            let options =
                TrackOptions { distinct: Distinct::Trajectories, ..TrackOptions::histories() };
            let mut tracker = Tracker::new(&plan, options.clone()).unwrap();
            let mut belief = Belief::new(&plan, BeliefOptions::default()).unwrap();
            let (mut broken_tracker, mut broken_belief) = (tracker.clone(), belief.clone());
            for (step, row) in trial.rows.iter().enumerate() {
                let unbroken = (tracker.step(row), belief.step(row));
                let broken = (broken_tracker.step(row), broken_belief.step(row));
                ensure!(unbroken == broken, "step {step}: {unbroken:?} became {broken:?}");
                if unbroken.0.is_err() || unbroken.1.is_err() {
                    break;
                }
                let saved = (broken_tracker.save(), broken_belief.save());
                broken_tracker = Tracker::resume(&plan, options.clone(), &saved.0).unwrap();
                broken_belief = Belief::resume(&plan, BeliefOptions::default(), &saved.1).unwrap();
                let broken = (broken_tracker.report(), broken_belief.report());
                if step % 5 == 0 {
                    let unbroken = (tracker.report(), belief.report());
                    ensure!(unbroken == broken, "step {step}: {unbroken:?} became {broken:?}");
                }
            }
            Ok(())
        });
    }
}

/// A part with 30 threads that flip at random, each with its own reading.
fn threads(preemptible: bool) -> Plan {
    let each =
        |item: &dyn Fn(usize) -> String, joint| (0..30).map(item).collect::<Vec<_>>().join(joint);
    let thread = |n| {
        format!(
            "mode T{n} {{ start A; mode A {{ holds y{n}; goto B @ 0.3; }} mode B {{ holds not y{n}; goto A @ 0.3; }} }}"
        )
    };
    let text = format!(
        "component Many({}) {{ start On; fault Dead; mode On {{ {} start {}; {} }} }} {} part many = Many({});",
        each(&|n| format!("out y{n}: bool"), ", "),
        if preemptible { "goto Dead @ 1e-12;" } else { "" },
        each(&|n| format!("T{n}"), ", "),
        each(&thread, " "),
        each(&|n| format!("observe y{n}: bool;"), " "),
        each(&|n| format!("y{n}"), ", "),
    );
    Plan::compile(phca::language::parse("many.phca", &text).unwrap()).unwrap()
}

#[test]
fn many_threads_are_not_multiplied_out() {
    for plan in [false, true].map(threads) {
        let mut tracker = Tracker::new(&plan, TrackOptions::histories()).unwrap();
        let mut row = phca::Row::new(plan.model());
        for step in 0..6 {
            // The first ten threads flip at every step.
            (0..30).for_each(|n| row.set(n, Some(u16::from(n >= 10 || step % 2 == 0))));
            tracker.step(&row).unwrap();
        }
        let leader = &tracker.report().estimates[0];
        let expected = 5.0 * (10.0 * 0.3f64.ln() + 20.0 * 0.7f64.ln());
        assert!((leader.log_weight.unwrap() - expected).abs() < 1e-6, "{leader:?}");
    }
}

/// The last report on a model with `count` copies of `each`, whose `#` is the copy's number.
fn last_report(head: &str, each: &str, count: usize, rows: &[&[u16]]) -> phca::Report {
    let copies: String = (0..count).map(|n| each.replace('#', &n.to_string())).collect();
    let model = phca::language::parse("copies.phca", &format!("{head}{copies}")).unwrap();
    let plan = compile_within(model, 0.0).unwrap();
    let mut tracker = Tracker::new(&plan, TrackOptions::histories()).unwrap();
    let mut row = phca::Row::new(plan.model());
    for cells in rows {
        (0..).zip(*cells).for_each(|(signal, &value)| row.set(signal, Some(value)));
        tracker.step(&row).unwrap();
    }
    tracker.report()
}

const SUPPLY: &str = "component Supply(out v: bool) {
    start Good; mode Good { holds v; goto Dead @ 1e-3; } fault Dead { holds not v; } }";

#[test]
fn a_row_that_takes_a_dozen_faults_at_once_is_explained() {
    let any = (0..12).map(|n| format!("v{n}")).collect::<Vec<_>>().join(" or ");
    let head = format!("{SUPPLY} observe lit: bool; holds lit iff {any};");
    let report = last_report(&head, "var v#: bool; part s# = Supply(v#);", 12, &[&[1], &[0]]);
    assert_eq!((report.status, report.estimates[0].faults.len()), (Status::Explained, 12));
}

#[test]
fn one_dissenting_reading_is_set_aside_rather_than_the_crowd() {
    let head = format!("{SUPPLY} var v: bool; part s = Supply(v);");
    let rows: [&[u16]; 2] = [&[1; 6], &[1, 0, 0, 0, 0, 0]];
    let report = last_report(&head, "observe m#: bool; holds m# == v;", 6, &rows);
    assert_eq!(report.conflict, ["m0"]);
    assert_eq!(report.estimates[0].faults[0].location, "s.Dead");
}

#[test]
fn a_single_fault_is_kept_however_far_behind() {
    let head = "component D(out o: bool) {
        start A @ 0.5 | B @ 0.5; mode A { holds o; } fault B { holds o @ 0.001; goto A @ 1e-9; } }
        observe x: bool; part d = D(x);";
    let mut rows: Vec<&[u16]> = vec![&[1]; 50];
    rows.push(&[0]);
    assert_eq!(last_report(head, "", 0, &rows).estimates[0].faults[0].since, Some(0));
}

#[test]
fn a_later_row_can_prove_a_value_that_two_sensors_denied() {
    let head = "component Coin(out x: bool) { holds x @ 0.5; }
        component Copy(a: bool, out y: bool) { holds y iff a; }
        component Latch(a: bool, out y: bool) {
          start Off; mode Off { holds not y; when a goto On; } mode On { holds y; } }
        observe one: bool noise 1e-6; observe two: bool noise 1e-6; observe latched: bool;
        var x: bool; var z: bool; part coin = Coin(x); part a = Copy(x, one); part b = Copy(x, two);
        part wire = Copy(x, z); part latch = Latch(z, latched);";
    let report = last_report(head, "", 0, &[&[0, 0, 0], &[0, 0, 0], &[1, 1, 1]]);
    assert_eq!(report.status, Status::Explained);
    let expected = 3.0 * 0.5f64.ln() + 2.0 * 1e-6f64.ln();
    assert!((report.estimates[0].log_weight.unwrap() - expected).abs() < 1e-4, "{report:?}");
}
