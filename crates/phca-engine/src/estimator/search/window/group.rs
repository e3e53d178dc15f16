//! The leader's whole ambiguity group, counted without being listed.

use super::WindowSearch;
use super::checker::Checker;
use super::memory::{Found, OriginId};
use super::session;
use super::survey::Surveyed;
use crate::Row;
use crate::compiler::Window;
use crate::estimator::budget::Budget;
use crate::estimator::search::Purpose;
use crate::estimator::ties::Group;
use crate::model::{LocationId, SignalKind};
use crate::solver::{Lit, Optima, Outline, Work};

/// The most clauses in a problem whose group is sought by splitting it.
const LARGEST: usize = 1 << 20;
/// The work of counting: for `within`, and for one row.
const COUNTING: [u64; 2] = [400_000, 100_000];
/// Otherwise, that work, and the most that it may come to times the clauses of a row.
const GLANCE: (u64, u64) = (2_000, 1_200_000);

impl WindowSearch {
    /// The sets of faults that tie with the leader: counted as far as the work goes, then surveyed.
    /// Splitting the problem is slow where it has many rows, so there the cones are tried first.
    pub(super) fn group(
        &mut self,
        surveyed: &mut Option<Surveyed>,
        budget: &mut Budget,
    ) -> Option<Group> {
        if self.is_summed() || !self.memory.proven {
            return None;
        }
        let is_asked = self.options.within.is_some();
        // One row is quick to count, however many faults it needs.
        let is_single = self.memory.entries.len() == 1;
        let is_needed = is_asked || self.is_plain() && is_single;
        let usual = if is_needed { COUNTING[usize::from(!is_asked)] } else { self.glance() };
        let mut work = Work::new(budget.left().unwrap_or(usual));
        let mut checker = self.memory.checker.take();
        let loan = if is_asked { work.left() / 2 } else { work.left() };
        let by_cones = |loan: &mut Work| self.ties_by_cones(&mut checker, loan);
        let mut optima = (!is_single).then(|| work.lend(loan, by_cones)).flatten();
        if optima.as_ref().is_none_or(|optima| is_asked && !optima.complete) {
            let split = self.ties_by_splitting(&mut work);
            optima = split.filter(|split| split.complete || optima.is_none()).or(optima);
        }
        budget.leave(work.left());
        self.memory.checker = checker;
        let faults: Vec<_> = session::faults(&self.plan).collect();
        let group = optima.map(|optima| Group::new(optima, faults.clone()));
        if group.as_ref().is_some_and(|group| group.optima.complete) {
            return group;
        }
        budget.cut_short_if(group.is_some() && is_asked);
        if !self.is_plain() {
            return group;
        }
        let surveyed = surveyed.get_or_insert_with(|| self.survey(group.as_ref()));
        Some(Group::surveyed(group, faults, std::mem::take(&mut surveyed.ties)))
    }

    /// A little work for the solver, less in a large model and more for `belief`.
    pub(super) fn glance(&self) -> u64 {
        let times = if self.purpose == Purpose::Belief { 10 } else { 1 };
        times * GLANCE.0.min(GLANCE.1 / self.plan.encoding().row.problem.size().max(1) as u64)
    }

    fn ties_by_splitting(&self, work: &mut Work) -> Option<Optima> {
        let (plan, entries) = (&self.plan, &self.memory.entries);
        if entries.len() * plan.encoding().row.problem.size() > LARGEST {
            return None;
        }
        let mut window = match self.is_plain() {
            true => Window::of_cones(plan),
            false => session::window(self, usize::MAX),
        };
        let unwritten = entries.iter().filter(|_| self.is_plain());
        unwritten.for_each(|entry| window.add_row(&entry.row, entry.times as f64));
        let marked = session::faults(plan).map(|id| window.marked(window.last(), id));
        let marked: Vec<Lit> = marked.collect();
        let outline = self.outline(&window);
        Optima::of(window.problem, &marked, outline, work)
    }

    /// Cones meet only at their outputs. Where a tie fixes those, they can be worked out first, with
    /// each cone's fault at its top.
    fn outline(&self, window: &Window) -> Outline {
        let (plan, dominance) = (&self.plan, self.plan.encoding().dominance(&self.plan));
        let is_uniform = self.is_monotone() && dominance.price().is_some();
        let mut outline = Outline { is_uniform, ..Outline::default() };
        if self.is_plain()
            && matches!(&self.memory.entries[..], [only] if self.is_filled(&only.row))
            && plan.encoding().row.is_plain()
            && dominance.determined
        {
            let mut tops: Vec<_> = dominance.switches.iter().map(Option::as_ref).collect();
            for (at, usual) in dominance.settled() {
                tops[at] = None;
                outline.shortcuts.push(window.states[0][at].is(usual));
            }
            let outputs =
                tops.iter().flatten().flat_map(|it| &plan.mechanisms()[it.mechanism].outputs);
            outline.cuts.extend(outputs.map(|&at| window.values[at].is(1)));
            outline.cuts.sort_unstable();
            let soft = window.problem.clauses().filter(|(_, cost)| cost.is_finite());
            outline.cuts.extend(soft.flat_map(|(clause, _)| clause));
        }
        outline
    }

    /// The trajectories that have some of a group's sets, where the model [`Self::is_plain`].
    pub(super) fn members(
        &self,
        checker: &mut Option<Checker>,
        group: &Group,
        sets: Vec<Vec<usize>>,
    ) -> Vec<Found> {
        let (states, leader) = (&self.plan.encoding().states, &self.memory.found[0]);
        let leading = states.faults(leader.now());
        let member = |labels: Vec<usize>| {
            let faults: Vec<LocationId> = labels.iter().map(|&label| group.faults[label]).collect();
            let mut state = leader.now().to_vec();
            for at in faults.iter().chain(&leading).flat_map(|&fault| states.marking(fault)) {
                let own = faults.iter().filter(|&&fault| states.marking(fault).any(|it| it == at));
                let mut values = states.variables[at].faults.iter();
                let value = values.position(|marked| marked.iter().eq(own.clone()));
                state[at] = value.unwrap_or_default() as u16;
            }
            self.found_in(checker, state, leader.cost)
        };
        sets.into_iter().map(member).collect()
    }

    /// The trajectory that stays in a state, where the model [`Self::is_plain`].
    pub(super) fn found_in(
        &self,
        checker: &mut Option<Checker>,
        state: Vec<u16>,
        cost: f64,
    ) -> Found {
        let plan = &self.plan;
        let mut faults = plan.encoding().states.faults(&state).into_iter().peekable();
        let key = session::faults(plan).map(|fault| faults.next_if_eq(&fault).is_some()).collect();
        let values = session::last_values(self, checker, &state);
        Found { states: vec![state], key, values, cost, origin: OriginId(0) }
    }

    /// Whether a set of faults says all about a trajectory.
    pub(super) fn is_plain(&self) -> bool {
        let reads_values = !self.plan.model().hazards.is_empty();
        !self.has_stages
            && self.faults_tell
            && self.memory.origins.is_empty()
            && (self.is_hard || !reads_values)
    }

    fn is_filled(&self, row: &Row) -> bool {
        let is_command = |kind| matches!(kind, SignalKind::Command { .. });
        let mut signals = self.plan.model().signals.iter().enumerate();
        signals.all(|(id, signal)| row.get(id).is_some() || is_command(signal.kind))
    }
}
