//! Tracking by the solver, which serves only large models, against the oracle on small ones.

use phca::{Distinct, Estimator, Report, Scoring, TrackOptions, Tracker};
use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

use crate::ensure;
use crate::generate::Shape::{Plant, Still, Tangle};
use crate::track::{KINDS, Past};
use crate::trial::{Trial, Trials, Verdict, feed, same_figures};

/// A model of `Shape::Still`. Most are plain logic; some have noise, soft constraints or more modes.
pub fn still(random: &mut Pcg64) -> String {
    let plain = random.random_bool(0.6);
    let noise = if plain { "" } else { " noise 0.02" };
    let mut text =
        format!("command order: bool = false; observe w0: bool; observe w1: bool{noise};\n");
    let mut wires = vec!["order".to_owned(), "w0".into(), "w1".into()];
    let parts = if plain { 6 } else { 4 };
    for part in 0..parts {
        let rules = ["a and b", "a or b", "not (a iff b)", "not a", "not (a and b)"];
        let rule = rules.choose(random).unwrap();
        let prior = [0.01, 0.01, 0.01, 0.01, 0.003].choose(random).unwrap();
        let odd =
            |random: &mut Pcg64, text| if !plain && random.random_bool(0.3) { text } else { "" };
        let (soft, stuck) = (odd(random, " @ 0.9"), odd(random, " | Stuck @ 0.004"));
        let [a, b] =
            [2, wires.len()].map(|reach| &wires[wires.len() - 1 - random.random_range(0..reach)]);
        let kind = if part + 1 == parts || random.random_bool(0.25) { "observe" } else { "var" };
        text += &format!(
            "component C{part}(a: bool, b: bool, out y: bool) {{
               start Good @ 0.98 | Broken @ {prior}{stuck};
               mode Good {{ holds y iff ({rule}){soft}; }} fault Broken; fault Stuck {{ holds y; }}
             }}
             {kind} y{part}: bool; part p{part} = C{part}({a}, {b}, y{part});\n"
        );
        wires.push(format!("y{part}"));
    }
    text
}

/// Follows the log. What is called exact must be, and nothing may outweigh the truth.
fn follow(trial: &mut Trial, options: &TrackOptions, must_be_exact: bool) -> Verdict {
    let Trial { plan, trellis, rows, .. } = trial;
    let mut tracker = Tracker::by_search(plan, options.clone()).map_err(|e| e.to_string())?;
    let mut past = Past::new(trellis);
    for (step, row) in rows.iter().enumerate() {
        let place = |why| format!("step {step}: {why}\n  {options:?}");
        let fed = feed(&mut tracker, trellis, &past.layers[step], row).map_err(place)?;
        let Some((report, row)) = fed else { break };
        past.push(trellis, row);
        let summed = plan.model().scoring == Scoring::Likelihood;
        ensure!(report.exact || summed || !must_be_exact, "{}", place("not exact".into()));
        if report.exact {
            past.check(trellis, options, &report).map_err(place)?;
        }
        let best = past.weights(trellis, &TrackOptions::default(), step)[0];
        ensure!(
            report.estimates[0].log_weight <= Some(best + 1e-6),
            "{}",
            place("too heavy".into())
        );
        if report.exact && options.limit() > 1 {
            let all = TrackOptions { within: Some(1.0), ..Default::default() };
            check_group(&report, past.weights(trellis, &all, step).len(), options)
                .map_err(place)?;
        }
    }
    Ok(())
}

fn check_group(report: &Report, tied: usize, options: &TrackOptions) -> Verdict {
    let Some(group) = &report.ambiguity else {
        ensure!(tied == 1 || options.distinct != Distinct::Faults, "{tied} sets tie, in no group");
        return Ok(());
    };
    ensure!(!group.complete || group.count == tied.to_string(), "{tied} sets tie: {group:?}");
    if options.within == Some(1.0) && options.best.is_none() && options.distinct == Distinct::Faults
    {
        for (name, share) in &group.shares {
            let having =
                report.estimates.iter().filter(|e| e.faults.iter().any(|f| f.location == *name));
            ensure!(
                (having.count() as f64 - share * tied as f64).abs() < 1e-9,
                "{name} in {group:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_window_that_covers_the_log_is_exact() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 0..18, rows: 5, corruption: 0.1 }.run("search", |trial| {
            let distinct = KINDS[trial.seed as usize % 3];
            follow(trial, &TrackOptions { distinct, ..Default::default() }, true)
        });
    }
}

#[test]
fn a_sliding_window_is_exact_when_it_says_so() {
    Trials { shape: Plant, seeds: 0..6, rows: 26, corruption: 0.0 }.run("sliding", |trial| {
        let options = TrackOptions { best: Some(2), horizon: Some(1), ..Default::default() };
        follow(trial, &options, false)
    });
}

#[test]
fn still_models_give_their_leaders_and_whole_groups() {
    for (rows, seeds) in [(1, 0..60), (6, 60..90)] {
        Trials { shape: Still, seeds, rows, corruption: 0.3 }.run("still", |trial| {
            [(Some(1), None), (Some(2), None), (None, Some(1.0)), (None, Some(500.0))]
                .map(|(best, within)| TrackOptions { best, within, ..Default::default() })
                .iter()
                .try_for_each(|options| follow(trial, options, true))
        });
    }
}

#[test]
fn a_bound_on_work_gives_an_answer_that_fits() {
    for shape in [Still, Plant] {
        Trials { shape, seeds: 0..10, rows: 5, corruption: 0.0 }.run("hurried", |trial| {
            let max_work = Some(trial.seed * 3 + 1);
            follow(trial, &TrackOptions { max_work, ..Default::default() }, false)
        });
    }
}

#[test]
fn keep_prunes_as_the_thesis_does() {
    Trials { shape: Plant, seeds: 0..10, rows: 7, corruption: 0.0 }.run("kept", |trial| {
        let Trial { plan, trellis, rows, .. } = trial;
        let options = TrackOptions { horizon: Some(2), keep: Some(3), ..Default::default() };
        let mut tracker = Tracker::by_search(plan, options.clone()).map_err(|e| e.to_string())?;
        let mut past = Past::new(trellis);
        for (step, row) in rows.iter().enumerate() {
            if plan.model().scoring == Scoring::Likelihood || !past.slide(trellis, 2, 3) {
                break;
            }
            let Some((report, row)) = feed(&mut tracker, trellis, &past.layers[step], row)? else {
                break;
            };
            past.push(trellis, row);
            let found: Vec<f64> = report.estimates.iter().filter_map(|e| e.log_weight).collect();
            same_figures(&found, &past.weights(trellis, &options, step), 1e-6)?;
        }
        Ok(())
    });
}
