//! A leaf's states and moves, and their weights under a row.
//!
//! A *move* goes from a state to a next state under one valuation of the leaf's edge. Its weight
//! adds up *terms*, which differ in the variables that stay inside the leaf. Terms depend only on
//! the commands and sure readings that the leaf takes from the row, so they are kept. Any other
//! reading just scales them, and may be different on every row.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::super::tuning::{LISTED_INPUTS, MAX_TERMS};
use super::super::valuations::{ANY, ValuationId, Valuations};
use super::super::wires::Wires;
use super::expand::{Expansion, State};
use crate::compiler::tree::{Decomposition, Factor, Leaf, WireId};
use crate::model::{Model, Row, Scoring, SignalId, SignalKind, Value, VariableId};

crate::index! {
    /// One of a leaf's states.
    StateId,
    /// One of a leaf's moves.
    MoveId
}

/// A term that numbers take below this counts as impossible.
const LEAST_TERM: f64 = 1e-200;

/// The state before step 0, whose moves are the start draws.
pub const UNSTARTED: StateId = StateId(0);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Move {
    pub from: StateId,
    pub to: StateId,
    pub valuation: ValuationId,
}

/// The terms under one choice of what the row gives.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Terms {
    /// By state, whether its terms are here.
    expanded: Vec<bool>,
    /// By phase.
    lists: [TermList; 2],
    /// Whether the two phases differ.
    uneven: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct TermList {
    terms: Vec<(MoveId, f64)>,
    /// For each term, the values of the leaf's readings and then of its hazards.
    values: Vec<Value>,
}

/// What a row is weighed for. A state's moves mostly add up to its weight under the row alone, and
/// one pass serves for both. They do not under `consistency`, where each move takes its own best
/// valuation, nor where a step can enter a composite that marks nothing. Such a leaf is *uneven*.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The step to the next marking.
    Stepping,
    /// The marking now. Its moves all stay where they are.
    Present,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Moves {
    pub states: IndexSet<State, FxBuildHasher>,
    pub all: IndexSet<Move, FxBuildHasher>,
    /// By state, the moves from it.
    pub from: Vec<SmallVec<[MoveId; 4]>>,
    /// By move, its weight under the row.
    pub weights: Vec<f64>,
    /// If the leaf is uneven, the weights above are the present's, and these are the step's.
    pub stepping: Option<Vec<f64>>,
    /// The signals whose values it takes from the row when it can.
    given: Vec<SignalId>,
    /// The readings that it produces and discounts. Its terms depend on their cells too.
    discounted: Vec<SignalId>,
    /// The readings that it weighs.
    pub readings: Vec<SignalId>,
    /// The hazards that it decides, each with its gate.
    pub hazards: Vec<(usize, VariableId)>,
    known: IndexMap<SmallVec<[Value; 4]>, Terms, FxBuildHasher>,
    /// Which of the known terms the row calls for, and how many of them `weights` has.
    current: usize,
    weighed: usize,
    /// Under `consistency`, each move over a set of valuations, with one move that it stands for.
    layers: Vec<(MoveId, MoveId)>,
    /// Whether some outcomes have been left out.
    pub truncated: bool,
}

/// All that a leaf needs in order to list its moves.
pub struct Context<'a> {
    pub model: &'a Model,
    pub tree: &'a Decomposition,
    pub leaf: &'a Leaf,
    pub edge: &'a [WireId],
    pub valuations: &'a mut Valuations,
    pub wires: &'a mut Wires,
    /// By wire, `ANY`.
    pub values: &'a mut [Value],
    /// Whether the present is weighed apart from the step.
    pub both_phases: bool,
}

