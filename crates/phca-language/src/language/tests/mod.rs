//! Tests of the language, which run lowered models by plain enumeration.

mod basics;
mod errors;
mod fuzz;
mod interpreter;
mod limits;
mod plants;
mod programs;
mod recursion;
mod timers;

use std::collections::BTreeMap;

use crate::Model;
use crate::model::{Expr, Follow, LocationId, SignalKind, Stepper, Value};

fn read(text: &str) -> Model {
    super::parse("test.phca", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    match super::parse("test.phca", text) {
        Ok(_) => panic!("accepted: {text}"),
        Err(error) => error.to_string(),
    }
}

/// The marked primitives of a whole model, sorted.
type State = Vec<LocationId>;

/// The first states, or those after `from` under a valuation, with their probabilities.
fn successors(model: &Model, from: Option<(&State, &[Value])>) -> Vec<(State, f64)> {
    let mut joint = vec![(State::new(), 1.0)];
    for part in &model.parts {
        let (body, mut stepper) = ([part.body], Stepper::new(model, Follow::Likeliest(usize::MAX)));
        let moves = match from {
            None => stepper.start(&body),
            Some((state, values)) => {
                let own = state.iter().copied().filter(|l| model.subtree(part.body).contains(l));
                stepper.step(&own.collect::<State>(), &|guard| is_true(model, guard, state, values))
            }
        };
        let extend = |(state, p): &(State, f64)| -> Vec<_> {
            moves.iter().map(|(own, q)| ([state, &own[..]].concat(), p * q)).collect()
        };
        joint = joint.iter().flat_map(extend).collect();
    }
    joint.iter_mut().for_each(|(state, _)| state.sort_unstable());
    joint
}

fn is_true(model: &Model, expr: &Expr, state: &State, values: &[Value]) -> bool {
    expr.eval(&|variable| values[variable], &|location| model.is_marked(state, location))
}

/// The one valuation that fits a state and a row of commands, such as `go order=open`.
fn valuation(model: &Model, state: &State, row: &str) -> Vec<Value> {
    let mut choices: Vec<_> =
        (0..model.variables.len()).map(|v| 0..model.values(v).len() as Value).collect();
    for signal in &model.signals {
        let SignalKind::Command { default } = signal.kind else { continue };
        let mut cells =
            row.split_whitespace().map(|cell| cell.split_once('=').unwrap_or((cell, "true")));
        let sent = cells.find(|cell| cell.0 == signal.name).map_or(default, |(_, value)| {
            model.values(signal.variable).iter().position(|name| name == value).unwrap() as Value
        });
        choices[signal.variable] = sent..sent + 1;
    }
    let mut valuations = vec![Vec::new()];
    for choice in choices {
        let extend = |start: &Vec<Value>| -> Vec<_> {
            choice.clone().map(|value| [start, &[value][..]].concat()).collect()
        };
        valuations = valuations.iter().flat_map(extend).collect();
    }
    let applies = |&(id, location): &(_, &crate::model::Location)| {
        location.parent.is_none() || model.is_marked(state, id)
    };
    let holds: Vec<_> =
        model.locations.iter().enumerate().filter(applies).flat_map(|(_, l)| &l.holds).collect();
    valuations
        .retain(|values| holds.iter().all(|holds| is_true(model, &holds.condition, state, values)));
    assert_eq!(valuations.len(), 1, "the hidden variables should be determined");
    valuations.remove(0)
}

/// The probability of the model's first hazard at each step. Commas part the rows of commands.
fn chances(text: &str, rows: &str) -> Vec<f64> {
    let model = read(text);
    let mut states = successors(&model, None);
    let step = |row| {
        let (mut chance, mut next) = (0.0, BTreeMap::new());
        for (state, p) in &states {
            let values = valuation(&model, state, row);
            chance += p * f64::from(is_true(&model, &model.hazards[0].condition, state, &values));
            for (after, q) in successors(&model, Some((state, &values))) {
                *next.entry(after).or_insert(0.0) += p * q;
            }
        }
        states = next.into_iter().collect();
        (chance * 1e9).round() / 1e9
    };
    rows.split(',').map(step).collect()
}

/// `#` for each step at which the first hazard is likelier than not, else `.`.
fn trace(text: &str, rows: &str) -> String {
    chances(text, rows).iter().map(|&chance| if chance > 0.5 { '#' } else { '.' }).collect()
}
