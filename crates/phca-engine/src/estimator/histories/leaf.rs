//! A leaf: the ways on from each of its states under a row, and the products that they make.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::list::Builder;
use super::sums::{self, Member, Members, SUMMED};
use super::table::{EntryId, Table};
use super::tuning::MOST_SPELLED;
use crate::compiler::tree::{Wire, WireId};
use crate::estimator::snapshot;
use crate::estimator::tree::{
    ANY, Context, Moves, Phase, StateId, ValuationId, Valuations, marking,
};
use crate::model::{LocationId, Marking, Row, Scoring, Value};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leaf {
    pub moves: Moves,
    /// By state.
    pub labels: Vec<Label>,
    /// The digest of its faults in the last leader.
    pub leading: u64,
    /// By state, where its ways are in each phase, if they have been worked out for this row.
    places: Vec<Option<[Range<u32>; 2]>>,
    ways: Vec<Way>,
    members: Vec<Member>,
}

/// What results say of a state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Label {
    pub faults: Marking,
    /// Digests of those, of the names that it shows, and of the whole state. They add over leaves.
    pub of_faults: u64,
    pub of_names: u64,
    pub of_state: u64,
}

/// A move, or the sum of those that differ only in some wires.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Way {
    to: StateId,
    valuation: ValuationId,
    members: Range<u32>,
    cost: f64,
}

/// The wires that some history sums over.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Summed {
    pub wires: Vec<bool>,
    /// Those whose readers have yet to be told.
    pub fresh: Vec<WireId>,
    /// A member that is this light beside the heaviest is left out of a sum.
    pub negligible: f64,
    /// Whether some moves were too many to spell out, so that a sum may lack members.
    pub is_partial: bool,
}

impl Leaf {
    pub fn new(moves: Moves) -> Self {
        let (labels, places, ways, members) = Default::default();
        Self { moves, labels, leading: 0, places, ways, members }
    }

    /// Must be called when its cells or its inputs change.
    pub fn forget_ways(&mut self) {
        (_, _, _) = (self.places.clear(), self.ways.clear(), self.members.clear());
    }

    /// Works out the ways on from each state of a table. Returns false if there are too many.
    pub fn weigh(
        &mut self,
        table: &Table,
        row: Option<&Row>,
        context: &mut Context,
        summed: &mut Summed,
    ) -> bool {
        self.places.resize(self.moves.states.len(), None);
        let states = table.entries.iter().map(|entry| entry.state());
        let new: SmallVec<[_; 16]> = states.filter(|&state| self.places[state].is_none()).collect();
        if new.is_empty() {
            return true;
        } else if !new.iter().all(|&state| self.moves.expand(state, context)) {
            return false;
        }
        self.label(context.model);
        let phases = [Phase::Stepping, Phase::Present];
        let weights = phases.map(|phase| self.moves.weights_in(phase, context.model, row));
        for state in new {
            if self.places[state].is_none() {
                let places = [0, 1].map(|at| self.add_ways(state, &weights[at], context, summed));
                self.places[state] = Some(places);
            }
        }
        true
    }

    /// Takes note of the states that have been met since it last did.
    pub fn label(&mut self, model: &crate::Model) {
        let digest = |all: &[LocationId]| {
            all.iter().fold(0u64, |sum, &at| sum.wrapping_add(snapshot::digest(at)))
        };
        for state in self.moves.states.iter().skip(self.labels.len()) {
            let all = marking(model, state);
            let faults = model.faults_in(&all);
            let (of_faults, of_names) = (digest(&faults), digest(&model.shown(&all)));
            self.labels.push(Label { faults, of_faults, of_names, of_state: digest(&all) });
        }
    }

    fn add_ways(
        &mut self,
        from: StateId,
        weights: &[f64],
        context: &mut Context,
        summed: &mut Summed,
    ) -> Range<u32> {
        let first = self.ways.len();
        let possible = self.moves.from[from].iter().filter(|&&id| weights[id] > 0.0);
        let mut moves: SmallVec<[(StateId, Member); 16]> = possible
            .map(|&id| (self.moves.all[id.index()], weights[id]))
            .map(|(step, weight)| (step.to, (step.valuation, weight)))
            .collect();
        moves.sort_by_key(|step| step.0);
        let [inputs, outputs] = summable(context, summed);
        for alike in moves.chunk_by(|a, b| a.0 == b.0) {
            let (to, members) = (alike[0].0, alike.iter().map(|step| step.1));
            let mut members: Members = members.collect();
            if inputs | outputs != 0 {
                summed.is_partial |= !spell_out(&mut members, context);
            }
            let is_read =
                |at: usize| members.iter().any(|own| context.valuations.only(own.0)[at] != ANY);
            let read = bits(context, |at| inputs >> at & 1 == 1 && is_read(at));
            // Whether an input is summed is for its producer to say, so each choice is offered.
            for some in std::iter::successors(Some(read), |&some| Some(some.checked_sub(1)? & read))
            {
                for group in groups(&members, some | outputs, context.valuations) {
                    self.add_way(to, group, [some, outputs], context, summed);
                }
            }
        }
        first as u32..self.ways.len() as u32
    }

