//! Draws the parts and their wiring.

use layout::core::geometry::Point;

use super::arrange::{Edge, arrange};
use super::graph::{Graph, Node};
use super::svg::{Drawing, LINE, PAD, width};
use crate::Model;
use crate::model::{SignalId, SignalKind};

/// The most signals that a box lists, in a plain drawing and in a live one.
const MOST_SIGNALS: [usize; 2] = [6, 2];
/// Wires are named in a graph that has no more of them than this.
const MOST_NAMED: usize = 24;
/// The characters that a live box keeps for its marking.
const MODE_ROOM: usize = 22;

/// A `live` drawing leaves room for each part's marking and each signal's value, which a script
/// fills in.
pub fn draw(model: &Model, graph: &Graph, live: bool) -> Drawing {
    let boxes: Vec<_> = graph.nodes.iter().map(|node| node_box(model, node, live)).collect();
    let edges = graph.wires.iter().map(|(&(from, to), wire)| {
        let names = wire.variables.iter().take(3).map(|&v| &model.variables[v]);
        let names = names.filter(|variable| variable.name != graph.nodes[from].name);
        let names: Vec<_> = names.map(|variable| ("note", variable.name.clone())).collect();
        let named = graph.wires.len() <= MOST_NAMED && !live && !names.is_empty();
        let label = named.then(|| Drawing::lines(&names).boxed("label", Point::new(3.0, 0.0)));
        Edge { from, to, class: if wire.directed { "arrow" } else { "wire" }, label }
    });
    arrange(&boxes, &edges.collect::<Vec<_>>(), true)
}

fn node_box(model: &Model, node: &Node, live: bool) -> Drawing {
    let Some(id) = node.part else {
        let mut text = Drawing::lines(&[("note", node.name.clone())]);
        for &signal in node.signals.iter().take(MOST_SIGNALS[usize::from(live)]) {
            text = text.above(&signal_line(model, node, signal, live), 0.0);
        }
        return text.boxed("junction", Point::new(5.0, 1.0));
    };
    let part = &model.parts[id];
    let mut text = Drawing::lines(&[("name", part.name.clone())]);
    if !live {
        text = text.above(&Drawing::lines(&[("note", part.component.clone())]), 0.0);
    } else if let Some(longest) =
        model.subtree(part.body).skip(1).map(|l| model.locations[l].name.len()).max()
    {
        let room = longest.saturating_sub(part.name.len() + 1).min(MODE_ROOM);
        text = text.above(&Drawing::lines(&[("marking", " ".repeat(room))]), 0.0);
    }
    // Signals that are worked out from others come last.
    let mut signals: Vec<SignalId> = node.signals.iter().copied().collect();
    signals.sort_by_key(|&signal| model.signals[signal].sampling.source.is_some());
    let derived = |&&signal: &&SignalId| model.signals[signal].sampling.source.is_some();
    let wanted = if live {
        (signals.len() - signals.iter().filter(derived).count()).max(1)
    } else {
        usize::MAX
    };
    let listed = signals.len().min(wanted).min(MOST_SIGNALS[usize::from(live)]);
    for &signal in &signals[..listed] {
        text = text.above(&signal_line(model, node, signal, live), 0.0);
    }
    if !live && listed < signals.len() {
        let more = format!("and {} more", signals.len() - listed);
        text = text.above(&Drawing::lines(&[("note", more)]), 0.0);
    }
    let tip = format!("{}: {}", part.name, part.component);
    text.boxed("part", Point::new(PAD, 4.0)).with_tip(&tip).tagged("part", id)
}

fn signal_line(model: &Model, node: &Node, id: SignalId, live: bool) -> Drawing {
    let signal = &model.signals[id];
    let (class, mark) = match signal.kind {
        SignalKind::Command { .. } => ("command", "»"),
        SignalKind::Reading { .. } => ("reading", "●"),
    };
    let inside = signal.name.strip_prefix(&node.name).and_then(|rest| rest.strip_prefix('.'));
    let mut line = Drawing::lines(&[(class, format!("{mark} {}", inside.unwrap_or(&signal.name)))]);
    if !live {
        return line;
    }
    let room = model.values(signal.variable).iter().map(|value| width(value)).fold(0.0, f64::max);
    let at = Point::new(line.size.x + 5.0, 0.0);
    line.rectangle(at, Point::new(room + 8.0, LINE - 1.0), "chip");
    line.text(at.add(Point::new(4.0, 0.0)), "value", "");
    line.size.x += room + 13.0;
    line.tagged("signal", id)
}
