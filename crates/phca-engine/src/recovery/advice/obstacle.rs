//! Why a goal cannot be reached, and which part of it can be.

use std::collections::BTreeSet;

use super::{Advisor, Situation};
use crate::model::{Expr, LocationId, NEGLIGIBLE, Outcome};
use crate::recovery::plant::{Plant, State};
use crate::recovery::search::{Luck, Start, Task, Verdict};
use crate::recovery::system::System;
use crate::recovery::text::counted;
use crate::recovery::{Partial, Recovery, RecoveryStatus};
use crate::solver::HARD;
use crate::{Model, Plan};

/// How many of the likeliest states are asked what stands in their way.
const MOST_ASKED: usize = 4;

impl<'a> Advisor<'a> {
    /// The answer when no course was found, given what came of each state's own search.
    pub fn obstacle(&self, situation: &Situation, verdicts: &[Verdict]) -> Recovery {
        let system = &situation.forecast.system;
        let answer = |status, reason: &str| Recovery {
            status,
            reason: Some(reason.into()),
            ..Recovery::default()
        };
        let anything = Expr::Constant(true);
        let idle = System::new(
            self.plant,
            &self.plant.cone([self.danger], &system.slots),
            &anything,
            self.danger,
        );
        if idle.slots == system.slots
            && self
                .solve(Task { cheapest: false, ..Task::new(&idle, &situation.starts(&[], true)) })
                == Verdict::Impossible
        {
            return answer(
                RecoveryStatus::Impossible,
                "what is to be avoided may hold at once, whatever is sent",
            );
        }
        let is_proven = situation.is_listed && verdicts.len() == situation.states.len();
        if !is_proven || verdicts.iter().any(|verdict| *verdict != Verdict::Impossible) {
            let reason = match verdicts.iter().any(|verdict| matches!(verdict, Verdict::Found(..)))
            {
                true => {
                    "there may be a way under some causes, but none was found that is safe under all"
                }
                false => "the search reached its limits",
            };
            return answer(RecoveryStatus::Unknown, reason);
        }
        self.left.set(self.question.work());
        let luck = if self.has_luck(system) { Luck::One } else { Luck::Every };
        let prevented_by = self.prevented_by(situation, luck);
        let reason = match (self.has_luck(system), *self.danger == Expr::Constant(false)) {
            (true, true) => "no commands lead to the goal",
            (true, false) => "no commands lead to the goal without what is to be avoided",
            (false, true) => "no commands are sure to lead to the goal",
            (false, false) => {
                "no commands are sure to lead to the goal without what is to be avoided"
            }
        };
        let limit =
            self.question.max_steps.map(|most| format!(" within {}", counted(most, "step")));
        let reason = format!("{reason}{}, barring new faults", limit.unwrap_or_default());
        Recovery { prevented_by, ..answer(RecoveryStatus::Impossible, &reason) }
    }

