//! What the page shows of each step. `report` keeps every step, and `serve` only the latest.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::counterfactual::Blame;
use crate::analysis::Trace;
use crate::model::{LocationId, Marking, Value};
use crate::{Plan, Report, Row};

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

/// Puts a fault in a marking, in place of its unit's modes, for a step before it was noticed.
pub fn backdate(plan: &Plan, marking: &mut Marking, fault: LocationId) {
    let network = plan.network();
    if !plan.model().is_marked(marking, fault) {
        marking.retain(|marked| network.unit_of(*marked) != network.unit_of(fault));
        marking.insert(marking.partition_point(|&it| it < fault), fault);
    }
}