    /// Adds moves as one way, summed over some inputs, and over those outputs in which they differ.
    fn add_way(
        &mut self,
        to: StateId,
        mut members: Members,
        [inputs, outputs]: [u64; 2],
        context: &mut Context,
        summed: &mut Summed,
    ) {
        let (mut valuation, all) = (members[0].0, &*context.valuations);
        let differs = |at| members.iter().any(|own| all.only(own.0)[at] != all.only(valuation)[at]);
        let open = inputs | bits(context, |at| outputs >> at & 1 == 1 && differs(at));
        if open != 0 {
            let mut values: SmallVec<[Value; 12]> = all.only(valuation).into();
            for at in (0..values.len().min(64)).filter(|at| open >> at & 1 == 1) {
                values[at] = SUMMED;
                let wire = context.edge[at];
                summed
                    .fresh
                    .extend((!std::mem::replace(&mut summed.wires[wire], true)).then_some(wire));
            }
            valuation = context.valuations.even(values.into_iter());
        }
        let cost = sums::finish(&mut members, open != 0, summed.negligible);
        let first = self.members.len() as u32;
        self.members.extend(members);
        self.ways.push(Way { to, valuation, members: first..self.members.len() as u32, cost });
    }

    pub fn list(&self, table: &Table, phase: Phase, builder: &mut Builder) {
        let span = |range: &Range<u32>| range.start as usize..range.end as usize;
        for (id, entry) in EntryId::enumerate(&table.entries) {
            let places = self.places[entry.state()].as_ref().expect("the leaf has been weighed");
            for way in &self.ways[span(&places[phase as usize])] {
                let members = &self.members[span(&way.members)];
                let value = builder.value(entry.class, way.valuation, members);
                builder.push(id, value, [way.to.0, 0], way.cost);
            }
        }
    }
}

/// The places of the edge's wires that pass a test, as bits.
fn bits(context: &Context, test: impl Fn(usize) -> bool) -> u64 {
    (0..context.edge.len().min(64)).filter(|&at| test(at)).map(|at| 1 << at).sum()
}

/// The inputs that some history sums over, and the outputs that one would if they were left open.
fn summable(context: &Context, summed: &Summed) -> [u64; 2] {
    let Context { model, tree, leaf, edge, .. } = context;
    let adds_up = |wire| match tree.meaning(wire) {
        // Draws that lead to one marking add up under every scoring.
        Wire::Inward(_) | Wire::Outward(_) => true,
        Wire::Variable(_) => model.scoring == Scoring::Likelihood,
        Wire::View(_) => false,
    };
    let inputs = bits(context, |at| leaf.inputs.contains(&edge[at]));
    [
        inputs & bits(context, |at| summed.wires[edge[at]]),
        !inputs & bits(context, |at| adds_up(edge[at])),
    ]
}

/// Moves in groups that differ only in some wires.
fn groups(members: &[Member], some: u64, all: &Valuations) -> SmallVec<[Members; 2]> {
    let mut groups = SmallVec::<[Members; 2]>::new();
    for &member in members {
        let agrees = |group: &&mut Members| {
            let mut pairs = all.only(group[0].0).iter().zip(all.only(member.0)).enumerate();
            pairs.all(|(at, (a, b))| a == b || (at < 64 && some >> at & 1 == 1))
        };
        match groups.iter_mut().find(agrees) {
            Some(group) => sums::add(group, member),
            None => groups.push([member][..].into()),
        }
    }
    groups
}

/// Among moves to one state, spells out each value of a wire that only some of them read. Otherwise
/// those that should add up could not be matched. Returns false if there are too many.
fn spell_out(members: &mut Members, context: &mut Context) -> bool {
    let mut is_whole = true;
    let Context { model, tree, edge, valuations, wires, .. } = context;
    for (at, &wire) in edge.iter().enumerate() {
        let unread = members.iter().filter(|own| valuations.only(own.0)[at] == ANY).count();
        let size = wires.size(model, tree, wire);
        if unread == 0 || unread == members.len() {
            continue;
        } else if unread * size > MOST_SPELLED {
            is_whole = false;
            continue;
        }
        for (valuation, weight) in std::mem::take(members) {
            let mut values = valuations.only(valuation).to_vec();
            let all =
                if values[at] == ANY { 0..=size as Value - 1 } else { values[at]..=values[at] };
            for value in all {
                values[at] = value;
                members.push((valuations.even(values.iter().copied()), weight));
            }
        }
    }
    is_whole
}
