//! The discrete draws that the logs meet, and their probabilities under any values of the marks.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::Plan;
use crate::model::{Expr, Follow, LocationId, Marking, SignalId, Stepper, Value, VariableId};

/// The most outcomes of one unit's step that are followed.
const MOST_OUTCOMES: usize = 1 << 12;

/// A draw, with all that its probabilities depend on.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Draw {
    /// A unit's first marking.
    Start(usize),
    /// A unit's next marking, from its own.
    Step(usize, Marking, Given),
    /// The outputs of a mechanism.
    Outputs(usize, Given),
    /// The value that is read of a signal, given the true one.
    Read(SignalId, Value),
}

/// The values of the variables that a draw reads, and those of its locations that are marked.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Given {
    pub values: SmallVec<[Value; 8]>,
    /// Sorted.
    pub marked: Marking,
}

/// A marking, or values.
pub type Outcome = SmallVec<[usize; 4]>;

/// Each outcome of each draw is an *event*. One draw's events are numbered in a run.
#[derive(Default)]
pub struct Draws {
    /// Each with its first event, and its outcomes.
    pub known: IndexMap<Draw, (usize, Vec<Outcome>), FxBuildHasher>,
    /// By event, under the latest values.
    pub probabilities: Vec<f64>,
}

impl Draws {
    /// A draw's number among the known ones.
    pub fn add(&mut self, plan: &Plan, draw: Draw) -> usize {
        let entry = self.known.entry(draw);
        let (index, first) = (entry.index(), self.probabilities.len());
        entry.or_insert_with_key(|draw| {
            let (outcomes, probabilities): (_, Vec<f64>) = draw.outcomes(plan).into_iter().unzip();
            self.probabilities.extend(probabilities);
            (first, outcomes)
        });
        index
    }

    /// Each of a draw's events, with its outcome.
    pub fn events(&self, draw: usize) -> impl Iterator<Item = (usize, &Outcome)> {
        let (first, outcomes) = &self.known[draw];
        (*first..).zip(outcomes)
    }

    /// Each event's probability in another plan of the same form.
    pub fn under(&self, plan: &Plan) -> Vec<f64> {
        let mut probabilities = Vec::with_capacity(self.probabilities.len());
        for (draw, (_, outcomes)) in &self.known {
            let fresh = draw.outcomes(plan);
            probabilities.extend(outcomes.iter().enumerate().map(|(at, outcome)| {
                let mut likely = fresh.get(at).into_iter().chain(&fresh);
                likely.find(|(own, _)| own == outcome).map_or(0.0, |(_, probability)| *probability)
            }));
        }
        probabilities
    }
}

impl Given {
    fn value(&self, variables: &[VariableId]) -> impl Fn(VariableId) -> Value {
        move |variable| self.values[variables.partition_point(|&own| own < variable)]
    }

    fn is_marked(&self) -> impl Fn(LocationId) -> bool {
        |location| self.marked.binary_search(&location).is_ok()
    }
}

impl Draw {
    fn outcomes(&self, plan: &Plan) -> Vec<(Outcome, f64)> {
        let model = plan.model();
        let mut stepper = Stepper::new(model, Follow::Likeliest(MOST_OUTCOMES));
        let mut outcomes = match self {
            Self::Start(unit) => stepper.start(&plan.units()[*unit].threads),
            Self::Step(unit, marking, given) => {
                let (value, marked) =
                    (given.value(&plan.units()[*unit].variables), given.is_marked());
                stepper.step(marking, &|guard: &Expr| guard.eval(&value, &marked))
            }
            Self::Outputs(mechanism, given) => {
                let mechanism = &plan.mechanisms()[*mechanism];
                let found = mechanism.assignments(
                    model,
                    &given.value(&mechanism.inputs),
                    &given.is_marked(),
                );
                let found = found.unwrap_or_default().into_iter();
                found
                    .map(|(values, weight)| (values.into_iter().map(usize::from).collect(), weight))
                    .collect()
            }
            Self::Read(signal, actual) => {
                let values = 0..model.values(model.signals[*signal].variable).len();
                values
                    .map(|read| {
                        (smallvec![read], model.reading_weight(*signal, read as Value, *actual))
                    })
                    .collect()
            }
        };
        outcomes.retain(|(_, probability)| *probability > 0.0);
        outcomes
    }
}
