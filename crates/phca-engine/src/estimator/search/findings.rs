//! Findings from the solver's diagnoses. The heaviest diagnosis keeps the lead.

use std::collections::BTreeMap;

use super::Posterior;
use crate::compiler::Partition;
use crate::estimator::method::{Answer, Candidate, Dated, Diagnosis, Found, SUSPECTED};
use crate::estimator::past::Past;
use crate::model::LocationId;

/// A fault is in a finding if diagnoses with this much of the probability need it.
const NEEDED: f64 = 0.002;
/// One fault stands in for another if it cuts that one's probability to this share.
const REPLACED: f64 = 0.5;
const MAX_CAUSES: usize = 32;

/// A diagnosis's faults, sorted, and its probability.
type Need = (Vec<LocationId>, f64);

/// Gives probabilities and findings to an answer about histories, if it has a posterior.
/// `noticed` has the step at which each of the leader's faults was noticed.
pub(in crate::estimator) fn diagnose(
    answer: &mut Answer,
    step: u64,
    noticed: &[(LocationId, u64)],
) {
    let Some(posterior) = answer.posterior.take() else { return };
    let stretches = || answer.candidates.iter().flat_map(|one| &one.past).flat_map(Past::stretches);
    let present = || stretches().filter(|stretch| stretch.until.is_none());
    let mut onsets = BTreeMap::new();
    present().for_each(|stretch| _ = onsets.entry(stretch.fault).or_insert(stretch.since));
    // The solver keeps only the earliest onset, so the interval runs from there to now.
    let dated = |fault: LocationId| {
        let since = onsets.get(&fault).copied().unwrap_or(0);
        let last = if posterior.is_static() { since } else { step };
        Dated {
            fault,
            probability: posterior.marginal(fault).min(1.0),
            since,
            onset: [since, last],
        }
    };
    let leader = answer.candidates.first().map(faults_of).unwrap_or_default();
    let mut named: Vec<LocationId> = onsets.keys().copied().collect();
    // A sample of ties is too thin to group faults by, and the report's ambiguity does that.
    if let Some(needs) = posterior.needs() {
        let finding = |members: Vec<LocationId>| {
            let (probability, causes) = causes(&posterior, &needs, &members);
            let own = noticed.iter().filter(|(fault, _)| members.contains(fault));
            let noticed = own.map(|(_, step)| *step).min().unwrap_or(step);
            let faults = members.into_iter().map(dated).collect();
            (probability >= SUSPECTED).then_some(Found { probability, noticed, causes, faults })
        };
        let mut findings: Vec<_> =
            groups(&needs, &leader).into_iter().filter_map(finding).collect();
        findings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
        let found: Vec<_> =
            findings.iter().flat_map(|one| &one.faults).map(|one| one.fault).collect();
        let is_latent = |&(fault, chance): &(_, f64)| chance >= 0.5 && !found.contains(&fault);
        let latent = posterior.marginals.iter().copied().filter(is_latent);
        let latent = latent.map(|(fault, chance)| (fault, [chance, 0.0])).collect();
        answer.diagnosis = Some(Diagnosis { findings, latent });
        named.extend(found);
        named.sort_unstable();
        named.dedup();
    }
    for candidate in &mut answer.candidates {
        let (faults, weight) = (faults_of(candidate), candidate.log_weight.unwrap_or_default());
        let weight = posterior.log_weight_of(&named, &faults, weight);
        candidate.log_weight = Some(weight);
        candidate.probability = Some(posterior.probability(weight));
        candidate.past = candidate.past.take().map(|past| past.of_those(|f| !faults.contains(&f)));
        candidate.dated = Some(faults.into_iter().map(dated).collect());
    }
    if let Some((_, rivals)) = answer.candidates.split_first_mut() {
        let weight = |one: &Candidate| one.log_weight.unwrap_or_default();
        rivals.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    }
    answer.exact = false;
}

fn faults_of(candidate: &Candidate) -> Vec<LocationId> {
    let stretches = candidate.past.iter().flat_map(Past::stretches);
    stretches.filter(|stretch| stretch.until.is_none()).map(|stretch| stretch.fault).collect()
}

/// Puts each needed fault with those of the leader's that it stands in for. Each group is sorted.
fn groups(needs: &[Need], leader: &[LocationId]) -> Vec<Vec<LocationId>> {
    // For each fault, its probability, and that of it together with each of the leader's.
    let mut shares = BTreeMap::<LocationId, (f64, Vec<f64>)>::new();
    for (faults, chance) in needs {
        for &fault in faults {
            let (own, joint) =
                shares.entry(fault).or_insert_with(|| (0.0, vec![0.0; leader.len()]));
            *own += chance;
            let both = joint.iter_mut().zip(leader).filter(|(_, led)| faults.contains(led));
            both.for_each(|(sum, _)| *sum += chance);
        }
    }
    shares.retain(|fault, (own, _)| *own >= NEEDED || leader.contains(fault));
    let faults: Vec<LocationId> = shares.keys().copied().collect();
    let mut linked = Partition::new(faults.len());
    for (at, (own, joint)) in shares.values().enumerate() {
        for (led, both) in leader.iter().zip(joint) {
            if let Ok(other) = faults.binary_search(led)
                && both / own <= REPLACED * shares[led].0
            {
                linked.join([at, other]);
            }
        }
    }
    let named = |group: Vec<usize>| group.into_iter().map(|at| faults[at]).collect();
    linked.groups(0..faults.len()).into_iter().map(named).collect()
}

/// The probability that one of these faults is needed, and the likeliest sets of them that are.
fn causes(posterior: &Posterior, needs: &[Need], members: &[LocationId]) -> (f64, Vec<Need>) {
    let mut sets = BTreeMap::<Vec<LocationId>, f64>::new();
    for (faults, chance) in needs {
        let own = faults.iter().copied().filter(|fault| members.binary_search(fault).is_ok());
        *sets.entry(own.collect()).or_default() += chance;
    }
    let none = sets.remove(&Vec::new()).unwrap_or_default();
    let mut causes: Vec<Need> = sets.into_iter().collect();
    causes.sort_by(|a, b| b.1.total_cmp(&a.1));
    causes.truncate(MAX_CAUSES);
    causes.iter_mut().for_each(|(set, chance)| *chance = posterior.exactly(members, set));
    causes.sort_by(|a, b| b.1.total_cmp(&a.1));
    ((1.0 - none).max(0.0), causes)
}
