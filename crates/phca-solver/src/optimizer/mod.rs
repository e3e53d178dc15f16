//! The cheapest solution by learned conflicts: core-guided search (OLL; Morgado and others, 2014).
//!
//! Each set of wishes that cannot all be granted raises the lower bound, and is replaced by the
//! wish that only one of them fails. Clauses may be added at any time: all that was learned stays.

mod finish;
mod totalizer;

use serde::{Deserialize, Serialize};

use totalizer::Totalizers;

use super::{Answer, HARD, Lit, Problem, Sat, Solution, TIE, Variable, Work};

/// Wishes within this ratio of the heaviest one left are first tried together. A wider ratio
/// lets cores mix weights, and their remainders then multiply.
const STRATUM: f64 = 1.1;
/// Weights that all differ can be split without end, so after this many chips, branching takes over.
const MOST_CHIPS: usize = 40;
/// The conflicts after which a call counts as hard.
const PATIENCE: u64 = 1000;
/// How many narrower calls a hard one is tried as.
const MOST_TRIES: usize = 12;

/// A literal that costs `weight` when it is false.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Wish {
    lit: Lit,
    weight: f64,
    /// The counter and the bound that it keeps to, if it replaced a core.
    limit: Option<(usize, usize)>,
    /// The weight that the counter's next bound is still owed.
    deferred: f64,
}

/// An incremental optimiser.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Optimizer {
    sat: Sat,
    wishes: Vec<Wish>,
    /// Each literal's index in `wishes`, plus one.
    places: Vec<u32>,
    /// Cores whose weight is in the bound, but whose replacement waits until the rest are found.
    waiting: Vec<(Vec<Lit>, f64)>,
    /// The negations of the problem's wishes that the last solution refused.
    refusals: Vec<Lit>,
    totalizers: Totalizers,
    /// No solution is cheaper than this.
    bound: f64,
    /// How much dearer than the bound the last solution was.
    excess: f64,
    /// How many cores have taken only a small share of some wish's weight.
    chips: usize,
    proven: bool,
}

impl Optimizer {
    /// Starts on a problem.
    pub fn new(problem: &Problem) -> Self {
        let mut optimizer = Self {
            sat: Sat::of(problem),
            wishes: Vec::new(),
            places: Vec::new(),
            waiting: Vec::new(),
            refusals: Vec::new(),
            totalizers: Totalizers::default(),
            bound: problem.constant,
            excess: 0.0,
            chips: 0,
            proven: true,
        };
        problem.clauses().for_each(|(clause, cost)| optimizer.prefer(clause, cost));
        optimizer
    }

    /// An empty problem for [`Optimizer::extend`], whose clauses may use all the atoms so far.
    pub fn blank(&self) -> Problem {
        Problem::after(self.sat.atoms())
    }

    /// Adds what has been put in the latest [`Optimizer::blank`].
    pub fn extend(&mut self, more: &Problem) {
        self.sat.load(more);
        self.bound += more.constant;
        more.clauses().for_each(|(clause, cost)| self.prefer(clause, cost));
    }

    /// The solver underneath, which has the hard clauses.
    pub fn sat(&mut self) -> &mut Sat {
        &mut self.sat
    }

    /// Whether the last solution given is proven to be the cheapest.
    pub fn is_proven(&self) -> bool {
        self.proven
    }

