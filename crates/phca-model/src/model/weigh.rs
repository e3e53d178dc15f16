//! How a valuation is weighed: constraints grouped by the variables that they produce.

use std::borrow::Cow;
use std::cell::Cell;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Expr, LocationId, Model, PartId, Row, Scoring, SignalId, SignalKind, Span, Value, VariableId,
};

/// The most partial assignments that one mechanism may try under one set of inputs.
#[doc(hidden)]
pub const MAX_ASSIGNMENTS: usize = 1 << 22;

/// With more values than this to try, a constraint is first reduced to what it says of them.
const MANY_VALUES: usize = 8;

/// A soft `holds`, or one conjunct of a hard one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Constraint {
    /// What should be true.
    pub condition: Expr,
    /// 1 if it is hard.
    pub probability: f64,
    /// It applies while this is marked; always, if there is none.
    pub location: Option<LocationId>,
    /// The part that states it.
    pub part: Option<PartId>,
    /// The variables that it mentions, sorted.
    pub variables: Vec<VariableId>,
    /// Its `holds`.
    pub span: Span,
}

/// Variables that are weighed together, with the constraints that produce them. One with no
/// outputs only checks its inputs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Mechanism {
    /// The variables that it produces, sorted.
    pub outputs: Vec<VariableId>,
    /// The other variables that it reads, sorted.
    pub inputs: Vec<VariableId>,
    /// What weighs its outputs.
    pub constraints: Vec<Constraint>,
    /// Whether the weights are a part's distribution, scaled by 1/a and 1/Z.
    pub normalised: bool,
    /// The readings with a memory that it produces, or checks if it produces nothing. Each has the
    /// power to which its likelihood is raised.
    pub discounts: Vec<(SignalId, f64)>,
}

/// Values of a mechanism's outputs, with their weight.
#[doc(hidden)]
pub type Assignment = (SmallVec<[Value; 4]>, f64);

impl Model {
    /// Every constraint of the model, with hard conjunctions split.
    #[doc(hidden)]
    pub fn constraints(&self) -> Vec<Constraint> {
        let of_file = self.holds.iter().map(|holds| (holds, None, None));
        let of_parts = self.locations.iter().enumerate().flat_map(|(id, location)| {
            let applies = location.parent.map(|_| id);
            location.holds.iter().map(move |holds| (holds, applies, Some(location.part)))
        });
        let mut constraints = Vec::new();
        for (holds, location, part) in of_file.chain(of_parts) {
            let hard = holds.probability >= 1.0;
            let conditions =
                if hard { holds.condition.conjuncts() } else { vec![&holds.condition] };
            constraints.extend(conditions.into_iter().map(|condition| Constraint {
                condition: condition.clone(),
                probability: holds.probability,
                location,
                part,
                variables: condition.variables(),
                span: holds.span,
            }));
        }
        constraints
    }

    /// The factor that a row gives to a value of a reading's variable.
    #[doc(hidden)]
    pub fn cell_weight(&self, row: &Row, signal: SignalId, actual: Value) -> f64 {
        let weighed = |read| self.reading_weight(signal, read, actual);
        let case = row.weights(signal).get(usize::from(actual)).copied();
        case.unwrap_or_else(|| row.get(signal).map_or(1.0, weighed))
    }

    /// The factor that a discrete reading gives to a value of its variable.
    #[doc(hidden)]
    pub fn reading_weight(&self, signal: usize, read: Value, actual: Value) -> f64 {
        let signal = &self.signals[signal];
        let noise = match signal.kind {
            SignalKind::Reading { noise } => noise,
            SignalKind::Command { .. } => 0.0,
        };
        let others = self.values(signal.variable).len().saturating_sub(1);
        if read == actual { 1.0 - noise } else { noise / others as f64 }
    }
}

impl Scoring {
    /// Combines the weights of two valuations.
    #[doc(hidden)]
    pub fn combine(self, a: f64, b: f64) -> f64 {
        if self == Self::Likelihood { a + b } else { a.max(b) }
    }
}

impl Constraint {
    /// Its factor, before any normalising, when its condition has this truth.
    pub fn weight(&self, truth: bool) -> f64 {
        if truth { self.probability } else { 1.0 - self.probability }
    }
}

