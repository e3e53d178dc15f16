//! The fewest readings that a run without one of the leader's faults cannot give.
//!
//! Each set of premises that cannot stand together costs such a run at least the cheapest of
//! them. A hard set settles the matter; soft ones are gathered until they outweigh the fault.

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexSet;

use super::passage::{Cell, only};
use super::{Evidence, Healthy};
use crate::analysis::logic::{Excerpt, Kind, Links, Premise, Prover, Theory, Unrolled};
use crate::analysis::replay::{Episode, Replay};
use crate::compiler::cost_of;
use crate::model::{LocationId, Span, Value};
use crate::solver::HARD;
use crate::{Fault, Model};

/// A log is argued from its first row when the evidence is no later than this.
const SHORT: usize = 32;
/// The most steps in an argument, and the most that they may weigh in an excerpt's size.
const MOST_STEPS: usize = 256;
const MOST_SIZE: usize = 100_000;
const MOST_SETS: usize = 24;
/// When stronger evidence falls short, whatever is less likely than not counts too.
const ANY_LONG_ODDS: f64 = 0.7;

/// What was found in one attempt. Its ids are the whole model's.
#[derive(Default)]
struct Case {
    weight: f64,
    fewest: bool,
    from_step: usize,
    readings: BTreeMap<Cell, Vec<Value>>,
    sources: IndexSet<(Option<LocationId>, Span, Option<usize>)>,
}

impl Case {
    fn or_better(self, other: Self) -> Self {
        if other.weight > self.weight { other } else { self }
    }
}

pub fn find(replay: &Replay, links: &Links, episode: &Episode) -> Evidence {
    let model = replay.plan.model();
    let (needed, near) = (entry_cost(model, episode.fault), links.around(&[episode.fault]));
    let mut theory = Theory::new(Excerpt::new(links, &near), true, &[]);
    let mut best = search(replay, &theory, episode, needed, MOST_STEPS);
    if best.weight < needed {
        theory.slight = ANY_LONG_ODDS;
        best = best.or_better(search(replay, &theory, episode, needed, MOST_STEPS));
    }
    // What another fault does may only be known from readings that this one cannot affect.
    if best.weight == 0.0 && replay.episodes.len() > 1 {
        let wide = Theory::new(Excerpt::new(links, &links.island(&near)), true, &[]);
        best = search(replay, &wide, episode, needed, SHORT);
    }
    let part = model.locations[episode.fault].part;
    best.sources
        .sort_by_cached_key(|source| source.0.is_none_or(|at| model.locations[at].part != part));
    let fault = Fault::new(
        model.locations[episode.fault].name.clone(),
        Some(episode.since as u64),
        episode.until.map(|until| until as u64),
    );
    Evidence {
        fault,
        healthy: match best.weight {
            HARD => Healthy::RuledOut,
            0.0 => Healthy::Outweighed,
            _ => Healthy::Unlikely,
        },
        readings: best
            .readings
            .iter()
            .map(|(&cell, values)| replay.reading(cell, values))
            .collect(),
        odds: None,
        fewest: best.fewest,
        from_step: best.from_step,
        sources: best
            .sources
            .iter()
            .map(|&(at, span, step)| replay.source(at, span, step))
            .collect(),
    }
}

/// Argues from a few steps around the fault's notice and, if that is not enough, from up to `most`.
fn search(replay: &Replay, theory: &Theory, episode: &Episode, needed: f64, most: usize) -> Case {
    let (margin, room) = (replay.margin(), (MOST_SIZE / theory.excerpt.size()).clamp(4, most));
    let end = (episode.noticed.max(episode.since) + margin.min(room / 4)).min(replay.last()) + 1;
    let first = if end <= SHORT { 0 } else { episode.since.saturating_sub(margin) };
    let near = first.max(end.saturating_sub(SHORT.min(room)));
    let far = first.saturating_sub(2 * margin).max(end.saturating_sub(room));
    let case = argue(replay, theory, episode, &(near..end), needed);
    if case.weight >= needed || far == near {
        return case;
    }
    case.or_better(argue(replay, theory, episode, &(far..end), needed))
}

