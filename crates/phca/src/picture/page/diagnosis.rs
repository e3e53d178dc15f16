//! The top of the page: a headline, and the findings, surest first.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Scene;
use super::symptoms::Symptom;
use crate::analysis::wording::{counted, listed};
use crate::model::{LocationId, PartId, SignalKind};
use crate::output::{alternatives, is_by_age, percent};
use crate::{Fault, Standing};

#[derive(Serialize)]
pub struct Headline {
    pub text: String,
    tone: Tone,
    /// What else a reader must know before trusting it.
    caveats: Vec<(Tone, String)>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Bad,
    Doubt,
    Good,
}

/// A problem, present or past, with its alternative causes.
#[derive(Serialize)]
pub struct Problem {
    pub kind: Kind,
    /// The probability that one of its causes is present.
    probability: Option<Chance>,
    pub noticed: Option<u64>,
    /// Likeliest first.
    pub causes: Vec<Cause>,
    /// The parts that behaved otherwise than they would have without it, sensors last.
    pub changed: Vec<PartId>,
    pub symptoms: Vec<Symptom>,
    /// What `explain` says of it.
    pub accounts: Vec<String>,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Shown,
    /// A fault of the likeliest history, where there are no findings.
    Blamed,
    Suspected,
    Cleared,
}

#[derive(Serialize)]
pub struct Cause {
    probability: Option<Chance>,
    pub faults: Vec<Dated>,
}

#[derive(Serialize, Clone)]
pub struct Dated {
    pub id: LocationId,
    pub name: String,
    pub part: PartId,
    pub since: Option<u64>,
    until: Option<u64>,
    pub onset: Option<[u64; 2]>,
}

/// A probability, and how `track` writes it.
#[derive(Serialize, Clone)]
pub struct Chance(f64, String);

impl From<f64> for Chance {
    fn from(probability: f64) -> Self {
        Self(probability, percent(probability))
    }
}

impl Dated {
    pub fn steps(&self) -> Range<usize> {
        self.since.unwrap_or(0) as usize..self.until.map_or(usize::MAX, |until| until as usize)
    }
}

impl Problem {
    pub fn faults(&self) -> impl Iterator<Item = &Dated> {
        self.causes.iter().flat_map(|cause| &cause.faults)
    }

    /// The faults of its likeliest cause.
    pub fn likeliest(&self) -> &[Dated] {
        self.causes.first().map_or(&[], |cause| &cause.faults)
    }

    fn new(scene: &Scene, kind: Kind, causes: Vec<Cause>) -> Self {
        let (changed, symptoms, accounts) = Default::default();
        let mut problem =
            Self { kind, probability: None, noticed: None, causes, changed, symptoms, accounts };
        let own: FxHashMap<_, _> =
            problem.likeliest().iter().map(|it| (it.id, it.steps())).collect();
        let (timeline, model) = (scene.timeline, scene.plan.model());
        let is_changed = |&part: &PartId| {
            let mut stretches = timeline.stretches(&timeline.blames[part]);
            !model.parts[part].generated
                && problem.likeliest().iter().all(|fault| fault.part != part)
                && stretches.any(|(steps, blame)| {
                    blame.and_then(|fault| own.get(&fault)).is_some_and(|it| it.start < steps.end)
                })
        };
        problem.changed = (0..model.parts.len()).filter(is_changed).collect();
        let sensors = scene.diagram.sensors();
        problem.changed.sort_by_key(|part| sensors.contains(part));
        problem
    }
}

