//! Cuts conditions that read many variables into gates, each of which reads a few.
//!
//! A gate is a new boolean variable that equals a condition. Equal conditions share one gate, so a
//! `let` that many parts read crosses the tree as one wire.

use rustc_hash::FxHashMap;

use super::Factor;
use super::limits::GATE_INPUTS;
use crate::model::{Expr, LocationId, VariableId};

pub(super) struct Gates<'a> {
    /// By variable of the model, whether the row gives it.
    given: &'a [bool],
    ungated: usize,
    known: FxHashMap<Expr, VariableId>,
    /// How many variables there are, gates included.
    pub variables: usize,
    /// The gates made since this was last drained, each after those that it reads.
    pub made: Vec<Factor>,
}

/// What belongs to the reader of a condition, and so cannot go into a gate.
pub(super) struct Own<'a> {
    pub variables: &'a [VariableId],
    pub locations: &'a dyn Fn(LocationId) -> bool,
}

const NOTHING: Own = Own { variables: &[], locations: &|_| false };

impl<'a> Gates<'a> {
    pub fn new(given: &'a [bool], ungated: usize) -> Self {
        Self {
            given,
            ungated,
            known: FxHashMap::default(),
            variables: given.len(),
            made: Vec::new(),
        }
    }

    /// Whether a reader of all these conditions has too many inputs.
    pub fn is_wide<'e>(&self, conditions: impl Iterator<Item = &'e Expr>, own: &Own) -> bool {
        self.inputs(conditions, own) > self.ungated
    }

    /// An equal condition, in which each piece that reads several inputs and nothing else is a gate.
    pub fn cut(&mut self, condition: &Expr, own: &Own) -> Expr {
        if self.inputs([condition].into_iter(), own) < 2 {
            return condition.clone();
        }
        match condition {
            Expr::Not(inner) => Expr::Not(self.cut(inner, own).into()),
            _ if !mentions(condition, own) => Expr::Is(self.gate(condition), 1),
            _ => self.cut_operands(condition, own),
        }
    }

    /// The variable that equals a condition.
    pub fn gate(&mut self, condition: &Expr) -> VariableId {
        if let Some(&known) = self.known.get(condition) {
            return known;
        }
        let definition = self.cut_operands(condition, &NOTHING);
        let output = self.variables;
        self.variables += 1;
        self.known.insert(condition.clone(), output);
        self.made.push(Factor::Gate { output, condition: definition });
        output
    }

    fn cut_operands(&mut self, condition: &Expr, own: &Own) -> Expr {
        let mut pair = |pair: &[Expr; 2]| Box::new(pair.each_ref().map(|side| self.cut(side, own)));
        match condition {
            Expr::Not(inner) => Expr::Not(self.cut(inner, own).into()),
            Expr::Implies(sides) => Expr::Implies(pair(sides)),
            Expr::Iff(sides) => Expr::Iff(pair(sides)),
            Expr::And(all) => self.cut_list(all, Expr::And, own),
            Expr::Or(any) => self.cut_list(any, Expr::Or, own),
            _ => condition.clone(),
        }
    }

    /// A long list becomes a balanced tree of gates.
    fn cut_list(&mut self, operands: &[Expr], join: fn(Vec<Expr>) -> Expr, own: &Own) -> Expr {
        let (mut kept, foreign): (Vec<_>, Vec<_>) = operands.iter().cloned().partition(|operand| {
            mentions(operand, own) || self.inputs([operand].into_iter(), own) == 0
        });
        let whole = kept.iter().any(|operand| mentions(operand, own));
        let size = match foreign.len() {
            count if whole => count.max(1),
            count if count <= GATE_INPUTS => 1,
            count => count.div_ceil(2),
        };
        let grouped = |group: &[Expr]| match group {
            [only] => only.clone(),
            _ => join(group.into()),
        };
        kept.extend(foreign.chunks(size).map(grouped));
        join(kept.iter().map(|operand| self.cut(operand, own)).collect())
    }

    /// How many hidden variables and other parts' locations these conditions read. A list of
    /// locations counts once if they are numbered in a row, as a timer's are.
    fn inputs<'e>(&self, conditions: impl Iterator<Item = &'e Expr>, own: &Own) -> usize {
        let (mut variables, mut locations) = (Vec::new(), Vec::new());
        for condition in conditions {
            variables.extend(condition.variables());
            locations.extend(condition.locations());
        }
        variables.retain(|v| self.given.get(*v) != Some(&true) && !own.variables.contains(v));
        locations.retain(|&location| !(own.locations)(location));
        variables.sort_unstable();
        variables.dedup();
        locations.sort_unstable();
        variables.len() + locations.chunk_by(|a, b| b - a <= 1).count()
    }
}

fn mentions(condition: &Expr, own: &Own) -> bool {
    condition.variables().iter().any(|variable| own.variables.contains(variable))
        || condition.locations().into_iter().any(own.locations)
}
