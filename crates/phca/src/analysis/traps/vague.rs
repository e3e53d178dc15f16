//! Finds a healthy mode that leaves a reading open where a fault of its part says what it is.
//!
//! Under `likelihood` the open values share the mode's probability equally. A reading that stays at
//! the fault's value then counts against health on every row, though it breaks no constraint.

use super::Budget;
use crate::model::{Assignment, Expr, LocationId, Marking, Mechanism, PartId, Value};
use crate::{Diagnostic, Model, Plan};

/// The most markings of a part, and values of a mechanism's inputs, that are tried.
const MOST_MARKINGS: usize = 64;
const MOST_INPUTS: usize = 256;

pub fn find(plan: &Plan, components: &[Vec<PartId>], budget: &mut Budget) -> Vec<Diagnostic> {
    let model = plan.model();
    let mut is_read = vec![false; model.variables.len()];
    model.signals.iter().for_each(|signal| is_read[signal.variable] = true);
    let mut found = Vec::new();
    for &part in components.iter().filter_map(|parts| parts.first()) {
        if !budget.allows((plan.units().len() + plan.mechanisms().len()) / 16) {
            break;
        }
        let units: Vec<_> = plan.units().iter().filter(|unit| unit.part == part).collect();
        let [unit] = units[..] else { continue };
        let Some((markings, _)) = unit.reachable(model, MOST_MARKINGS) else { continue };
        let is_own = |mechanism: &&Mechanism| {
            let mut locations =
                mechanism.constraints.iter().flat_map(|it| it.condition.locations());
            mechanism.normalised
                && mechanism.constraints.first().is_some_and(|first| first.part == Some(part))
                && mechanism.outputs.iter().all(|&output| is_read[output])
                && locations.all(|location| model.locations[location].part == part)
        };
        let mut own = plan.mechanisms().iter().filter(is_own);
        found.extend(own.find_map(|mechanism| vague(model, mechanism, &markings, budget)));
    }
    found
}

fn vague(
    model: &Model,
    mechanism: &Mechanism,
    markings: &[Marking],
    budget: &mut Budget,
) -> Option<Diagnostic> {
    let sizes: Vec<usize> = mechanism.inputs.iter().map(|&it| model.values(it).len()).collect();
    let count = sizes.iter().try_fold(1usize, |all, &size| all.checked_mul(size))?;
    (count <= MOST_INPUTS && budget.allows(count * markings.len())).then_some(())?;
    let (healthy, faulty): (Vec<_>, Vec<_>) =
        markings.iter().partition(|it| model.faults_in(it).is_empty());
    (0..count).find_map(|index| {
        let value = |variable| {
            let at = mechanism.inputs.partition_point(|&input| input < variable);
            (index / sizes[..at].iter().product::<usize>() % sizes[at]) as Value
        };
        let allowed = |marking: &Marking| -> Vec<Assignment> {
            mechanism.assignments(model, &value, &|it| model.is_marked(marking, it)).unwrap_or_default()
        };
        healthy.iter().filter(|marking| lasts(model, marking)).find_map(|mode| {
            let open = allowed(mode);
            let applying = |at: Option<LocationId>| at.is_none_or(|it| model.is_marked(mode, it));
            let is_soft = mechanism.constraints.iter().any(|it| it.probability < 1.0 && applying(it.location));
            (!is_soft && open.len() > 1).then_some(())?;
            let fault = faulty.iter().find(|fault| match &allowed(fault)[..] {
                [(only, _)] => open.iter().any(|(values, _)| values == only),
                _ => false,
            })?;
            let input = |&it: &usize| format!("{} is {}", model.variables[it].name, model.values(it)[usize::from(value(it))]);
            let inputs: Vec<String> = mechanism.inputs.iter().map(input).collect();
            let when = if inputs.is_empty() { String::new() } else { format!(" when {}", inputs.join(" and ")) };
            let (mode, fault) = (&model.locations[*mode.first()?], &model.locations[model.faults_in(fault)[0]]);
            let reading = &model.variables[mechanism.outputs[0]].name;
            let message = format!("`{}` is vague: it leaves `{reading}` open{when}", mode.name);
            Some(Diagnostic::warning(mode.span, message).hint(format!(
                "`{}` does not, so a steady reading makes it {} times likelier at each row; say what is usual with a soft `holds` or a table, and give the reading a `memory`",
                fault.name,
                open.len()
            )))
        })
    })
}

/// Whether a marking can stay for long, having no timer and no sure way out.
fn lasts(model: &Model, marking: &Marking) -> bool {
    let leaves = |id: LocationId| {
        let mut rules =
            model.locations[id].rules.iter().filter(|it| it.guard == Expr::Constant(true));
        model.locations[id].generated
            || rules.any(|rule| rule.draw.iter().map(|it| it.probability).sum::<f64>() > 0.01)
    };
    !marking.iter().flat_map(|&primitive| model.ancestry(primitive)).any(leaves)
}
