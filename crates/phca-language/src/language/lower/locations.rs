//! Declares locations, and defines their starts, rules and constraints.

use super::names::Entity;
use super::timers::TimedRule;
use super::{Lowering, Pending, Place, ScopeId};
use crate::language::syntax::{self, Item, Path, TermKind};
use crate::model::{Draw, Expr, Holds, Location, LocationId, Outcome, PartId, Rule, Scoring, Span};

/// How far above 1 rounding may take the sum of a draw.
pub const ROUNDING: f64 = 1e-12;

/// What a draw belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Drawn {
    AtStart,
    ByRule,
}

pub fn certainly(targets: &[LocationId]) -> Draw {
    vec![Outcome { targets: targets.to_vec(), probability: 1.0 }]
}

impl<'a> Lowering<'a> {
    pub(super) fn add_location(
        &mut self,
        name: String,
        part: PartId,
        parent: Option<LocationId>,
        span: Span,
    ) -> Option<LocationId> {
        self.spend(size_of::<Location>() + 64 + name.len(), span)?;
        let id = self.model.locations.len();
        self.model.locations.push(Location::new(name, part, parent, id + 1, span));
        Some(id)
    }

    /// Adds a location that results do not name.
    pub(super) fn add_generated(&mut self, parent: LocationId, span: Span) -> Option<LocationId> {
        let (outer, id) = (&self.model.locations[parent], self.model.locations.len());
        let name = format!("{}#{id}", outer.name.split('#').next()?);
        self.add_location(name, outer.part, Some(parent), span)?;
        self.model.locations[id].generated = true;
        Some(id)
    }

    /// Adds a rule that is certain to enter `targets`.
    pub(super) fn add_rule(&mut self, from: LocationId, guard: Expr, targets: &[LocationId]) {
        let location = &mut self.model.locations[from];
        if guard != Expr::Constant(false) {
            location.rules.push(Rule { guard, draw: certainly(targets), span: location.span });
        }
    }

