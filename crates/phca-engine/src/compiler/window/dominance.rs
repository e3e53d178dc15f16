//! Faults that the cheapest explanation can do without, in a model that never changes state.
//!
//! A *switch* is a two-valued state variable whose dearer value is a fault that lifts all the
//! constraints on some outputs. If all that one switch's outputs affect must pass through another that is no dearer,
//! the second explains whatever the first does (Siddiqi and Huang's cones, for any model).

use serde::{Deserialize, Serialize};

use super::states::{StateVariable, States};
use crate::model::Mechanism;
use crate::solver::TIE;
use crate::{Model, Plan, Scoring};

/// The most assignments to a mechanism's inputs that are tried to see that it always has a result.
const MOST_INPUTS: usize = 1 << 10;

/// What the flow of values says about the cheapest explanations.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dominance {
    /// By state variable, or empty if the model has no use for them.
    pub switches: Vec<Option<Switch>>,
    /// Whether each cheapest explanation of one row, with no empty cell, has just one valuation.
    pub determined: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Switch {
    /// Its cheaper value, which has no fault.
    pub usual: usize,
    /// How much more the other costs.
    pub price: f64,
    /// The index of the mechanism that it lifts.
    pub mechanism: usize,
    /// The switches that it dominates, unless it is dominated itself.
    pub cone: Vec<usize>,
}

impl Dominance {
    /// State variables, each with a value that it has in one of the cheapest explanations, all at once.
    pub fn settled(&self) -> impl Iterator<Item = (usize, usize)> {
        let dominated = self.switches.iter().flatten().flat_map(|top| &top.cone);
        dominated.filter_map(|&at| Some((at, self.switches[at].as_ref()?.usual)))
    }

    /// Whether a state that fits a row still does with any more faults.
    pub fn is_monotone(&self) -> bool {
        !self.switches.is_empty() && self.switches.iter().all(Option::is_some)
    }

    /// What every fault costs, if the model is monotone and they all cost the same.
    pub fn price(&self) -> Option<f64> {
        let mut prices = self.switches.iter().flatten().map(|switch| switch.price);
        prices.next().filter(|first| self.is_monotone() && prices.all(|p| (p - first).abs() < TIE))
    }

    pub(super) fn of(plan: &Plan, states: &States) -> Self {
        let (model, mechanisms) = (plan.model(), plan.mechanisms());
        if model.scoring == Scoring::Likelihood || states.variables.iter().any(|s| !s.constant) {
            return Self::default();
        }
        let reads: Vec<Vec<usize>> = mechanisms.iter().map(|m| states_read(m, states)).collect();
        let mut uses = vec![0; states.variables.len()];
        reads.iter().flatten().for_each(|&variable| uses[variable] += 1);
        let mut observed = vec![false; model.variables.len()];
        model.signals.iter().for_each(|signal| observed[signal.variable] = true);
        let switches = vec![None; states.variables.len()];
        let mut found = Self { switches, determined: !plan.has_noise() };

        // For each variable, the switch that all its readers lead through: unread, none, or one.
        let mut gateways: Vec<Option<Option<usize>>> = vec![None; model.variables.len()];
        let merge = |a: Option<usize>, b: Option<usize>| a.filter(|_| a == b);
        for (index, (mechanism, reads)) in mechanisms.iter().zip(&reads).enumerate().rev() {
            let own = match reads[..] {
                [only] if uses[only] == 1 => switch(plan, index, &states.variables[only]),
                _ => None,
            };
            let results = (reads.is_empty() || own.is_some()).then(|| results(model, mechanism));
            let (fewest, most) = results.flatten().unwrap_or((0, usize::MAX));
            let outputs = &mechanism.outputs;
            let hidden = outputs.iter().all(|&output| !observed[output]);
            let beyond = outputs.iter().filter_map(|&output| gateways[output]).reduce(merge);
            let gateway = beyond.flatten().filter(|_| hidden && fewest > 0);
            if let Some((own, gateway)) = own.as_ref().zip(gateway)
                && let Some(top) =
                    found.switches[gateway].as_mut().filter(|top| top.price <= own.price)
            {
                top.cone.push(reads[0]);
            }
            for &input in &mechanism.inputs {
                let through = gateway.or(own.as_ref().map(|_| reads[0]));
                gateways[input] = Some(gateways[input].map_or(through, |old| merge(old, through)));
            }
            // A switch that is thrown must change its output, or leaving it would be cheaper.
            let assignments: usize =
                outputs.iter().map(|&v| model.values(v).len()).take(2).product();
            let flips = own.is_none() || (outputs.len() == 1 && assignments == 2);
            if own.is_some() {
                found.switches[reads[0]] = own;
            }
            found.determined &= outputs.iter().all(|&v| observed[v]) || (most <= 1 && flips);
        }
        found
    }
}

/// The state variables that a mechanism depends on.
fn states_read(mechanism: &Mechanism, states: &States) -> Vec<usize> {
    let constraints = mechanism.constraints.iter();
    let locations = constraints.flat_map(|c| c.condition.locations().into_iter().chain(c.location));
    let mut read: Vec<usize> = locations.flat_map(|location| states.marking(location)).collect();
    read.sort_unstable();
    read.dedup();
    read
}

fn switch(plan: &Plan, mechanism: usize, state: &StateVariable) -> Option<Switch> {
    let (model, constraints) = (plan.model(), &plan.mechanisms()[mechanism].constraints);
    let &[first, second] = &state.start[..] else { return None };
    let usual = usize::from(second < first);
    let applies = |value: usize, location| model.is_marked(&state.markings[value], location);
    let lifted = |location| applies(usual, location) && !applies(1 - usual, location);
    let all_lifted = constraints.iter().all(|c| c.location.is_some_and(lifted));
    let price = (first - second).abs();
    let is_fault = state.faults[usual].is_empty() && !state.faults[1 - usual].is_empty();
    (all_lifted && is_fault && price > TIE).then_some(Switch {
        usual,
        price,
        mechanism,
        cone: Vec::new(),
    })
}

/// The fewest and the most results that any inputs have while all the constraints apply.
fn results(model: &Model, mechanism: &Mechanism) -> Option<(usize, usize)> {
    let mut constraints = mechanism.constraints.iter();
    let plain = constraints.all(|c| c.probability >= 1.0 && c.condition.locations().is_empty());
    let mut strides = vec![1usize];
    for &input in &mechanism.inputs {
        strides.push(strides[strides.len() - 1].checked_mul(model.values(input).len())?);
    }
    let total = strides.pop().filter(|&total| plain && total <= MOST_INPUTS)?;
    (0..total).try_fold((usize::MAX, 0), |(fewest, most), code| {
        let input = |variable| {
            let stride = strides[mechanism.inputs.partition_point(|&other| other < variable)];
            (code / stride % model.values(variable).len()) as u16
        };
        let count = mechanism.assignments(model, &input, &|_| true)?.len();
        Some((fewest.min(count), most.max(count)))
    })
}
