//! Draws a component as a statechart: nested boxes, and arrows with guards and probabilities.

use indexmap::{IndexMap, IndexSet};
use layout::core::geometry::Point;

use super::arrange::{Edge, arrange};
use super::svg::{Drawing, PAD, wrapped};
use crate::Model;
use crate::analysis::wording::{condition_text, guard_text, probability, source_text};
use crate::model::{LocationId, Outcome, PartId, Span};

/// The most lines that one constraint or guard takes, and the most constraints in a box.
const MOST_LINES: usize = 3;
const MOST_HOLDS: usize = 6;

/// One part of each component: the first with the most moves, since a constant of 0 drops some.
pub fn components(model: &Model) -> impl Iterator<Item = PartId> {
    let written = |id: PartId| {
        model.locations[model.subtree(model.parts[id].body)].iter().filter(|it| !it.generated)
    };
    let moves =
        |id| written(id).flat_map(|it| &it.rules).map(|rule| rule.draw.len()).sum::<usize>();
    let mut chosen = IndexMap::new();
    for (id, part) in model.parts.iter().enumerate().filter(|(_, part)| !part.generated) {
        let body = &model.locations[part.body];
        if body.end > part.body + 1 || !body.holds.is_empty() {
            // Each `store` is a component of its own.
            let store = (part.component == "store").then_some((part.span.source, part.span.start));
            let best = chosen.entry((&part.component, store)).or_insert(id);
            *best = if moves(id) > moves(*best) { id } else { *best };
        }
    }
    chosen.into_values()
}

pub fn draw(model: &Model, part: PartId) -> Drawing {
    let mut chart = Chart { model, part, arrows: IndexMap::new() };
    chart.find_arrows();
    chart.location(model.parts[part].body)
}

/// A location's own name. A statement with no label goes by its text, not by its line's number.
fn caption(model: &Model, id: LocationId) -> String {
    let location = &model.locations[id];
    let name = location.name.rsplit('.').next().unwrap_or_default();
    let is_line =
        |rest: &str| !rest.is_empty() && rest.chars().all(|c| c.is_ascii_digit() || c == '_');
    if !name.strip_prefix("line").is_some_and(is_line) {
        return name.into();
    }
    // The span of a statement is only its first word.
    let Span { source, start, .. } = location.span;
    let rest = model.sources.get(source as usize).and_then(|it| it.text.get(start as usize..));
    let end = start + rest.and_then(|rest| rest.find(';')).unwrap_or(0) as u32;
    let text = source_text(model, Span { source, start, end });
    let head = text.split(' ').take_while(|word| !["donext", "thennext"].contains(word));
    match head.collect::<Vec<_>>()[..] {
        ["always", next, ..] if next != "holds" => "‹always›".into(),
        ref words @ [
            "holds" | "wait" | "always" | "if" | "unless" | "when" | "whenever" | "while",
            ..,
        ] => {
            format!("‹{}›", wrapped(&words.join(" "), 36, 1).concat())
        }
        _ => name.into(),
    }
}

/// A location's name inside its part.
pub fn local_name(model: &Model, id: LocationId) -> String {
    let location = &model.locations[id];
    let path = location.name.get(model.parts[location.part].name.len() + 1..).unwrap_or_default();
    path[..path.rfind('.').map_or(0, |dot| dot + 1)].to_string() + &caption(model, id)
}

/// What an arrow joins, inside one composite.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Start,
    /// Wherever the composite is inside.
    Anywhere,
    Child(LocationId),
    /// `end`.
    Nothing,
}

struct Chart<'a> {
    model: &'a Model,
    part: PartId,
    /// By composite, its arrows, each with the texts of its label.
    arrows: IndexMap<LocationId, IndexMap<(End, End), IndexSet<String>>>,
}

