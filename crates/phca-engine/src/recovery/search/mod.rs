//! The cheapest commands that reach a goal from each of some states, however chance falls.
//!
//! A *sequence* is a list of steps. It works if no run under it meets the danger, each start has a
//! run, and the goal holds in every run at the step after the last, in which nothing is sent.
//! Three searches share the task. `exhaustive` settles small ones. `bounded` finds the cheapest
//! sequence within a horizon, and `relaxed` a bound on all horizons, until the two meet.

mod bounded;
mod exhaustive;
mod relaxed;

use crate::recovery::plant::State;
use crate::recovery::system::{Outcomes, Sent, System};
use crate::solver::Work;
pub use bounded::Bounded;
use exhaustive::{Exhaustive, Orders};
use relaxed::Relaxed;

/// Costs closer than this are equal.
pub const TIE: f64 = 1e-6;
/// The work of the first look at every state.
const GLANCE: u64 = 3000;
/// With more commands than this, a longer look at every state gets nowhere.
const FEW_ORDERS: usize = 24;
/// The most clauses in one run's unrolling.
const MOST_CLAUSES: usize = 4_000_000;
/// A limit of up to this many steps is searched all at once.
const SHORT: usize = 16;
/// From this horizon on, delays are long, and sending the bound's commands at once is tried.
const LONG: usize = 13;
/// If that takes more steps than this, the solver is too slow to improve on it.
const VERY_LONG: usize = 64;
/// Past this horizon the bound is worth tightening, though no sequence has been found.
const PATIENCE: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    pub state: State,
    /// Otherwise it must only be kept out of danger.
    pub needs_goal: bool,
}

/// In which runs the goal must be reached. The danger is met in none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Luck {
    Every,
    /// Those with [`Outcomes::Usual`].
    Usual,
    /// One run from the first start that needs it.
    One,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub system: &'a System,
    pub starts: &'a [Start],
    /// By slot, some values. Every state that is made of them is a start too, and needs the goal.
    pub hull: Option<&'a [Vec<u16>]>,
    pub luck: Luck,
    /// Otherwise any sequence will do.
    pub cheapest: bool,
    pub max_steps: Option<usize>,
    /// A cost that no sequence is below. It is asked for only if the search's own bound falls short.
    pub bound: &'a dyn Fn() -> f64,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// A sequence, and whether it is proven that none is cheaper.
    Found(Vec<Sent>, bool),
    Impossible,
    Unknown,
}

impl Verdict {
    pub fn steps(self) -> Option<Vec<Sent>> {
        if let Self::Found(steps, _) = self { Some(steps) } else { None }
    }
}

impl<'a> Task<'a> {
    pub fn new(system: &'a System, starts: &'a [Start]) -> Self {
        Self {
            system,
            starts,
            hull: None,
            luck: Luck::Every,
            cheapest: true,
            max_steps: None,
            bound: &|| 0.0,
        }
    }

    /// The outcomes under which a start must reach the goal.
    pub fn outcomes(&self) -> Outcomes {
        if self.luck == Luck::Usual { Outcomes::Usual } else { Outcomes::All }
    }

    /// Whether the search over sets of states can take it.
    fn is_listed(&self) -> bool {
        self.hull.is_none() && self.luck != Luck::Usual && self.max_steps.is_none()
    }

    /// As `solve`, after a quick look at every state, which a limit on steps or the luck would
    /// otherwise rule out. Under [`Luck::Usual`] the look keeps only the starts that need no goal
    /// safe in every run, so those must cover the rest.
    pub fn glance_or_solve(self, work: &mut Work) -> Verdict {
        let orders = Orders::of(self.system);
        match work.lend(GLANCE, |loan| Exhaustive::new(self, &orders).run(loan)) {
            Verdict::Found(steps, _) if self.max_steps.is_some_and(|most| steps.len() > most) => {
                self.solve(work)
            }
            Verdict::Unknown => self.solve(work),
            settled => settled,
        }
    }

    pub fn solve(self, work: &mut Work) -> Verdict {
        let is_listed = self.is_listed();
        let orders = Orders::of(self.system);
        let mut exhaustive = is_listed.then(|| Exhaustive::new(self, &orders));
        let mut look =
            |work: &mut Work| exhaustive.as_mut().map_or(Verdict::Unknown, |own| own.run(work));
        let verdict = work.lend(GLANCE, &mut look);
        if verdict != Verdict::Unknown {
            return verdict;
        }
        if !is_listed || orders.len() > FEW_ORDERS {
            return self.deepen(work);
        }
        // Either search may settle at once what the other cannot, so they take turns.
        let is_settled = |verdict: &Verdict| match verdict {
            Verdict::Found(_, optimal) => *optimal || !self.cheapest,
            _ => *verdict == Verdict::Impossible,
        };
        let (first, was_cut) =
            work.lend(work.left() / 32, |loan| (self.deepen(loan), loan.is_spent()));
        if is_settled(&first) {
            return first;
        }
        let looked = work.lend(work.left() / 2, &mut look);
        let last = if was_cut && !is_settled(&looked) { self.deepen(work) } else { looked };
        if last == Verdict::Unknown { first } else { last }
    }

