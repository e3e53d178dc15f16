//! Conflicts found by trying a row without the readings near each failure.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Tries, empty_start, unmet, without};
use crate::compiler::{Task, TaskId};
use crate::estimator::combinations::combinations;
use crate::model::SignalId;
use crate::{Diagnostic, Plan, Result, Row};

/// How many of the readings nearest to a failure are tried in every combination.
const MAX_SUSPECTS: usize = 24;
/// The most combinations tried for one failure.
const MAX_SETS: usize = 2_500;

impl Tries<'_> {
    /// A smallest conflict of a row that has just failed in so many places.
    pub(super) fn nearby(&mut self, mut places: usize) -> Result<Vec<SignalId>> {
        let nearest = self.method.nearest_readings(self.whole);
        let (mut conflict, mut suspects) = (Vec::new(), nearest.clone());
        // Failures in different places are mostly unrelated, so each is taken in turn.
        while places > 0 {
            let Some(better) = self.mend_one(&conflict, &suspects, places)? else {
                let readings = self.plan.network().nodes.iter().flat_map(|node| &node.readings);
                conflict = readings.copied().filter(|&id| self.whole.get(id).is_some()).collect();
                self.must_fit_without(&conflict)?;
                break;
            };
            (conflict, places) = better;
            if places > 0 {
                suspects = self.method.nearest_readings(&without(self.whole, &conflict));
            }
        }
        // Taken in turn, a crowd of readings goes where one dissenter would have done.
        if !self.budget.is_spent() && conflict.len() > 1 && self.without(&nearest)?.fits() {
            for set in subsets(&nearest).into_iter().take_while(|set| set.len() < conflict.len()) {
                if self.without(&set)?.fits() {
                    return self.shrink(set);
                }
            }
        }
        self.shrink(conflict)
    }

    /// The conflict with the fewest suspects added that leave fewer places failing, and how many.
    fn mend_one(
        &mut self,
        conflict: &[SignalId],
        suspects: &[SignalId],
        places: usize,
    ) -> Result<Option<(Vec<SignalId>, usize)>> {
        for (tried, picked) in subsets(suspects).into_iter().enumerate() {
            let wider = [conflict, &picked].concat();
            let left = self.without(&wider)?.failures();
            if left < places {
                return Ok(Some((wider, left)));
            }
            // If no single one helps, pairs are worth trying only if all together do.
            if self.budget.is_spent()
                || (tried + 1 == suspects.len()
                    && self.without(&[conflict, suspects].concat())?.failures() >= places)
            {
                break;
            }
        }
        Ok(None)
    }
}

/// The smallest sets of these signals, smallest first.
fn subsets(signals: &[SignalId]) -> Vec<Vec<SignalId>> {
    let sizes = vec![1.0; signals.len()];
    let sets = combinations(&sizes, f64::INFINITY, |_, _| true).skip(1).take(MAX_SETS);
    sets.map(|(_, picks)| picks.iter().map(|&pick| signals[pick as usize]).collect()).collect()
}

/// The readings in a row that are linked to a node of the network, nearest first.
pub(in crate::estimator) fn readings_near(plan: &Plan, node: TaskId, row: &Row) -> Vec<SignalId> {
    let network = plan.network();
    let mut nodes: IndexSet<TaskId, FxBuildHasher> = [node].into_iter().collect();
    let mut readings = Vec::new();
    let mut done = 0;
    while let Some(&index) = nodes.get_index(done).filter(|_| readings.len() < MAX_SUSPECTS) {
        let node = &network.nodes[index];
        readings.extend(node.readings.iter().copied().filter(|&signal| row.get(signal).is_some()));
        for slot in node.inputs().chain(node.outputs()) {
            let producer = network.producer[slot];
            if producer != TaskId::NONE || network.unit_in(slot).is_some() {
                nodes.extend(
                    [producer]
                        .iter()
                        .chain(&network.readers[slot])
                        .filter(|&&other| other != TaskId::NONE),
                );
            }
        }
        done += 1;
    }
    readings
}

/// What cannot hold at these nodes of the network.
pub(in crate::estimator) fn causes_at(plan: &Plan, violated: &[TaskId]) -> Vec<Diagnostic> {
    let model = plan.model();
    let mut causes = Vec::new();
    for &node in violated {
        match plan.network().nodes[node].task {
            Task::Weigh(mechanism) => {
                let constraints = plan.mechanisms()[mechanism].constraints.iter();
                let hard = constraints.filter(|constraint| constraint.probability >= 1.0);
                causes.extend(hard.map(|constraint| unmet(model, constraint)));
            }
            Task::Move(unit) => causes.push(empty_start(model, plan.units()[unit as usize].part)),
        }
    }
    causes
}