/// What the likeliest way into a fault costs, or a little if the rules enter it for certain.
fn entry_cost(model: &Model, fault: LocationId) -> f64 {
    let own = &model.locations[model.subtree(model.parts[model.locations[fault].part].body)];
    let draws = own.iter().flat_map(|l| l.rules.iter().map(|rule| &rule.draw).chain(&l.starts));
    let costs = draws.flatten().filter(|outcome| outcome.probability < 1.0).filter_map(|outcome| {
        let enters = outcome.targets.iter().any(|target| model.subtree(fault).contains(target));
        enters.then(|| cost_of(outcome.probability))
    });
    costs.reduce(f64::min).unwrap_or(0.0).max(1.0)
}

fn argue(
    replay: &Replay,
    theory: &Theory,
    episode: &Episode,
    steps: &Range<usize>,
    needed: f64,
) -> Case {
    let leader = |fault, step| replay.allows(fault, step);
    let healthy =
        |fault, step| leader(fault, step) && (fault != episode.fault || step < episode.since);
    let unrolled = replay.unroll(theory, steps, &healthy);
    let mut prover = Prover::new(&unrolled.problem);
    let mut premises = [&replay.cells(theory, &unrolled, steps)[..], &unrolled.premises].concat();
    // What the leader must deny too, such as noise elsewhere, is no evidence.
    let with_fault = [&only(theory, &unrolled, steps.start, &leader)[..], &premises].concat();
    if prover.settle(&with_fault).is_some() {
        premises.retain(|premise| prover.solution().holds(premise.lit));
    }
    let (mut given, mut premises): (Vec<_>, Vec<_>) =
        premises.into_iter().partition(|premise| premise.kind == Kind::Given);
    given.extend(only(theory, &unrolled, steps.start, &healthy));
    let case = Case { from_step: steps.start, ..Case::default() };
    let mut court = Court { theory, unrolled: &unrolled, prover, given, case };
    let hard: Vec<_> = premises.iter().copied().filter(|premise| premise.weight == HARD).collect();
    if court.hear(&hard, true).is_some() {
        return Case { weight: HARD, ..court.case };
    }
    for _ in 0..MOST_SETS {
        let Some(set) = court.hear(&premises, false) else { break };
        let weight = set.iter().map(|premise| premise.weight).fold(HARD, f64::min);
        premises.iter_mut().filter(|one| set.contains(one)).for_each(|one| one.weight -= weight);
        premises.retain(|premise| premise.weight > 0.0);
        court.case.weight += weight;
        if court.case.weight >= needed {
            break;
        }
    }
    court.case
}

struct Court<'a> {
    theory: &'a Theory,
    unrolled: &'a Unrolled,
    prover: Prover,
    given: Vec<Premise>,
    case: Case,
}

