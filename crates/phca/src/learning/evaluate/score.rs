//! Tracks logs, and counts where the diagnoses agree with the labels.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Calibration, Confusion, Evaluation, LabelScore, LogScore, Validation};
use crate::analysis::Trace;
use crate::learning::Example;
use crate::learning::example::Course;
use crate::model::LocationId;
use crate::{Estimator, Fault, Model, Plan, Result, TrackOptions, Tracker};

/// Where the ranges of probability begin.
const RANGES: [f64; 3] = [0.5, 0.9, 0.99];

#[derive(Default)]
pub struct Tally {
    logs: Vec<LogScore>,
    /// By whether a row is labelled, and then by whether it is flagged.
    rows: [[usize; 2]; 2],
    healthy_seconds: f64,
    lacks_times: bool,
    confusions: BTreeMap<(String, String), usize>,
    /// By range: the claims, the sum of their probabilities, and how many were true.
    claims: [(usize, f64, usize); 3],
    pub notes: IndexSet<String>,
}

impl Tally {
    pub fn new(logs: usize) -> Self {
        Self { logs: vec![LogScore::default(); logs], ..Self::default() }
    }

    /// Tracks a log from its start, and scores its rows from `first` on.
    pub fn add(&mut self, plan: &Plan, at: usize, example: &Example, first: usize) -> Result<()> {
        let model = plan.model();
        let faults = model.locations.iter().zip(0..).filter(|(location, _)| location.fault);
        let ids: FxHashMap<&str, LocationId> =
            faults.map(|(it, id)| (it.name.as_str(), id)).collect();
        let mut tracker = Tracker::new(plan, TrackOptions::default())?;
        let (mut named, mut claims) = (Trace::<Vec<LocationId>>::default(), Vec::new());
        let course = example.read(model, usize::MAX, |row| {
            let (step, report) = (tracker.step(row)?.step as usize, tracker.report());
            let leader = report.estimates.first().map_or(&[][..], |leader| &leader.faults);
            named.set(
                step,
                leader.iter().filter_map(|it| ids.get(&*it.location).copied()).collect(),
            );
            let claim =
                |fault: &Fault| Some((step, *ids.get(&*fault.location)?, fault.probability?));
            let found = report.findings.iter().flatten().flat_map(|finding| &finding.faults);
            claims.extend(found.filter_map(claim).filter(|it| step >= first && it.2 >= RANGES[0]));
            Ok(())
        })?;
        for (step, fault, probability) in claims {
            let range = &mut self.claims[RANGES.partition_point(|&from| from <= probability) - 1];
            let is_true = course
                .stretches
                .iter()
                .any(|it| it.rows.contains(&step) && it.admits(model, fault));
            *range = (range.0 + 1, range.1 + probability, range.2 + usize::from(is_true));
        }
        self.logs[at] = self.score(model, example, &course, &named, first);
        self.notes.extend(course.notes);
        Ok(())
    }

