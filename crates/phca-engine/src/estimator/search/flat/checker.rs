//! Whether some facts fit one row. Each answer of the solver settles many later questions.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::obstacle::Obstacle;
use crate::Row;
use crate::compiler::flat::{Fact, Facts, Plant};
use crate::model::{SignalId, Value};
use crate::solver::{Lit, Sat, Solution};

/// A row that the checker knows, by its index.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Slot(usize);

/// The most conflicts that outlive [`Checker::keep_only`].
const KEPT_CONFLICTS: usize = 2048;
/// The most witnesses kept for one row.
const KEPT_WITNESSES: usize = 256;

#[derive(Clone, Serialize, Deserialize)]
pub struct Checker {
    sat: Sat,
    rows: IndexMap<Row, Findings, FxBuildHasher>,
    /// By the cells of the steering signals.
    steerings: IndexMap<Vec<Value>, Arc<Steering>, FxBuildHasher>,
    conflicts: Vec<Conflict>,
    /// How often the solver has been called.
    pub calls: u64,
}

/// Facts that cannot all be true, in any row that has certain cells.
#[derive(Clone, Serialize, Deserialize)]
struct Conflict {
    facts: Facts,
    cells: Vec<(SignalId, Value)>,
    obstacle: Arc<Obstacle>,
}

/// What is known about a row.
#[derive(Clone, Serialize, Deserialize)]
struct Findings {
    steering: Arc<Steering>,
    /// For each, one valuation fits the row and any choice of one mode a machine from the set.
    witnesses: Vec<Facts>,
    /// Those among the first `sifted` that apply to the row, smallest first.
    conflicts: Vec<u32>,
    sifted: usize,
}

/// What the commands in a row allow.
#[derive(Serialize, Deserialize)]
pub struct Steering {
    /// The exits that may be open.
    pub exits: Facts,
    /// The machines with such an exit that does not stay.
    pub moving: Vec<usize>,
}

impl Checker {
    pub fn new(plant: &Plant) -> Self {
        let (rows, steerings, conflicts) = Default::default();
        Self { sat: Sat::of(&plant.problem), rows, steerings, conflicts, calls: 0 }
    }

    /// The slot of a row in which every command has a value.
    pub fn slot(&mut self, plant: &Plant, row: &Row) -> Slot {
        if let Some(slot) = self.rows.get_index_of(row) {
            return Slot(slot);
        }
        let cells = plant.steering.iter().map(|&signal| row.cells()[signal]).collect();
        let steering =
            self.steerings.entry(cells).or_insert_with(|| steer(&mut self.sat, plant, row));
        let (witnesses, conflicts) = Default::default();
        let findings = Findings { steering: steering.clone(), witnesses, conflicts, sifted: 0 };
        Slot(self.rows.insert_full(row.clone(), findings).0)
    }

    pub fn row(&self, slot: Slot) -> &Row {
        self.rows.get_index(slot.0).expect("a slot is an index").0
    }

    pub fn steering(&self, slot: Slot) -> &Arc<Steering> {
        &self.rows[slot.0].steering
    }

    pub fn size(&self) -> usize {
        self.rows.len().max(self.conflicts.len() / 2)
    }

