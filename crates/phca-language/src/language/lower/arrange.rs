//! The last passes, which restore what a model promises of its draws and its locations.

use crate::model::{Draw, Expr, LocationId, Model};

/// Drops the outcomes that a constant has switched off, and rules that are left with none.
pub fn drop_impossible_outcomes(model: &mut Model) {
    let prune = |draw: &mut Draw| {
        draw.retain(|outcome| outcome.probability > 0.0);
        !draw.is_empty()
    };
    for location in &mut model.locations {
        location.starts.retain_mut(prune);
        location.rules.retain_mut(|rule| prune(&mut rule.draw));
    }
}

/// Moves locations that were added late to their places, so that each part's are in preorder.
pub fn put_in_preorder(model: &mut Model) {
    let count = model.locations.len();
    // A parent is always added before its children.
    let mut sizes = vec![1; count];
    for id in (0..count).rev() {
        if let Some(parent) = model.locations[id].parent {
            sizes[parent] += sizes[id];
        }
    }
    let (mut places, mut free, mut free_for_parts) = (vec![0; count], vec![0; count], 0);
    for (id, location) in model.locations.iter_mut().enumerate() {
        let next = location.parent.map_or(&mut free_for_parts, |parent| &mut free[parent]);
        places[id] = *next;
        *next += sizes[id];
        free[id] = places[id] + 1;
        location.end = places[id] + sizes[id];
    }
    if !places.is_sorted() {
        renumber(model, &places);
    }
}

fn renumber(model: &mut Model, places: &[LocationId]) {
    let mut moved: Vec<_> = places.iter().zip(std::mem::take(&mut model.locations)).collect();
    moved.sort_by_cached_key(|&(&place, _)| place);
    model.locations = moved.into_iter().map(|(_, location)| location).collect();
    for location in &mut model.locations {
        location.parent = location.parent.map(|parent| places[parent]);
        location.rules.iter_mut().for_each(|rule| renumber_in(&mut rule.guard, places));
        location.holds.iter_mut().for_each(|holds| renumber_in(&mut holds.condition, places));
        let rules = location.rules.iter_mut().map(|rule| &mut rule.draw);
        for outcome in location.starts.iter_mut().chain(rules).flatten() {
            outcome.targets.iter_mut().for_each(|target| *target = places[*target]);
        }
    }
    model.parts.iter_mut().for_each(|part| part.body = places[part.body]);
    model.holds.iter_mut().for_each(|holds| renumber_in(&mut holds.condition, places));
    model.goals.iter_mut().for_each(|goal| renumber_in(&mut goal.condition, places));
    model.hazards.iter_mut().for_each(|hazard| renumber_in(&mut hazard.condition, places));
}

fn renumber_in(expr: &mut Expr, places: &[LocationId]) {
    let operands = match expr {
        Expr::Marked(location) => return *location = places[*location],
        Expr::Not(inner) => std::slice::from_mut(&mut **inner),
        Expr::And(operands) | Expr::Or(operands) => operands,
        Expr::Implies(pair) | Expr::Iff(pair) => &mut pair[..],
        Expr::Constant(_) | Expr::Is(..) | Expr::In(..) | Expr::Same(..) => return,
    };
    operands.iter_mut().for_each(|operand| renumber_in(operand, places));
}
