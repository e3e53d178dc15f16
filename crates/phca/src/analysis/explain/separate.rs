//! The reading, or the command and reading, that best tells close diagnoses apart.
//!
//! Two diagnoses are told apart when, barring new faults and noise, they allow no value in common.
//! A test scores the product of the weights of each pair that it tells apart.

use std::collections::BTreeSet;

use super::Separator;
use crate::analysis::Replay;
use crate::analysis::logic::{Excerpt, Links, Origin, Premise, Prover, Theory, Unrolled};
use crate::analysis::wording::is_measurable;
use crate::model::{LocationId, SignalId, SignalKind, Value, VariableId};
use crate::solver::Solution;
use crate::{Estimate, Plan, Report, Row};

/// A diagnosis is close when the leader outweighs it by at most this.
const CLOSE: f64 = 100.0;
const MOST_RIVALS: usize = 8;
/// The work that may go on trying commands, in an excerpt's size for each stage and rival.
const WORK: usize = 1_000_000;
/// How many of the likeliest readings are checked after each command.
const MOST_CHECKS: usize = 8;
/// What it costs to let a new fault begin, which is more than anything else that is soft.
const NEW_FAULT: f64 = 1e3;

pub fn close(estimates: &[Estimate]) -> &[Estimate] {
    let least =
        estimates.first().and_then(|leader| leader.log_weight).map(|w| w - libm::log(CLOSE));
    &estimates
        [..estimates.iter().take(MOST_RIVALS).take_while(|one| one.log_weight >= least).count()]
}

struct Test {
    score: f64,
    command: Option<(SignalId, Value)>,
    stage: usize,
    variable: VariableId,
    expected: Vec<Vec<Value>>,
}

struct Bench<'a> {
    theory: &'a Theory,
    unrolled: &'a Unrolled,
    prover: Prover,
    /// By rival: its weight beside the leader's, and its premises.
    rivals: Vec<(f64, Vec<Premise>)>,
}

/// A state to be told from others.
struct Rival {
    /// Beside the first one's.
    weight: f64,
    marking: BTreeSet<LocationId>,
    /// Faults that it may have too.
    allowed: Vec<LocationId>,
}

/// Where the plant stands.
struct Present<'a> {
    step: usize,
    /// The leader's, generated locations included.
    marking: &'a [LocationId],
    cell: &'a dyn Fn(SignalId) -> Option<Value>,
}

pub fn best(replay: &Replay, links: &Links, close: &[Estimate]) -> Vec<Separator> {
    let rival = |one: &Estimate| {
        let lag = one.log_weight.zip(close[0].log_weight).map_or(0.0, |(own, best)| own - best);
        let marking = one.marking.iter().filter_map(|name| replay.location(name)).collect();
        Rival { weight: libm::exp(lag), marking, allowed: Vec::new() }
    };
    let step = replay.last();
    let units = 0..replay.markings.len();
    let marking: Vec<_> = units.flat_map(|unit| replay.marking(unit, step)).copied().collect();
    let present = Present { step, marking: &marking, cell: &|signal| replay.cell(step, signal) };
    separate(links, &present, &close.iter().map(rival).collect::<Vec<_>>())
}

