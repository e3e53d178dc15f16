//! The tracker against the Viterbi algorithm over every marking.

use std::collections::HashSet;

use phca::{Distinct, Estimate, Estimator, Plan, Report, Row, TrackOptions, Tracker};

use crate::ensure;
use crate::generate::Shape::{self, Plant, Tangle};
use crate::trellis::{Layer, Trellis};
use crate::trial::{Trial, Trials, Verdict, feed, same_figures, state_of};

pub const KINDS: [Distinct; 3] = [Distinct::Faults, Distinct::States, Distinct::Trajectories];
const TOLERANCE: f64 = 1e-6;

/// The log so far, with the best weight of each marking before each row, and after the last.
pub struct Past {
    pub rows: Vec<Row>,
    pub layers: Vec<Layer>,
}

impl Past {
    pub fn new(trellis: &mut Trellis) -> Self {
        Self { rows: Vec::new(), layers: vec![trellis.start()] }
    }

    pub fn push(&mut self, trellis: &mut Trellis, row: Row) {
        self.layers.push(trellis.advance(&self.layers[self.rows.len()], &row, f64::max));
        self.rows.push(row);
    }

    /// The log weights of the best estimates, when the window begins at step `first`.
    pub fn weights(&self, trellis: &mut Trellis, options: &TrackOptions, first: usize) -> Vec<f64> {
        let (layer, rows) = (&self.layers[first], &self.rows[first..]);
        let ranking = trellis.ranking(layer, rows, options.distinct, options.limit());
        let floor = ranking[0].1 - options.within.map_or(f64::INFINITY, f64::ln) - 1e-9;
        ranking.into_iter().map(|(_, weight)| weight).filter(|&weight| weight >= floor).collect()
    }

    /// Checks that the estimates are the best, are distinct, and weigh what they claim to.
    pub fn check(&self, trellis: &mut Trellis, options: &TrackOptions, report: &Report) -> Verdict {
        ensure!(report.step + 1 == self.rows.len() as u64, "the step is {}", report.step);
        let leader = report.estimates.first().ok_or("there is no estimate")?;
        let window = leader.trajectory.as_ref().map_or(1, Vec::len);
        if options.distinct == Distinct::Trajectories {
            let asked = options.horizon.map_or(window, |horizon| horizon + 1).min(self.rows.len());
            ensure!(window == asked, "the window has {window} markings, not {asked}");
        }
        let first = self.rows.len() - window;
        let found: Vec<f64> = report.estimates.iter().filter_map(|e| e.log_weight).collect();
        same_figures(&found, &self.weights(trellis, options, first), TOLERANCE)
            .map_err(|why| format!("{why} (exact: {})", report.exact))?;
        let mut seen = HashSet::new();
        for estimate in &report.estimates {
            let faults: Vec<_> = estimate.faults.iter().map(|f| f.location.clone()).collect();
            let marked = trellis.faults(state_of(trellis, &estimate.marking)?);
            ensure!(faults == marked, "{:?} is given faults {faults:?}", estimate.marking);
            let key = match options.distinct {
                Distinct::Faults => vec![faults],
                Distinct::States => vec![estimate.marking.clone()],
                _ => estimate.trajectory.clone().ok_or("no trajectory")?,
            };
            ensure!(seen.insert(key), "{:?} is listed twice", estimate.marking);
            self.check_history(trellis, estimate, first)?;
        }
        Ok(())
    }

