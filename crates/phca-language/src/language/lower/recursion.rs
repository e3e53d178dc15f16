//! Gives `let`s that depend on one another their least solution, as `let`s that do not.
//!
//! The method is Gaussian elimination. An equation is a sum of terms, each a coefficient times some
//! unknowns. In the least solution nothing is true because it is true, so an unknown's own equation
//! loses the terms that mention it, and then replaces it in the others. Each coefficient that is
//! copied becomes a variable, so a network of small tree width grows by only a small factor.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Lowering;
use super::logic::{all, any, not};
use super::names::FILE;
use super::operand::Operand;
use super::types::BOOL;
use crate::Diagnostic;
use crate::model::{Expr, Holds, Span, VariableId};

/// A variable and the expression that defines it.
pub struct Let {
    pub variable: VariableId,
    pub operand: Operand,
    /// Whether it would be spelled out at each use, were it not in a cycle.
    pub is_shorthand: bool,
}

/// A conjunction, as places in a list: of unknowns, or of [`Equations::known`].
type Product = BTreeSet<usize>;
/// A disjunction of products of known conditions.
type Coefficient = BTreeSet<Product>;
/// By product of unknowns, its coefficient.
type Sum = BTreeMap<Product, Coefficient>;

/// The `let`s of one cycle.
struct Equations<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    unknowns: IndexSet<VariableId, FxBuildHasher>,
    /// Conditions that mention no unknown.
    known: IndexSet<Expr, FxBuildHasher>,
    /// The coefficients that have a variable, which is in `known`. Both ways along a line share one.
    named: FxHashMap<Coefficient, usize>,
    span: Span,
}

impl Lowering<'_> {
    /// Rewrites the cycles among the `let`s that have been defined since the last call.
    pub(super) fn solve_recursion(&mut self) {
        let lets = std::mem::take(&mut self.lets);
        let mut graph = DiGraph::<(), ()>::new();
        let nodes: FxHashMap<_, NodeIndex> =
            lets.iter().map(|own| (own.variable, graph.add_node(()))).collect();
        for own in &lets {
            for input in own.operand.variables().iter().filter_map(|input| nodes.get(input)) {
                graph.add_edge(nodes[&own.variable], *input, ());
            }
        }
        for mut cycle in kosaraju_scc(&graph) {
            if cycle.len() > 1 || graph.contains_edge(cycle[0], cycle[0]) {
                cycle.sort_unstable();
                self.solve_cycle(&cycle.iter().map(|node| &lets[node.index()]).collect::<Vec<_>>());
            }
        }
    }

    fn solve_cycle(&mut self, cycle: &[&Let]) -> Option<()> {
        let mut equations = Equations {
            span: self.model.variables[cycle[0].variable].span,
            lowering: self,
            unknowns: cycle.iter().map(|own| own.variable).collect(),
            known: IndexSet::default(),
            named: FxHashMap::default(),
        };
        let sums: Result<_, _> = cycle.iter().map(|&own| equations.read(own).ok_or(own)).collect();
        let culprit = match sums {
            Ok(sums) => return equations.eliminate(sums),
            Err(culprit) => culprit,
        };
        let span = self.model.variables[culprit.variable].span;
        let message = format!("`{}` is defined by itself, with no least value", self.quote(span));
        let hint = "`let`s in a cycle must be `bool`, and use one another only through `and` and \
                    `or`; to read an earlier value, use `store`";
        if cycle.len() == 1 || cycle.iter().any(|own| own.is_shorthand) {
            return self.fail_with(span, message, hint);
        }
        // They remain equations, any solution of which may hold, as in a latch of two gates.
        self.model.warnings.push(Diagnostic::warning(span, message).hint(hint));
        None
    }

    /// Makes a condition the definition of a `bool` variable that has a part of its own.
    pub(super) fn redefine(&mut self, variable: VariableId, truth: Expr, span: Span) -> Option<()> {
        let condition = Expr::Iff(Box::new([Expr::Is(variable, 1), truth]));
        let body = self.model.parts[self.model.variables[variable].owner?].body;
        self.model.locations[body].holds = vec![Holds { condition, probability: 1.0, span }];
        Some(())
    }
}

impl Equations<'_, '_> {
    /// A `let` as a sum, unless making an unknown true could make it false.
    fn read(&mut self, own: &Let) -> Option<Sum> {
        if self.lowering.model.variables[own.variable].type_id != BOOL {
            return None;
        }
        let truth = self.lowering.has_value(&own.operand, 1, self.span)?;
        self.sum(&truth, true)
    }

