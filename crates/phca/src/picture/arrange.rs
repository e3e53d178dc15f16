//! Places boxes in ranks with the `layout` library, and routes edges between them.
//!
//! Inside, y runs along the ranks and x across them. A level layout is turned at the end.

use layout::core::base::Orientation;
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use layout::topo::placer::Placer;
use rustc_hash::FxHashMap;

use super::ranks;
use super::svg::{Drawing, shelve};
use crate::compiler::Partition;

/// Aligning takes quadratic time, so a graph with more boxes and bends than this is only packed.
const MOST_ALIGNED: usize = 4000;
/// The straight run at each end of an edge, which holds its arrowhead.
const STUB: f64 = 7.0;

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub class: &'static str,
    pub label: Option<Drawing>,
    /// What shows when it is pointed at, which also lights it.
    pub tip: Option<String>,
}

/// Draws boxes and the edges between different ones: from left to right if `level`, else downward.
pub fn arrange(boxes: &[Drawing], edges: &[Edge], level: bool) -> Drawing {
    let mut linked = Partition::new(boxes.len());
    edges.iter().for_each(|edge| linked.join([edge.from, edge.to]));
    let islands = linked.groups(0..boxes.len());
    let mut places = vec![(0, 0); boxes.len()];
    for (island, members) in islands.iter().enumerate() {
        members.iter().enumerate().for_each(|(index, &member)| places[member] = (island, index));
    }
    let mut own: Vec<Vec<_>> = islands.iter().map(|_| Vec::new()).collect();
    for edge in edges {
        own[places[edge.from].0].push(((places[edge.from].1, places[edge.to].1), edge));
    }
    let draw = |(members, edges): (&Vec<usize>, &Vec<_>)| {
        let boxes: Vec<_> = members.iter().map(|&member| &boxes[member]).collect();
        Island::new(&boxes, edges, level).draw(&boxes, edges)
    };
    let mut drawings: Vec<Drawing> = islands.iter().zip(&own).map(draw).collect();
    drawings.sort_by(|a, b| b.size.y.total_cmp(&a.size.y));
    let area: f64 = drawings.iter().map(|one| (one.size.x + 30.0) * (one.size.y + 30.0)).sum();
    let widest = drawings.iter().map(|one| one.size.x).fold(500.0, f64::max);
    let sizes: Vec<Point> = drawings.iter().map(|one| one.size).collect();
    // One large island is not widened for the sake of a few small ones.
    let square = Some(1.3 * area.sqrt()).filter(|&side| side > 1.5 * widest);
    let (_, size) = shelve(&sizes, square.unwrap_or(widest));
    Drawing::shelved(drawings, size.x)
}

type Edges<'a> = [((usize, usize), &'a Edge)];

/// A connected graph. Its nodes are its boxes, then the bends and labels of its edges.
struct Island {
    level: bool,
    sizes: Vec<Point>,
    ranks: Vec<usize>,
    /// By edge, the nodes that it passes, in rising rank.
    chains: Vec<Vec<usize>>,
    across: Vec<f64>,
    /// By rank, where it begins and ends.
    bands: Vec<(f64, f64)>,
}

impl Island {
    fn new(boxes: &[&Drawing], edges: &Edges, level: bool) -> Self {
        let ends: Vec<_> = edges.iter().map(|(ends, _)| *ends).collect();
        // Labels have ranks of their own, between those of the boxes.
        let stride = if edges.iter().any(|(_, edge)| edge.label.is_some()) { 2 } else { 1 };
        let ranks = ranks::assign(boxes.len(), &ends).iter().map(|rank| rank * stride).collect();
        let (sizes, chains, across, bands) = Default::default();
        let mut island = Self { level, sizes, ranks, chains, across, bands };
        island.sizes = boxes.iter().map(|one| island.turned(one.size)).collect();
        island.add_bends(edges);
        island.place(boxes.len());
        island
    }

    fn turned(&self, point: Point) -> Point {
        if self.level { point.transpose() } else { point }
    }

    /// Unlabelled edges from one box share their bends, as the branches of a bus do.
    fn add_bends(&mut self, edges: &Edges) {
        let mut shared = FxHashMap::default();
        for (index, &((from, to), edge)) in edges.iter().enumerate() {
            let rising = self.ranks[from] < self.ranks[to];
            let (low, high) = if rising { (from, to) } else { (to, from) };
            let bus = if self.level && rising && edge.label.is_none() { usize::MAX } else { index };
            let mut chain = vec![low];
            for rank in self.ranks[low] + 1..self.ranks[high] {
                let label = edge.label.as_ref().filter(|_| chain.len() == 1);
                let size = label.map_or(Point::splat(1.0), |label| self.turned(label.size));
                chain.push(*shared.entry((bus, low, rank)).or_insert_with(|| {
                    self.sizes.push(size);
                    self.ranks.push(rank);
                    self.sizes.len() - 1
                }));
            }
            chain.push(high);
            self.chains.push(chain);
        }
    }

