//! Conflicts found by trying a row without the readings near each violation.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{shrink, unmet, without};
use crate::compiler::{NONE, Task};
use crate::estimator::combinations::combinations;
use crate::model::SignalId;
use crate::{Diagnostic, Error, Plan, Result, Row};

/// How many of the readings nearest to a violation are tried in every combination.
const MAX_SUSPECTS: usize = 24;
/// The most combinations tried for one violation.
const MAX_SETS: usize = 2_500;

/// What came of trying a row.
pub(in crate::estimator) struct Attempt {
    /// The nodes that the best hypothesis still violates.
    pub violated: Vec<u32>,
    /// Whether the step's allowance of work is spent.
    pub tired: bool,
}

/// Empties cells of `row` until it fits, and returns their signals. The last call of `attempt` is
/// with the row as it is left. It fails if the row does not fit even with no readings.
pub(in crate::estimator) fn smallest_conflict(
    plan: &Plan,
    step: u64,
    row: &mut Row,
    violated: &[u32],
    attempt: &mut dyn FnMut(&Row) -> Attempt,
) -> Result<Vec<SignalId>> {
    let nodes = &plan.network().nodes;
    let count_sites = |violated: &[u32]| {
        violated
            .iter()
            .map(|&node| nodes[node as usize].site)
            .collect::<IndexSet<_, FxBuildHasher>>()
            .len()
    };
    let (whole, first) = (row.clone(), violated[0]);
    let mut conflict = Vec::new();
    let mut violated = violated.to_vec();
    let mut tired = false;
    // Violations at different sites are mostly unrelated, so each is taken in turn.
    'sites: while let Some(&node) = violated.first() {
        let suspects = nearest_readings(plan, node, row);
        for (tried, picked) in subsets(&suspects).into_iter().enumerate() {
            let result = attempt(&without(row, &picked));
            tired |= result.tired;
            if count_sites(&result.violated) < count_sites(&violated) {
                (*row, violated) = (without(row, &picked), result.violated);
                conflict.extend(picked);
                continue 'sites;
            }
            if tired
                || (tried + 1 == suspects.len()
                    && !helps(attempt(&without(row, &suspects)), violated.len()))
            {
                break;
            }
        }
        conflict = nodes
            .iter()
            .flat_map(|node| &node.readings)
            .copied()
            .filter(|&signal| whole.get(signal).is_some())
            .collect();
        violated = attempt(&without(&whole, &conflict)).violated;
        if !violated.is_empty() {
            return Err(stuck(plan, step, &violated));
        }
    }
    // Taken in turn, a crowd of readings goes where one dissenter would have done.
    let suspects = nearest_readings(plan, first, &whole);
    if !tired && conflict.len() > 1 && attempt(&without(&whole, &suspects)).violated.is_empty() {
        let mut smaller =
            subsets(&suspects).into_iter().take_while(|set| set.len() < conflict.len());
        let fits = |set: &Vec<SignalId>| attempt(&without(&whole, set)).violated.is_empty();
        if let Some(set) = smaller.find(fits) {
            conflict = set;
        }
    }
    shrink(&mut conflict, |rest| {
        let result = (!tired).then(|| attempt(&without(&whole, rest)))?;
        tired = result.tired;
        Some(result.violated.is_empty())
    });
    *row = without(&whole, &conflict);
    attempt(row);
    Ok(conflict)
}

/// The smallest sets of these signals, smallest first.
fn subsets(signals: &[SignalId]) -> Vec<Vec<SignalId>> {
    let sizes = vec![1.0; signals.len()];
    let sets = combinations(&sizes, f64::INFINITY, |_, _| true).skip(1).take(MAX_SETS);
    sets.map(|(_, picks)| picks.iter().map(|&pick| signals[pick as usize]).collect()).collect()
}

fn helps(attempt: Attempt, violations: usize) -> bool {
    attempt.violated.len() < violations
}

/// The readings in a row that are linked to a node, nearest first.
fn nearest_readings(plan: &Plan, node: u32, row: &Row) -> Vec<SignalId> {
    let network = plan.network();
    let mut nodes: IndexSet<u32, FxBuildHasher> = [node].into_iter().collect();
    let mut readings = Vec::new();
    let mut done = 0;
    while let Some(&index) = nodes.get_index(done).filter(|_| readings.len() < MAX_SUSPECTS) {
        let node = &network.nodes[index as usize];
        readings.extend(node.readings.iter().copied().filter(|&signal| row.get(signal).is_some()));
        for &slot in node.inputs.iter().chain(&node.outputs) {
            let producer = network.producer[slot as usize];
            if producer != NONE || (slot as usize) < network.mover.len() {
                nodes.extend(
                    [producer]
                        .iter()
                        .chain(&network.readers[slot as usize])
                        .filter(|&&other| other != NONE),
                );
            }
        }
        done += 1;
    }
    readings
}

fn stuck(plan: &Plan, step: u64, violated: &[u32]) -> Error {
    let model = plan.model();
    let mut causes = Vec::new();
    for &node in violated {
        match plan.network().nodes[node as usize].task {
            Task::Weigh(mechanism) => {
                let constraints = plan.mechanisms()[mechanism].constraints.iter();
                let hard = constraints.filter(|constraint| constraint.probability >= 1.0);
                causes.extend(hard.map(|constraint| unmet(model, constraint)));
            }
            Task::Move(unit) => {
                let part = &model.parts[plan.units()[unit as usize].part];
                let message =
                    format!("`{}` enters a composite whose `start` marks nothing", part.name);
                causes.push(Diagnostic::error(part.span, message));
            }
        }
    }
    super::stuck(model, step, causes)
}
