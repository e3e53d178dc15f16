//! Runs that are saved and resumed with no cache after every row, against unbroken ones.

use std::cell::Cell;

use phca::internal::{compile_within, without_cache};
use phca::{Belief, BeliefOptions, Distinct, Estimator, Report, Result, TrackOptions, Tracker};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle};
use crate::trial::{Trial, Trials, Verdict, same_figures};

/// `start` makes an estimator, from a saved state if it is given one.
pub fn follow<E: Estimator>(
    trial: &Trial,
    start: impl Fn(Option<&[u8]>) -> Result<E>,
    check: impl Fn(&Report, &Report) -> Verdict,
) -> Verdict {
    let (mut unbroken, mut broken) = (start(None).unwrap(), start(None).unwrap());
    for (step, row) in trial.rows.iter().enumerate() {
        let (wanted, found) = (unbroken.step(row), broken.step(row));
        let steps = [wanted, found].map(|update| update.map(|update| update.step).ok());
        ensure!(steps[0] == steps[1], "step {step} is counted as {steps:?}");
        let saved = without_cache(&broken.save()).unwrap();
        broken = start(Some(&saved)).map_err(|error| error.to_string())?;
        // A run that is stuck resumes from before the row that it could not take.
        if steps[0].is_none() {
            break;
        }
        let (ours, theirs) = (broken.report(), unbroken.report());
        // Of several smallest conflicts, either run may set aside any.
        if ours.conflict != theirs.conflict && !theirs.conflict.is_empty() {
            break;
        }
        check(&ours, &theirs).map_err(|why| format!("step {step}: {why}"))?;
    }
    Ok(())
}

fn figures(report: &Report) -> Vec<f64> {
    report.estimates.iter().filter_map(|one| one.log_weight.or(one.probability)).collect()
}

pub fn same(ours: &Report, theirs: &Report) -> Verdict {
    let heading = |report: &Report| (report.step, report.status, report.exact);
    ensure!(heading(ours) == heading(theirs), "{ours:?} is not {theirs:?}");
    same_figures(&figures(ours), &figures(theirs), 1e-6)
}

#[test]
fn exact_histories_stay_exact() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 0..12, rows: 16, corruption: 0.03 }.run("resumed", |trial| {
            let (horizon, distinct) = (Some(1), Distinct::States);
            let options = TrackOptions { horizon, distinct, ..TrackOptions::histories() };
            let start = |saved: Option<&[u8]>| match saved {
                Some(saved) => Tracker::resume(&trial.plan, options.clone(), saved),
                None => Tracker::new(&trial.plan, options.clone()),
            };
            follow(trial, start, same)
        });
    }
}

#[test]
fn kept_markings_keep_their_probabilities() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 0..12, rows: 10, corruption: 0.03 }.run("resumed-kept", |trial| {
            let options = BeliefOptions { keep: Some(5000), ..Default::default() };
            let start = |saved: Option<&[u8]>| match saved {
                Some(saved) => Belief::resume(&trial.plan, options.clone(), saved),
                None => Belief::new(&trial.plan, options.clone()),
            };
            follow(trial, start, same)
        });
    }
}

/// Rivals are rebuilt from the belief, which may lose a little but must invent nothing.
#[test]
fn rebuilt_rivals_seldom_lose_the_leader_and_never_outweigh_it() {
    let (rows, lighter) = (Cell::new(0), Cell::new(0));
    Trials { shape: Plant, seeds: 260..272, rows: 30, corruption: 0.0 }.run(
        "resumed-rivals",
        |trial| {
            let plan = compile_within(trial.plan.model().clone(), 0.0).unwrap();
            let options = TrackOptions { horizon: Some(4), best: Some(1), ..Default::default() };
            let start = |saved: Option<&[u8]>| match saved {
                Some(saved) => Tracker::resume(&plan, options.clone(), saved),
                None => Tracker::new(&plan, options.clone()),
            };
            follow(trial, start, |ours, theirs| {
                let loss = figures(theirs)[0] - figures(ours)[0];
                ensure!(loss > -1e-6, "{ours:?} outweighs {theirs:?}");
                rows.set(rows.get() + 1);
                lighter.set(lighter.get() + usize::from(loss > 1e-6));
                Ok(())
            })
        },
    );
    assert!(50 * lighter.get() < rows.get(), "{lighter:?} of {rows:?} leaders were lighter");
}
