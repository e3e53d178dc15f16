//! Best-first enumeration by dynamic programming over a tree decomposition.
//!
//! One pass up the tree gives the cheapest solution, and one down gives each value's cheapest.
//! Those say where to split the space for the next (Yanover and Weiss, 2003).

use super::{Decomposition, HARD, Lit, Problem, Solution, TIE, Table};

/// A variable's index, a value, and whether the variable must take it or must not.
type Restriction = (usize, usize, bool);

struct Cluster {
    table: Table,
    /// The parent, and for each of its entries the matching one of this cluster's message.
    parent: Option<(usize, Vec<u32>)>,
}

/// A part of the space whose best solution has been given, and how to get its second best.
struct Region {
    restrictions: Vec<Restriction>,
    best: Vec<usize>,
    cost: f64,
    split: Restriction,
}

/// The solutions of a narrow problem that differ in the literals shown, cheapest first.
pub(super) struct Tree {
    clusters: Vec<Cluster>,
    /// Each variable's cluster.
    homes: Vec<usize>,
    /// The literals shown, each as a variable's index and a value.
    shown: Vec<(usize, usize)>,
    regions: Vec<Region>,
    /// Regions whose second best is not yet known. None before the first solution.
    fresh: Option<Vec<(Vec<Restriction>, Vec<usize>)>>,
}

impl Tree {
    /// No literal shown is a constant, and the problem has no empty clause.
    pub fn new(
        problem: &Problem,
        decomposition: &Decomposition,
        shown: impl Iterator<Item = Lit>,
    ) -> Self {
        let shown =
            shown.map(|lit| restriction(problem, lit)).map(|(at, value, _)| (at, value)).collect();
        let mut homes = vec![0; problem.variables().len()];
        let mut clusters = Vec::new();
        for (index, scope) in decomposition.clusters.iter().enumerate() {
            homes[scope[0]] = index;
            clusters.push(Cluster { table: Table::new(problem, scope), parent: None });
        }
        for (clause, cost) in problem.clauses() {
            let home = clause.iter().map(|&lit| homes[problem.owner(lit)]).min().unwrap_or(0);
            clusters[home].table.add_clause(problem, clause, cost);
        }
        for index in 0..clusters.len() {
            let separator = &clusters[index].table.scope[1..];
            let parent = separator.iter().map(|&(variable, _)| homes[variable]).min();
            clusters[index].parent =
                parent.map(|at| (at, clusters[at].table.projection(separator)));
        }
        Self { clusters, homes, shown, regions: Vec::new(), fresh: None }
    }

    /// The next solution.
    pub fn next(&mut self, problem: &Problem) -> Option<Solution> {
        let mut restrictions = Vec::new();
        let mut fresh = Vec::new();
        if let Some(unexamined) = self.fresh.replace(Vec::new()) {
            for (restrictions, best) in unexamined {
                self.regions.extend(self.examine(restrictions, best));
            }
            let cost = |at: &usize| self.regions[*at].cost;
            let cheapest = (0..self.regions.len()).min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
            let Region { restrictions: old, best, split, .. } = self.regions.remove(cheapest);
            restrictions = [&old[..], &[split]].concat();
            fresh.push(([&old[..], &[(split.0, split.1, !split.2)]].concat(), best));
        }
        let best = self.descend(&self.ascend(&restrictions))?;
        let solution = problem.solution(&best);
        fresh.push((restrictions, best));
        self.fresh = Some(fresh);
        Some(solution)
    }

    /// The cheapest solution in which these literals are true, if it costs at most `ceiling`.
    pub fn with(&self, problem: &Problem, literals: &[Lit], ceiling: f64) -> Option<Solution> {
        if literals.contains(&Lit::FALSE) {
            return None;
        }
        let open = literals.iter().filter(|&&lit| lit != Lit::TRUE);
        let restrictions: Vec<_> = open.map(|&lit| restriction(problem, lit)).collect();
        let solution = problem.solution(&self.descend(&self.ascend(&restrictions))?);
        (problem.cost(&solution) <= ceiling + TIE).then_some(solution)
    }

