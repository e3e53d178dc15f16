//! Runs a model forward with seeded dice, to make logs whose truth is known.

mod memo;
mod moves;
mod numbers;
mod truth;
mod values;
mod world;

use rand::{RngExt, SeedableRng};

use crate::model::{LocationId, Marking, SignalKind, Span, Value};
use crate::{Diagnostic, Error, ErrorKind, Model, Plan, Result, Row, Scoring};
use moves::{Mover, Steering};
use numbers::Numbers;
pub use truth::Truth;
use values::Values;
use world::{Dice, World};

/// How many commands are sent in a step on average, unless asked otherwise.
pub const DEFAULT_COMMAND_RATE: f64 = 0.5;

/// How often a step is drawn again when it leads to a marking that no valuation fits.
const ATTEMPTS: usize = 100;

/// The options of a [`Simulator`].
#[derive(Debug, Clone, PartialEq)]
pub struct SimulationOptions {
    /// The same seed gives the same run.
    pub seed: u64,
    /// How many random commands are sent in a step, on average.
    pub command_rate: f64,
    /// Locations by name, each to be marked at a step, or as soon after it as a rule leads there.
    pub injections: Vec<(String, u64)>,
    /// Whether faults also begin by themselves, at the model's own rates. Without this, only a
    /// fault that the rules leave no way round does.
    pub random_faults: bool,
}

impl Default for SimulationOptions {
    fn default() -> Self {
        let command_rate = DEFAULT_COMMAND_RATE;
        Self { seed: 0, command_rate, injections: Vec::new(), random_faults: true }
    }
}

/// A location that was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Injection {
    /// What is to be marked.
    pub location: LocationId,
    /// The step that was asked for.
    pub due: u64,
    /// The first step from then on at which it was marked.
    pub marked: Option<u64>,
}

/// One run of a model. Every step is one that the model allows.
///
/// ```
/// # mod phca { pub use {phca_engine::*, phca_language::*, phca_model::*}; }
/// use phca::simulation::{SimulationOptions, Simulator};
///
/// let text = "component Lamp(out lit: bool) {
///     start Good;
///     mode Good { holds lit; goto Burnt @ 1e-9; }
///     fault Burnt { holds not lit; }
/// }
/// observe lit: bool;
/// part lamp = Lamp(lit);";
/// let plan = phca::Plan::compile(phca::language::parse("lamp.phca", text)?)?;
/// let injections = vec![("lamp.Burnt".into(), 1)];
/// let mut run = Simulator::new(&plan, SimulationOptions { injections, ..Default::default() })?;
/// assert_eq!(run.step(None)?.get(0), Some(1));
/// assert_eq!(run.step(None)?.get(0), Some(0));
/// # Ok::<(), phca::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Simulator {
    plan: Plan,
    dice: Dice,
    random_faults: bool,
    /// The chance that one command is sent in a step.
    command_chance: f64,
    injections: Vec<Injection>,
    movers: Vec<Mover>,
    values: Values,
    numbers: Numbers,
    world: World,
    row: Row,
    steps: u64,
    new_faults: Vec<LocationId>,
}

impl Simulator {
    /// Starts before the first step.
    pub fn new(plan: &Plan, options: SimulationOptions) -> Result<Self> {
        let model = plan.model();
        if !(0.0..).contains(&options.command_rate) {
            return Err(ErrorKind::Usage.error("the rate of commands must be 0 or more"));
        }
        let injections = options.injections.iter().map(|(name, due)| {
            let refuse = |cause| ErrorKind::Usage.error(format!("cannot inject: {cause}"));
            Ok(Injection {
                location: model.mode_or_fault(name).map_err(refuse)?,
                due: *due,
                marked: None,
            })
        });
        let commands =
            model.signals.iter().filter(|s| matches!(s.kind, SignalKind::Command { .. }));
        // Ranks are not probabilities, but the rules that they come from are.
        let plan = match model.scoring {
            Scoring::Rank => {
                Plan::compile(Model { scoring: Scoring::Consistency, ..model.clone() })?
            }
            _ => plan.clone(),
        };
        Ok(Self {
            dice: Dice::seed_from_u64(options.seed),
            random_faults: options.random_faults,
            command_chance: options.command_rate / commands.count().max(1) as f64,
            injections: injections.collect::<Result<_>>()?,
            movers: vec![Mover::default(); plan.units().len()],
            values: Values::new(&plan),
            numbers: Numbers::new(model),
            world: World::new(model),
            row: Row::new(model),
            steps: 0,
            new_faults: Vec::new(),
            plan,
        })
    }

    /// Takes the next step, and gives its row. It sends the commands in `commands`, or random
    /// ones. It fails if the run is stuck, with no step that the model allows.
    pub fn step(&mut self, commands: Option<&Row>) -> Result<&Row> {
        let mut obstacle = Span::default();
        let before = self.world.clone();
        for attempt in 0..ATTEMPTS {
            // An injection or the avoidance of a fault may be just what does not fit.
            match self.attempt(commands, attempt < ATTEMPTS / 2) {
                Ok(moved) => return Ok(self.commit(moved, &before)),
                Err(span) => (obstacle, self.world) = (span, before.clone()),
            }
        }
        let message =
            format!("the run is stuck at step {}: no step was found that fits this", self.steps);
        let error = Diagnostic::error(obstacle, message);
        Err(Error::from_diagnostics(&[error], &self.plan.model().sources))
    }

