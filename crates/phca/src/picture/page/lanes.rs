//! The rows of the timeline: each part's markings and each signal's values, as their changes.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::Row;
use crate::analysis::wording::digits;
use crate::analysis::{Replay, Trace};
use crate::model::{LocationId, Marking, PartId, Quantity, Signal, SignalKind};
use crate::picture::graph::Graph;

/// The most changes that a page holds. Past it, the busiest lanes are thinned.
const MOST_CHANGES: usize = 2_000_000;

/// For each change in turn: the steps since the last one, then the new value's index plus 1, or 0.
#[derive(Serialize, Default)]
pub struct Changes(Vec<usize>);

#[derive(Serialize)]
pub struct PartLane<'a> {
    id: PartId,
    name: &'a str,
    states: Vec<State>,
    changes: Changes,
}

#[derive(Serialize, PartialEq, Eq, Hash)]
struct State {
    name: String,
    /// It has one of the last leader's faults, or one that was suspected for a time.
    fault: bool,
    withdrawn: bool,
}

#[derive(Serialize)]
pub struct SignalLane<'a> {
    id: usize,
    name: &'a str,
    command: bool,
    /// Whether it belongs to a faulty part or to one downstream, and is not worked out from others.
    near: bool,
    values: Vec<String>,
    changes: Changes,
}

impl Changes {
    fn of(changes: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut last = 0;
        Self(
            changes
                .flat_map(|(step, value)| [step - std::mem::replace(&mut last, step), value])
                .collect(),
        )
    }

    /// Keeps only the last change of each stretch of steps.
    fn thin(&mut self, stretch: usize) {
        let (mut kept, mut step) = (Trace::default(), 0);
        for change in self.0.chunks(2) {
            step += change[0];
            kept.set(step - step % stretch, change[1]);
        }
        *self = Self::of(kept.0.into_iter());
    }
}

/// A lane for each written part with locations: those in `first`, then the rest.
pub fn parts<'a>(replay: &Replay<'a>, first: &IndexSet<PartId>) -> Vec<PartLane<'a>> {
    let model = replay.plan.model();
    let mut units =
        IndexMap::<PartId, Vec<usize>>::from_iter(first.iter().map(|&part| (part, Vec::new())));
    replay
        .plan
        .units()
        .iter()
        .enumerate()
        .for_each(|(index, unit)| units.entry(unit.part).or_default().push(index));
    units.retain(|&part, units| !model.parts[part].generated && !units.is_empty());
    units.iter().map(|(&part, units)| part_lane(replay, part, units)).collect()
}

fn part_lane<'a>(replay: &Replay<'a>, id: PartId, units: &[usize]) -> PartLane<'a> {
    let (model, unit_of) = (replay.plan.model(), &replay.plan.network().unit_of);
    let episodes: Vec<_> =
        replay.episodes.iter().filter(|one| model.locations[one.fault].part == id).collect();
    let changes = units.iter().flat_map(|&unit| &replay.markings[unit].0).map(|change| change.0);
    let mut steps: Vec<usize> = changes
        .chain(episodes.iter().flat_map(|one| one.until.into_iter().chain([one.since])))
        .collect();
    steps.sort_unstable();
    steps.dedup();
    let (mut known, mut states) = (rustc_hash::FxHashMap::default(), IndexSet::new());
    let mut trace = Trace::default();
    for step in steps {
        let mut marking: Marking =
            units.iter().flat_map(|&unit| replay.marking(unit, step)).copied().collect();
        marking.sort_unstable();
        // A fault that lay hidden is dated further back than the markings were revised.
        for episode in episodes.iter().filter(|one| one.covers(step)) {
            if !model.is_marked(&marking, episode.fault) {
                marking.retain(|marked| unit_of[*marked] != unit_of[episode.fault]);
                marking.insert(marking.partition_point(|&l| l < episode.fault), episode.fault);
            }
        }
        let faults = model.faults_in(&marking);
        let withdrawn =
            !faults.is_empty() && !faults.iter().any(|&fault| replay.allows(fault, step));
        let state = known.entry((marking, withdrawn)).or_insert_with_key(|(marking, _)| {
            let local = |&l: &LocationId| {
                model.locations[l].name.get(model.parts[id].name.len() + 1..).unwrap_or("")
            };
            let name = model.shown(marking).iter().map(local).collect::<Vec<_>>().join(", ");
            states.insert_full(State { name, fault: !faults.is_empty(), withdrawn }).0 + 1
        });
        trace.set(step, *state);
    }
    let (name, states) = (&model.parts[id].name, states.into_iter().collect());
    PartLane { id, name, states, changes: Changes::of(trace.0.into_iter()) }
}

