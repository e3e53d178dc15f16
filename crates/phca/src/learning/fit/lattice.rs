//! The joint states of one connected piece of a model, and the arcs between them.
//!
//! An *arc* is one valuation of the piece's variables, with one next state. Arcs depend on the
//! row only through its discrete cells and its labels, its *situation*, so they are listed once.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::draws::{Draw, Draws, Given};
use super::{Data, Sheet};
use crate::compiler::Partition;
use crate::learning::example::Stretch;
use crate::model::{LocationId, Marking, SignalId, SignalKind, Value, VariableId};
use crate::{Plan, Row};

/// The most valuations, and the most next states under each, that leave one state.
const MOST_VALUATIONS: usize = 1024;
const MOST_SUCCESSORS: usize = 256;
/// The weight of a row in a state that lacks its label's fault, as when no rule leads there yet.
const DISOBEDIENCE: f64 = 1e-30;

/// Mechanisms and units that share nothing uncertain with the others.
#[derive(Debug, Default)]
pub struct Piece {
    /// In causal order.
    mechanisms: Vec<usize>,
    units: Vec<usize>,
    /// Its discrete readings, and the commands that it reads.
    cells: Vec<SignalId>,
    /// Its numeric readings that have densities.
    pub numbers: Vec<SignalId>,
}

#[derive(Debug, Clone, Default)]
pub struct Arc {
    pub next: u32,
    /// The product of its events' probabilities, times `penalty`.
    pub weight: f64,
    penalty: f64,
    /// Each with the power to which its probability is raised.
    pub events: Vec<(u32, f32)>,
    /// For each of the piece's numbers.
    pub cases: SmallVec<[Value; 8]>,
    /// For each discrete reading with a memory, its signal, the draw that gave it and its value.
    pub remembered: Vec<(SignalId, usize, Value)>,
}

/// The labels that apply to the next row, each as a log and a place among its labels.
type Labels = Vec<(usize, usize)>;

pub struct Lattice {
    pub piece: Piece,
    /// Each unit's marking. The first state is the one before step 0.
    states: IndexSet<Vec<Marking>, FxBuildHasher>,
    situations: IndexSet<(Vec<Value>, Labels), FxBuildHasher>,
    /// By log, the situation of the start and then of each row.
    pub course: Vec<Vec<u32>>,
    leaving: FxHashMap<(u32, u32), Range<usize>>,
    pub arcs: Vec<Arc>,
    /// Whether any arcs were left out.
    pub pruned: bool,
}

/// All that is needed to list arcs.
pub struct Lister<'a> {
    pub plan: &'a Plan,
    pub sheets: &'a [&'a Sheet],
    pub draws: &'a mut Draws,
}

impl Piece {
    pub fn all(plan: &Plan) -> Vec<Self> {
        let (model, mechanisms) = (plan.model(), plan.mechanisms());
        let mut producers = vec![None; model.variables.len()];
        for (at, mechanism) in mechanisms.iter().enumerate() {
            mechanism.outputs.iter().for_each(|&output| producers[output] = Some(at));
        }
        let mut signals = vec![None; model.variables.len()];
        model
            .signals
            .iter()
            .enumerate()
            .for_each(|(id, signal)| signals[signal.variable] = Some(id));
        let reads = |node: usize| match node.checked_sub(mechanisms.len()) {
            None => (
                [&mechanisms[node].inputs[..], &mechanisms[node].outputs].concat(),
                locations_of(plan, node),
            ),
            Some(unit) => {
                (plan.units()[unit].variables.clone(), plan.units()[unit].locations.clone())
            }
        };
        let count = mechanisms.len() + plan.units().len();
        let mut connected = Partition::new(count);
        for node in 0..count {
            let (variables, locations) = reads(node);
            let units = plan.network().units_deciding(model, plan.units(), &locations).into_iter();
            let units = units.map(|unit| mechanisms.len() + unit.index());
            connected
                .join(variables.iter().filter_map(|&it| producers[it]).chain(units).chain([node]));
        }
        let piece = |nodes: Vec<usize>| {
            let mut read: Vec<SignalId> =
                nodes.iter().flat_map(|&it| reads(it).0).filter_map(|it| signals[it]).collect();
            read.sort_unstable();
            read.dedup();
            let (mut numbers, cells): (Vec<_>, _) =
                read.into_iter().partition(|&it| model.signals[it].is_numeric());
            numbers.retain(|&it| !model.signals[it].densities().is_empty());
            let (own, units): (Vec<_>, Vec<_>) =
                nodes.into_iter().partition(|&it| it < mechanisms.len());
            Self {
                mechanisms: own,
                units: units.iter().map(|it| it - mechanisms.len()).collect(),
                cells,
                numbers,
            }
        };
        connected.groups(0..count).into_iter().map(piece).collect()
    }

