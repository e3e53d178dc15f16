//! Climbs to the likeliest values, and says how well each is determined there.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};

use super::objective::{Local, Objective, Point};
use super::posterior::{Posterior, Smoother};
use super::unknowns::Domain;
use super::{Data, Sheet, Support, Unknowns, memory};
use crate::analysis::wording::counted;
use crate::model::SignalId;
use crate::{ErrorKind, Result};

const MOST_STEPS: usize = 300;
/// How often the memories are measured again, since they and the other numbers depend on each other.
const MOST_ROUNDS: usize = 4;
/// A step that gains less log likelihood than this is the last.
const LEAST_GAIN: f64 = 1e-3;
/// The most that a log or a logit moves in a step.
const LONGEST_STEP: f64 = 2.0;
/// The share of its own information that holds each coordinate, where others could stand in for it.
const RIDGE: f64 = 1e-9;
/// The largest error, beside a number's size, with which it is well determined.
const GOOD_ERROR: f64 = 0.2;

/// A number is far outside a density at this many times its 95% range, and this share is many.
const FAR: f64 = 3.0;
const MANY_FAR: f64 = 0.05;

pub struct Summit {
    pub values: Vec<f64>,
    /// Standard errors. One that the logs say nothing of is infinite.
    pub errors: Vec<f64>,
    pub support: Vec<Support>,
    pub converged: bool,
    pub notes: Vec<String>,
}

struct Climber<'a> {
    objective: Objective<'a>,
    data: &'a Data,
    smoother: Smoother<'a>,
    point: Point,
    posterior: Posterior,
}

pub fn climb<'a>(
    unknowns: &'a Unknowns<'a>,
    data: &'a Data,
    sheets: &'a [&'a Sheet],
) -> Result<Summit> {
    if sheets.iter().all(|sheet| sheet.course.rows == 0) {
        return Err(ErrorKind::Usage.error("there are no rows to fit to"));
    }
    let (objective, point) = Objective::new(unknowns, data, sheets);
    let mut smoother = Smoother::new(unknowns, &point.plan, data, sheets);
    let posterior = smoother.smooth(&point.plan, &point.expected)?;
    let mut climber = Climber { objective, data, smoother, point, posterior };
    let (mut converged, mut doubts) = (climber.ascend()?, Vec::new());
    for _ in 0..MOST_ROUNDS {
        let values;
        (values, doubts) = climber.with_memories();
        let moves = |(new, old): (&f64, &f64)| (new - old).abs() > 0.02 * old.abs();
        if !values.iter().zip(&climber.point.values).any(moves) {
            break;
        }
        climber.restart(values)?;
        converged = climber.ascend()?;
    }
    climber.summit(converged, &doubts)
}

