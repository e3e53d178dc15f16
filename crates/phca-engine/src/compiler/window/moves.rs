//! A unit's start and steps as a table, taken from the model's own stepping.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::cost_of;
use super::formula::Writer;
use super::states::StateVariable;
use crate::Model;
use crate::compiler::Unit;
use crate::model::{Expr, Follow, Marking, Stepper};
use crate::solver::{HARD, Lit, Variable};

/// The most moves in a table, beyond a few for each location. A unit with more is spread.
const MOST_MOVES: usize = 2000;

/// Where one value leads while some guards have these truths. A value's cases do not overlap.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Case {
    pub from: usize,
    pub guards: Vec<(Expr, bool)>,
    /// Each next value, with its cost.
    pub to: Vec<(usize, f64)>,
}

/// Explores a unit's markings, or gives nothing if there are too many.
pub(super) fn tabulate(model: &Model, unit: &Unit) -> Option<StateVariable> {
    let own = |location| unit.threads.iter().any(|&t| model.subtree(t).contains(&location));
    let size = unit.covered(model).count();
    let mut room = MOST_MOVES + 8 * size;
    let mut stepper = Stepper::new(model, Follow::Likeliest(MOST_MOVES));
    let (mut markings, mut start): (IndexSet<Marking, FxBuildHasher>, Vec<f64>) =
        stepper.start(&unit.threads).into_iter().map(|(to, weight)| (to, cost_of(weight))).unzip();
    let constant = unit.covered(model).all(|location| model.locations[location].rules.is_empty());
    let mut cases = Vec::new();
    let mut from = 0;
    while let Some(marking) = markings.get_index(from).filter(|_| !constant).cloned() {
        // Stepping asks for guards one by one. Each that is new is first taken as false.
        let mut pending = vec![Vec::new()];
        while let Some(given) = pending.pop() {
            let known = given.len();
            let guards: RefCell<Vec<(Expr, bool)>> = RefCell::new(given);
            let next = stepper.step(&marking, &|guard| {
                if guard.variables().is_empty() && guard.locations().into_iter().all(own) {
                    return guard.eval(&|_| 0, &|location| model.is_marked(&marking, location));
                }
                let mut guards = guards.borrow_mut();
                let asked = guards.iter().find(|(other, _)| other == guard).map(|entry| entry.1);
                guards.extend(asked.is_none().then(|| (guard.clone(), false)));
                asked.unwrap_or(false)
            });
            let guards = guards.into_inner();
            room = room.checked_sub(next.len().max(guards.len()).max(1))?;
            for index in known..guards.len() {
                pending.push([&guards[..index], &[(guards[index].0.clone(), true)]].concat());
            }
            let to =
                next.into_iter().map(|(to, weight)| (markings.insert_full(to).0, cost_of(weight)));
            cases.push(Case { from, guards, to: to.collect() });
        }
        from += 1;
    }
    start.resize(markings.len(), HARD);
    let markings: Vec<Marking> = markings.into_iter().collect();
    let fits = !stepper.truncated && markings.len() <= usize::from(u16::MAX);
    let faults = markings.iter().map(|marking| model.faults_in(marking)).collect();
    fits.then_some(StateVariable { markings, faults, start, cases, constant })
}

/// A move of one state variable, and a clause that is false just when it is made.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    pub from: usize,
    pub to: usize,
    pub cost: f64,
    pub unmade: Vec<Lit>,
}

/// For each value, the least that one more step and those `beyond` it can cost, whatever the guards.
pub(super) fn outlook(moves: &[Move], beyond: &[f64]) -> Vec<f64> {
    let mut least = vec![HARD; beyond.len()];
    moves.iter().for_each(|own| least[own.from] = least[own.from].min(own.cost + beyond[own.to]));
    least.into_iter().map(|cost| if cost < HARD { cost } else { 0.0 }).collect()
}

/// Writes the hard clauses that lead a variable from its value `now` to its value `next`, and gives its moves.
pub(super) fn write<'a>(
    writer: &mut Writer<'a>,
    cases: &'a [Case],
    now: Variable,
    next: Variable,
) -> Vec<Move> {
    let mut moves = Vec::new();
    for cases in cases.chunk_by(|a, b| a.from == b.from) {
        // A move that costs the same under all guards is charged once, without them.
        let mut shared: FxHashMap<usize, Option<f64>> = FxHashMap::default();
        for &(to, cost) in cases.iter().flat_map(|case| &case.to) {
            let entry = shared.entry(to).or_insert(Some(cost));
            *entry = entry.filter(|&other| other == cost);
        }
        let elsewhere = !now.is(cases[0].from);
        for case in cases {
            let guards = case.guards.iter().map(|(guard, truth)| writer.name(guard).when(!truth));
            let excuses: Vec<_> = guards.chain([elsewhere]).collect();
            let ways = case.to.iter().map(|&(to, _)| next.is(to));
            writer.problem.require(ways.chain(excuses.iter().copied()));
            for &(to, cost) in &case.to {
                let mut unmade = match shared.get(&to) {
                    Some(None) => excuses.clone(),
                    Some(Some(_)) => {
                        shared.remove(&to);
                        vec![elsewhere]
                    }
                    None => continue,
                };
                unmade.push(!next.is(to));
                moves.push(Move { from: case.from, to, cost, unmade });
            }
        }
    }
    moves
}
