//! Each node's results by its inputs, worked out from the model when they are first needed.

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::{Choice, Guide, States, UnitState, VOID};
use crate::compiler::{Node, SlotId, Task, TaskId, UnitId};
use crate::estimator::cost::cost_of;
use crate::model::{Expr, Follow, Markings, Mechanism, Span, Stepper, Value};
use crate::{Plan, Row};

/// The most next states of one unit that are followed.
const MAX_SUCCESSORS: usize = 1 << 14;
/// Tables start afresh past this many entries, so that memory stays flat.
const MAX_ENTRIES: usize = 1 << 20;
/// How many of a node's entries a new one is compared with, to share equal choices.
const SHARING_SPAN: usize = 64;

crate::index! {
    /// An entry of a node's table.
    TaskEntryId
}

/// Stands for an entry that is yet to be worked out.
const UNFILLED: TaskEntryId = TaskEntryId(0);

/// What a node gives under one set of inputs.
#[derive(Debug, Clone, Default)]
pub struct Entry {
    /// Nothing fits these inputs. The one outcome is then a stand-in.
    pub violated: bool,
    /// By outcome.
    pub costs: SmallVec<[f64; 1]>,
    /// For each outcome in turn, a value for each of the node's outputs.
    pub values: SmallVec<[u32; 2]>,
    /// For a node that moves a unit, where it goes.
    pub choice: Option<Arc<Choice>>,
}

#[derive(Debug, Clone)]
pub struct Tables {
    pub states: States,
    pub entries: Vec<Entry>,
    /// By node and then by inputs, its entry.
    dense: Vec<Vec<TaskEntryId>>,
    /// By a node's inputs, followed by the node's own number.
    hashed: FxHashMap<SmallVec<[u32; 6]>, TaskEntryId>,
    /// Set once any outcome has been left out for want of room.
    pub truncated: bool,
    /// A lower limit than the usual one on the worlds in a cloud.
    pub most_worlds: usize,
    /// A `holds` that ties together too many variables to weigh.
    pub too_wide: Option<Span>,
    guide: Guide,
    /// The row whose cells are in the slots.
    pub row: Row,
}

impl Tables {
    pub fn new(plan: &Plan, states: States) -> Self {
        let dense = vec![Vec::new(); plan.network().nodes.len()];
        Self {
            states,
            entries: vec![Entry::default()],
            dense,
            hashed: FxHashMap::default(),
            truncated: false,
            most_worlds: usize::MAX,
            too_wide: None,
            guide: Guide::Unknown,
            row: Row::new(plan.model()),
        }
    }

    /// Changes the guide, and forgets the moves that were picked under the last.
    pub fn set_guide(&mut self, guide: Guide, movers: &[TaskId]) {
        self.guide = guide;
        self.forget(movers);
    }

    pub fn forget(&mut self, nodes: &[TaskId]) {
        nodes.iter().for_each(|&node| self.dense[node].clear());
        self.hashed.retain(|key, _| key.last().is_none_or(|&node| !nodes.contains(&TaskId(node))));
    }

    pub fn shrink_if_large(&mut self) {
        if self.entries.len() > MAX_ENTRIES {
            self.entries.truncate(1);
            self.dense.iter_mut().for_each(Vec::clear);
            self.hashed.clear();
        }
    }

    /// The index of a node's entry under the slots' present values.
    #[inline]
    pub fn look_up(
        &mut self,
        plan: &Plan,
        index: TaskId,
        node: &Node,
        slots: &[u32],
    ) -> TaskEntryId {
        if node.strides.len() != node.inputs.len() {
            return self.look_up_hashed(plan, index, node, slots);
        }
        let terms = node.inputs().zip(&node.strides);
        let key: usize = terms.map(|(slot, &stride)| slots[slot] as usize * stride as usize).sum();
        match self.dense[index].get(key) {
            Some(&entry) if entry != UNFILLED => entry,
            _ => self.fill(plan, index, key, slots),
        }
    }

    fn look_up_hashed(
        &mut self,
        plan: &Plan,
        index: TaskId,
        node: &Node,
        slots: &[u32],
    ) -> TaskEntryId {
        let key: SmallVec<[u32; 6]> =
            node.inputs().map(|slot| slots[slot]).chain([index.0]).collect();
        if let Some(&entry) = self.hashed.get(&key) {
            return entry;
        }
        let entry = self.fill(plan, index, self.dense[index].len(), slots);
        self.hashed.insert(key, entry);
        entry
    }

