//! The readings that show a problem.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Scene;
use super::diagnosis::Problem;
use crate::analysis::wording::digits;
use crate::analysis::{Evidence, Role};
use crate::model::{SignalId, Value, range_text};

/// One signal's part in the evidence.
#[derive(Serialize)]
pub struct Symptom {
    pub signal: SignalId,
    /// The step of its most telling reading, or else of the first that was not as expected.
    pub step: usize,
    read: String,
    /// What it would have been without the fault, if that is known.
    expected: Option<String>,
}

/// The signals that `explain` cites, if it was asked, and then all that the problem has changed.
pub fn find(scene: &Scene, problem: &Problem, evidence: &[&Evidence]) -> Vec<Symptom> {
    let model = scene.plan.model();
    let departures = (0..model.signals.len()).filter_map(|id| departure(scene, problem, id));
    let mut rest: BTreeMap<_, _> = departures.map(|it| (it.signal, it)).collect();
    let mut all = Vec::<Symptom>::new();
    for reading in evidence.iter().flat_map(|one| &one.readings) {
        let is_symptom = matches!(reading.role, None | Some(Role::Symptom));
        let Some(signal) = model.signal(&reading.signal).filter(|_| is_symptom) else { continue };
        if all.iter().all(|other| other.signal != signal) {
            // For a number, only the plot's own range may be quoted.
            let is_argued = reading.number.is_none() && !reading.expected.is_empty();
            let (read, expected) =
                (reading.value.clone(), is_argued.then(|| reading.expected.join(" or ")));
            let (own, cited) =
                (rest.remove(&signal), Symptom { signal, step: reading.step, read, expected });
            all.push(
                unexpected(scene, signal, reading.step)
                    .or(own.filter(|_| !is_argued))
                    .unwrap_or(cited),
            );
        }
    }
    let mut rest: Vec<_> = rest.into_values().collect();
    rest.sort_by_key(|symptom| symptom.step);
    all.extend(rest);
    if all.is_empty() { own_readings(scene, problem) } else { all }
}

/// What the faulty sensors read when the problem was noticed. Behind another fault, one that sticks
/// may read just what it would have with no fault at all.
fn own_readings(scene: &Scene, problem: &Problem) -> Vec<Symptom> {
    let (model, sensors) = (scene.plan.model(), scene.diagram.sensors());
    let own = |signal: SignalId| {
        let (variable, step) = (model.signals[signal].variable, problem.noticed? as usize);
        let owner = model.variables[variable].owner.filter(|part| sensors.contains(part))?;
        problem.likeliest().iter().find(|fault| fault.part == owner)?;
        let value = (*scene.timeline.signals[signal].cells.at(step)?)?;
        Some(Symptom { signal, step, read: model.value_text(signal, value), expected: None })
    };
    (0..model.signals.len()).filter_map(own).collect()
}

/// The first reading that the problem bears on, and that is not what it would have been.
fn departure(scene: &Scene, problem: &Problem, signal: SignalId) -> Option<Symptom> {
    let timeline = scene.timeline;
    timeline.stretches(&timeline.signals[signal].expected).find_map(|(steps, expected)| {
        let (blame, _) = (*expected)?;
        let since = problem.faults().find(|fault| fault.id == blame)?.steps().start;
        (steps.start.max(since)..steps.end).find_map(|step| unexpected(scene, signal, step))
    })
}

/// A reading, if it is not what it would have been with no fault.
fn unexpected(scene: &Scene, signal: SignalId, step: usize) -> Option<Symptom> {
    let (model, channel) = (scene.plan.model(), &scene.timeline.signals[signal]);
    let at = step - scene.timeline.first;
    let (read, expected) = match (channel.numbers.get(at), channel.ranges.get(at)) {
        (Some(&number), Some(&[low, high])) => {
            (number < low || number > high).then_some(())?;
            (digits(number, 6), range_text([low, high]))
        }
        _ => {
            let (read, expected) = ((*channel.cells.at(step)?)?, (*channel.expected.at(step)?)?.1?);
            let name = |value: Value| {
                model.values(model.signals[signal].variable)[usize::from(value)].clone()
            };
            (read != expected).then(|| (name(read), name(expected)))?
        }
    };
    Some(Symptom { signal, step, read, expected: Some(expected) })
}
