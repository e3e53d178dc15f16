//! What a saved run records of its model: its structure item by item, and a digest of its numbers.
//!
//! Each item is spelled out with names, and the text is digested. A change to how an existing
//! construct is spelled would refuse every stored checkpoint, so a new one must add text only where
//! it is used.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Draw, Expr, Holds, Location, LocationId, Quantity, Shape, Signal, SignalKind};
use crate::{ErrorKind, Model, Result};

/// The most changes of one kind that a refusal names.
const MOST_NAMED: usize = 5;

pub struct Outline {
    pub(super) summary: Summary,
    /// A name for each location that no other has, and that does not depend on other parts.
    pub(super) locations: Vec<String>,
    /// A digest of all of it in the model's own order, on which the compiler's numbering depends.
    pub(super) verbatim: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Summary {
    /// By item, such as "signal volts", a digest of all that is said of it but the numbers.
    structure: BTreeMap<String, u32>,
    numbers: u32,
}

impl Outline {
    pub fn of(model: &Model) -> Self {
        let locations = distinct(model.locations.iter().map(|location| &location.name));
        let variables = distinct(model.variables.iter().map(|variable| &variable.name));
        let mut speller = Speller::new(model, &locations, &variables);
        speller.item("the scoring".into(), |_| format!("{:?}", model.scoring));
        speller.item("the period".into(), |_| format!("{:?}", model.period));
        speller.item("the file's constraints".into(), |own| own.holds(&model.holds));
        for (id, variable) in model.variables.iter().enumerate() {
            speller.item(format!("variable `{}`", variables[id]), |_| model.values(id).join(" "));
            speller.verbatim.update(&variable.owner.map_or(0, |part| part + 1).to_le_bytes());
        }
        for signal in &model.signals {
            speller.item(format!("signal `{}`", signal.name), |own| own.signal(signal));
        }
        for (name, location) in locations.iter().zip(&model.locations) {
            let kind = if location.parent.is_none() { "part" } else { "location" };
            speller.item(format!("{kind} `{name}`"), |own| own.location(location));
        }
        for hazard in &model.hazards {
            speller.item(format!("hazard `{}`", hazard.name), |own| own.expr(&hazard.condition));
        }
        let Speller { summary, verbatim, .. } = speller;
        Self { summary, verbatim: verbatim.finalize(), locations }
    }

    /// One number for all of the structure.
    pub fn structure_digest(&self) -> u32 {
        let items = self.summary.structure.iter();
        items.fold(0, |sum, (name, digest)| sum ^ digest_of(&format!("{name} {digest}")))
    }

    /// Refuses a model that had another structure, and gives a note if it had other numbers.
    pub(super) fn compare(&self, saved: &Summary) -> Result<Option<&'static str>> {
        let (ours, theirs) = (&self.summary.structure, &saved.structure);
        let differs = |name: &&String| theirs.get(*name).is_some_and(|old| *old != ours[*name]);
        let changes = [
            listed("added", ours.keys().filter(|name| !theirs.contains_key(*name))),
            listed("removed", theirs.keys().filter(|name| !ours.contains_key(*name))),
            listed("changed", ours.keys().filter(differs)),
        ];
        let changes: Vec<String> = changes.into_iter().flatten().collect();
        if !changes.is_empty() {
            return Err(ErrorKind::Saved
                .error(format!(
                    "the state was saved under another model, whose structure differs ({})",
                    changes.join("; ")
                ))
                .with_hint("resume with the model as it was, or start afresh"));
        }
        Ok((self.summary.numbers != saved.numbers).then_some(
            "the model's numbers have changed since this state was saved; \
             what was learned under the old ones is kept",
        ))
    }
}

fn listed<'a>(change: &str, names: impl Iterator<Item = &'a String>) -> Option<String> {
    let names: Vec<&str> = names.map(String::as_str).collect();
    let (named, rest) = names.split_at(names.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    (!names.is_empty()).then(|| format!("{change}: {}{more}", named.join(", ")))
}

/// Generated names hold ids, as in `timer#7`. Here they are counted among those of their own kind.
fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut counts = FxHashMap::<&str, usize>::default();
    let name = |name: &'a String| {
        let stem = name.split('#').next().unwrap_or_default();
        let count = counts.entry(stem).and_modify(|count| *count += 1).or_default();
        if *count == 0 { stem.into() } else { format!("{stem}#{count}") }
    };
    names.map(name).collect()
}

fn digest_of(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

/// Spells out items, and sets their numbers aside.
struct Speller<'a> {
    model: &'a Model,
    locations: &'a [String],
    variables: &'a [String],
    /// Those of the item at hand.
    numbers: Vec<f64>,
    summary: Summary,
    verbatim: crc32fast::Hasher,
}

impl<'a> Speller<'a> {
    fn new(model: &'a Model, locations: &'a [String], variables: &'a [String]) -> Self {
        let summary = Summary { structure: BTreeMap::new(), numbers: 0 };
        let (numbers, verbatim) = Default::default();
        Self { model, locations, variables, numbers, summary, verbatim }
    }

