//! Explains a diagnosis: the evidence for it, against a rival, and what would tell rivals apart.

mod evidence;
mod passage;
mod rival;
mod separate;
mod text;
mod trials;

use serde::Serialize;

use super::logic::Links;
use super::{Recording, Replay};
use crate::model::LocationId;
use crate::{ErrorKind, Fault, Plan, Result, TrackOptions};

/// Why the leading diagnosis leads. This type is the JSON output, and its `Display` is the text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The last row's number, from 0.
    pub step: usize,
    /// The leading diagnoses, best first.
    pub diagnoses: Vec<Diagnosis>,
    /// For each of the leader's faults, past ones too, why it is needed.
    pub evidence: Vec<Evidence>,
    /// The readings that no trajectory explained, which count as empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unexplained: Vec<Reading>,
    /// The answer about a rival, if one was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not: Option<WhyNot>,
    /// How many of the diagnoses are within 100 times of the leader's weight, itself included.
    pub close: usize,
    /// What would best tell those apart: with the plant's own signals, then by a new measurement.
    pub separators: Vec<Separator>,
}

/// One of the tracker's estimates.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Its faults.
    pub faults: Vec<Fault>,
    /// The natural log of its weight.
    pub log_weight: f64,
}

/// Why a fault is needed, even with the leader's other faults allowed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The fault.
    pub fault: Fault,
    /// What the readings make of a run without it.
    pub healthy: Healthy,
    /// The readings, in order of time.
    pub readings: Vec<Reading>,
    /// Whether it is proven that no fewer would do, among the steps and signals looked at.
    pub fewest: bool,
    /// The step at which the argument begins. Above 0, it takes the leader's state there as given.
    pub from_step: usize,
    /// The constraints and rules that expect otherwise.
    pub sources: Vec<SourceLine>,
}

/// What some readings make of a run without a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Healthy {
    /// No such run gives them.
    RuledOut,
    /// It takes noise, a broken soft constraint or an unlikely move to give them.
    Unlikely,
    /// None were found against it: the fault only makes the log as a whole likelier.
    Outweighed,
}

/// One cell of the log.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Its row's number, from 0.
    pub step: usize,
    /// Its row's time, as the log writes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// Its signal.
    pub signal: String,
    /// What was read.
    pub value: String,
    /// What the model expected in its place.
    pub expected: Vec<String>,
}

/// A constraint or a rule in a model's text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SourceLine {
    /// Its file and line.
    pub place: String,
    /// The location that it belongs to. Empty outside every part.
    pub location: String,
    /// Its text.
    pub text: String,
    /// For a rule, the step at which it would have been taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
}

/// Why the leader does not have a location.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WhyNot {
    /// The location.
    pub location: String,
    /// What becomes of it.
    pub standing: Standing,
    /// The readings that speak against it.
    pub readings: Vec<Reading>,
    /// Whether every smaller set of readings was tried.
    pub fewest: bool,
    /// Its own constraints.
    pub sources: Vec<SourceLine>,
}

/// What becomes of a rival.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// It leads, or ties for the lead, as it is.
    Leads,
    /// It does without the readings. The tracker was run again to confirm it.
    WouldLead,
    /// The readings speak against it, but no set was found without which it leads.
    Contradicted,
    /// It fits the readings, but is less likely.
    LessLikely,
    /// No run was found that reaches it under the log's commands without a further fault.
    Unreached,
}

/// A reading to take, perhaps after a command, and what each close diagnosis expects of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Separator {
    /// A command to send in the next row, and its value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<(String, String)>,
    /// The signal to read, or the variable to measure.
    pub read: String,
    /// Whether the plant has a sensor for it.
    pub observed: bool,
    /// The step at which to read it.
    pub step: usize,
    /// For each close diagnosis in turn, the values that it allows.
    pub expected: Vec<Vec<String>>,
}

/// Tracks a run and explains its last report. `why_not` names a mode or fault to ask about.
///
/// ```
/// use phca::analysis::{Recording, explain};
///
/// let text = "component Lamp(out lit: bool) {
///     start Good; mode Good { holds lit; goto Blown @ 0.001; } fault Blown { holds not lit; }
/// }
/// observe lit: bool; part lamp = Lamp(lit);";
/// let plan = phca::Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// let (mut run, mut row) = (Recording::new(plan.model(), "run"), phca::Row::new(plan.model()));
/// for lit in [1, 1, 0] {
///     row.set(0, Some(lit));
///     run.push(&row, "");
/// }
/// let reading = &explain(&plan, &run, &Default::default(), None)?.evidence[0].readings[0];
/// assert_eq!((reading.step, &*reading.value, &*reading.expected[0]), (2, "false", "true"));
/// # Ok::<(), phca::Error>(())
/// ```
pub fn explain(
    plan: &Plan,
    recording: &Recording,
    options: &TrackOptions,
    why_not: Option<&str>,
) -> Result<Explanation> {
    let rival = why_not
        .map(|name| plan.model().mode_or_fault(name).map_err(|cause| ErrorKind::Usage.error(cause)))
        .transpose()?;
    let options = &TrackOptions { order: Some(crate::Order::History), ..options.clone() };
    let replay = Replay::new(plan, recording, options)?;
    let why_not = rival.map(|rival| replay.why_not(rival, trials::MOST_TRIALS)).transpose()?;
    Ok(Explanation { why_not, ..replay.explain() })
}

impl Replay<'_> {
    pub(crate) fn explain(&self) -> Explanation {
        let links = Links::new(self.plan);
        let diagnoses = self.report.estimates.iter().map(|estimate| Diagnosis {
            faults: estimate.faults.clone(),
            log_weight: estimate.log_weight.unwrap_or_default(),
        });
        let mut unexplained: Vec<_> = self.set_aside.iter().copied().collect();
        unexplained.sort_unstable();
        let close = separate::close(&self.report.estimates);
        Explanation {
            step: self.last(),
            diagnoses: diagnoses.collect(),
            evidence: self.episodes.iter().map(|one| evidence::find(self, &links, one)).collect(),
            unexplained: unexplained.into_iter().map(|cell| self.reading(cell, &[])).collect(),
            why_not: None,
            close: close.len(),
            separators: separate::best(self, &links, close),
        }
    }

    /// It runs the tracker again at most `trials` times.
    pub(crate) fn why_not(&self, rival: LocationId, trials: usize) -> Result<WhyNot> {
        rival::why_not(self, &Links::new(self.plan), rival, trials)
    }
}
