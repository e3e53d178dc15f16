//! The rows of the timeline: each part's modes, each signal's values and each fault's probability.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Scene;
use super::diagnosis::{Dated, Kind, Problem};
use super::numbers::Plot;
use super::timeline::backdate;
use crate::analysis::Trace;
use crate::model::{LocationId, Marking, PartId, Quantity, Signal, SignalId, SignalKind, Value};
use crate::picture::statechart::local_name;

/// A fault that never reaches this probability has no lane.
const SLIGHT: f64 = 0.05;
/// A plot has every number this many steps either side of a symptom, for so many symptoms.
const MARGIN: usize = 100;
const MOST_MARGINS: usize = 8;

/// For each change in turn: the steps since the last one, then the new value's index plus 1, or 0.
#[derive(Serialize, Default)]
pub struct Changes(Vec<usize>);

#[derive(Serialize)]
pub struct PartLane<'a> {
    id: PartId,
    name: &'a str,
    component: &'a str,
    /// The commands that it obeys, and the readings that it gives or judges or its sensors give.
    signals: Vec<SignalId>,
    states: Vec<State>,
    changes: Changes,
    /// The fault that has changed it, by its location.
    blames: Changes,
}

#[derive(Serialize, PartialEq, Eq, Hash)]
struct State {
    name: String,
    fault: Option<LocationId>,
    /// The last diagnosis does not have that fault at this step: it was dropped, or is only latent.
    withdrawn: bool,
}

#[derive(Serialize)]
pub struct SignalLane<'a> {
    id: SignalId,
    name: &'a str,
    command: bool,
    /// Whether it is only worked out from other signals.
    derived: bool,
    values: &'a [String],
    changes: Changes,
    /// The fault that bears on it, and the value that it would have without.
    blames: Changes,
    expected: Changes,
    plot: Option<Plot>,
    /// The thresholds between its bands, and the value of each band.
    thresholds: &'a [f64],
    bands: Vec<Value>,
}

#[derive(Serialize)]
pub struct Probabilities {
    steps: Vec<usize>,
    /// Each fault, with its part and its probability in thousandths at each of those steps. The
    /// likeliest at the end come first.
    curves: Vec<(String, Option<PartId>, Vec<u16>)>,
}

impl Changes {
    pub fn of<T>(trace: &Trace<T>, index: impl Fn(&T) -> Option<usize>) -> Self {
        let (mut all, mut last) = (Vec::new(), (0, 0));
        for (step, value) in &trace.0 {
            let code = index(value).map_or(0, |index| index + 1);
            if code != last.1 {
                all.extend([step - last.0, code]);
                last = (*step, code);
            }
        }
        Self(all)
    }

    /// Keeps only the last change of each stretch of steps.
    fn thin(&mut self, stretch: usize) {
        let (mut kept, mut step) = (Trace::default(), 0);
        for change in self.0.chunks(2) {
            step += change[0];
            kept.set(step - step % stretch, change[1]);
        }
        *self = Self::of(&kept, |code| code.checked_sub(1));
    }
}

/// A lane for each written part.
pub fn parts<'a>(scene: &Scene<'a>, problems: &[Problem]) -> Vec<PartLane<'a>> {
    let model = scene.plan.model();
    let mut units = vec![Vec::new(); model.parts.len()];
    scene.plan.units().iter().enumerate().for_each(|(index, unit)| units[unit.part].push(index));
    let mut faults = vec![Vec::new(); model.parts.len()];
    let named =
        problems.iter().filter(|it| it.kind != Kind::Suspected).flat_map(Problem::likeliest);
    named.for_each(|fault| faults[fault.part].push(fault));
    let mut signals = vec![Vec::new(); model.parts.len()];
    for node in scene.diagram.hosts.nodes.iter().flat_map(|it| it.sensors.iter().chain([it])) {
        let all = [node].into_iter().chain(&node.sensors).flat_map(|it| &it.signals);
        node.part.iter().for_each(|&part| signals[part].extend(all.clone()));
    }
    let lane = |id: PartId| {
        let (states, changes) = modes(scene, &units[id], &faults[id]);
        let (name, component) = (&model.parts[id].name, &model.parts[id].component);
        let (signals, blames) =
            (signals[id].clone(), Changes::of(&scene.timeline.blames[id], |it| *it));
        PartLane { id, name, component, signals, states, changes, blames }
    };
    (0..model.parts.len()).filter(|&id| !model.parts[id].generated).map(lane).collect()
}

