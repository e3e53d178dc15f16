//! What the rows say of a state, and the conflicts that have been learned by asking.
//!
//! A conflict's elements are changes and *lapses*. A lapse is one soft constraint that fails, or one
//! noisy reading that is wrong, in one row. A state costs the prices of its changes, and of the
//! cheapest lapses that make every row fit.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rand::SeedableRng;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::super::WindowSearch;
use super::super::checker::Checker;
use super::hitting::{Conflict, Element, hitting_sets};
use crate::estimator::cost::cost_of;
use crate::estimator::search::posterior::{Changes, Mixture, Set};
use crate::model::{SignalKind, Value};
use crate::solver::{HARD, Lit, Sat, TIE, Work};

/// Under `likelihood`, prices only guide. About six soft constraints could have failed in the place
/// of any one, and their weights add up, so this much comes off its price.
const ALTERNATIVES: f64 = 1.8;

pub struct Evidence<'a> {
    pub changes: Changes,
    /// By element. The changes come first.
    pub prices: Vec<f64>,
    pub conflicts: Vec<Conflict>,
    pub work: Work,
    search: &'a WindowSearch,
    /// None if the model has soft constraints or numbers, with which no row fits at no cost.
    checker: Option<Checker>,
    /// One step's constraints, and the soft ones' switches with their prices. Built on first use.
    relaxed: Option<(Sat, Vec<(Lit, f64)>)>,
    /// Each lapse's row, and the statement that it denies.
    lapses: IndexSet<(usize, Lit), FxBuildHasher>,
    /// By change, the conflicts that it is a way out of.
    escapes: Vec<FixedBitSet>,
    /// The cheapest lapses that resolve some conflicts of one row.
    repairs: FxHashMap<Vec<usize>, Set>,
    costs: FxHashMap<Set, f64>,
}

impl<'a> Evidence<'a> {
    pub fn new(search: &'a WindowSearch, checker: &Option<Checker>, work: Work) -> Self {
        let (plan, entries) = (&search.plan, &search.memory.entries);
        let (variables, template) = (&plan.encoding().states.variables, &plan.encoding().row);
        // What a mode's soft constraints cost even while they hold is part of its price.
        let mut costs: Vec<Vec<f64>> = variables.iter().map(|own| own.start.clone()).collect();
        let steps = entries.iter().map(|entry| entry.times as f64).sum::<f64>();
        let mut has_checker = !plan.model().signals.iter().any(|signal| signal.is_numeric());
        let mut standing = FxHashMap::<Lit, f64>::default();
        for (clause, cost) in template.problem.clauses().filter(|(_, cost)| cost.is_finite()) {
            has_checker = false;
            is_standing(search, clause).then(|| *standing.entry(!clause[0]).or_default() += cost);
        }
        for (own, now) in costs.iter_mut().zip(&template.now).filter(|_| !standing.is_empty()) {
            for (value, cost) in own.iter_mut().enumerate() {
                let truths = now.values().map(|other| now.is(other).when(other == value));
                let truths = truths.take(if now.values().len() == 2 { 1 } else { usize::MAX });
                *cost += steps * truths.filter_map(|lit| standing.get(&lit)).sum::<f64>();
            }
        }
        let least = |own: &Vec<f64>| own.iter().copied().fold(HARD, f64::min);
        let usual = |own: &Vec<f64>| own.iter().position(|&cost| cost == least(own)).unwrap_or(0);
        let changes = Changes::new(plan, costs.iter().map(|own| usual(own) as u16).collect());
        let prices = costs.iter().flat_map(|own| own.iter().map(|cost| cost - least(own)));
        let checker = has_checker.then(|| {
            let mut checker = checker.clone().unwrap_or_else(|| Checker::new(plan));
            checker.load(plan, entries);
            checker
        });
        let (conflicts, relaxed, lapses, repairs, known) = Default::default();
        Self {
            escapes: vec![FixedBitSet::new(); changes.count()],
            prices: prices.collect(),
            costs: known,
            changes,
            conflicts,
            work,
            search,
            checker,
            relaxed,
            lapses,
            repairs,
        }
    }

    pub fn price(&self, set: &[usize]) -> f64 {
        set.iter().map(|&at| self.prices[at]).sum()
    }

    pub fn lapse_elements(&self) -> impl Iterator<Item = Element> {
        (self.changes.count()..self.prices.len()).map(|id| self.lapse_element(id))
    }

    fn lapse_element(&self, id: usize) -> Element {
        Element { id, price: self.prices[id], is_summed: false }
    }

