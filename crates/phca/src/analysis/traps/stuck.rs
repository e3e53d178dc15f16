//! Finds reachable states in which no valuation fits.
//!
//! A *gap* is a marking and inputs for which one mechanism has no output. The solver looks for a
//! run into a gap, and then checks that no other values would do in that marking.

use rustc_hash::FxHashMap;

use super::example::Search;
use super::{Budget, MOST_INSTANCES};
use crate::Diagnostic;
use crate::analysis::logic::{Kind, Links, Premise};
use crate::analysis::wording::listed;
use crate::compiler::TaskId;
use crate::model::{Expr, LocationId, Mechanism, SignalKind, Span, Value};
use crate::solver::{HARD, Solution};

/// The most cases of one mechanism that are tried, and the most gaps kept of it.
const MOST_CASES: usize = 4096;
const MOST_GAPS: usize = 64;
/// How many markings are tried for one gap at one step, and how many traps are reported.
const MOST_TRIES: usize = 4;
const MOST_FOUND: usize = 20;

pub fn find(links: &Links, budget: &mut Budget) -> Vec<Diagnostic> {
    // By the text of a mechanism, how many more of its instances are to be tried.
    let mut tries = FxHashMap::<Vec<Span>, usize>::default();
    let (mut found, mut cases) = (Vec::<Diagnostic>::new(), Budget(64 * MOST_CASES));
    let mut search: Option<(_, Search)> = None;
    for node in TaskId::all(links.plan.network().nodes.len()) {
        let Some(mechanism) = links.mechanism(node) else { continue };
        let hard = mechanism.constraints.iter().filter(|constraint| constraint.probability >= 1.0);
        let spans: Vec<Span> = hard.map(|constraint| constraint.span).collect();
        let left = tries.entry(spans.clone()).or_insert(4 * MOST_INSTANCES);
        if budget.is_spent() || found.len() == MOST_FOUND {
            break;
        } else if spans.is_empty() || *left == 0 {
            continue;
        }
        let gaps = gaps(links, node, mechanism, &mut cases);
        *left = if gaps.is_empty() { 0 } else { *left - 1 };
        if gaps.is_empty() {
            continue;
        }
        let scope = links.behind([node]);
        if search.as_ref().is_none_or(|(last, _)| *last != scope) {
            search = Search::new(links, &scope, &[], budget).map(|new| (scope, new));
        }
        let Some((scope, search)) = &mut search else { continue };
        if budget.allows(scope.nodes.len() * search.unrolled.stages.len())
            && let Some(warning) = confirm(links, search, &spans, &gaps, links.part(node))
        {
            *left = 0;
            found.extend(found.iter().all(|old| old.span != warning.span).then_some(warning));
        }
    }
    found
}

/// Each gap is a list of conditions on single variables and locations.
fn gaps(
    links: &Links,
    node: TaskId,
    mechanism: &Mechanism,
    budget: &mut Budget,
) -> Vec<Vec<(Expr, bool)>> {
    let (plan, model) = (links.plan, links.plan.model());
    let slots = plan.network().nodes[node].inputs();
    let units = slots.filter_map(|slot| plan.units().get(slot.index()));
    let markings: Option<Vec<_>> = units.map(|unit| Some(unit.reachable(model, 256)?.0)).collect();
    let Some(markings) = markings else { return Vec::new() };
    let sizes = mechanism.inputs.iter().map(|&input| model.values(input).len());
    let sizes: Vec<usize> = sizes.chain(markings.iter().map(Vec::len)).collect();
    let cases = sizes.iter().fold(1, |cases: usize, &size| cases.saturating_mul(size));
    let read = mechanism
        .constraints
        .iter()
        .flat_map(|c| c.condition.locations().into_iter().chain(c.location));
    let read: indexmap::IndexSet<LocationId> = read.collect();
    let gap = |mut case: usize| {
        let digits: Vec<usize> = sizes.iter().map(|size| (case % size, case /= size).0).collect();
        let (values, states) = digits.split_at(mechanism.inputs.len());
        let value = |variable| {
            mechanism.inputs.binary_search(&variable).map_or(0, |at| values[at] as Value)
        };
        let marked =
            |l| markings.iter().zip(states).any(|(all, &state)| model.is_marked(&all[state], l));
        mechanism.assignments(model, &value, &marked)?.is_empty().then(|| {
            let values =
                mechanism.inputs.iter().map(|&input| (Expr::Is(input, value(input)), true));
            values.chain(read.iter().map(|&l| (Expr::Marked(l), marked(l)))).collect()
        })
    };
    let outputs =
        mechanism.outputs.iter().fold(1, |n: usize, &v| n.saturating_mul(model.values(v).len()));
    let cases = cases.min(MOST_CASES);
    let cases = if budget.allows(cases.saturating_mul(outputs.div_ceil(16))) { cases } else { 0 };
    (0..cases).filter_map(gap).take(MOST_GAPS).collect()
}

