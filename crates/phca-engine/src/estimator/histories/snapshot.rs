//! The tables as a circuit in the model's own terms, and back.

use super::filter::{Filter, Role};
use super::table::{Class, Entry, Record, Table, Tables};
use crate::compiler::tree::NodeId;
use crate::estimator::cost::{Merge, Total};
use crate::estimator::past::Past;
use crate::estimator::snapshot::{self as saved, Circuit, Onset, Snapshot};
use crate::estimator::tree::{Below, Layout, describe, marking};

impl Filter {
    pub fn circuit(&self, tables: &Tables) -> Circuit {
        let mut circuit = Circuit::default();
        // By node and class, what is below it.
        let mut below: Vec<Vec<Option<saved::NodeId>>> = Vec::new();
        for ((id, node), table) in NodeId::enumerate(&self.state.nodes).zip(&tables.all) {
            let mut ways = vec![Vec::new(); table.outlook.len()];
            for (at, entry) in table.entries.iter().enumerate() {
                let children = match &node.role {
                    Role::Leaf(leaf) => {
                        let past = table.records[at].past(&leaf.labels[entry.state()].faults);
                        let own = |fault| past.stretches().iter().find(|own| own.fault == fault);
                        let onset = |fault| Onset::At(own(fault).map_or(0, |own| own.since));
                        let state = &leaf.moves.states[entry.state().index()];
                        Some(describe(
                            &self.plan,
                            (id, state),
                            onset,
                            past.stretches(),
                            &mut circuit,
                        ))
                    }
                    Role::Join(join) => {
                        let classes = join.children.iter().zip(entry.below);
                        classes.map(|(&child, class)| below[child][class as usize]).collect()
                    }
                };
                let way = |children| (-entry.cost, circuit.push(saved::Node::All(children)));
                ways[entry.class].extend(children.map(way));
            }
            let any =
                |ways: Vec<_>| (!ways.is_empty()).then(|| circuit.push(saved::Node::Any(ways)));
            below.push(ways.into_iter().map(any).collect());
        }
        let roots = below.last().into_iter().flatten().flatten();
        circuit.push(saved::Node::Any(roots.map(|&root| (-tables.total.get(), root)).collect()));
        circuit
    }

    /// Starts from a snapshot's belief, and says whether nothing of it was left out.
    pub fn adopt(&mut self, snapshot: &Snapshot) -> bool {
        let (plan, step) = (self.plan.clone(), snapshot.step);
        let layout = Layout::new(&plan, &self.places, &snapshot.belief, Merge::Best, usize::MAX);
        let (mut all, mut total) = (Vec::new(), Total::default());
        total.add(layout.cost);
        for (node, laid) in self.state.nodes.iter_mut().zip(layout.nodes) {
            let mut rows = Vec::new();
            for (class, below, cost) in laid.entries {
                let (class, cost) = (Class::new(class), cost - laid.classes[class]);
                rows.push(match (below, &mut node.role) {
                    (Below::Leaves(state, parts), Role::Leaf(leaf)) => {
                        let mut past: Past =
                            parts.iter().flat_map(|part| part.stretches(step)).collect();
                        past.extend(step, &plan.model().faults_in(&marking(plan.model(), &state)));
                        let before = (!past.stretches().is_empty()).then(|| past.into());
                        let entry = Entry { class, below: [leaf.moves.state(&state).0, 0], cost };
                        leaf.label(plan.model());
                        (entry, Some(Record { before, changed: step, ..Record::default() }))
                    }
                    (Below::Classes(below), _) => {
                        (Entry { class, below: below.map(|at| at as u32), cost }, None)
                    }
                    (Below::Leaves(..), Role::Join(_)) => unreachable!("it was laid on this tree"),
                });
            }
            rows.sort_by_key(|(entry, _)| entry.key());
            let (entries, records): (_, Vec<_>) = rows.into_iter().unzip();
            all.push(Table {
                entries,
                records: records.into_iter().flatten().collect(),
                outlook: laid.classes,
            });
        }
        self.load(Tables { all, total, step: Some(step) });
        layout.is_whole
    }
}
