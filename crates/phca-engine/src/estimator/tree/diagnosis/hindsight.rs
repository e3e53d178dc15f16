//! Dates the faults whose symptom came through a long timer.
//!
//! No edge has a class for each step at which a fault may have begun, so the filter forgets how a
//! fault's onset goes with the tick of a timer that it started. When the timer runs out, the rows
//! show when it started. The filter then takes those rows again, knowing that from the first, and
//! the fault shows at once.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::super::leaf::{Histogram, Onsets, StateId, summarise};
use super::super::table::{Key, Product};
use super::super::tuning::{LONG_TIMER, MAX_STARTS, REPLAYS, SYMPTOM_DELAY, WELL_DATED};
use super::super::{Node, Role, State, TreeFilter};
use crate::Row;
use crate::compiler::tree::NodeId;
use crate::estimator::budget::Budget;
use crate::model::{Expr, LocationId, Model};

/// Locations that follow one another, a step apart.
type Timer = Range<LocationId>;

/// What it takes to go over the last rows again. It is empty if there is no long timer.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Journal {
    timers: Vec<Timer>,
    /// One or two earlier states, oldest first, and the rows since the first.
    states: VecDeque<State>,
    rows: VecDeque<Row>,
    /// How many rows have been taken again.
    replayed: u64,
}

/// That a timer was at its first tick at one of these steps, and then ran on until a later one.
struct Start {
    steps: RangeInclusive<u64>,
    until: u64,
    probability: f64,
}

/// A product of a timer's leaf.
struct Flow {
    from: Key,
    to: Key,
    tick: Option<u64>,
    probability: f64,
}

impl Journal {
    pub fn new(model: &Model) -> Self {
        let advances = |at: LocationId| {
            model.locations[at].rules.iter().any(|rule| {
                let [only] = &rule.draw[..] else { return false };
                rule.guard == Expr::Constant(true)
                    && only.probability == 1.0
                    && only.targets == [at + 1]
            })
        };
        let (mut timers, mut first) = (Vec::new(), 0);
        for last in (0..model.locations.len()).filter(|&at| !advances(at)) {
            timers.extend((last - first >= LONG_TIMER).then_some(first..last));
            first = last + 1;
        }
        Self { timers, ..Self::default() }
    }

    /// Notes a row that has just been taken, and the state after it.
    pub fn record(&mut self, row: &Row, state: &State) {
        let Some(longest) = self.timers.iter().map(|timer| timer.len() as u64).max() else {
            return;
        };
        self.rows.extend((!self.states.is_empty()).then(|| row.clone()));
        let spacing = longest + 4 * SYMPTOM_DELAY;
        if self.states.back().is_none_or(|last| state.passes >= last.passes + spacing) {
            self.states.push_back(state.clone());
        }
        if self.states.len() > 2 {
            self.states.pop_front();
            self.rows.drain(..spacing as usize);
        }
    }
}

impl TreeFilter {
    /// Narrows the onsets of these faults, if a timer has just told more of them.
    pub fn redate(&mut self, mut faults: Vec<LocationId>) {
        if self.journal.states.is_empty() {
            return;
        }
        faults.iter().for_each(|&fault| self.catch_up(self.home_of(fault)));
        faults.retain(|&fault| width(&self.onsets_of(fault)) > WELL_DATED);
        let mut journal = std::mem::take(&mut self.journal);
        if !faults.is_empty() && journal.replayed <= REPLAYS * self.state.passes {
            for (timer, starts) in self.starts(&mut journal) {
                let mut known = vec![Histogram::new(); faults.len()];
                for start in &starts {
                    let Some(mut replay) = self.replay_from(&mut journal, &timer, start) else {
                        continue;
                    };
                    for (known, &fault) in known.iter_mut().zip(&faults) {
                        replay.catch_up(replay.home_of(fault));
                        known.extend(scaled(replay.onsets_of(fault), start.probability));
                    }
                }
                faults.iter().zip(known).for_each(|(&fault, known)| self.narrow(fault, known));
            }
        }
        self.journal = journal;
    }

    /// For each timer of which the last rows have told something new, when it may have started.
    fn starts(&self, journal: &mut Journal) -> Vec<(Timer, Vec<Start>)> {
        let (now, timers) = (self.step(), journal.timers.clone());
        let delay = |timer: &Timer| SYMPTOM_DELAY.min(timer.len() as u64 / 2);
        let mut recent: Vec<Vec<Vec<Flow>>> = timers.iter().map(|_| Vec::new()).collect();
        self.replay(
            journal,
            |_, _| {},
            |replay, step| {
                for (timer, steps) in timers.iter().zip(&mut recent) {
                    steps.extend((step + delay(timer) > now).then(|| replay.flows(timer)));
                }
            },
        );
        let starts = |(timer, steps): (Timer, Vec<Vec<Flow>>)| {
            let until = now + 1 - steps.len() as u64;
            let starts = likely_starts(&steps, until, timer.len() as u64);
            (timer, starts)
        };
        timers
            .into_iter()
            .zip(recent)
            .map(starts)
            .filter(|(_, starts)| !starts.is_empty())
            .collect()
    }

    /// The filter as it would be, had it known when a timer started.
    fn replay_from(&self, journal: &mut Journal, timer: &Timer, start: &Start) -> Option<Self> {
        let (&first, &last) = (start.steps.start(), start.steps.end());
        let clamp = |replay: &mut Self, step: u64| {
            if !(first..=start.until).contains(&step) {
                return;
            }
            let id = replay.home_of(timer.start);
            let allowed = |key: &Key| match replay.tick(id, timer, *key) {
                Some(tick) => (step.saturating_sub(last)..=step - first).contains(&tick),
                None => step < last,
            };
            let allowed: Vec<bool> =
                replay.state.nodes[id].table.keys.iter().map(allowed).collect();
            let weights = replay.state.nodes[id].table.weights.iter_mut();
            weights.zip(allowed).for_each(|(weight, allowed)| *weight *= f64::from(allowed));
        };
        self.replay(journal, clamp, |_, _| {})
    }