    /// The primitives marked at the latest step, sorted.
    pub fn marking(&self) -> Vec<LocationId> {
        let each = self.movers.iter().filter_map(|mover| mover.marking.as_deref());
        let mut marking: Vec<_> = each.flatten().copied().collect();
        marking.sort_unstable();
        marking
    }

    /// Each variable's value at the latest step, before any noise.
    pub fn values(&self) -> &[Value] {
        &self.world.values
    }

    /// The columns that densities read and that it cannot make up, since they are no signal's.
    #[doc(hidden)]
    pub fn unmade_columns(&self) -> &[String] {
        &self.numbers.unmade
    }

    /// The faults that began at the latest step.
    pub fn new_faults(&self) -> &[LocationId] {
        &self.new_faults
    }

    /// The injections, in the order given, and what has come of each.
    pub fn injections(&self) -> &[Injection] {
        &self.injections
    }

    /// Moves the world on, and gives the units that changed. Or gives what stood in the way.
    fn attempt(
        &mut self,
        commands: Option<&Row>,
        steered: bool,
    ) -> std::result::Result<Vec<(usize, Marking)>, Span> {
        let (model, units) = (self.plan.model(), self.plan.units());
        let waiting = self.injections.iter().filter(|i| i.marked.is_none() && i.due <= self.steps);
        let due: Vec<_> = waiting.filter(|_| steered).map(|injection| injection.location).collect();
        let random_faults = self.random_faults || !steered;
        let (mut moved, mut toward) = (Vec::new(), Vec::new());
        for (index, (unit, mover)) in units.iter().zip(&mut self.movers).enumerate() {
            let covers =
                |l: &&LocationId| unit.threads.iter().any(|&t| model.subtree(t).contains(l));
            toward.clear();
            toward.extend(due.iter().filter(covers));
            let steering = Steering { toward: &toward, random_faults };
            let next = mover.draw(model, unit, &self.world, steering, &mut self.dice);
            let next = next.ok_or(model.locations[unit.threads[0]].span)?;
            if mover.marking.as_ref() != Some(&next) {
                moved.push((index, next));
            }
        }
        for (index, next) in &moved {
            let old = self.movers[*index].marking.as_deref().unwrap_or_default();
            self.world.replace(model, old, next);
        }
        self.send(commands);
        self.values.draw(&self.plan, &self.row, &mut self.world, &mut self.dice)?;
        Ok(moved)
    }

    fn send(&mut self, commands: Option<&Row>) {
        let model = self.plan.model();
        self.row.clear();
        for (id, signal) in model.signals.iter().enumerate() {
            let SignalKind::Command { default } = signal.kind else { continue };
            let sent = match commands {
                Some(row) => row.get(id),
                None => (self.dice.random::<f64>() < self.command_chance)
                    .then(|| other(model.values(signal.variable).len(), default, &mut self.dice)),
            };
            // Where a log's empty cell repeats the last command, the default must be written out.
            self.row.set(id, sent.or(signal.sampling.hold.map(|_| default)));
            self.world.values[signal.variable] = sent.unwrap_or(default);
        }
    }

    fn commit(&mut self, moved: Vec<(usize, Marking)>, before: &World) -> &Row {
        let model = self.plan.model();
        self.new_faults.clear();
        for (index, next) in moved {
            let marked = next.iter().flat_map(|&primitive| model.ancestry(primitive));
            self.new_faults
                .extend(marked.filter(|&l| model.locations[l].fault && !before.is_marked(l)));
            self.movers[index].marking = Some(next);
        }
        self.new_faults.sort_unstable();
        self.new_faults.dedup();
        for injection in &mut self.injections {
            if injection.due <= self.steps && self.world.is_marked(injection.location) {
                injection.marked.get_or_insert(self.steps);
            }
        }
        for (id, signal) in model.signals.iter().enumerate() {
            let SignalKind::Reading { noise } = signal.kind else { continue };
            if signal.is_numeric() {
                continue;
            }
            let mut value = self.world.values[signal.variable];
            if noise > 0.0 && self.dice.random::<f64>() < noise {
                value = other(model.values(signal.variable).len(), value, &mut self.dice);
            }
            self.row.set(id, Some(value));
        }
        self.numbers.draw(model, &self.world.values, &mut self.row, &mut self.dice);
        self.steps += 1;
        &self.row
    }
}

/// Any of `count` values but `value`, if there is another.
fn other(count: usize, value: Value, dice: &mut Dice) -> Value {
    let shift = if count > 1 { dice.random_range(1..count as u32) as usize } else { 0 };
    ((usize::from(value) + shift) % count) as Value
}