    pub(super) fn declare_locations(
        &mut self,
        scope: ScopeId,
        parent: LocationId,
        items: &'a [Item<'a>],
    ) -> Option<()> {
        for item in items {
            let Item::Location(syntax::Location { name, fault, items }) = item else { continue };
            let outer = &self.model.locations[parent];
            let full_name = [&outer.name, ".", name.text].concat();
            let id = self.add_location(full_name, outer.part, Some(parent), name.span)?;
            self.model.locations[id].fault = *fault;
            if let Some(other) = self.children.insert((parent, name.text), id) {
                self.duplicate("location", *name, self.model.locations[other].span);
            }
            if !items.is_empty() {
                self.pending.push_back(Pending::Items(Place { scope, location: Some(id) }, items));
                self.declare_locations(scope, id, items);
            }
        }
        for item in items {
            if let Item::Program(program) = item {
                self.declare_program(scope, parent, program);
            }
        }
        self.model.locations[parent].end = self.model.locations.len();
        if self.model.locations.len() > parent + 1
            && !items.iter().any(|item| matches!(item, Item::Start(_) | Item::Program(_)))
        {
            self.startless.insert(parent);
        }
        Some(())
    }

    pub(super) fn check_enterable(
        &mut self,
        location: LocationId,
        name: &str,
        span: Span,
    ) -> Option<()> {
        if !self.startless.contains(&location) {
            return Some(());
        }
        let child = self.quote(self.model.locations[location + 1].span);
        let message = format!("`{name}` is entered, but it is a composite with no `start`");
        self.fail_with(span, message, format!("add `start {child};` to it"))
    }

    pub(super) fn define(&mut self, place: Place, items: &'a [Item<'a>]) {
        if let Some(location) = place.location {
            // Most lists hold one element, and growing by itself a vector makes room for four.
            let count = |wanted: fn(&&Item) -> bool| items.iter().filter(wanted).count();
            let location = &mut self.model.locations[location];
            location.starts.reserve_exact(count(|item| matches!(item, Item::Start(_))));
            location.rules.reserve_exact(count(|item| matches!(item, Item::Rule(_))));
            location.holds.reserve_exact(count(|item| matches!(item, Item::Holds(_))));
        }
        for item in items {
            match (item, place.location) {
                (Item::Holds(holds), location) => {
                    if let TermKind::Follows(sides) = &holds.condition.kind {
                        _ = match self.named(place, &sides[0]) {
                            Some(Entity::Number(it)) => {
                                self.define_density(place, it, sides, holds.span)
                            }
                            _ => self.define_table(place, sides),
                        };
                        continue;
                    }
                    let holds = self.holds(place, holds);
                    match location {
                        Some(location) => self.model.locations[location].holds.extend(holds),
                        None => self.model.holds.extend(holds),
                    }
                }
                (Item::Start(draw), Some(location)) => {
                    let draw = self.draw(place, draw, Drawn::AtStart);
                    self.model.locations[location].starts.extend(draw);
                }
                (Item::Rule(rule), Some(location)) => _ = self.define_rule(place, location, rule),
                (Item::Constant(_, term), _) => _ = self.quantity(place.scope, term),
                _ => {}
            }
        }
    }

    pub(super) fn holds(&mut self, place: Place, holds: &'a syntax::Holds<'a>) -> Option<Holds> {
        self.spend(size_of::<Holds>(), holds.span)?;
        let condition = self.condition(place, &holds.condition);
        let probability =
            holds.probability.as_ref().map_or(Some(1.0), |p| self.probability(place.scope, p))?;
        Some(Holds { condition: condition?, probability, span: holds.span })
    }

    fn define_rule(
        &mut self,
        place: Place,
        location: LocationId,
        rule: &'a syntax::Rule<'a>,
    ) -> Option<()> {
        self.spend(size_of::<Rule>(), rule.span)?;
        let delay =
            rule.after.as_ref().map_or(Some((1, 1)), |after| self.delay(place.scope, after));
        let guard = match &rule.guard {
            Some(guard) => self.condition(place, guard),
            None => Some(Expr::Constant(true)),
        };
        let draw = self.draw(place, &rule.draw, Drawn::ByRule)?;
        let (rules, (least, most)) = (&mut self.model.locations[location].rules, delay?);
        if most > 1 {
            self.timed_rules.push(TimedRule { location, rule: rules.len(), least, most });
        }
        rules.push(Rule { guard: guard?, draw, span: rule.span });
        Some(())
    }

    fn draw(&mut self, place: Place, draw: &'a syntax::Draw<'a>, drawn: Drawn) -> Option<Draw> {
        let mut outcomes = Vec::with_capacity(draw.outcomes.len());
        for outcome in &draw.outcomes {
            self.spend(64 + 16 * outcome.targets.len(), draw.span)?;
            let targets = outcome.targets.iter().filter_map(|path| self.target(place, path, drawn));
            let targets = targets.collect();
            let probability =
                outcome.probability.as_ref().map_or(Some(1.0), |p| self.chance(place.scope, p));
            outcomes.extend(probability.map(|probability| Outcome { targets, probability }));
        }
        let total: f64 = outcomes.iter().map(|outcome| outcome.probability).sum();
        // Under `rank` the numbers are weights.
        if total > 1.0 + ROUNDING && self.model.scoring != Scoring::Rank {
            let message = format!(
                "the probabilities of this draw sum to {}, above 1",
                (total * 1e13).round() / 1e13
            );
            return self.fail_with(draw.span, message, "an outcome with no `@` has probability 1");
        }
        Some(outcomes)
    }

    pub(super) fn target(
        &mut self,
        place: Place,
        path: &'a Path<'a>,
        drawn: Drawn,
    ) -> Option<LocationId> {
        let (from, text) = (place.location?, self.quote(path.span));
        let Some(target) = self.find_location(place, path) else {
            return self.unknown_path("location", place, path);
        };
        let (source, entered) = (&self.model.locations[from], &self.model.locations[target]);
        if drawn == Drawn::AtStart && !(from < target && target < source.end) {
            let message = format!("the `start` target `{text}` is outside its composite");
            return self.fail_with(
                path.span,
                message,
                "`start` names locations declared inside the same `{ }`",
            );
        } else if entered.part != source.part || entered.parent.is_none() {
            let message = format!("the `goto` target `{text}` is in another part");
            return self.fail_with(
                path.span,
                message,
                "give that part a rule whose guard reads this one",
            );
        }
        self.check_enterable(target, text, path.span).map(|()| target)
    }
}