impl Climber<'_> {
    fn smooth(&mut self) -> Result<()> {
        self.posterior = self.smoother.smooth(&self.point.plan, &self.point.expected)?;
        Ok(())
    }

    /// Moves to other memories. Arcs have those of discrete readings in them, so they are listed anew.
    fn restart(&mut self, values: Vec<f64>) -> Result<()> {
        if let Some(point) = self.objective.moved(&self.point, values) {
            self.smoother = Smoother::new(
                self.objective.unknowns,
                &point.plan,
                self.data,
                self.objective.sheets,
            );
            self.point = point;
        }
        self.smooth()
    }

    /// Takes steps until they gain nothing, and says whether that came about.
    fn ascend(&mut self) -> Result<bool> {
        for _ in 0..MOST_STEPS {
            let Some(gain) = self.step() else { return Ok(true) };
            self.smooth()?;
            if gain < LEAST_GAIN {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn precisions(&self) -> DVector<f64> {
        DVector::from_fn(self.point.values.len(), |at, _| self.objective.unknowns.precision(at))
    }

    /// One step of Fisher scoring, halved until it gains. None if it cannot.
    fn step(&mut self) -> Option<f64> {
        let (objective, draws, unknowns) =
            (&self.objective, &self.smoother.draws, self.objective.unknowns);
        let local = objective.local(
            &self.point,
            &objective.slopes(&self.point, draws),
            &self.posterior,
            draws,
        );
        let precisions = self.precisions();
        let gradient =
            &local.gradient - precisions.component_mul(&objective.departures(&self.point.values));
        let mut step = inverse(local.information + DMatrix::from_diagonal(&precisions))? * gradient;
        let marks = || (0..precisions.len()).filter(|&at| unknowns.reaches[at].is_climbed());
        let longest =
            marks().filter(|&at| unknowns.domains[at] != Domain::Real).map(|at| step[at].abs());
        let longest = longest.fold(LONGEST_STEP, f64::max);
        step *= LONGEST_STEP / longest;
        let before = objective.score(&self.point, &self.posterior, draws);
        let (point, gain) = (0..30).find_map(|halvings| {
            let by = |at: usize| step[at] * 0.5f64.powi(halvings);
            let moved = marks().filter(|&at| by(at) != 0.0);
            let values = moved.fold(self.point.values.clone(), |values, at| {
                objective.nudged(&values, at, by(at))
            });
            let point = objective.moved(&self.point, values)?;
            let gain = objective.score(&point, &self.posterior, draws) - before;
            (gain >= 0.0).then_some((point, gain))
        })?;
        self.point = point;
        Some(gain)
    }

    /// The values with each memory as it is measured here, and those marks' errors.
    fn with_memories(&self) -> (Vec<f64>, Vec<(usize, f64)>) {
        let (unknowns, mut values, mut errors) =
            (self.objective.unknowns, self.point.values.clone(), Vec::new());
        for (at, reach) in unknowns
            .reaches
            .iter()
            .enumerate()
            .filter(|it| !it.1.is_climbed() && !it.1.memories.is_empty())
        {
            // A memory is taken to be in proportion to its mark, which may be in any unit.
            let mut large = values.clone();
            large[at] *= 1e4;
            let Ok(memories) = unknowns.marks.model(&large).map(|model| model.memories()) else {
                continue;
            };
            let measured = |&signal: &usize| {
                let (memory, error) =
                    memory::measure(&self.objective, &self.point, &self.posterior, signal)?;
                Some([memory, error].map(|steps| steps * large[at] / memories[signal]))
            };
            let all: Vec<[f64; 2]> = reach.memories.iter().filter_map(measured).collect();
            if !all.is_empty() {
                let count = all.len() as f64;
                values[at] = all.iter().map(|it| it[0]).sum::<f64>() / count;
                errors.push((at, all.iter().map(|it| it[1] * it[1]).sum::<f64>().sqrt() / count));
            }
        }
        (values, errors)
    }

    /// The log likelihood near the point, with its information less what the hidden modes take away.
    /// That is how fast the gradient here changes with the point from which the posterior is taken.
    fn observed(&mut self) -> Result<Local> {
        let (objective, point) = (&self.objective, &self.point);
        let slopes = objective.slopes(point, &self.smoother.draws);
        let mut local = objective.local(point, &slopes, &self.posterior, &self.smoother.draws);
        let mut missing = DMatrix::zeros(point.values.len(), point.values.len());
        for at in (0..point.values.len())
            .filter(|&at| self.posterior.is_uncertain && local.information[(at, at)] > 0.0)
        {
            let by = (0.1 / local.information[(at, at)].sqrt()).min(0.01);
            let Some(near) = objective.moved(point, objective.nudged(&point.values, at, by)) else {
                continue;
            };
            let posterior = self.smoother.smooth(&near.plan, &near.expected)?;
            let gradient =
                objective.local(point, &slopes, &posterior, &self.smoother.draws).gradient;
            missing.set_column(at, &((gradient - &local.gradient) / by));
        }
        let missing = (&missing + missing.transpose()) * 0.5;
        // Rounding, and a likelihood that is discounted, can leave too little.
        let mut left =
            [1.0, 0.95, 0.8, 0.5].into_iter().map(|share| &local.information - &missing * share);
        let precisions = DMatrix::from_diagonal(&self.precisions());
        if let Some(left) = left.find(|left| inverse(left + &precisions).is_some()) {
            local.information = left;
        }
        Ok(local)
    }

    fn summit(mut self, converged: bool, memories: &[(usize, f64)]) -> Result<Summit> {
        let (local, precisions, unknowns) =
            (self.observed()?, self.precisions(), self.objective.unknowns);
        let count = precisions.len();
        let covariance = inverse(&local.information + DMatrix::from_diagonal(&precisions));
        let covariance =
            covariance.unwrap_or_else(|| DMatrix::from_element(count, count, f64::INFINITY));
        // Where runs differ by more than the model allows, their own scatter gives a larger error.
        let scatter = &covariance * &local.blocks;
        let mut summit = Summit {
            values: self.point.values.clone(),
            errors: Vec::new(),
            support: Vec::new(),
            converged,
            notes: self.notes(converged),
        };
        for at in 0..count {
            let (value, domain, information) =
                (summit.values[at], unknowns.domains[at], local.information[(at, at)]);
            let error = covariance[(at, at)].max(scatter.row(at).norm_squared()).sqrt();
            let is_told = information > 0.0
                && covariance[(at, at)] * precisions[at] < 0.5
                && covariance[(at, at)] * information < 0.01 / RIDGE;
            // A level near 0 is judged by how far its error moves the reading, in spreads.
            let shift = error * (information / local.samples[at]).sqrt();
            let relative =
                if domain == Domain::Real { (error / value.abs()).min(shift) } else { error };
            let (error, relative) = match memories.iter().find(|it| it.0 == at) {
                Some(&(_, error)) => (error, error / value),
                None if is_told => (error * domain.slope(value), relative),
                None => (f64::INFINITY, f64::INFINITY),
            };
            summit.errors.push(error);
            summit.support.push(match relative {
                ..=GOOD_ERROR => Support::Good,
                ..f64::INFINITY => Support::Rough,
                _ => Support::Undetermined,
            });
            summit.values[at] *= widening(unknowns, at, local.samples[at]);
        }
        unknowns.normalise_tables(&mut summit.values);
        Ok(summit)
    }

    /// Names the readings of which many numbers are far outside their fitted densities.
    fn misfits(&self) -> Vec<String> {
        let (model, expected) = (self.point.plan.model(), &self.point.expected);
        let mut counts = BTreeMap::<SignalId, [f64; 2]>::new();
        for (&(signal, case), shares) in &self.posterior.shares {
            let far = FAR * model.signals[signal].densities()[case].shape.reach();
            let ([centers, spreads], count) =
                (&expected.cases[signal][case], counts.entry(signal).or_default());
            for &(row, share) in shares {
                let is_far =
                    (expected.numbers[signal][row] - centers[row]).abs() > far * spreads[row];
                *count = [count[0] + share, count[1] + if is_far { share } else { 0.0 }];
            }
        }
        let note = |(signal, [all, far]): (SignalId, [f64; 2])| {
            (far > MANY_FAR * all).then(|| format!(
                "{:.0}% of `{}` is far outside its density; it may be coarsely rounded, or have a mode that the model lacks",
                100.0 * far / all,
                model.signals[signal].name
            ))
        };
        counts.into_iter().filter_map(note).collect()
    }

    fn notes(&self, converged: bool) -> Vec<String> {
        let about = |(&log, &rows): (&usize, &usize), what: &str| {
            format!("{}: {what}: {}", self.objective.sheets[log].name, counted(rows, "row"))
        };
        let unexplained = self.posterior.unexplained.iter().map(|it| {
            about(it, "set aside, since no state that the labels allow gives their readings")
        });
        let disobedient = self.posterior.disobedient.iter().map(|it| {
            about(
                it,
                "not taken as labelled, since the model's transitions or densities rule that out",
            )
        });
        let mut notes: Vec<String> = unexplained.chain(disobedient).collect();
        notes.extend(self.misfits());
        notes.extend(self.smoother.is_pruned().then(|| "the hidden modes have too many joint states, so only the likeliest were summed over".into()));
        notes.extend((!converged).then(|| format!("the numbers were still moving after {MOST_STEPS} steps; fit the result again, or give better guesses")));
        notes
    }
}

/// The factor for a spread that was measured about fitted centers, which flatter a few samples and
/// will be a little wrong in the next run. It is that of Akaike's final prediction error.
fn widening(unknowns: &Unknowns, mark: usize, samples: f64) -> f64 {
    let reach = &unknowns.reaches[mark];
    if reach.spreads.is_empty() || !reach.centers.is_empty() || reach.chances || samples <= 0.0 {
        return 1.0;
    }
    let shares_a_case =
        |other: &&super::unknowns::Reach| other.centers.iter().any(|it| reach.spreads.contains(it));
    let centers = unknowns.reaches.iter().filter(shares_a_case).count() as f64;
    ((samples + centers) / (samples - centers).max(0.25 * samples)).sqrt()
}

/// None unless the matrix is positive definite, but for what nothing bears on.
fn inverse(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    for at in 0..matrix.nrows() {
        matrix[(at, at)] =
            if matrix[(at, at)] == 0.0 { 1.0 } else { matrix[(at, at)] * (1.0 + RIDGE) };
    }
    Some(matrix.cholesky()?.inverse()).filter(|inverse| inverse.iter().all(|it| it.is_finite()))
}
