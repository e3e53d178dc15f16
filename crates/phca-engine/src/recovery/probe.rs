//! Questions about all the solutions of some clauses.

use super::system::{Outcomes, Stage, System};
use crate::compiler::Partition;
use crate::solver::{Answer, Lit, Sat, Solution, Variable, Work};

/// Visits one solution for each way to give values to `shown`, and says whether that was all of
/// them: it stops at `most`.
pub fn each(
    sat: &mut Sat,
    given: &[Lit],
    shown: &[Variable],
    most: usize,
    mut visit: impl FnMut(&Solution),
) -> bool {
    // Each solution splits what is left by the first variable in which another differs from it.
    let (mut open, mut count) = (vec![(Vec::new(), 0)], 0);
    while let Some((mut added, first)) = open.pop() {
        if !sat.allows(&[given, &added].concat()) {
            continue;
        } else if count == most {
            return false;
        }
        count += 1;
        visit(sat.solution());
        for (at, &variable) in shown.iter().enumerate().skip(first) {
            let statement = sat.solution().statement(variable);
            if !sat.is_implied(statement) {
                open.push(([&added[..], &[!statement]].concat(), at));
                added.push(statement);
            }
        }
    }
    true
}

/// For each list of statements, the places of those that can be true beside the ones given. One
/// that is too hard counts as possible. Nothing comes back if no solution is found at all.
pub fn possible(
    sat: &mut Sat,
    given: &[Lit],
    lists: Vec<Vec<Lit>>,
    work: &mut Work,
) -> Option<Vec<Vec<u16>>> {
    let statements = lists.concat();
    if sat.solve(given, work) != Answer::Yes {
        return None;
    }
    let mut found: Vec<_> = statements.iter().map(|&lit| sat.solution().holds(lit)).collect();
    let open: Vec<_> =
        (0..statements.len()).filter(|&at| !sat.is_implied(!statements[at])).collect();
    for &at in &open {
        if found[at] {
            continue;
        }
        let asked = [given, &statements[at..=at]].concat();
        let effort = sat.atoms() as u64 / 1000;
        match if work.spend(effort) { sat.solve(&asked, work) } else { Answer::Unknown } {
            Answer::Yes => open
                .iter()
                .for_each(|&other| found[other] |= sat.solution().holds(statements[other])),
            Answer::Unknown => found[at] = true,
            Answer::No => {}
        }
    }
    let mut found = found.into_iter();
    let mut kept =
        |own: &Vec<Lit>| (0..own.len() as u16).filter(|_| found.next() == Some(true)).collect();
    Some(lists.iter().map(&mut kept).collect())
}

/// For each variable, the values that it can have beside the statements given.
pub fn values(
    sat: &mut Sat,
    given: &[Lit],
    variables: &[Variable],
    work: &mut Work,
) -> Option<Vec<Vec<u16>>> {
    let lists = variables.iter().map(|own| own.values().map(|value| own.is(value)).collect());
    possible(sat, given, lists.collect(), work)
}

/// Clauses that make a step take the same chances as it did in a solution, wherever it can.
///
/// Each says: if these few things are as they were, then so is this outcome. The outcomes break no
/// clause of their own layer whatever else is true (they are a conditional autarky: Heule, Kiesl,
/// Seidl and Biere, 2017), so under any commands some run obeys them all. Commands that always
/// work must work in that run. `sat` has the system's own clauses.
pub fn choices(
    system: &System,
    sat: &mut Sat,
    stage: &Stage,
    solution: &Solution,
    outcomes: Outcomes,
) -> Vec<Vec<Lit>> {
    let (problem, layers) = (&system.problem, &system.layers);
    let statements = problem.variables().iter().map(|&own| own.is(stage.value(own, solution)));
    let mut statements: Vec<Lit> = statements.collect();
    statements[problem.owner(system.outcomes.is(0))] = system.outcomes.is(outcomes as usize);
    let inputs = statements.iter().zip(layers).filter(|(_, layer)| **layer == 0);
    if !sat.allows(&inputs.map(|(&lit, _)| lit).collect::<Vec<_>>()) {
        return Vec::new();
    }
    let is_open: Vec<_> = statements.iter().map(|&lit| !sat.is_implied(lit)).collect();
    let (mut linked, mut conditions) = (Partition::new(statements.len()), Vec::new());
    let is_true = |lit: &&Lit| solution.holds(stage.lit(**lit));
    for (clause, _) in problem.clauses() {
        let layer = clause.iter().map(|&lit| layers[problem.owner(lit)]).max();
        let is_chosen = |&own: &usize| is_open[own] && Some(layers[own]) == layer;
        let chosen = || clause.iter().map(|&lit| problem.owner(lit)).filter(is_chosen);
        if clause.iter().filter(is_true).any(|&lit| is_chosen(&problem.owner(lit))) {
            linked.join(chosen());
        } else if let Some(&reason) = clause.iter().find(is_true) {
            conditions.extend(chosen().map(|own| (own, !reason)));
        }
    }
    let mut excuses = vec![Vec::new(); statements.len()];
    conditions.into_iter().for_each(|(own, excuse)| excuses[linked.find(own)].push(excuse));
    for own in &mut excuses {
        own.sort_unstable();
        own.dedup();
    }
    let open = (0..statements.len()).filter(|&own| is_open[own]);
    open.map(|own| [&excuses[linked.find(own)][..], &[statements[own]]].concat()).collect()
}

/// The two-valued variable that a literal speaks of.
pub fn flag(lit: Lit) -> Variable {
    if lit.atom() == 0 {
        Variable::Fixed(0)
    } else {
        Variable::Free { first: lit.atom() as u32, size: 2 }
    }
}
