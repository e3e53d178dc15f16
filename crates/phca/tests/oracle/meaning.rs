//! What a model means, by brute force: starting, stepping and weighing.

use std::collections::BTreeMap;

use phca::model::{
    Draw, Expr, Holds, LocationId, PartId, Shape, Signal, SignalKind, Value, VariableId,
};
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

/// Under `likelihood`, gives each reading with no owner to the only part that speaks of it, unless
/// it does so beside a variable of its own.
pub fn adopt_readings(model: &mut Model) {
    let before = model.clone();
    let of_file = before.holds.iter().map(|holds| (None, holds));
    let of_parts =
        before.locations.iter().flat_map(|l| l.holds.iter().map(|it| (Some(l.part), it)));
    let mut mentions = Vec::new();
    for (part, holds) in of_file.chain(of_parts) {
        let is_hard = holds.probability == 1.0;
        let pieces = if is_hard { holds.condition.conjuncts() } else { vec![&holds.condition] };
        mentions.extend(pieces.into_iter().map(|piece| (part, piece.variables())));
    }
    for signal in before.signals.iter().filter(|it| matches!(it.kind, SignalKind::Reading { .. })) {
        let own: Vec<_> = mentions.iter().filter(|it| it.1.contains(&signal.variable)).collect();
        let is_alone = |(part, variables): &&(Option<PartId>, Vec<VariableId>)| {
            *part == own[0].0 && variables.iter().all(|&it| before.variables[it].owner != *part)
        };
        let owner = &mut model.variables[signal.variable].owner;
        if before.scoring == Scoring::Likelihood && owner.is_none() && own.iter().all(is_alone) {
            *owner = own.first().and_then(|first| first.0);
        }
    }
}

/// A case's density at a number, over the highest of any case. Centers and spreads are constants.
fn number_weight(signal: &Signal, number: f64, case: Value) -> f64 {
    use std::f64::consts::PI;
    let stated = signal.densities().iter().filter(|it| it.shape != Shape::Unknown);
    let stated: Vec<_> = stated
        .map(|it| (it.shape, it.center.fixed().unwrap(), it.spread.fixed().unwrap()))
        .collect();
    let density = |&(shape, center, spread): &(Shape, f64, f64)| {
        let z: f64 = (number - center) / spread;
        let height = match shape {
            Shape::Normal => (-z * z / 2.0).exp() / (2.0 * PI).sqrt(),
            Shape::Student(3.0) => 6.0 * 3f64.sqrt() / (PI * (3.0 + z * z).powi(2)),
            Shape::Student(4.0) => 0.375 * (1.0 + z * z / 4.0).powf(-2.5),
            Shape::Uniform => f64::from(z.abs() <= 1.0) / 2.0,
            _ => 1.0 / (PI * (1.0 + z * z)),
        };
        height / spread
    };
    let mut all: Vec<f64> = stated.iter().map(density).collect();
    let wide =
        stated.iter().map(|&(_, center, spread)| density(&(Shape::Unknown, center, 10.0 * spread)));
    all.push(wide.sum::<f64>() / stated.len() as f64);
    all.truncate(signal.densities().len());
    let Some(own) = all.get(usize::from(case)) else { return 1.0 };
    let top = all.iter().copied().fold(0.0, f64::max);
    (own / top).powf(1.0 / signal.sampling.memory.unwrap_or(1.0)).max(1e-30)
}

/// The factor that turns the likelihood L of each discrete reading with a memory m into L^(1/m).
/// No other part may read such a reading.
pub fn discount(model: &Model, marking: Marking, row: &Row, valuation: &Valuation) -> f64 {
    let factor = |(id, signal): (usize, &Signal)| {
        let memory = signal.sampling.memory.filter(|_| !signal.is_numeric())?;
        row.get(id)?;
        let (mut read, mut all) = (0.0, 0.0);
        for other in variations(model, valuation, &[signal.variable]) {
            let weight = constraint_weight(model, marking, &other);
            (read, all) = (read + weight * cell_weight(model, row, id, &other), all + weight);
        }
        (read > 0.0).then(|| (read / all).powf(1.0 / memory - 1.0))
    };
    let signals = model.signals.iter().enumerate();
    signals.filter(|_| model.scoring == Scoring::Likelihood).filter_map(factor).product()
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
    (0..model.signals.len()).map(|id| cell_weight(model, row, id, valuation)).product()
}

fn cell_weight(model: &Model, row: &Row, id: usize, valuation: &Valuation) -> f64 {
    let signal = &model.signals[id];
    let value = valuation[signal.variable];
    match (signal.kind, row.get(id)) {
        (SignalKind::Command { default }, sent) => f64::from(value == sent.unwrap_or(default)),
        (SignalKind::Reading { .. }, None) => 1.0,
        _ if signal.is_numeric() => number_weight(signal, row.number(id).unwrap(), value),
        (SignalKind::Reading { noise }, Some(read)) if read == value => 1.0 - noise,
        (SignalKind::Reading { noise }, Some(_)) => {
            noise / (model.values(signal.variable).len() - 1) as f64
        }
    }
}
