//! A model as plain data, and the one definition of how it steps and weighs.
//!
//! Every part is expanded: ids index the model's vectors, and nothing refers to a component.
//! The modules `language` and `store` make models. You may change a model's numbers before
//! `Plan::compile`, which refuses any that are out of range. Later releases may add fields and
//! variants, so build none of these types yourself, and end each pattern with `..` or `_`.
//!
//! ```
//! # mod phca { pub use {phca_language::*, phca_model::*}; }
//! let model = phca::language::parse("tank.phca", "type Level = low | high; observe level: Level;")?;
//! let level = &model.signals[model.signal("level").unwrap()];
//! assert_eq!(model.values(level.variable), ["low", "high"]);
//! # Ok::<(), phca::Error>(())
//! ```

mod cases;
mod check;
mod density;
mod expr;
mod location;
mod marking;
mod quantity;
mod region;
mod row;
mod signal;
mod spell;
mod step;
mod weigh;
mod window;

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use cases::{Cases, range_text};
pub use density::*;
pub use expr::Expr;
pub use location::{Draw, Holds, Location, Outcome, Rule};
pub use quantity::*;
pub use region::{Border, Notice};
pub use row::Row;
pub use signal::*;
#[doc(hidden)]
pub use step::*;
#[doc(hidden)]
pub use weigh::*;
#[doc(hidden)]
pub use window::Window;

use crate::Diagnostic;
pub use crate::source::{Source, Span};
use crate::text::suggestion;

/// An index into [`Model::types`].
pub type TypeId = usize;
/// An index into [`Model::variables`].
pub type VariableId = usize;
/// An index into [`Model::signals`].
pub type SignalId = usize;
/// An index into [`Model::parts`].
pub type PartId = usize;
/// An index into [`Model::locations`].
pub type LocationId = usize;
/// An index into a [`Type`]'s values. For `bool`, 0 is false and 1 is true.
pub type Value = u16;

/// A machine and its software, as a probabilistic hierarchical constraint automaton.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// How trajectories are weighed.
    pub scoring: Scoring,
    /// Seconds from one step to the next. Without it, a row of a log is a step.
    pub period: Option<f64>,
    /// The finite domains.
    pub types: Vec<Type>,
    /// All variables, those of signals included.
    pub variables: Vec<Variable>,
    /// The commands and readings.
    pub signals: Vec<Signal>,
    /// All parts, nested ones included.
    pub parts: Vec<Part>,
    /// All locations. Each part's are together, in preorder, starting with its body.
    pub locations: Vec<Location>,
    /// The constraints that stand outside every part.
    pub holds: Vec<Holds>,
    /// Conditions that are reported apart from root causes.
    pub hazards: Vec<Hazard>,
    /// The texts that spans point into.
    pub sources: Vec<Source>,
    /// What the front end found doubtful.
    pub warnings: Vec<Diagnostic>,
    /// Conditions that a recovery can be asked for by name.
    #[serde(default)]
    pub goals: Vec<Goal>,
    /// For each command whose cost is given, its variable and what sending each value costs.
    #[serde(default)]
    pub costs: Vec<(VariableId, Vec<f64>)>,
    /// The file's named numbers that depend on the log alone. They are kept only to be shown.
    #[serde(default)]
    pub formulas: Vec<(String, Quantity)>,
    /// The readings that a Livingstone 2 script holds before its first line, by their variables.
    #[serde(default)]
    pub initial_readings: Vec<(VariableId, Value)>,
}

/// How a trajectory is weighed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scoring {
    /// True probabilities: hidden values are summed over.
    #[default]
    Likelihood,
    /// Whatever is consistent has probability 1: the best hidden values count.
    Consistency,
    /// Consistency in which only entering a fault has a cost.
    Rank,
}

/// A finite domain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Type {
    /// Its name.
    pub name: String,
    /// Its values' names, in order.
    pub values: Vec<String>,
}

