//! What the page shows of each step. `report` keeps every step, and `serve` only the latest.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::counterfactual::{Blame, Counterfactual};
use crate::analysis::{Trace, banded};
use crate::model::{LocationId, Marking, SignalId, SignalKind, Value};
use crate::{Belief, BeliefOptions, Estimator, Plan, Report, Result, Row};

/// A report costs many steps, so probabilities are noted at about so many, and at changes.
const MOMENTS: usize = 500;
const MOST_MOMENTS: usize = 3 * MOMENTS;
/// A lesser probability counts as none.
const NEGLIGIBLE: f64 = 0.0005;

#[derive(Clone)]
pub struct Timeline {
    /// The first step that it has.
    pub first: usize,
    pub times: VecDeque<String>,
    /// The times of forgotten steps that the diagnosis still names.
    pub old_times: BTreeMap<usize, String>,
    pub signals: Vec<Channel>,
    /// By unit, the leader's marking as each step's own report had it.
    pub markings: Vec<Trace<Marking>>,
    /// By part, the fault that has changed it.
    pub blames: Vec<Trace<Blame>>,
    /// The readings that nothing explained.
    pub set_aside: Trace<Vec<String>>,
    /// Whether a row has no reading.
    pub unread: Trace<bool>,
    /// At some steps, each fault's probability.
    pub probabilities: VecDeque<(usize, BTreeMap<String, f64>)>,
    pub last_row: Row,
    pub last_marking: Vec<LocationId>,
}

/// One signal over time.
#[derive(Clone, Default)]
pub struct Channel {
    pub cells: Trace<Option<Value>>,
    /// For a numeric or banded reading, its number at each step, or NaN.
    pub numbers: VecDeque<f64>,
    /// For a numeric reading with a healthy density, where 95% of its numbers would lie.
    pub ranges: VecDeque<[f64; 2]>,
    /// While a fault bears on it: that fault, and the value that it would have had.
    pub expected: Trace<Option<(LocationId, Option<Value>)>>,
}

impl Channel {
    /// Whether it has no value and no number.
    pub fn is_blank(&self) -> bool {
        self.cells.0.iter().all(|change| change.1.is_none())
            && self.numbers.iter().all(|it| it.is_nan())
    }
}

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

/// Fills a timeline, beside a tracker.
pub struct Recorder {
    plan: Plan,
    belief: Belief,
    counterfactual: Counterfactual,
    /// By signal, the cases that a healthy number may be in.
    healthy_cases: Vec<Vec<Value>>,
    banded: Vec<SignalId>,
    /// How many rows are to come, if that is known.
    rows: usize,
    pub timeline: Timeline,
}

impl Recorder {
    /// Starts where a tracker stands, which may be a resumed one.
    pub fn new(plan: &Plan, tracker: &mut dyn Estimator, options: Options) -> Result<Self> {
        let (model, report) = (plan.model(), tracker.report());
        let first = if report.estimates.is_empty() { 0 } else { report.step as usize + 1 };
        let weighing =
            BeliefOptions { best: Some(1), max_work: options.max_work, ..Default::default() };
        let healthy = |signal: SignalId| {
            let cases = model.signals[signal].is_numeric().then(|| model.healthy_cases(signal));
            (0..).zip(cases.unwrap_or_default()).filter(|it| it.1).map(|it| it.0)
        };
        Ok(Self {
            plan: plan.clone(),
            belief: match first {
                0 => Belief::new(plan, weighing)?,
                _ => Belief::resume(plan, weighing, &tracker.save())?,
            },
            counterfactual: Counterfactual::new(plan),
            healthy_cases: (0..model.signals.len()).map(|id| healthy(id).collect()).collect(),
            banded: banded(model).collect(),
            rows: options.rows,
            timeline: Timeline {
                first,
                last_marking: tracker.leader_marking(),
                ..Timeline::new(plan)
            },
        })
    }

    /// Adds the step that the tracker has just taken.
    pub fn take(&mut self, tracker: &mut dyn Estimator, taken: Step) -> Result<()> {
        let (step, timeline) = (self.timeline.steps().end, &mut self.timeline);
        timeline.last_row.clone_from(taken.row);
        for (&signal, &number) in self.banded.iter().zip(taken.probes) {
            timeline.signals[signal].numbers.push_back(number);
        }
        timeline.times.push_back(taken.time.into());
        let conflict = if taken.is_explained { Vec::new() } else { tracker.report().conflict };
        timeline.set_aside.set(step, conflict);
        timeline.last_marking = tracker.leader_marking();
        self.take_marking(step);
        self.take_signals(step);

        let is_news = self.belief.step(&self.timeline.last_row)?.changed || taken.is_news;
        let stride = self.rows.max(self.timeline.times.len()).div_ceil(MOMENTS);
        if step % stride == 0 || (is_news && self.timeline.probabilities.len() < MOST_MOMENTS) {
            let mut marginals = self.belief().marginals.unwrap_or_default();
            marginals.retain(|_, probability| *probability >= NEGLIGIBLE);
            self.timeline.probabilities.push_back((step, marginals));
        }
        Ok(())
    }

