//! One step of a model as a feed-forward network, which the filter evaluates by events.
//!
//! *Slots* hold the units' states, the variables and the row's cells. *Nodes* read slots, in an
//! order in which each variable is produced before it is read. A *site* is a group of nodes, and is
//! the grain at which two hypotheses count as touching each other.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Partition, Unit, sites};
use crate::model::{
    Follow, LocationId, Mechanism, Model, SignalId, SignalKind, Stepper, VariableId,
};

crate::index! {
    /// One of a plan's units.
    UnitId,
    /// A slot. Those of the units come first, then those of the variables.
    SlotId,
    /// A node of the network, which does one task.
    TaskId,
    /// A site.
    SiteId
}

impl UnitId {
    /// The slot that holds its state.
    #[inline]
    pub fn slot(self) -> SlotId {
        SlotId(self.0)
    }
}

/// The most combinations of inputs that a node's table indexes directly rather than by hashing.
const DENSE_LIMIT: usize = 1 << 10;
/// A unit with this many threads at once has too many joint moves to list.
const TEEMING: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Task {
    /// Weighs the outputs of the mechanism with this index.
    Weigh(usize),
    /// Gives the next states of the unit with this index.
    Move(u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Node {
    pub task: Task,
    pub site: SiteId,
    /// The slots that it reads, units last.
    pub inputs: SmallVec<[u32; 4]>,
    /// For each input, its stride in the node's table. Empty if the table is hashed.
    pub strides: SmallVec<[u32; 4]>,
    /// The slots that it writes. An output that nothing reads is summed out instead.
    pub outputs: SmallVec<[u32; 2]>,
    /// The readings of its mechanism's outputs.
    pub readings: SmallVec<[SignalId; 2]>,
}

impl Node {
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = SlotId> + Clone + use<'_> {
        self.inputs.iter().copied().map(SlotId)
    }

    #[inline]
    pub fn outputs(&self) -> impl Iterator<Item = SlotId> + Clone + use<'_> {
        self.outputs.iter().copied().map(SlotId)
    }

    /// The unit that it moves, if that is its task.
    #[inline]
    pub fn moved(&self) -> Option<UnitId> {
        if let Task::Move(unit) = self.task { Some(UnitId(unit)) } else { None }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Site {
    pub units: SmallVec<[UnitId; 2]>,
    pub nodes: SmallVec<[TaskId; 2]>,
    /// It is a whole island of the model, small enough to carry every joint state.
    pub exhaustive: bool,
}

/// Where a signal's cell goes.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Cell {
    pub slot: SlotId,
    /// How many values the signal has.
    pub size: u32,
    /// What the slot holds when the cell is empty: a command's default, or `size`.
    pub empty: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Network {
    pub nodes: Vec<Node>,
    /// From this node on, none has any bearing on a reading of the same step.
    pub evidence: TaskId,
    /// Those with units come first.
    pub sites: Vec<Site>,
    /// By signal.
    pub cells: Vec<Cell>,
    /// By slot, the nodes that read it, in order.
    pub readers: Vec<SmallVec<[TaskId; 4]>>,
    /// By slot, the node that writes it.
    pub producer: Vec<TaskId>,
    /// By unit, the node that moves it.
    pub mover: Vec<TaskId>,
    /// By location, the unit that covers it. A composite split among several has none.
    unit_of: Vec<UnitId>,
    /// A bound on the joint transitions of all its islands.
    pub transitions: f64,
    /// The units with too many threads to list their joint moves, sorted.
    pub teeming: Vec<UnitId>,
    exhaustive: bool,
}

impl Network {
    pub fn new(model: &Model, units: &[Unit], mechanisms: &[Mechanism], budget: f64) -> Self {
        let first_cell = units.len() + model.variables.len();
        let slots = first_cell + model.signals.len();
        let mut network = Self {
            nodes: Vec::with_capacity(mechanisms.len() + units.len()),
            evidence: TaskId(0),
            sites: Vec::new(),
            exhaustive: false,
            transitions: 0.0,
            teeming: Vec::new(),
            cells: Vec::new(),
            readers: vec![SmallVec::new(); slots],
            producer: vec![TaskId::NONE; slots],
            mover: vec![TaskId::NONE; units.len()],
            unit_of: vec![UnitId::NONE; model.locations.len()],
        };
        for (index, unit) in units.iter().enumerate() {
            unit.covered(model).for_each(|location| network.unit_of[location] = UnitId::new(index));
        }
        let mut reading_of = vec![None; model.variables.len()];
        for (index, signal) in model.signals.iter().enumerate() {
            let size = model.values(signal.variable).len() as u32;
            let (slot, empty) = match signal.kind {
                SignalKind::Command { default } => {
                    (network.slot_of(signal.variable), default.into())
                }
                SignalKind::Reading { .. } => {
                    reading_of[signal.variable] = Some(index);
                    (SlotId::new(first_cell + index), size)
                }
            };
            network.cells.push(Cell { slot, size, empty });
        }
        let evidential = evidential(mechanisms, &reading_of);
        for task in tasks(model, units, mechanisms, &evidential) {
            if matches!(task, Task::Weigh(index) if evidential[index]) {
                network.evidence = TaskId::new(network.nodes.len() + 1);
            }
            let (variables, locations, readings) = match task {
                Task::Weigh(index) => {
                    let Mechanism { inputs, outputs, constraints, .. } = &mechanisms[index];
                    let read = constraints
                        .iter()
                        .flat_map(|c| c.condition.locations().into_iter().chain(c.location));
                    (
                        inputs,
                        read.collect(),
                        outputs.iter().filter_map(|&v| reading_of[v]).collect(),
                    )
                }
                Task::Move(index) => {
                    let unit = &units[index as usize];
                    (
                        &unit.variables,
                        [&unit.locations[..], &unit.threads[..1]].concat(),
                        SmallVec::new(),
                    )
                }
            };
            let states = network.units_deciding(model, units, &locations);
            network.add_node(model, task, variables, &states, readings);
        }
        network.connect_outputs(model, mechanisms);
        (network.sites, network.transitions) =
            sites::assign(model, units, &mut network.nodes, &network.producer, budget);
        network.exhaustive = network.sites.iter().all(|site| site.exhaustive);
        let teems = |&index: &UnitId| {
            let unit = &units[index];
            unit.covered(model).count() >= TEEMING
                && !network.sites[network.site_of_unit(index)].exhaustive
                && unit.concurrency(model) >= TEEMING
        };
        network.teeming = UnitId::all(units.len()).filter(teems).collect();
        network
    }

    /// The slot of a variable.
    #[inline]
    pub fn slot_of(&self, variable: VariableId) -> SlotId {
        SlotId(self.slot(variable))
    }

    /// The unit whose state a slot holds, if any.
    #[inline]
    pub fn unit_in(&self, slot: SlotId) -> Option<UnitId> {
        (slot.index() < self.mover.len()).then_some(UnitId(slot.0))
    }

    /// The unit that covers a location, or `NONE`.
    #[inline]
    pub fn unit_of(&self, location: LocationId) -> UnitId {
        self.unit_of[location]
    }

    /// The number of a variable's slot.
    pub fn slot(&self, variable: VariableId) -> u32 {
        (self.mover.len() + variable) as u32
    }

    pub fn site_of_unit(&self, unit: UnitId) -> SiteId {
        self.nodes[self.mover[unit]].site
    }

    /// Whether every joint state is carried, so that answers are exact.
    pub fn is_exhaustive(&self) -> bool {
        self.exhaustive
    }

    /// The units whose states say whether these locations are marked, sorted.
    pub fn units_deciding(
        &self,
        model: &Model,
        units: &[Unit],
        locations: &[LocationId],
    ) -> Vec<UnitId> {
        let mut found = Vec::new();
        for &location in locations {
            if self.unit_of(location) != UnitId::NONE {
                found.push(self.unit_of(location));
                continue;
            }
            let inside = model
                .subtree(location)
                .map(|inner| self.unit_of(inner))
                .filter(|&unit| unit != UnitId::NONE);
            // One thread that never ends speaks for a composite of many.
            match inside.clone().find(|&unit| never_leaves(model, &units[unit], location)) {
                Some(witness) => found.push(witness),
                None => found.extend(inside),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    fn add_node(
        &mut self,
        model: &Model,
        task: Task,
        variables: &[VariableId],
        states: &[UnitId],
        readings: SmallVec<[SignalId; 2]>,
    ) {
        let index = TaskId::new(self.nodes.len());
        let sized = variables.iter().map(|&v| (self.slot_of(v), model.values(v).len()));
        // A number's weights are no part of a table's key.
        let cells = readings.iter().map(|&signal| match self.cells[signal] {
            Cell { slot, .. } if model.signals[signal].is_numeric() => (slot, 0),
            Cell { slot, size, .. } => (slot, size as usize + 1),
        });
        let (mut inputs, mut strides) = (SmallVec::<[u32; 4]>::new(), SmallVec::new());
        let mut stride = 1usize;
        for (slot, size) in sized.chain(cells).chain(states.iter().map(|&unit| (unit.slot(), 1))) {
            inputs.push(slot.0);
            strides.push(if size == 0 { 0 } else { stride as u32 });
            stride = stride.saturating_mul(size.max(1));
        }
        if stride > DENSE_LIMIT || states.len() > 1 {
            strides.clear();
        }

        inputs.iter().for_each(|&slot| self.readers[SlotId(slot)].push(index));
        if let Task::Move(unit) = task {
            self.mover[UnitId(unit)] = index;
        }
        self.nodes.push(Node {
            task,
            site: SiteId::NONE,
            inputs,
            strides,
            outputs: SmallVec::new(),
            readings,
        });
    }

    fn connect_outputs(&mut self, model: &Model, mechanisms: &[Mechanism]) {
        let mut wanted: Vec<bool> =
            self.readers.iter().map(|readers| !readers.is_empty()).collect();
        for variable in model.hazards.iter().flat_map(|hazard| hazard.condition.variables()) {
            wanted[self.slot_of(variable)] = true;
        }
        for index in TaskId::all(self.nodes.len()) {
            let Task::Weigh(mechanism) = self.nodes[index].task else { continue };
            for &output in &mechanisms[mechanism].outputs {
                let slot = self.slot_of(output);
                if wanted[slot] {
                    self.producer[slot] = index;
                    self.nodes[index].outputs.push(slot.0);
                }
            }
        }
    }

    /// The nodes that `nodes` depend on within a step, themselves included. With `through_time`,
    /// also those that they depend on at earlier steps.
    pub fn cone(&self, nodes: impl IntoIterator<Item = TaskId>, through_time: bool) -> Vec<TaskId> {
        let mut found: indexmap::IndexSet<TaskId, rustc_hash::FxBuildHasher> =
            nodes.into_iter().collect();
        let mut done = 0;
        while let Some(&node) = found.get_index(done) {
            for slot in self.nodes[node].inputs() {
                let mover = self.mover.get(slot.index()).filter(|_| through_time);
                found.extend(
                    Some(*mover.unwrap_or(&self.producer[slot]))
                        .filter(|&source| source != TaskId::NONE),
                );
            }
            done += 1;
        }
        found.into_iter().collect()
    }
}

/// By mechanism, whether a reading or a check of the same step depends on it.
fn evidential(mechanisms: &[Mechanism], reading_of: &[Option<SignalId>]) -> Vec<bool> {
    let mut wanted: Vec<bool> = reading_of.iter().map(Option::is_some).collect();
    let mut found = vec![false; mechanisms.len()];
    for (index, Mechanism { inputs, outputs, .. }) in mechanisms.iter().enumerate().rev() {
        found[index] = outputs.is_empty() || outputs.iter().any(|&output| wanted[output]);
        inputs.iter().for_each(|&input| wanted[input] |= found[index]);
    }
    found
}

/// The mechanisms in order, with each unit's move right after the last variable that it reads.
/// Evidence comes first, so that a wrong value is refuted before its effects are worked out.
fn tasks(
    model: &Model,
    units: &[Unit],
    mechanisms: &[Mechanism],
    evidential: &[bool],
) -> Vec<Task> {
    let position = |index: usize| index + usize::from(!evidential[index]) * mechanisms.len();
    let mut produced_at = vec![0; model.variables.len()];
    for (index, mechanism) in mechanisms.iter().enumerate() {
        mechanism.outputs.iter().for_each(|&output| produced_at[output] = position(index));
    }
    let weighs = (0..mechanisms.len()).map(|index| (position(index), Task::Weigh(index)));
    let moves = units.iter().enumerate().map(|(index, unit)| {
        let ready = unit.variables.iter().map(|&variable| produced_at[variable]).max();
        (ready.unwrap_or(usize::MAX), Task::Move(index as u32))
    });
    let mut tasks: Vec<_> = weighs.chain(moves).collect();
    tasks.sort_by_key(|&(position, _)| position);
    tasks.into_iter().map(|(_, task)| task).collect()
}

/// The groups of nodes that share no unit or variable with any other.
pub(super) fn islands(nodes: &[Node], producer: &[TaskId], units: usize) -> Vec<Vec<usize>> {
    let mut linked = Partition::new(nodes.len() + units);
    for (index, node) in nodes.iter().enumerate() {
        let sources = node.inputs().filter_map(|slot| match producer[slot] {
            TaskId::NONE => (slot.index() < units).then(|| nodes.len() + slot.index()),
            source => Some(source.index()),
        });
        linked.join(sources.chain([index]));
    }
    linked.groups(0..nodes.len())
}

fn never_leaves(model: &Model, unit: &Unit, composite: LocationId) -> bool {
    let mut outcomes =
        unit.covered(model).flat_map(|l| &model.locations[l].rules).flat_map(|rule| &rule.draw);
    let mut stepper = Stepper::new(model, Follow::Likeliest(64));
    unit.threads.iter().all(|thread| model.subtree(composite).contains(thread))
        && outcomes.all(|outcome| !outcome.targets.is_empty())
        && stepper.start(&unit.threads).iter().all(|(marking, _)| !marking.is_empty())
        && !stepper.truncated
}