    /// The cheapest solution, unless none costs `ceiling` or less. If the work runs out, it gives
    /// nothing or a solution that [`Optimizer::is_proven`] denies. Then see [`Optimizer::hurried`].
    pub fn best(&mut self, ceiling: f64, work: &mut Work) -> Option<Solution> {
        (self.proven, self.excess) = (true, 0.0);
        // Heavy wishes go first: a core that mixed them with light ones would only chip at them.
        let mut threshold =
            self.wishes.iter().map(|wish| wish.weight).fold(0.0, f64::max) / STRATUM;
        while self.bound <= ceiling + TIE {
            if work.is_spent() {
                self.proven = false;
                return None;
            }
            match self.solve(self.assumptions(threshold), work) {
                Answer::Unknown => {}
                Answer::No if self.sat.core().is_empty() => return None,
                Answer::No => self.take_core(),
                Answer::Yes if !self.waiting.is_empty() => self.replace_cores(),
                Answer::Yes => {
                    let solution = self.sat.solution();
                    let refused = self.wishes.iter().filter(|wish| !solution.holds(wish.lit));
                    let heaviest = refused.map(|wish| wish.weight).fold(0.0, f64::max);
                    if heaviest == 0.0 {
                        let given = self.wishes.iter().filter(|wish| wish.limit.is_none());
                        self.refusals = given
                            .map(|wish| !wish.lit)
                            .filter(|&lit| solution.holds(lit))
                            .collect();
                        return Some(solution.clone());
                    }
                    if self.chips > MOST_CHIPS {
                        return self.descend(ceiling, work);
                    }
                    threshold = heaviest / STRATUM;
                }
            }
        }
        None
    }

    /// After [`Optimizer::best`], a solution that is as cheap and makes these literals true.
    /// None is sought if it took branching to find the best.
    pub fn tied(&mut self, literals: &[Lit], work: &mut Work) -> Option<Solution> {
        let assumptions = [&self.assumptions(0.0), literals].concat();
        let found =
            self.proven && self.excess == 0.0 && self.sat.solve(&assumptions, work) == Answer::Yes;
        found.then(|| self.sat.solution().clone())
    }

    /// Rules out every solution that agrees with this one on the variables shown.
    pub fn exclude(&mut self, solution: &Solution, shown: &[Variable]) {
        self.forbid(shown.iter().map(|&variable| solution.statement(variable)));
    }

    /// Rules out every solution in which all these literals are true.
    pub fn forbid(&mut self, statements: impl IntoIterator<Item = Lit>) {
        let open = statements.into_iter().filter(|&lit| !self.sat.is_fixed(lit));
        let mut clause: Vec<Lit> = open.map(|lit| !lit).collect();
        // Most solutions grant a wish that this one refused, so those are the ones to watch.
        clause.sort_by_key(|lit| self.places.get(lit.index()).is_none_or(|&place| place == 0));
        self.sat.require(clause);
    }

    /// After [`Optimizer::best`], a solver whose solutions are just the cheapest ones, if cores alone proved it.
    pub(super) fn into_optima(mut self) -> Option<Sat> {
        self.assumptions(0.0).into_iter().for_each(|lit| self.sat.require([lit]));
        (self.proven && self.excess == 0.0).then_some(self.sat)
    }

    fn prefer(&mut self, clause: &[Lit], cost: f64) {
        if cost == HARD || clause.iter().any(|&lit| self.sat.is_fixed(lit)) {
            return;
        }
        let mut open = clause.iter().filter(|&&lit| !self.sat.is_fixed(!lit));
        match (open.next(), open.next()) {
            (None, _) => self.bound += cost,
            (Some(&only), None) => self.wish(only, cost, None),
            _ => {
                let kept = self.sat.flag();
                self.sat.require(clause.iter().copied().chain([!kept]));
                self.wish(kept, cost, None);
            }
        }
    }

    fn wish(&mut self, lit: Lit, mut weight: f64, limit: Option<(usize, usize)>) {
        self.places.resize(2 * self.sat.atoms(), 0);
        // One of two opposite wishes is always refused, and finding that out would take a core.
        if limit.is_none()
            && let Some(place) = (self.places[(!lit).index()] as usize).checked_sub(1)
            && self.wishes[place].limit.is_none()
        {
            let both = weight.min(self.wishes[place].weight);
            self.wishes[place].weight -= both;
            (self.bound, weight) = (self.bound + both, weight - both);
            if weight == 0.0 {
                return;
            }
        }
        if self.places[lit.index()] == 0 {
            self.wishes.push(Wish { lit, weight: 0.0, limit, deferred: 0.0 });
            self.places[lit.index()] = self.wishes.len() as u32;
            self.sat.suggest(lit);
        }
        let place = self.place(lit);
        self.wishes[place].weight += weight;
        self.wishes[place].deferred += limit.map_or(0.0, |_| weight);
    }