    fn score(
        &mut self,
        model: &Model,
        example: &Example,
        course: &Course,
        named: &Trace<Vec<LocationId>>,
        first: usize,
    ) -> LogScore {
        let Course { stretches, seconds, .. } = course;
        let mut score = LogScore { log: example.name.clone(), right: true, ..LogScore::default() };
        let (mut noticed, mut confused) = (vec![None; stretches.len()], BTreeSet::new());
        let (mut alarmed, mut is_exact) = (Vec::new(), true);
        let part = |fault: LocationId| model.locations[fault].part;
        self.lacks_times |= seconds.is_empty();
        for step in first..course.rows {
            let faults = named.at(step).map_or(&[][..], |faults| faults);
            let lasting = || (0..stretches.len()).filter(|&at| stretches[at].rows.contains(&step));
            let is_healthy = lasting().next().is_none();
            self.rows[usize::from(!is_healthy)][usize::from(!faults.is_empty())] += 1;
            if let ([.., before, now], true) =
                (seconds.get(..=step).unwrap_or_default(), is_healthy)
            {
                self.healthy_seconds += (now - before).max(0.0);
            }
            let is_named =
                |&at: &usize| faults.iter().any(|&fault| stretches[at].admits(model, fault));
            lasting().filter(is_named).for_each(|at| _ = noticed[at].get_or_insert(step));
            let is_due =
                |&fault: &LocationId| lasting().any(|at| stretches[at].admits(model, fault));
            is_exact = lasting().all(|at| is_named(&at)) && faults.iter().all(is_due);
            let begun = || stretches.iter().filter(|it| it.rows.start <= step);
            let wrong =
                faults.iter().copied().filter(|&fault| !begun().any(|it| it.admits(model, fault)));
            let before = std::mem::take(&mut alarmed);
            for fault in wrong {
                if is_healthy && !before.contains(&part(fault)) && !alarmed.contains(&part(fault)) {
                    score.false_alarms.push((model.locations[fault].name.clone(), step));
                }
                alarmed.push(part(fault));
                score.right &= begun().next().is_some();
                for at in lasting() {
                    let is_own =
                        stretches[at].locations.iter().any(|&own| part(own) == part(fault));
                    let blamed = if is_own { fault } else { model.parts[part(fault)].body };
                    confused.insert((at, blamed));
                }
            }
            if step + 1 == course.rows {
                score.last =
                    faults.iter().map(|&fault| model.locations[fault].name.clone()).collect();
            }
        }
        for (at, blamed) in confused {
            let pair = (example.labels[at].fault.clone(), model.locations[blamed].name.clone());
            *self.confusions.entry(pair).or_default() += 1;
        }
        let is_scored = |&at: &usize| stretches[at].rows.end > first;
        for at in (0..stretches.len()).filter(is_scored) {
            let step = stretches[at].rows.start.max(first);
            score.faults.push(LabelScore {
                fault: example.labels[at].fault.clone(),
                step,
                delay_steps: noticed[at].map(|noticed| noticed - step),
                delay_seconds: noticed[at]
                    .and_then(|it| Some(((seconds.get(it)? - seconds[step]) * 1e6).round() / 1e6)),
            });
            score.right &= noticed[at].is_some();
        }
        LogScore { right_at_end: score.right && is_exact, ..score }
    }

    pub fn finish(self, validation: Validation) -> Evaluation {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let count = |is: fn(&&LogScore) -> bool| {
            share(self.logs.iter().filter(is).count(), self.logs.len())
        };
        let labels = || self.logs.iter().flat_map(|log| &log.faults);
        let delay = |it: &LabelScore| {
            if self.lacks_times { it.delay_steps.map(|it| it as f64) } else { it.delay_seconds }
        };
        let mut delays: Vec<f64> = labels().filter_map(delay).collect();
        delays.sort_unstable_by(f64::total_cmp);
        let false_alarms = self.logs.iter().map(|log| log.false_alarms.len()).sum();
        let [[quiet, false_rows], [missed_rows, true_rows]] = self.rows;
        let calibration =
            |(from, (claims, sum, true_ones)): (f64, (usize, f64, usize))| Calibration {
                from,
                claims,
                claimed: (claims > 0).then(|| sum / claims as f64),
                came_true: share(true_ones, claims),
            };
        Evaluation {
            validation,
            right: count(|log| log.right),
            right_at_end: count(|log| log.right_at_end),
            named: delays.len(),
            missed: labels().count() - delays.len(),
            false_alarms,
            false_alarms_per_hour: (!self.lacks_times && self.healthy_seconds > 0.0)
                .then(|| false_alarms as f64 * 3600.0 / self.healthy_seconds),
            median_delay: delays
                .get(delays.len() / 2)
                .map(|upper| upper.midpoint(delays[(delays.len() - 1) / 2])),
            worst_delay: delays.last().copied(),
            unit: if self.lacks_times { "steps" } else { "s" },
            f1: share(2 * true_rows, 2 * true_rows + false_rows + missed_rows),
            healthy_rows_flagged: share(false_rows, false_rows + quiet),
            faulty_rows_flagged: share(true_rows, true_rows + missed_rows),
            confusions: self
                .confusions
                .into_iter()
                .map(|((fault, blamed), count)| Confusion { fault, blamed, count })
                .collect(),
            calibration: RANGES.into_iter().zip(self.claims).map(calibration).collect(),
            logs: self.logs,
            notes: self.notes.into_iter().collect(),
        }
    }
}
