//! Explains a diagnosis: the evidence for it, against a rival, and what would tell rivals apart.

mod evidence;
mod numbers;
mod odds;
mod passage;
mod rival;
mod separate;
mod text;
mod trials;
mod weighed;

use serde::Serialize;

use super::logic::Links;
use super::{Episode, Recording, Replay};
use crate::model::{LocationId, Value};
use crate::output::{Format, Printer};
use crate::recovery::Values;
use crate::{ErrorKind, Fault, Finding, Latent, Plan, Result, TrackOptions};
use odds::Claim;
pub(crate) use separate::test_latent;

/// The reasons for the best diagnosis, which is called the leader. This type is the JSON
/// output, and its `Display` is the text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The last row's number, from 0.
    pub step: usize,
    /// The leading diagnoses, best first.
    pub diagnoses: Vec<Diagnosis>,
    /// When ordered by probability, the report's findings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// When ordered by probability, its latent faults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latent: Option<Vec<Latent>>,
    /// Those as `track` writes them.
    #[serde(skip)]
    pub(crate) summary: Option<String>,
    /// For each of the leader's faults, past ones too, why it is needed. The likeliest cause of
    /// each suspected finding follows.
    pub evidence: Vec<Evidence>,
    /// The readings that no trajectory explained, which count as empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unexplained: Vec<Reading>,
    /// The answer to `why_not`, if it was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_not: Option<WhyNot>,
    /// How many of the diagnoses are close: at least a hundredth as likely as the leader. The
    /// leader is one of them.
    pub close: usize,
    /// The best tests to tell those apart: with the plant's own signals, then with a new sensor.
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
    /// Its probability, unless it is a history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
}

/// The evidence for one fault: why the leader's other faults do not explain the log without it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The fault.
    pub fault: Fault,
    /// Whether a run without it could give the readings.
    pub healthy: Healthy,
    /// The readings: with `odds`, most telling first; else in order of time.
    pub readings: Vec<Reading>,
    /// When ordered by probability, how the readings moved the fault's odds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub odds: Option<Odds>,
    /// Whether it is proven that no fewer readings would do, among the steps and signals looked at.
    pub fewest: bool,
    /// The step at which the argument begins. Above 0, it takes the leader's state there as given.
    pub from_step: usize,
    /// The constraints and rules that expect otherwise.
    pub sources: Vec<SourceLine>,
}

/// How the readings moved the odds of a fault or mode. Odds are given as natural logs, so
/// `before`, each reading's `log_odds` and `rest` add up to `after`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Odds {
    /// The step from which the odds are traced.
    pub first_step: usize,
    /// The step to which they are traced: the last, unless the fault has cleared.
    pub last_step: usize,
    /// The log odds at the first step, without its readings.
    pub before: f64,
    /// The change from passing time, and from readings too slight to list.
    pub rest: f64,
    /// The log odds at the last step.
    pub after: f64,
    /// The probability at the last step.
    pub probability: f64,
}

/// How a reading bears on a location.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The location can affect it, and it raised the odds.
    Symptom,
    /// The location cannot affect it, but it raised the odds, as by ruling out another cause.
    Context,
    /// It lowered the odds.
    Against,
}

/// Whether a run without a fault could give the readings that are its evidence.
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
    /// For a numeric reading, its number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<f64>,
    /// For a numeric reading, each range in which 95% of the expected numbers lie.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<[f64; 2]>,
    /// The cases that an argument expected of a numeric reading.
    #[serde(skip)]
    pub(crate) cases: Vec<Value>,
    /// Where odds are given, the natural log of the factor by which this reading moved them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_odds: Option<f64>,
    /// Where odds are given, how this reading bears on them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Whether the odds before or after it were past the longest that are given, so that it moved
    /// them by at least `log_odds`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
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

/// Why a fault or mode that was asked about is not in the best diagnosis.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct WhyNot {
    /// The location.
    pub location: String,
    /// The verdict on it.
    pub standing: Standing,
    /// The readings that speak against it.
    pub readings: Vec<Reading>,
    /// Whether every smaller set of readings was tried.
    pub fewest: bool,
    /// When ordered by probability, how its odds fell from their highest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub odds: Option<Odds>,
    /// The readings that moved those odds, most telling first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weighed: Vec<Reading>,
    /// Its own constraints.
    pub sources: Vec<SourceLine>,
}

