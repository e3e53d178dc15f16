//! The wiring on sheets: an overview, and for a large plant one sheet for each group of parts.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use serde::Serialize;

use super::graph::{Graph, Node};
use super::svg::Drawing;
use super::wiring;
use crate::Model;
use crate::analysis::wording::counted;
use crate::model::PartId;

/// A plant with no more nodes than this has a box for each sensor too.
const SMALL: usize = 24;
/// The most boxes on the overview, and around the faults.
const MOST_BOXES: usize = 80;
/// The most boxes from outside a group that its sheet shows.
const MOST_NEIGHBOURS: usize = 8;
/// How many of a faulty part's feeders are shown with it.
const MOST_FEEDING: usize = 4;

pub struct Diagram {
    /// The graph with each sensor inside what it measures, and the graph as it is drawn.
    pub hosts: Graph,
    boxes: Graph,
    /// The overview comes first.
    pub sheets: Vec<Sheet>,
}

/// A sheet for the page.
#[derive(Serialize)]
pub struct Sheet {
    title: String,
    /// The sheet that has its group's box.
    parent: Option<usize>,
    /// The parts that have their own box or line on it.
    parts: Vec<PartId>,
    svg: String,
}

struct Draft {
    title: String,
    parent: Option<usize>,
    graph: Graph,
}

/// The wiring for a document: each sheet in turn, under its title if there are several.
pub fn draw(model: &Model) -> Drawing {
    let drafts = drafts(boxes(model, &Graph::of(model)));
    let mut sheets = drafts.iter().map(|draft| (wiring::draw(model, &draft.graph, false), draft));
    let Some((overview, _)) = sheets.next() else { unreachable!("there is always an overview") };
    let rest: Vec<_> = sheets.map(|(drawing, draft)| drawing.titled(&draft.title)).collect();
    if rest.is_empty() {
        return overview;
    }
    let rest = Drawing::shelved(rest, overview.size.x.max(2400.0));
    overview.above(&rest, 48.0)
}

impl Diagram {
    pub fn of(model: &Model) -> Self {
        let graph = Graph::of(model);
        let boxes = boxes(model, &graph);
        let sheets = drafts(boxes.clone()).into_iter().map(|draft| draft.sheet(model)).collect();
        Self { hosts: graph.with_sensors_inside(model), boxes, sheets }
    }

    /// The parts that give readings of another, and feed nothing.
    pub fn sensors(&self) -> BTreeSet<PartId> {
        self.hosts.nodes.iter().flat_map(|node| &node.sensors).filter_map(|it| it.part).collect()
    }

    /// The faulty parts, what feeds them, and the ways from them to the parts that they changed.
    pub fn near(
        &self,
        model: &Model,
        faulty: &BTreeSet<PartId>,
        changed: &BTreeSet<PartId>,
    ) -> Option<Sheet> {
        let graph = &self.boxes;
        let holding = |parts: &BTreeSet<PartId>| -> IndexSet<usize> {
            let has = |node: &usize| graph.nodes[*node].parts().any(|part| parts.contains(&part));
            (0..graph.nodes.len()).filter(has).collect()
        };
        let (faulty, feeders) = (holding(faulty), graph.feeders());
        if faulty.is_empty() || graph.nodes.len() <= SMALL {
            return None;
        }
        let upstream = reach(holding(changed), &feeders);
        let mut kept = reach(faulty.clone(), &graph.readers());
        kept.retain(|node| faulty.contains(node) || upstream.contains(node));
        let title = match kept.len() {
            ..=MOST_BOXES => "Around the faults".into(),
            all => format!("Around the faults: the nearest {MOST_BOXES} of {all} boxes"),
        };
        kept.truncate(MOST_BOXES);
        for &node in faulty.iter().take(MOST_BOXES) {
            let most = if faulty.len() > MOST_FEEDING { 2 } else { 1 + MOST_FEEDING };
            kept.extend(reach(IndexSet::from([node]), &feeders).into_iter().take(most));
        }
        kept.sort_unstable();
        Some(Draft { title, parent: Some(0), graph: graph.only(&kept) }.sheet(model))
    }
}