    /// Searches longer and longer horizons.
    pub fn deepen(self, work: &mut Work) -> Verdict {
        let (system, mut bounded) = (self.system, Bounded::new(self));
        if let Ok(Some(steps)) = bounded.cheapest(0, f64::INFINITY, work) {
            return Verdict::Found(steps, true);
        }
        if let Some(most) = self.max_steps.filter(|&most| most <= SHORT) {
            return match bounded.cheapest(most, f64::INFINITY, work) {
                Ok(Some(steps)) => {
                    let optimal = bounded.is_proven;
                    self.shortest(&mut bounded, steps, (0, optimal), work)
                }
                Ok(None) => Verdict::Impossible,
                Err(_) => Verdict::Unknown,
            };
        }
        let mut relaxed = Relaxed::new(self, work);
        let changes = system.edges.iter().zip(&system.now).filter(|(edges, _)| !edges.is_empty());
        let changes: usize = changes.map(|(_, variable)| variable.values().len()).sum();
        let longest = (2 * changes + 4).min(MOST_CLAUSES / (system.problem.size() + 1));
        let longest = longest.min(self.max_steps.unwrap_or(longest));
        // No sequence of `floor` steps or fewer is as cheap as the best.
        let (mut best, mut cost, mut floor, mut horizon) = (None::<Vec<Sent>>, f64::INFINITY, 0, 0);
        let mut given = None;
        while relaxed.bound < cost - TIE && !work.is_spent() {
            let last = horizon;
            horizon = (horizon + (horizon / 2).max(1)).min(longest);
            if horizon <= last || best.as_ref().is_some_and(|best| last > 2 * best.len() + 4) {
                break;
            }
            if best.is_none() && last < LONG && horizon >= LONG && self.is_listed() {
                let (orders, pending) = (Orders::of(system), relaxed.orders.clone());
                let walk = |loan: &mut Work| Exhaustive::new(self, &orders).eager(pending, loan);
                if let Some(steps) =
                    work.lend(work.left() / 2, walk).filter(|own| own.len() > VERY_LONG)
                {
                    let least = system.cost(&steps) - TIE;
                    return Verdict::Found(
                        steps,
                        relaxed.bound >= least || (self.bound)() >= least,
                    );
                }
            }
            if let Ok(Some(steps)) = bounded.cheapest(horizon, cost - TIE, work) {
                if !self.cheapest {
                    return Verdict::Found(steps, false);
                }
                (cost, floor, best) = (system.cost(&steps), last, Some(steps));
            }
            if best.is_some() && relaxed.bound < cost - TIE {
                relaxed.bound = relaxed.bound.max(*given.get_or_insert_with(self.bound));
            }
            if relaxed.bound < cost - TIE && (best.is_some() || horizon >= PATIENCE) {
                work.lend(work.left() / 3, |loan| relaxed.tighten(bounded.starts(), cost, loan));
            }
        }
        let Some(best) = best else {
            return if relaxed.bound.is_infinite() {
                Verdict::Impossible
            } else {
                Verdict::Unknown
            };
        };
        self.shortest(&mut bounded, best, (floor, relaxed.bound >= cost - TIE), work)
    }

    /// The shortest sequence that is as cheap as `best`, given that none has `floor` steps or fewer.
    fn shortest(
        self,
        bounded: &mut Bounded,
        mut best: Vec<Sent>,
        (mut floor, mut optimal): (usize, bool),
        work: &mut Work,
    ) -> Verdict {
        if !self.cheapest {
            return Verdict::Found(best, false);
        }
        let cost = self.system.cost(&best);
        while floor + 1 < best.len() {
            let middle = (floor + best.len()) / 2;
            match bounded.cheapest(middle, cost + TIE, work) {
                Ok(Some(steps)) => best = steps,
                Ok(None) => floor = middle,
                Err(_) => (floor, optimal) = (best.len(), false),
            }
        }
        Verdict::Found(bounded.pruned(best, optimal, work), optimal)
    }
}