/// The findings, or else the leader's faults, and then the faults that have ended.
pub fn problems(scene: &Scene) -> Vec<Problem> {
    let (report, model) = (scene.report, scene.plan.model());
    let dated = |fault: &Fault| {
        let (id, name) = (model.location(&fault.location)?, fault.location.clone());
        let Fault { since, until, onset, .. } = *fault;
        Some(Dated { id, name, part: model.locations[id].part, since, until, onset })
    };
    let mut all = Vec::new();
    for finding in report.findings.iter().flatten() {
        let causes = alternatives(finding).into_iter().map(|(cause, probability)| {
            let faults = finding.faults.iter().filter(|it| cause.faults.contains(&it.location));
            Cause {
                probability: Some(probability.into()),
                faults: faults.filter_map(dated).collect(),
            }
        });
        let kind = if finding.status == Standing::Shown { Kind::Shown } else { Kind::Suspected };
        let (probability, noticed) = (Some(finding.probability.into()), Some(finding.noticed));
        all.push(Problem { probability, noticed, ..Problem::new(scene, kind, causes.collect()) });
    }
    let alone = |kind: Kind, fault: &Fault, probability: Option<f64>| {
        let cause =
            Cause { probability: probability.map(Chance::from), faults: vec![dated(fault)?] };
        Some(Problem::new(scene, kind, vec![cause]))
    };
    if let Some(leader) = report.estimates.first() {
        let found = || report.findings.iter().flatten().flat_map(|finding| &finding.faults);
        for fault in
            leader.faults.iter().filter(|own| found().all(|it| it.location != own.location))
        {
            let marginal =
                scene.belief.marginals.as_ref().map(|all| all.get(&fault.location).unwrap_or(&0.0));
            all.extend(alone(Kind::Blamed, fault, fault.probability.or(marginal.copied())));
        }
        // A live page lets go of a fault that ended before its first row.
        let is_recent = |fault: &&Fault| fault.until >= Some(scene.timeline.first as u64);
        all.extend(
            leader
                .cleared
                .iter()
                .filter(is_recent)
                .filter_map(|fault| alone(Kind::Cleared, fault, None)),
        );
    }
    // Findings that read as equally sure go by how sure their causes are.
    let rank = |chance: Option<&Chance>| chance.map_or(0, |it| -(it.0 * 1e3).round() as i64);
    all.sort_by_key(|it| {
        let cause = it.causes.first().and_then(|cause| cause.probability.as_ref());
        (it.kind, rank(it.probability.as_ref()), rank(cause))
    });
    all
}

/// It is green only if readings were taken, every row is explained and nothing was ever wrong.
pub fn headline(scene: &Scene, problems: &[Problem]) -> Headline {
    let (report, timeline) = (scene.report, scene.timeline);
    let count = |kind: Kind| problems.iter().filter(|it| it.kind == kind).count();
    let cleared = problems.iter().filter(|it| it.kind == Kind::Cleared).flat_map(Problem::faults);
    let cleared: Vec<_> = cleared.map(|fault| fault.name.clone()).collect();
    let present = &problems[..problems.len() - count(Kind::Cleared)];
    let hazards = report.estimates.first().map_or(&[][..], |leader| &leader.hazards);
    let stretches = timeline.stretches(&timeline.set_aside).filter(|(_, cells)| !cells.is_empty());
    let (unexplained, rows) = (stretches.map(|(steps, _)| steps.len()).sum(), timeline.times.len());
    let tone = if count(Kind::Suspected) == present.len() { Tone::Doubt } else { Tone::Bad };

    // Each thing to say, gravest first. The first is the headline.
    let mut said = Vec::new();
    match present {
        _ if report.estimates.is_empty() => said.push((Tone::Doubt, "No rows yet".into())),
        [] => {}
        [only] => said.push((tone, named(only))),
        _ => {
            let kinds = [
                (Kind::Shown, "finding"),
                (Kind::Blamed, "likely fault"),
                (Kind::Suspected, "suspected finding"),
            ];
            let kinds = kinds.iter().filter(|(kind, _)| count(*kind) > 0);
            let counts: Vec<_> = kinds.map(|(kind, noun)| counted(count(*kind), noun)).collect();
            said.push((tone, counts.join(", and ")));
        }
    }
    if !hazards.is_empty() {
        said.push((Tone::Bad, format!("Hazard: {}", hazards.join(", "))));
    }
    match report.unread_since {
        Some(0) => said.push((Tone::Doubt, "No readings".into())),
        Some(step) => said.push((Tone::Doubt, format!("No readings since step {step}"))),
        None => {}
    }
    if unexplained > 0 || !report.conflict.is_empty() {
        let rows = match unexplained {
            0 => "the last row".into(),
            _ => format!("{unexplained} of {}", counted(rows, "row")),
        };
        said.push((Tone::Doubt, format!("The model cannot explain {rows}")));
    }
    if present.is_empty() && !cleared.is_empty() {
        // A finding's other causes are not cleared with its likeliest.
        let remaining =
            report.remaining.iter().map(|(name, it)| format!("{name} ({})", percent(*it)));
        let (cleared, remaining) = (listed(&cleared, 3), listed(&remaining.collect::<Vec<_>>(), 3));
        said.push(match remaining.is_empty() {
            true => (Tone::Doubt, format!("Recovered from {cleared}")),
            false => (Tone::Doubt, format!("{cleared} has cleared, but {remaining} may remain")),
        });
    }
    if let Some(latent @ [_, ..]) = report.latent.as_deref() {
        let verb = if latent.len() == 1 { "is" } else { "are" };
        let why = if latent.iter().all(is_by_age) { "alone" } else { "and weak evidence" };
        let latent = counted(latent.len(), "latent fault");
        said.push((Tone::Doubt, format!("{latent} {verb} likely, by age {why}")));
    }
    if report.bounded {
        said.push((Tone::Doubt, "The search was cut short by its limit on work".into()));
    }
    let (tone, text) =
        if said.is_empty() { (Tone::Good, "No fault found".into()) } else { said.remove(0) };
    let silent = silent(scene).filter(|_| report.unread_since != Some(0));
    let withdrawn = withdrawn(scene).filter(|_| problems.is_empty());
    said.extend(silent.into_iter().chain(withdrawn).map(|text| (Tone::Doubt, text)));
    Headline { text, tone, caveats: said }
}