    /// The faults that keep the likeliest states from the goal, given such luck.
    pub fn prevented_by(&self, situation: &Situation, luck: Luck) -> Vec<String> {
        let states = situation.states.iter().take(MOST_ASKED);
        let blamed = states.flat_map(|state| self.blame(&situation.forecast.system, state, luck));
        let names = blamed.map(|fault| self.plant.model.locations[fault].name.clone());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Each least set of a state's faults that would prevent the goal alone, until the rest do not.
    fn blame(&self, system: &System, state: &State, luck: Luck) -> Vec<LocationId> {
        let (model, width) = (self.plant.model, self.plant.states.variables.len());
        let mut whole = self.origin.worlds[0].0.clone();
        system.slots.iter().zip(state).for_each(|(&slot, &value)| whole[slot] = value);
        let marking = self.plant.states.decode(&whole);
        let Some(plan) = repairable(self.plant.plan, &model.faults_in(&marking)) else {
            return Vec::new();
        };
        let plant = Plant::new(&plan, &[self.goal, self.danger]);
        let system =
            System::new(&plant, &plant.cone([self.goal, self.danger], &[]), self.goal, self.danger);
        let states = plant.states;
        let broken: State =
            states.encode(&marking).into_iter().chain(whole[width..].iter().copied()).collect();
        let faults_of =
            |slot: usize, value: u16| &states.variables[slot].faults[usize::from(value)];
        let is_faulty = |&slot: &usize| {
            slot < states.variables.len() && !faults_of(slot, broken[slot]).is_empty()
        };
        let mut faulty: Vec<_> = system.slots.iter().copied().filter(is_faulty).collect();
        // A repaired part is where it would most likely start.
        let mut sound = broken.clone();
        for &slot in &faulty {
            let own = &states.variables[slot];
            let healthy = (0..own.markings.len()).filter(|&value| own.faults[value].is_empty());
            let cost = |value: &usize| own.start.get(*value).copied().unwrap_or(HARD);
            sound[slot] = healthy
                .min_by(|a, b| cost(a).total_cmp(&cost(b)))
                .map_or(broken[slot], |value| value as u16);
        }
        let prevents = |slots: &[usize]| {
            let mut state = sound.clone();
            slots.iter().for_each(|&slot| state[slot] = broken[slot]);
            let starts = [Start { state: system.project(&state), needs_goal: true }];
            self.solve(Task { luck, cheapest: false, ..Task::new(&system, &starts) })
                == Verdict::Impossible
        };
        let mut blamed = Vec::new();
        if faulty.is_empty() || prevents(&[]) {
            return blamed;
        }
        while !faulty.is_empty() && prevents(&faulty) {
            // The shortest head of the list that still prevents it ends in a fault that is needed.
            let (mut needed, mut head) = (Vec::new(), faulty.len());
            while head > 0 && (needed.is_empty() || !prevents(&needed)) {
                let lengths: Vec<_> = (1..head).collect();
                head = lengths.partition_point(|&length| {
                    !prevents(&[&needed[..], &faulty[..length]].concat())
                });
                needed.push(faulty[head]);
            }
            faulty.retain(|slot| !needed.contains(slot));
            blamed.extend(needed.iter().flat_map(|&slot| faults_of(slot, broken[slot])));
        }
        blamed
    }

    /// As many of the goal's conjuncts as can be reached together, the earlier ones first.
    pub fn partial(&self, situation: &Situation) -> Option<Partial> {
        let (model, system, mut parts) = (self.plant.model, &situation.forecast.system, Vec::new());
        conjuncts(definition(model, self.goal).unwrap_or(self.goal), true, &mut parts);
        let (cone, starts) =
            (self.plant.cone([self.goal, self.danger], &[]), situation.starts(&[0], false));
        let luck = if system.is_chancy { Luck::One } else { Luck::Every };
        let joined = |some: &[usize]| Expr::And(some.iter().map(|&at| parts[at].clone()).collect());
        let (mut kept, mut open) = (Vec::new(), vec![(0..parts.len()).collect::<Vec<_>>()]);
        while let Some(mut tried) = open.pop() {
            let system =
                System::new(self.plant, &cone, &joined(&[&kept[..], &tried].concat()), self.danger);
            if tried.len() < parts.len()
                && matches!(
                    self.solve(Task { luck, cheapest: false, ..Task::new(&system, &starts) }),
                    Verdict::Found(..)
                )
            {
                kept.append(&mut tried);
            } else if tried.len() > 1 {
                open.extend([tried.split_off(tried.len() / 2), tried]);
            }
        }
        if kept.is_empty() {
            return None;
        }
        let goal = joined(&kept);
        let advisor = Advisor { goal: &goal, ..*self };
        let recovery = advisor.advise(&mut advisor.situation(situation.events.clone()));
        let spelled = |is_kept: bool| {
            (0..parts.len())
                .filter(|at| kept.contains(at) == is_kept)
                .map(|at| spelled(model, &parts[at]))
                .collect()
        };
        (recovery.status == RecoveryStatus::Found).then(|| Partial {
            reached: spelled(true),
            given_up: spelled(false),
            recovery,
        })
    }
}

/// A plan with the same locations, in which a part that starts with one of these faults could
/// have started without it. The compiler keeps only the states that can be reached.
fn repairable(plan: &Plan, faults: &[LocationId]) -> Option<Plan> {
    let (model, states) = (plan.model(), &plan.encoding().states);
    let is_lasting = |slot: usize| states.variables[slot].faults.iter().all(|own| !own.is_empty());
    let mut changed = None;
    for &fault in faults.iter().filter(|&&fault| states.marking(fault).any(is_lasting)) {
        let Some(parent) = model.locations[fault].parent else { continue };
        let Some(healthy) = model.children(parent).find(|&child| !model.locations[child].fault)
        else {
            continue;
        };
        if let Some(start) =
            changed.get_or_insert_with(|| model.clone()).locations[parent].starts.first_mut()
        {
            start.push(Outcome { targets: vec![healthy], probability: NEGLIGIBLE / 1000.0 });
        }
    }
    changed.map_or(Some(plan.clone()), |model| Plan::compile(model).ok())
}

/// Adds the conjuncts of a condition or of its negation.
pub fn conjuncts(condition: &Expr, truth: bool, parts: &mut Vec<Expr>) {
    match condition {
        Expr::Not(inner) => conjuncts(inner, !truth, parts),
        Expr::And(all) if truth => all.iter().for_each(|one| conjuncts(one, truth, parts)),
        Expr::Or(all) if !truth => all.iter().for_each(|one| conjuncts(one, truth, parts)),
        _ if truth => parts.push(condition.clone()),
        _ => parts.push(Expr::Not(Box::new(condition.clone()))),
    }
}

/// What a `bool` variable's `let` says.
pub fn definition<'m>(model: &'m Model, condition: &Expr) -> Option<&'m Expr> {
    let Expr::Is(variable, 1) = *condition else { return None };
    let part = model.variables[variable]
        .owner
        .map(|owner| &model.parts[owner])
        .filter(|part| part.generated)?;
    match &model.locations[part.body].holds.first()?.condition {
        Expr::Iff(pair) if pair[0] == *condition => Some(&pair[1]),
        _ => None,
    }
}

/// A conjunct as it could be typed, with a `bool` by its name alone.
fn spelled(model: &Model, condition: &Expr) -> String {
    match condition {
        Expr::Is(variable, 1) if model.values(*variable) == ["false", "true"] => {
            model.variables[*variable].name.clone()
        }
        Expr::Not(inner) if matches!(**inner, Expr::Is(own, 1) if model.values(own) == ["false", "true"]) =>
        {
            format!("not {}", spelled(model, inner))
        }
        _ => model.spelled(None, condition),
    }
}
