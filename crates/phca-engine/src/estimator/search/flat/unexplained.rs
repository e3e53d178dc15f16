//! What the solver can say of a row that nothing fits.

use super::astar::AStar;
use super::checker::statements;
use super::{FlatSearch, WORK};
use crate::compiler::Window;
use crate::estimator::conflict::{Concessions, causes_in};
use crate::model::SignalKind;
use crate::solver::Lit;
use crate::{Diagnostic, Row};

impl FlatSearch {
    /// Whether a row fits some modes that each machine, taken alone, could be in.
    pub(super) fn might_fit(&mut self, row: &Row) -> bool {
        let unreachable = self.unreachable();
        self.state.line.checker.allows(&self.plant, row, unreachable.into_iter())
    }

    /// Statements that rule out the modes that the next step cannot have.
    fn unreachable(&self) -> Vec<Lit> {
        let reachable = &self.state.line.layer(self.state.line.next()).reachable;
        let others = (0..self.plant.modes.len()).filter(|&mode| !reachable.has(mode));
        others.map(|mode| !self.plant.literals[mode]).collect()
    }

    /// The sets of a row's readings without which something might fit it.
    pub(super) fn relaxations(&self, row: &Row) -> Concessions {
        let mut problem = self.plant.problem.clone();
        self.unreachable().into_iter().for_each(|lit| problem.require([lit]));
        let signals = &self.plan.model().signals;
        let (commands, readings): (Vec<_>, Vec<_>) = statements(&self.plant, row, 0..signals.len())
            .partition(|&(id, _)| matches!(signals[id].kind, SignalKind::Command { .. }));
        commands.into_iter().for_each(|(_, sent)| problem.require([sent]));
        // Of the smallest sets, those that let the leader stand come first, and the cheapest wins.
        let (leader, _) = self.leader();
        let favoured: Vec<Lit> = leader.iter().map(|mode| self.plant.literals[mode]).collect();
        Concessions::new(problem, &readings, &favoured)
    }

    /// What the cheapest marking breaks, when nothing fits a row's commands.
    pub(super) fn broken(&mut self, row: &Row) -> Vec<Diagnostic> {
        let (step, line) = (self.state.line.next(), &mut self.state.line);
        AStar::new(&self.plant, line, step).carry(1, WORK);
        let arrival = line.layer(step).arrivals.iter().min_by_key(|arrival| arrival.cost);
        let marking = self.plant.marking(arrival.map_or(&self.plant.start.0, |first| &first.modes));
        let state = self.plan.encoding().states.encode(&marking);
        causes_in(self.plan.model(), Window::new(&self.plan, &[(&state, 0.0)], 0), row)
    }
}
