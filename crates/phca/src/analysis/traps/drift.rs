//! Finds faults that overtake "healthy" on healthy data.
//!
//! A healthy run is simulated, and weighed beside the same run with one part in a fault. Staying
//! healthy costs a little at each row, so a fault that fits the same rows at less cost gains
//! steadily, and its trend says when it will lead.

use indexmap::IndexMap;

use super::Budget;
use crate::analysis::logic::{Excerpt, Links};
use crate::analysis::wording::{about, listed};
use crate::estimator::Weigher;
use crate::model::{LocationId, PartId, Signal, SignalKind, Span};
use crate::simulation::{SimulationOptions, Simulator};
use crate::{Diagnostic, Model, Plan, Row, Scoring};

/// The run is three stretches of this many rows: one to settle, and two to show a trend.
const STRETCH: usize = 64;
const ROWS: usize = 3 * STRETCH + 1;
/// The chance of each command at each step.
const COMMAND_RATE: f64 = 0.2;
/// The latest step at which a fault is made to begin, and how many onsets are followed.
const LATEST_ONSET: usize = 24;
const MOST_ONSETS: usize = 3;
/// The largest scope that is weighed, and the most hidden variables in it that nothing produces.
const MOST_NODES: usize = 400;
const MOST_UNOWNED: usize = 12;
/// Under `likelihood`, a fault that nothing would show rightly becomes likely in the end. That is
/// only worth a warning if it comes within this many rows.
const LONG_LOG: f64 = 1e5;

pub fn find(links: &Links, components: &[Vec<PartId>], budget: &mut Budget) -> Vec<Diagnostic> {
    let whole = links.plan.model();
    let mut found = IndexMap::<Span, Diagnostic>::new();
    for &part in components.iter().flatten().filter(|_| whole.scoring != Scoring::Rank) {
        let inside = whole.subtree(whole.parts[part].body);
        let has_costs = whole.locations[inside.clone()].iter().any(|location| {
            !location.rules.is_empty() || location.holds.iter().any(|one| one.probability < 1.0)
        });
        let is_open = |&id: &LocationId| {
            whole.locations[id].fault && !found.contains_key(&whole.locations[id].span)
        };
        let faults: Vec<_> = inside.filter(is_open).collect();
        if !has_costs || faults.is_empty() || budget.is_spent() {
            continue;
        }
        let scope = links.around(&faults);
        let size = scope.nodes.len();
        if !budget.allows(size) || size > MOST_NODES || !budget.allows(size * ROWS / 2) {
            continue;
        }
        let excerpt = Excerpt::new(links, &scope);
        let Some(mut run) = Run::of(excerpt.model.clone()) else { continue };
        for fault in faults {
            let row = excerpt.location(fault).and_then(|own| run.overtaken_by(own));
            if let Some(row) =
                row.filter(|&row| whole.scoring == Scoring::Consistency || row <= LONG_LOG)
            {
                found.insert(whole.locations[fault].span, warning(whole, fault, row, &run));
            }
        }
    }
    found.into_values().collect()
}

/// A healthy run.
struct Run {
    plan: Plan,
    weigher: Weigher,
    rows: Vec<Row>,
    markings: Vec<Vec<LocationId>>,
    /// By step, the log of its weight on arriving there.
    weights: Vec<f64>,
}

impl Run {
    fn of(model: Model) -> Option<Self> {
        let plan = Plan::compile(model).ok()?;
        let model = plan.model();
        // Where soft constraints only judge readings, the model does not say what healthy data is.
        let checks = plan.mechanisms().iter().filter(|one| one.outputs.is_empty());
        let is_judged = checks
            .flat_map(|one| &one.constraints)
            .any(|c| c.probability < 1.0 && !c.variables.is_empty());
        let unowned = (0..model.variables.len()).filter(|&variable| {
            model.variables[variable].owner.is_none()
                && model.signals.iter().all(|s| s.variable != variable)
        });
        if is_judged || unowned.count() > MOST_UNOWNED {
            return None;
        }
        let commands =
            model.signals.iter().filter(|one| matches!(one.kind, SignalKind::Command { .. }));
        let command_rate = COMMAND_RATE * commands.count() as f64;
        let options =
            SimulationOptions { random_faults: false, command_rate, ..Default::default() };
        let mut simulator = Simulator::new(&plan, options).ok()?;
        let (mut rows, mut markings) = (Vec::new(), Vec::new());
        for _ in 0..ROWS {
            rows.push(simulator.step(None).ok()?.clone());
            markings.push(simulator.new_faults().is_empty().then(|| simulator.marking())?);
        }
        let mut weigher = Weigher::new(&plan);
        let mut weights = vec![weigher.start(&markings[0])];
        for (step, pair) in markings.windows(2).enumerate() {
            weights.push(weights[step] + weigher.weigh(&pair[0], &rows[step], Some(&pair[1])));
        }
        Some(Self { plan, weigher, rows, markings, weights })
    }