impl Chart<'_> {
    /// A location's written ancestors, outermost first, itself included.
    fn path(&self, location: LocationId) -> Vec<LocationId> {
        let written = |&id: &LocationId| !self.model.locations[id].generated;
        let mut path: Vec<_> = self.model.ancestry(location).filter(written).collect();
        path.reverse();
        path
    }

    /// An outcome's targets, with each generated composite replaced by what it starts.
    fn targets(&self, outcome: &Outcome) -> IndexSet<LocationId> {
        let (mut found, mut pending) = (IndexSet::new(), outcome.targets.clone());
        while let Some(target) = pending.pop() {
            let location = &self.model.locations[target];
            if location.generated && !location.starts.is_empty() {
                pending.extend(location.starts.iter().flatten().flat_map(|inner| &inner.targets));
            } else {
                found.insert(target);
            }
        }
        found
    }

    fn find_arrows(&mut self) {
        let model = self.model;
        for id in model.subtree(model.parts[self.part].body) {
            let location = &model.locations[id];
            for outcome in location.starts.iter().flatten().filter(|_| !location.generated) {
                let chance = chance(outcome);
                self.targets(outcome).iter().for_each(|&to| self.add(id, Some(to), true, &chance));
            }
            for rule in &location.rules {
                let guard = guard_text(model, self.part, rule);
                for outcome in &rule.draw {
                    // A timer's ticks each have their own probability, which the text sums up.
                    let timed = location.generated || guard.contains("after ");
                    let chance = if timed { String::new() } else { chance(outcome) };
                    let label = format!("{guard} {chance}");
                    self.targets(outcome)
                        .iter()
                        .for_each(|&to| self.add(id, Some(to), false, &label));
                    if outcome.targets.is_empty() && !location.generated {
                        self.add(id, None, false, &label);
                    }
                }
            }
        }
    }

    /// Adds an arrow in the innermost composite around both ends. Its label names any end that
    /// lies deeper.
    fn add(&mut self, from: LocationId, to: Option<LocationId>, start: bool, label: &str) {
        let (source, target) = (self.path(from), to.map(|to| self.path(to)).unwrap_or_default());
        let shared = source.iter().zip(&target).take_while(|(a, b)| a == b).count();
        let hidden = |id: LocationId| self.model.locations[id].generated;
        if to.is_some_and(hidden) && shared == target.len() && (start || shared == source.len()) {
            return;
        }
        let depth = match to {
            None => source.len() - 1,
            Some(_) if shared == target.len() => shared - 1,
            Some(_) => shared,
        }
        .max(1);
        let outside = if start { End::Start } else { End::Anywhere };
        let tail = source.get(depth).map_or(outside, |&id| End::Child(id));
        let head = target.get(depth).map_or(End::Nothing, |&id| End::Child(id));
        let deeper = |word: &str, path: &[LocationId]| match path.get(depth + 1..) {
            Some(inner @ [_, ..]) => {
                let names: Vec<_> = inner.iter().map(|&id| caption(self.model, id)).collect();
                format!("{word} {}", names.join("."))
            }
            _ => String::new(),
        };
        let text = format!("{} {label} {}", deeper("from", &source), deeper("to", &target));
        let arrows = self.arrows.entry(source[depth - 1]).or_default();
        arrows.entry((tail, head)).or_default().insert(text.trim().into());
    }

    fn location(&self, id: LocationId) -> Drawing {
        let (model, location) = (self.model, &self.model.locations[id]);
        let part = &model.parts[self.part];
        let mut lines = match location.parent {
            Some(_) => {
                vec![(if location.fault { "name blame" } else { "name" }, caption(model, id))]
            }
            None if part.component == "store" => vec![("name", format!("store {}", part.name))],
            None => vec![("name", part.component.clone())],
        };
        let ports: Vec<_> = part.ports.iter().map(|(name, _)| name.as_str()).collect();
        if location.parent.is_none() && !ports.is_empty() {
            let ports = wrapped(&format!("({})", ports.join(", ")), 44, MOST_LINES);
            lines.extend(ports.into_iter().map(|line| ("note", line)));
        }
        for holds in location.holds.iter().take(MOST_HOLDS) {
            let text = wrapped(&condition_text(model, self.part, holds), 40, MOST_LINES);
            let indented =
                |(index, line)| ("", if index == 0 { line } else { format!("  {line}") });
            lines.extend(text.into_iter().enumerate().map(indented));
        }
        if let Some(more @ 1..) = location.holds.len().checked_sub(MOST_HOLDS) {
            lines.push(("note", format!("and {more} more")));
        }
        let around = self.path(id).iter().rev().nth(1).and_then(|outer| self.arrows.get(outer));
        let loops = around.and_then(|arrows| arrows.get(&(End::Child(id), End::Child(id))));
        for text in loops.into_iter().flatten() {
            let text = wrapped(&format!("↻ {text}"), 40, MOST_LINES);
            lines.extend(text.into_iter().map(|line| ("note", line)));
        }
        let text = Drawing::lines(&lines);
        let inside = self.inside(id);
        let class = match &inside {
            _ if location.parent.is_none() => "component",
            _ if location.fault => "fault",
            Some(_) => "composite",
            None => "mode",
        };
        let content = match inside {
            Some(inside) => text.above(&inside, PAD),
            None => text,
        };
        content.boxed(class, Point::new(PAD + 2.0, PAD - 2.0))
    }

    fn inside(&self, id: LocationId) -> Option<Drawing> {
        let model = self.model;
        let is_child = |&inner: &LocationId| {
            let written = |&outer: &LocationId| !model.locations[outer].generated;
            written(&inner) && model.ancestry(inner).skip(1).find(written) == Some(id)
        };
        let children: Vec<_> = model.subtree(id).skip(1).filter(is_child).map(End::Child).collect();
        children.first()?;
        let arrows = self.arrows.get(&id).into_iter().flatten();
        let arrows: Vec<_> = arrows.filter(|((from, to), _)| from != to).collect();
        let used = arrows.iter().flat_map(|((from, to), _)| [*from, *to]);
        let ends: IndexSet<End> = used.chain(children).collect();
        let word = |text: &str| {
            Drawing::lines(&[("note", text.into())]).boxed("junction", Point::new(5.0, 1.0))
        };
        let draw = |end: &End| match *end {
            End::Start => Drawing::new(Point::zero()).boxed("start", Point::splat(6.0)),
            End::Anywhere => word("anywhere"),
            End::Nothing => word("end"),
            End::Child(child) => self.location(child),
        };
        let edge = |((from, to), texts): (&(End, End), &IndexSet<String>)| {
            let lines = texts.iter().take(4).flat_map(|text| wrapped(text, 26, MOST_LINES + 1));
            let lines: Vec<_> = lines.map(|line| ("note", line)).collect();
            let fails = matches!(*to, End::Child(child) if model.locations[child].fault);
            Edge {
                from: ends.get_index_of(from).unwrap_or_default(),
                to: ends.get_index_of(to).unwrap_or_default(),
                class: if fails { "arrow failure" } else { "arrow" },
                label: (!lines.is_empty()).then(|| Drawing::lines(&lines)),
                tip: None,
            }
        };
        let (boxes, edges): (Vec<_>, Vec<_>) =
            (ends.iter().map(draw).collect(), arrows.into_iter().map(edge).collect());
        Some(arrange(&boxes, &edges, false))
    }
}

fn chance(outcome: &Outcome) -> String {
    match outcome.probability < 1.0 {
        true => format!("@{}", probability(outcome.probability)),
        false => String::new(),
    }
}