    /// Every fault's and hazard's probability at the last step.
    pub fn belief(&mut self) -> Report {
        self.belief.report()
    }

    fn take_marking(&mut self, step: usize) {
        let (timeline, unit_of) = (&mut self.timeline, &self.plan.network().unit_of);
        let mut markings = vec![Marking::new(); timeline.markings.len()];
        timeline.last_marking.iter().for_each(|&id| markings[unit_of[id] as usize].push(id));
        self.counterfactual.step(step, &timeline.last_row, &markings);
        timeline.markings.iter_mut().zip(markings).for_each(|(trace, own)| trace.set(step, own));
        let mut blames = vec![None; timeline.blames.len()];
        self.counterfactual.changed_parts().for_each(|(part, fault)| blames[part] = Some(fault));
        timeline.blames.iter_mut().zip(blames).for_each(|(trace, own)| trace.set(step, own));
    }

    fn take_signals(&mut self, step: usize) {
        let Timeline { signals, last_row: row, unread, .. } = &mut self.timeline;
        let mut is_read = false;
        for (id, (signal, channel)) in self.plan.model().signals.iter().zip(signals).enumerate() {
            let expected = self.counterfactual.expected(id);
            is_read |= matches!(signal.kind, SignalKind::Reading { .. }) && row.get(id).is_some();
            let blame = self.counterfactual.signal_blame(id);
            channel.expected.set(step, blame.map(|fault| (fault, expected)));
            if !signal.is_numeric() {
                channel.cells.set(step, row.get(id));
                continue;
            }
            channel.numbers.push_back(row.number(id).unwrap_or(f64::NAN));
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
        unread.set(step, !is_read);
    }
}

/// What a recorder is told of the run.
#[derive(Clone, Copy)]
pub struct Options {
    pub max_work: Option<u64>,
    /// How many rows are to come, or 0 if that is not known.
    pub rows: usize,
}

impl Timeline {
    pub fn new(plan: &Plan) -> Self {
        let model = plan.model();
        Self {
            first: 0,
            times: VecDeque::new(),
            old_times: BTreeMap::new(),
            signals: vec![Channel::default(); model.signals.len()],
            markings: vec![Trace::default(); plan.units().len()],
            blames: vec![Trace::default(); model.parts.len()],
            set_aside: Trace::default(),
            unread: Trace::default(),
            probabilities: VecDeque::new(),
            last_row: Row::new(model),
            last_marking: Vec::new(),
        }
    }

    pub fn steps(&self) -> Range<usize> {
        self.first..self.first + self.times.len()
    }

    /// Each value of a trace, with the steps over which it holds.
    pub fn stretches<'a, T>(
        &self,
        trace: &'a Trace<T>,
    ) -> impl Iterator<Item = (Range<usize>, &'a T)> + use<'a, T> {
        let ends = trace.0.iter().skip(1).map(|change| change.0).chain([self.steps().end]);
        trace.0.iter().zip(ends).map(|((start, value), end)| (*start..end, value))
    }

    /// Forgets all but the latest rows, and the times of the steps that `report` names.
    pub fn keep(&mut self, rows: usize, report: &Report) {
        let count = self.times.len().saturating_sub(rows);
        let findings = || report.findings.iter().flatten();
        let faults = report.estimates.iter().flat_map(|it| it.faults.iter().chain(&it.cleared));
        let faults = faults.chain(findings().flat_map(|finding| &finding.faults));
        let named = faults.flat_map(|it| {
            [it.since, it.until].into_iter().flatten().chain(it.onset.into_iter().flatten())
        });
        let named = named.chain(findings().map(|it| it.noticed)).chain(report.unread_since);
        let time = |step: usize| match step.checked_sub(self.first) {
            Some(at) => self.times.get(at).filter(|_| at < count),
            None => self.old_times.get(&step),
        };
        self.old_times =
            named.filter_map(|step| Some((step as usize, time(step as usize)?.clone()))).collect();
        self.first += count;
        let first = self.first;
        self.times.drain(..count);
        for channel in &mut self.signals {
            channel.numbers.drain(..count.min(channel.numbers.len()));
            channel.ranges.drain(..count.min(channel.ranges.len()));
            forget(&mut channel.cells, first);
            forget(&mut channel.expected, first);
        }
        self.markings.iter_mut().for_each(|trace| forget(trace, first));
        self.blames.iter_mut().for_each(|trace| forget(trace, first));
        forget(&mut self.set_aside, first);
        forget(&mut self.unread, first);
        self.probabilities.retain(|(step, _)| *step >= first);
    }
}

fn forget<T>(trace: &mut Trace<T>, first: usize) {
    trace.0.drain(..trace.0.partition_point(|change| change.0 <= first).saturating_sub(1));
    trace.0.iter_mut().take(1).for_each(|change| change.0 = change.0.max(first));
}