    /// The sum that is true when a condition has this truth.
    fn sum(&mut self, condition: &Expr, truth: bool) -> Option<Sum> {
        let term = |unknowns: &[usize], known: &[usize]| {
            let product = |places: &[usize]| places.iter().copied().collect();
            Sum::from([(product(unknowns), Coefficient::from([product(known)]))])
        };
        if !condition.variables().iter().any(|variable| self.unknowns.contains(variable)) {
            return Some(match if truth { condition.clone() } else { not(condition.clone()) } {
                Expr::Constant(true) => term(&[], &[]),
                Expr::Constant(false) => Sum::new(),
                known => term(&[], &[self.known.insert_full(known).0]),
            });
        }
        let (operands, is_product): (Vec<_>, _) = match condition {
            Expr::Is(variable, value) if (*value == 1) == truth => {
                return Some(term(&[self.unknowns.get_index_of(variable)?], &[]));
            }
            Expr::Not(inner) => return self.sum(inner, !truth),
            Expr::And(operands) => (operands.iter().map(|one| (one, truth)).collect(), truth),
            Expr::Or(operands) => (operands.iter().map(|one| (one, truth)).collect(), !truth),
            Expr::Implies(pair) => (vec![(&pair[0], !truth), (&pair[1], truth)], !truth),
            _ => return None,
        };
        let mut total = if is_product { term(&[], &[]) } else { Sum::new() };
        for (operand, truth) in operands {
            let sum = self.sum(operand, truth)?;
            if is_product {
                let earlier = std::mem::take(&mut total);
                self.add_product(&mut total, &earlier, &sum)?;
            } else {
                sum.into_iter().for_each(|(own, more)| total.entry(own).or_default().extend(more));
            }
        }
        Some(total)
    }

    fn add_product(&mut self, total: &mut Sum, left: &Sum, right: &Sum) -> Option<()> {
        for (unknowns, coefficient) in left {
            for (more, factor) in right {
                let product = &self.single(coefficient)? | &self.single(factor)?;
                let bytes = 256 + 48 * (product.len() + unknowns.len() + more.len());
                self.lowering.spend(bytes, self.span)?;
                total.entry(unknowns | more).or_default().insert(product);
            }
        }
        Some(())
    }

    /// A coefficient as one short product, with a new variable if need be.
    fn single(&mut self, coefficient: &Coefficient) -> Option<Product> {
        let shortest = coefficient.first()?;
        if shortest.is_empty() || coefficient.len() == 1 && shortest.len() == 1 {
            return Some(shortest.clone());
        }
        if !self.named.contains_key(coefficient) {
            let first = &self.lowering.model.variables[self.unknowns[0]].name;
            let name = format!("{first}#{}", self.named.len() + 1);
            let variable = self.lowering.add_produced(FILE, name, BOOL, self.span)?;
            self.lowering.redefine(variable, self.spelled(coefficient), self.span)?;
            self.named.insert(coefficient.clone(), self.known.insert_full(Expr::Is(variable, 1)).0);
        }
        Some(Product::from([self.named[coefficient]]))
    }

    fn spelled(&self, coefficient: &Coefficient) -> Expr {
        any(coefficient.iter().map(|product| all(product.iter().map(|&at| self.known[at].clone()))))
    }

    /// Defines each unknown by those that are eliminated after it. The cheapest goes first.
    fn eliminate(&mut self, mut sums: Vec<Sum>) -> Option<()> {
        let inputs = |sum: &Sum| sum.keys().flatten().copied().collect::<BTreeSet<_>>();
        let mut users = vec![BTreeSet::new(); sums.len()];
        for (own, sum) in sums.iter().enumerate() {
            inputs(sum).into_iter().for_each(|input| _ = users[input].insert(own));
        }
        let mut queue: BinaryHeap<_> = (0..sums.len()).map(|own| Reverse((0, own))).collect();
        let mut is_done = vec![false; sums.len()];
        while let Some(Reverse((queued, own))) = queue.pop() {
            let work = sums[own].len() * users[own].len();
            if is_done[own] || work > queued {
                queue.extend((!is_done[own]).then_some(Reverse((work, own))));
                continue;
            }
            is_done[own] = true;
            let mut sum = std::mem::take(&mut sums[own]);
            sum.retain(|unknowns, _| !unknowns.contains(&own));
            for user in std::mem::take(&mut users[own]).into_iter().filter(|&user| user != own) {
                let (with, without): (Sum, Sum) = std::mem::take(&mut sums[user])
                    .into_iter()
                    .partition(|(unknowns, _)| unknowns.contains(&own));
                let rest = with.into_iter().map(|(all, factor)| (&all - &[own].into(), factor));
                let mut sum = sum.clone();
                sum.retain(|unknowns, _| !unknowns.contains(&user));
                sums[user] = without;
                self.add_product(&mut sums[user], &rest.collect(), &sum)?;
                inputs(&sum).into_iter().for_each(|input| _ = users[input].insert(user));
                queue.push(Reverse((0, user)));
            }
            for input in inputs(&sum) {
                users[input].remove(&own);
                queue.push(Reverse((0, input)));
            }
            let terms = sum.iter().map(|(unknowns, coefficient)| {
                let factor = match self.named.get(coefficient) {
                    Some(&at) => self.known[at].clone(),
                    None => self.spelled(coefficient),
                };
                all(unknowns.iter().map(|&at| Expr::Is(self.unknowns[at], 1)).chain([factor]))
            });
            let (truth, variable) = (any(terms), self.unknowns[own]);
            self.lowering.redefine(
                variable,
                truth,
                self.lowering.model.variables[variable].span,
            )?;
        }
        Some(())
    }
}
