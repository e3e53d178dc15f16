//! Lowers `holds x ~ {low: 0.7, high: 0.3}` for a discrete variable, to soft constraints.
//!
//! Each value with a share q gets `holds x == value @ q / (1 + q)`. Under `likelihood` those
//! multiply to a weight in proportion to q, which the part's own normalising turns into q.

use super::locations::ROUNDING;
use super::logic::{all, not};
use super::{Lowering, Place};
use crate::language::syntax::{Term, TermKind};
use crate::model::{Expr, Holds, Scoring, Value, VariableId};

/// How far from 1 the shares of a whole table may sum, as when thirds are written `0.33`.
const SLACK: f64 = 0.02;

impl<'a> Lowering<'a> {
    pub(super) fn define_table(
        &mut self,
        place: Place,
        [subject, table]: &'a [Term<'a>; 2],
    ) -> Option<()> {
        let (variable, part) = (self.variable(place, subject)?, self.scopes[place.scope].part);
        if self.model.scoring != Scoring::Likelihood {
            return self.fail(table.span, "a table of probabilities needs `likelihood` scoring");
        }
        let Some(location) =
            place.location.filter(|_| self.model.variables[variable].owner == part)
        else {
            let message =
                format!("only the owner of `{}` may give it a table", self.quote(subject.span));
            return self.fail_with(
                subject.span,
                message,
                "that is the part with it as an `out` port",
            );
        };
        let mut holds = Vec::new();
        self.table(place, variable, table, &mut Vec::new(), &mut holds)?;
        self.model.locations[location].holds.append(&mut holds);
        Some(())
    }

    /// Adds the constraints of a table that applies where all of `tests` are true.
    fn table(
        &mut self,
        place: Place,
        variable: VariableId,
        term: &'a Term<'a>,
        tests: &mut Vec<Expr>,
        holds: &mut Vec<Holds>,
    ) -> Option<()> {
        if let TermKind::If(terms) = &term.kind {
            let test = self.condition(place, &terms[0])?;
            if test
                .variables()
                .iter()
                .any(|&it| self.model.variables[it].owner == self.model.variables[variable].owner)
            {
                let message = "a table cannot be chosen by a variable of its own part";
                return self.fail_with(
                    terms[0].span,
                    message,
                    "give that variable a part of its own",
                );
            }
            for (test, side) in [(test.clone(), &terms[1]), (not(test), &terms[2])] {
                tests.push(test);
                self.table(place, variable, side, tests, holds)?;
                tests.pop();
            }
            return Some(());
        }
        for (value, share) in self.shares(place, variable, term)?.into_iter().enumerate() {
            let is = all(tests.iter().cloned().chain([Expr::Is(variable, value as Value)]));
            self.spend(size_of::<Holds>() + super::logic::bytes(&is), term.span)?;
            let (condition, probability) =
                if share == 0.0 { (not(is), 1.0) } else { (is, share / (1.0 + share)) };
            holds.push(Holds { condition, probability, span: term.span });
        }
        Some(())
    }

    /// By value. Those that are left out share what is left over.
    fn shares(
        &mut self,
        place: Place,
        variable: VariableId,
        term: &'a Term<'a>,
    ) -> Option<Vec<f64>> {
        let TermKind::Table(entries) = &term.kind else {
            let hint = "write it as `{low: 0.7, high: 0.3}`; only a `number` has a density";
            return self.fail_with(term.span, "expected a table of probabilities", hint);
        };
        let mut shares = vec![None; self.model.values(variable).len()];
        for [value, share] in entries {
            let at = self.value(place.scope, value, self.model.variables[variable].type_id)?;
            let is_zero = self.quantity(place.scope, share)?.is_zero();
            let share = if is_zero { 0.0 } else { self.probability(place.scope, share)? };
            if shares[usize::from(at)].replace(share).is_some() {
                return self.fail(value.span, "this value has a probability already");
            }
        }
        let (total, left_out) =
            (shares.iter().flatten().sum::<f64>(), shares.len() - entries.len());
        // The shares of a table that is being fitted move one at a time.
        let is_fitted = self.quote(term.span).contains("fit(");
        let is_whole = (total - 1.0).abs() <= SLACK || is_fitted && total > 0.0;
        if if left_out == 0 { !is_whole } else { total > 1.0 + ROUNDING } {
            let total = (total * 1e9).round() / 1e9;
            return self.fail(term.span, format!("the probabilities of this table sum to {total}"));
        }
        let rest = if 1.0 - total > ROUNDING { (1.0 - total) / left_out as f64 } else { 0.0 };
        Some(shares.into_iter().map(|share| share.unwrap_or(rest)).collect())
    }
}
