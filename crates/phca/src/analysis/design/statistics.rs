//! How long a fault takes to show when no one reading settles it, found by tracking simulated runs.

use crate::analysis::logic::Excerpt;
use crate::model::{LocationId, Quantity, SignalKind};
use crate::simulation::{SimulationOptions, Simulator};
use crate::{Estimator, Model, Plan, Scoring, TrackOptions, Tracker};

/// The work that may go on it, in nodes for each step of each run.
pub const WORK: usize = 4_000_000;
/// What starting a run costs, in steps.
const SETUP: usize = 500;
const RUNS: u64 = 3;
/// The step at which a fault is made to begin, and the last at which it may show.
const ONSET: u64 = 30;
pub const STEPS: u64 = 1000;
/// The chance of each command at each step.
const COMMAND_RATE: f64 = 0.1;

/// Whether an excerpt has every numeric reading that its densities read.
pub fn is_closed(whole: &Model, excerpt: &Excerpt) -> bool {
    let mut is_closed = true;
    for density in excerpt.signals.iter().flat_map(|&id| whole.signals[id].densities()) {
        for formula in [&density.center, &density.spread] {
            formula.walk(&mut |inner| {
                is_closed &=
                    !matches!(inner, Quantity::Signal(id) if !excerpt.signals.contains(id));
            });
        }
    }
    is_closed
}

/// None if a row either fits a state or does not, so that logic says all there is to say.
pub fn plan_of(excerpt: &Excerpt) -> Option<Plan> {
    let model = &excerpt.model;
    let is_soft = model.constraints().iter().any(|constraint| constraint.probability < 1.0);
    let is_graded = is_soft || model.signals.iter().any(|signal| signal.is_numeric());
    (is_graded && model.scoring != Scoring::Rank).then(|| Plan::compile(model.clone()).ok())?
}

/// For each run in which the fault began, how many steps passed until any fault was named.
pub fn delays(
    plan: &Plan,
    fault: LocationId,
    seed: u64,
    work: &mut usize,
) -> Option<Vec<Option<usize>>> {
    let model = plan.model();
    let commands = model.signals.iter().filter(|it| matches!(it.kind, SignalKind::Command { .. }));
    let command_rate = COMMAND_RATE * commands.count() as f64;
    let mut delays = Vec::new();
    for run in 0..RUNS {
        *work = work.checked_sub(SETUP * plan.network().nodes.len())?;
        let injections = vec![(model.locations[fault].name.clone(), ONSET)];
        let seed = seed.rotate_left(40) ^ run;
        let options = SimulationOptions { seed, command_rate, injections, random_faults: false };
        let mut simulator = Simulator::new(plan, options).ok()?;
        let mut tracker =
            Tracker::new(plan, TrackOptions { best: Some(1), ..Default::default() }).ok()?;
        let (mut is_named, mut delay) = (false, None);
        for step in 0..STEPS {
            *work = work.checked_sub(plan.network().nodes.len())?;
            if tracker.step(simulator.step(None).ok()?).ok()?.changed {
                is_named =
                    tracker.report().estimates.first().is_some_and(|it| !it.faults.is_empty());
            }
            if let Some(onset) = simulator.injections()[0].marked.filter(|_| is_named) {
                delay = Some((step - onset) as usize);
                break;
            }
        }
        delays.extend(simulator.injections()[0].marked.map(|_| delay));
    }
    Some(delays).filter(|delays| !delays.is_empty())
}
