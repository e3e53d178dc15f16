//! The best histories on the tree, against the Viterbi algorithm over every marking.

use std::cell::Cell;

use phca::{Distinct, Estimator, Plan, Report, Status, TrackOptions, Tracker};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle, Threads};
use crate::track::{KINDS, Past, follow_with};
use crate::tree::forced;
use crate::trellis::Trellis;
use crate::trial::{Trial, Trials, Verdict, state_of};

fn on_tree(plan: &Plan, options: TrackOptions) -> phca::Result<Tracker> {
    Tracker::on_tree(plan, options, None)
}

fn options(trial: &Trial) -> TrackOptions {
    let horizon = [None, Some(0), Some(3), None][trial.seed as usize % 4];
    TrackOptions { horizon, distinct: KINDS[trial.seed as usize % 3], ..TrackOptions::histories() }
}

/// Checks that no estimate outweighs the best history that ends as it does, and says whether the
/// leader is the best of all.
fn leads_soundly(past: &Past, trellis: &mut Trellis, report: &Report) -> Verdict<bool> {
    let step = past.rows.len() - 1;
    let best = trellis.weigh(&past.layers[step], &past.rows[step]);
    for estimate in &report.estimates {
        let most = best.get(&state_of(trellis, &estimate.marking)?);
        let sound = most.is_some_and(|most| estimate.log_weight <= Some(most + 1e-6));
        ensure!(sound, "at most {most:?}, but {estimate:?}");
    }
    let most = best.values().copied().fold(f64::NEG_INFINITY, f64::max);
    Ok(report.estimates[0].log_weight >= Some(most - 1e-6))
}

#[test]
fn leaves_that_share_nothing_give_the_oracles_estimates() {
    let exact_rows = Cell::new(0);
    for (shape, rows) in [(Tangle, 12), (Threads, 12), (Plant, 40)] {
        Trials { shape, seeds: 1000..1018, rows, corruption: 0.02 }.run("histories", |trial| {
            let options = options(trial);
            follow_with(on_tree, trial, &options, |past, trellis, report| {
                exact_rows.set(exact_rows.get() + usize::from(report.exact));
                if report.exact { past.check(trellis, &options, report) } else { Ok(()) }
            })
        });
    }
    assert!(exact_rows.get() > 1000, "only {exact_rows:?} rows were exact");
}

#[test]
fn a_forced_tree_nearly_always_finds_the_best_history_and_overstates_none() {
    let [rows_seen, rows_right, rows_lost] = [0; 3].map(Cell::new);
    for (shape, rows) in [(Tangle, 12), (Threads, 12), (Plant, 60)] {
        Trials { shape, seeds: 1020..1050, rows, corruption: 0.01 }.run("cut-histories", |trial| {
            trial.plan = forced(&trial.plan, trial.seed % 2 == 0);
            if trial.plan.splits_a_reading() {
                return Ok(());
            }
            let options = options(trial);
            follow_with(on_tree, trial, &options, |past, trellis, report| {
                rows_lost
                    .set(rows_lost.get() + usize::from(!leads_soundly(past, trellis, report)?));
                let right = past.check(trellis, &options, report);
                rows_seen.set(rows_seen.get() + 1);
                rows_right.set(rows_right.get() + usize::from(right.is_ok()));
                if report.exact { right } else { Ok(()) }
            })
        });
    }
    // An edge keeps only so many runners-up, and entangled threads can need more.
    assert!(
        rows_lost.get() * 200 < rows_seen.get(),
        "{rows_lost:?} of {rows_seen:?} rows were lost"
    );
    let share = rows_right.get() as f64 / rows_seen.get() as f64;
    assert!(share > 0.9, "all five estimates were right on only {share} of the rows");
}

