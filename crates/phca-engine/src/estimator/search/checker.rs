//! Checks a state against a row that is not written into the problem.

use crate::compiler::cost_of;
use crate::model::{SignalKind, Value};
use crate::solver::{Lit, Sat};
use crate::{Plan, Row};

/// One step's constraints, the soft ones made hard.
#[derive(Clone)]
pub(super) struct Checker(Sat);

impl Checker {
    pub fn new(plan: &Plan) -> Self {
        let problem = &plan.encoding().row.problem;
        let mut sat = Sat::of(problem);
        let soft = problem.clauses().filter(|(_, cost)| cost.is_finite());
        soft.for_each(|(clause, _)| sat.require(clause.iter().copied()));
        Self(sat)
    }

    /// Whether a row costs, in this state, no more than [`least_cost`].
    pub fn fits(&mut self, plan: &Plan, state: &[u16], row: &Row) -> bool {
        let (model, template) = (plan.model(), &plan.encoding().row);
        let mut assumed: Vec<Lit> = Vec::with_capacity(model.signals.len() + state.len());
        for (id, signal) in model.signals.iter().enumerate() {
            let variable = template.values[signal.variable];
            match (signal.kind, row.get(id)) {
                (SignalKind::Command { default }, sent) => {
                    assumed.push(variable.is(sent.unwrap_or(default).into()));
                }
                (_, Some(read)) => {
                    assumed.push(variable.is(read.into()).when(is_trusted(plan, id).0))
                }
                (_, None) => {}
            }
        }
        assumed.extend(template.now.iter().zip(state).map(|(now, &value)| now.is(value.into())));
        self.0.allows(&assumed)
    }

    /// The variables under the last row that fitted.
    pub fn values(&self, plan: &Plan) -> Vec<Value> {
        let variables = plan.encoding().row.values.iter();
        variables.map(|&variable| self.0.solution().value(variable) as Value).collect()
    }
}

/// The least that a row can cost in any state.
pub(super) fn least_cost(plan: &Plan, row: &Row) -> f64 {
    let read = (0..row.cells().len()).filter(|&signal| row.get(signal).is_some());
    plan.encoding().row.problem.constant + read.map(|id| is_trusted(plan, id).1).sum::<f64>()
}

/// Whether the value read is a signal's likeliest, and what the likeliest costs.
fn is_trusted(plan: &Plan, signal: usize) -> (bool, f64) {
    let model = plan.model();
    let [right, wrong] = [0, 1].map(|actual| model.reading_weight(signal, 0, actual));
    let trusted = right >= wrong || model.values(model.signals[signal].variable).len() < 2;
    (trusted, cost_of(if trusted { right } else { wrong }))
}
