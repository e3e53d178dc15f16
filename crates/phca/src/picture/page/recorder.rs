//! Fills a timeline, beside a tracker.

use std::ops::Range;

use super::counterfactual::Counterfactual;
use super::timeline::{Timeline, backdate};
use crate::analysis::{Recording, banded};
use crate::model::{LocationId, Marking, SignalId, SignalKind, Value};
use crate::{Belief, BeliefOptions, Estimator, Plan, Report, Result, Row};

/// A report costs many steps, so probabilities are noted at about so many, and at changes.
const MOMENTS: usize = 500;
const MOST_MOMENTS: usize = 3 * MOMENTS;
/// A lesser probability counts as none.
const NEGLIGIBLE: f64 = 0.0005;

/// One step, as the tracker took it.
pub struct Step<'a> {
    pub row: &'a Row,
    /// The numbers of the banded readings, if they were kept.
    pub probes: &'a [f64],
    pub time: &'a str,
    pub is_explained: bool,
    /// Whether the diagnosis changed.
    pub is_news: bool,
}

pub struct Recorder {
    plan: Plan,
    /// Runs beside a tracker that has no probabilities of its own.
    belief: Option<Belief>,
    counterfactual: Counterfactual,
    /// By signal, the cases that a healthy number may be in.
    healthy_cases: Vec<Vec<Value>>,
    banded: Vec<SignalId>,
    /// How many rows the log has. A live one has no end, and so no [`Recorder::look_back`].
    rows: Option<usize>,
    /// Each fault that came to lead, with the steps just before in which it was then thought present.
    guesses: Vec<(LocationId, Range<usize>)>,
    pub timeline: Timeline,
}

impl Recorder {
    /// Starts where a tracker stands, which may be a resumed one.
    pub fn new(
        plan: &Plan,
        tracker: &mut dyn Estimator,
        max_work: Option<u64>,
        rows: Option<usize>,
    ) -> Result<Self> {
        let (model, report) = (plan.model(), tracker.report());
        let first = if report.estimates.is_empty() { 0 } else { report.step as usize + 1 };
        let weighing = BeliefOptions { best: Some(1), max_work, ..Default::default() };
        let healthy = |signal: SignalId| {
            let cases = model.signals[signal].is_numeric().then(|| model.healthy_cases(signal));
            (0..).zip(cases.unwrap_or_default()).filter(|it| it.1).map(|it| it.0)
        };
        Ok(Self {
            plan: plan.clone(),
            belief: match first {
                _ if tracker.probabilities().is_some() => None,
                0 => Some(Belief::new(plan, weighing)?),
                _ => Some(Belief::resume(plan, weighing, &tracker.save())?),
            },
            counterfactual: Counterfactual::new(plan),
            healthy_cases: (0..model.signals.len()).map(|id| healthy(id).collect()).collect(),
            banded: banded(model).collect(),
            rows,
            guesses: Vec::new(),
            timeline: Timeline {
                first,
                last_marking: tracker.leader_marking(),
                ..Timeline::new(plan)
            },
        })
    }

    /// Adds the step that the tracker has just taken.
    pub fn take(&mut self, tracker: &mut dyn Estimator, taken: Step) -> Result<()> {
        let (step, row, timeline) = (self.timeline.steps().end, taken.row, &mut self.timeline);
        timeline.last_row.clone_from(row);
        timeline.times.push_back(taken.time.into());
        let conflict = if taken.is_explained { Vec::new() } else { tracker.report().conflict };
        timeline.set_aside.set(step, conflict);
        let before = std::mem::replace(&mut timeline.last_marking, tracker.leader_marking());
        let (mut markings, network) =
            (vec![Marking::new(); timeline.markings.len()], self.plan.network());
        timeline.last_marking.iter().for_each(|&id| markings[network.unit_of(id)].push(id));
        self.take_signals(step, &taken);
        if self.rows.is_none() {
            self.compare(step, row, &markings, &[]);
        } else if taken.is_news && self.guesses.len() < MOST_MOMENTS {
            self.note_guesses(step, &before, tracker);
        }
        self.timeline
            .markings
            .iter_mut()
            .zip(markings)
            .for_each(|(trace, own)| trace.set(step, own));

        let update = self.belief.as_mut().map(|belief| belief.step(row)).transpose()?;
        let is_news = taken.is_news || update.is_some_and(|update| update.changed);
        let stride = self.rows.unwrap_or(self.timeline.times.len()).div_ceil(MOMENTS);
        if step % stride == 0 || (is_news && self.timeline.probabilities.len() < MOST_MOMENTS) {
            let mut marginals = self.belief(tracker).marginals.unwrap_or_default();
            marginals.retain(|_, probability| *probability >= NEGLIGIBLE);
            self.timeline.probabilities.push_back((step, marginals));
        }
        Ok(())
    }

