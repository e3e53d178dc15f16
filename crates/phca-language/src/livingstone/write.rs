//! Writes an imported model as `.phca`, with one component for all parts that behave alike.

use std::fmt::{Result, Write};

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Model;
use crate::language::is_plain_name;
use crate::model::{Draw, Expr, Location, LocationId, Part, SignalKind, VariableId};

/// The text of a model that [`import`](super::import) gave. Results name the same things.
#[doc(hidden)]
pub fn write(model: &Model) -> String {
    let mut text = String::new();
    file(model, &mut text).expect("a string takes any text");
    text
}

fn file(model: &Model, out: &mut String) -> Result {
    writeln!(out, "// Imported from a Livingstone 2 model. A failure of rank r weighs 1e-r.")?;
    writeln!(out, "scoring rank;\n")?;
    let mut taken = Taken::from_iter([("bool".to_string(), 1)]);
    let types: Vec<_> = model.types.iter().map(|t| fresh(&capital(&t.name), &mut taken)).collect();
    let used: FxHashSet<_> = model.variables.iter().map(|variable| variable.type_id).collect();
    for (id, domain) in model.types.iter().enumerate().filter(|(id, _)| used.contains(id)) {
        let values: Vec<_> = domain.values.iter().map(|value| quoted(value)).collect();
        writeln!(out, "type {} = {};", types[id], values.join(" | "))?;
    }

    let mut components = IndexMap::new();
    let mut parts = String::new();
    for part in &model.parts {
        let name = components
            .entry(component(model, part, &types)?)
            .or_insert_with(|| fresh(&capital(&part.component), &mut taken));
        let bound = part.ports.iter().map(|&(_, variable)| quoted(&model.variables[variable].name));
        writeln!(parts, "part {} = {name}{};", quoted(&part.name), arguments(bound.collect()))?;
    }
    for (text, name) in &components {
        write!(out, "\ncomponent {name}{text}")?;
    }

    writeln!(out, "\n// The harness")?;
    for signal in &model.signals {
        let (name, domain) =
            (quoted(&signal.name), &types[model.variables[signal.variable].type_id]);
        match signal.kind {
            SignalKind::Reading { .. } => {
                let initial = model.initial_readings.iter().find(|own| own.0 == signal.variable);
                let clause = initial.map(|&(variable, value)| {
                    format!(" initially {}", quoted(&model.values(variable)[usize::from(value)]))
                });
                writeln!(out, "observe {name}: {domain}{};", clause.unwrap_or_default())?;
            }
            SignalKind::Command { default } => {
                let default = quoted(&model.values(signal.variable)[usize::from(default)]);
                writeln!(out, "command {name}: {domain} = {default};")?;
            }
        }
    }
    writeln!(out, "\n// What is not seen")?;
    let seen: FxHashSet<_> = model.signals.iter().map(|signal| signal.variable).collect();
    for (_, variable) in model.variables.iter().enumerate().filter(|(id, _)| !seen.contains(id)) {
        writeln!(out, "var {}: {};", quoted(&variable.name), types[variable.type_id])?;
    }
    writeln!(out, "\n{parts}\n// Connections, and what holds in every mode")?;
    let scope = Scope { model, ports: FxHashMap::default() };
    model
        .holds
        .iter()
        .try_for_each(|holds| writeln!(out, "holds {};", scope.expr(&holds.condition)))
}

/// All of a part's component but its name.
fn component(
    model: &Model,
    part: &Part,
    types: &[String],
) -> std::result::Result<String, std::fmt::Error> {
    let mut scope = Scope { model, ports: FxHashMap::default() };
    // A port must not be mistaken for a value or a mode.
    let values = part.ports.iter().flat_map(|&(_, variable)| model.values(variable)).cloned();
    let names = values.chain(model.children(part.body).map(|mode| scope.mode(mode)));
    let mut taken = names.map(|name| (name, 1)).collect();
    let mut ports = Vec::new();
    for (name, variable) in &part.ports {
        let name = fresh(name, &mut taken);
        ports.push(format!("{name}: {}", types[model.variables[*variable].type_id]));
        scope.ports.insert(*variable, name);
    }
    let mut out = format!("{} {{\n", arguments(ports));
    scope
        .lines(&model.locations[part.body])
        .iter()
        .try_for_each(|line| writeln!(out, "  {line}"))?;
    for mode in model.children(part.body) {
        let location = &model.locations[mode];
        write!(out, "  {} {}", if location.fault { "fault" } else { "mode" }, scope.mode(mode))?;
        match &scope.lines(location)[..] {
            [] => writeln!(out, ";")?,
            lines => writeln!(out, " {{\n    {}\n  }}", lines.join("\n    "))?,
        }
    }
    Ok(out + "}\n")
}