    /// A conflict's ways that are changes, and those that are lapses.
    pub fn ways(&self, conflict: usize) -> (&[usize], &[usize]) {
        let ways = &self.conflicts[conflict].ways;
        ways.split_at(ways.partition_point(|&at| at < self.changes.count()))
    }

    pub fn resolves(&self, change: usize, conflict: usize) -> bool {
        self.escapes[change].contains(conflict)
    }

    /// The known conflicts that a set has the causes of, and no way out of.
    pub fn open(&mut self, set: &[usize]) -> Vec<usize> {
        let mut open = FixedBitSet::with_capacity(self.conflicts.len());
        open.insert_range(..);
        set.iter().for_each(|&at| open.difference_with(&self.escapes[at]));
        self.work.spend(20 + open.count_ones(..) as u64);
        let applies = |&at: &usize| self.conflicts[at].causes.iter().all(|it| set.contains(it));
        open.ones().filter(applies).collect()
    }

    /// What a set of changes costs above the usual state's start. Past `ceiling`, it may give less.
    /// The conflicts that it learns on the way show at least as much.
    pub fn cost(&mut self, set: &Set, ceiling: f64) -> f64 {
        if let Some(&cost) = self.costs.get(set) {
            return cost;
        }
        let (plan, entries) = (&self.search.plan, &self.search.memory.entries);
        let (mut cost, mut by_row) = (self.price(set), vec![Vec::new(); entries.len()]);
        for conflict in self.open(set) {
            let Some(lapse) = self.ways(conflict).1.first() else { return HARD };
            by_row[self.lapses[lapse - self.changes.count()].0].push(conflict);
        }
        let mut repairs: Vec<Set> = by_row.iter().map(|open| self.repair(open)).collect();
        cost += repairs.iter().map(|lapses| self.price(lapses)).sum::<f64>();
        let state = self.changes.state(set);
        let mut doubted: Vec<usize> = (0..entries.len()).collect();
        doubted.retain(|&row| self.checker.is_none() || !by_row[row].is_empty());
        while cost <= ceiling + TIE && cost < HARD {
            if let Some(row) = doubted.pop() {
                if self.refute(&state, row, &repairs[row]) {
                    by_row[row].push(self.conflicts.len() - 1);
                    if self.ways(self.conflicts.len() - 1).1.is_empty() || self.work.is_spent() {
                        return HARD;
                    }
                    let lapses = self.repair(&by_row[row]);
                    cost += self.price(&lapses) - self.price(&repairs[row]);
                    repairs[row] = lapses;
                    doubted.push(row);
                }
                continue;
            }
            let refuted = self.checker.as_mut().and_then(|checker| {
                let (calls, size) = (checker.calls, plan.encoding().row.problem.size() as u64);
                let found =
                    checker.refute_afresh(plan, &state, entries, |row| by_row[row].is_empty());
                let found = found.cloned();
                self.work.spend((checker.calls - calls) * size + size / 2 + 200);
                found
            });
            match refuted {
                Some(found) if self.search.is_hard => {
                    self.learn(&found.values, Vec::new());
                    cost = HARD;
                }
                Some(found) => doubted.push(found.row),
                None => {
                    self.costs.insert(set.clone(), cost);
                    break;
                }
            }
        }
        cost
    }

    /// The variables under the last row, in a state that fits.
    pub fn values(&mut self, set: &Set) -> Vec<Value> {
        let (state, row) = (self.changes.state(set), self.search.memory.entries.len() - 1);
        let mut open = self.open(set);
        open.retain(|&at| {
            let lapse = self.ways(at).1.first();
            lapse.is_some_and(|lapse| self.lapses[lapse - self.changes.count()].0 == row)
        });
        let lapses = self.repair(&open);
        let fits = !self.refute(&state, row, &lapses);
        let solution = self.relaxed.as_ref().map(|(sat, _)| sat.solution()).filter(|_| fits);
        let variables = self.search.plan.encoding().row.values.iter();
        variables.map(|&variable| solution.map_or(0, |it| it.value(variable) as Value)).collect()
    }

