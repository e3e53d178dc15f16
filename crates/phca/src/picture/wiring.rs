//! Draws one sheet of parts and their wiring.

use std::collections::BTreeMap;

use layout::core::geometry::Point;

use super::arrange::{Edge, arrange};
use super::graph::{Graph, Node, Wire};
use super::statechart::local_name;
use super::svg::{Drawing, LINE, PAD, width};
use crate::Model;
use crate::analysis::wording::{counted, listed};
use crate::model::{SignalId, SignalKind};

/// The most signals of its own that a box lists. It lists every sensor.
const MOST_SIGNALS: usize = 6;
/// In a graph with no more wires than this, each has its name on it.
const MOST_NAMED: usize = 16;
/// The characters that a live box keeps for its marking, and for a number.
const MODE_ROOM: usize = 22;
const NUMBER_ROOM: usize = 7;

/// A `live` drawing leaves room for each part's marking and each signal's value, which a script
/// fills in.
pub fn draw(model: &Model, graph: &Graph, live: bool) -> Drawing {
    let is_small = graph.wires.len() <= MOST_NAMED;
    let names = |wire: &Wire| -> Vec<String> {
        let names = wire.variables.iter().map(|&variable| &model.variables[variable].name);
        // Lowering numbers the variables that it makes up.
        names.filter(|name| !name.contains('#')).cloned().collect()
    };
    // Elsewhere, a box names the outputs that several others read.
    let mut outputs = vec![BTreeMap::<String, usize>::new(); graph.nodes.len()];
    for (&(from, _), wire) in graph.wires.iter().filter(|(_, wire)| wire.directed && !is_small) {
        let weight = 1 + usize::from(wire.is_named);
        names(wire).into_iter().for_each(|name| *outputs[from].entry(name).or_default() += weight);
    }
    let draw = |(index, node): (usize, &Node)| {
        let is_telling =
            |(name, count): &(&String, &usize)| **count > 1 && !name.starts_with(&node.name);
        let outputs: Vec<_> =
            outputs[index].iter().filter(is_telling).map(|it| it.0.clone()).collect();
        node_box(model, node, &outputs, live, is_small).tagged("node", index)
    };
    let boxes: Vec<_> = graph.nodes.iter().enumerate().map(draw).collect();
    let edges = graph.wires.iter().map(|(&(from, to), wire)| {
        let ends = [from, to].map(|node| &*graph.nodes[node].name);
        let mut shown = names(wire);
        let route = ends.join(if wire.directed { " → " } else { " — " });
        let tip = if shown.is_empty() { route } else { format!("{}: {route}", listed(&shown, 4)) };
        shown.retain(|name| {
            is_small && !ends.contains(&&**name) && graph.nodes[from].opens.is_none()
        });
        let lines: Vec<_> = shown.into_iter().take(3).map(|name| ("note", name)).collect();
        let label = (!lines.is_empty())
            .then(|| Drawing::lines(&lines).boxed("label", Point::new(3.0, 0.0)));
        Edge {
            from,
            to,
            class: if wire.directed { "arrow" } else { "wire" },
            label,
            tip: Some(tip),
        }
    });
    arrange(&boxes, &edges.collect::<Vec<_>>(), true)
}

fn node_box(model: &Model, node: &Node, outputs: &[String], live: bool, is_small: bool) -> Drawing {
    let line = |class: &str, text: String| Drawing::lines(&[(class, text)]);
    if let Some(sheet) = node.opens {
        let name = node.name.replace(" … ", "\n… ");
        let lines = name.lines().map(|text| ("name", text.into()));
        let text =
            Drawing::lines(&Vec::from_iter(lines.chain([("note", counted(node.size(), "part"))])));
        let class = if node.is_outside { "group outside" } else { "group" };
        return text.boxed(class, Point::new(PAD, 4.0)).tagged("sheet", sheet);
    }
    let part = node.part.map(|id| &model.parts[id]);
    let mut lines = vec![line(if part.is_some() { "name" } else { "note" }, node.name.clone())];
    if let Some(part) = part.filter(|_| !node.is_outside) {
        let modes = model.subtree(part.body).skip(1).filter(|&id| !model.locations[id].generated);
        // A large plant has room only for the innermost mode's name.
        let length =
            |id| local_name(model, id).rsplit(|c| c == '.' && !is_small).next().map_or(0, str::len);
        match modes.map(length).max() {
            _ if !live => lines.push(line("note", part.component.clone())),
            Some(longest) => lines.push(line("marking", " ".repeat(longest.min(MODE_ROOM)))),
            None => {}
        }
    }
    if !node.is_outside {
        let is_sent =
            |id: &&SignalId| matches!(model.signals[**id].kind, SignalKind::Command { .. });
        let own: Vec<_> =
            node.signals.iter().filter(|id| is_small || !live || !is_sent(id)).collect();
        lines.extend(own.iter().take(MOST_SIGNALS).map(|&&id| signal_line(model, node, id, live)));
        let more = own.len().saturating_sub(MOST_SIGNALS);
        lines.extend((more > 0).then(|| line("note", format!("and {more} more"))));
        lines.extend(node.sensors.iter().map(|sensor| sensor_lines(model, sensor, live)));
        lines.extend(
            (!outputs.is_empty()).then(|| line("note", format!("→ {}", listed(outputs, 2)))),
        );
    }
    let text = lines.iter().fold(Drawing::new(Point::zero()), |text, line| text.above(line, 0.0));
    let class = |own: &str| format!("{own}{}", if node.is_outside { " outside" } else { "" });
    match node.part {
        Some(id) => of_part(model, id, text.boxed(&class("part"), Point::new(PAD, 4.0))),
        None => text.boxed(&class("junction"), Point::new(5.0, 2.0)),
    }
}

fn of_part(model: &Model, id: usize, drawing: Drawing) -> Drawing {
    let part = &model.parts[id];
    drawing.with_tip(&format!("{}: {}", part.name, part.component)).tagged("part", id)
}

/// A sensor inside the box of what it measures.
fn sensor_lines(model: &Model, sensor: &Node, live: bool) -> Drawing {
    let lines =
        sensor.signals.iter().take(MOST_SIGNALS).map(|&id| signal_line(model, sensor, id, live));
    let text = lines.fold(Drawing::new(Point::zero()), |text, line| text.above(&line, 0.0));
    let mut drawing = Drawing::new(text.size);
    drawing.rectangle(Point::new(-3.0, 0.0), text.size.add(Point::new(6.0, 0.0)), "sensor");
    drawing.add(&text);
    sensor.part.map_or(drawing.clone(), |id| of_part(model, id, drawing))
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
    let values = model.values(signal.variable).iter().map(|value| width(value));
    let room = if signal.is_numeric() {
        width(" ") * NUMBER_ROOM as f64
    } else {
        values.fold(0.0, f64::max)
    };
    line.text(Point::new(line.size.x + width(" "), 0.0), "value", "");
    line.size = Point::new(line.size.x + width(" ") + room, LINE);
    line.tagged("signal", id)
}