fn confirm(
    links: &Links,
    search: &mut Search,
    spans: &[Span],
    gaps: &[Vec<(Expr, bool)>],
    part: Option<usize>,
) -> Option<Diagnostic> {
    for last in 0..search.unrolled.stages.len() {
        let Search { theory, unrolled, prover } = search;
        let (stage, asked) = (&unrolled.stages[last], prover.sat.flag());
        let mut any = vec![!asked];
        for gap in gaps {
            let inside = prover.sat.flag();
            for (condition, truth) in gap {
                let lit = match theory.excerpt.translate(condition) {
                    Expr::Is(variable, value) => stage.values[variable].is(value.into()),
                    Expr::Marked(location) => stage.marked[location],
                    _ => continue,
                };
                prover.sat.require([!inside, lit.when(*truth)]);
            }
            any.push(inside);
        }
        prover.sat.require(any);
        let hard = unrolled.premises.iter().filter(|one| one.stage == last && one.weight == HARD);
        let hard: Vec<Premise> = hard.copied().collect();
        // The other constraints should hold, so that the inputs are ones that can really come.
        let is_other = |one: &&Premise| !matches!(one.kind, Kind::Holds(at) if spans.contains(&theory.switches[at].span));
        let others = hard.iter().filter(is_other);
        let inputs: Vec<_> =
            others.map(|one| Premise::given(one.lit)).chain([Premise::given(asked)]).collect();
        for _ in 0..MOST_TRIES {
            let Some(solution) = search.reach(&inputs, last) else { break };
            let state = state(search, last, &solution);
            if search.prover.refutes(&[&state, &hard]) {
                let clash = search.prover.minimal(&state, &hard);
                return Some(warning(
                    links,
                    search,
                    &clash,
                    search.describe(links, part, &solution, last),
                ));
            }
            search.prover.sat.require(state.iter().map(|one| !one.lit).chain([!asked]));
        }
    }
    None
}

/// A solution's marking and commands at a stage.
fn state(search: &Search, stage: usize, solution: &Solution) -> Vec<Premise> {
    let stage = &search.unrolled.stages[stage];
    let commands = search
        .theory
        .model()
        .signals
        .iter()
        .filter(|one| matches!(one.kind, SignalKind::Command { .. }));
    let known = commands.map(|command| &stage.values[command.variable]).chain(&stage.states);
    known.map(|&variable| Premise::given(solution.statement(variable))).collect()
}

fn warning(links: &Links, search: &Search, clash: &[Premise], run: String) -> Diagnostic {
    let spans = clash.iter().filter_map(|premise| match premise.kind {
        Kind::Holds(switch) => Some(search.theory.switches[switch].span),
        _ => None,
    });
    let mut spans: Vec<Span> = spans.collect();
    let span = spans.pop().unwrap_or_default();
    let mut places: Vec<_> =
        spans.iter().map(|span| span.place(&links.plan.model().sources)).collect();
    places.dedup();
    let with = if places.is_empty() {
        String::new()
    } else {
        format!(" together with {}", listed(&places, 4))
    };
    Diagnostic::warning(span, format!("no valuation fits in a reachable state: this constraint cannot hold{with}"))
        .hint(format!("a run that gets there has weight 0, so tracking blames a fault or is stuck; loosen a constraint\n{run}"))
}