    /// Checks that a trajectory of this weight has the estimate's markings and onsets.
    fn check_history(&self, trellis: &mut Trellis, estimate: &Estimate, window: usize) -> Verdict {
        let mut onsets = Vec::new();
        for fault in &estimate.faults {
            let since = fault.since.filter(|&since| since < self.rows.len() as u64);
            let since = since.ok_or(format!("{fault:?} has no possible onset"))? as usize;
            onsets.push((trellis.model.location(&fault.location).unwrap(), since));
        }
        let markings = estimate.trajectory.clone().unwrap_or(vec![estimate.marking.clone()]);
        let states = markings.iter().map(|marking| state_of(trellis, marking));
        let states = states.collect::<Verdict<Vec<_>>>()?;
        let first =
            onsets.iter().map(|&(_, since)| since.saturating_sub(1)).fold(window, usize::min);
        let allowed = |trellis: &Trellis, index: usize, state| {
            let step = first + index;
            let dated = |&(fault, since): &(usize, usize)| {
                step + 1 < since || trellis.is_marked(state, fault) == (step >= since)
            };
            // A marking that `--keep` pruned is in no history.
            self.layers[step].contains_key(&state)
                && onsets.iter().all(dated)
                && (step < window || states.get(step - window) == Some(&state))
        };
        let ends = trellis.best_through(&self.layers[first], &self.rows[first..], allowed);
        let best = ends.get(&state_of(trellis, &estimate.marking)?);
        let right = best.zip(estimate.log_weight).is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE);
        ensure!(right, "the best such history weighs {best:?}: {estimate:?}");
        Ok(())
    }

    /// Prunes the step that the window is about to begin at, as `--keep` does.
    /// Gives false if a tie leaves the survivors open to choice.
    pub fn slide(&mut self, trellis: &mut Trellis, horizon: usize, keep: usize) -> bool {
        let Some(old) = self.rows.len().checked_sub(horizon + 1) else { return true };
        let best = trellis.best_paths(&self.layers[old], &self.rows[old..], keep + 1);
        if best.get(keep).is_some_and(|next| best[keep - 1].1 - next.1 < 1e-9) {
            return false;
        }
        let survivors: HashSet<_> = best.iter().take(keep).map(|(path, _)| path[1]).collect();
        self.layers[old + 1].retain(|state, _| survivors.contains(state));
        self.layers.truncate(old + 2);
        for row in self.rows.split_off(old + 1) {
            self.push(trellis, row);
        }
        true
    }
}

/// Feeds a trial's log to a tracker, and shows `check` each report with the log until then.
pub fn follow_with(
    new: fn(&Plan, TrackOptions) -> phca::Result<Tracker>,
    Trial { plan, trellis, rows, .. }: &mut Trial,
    options: &TrackOptions,
    check: impl Fn(&Past, &mut Trellis, &Report) -> Verdict,
) -> Verdict {
    let mut tracker = new(plan, options.clone()).map_err(|error| error.to_string())?;
    let mut past = Past::new(trellis);
    for (step, row) in rows.iter().enumerate() {
        let place = |why| format!("step {step}: {why}\n  {options:?}");
        let fed = feed(&mut tracker, trellis, &past.layers[step], row).map_err(place)?;
        let Some((report, row)) = fed else { break };
        past.push(trellis, row);
        check(&past, trellis, &report).map_err(place)?;
    }
    Ok(())
}

/// Follows the log, and checks the estimates on every `stride`th row and the last.
fn follow(trial: &mut Trial, options: &TrackOptions, stride: usize) -> Verdict {
    let rows = trial.rows.len();
    follow_with(Tracker::new, trial, options, |past, trellis, report| {
        let step = past.rows.len() - 1;
        if step % stride == 0 || step + 1 == rows {
            past.check(trellis, options, report)?;
        }
        let covered = options.horizon.is_some_and(|horizon| horizon + 1 >= rows);
        ensure!(report.exact || !covered, "a covered log is not exact");
        Ok(())
    })
}

fn whole_log(shape: Shape, seeds: std::ops::Range<u64>, corruption: f64) {
    Trials { shape, seeds, rows: 6, corruption }.run("covered", |trial| {
        KINDS.into_iter().try_for_each(|distinct| {
            let best = Some([5, 1, 5, 12][trial.seed as usize % 4]);
            follow(
                trial,
                &TrackOptions { best, horizon: Some(5), distinct, ..TrackOptions::histories() },
                1,
            )
        })
    });
}

#[test]
fn a_horizon_that_covers_the_log_is_exact() {
    whole_log(Tangle, 0..60, 0.0);
    whole_log(Plant, 0..20, 0.0);
}

#[test]
fn unexplained_rows_lose_a_smallest_conflict() {
    whole_log(Tangle, 60..90, 0.4);
    whole_log(Plant, 20..35, 0.4);
}

#[test]
fn short_and_default_horizons_give_the_whole_log_answer() {
    for (shape, seeds) in [(Tangle, 100..124), (Plant, 100..124)] {
        Trials { shape, seeds, rows: 200, corruption: 0.002 }.run("long", |trial| {
            let horizon = [None, Some(0), None, Some(3)][trial.seed as usize % 4];
            let distinct = KINDS[trial.seed as usize % 3];
            follow(trial, &TrackOptions { horizon, distinct, ..TrackOptions::histories() }, 13)
        });
    }
}

