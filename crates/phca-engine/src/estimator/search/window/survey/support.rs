//! Finding the *suspects*: the variables that some diagnosis near the leader's cost needs to change.
//! The conflicts need only be right about those, which takes far fewer of them.

use super::super::checker::Checker;
use super::super::session::{Key, Session};
use super::Survey;
use crate::estimator::cost::weight_of;
use crate::estimator::search::posterior::{Set, union};
use crate::solver::{HARD, TIE, Work};

impl Survey<'_> {
    pub(super) fn suspect(&mut self, variable: usize) {
        if self.suspects.put(variable) {
            return;
        }
        let values: Vec<_> = self.changes.of(variable).map(|it| self.changes.value(it)).collect();
        for (at, &one) in values.iter().enumerate() {
            for &other in &values[..at] {
                self.evidence.learn(&[other, one].map(|it| (variable, it as u16)), Vec::new());
            }
        }
    }

    pub(super) fn admit(&mut self, set: &[usize]) {
        set.iter().for_each(|&change| self.suspect(self.changes.variable(change)));
    }

    fn is_new(&self, set: &[usize]) -> bool {
        set.iter().any(|&change| !self.suspects[self.changes.variable(change)])
    }

    /// Looks for new suspects by putting up to `depth` changes in the place of one in a diagnosis, or
    /// beside them all. It gives the weight of the diagnoses that had them, over this one's.
    pub(super) fn explore(&mut self, diagnosis: &Set, depth: usize, slack: f64) -> f64 {
        if self.suspects.is_full() || self.explored.insert(diagnosis.clone(), depth) >= Some(depth)
        {
            return 0.0;
        }
        let cost = self.evidence.cost(diagnosis, HARD);
        let without = |out| diagnosis.iter().copied().filter(|&it| Some(it) != out).collect();
        let rests = diagnosis.iter().copied().map(Some).chain([None]).map(without);
        let limit = self.least_cost() + slack;
        rests.map(|rest| self.extend(&rest, depth, (cost, limit))).sum()
    }

    fn extend(&mut self, set: &Set, depth: usize, (base, limit): (f64, f64)) -> f64 {
        let (cost, mut found) = (self.evidence.cost(set, limit), 0.0);
        if cost <= limit && self.is_new(set) {
            self.admit(set);
            found = weight_of(cost - base);
        }
        if depth == 0 {
            return found;
        }
        let (open, spare) = (self.evidence.open(set), limit + TIE - self.evidence.price(set));
        let ways = |&conflict: &usize| self.evidence.ways(conflict);
        let hard: Vec<usize> = open.iter().copied().filter(|it| ways(it).1.is_empty()).collect();
        let mut choices: Vec<usize> = match hard.iter().min_by_key(|it| ways(it).0.len()) {
            Some(shortest) => ways(shortest).0.to_vec(),
            None => open.iter().flat_map(|it| ways(it).0).copied().collect(),
        };
        choices.sort_unstable();
        choices.dedup();
        self.evidence.work.spend(choices.len() as u64);
        for change in choices {
            let is_useful = || {
                (self.is_new(set) || self.is_new(&[change]))
                    && hard.iter().all(|&conflict| self.evidence.resolves(change, conflict))
            };
            if self.evidence.prices[change] <= spare
                && (depth > 1 || is_useful())
                && !self.evidence.work.is_spent()
            {
                found += self.extend(&union(set, &[change]), depth - 1, (base, limit));
            }
        }
        found
    }

    /// Has the solver find the cheapest diagnosis without each of the leader's changes. One that
    /// puts three faults in the place of two is beyond [`Survey::explore`].
    pub(super) fn ask_without_each(&mut self, checker: &mut Option<Checker>, slack: f64) {
        let search = self.search;
        let work = &mut Work::new(search.options.max_work.unwrap_or(search.glance()));
        for change in self.leader().0 {
            if self.suspects.is_full() || search.is_summed() || work.is_spent() {
                return;
            }
            let learned = search.memory.learned.clone().filter(|_| search.faults_tell);
            let mut session = Session::new(search, checker, Key::Faults, learned);
            let value = (self.changes.variable(change), self.changes.value(change) as u16);
            session.exclude_values(std::iter::once(value));
            if let Some(found) = session.proven_best(search.memory.found[0].cost + slack, work) {
                let set = self.changes.set(found.now());
                self.admit(&set);
                self.explore(&set, 1, slack);
            }
        }
    }

    /// Has the solver look for new suspects however far they are from those known, in diagnoses
    /// that cost at most `slack` more than the cheapest. Says whether it proved that none is left.
    pub(super) fn ask_solver(&mut self, checker: &mut Option<Checker>, slack: f64) -> bool {
        let search = self.search;
        let learned = search.memory.learned.clone().filter(|_| search.faults_tell);
        let mut session = Session::new(search, checker, Key::Faults, learned);
        let work = &mut Work::new(search.options.max_work.unwrap_or(2 * search.glance()));
        let mut ceiling = (!search.is_summed()).then(|| search.memory.found[0].cost + slack);
        while !self.suspects.is_full() {
            if ceiling.is_some() {
                session
                    .exclude_values(self.suspects.zeroes().map(|at| (at, self.changes.usual[at])));
            }
            let Some(found) = session.proven_best(ceiling.unwrap_or(HARD), work) else {
                return session.is_proven();
            };
            ceiling = ceiling.or(Some(found.cost + slack));
            let set = self.changes.set(found.now());
            self.admit(&set);
            self.weigh(&set);
            self.explore(&set, 1, slack);
        }
        true
    }
}
