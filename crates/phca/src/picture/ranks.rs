//! The first half of a layout: nodes go into ranks, in an order with few crossings.

use layout::adt::dag::{DAG, NodeHandle};
use layout::topo::optimizer::{EdgeCrossOptimizer, RankOptimizer};

/// The library's optimisers take quadratic and cubic time, so they get graphs up to these sizes.
const MOST_RANKED: usize = 2000;
const MOST_UNCROSSED: usize = 70;
const SWEEPS: usize = 6;

/// Each node's number in a depth-first walk from the sources: on the way in, and on the way out.
fn walk(successors: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let mut entered = vec![false; successors.len()];
    successors.iter().flatten().for_each(|&to| entered[to] = true);
    let sources = (0..successors.len()).filter(|&node| !entered[node]);
    let (mut numbers, mut clock) = (vec![(0, 0); successors.len()], 0);
    for root in sources.chain(0..successors.len()) {
        let mut stack = vec![(root, false)];
        while let Some((node, leaving)) = stack.pop() {
            clock += 1;
            if leaving {
                numbers[node].1 = clock;
            } else if numbers[node].0 == 0 {
                numbers[node].0 = clock;
                stack.push((node, true));
                stack.extend(successors[node].iter().rev().map(|&next| (next, false)));
            }
        }
    }
    numbers
}

fn adjacency(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut lists = vec![Vec::new(); count];
    edges.for_each(|(from, to)| lists[from].push(to));
    lists
}

/// Each node's rank. Edges rise in rank, but for one in each cycle.
pub fn assign(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let numbers = walk(&adjacency(count, edges.iter().copied()));
    let mut dag = DAG::new();
    dag.set_validate(false);
    dag.new_nodes(count);
    for &(from, to) in edges {
        let (from, to) = if numbers[from].1 > numbers[to].1 { (from, to) } else { (to, from) };
        dag.add_edge(from.into(), to.into());
    }
    dag.recompute_node_ranks();
    if count <= MOST_RANKED {
        RankOptimizer::new(&mut dag).optimize();
    }
    let mut ranks = vec![0; count];
    for (rank, row) in dag.ranks().iter().filter(|row| !row.is_empty()).enumerate() {
        row.iter().for_each(|node| ranks[node.get_index()] = rank);
    }
    ranks
}

/// Orders each rank of a graph whose links join neighbouring ranks.
pub fn order(dag: &mut DAG, ranks: &[usize], links: &[(usize, usize)]) {
    let after = adjacency(ranks.len(), links.iter().copied());
    let before = adjacency(ranks.len(), links.iter().map(|&(from, to)| (to, from)));
    let mut rows = vec![Vec::new(); ranks.iter().max().map_or(0, |last| last + 1)];
    ranks.iter().enumerate().for_each(|(node, &rank)| rows[rank].push(node));
    // A depth-first order already draws a tree with no crossing.
    let mut places: Vec<f64> = walk(&after).iter().map(|number| number.0 as f64).collect();
    let sort = |row: &mut Vec<usize>, places: &mut [f64]| {
        row.sort_by(|&a, &b| places[a].total_cmp(&places[b]));
        let share = |index: usize| (index as f64 + 0.5) / row.len() as f64;
        row.iter().enumerate().for_each(|(index, &node)| places[node] = share(index));
    };
    rows.iter_mut().for_each(|row| sort(row, &mut places));
    for sweep in 0..SWEEPS {
        let forward = sweep % 2 == 1;
        for rank in 0..rows.len() {
            let rank = if forward { rank } else { rows.len() - 1 - rank };
            // A node with no neighbour on this side stays behind the node before it.
            let mut last = 0.0;
            for &node in &rows[rank] {
                let near = if forward { &before[node] } else { &after[node] };
                if !near.is_empty() {
                    last = near.iter().map(|&other| places[other]).sum::<f64>() / near.len() as f64;
                }
                places[node] = last;
            }
            sort(&mut rows[rank], &mut places);
        }
    }
    let handles = |row: Vec<usize>| row.into_iter().map(NodeHandle::from).collect();
    *dag.ranks_mut() = rows.into_iter().map(handles).collect();
    if ranks.len() <= MOST_UNCROSSED {
        EdgeCrossOptimizer::new(dag).optimize();
    }
}
