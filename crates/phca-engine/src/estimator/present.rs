//! Where a tracker believes the plant to be, for those who would act on it.

use super::budget::Budget;
use super::method::Candidate;
use super::{Belief, BeliefOptions, Distinct, Estimator, MethodKind, TrackOptions, Tracker};
use crate::model::{Expr, LocationId};
use crate::{ErrorKind, Plan, Result, Row, Scoring};

/// The most states that are taken from a search for histories.
const MOST_HISTORIES: usize = 64;
/// A fault that no finding names counts as likely from this probability on.
pub(crate) const LIKELY_FAULT: f64 = 0.1;
/// A cause counts as likely from this probability on, or this share of the leader's weight.
const LIKELY_CAUSE: f64 = 0.01;

/// The likely markings at the last row taken.
pub(crate) struct Present {
    /// That row's number, and the row less any readings that were set aside.
    pub step: u64,
    pub row: Row,
    /// Each with its weight, heaviest first. They have none but likely faults. One stands for all
    /// that results name alike.
    pub markings: Vec<(Vec<LocationId>, f64)>,
    /// Whether others as likely were left out.
    pub truncated: bool,
    /// By location, its probability. Empty if the tracker keeps only histories.
    pub chances: Vec<f64>,
    /// The faults that are taken to be possible, sorted.
    pub likely: Vec<LocationId>,
}

/// The options of a tracker that keeps all that a recovery needs to know.
pub fn tracking_for_recovery(plan: &Plan) -> Result<TrackOptions> {
    let is_filtered = |method| match method {
        MethodKind::Exact | MethodKind::Tree => true,
        // Without noise, histories lose little, and are far quicker on a mesh.
        MethodKind::WideTree => !plan.is_hard(),
        MethodKind::Search => false,
    };
    if plan.model().scoring != Scoring::Rank && is_filtered(plan.approach()?.method) {
        return Ok(TrackOptions::default());
    }
    let (best, within) = (Some(MOST_HISTORIES), Some(1.0 / LIKELY_CAUSE));
    Ok(TrackOptions { best, within, distinct: Distinct::States, ..TrackOptions::default() })
}

impl Present {
    /// Up to `most` likely markings, unless no row has been taken. An estimate may stand for many
    /// markings, so another estimator goes on from this one's saved state, and lists those.
    pub fn of(plan: &Plan, estimator: &mut dyn Estimator, most: usize) -> Result<Option<Self>> {
        let (model, report, saved) = (plan.model(), estimator.report(), estimator.save());
        let options = tracking_for_recovery(plan)?;
        let has_histories = options.distinct == Distinct::States;
        let mut method = if has_histories {
            Tracker::resume(plan, options, &saved)?.0.method
        } else {
            let options = BeliefOptions { best: Some(most), ..BeliefOptions::default() };
            Belief::resume(plan, options, &saved)?.0.method
        };
        let mut snapshot = method.snapshot();
        let is_fresh = snapshot.end() == 0;
        let Some(((row, _), leader)) = snapshot.rows.pop().zip(report.estimates.first()) else {
            let error = ErrorKind::Stuck.error("the tracker has no diagnosis to start from");
            return if is_fresh { Ok(None) } else { Err(error) };
        };
        let (step, listed) = (report.step, method.answer(&mut Budget::new(None)).candidates);
        if has_histories {
            let count = listed.len();
            let (markings, is_last_needed) = needed(plan, listed);
            let truncated = count == MOST_HISTORIES && is_last_needed;
            let mut likely: Vec<_> =
                markings.iter().flat_map(|(marking, _)| model.faults_in(marking)).collect();
            likely.sort_unstable();
            return Ok(Some(Self { step, row, markings, truncated, chances: Vec::new(), likely }));
        }
        let marked: Vec<Expr> = (0..model.locations.len()).map(Expr::Marked).collect();
        let chances = method.chances(&marked.iter().collect::<Vec<_>>());
        let found = report.findings.iter().flatten().flat_map(|finding| &finding.causes);
        let found = found.flat_map(|cause| &cause.faults).filter_map(|name| model.location(name));
        let led = leader.faults.iter().filter_map(|fault| model.location(&fault.location));
        let mut likely: Vec<_> =
            found.filter(|&fault| chances[fault] >= LIKELY_CAUSE).chain(led).collect();
        let faults = (0..chances.len()).filter(|&id| model.locations[id].fault);
        likely.extend(faults.filter(|&fault| chances[fault] >= LIKELY_FAULT));
        likely.extend(listed.first().iter().flat_map(|first| model.faults_in(&first.marking)));
        likely.sort_unstable();
        let is_likely = |one: &Candidate| {
            model.faults_in(&one.marking).iter().all(|fault| likely.binary_search(fault).is_ok())
        };
        let truncated = listed.len() >= most && listed.last().is_some_and(is_likely);
        let weighed = |one: Candidate| (one.marking, one.probability.unwrap_or(1.0));
        let markings = listed.into_iter().filter(is_likely).map(weighed).collect();
        Ok(Some(Self { step, row, markings, truncated, chances, likely }))
    }
}

/// The histories that are likely in themselves or add no fault to a heavier one's, and whether the
/// last is one of them.
fn needed(plan: &Plan, candidates: Vec<Candidate>) -> (Vec<(Vec<LocationId>, f64)>, bool) {
    let model = plan.model();
    let best = candidates.iter().filter_map(|one| one.log_weight).fold(f64::NEG_INFINITY, f64::max);
    let weight = |one: &Candidate| one.log_weight.map_or(1.0, |own| libm::exp(own - best));
    let faults: Vec<_> = candidates.iter().map(|one| model.faults_in(&one.marking)).collect();
    let is_needed = |&at: &usize| {
        let is_less = |other: &[LocationId]| {
            other.len() < faults[at].len() && other.iter().all(|fault| faults[at].contains(fault))
        };
        (model.scoring != Scoring::Rank && weight(&candidates[at]) >= LIKELY_FAULT)
            || !faults[..at].iter().any(|other| is_less(other))
    };
    let kept: Vec<_> = (0..candidates.len()).filter(is_needed).collect();
    let markings = kept.iter().map(|&at| (candidates[at].marking.clone(), weight(&candidates[at])));
    (markings.collect(), kept.last().is_some_and(|last| last + 1 == candidates.len()))
}
