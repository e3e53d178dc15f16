//! The last resort before a row is called unexplained: the solver looks for any move of the last
//! leader that fits it, however many faults that takes at once.

use super::Filter;
use super::population::{Frame, Logs};
use crate::compiler::{UnitId, Window};
use crate::model::LocationId;
use crate::solver::{HARD, Optimizer, Ranking, Work};
use crate::{Plan, Row};

/// The most calls and conflicts that the solver may spend.
const MAX_WORK: u64 = 30_000;

impl Filter {
    pub(super) fn rescue(&mut self) {
        let before = self.population.snapshot();
        match self.try_rescue(&before.logs) {
            Some(prior) => {
                if let Some(stale) =
                    self.past.snapshots.last_mut().filter(|frame| frame.step == prior.step)
                {
                    *stale = prior;
                }
            }
            None => {
                self.population.injected.retain(|(step, _)| *step < before.step);
                self.return_to(&before);
            }
        }
    }

    /// If the row can be made to fit, returns the frame as it stands before that row.
    fn try_rescue(&mut self, hindsight: &Logs) -> Option<Frame> {
        let now = self.step();
        let Self { population, past, .. } = self;
        let (plan, row) = (population.plan().clone(), past.rows.back()?);
        let first = past.snapshots.iter().rfind(|frame| frame.step < now.max(1))?;
        population.spend(population.size() * (1 + now - first.step) as usize).then_some(())?;
        population.restore(first);
        population.lead_by(hindsight);
        if now == 0 {
            population.start_in(&best_marking(&plan, None, row)?);
        }
        for step in first.step..now {
            let taken = past.row_at(now, step);
            past.retake(population, step, now).then_some(())?;
            if step + 1 == now {
                population.lead_freely();
                population.settle();
                let slice = &population.slice;
                let leader =
                    slice.tables.states.joint(UnitId::enumerate(slice.states().iter().copied()));
                population.injected.push((now, best_marking(&plan, Some((&leader, taken)), row)?));
            }
            population.advance(past.row_at(now, step + 1));
        }
        let prior = population.snapshot();
        population.lead_freely();
        population.retake(row).then_some(prior)
    }
}

/// The likeliest marking that fits a row, after a marking and its row or else at step 0.
fn best_marking(
    plan: &Plan,
    before: Option<(&[LocationId], &Row)>,
    row: &Row,
) -> Option<Vec<LocationId>> {
    let states = &plan.encoding().states;
    let origin = before.map(|(marking, _)| states.encode(marking));
    let mut window = Window::new(plan, origin.as_deref().map(|state| (state, 0.0)).as_slice(), 0);
    if let Some((_, taken)) = before {
        window.add_row(taken, 1.0);
        window.add_step();
    }
    window.add_row(row, 1.0);
    let solution = Ranking::by_conflicts(Optimizer::new(&window.problem))
        .best(HARD, &mut Work::new(MAX_WORK))?;
    Some(states.decode(&window.state(window.last(), &solution)))
}