    fn note_guesses(&mut self, step: usize, before: &[LocationId], tracker: &mut dyn Estimator) {
        let (model, earliest) =
            (self.plan.model(), step.saturating_sub(self.plan.default_horizon()));
        let leader = tracker.report().estimates.into_iter().next();
        self.guesses.extend(leader.iter().flat_map(|it| &it.faults).filter_map(|fault| {
            let id = model.location(&fault.location).filter(|&id| !model.is_marked(before, id))?;
            Some((id, (fault.since? as usize).max(earliest)..step))
        }));
    }

    /// Once a whole log is taken, finds what its faults changed, from their onsets on.
    pub fn look_back(&mut self, recording: &Recording, last: &Report) -> Result<()> {
        let plan = self.plan.clone();
        let faults =
            last.estimates.iter().take(1).flat_map(|it| it.faults.iter().chain(&it.cleared));
        let faults = faults.filter_map(|it| {
            Some((plan.model().location(&it.location)?, it.since?..it.until.unwrap_or(u64::MAX)))
        });
        let faults: Vec<_> = faults.collect();
        // The modes that rested on a wrong guess differ from the healthy ones only from its onset.
        let mut wrong = std::mem::take(&mut self.guesses);
        wrong.retain(|(guess, _)| faults.iter().all(|(fault, _)| fault != guess));
        recording.replay(0..recording.len(), |step, row| {
            let markings =
                self.timeline.markings.iter().map(|it| it.at(step).cloned().unwrap_or_default());
            let mut markings: Vec<Marking> = markings.collect();
            let early = wrong.iter().filter(|(_, steps)| steps.contains(&step));
            let early: Vec<_> = early.map(|(guess, _)| *guess).collect();
            let present = faults.iter().filter(|(_, steps)| steps.contains(&(step as u64)));
            for &fault in early.iter().chain(present.map(|(fault, _)| fault)) {
                backdate(&plan, &mut markings[plan.network().unit_of(fault)], fault);
            }
            self.compare(step, row, &markings, &early);
            Ok(())
        })
    }

    /// Every fault's and hazard's probability at the last step.
    pub fn belief(&mut self, tracker: &mut dyn Estimator) -> Report {
        let own = self.belief.as_mut().map(Belief::report);
        own.or_else(|| tracker.probabilities()).unwrap_or_default()
    }

    fn take_signals(&mut self, step: usize, Step { row, probes, .. }: &Step) {
        let (Timeline { signals, unread, .. }, mut is_read) = (&mut self.timeline, false);
        self.banded
            .iter()
            .zip(*probes)
            .for_each(|(&id, &number)| signals[id].numbers.push_back(number));
        for (id, (signal, channel)) in self.plan.model().signals.iter().zip(signals).enumerate() {
            is_read |= matches!(signal.kind, SignalKind::Reading { .. }) && row.get(id).is_some();
            // A log may spell out a command's default, which is the same as sending nothing.
            let is_idle = |it: &Value| matches!(signal.kind, SignalKind::Command { default } if default == *it);
            match signal.is_numeric() {
                true => channel.numbers.push_back(row.number(id).unwrap_or(f64::NAN)),
                false => channel.cells.set(step, row.get(id).filter(|it| !is_idle(it))),
            }
        }
        unread.set(step, !is_read);
    }

    /// Notes what each reading would have been with no fault, and which parts a fault has changed.
    /// No part is put down to the faults that are `unsaid`.
    fn compare(&mut self, step: usize, row: &Row, markings: &[Marking], unsaid: &[LocationId]) {
        let Timeline { signals, blames, .. } = &mut self.timeline;
        self.counterfactual.step(step, row, markings);
        let mut now = vec![None; blames.len()];
        let changed = self.counterfactual.changed_parts().filter(|it| !unsaid.contains(&it.1));
        changed.for_each(|(part, fault)| now[part] = Some(fault));
        blames.iter_mut().zip(now).for_each(|(trace, own)| trace.set(step, own));
        for (id, (signal, channel)) in self.plan.model().signals.iter().zip(signals).enumerate() {
            let (blame, expected) =
                (self.counterfactual.signal_blame(id), self.counterfactual.expected(id));
            channel.expected.set(step, blame.map(|fault| (fault, expected)));
            let cases = &self.healthy_cases[id];
            // Where the plant's state does not settle the case, the one that fits best stands in.
            let weight =
                |case: &Value| row.weights(id).get(usize::from(*case)).map_or(0.0, |it| *it);
            let fitting = || cases.iter().copied().max_by(|a, b| weight(a).total_cmp(&weight(b)));
            if let Some(case) = expected.filter(|case| cases.contains(case)).or_else(fitting) {
                let (center, spread) = row.expected(id, case).unwrap_or((f64::NAN, f64::NAN));
                let reach = spread * signal.densities()[usize::from(case)].shape.reach();
                channel.ranges.push_back([center - reach, center + reach]);
            }
        }
    }
}
