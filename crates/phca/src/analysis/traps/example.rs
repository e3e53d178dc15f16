//! Finds a short run that reaches a goal, and puts it in words.

use super::Budget;
use crate::analysis::logic::{
    Excerpt, Kind, Links, Origin, Premise, Prover, Scope, Stage, Theory, Unrolled,
};
use crate::analysis::wording::listed;
use crate::compiler::TaskId;
use crate::model::{Expr, PartId, SignalKind};
use crate::solver::Solution;

const MOST_STEPS: usize = 24;
/// An example is kept plain: it gives up unlikely moves last, then health, then silence.
const SILENCE: f64 = 0.5;
const HEALTH: f64 = 1.0;

/// A scope unrolled from its start, with every constraint switched.
pub struct Search {
    pub theory: Theory,
    pub unrolled: Unrolled,
    pub prover: Prover,
}

impl Search {
    /// It watches some conditions of the whole model. There is none if the work is too much.
    pub fn new(
        links: &Links,
        scope: &Scope,
        watched: &[Expr],
        budget: &mut Budget,
    ) -> Option<Self> {
        let steps = (2 * links.plan.default_horizon() + 2).min(MOST_STEPS);
        let is_static = |node: &TaskId| {
            links.part(*node).is_none_or(|part| {
                let model = links.plan.model();
                model.locations[model.subtree(model.parts[part].body)]
                    .iter()
                    .all(|l| l.rules.is_empty())
            })
        };
        let steps = if scope.nodes.iter().all(is_static) { 1 } else { steps };
        budget.allows(4 * scope.nodes.len() * steps).then(|| {
            let excerpt = Excerpt::new(links, scope);
            let watched: Vec<_> = watched.iter().map(|one| excerpt.translate(one)).collect();
            let theory = Theory::new(excerpt, true, &watched);
            let unrolled = theory.unroll(&Origin::Start, steps);
            Self { prover: Prover::new(&unrolled.problem), theory, unrolled }
        })
    }

    /// A plain run that meets `goal`, in which the constraints hold before stage `end`.
    pub fn reach(&mut self, goal: &[Premise], end: usize) -> Option<Solution> {
        let mut premises = goal.to_vec();
        let applies = |premise: &&Premise| premise.stage < end || premise.kind == Kind::Move;
        premises.extend(self.unrolled.premises.iter().filter(applies));
        let hard: Vec<_> =
            premises.iter().copied().filter(|one| one.weight.is_infinite()).collect();
        if !self.prover.fits(&[&hard]) {
            return None;
        }
        for (index, stage) in self.unrolled.stages.iter().enumerate().take(end + 1) {
            let signals = 0..self.theory.model().signals.len();
            let silent = signals.filter_map(|id| self.theory.cell(&self.unrolled, index, id, None));
            premises.extend(silent.map(|premise| Premise { weight: SILENCE, ..premise }));
            premises.extend(
                self.theory
                    .excerpt
                    .faults()
                    .map(|(own, _)| Premise::wished(!stage.marked[own], HEALTH)),
            );
        }
        self.prover.settle(&premises).map(|_| self.prover.solution().clone())
    }

    /// A run up to a stage: a part's first marking, each change, and each command.
    pub fn describe(
        &self,
        links: &Links,
        part: Option<PartId>,
        solution: &Solution,
        last: usize,
    ) -> String {
        let (model, whole) = (self.theory.model(), links.plan.model());
        let shown = |stage: &Stage| model.shown(&stage.marking(model, solution));
        let mut text = "example run:".to_string();
        let mut before = crate::model::Marking::new();
        for (step, stage) in self.unrolled.stages[..=last].iter().enumerate() {
            let now = shown(stage);
            let is_told = |&&own: &&usize| {
                let is_focus =
                    Some(whole.locations[self.theory.excerpt.locations[own]].part) == part;
                let is_faulty = !model.faults_in(&[own]).is_empty();
                let is_new = !before.contains(&own);
                (is_focus && (is_new || step == last))
                    || (is_new && (step > 0 || is_faulty || part.is_none()))
            };
            let names: Vec<_> =
                now.iter().filter(is_told).map(|&own| model.locations[own].name.clone()).collect();
            let sent = model.signals.iter().filter_map(|signal| {
                let value = stage.value(signal.variable, solution);
                matches!(signal.kind, SignalKind::Command { default } if default != value).then(
                    || {
                        format!(
                            "{} = {}",
                            signal.name,
                            model.values(signal.variable)[usize::from(value)]
                        )
                    },
                )
            });
            let sent: Vec<_> = sent.collect();
            let events =
                [("in", &names), ("send", &sent)].into_iter().filter(|(_, all)| !all.is_empty());
            let events: Vec<_> =
                events.map(|(verb, all)| format!("{verb} {}", listed(all, 4))).collect();
            if !events.is_empty() {
                text += &format!("\n  step {step}: {}", events.join("; "));
            } else if step == last {
                text += &format!("\n  step {step}: nothing is sent");
            }
            before = now;
        }
        text
    }
}
