//! Lists all that a leaf can do from one state, by asking the model.
//!
//! It is a depth-first walk through the leaf's factors and then its regions. A wire is given each
//! of its values only when something reads it, so a rule that reads one of twenty inputs costs no
//! more than a rule that reads one of one.

use std::cell::Cell;

use smallvec::SmallVec;

use super::super::valuations::ANY;
use super::super::wires::Wires;
use crate::compiler::tree::{Decomposition, Factor, Leaf, RegionId, Source, Wire, WireId};
use crate::model::{
    Border, Expr, Follow, LocationId, Marking, Markings, Model, Notice, Scoring, SignalId, Stepper,
    Value,
};

/// The most next markings that one region may have under one valuation.
const MAX_OUTCOMES: usize = 1 << 12;

/// The marking of each of a leaf's regions. Past the locations, it may have a `Stayed` notice for
/// each shared composite that threads elsewhere may be keeping marked.
pub type State = SmallVec<[Marking; 1]>;

/// Called with the values of all wires, the next state and the weight. It says whether to go on.
/// With no next state, the weight is that of the marking alone.
pub type Visit<'a> = &'a mut dyn FnMut(&[Value], Option<&State>, f64) -> bool;

pub struct Expansion<'a> {
    pub model: &'a Model,
    pub tree: &'a Decomposition,
    pub leaf: &'a Leaf,
    /// The wires on the leaf's edge.
    pub edge: &'a [WireId],
    /// Whether every input gets each of its values, read or not. Edges are then cheaper to merge.
    pub spell_out: bool,
    /// Whether the marking is also visited alone.
    pub both_phases: bool,
    /// The filled cells of the readings that the leaf discounts.
    pub discounted: &'a [(SignalId, Value)],
    pub wires: &'a mut Wires,
    /// By wire, its value or `ANY`.
    pub values: &'a mut [Value],
    /// Set if some outcomes were left out.
    pub truncated: bool,
    /// Set if the state's moves may not add up to its weight under the row alone.
    pub uneven: bool,
}

/// The first wire that was read while it had no value.
type Missing = Cell<Option<WireId>>;