    /// The row at which a fault that began early takes the lead, if it is steadily gaining.
    fn overtaken_by(&mut self, fault: LocationId) -> Option<f64> {
        let (model, network) = (self.plan.model(), self.plan.network());
        let primitive = model.subtree(fault).find(|&inner| model.subtree(inner).len() == 1)?;
        let faulty = |step: usize| {
            let mut marking = self.markings[step].clone();
            marking.retain(|&marked| network.unit_of(marked) != network.unit_of(fault));
            marking.insert(marking.partition_point(|&marked| marked < primitive), primitive);
            marking
        };
        let mut tries = 0..MOST_ONSETS;
        (0..=LATEST_ONSET).find_map(|onset| {
            let mut weight = match onset.checked_sub(1) {
                None => self.weigher.start(&faulty(0)),
                Some(before) => {
                    let (marking, row) = (&self.markings[before], &self.rows[before]);
                    self.weights[before] + self.weigher.weigh(marking, row, Some(&faulty(onset)))
                }
            };
            weight.is_finite().then(|| tries.next())??;
            // By step, how far it is behind healthy.
            let mut gaps = vec![f64::INFINITY; ROWS];
            for step in onset..ROWS - 1 {
                weight +=
                    self.weigher.weigh(&faulty(step), &self.rows[step], Some(&faulty(step + 1)));
                gaps[step + 1] =
                    Some(self.weights[step + 1] - weight).filter(|gap| gap.is_finite())?;
            }
            let [first, second, third] = [1, 2, 3].map(|stretch| gaps[stretch * STRETCH]);
            let (early, late) = (first - second, second - third);
            let is_steady = early.min(late) > 1e-9 && early.max(late) < 3.0 * early.min(late);
            let ahead = (ROWS - 1) as f64 + third * (2 * STRETCH) as f64 / (early + late);
            is_steady
                .then(|| gaps.iter().position(|&gap| gap < 0.0).map_or(ahead, |step| step as f64))
        })
    }

    fn cells(&self, step: usize) -> String {
        let model = self.plan.model();
        let cell = |(id, signal): (usize, &Signal)| {
            let verb = if matches!(signal.kind, SignalKind::Command { .. }) { "send " } else { "" };
            let value = &model.values(signal.variable)[usize::from(self.rows[step].get(id)?)];
            let value = self.rows[step].number(id).map_or(value.clone(), |it| it.to_string());
            Some(format!("{verb}{} = {value}", signal.name))
        };
        let cells: Vec<_> = model.signals.iter().enumerate().filter_map(cell).collect();
        if cells.is_empty() { "nothing is read".into() } else { listed(&cells, 4) }
    }
}

fn warning(model: &Model, fault: LocationId, row: f64, run: &Run) -> Diagnostic {
    let (location, row) = (&model.locations[fault], about(row).ceil());
    let fix = match model.scoring {
        Scoring::Likelihood => "no healthy reading tells against it: add a sensor that would",
        _ => "under `consistency` a fault pays nothing for predicting less: use `likelihood`",
    };
    let (name, first, second) = (&location.name, run.cells(0), run.cells(1));
    let message = format!("`{name}` overtakes \"healthy\" on healthy data, after about {row} rows");
    Diagnostic::warning(location.span, message).hint(format!(
        "{fix}\nexample run, with no fault:\n  step 0: {first}\n  step 1: {second}\n  \
         and so on, until it leads near step {row}"
    ))
}
