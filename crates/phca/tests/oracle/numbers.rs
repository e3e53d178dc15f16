//! Numeric readings and memories, through every method.

use phca::internal::{by_search, compile_within, without_cache};
use phca::{Distinct, Estimator, Plan, Row, Scoring, TrackOptions, Tracker};

use crate::generate::Shape::Gauged;
use crate::trial::{Trial, Trials};
use crate::{belief, ensure, resume, search, track, tree};

#[test]
fn probabilities_are_the_oracles() {
    Trials { shape: Gauged, seeds: 0..8, rows: 12, corruption: 0.02 }.run("gauged", |trial| {
        let Trial { plan, trellis, rows, seed, .. } = trial;
        let tolerance = if plan.model().scoring == Scoring::Likelihood { 0.004 } else { 0.05 };
        belief::follow(plan, trellis, rows, None, 1e-6)?;
        belief::follow(plan, trellis, rows, Some(3), 1e-6)?;
        belief::follow(&tree::forced(plan, *seed % 3 == 0), trellis, rows, None, tolerance)?;
        tree::diagnose(plan, trellis, rows, 1e-6)
    });
}

#[test]
fn histories_are_the_oracles() {
    Trials { shape: Gauged, seeds: 10..15, rows: 6, corruption: 0.02 }.run(
        "gauged-best",
        |trial| {
            let distinct = track::KINDS[trial.seed as usize % 3];
            let options = TrackOptions { horizon: Some(5), distinct, ..TrackOptions::histories() };
            track::follow_with(Tracker::new, trial, &options, |past, trellis, report| {
                past.check(trellis, &options, report)
            })
        },
    );
    Trials { shape: Gauged, seeds: 20..26, rows: 4, corruption: 0.0 }.run(
        "gauged-search",
        |trial| {
            let options = TrackOptions { horizon: Some(3), ..TrackOptions::histories() };
            search::follow(trial, &options, trial.plan.model().scoring == Scoring::Consistency)
        },
    );
}

#[test]
fn the_beam_weighs_its_leader_rightly() {
    Trials { shape: Gauged, seeds: 30..36, rows: 20, corruption: 0.0 }.run(
        "gauged-beam",
        |trial| {
            trial.plan = compile_within(trial.plan.model().clone(), 0.0).unwrap();
            let options = TrackOptions { best: Some(1), ..TrackOptions::histories() };
            track::follow_with(Tracker::new, trial, &options, |past, trellis, report| {
                let best = past.weights(trellis, &options, past.rows.len() - 1)[0];
                let found = report.estimates[0].log_weight.unwrap();
                ensure!((best - found).abs() < 1e-6, "the leader weighs {found}, not {best}");
                Ok(())
            })
        },
    );
}

#[test]
fn a_resumed_run_keeps_the_numbers_in_its_window() {
    Trials { shape: Gauged, seeds: 40..44, rows: 8, corruption: 0.0 }.run(
        "gauged-saved",
        |trial| {
            let (horizon, distinct) = (Some(2), Distinct::States);
            let options = TrackOptions { horizon, distinct, ..TrackOptions::histories() };
            let start = |saved: Option<&[u8]>| match saved {
                Some(saved) => {
                    Tracker::resume(&trial.plan, options.clone(), &without_cache(saved)?)
                }
                None => Tracker::new(&trial.plan, options.clone()),
            };
            resume::follow(trial, start, resume::same)
        },
    );
}

/// Undiscounted, every part would be likelier failed, and the search would not get as far as health.
#[test]
fn the_search_is_guided_by_the_discount() {
    for (noise, sure) in [("", " @ 0.95"), (" noise 0.05", "")] {
        let text = format!(
            "observe high[1..10]: bool memory 20{noise};
             component Part(out high: bool) {{ start Ok @ 0.99 | Failed @ 0.01;
               mode Ok {{ holds not high{sure}; }} fault Failed {{ holds high{sure}; }} }}
             part p[i in 1..10] = Part(high[i]);"
        );
        let plan = Plan::compile(phca::language::parse("m.phca", &text).unwrap()).unwrap();
        let options = TrackOptions { best: Some(1), ..TrackOptions::histories() };
        let (mut tracker, mut row) = (by_search(&plan, options).unwrap(), Row::new(plan.model()));
        (0..10).for_each(|signal| row.set(signal, Some(1)));
        (0..5).for_each(|_| _ = tracker.step(&row).unwrap());
        assert_eq!(tracker.report().estimates[0].faults, []);
    }
}