/// Says what would test each of a report's likeliest latent faults that is `wanted`. The report is
/// on this row, and its leader has this marking.
pub fn test_latent(
    plan: &Plan,
    report: &mut Report,
    (row, marking): (&Row, &[LocationId]),
    mut wanted: impl FnMut(&str) -> bool,
) {
    let (model, unit_of, links) = (plan.model(), &plan.network().unit_of, Links::new(plan));
    let present = Present { step: report.step as usize, marking, cell: &|signal| row.get(signal) };
    let mut all: Vec<_> = report.latent.iter_mut().flatten().collect();
    all.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    // One latent fault may be all that hides another.
    let faults: Vec<_> = all.iter().filter_map(|one| model.location(&one.location)).collect();
    for latent in all.into_iter().take(MOST_RIVALS).filter(|one| wanted(&one.location)) {
        let Some(fault) = model.location(&latent.location) else { continue };
        let near = Excerpt::new(&links, &links.around(&[fault]));
        let allowed: Vec<_> =
            faults.iter().copied().filter(|&l| near.location(l).is_some()).collect();
        let is_kept = |own: &LocationId| allowed.iter().all(|&l| unit_of[l] != unit_of[*own]);
        let with = marking.iter().copied().filter(is_kept).chain([fault]).collect();
        let without =
            Rival { weight: 1.0, marking: marking.iter().copied().collect(), allowed: Vec::new() };
        let found =
            separate(&links, &present, &[without, Rival { weight: 1.0, marking: with, allowed }]);
        latent.test = Some(match found.first() {
            Some(Separator { command: Some((name, value)), read, .. }) => {
                format!("to test it, send {name} = {value} and read {read}")
            }
            Some(Separator { read, observed: true, .. }) => format!("to test it, read {read}"),
            Some(Separator { read, .. }) => format!("to test it, measure {read}"),
            None => {
                let part = &model.parts[model.locations[fault].part].name;
                format!("no single command was found to test it, so inspect {part}")
            }
        });
    }
}

fn separate(links: &Links, present: &Present, close: &[Rival]) -> Vec<Separator> {
    let differing: BTreeSet<_> =
        close.iter().flat_map(|one| &one.marking ^ &close[0].marking).collect();
    if differing.is_empty() {
        return Vec::new();
    }
    let differing: Vec<_> = differing.into_iter().collect();
    let theory = Theory::new(Excerpt::new(links, &links.around(&differing)), false, &[]);
    let (model, excerpt, last) = (theory.model(), &theory.excerpt, present.step);
    let own = |whole: &LocationId| excerpt.location(*whole);
    let mut marking: Vec<_> = present.marking.iter().filter_map(own).collect();
    marking.sort_unstable();
    let open: Vec<_> = differing.iter().filter_map(own).collect();
    let is_static = model.locations.iter().all(|location| location.rules.is_empty());
    let stages = if is_static { 2 } else { links.plan.default_horizon().min(8) + 2 };
    let unrolled = theory.unroll(&Origin::Marking { marking: &marking, open: &open }, stages);
    let cell =
        |(id, &signal): (usize, &SignalId)| theory.cell(&unrolled, 0, id, (present.cell)(signal));
    let mut shared: Vec<_> = excerpt.signals.iter().enumerate().filter_map(cell).collect();
    shared.extend(&unrolled.premises);
    shared
        .iter_mut()
        .filter(|one| one.is_reading())
        .for_each(|one| one.weight = one.weight.min(NEW_FAULT));
    let rival = |rival: &Rival| {
        let marking: Vec<_> = rival.marking.iter().filter_map(own).collect();
        let mut premises = shared.clone();
        let now = |&l: &LocationId| Premise::wished(unrolled.stages[0].marked[l], 2.0 * NEW_FAULT);
        premises.extend(marking.iter().map(now));
        let is_new = |(own, whole): &(_, _)| {
            !model.is_marked(&marking, *own) && !rival.allowed.contains(whole)
        };
        for (fault, _) in excerpt.faults().filter(is_new) {
            let stages = unrolled.stages.iter();
            premises.extend(stages.map(|stage| Premise::wished(!stage.marked[fault], NEW_FAULT)));
        }
        (rival.weight, premises)
    };
    let rivals = close.iter().map(rival).collect();
    let mut bench = Bench {
        theory: &theory,
        unrolled: &unrolled,
        prover: Prover::new(&unrolled.problem),
        rivals,
    };
    let (mut readings, mut commands) = (Vec::new(), vec![None]);
    for (id, signal) in model.signals.iter().enumerate() {
        if let SignalKind::Command { default } = signal.kind {
            let values =
                (0..model.values(signal.variable).len() as Value).filter(|&v| v != default);
            commands.extend(values.map(|value| Some((id, value))));
        } else {
            readings.extend((1..stages).map(|stage| (stage, signal.variable)));
        }
    }
    let (mut observed, mut measured) = (None, None);
    for &command in commands.iter().take(1 + WORK / (excerpt.size() * stages * close.len())) {
        bench.improve(&mut observed, command, &readings);
    }
    let hidden = (0..model.variables.len()).filter(|&variable| is_measurable(model, variable));
    bench.improve(&mut measured, None, &hidden.flat_map(|v| [(0, v), (1, v)]).collect::<Vec<_>>());
    let measured = measured
        .filter(|new: &Test| observed.as_ref().is_none_or(|old: &Test| new.score > old.score));
    let name = |variable, value: Value| model.values(variable)[usize::from(value)].clone();
    let describe = |(test, observed): (Test, bool)| Separator {
        command: test.command.map(|(id, value)| {
            (model.signals[id].name.clone(), name(model.signals[id].variable, value))
        }),
        read: model.variables[test.variable].name.clone(),
        observed,
        step: last + test.stage,
        expected: test
            .expected
            .iter()
            .map(|all| all.iter().map(|&v| name(test.variable, v)).collect())
            .collect(),
    };
    observed
        .map(|test| (test, true))
        .into_iter()
        .chain(measured.map(|test| (test, false)))
        .map(describe)
        .collect()
}

