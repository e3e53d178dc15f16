//! Simulates a state under 64 rows at once, a row to each bit of a word.
//!
//! Wires are ordered as the mechanisms produce them, and a clause belongs to its last wire, which
//! it may force. Each row keeps a value for every wire, and `broken` always says in which rows a
//! wire's clauses fail under those values. A row with nothing broken fits the state. One with
//! something broken may still fit, since a faulty part's output is only guessed: the solver decides.
//! A change spreads only as far as values change, so a state like the last costs next to nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::solver::{Lit, Solution};
use crate::{Plan, Row};

/// One step's clauses, by the wire that they belong to.
#[derive(Serialize, Deserialize)]
pub(super) struct Netlist {
    /// Each wire's atom. The first wire is the constant, and has the clauses on the state alone.
    atoms: Vec<usize>,
    /// By wire, the value that each clause forces once its other literals are false.
    clauses: Vec<Vec<(bool, SmallVec<[Lit; 4]>)>>,
    /// By atom, the wires whose clauses have it.
    readers: Vec<SmallVec<[u32; 4]>>,
}

/// Up to 64 rows under one state.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Simulator {
    netlist: Arc<Netlist>,
    rows: Vec<Row>,
    /// By atom, the rows that give its value.
    given: Vec<u64>,
    valuation: Valuation,
    /// The wires to work out again, as a set of bits.
    stale: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Valuation {
    state: Vec<u16>,
    /// The state variables that have a fault, latest last.
    faulty: Vec<usize>,
    /// By atom.
    values: Vec<u64>,
    /// By wire.
    broken: Vec<u64>,
}

impl Netlist {
    /// Nothing unless all the model's variables have two values, and no clause needs a helper.
    pub fn of(plan: &Plan) -> Option<Arc<Self>> {
        let template = &plan.encoding().row;
        if !template.is_plain() || template.values.iter().any(|value| value.values().len() != 2) {
            return None;
        }
        let order = &plan.encoding().order;
        let atoms = order.iter().map(|&variable| template.values[variable].is(1).atom());
        let atoms: Vec<usize> = [0].into_iter().chain(atoms).collect();
        let mut wires = vec![0; template.problem.atoms()];
        atoms.iter().zip(0u32..).for_each(|(&atom, wire)| wires[atom] = wire);

        let mut clauses = vec![Vec::new(); atoms.len()];
        let mut readers = vec![SmallVec::<[u32; 4]>::new(); wires.len()];
        for (clause, _) in template.problem.clauses() {
            let last = clause.iter().copied().filter(|lit| wires[lit.atom()] > 0);
            let last = last.max_by_key(|lit| wires[lit.atom()]).unwrap_or(Lit::FALSE);
            if clause.contains(&!last) {
                continue;
            }
            let wire = wires[last.atom()];
            let others = clause.iter().copied().filter(|&lit| lit != last).collect();
            clauses[wire as usize].push((last.is_positive(), others));
            for atom in clause.iter().map(|lit| lit.atom()) {
                if readers[atom].last() != Some(&wire) {
                    readers[atom].push(wire);
                }
            }
        }
        Some(Arc::new(Self { atoms, clauses, readers }))
    }
}

impl Simulator {
    pub fn new(netlist: Arc<Netlist>) -> Self {
        let (atoms, wires) = (netlist.readers.len(), netlist.atoms.len());
        let (mut values, mut given) = (vec![0; atoms], vec![0; atoms]);
        (values[0], given[0]) = (!0, !0);
        let (rows, state, faulty) = Default::default();
        let valuation = Valuation { state, faulty, values, broken: vec![0; wires] };
        Self { netlist, rows, given, valuation, stale: vec![0; wires.div_ceil(64)] }
    }

    pub fn netlist(&self) -> Arc<Netlist> {
        self.netlist.clone()
    }

    /// What [`Simulator::restore`] goes back to, while the rows stay the same.
    pub fn checkpoint(&mut self) -> Valuation {
        self.settle();
        self.valuation.clone()
    }

    pub fn restore(&mut self, valuation: Valuation) {
        self.valuation = valuation;
    }

    /// Puts a row in a lane, which is at most the first free one. `cells` is what the row says.
    pub fn load(&mut self, lane: usize, row: &Row, cells: impl FnOnce() -> Vec<Lit>) {
        match self.rows.get_mut(lane) {
            Some(old) if old == row => return,
            Some(old) => old.clone_from(row),
            None => self.rows.push(row.clone()),
        }
        self.given[1..].iter_mut().for_each(|given| *given &= !(1 << lane));
        for lit in cells() {
            self.given[lit.atom()] |= 1 << lane;
            put(&mut self.valuation.values[lit.atom()], lane, lit.is_positive());
        }
        (0..self.netlist.atoms.len()).for_each(|wire| self.stale[wire / 64] |= 1 << (wire % 64));
    }

    /// Takes a lane's values from a solution under the present state.
    pub fn store(&mut self, plan: &Plan, lane: usize, solution: &Solution) {
        let Valuation { values, broken, .. } = &mut self.valuation;
        for wire in plan.encoding().row.values.iter().map(|variable| variable.is(1)) {
            put(&mut values[wire.atom()], lane, solution.holds(wire));
        }
        broken.iter_mut().for_each(|broken| *broken &= !(1 << lane));
    }