/// A problem by its likeliest cause, never without that cause's probability if there is one.
fn named(problem: &Problem) -> String {
    let names: Vec<_> = problem.likeliest().iter().map(|fault| fault.name.clone()).collect();
    let mut text =
        if names.len() > 3 { counted(names.len(), "fault") } else { names.join(" and ") };
    if let Some(Chance(_, words)) = problem.causes.first().and_then(|it| it.probability.as_ref()) {
        text += &format!(" ({words})");
    }
    let is_notable = |cause: &&Cause| cause.probability.as_ref().is_some_and(|it| it.0 >= 0.01);
    if let others @ 1.. = problem.causes.iter().skip(1).filter(is_notable).count() {
        text += &format!(", or {}", counted(others, "other cause"));
    }
    match problem.kind {
        _ if names.is_empty() => "1 finding".into(),
        Kind::Suspected => format!("Suspected: {text}"),
        _ => text,
    }
}

/// The readings that never had a value.
fn silent(scene: &Scene) -> Option<String> {
    let signals = scene.plan.model().signals.iter().zip(&scene.timeline.signals);
    let silent = signals.filter(|(signal, channel)| {
        matches!(signal.kind, SignalKind::Reading { .. })
            && super::lanes::is_direct(signal)
            && channel.is_blank()
    });
    let names: Vec<_> = silent.map(|(signal, _)| signal.name.clone()).collect();
    (!names.is_empty() && !scene.timeline.times.is_empty())
        .then(|| format!("No reading of {} is among these rows", listed(&names, 4)))
}

/// The faults that led for a time.
fn withdrawn(scene: &Scene) -> Option<String> {
    let (model, markings) = (scene.plan.model(), scene.timeline.markings.iter());
    let markings = markings.flat_map(|trace| &trace.0);
    let faults: BTreeSet<_> = markings.flat_map(|(_, marking)| model.faults_in(marking)).collect();
    let names: Vec<_> = faults.iter().map(|&id| model.locations[id].name.clone()).collect();
    (!names.is_empty()).then(|| format!("Blamed for a time, and no longer: {}", listed(&names, 4)))
}