impl Bench<'_> {
    fn score(&self, are_apart: impl Fn(usize, usize) -> bool) -> f64 {
        let pairs = (0..self.rivals.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        pairs
            .filter(|&(a, b)| are_apart(a, b))
            .map(|(a, b)| self.rivals[a].0 * self.rivals[b].0)
            .sum()
    }

    /// Replaces `best` if, after this command, one of these variables at its stage does better.
    fn improve(
        &mut self,
        best: &mut Option<Test>,
        command: Option<(SignalId, Value)>,
        places: &[(usize, VariableId)],
    ) {
        let to_beat = |best: &Option<Test>| best.as_ref().map_or(0.0, |best| best.score);
        if to_beat(best) >= self.score(|_, _| true) {
            return;
        }
        let (theory, unrolled) = (self.theory, self.unrolled);
        let cells = (1..unrolled.stages.len())
            .flat_map(|stage| (0..theory.model().signals.len()).map(move |id| (stage, id)));
        let sent = |stage, id| command.filter(|sent| (stage, id) == (1, sent.0)).map(|sent| sent.1);
        let sent: Vec<_> = cells
            .filter_map(|(stage, id)| theory.cell(unrolled, stage, id, sent(stage, id)))
            .collect();
        let mut runs: Vec<(Vec<Premise>, Solution)> = Vec::new();
        for (_, premises) in &self.rivals {
            let Some(kept) = self.prover.settle(&[&premises[..], &sent].concat()) else { return };
            runs.push((kept, self.prover.solution().clone()));
        }
        // One run of each rival bounds what a reading can do.
        let hope = |&(stage, variable): &(usize, VariableId)| {
            let value = |rival: usize| unrolled.stages[stage].value(variable, &runs[rival].1);
            (self.score(|a, b| value(a) != value(b)), stage, variable)
        };
        let mut hopes: Vec<_> = places.iter().map(hope).collect();
        hopes.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut checks = MOST_CHECKS * unrolled.stages.len();
        for (hope, stage, variable) in hopes {
            if hope <= to_beat(best) || checks == 0 {
                break;
            }
            checks -= 1;
            let read = unrolled.stages[stage].values[variable];
            let allowed = |(premises, run): &(Vec<Premise>, Solution)| {
                let mut values: Vec<_> = read.values().collect();
                values.retain(|&v| {
                    run.value(read) == v
                        || !self.prover.refutes(&[premises, &[Premise::given(read.is(v))]])
                });
                values.into_iter().map(|value| value as Value).collect()
            };
            let expected: Vec<Vec<Value>> = runs.iter().map(allowed).collect();
            let score =
                self.score(|a, b| expected[a].iter().all(|value| !expected[b].contains(value)));
            if score > to_beat(best) {
                *best = Some(Test { score, command, stage, variable, expected });
            }
        }
    }
}
