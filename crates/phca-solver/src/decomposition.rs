//! Tree decomposition by eliminating, each time, the variable that adds the fewest edges.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Problem;

/// Above this many neighbours, fill is not counted but taken to be the most that it could be.
const COUNTED: usize = 24;

/// A tree of clusters, one for each variable.
#[derive(Debug, Clone)]
pub struct Decomposition {
    /// In order of elimination: a variable's index, then its neighbours' at that time.
    pub clusters: Vec<Vec<usize>>,
    /// The most variables in a cluster, less one.
    pub width: usize,
    /// The base-2 logarithm of the size of the largest cluster's table.
    pub log_largest: f64,
}

impl Decomposition {
    /// Decomposes a problem, or gives up once a cluster is wider than `widest`, or all their
    /// tables would have more than `entries`.
    pub fn of(problem: &Problem, widest: usize, mut entries: f64) -> Option<Self> {
        let mut graph = vec![Vec::new(); problem.variables().len()];
        for (clause, _) in problem.clauses() {
            let scope = problem.scope(clause);
            if scope.len() > widest + 1 {
                return None;
            }
            for &variable in &scope {
                graph[variable].extend(scope.iter().filter(|&&other| other != variable));
            }
        }
        for neighbours in &mut graph {
            neighbours.sort_unstable();
            neighbours.dedup();
        }
        let mut scores: Vec<_> = (0..graph.len()).map(|at| Some(score(&graph, at))).collect();
        let mut queue: BinaryHeap<_> = scores.iter().copied().zip(0..).map(Reverse).collect();
        let mut found = Self { clusters: Vec::new(), width: 0, log_largest: 0.0 };
        while let Some(Reverse((queued, variable))) = queue.pop() {
            if scores[variable] != queued {
                continue;
            }
            scores[variable] = None;
            let neighbours = std::mem::take(&mut graph[variable]);
            let cluster = [&[variable], &neighbours[..]].concat();
            let sizes = cluster.iter().map(|&at| problem.variables()[at].values().len() as f64);
            let size: f64 = sizes.product();
            entries -= size;
            if neighbours.len() > widest || entries < 0.0 {
                return None;
            }
            for &neighbour in &neighbours {
                let theirs = &mut graph[neighbour];
                theirs.extend(neighbours.iter().filter(|&&other| other != neighbour));
                theirs.sort();
                theirs.dedup();
                theirs.retain(|&other| other != variable);
            }
            for &neighbour in &neighbours {
                scores[neighbour] = Some(score(&graph, neighbour));
                queue.push(Reverse((scores[neighbour], neighbour)));
            }
            found.width = found.width.max(neighbours.len());
            found.log_largest = found.log_largest.max(libm::log2(size));
            found.clusters.push(cluster);
        }
        Some(found)
    }
}

/// How many edges eliminating a variable would add, and its degree to break ties.
fn score(graph: &[Vec<usize>], variable: usize) -> (usize, usize) {
    let neighbours = &graph[variable];
    let degree = neighbours.len();
    if degree > COUNTED {
        return (degree * (degree - 1) / 2, degree);
    }
    let missing = neighbours.iter().enumerate().map(|(rank, &one)| {
        neighbours[..rank].iter().filter(|other| graph[one].binary_search(other).is_err()).count()
    });
    (missing.sum(), degree)
}