/// One part's markings, with its diagnosed faults taken back to their onsets.
fn modes(scene: &Scene, units: &[usize], faults: &[&Dated]) -> (Vec<State>, Changes) {
    let (model, timeline) = (scene.plan.model(), scene.timeline);
    let changes = units.iter().flat_map(|&unit| &timeline.markings[unit].0).map(|change| change.0);
    let ends = faults.iter().flat_map(|fault| [fault.steps().start, fault.steps().end]);
    let mut steps: Vec<usize> =
        changes.chain(ends.filter(|it| timeline.steps().contains(it))).collect();
    steps.sort_unstable();
    steps.dedup();
    let (mut known, mut states, mut trace) =
        (FxHashMap::default(), IndexSet::new(), Trace::default());
    for step in steps {
        let own = units.iter().filter_map(|&unit| timeline.markings[unit].at(step));
        let mut marking: Marking = own.flatten().copied().collect();
        marking.sort_unstable();
        for fault in faults.iter().filter(|fault| fault.steps().contains(&step)) {
            backdate(scene.plan, &mut marking, fault.id);
        }
        // Only a fault's latest stretch is on record, so an earlier one may be real too.
        let marked = model.faults_in(&marking);
        let standing = faults.iter().find(|it| step < it.steps().end && marked.contains(&it.id));
        let state = known.entry((marking, standing.map(|it| it.id))).or_insert_with_key(
            |(marking, standing)| {
                let names: Vec<_> =
                    model.shown(marking).iter().map(|&id| local_name(model, id)).collect();
                let (fault, withdrawn) = (
                    standing.or(marked.first().copied()),
                    standing.is_none() && !marked.is_empty(),
                );
                states.insert_full(State { name: names.join(", "), fault, withdrawn }).0
            },
        );
        trace.set(step, *state);
    }
    (states.into_iter().collect(), Changes::of(&trace, |&state| Some(state)))
}

/// A lane for each signal that has had a value, with at most about `points` numbers in all.
pub fn signals<'a>(scene: &Scene<'a>, problems: &[Problem], points: usize) -> Vec<SignalLane<'a>> {
    let (model, timeline) = (scene.plan.model(), scene.timeline);
    let is_plotted = |id: SignalId| {
        let numbers = || timeline.signals[id].numbers.iter().filter(|it| !it.is_nan());
        // A switch that is logged as 0 and 1 reads better by its values' names.
        let is_switch = || numbers().all(|&it| it == 0.0 || it == 1.0);
        numbers().next().is_some() && (model.signals[id].is_numeric() || !is_switch())
    };
    let plotted: Vec<bool> = (0..model.signals.len()).map(is_plotted).collect();
    let share = points / plotted.iter().filter(|&&it| it).count().max(1);
    let mut margins = vec![Vec::new(); model.signals.len()];
    for symptom in problems.iter().flat_map(|problem| &problem.symptoms) {
        let (own, at) = (&mut margins[symptom.signal], symptom.step - timeline.first);
        own.extend((own.len() < MOST_MARGINS).then_some(at.saturating_sub(MARGIN)..at + MARGIN));
    }
    let lane = |id: SignalId| {
        let (signal, channel) = (&model.signals[id], &timeline.signals[id]);
        let (sampling, is_named) = (&signal.sampling, !signal.is_numeric());
        SignalLane {
            id,
            name: &signal.name,
            command: matches!(signal.kind, SignalKind::Command { .. }),
            derived: !is_direct(signal),
            values: if is_named { model.values(signal.variable) } else { &[] },
            changes: Changes::of(&channel.cells, |cell| cell.map(usize::from)),
            blames: Changes::of(&channel.expected, |it| it.map(|(fault, _)| fault)),
            expected: Changes::of(&channel.expected, |it| {
                (*it)?.1.filter(|_| is_named).map(usize::from)
            }),
            plot: plotted[id].then(|| Plot::of(channel, share, &margins[id])),
            thresholds: &sampling.bands,
            bands: (0..=sampling.bands.len()).map(|band| sampling.band_value(band)).collect(),
        }
    };
    (0..model.signals.len()).filter(|&id| !timeline.signals[id].is_blank()).map(lane).collect()
}

