//! Groups a network's nodes into sites, and decides which are small enough to filter exhaustively.

use super::Unit;
use super::network::{Node, Site, SiteId, TaskId, UnitId, islands};
use crate::Model;

/// A model is filtered exhaustively if its islands have at most this many joint transitions in all.
pub(super) const MODEL_TRANSITIONS: f64 = 4e6;
/// With no more units than this there is little to factor, so all of that budget is always used.
pub(super) const FEW_UNITS: usize = 4;
/// In a larger model, an island is filtered exhaustively if it has at most this many.
const ISLAND_TRANSITIONS: f64 = 256.0;
/// The most joint states of an exhaustive island.
const ISLAND_STATES: usize = 1 << 14;
/// An island of more units is not even measured.
const ISLAND_UNITS: usize = 14;

/// Gives each node its site. Returns the sites, and a bound on the islands' joint transitions.
pub(super) fn assign(
    model: &Model,
    units: &[Unit],
    nodes: &mut [Node],
    producer: &[TaskId],
    budget: f64,
) -> (Vec<Site>, f64) {
    let islands = islands(nodes, producer, units.len());
    let members: Vec<Vec<UnitId>> = islands
        .iter()
        .map(|island| island.iter().filter_map(|&node| nodes[node].moved()).collect())
        .collect();
    let sizes: Vec<f64> =
        members.iter().map(|members| transitions(model, units, members)).collect();
    let total: f64 = sizes.iter().sum();
    let limit = if total <= budget { budget } else { budget.min(ISLAND_TRANSITIONS) };

    let mut sites = Vec::new();
    let mut site_of_unit = vec![SiteId::NONE; units.len()];
    for (members, &size) in members.iter().zip(&sizes) {
        let exhaustive = size <= limit;
        for together in members.chunks(if exhaustive { usize::MAX } else { 1 }) {
            together.iter().for_each(|&unit| site_of_unit[unit] = SiteId::new(sites.len()));
            sites.push(Site { units: together.into(), exhaustive, ..Site::default() });
        }
    }
    for ((island, members), &size) in islands.iter().zip(&members).zip(&sizes) {
        let exhaustive = size <= limit;
        let mut shared = members.first().map(|&unit| site_of_unit[unit]).filter(|_| exhaustive);
        for &index in island {
            let node = &mut nodes[index];
            let home = node.moved().or_else(|| {
                let mut read = node.inputs().filter(|slot| slot.index() < units.len());
                read.next().filter(|_| read.next().is_none()).map(|slot| UnitId(slot.0))
            });
            node.site = shared.or(home.map(|unit| site_of_unit[unit])).unwrap_or_else(|| {
                sites.push(Site { exhaustive, ..Site::default() });
                SiteId::new(sites.len() - 1)
            });
            shared = exhaustive.then_some(node.site);
            sites[node.site].nodes.push(TaskId::new(index));
        }
    }
    (sites, total)
}

/// A bound on an island's joint transitions, or infinity if it is plainly too large.
fn transitions(model: &Model, units: &[Unit], members: &[UnitId]) -> f64 {
    if members.len() > ISLAND_UNITS {
        return f64::INFINITY;
    }
    let (mut states, mut transitions) = (1, 1.0);
    for &unit in members {
        let Some((markings, edges)) = units[unit].reachable(model, ISLAND_STATES / states) else {
            return f64::INFINITY;
        };
        states *= markings.len().max(1);
        transitions *= edges as f64;
    }
    transitions
}