/// How things are named in a component, or in the file if it has no ports.
struct Scope<'a> {
    model: &'a Model,
    ports: FxHashMap<VariableId, String>,
}

impl Scope<'_> {
    fn lines(&self, location: &Location) -> Vec<String> {
        let starts = location.starts.iter().map(|draw| format!("start {};", self.draw(draw)));
        let holds = location.holds.iter().map(|h| format!("holds {};", self.expr(&h.condition)));
        let rules = location.rules.iter().map(|rule| match &rule.guard {
            Expr::Constant(true) => format!("goto {};", self.draw(&rule.draw)),
            guard => format!("when {} goto {};", self.expr(guard), self.draw(&rule.draw)),
        });
        starts.chain(holds).chain(rules).collect()
    }

    fn draw(&self, draw: &Draw) -> String {
        let outcomes =
            draw.iter().map(|outcome| match (self.mode(outcome.targets[0]), outcome.probability) {
                (mode, 1.0) => mode,
                (mode, probability @ ..=0.1) => format!("{mode} @ {probability:e}"),
                (mode, probability) => format!("{mode} @ {probability}"),
            });
        outcomes.collect::<Vec<_>>().join(" | ")
    }

    fn mode(&self, mode: LocationId) -> String {
        let location = &self.model.locations[mode];
        quoted(&location.name[self.model.parts[location.part].name.len() + 1..])
    }

    fn variable(&self, variable: VariableId) -> String {
        let port = self.ports.get(&variable).cloned();
        port.unwrap_or_else(|| quoted(&self.model.variables[variable].name))
    }

    fn expr(&self, expr: &Expr) -> String {
        // Imported conditions are disjunctions of conjunctions, but for one more conjunct outside.
        let operands = |joint: &str| {
            let bracketed = |operand: &Expr| match operand {
                Expr::And(_) | Expr::Or(_) => format!("({})", self.expr(operand)),
                _ => self.expr(operand),
            };
            expr.operands().iter().map(bracketed).collect::<Vec<_>>().join(joint)
        };
        match expr {
            Expr::Constant(constant) => constant.to_string(),
            Expr::Marked(mode) => self.mode(*mode),
            Expr::And(_) => operands(" and "),
            Expr::Or(_) => operands(" or "),
            Expr::Not(inner) => match **inner {
                Expr::Marked(mode) => format!("not {}", self.mode(mode)),
                _ => self.comparison(inner, "!="),
            },
            _ => self.comparison(expr, "=="),
        }
    }

    fn comparison(&self, expr: &Expr, sign: &str) -> String {
        let (left, right) = match *expr {
            Expr::Is(left, value) => (left, quoted(&self.model.values(left)[usize::from(value)])),
            Expr::Same(left, right) => (left, self.variable(right)),
            _ => unreachable!("L2 has no other kind of term"),
        };
        format!("{} {sign} {right}", self.variable(left))
    }
}

/// A list in brackets, one to a line if it is long.
fn arguments(list: Vec<String>) -> String {
    match list.join(", ") {
        line if line.len() <= 60 => format!("({line})"),
        _ => format!("(\n  {}\n)", list.join(",\n  ")),
    }
}

fn quoted(name: &str) -> String {
    if is_plain_name(name) { name.into() } else { format!("`{name}`") }
}

fn capital(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The names in use, each with the last number that was tried after it.
type Taken = FxHashMap<String, usize>;

/// A name that results never show, made plain and unlike any that is taken.
fn fresh(wanted: &str, taken: &mut Taken) -> String {
    let mut stem = wanted.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    if !is_plain_name(&stem) {
        stem.insert_str(0, "the_");
    }
    let mut name = stem.clone();
    while taken.contains_key(&name) {
        let number = taken.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(1);
        name = format!("{stem}{number}");
    }
    taken.insert(name.clone(), 1);
    name
}
