//! Some steps of a run, as premises; and the words for its cells and source lines.

use std::ops::Range;

use super::{Reading, SourceLine};
use crate::analysis::Replay;
use crate::analysis::logic::{Origin, Premise, Theory, Unrolled};
use crate::analysis::wording::source_text;
use crate::model::{LocationId, Part, SignalId, Span, Value};

/// A step and a signal.
pub type Cell = (usize, SignalId);
/// Whether a fault, by the whole model's id, may be marked at a step.
pub type Allowed<'a> = &'a dyn Fn(LocationId, usize) -> bool;

impl Replay<'_> {
    /// How many steps a cause may come before its symptom, for an argument's first attempt.
    pub(super) fn margin(&self) -> usize {
        self.plan.default_horizon().min(12) + 2
    }

    /// The leader's marking at a step, in a theory's ids.
    pub(super) fn marking_in(&self, theory: &Theory, step: usize) -> Vec<LocationId> {
        let whole = self.leader(step).into_iter();
        let mut marking: Vec<_> = whole.filter_map(|l| theory.excerpt.location(l)).collect();
        marking.sort_unstable();
        marking
    }

    /// Unrolls some steps from the leader's marking, but for the parts that it has in a fault
    /// that is not allowed.
    pub(super) fn unroll(
        &self,
        theory: &Theory,
        steps: &Range<usize>,
        allowed: Allowed,
    ) -> Unrolled {
        if steps.start == 0 {
            return theory.unroll(&Origin::Start, steps.len());
        }
        let marking = self.marking_in(theory, steps.start);
        let mut open = theory.model().faults_in(&marking);
        open.retain(|own| !allowed(theory.excerpt.locations[*own], steps.start));
        theory.unroll(&Origin::Marking { marking: &marking, open: &open }, steps.len())
    }

    /// The commands and readings of these steps.
    pub(super) fn cells(
        &self,
        theory: &Theory,
        unrolled: &Unrolled,
        steps: &Range<usize>,
    ) -> Vec<Premise> {
        let mut premises = Vec::new();
        for (stage, step) in steps.clone().enumerate() {
            let mut row = None;
            for (own, &signal) in theory.excerpt.signals.iter().enumerate() {
                match self.cell(step, signal) {
                    Some(_) if theory.model().signals[own].is_numeric() => {
                        let row = row.get_or_insert_with(|| self.recording.row(step));
                        premises.extend(theory.cases(unrolled, stage, own, row.weights(signal)));
                    }
                    cell => premises.extend(theory.cell(unrolled, stage, own, cell)),
                }
            }
        }
        premises
    }

    pub(super) fn reading(&self, cell: Cell, expected: &[Value]) -> Reading {
        let reading = self.discrete_reading(cell, expected);
        let is_numeric = self.plan.model().signals[cell.1].is_numeric();
        if is_numeric { self.numeric_reading(cell, expected, reading) } else { reading }
    }

    fn discrete_reading(&self, (step, signal): Cell, expected: &[Value]) -> Reading {
        let (model, signal, read) = (
            self.plan.model(),
            &self.plan.model().signals[signal],
            self.recording.get(step, signal),
        );
        let name = |&value: &Value| model.values(signal.variable)[usize::from(value)].clone();
        Reading {
            step,
            time: self.recording.time(step),
            signal: signal.name.clone(),
            value: read.as_ref().map(name).unwrap_or_default(),
            expected: expected.iter().map(name).collect(),
            number: None,
            ranges: Vec::new(),
            cases: Vec::new(),
            log_odds: None,
            role: None,
            capped: false,
        }
    }

    /// The `holds` or rule at a span of a location, or of the file.
    pub(super) fn source(
        &self,
        location: Option<LocationId>,
        span: Span,
        step: Option<usize>,
    ) -> SourceLine {
        let model = self.plan.model();
        let is_named = |&id: &LocationId| {
            !model.locations[id].generated || model.locations[id].parent.is_none()
        };
        let named = location.and_then(|id| model.ancestry(id).find(is_named));
        let location = location.map(|id| &model.locations[id]);
        let mut text = source_text(model, span);
        // An imported model's own text is not for reading.
        if model.sources.get(span.source as usize).is_some_and(|one| one.text.starts_with('<'))
            || text.is_empty()
        {
            let holds = location.map_or(&model.holds, |location| &location.holds).iter();
            let all = holds.filter(|holds| holds.span == span).take(3);
            let all: Vec<_> =
                all.map(|h| model.spelled(location.map(|l| l.part), &h.condition)).collect();
            text = if all.is_empty() {
                "a transition".into()
            } else {
                format!("holds {}", all.join("; "))
            };
        }
        // An argument that is an expression becomes a part of its own, named after its port.
        let is_argument = |part: &Part| {
            part.generated
                && part.name.contains('.')
                && model.variables.iter().any(|it| it.name == part.name)
        };
        if step.is_none()
            && location.is_some_and(|location| is_argument(&model.parts[location.part]))
        {
            text = format!("is given as {text}");
        }
        let location = named.map_or(String::new(), |id| model.locations[id].name.clone());
        SourceLine { place: span.place(&model.sources), location, text, step }
    }
}

/// That no fault is marked where it is not allowed. The first stage is at step `first`.
pub fn only(theory: &Theory, unrolled: &Unrolled, first: usize, allowed: Allowed) -> Vec<Premise> {
    let mut premises = Vec::new();
    for (own, fault) in theory.excerpt.faults() {
        let barred = unrolled.stages.iter().zip(first..).filter(|(_, step)| !allowed(fault, *step));
        premises.extend(barred.map(|(stage, _)| Premise::given(!stage.marked[own])));
    }
    premises
}
