//! Samples every fault, groups those that look alike, and scores each possible sensor.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rustc_hash::FxBuildHasher;

use super::lab::Lab;
use super::statistics;
use super::twins::are_alike;
use super::{Analysis, AnalysisOptions, Basis, Detectability, Detection, Group, Sensor};
use crate::Plan;
use crate::analysis::logic::{Excerpt, Links, Scope, Theory};
use crate::compiler::Partition;
use crate::model::{LocationId, VariableId};

/// The work that may go on sampling, in nodes for each step of each run.
const WORK: usize = 6_000_000;
/// What setting up a scope costs, in runs.
const SETUP: usize = 6;
const LEAST_SAMPLES: usize = 8;
const MOST_SAMPLES: usize = 48;
/// A fault gets this many times the samples while it has not shown, or only seems like another.
const PATIENCE: usize = 4;
const MOST_STEPS: usize = 32;
/// How many runs, and how many of a fault's look-alikes, are used to score sensors.
const SENSOR_RUNS: usize = 3;
const MOST_MATES: usize = 8;
const MOST_SENSORS: usize = 5;

/// What the samples of one fault showed.
#[derive(Default)]
struct Findings {
    runs: usize,
    delays: Vec<usize>,
    is_certain: bool,
    /// Proven never to show.
    is_silent: bool,
    is_examined: bool,
    mimics: Vec<LocationId>,
    /// The turns of the runs in which it showed.
    shown_in: Vec<usize>,
}

struct Survey<'a> {
    links: Links<'a>,
    seed: u64,
    steps: usize,
    /// The last stage at which a fault should begin, so that it has time to show.
    latest: usize,
    scopes: IndexMap<Scope, Vec<LocationId>, FxBuildHasher>,
    findings: BTreeMap<LocationId, Findings>,
}

pub fn run(plan: &Plan, options: &AnalysisOptions) -> Analysis {
    let (model, horizon) = (plan.model(), plan.default_horizon());
    let is_static = model.locations.iter().all(|location| location.rules.is_empty());
    let usual = if is_static { 1 } else { (2 * horizon + 2).min(MOST_STEPS) };
    let steps = options.steps.unwrap_or(usual).max(1);
    let latest = (steps - 1).saturating_sub(horizon).max((steps - 1) / 2);
    let (scopes, findings) = Default::default();
    let mut survey =
        Survey { links: Links::new(plan), seed: options.seed, steps, latest, scopes, findings };
    let samples = survey.plan_work(options.samples);
    for (scope, faults) in survey.scopes.clone() {
        survey.sample(&scope, &faults, samples);
    }
    let doubtful = survey.classes().into_iter().flat_map(|class| survey.prove(&class));
    let doubtful = doubtful.filter(|(_, basis)| *basis == Basis::Sampled);
    let doubtful: BTreeSet<LocationId> = doubtful.flat_map(|(faults, _)| faults).collect();
    for (scope, mut faults) in survey.scopes.clone() {
        faults.retain(|fault| doubtful.contains(fault));
        if !faults.is_empty() {
            survey.sample(&scope, &faults, samples.saturating_mul(PATIENCE));
        }
    }
    survey.track();
    let classes = survey.classes();
    let name = |&fault: &LocationId| model.locations[fault].name.clone();
    let describe = |(fault, found): (&LocationId, &Findings)| {
        let (detection, is_proven) = match found {
            Findings { is_silent: true, .. } => (Detection::Undetectable, true),
            Findings { is_examined: false, .. } => (Detection::Unexamined, false),
            Findings { runs: 0, .. } => (Detection::Unreached, false),
            _ if found.delays.is_empty() => (Detection::Undetectable, false),
            _ => (Detection::Detectable, found.is_certain),
        };
        Detectability {
            location: name(fault),
            detection,
            basis: if is_proven { Basis::Proven } else { Basis::Sampled },
            runs: found.runs,
            detected: found.delays.len(),
            delay: found.delays.iter().min().zip(found.delays.iter().max()).map(|(a, b)| [*a, *b]),
            mimicked_by: found.mimics.iter().map(name).collect(),
        }
    };
    let group = |(faults, basis): (Vec<LocationId>, Basis)| Group {
        faults: faults.iter().map(name).collect(),
        basis,
    };
    Analysis {
        steps,
        faults: survey.findings.iter().map(describe).collect(),
        indistinguishable: classes
            .iter()
            .flat_map(|class| survey.prove(class))
            .map(group)
            .collect(),
        sensors: survey.sensors(&classes),
    }
}