#[test]
fn within_lists_all_that_are_close_to_the_leader() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 200..215, rows: 12, corruption: 0.0 }.run("within", |trial| {
            let within = Some([1.0, 37.0, 4321.0][trial.seed as usize % 3]);
            let distinct = KINDS[trial.seed as usize % 2];
            follow(trial, &TrackOptions { within, distinct, ..TrackOptions::histories() }, 1)
        });
    }
}

/// Follows a pruning tracker beside both a pruned oracle and a whole one.
fn follow_pruned(trial: &mut Trial, horizon: usize, keep: usize) -> Verdict {
    let Trial { plan, trellis, rows, seed } = trial;
    let distinct = KINDS[*seed as usize % 3];
    let options = TrackOptions {
        horizon: Some(horizon),
        keep: Some(keep),
        distinct,
        ..TrackOptions::histories()
    };
    let mut tracker = Tracker::new(plan, options.clone()).map_err(|error| error.to_string())?;
    let (mut pruned, mut whole) = (Past::new(trellis), Past::new(trellis));
    for (step, row) in rows.iter().enumerate() {
        let place = |why| format!("step {step}: {why}\n  {options:?}");
        if !pruned.slide(trellis, horizon, keep) {
            break;
        }
        let fed = feed(&mut tracker, trellis, &pruned.layers[step], row).map_err(place)?;
        let Some((report, row)) = fed else { break };
        pruned.push(trellis, row.clone());
        whole.push(trellis, row);
        pruned.check(trellis, &options, &report).map_err(place)?;
        if report.exact {
            whole
                .check(trellis, &options, &report)
                .map_err(|why| place(format!("exact: {why}")))?;
        }
    }
    Ok(())
}

#[test]
fn keep_prunes_as_the_thesis_does() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 300..330, rows: 10, corruption: 0.0 }.run("keep", |trial| {
            follow_pruned(
                trial,
                1 + trial.seed as usize / 3 % 3,
                [1, 2, 3, 7][trial.seed as usize % 4],
            )
        });
    }
}

#[test]
fn a_bound_on_work_never_claims_a_wrong_answer_is_exact() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 400..420, rows: 20, corruption: 0.0 }.run("bounded", |trial| {
            let Trial { plan, trellis, rows, seed } = trial;
            let options =
                TrackOptions { max_work: Some(1 + *seed % 20), ..TrackOptions::histories() };
            let mut tracker = Tracker::new(plan, options.clone()).map_err(|e| e.to_string())?;
            let mut past = Past::new(trellis);
            for row in rows.iter() {
                let fits = !trellis.weigh(&past.layers[past.rows.len()], row).is_empty();
                if !fits || tracker.step(row).is_err() {
                    break;
                }
                past.push(trellis, row.clone());
                let report = tracker.report();
                if report.exact {
                    let place = |why| format!("step {}: {why}\n  {options:?}", report.step);
                    past.check(trellis, &options, &report).map_err(place)?;
                }
            }
            Ok(())
        });
    }
}

#[test]
fn changes_are_flagged_and_reporting_alters_nothing() {
    for shape in [Tangle, Plant] {
        Trials { shape, seeds: 500..515, rows: 60, corruption: 0.02 }.run("changes", |trial| {
            let new = || Tracker::new(&trial.plan, TrackOptions::histories()).unwrap();
            let (mut watched, mut unwatched, mut before) = (new(), new(), None);
            for (step, row) in trial.rows.iter().enumerate() {
                let Ok(update) = watched.step(row) else { return Ok(()) };
                ensure!(unwatched.step(row) == Ok(update), "step {step}: the updates differ");
                let report = watched.report();
                let faults = report.estimates[0].faults.iter().map(|fault| fault.location.clone());
                let now = Some((report.status, faults.collect::<Vec<_>>()));
                ensure!(update.changed == (now != before), "step {step}: {update:?} for {now:?}");
                before = now;
            }
            let weights = |tracker: &mut Tracker| -> Vec<f64> {
                tracker.report().estimates.iter().filter_map(|e| e.log_weight).collect()
            };
            same_figures(&weights(&mut unwatched), &weights(&mut watched), TOLERANCE)
        });
    }
}
