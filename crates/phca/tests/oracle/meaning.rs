//! What a model means, by brute force: starting, stepping and weighing.

use std::collections::BTreeMap;

use phca::model::{Draw, Expr, Holds, LocationId, PartId, SignalKind, Value, VariableId};
use phca::{Model, Row, Scoring};

/// A set of locations, one bit each.
pub type Locations = u128;
/// The marked primitives.
pub type Marking = Locations;
/// A value for each variable.
pub type Valuation = Vec<Value>;
/// Markings, each with its probability.
pub type Chances = BTreeMap<Marking, f64>;

/// What a step does before anything is entered: what stays, what is targeted, and how likely it is.
type Moves = Vec<(Marking, Locations, f64)>;

pub fn set_of(locations: impl IntoIterator<Item = LocationId>) -> Locations {
    locations.into_iter().fold(0, |set, location| set | 1 << location)
}

/// The markings at step 0.
pub fn start(model: &Model) -> Chances {
    let bodies = model.parts.iter().map(|part| part.body).filter(|&body| composite(model, body));
    let mut chances = Chances::new();
    enter(model, 0, set_of(bodies), &[], 1.0, &mut chances);
    chances
}

/// The truth of each marked location's guards, which is all that a step takes from a valuation.
pub fn guards(model: &Model, marking: Marking, valuation: &Valuation) -> Vec<bool> {
    let locations = (0..model.locations.len()).filter(|&id| marked(model, marking, id));
    let rules = locations.flat_map(|id| &model.locations[id].rules);
    rules.map(|rule| truth(model, marking, valuation, &rule.guard)).collect()
}

/// P(M' | M, v) for each M'.
pub fn step(model: &Model, marking: Marking, valuation: &Valuation) -> Chances {
    let bodies = model.parts.iter().map(|part| part.body);
    let mut chances = Chances::new();
    for (stayed, targets, probability) in move_each(model, marking, valuation, bodies.collect()) {
        enter(model, stayed, targets, &[], probability, &mut chances);
    }
    chances
}

pub fn marked(model: &Model, marking: Marking, location: LocationId) -> bool {
    marking & set_of(location..model.locations[location].end) != 0
}

fn composite(model: &Model, location: LocationId) -> bool {
    model.locations[location].end > location + 1
}

fn truth(model: &Model, marking: Marking, valuation: &Valuation, condition: &Expr) -> bool {
    condition.eval(&|variable| valuation[variable], &|location| marked(model, marking, location))
}

/// Each outcome's targets and probability, and the probability left over.
fn outcomes(draw: &Draw) -> (Vec<(Locations, f64)>, f64) {
    let rest = 1.0 - draw.iter().map(|outcome| outcome.probability).sum::<f64>();
    let each = draw.iter().map(|o| (set_of(o.targets.iter().copied()), o.probability));
    (each.collect(), if rest < 1e-12 { 0.0 } else { rest })
}

/// Lets each marked one of `locations` step independently.
fn move_each(
    model: &Model,
    marking: Marking,
    valuation: &Valuation,
    locations: Vec<LocationId>,
) -> Moves {
    let mut joint = vec![(0, 0, 1.0)];
    for location in locations.into_iter().filter(|&location| marked(model, marking, location)) {
        let own = move_one(model, marking, valuation, location);
        let pairs = joint.iter().flat_map(|a| own.iter().map(move |b| (a, b)));
        joint = pairs.map(|(a, b)| (a.0 | b.0, a.1 | b.1, a.2 * b.2)).collect();
    }
    joint
}

fn move_one(model: &Model, marking: Marking, valuation: &Valuation, at: LocationId) -> Moves {
    let mut moves = Moves::new();
    let mut rest = 1.0;
    for rule in &model.locations[at].rules {
        if truth(model, marking, valuation, &rule.guard) {
            let (taken, left_over) = outcomes(&rule.draw);
            moves.extend(taken.into_iter().map(|(targets, p)| (0, targets, rest * p)));
            rest *= left_over;
        }
    }
    if composite(model, at) {
        let children = model.subtree(at).filter(|&l| model.locations[l].parent == Some(at));
        let inner = move_each(model, marking, valuation, children.collect());
        moves.extend(inner.into_iter().map(|(stayed, targets, p)| (stayed, targets, rest * p)));
    } else {
        moves.push((set_of([at]), 0, rest));
    }
    moves.retain(|&(_, _, probability)| probability > 0.0);
    moves
}