impl Survey<'_> {
    /// Gathers the faults by scope, as many as the work allows, and gives each one's samples.
    fn plan_work(&mut self, asked: Option<usize>) -> usize {
        let model = self.links.plan.model();
        let (mut setup, mut each) = (0, 0);
        for fault in (0..model.locations.len()).filter(|&id| model.locations[id].fault) {
            self.findings.insert(fault, Findings::default());
            if asked.is_some() || setup + each * LEAST_SAMPLES < 3 * WORK {
                let scope = self.links.around(&[fault]);
                let size = scope.nodes.len() * self.steps;
                let faults = self.scopes.entry(scope).or_default();
                (setup, each) =
                    (setup + if faults.is_empty() { SETUP * size } else { 0 }, each + size);
                faults.push(fault);
            }
        }
        asked.unwrap_or(
            (WORK.saturating_sub(setup) / each.max(1)).clamp(LEAST_SAMPLES, MOST_SAMPLES),
        )
    }

    fn dice(&self, fault: LocationId, turn: usize) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(self.seed.rotate_left(40) ^ ((fault as u64) << 20) ^ turn as u64)
    }

    fn sample(&mut self, scope: &Scope, faults: &[LocationId], samples: usize) {
        let theory = Theory::new(Excerpt::new(&self.links, scope), false, &[]);
        let (model, mut lab) =
            (theory.model(), Lab::new(self.links.plan.model(), &theory, self.steps));
        for (own, fault) in theory.excerpt.faults().filter(|(_, fault)| faults.contains(fault)) {
            let mut found = self.findings.remove(&fault).unwrap_or_default();
            let is_other = |&other: &LocationId| {
                !model.subtree(own).contains(&other) && !model.subtree(other).contains(&own)
            };
            let mut mimics: Vec<_> =
                theory.excerpt.faults().map(|one| one.0).filter(is_other).collect();
            if std::mem::replace(&mut found.is_examined, true) {
                mimics.retain(|&own| found.mimics.contains(&theory.excerpt.locations[own]));
            }
            for turn in found.runs..samples.saturating_mul(PATIENCE) {
                if turn == samples && found.delays.is_empty() {
                    found.is_silent = are_alike(&self.links, fault, None);
                }
                if turn >= samples && (found.is_silent || !found.delays.is_empty()) {
                    break;
                }
                let Some(run) = lab.sample(own, self.latest, turn, &mut self.dice(fault, turn))
                else {
                    break;
                };
                found.runs += 1;
                if let Some((delay, is_certain)) = lab.detect(&run) {
                    found.delays.push(delay);
                    found.is_certain |= is_certain;
                    found.shown_in.push(turn);
                    mimics = lab.mimics(&run, mimics);
                }
            }
            if !found.delays.is_empty() {
                found.mimics = mimics.iter().map(|&own| theory.excerpt.locations[own]).collect();
                found.mimics.sort_unstable();
            }
            self.findings.insert(fault, found);
        }
    }

    /// Where one reading settles nothing, takes the delays from tracked runs instead.
    fn track(&mut self) {
        let mut work = statistics::WORK;
        for (scope, faults) in &self.scopes {
            let excerpt = Excerpt::new(&self.links, scope);
            let has_numbers = excerpt.model.signals.iter().any(|it| !it.densities().is_empty());
            let whole = self.links.plan;
            let is_closed = statistics::is_closed(whole.model(), &excerpt);
            let plan = if is_closed { statistics::plan_of(&excerpt) } else { Some(whole.clone()) };
            let Some(plan) = plan else { continue };
            for (own, fault) in excerpt.faults().filter(|(_, fault)| faults.contains(fault)) {
                let Some(found) = self.findings.get_mut(&fault) else { continue };
                if found.is_silent || found.runs == 0 || !has_numbers && !found.delays.is_empty() {
                    continue;
                }
                found.is_certain = false;
                let own = if is_closed { own } else { fault };
                if let Some(delays) = statistics::delays(&plan, own, self.seed, &mut work) {
                    (found.runs, found.delays) =
                        (delays.len(), delays.into_iter().flatten().collect());
                    found.mimics.retain(|_| !found.delays.is_empty());
                }
            }
        }
    }

    /// The groups of faults that mimic each other.
    fn classes(&self) -> Vec<Vec<LocationId>> {
        let mut alike = Partition::new(self.links.plan.model().locations.len());
        for (&fault, found) in &self.findings {
            let mutual =
                found.mimics.iter().filter(|other| self.findings[other].mimics.contains(&fault));
            alike.join(mutual.copied().chain([fault]));
        }
        let mut classes = alike.groups(self.findings.keys().copied());
        classes.retain(|class| class.len() > 1);
        classes
    }

    /// The parts of a class that are proven alike, and the class itself unless it is one of them.
    fn prove(&self, class: &[LocationId]) -> Vec<(Vec<LocationId>, Basis)> {
        let mut parts: Vec<Vec<LocationId>> = Vec::new();
        for &fault in class {
            let mut recent = parts.iter_mut().rev().take(MOST_MATES);
            match recent.find(|part| are_alike(&self.links, part[0], Some(fault))) {
                Some(part) => part.push(fault),
                None => parts.push(vec![fault]),
            }
        }
        let whole = (parts.len() > 1).then(|| (class.to_vec(), Basis::Sampled));
        parts
            .into_iter()
            .filter(|part| part.len() > 1)
            .map(|part| (part, Basis::Proven))
            .chain(whole)
            .collect()
    }

    fn sensors(&self, classes: &[Vec<LocationId>]) -> Vec<Sensor> {
        let model = self.links.plan.model();
        let mut rivals = BTreeMap::<LocationId, Vec<Option<LocationId>>>::new();
        for (class, &fault) in
            classes.iter().flat_map(|class| class.iter().map(move |fault| (class, fault)))
        {
            let mates = class.iter().filter(|mate| self.findings[&fault].mimics.contains(mate));
            rivals.insert(fault, mates.take(MOST_MATES).copied().map(Some).collect());
        }
        let hidden =
            self.findings.iter().filter(|(_, found)| found.runs > 0 && found.delays.is_empty());
        rivals.extend(hidden.map(|(&fault, _)| (fault, vec![None])));
        // By variable: the faults that it shows, and the pairs that it tells apart.
        let mut gains = BTreeMap::<VariableId, (BTreeSet<_>, BTreeSet<_>)>::new();
        for (scope, faults) in
            self.scopes.iter().filter(|(_, all)| all.iter().any(|f| rivals.contains_key(f)))
        {
            let theory = Theory::new(Excerpt::new(&self.links, scope), false, &[]);
            let (excerpt, mut lab) =
                (&theory.excerpt, Lab::new(self.links.plan.model(), &theory, self.steps));
            for (own, fault) in
                excerpt.faults().filter(|(_, f)| faults.contains(f) && rivals.contains_key(f))
            {
                let turns =
                    self.findings[&fault].shown_in.iter().copied().chain(0..).take(SENSOR_RUNS);
                for turn in turns {
                    let Some(run) = lab.sample(own, self.latest, turn, &mut self.dice(fault, turn))
                    else {
                        break;
                    };
                    for &rival in &rivals[&fault] {
                        for variable in
                            lab.sensors(&run, rival.and_then(|rival| excerpt.location(rival)))
                        {
                            let (shown, pairs) =
                                gains.entry(excerpt.variables[variable]).or_default();
                            _ = match rival {
                                None => shown.insert(fault),
                                Some(rival) => pairs.insert([fault.min(rival), fault.max(rival)]),
                            };
                        }
                    }
                }
            }
        }
        let mut gains: Vec<_> = gains.into_iter().collect();
        gains.sort_by_key(|(_, (shown, pairs))| std::cmp::Reverse((shown.len(), pairs.len())));
        // Two names for one quantity do the same.
        let mut seen = BTreeSet::new();
        gains.retain(|(_, gain)| seen.insert(gain.clone()));
        let name = |fault: LocationId| model.locations[fault].name.clone();
        let sensor =
            |(variable, (shown, pairs)): (VariableId, (BTreeSet<_>, BTreeSet<[_; 2]>))| Sensor {
                variable: model.variables[variable].name.clone(),
                detects: shown.into_iter().map(name).collect(),
                separates: pairs.into_iter().map(|pair| pair.map(name)).collect(),
            };
        gains.into_iter().take(MOST_SENSORS).map(sensor).collect()
    }
}
