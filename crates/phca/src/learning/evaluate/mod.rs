//! Scores a model's diagnoses against labelled logs.
//!
//! A fault is *named* while it is in the first estimate, as `phca track` reports it.

mod score;
mod text;

use serde::Serialize;

use super::Example;
use super::fit::{Data, Sheet, Unknowns, fit_sheets};
use crate::{ErrorKind, Plan, Result};
use score::Tally;

/// Whether a model is fitted before it is scored, and to what.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Validation {
    /// It is scored as it stands.
    #[default]
    AsGiven,
    /// The logs are dealt into this many folds, and each is scored by a fit to the others.
    Folds(usize),
    /// Each log is scored after this many rows, by a fit to those alone as healthy rows.
    FirstRows(usize),
}

/// How a model did. This type is the JSON output, and its `Display` is the text.
///
/// A figure that the logs cannot give, such as a delay when nothing was named, is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// How the model was fitted before it was scored, if it was.
    pub validation: Validation,
    /// The share of logs in which each labelled fault was named, and nothing on a row before the first.
    pub right: Option<f64>,
    /// The share that are right, and whose last row names just what its labels do.
    pub right_at_end: Option<f64>,
    /// How many labelled faults were named while they lasted.
    pub named: usize,
    /// How many were not.
    pub missed: usize,
    /// How often a part was newly blamed on a healthy row, with no label that had begun for it.
    pub false_alarms: usize,
    /// Those for each hour of healthy rows, if the logs have times.
    pub false_alarms_per_hour: Option<f64>,
    /// The median time from a fault's start until it was named.
    pub median_delay: Option<f64>,
    /// The longest such time.
    pub worst_delay: Option<f64>,
    /// The unit of delays: `s`, or `steps` unless every log has times.
    pub unit: &'static str,
    /// The F1 score of naming any fault, row by row.
    pub f1: Option<f64>,
    /// The share of healthy rows on which any fault was named.
    pub healthy_rows_flagged: Option<f64>,
    /// The share of labelled rows on which any fault was named.
    pub faulty_rows_flagged: Option<f64>,
    /// The parts that were blamed while another's fault lasted.
    pub confusions: Vec<Confusion>,
    /// How often the probabilities of findings' faults came true.
    pub calibration: Vec<Calibration>,
    /// Each log's own result.
    pub logs: Vec<LogScore>,
    /// What the user should know of the logs or the fits.
    pub notes: Vec<String>,
}

/// A part that was blamed in another's place, or beside it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The label.
    pub fault: String,
    /// What was blamed.
    pub blamed: String,
    /// For how many such labels.
    pub count: usize,
}

/// The rows on which a fault was given a probability in one range.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The range's lower end. It runs to the next one's.
    pub from: f64,
    /// How many such claims there were, one for each fault in each row.
    pub claims: usize,
    /// Their mean probability.
    pub claimed: Option<f64>,
    /// The share that the labels bear out.
    pub came_true: Option<f64>,
}

/// How a model did on one log.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LogScore {
    /// Its name.
    pub log: String,
    /// Whether it counts towards [`Evaluation::right`].
    pub right: bool,
    /// Whether it counts towards [`Evaluation::right_at_end`].
    pub right_at_end: bool,
    /// Its labels.
    pub faults: Vec<LabelScore>,
    /// Its false alarms: each a fault, and the step at which it was named.
    pub false_alarms: Vec<(String, usize)>,
    /// The faults named on its last row.
    pub last: Vec<String>,
}

/// What became of one label.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LabelScore {
    /// The label.
    pub fault: String,
    /// Its first step.
    pub step: usize,
    /// How many steps later it was named, if it was.
    pub delay_steps: Option<usize>,
    /// The same in seconds, if the log has times.
    pub delay_seconds: Option<f64>,
}

impl Evaluation {
    /// Each figure by its name in JSON. `came_true_99` is that of claims of 99% and over.
    pub fn figures(&self) -> Vec<(&'static str, Option<f64>)> {
        vec![
            ("right", self.right),
            ("right_at_end", self.right_at_end),
            ("named", Some(self.named as f64)),
            ("missed", Some(self.missed as f64)),
            ("false_alarms", Some(self.false_alarms as f64)),
            ("false_alarms_per_hour", self.false_alarms_per_hour),
            ("median_delay", self.median_delay),
            ("worst_delay", self.worst_delay),
            ("f1", self.f1),
            ("healthy_rows_flagged", self.healthy_rows_flagged),
            ("faulty_rows_flagged", self.faulty_rows_flagged),
            ("came_true_99", self.calibration.last().and_then(|range| range.came_true)),
        ]
    }
}

/// Tracks each log with the default options, and compares what is named with its labels.
pub fn evaluate(plan: &Plan, examples: &[Example], validation: Validation) -> Result<Evaluation> {
    if examples.is_empty() {
        return Err(ErrorKind::Usage.error("there are no logs to score"));
    }
    let mut tally = Tally::new(examples.len());
    if validation == Validation::AsGiven {
        (0..).zip(examples).try_for_each(|(at, example)| tally.add(plan, at, example, 0))?;
        return Ok(tally.finish(validation));
    }
    let unknowns = Unknowns::of(plan.model())?;
    let data = Data::new(&unknowns);
    let fitted = |sheets: &[&Sheet], tally: &mut Tally| {
        let fitted = fit_sheets(&unknowns, &data, sheets)?;
        tally.notes.extend(fitted.notes);
        Plan::compile(fitted.model)
    };
    match validation {
        Validation::FirstRows(rows) => {
            for (at, example) in examples.iter().enumerate() {
                let mut sheet = data.read(example, rows)?;
                sheet.course.stretches.clear();
                let plan = fitted(&[&sheet], &mut tally)?;
                tally.add(&plan, at, example, rows)?;
            }
        }
        Validation::Folds(folds) if (2..=examples.len()).contains(&folds) => {
            let sheets: Vec<Sheet> =
                examples.iter().map(|it| data.read(it, usize::MAX)).collect::<Result<_>>()?;
            // Dealt in order of their faults, so that each fold has its share of each.
            let mut order: Vec<usize> = (0..examples.len()).collect();
            order.sort_by_key(|&at| examples[at].labels.first().map(|label| &label.fault));
            for fold in 0..folds {
                let held: Vec<usize> = order.iter().copied().skip(fold).step_by(folds).collect();
                let others = sheets.iter().enumerate().filter(|(at, _)| !held.contains(at));
                let plan = fitted(&others.map(|(_, sheet)| sheet).collect::<Vec<_>>(), &mut tally)?;
                held.into_iter().try_for_each(|at| tally.add(&plan, at, &examples[at], 0))?;
            }
        }
        _ => {
            let message = format!(
                "there must be at least 2 folds, and no more than the {} logs",
                examples.len()
            );
            return Err(ErrorKind::Usage.error(message));
        }
    }
    Ok(tally.finish(validation))
}