impl Court<'_> {
    /// Adds to the case the earliest set of these premises that cannot stand, and gives it.
    fn hear(&mut self, premises: &[Premise], is_hard: bool) -> Option<Vec<Premise>> {
        let split =
            |all: &[Premise]| -> (Vec<_>, Vec<_>) { all.iter().partition(|p| p.is_reading()) };
        let (early, mut others) = split(&self.prover.earliest(&self.given, premises)?);
        let mut readings = self.prover.minimal(&[&self.given[..], &others].concat(), &early);
        if is_hard {
            let all;
            (all, others) = split(premises);
            let base = [&self.given[..], &others].concat();
            (readings, self.case.fewest) = match readings.len() {
                0 | 1 => (readings, true),
                _ => self.prover.fewest(&base, &all, readings),
            };
        }
        others.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        let needed = self.prover.minimal(&[&self.given[..], &readings].concat(), &others);
        let mut has_run = false;
        for (index, reading) in readings.iter().enumerate() {
            let rest = [&self.given[..], &readings[..index], &readings[index + 1..]].concat();
            has_run = self.expect(reading, &[&rest[..], &others].concat())
                || self.expect(reading, &[&rest[..], &needed].concat());
        }
        // The proof may also rule out modes that the expected run is never in.
        let switches = needed.iter().filter_map(|premise| {
            let Kind::Holds(switch) = premise.kind else { return None };
            let (switch, stage) =
                (self.theory.switches[switch], &self.unrolled.stages[premise.stage]);
            let is_marked =
                |location: LocationId| self.prover.solution().holds(stage.marked[location]);
            let is_body =
                |location: LocationId| self.theory.model().locations[location].parent.is_none();
            (!has_run || switch.location.is_none_or(|l| is_body(l) || is_marked(l)))
                .then_some(switch)
        });
        let switches: Vec<_> = switches.collect();
        if let Some(last) = readings.last().filter(|_| has_run) {
            self.cite_rules(switches.iter().filter_map(|switch| switch.location), last.stage);
        }
        let whole = |own: LocationId| self.theory.excerpt.locations[own];
        self.case
            .sources
            .extend(switches.iter().map(|one| (one.location.map(whole), one.span, None)));
        Some([readings, needed].concat())
    }

    /// Notes the values that the rest of a set allows in a reading's place, and says if any does.
    fn expect(&mut self, reading: &Premise, rest: &[Premise]) -> bool {
        let Kind::Reading(signal, read) = reading.kind else { return false };
        let variable = self.theory.model().signals[signal].variable;
        let variable = self.unrolled.stages[reading.stage].values[variable];
        let mut values: Vec<Value> = variable.values().map(|value| value as Value).collect();
        values.retain(|&value| {
            value != read && self.prover.fits(&[rest, &[Premise::given(variable.is(value.into()))]])
        });
        let (cell, found) = (
            (self.case.from_step + reading.stage, self.theory.excerpt.signals[signal]),
            !values.is_empty(),
        );
        let noted = self.case.readings.entry(cell).or_default();
        if noted.is_empty() {
            *noted = values;
        }
        found
    }

    /// Cites the last rule that led to each of these locations, in the run last found.
    fn cite_rules(&mut self, locations: impl Iterator<Item = LocationId>, until: usize) {
        let (model, solution) = (self.theory.model(), self.prover.solution());
        for location in locations.collect::<IndexSet<_>>() {
            let part = model.subtree(model.parts[model.locations[location].part].body);
            let taken = self.unrolled.stages[..=until].windows(2).enumerate().rev().find_map(
                |(stage, pair)| {
                    let marked = |at: usize, l: LocationId| solution.holds(pair[at].marked[l]);
                    let leads_there = |&target: &LocationId| {
                        let related = model.subtree(target).contains(&location)
                            || model.subtree(location).contains(&target);
                        related && !marked(0, target) && marked(1, target) && marked(1, location)
                    };
                    let rules =
                        part.clone().filter(|&l| marked(0, l) && !model.locations[l].generated);
                    let mut rules = rules
                        .flat_map(|l| model.locations[l].rules.iter().map(move |rule| (l, rule)));
                    let (from, rule) = rules.find(|(_, rule)| {
                        rule.draw.iter().flat_map(|outcome| &outcome.targets).any(leads_there)
                            && pair[0].truth(&rule.guard, solution)
                    })?;
                    Some((
                        Some(self.theory.excerpt.locations[from]),
                        rule.span,
                        Some(self.case.from_step + stage),
                    ))
                },
            );
            let cited = |&(at, span, _): &(_, _, _)| {
                self.case.sources.iter().any(|s| (s.0, s.1) == (at, span))
            };
            let taken = taken.filter(|rule| !cited(rule));
            self.case.sources.extend(taken);
        }
    }
}