impl Expansion<'_> {
    /// Visits each way on from a state, or into step 0 if there is none. Returns false if there
    /// were too many.
    pub fn run(&mut self, state: Option<&State>, visit: Visit) -> bool {
        let (model, tree) = (self.model, self.tree);
        for &wire in self.edge.iter().filter(|wire| !self.leaf.inputs.contains(wire)) {
            self.values[wire] = match (tree.meaning(wire), state) {
                (Wire::View(region), Some(state)) => {
                    let marking = self.own(state, region).cloned().unwrap_or_default();
                    self.wires.view_of(model, tree, region, &marking)
                }
                (_, Some(_)) => ANY,
                (_, None) => 0,
            };
        }
        let finished = match state {
            Some(state) => self.weigh(state, 0, 1.0, visit),
            None => {
                // Only notices matter before step 0.
                let silent = |wire: &&WireId| {
                    matches!(tree.meaning(**wire), Wire::Variable(_) | Wire::View(_))
                };
                self.leaf.inputs.iter().filter(silent).for_each(|&wire| self.values[wire] = 0);
                self.step(None, &mut State::new(), 1.0, visit)
            }
        };
        self.edge.iter().for_each(|&wire| self.values[wire] = ANY);
        finished
    }

    /// Gives values to the outputs of the factors from this one on.
    fn weigh(&mut self, state: &State, at: usize, weight: f64, visit: Visit) -> bool {
        let Some(&factor) = self.leaf.factors.get(at) else {
            return (!self.both_phases || self.stop(weight, visit))
                && self.step(Some(state), &mut State::new(), weight, visit);
        };
        let (factor, missing) = (&self.tree.factors[factor], Missing::default());
        let value = |variable| self.value(WireId::new(variable), &missing);
        let marked = |location| self.is_marked(state, location, &missing);
        let found = match factor {
            Factor::Mechanism(mechanism) => mechanism.assignments(self.model, &value, &marked),
            Factor::Gate { condition, .. } => {
                Some(vec![(SmallVec::from_slice(&[condition.eval(&value, &marked).into()]), 1.0)])
            }
        };
        if let Some(wire) = missing.get() {
            return self.branch(wire, &mut |this| this.weigh(state, at, weight, visit));
        }
        let Some(mut found) = found else { return false };
        if let Factor::Mechanism(mechanism) = factor {
            let read = |signal| self.discounted.iter().find(|it| it.0 == signal).map(|it| it.1);
            mechanism.discount(self.model, &mut found, read);
        }
        let outputs = factor.outputs();
        for (place, &output) in outputs.iter().enumerate() {
            if found.iter().any(|(values, _)| values[place] != found[0].0[place]) {
                self.note_free(output);
            }
        }
        let finished = found.iter().all(|(values, factor)| {
            outputs.iter().zip(values).for_each(|(&output, &value)| self.values[output] = value);
            self.weigh(state, at + 1, weight * factor, visit)
        });
        outputs.iter().for_each(|&output| self.values[output] = ANY);
        finished
    }

    /// Visits the marking alone, which sends no notices.
    fn stop(&mut self, weight: f64, visit: Visit) -> bool {
        for &wire in self.edge.iter().filter(|wire| !self.leaf.inputs.contains(wire)) {
            if matches!(self.tree.meaning(wire), Wire::Inward(_) | Wire::Outward(_)) {
                self.values[wire] = 0;
            }
        }
        self.finish(None, weight, visit)
    }

    /// Adds to `next` the markings of the regions that it lacks.
    fn step(&mut self, state: Option<&State>, next: &mut State, weight: f64, visit: Visit) -> bool {
        let Some(&id) = self.leaf.regions.get(next.len()) else {
            return self.finish(Some(next), weight, visit);
        };
        let missing = Missing::default();
        let (outcomes, truncated) = self.outcomes(state, id, &missing);
        if let Some(wire) = missing.get() {
            return self.branch(wire, &mut |this| this.step(state, next, weight, visit));
        }
        self.truncated |= truncated;
        self.uneven |=
            self.tree.uneven && (outcomes.iter().map(|way| way.1).sum::<f64>() - 1.0).abs() > 1e-10;
        outcomes.into_iter().all(|(result, probability)| {
            next.push(self.send_notices(id, result));
            let finished = self.step(state, next, weight * probability, visit);
            next.pop();
            finished
        })
    }

    fn finish(&mut self, next: Option<&State>, weight: f64, visit: Visit) -> bool {
        match self.leaf.inputs.iter().find(|&&wire| self.spell_out && self.values[wire] == ANY) {
            Some(&wire) => self.branch(wire, &mut |this| this.finish(next, weight, visit)),
            None => visit(self.values, next, weight),
        }
    }

    /// Goes on under each value of a wire.
    fn branch(&mut self, wire: WireId, go_on: &mut dyn FnMut(&mut Self) -> bool) -> bool {
        if matches!(self.tree.sources.get(wire.index()), Some(Source::Row(_))) {
            self.note_free(wire.index());
        }
        let finished = (0..self.wires.size(self.model, self.tree, wire)).all(|value| {
            self.values[wire] = value as Value;
            go_on(self)
        });
        self.values[wire] = ANY;
        finished
    }

    /// A region's next markings, with the notices that go with each, and whether any were left out.
    fn outcomes(&self, state: Option<&State>, id: RegionId, missing: &Missing) -> (Markings, bool) {
        let (model, tree) = (self.model, self.tree);
        let region = &tree.regions.all[id];
        let border = Border { regions: &tree.regions.of, region: id.0, shared: &region.shared };
        let mut stepper = Stepper::new(model, Follow::Likeliest(MAX_OUTCOMES)).within(&border);
        let heard = self.heard(id, missing);
        let mut outcomes = match state {
            None if region.outer.is_none() => stepper.start(&region.threads),
            None => stepper.step_threads(&region.threads, &[], &heard, &|_| false),
            Some(state) => {
                let marked = |location| self.is_marked(state, location, missing);
                let standing = |&code: &LocationId| match Notice::of_code(code, model) {
                    Some(notice) => Some(notice.location()).filter(|&shared| marked(shared)),
                    None => Some(code),
                };
                let own = self.own(state, id).into_iter().flatten();
                let mut marking: Marking = own.filter_map(standing).collect();
                marking.sort_unstable();
                let truth = |guard: &Expr| {
                    let gated = (!region.guards.is_empty()).then(|| region.guards.get(guard));
                    let value = |variable| self.value(WireId::new(variable), missing);
                    gated.flatten().unwrap_or(guard).eval(&value, &marked)
                };
                stepper.step_threads(&region.threads, &marking, &heard, &truth)
            }
        };
        let passed_on = heard.iter().filter_map(|notice| match *notice {
            Notice::Enter(target) if tree.regions.of[target] != Some(id.0) => {
                Some(notice.code(model))
            }
            _ => None,
        });
        for (result, _) in outcomes.iter_mut().filter(|_| !heard.is_empty()) {
            result.extend(passed_on.clone());
            result.sort_unstable();
            result.dedup();
        }
        (outcomes, stepper.truncated)
    }

    /// The notices from outside that concern a region's threads, and all those that it passes on.
    fn heard(&self, id: RegionId, missing: &Missing) -> Vec<Notice> {
        let (model, tree) = (self.model, self.tree);
        let region = &tree.regions.all[id];
        let on = |wire: Wire| {
            let wire = tree.wire(wire);
            let codes = self.wires.notices(tree, wire, self.value(wire, missing));
            codes.iter().filter_map(|&code| Notice::of_code(code, model))
        };
        let concerns = |notice: &Notice| match *notice {
            Notice::Enter(target) => region.covers(model, target),
            _ => true,
        };
        let inward =
            region.outer.into_iter().flat_map(|outer| on(Wire::Inward(outer))).filter(concerns);
        inward.chain(region.hears.iter().flat_map(|&other| on(Wire::Outward(other)))).collect()
    }

    /// Puts the notices in a result on the region's wires, and returns its next marking.
    fn send_notices(&mut self, id: RegionId, mut result: Marking) -> Marking {
        let (model, tree) = (self.model, self.tree);
        let region = &tree.regions.all[id];
        if region.outer.is_none() && region.shared.is_empty() {
            return result;
        }
        let about = |code| Notice::of_code(code, model).map_or(code, Notice::location);
        let codes = result.drain(result.partition_point(|&code| code < model.locations.len())..);
        let (inward, outward): (Marking, Marking) =
            codes.partition(|&code| region.covers(model, about(code)));
        let touched = |&&shared: &&LocationId| {
            inward.iter().any(|&code| model.subtree(shared).contains(&about(code)))
        };
        result.extend(region.shared.iter().filter(touched).map(|&l| Notice::Stayed(l).code(model)));
        result.sort_unstable();
        for (wire, notices) in [(Wire::Inward(id), inward), (Wire::Outward(id), outward)] {
            let wire = tree.wire(wire);
            if self.edge.contains(&wire) {
                self.values[wire] = self.wires.value_of(tree, wire, notices);
            }
        }
        result
    }

    fn value(&self, wire: WireId, missing: &Missing) -> Value {
        if self.values[wire] != ANY {
            return self.values[wire];
        }
        missing.set(missing.get().or(Some(wire)));
        0
    }

    fn is_marked(&self, state: &State, location: LocationId, missing: &Missing) -> bool {
        self.tree.regions.deciding(location).any(|region| {
            let marking = self.own(state, region).unwrap_or_else(|| {
                self.wires.marking(region, self.value(self.tree.wire(Wire::View(region)), missing))
            });
            self.model.is_marked(marking, location)
        })
    }

    fn own<'s>(&self, state: &'s State, region: RegionId) -> Option<&'s Marking> {
        self.leaf.regions.iter().position(|&own| own == region).map(|at| &state[at])
    }

    fn note_free(&mut self, variable: usize) {
        if self.model.scoring != Scoring::Likelihood {
            self.uneven = true;
            self.wires.set_free(self.tree, variable);
        }
    }
}
