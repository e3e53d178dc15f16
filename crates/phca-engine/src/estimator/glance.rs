//! What the filter can say of a row without the cost of its findings, for those who ask at every row.

use std::any::Any;

use super::method::Method;
use super::tree::TreeFilter;
use crate::model::LocationId;

/// Products below this are in no marking that leads.
const FLOOR: f64 = 1e-7;

/// The method, if it is the filter that gives findings.
fn filter(method: &dyn Method) -> Option<&TreeFilter> {
    (method as &dyn Any).downcast_ref().filter(|_| method.name() == TreeFilter::DATED)
}

/// Each fault's probability.
pub(super) fn marginals(method: &dyn Method) -> Option<Vec<(LocationId, f64)>> {
    filter(method).map(TreeFilter::marginals)
}

/// A likeliest marking with the leader's faults, which are sorted, and if possible no other.
pub(super) fn marking(method: &dyn Method, faults: &[LocationId]) -> Option<Vec<LocationId>> {
    let filter = filter(method)?;
    let mut alone = filter.leader_event();
    for (id, leaf) in filter.leaves().filter(|(_, leaf)| !leaf.faults.is_empty()) {
        alone.require(id, leaf, |state| {
            leaf.labels.faults(state).iter().all(|fault| faults.binary_search(fault).is_ok())
        });
    }
    let likeliest = |event| filter.likeliest(&event, 1, FLOOR).pop();
    let found = likeliest(alone).or_else(|| likeliest(filter.leader_event()))?;
    Some(filter.marking_of(&found))
}
