//! Findings from a search's posterior. The heaviest diagnosis keeps the lead.

use std::collections::BTreeMap;

use super::Posterior;
use crate::compiler::Partition;
use crate::estimator::method::{Answer, Candidate, Dated, Diagnosis, Found, SUSPECTED};
use crate::estimator::past::Past;
use crate::model::LocationId;

/// A fault is in a finding only if it is at least this likely.
const NEEDED: f64 = 0.002;
/// A fault stands in for each of the leader's that cuts its probability to the first share. With
/// none, it stands in for the one that cuts it most, if that is to the second.
const REPLACED: [f64; 2] = [0.5, 0.9];
const MAX_CAUSES: usize = 32;

/// Gives probabilities and findings to an answer about histories, if it has a posterior.
/// `noticed` has the step at which each of the leader's faults was noticed.
pub(in crate::estimator) fn diagnose(
    answer: &mut Answer,
    step: u64,
    noticed: &[(LocationId, u64)],
) {
    let Some(posterior) = answer.posterior.take() else { return };
    let stretches = answer.candidates.iter().flat_map(|one| &one.past).flat_map(Past::stretches);
    let mut onsets = BTreeMap::new();
    for stretch in stretches.filter(|stretch| stretch.until.is_none()) {
        onsets.entry(stretch.fault).or_insert(stretch.since);
    }
    // The solver keeps only the earliest onset, so the interval runs from there to now.
    let dated = |fault: LocationId| {
        let since = onsets.get(&fault).copied().unwrap_or(0);
        let onset = [since, if posterior.is_static() { since } else { step }];
        Dated { fault, probability: posterior.marginal(fault), since, onset }
    };
    let finding = |members: Vec<LocationId>| {
        let mut causes = BTreeMap::<Vec<LocationId>, f64>::new();
        let sets = posterior.sets_of(&members, MAX_CAUSES + 1);
        sets.into_iter().for_each(|(set, chance)| *causes.entry(set).or_default() += chance);
        let probability = 1.0 - causes.remove(&Vec::new()).unwrap_or_default().max(0.0);
        let mut causes: Vec<_> = causes.into_iter().filter(|(_, chance)| *chance > 0.0).collect();
        causes.sort_by(|a, b| b.1.total_cmp(&a.1));
        causes.truncate(MAX_CAUSES);
        let own = noticed.iter().filter(|(fault, _)| members.contains(fault));
        let noticed = own.map(|(_, step)| *step).min().unwrap_or(step);
        let faults = members.into_iter().map(dated).collect();
        (probability >= SUSPECTED).then_some(Found { probability, noticed, causes, faults })
    };
    let leader = answer.candidates.first().map(faults_of).unwrap_or_default();
    let mut findings: Vec<_> =
        groups(&posterior, &leader).into_iter().filter_map(finding).collect();
    findings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let mut named: Vec<_> = findings.iter().flat_map(|it| &it.faults).map(|it| it.fault).collect();
    let is_latent = |&(fault, chance): &(_, f64)| chance >= 0.5 && !named.contains(&fault);
    let latent = posterior.marginals.iter().copied().filter(is_latent);
    let latent = latent.map(|(fault, chance)| (fault, [chance, 0.0])).collect();
    answer.diagnosis = Some(Diagnosis { findings, latent });
    named.extend(onsets.keys());
    named.sort_unstable();
    named.dedup();
    for candidate in &mut answer.candidates {
        let faults = faults_of(candidate);
        let summed = posterior.log_total() + libm::log(posterior.exactly(&named, &faults));
        let weight = summed.max(candidate.log_weight.unwrap_or_default());
        candidate.log_weight = Some(weight);
        candidate.probability = Some(posterior.probability(weight));
        candidate.past = candidate.past.take().map(|past| past.of_those(|f| !faults.contains(&f)));
        candidate.dated = Some(faults.into_iter().map(dated).collect());
    }
    if let Some((_, rivals)) = answer.candidates.split_first_mut() {
        let weight = |one: &Candidate| one.log_weight.unwrap_or_default();
        rivals.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    }
    (answer.exact, answer.pruned) = (false, Some(posterior.error));
}

fn faults_of(candidate: &Candidate) -> Vec<LocationId> {
    let stretches = candidate.past.iter().flat_map(Past::stretches);
    stretches.filter(|stretch| stretch.until.is_none()).map(|stretch| stretch.fault).collect()
}

/// Puts each likely fault with those of the leader's that it stands in for. Each group is sorted.
fn groups(posterior: &Posterior, leader: &[LocationId]) -> Vec<Vec<LocationId>> {
    let alone = posterior.needed(None);
    let is_likely = |&fault: &LocationId| posterior.marginal(fault) >= NEEDED && alone[fault] > 0.0;
    let faults: Vec<_> =
        (0..alone.len()).filter(|it| is_likely(it) || leader.contains(it)).collect();
    let mut linked = Partition::new(alone.len());
    let mut nearest = vec![(REPLACED[1], None); faults.len()];
    for &led in leader.iter().filter(|&&led| alone[led] > 0.0 && alone[led] < 1.0) {
        let without = posterior.needed(Some(led));
        for (&fault, nearest) in faults.iter().zip(&mut nearest) {
            let share = (alone[fault] - without[fault]) / alone[led] / alone[fault];
            if share <= REPLACED[0] {
                linked.join([fault, led]);
            }
            if share < nearest.0 && !leader.contains(&fault) {
                *nearest = (share, Some(led));
            }
        }
    }
    for (&fault, (_, led)) in faults.iter().zip(nearest) {
        linked.join(led.into_iter().chain([fault]));
    }
    linked.groups(faults)
}