    /// Moves to a state, and gives those of some lanes that it could not make fit.
    pub fn simulate(&mut self, plan: &Plan, state: &[u16], lanes: u64) -> u64 {
        self.enter(plan, state);
        let mut broken = self.settle() & lanes;
        for at in self.valuation.faulty.clone().into_iter().rev() {
            if broken != 0 {
                broken = self.guess_again(plan, at, broken) & lanes;
            }
        }
        broken
    }

    /// Whether the lanes, which fit, still do in a state where `new` has taken over a fault from
    /// `old`, with no change to what `old` puts out. It leaves everything as it was.
    pub fn stands_in(
        &mut self,
        plan: &Plan,
        state: &[u16],
        [old, new]: [usize; 2],
        lanes: u64,
    ) -> bool {
        let (before, outputs) = (self.valuation.clone(), self.outputs(plan, old));
        let held = outputs.iter().map(|&atom| std::mem::replace(&mut self.given[atom], !0));
        let held: Vec<u64> = held.collect();
        self.enter(plan, state);
        let broken = self.settle() & lanes;
        let broken = self.guess_again(plan, new, broken) & lanes;
        outputs.into_iter().zip(held).for_each(|(atom, given)| self.given[atom] = given);
        self.valuation = before;
        broken == 0
    }

    fn enter(&mut self, plan: &Plan, state: &[u16]) {
        let encoding = plan.encoding();
        let mut known = std::mem::take(&mut self.valuation.state);
        known.resize(state.len(), u16::MAX);
        for (at, (_, &now)) in known.iter().zip(state).enumerate().filter(|(_, (a, b))| a != b) {
            let variable = encoding.row.now[at];
            for (value, lit) in variable.values().map(|value| (value, variable.is(value))) {
                let is_true = (value == usize::from(now)) == lit.is_positive();
                self.set(lit.atom(), if is_true { !0 } else { 0 });
            }
            self.valuation.faulty.retain(|&other| other != at);
            let is_faulty = !encoding.states.variables[at].faults[usize::from(now)].is_empty();
            self.valuation.faulty.extend(is_faulty.then_some(at));
        }
        known.copy_from_slice(state);
        self.valuation.state = known;
    }

    /// The atoms of the wires whose clauses read a state variable.
    fn outputs(&self, plan: &Plan, at: usize) -> SmallVec<[usize; 2]> {
        let variable = plan.encoding().row.now[at];
        let readers = variable.values().flat_map(|v| &self.netlist.readers[variable.is(v).atom()]);
        let mut atoms: SmallVec<_> = readers.map(|&w| self.netlist.atoms[w as usize]).collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    /// Flips a faulty part's outputs in some broken lanes, where that mends some wire and breaks
    /// none. Gives the lanes that are broken then.
    fn guess_again(&mut self, plan: &Plan, at: usize, mut lanes: u64) -> u64 {
        let (before, mut broken) = (self.valuation.broken.clone(), 0);
        for _ in ["flip", "flip back"] {
            for atom in self.outputs(plan, at) {
                self.set(atom, self.valuation.values[atom] ^ (lanes & !self.given[atom]));
            }
            broken = self.settle();
            let wires = before.iter().zip(&self.valuation.broken);
            let [mended, marred] =
                wires.fold([0; 2], |[a, b], (old, new)| [a | old & !new, b | new & !old]);
            lanes &= marred | !mended;
            if lanes == 0 {
                break;
            }
        }
        broken
    }

    fn set(&mut self, atom: usize, value: u64) {
        if std::mem::replace(&mut self.valuation.values[atom], value) != value {
            let readers = self.netlist.readers[atom].iter();
            readers.for_each(|&wire| self.stale[wire as usize / 64] |= 1 << (wire % 64));
        }
    }

    /// Works out the stale wires in order, and gives the lanes in which something is broken.
    fn settle(&mut self) -> u64 {
        for word in 0..self.stale.len() {
            while self.stale[word] != 0 {
                let bit = self.stale[word].trailing_zeros() as usize;
                let (wire, values) = (64 * word + bit, &self.valuation.values);
                let mut forced = [0; 2];
                for (value, others) in &self.netlist.clauses[wire] {
                    let fails = |lit: &Lit| {
                        values[lit.atom()] ^ u64::from(lit.is_positive()).wrapping_neg()
                    };
                    forced[usize::from(*value)] |= others.iter().fold(!0, |all, l| all & fails(l));
                }
                let atom = self.netlist.atoms[wire];
                let (old, given) = (values[atom], self.given[atom]);
                let new = old & given | (old | forced[1]) & !forced[0] & !given;
                self.valuation.broken[wire] = forced[1] & !new | forced[0] & new;
                self.set(atom, new);
                self.stale[word] &= !(1 << bit);
            }
        }
        self.valuation.broken.iter().fold(0, |any, broken| any | broken)
    }
}

fn put(word: &mut u64, lane: usize, truth: bool) {
    *word = *word & !(1 << lane) | u64::from(truth) << lane;
}