/// Enters `pending`, outermost first, which is the order of their ids.
fn enter(
    model: &Model,
    marking: Marking,
    pending: Locations,
    entered: &[LocationId],
    probability: f64,
    chances: &mut Chances,
) {
    if pending == 0 {
        if entered.iter().all(|&location| marked(model, marking, location)) {
            *chances.entry(marking).or_default() += probability;
        }
        return;
    }
    let location = pending.trailing_zeros() as LocationId;
    let pending = pending & !set_of([location]);
    if !composite(model, location) {
        return enter(model, marking | set_of([location]), pending, entered, probability, chances);
    }
    let mut drawn = vec![(pending, probability)];
    for (mut results, left_over) in model.locations[location].starts.iter().map(outcomes) {
        results.push((0, left_over));
        let pairs = drawn.iter().flat_map(|a| results.iter().map(move |b| (a, b)));
        drawn = pairs.map(|(a, b)| (a.0 | b.0, a.1 * b.1)).collect();
    }
    let entered = [entered, &[location]].concat();
    for (pending, probability) in drawn.into_iter().filter(|&(_, probability)| probability > 0.0) {
        enter(model, marking, pending, &entered, probability, chances);
    }
}

/// Every valuation that differs from `base` only in `free`.
pub fn variations(model: &Model, base: &Valuation, free: &[VariableId]) -> Vec<Valuation> {
    let mut all = vec![base.clone()];
    for &variable in free {
        let with = |valuation: &Valuation, value| {
            let mut changed = valuation.clone();
            changed[variable] = value;
            changed
        };
        let values = model.values(variable).len() as Value;
        all = all.iter().flat_map(|v| (0..values).map(move |value| with(v, value))).collect();
    }
    all
}

/// The factors of w(M, v) that do not depend on the row.
pub fn constraint_weight(model: &Model, marking: Marking, valuation: &Valuation) -> f64 {
    let mut applying: Vec<_> = model.holds.iter().map(|holds| (None, holds)).collect();
    for (id, location) in model.locations.iter().enumerate() {
        if location.parent.is_none() || marked(model, marking, id) {
            applying.extend(location.holds.iter().map(|holds| (Some(location.part), holds)));
        }
    }
    let product = |applying: &[(Option<PartId>, &Holds)], valuation: &Valuation| -> f64 {
        applying
            .iter()
            .map(|&(part, holds)| factor(model, marking, valuation, part, holds))
            .product()
    };
    let mut weight = product(&applying, valuation);
    if weight > 0.0 && model.scoring == Scoring::Likelihood {
        for part in 0..model.parts.len() {
            let owned = owned_among(model, Some(part), (0..model.variables.len()).collect());
            let mut own = applying.clone();
            own.retain(|(of, holds)| {
                *of == Some(part) && holds.condition.variables().iter().any(|v| owned.contains(v))
            });
            let all = variations(model, valuation, &owned);
            weight /= all.iter().map(|other| product(&own, other)).sum::<f64>();
        }
    }
    weight
}

fn owned_among(model: &Model, part: Option<PartId>, mut all: Vec<VariableId>) -> Vec<VariableId> {
    all.retain(|&variable| part.is_some() && model.variables[variable].owner == part);
    all
}

fn factor(
    model: &Model,
    marking: Marking,
    valuation: &Valuation,
    part: Option<PartId>,
    holds: &Holds,
) -> f64 {
    let met = truth(model, marking, valuation, &holds.condition);
    let weight = if met { holds.probability } else { 1.0 - holds.probability };
    if holds.probability == 1.0 || model.scoring != Scoring::Likelihood {
        return weight;
    }
    let all = variations(model, valuation, &owned_among(model, part, holds.condition.variables()));
    let alike = all.iter().filter(|other| truth(model, marking, other, &holds.condition) == met);
    weight / alike.count() as f64
}

/// The factors of w(M, v) that come from the row.
pub fn row_weight(model: &Model, row: &Row, valuation: &Valuation) -> f64 {
    let factors = model.signals.iter().enumerate().map(|(id, signal)| {
        let value = valuation[signal.variable];
        match (signal.kind, row.get(id)) {
            (SignalKind::Command { default }, sent) => f64::from(value == sent.unwrap_or(default)),
            (SignalKind::Reading { .. }, None) => 1.0,
            (SignalKind::Reading { noise }, Some(read)) if read == value => 1.0 - noise,
            (SignalKind::Reading { noise }, Some(_)) => {
                noise / (model.values(signal.variable).len() - 1) as f64
            }
        }
    });
    factors.product()
}
