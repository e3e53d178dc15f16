//! The leader's whole ambiguity group, counted without being listed.

use super::WindowSearch;
use super::checker::Checker;
use super::memory::{Found, OriginId};
use super::session;
use crate::compiler::Window;
use crate::estimator::ties::Group;
use crate::model::{LocationId, SignalKind};
use crate::solver::{Lit, Optima, Work};
use crate::{DEFAULT_BEST, Row};

/// The most clauses in a problem whose group is sought by splitting it.
const LARGEST: usize = 1 << 20;
/// With more faults than this in one row, their cones have too many combinations to go through.
const FEW_FAULTS: usize = 2;
/// The most work that is spent on them there.
const TRIAL: u64 = 300;

impl WindowSearch {
    /// The sets of faults that tie with the leader, as far as the work goes. Splitting the problem
    /// is slow where it has many rows, so there it is left out unless the caller is `thorough`.
    pub(super) fn group(&mut self, thorough: bool, work: &mut Work) -> Option<Group> {
        if self.is_summed() || !self.memory.proven {
            return None;
        }
        let mut checker = self.memory.checker.take();
        let faults = self.memory.favoured.as_ref().map_or(0, Vec::len);
        let is_single = self.memory.entries.len() == 1;
        let loan = if is_single { TRIAL } else { work.left() / 2 };
        let by_cones = |loan: &mut Work| self.ties_by_cones(&mut checker, usize::MAX, loan);
        let is_hopeful = !is_single || faults <= FEW_FAULTS;
        let mut optima = is_hopeful.then(|| work.lend(loan, by_cones)).flatten();
        if optima.as_ref().is_none_or(|optima| (thorough || is_single) && !optima.complete) {
            let split = self.ties_by_splitting(work);
            optima =
                split.filter(|split| split.complete || is_single || optima.is_none()).or(optima);
        }
        let counted = |optima| Group::new(optima, session::faults(&self.plan).collect());
        let mut group = optima.map(counted);
        // However little is spent on counting, the ties that a report lists must be found.
        let listed = self.options.best.unwrap_or(DEFAULT_BEST);
        if group.as_ref().is_none_or(|group| !group.optima.complete && group.size() < listed) {
            let work = &mut Work::new(self.options.max_work.unwrap_or(super::DEFAULT_WORK));
            group = self.ties_by_cones(&mut checker, listed, work).map(counted).or(group);
        }
        self.memory.checker = checker;
        group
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
        let determined = self.is_plain()
            && matches!(&entries[..], [only] if self.is_filled(&only.row))
            && plan.encoding().row.is_plain()
            && plan.encoding().dominance(plan).determined;
        // Cones meet only at their outputs.
        let dominance = plan.encoding().dominance(plan);
        let mut tops: Vec<_> =
            dominance.switches.iter().map(|it| it.as_ref().map(|it| it.mechanism)).collect();
        dominance.settled().for_each(|(at, _)| tops[at] = None);
        let outputs = tops.into_iter().flatten().flat_map(|at| &plan.mechanisms()[at].outputs);
        let mut cuts: Vec<Lit> =
            outputs.filter(|_| determined).map(|&at| window.values[at].is(1)).collect();
        cuts.sort_unstable();
        Optima::of(window.problem, &marked, &cuts, determined, work)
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