    /// Forgets every row but these, whose slots change.
    pub fn keep_only<'a>(&mut self, slots: impl Iterator<Item = &'a mut Slot>) {
        let old = std::mem::take(&mut self.rows);
        for slot in slots {
            let (row, findings) = old.get_index(slot.0).expect("a slot is an index");
            let entry = self.rows.entry(row.clone());
            *slot = Slot(entry.index());
            entry.or_insert_with(|| findings.clone());
        }
        self.steerings.clear();
        if self.conflicts.len() > KEPT_CONFLICTS {
            self.conflicts.clear();
            self.rows.values_mut().for_each(|row| (row.conflicts, row.sifted) = (Vec::new(), 0));
        }
    }

    /// Whether the row's cells and these statements can all be true.
    pub fn allows(&mut self, plant: &Plant, row: &Row, others: impl Iterator<Item = Lit>) -> bool {
        let cells = statements(plant, row, 0..plant.signals.len());
        self.sat.allows(&cells.map(|(_, lit)| lit).chain(others).collect::<Vec<_>>())
    }

    /// Nothing if the facts fit the row, else the modes among some that do not.
    pub fn check(&mut self, plant: &Plant, slot: Slot, facts: &Facts) -> Option<&Arc<Obstacle>> {
        let (row, findings) = self.rows.get_index_mut(slot.0).expect("a slot is an index");
        if findings.witnesses.iter().any(|witness| facts.is_within(witness)) {
            return None;
        }
        for (index, conflict) in self.conflicts.iter().enumerate().skip(findings.sifted) {
            if conflict.cells.iter().all(|&(signal, value)| row.cells()[signal] == value) {
                let size = |at: u32| self.conflicts[at as usize].obstacle.machines.len();
                let place =
                    findings.conflicts.partition_point(|&at| size(at) <= size(index as u32));
                findings.conflicts.insert(place, index as u32);
            }
        }
        findings.sifted = self.conflicts.len();
        let mut known = findings.conflicts.iter().map(|&index| index as usize);
        if let Some(index) = known.find(|&index| self.conflicts[index].facts.is_within(facts)) {
            return Some(&self.conflicts[index].obstacle);
        }
        self.calls += 1;
        let cells = || statements(plant, row, 0..plant.signals.len());
        let mut assumed = Vec::with_capacity(plant.signals.len() + 2 * plant.machines.len());
        assumed.extend(cells().map(|(_, lit)| lit));
        assumed.extend(facts.iter().map(|fact| plant.literals[fact]));
        if self.sat.allows(&assumed) {
            findings.witnesses.truncate(KEPT_WITNESSES - 1);
            findings.witnesses.insert(0, witness(plant, facts, self.sat.solution()));
            return None;
        }
        let mut core = self.sat.core().to_vec();
        // Each statement is blamed once, and on the row where that will do.
        let mut blamed =
            |lit: Lit| core.iter().position(|&c| c == lit).map(|at| core.swap_remove(at)).is_some();
        let cells = cells().filter(|&(_, lit)| blamed(lit));
        let cells = cells.map(|(signal, _)| (signal, row.cells()[signal])).collect();
        let facts = plant.facts(facts.iter().filter(|&fact| blamed(plant.literals[fact])));
        let obstacle = Arc::new(Obstacle::of(plant, &facts));
        self.conflicts.push(Conflict { facts, cells, obstacle });
        self.conflicts.last().map(|conflict| &conflict.obstacle)
    }
}

/// What a row says of some signals.
pub fn statements(
    plant: &Plant,
    row: &Row,
    signals: impl Iterator<Item = SignalId>,
) -> impl Iterator<Item = (SignalId, Lit)> {
    signals.filter_map(|signal| {
        Some((signal, plant.signals[signal].is(usize::from(row.get(signal)?))))
    })
}

/// Every mode and exit that would fit the valuation that `facts` do.
fn witness(plant: &Plant, facts: &Facts, solution: &Solution) -> Facts {
    let holds = |lit: &Lit| solution.holds(*lit);
    let fits = |&fact: &Fact| match plant.modes.get(fact) {
        None => holds(&plant.literals[fact]),
        Some(_) if facts.has(fact) => true,
        Some(mode) if plant.machines[mode.machine].is_read => false,
        Some(mode) => mode.clauses.clone().all(|index| {
            let excuse = !plant.literals[fact];
            plant.problem.clause(index).0.iter().any(|lit| *lit != excuse && holds(lit))
        }),
    };
    plant.facts((0..plant.literals.len()).filter(fits))
}

fn steer(sat: &mut Sat, plant: &Plant, row: &Row) -> Arc<Steering> {
    let cells = statements(plant, row, plant.steering.iter().copied());
    let mut assumed: Vec<Lit> = cells.map(|(_, lit)| lit).collect();
    let all = plant.modes.len()..plant.literals.len();
    let mut exits = plant.facts([]);
    let is_possible = sat.allows(&assumed);
    let unsettled =
        all.clone().filter(|&exit| is_possible && !sat.is_implied(!plant.literals[exit]));
    for exit in unsettled.collect::<Vec<_>>() {
        assumed.push(plant.literals[exit]);
        if !exits.has(exit) && sat.allows(&assumed) {
            let open = all.clone().filter(|&other| sat.solution().holds(plant.literals[other]));
            open.for_each(|other| exits.add(other));
        }
        assumed.pop();
    }
    let moves = |exit: Fact| exits.has(exit) && plant.exit(exit).to.is_some();
    let moving = (0..plant.machines.len()).filter(|&m| plant.machines[m].exits.clone().any(moves));
    Arc::new(Steering { moving: moving.collect(), exits })
}
