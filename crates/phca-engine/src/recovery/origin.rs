//! The states that a recovery starts from.

use super::plant::{Plant, State};
use super::system::Sent;
use crate::estimator::combinations::combinations;
use crate::estimator::{LIKELY_FAULT, Present};
use crate::model::{Follow, LocationId, Marking, SignalId, SignalKind, Stepper, Value};
use crate::{Row, Scoring};

/// The most states that are listed.
pub const MOST_WORLDS: usize = 256;
/// A state with less than this share of the likeliest one's probability is left out.
const UNLIKELY: f64 = 1e-3;
/// A fault that is taken to be absent is mentioned from this probability on.
const NOTABLE: f64 = 0.01;

/// One row that is already settled.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Event {
    pub sent: Sent,
    pub read: Vec<(SignalId, Value)>,
    /// Whether the weights of the states already count its readings.
    pub is_weighed: bool,
}

impl Event {
    /// A row that an estimator has taken. Its held commands are part of the state.
    pub fn of(plant: &Plant, row: &Row) -> Self {
        let signals = &plant.model.signals;
        let cells = (0..signals.len()).filter_map(|signal| Some((signal, row.get(signal)?)));
        let (mut sent, read): (Vec<_>, Vec<_>) = cells
            .partition(|(signal, _)| matches!(signals[*signal].kind, SignalKind::Command { .. }));
        sent.retain(|(signal, _)| !plant.held.contains(signal));
        Self { sent, read, is_weighed: true }
    }
}

pub struct Origin {
    /// The step at which the first commands can be sent.
    pub step: u64,
    /// Likeliest first. The probabilities sum to 1.
    pub worlds: Vec<(State, f64)>,
    /// By slot, the values that it is likely to have.
    pub hull: Vec<Vec<u16>>,
    /// Whether likely states were left out of `worlds`.
    pub truncated: bool,
    /// Whether each of `worlds` can be the true state, and each state in `hull`.
    pub is_tight: [bool; 2],
    /// The log's last row, whose commands have yet to act.
    pub events: Vec<Event>,
    /// The faults that are too unlikely to plan for, but not to mention.
    pub doubts: Vec<(LocationId, f64)>,
}

/// What something can be, likeliest first.
type Options<T> = Vec<(T, f64)>;

impl Origin {
    /// The model's own start.
    pub fn at_start(plant: &Plant) -> Self {
        let (model, states) = (plant.model, plant.states);
        let connected = plant.slots(&plant.connected);
        let mut doubts = Vec::new();
        let options = plant.plan.units().iter().map(|unit| {
            let mut all = Stepper::new(model, Follow::Likeliest(MOST_WORLDS)).start(&unit.threads);
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
            let faults: Vec<Marking> =
                all.iter().map(|(marking, _)| model.faults_in(marking)).collect();
            let chance = |fault| {
                all.iter()
                    .zip(&faults)
                    .filter(|(_, own)| own.contains(&fault))
                    .map(|(one, _)| one.1)
                    .sum::<f64>()
            };
            let is_likely = |fault: &LocationId| {
                faults[0].contains(fault)
                    || (model.scoring != Scoring::Rank && chance(*fault) >= LIKELY_FAULT)
            };
            doubts.extend(
                faults
                    .iter()
                    .flatten()
                    .filter(|fault| !is_likely(fault))
                    .map(|&fault| (fault, chance(fault))),
            );
            let kept = all.iter().zip(&faults).filter(|(_, own)| own.iter().all(is_likely));
            let mut slots = unit.threads.iter().flat_map(|&thread| states.marking(thread));
            let matters = slots.any(|slot| connected.binary_search(&slot).is_ok());
            kept.map(|(one, _)| one.clone()).take(if matters { MOST_WORLDS } else { 1 }).collect()
        });
        let options: Vec<Options<Marking>> = options.collect();
        let encoded = |marking: &[LocationId]| plant.state(marking, None);
        let (worlds, truncated) = products(&options, |picks| {
            encoded(&picks.into_iter().flatten().copied().collect::<Vec<_>>())
        });
        let mut hull = hull_of(plant, &worlds);
        for (unit, options) in
            plant.plan.units().iter().zip(&options).filter(|(_, own)| truncated && own.len() > 1)
        {
            for state in options.iter().map(|(marking, _)| encoded(marking)) {
                let slots = unit.threads.iter().flat_map(|&thread| states.marking(thread));
                slots.for_each(|slot| hull[slot].push(state[slot]));
            }
        }
        doubts.retain(|_| model.scoring != Scoring::Rank);
        let is_tight = [true, states.spread.is_empty()];
        Self { step: 0, worlds, hull, truncated, is_tight, events: Vec::new(), doubts }.tidied()
    }

