//! Traps in a component's rules: a fault rule that is shadowed, and a fault that stops one thread.

use super::Budget;
use super::example::Search;
use crate::analysis::logic::{Links, Premise};
use crate::analysis::wording::source_text;
use crate::model::{Expr, LocationId, NEGLIGIBLE, PartId, Rule, Span};
use crate::{Diagnostic, Model};

/// The most suspects in one part, and the most earlier rules held against one rule.
const MOST_SUSPECTS: usize = 64;
const MOST_EARLIER: usize = 16;

/// A trap, if a run reaches a step at which `now` is true, and `next` at the step after.
struct Suspect {
    now: Expr,
    next: Option<Expr>,
    span: Span,
    message: String,
    fix: &'static str,
}

pub fn find(links: &Links, components: &[Vec<PartId>], budget: &mut Budget) -> Vec<Diagnostic> {
    let model = links.plan.model();
    let mut found: Vec<Diagnostic> = Vec::new();
    for &part in components.iter().flatten() {
        let is_new = |found: &[Diagnostic], one: &Suspect| {
            let kind = |text: &str| text.split(' ').next().map(String::from);
            !found.iter().any(|old| {
                old.span == one.span && old.hint.as_deref().and_then(kind) == kind(one.fix)
            })
        };
        let rules = model
            .subtree(model.parts[part].body)
            .flat_map(|id| (0..model.locations[id].rules.len()).map(move |index| (id, index)));
        let suspects = rules.flat_map(|(id, index)| suspects(model, id, index));
        let suspects: Vec<_> =
            suspects.filter(|one| is_new(&found, one)).take(MOST_SUSPECTS).collect();
        if suspects.is_empty() || budget.is_spent() {
            continue;
        }
        let watched = suspects
            .iter()
            .flat_map(|one| [one.now.clone(), one.next.clone().unwrap_or(Expr::Constant(true))]);
        let scope = links.behind(links.of_part(part).iter().copied());
        let Some(mut search) = Search::new(links, &scope, &watched.collect::<Vec<_>>(), budget)
        else {
            continue;
        };
        for (index, suspect) in suspects.iter().enumerate() {
            let lag = usize::from(suspect.next.is_some());
            let run = (lag..search.unrolled.stages.len())
                .take_while(|_| is_new(&found, suspect))
                .find_map(|last| {
                    let stages = &search.unrolled.stages;
                    let goal = [
                        stages[last - lag].watched[2 * index],
                        stages[last].watched[2 * index + 1],
                    ];
                    let solution = search.reach(&goal.map(Premise::given), last + 1)?;
                    Some(search.describe(links, Some(part), &solution, last))
                });
            let warning = Diagnostic::warning(suspect.span, &suspect.message);
            found.extend(run.map(|run| warning.hint(format!("{}\n{run}", suspect.fix))));
        }
    }
    found
}

/// The faults that a rule of this location enters.
fn faults(model: &Model, from: LocationId, rule: &Rule) -> Vec<LocationId> {
    let entered =
        rule.draw.iter().flat_map(|outcome| &outcome.targets).flat_map(|&t| model.ancestry(t));
    entered.filter(|&l| model.locations[l].fault && !model.subtree(l).contains(&from)).collect()
}

fn suspects(model: &Model, from: LocationId, index: usize) -> Vec<Suspect> {
    let rule = &model.locations[from].rules[index];
    let entered = faults(model, from, rule);
    let Some(&fault) = entered.first().filter(|_| !model.locations[from].generated) else {
        return Vec::new();
    };
    let applies = Expr::And(vec![Expr::Marked(from), rule.guard.clone()]);
    let name = |location: LocationId| &model.locations[location].name;
    // An outer rule is meant to preempt, so it counts only when it leaves this one no chance at all.
    let is_dead = model.warnings.iter().any(|warning| warning.span == rule.span);
    let outer =
        model.ancestry(from).skip(1).filter(|_| is_dead).flat_map(|l| &model.locations[l].rules);
    let earlier = model.locations[from].rules[..index].iter().rev().chain(outer).take(MOST_EARLIER);
    // A rule with a sound outcome too is mostly about that one, and a timed rule waits its turn.
    let is_timed = |rule: &Rule| source_text(model, rule.span).contains("after ");
    let is_failure = rule.draw.iter().all(|one| model.enters_fault(from, &one.targets));
    let shadows = |earlier: &&Rule| {
        let is_certain =
            1.0 - earlier.draw.iter().map(|outcome| outcome.probability).sum::<f64>() < NEGLIGIBLE;
        let is_plain = is_failure && !is_timed(rule) && !is_timed(earlier);
        is_certain && (is_dead || (is_plain && faults(model, from, earlier).is_empty()))
    };
    let shadowed = earlier.filter(shadows).map(|earlier| Suspect {
        now: Expr::And(vec![applies.clone(), earlier.guard.clone()]),
        next: None,
        span: rule.span,
        message: format!(
            "this fault rule is shadowed by the rule on line {}: while that one applies, `{}` \
             cannot begin",
            earlier.span.line(&model.sources),
            name(fault)
        ),
        fix: "rules are tried in order, so put the fault rule first",
    });
    let mut found: Vec<_> = shadowed.collect();
    // A thread that has the fault inside it is meant to fail alone.
    let left = model.ancestry(from).take_while(|&thread| !model.subtree(thread).contains(&fault));
    for (thread, composite) in
        left.filter_map(|thread| Some((thread, model.locations[thread].parent?)))
    {
        let is_running = |&sibling: &LocationId| {
            let (location, inside) = (&model.locations[sibling], model.subtree(sibling));
            let is_target =
                rule.draw.iter().flat_map(|one| &one.targets).any(|target| inside.contains(target));
            sibling != thread && !location.fault && !location.generated && !is_target
        };
        for sibling in
            model.children(composite).filter(|_| has_threads(model, composite)).filter(is_running)
        {
            let not = |location| Expr::Not(Expr::Marked(location).into());
            found.push(Suspect {
                now: Expr::And(vec![applies.clone(), Expr::Marked(sibling), not(fault)]),
                next: Some(Expr::And(vec![
                    Expr::Marked(fault),
                    Expr::Marked(sibling),
                    not(thread),
                ])),
                span: rule.span,
                message: format!(
                    "the fault `{}` leaves its sibling thread `{}` running",
                    name(fault),
                    name(sibling)
                ),
                fix: "to stop every thread, put the rule on a mode around them all; \
                      to fail this one alone, declare the fault inside it",
            });
        }
    }
    found
}

/// Whether a part's text ever enters two things at once inside this composite.
fn has_threads(model: &Model, composite: LocationId) -> bool {
    let (inside, body) =
        (model.subtree(composite), model.parts[model.locations[composite].part].body);
    let is_written =
        |target: &&LocationId| inside.contains(target) && !model.locations[**target].generated;
    let draws = model.locations[model.subtree(body)]
        .iter()
        .flat_map(|l| l.rules.iter().map(|rule| &rule.draw).chain(&l.starts));
    let starts = model.locations[composite]
        .starts
        .iter()
        .filter(|draw| draw.iter().any(|one| one.targets.iter().any(|t| is_written(&t))));
    starts.count() > 1
        || draws.flatten().any(|outcome| outcome.targets.iter().filter(is_written).count() > 1)
}
