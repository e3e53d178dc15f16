//! Puts a method's answer into the model's names.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use super::method::{Answer, Candidate, Dated, Diagnosis, Found, SHOWN};
use super::past::Stretch;
use super::{Cause, Estimate, Fault, Finding, Latent, Report, Standing};
use crate::model::{LocationId, SignalId};
use crate::{Model, Scoring};

/// Probabilities below this are left out of a report.
const NEGLIGIBLE: f64 = 1e-9;
/// Past this many edits, it is quicker to sort a marking's names afresh.
const MOST_EDITS: usize = 64;

/// Markings differ in a few of thousands of names, so it keeps one sorted list and edits copies.
#[derive(Debug, Clone, Default)]
pub(super) struct Reporter {
    /// Whether results name each marked primitive itself, once that has been looked at.
    as_written: Option<bool>,
    marking: Vec<LocationId>,
    names: Vec<String>,
}

impl Reporter {
    /// The part of a report that holds names. `hazards` has each one's probability, or is empty.
    pub fn name(
        &mut self,
        model: &Model,
        answer: Answer,
        conflict: &[SignalId],
        hazards: &[f64],
    ) -> Report {
        let Answer { candidates, exact, ties, marginals, pruned, diagnosis, .. } = answer;
        let (findings, latent) = diagnosis.map(|diagnosis| named(model, diagnosis)).unzip();
        let fault = |(fault, chance): (LocationId, f64)| (&model.locations[fault].name, chance);
        let hazards = model.hazards.iter().map(|hazard| &hazard.name).zip(hazards.iter().copied());
        Report {
            exact,
            conflict: sorted(conflict.iter().map(|&signal| model.signals[signal].name.clone())),
            estimates: candidates.into_iter().map(|one| self.estimate(model, one)).collect(),
            ambiguity: ties.and_then(|ties| ties.named(model)),
            marginals: marginals.map(|chances| by_name(chances.into_iter().map(fault))),
            hazards: by_name(hazards),
            pruned,
            findings,
            latent,
            ..Report::default()
        }
    }

    fn estimate(&mut self, model: &Model, candidate: Candidate) -> Estimate {
        let Candidate { marking, log_weight, probability, hazards, past, dated, trajectory } =
            candidate;
        let fault = |id: LocationId, since, until| Fault {
            location: model.locations[id].name.clone(),
            since,
            until,
            probability: None,
            onset: None,
        };
        let stretched =
            |stretch: &Stretch| fault(stretch.fault, Some(stretch.since), stretch.until);
        let mut faults = match past {
            Some(past) => sorted(past.stretches().iter().map(stretched)),
            None => sorted(model.faults_in(&marking).iter().map(|&id| fault(id, None, None))),
        };
        faults.extend(sorted(dated.iter().flatten().map(|fault| dated_fault(model, fault))));
        faults.dedup();
        let (faults, cleared) = faults.into_iter().partition(|fault| fault.until.is_none());
        let rank = |log_weight: f64| libm::round(-log_weight / LN_10) as u32;
        Estimate {
            // The sum keeps a healthy plant's weight from being written as -0.
            log_weight: log_weight.map(|weight| weight + 0.0),
            probability: probability.map(|chance| chance.min(1.0)),
            rank: log_weight.filter(|_| model.scoring == Scoring::Rank).map(rank),
            marking: self.names(model, &marking),
            faults,
            cleared,
            hazards: sorted(hazards.iter().map(|hazard| hazard.of(model).name.clone())),
            trajectory: trajectory.map(|all| all.iter().map(|m| self.names(model, m)).collect()),
        }
    }

    fn names(&mut self, model: &Model, marking: &[LocationId]) -> Vec<String> {
        let as_written =
            || model.locations.iter().all(|at| !at.generated && !model.parts[at.part].generated);
        if !*self.as_written.get_or_insert_with(as_written) {
            return model.marking_names(marking);
        }
        let edits = differences(&self.marking, marking);
        if edits.len() > MOST_EDITS {
            self.names = model.marking_names(marking);
        } else {
            for name in edits.into_iter().map(|id| &model.locations[id].name) {
                match self.names.binary_search(name) {
                    Ok(at) => _ = self.names.remove(at),
                    Err(at) => self.names.insert(at, name.clone()),
                }
            }
        }
        marking.clone_into(&mut self.marking);
        self.names.clone()
    }
}

fn named(model: &Model, Diagnosis { findings, latent }: Diagnosis) -> (Vec<Finding>, Vec<Latent>) {
    let name = |fault: LocationId| model.locations[fault].name.clone();
    let cause = |(faults, probability): (Vec<LocationId>, f64)| Cause {
        faults: sorted(faults.into_iter().map(name)),
        probability: probability.min(1.0),
    };
    let finding = |Found { probability, noticed, causes, faults }| Finding {
        status: if probability >= SHOWN { Standing::Shown } else { Standing::Suspected },
        probability,
        noticed,
        causes: causes.into_iter().map(cause).collect(),
        faults: sorted(faults.iter().map(|fault| dated_fault(model, fault))),
    };
    let latent = latent.into_iter().map(|(id, [probability, beyond_age])| Latent {
        beyond_age,
        location: name(id),
        probability,
        test: None,
    });
    let mut latent: Vec<_> = latent.collect();
    latent.sort_by(|a, b| a.location.cmp(&b.location));
    (findings.into_iter().map(finding).collect(), latent)
}

fn dated_fault(model: &Model, &Dated { fault, probability, since, onset }: &Dated) -> Fault {
    let location = model.locations[fault].name.clone();
    Fault {
        location,
        since: Some(since),
        until: None,
        probability: Some(probability),
        onset: Some(onset),
    }
}

/// The members of just one of two sorted markings.
pub(super) fn differences(mut ours: &[LocationId], mut theirs: &[LocationId]) -> Vec<LocationId> {
    let mut found = Vec::new();
    while let (Some(&our), Some(&their)) = (ours.first(), theirs.first()) {
        found.extend((our != their).then_some(our.min(their)));
        ours = &ours[usize::from(our <= their)..];
        theirs = &theirs[usize::from(their <= our)..];
    }
    found.extend(ours.iter().chain(theirs));
    found
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items
}

fn by_name<'a>(chances: impl Iterator<Item = (&'a String, f64)>) -> BTreeMap<String, f64> {
    let mut named = BTreeMap::<String, f64>::new();
    for (name, chance) in chances.filter(|(_, chance)| *chance >= NEGLIGIBLE) {
        let sum = named.entry(name.clone()).or_default();
        *sum = (*sum + chance).min(1.0);
    }
    named
}
