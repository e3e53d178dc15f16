//! Groups a model's constraints into mechanisms, each after those that produce its inputs.

use phca_model::model::{Constraint, Mechanism, VariableId};
use phca_model::{Model, Scoring};

use crate::Result;

/// Mechanisms that produce every variable once, and apply every constraint once.
pub fn ordered(model: &Model) -> Result<Vec<Mechanism>> {
    let mut waiting = grouped(model);
    let (mut known, mut order) = (vec![false; model.variables.len()], Vec::new());
    while !waiting.is_empty() {
        // A check comes as early as it can, since it only cuts the search.
        let ready = (0..waiting.len())
            .filter(|&at| waiting[at].inputs.iter().all(|&input| known[input]))
            .min_by_key(|&at| !waiting[at].outputs.is_empty());
        if let Some(at) = ready {
            waiting[at].outputs.iter().for_each(|&output| known[output] = true);
            order.push(waiting.remove(at));
            continue;
        }
        let cyclic = waiting.iter().position(|mechanism| !mechanism.outputs.is_empty());
        let Some(at) = cyclic.filter(|_| model.scoring == Scoring::Consistency) else {
            return Err("under likelihood, variables must not depend on each other".into());
        };
        // Nothing is normalised, so the cycle can be cut by trying every value and checking later.
        let Mechanism { outputs, constraints, .. } = waiting.remove(at);
        waiting.extend([mechanism(outputs, vec![], false), mechanism(vec![], constraints, false)]);
    }
    Ok(order)
}

/// One mechanism for each set of a part's variables that its constraints join.
fn grouped(model: &Model) -> Vec<Mechanism> {
    let variables = 0..model.variables.len();
    let mut groups: Vec<_> = variables.map(|variable| (vec![variable], vec![])).collect();
    for constraint in model.constraints() {
        let produces = |variable: &VariableId| {
            constraint.part.is_some()
                && model.variables[*variable].owner == constraint.part
                && constraint.variables.contains(variable)
        };
        let (mut outputs, mut constraints) = (Vec::new(), Vec::new());
        for group in groups.extract_if(.., |(outputs, _)| outputs.iter().any(produces)) {
            outputs.extend(group.0);
            constraints.extend(group.1);
        }
        constraints.push(constraint);
        groups.push((outputs, constraints));
    }
    let finish = |(outputs, constraints): (Vec<VariableId>, _)| {
        let owned = outputs.first().is_some_and(|&output| model.variables[output].owner.is_some());
        mechanism(outputs, constraints, owned && model.scoring == Scoring::Likelihood)
    };
    groups.into_iter().map(finish).collect()
}

fn mechanism(
    mut outputs: Vec<VariableId>,
    constraints: Vec<Constraint>,
    normalised: bool,
) -> Mechanism {
    outputs.sort_unstable();
    let mut inputs: Vec<_> = constraints.iter().flat_map(|c| c.variables.clone()).collect();
    inputs.retain(|input| !outputs.contains(input));
    inputs.sort_unstable();
    inputs.dedup();
    Mechanism { outputs, inputs, constraints, normalised, ..Mechanism::default() }
}
