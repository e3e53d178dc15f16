//! Orders the constraints so that each variable is produced before it is read.

use rustc_hash::FxHashMap;

use super::Partition;
use crate::Diagnostic;
use crate::model::{
    Constraint, Draw, Mechanism, Model, NEGLIGIBLE, PartId, Scoring, Signal, SignalKind, VariableId,
};

/// Groups the constraints by what they produce, and orders the groups. Only commands are left
/// without a producer. Under `likelihood` the order must exist; otherwise cycles are cut.
pub(crate) fn find_mechanisms(model: &Model) -> Result<Vec<Mechanism>, Vec<Diagnostic>> {
    let mut mechanisms = group(model);
    let mut errors = unowned(model);
    errors.extend(overfull_draws(model));
    let mut schedule = Schedule::new(model, &mechanisms);
    let mut waiting = 0;
    loop {
        schedule.run(&mechanisms);
        while waiting < mechanisms.len() && schedule.missing[waiting] == 0 {
            waiting += 1;
        }
        if waiting == mechanisms.len() {
            break;
        }
        let cycle = schedule.cycle(&mechanisms, waiting);
        if model.scoring == Scoring::Likelihood {
            errors.push(cycle_error(model, &cycle));
        }
        schedule.cut(&mut mechanisms, cycle[0]);
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    add_discounts(model, &mut mechanisms);
    Ok(schedule.order.iter().map(|&index| std::mem::take(&mut mechanisms[index])).collect())
}

/// Under `likelihood`, gives a reading with no owner to the one part whose `holds` mention it,
/// unless beside a variable of that part's own. Nothing else depends on such a reading, so no cycle
/// results.
pub(crate) fn adopt_readings(model: &mut Model) {
    let is_reading = |signal: &&Signal| matches!(signal.kind, SignalKind::Reading { .. });
    let readings = model.signals.iter().filter(is_reading).map(|signal| signal.variable);
    let unowned = readings.filter(|&variable| model.variables[variable].owner.is_none());
    let mut claims: FxHashMap<VariableId, Option<PartId>> = unowned.map(|v| (v, None)).collect();
    if model.scoring != Scoring::Likelihood || claims.is_empty() {
        return;
    }
    for Constraint { part, variables, .. } in model.constraints() {
        let is_apart = variables.iter().all(|&variable| model.variables[variable].owner != part);
        for variable in variables {
            let Some(claim) = claims.get_mut(&variable) else { continue };
            match part {
                Some(part) if is_apart && *claim.get_or_insert(part) == part => {}
                _ => _ = claims.remove(&variable),
            }
        }
    }
    claims.into_iter().for_each(|(variable, part)| model.variables[variable].owner = part);
}

/// A numeric reading needs none, since its row's weights are discounted already.
fn add_discounts(model: &Model, mechanisms: &mut [Mechanism]) {
    let signals = model.signals.iter().zip(model.memories()).enumerate();
    let discounts: FxHashMap<VariableId, _> = signals
        .filter(|(_, (signal, memory))| *memory > 1.0 && !signal.is_numeric())
        .filter(|(_, (signal, _))| matches!(signal.kind, SignalKind::Reading { .. }))
        .map(|(id, (signal, memory))| (signal.variable, (id, 1.0 / memory)))
        .collect();
    if model.scoring != Scoring::Likelihood || discounts.is_empty() {
        return;
    }
    for mechanism in mechanisms.iter_mut().filter(|it| it.normalised || it.outputs.is_empty()) {
        let weighed = if mechanism.normalised { &mechanism.outputs } else { &mechanism.inputs };
        mechanism.discounts = weighed.iter().filter_map(|v| discounts.get(v)).copied().collect();
    }
}

fn group(model: &Model) -> Vec<Mechanism> {
    let constraints = model.constraints();
    let owners = owners(model, &constraints);
    let owns = |c: &Constraint, v: VariableId| c.part.is_some() && owners[v] == c.part;
    let mut together = Partition::new(model.variables.len());
    for constraint in &constraints {
        together.join(constraint.variables.iter().copied().filter(|&v| owns(constraint, v)));
    }
    let mut produced = vec![true; model.variables.len()];
    for signal in model.signals.iter().filter(|s| matches!(s.kind, SignalKind::Command { .. })) {
        produced[signal.variable] = false;
    }
    let mut producer = vec![0; model.variables.len()];
    let mut mechanisms = Vec::new();
    for outputs in together.groups((0..produced.len()).filter(|&v| produced[v])) {
        outputs.iter().for_each(|&output| producer[output] = mechanisms.len());
        let owned = model.variables[outputs[0]].owner.is_some();
        let normalised = owned && model.scoring == Scoring::Likelihood;
        mechanisms.push(Mechanism { outputs, normalised, ..Mechanism::default() });
    }
    for constraint in constraints {
        let output = constraint.variables.iter().find(|&&v| owns(&constraint, v));
        let index = output.map_or(mechanisms.len(), |&output| producer[output]);
        if index == mechanisms.len() {
            mechanisms.push(Mechanism::default());
        }
        mechanisms[index].constraints.push(constraint);
    }
    for Mechanism { outputs, inputs, constraints, .. } in &mut mechanisms {
        let mentioned = constraints.iter().flat_map(|constraint| &constraint.variables);
        inputs.extend(mentioned.filter(|variable| outputs.binary_search(variable).is_err()));
        inputs.sort_unstable();
        inputs.dedup();
    }
    mechanisms
}

/// Each variable's owner. Under `consistency` any choice gives the same weights, so a hidden
/// variable with none goes to the first part that constrains it, unless that part would then have
/// too many values to try. This gives most plants a direction, which lets the filter follow them.
fn owners(model: &Model, constraints: &[Constraint]) -> Vec<Option<PartId>> {
    const MAX_JOINT_VALUES: usize = 1 << 10;
    let mut owners: Vec<_> = model.variables.iter().map(|variable| variable.owner).collect();
    let has_rules = model.locations.iter().any(|location| !location.rules.is_empty());
    if model.scoring == Scoring::Consistency && has_rules {
        let mut is_free: Vec<bool> = owners.iter().map(Option::is_none).collect();
        model.signals.iter().for_each(|signal| is_free[signal.variable] = false);
        let mut joint_values = vec![1; model.parts.len()];
        for constraint in constraints {
            let Some(part) = constraint.part else { continue };
            for &variable in &constraint.variables {
                let values = joint_values[part] * model.values(variable).len();
                if is_free[variable] && values <= MAX_JOINT_VALUES {
                    (is_free[variable], owners[variable], joint_values[part]) =
                        (false, Some(part), values);
                }
            }
        }
    }
    owners
}

fn unowned(model: &Model) -> Vec<Diagnostic> {
    if model.scoring != Scoring::Likelihood {
        return Vec::new();
    }
    let mut needs_owner = vec![true; model.variables.len()];
    model.signals.iter().for_each(|signal| needs_owner[signal.variable] = false);
    let variables = model.variables.iter().zip(needs_owner);
    let unowned = variables.filter(|(variable, needs)| *needs && variable.owner.is_none());
    let error = |(variable, _): (&crate::model::Variable, _)| {
        let message = format!("`{}` has no owner, which `likelihood` scoring needs", variable.name);
        Diagnostic::error(variable.span, message)
            .hint("bind it to a part's `out` port, or use `scoring consistency;`")
    };
    unowned.map(error).collect()
}

/// Under `rank` a draw's numbers are weights and may sum above 1, which no other scoring can take.
fn overfull_draws(model: &Model) -> Option<Diagnostic> {
    let overfull = |draw: &Draw| {
        draw.iter().map(|outcome| outcome.probability).sum::<f64>() > 1.0 + NEGLIGIBLE
    };
    let mut locations = model.locations.iter().filter(|_| model.scoring != Scoring::Rank);
    let location = locations.find(|location| {
        location.starts.iter().chain(location.rules.iter().map(|rule| &rule.draw)).any(overfull)
    })?;
    let message =
        format!("a draw of `{}` sums above 1, which only `rank` scoring allows", location.name);
    Some(Diagnostic::error(location.span, message).hint("use the model's own scoring"))
}

fn cycle_error(model: &Model, cycle: &[VariableId]) -> Diagnostic {
    let names = cycle.iter().chain(&cycle[..1]).map(|&v| format!("`{}`", model.variables[v].name));
    let path = names.collect::<Vec<_>>().join(" depends on ");
    let message = format!("a cycle of dependencies, which `likelihood` scoring forbids: {path}");
    Diagnostic::error(model.variables[cycle[0]].span, message)
        .hint("pass one of them through a mode, which takes a step, or use `scoring consistency;`")
}

/// Kahn's ordering, depth first and with leaves first, so that a wrong value meets the reading
/// that refutes it early.
struct Schedule {
    producer: Vec<Option<usize>>,
    readers: Vec<Vec<usize>>,
    /// For each mechanism, how many inputs are not yet produced.
    missing: Vec<usize>,
    ready: Vec<usize>,
    order: Vec<usize>,
}

impl Schedule {
    fn new(model: &Model, mechanisms: &[Mechanism]) -> Self {
        let mut producer = vec![None; model.variables.len()];
        let mut readers = vec![Vec::new(); model.variables.len()];
        for (index, mechanism) in mechanisms.iter().enumerate() {
            mechanism.outputs.iter().for_each(|&output| producer[output] = Some(index));
            mechanism.inputs.iter().for_each(|&input| readers[input].push(index));
        }
        let count = |m: &Mechanism| m.inputs.iter().filter(|&&v| producer[v].is_some()).count();
        let missing: Vec<usize> = mechanisms.iter().map(count).collect();
        let ready = (0..mechanisms.len()).rev().filter(|&index| missing[index] == 0).collect();
        Self { producer, readers, missing, ready, order: Vec::new() }
    }

    fn run(&mut self, mechanisms: &[Mechanism]) {
        while let Some(index) = self.ready.pop() {
            self.order.push(index);
            let first = self.ready.len();
            for &output in &mechanisms[index].outputs {
                self.producer[output] = None;
                for &reader in self.readers[output].iter().rev() {
                    self.missing[reader] -= 1;
                    if self.missing[reader] == 0 {
                        self.ready.push(reader);
                    }
                }
            }
            let is_leaf = |&reader: &usize| {
                mechanisms[reader].outputs.iter().all(|&output| self.readers[output].is_empty())
            };
            self.ready[first..].sort_by_key(is_leaf);
        }
    }

    /// The variables of a cycle that a waiting mechanism depends on.
    fn cycle(&self, mechanisms: &[Mechanism], mut index: usize) -> Vec<VariableId> {
        let mut path = indexmap::IndexSet::<VariableId, rustc_hash::FxBuildHasher>::default();
        loop {
            let mut awaited =
                mechanisms[index].inputs.iter().filter_map(|&v| Some((v, self.producer[v]?)));
            let (variable, producer) = awaited.next().expect("a waiting mechanism awaits an input");
            if let (at, false) = path.insert_full(variable) {
                return path.into_iter().skip(at).collect();
            }
            index = producer;
        }
    }

    /// Lets a variable take any value, and has its producer check that value instead.
    fn cut(&mut self, mechanisms: &mut Vec<Mechanism>, variable: VariableId) {
        let Some(index) = self.producer[variable].replace(mechanisms.len()) else { return };
        let checker = &mut mechanisms[index];
        checker.outputs.retain(|&output| output != variable);
        checker.inputs.insert(checker.inputs.partition_point(|&input| input < variable), variable);
        self.readers[variable].push(index);
        self.missing[index] += 1;
        self.ready.push(mechanisms.len());
        self.missing.push(0);
        mechanisms.push(Mechanism { outputs: vec![variable], ..Mechanism::default() });
    }
}