    fn place(&mut self, boxes: usize) {
        let pairs = self.chains.iter().flat_map(|chain| chain.windows(2));
        let mut links: Vec<_> = pairs.map(|pair| (pair[0], pair[1])).collect();
        links.sort_unstable();
        links.dedup();
        let mut graph = VisualGraph::new(Orientation::TopToBottom);
        graph.dag.set_validate(false);
        for (node, &size) in self.sizes.iter().enumerate() {
            let look = StyleAttr::simple();
            let mut element = Element::create(ShapeKind::None, look, graph.orientation(), size);
            let spacing = if self.level { 14.0 } else { 26.0 };
            let halo = Point::splat(if node < boxes || size.x > 1.0 { spacing } else { 7.0 });
            element.pos = Position::new(Point::zero(), size, Point::zero(), halo);
            graph.add_node(element);
        }
        links.iter().for_each(|&(from, to)| graph.dag.add_edge(from.into(), to.into()));
        ranks::order(&mut graph.dag, &self.ranks, &links);
        Placer::new(&mut graph).layout(links.is_empty() || self.sizes.len() > MOST_ALIGNED);
        let left = graph.iter_nodes().map(|n| graph.pos(n).left(false)).fold(f64::MAX, f64::min);
        self.across = graph.iter_nodes().map(|node| graph.pos(node).middle().x - left).collect();
        // Steep edges need more room between their ranks.
        let mut gaps = vec![3.0 * STUB; graph.dag.num_levels()];
        for &(from, to) in &links {
            let drop = (self.across[from] - self.across[to]).abs();
            let wanted = if self.level { 30.0 + drop / 8.0 } else { 2.0 * STUB + drop / 10.0 };
            gaps[self.ranks[from]] = gaps[self.ranks[from]].max(wanted.min(160.0));
        }
        let mut start = 0.0;
        for (row, gap) in graph.dag.ranks().iter().zip(gaps) {
            let depth = row.iter().map(|node| self.sizes[node.get_index()].y).fold(0.0, f64::max);
            self.bands.push((start, start + depth));
            start += depth + gap;
        }
    }

    fn centre(&self, node: usize) -> Point {
        let (start, end) = self.bands[self.ranks[node]];
        Point::new(self.across[node], (start + end) / 2.0)
    }

    /// By edge, where it meets the box at its low end and at its high end.
    fn ports(&self) -> Vec<[f64; 2]> {
        let mut sides = FxHashMap::<_, Vec<_>>::default();
        for (edge, chain) in self.chains.iter().enumerate() {
            sides.entry((chain[0], 0)).or_default().push((chain[1], edge));
            let last = chain.len() - 1;
            sides.entry((chain[last], 1)).or_default().push((chain[last - 1], edge));
        }
        let mut ports = vec![[0.0; 2]; self.chains.len()];
        for ((node, end), mut users) in sides {
            users.sort_by(|a, b| self.across[a.0].total_cmp(&self.across[b.0]));
            let (count, room) = (users.len() as f64, (self.sizes[node].x - 12.0).max(0.0));
            let pitch = if self.level && end == 0 { 0.0 } else { (room / count).min(14.0) };
            let slack = if self.level { 0.0 } else { (room - pitch * (count - 1.0)) / 2.0 };
            for (index, &(next, edge)) in users.iter().enumerate() {
                let even = self.across[node] + (index as f64 - (count - 1.0) / 2.0) * pitch;
                ports[edge][end] = self.across[next].clamp(even - slack, even + slack);
            }
        }
        ports
    }

    fn draw(&self, boxes: &[&Drawing], edges: &Edges) -> Drawing {
        let rights = self.across.iter().zip(&self.sizes).map(|(x, size)| x + size.x / 2.0);
        let size = Point::new(rights.fold(0.0, f64::max), self.bands[self.bands.len() - 1].1);
        let mut drawing = Drawing::new(self.turned(size));
        for ((chain, ports), ((from, _), edge)) in self.chains.iter().zip(self.ports()).zip(edges) {
            // A label breaks its edge in two.
            let (mut pieces, mut line) = (vec![Vec::new()], Drawing::new(Point::zero()));
            for (index, &node) in chain.iter().enumerate() {
                let (centre, half) = (self.centre(node), self.sizes[node].y / 2.0);
                let (start, end) = self.bands[self.ranks[node]];
                let mut add = |x: f64, along: [f64; 2], piece: usize| {
                    pieces.resize(pieces.len().max(piece + 1), Vec::new());
                    pieces[piece].extend(along.map(|y| self.turned(Point::new(x, y))));
                };
                let later = usize::from(edge.label.is_some());
                if index == 0 {
                    add(ports[0], [centre.y + half, end + STUB], 0);
                } else if index + 1 == chain.len() {
                    add(ports[1], [start - STUB, centre.y - half], later);
                } else if let Some(label) = edge.label.as_ref().filter(|_| index == 1) {
                    add(centre.x, [start, centre.y - half], 0);
                    add(centre.x, [centre.y + half, end], 1);
                    line.centre(self.turned(centre), label);
                } else {
                    add(centre.x, [start, end], later);
                }
            }
            if chain[0] != *from {
                pieces.reverse();
                pieces.iter_mut().for_each(|piece| piece.reverse());
            }
            let headless = edge.class.replace("arrow", "wire");
            for (index, piece) in pieces.iter().enumerate() {
                let class = if index + 1 == pieces.len() { edge.class } else { &headless };
                line.curve(piece, self.level, class);
                edge.tip.iter().for_each(|_| line.curve(piece, self.level, "reach"));
            }
            drawing.add(&match &edge.tip {
                Some(tip) => {
                    line.with_tip(tip).tagged("ends", format!("{} {}", edge.from, edge.to))
                }
                None => line,
            });
        }
        for (node, one) in boxes.iter().enumerate() {
            drawing.centre(self.turned(self.centre(node)), one);
        }
        drawing
    }
}