impl Moves {
    /// `signal_of` gives the signal of each variable that has one.
    pub fn new(
        model: &Model,
        tree: &Decomposition,
        leaf: &Leaf,
        signal_of: &[Option<SignalId>],
    ) -> Self {
        let outputs = || leaf.factors.iter().flat_map(|&factor| tree.factors[factor].outputs());
        let given = tree.row_inputs(model, leaf);
        let is_reading =
            |&signal: &SignalId| matches!(model.signals[signal].kind, SignalKind::Reading { .. });
        let produced = outputs().filter_map(|&output| *signal_of.get(output)?);
        let hazards = tree.hazards.iter().copied().enumerate();
        let discounts = leaf.factors.iter().flat_map(|&factor| match &tree.factors[factor] {
            Factor::Mechanism(mechanism) if mechanism.normalised => &mechanism.discounts[..],
            _ => &[],
        });
        let mut moves = Self {
            discounted: discounts.map(|&(signal, _)| signal).collect(),
            readings: produced.chain(given.iter().copied().filter(is_reading)).collect(),
            hazards: hazards.filter(|(_, gate)| outputs().any(|output| output == gate)).collect(),
            given,
            ..Self::default()
        };
        moves.clear();
        moves
    }

    /// The signals whose cells it reads.
    pub fn signals(&self) -> impl Iterator<Item = SignalId> + '_ {
        self.given.iter().chain(&self.readings).copied()
    }

    /// Forgets all states and moves.
    pub fn clear(&mut self) {
        self.states.clear();
        // No location has this number, so no real state is taken for the unstarted one.
        self.states.insert(State::from_elem([usize::MAX].into_iter().collect(), 1));
        self.from = vec![SmallVec::new()];
        self.all.clear();
        self.forget_terms();
    }

    /// Must be called when an input gains a value.
    pub fn forget_terms(&mut self) {
        self.known.clear();
        self.weighed = 0;
    }

    pub fn state(&mut self, state: &State) -> StateId {
        let id = self.states.get_index_of(state).unwrap_or_else(|| {
            self.from.push(SmallVec::new());
            self.states.insert_full(state.clone()).0
        });
        StateId::new(id)
    }

    fn intern(&mut self, step: Move) -> MoveId {
        let (id, new) = self.all.insert_full(step);
        self.from[step.from].extend(new.then_some(MoveId::new(id)));
        MoveId::new(id)
    }

    /// Makes the terms for a new row the current ones.
    pub fn set_row(&mut self, model: &Model, row: &Row) {
        let value = |&signal: &SignalId| match model.signals[signal].kind {
            SignalKind::Command { default } => row.get(signal).unwrap_or(default),
            SignalKind::Reading { noise } => {
                row.get(signal).filter(|_| noise == 0.0).unwrap_or(ANY)
            }
        };
        let cells = self.discounted.iter().map(|&signal| row.cells()[signal]);
        let key: SmallVec<_> = self.given.iter().map(value).chain(cells).collect();
        if self.known.len() > 64
            && self.known.values().map(|t| t.lists[0].terms.len() + 64).sum::<usize>()
                > MAX_TERMS / 64
        {
            self.known.retain(|known, _| *known == key);
        }
        let entry = self.known.entry(key);
        (self.current, self.weighed) = (entry.index(), 0);
        entry.or_default();
    }

    pub fn has_row(&self) -> bool {
        !self.known.is_empty()
    }

    /// Lists a state's terms, unless they are known. Returns false if there are too many.
    #[inline]
    pub fn expand(&mut self, from: StateId, context: &mut Context) -> bool {
        self.known[self.current].expanded.get(from.index()) == Some(&true)
            || self.add_terms(from, context)
    }

    fn add_terms(&mut self, from: StateId, context: &mut Context) -> bool {
        let Context { model, tree, leaf, edge, valuations, wires, values, both_phases } = context;
        let (key, known) = self.known.get_index_mut(self.current).expect("a row has been set");
        let variable = |signal: &SignalId| model.signals[*signal].variable;
        self.given.iter().zip(key).for_each(|(signal, &value)| values[variable(signal)] = value);
        let cells = self.discounted.iter().copied().zip(key[self.given.len()..].iter().copied());
        let discounted: Vec<_> = cells.filter(|&(_, cell)| cell != Row::EMPTY).collect();
        let mut known = std::mem::take(known);
        let columns: SmallVec<[VariableId; 8]> = self
            .readings
            .iter()
            .map(variable)
            .chain(self.hazards.iter().map(|hazard| hazard.1))
            .collect();
        let inputs = leaf.inputs.iter().map(|&wire| tree.size(model, wire)).product::<f64>();
        let spell_out = inputs <= LISTED_INPUTS as f64;
        let mut expansion = Expansion {
            model,
            tree,
            leaf,
            edge,
            spell_out,
            both_phases: *both_phases,
            discounted: &discounted,
            wires,
            values,
            truncated: false,
            uneven: false,
        };
        let state = (from != UNSTARTED).then(|| self.states[from.index()].clone());
        let finished = expansion.run(state.as_ref(), &mut |values, next, weight| {
            let valuation = valuations.even(edge.iter().map(|&wire| values[wire]));
            let (to, phase) =
                next.map_or((from, Phase::Present), |next| (self.state(next), Phase::Stepping));
            let list = &mut known.lists[phase as usize];
            list.terms.push((self.intern(Move { from, to, valuation }), weight));
            list.values.extend(columns.iter().map(|&variable| values[variable]));
            list.terms.len() < MAX_TERMS
        });
        self.truncated |= expansion.truncated;
        known.uneven |= expansion.uneven;
        self.given.iter().for_each(|signal| values[variable(signal)] = ANY);
        known.expanded.resize(self.states.len(), false);
        known.expanded[from] = true;
        self.known[self.current] = known;
        finished
    }

    /// Brings the moves' weights up to date with the row. Before step 0 there is none.
    pub fn weigh(&mut self, row: Option<&Row>, context: &mut Context) {
        let free = |wire: &WireId| context.wires.free.get(wire.index()) == Some(&true);
        let layered = context.edge.iter().any(free);
        let uneven = row.is_some() && (layered || self.known[self.current].uneven);
        if uneven || self.stepping.take().is_some() {
            self.weighed = 0;
        }
        self.add_weights(Phase::Stepping, layered, row, context);
        if uneven {
            let mut stepping = std::mem::take(&mut self.weights);
            self.weighed = 0;
            self.add_weights(Phase::Present, layered, row, context);
            stepping.resize(self.all.len(), 0.0);
            self.stepping = Some(stepping);
        }
    }

    /// Adds the terms that the weights lack.
    fn add_weights(
        &mut self,
        phase: Phase,
        layered: bool,
        row: Option<&Row>,
        context: &mut Context,
    ) {
        let mut weights = std::mem::take(&mut self.weights);
        if self.weighed == 0 {
            weights.clear();
        }
        weights.resize(self.all.len(), 0.0);
        let scoring = context.model.scoring;
        self.each_term(context.model, row, (phase, self.weighed), |id, weight, _| {
            weights[id] = scoring.combine(weights[id], weight);
        });
        (self.weights, self.weighed) =
            (weights, self.known[self.current].lists[phase as usize].terms.len());
        if layered {
            self.layer(context);
        }
    }

    /// By move, its weight in one phase, whatever the wires that it leaves free.
    pub fn weights_in(&self, phase: Phase, model: &Model, row: Option<&Row>) -> Vec<f64> {
        let mut weights = vec![0.0; self.all.len()];
        self.each_term(model, row, (phase, 0), |id, weight, _| {
            weights[id] = model.scoring.combine(weights[id], weight);
        });
        weights
    }

    /// Whether a move has any weight under the row, in either phase.
    #[inline]
    pub fn is_possible(&self, step: u32) -> bool {
        let has = |weights: &Vec<f64>| weights.get(step as usize).is_some_and(|&own| own > 0.0);
        has(&self.weights) || self.stepping.as_ref().is_some_and(has)
    }

    /// Trades an uneven leaf's two sets of weights.
    pub fn swap_phases(&mut self) {
        self.stepping.iter_mut().for_each(|other| std::mem::swap(other, &mut self.weights));
    }

    /// Visits the terms from one on, each with its move, its weight and its hazards' values.
    #[inline]
    fn each_term(
        &self,
        model: &Model,
        row: Option<&Row>,
        (phase, from): (Phase, usize),
        mut visit: impl FnMut(MoveId, f64, &[Value]),
    ) {
        // For each reading, the value read, and the factors for a value that is the same, another
        // one, or any.
        let factors = |&signal: &SignalId| {
            let Some(row) = row.filter(|row| row.weights(signal).is_empty()) else {
                return (ANY, [1.0; 3]);
            };
            let size = model.values(model.signals[signal].variable).len();
            let Some(read) = row.get(signal) else {
                let all = if model.scoring == Scoring::Likelihood { size as f64 } else { 1.0 };
                return (ANY, [1.0, 1.0, all]);
            };
            let same = model.reading_weight(signal, read, read);
            let other = if size > 1 { model.reading_weight(signal, read, ANY) } else { 0.0 };
            let any = (1..size).fold(same, |sum, _| model.scoring.combine(sum, other));
            (read, [same, other, any])
        };
        let factors: SmallVec<[(Value, [f64; 3]); 8]> = self.readings.iter().map(factors).collect();
        let cases = |&signal: &SignalId| row.map_or(&[][..], |row| row.weights(signal));
        let cases: SmallVec<[&[f64]; 8]> = self.readings.iter().map(cases).collect();
        let (known, width) =
            (&self.known[self.current].lists[phase as usize], factors.len() + self.hazards.len());
        for (at, &(id, mut weight)) in known.terms.iter().enumerate().skip(from) {
            let (values, hazards) = known.values[at * width..][..width].split_at(factors.len());
            for ((&value, &(read, [same, other, any])), cases) in
                values.iter().zip(&factors).zip(&cases)
            {
                weight *= if let Some(&case) = cases.get(usize::from(value)) {
                    // Much less would have no digits left once the tables have scaled it.
                    if weight * case > LEAST_TERM { case } else { 0.0 }
                } else if value == ANY {
                    any
                } else if value == read {
                    same
                } else {
                    other
                };
            }
            visit(id, weight, hazards);
        }
    }

    /// Makes moves that differ only in free wires count once, as `consistency` asks. They become one
    /// move over a set of valuations.
    fn layer(&mut self, context: &mut Context) {
        let mut alike = IndexMap::<_, Vec<MoveId>, FxBuildHasher>::default();
        for (id, step) in self.all.iter().enumerate().filter(|&(id, _)| self.weights[id] > 0.0) {
            let values =
                context.valuations.members(step.valuation).flat_map(|one| one.0).zip(context.edge);
            let fixed =
                values.filter(|(_, wire)| context.wires.free.get(wire.index()) != Some(&true));
            let fixed: SmallVec<[Value; 8]> = fixed.map(|(&value, _)| value).collect();
            alike.entry((step.from, step.to, fixed)).or_default().push(MoveId::new(id));
        }
        self.layers.clear();
        for ((from, to, _), group) in alike {
            let mut members = SmallVec::new();
            for &id in &group {
                let weight = std::mem::take(&mut self.weights[id]);
                let own = context.valuations.members(self.all[id.index()].valuation);
                members.extend(own.map(|(values, _)| (values.into(), weight)));
            }
            context.valuations.split(&mut members, |valuation, weight| {
                let id = self.intern(Move { from, to, valuation });
                self.weights.resize(self.all.len(), 0.0);
                self.weights[id] = weight;
                self.layers.extend(group.iter().map(|&member| (id, member)));
            });
        }
    }

    /// By move, the share of its weight in which the leaf's nth hazard is present.
    pub fn hazard_shares(&self, model: &Model, row: &Row, nth: usize) -> Vec<f64> {
        let mut sides = vec![[0.0; 2]; self.all.len()];
        let phase = if self.stepping.is_some() { Phase::Present } else { Phase::Stepping };
        self.each_term(model, Some(row), (phase, 0), |id, weight, hazards| {
            let side = &mut sides[id][usize::from(hazards[nth] == 1)];
            *side = model.scoring.combine(*side, weight);
        });
        let mut layered = FxHashMap::<MoveId, [f64; 2]>::default();
        for &(layer, member) in &self.layers {
            let best = layered.entry(layer).or_default();
            *best = [0, 1].map(|side| best[side].max(sides[member][side]));
        }
        layered.into_iter().for_each(|(layer, best)| sides[layer] = best);
        sides
            .iter()
            .map(|[absent, present]| present / (absent + present + f64::MIN_POSITIVE))
            .collect()
    }
}