impl Mechanism {
    /// Each assignment to the outputs that has weight, before readings are counted. `None` if
    /// there are more than [`MAX_ASSIGNMENTS`] to try.
    pub fn assignments(
        &self,
        model: &Model,
        input: &impl Fn(VariableId) -> Value,
        marked: &impl Fn(LocationId) -> bool,
    ) -> Option<Vec<Assignment>> {
        let values: SmallVec<[Cell<Value>; 4]> =
            self.outputs.iter().map(|_| Cell::new(0)).collect();
        let position = |variable: VariableId| self.outputs.binary_search(&variable).ok();
        let value =
            |variable| position(variable).map_or_else(|| input(variable), |at| values[at].get());
        let truth = |condition: &Expr| condition.eval(&value, marked);
        let known = |variable| position(variable).is_none().then(|| input(variable));
        let sizes: SmallVec<_> =
            self.outputs.iter().map(|&output| model.values(output).len()).collect();
        let is_large = sizes.iter().any(|&size| size > MANY_VALUES);
        let mut search =
            Enumeration { values: &values, sizes, tried: 0, found: Vec::new(), active: Vec::new() };

        for constraint in self.constraints.iter().filter(|c| c.location.is_none_or(marked)) {
            let owned: SmallVec<[usize; 4]> =
                constraint.variables.iter().filter_map(|&v| position(v)).collect();
            let condition = match &constraint.condition {
                whole if is_large => Cow::Owned(whole.given(&known, marked)),
                whole => Cow::Borrowed(whole),
            };
            let mut weights = [constraint.weight(false), constraint.weight(true)];
            if self.normalised && constraint.probability < 1.0 {
                let mut counts = [0usize; 2];
                search.count(&owned, &mut || counts[usize::from(truth(&condition))] += 1)?;
                weights = [0, 1].map(|side| weights[side] / counts[side].max(1) as f64);
            }
            search.active.push((owned.last().map_or(0, |last| last + 1), condition, weights));
        }
        search.extend(&truth)?;
        let mut found = search.found;
        if self.normalised {
            let total: f64 = found.iter().map(|(_, weight)| weight).sum();
            found.iter_mut().for_each(|(_, weight)| *weight /= total);
        }
        Some(found)
    }

    /// The power to which its likelihood is raised in a row that has all its readings.
    pub fn power(&self) -> f64 {
        self.discounts.iter().map(|it| it.1).fold(1.0, f64::min)
    }

    /// Scales its assignments so that the likelihood of each reading with a memory is discounted.
    /// `read` gives a signal's cell. An empty one has the likelihood 1, and so stays as it is.
    pub fn discount(
        &self,
        model: &Model,
        assignments: &mut [Assignment],
        read: impl Fn(SignalId) -> Option<Value>,
    ) {
        let counts =
            |(signal, _): &&(SignalId, f64)| self.outputs.is_empty() || read(*signal).is_some();
        let Some(power) = self.discounts.iter().filter(counts).map(|it| it.1).reduce(f64::min)
        else {
            return;
        };
        let weighed = |(values, weight): &Assignment| {
            let factor = |&(signal, _): &(SignalId, f64)| {
                let at = self.outputs.binary_search(&model.signals[signal].variable).ok()?;
                Some(model.reading_weight(signal, read(signal)?, values[at]))
            };
            weight * self.discounts.iter().filter_map(factor).product::<f64>()
        };
        let likelihood: f64 = assignments.iter().map(weighed).sum();
        if likelihood > 0.0 {
            let scale = libm::pow(likelihood, power - 1.0);
            assignments.iter_mut().for_each(|(_, weight)| *weight *= scale);
        }
    }
}

/// A depth-first walk over a mechanism's outputs, which tests each constraint as soon as it can.
struct Enumeration<'a> {
    values: &'a [Cell<Value>],
    sizes: SmallVec<[usize; 4]>,
    /// Each constraint, after how many outputs it can be tested, and its weight by truth.
    active: Vec<(usize, Cow<'a, Expr>, [f64; 2])>,
    tried: usize,
    found: Vec<Assignment>,
}

impl Enumeration<'_> {
    fn count(&self, positions: &[usize], visit: &mut impl FnMut()) -> Option<()> {
        let total = positions.iter().try_fold(1usize, |n, &at| n.checked_mul(self.sizes[at]));
        for mut index in 0..total.filter(|&total| total <= MAX_ASSIGNMENTS)? {
            for &at in positions {
                self.values[at].set((index % self.sizes[at]) as Value);
                index /= self.sizes[at];
            }
            visit();
        }
        Some(())
    }

    fn extend(&mut self, truth: &impl Fn(&Expr) -> bool) -> Option<()> {
        // Each entry: how many outputs are set, the last one's value, and the weight before it.
        let mut stack: SmallVec<[(usize, usize, f64); 8]> = SmallVec::from_slice(&[(0, 0, 1.0)]);
        while let Some((depth, value, mut weight)) = stack.pop() {
            self.tried += 1;
            if self.tried > MAX_ASSIGNMENTS {
                return None;
            }
            if depth > 0 {
                self.values[depth - 1].set(value as Value);
                if value + 1 < self.sizes[depth - 1] {
                    stack.push((depth, value + 1, weight));
                }
            }
            for (_, condition, weights) in self.active.iter().filter(|(ready, ..)| *ready == depth)
            {
                weight *= weights[usize::from(truth(condition))];
            }
            if weight > 0.0 && depth == self.sizes.len() {
                self.found.push((self.values.iter().map(Cell::get).collect(), weight));
            } else if weight > 0.0 {
                stack.push((depth + 1, 0, weight));
            }
        }
        Some(())
    }
}
