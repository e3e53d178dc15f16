//! What the front ends guarantee of a model, checked for one that was stored or edited.

use super::{
    Draw, Expr, Holds, Location, LocationId, MAX_COST, Model, Quantity, Row, Shape, Signal,
    SignalKind, Source, Value, VariableId,
};

impl Model {
    /// A front end's finished model. The front ends' fuzz tests thus show that `check` takes it.
    #[doc(hidden)]
    pub fn with_sources(self, sources: Vec<Source>) -> Self {
        debug_assert_eq!(self.check(), Ok(()));
        Self { sources, ..self }
    }

    /// Says which list has an id out of range, a number out of bounds or a broken tree.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), String> {
        let require = |name: &str, sound: bool| {
            if sound { Ok(()) } else { Err(format!("something is out of range in its `{name}`")) }
        };
        require("period", self.period.is_none_or(|period| period > 0.0 && period.is_finite()))?;
        let sizes = 1..usize::from(Row::EMPTY);
        require("types", self.types.iter().all(|domain| sizes.contains(&domain.values.len())))?;
        let variables = self.variables.iter().all(|variable| {
            variable.type_id < self.types.len()
                && variable.owner.is_none_or(|owner| owner < self.parts.len())
        });
        require("variables", variables)?;
        let mut taken = vec![false; self.variables.len()];
        let signals = self.signals.iter().enumerate().all(|(id, signal)| {
            taken.get_mut(signal.variable).is_some_and(|taken| !std::mem::replace(taken, true))
                && self.is_sound_signal(signal)
                && signal.sampling.source.iter().all(|source| self.is_sound_formula(source, id))
                && self.is_sound_number(signal)
        });
        require("signals", signals && self.numbers_in_order().is_ok())?;
        let mut formulas = self.formulas.iter();
        require("formulas", formulas.all(|(_, it)| self.is_sound_formula(it, self.signals.len())))?;
        let parts = self.parts.iter().enumerate().all(|(id, part)| {
            let body = self.locations.get(part.body);
            body.is_some_and(|body| body.part == id && body.parent.is_none())
                && part.parent.is_none_or(|parent| parent < id)
                && part.ports.iter().all(|&(_, variable)| variable < self.variables.len())
        });
        require("parts", parts)?;
        let mut locations = self.locations.iter().enumerate();
        let sound = |(id, location)| self.is_sound_location(id, location);
        require("locations", self.is_forest() && locations.all(sound))?;
        require("holds", self.holds.iter().all(|holds| self.is_sound_holds(holds)))?;
        require("goals", self.goals.iter().all(|goal| self.is_sound(&goal.condition)))?;
        let costs = self.costs.iter().all(|(variable, costs)| {
            *variable < self.variables.len()
                && costs.len() == self.values(*variable).len()
                && costs.iter().all(|cost| (0.0..=MAX_COST).contains(cost))
        });
        require("costs", costs)?;
        let mut initial = self.initial_readings.iter();
        require("initial_readings", initial.all(|&(own, value)| self.has_value(own, value)))?;
        require("hazards", self.hazards.iter().all(|hazard| self.is_sound(&hazard.condition)))
    }

    fn has_value(&self, variable: VariableId, value: Value) -> bool {
        variable < self.variables.len() && usize::from(value) < self.values(variable).len()
    }

    fn is_sound_signal(&self, Signal { variable, kind, sampling, .. }: &Signal) -> bool {
        let sound = match *kind {
            SignalKind::Command { default } => self.has_value(*variable, default),
            SignalKind::Reading { noise } => (0.0..=1.0).contains(&noise),
        };
        let banded = (0..=sampling.bands.len()).map(|band| sampling.band_value(band));
        let mut values = banded.chain(sampling.hold.and_then(|hold| hold.stale));
        sound
            && sampling.memory.is_none_or(|steps| steps >= 1.0 && steps.is_finite())
            && sampling.bands.is_sorted()
            && values.all(|value| self.has_value(*variable, value))
    }

    /// Whether it reads only numeric readings among the first `signals`, through sound windows.
    fn is_sound_formula(&self, formula: &Quantity, signals: usize) -> bool {
        let mut sound = true;
        formula.walk(&mut |quantity| match quantity {
            Quantity::Window(_, _, steps) => sound &= (1..=Quantity::MAX_WINDOW).contains(steps),
            Quantity::Signal(id) => sound &= *id < signals && self.signals[*id].is_numeric(),
            _ => {}
        });
        sound
    }

    fn is_sound_number(&self, signal: &Signal) -> bool {
        let Some(densities) = &signal.numeric else { return true };
        let is_sound = |(at, density): (usize, &super::Density)| match density.shape {
            Shape::Student(freedom) => freedom > 0.0 && freedom.is_finite(),
            Shape::Unknown => at > 0 && at + 1 == densities.len(),
            Shape::Normal | Shape::Uniform => true,
        };
        matches!(signal.kind, SignalKind::Reading { noise } if noise > 0.0)
            && self.values(signal.variable).len() == densities.len().max(1)
            && densities.iter().enumerate().all(is_sound)
            && signal.formulas().all(|formula| self.is_sound_formula(formula, self.signals.len()))
    }

    /// Whether each part's locations are one tree, in preorder.
    fn is_forest(&self) -> bool {
        let mut open: Vec<LocationId> = Vec::new();
        self.locations.iter().enumerate().all(|(id, location)| {
            while open.pop_if(|outer| self.locations[*outer].end <= id).is_some() {}
            let parent = open.last().copied();
            open.push(id);
            let (part, end) = match parent {
                Some(parent) => (self.locations[parent].part, self.locations[parent].end),
                None if self.parts.get(location.part).is_some_and(|part| part.body == id) => {
                    (location.part, self.locations.len())
                }
                None => return false,
            };
            (location.parent, location.part) == (parent, part)
                && (id + 1..=end).contains(&location.end)
        })
    }

    fn is_sound_location(&self, id: LocationId, location: &Location) -> bool {
        let leads_into = |draw: &Draw, allowed: std::ops::Range<LocationId>| {
            draw.iter().all(|outcome| {
                is_probability(outcome.probability)
                    && outcome.targets.iter().all(|target| allowed.contains(target))
            })
        };
        let part = self.subtree(self.parts[location.part].body);
        location.starts.iter().all(|draw| leads_into(draw, id + 1..location.end))
            && location.rules.iter().all(|rule| self.is_sound(&rule.guard))
            && location.rules.iter().all(|rule| leads_into(&rule.draw, part.clone()))
            && location.holds.iter().all(|holds| self.is_sound_holds(holds))
    }

    fn is_sound_holds(&self, holds: &Holds) -> bool {
        is_probability(holds.probability) && self.is_sound(&holds.condition)
    }

    /// Whether a condition speaks only of this model's variables, values and locations.
    #[doc(hidden)]
    pub fn is_sound(&self, condition: &Expr) -> bool {
        match condition {
            Expr::Is(variable, value) => self.has_value(*variable, *value),
            Expr::In(variable, values) => {
                self.has_value(*variable, values.iter().copied().max().unwrap_or(0))
            }
            Expr::Same(left, right) => {
                *left.max(right) < self.variables.len()
                    && self.values(*left).len() == self.values(*right).len()
            }
            Expr::Marked(location) => *location < self.locations.len(),
            _ => condition.operands().iter().all(|operand| self.is_sound(operand)),
        }
    }
}

fn is_probability(number: f64) -> bool {
    number > 0.0 && number <= 1.0
}