/// The verdict on a fault or mode that was asked about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// It leads, or ties for the lead, as it is.
    Leads,
    /// It leads if the listed readings are left out. The tracker was run again to confirm that.
    WouldLead,
    /// The readings speak against it, but no set was found without which it leads.
    Contradicted,
    /// It fits the readings, but is less likely.
    LessLikely,
    /// No run was found that reaches it under the log's commands without a further fault.
    Unreached,
}

/// A test that tells close diagnoses apart: any commands to send, a reading to take, and what
/// each diagnosis expects of that reading.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Separator {
    /// The commands to send in each row from the next on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Values>,
    /// If those are one command in the next row, it and its value.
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
    let replay = Replay::new(plan, recording, options)?;
    let why_not = rival.map(|rival| replay.why_not(rival, trials::MOST_TRIALS)).transpose()?;
    Ok(Explanation { why_not, ..replay.explain()? })
}

impl Replay<'_> {
    pub(crate) fn explain(&self) -> Result<Explanation> {
        let links = Links::new(self.plan);
        let diagnoses = self.report.estimates.iter().map(|estimate| Diagnosis {
            faults: estimate.faults.clone(),
            log_weight: estimate.log_weight.unwrap_or_default(),
            probability: estimate.probability,
        });
        let mut unexplained: Vec<_> = self.set_aside.iter().copied().collect();
        unexplained.sort_unstable();
        let close = separate::close(&self.report.estimates);
        Ok(Explanation {
            step: self.last(),
            findings: self.report.findings.clone(),
            latent: self.report.latent.clone(),
            summary: self.report.findings.is_some().then(|| self.summary()),
            diagnoses: diagnoses.collect(),
            evidence: self.evidence(&links)?,
            unexplained: unexplained.into_iter().map(|cell| self.reading(cell, &[])).collect(),
            why_not: None,
            close: close.len(),
            separators: separate::best(self, close),
        })
    }

    /// The last report as `track` writes it.
    fn summary(&self) -> String {
        let mut printer = Printer::new(Format::Text);
        self.recording.times.iter().for_each(|time| printer.stamp(time));
        printer.render(&self.report)
    }

    fn evidence(&self, links: &Links) -> Result<Vec<Evidence>> {
        let episodes: Vec<_> = self.episodes.iter().copied().chain(self.suspected()).collect();
        let mut all: Vec<_> = episodes.iter().map(|one| evidence::find(self, links, one)).collect();
        if !self.is_filtered {
            return Ok(all);
        }
        let claim = |episode: &Episode| {
            let last = episode.until.map_or(self.last(), |until| until.saturating_sub(1));
            let onset = self.dated(episode).and_then(|fault| fault.onset);
            let first = onset.map_or(episode.since, |[first, _]| episode.since.min(first as usize));
            Claim { location: episode.fault, first: Some(first.min(last)), last }
        };
        let accounts = odds::weigh(self, links, &episodes.iter().map(claim).collect::<Vec<_>>())?;
        for ((evidence, episode), (odds, mut readings)) in
            all.iter_mut().zip(&episodes).zip(accounts)
        {
            // The solver's argument stands only as far as it is about the same readings.
            let shared = odds::add_expected(self, &mut readings, &evidence.readings);
            let is_whole = shared == evidence.readings.len();
            if shared == 0 && !(is_whole && readings.is_empty()) {
                evidence.sources.clear();
            }
            if !is_whole || evidence.healthy != Healthy::RuledOut {
                let is_shown = readings.iter().any(|one| one.role == Some(Role::Symptom));
                evidence.healthy = if is_shown { Healthy::Unlikely } else { Healthy::Outweighed };
            }
            evidence.fewest &= is_whole && shared == readings.len();
            (evidence.odds, evidence.readings) = (Some(odds), readings);
            if let Some(fault) = self.dated(episode) {
                evidence.fault.clone_from(fault);
            }
        }
        Ok(all)
    }

    /// It runs the tracker again at most `trials` times.
    pub(crate) fn why_not(&self, rival: LocationId, trials: usize) -> Result<WhyNot> {
        let links = Links::new(self.plan);
        let mut answer = rival::why_not(self, &links, rival, trials);
        let claim =
            self.is_filtered.then(|| Claim { location: rival, first: None, last: self.last() });
        if let Some((odds, mut weighed)) = odds::weigh(self, &links, claim.as_slice())?.pop() {
            odds::add_expected(self, &mut weighed, &answer.readings);
            (answer.odds, answer.weighed) = (Some(odds), weighed);
        }
        Ok(answer)
    }
}