/// A quantity that takes a value at each step and has no memory.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// Its full name.
    pub name: String,
    /// Its domain.
    pub type_id: TypeId,
    /// The part whose constraints produce it.
    pub owner: Option<PartId>,
    /// Its declaration.
    pub span: Span,
}

/// One instance of a component.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Its full name.
    pub name: String,
    /// Its component's name.
    pub component: String,
    /// The part that declares it.
    pub parent: Option<PartId>,
    /// Its outermost composite, whose `holds` always apply. It may have no children.
    pub body: LocationId,
    /// Its ports' names, each with the variable bound to it.
    pub ports: Vec<(String, VariableId)>,
    /// Made by lowering, and so left out of results.
    pub generated: bool,
    /// Its declaration.
    pub span: Span,
}

/// A named condition on the marking and the variables of one step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hazard {
    /// Its full name.
    pub name: String,
    /// True while the hazard is present.
    pub condition: Expr,
    /// Its declaration.
    pub span: Span,
}

/// A named condition to bring about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// Its full name.
    pub name: String,
    /// True once it is reached.
    pub condition: Expr,
    /// Its declaration.
    pub span: Span,
}

/// The most that sending a command may cost.
#[doc(hidden)]
pub const MAX_COST: f64 = 1e6;

impl Model {
    /// The condition of the goal or hazard with this full name.
    pub fn named_condition(&self, name: &str) -> Option<&Expr> {
        let goals = self.goals.iter().map(|goal| (&goal.name, &goal.condition));
        let hazards = self.hazards.iter().map(|hazard| (&hazard.name, &hazard.condition));
        goals.chain(hazards).find(|(own, _)| *own == name).map(|(_, condition)| condition)
    }

    /// What it costs to send a value of the command with this variable.
    pub fn cost(&self, variable: VariableId, value: Value) -> f64 {
        let given = self.costs.iter().find(|(own, _)| *own == variable);
        given.map_or(1.0, |(_, costs)| costs[usize::from(value)])
    }

    /// The names of a variable's values.
    pub fn values(&self, variable: VariableId) -> &[String] {
        &self.types[self.variables[variable].type_id].values
    }

    /// The signal with this name.
    pub fn signal(&self, name: &str) -> Option<SignalId> {
        self.signals.iter().position(|signal| signal.name == name)
    }

    /// The location with this full name.
    pub fn location(&self, name: &str) -> Option<LocationId> {
        self.locations.iter().position(|location| !location.generated && location.name == name)
    }

    /// The mode or fault with this full name, or a message that offers the nearest.
    #[doc(hidden)]
    pub fn mode_or_fault(&self, name: &str) -> Result<LocationId, String> {
        self.location(name).filter(|&id| self.locations[id].parent.is_some()).ok_or_else(|| {
            let written = self.locations.iter().filter(|l| l.parent.is_some() && !l.generated);
            format!("`{name}` is no mode or fault{}", suggestion(name, written.map(|l| &l.name)))
        })
    }

    /// A location and all that is inside it.
    pub fn subtree(&self, location: LocationId) -> std::ops::Range<LocationId> {
        location..self.locations[location].end
    }

    /// A location, then each composite around it, out to the part's body.
    pub fn ancestry(&self, location: LocationId) -> impl Iterator<Item = LocationId> + '_ {
        std::iter::successors(Some(location), |&inner| self.locations[inner].parent)
    }

    /// The locations directly inside a composite.
    pub fn children(&self, location: LocationId) -> impl Iterator<Item = LocationId> + '_ {
        let end = self.locations[location].end;
        let inside = move |child: LocationId| (child < end).then_some(child);
        std::iter::successors(inside(location + 1), move |&child| inside(self.locations[child].end))
    }

    /// Whether a location is marked, given the sorted marked primitives.
    pub fn is_marked(&self, marking: &[LocationId], location: LocationId) -> bool {
        let first = marking.partition_point(|&primitive| primitive < location);
        marking.get(first).is_some_and(|&primitive| primitive < self.locations[location].end)
    }
}
