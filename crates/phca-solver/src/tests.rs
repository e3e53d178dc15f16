//! Every method against brute force, on random problems.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::ranking::statements;
use super::*;

fn random_problem(seed: u64) -> (Problem, Vec<Lit>) {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut problem = Problem::default();
    let mut variables = vec![problem.variable(random.random_range(1..12))];
    variables.extend((0..6).map(|_| problem.variable(random.random_range(2..4))));
    for _ in 0..random.random_range(0..30) {
        let clause: Vec<Lit> = (0..random.random_range(1..5))
            .map(|_| {
                let variable = variables[random.random_range(0..variables.len())];
                variable.is(random.random_range(variable.values())).when(random.random())
            })
            .collect();
        let costs = [HARD, 1.0, 2.0, random.random_range(1e-5..9.0)];
        problem.prefer(clause, costs[random.random_range(0..3 + seed as usize % 2)]);
    }
    let statements = variables.iter().flat_map(|&v| v.values().map(move |value| v.is(value)));
    (problem, statements.filter(|_| random.random_bool(0.3)).collect())
}

fn is_feasible(problem: &Problem, solution: &Solution) -> bool {
    problem.clauses().all(|(clause, cost)| cost < HARD || clause.iter().any(|&l| solution.holds(l)))
}

/// The least cost of each assignment to the literals shown.
fn brute_force(problem: &Problem, shown: &[Lit]) -> BTreeMap<Vec<Lit>, f64> {
    let sizes: Vec<usize> = problem.variables().iter().map(|v| v.values().len()).collect();
    let mut costs = BTreeMap::new();
    for code in 0..sizes.iter().product() {
        let digit =
            |rest: &mut usize, size: &usize| Some(std::mem::replace(rest, *rest / size) % size);
        let solution = problem.solution(&sizes.iter().scan(code, digit).collect::<Vec<_>>());
        if is_feasible(problem, &solution) {
            let key = statements(&solution, shown);
            let cost = costs.entry(key).or_insert(HARD);
            *cost = problem.cost(&solution).min(*cost);
        }
    }
    costs
}

#[test]
fn both_methods_rank_as_brute_force_does() {
    for seed in 0..100 {
        let (problem, shown) = random_problem(seed);
        let expected = brute_force(&problem, &shown);
        let tree = Ranking::by_tree(&problem, &shown, |_| HARD);
        for mut ranking in tree.into_iter().chain([Ranking::by_conflicts(Optimizer::new(&problem))])
        {
            let mut left = expected.clone();
            for _ in 0..60 {
                let Some(solution) = ranking.best(HARD, &mut Work::unlimited()) else {
                    assert!(left.is_empty(), "seed {seed}");
                    break;
                };
                let least = left.values().copied().fold(HARD, f64::min);
                let key = statements(&solution, &shown);
                assert!(
                    is_feasible(&problem, &solution) && left.remove(&key).is_some(),
                    "seed {seed}"
                );
                assert!((problem.cost(&solution) - least).abs() < 1e-8, "seed {seed}");
                ranking.exclude(key);
            }
        }
    }
}

fn sets(optima: &Optima, node: usize) -> Vec<u64> {
    match &optima.nodes[node] {
        Node::Label(label) => vec![1 << label],
        Node::Any(parts) => parts.iter().flat_map(|&part| sets(optima, part)).collect(),
        Node::All(parts) => parts.iter().fold(vec![0], |joined, &part| {
            sets(optima, part).iter().flat_map(|a| joined.iter().map(move |b| a | b)).collect()
        }),
    }
}

#[test]
fn the_factored_optima_are_the_cheapest_solutions_each_once() {
    for seed in 0..150 {
        let (problem, shown) = random_problem(seed);
        let costs = brute_force(&problem, &shown);
        let least = costs.values().copied().fold(HARD, f64::min);
        let set =
            |key: &Vec<Lit>| (0..key.len()).map(|at| u64::from(key[at] == shown[at]) << at).sum();
        let mut expected: Vec<u64> = costs
            .iter()
            .filter(|(_, cost)| **cost < least + TIE)
            .map(|(key, _)| set(key))
            .collect();
        let cuts = shown.iter().copied().take(seed as usize % 4).collect();
        let outline = Outline { cuts, ..Outline::default() };
        let optima = Optima::of(problem, &shown, outline, &mut Work::unlimited());
        let mut found = optima.map(|optima| sets(&optima, optima.root)).unwrap_or_default();
        found.sort_unstable();
        expected.sort_unstable();
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn without_work_a_solution_still_comes_but_is_not_called_best() {
    for seed in 0..100 {
        let (problem, _) = random_problem(seed);
        let mut optimizer = Optimizer::new(&problem);
        let solution = optimizer.best(HARD, &mut Work::new(0)).or_else(|| optimizer.hurried());
        assert_eq!(solution.is_some(), !brute_force(&problem, &[]).is_empty());
        assert!(
            solution.is_none_or(|found| is_feasible(&problem, &found)) && !optimizer.is_proven()
        );
    }
}

#[test]
fn pigeons_need_enough_holes() {
    for (pigeons, holes) in [(8, 8), (8, 7)] {
        let mut problem = Problem::default();
        let homes: Vec<Variable> = (0..pigeons).map(|_| problem.variable(holes)).collect();
        for (rank, one) in homes.iter().enumerate() {
            for other in &homes[..rank] {
                (0..holes).for_each(|hole| problem.require([!one.is(hole), !other.is(hole)]));
            }
        }
        assert_eq!(Sat::of(&problem).allows(&[]), pigeons <= holes);
    }
}
