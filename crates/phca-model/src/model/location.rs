//! Locations, and the rules and constraints that they carry.

use serde::{Deserialize, Serialize};

use super::{Expr, LocationId, PartId, Span};

/// A mode or a fault: composite if it has children, else primitive.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// Its full name, as results give it. A body has its part's name.
    pub name: String,
    /// The part that it belongs to.
    pub part: PartId,
    /// The composite around it. A part's body has none.
    pub parent: Option<LocationId>,
    /// One past its last descendant.
    pub end: LocationId,
    /// Whether it is reported as a fault.
    pub fault: bool,
    /// Made by lowering. Results name its nearest written ancestor instead, unless that is the
    /// body or has a written location marked inside it.
    pub generated: bool,
    /// Independent draws, each made whenever it is entered.
    pub starts: Vec<Draw>,
    /// Its ways out, tried in order.
    pub rules: Vec<Rule>,
    /// What is true while it is marked.
    pub holds: Vec<Holds>,
    /// Its declaration.
    pub span: Span,
}

impl Location {
    /// A written mode with nothing in it yet.
    #[doc(hidden)]
    pub fn new(
        name: String,
        part: PartId,
        parent: Option<LocationId>,
        end: LocationId,
        span: Span,
    ) -> Self {
        let (starts, rules, holds) = Default::default();
        Self { name, part, parent, end, fault: false, generated: false, starts, rules, holds, span }
    }
}

/// A guarded way out of a location.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// When it applies.
    pub guard: Expr,
    /// Where it leads.
    pub draw: Draw,
    /// Its text.
    pub span: Span,
}

/// A choice of one outcome, or of none with the probability left over.
pub type Draw = Vec<Outcome>;

/// One result of a draw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The locations entered together. `end` has none.
    pub targets: Vec<LocationId>,
    /// In (0, 1].
    pub probability: f64,
}

/// A constraint: hard if its probability is 1, else soft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holds {
    /// What should be true.
    pub condition: Expr,
    /// How likely it is to be true, in (0, 1].
    pub probability: f64,
    /// Its text.
    pub span: Span,
}
