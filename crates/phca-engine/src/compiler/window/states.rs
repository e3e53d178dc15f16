//! The marking as many-valued variables: one for a unit, or one a primitive where a part's
//! threads would multiply out to too many markings.

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::formula::{among, any};
use super::moves::{Case, tabulate};
use crate::Plan;
use crate::model::{LocationId, Marking, PartId};
use crate::solver::{Lit, Problem, Variable};

/// A state variable, and for each of its values whether a location is then marked.
type Place = (usize, SmallVec<[bool; 8]>);

/// One variable of the state.
#[derive(Debug, Serialize, Deserialize)]
pub struct StateVariable {
    /// The primitives that each value marks.
    pub markings: Vec<Marking>,
    /// The faults that each value marks, sorted.
    pub faults: Vec<Marking>,
    /// What each value costs at step 0. Empty for a primitive of a spread part.
    pub start: Vec<f64>,
    /// Where each value leads. Empty if it never changes, or is a primitive of a spread part.
    pub(super) cases: Vec<Case>,
    /// Whether it keeps its first value for good, at no cost.
    pub constant: bool,
}

/// All the variables of the state.
#[derive(Debug, Serialize, Deserialize)]
pub struct States {
    pub variables: Vec<StateVariable>,
    /// The parts that have a variable for each primitive.
    pub spread: Vec<PartId>,
    /// For each location, the variables that can mark it, each with the values that do.
    places: Vec<SmallVec<[Place; 1]>>,
}

impl States {
    pub(super) fn of(plan: &Plan) -> Self {
        let model = plan.model();
        let (mut variables, mut spread) = (Vec::new(), Vec::new());
        for units in plan.units().chunk_by(|a, b| a.part == b.part) {
            let tables: Option<Vec<_>> = units.iter().map(|unit| tabulate(model, unit)).collect();
            variables.extend(tables.unwrap_or_else(|| {
                spread.push(units[0].part);
                let inside = model.subtree(model.parts[units[0].part].body);
                let primitives = inside.filter(|&id| model.locations[id].end == id + 1);
                let variable = |primitive| StateVariable {
                    markings: vec![Marking::new(), smallvec![primitive]],
                    faults: vec![Marking::new(), model.faults_in(&[primitive])],
                    start: Vec::new(),
                    cases: Vec::new(),
                    constant: false,
                };
                primitives.map(variable).collect()
            }));
        }
        let mut states =
            Self { variables, spread, places: vec![SmallVec::new(); model.locations.len()] };
        for (index, StateVariable { markings, .. }) in states.variables.iter().enumerate() {
            for (value, marking) in markings.iter().enumerate() {
                for location in marking.iter().flat_map(|&primitive| model.ancestry(primitive)) {
                    let places = &mut states.places[location];
                    if places.last().is_none_or(|(last, _)| *last != index) {
                        places.push((index, smallvec![false; markings.len()]));
                    }
                    let last = places.len() - 1;
                    places[last].1[value] = true;
                }
            }
        }
        states
    }

    /// Adds one step's state variables to a problem.
    pub fn add_to(&self, problem: &mut Problem) -> Vec<Variable> {
        self.variables.iter().map(|state| problem.variable(state.markings.len())).collect()
    }

    /// A literal that is true just while a location is marked in this state.
    pub fn marked(&self, problem: &mut Problem, state: &[Variable], location: LocationId) -> Lit {
        let ways = self.places[location].iter().flat_map(|(at, values)| among(state[*at], values));
        any(problem, &ways.collect::<SmallVec<[Lit; 4]>>())
    }

    /// The indices of the variables that can mark a location.
    pub fn marking(&self, location: LocationId) -> impl Iterator<Item = usize> + '_ {
        self.places[location].iter().map(|&(index, _)| index)
    }

    /// Each variable and value that marks a location.
    pub fn values_marking(&self, location: LocationId) -> impl Iterator<Item = (usize, usize)> {
        self.places[location].iter().flat_map(|(at, marks)| {
            (0..marks.len()).filter(|&value| marks[value]).map(|value| (*at, value))
        })
    }

    pub fn is_marked(&self, values: &[u16], location: LocationId) -> bool {
        self.places[location].iter().any(|(at, marks)| marks[usize::from(values[*at])])
    }

    /// Each variable's value in a marking that the model can reach.
    pub fn encode(&self, marking: &[LocationId]) -> Vec<u16> {
        let mut shares = vec![Marking::new(); self.variables.len()];
        for &primitive in marking {
            self.marking(primitive).for_each(|index| shares[index].push(primitive));
        }
        let value = |(state, share): (&StateVariable, Marking)| {
            state.markings.iter().position(|own| *own == share).unwrap_or(0) as u16
        };
        self.variables.iter().zip(shares).map(value).collect()
    }

    /// The marked faults, sorted, given each variable's value.
    pub fn faults(&self, values: &[u16]) -> Vec<LocationId> {
        let own = self.variables.iter().zip(values);
        let mut faults: Vec<LocationId> =
            own.flat_map(|(state, &value)| &state.faults[value as usize]).copied().collect();
        faults.sort_unstable();
        faults.dedup();
        faults
    }

    /// The marked primitives, sorted, given each variable's value.
    pub fn decode(&self, values: &[u16]) -> Vec<LocationId> {
        let own = self.variables.iter().zip(values);
        let mut marking: Vec<LocationId> =
            own.flat_map(|(state, &value)| &state.markings[value as usize]).copied().collect();
        marking.sort_unstable();
        marking
    }
}