/// A lane for each signal that the log has: those `cited`, those of the parts in `first`, the rest.
pub fn signals<'a>(
    replay: &Replay<'a>,
    graph: &Graph,
    first: &IndexSet<PartId>,
    cited: &[&str],
) -> Vec<SignalLane<'a>> {
    let model = replay.plan.model();
    let mut nodes: Vec<_> = graph
        .nodes
        .iter()
        .filter_map(|node| Some((first.get_index_of(&node.part?)?, node)))
        .collect();
    nodes.sort_by_key(|(rank, _)| *rank);
    let mut order: IndexSet<usize> = cited
        .iter()
        .collect::<IndexSet<_>>()
        .into_iter()
        .filter_map(|name| model.signal(name))
        .collect();
    let own = nodes.iter().flat_map(|(_, node)| &node.signals);
    order.extend(own.filter(|&&signal| is_direct(&model.signals[signal])));
    let near = order.len();
    order.extend(0..model.signals.len());
    let lane = |(rank, id): (usize, usize)| {
        let (signal, changes) = (&model.signals[id], replay.recording.signals[id].0.iter());
        let changes = changes.map(|&(step, value)| {
            (step, if value == Row::EMPTY { 0 } else { usize::from(value) + 1 })
        });
        let (values, changes) = match signal.is_numeric() {
            true => rounded(&replay.recording.numbers(id)),
            false => (model.values(signal.variable).to_vec(), Changes::of(changes)),
        };
        SignalLane {
            id,
            name: &signal.name,
            command: matches!(signal.kind, SignalKind::Command { .. }),
            near: rank < near,
            values,
            changes,
        }
    };
    order.into_iter().enumerate().map(lane).filter(|lane| !lane.changes.0.is_empty()).collect()
}

/// Whether a signal is a sensor's own, and not only worked out from others.
fn is_direct(signal: &Signal) -> bool {
    let mut is_own = signal.sampling.source.is_none() || signal.is_numeric();
    if let Some(source) = &signal.sampling.source {
        source
            .walk(&mut |it| is_own |= matches!(it, Quantity::Column(name) if *name == signal.name));
    }
    is_own
}

/// Numbers as a lane's values, in rising order. They are rounded so that there are at most 100.
fn rounded(numbers: &[f64]) -> (Vec<String>, Changes) {
    let [low, high] = [f64::min, f64::max].map(|end| numbers.iter().copied().fold(f64::NAN, end));
    let range = if high > low { high - low } else { high.abs().max(1e-9) };
    let unit = libm::pow(10.0, libm::log10(range / 100.0).ceil());
    let level = |number: &f64| (!number.is_nan()).then(|| (number / unit).round() as i64);
    let mut levels: Vec<i64> = numbers.iter().filter_map(level).collect();
    levels.sort_unstable();
    levels.dedup();
    let mut trace = Trace::default();
    for (step, number) in numbers.iter().enumerate().skip_while(|(_, number)| number.is_nan()) {
        trace.set(step, level(number).map_or(0, |own| 1 + levels.partition_point(|&it| it < own)));
    }
    let names = levels.iter().map(|&level| digits(level as f64 * unit, 12));
    (names.collect(), Changes::of(trace.0.into_iter()))
}

/// Brings the lanes within what a page can hold, and says whether any had to be thinned.
pub fn thin(parts: &mut [PartLane], signals: &mut [SignalLane], rows: usize) -> bool {
    let is_sound =
        |lane: &&mut PartLane| lane.states.iter().all(|state| !state.fault || state.withdrawn);
    let sound = parts.iter_mut().filter(is_sound).map(|lane| &mut lane.changes);
    let mut lanes: Vec<_> = sound.chain(signals.iter_mut().map(|lane| &mut lane.changes)).collect();
    lanes.sort_by_key(|lane| lane.0.len());
    let (mut room, mut thinned, count) = (MOST_CHANGES, false, lanes.len());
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
