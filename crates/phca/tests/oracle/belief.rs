//! Belief against the forward filter over every marking.

use std::collections::{BTreeMap, HashSet};

use phca::{Belief, BeliefOptions, Plan, Report, Row};

use crate::ensure;
use crate::generate::Shape::{Plant, Tangle};
use crate::trellis::{State, Trellis, heaviest, log_sum, normalised};
use crate::trial::{Trial, Trials, Verdict, feed, same_figures, state_of};

const EXACT: f64 = 1e-6;

fn check(
    trellis: &Trellis,
    report: &Report,
    wanted: &BTreeMap<State, f64>,
    tolerance: f64,
) -> Verdict {
    let ranking = heaviest(wanted.iter().map(|(&state, &p)| (state, p)).collect(), 5);
    let mut ranking: Vec<f64> = ranking.into_iter().map(|(_, probability)| probability).collect();
    let mut found: Vec<f64> = report.estimates.iter().filter_map(|e| e.probability).collect();
    // A marking too unlikely to see may be listed or not.
    found.resize(5, 0.0);
    ranking.resize(5, 0.0);
    same_figures(&found, &ranking, tolerance)?;
    let mut seen = HashSet::new();
    for estimate in &report.estimates {
        let state = state_of(trellis, &estimate.marking)?;
        ensure!(seen.insert(state), "{:?} is listed twice", estimate.marking);
        // Only an exact filter is sure to give an impossible marking no probability at all.
        let both = wanted.get(&state).or((!report.exact).then_some(&0.0)).zip(estimate.probability);
        let right = both.is_some_and(|(a, b)| (a - b).abs() <= tolerance);
        ensure!(right, "the probability should be {:?}: {estimate:?}", wanted.get(&state));
        let faults: Vec<_> = estimate.faults.iter().map(|fault| fault.location.clone()).collect();
        let undated = estimate.faults.iter().all(|fault| fault.since.is_none());
        ensure!(faults == trellis.faults(state) && undated, "wrong faults: {estimate:?}");
    }
    let mut errors = report.marginals.clone().ok_or("there are no marginals")?;
    for (&state, probability) in wanted {
        for fault in trellis.faults(state) {
            *errors.entry(fault).or_default() -= probability;
        }
    }
    let right = errors.values().all(|error| error.abs() <= tolerance);
    ensure!(right, "the marginals are off by {errors:?}");
    Ok(())
}

fn follow_trial(trial: &mut Trial, keep: Option<usize>, tolerance: f64) -> Verdict {
    follow(&trial.plan, &mut trial.trellis, &trial.rows, keep, tolerance)
}

pub fn follow(
    plan: &Plan,
    trellis: &mut Trellis,
    rows: &[Row],
    keep: Option<usize>,
    tolerance: f64,
) -> Verdict {
    let options = BeliefOptions { keep, ..Default::default() };
    let belief = Belief::new(plan, options).map_err(|error| error.to_string())?;
    follow_with(belief, trellis, rows, keep, |_| tolerance)
}

/// `tolerance` gives the error that is allowed in a report which is not exact.
pub fn follow_with(
    mut belief: Belief,
    trellis: &mut Trellis,
    rows: &[Row],
    keep: Option<usize>,
    tolerance: impl Fn(&Report) -> f64,
) -> Verdict {
    let mut layer = trellis.start();
    for (step, row) in rows.iter().enumerate() {
        let place = |why| format!("step {step}, keep {keep:?}: {why}");
        let fed = feed(&mut belief, trellis, &layer, row).map_err(place)?;
        let Some((report, row)) = fed else { break };
        let weighed = heaviest(trellis.weigh(&layer, &row).into_iter().collect(), usize::MAX);
        let (kept, dropped) = weighed.split_at(keep.unwrap_or(usize::MAX).min(weighed.len()));
        if dropped.first().is_some_and(|next| kept[kept.len() - 1].1 - next.1 < 1e-9) {
            // Either side of a tie may be kept.
            break;
        }
        let kept = kept.iter().copied().collect();
        let tolerance = if report.exact { EXACT } else { tolerance(&report) };
        check(trellis, &report, &normalised(&kept), tolerance).map_err(place)?;
        layer.retain(|state, _| kept.contains_key(state));
        layer = trellis.advance(&layer, &row, log_sum);
    }
    Ok(())
}

#[test]
fn small_models_are_filtered_exactly() {
    Trials { shape: Tangle, seeds: 600..660, rows: 8, corruption: 0.1 }
        .run("belief", |trial| follow_trial(trial, None, EXACT));
}

#[test]
fn long_logs_keep_their_marginals() {
    for (shape, tolerance) in [(Tangle, EXACT), (Plant, 0.01)] {
        Trials { shape, seeds: 700..716, rows: 200, corruption: 0.002 }
            .run("belief-long", |trial| follow_trial(trial, None, tolerance));
    }
}

#[test]
fn keep_prunes_as_the_slides_do() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 800..830, rows: 10, corruption: 0.0 }.run("belief-keep", |trial| {
            follow_trial(trial, Some([1, 2, 3, 7][trial.seed as usize % 4]), EXACT)
        });
    }
}