#[test]
fn saving_and_reporting_alter_nothing() {
    for (shape, rows) in [(Tangle, 12), (Plant, 40)] {
        Trials { shape, seeds: 1060..1072, rows, corruption: 0.02 }.run(
            "histories-saved",
            |trial| {
                let plan = forced(&trial.plan, trial.seed % 5 == 0);
                let options = TrackOptions { prove: trial.seed % 4 < 2, ..options(trial) };
                let mut unbroken = on_tree(&plan, options.clone()).unwrap();
                let mut broken = unbroken.clone();
                for (step, row) in trial.rows.iter().enumerate() {
                    let (wanted, found) = (unbroken.step(row), broken.step(row));
                    ensure!(wanted == found, "step {step}: {wanted:?} became {found:?}");
                    if wanted.is_err() {
                        break;
                    }
                    broken =
                        Tracker::on_tree(&plan, options.clone(), Some(&broken.save())).unwrap();
                    let found = broken.report();
                    if step % 5 == 0 {
                        let wanted = unbroken.report();
                        ensure!(wanted == found, "step {step}: {wanted:?} became {found:?}");
                    }
                }
                Ok(())
            },
        );
    }
}

#[test]
fn a_checkpoint_without_its_cache_keeps_the_leader() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 1080..1092, rows: 16, corruption: 0.0 }.run(
            "histories-rebuilt",
            |trial| {
                let plan = forced(&trial.plan, false);
                let options =
                    TrackOptions { best: Some(1), distinct: Distinct::States, ..options(trial) };
                let start = |saved: Option<&[u8]>| Tracker::on_tree(&plan, options.clone(), saved);
                crate::resume::follow(trial, start, crate::resume::same)
            },
        );
    }
}

#[test]
fn the_beam_and_the_tree_resume_each_others_checkpoints() {
    Trials { shape: Plant, seeds: 1100..1112, rows: 24, corruption: 0.0 }.run(
        "exchanged",
        |trial| {
            let options = TrackOptions { best: Some(1), ..TrackOptions::histories() };
            let (plan, turn) = (forced(&trial.plan, false), Cell::new(0));
            let start = |saved: Option<&[u8]>| match (saved, turn.replace(turn.get() + 1) % 2) {
                (Some(saved), 0) => Tracker::resume(&plan, options.clone(), saved),
                (saved, _) => Tracker::on_tree(&plan, options.clone(), saved),
            };
            crate::resume::follow(trial, start, |ours, theirs| {
                let [ours, theirs] = [ours, theirs].map(|own| own.estimates[0].log_weight.unwrap());
                ensure!((ours - theirs).abs() < 1e-6, "the leader weighs {ours}, not {theirs}");
                Ok(())
            })
        },
    );
}

#[test]
fn no_history_outweighs_the_bound_and_a_proven_leader_is_the_best() {
    let (inexact, proven) = (Cell::new(0), Cell::new(0));
    for (shape, rows) in [(Tangle, 12), (Threads, 12), (Plant, 40)] {
        Trials { shape, seeds: 1120..1144, rows, corruption: 0.01 }.run("bound", |trial| {
            trial.plan = forced(&trial.plan, trial.seed % 2 == 0);
            // Pruning makes leaders that are not the best.
            let (horizon, keep) = (Some(0), Some(1 + trial.seed as usize % 3 * 20));
            let options = TrackOptions { horizon, keep, prove: true, ..TrackOptions::default() };
            let Ok(mut tracker) = Tracker::new(&trial.plan, options) else { return Ok(()) };
            let mut past = Past::new(&mut trial.trellis);
            for (step, row) in trial.rows.iter().enumerate() {
                if !tracker.step(row).is_ok_and(|update| update.status == Status::Explained) {
                    break;
                }
                past.push(&mut trial.trellis, row.clone());
                let ends = trial.trellis.weigh(&past.layers[step], row);
                let best = ends.values().copied().fold(f64::NEG_INFINITY, f64::max);
                let report = tracker.report();
                let (bound, is_proven) = (report.upper_bound, report.proven == Some(true));
                ensure!(bound.is_none_or(|it| it > best - 1e-6), "step {step}: {best} > {bound:?}");
                let leader = report.estimates[0].log_weight;
                ensure!(
                    !is_proven || leader > Some(best - 1e-6),
                    "step {step}: {best} > {leader:?}"
                );
                if !report.exact && bound.is_some() && leader > Some(best - 1e-9) {
                    inexact.set(inexact.get() + 1);
                    proven.set(proven.get() + usize::from(is_proven));
                }
            }
            Ok(())
        });
    }
    let (inexact, proven) = (inexact.get(), proven.get());
    assert!(inexact > 300 && proven * 10 > inexact * 8, "{proven} of {inexact} were proven");
}