    fn item(&mut self, name: String, spell: impl FnOnce(&mut Self) -> String) {
        let text = spell(self);
        let numbers = format!("{name} {:?}", std::mem::take(&mut self.numbers));
        [&text, &numbers].iter().for_each(|text| self.verbatim.update(text.as_bytes()));
        // Not an exclusive or, under which one change to two like parts would cancel.
        self.summary.numbers = self.summary.numbers.wrapping_add(digest_of(&numbers));
        self.summary.structure.insert(name, digest_of(&text));
    }

    fn location(&mut self, location: &Location) -> String {
        let mut text = String::from(if location.fault { "fault" } else { "mode" });
        text.extend(location.parent.map(|parent| format!(" in {}", self.locations[parent])));
        for draw in &location.starts {
            text += &format!("; start {}", self.draw(draw));
        }
        for rule in &location.rules {
            text += &format!("; when {} goto {}", self.expr(&rule.guard), self.draw(&rule.draw));
        }
        text + &self.holds(&location.holds)
    }

    /// Their order does not matter.
    fn holds(&mut self, all: &[Holds]) -> String {
        let mut all: Vec<_> =
            all.iter().map(|h| (self.expr(&h.condition), h.probability)).collect();
        all.iter().for_each(|(text, _)| self.verbatim.update(text.as_bytes()));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        self.numbers.extend(all.iter().map(|holds| holds.1));
        all.iter().flat_map(|(text, _)| ["; holds ", text]).collect()
    }

    fn draw(&mut self, draw: &Draw) -> String {
        self.numbers.extend(draw.iter().map(|outcome| outcome.probability));
        let name = |&target: &LocationId| self.locations[target].as_str();
        let outcomes = draw.iter().map(|one| one.targets.iter().map(name).collect::<Vec<_>>());
        outcomes.map(|targets| targets.join(", ")).collect::<Vec<_>>().join(" | ")
    }

    fn expr(&self, expr: &Expr) -> String {
        let value = |variable, value: u16| self.model.values(variable)[usize::from(value)].as_str();
        let joined = |word: &str| {
            let operands: Vec<String> = expr.operands().iter().map(|e| self.expr(e)).collect();
            format!("{word}({})", operands.join(", "))
        };
        match *expr {
            Expr::Constant(truth) => truth.to_string(),
            Expr::Is(variable, one) => {
                format!("{} is {}", self.variables[variable], value(variable, one))
            }
            Expr::In(variable, ref some) => {
                let values: Vec<&str> = some.iter().map(|&one| value(variable, one)).collect();
                format!("{} in ({})", self.variables[variable], values.join(", "))
            }
            Expr::Same(left, right) => {
                format!("{} == {}", self.variables[left], self.variables[right])
            }
            Expr::Marked(location) => format!("marked({})", self.locations[location]),
            Expr::Not(_) => joined("not"),
            Expr::And(_) => joined("and"),
            Expr::Or(_) => joined("or"),
            Expr::Implies(_) => joined("implies"),
            Expr::Iff(_) => joined("iff"),
        }
    }

    fn signal(&mut self, signal: &Signal) -> String {
        let (sampling, numbers) = (&signal.sampling, &mut self.numbers);
        let mut text = match signal.kind {
            SignalKind::Command { default } => format!("command = {default}"),
            SignalKind::Reading { noise } => {
                numbers.push(noise);
                "observe".into()
            }
        };
        numbers.extend(sampling.bands.iter().chain([&sampling.hysteresis]));
        numbers.extend(sampling.band_values.iter().map(|&value| f64::from(value)));
        if let Some(hold) = sampling.hold {
            numbers.extend(hold.steps.map(|steps| steps as f64));
            text += &format!(" hold {:?}", hold.stale);
        }
        numbers.extend(sampling.memory);
        for density in signal.densities() {
            text += match density.shape {
                Shape::Student(freedom) => {
                    numbers.push(freedom);
                    " student"
                }
                Shape::Normal => " normal",
                Shape::Uniform => " uniform",
                Shape::Unknown => " unknown",
            };
        }
        for source in signal.formulas() {
            source.walk(&mut |quantity| {
                text += &match quantity {
                    Quantity::Column(name) => format!(" column({name})"),
                    Quantity::Constant(number) => {
                        numbers.push(*number);
                        " number".into()
                    }
                    Quantity::Magnitude(_) => " Magnitude".into(),
                    Quantity::Binary(operator, _) => format!(" {operator:?}"),
                    Quantity::Signal(id) => format!(" signal({})", self.model.signals[*id].name),
                    Quantity::Unary(function, _) => format!(" {function:?}"),
                    Quantity::Choice(_) => " Choice".into(),
                    Quantity::Middle(_) => " Middle".into(),
                    Quantity::Window(statistic, _, steps) => {
                        numbers.push(*steps as f64);
                        format!(" {statistic:?}")
                    }
                };
            });
        }
        text
    }
}
