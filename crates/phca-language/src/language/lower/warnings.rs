//! Warns of rules that can never be taken, and of locations that can never be marked.

use rustc_hash::FxHashSet;

use super::locations::ROUNDING;
use super::{Lowering, logic};
use crate::Diagnostic;
use crate::language::{limits, syntax::Item};
use crate::model::{Expr, LocationId, Model, PartId, Rule, Value};

/// A guard is only judged if it has at most this many cases, counting those of earlier guards.
const CASES: usize = 256;
/// How many of the earlier rules are held against a guard.
const RIVALS: usize = 8;
/// Guards above this size are not judged.
const GUARD_BYTES: usize = 10_000;

/// Rules, each by its location and its place among that location's.
type Rules = FxHashSet<(LocationId, usize)>;

impl Lowering<'_> {
    pub(super) fn warn_about(&mut self, parts: &[PartId]) {
        let timed = self.timed_rules.iter().map(|timed| (timed.location, timed.rule)).collect();
        let mut warnings = std::mem::take(&mut self.model.warnings);
        for &part in parts {
            for item in &self.components[self.model.parts[part].component.as_str()].items {
                if let Item::Procedure(name, body) = item
                    && !self.programs.calls(body)
                {
                    let message = format!("procedure `{}` is never called", name.text);
                    warnings.push(Diagnostic::warning(name.span, message));
                }
            }
            let body = self.model.parts[part].body;
            let dead = self.dead_rules(body, &timed, &mut warnings);
            warn_of_unreachable(
                &self.model,
                part,
                &reachable(&self.model, body, &dead),
                &mut warnings,
            );
        }
        warnings.sort_by_key(|warning| (warning.span.source, warning.span.start));
        warnings.dedup_by_key(|warning| warning.span);
        warnings.truncate(limits::ERRORS);
        self.model.warnings = warnings;
    }

    fn dead_rules(&self, body: LocationId, timed: &Rules, warnings: &mut Vec<Diagnostic>) -> Rules {
        let (model, mut dead) = (&self.model, Rules::default());
        // For each location, the guards of the rules, its own or outer, that leave nothing over.
        let mut certain: Vec<Vec<&Expr>> = Vec::new();
        for id in model.subtree(body) {
            let location = &model.locations[id];
            let mut earlier =
                location.parent.map_or(Vec::new(), |parent| certain[parent - body].clone());
            for (index, rule) in location.rules.iter().enumerate() {
                if logic::bytes(&rule.guard) > GUARD_BYTES || self.programs.made(id) {
                    continue;
                }
                if let Some(cause) = why_dead(model, id, rule, &earlier) {
                    dead.insert((id, index));
                    warnings.push(
                        Diagnostic::warning(rule.span, "dead rule: it can never be taken")
                            .hint(cause),
                    );
                }
                let total: f64 = rule.draw.iter().map(|outcome| outcome.probability).sum();
                if total > 1.0 - ROUNDING && !timed.contains(&(id, index)) {
                    match rule.guard {
                        logic::TRUE => earlier = vec![&rule.guard],
                        _ if earlier.len() < RIVALS => earlier.push(&rule.guard),
                        _ => {}
                    }
                }
            }
            certain.push(earlier);
        }
        dead
    }
}

/// Warns of each outermost location that is never marked.
fn warn_of_unreachable(
    model: &Model,
    part: PartId,
    marked: &FxHashSet<LocationId>,
    warnings: &mut Vec<Diagnostic>,
) {
    let part = &model.parts[part];
    for id in model.subtree(part.body).filter(|id| !marked.contains(id)) {
        let location = &model.locations[id];
        if location.parent.is_some_and(|parent| marked.contains(&parent)) {
            let message = match location.name.strip_prefix(&part.name) {
                Some(path) if !location.generated => {
                    format!("unreachable location `{}{path}`", part.component)
                }
                _ => "unreachable statement".into(),
            };
            warnings.push(
                Diagnostic::warning(location.span, message)
                    .hint("no `start` or live rule leads to it"),
            );
        }
    }
}

fn why_dead(
    model: &Model,
    location: LocationId,
    rule: &Rule,
    earlier: &[&Expr],
) -> Option<&'static str> {
    let source = &model.locations[location];
    if source.parent.is_none() && source.end == location + 1 {
        Some("the component has no locations to leave")
    } else if !is_possible(model, location, &rule.guard, &[]) {
        Some("its guard is never true")
    } else if earlier.contains(&&logic::TRUE) || !is_possible(model, location, &rule.guard, earlier)
    {
        Some("an earlier or outer rule is always taken first: rules are tried in order")
    } else {
        None
    }
}

/// Whether a guard may be true while the earlier ones are false. True when there is no telling.
fn is_possible(model: &Model, location: LocationId, guard: &Expr, earlier: &[&Expr]) -> bool {
    let guards = || earlier.iter().copied().chain([guard]);
    let (mut variables, mut locations): (Vec<_>, Vec<_>) = (
        guards().flat_map(Expr::variables).collect(),
        guards().flat_map(Expr::locations).collect(),
    );
    for ids in [&mut variables, &mut locations] {
        ids.sort_unstable();
        ids.dedup();
    }
    locations.retain(|&read| !model.subtree(read).contains(&location));
    let sizes: Vec<_> = variables
        .iter()
        .map(|&v| model.values(v).len())
        .chain(locations.iter().map(|_| 2))
        .collect();
    let cases = sizes.iter().fold(1, |cases: usize, &size| cases.saturating_mul(size));
    cases > CASES
        || (0..cases).any(|case| {
            let digit = |position: usize| {
                case / sizes[..position].iter().product::<usize>() % sizes[position]
            };
            let value = |variable| variables.binary_search(&variable).map_or(0, digit) as Value;
            let marked = |read| {
                locations.binary_search(&read).map_or(1, |at| digit(variables.len() + at)) == 1
            };
            guard.eval(&value, &marked) && !earlier.iter().any(|rival| rival.eval(&value, &marked))
        })
}

/// The locations of a part that its starts and live rules can mark.
fn reachable(model: &Model, body: LocationId, dead: &Rules) -> FxHashSet<LocationId> {
    let (mut marked, mut entered, mut targets) =
        (FxHashSet::default(), FxHashSet::default(), vec![body]);
    while let Some(target) = targets.pop() {
        if !entered.insert(target) {
            continue;
        }
        let mut draws: Vec<_> = model.locations[target].starts.iter().collect();
        for id in model.ancestry(target).take_while(|&id| marked.insert(id)) {
            let rules = model.locations[id].rules.iter().enumerate();
            draws.extend(
                rules
                    .filter(|&(index, _)| !dead.contains(&(id, index)))
                    .map(|(_, rule)| &rule.draw),
            );
        }
        targets.extend(draws.into_iter().flatten().flat_map(|outcome| &outcome.targets));
    }
    marked
}