    /// The cheapest lapses that resolve some conflicts, each of which has one.
    fn repair(&mut self, open: &[usize]) -> Set {
        if open.is_empty() {
            return Set::new();
        } else if let Some(known) = self.repairs.get(open) {
            return known.clone();
        }
        let own = |&at: &usize| Conflict { ways: self.ways(at).1.to_vec(), ..Conflict::default() };
        let conflicts: Vec<Conflict> = open.iter().map(own).collect();
        let mut ids: Vec<usize> = conflicts.iter().flat_map(|it| &it.ways).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        let elements: Vec<_> = ids.iter().map(|&id| self.lapse_element(id)).collect();
        let (mut mixture, random) = (Mixture::default(), &mut SeedableRng::seed_from_u64(0));
        self.work.spend(1000);
        let found =
            hitting_sets(&mut mixture, &elements, conflicts.iter(), (1e300, 0.0), &mut self.work);
        // Without work, all of them will do.
        let lapses =
            found.map_or(ids.into(), |it| mixture.draw(it.node, 1.0, random).remove(0).set);
        self.repairs.entry(open.to_vec()).or_insert(lapses).clone()
    }

    /// Learns a conflict, unless a row fits a state with no other lapses than these.
    fn refute(&mut self, state: &[u16], row: usize, lapses: &[usize]) -> bool {
        let (search, first) = (self.search, self.changes.count());
        let (model, template) = (search.plan.model(), &search.plan.encoding().row);
        let (sat, switches) = self.relaxed.get_or_insert_with(|| relax(search));
        let (entry, mut wishes) = (&search.memory.entries[row], switches.clone());
        for (id, signal) in model.signals.iter().enumerate() {
            let variable = template.values[signal.variable];
            if let SignalKind::Command { default } = signal.kind {
                wishes.push((variable.is(entry.row.get(id).unwrap_or(default).into()), HARD));
                continue;
            }
            let weight = |value: usize| model.cell_weight(&entry.row, id, value as Value);
            let most = variable.values().map(weight).fold(0.0, f64::max);
            let others = variable.values().filter(|&value| weight(value) < most);
            let power = search.plan.encoding().power(model, id);
            wishes.extend(
                others.map(|value| (!variable.is(value), power * cost_of(weight(value) / most))),
            );
        }
        wishes.retain(|&(lit, _)| lapses.iter().all(|at| self.lapses[at - first].1 != lit));
        let statement = |(at, &value): (usize, &u16)| template.now[at].is(value.into());
        let assumed =
            wishes.iter().map(|wish| wish.0).chain(state.iter().enumerate().map(statement));
        self.work.spend(template.problem.size() as u64 + 200);
        if sat.allows(&assumed.collect::<Vec<_>>()) {
            return false;
        }
        let mut blamed = vec![false; 2 * sat.atoms()];
        sat.core().iter().for_each(|lit| blamed[lit.index()] = true);
        let mut ways = Vec::new();
        for (lit, price) in wishes.into_iter().filter(|(lit, it)| blamed[lit.index()] && *it < HARD)
        {
            let (at, is_new) = self.lapses.insert_full((row, lit));
            self.prices.extend(is_new.then_some(price * entry.times as f64));
            ways.push(first + at);
        }
        let values = state.iter().enumerate().filter(|&it| blamed[statement(it).index()]);
        self.learn(&values.map(|(at, &value)| (at, value)).collect::<Vec<_>>(), ways);
        true
    }

    /// Notes that some variables can have these values only with one of some lapses.
    pub fn learn(&mut self, values: &[(usize, u16)], mut ways: Vec<usize>) {
        let mut causes = Set::new();
        for &(variable, value) in values {
            if value != self.changes.usual[variable] {
                causes.push(self.changes.number(variable, value.into()));
                continue;
            }
            for change in self.changes.of(variable) {
                self.escapes[change].grow_and_insert(self.conflicts.len());
                ways.push(change);
            }
        }
        ways.sort_unstable();
        self.conflicts.push(Conflict { causes, ways });
    }
}

/// Whether a clause is one statement about the state. The state's variables come first.
fn is_standing(search: &WindowSearch, clause: &[Lit]) -> bool {
    let template = &search.plan.encoding().row;
    let last = template.now.iter().rev().find_map(|&now| template.problem.index_of(now));
    matches!(*clause, [only] if Some(template.problem.owner(only)) <= last)
}

fn relax(search: &WindowSearch) -> (Sat, Vec<(Lit, f64)>) {
    let problem = &search.plan.encoding().row.problem;
    let (mut sat, mut switches) = (Sat::of(problem), Vec::new());
    for (clause, cost) in problem.clauses().filter(|it| it.1 < HARD && !is_standing(search, it.0)) {
        let switch = sat.flag();
        sat.require(clause.iter().copied().chain([!switch]));
        let rebate = if search.is_summed() { ALTERNATIVES.min(cost / 2.0) } else { 0.0 };
        switches.push((switch, cost - rebate));
    }
    (sat, switches)
}