impl Draft {
    fn sheet(self, model: &Model) -> Sheet {
        let Self { title, parent, graph } = self;
        let parts =
            graph.nodes.iter().filter(|node| !node.is_outside).flat_map(Node::parts).collect();
        Sheet { title, parent, parts, svg: wiring::draw(model, &graph, true).element() }
    }
}

fn boxes(model: &Model, graph: &Graph) -> Graph {
    if graph.nodes.len() <= SMALL { graph.clone() } else { graph.with_sensors_inside(model) }
}

/// These nodes and all that they lead to, nearest first.
fn reach(mut nodes: IndexSet<usize>, next: &[Vec<usize>]) -> IndexSet<usize> {
    let mut done = 0;
    while let Some(&node) = nodes.get_index(done) {
        nodes.extend(&next[node]);
        done += 1;
    }
    nodes
}

/// Groups boxes, and then groups those, until the overview has few enough.
fn drafts(mut graph: Graph) -> Vec<Draft> {
    let overview = |graph| Draft { title: "Whole plant".into(), parent: None, graph };
    let mut drafts = vec![overview(Graph::default())];
    while graph.nodes.len() > MOST_BOXES {
        let groups = graph.groups();
        if groups.len() == graph.nodes.len() {
            break;
        }
        let mut homes = vec![0; graph.nodes.len()];
        let (mut coarse, mut sheet) = (Graph::default(), drafts.len());
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|&node| homes[node] = index);
            coarse.nodes.push(match group[..] {
                [only] => graph.nodes[only].clone(),
                _ => group_node(&graph, group, sheet),
            });
            sheet += usize::from(group.len() > 1);
        }
        graph
            .wires
            .iter()
            .for_each(|(&(from, to), wire)| coarse.add_wire(homes[from], homes[to], wire));
        for (group, node) in groups.iter().zip(&coarse.nodes).filter(|(group, _)| group.len() > 1) {
            for inner in group.iter().filter_map(|&member| graph.nodes[member].opens) {
                drafts[inner].parent = node.opens;
            }
            let title = format!("{} ({})", node.name, counted(node.size(), "part"));
            let graph = with_neighbours(&graph, group, &coarse, &homes);
            drafts.push(Draft { title, parent: Some(0), graph });
        }
        graph = coarse;
    }
    drafts[0] = overview(graph);
    drafts
}

/// A group is named after the part that holds it, or else after its first and last members.
fn group_node(graph: &Graph, group: &[usize], sheet: usize) -> Node {
    let members = || group.iter().map(|&node| &graph.nodes[node]);
    let mut named = members().filter(|node| node.size() > 0);
    let first = named.next().unwrap_or(&graph.nodes[group[0]]);
    let last = named.next_back().unwrap_or(first);
    let name = match first.outermost() {
        outer if members().all(|node| node.outermost() == outer) => outer.into(),
        _ => {
            let (first, last) = (first.name.split(" … ").next(), last.name.rsplit(" … ").next());
            format!("{} … {}", first.unwrap_or_default(), last.unwrap_or_default())
        }
    };
    Node { name, opens: Some(sheet), grouped: members().map(Node::size).sum(), ..Node::default() }
}

/// A group's own graph, with the boxes of the overview that its wires lead to.
fn with_neighbours(graph: &Graph, group: &[usize], coarse: &Graph, homes: &[usize]) -> Graph {
    let (members, mut outside): (IndexSet<usize>, _) =
        (group.iter().copied().collect(), IndexSet::new());
    let mut own = graph.only(&members);
    for (&(from, to), wire) in &graph.wires {
        let (inner, outer) = if homes[from] == homes[group[0]] { (from, to) } else { (to, from) };
        if homes[inner] != homes[group[0]] || homes[outer] == homes[inner] {
            continue;
        }
        let (at, is_new) = outside.insert_full(homes[outer]);
        if at < MOST_NEIGHBOURS {
            own.nodes.extend(
                is_new.then(|| Node { is_outside: true, ..coarse.nodes[homes[outer]].clone() }),
            );
            let place = |node: usize| members.get_index_of(&node).unwrap_or(group.len() + at);
            own.add_wire(place(from), place(to), wire);
        }
    }
    own
}
