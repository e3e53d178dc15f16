//! Checks a state against rows that are not written into the problem.

use serde::{Deserialize, Serialize};

use super::memory::Entry;
use super::simulator::{Netlist, Simulator};
use crate::compiler::cost_of;
use crate::model::{SignalKind, Value};
use crate::solver::{Lit, Sat};
use crate::{Plan, Row};

/// The most conflicts that are tried before a state is simulated.
const KEPT_CONFLICTS: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checker {
    /// One step's constraints, the soft ones made hard.
    sat: Sat,
    /// One for each 64 rows, or none if the model is no circuit.
    simulators: Vec<Simulator>,
    /// Those met since the rows were loaded, the latest to apply first.
    #[serde(skip)]
    conflicts: Vec<Conflict>,
    /// How often the solver has been called.
    pub calls: u64,
}

/// Values of state variables that cannot all go with a row.
#[derive(Clone)]
pub(super) struct Conflict {
    /// Its index in the window.
    pub row: usize,
    pub values: Vec<(usize, u16)>,
}

impl Checker {
    pub fn new(plan: &Plan) -> Self {
        let problem = &plan.encoding().row.problem;
        let mut sat = Sat::of(problem);
        let soft = problem.clauses().filter(|(_, cost)| cost.is_finite());
        soft.for_each(|(clause, _)| sat.require(clause.iter().copied()));
        Self { sat, simulators: Vec::new(), conflicts: Vec::new(), calls: 0 }
    }

    /// Whether a row costs, in this state, no more than [`least_cost`].
    pub fn fits(&mut self, plan: &Plan, state: &[u16], row: &Row) -> bool {
        let mut assumed = cells(plan, row);
        let now = plan.encoding().row.now.iter().zip(state);
        assumed.extend(now.map(|(now, &value)| now.is(value.into())));
        self.calls += 1;
        self.sat.allows(&assumed)
    }

    /// The variables under the last row that fitted.
    pub fn values(&self, plan: &Plan) -> Vec<Value> {
        let variables = plan.encoding().row.values.iter();
        variables.map(|&variable| self.sat.solution().value(variable) as Value).collect()
    }

    /// Gets ready for questions about these rows, and says whether it can simulate them.
    pub(super) fn load(&mut self, plan: &Plan, entries: &[Entry]) -> bool {
        self.conflicts.clear();
        let first = self.simulators.first().map(Simulator::netlist);
        let Some(netlist) = first.or_else(|| Netlist::of(plan)) else { return false };
        self.simulators.resize_with(entries.len().div_ceil(64), || Simulator::new(netlist.clone()));
        for (index, Entry { row, .. }) in entries.iter().enumerate() {
            self.simulators[index / 64].load(index % 64, row, || cells(plan, row));
        }
        true
    }

    /// Why a state does not fit one of the loaded rows that are `wanted`, unless it fits them all.
    pub(super) fn refute(
        &mut self,
        plan: &Plan,
        state: &[u16],
        entries: &[Entry],
        wanted: impl Fn(usize) -> bool,
    ) -> Option<&Conflict> {
        let applies = |Conflict { row, values }: &Conflict| {
            wanted(*row) && values.iter().all(|&(at, value)| state[at] == value)
        };
        if let Some(at) = self.conflicts.iter().position(applies) {
            self.conflicts[..=at].rotate_right(1);
            return self.conflicts.first();
        }
        self.refute_afresh(plan, state, entries, wanted)
    }

    /// The same, for a caller who knows that no conflict met so far applies.
    pub(super) fn refute_afresh(
        &mut self,
        plan: &Plan,
        state: &[u16],
        entries: &[Entry],
        wanted: impl Fn(usize) -> bool,
    ) -> Option<&Conflict> {
        for (word, rows) in entries.chunks(64).enumerate() {
            let lanes = (0..rows.len()).filter(|lane| wanted(64 * word + lane));
            let mut doubted = lanes.fold(0u64, |lanes, lane| lanes | 1 << lane);
            let before = self.simulators.get_mut(word).filter(|_| doubted != 0).map(|simulator| {
                let before = simulator.checkpoint();
                doubted = simulator.simulate(plan, state, doubted);
                before
            });
            for lane in (0..rows.len()).rev().filter(|lane| doubted >> lane & 1 == 1) {
                if !self.fits(plan, state, &rows[lane].row) {
                    // The guesses that suited the last state to fit are the better start.
                    before.into_iter().for_each(|old| self.simulators[word].restore(old));
                    return self.note_conflict(plan, state, 64 * word + lane);
                } else if let Some(simulator) = self.simulators.get_mut(word) {
                    simulator.store(plan, lane, self.sat.solution());
                }
            }
        }
        None
    }

    /// After all `rows` have fitted, [`Simulator::stands_in`] for them all.
    pub(super) fn stands_in(
        &mut self,
        plan: &Plan,
        state: &[u16],
        pair: [usize; 2],
        rows: usize,
    ) -> bool {
        self.simulators.iter_mut().enumerate().all(|(word, simulator)| {
            simulator.stands_in(plan, state, pair, !0 >> (64 * word + 64).saturating_sub(rows))
        })
    }

    fn note_conflict(&mut self, plan: &Plan, state: &[u16], row: usize) -> Option<&Conflict> {
        let template = &plan.encoding().row;
        let mut blamed = vec![false; template.problem.atoms()];
        self.sat.core().iter().for_each(|lit| blamed[lit.atom()] = true);
        let is_blamed =
            |&(at, value): &(usize, u16)| blamed[template.now[at].is(value.into()).atom()];
        let values = state.iter().copied().enumerate().filter(is_blamed).collect();
        self.conflicts.truncate(KEPT_CONFLICTS - 1);
        self.conflicts.insert(0, Conflict { row, values });
        self.conflicts.first()
    }
}

/// What a row says when it costs the least that it can.
fn cells(plan: &Plan, row: &Row) -> Vec<Lit> {
    let template = &plan.encoding().row;
    let cell = |(id, signal): (usize, &crate::model::Signal)| {
        let variable = template.values[signal.variable];
        Some(match signal.kind {
            SignalKind::Command { default } => variable.is(row.get(id).unwrap_or(default).into()),
            SignalKind::Reading { .. } => {
                variable.is(row.get(id)?.into()).when(likeliest(plan, id).0)
            }
        })
    };
    plan.model().signals.iter().enumerate().filter_map(cell).collect()
}

/// The least that a row can cost in any state.
pub(super) fn least_cost(plan: &Plan, row: &Row) -> f64 {
    let read = (0..row.cells().len()).filter(|&signal| row.get(signal).is_some());
    let doubtful = read.map(|id| likeliest(plan, id).1).filter(|&weight| weight < 1.0);
    plan.encoding().row.problem.constant + doubtful.map(cost_of).sum::<f64>()
}

/// Whether the value read is a signal's likeliest, and what the likeliest weighs.
fn likeliest(plan: &Plan, signal: usize) -> (bool, f64) {
    let model = plan.model();
    let [right, wrong] = [0, 1].map(|actual| model.reading_weight(signal, 0, actual));
    let trusted = right >= wrong || model.values(model.signals[signal].variable).len() < 2;
    (trusted, if trusted { right } else { wrong })
}