    pub fn reads(&self, signal: SignalId) -> bool {
        self.numbers.contains(&signal) || self.cells.contains(&signal)
    }
}

/// The locations that a mechanism reads, sorted.
fn locations_of(plan: &Plan, mechanism: usize) -> Vec<LocationId> {
    let constraints = plan.mechanisms()[mechanism].constraints.iter();
    let mut all: Vec<_> = constraints
        .flat_map(|it| it.condition.locations().into_iter().chain(it.location))
        .collect();
    all.sort_unstable();
    all.dedup();
    all
}

impl Lattice {
    pub fn new(piece: Piece, data: &Data, sheets: &[&Sheet]) -> Self {
        let mut situations = IndexSet::default();
        let course = |(log, sheet): (usize, &&Sheet)| {
            let situation = |next: usize| {
                let cells = next.checked_sub(1).map(|row| data.cells(sheet, row));
                let cells = cells.iter().flat_map(|cells| piece.cells.iter().map(|&it| cells[it]));
                // No label is known for the step after the last.
                let row = next.min(sheet.course.rows.saturating_sub(1));
                let stretches = sheet.course.stretches.iter().enumerate();
                let labels =
                    stretches.filter(|(_, it)| it.rows.contains(&row)).map(|(at, _)| (log, at));
                situations.insert_full((cells.collect(), labels.collect())).0 as u32
            };
            (0..=sheet.course.rows).map(situation).collect()
        };
        let course = sheets.iter().enumerate().map(course).collect();
        let (leaving, arcs) = Default::default();
        let states = IndexSet::from_iter([vec![Marking::from_slice(&[usize::MAX])]]);
        Self { piece, states, situations, course, leaving, arcs, pruned: false }
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// The same situation, with its readings set aside.
    pub fn unread(&mut self, plan: &Plan, situation: u32) -> u32 {
        let (mut cells, labels) = self.situations[situation as usize].clone();
        for (cell, &signal) in cells.iter_mut().zip(&self.piece.cells) {
            if matches!(plan.model().signals[signal].kind, SignalKind::Reading { .. }) {
                *cell = Row::EMPTY;
            }
        }
        self.situations.insert_full((cells, labels)).0 as u32
    }

    pub fn reweigh(&mut self, probabilities: &[f64]) {
        for arc in &mut self.arcs {
            let factors = arc
                .events
                .iter()
                .map(|&(event, power)| raised(probabilities[event as usize], power));
            arc.weight = arc.penalty * factors.product::<f64>();
        }
    }

    /// The arcs that leave a state in a situation.
    #[inline]
    pub fn leaving(&mut self, state: u32, situation: u32, lister: &mut Lister) -> Range<usize> {
        if let Some(known) = self.leaving.get(&(state, situation)) {
            return known.clone();
        }
        let first = self.arcs.len();
        let (markings, (cells, labels)) =
            (self.states[state as usize].clone(), self.situations[situation as usize].clone());
        let labels: Vec<&Stretch> =
            labels.iter().map(|&(log, at)| &lister.sheets[log].course.stretches[at]).collect();
        let mut marking: Vec<LocationId> = markings.iter().flatten().copied().collect();
        marking.sort_unstable();
        let certain = Arc { weight: 1.0, penalty: 1.0, ..Arc::default() };
        let valuations = match state {
            0 => vec![(certain, Vec::new())],
            _ => self.valuations(certain, &marking, &cells, lister),
        };
        for (arc, values) in valuations {
            let draw = |(at, &unit): (usize, &usize)| {
                let own = &lister.plan.units()[unit];
                let step = || {
                    Draw::Step(
                        unit,
                        markings[at].clone(),
                        given(lister.plan, &own.variables, &values, &own.locations, &marking),
                    )
                };
                if state == 0 { Draw::Start(unit) } else { step() }
            };
            let draws = self.piece.units.iter().enumerate().map(draw).collect();
            self.add_moves(&arc, draws, &labels, lister);
        }
        self.leaving.insert((state, situation), first..self.arcs.len());
        first..self.arcs.len()
    }

    /// Each valuation that fits the cells, as an arc with no next state and each variable's value.
    fn valuations(
        &mut self,
        certain: Arc,
        marking: &[LocationId],
        cells: &[Value],
        lister: &mut Lister,
    ) -> Vec<(Arc, Vec<Value>)> {
        let (plan, model) = (lister.plan, lister.plan.model());
        let (mut values, mut read) = (vec![0; model.variables.len()], FxHashMap::default());
        for (&id, &cell) in self.piece.cells.iter().zip(cells) {
            let signal = &model.signals[id];
            match signal.kind {
                SignalKind::Command { default } => {
                    values[signal.variable] = if cell == Row::EMPTY { default } else { cell }
                }
                SignalKind::Reading { .. } => {
                    read.extend((cell != Row::EMPTY).then_some((signal.variable, (id, cell))))
                }
            }
        }
        let mut partial = vec![(certain, values)];
        for &index in &self.piece.mechanisms {
            let (mechanism, locations) = (&plan.mechanisms()[index], locations_of(plan, index));
            let counts = |it: &&(SignalId, f64)| {
                mechanism.outputs.is_empty() || read.contains_key(&model.signals[it.0].variable)
            };
            let power =
                mechanism.discounts.iter().filter(counts).map(|it| it.1).fold(1.0, f64::min) as f32;
            let mut longer = Vec::new();
            for before in partial {
                let draw = Draw::Outputs(
                    index,
                    given(plan, &mechanism.inputs, &before.1, &locations, marking),
                );
                let draw = lister.draws.add(plan, draw);
                let events: Vec<_> =
                    lister.draws.events(draw).map(|(event, it)| (event, it.clone())).collect();
                let copies = std::iter::repeat_n(before, events.len());
                for ((event, outputs), (mut arc, mut values)) in events.into_iter().zip(copies) {
                    arc.take(lister.draws, event, power);
                    for (&output, value) in mechanism.outputs.iter().zip(outputs) {
                        values[output] = value as Value;
                        let Some(&(signal, cell)) = read.get(&output) else { continue };
                        let reading = lister.draws.add(plan, Draw::Read(signal, value as Value));
                        match lister
                            .draws
                            .events(reading)
                            .find(|(_, it)| it[0] == usize::from(cell))
                        {
                            Some((event, _)) => arc.take(lister.draws, event, power),
                            None => arc.weight = 0.0,
                        }
                        if model.signals[signal].sampling.memory.is_some() {
                            arc.remembered.push((signal, draw, cell));
                        }
                    }
                    longer.extend((arc.weight > 0.0).then_some((arc, values)));
                }
            }
            self.pruned |= keep_heaviest(&mut longer, MOST_VALUATIONS, |it| it.0.weight);
            partial = longer;
        }
        for (arc, values) in &mut partial {
            arc.cases =
                self.piece.numbers.iter().map(|&it| values[model.signals[it].variable]).collect();
        }
        partial
    }

    /// Adds an arc for each way in which the units can move with no fault that the labels lack.
    fn add_moves(
        &mut self,
        valuation: &Arc,
        draws: Vec<Draw>,
        labels: &[&Stretch],
        lister: &mut Lister,
    ) {
        let (plan, model) = (lister.plan, lister.plan.model());
        let is_allowed = |next: &Marking| {
            model
                .faults_in(next)
                .iter()
                .all(|&fault| labels.iter().any(|it| it.admits(model, fault)))
        };
        // Each way's weight, and its event for each unit so far.
        let mut ways = vec![(1.0, Vec::new())];
        let draws: Vec<usize> =
            draws.into_iter().map(|draw| lister.draws.add(plan, draw)).collect();
        for &draw in &draws {
            let all = || lister.draws.events(draw);
            let mut events: Vec<usize> =
                all().filter(|(_, next)| is_allowed(next)).map(|it| it.0).collect();
            if events.is_empty() {
                events.extend(all().map(|(event, _)| event));
            }
            let mut longer = Vec::with_capacity(ways.len() * events.len());
            for way in ways {
                for (&event, (weight, mut own)) in
                    events.iter().zip(std::iter::repeat_n(way, events.len()))
                {
                    own.push(event);
                    longer.push((weight * lister.draws.probabilities[event], own));
                }
            }
            self.pruned |= keep_heaviest(&mut longer, MOST_SUCCESSORS, |way| way.0);
            ways = longer;
        }
        // A label that a fault in another piece could meet asks nothing of this one.
        let is_own = |&location: &LocationId| {
            let units = plan.network().units_deciding(model, plan.units(), &[location]);
            units.iter().all(|&unit| self.piece.units.contains(&unit.index()))
        };
        let binding: Vec<_> = labels.iter().filter(|it| it.locations.iter().all(is_own)).collect();
        for (_, events) in ways {
            let (mut arc, mut next) = (valuation.clone(), Vec::new());
            for (&draw, event) in draws.iter().zip(events) {
                let (first, outcomes) = &lister.draws.known[draw];
                next.push(outcomes[event - first].clone());
                arc.take(lister.draws, event, 1.0);
            }
            let is_marked =
                |&location: &LocationId| next.iter().any(|own| model.is_marked(own, location));
            if !binding.iter().all(|label| label.locations.iter().any(is_marked))
                || !next.iter().all(is_allowed)
            {
                (arc.penalty, arc.weight) = (DISOBEDIENCE, arc.weight * DISOBEDIENCE);
            }
            arc.next = self.states.insert_full(next).0 as u32;
            self.arcs.push(arc);
        }
    }
}

impl Arc {
    fn take(&mut self, draws: &Draws, event: usize, power: f32) {
        // A certain event stays certain, whatever the marks are.
        if draws.probabilities[event] != 1.0 {
            self.weight *= raised(draws.probabilities[event], power);
            self.events.push((event as u32, power));
        }
    }

    pub fn obeys_labels(&self) -> bool {
        self.penalty == 1.0
    }
}

fn raised(probability: f64, power: f32) -> f64 {
    if power == 1.0 { probability } else { libm::pow(probability, power.into()) }
}

fn given(
    plan: &Plan,
    variables: &[VariableId],
    values: &[Value],
    locations: &[LocationId],
    marking: &[LocationId],
) -> Given {
    let marked = locations.iter().copied().filter(|&it| plan.model().is_marked(marking, it));
    Given { values: variables.iter().map(|&it| values[it]).collect(), marked: marked.collect() }
}

/// Says whether any had to go.
pub fn keep_heaviest<T>(all: &mut Vec<T>, most: usize, weight: impl Fn(&T) -> f64) -> bool {
    let is_full = all.len() > most;
    if is_full {
        all.select_nth_unstable_by(most, |a, b| weight(b).total_cmp(&weight(a)));
        all.truncate(most);
    }
    is_full
}
