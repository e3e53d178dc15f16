//! Steps as they are sent, and the readings to expect after them.

use super::Advisor;
use crate::model::{SignalId, SignalKind, Value};
use crate::recovery::origin::Event;
use crate::recovery::system::{Outcomes, Sent, System};
use crate::recovery::{Values, probe};
use crate::solver::{Problem, Sat};

/// Past this many clauses, only the readings that bear on the goal are predicted.
const MOST_CLAUSES: usize = 2_000_000;

impl Advisor<'_> {
    /// The steps, with each command that is held only for a time sent again before it lapses.
    pub fn renewed(&self, events: &[Event], steps: &[Sent]) -> Vec<Sent> {
        let (plant, mut steps) = (self.plant, steps.to_vec());
        for (&signal, slot) in plant.held.iter().zip(plant.states.variables.len()..) {
            let Some(hold) = plant.model.signals[signal].sampling.hold else { continue };
            let Some(length) = hold.steps else { continue };
            let sent = |own: &Sent| own.iter().find(|order| order.0 == signal).map(|order| order.1);
            let earlier = events.iter().rev().find_map(|event| sent(&event.sent));
            let (mut value, mut age) = (earlier.unwrap_or(self.origin.worlds[0].0[slot]), length);
            for own in &mut steps {
                let lapses =
                    age >= length && value != hold.stale.unwrap_or(plant.default_of(signal));
                match sent(own) {
                    Some(new) => (value, age) = (new, 1),
                    None if lapses => {
                        own.push((signal, value));
                        age = 1;
                    }
                    None => age += 1,
                }
            }
        }
        steps
    }

    /// For each step, the readings that can then have only one value, which is not the last one
    /// that was certain. Readings are taken to be true, and the goal to be reached if `reaches`.
    pub fn expected(&self, events: &[Event], steps: &[Sent], reaches: bool) -> Vec<Values> {
        let (plant, origin, model) = (self.plant, self.origin, self.plant.model);
        let (mut cone, stages) = (plant.connected.clone(), events.len() + steps.len() + 1);
        let mut system = System::new(plant, &cone, self.goal, self.danger);
        if system.problem.size() * stages > MOST_CLAUSES {
            cone = plant.cone([self.goal, self.danger], &[]);
            system = System::new(plant, &cone, self.goal, self.danger);
        }
        let (readings, mut problem) = (plant.readings(&cone), Problem::default());
        let worlds: Vec<_> = origin.worlds.iter().map(|world| system.project(&world.0)).collect();
        let hull = origin.truncated.then(|| system.project(&origin.hull));
        let (_, mut state) = system.add_starts(
            &mut problem,
            &worlds.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            hull.as_deref(),
        );
        let variable = |id: SignalId| system.values[model.signals[id].variable];
        let mut statements = Vec::new();
        let planned = steps
            .iter()
            .cloned()
            .chain([Sent::new()])
            .map(|sent| Event { sent, ..Event::default() });
        for (at, event) in events.iter().cloned().chain(planned).enumerate() {
            let outcomes = if event.is_weighed { Outcomes::All } else { Outcomes::Quiet };
            let stage = system.add(&mut problem, &state, &system.fixed(&event.sent), outcomes);
            let is_true = |id: SignalId| {
                !event.is_weighed || model.signals[id].kind == SignalKind::Reading { noise: 0.0 }
            };
            for &(id, value) in
                event.read.iter().filter(|read| readings.contains(&read.0) && is_true(read.0))
            {
                let (own, read) = (variable(id), model.signals[id].variable);
                let alike = own.values().filter(|&it| !plant.tells_apart(read, value, it as Value));
                problem.require(alike.map(|it| stage.lit(own.is(it))));
            }
            for &id in &readings {
                let values = variable(id).values();
                statements.push(values.map(|value| stage.lit(variable(id).is(value))).collect());
            }
            if reaches && at + 1 == stages {
                problem.require([stage.lit(system.goal)]);
            }
            state = stage.next;
        }
        let found = probe::possible(&mut Sat::of(&problem), &[], statements, &mut self.work());
        let Some(mut found) = found.map(Vec::into_iter) else {
            return vec![Values::new(); steps.len()];
        };
        let cases = |id: SignalId| plant.cases.get(&model.signals[id].variable);
        let is_new = |id: SignalId, last: Value, value: Value| {
            last != value && model.value_text(id, last) != model.value_text(id, value)
        };
        let mut known = vec![None; readings.len()];
        let mut news: Vec<Vec<(SignalId, Value)>> = vec![Vec::new(); stages];
        for (at, news) in news.iter_mut().enumerate() {
            for (&id, known) in readings.iter().zip(&mut known) {
                let values = found.next().unwrap_or_default();
                // What changes before the first step has acted is told with what follows it.
                if let [only] = values[..]
                    && (at != events.len() || events.is_empty())
                    && known.replace(only).is_none_or(|last| is_new(id, last, only))
                    && cases(id).is_none_or(|cases| cases.has_range(only))
                {
                    news.push((id, only));
                }
            }
        }
        news[events.len() + 1..].iter().map(|cells| self.plant.named(cells)).collect()
    }
}