    #[cold]
    fn fill(&mut self, plan: &Plan, index: TaskId, key: usize, slots: &[u32]) -> TaskEntryId {
        let (model, network) = (plan.model(), plan.network());
        let node = &network.nodes[index];
        let units = node.inputs().filter_map(|slot| network.unit_in(slot));
        let state_of = |unit: UnitId| UnitState(slots[unit.slot()]);
        let marking = self.states.joint(units.map(|unit| (unit, state_of(unit))));
        let value = |variable| slots[network.slot_of(variable)] as Value;
        let marked = |location| model.is_marked(&marking, location);
        let entry = match node.task {
            Task::Weigh(mechanism) => {
                let mechanism = &plan.mechanisms()[mechanism];
                let mut assignments =
                    mechanism.assignments(model, &value, &marked).unwrap_or_else(|| {
                        self.too_wide =
                            mechanism.constraints.first().map(|constraint| constraint.span);
                        Vec::new()
                    });
                mechanism.discount(model, &mut assignments, |signal| self.row.get(signal));
                weighed(plan, node, mechanism, &assignments, &self.row)
            }
            Task::Move(unit) => {
                let unit = UnitId(unit);
                let state = state_of(unit);
                let step = |mut stepper: Stepper<'_>| {
                    let next = stepper.step(self.states.marking(unit, state), &|guard: &Expr| {
                        guard.eval(&value, &marked)
                    });
                    (next, stepper.truncated)
                };
                let (next, truncated) = match network.teeming.binary_search(&unit) {
                    Ok(_) => self.guide.follow(model, step),
                    Err(_) => step(Stepper::new(model, Follow::Likeliest(MAX_SUCCESSORS))),
                };
                self.truncated |= truncated;
                let choice = Some(Arc::new(self.choice(plan, unit, next)));
                Entry {
                    violated: state == VOID,
                    costs: smallvec![0.0],
                    values: SmallVec::new(),
                    choice,
                }
            }
        };
        let table = &mut self.dense[index];
        table.resize(table.len().max(key + 1), UNFILLED);
        // Values that lead to the same choice share an entry, so that their worlds can merge.
        let same = |&&other: &&TaskEntryId| {
            let other = &self.entries[other];
            entry.choice.is_some()
                && other.choice == entry.choice
                && other.violated == entry.violated
        };
        let nearby = &table[key.saturating_sub(SHARING_SPAN)..table.len().min(key + SHARING_SPAN)];
        table[key] = nearby.iter().find(same).copied().unwrap_or_else(|| {
            self.entries.push(entry);
            TaskEntryId::new(self.entries.len() - 1)
        });
        table[key]
    }

    /// A unit's states at step 0.
    pub fn start(&mut self, plan: &Plan, unit: UnitId) -> Choice {
        let mut stepper = Stepper::new(plan.model(), Follow::Likeliest(MAX_SUCCESSORS));
        let markings = stepper.start(&plan.units()[unit].threads);
        self.truncated |= stepper.truncated;
        self.choice(plan, unit, markings)
    }

    fn choice(&mut self, plan: &Plan, unit: UnitId, markings: Markings) -> Choice {
        let outcome = |(marking, weight)| {
            ([self.states.number(plan.model(), unit, marking)], cost_of(weight))
        };
        Choice::new(
            &[unit],
            markings.into_iter().filter(|(_, weight)| *weight > 0.0).map(outcome).collect(),
        )
    }
}

/// Applies the readings to a mechanism's assignments, and sums out what no other node reads.
fn weighed(
    plan: &Plan,
    node: &Node,
    mechanism: &Mechanism,
    assignments: &[crate::model::Assignment],
    row: &Row,
) -> Entry {
    let (model, network) = (plan.model(), plan.network());
    let position =
        |slot: SlotId| mechanism.outputs.partition_point(|&output| network.slot_of(output) < slot);
    let read = |&signal: &usize| {
        Some((signal, network.slot_of(model.signals[signal].variable), row.get(signal)?))
    };
    let readings: SmallVec<[_; 2]> = node.readings.iter().filter_map(read).collect();
    let mut outcomes = IndexMap::<SmallVec<[u32; 2]>, f64, FxBuildHasher>::default();
    for (values, weight) in assignments {
        let factors = readings
            .iter()
            .map(|&(signal, slot, _)| model.cell_weight(row, signal, values[position(slot)]));
        let weight = weight * factors.product::<f64>();
        if weight > 0.0 {
            let sum = outcomes
                .entry(node.outputs().map(|slot| values[position(slot)].into()).collect())
                .or_default();
            *sum = model.scoring.combine(*sum, weight);
        }
    }
    if outcomes.is_empty() {
        // What was read is the best guess at what the nodes downstream see.
        let stand_in = |slot: SlotId| {
            let read = readings.iter().find(|reading| reading.1 == slot).map(|reading| reading.2);
            read.or(assignments.first().map(|(values, _)| values[position(slot)]))
                .unwrap_or(0)
                .into()
        };
        return Entry {
            violated: true,
            costs: smallvec![0.0],
            values: node.outputs().map(stand_in).collect(),
            choice: None,
        };
    }
    let costs = outcomes.values().map(|&weight| cost_of(weight)).collect();
    Entry { violated: false, costs, values: outcomes.into_keys().flatten().collect(), choice: None }
}
