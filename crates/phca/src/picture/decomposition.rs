//! Draws a tree decomposition of a model's variables over some steps.

use indexmap::IndexSet;
use layout::core::geometry::Point;

use super::arrange::{Edge, arrange};
use super::svg::{Drawing, PAD, wrapped};
use crate::compiler::Task;
use crate::solver::{Decomposition, Problem};
use crate::{ErrorKind, Plan, Result};

/// A decomposition that is wider, or has more variables, is no use as a picture.
const WIDEST: usize = 200;
const MOST_VARIABLES: usize = 50_000;

pub fn draw(plan: &Plan, horizon: usize) -> Result<Drawing> {
    let (model, network, units) = (plan.model(), plan.network(), plan.units());
    let refusal = |cause: &str| {
        ErrorKind::Usage.error(format!("the decomposition {cause}, too many to draw"))
    };
    if network.readers.len().saturating_mul(horizon.saturating_add(1)) > 2 * MOST_VARIABLES {
        return Err(refusal(&format!("has over {MOST_VARIABLES} variables")));
    }
    // A variable of the problem is a slot at a step. Signals are known, and so are left out.
    let known: IndexSet<u32> = model.signals.iter().map(|s| network.slot(s.variable)).collect();
    let is_open = |slot: &u32| *slot < network.slot(model.variables.len()) && !known.contains(slot);
    let (mut problem, mut variables, mut flags) = (Problem::default(), IndexSet::new(), Vec::new());
    for (step, node) in (0..=horizon).flat_map(|step| network.nodes.iter().map(move |n| (step, n)))
    {
        let slots = node.inputs.iter().chain(&node.outputs).copied().filter(is_open);
        let mut scope: Vec<_> = slots.map(|slot| (slot, step)).collect();
        match node.task {
            Task::Move(_) if step == horizon => continue,
            Task::Move(unit) => scope.push((unit, step + 1)),
            Task::Weigh(_) => {}
        }
        let scope: Vec<usize> = scope.into_iter().map(|key| variables.insert_full(key).0).collect();
        flags.resize_with(variables.len(), || problem.flag());
        if !scope.is_empty() {
            problem.require(scope.iter().map(|&variable| flags[variable]));
        }
    }
    let found = Decomposition::of(&problem, WIDEST, f64::INFINITY);
    let found =
        found.ok_or_else(|| refusal(&format!("has clusters of over {WIDEST} variables")))?;
    let name = |&variable: &usize| {
        let (slot, step) = variables[variable];
        match units.get(slot as usize) {
            Some(unit) => {
                let is_whole = unit.covered(model).count() + 1
                    >= model.subtree(model.parts[unit.part].body).len();
                let named = if is_whole { model.parts[unit.part].body } else { unit.threads[0] };
                format!("[{}]@{step}", model.locations[named].name)
            }
            None => format!("{}@{step}", model.variables[slot as usize - units.len()].name),
        }
    };
    let (clusters, parents) = tree(&found.clusters);
    let boxes = clusters.iter().map(|cluster| {
        let names: Vec<_> = cluster.iter().map(name).collect();
        let lines: Vec<_> = wrapped(&names.join(" "), 36, 8).into_iter().map(|l| ("", l)).collect();
        let class = if cluster.len() > found.width { "fault" } else { "mode" };
        Drawing::lines(&lines).boxed(class, Point::new(PAD, 4.0))
    });
    let edges =
        parents.iter().map(|&(from, to)| Edge { from, to, class: "wire", label: None, tip: None });
    let drawing = arrange(&boxes.collect::<Vec<_>>(), &edges.collect::<Vec<_>>(), true);
    let key = "name@step; [part] is its state; the widest clusters are red";
    let title = format!("Tree decomposition at horizon {horizon}: width {}", found.width);
    Ok(Drawing::lines(&[("heading", title), ("note", key.into())]).above(&drawing, 12.0))
}

/// The clusters that lie inside no other, and the links from parent to child. Each cluster that
/// is given starts with the variable that it eliminates.
fn tree(clusters: &[Vec<usize>]) -> (Vec<&[usize]>, Vec<(usize, usize)>) {
    let mut turn = vec![0; clusters.len()];
    clusters.iter().enumerate().for_each(|(index, cluster)| turn[cluster[0]] = index);
    let (mut kept, mut links) = (Vec::<&[usize]>::new(), Vec::new());
    let mut home = vec![0; clusters.len()];
    for (index, cluster) in clusters.iter().enumerate().rev() {
        let parent = cluster[1..].iter().map(|&variable| turn[variable]).min().map(|p| home[p]);
        match parent {
            Some(parent) if kept[parent].len() + 1 == cluster.len() => {
                (kept[parent], home[index]) = (cluster, parent);
            }
            _ => {
                home[index] = kept.len();
                links.extend(parent.map(|parent| (parent, kept.len())));
                kept.push(cluster);
            }
        }
    }
    (kept, links)
}
