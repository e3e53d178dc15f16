//! Makes circuits in which equal nodes are shared.

use rustc_hash::FxHashMap;

use super::{Circuit, Cleared, Leaf, Node, NodeId, Onset, Present, Story};
use crate::compiler::flat;
use crate::estimator::past::{Past, Stretch};
use crate::estimator::reporter::differences;
use crate::model::{LocationId, Marking};
use crate::{Model, Plan};

/// The most children of a node in a balanced product.
const FAN: usize = 8;

/// Stands for a node with no terms, which no circuit holds.
pub(super) const NEVER: NodeId = NodeId(usize::MAX);

/// An index into the sets of threads that a builder's leaves are over: as a rule, the plan's units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub usize);

/// One unit's marked primitives, and the past of its faults.
pub type Share = (Marking, Past);

pub(super) struct Builder<'a> {
    model: &'a Model,
    /// By unit.
    threads: Vec<Vec<LocationId>>,
    /// By location.
    units: Vec<UnitId>,
    circuit: Circuit,
    leaves: FxHashMap<(UnitId, Share), NodeId>,
    products: FxHashMap<Vec<NodeId>, NodeId>,
    sums: FxHashMap<Vec<(u64, NodeId)>, NodeId>,
}

impl<'a> Builder<'a> {
    pub fn of_units(plan: &'a Plan) -> Self {
        Self::new(plan.model(), plan.units().iter().map(|unit| unit.threads.clone()).collect())
    }

    fn new(model: &'a Model, threads: Vec<Vec<LocationId>>) -> Self {
        let mut units = vec![UnitId(0); model.locations.len()];
        for (unit, own) in threads.iter().enumerate() {
            own.iter().for_each(|&thread| units[model.subtree(thread)].fill(UnitId(unit)));
        }
        let (circuit, leaves, products, sums) = Default::default();
        Self { model, threads, units, circuit, leaves, products, sums }
    }

    /// A fault that the past does not date may have begun at any step.
    pub fn leaf(&mut self, unit: UnitId, share: Share) -> NodeId {
        let leaf = |(_, (marked, past)): &(UnitId, Share)| {
            let stretch = |fault| past.stretches().iter().find(|own| own.fault == fault);
            let present = |&fault: &LocationId| Present {
                fault,
                onset: stretch(fault).map_or(Onset::Spread(vec![(0, 1.0)]), |s| Onset::At(s.since)),
            };
            let cleared =
                |&Stretch { fault, since, until }| Some(Cleared { fault, since, until: until? });
            self.circuit.push(Node::Leaf(Leaf {
                threads: self.threads[unit.0].clone(),
                marked: marked.to_vec(),
                present: self.model.faults_in(marked).iter().map(present).collect(),
                cleared: past.stretches().iter().filter_map(cleared).collect(),
            }))
        };
        *self.leaves.entry((unit, share)).or_insert_with_key(leaf)
    }

    pub fn all(&mut self, children: Vec<NodeId>) -> NodeId {
        if let [only] = children[..] {
            return only;
        } else if children.contains(&NEVER) {
            return NEVER;
        }
        let node = |children: &Vec<NodeId>| self.circuit.push(Node::All(children.clone()));
        *self.products.entry(children).or_insert_with_key(node)
    }

    pub fn any(&mut self, mut ways: Vec<(f64, NodeId)>) -> NodeId {
        ways.retain(|way| way.1 != NEVER);
        match ways[..] {
            [] => return NEVER,
            [(0.0, only)] => return only,
            _ => {}
        }
        let key = ways.iter().map(|&(weight, child)| (weight.to_bits(), child)).collect();
        *self.sums.entry(key).or_insert_with(|| self.circuit.push(Node::Any(ways)))
    }

    /// A balanced product, so that lists which differ in few places share most of their nodes.
    fn balanced(&mut self, mut nodes: Vec<NodeId>) -> NodeId {
        while nodes.len() > FAN {
            nodes = nodes.chunks(FAN).map(|run| self.all(run.to_vec())).collect();
        }
        self.all(nodes)
    }

    /// By unit, its share of a story.
    fn shares(&self, story: &Story) -> Vec<Share> {
        let mut shares = vec![Share::default(); self.threads.len()];
        story.marking.iter().for_each(|&at| shares[self.units[at].0].0.push(at));
        for unit in story.past.stretches().iter().map(|stretch| self.units[stretch.fault]) {
            shares[unit.0].1 = story.past.of_those(|fault| self.units[fault] == unit);
        }
        shares
    }

    /// The circuit whose root has these alternatives. With none, it is empty.
    pub fn finish(mut self, mut ways: Vec<(f64, NodeId)>) -> Circuit {
        ways.retain(|way| way.1 != NEVER);
        if !ways.is_empty() {
            self.circuit.push(Node::Any(ways));
        }
        self.circuit
    }
}

impl Circuit {
    /// One term for each story.
    pub(in crate::estimator) fn listing(plan: &Plan, stories: impl Iterator<Item = Story>) -> Self {
        let mut builder = Builder::of_units(plan);
        let way = |story: Story| {
            let shares = builder.shares(&story).into_iter().enumerate();
            let leaves = shares.map(|(unit, share)| builder.leaf(UnitId(unit), share)).collect();
            (story.log_weight, builder.balanced(leaves))
        };
        let ways = stories.map(way).collect();
        builder.finish(ways)
    }

    /// For a flat model under rank scoring: stories that arrive at a step, to which each part may
    /// add a failure. Each comes with stories like it that date such a failure earlier.
    pub(in crate::estimator) fn with_failures(
        plan: &Plan,
        step: u64,
        arrivals: impl Iterator<Item = (Story, Vec<Story>)>,
    ) -> Self {
        let (model, Some(plant)) = (plan.model(), plan.flat()) else { return Self::default() };
        let location = |mode: flat::Fact| plant.modes[mode].location;
        let body = |machine: &flat::Machine| vec![location(machine.modes.start) - 1];
        let mut builder = Builder::new(model, plant.machines.iter().map(body).collect());
        let way = |(arrival, hidden): (Story, Vec<Story>)| {
            let mut earlier = FxHashMap::default();
            for story in &hidden {
                if let [first, second] = differences(&arrival.marking, &story.marking)[..] {
                    earlier.insert(
                        if arrival.marking.contains(&first) { second } else { first },
                        story,
                    );
                }
            }
            let mut parts = Vec::new();
            for (unit, (marked, past)) in builder.shares(&arrival).into_iter().enumerate() {
                let jumps = plant.failures.by_machine[unit].iter();
                let jumps = jumps.map(|jump| (flat::log_weight(jump.cost), location(jump.to)));
                let stay = marked.iter().map(|&mode| (0.0, mode));
                let leaf = |(weight, mode): (f64, LocationId)| {
                    let own =
                        |story: &&Story| story.past.of_those(|at| builder.units[at].0 == unit);
                    let mut past = earlier.get(&mode).map_or_else(|| past.clone(), own);
                    past.extend(step, &model.faults_in(&[mode]));
                    (weight, builder.leaf(UnitId(unit), ([mode][..].into(), past)))
                };
                let ways =
                    stay.chain(jumps.filter(|(_, to)| !marked.contains(to))).map(leaf).collect();
                parts.push(builder.any(ways));
            }
            (arrival.log_weight, builder.balanced(parts))
        };
        let ways = arrivals.map(way).collect();
        builder.finish(ways)
    }
}