    /// Where a log has left the plant.
    pub fn at_present(plant: &Plant, present: &Present) -> Self {
        let (model, states, row) = (plant.model, plant.states, &present.row);
        let connected = plant.slots(&plant.connected);
        let is_likely = |fault: &LocationId| present.likely.binary_search(fault).is_ok();
        // By slot and value. Only a lone thread's are exact.
        let chances = |slot: usize| -> Vec<f64> {
            let own = &states.variables[slot];
            let chance = |marking: &Marking| match &marking[..] {
                [] => {
                    1.0 - own
                        .markings
                        .iter()
                        .filter_map(|other| Some(present.chances[*other.first()?]))
                        .sum::<f64>()
                }
                all => all.iter().map(|&id| present.chances[id]).product(),
            };
            let kept = own.markings.iter().zip(&own.faults);
            kept.map(
                |(marking, faults)| {
                    if faults.iter().all(is_likely) { chance(marking) } else { 0.0 }
                },
            )
            .collect()
        };
        let chances: Vec<_> = connected
            .iter()
            .filter(|_| !present.chances.is_empty())
            .map(|&slot| (slot, chances(slot)))
            .collect();
        let (mut worlds, mut truncated, mut guesses) = (Vec::new(), present.truncated, 0);
        let heaviest = present.markings.iter().map(|one| one.1).fold(0.0, f64::max);
        for (marking, weight) in present.markings.iter().filter(|one| one.1 >= UNLIKELY * heaviest)
        {
            let state = plant.state(marking, Some(row));
            // Results do not name the age of a timer or the place in a program.
            let alike = chances.iter().filter_map(|(slot, chances)| {
                let markings = &states.variables[*slot].markings;
                let (own, look) = (state[*slot], model.shown(&markings[usize::from(state[*slot])]));
                let most = chances.iter().fold(0.0, |most: f64, &chance| most.max(chance));
                let is_alike = |&(value, &chance): &(u16, &f64)| {
                    value == own
                        || (chance > UNLIKELY * most
                            && model.shown(&markings[usize::from(value)]) == look)
                };
                let alike = (0..).zip(chances).filter(is_alike);
                let mut options: Options<_> =
                    alike.map(|(value, chance)| ((*slot, value), chance.max(1e-12))).collect();
                options.sort_by(|a, b| b.1.total_cmp(&a.1));
                (options.len() > 1).then_some(options)
            });
            let alike: Vec<_> = alike.collect();
            let (variants, cut) = products(&alike, |picks| {
                let mut variant = state.clone();
                picks.into_iter().for_each(|&(slot, value)| variant[slot] = value);
                variant
            });
            worlds.extend(variants.into_iter().map(|(variant, share)| (variant, share * weight)));
            (truncated, guesses) = (truncated | cut, guesses + alike.len());
        }
        let mut hull = hull_of(plant, &worlds);
        for (slot, chances) in &chances {
            hull[*slot].extend(
                (0..)
                    .zip(chances)
                    .filter(|(_, chance)| **chance >= NOTABLE)
                    .map(|(value, _)| value),
            );
        }
        // Histories say nothing of those that were left out.
        for &slot in connected.iter().filter(|_| truncated && present.chances.is_empty()) {
            let values = (0..).zip(&states.variables[slot].faults);
            let kept = values.filter(|(_, faults)| faults.iter().all(is_likely));
            hull[slot].extend(kept.map(|(value, _)| value));
        }
        let faults = present
            .chances
            .iter()
            .copied()
            .enumerate()
            .filter(|(id, _)| model.locations[*id].fault);
        let origin = Self {
            step: present.step + 1,
            worlds,
            hull,
            truncated,
            is_tight: [guesses == 0 || (guesses, present.markings.len()) == (1, 1), false],
            events: vec![Event::of(plant, row)],
            doubts: faults.filter(|(fault, _)| !is_likely(fault)).collect(),
        };
        origin.tidied()
    }

    fn tidied(mut self) -> Self {
        self.worlds.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.truncated |= self.worlds.len() > MOST_WORLDS;
        self.worlds.truncate(MOST_WORLDS);
        let total: f64 = self.worlds.iter().map(|world| world.1).sum();
        self.worlds.iter_mut().for_each(|world| world.1 /= total);
        for values in &mut self.hull {
            values.sort_unstable();
            values.dedup();
        }
        self.doubts.retain(|doubt| doubt.1 >= NOTABLE);
        self.doubts.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        self.doubts.dedup();
        self
    }
}

fn hull_of(plant: &Plant, worlds: &[(State, f64)]) -> Vec<Vec<u16>> {
    (0..plant.width()).map(|slot| worlds.iter().map(|world| world.0[slot]).collect()).collect()
}

/// The likeliest ways to take one option from each independent list, with their probabilities,
/// and whether there are more.
fn products<'a, T>(
    lists: &'a [Options<T>],
    make: impl Fn(Vec<&'a T>) -> State,
) -> (Options<State>, bool) {
    if lists.iter().any(Vec::is_empty) {
        return (Vec::new(), false);
    }
    let others = lists.iter().enumerate().flat_map(|(list, own)| {
        (1..own.len()).map(move |nth| (libm::log(own[0].1 / own[nth].1).max(0.0), list, nth))
    });
    let mut others: Vec<_> = others.collect();
    others.sort_by(|a, b| a.0.total_cmp(&b.0));
    let costs: Vec<_> = others.iter().map(|other| other.0).collect();
    let mut ways =
        combinations(&costs, f64::INFINITY, |a, b| others[a as usize].1 != others[b as usize].1);
    let found = ways.by_ref().take(MOST_WORLDS).map(|(cost, picks)| {
        let mut chosen: Vec<_> = lists.iter().map(|own| &own[0].0).collect();
        picks
            .iter()
            .map(|&pick| others[pick as usize])
            .for_each(|(_, list, nth)| chosen[list] = &lists[list][nth].0);
        (make(chosen), libm::exp(-cost))
    });
    let mut found: Options<State> = found.collect();
    let total: f64 = found.iter().map(|one| one.1).sum();
    found.iter_mut().for_each(|one| one.1 /= total);
    (found, ways.next().is_some())
}