/// Whether a signal is a sensor's own, and not only worked out from others.
pub fn is_direct(signal: &Signal) -> bool {
    let (mut inputs, mut is_own) = (0, false);
    signal.sampling.source.iter().for_each(|source| {
        source.walk(&mut |it| match it {
            Quantity::Column(name) if *name == signal.name => is_own = true,
            Quantity::Column(_) => inputs += 1,
            Quantity::Signal(_) => inputs += 2,
            _ => {}
        });
    });
    is_own || inputs <= 1
}

/// Brings the lanes within so many changes, and says whether any of them has lost detail.
pub fn thin(parts: &mut [PartLane], signals: &mut [SignalLane], rows: usize, most: usize) -> bool {
    let mut thinned = signals.iter().flat_map(|lane| &lane.plot).any(|plot| plot.gaps.is_some());
    let is_sound =
        |lane: &&mut PartLane| lane.states.iter().all(|it| it.fault.is_none() || it.withdrawn);
    let parts =
        parts.iter_mut().filter(is_sound).flat_map(|lane| [&mut lane.changes, &mut lane.blames]);
    let signals =
        signals.iter_mut().flat_map(|it| [&mut it.changes, &mut it.blames, &mut it.expected]);
    let mut lanes: Vec<_> = parts.chain(signals).collect();
    lanes.sort_by_key(|lane| lane.0.len());
    let (mut room, count) = (most, lanes.len());
    for (index, lane) in lanes.into_iter().enumerate() {
        let share = (room / (count - index)).max(1);
        if lane.0.len() / 2 > share {
            lane.thin(rows.div_ceil(share));
            thinned = true;
        }
        room = room.saturating_sub(lane.0.len() / 2);
    }
    thinned
}

pub fn probabilities(scene: &Scene) -> Probabilities {
    let (model, timeline, last) = (scene.plan.model(), scene.timeline, scene.belief.step as usize);
    let earlier = timeline.probabilities.iter().filter(|(step, _)| *step < last);
    let now = scene.belief.marginals.iter().filter(|_| timeline.steps().contains(&last));
    let moments: Vec<_> =
        earlier.map(|(step, all)| (*step, all)).chain(now.map(|all| (last, all))).collect();
    let mut curves = BTreeMap::<&String, Vec<u16>>::new();
    for (name, _) in moments.iter().flat_map(|(_, all)| *all).filter(|(_, it)| **it >= SLIGHT) {
        let at = |(_, all): &(_, &BTreeMap<String, f64>)| {
            (all.get(name).unwrap_or(&0.0) * 1e3).round() as u16
        };
        curves.entry(name).or_insert_with(|| moments.iter().map(at).collect());
    }
    let part = |name: &str| model.location(name).map(|id| model.locations[id].part);
    let mut curves: Vec<_> =
        curves.into_iter().map(|(name, curve)| (name.clone(), part(name), curve)).collect();
    curves.sort_by_key(|(.., curve)| {
        std::cmp::Reverse((curve.last().copied(), curve.iter().copied().max()))
    });
    Probabilities { steps: moments.iter().map(|(step, _)| *step).collect(), curves }
}
