//! What may still be wrong after a fault has cleared.

use super::logic::Links;
use crate::{Estimator, Plan, Report};

/// A fault that is at least this likely keeps a report from saying that the plant has recovered.
pub const NOTABLE: f64 = 0.05;

/// If a report's faults have all cleared, notes the notable ones that could have given the same
/// symptoms. The finding's other causes are not cleared with its likeliest.
pub fn note_remaining(plan: &Plan, report: &mut Report, estimator: &mut dyn Estimator) {
    let model = plan.model();
    let is_quiet = report.findings.as_ref().is_some_and(Vec::is_empty);
    let leader = report.estimates.first().filter(|_| is_quiet);
    let cleared = leader.iter().flat_map(|leader| &leader.cleared);
    let cleared: Vec<_> = cleared.filter_map(|fault| model.location(&fault.location)).collect();
    if cleared.is_empty() {
        return;
    }
    let nodes = Links::new(plan).around(&cleared).nodes;
    let units = nodes.into_iter().filter_map(|node| plan.network().nodes[node].moved());
    let locations = units.flat_map(|unit| plan.units()[unit].covered(model));
    let faults: Vec<_> = locations.filter(|&id| model.locations[id].fault).collect();
    let notable = faults.iter().zip(estimator.chances(&faults)).filter(|it| it.1 >= NOTABLE);
    report.remaining = notable.map(|(&id, it)| (model.locations[id].name.clone(), it)).collect();
    report.remaining.sort_by(|a, b| b.1.total_cmp(&a.1));
}