    /// Takes the journal's rows again, unless one no longer fits. `before` and `after` are called
    /// around each, with its step.
    fn replay(
        &self,
        journal: &mut Journal,
        mut before: impl FnMut(&mut Self, u64),
        mut after: impl FnMut(&Self, u64),
    ) -> Option<Self> {
        let mut replay = Self { state: journal.states[0].clone(), ..self.clone() };
        journal.replayed += journal.rows.len() as u64;
        for row in &journal.rows {
            let step = replay.step() + 1;
            (replay.take_step() == 0).then(|| replay.state.advance(&mut replay.space))?;
            before(&mut replay, step);
            replay.weigh_row(row, &mut Budget::new(None)).ok().filter(|&places| places == 0)?;
            replay.finish_row();
            if step < self.step() {
                (replay.take_step() == 0).then_some(())?;
            }
            after(&replay, step);
        }
        Some(replay)
    }

    fn flows(&self, timer: &Timer) -> Vec<Flow> {
        let id = self.home_of(timer.start);
        let table = &self.state.nodes[id].table;
        let flow = |product: &Product| {
            let (from, to) = (table.keys[product.entry], table.keys[product.target]);
            Flow { from, to, tick: self.tick(id, timer, from), probability: product.weight }
        };
        table.products.iter().filter(|product| product.weight > 0.0).map(flow).collect()
    }

    /// For how many steps a timer has run, in one entry of its leaf.
    fn tick(&self, leaf: NodeId, timer: &Timer, key: Key) -> Option<u64> {
        let mut marked = self.leaf(leaf).moves.states[key.left as usize].iter().flatten();
        marked.find(|location| timer.contains(location)).map(|tick| (tick - timer.start) as u64)
    }

    /// Gives a fault the onsets that are `known` for a share of its probability, if that dates it better.
    fn narrow(&mut self, fault: LocationId, mut known: Histogram) {
        let ((id, nth), step, own) = (self.place_of(fault), self.step(), self.onsets_of(fault));
        let total = |histogram: &Histogram| histogram.iter().map(|range| range.2).sum::<f64>();
        known.extend(scaled(own.clone(), (1.0 - total(&known) / total(&own)).max(0.0)));
        let Node { table, role: Role::Leaf(leaf), .. } = &mut self.state.nodes[id] else { return };
        let has_it = |state| leaf.labels.has(state, fault);
        let keys = table.keys[1..].iter().copied().filter(|key| has_it(StateId(key.left)));
        let onsets = Onsets::alike(keys, known, step);
        if width(&onsets.overall(table, step, has_it)) < width(&own) {
            leaf.dates.onsets[nth].1 = onsets;
        }
    }
}

/// When a timer started, given its leaf's flows at each step from `until` on. There is nothing if
/// the rows of those steps told little, or leave half of the timer's `length` open.
fn likely_starts(steps: &[Vec<Flow>], until: u64, length: u64) -> Vec<Start> {
    let Some(oldest) = steps.first() else { return Vec::new() };
    let mut weights: Vec<f64> =
        steps[steps.len() - 1].iter().map(|flow| flow.probability).collect();
    for pair in steps.windows(2).rev() {
        let mut entries = FxHashMap::<Key, [f64; 2]>::default();
        pair[0].iter().for_each(|flow| entries.entry(flow.to).or_default()[0] += flow.probability);
        pair[1]
            .iter()
            .zip(&weights)
            .for_each(|(flow, weight)| entries.entry(flow.from).or_default()[1] += weight);
        let smoothed = |flow: &Flow| flow.probability / entries[&flow.to][0] * entries[&flow.to][1];
        weights = pair[0].iter().map(smoothed).collect();
    }
    // By start, its probability then and now.
    let mut starts = BTreeMap::<u64, [f64; 2]>::new();
    for (flow, weight) in oldest.iter().zip(weights) {
        if let Some(start) =
            flow.tick.filter(|&tick| tick > 0).and_then(|tick| until.checked_sub(tick))
        {
            let [then, now] = starts.entry(start).or_default();
            (*then, *now) = (*then + flow.probability, *now + weight);
        }
    }
    let most = starts.values().fold(0.0, |most, [_, now]| now.max(most));
    starts.retain(|_, [_, now]| *now > 0.01 * most);
    let news: f64 = starts.values().map(|[then, now]| (now - then).max(0.0)).sum();
    let starts: Vec<(u64, f64)> = starts.into_iter().map(|(step, [_, now])| (step, now)).collect();
    if news < 0.1 || starts[starts.len() - 1].0 - starts[0].0 > length / 2 {
        return Vec::new();
    }
    let start = |near: &[(u64, f64)]| Start {
        steps: near[0].0..=near[near.len() - 1].0,
        until,
        probability: near.iter().map(|start| start.1).sum(),
    };
    starts.chunks(starts.len().div_ceil(MAX_STARTS)).map(start).collect()
}

fn scaled(histogram: Histogram, factor: f64) -> impl Iterator<Item = (u64, u64, f64)> {
    histogram.into_iter().map(move |(first, end, weight)| (first, end, weight * factor))
}

fn width(histogram: &Histogram) -> u64 {
    summarise(histogram).map_or(u64::MAX, |(_, [first, last])| last - first + 1)
}
