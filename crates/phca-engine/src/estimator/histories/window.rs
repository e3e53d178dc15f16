//! Whole paths through the window: for `--distinct trajectories`.

use super::filter::Filter;
use super::ranking::History;
use super::table::{EntryId, Tables};
use super::tuning::MOST_TRAJECTORIES;
use super::{Histories, Memory};
use crate::Distinct;
use crate::compiler::tree::NodeId;
use crate::estimator::cost::mix;
use crate::estimator::past::Past;
use crate::estimator::tree::{StateId, marking};
use crate::model::LocationId;

impl Filter {
    /// The marking that a state of each leaf makes up.
    pub fn marking(&self, states: impl Iterator<Item = (NodeId, StateId)>) -> Vec<LocationId> {
        let own = |(id, state): (NodeId, StateId)| {
            let leaf = self.state.nodes[id].leaf()?;
            Some(marking(self.plan.model(), &leaf.moves.states[state.index()]))
        };
        let mut marking: Vec<_> = states.filter_map(own).flatten().collect();
        marking.sort_unstable();
        marking
    }

    /// Up to `count` of a history's last markings, oldest first.
    pub fn path(&self, history: &History, count: usize) -> Vec<Vec<LocationId>> {
        let tables = &self.state.tables;
        let last = |&(id, entry): &(NodeId, EntryId)| (id, tables.all[id].records[entry].path);
        let mut places: Vec<(NodeId, u32)> = history.leaves.iter().map(last).collect();
        let steps = tables.step.map_or(0, |step| step as usize + 1);
        let mut markings = Vec::new();
        for layer in self.state.paths.iter().rev().take(count.min(steps)) {
            markings.push(self.marking(places.iter().map(|&(id, at)| (id, layer[at as usize].0))));
            places.iter_mut().for_each(|(_, at)| *at = layer[*at as usize].1);
        }
        markings.reverse();
        markings
    }

    pub fn past(&self, history: &History) -> Past {
        let own = |&(id, entry): &(NodeId, EntryId)| {
            let (leaf, table) = (self.state.nodes[id].leaf()?, &self.state.tables.all[id]);
            let faults = &leaf.labels[table.entries[entry].state()].faults;
            Some(table.records[entry].past(faults).stretches().to_vec())
        };
        history.leaves.iter().filter_map(own).flatten().collect()
    }

    /// Takes rows again from some tables, at whose states the paths begin. Says whether they all still fit.
    fn replay<'a>(
        &mut self,
        mut tables: Tables,
        mut rows: impl Iterator<Item = &'a crate::Row>,
    ) -> bool {
        for (node, table) in self.state.nodes.iter().zip(&mut tables.all) {
            let Some(leaf) = node.leaf() else { continue };
            for (entry, record) in table.entries.iter().zip(&mut table.records) {
                record.digest = mix(0, leaf.labels[entry.state()].of_names);
            }
        }
        self.load(tables);
        rows.all(|row| self.retake(row))
    }
}

impl Histories {
    pub(super) fn shows_paths(&self) -> bool {
        self.options.distinct == Distinct::Trajectories
    }

    /// Notes the row that the filter has just taken.
    pub(super) fn remember(&mut self, row: &crate::Row) {
        let (shows_paths, Memory { rows, tables, .. }) = (self.shows_paths(), &mut self.memory);
        if shows_paths {
            if rows.len() > self.horizon {
                (_, _) = (rows.pop_front(), tables.pop_front());
            }
            rows.push_back(row.clone());
            tables.push_back(self.filter.state.tables.clone());
        } else if let Some(last) = rows.back_mut() {
            last.clone_from(row);
        } else {
            rows.push_back(row.clone());
        }
    }

    /// A copy that has taken the window's rows again, and has kept the best paths through them.
    pub(super) fn with_paths(&self) -> Option<Self> {
        let first = self.memory.tables.front()?;
        let (options, filter) = (self.options.clone(), self.filter.clone());
        let memory = Memory { is_lossy: self.memory.is_lossy, ..Memory::default() };
        let mut copy = Self { options, filter, memory, weigher: None, ..*self };
        let breadth = &mut copy.filter.breadth;
        breadth.paths = self.options.limit().min(MOST_TRAJECTORIES);
        breadth.runners_up = breadth.runners_up.max(breadth.paths);
        copy.filter.replay(first.clone(), self.memory.rows.iter()).then_some(copy)
    }
}