    /// Each cluster's table, plus the least that the clusters below it can cost.
    fn ascend(&self, restrictions: &[Restriction]) -> Vec<Vec<f64>> {
        let mut tables: Vec<_> = self.clusters.iter().map(|c| c.table.costs.clone()).collect();
        for &(variable, value, taken) in restrictions {
            let home = self.homes[variable];
            for choices in tables[home].chunks_mut(self.clusters[home].table.scope[0].1) {
                let barred = choices.iter_mut().enumerate().filter(|(v, _)| (*v == value) != taken);
                barred.for_each(|(_, cost)| *cost = HARD);
            }
        }
        for (index, cluster) in self.clusters.iter().enumerate() {
            if let Some((parent, projection)) = &cluster.parent {
                let message: Vec<f64> =
                    tables[index].chunks(cluster.table.scope[0].1).map(least).collect();
                let entries = tables[*parent].iter_mut().zip(projection);
                entries.for_each(|(cost, &at)| *cost += message[at as usize]);
            }
        }
        tables
    }

    /// Reads the cheapest solution off the tables, from the roots down.
    fn descend(&self, tables: &[Vec<f64>]) -> Option<Vec<usize>> {
        let mut values = vec![0; self.homes.len()];
        for (cluster, costs) in self.clusters.iter().zip(tables).rev() {
            let (&(variable, size), separator) = cluster.table.scope.split_first()?;
            let at = separator.iter().rev().fold(0, |at, &(other, size)| at * size + values[other]);
            let choices = &costs[at * size..][..size];
            let cheapest = least(choices);
            values[variable] = choices.iter().position(|&cost| cost == cheapest && cost < HARD)?;
        }
        Some(values)
    }

    /// Finds the cheapest way to differ from a region's best solution.
    fn examine(&self, restrictions: Vec<Restriction>, best: Vec<usize>) -> Option<Region> {
        let mut tables = self.ascend(&restrictions);
        let roots =
            self.clusters.iter().zip(&tables).filter(|(cluster, _)| cluster.parent.is_none());
        let optimum: f64 = roots.map(|(_, costs)| least(costs)).sum();
        // Each entry becomes the cost of the cheapest whole solution that agrees with it.
        for (index, cluster) in self.clusters.iter().enumerate().rev() {
            let size = cluster.table.scope[0].1;
            let mut outside = vec![optimum; tables[index].len() / size];
            if let Some((parent, projection)) = &cluster.parent {
                outside.fill(HARD);
                for (cost, &at) in tables[*parent].iter().zip(projection) {
                    outside[at as usize] = cost.min(outside[at as usize]);
                }
            }
            for (choices, whole) in tables[index].chunks_mut(size).zip(outside) {
                let inside = least(choices);
                choices.iter_mut().filter(|cost| **cost < HARD).for_each(|c| *c += whole - inside);
            }
        }
        let (mut cost, mut split) = (HARD, None);
        for &(variable, named) in &self.shown {
            let taken = best[variable] != named;
            let home = self.homes[variable];
            for choices in tables[home].chunks(self.clusters[home].table.scope[0].1) {
                for (value, &choice) in choices.iter().enumerate() {
                    if (value == named) == taken && choice < cost {
                        (cost, split) = (choice, Some((variable, named, taken)));
                    }
                }
            }
        }
        Some(Region { restrictions, best, cost, split: split? })
    }
}

fn restriction(problem: &Problem, lit: Lit) -> Restriction {
    let index = problem.owner(lit);
    let variable = problem.variables()[index];
    let value = variable.values().find(|&v| variable.is(v).atom() == lit.atom()).unwrap_or(0);
    (index, value, variable.is(value) == lit)
}

fn least(costs: &[f64]) -> f64 {
    costs.iter().copied().fold(HARD, f64::min)
}