    fn place(&self, lit: Lit) -> usize {
        self.places[lit.index()] as usize - 1
    }

    fn assumptions(&self, threshold: f64) -> Vec<Lit> {
        let live = self.wishes.iter().filter(|wish| wish.weight > 0.0 && wish.weight >= threshold);
        live.map(|wish| wish.lit).collect()
    }

    /// A hard call is first tried with wishes refused that the last solution refused, since one more
    /// clause seldom moves the optimum far: all of them, all but one, then each alone.
    fn solve(&mut self, assumptions: Vec<Lit>, work: &mut Work) -> Answer {
        let answer = work.lend(PATIENCE, |loan| self.sat.solve(&assumptions, loan));
        if answer != Answer::Unknown {
            return answer;
        }
        let last = &self.refusals;
        let but_one = (0..last.len()).map(|at| [&last[..at], &last[at + 1..]].concat());
        let tries =
            [last.clone()].into_iter().chain(but_one).chain(last.iter().map(|&lit| vec![lit]));
        for refusals in tries.filter(|refusals| !refusals.is_empty()).take(MOST_TRIES) {
            let narrowed = [&assumptions[..], &refusals].concat();
            match work.lend(8 * PATIENCE, |loan| self.sat.solve(&narrowed, loan)) {
                Answer::No if refusals.iter().any(|lit| self.sat.core().contains(lit)) => {
                    let lesson: Vec<Lit> = self.sat.core().iter().map(|&lit| !lit).collect();
                    self.sat.require(lesson);
                }
                Answer::Unknown => {}
                answer => return answer,
            }
        }
        self.sat.solve(&assumptions, work)
    }

    fn take_core(&mut self) {
        let core = self.sat.core().to_vec();
        let place = |lit: &Lit| self.places[lit.index()] as usize - 1;
        let least = core.iter().map(|lit| self.wishes[place(lit)].weight).fold(HARD, f64::min);
        self.chips +=
            usize::from(core.iter().any(|lit| self.wishes[place(lit)].weight > 4.0 * least));
        for lit in &core {
            // What rounding leaves of a weight would otherwise need cores of its own.
            let weight = &mut self.wishes[place(lit)].weight;
            *weight = if *weight - least < TIE / 1000.0 { 0.0 } else { *weight - least };
        }
        self.bound += least;
        self.waiting.push((core, least));
    }

    fn replace_cores(&mut self) {
        for (core, weight) in std::mem::take(&mut self.waiting) {
            let refusals: Vec<Lit> = core.iter().map(|&lit| !lit).collect();
            self.sat.require(refusals.iter().copied());
            core.into_iter().for_each(|lit| self.unfold(lit));

            let counter = self.totalizers.count(&refusals);
            self.limit(counter, 1, weight);
        }
    }

    /// Makes the wish that follows one on a counter, now that the first may be refused.
    fn unfold(&mut self, lit: Lit) {
        let place = self.place(lit);
        let owed = std::mem::take(&mut self.wishes[place].deferred);
        if let Some((counter, bound)) = self.wishes[place].limit.filter(|_| owed > 0.0) {
            self.limit(counter, bound + 1, owed);
        }
    }

    fn limit(&mut self, counter: usize, bound: usize, weight: f64) {
        let exceeded = self.totalizers.more_than(counter, bound, &mut self.sat);
        if exceeded != Lit::FALSE {
            self.wish(!exceeded, weight, Some((counter, bound)));
        }
    }
}
