//! Lowers a signal's clauses: its default, noise, bands, hold and costs.

use super::{Lowering, Place, ScopeId};
use crate::language::syntax::{Bands, SignalClauses};
use crate::model::{
    Hold, LEAST_WEIGHT, MAX_COST, Quantity, Sampling, Signal, SignalKind, TypeId, VariableId,
};

impl<'a> Lowering<'a> {
    /// Lowers a signal, once every name in the model is declared.
    pub fn signal(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        clauses: &'a SignalClauses<'a>,
    ) -> Option<Signal> {
        let type_id = self.model.variables[variable].type_id;
        let numeric = self.is_numeric(variable).then(Vec::new);
        let stale = clauses.hold.as_ref().and_then(|hold| hold.1.as_ref());
        let discrete =
            clauses.noise.as_ref().or(stale).or(clauses.initial.as_ref()).map(|term| term.span);
        if let Some(span) =
            discrete.or(clauses.bands.as_ref().map(|it| it.span)).filter(|_| numeric.is_some())
        {
            let hint = "say what it should be with `holds ... ~ normal(center, spread);`";
            return self.fail_with(
                span,
                "a `number` takes no `bands`, `noise`, `else` or `initially`",
                hint,
            );
        }
        let sampling = self.sampling(scope, variable, clauses);
        let kind = match (&clauses.default, &clauses.noise) {
            (Some(default), _) => {
                SignalKind::Command { default: self.value(scope, default, type_id)? }
            }
            (None, Some(noise)) => SignalKind::Reading { noise: self.probability(scope, noise)? },
            _ if numeric.is_some() => SignalKind::Reading { noise: LEAST_WEIGHT },
            (None, None) => SignalKind::Reading { noise: 0.0 },
        };
        self.costs(scope, variable, clauses)?;
        if let Some(initial) = &clauses.initial {
            let value = self.value(scope, initial, type_id)?;
            self.model.initial_readings.push((variable, value));
        }
        let name = self.model.variables[variable].name.clone();
        Some(Signal { name, variable, kind, sampling: sampling?, numeric })
    }

    fn is_numeric(&self, variable: VariableId) -> bool {
        !self.types.contains_key(self.type_name(self.model.variables[variable].type_id))
    }

    fn costs(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        clauses: &'a SignalClauses<'a>,
    ) -> Option<()> {
        let Some((_, first)) = clauses.costs.first() else { return Some(()) };
        let count = self.model.values(variable).len();
        self.spend(8 * count, first.span)?;
        let mut costs = vec![None; count];
        for (value, term) in &clauses.costs {
            let cost = self.number(scope, term)?;
            if !(0.0..=MAX_COST).contains(&cost) {
                return self.fail(term.span, "a cost must be between 0 and a million");
            }
            let Some(value) = value else {
                costs.fill(Some(cost));
                continue;
            };
            let at = self.value(scope, value, self.model.variables[variable].type_id)?;
            if costs[usize::from(at)].replace(cost).is_some() {
                return self.fail(value.span, "this value has a cost already");
            }
        }
        self.model.costs.push((variable, costs.iter().map(|cost| cost.unwrap_or(1.0)).collect()));
        Some(())
    }

    fn sampling(
        &mut self,
        scope: ScopeId,
        variable: VariableId,
        clauses: &'a SignalClauses<'a>,
    ) -> Option<Sampling> {
        let type_id = self.model.variables[variable].type_id;
        let mut sampling = match &clauses.bands {
            Some(bands) => self.bands(scope, type_id, bands)?,
            None => Sampling::default(),
        };
        if let Some(memory) = &clauses.memory {
            sampling.memory = Some(self.memory(scope, memory)?);
        }
        if let Some(formula) = &clauses.source {
            let source = self.source(Place { scope, location: None }, variable, formula)?;
            let is_plain = matches!(source, Quantity::Column(_));
            if sampling.bands.is_empty() && !is_plain && !self.is_numeric(variable) {
                let hint = "add `bands [...]` to turn it into a value, or declare it a `number`";
                return self.fail_with(formula.span, "this formula gives a number", hint);
            }
            sampling.source = Some(source);
        }
        if let Some((length, stale)) = &clauses.hold {
            let mut hold = Hold { steps: None, stale: None };
            if let Some(length) = length {
                hold.steps = Some(self.steps(scope, length)? as u64);
            }
            if let Some(stale) = stale {
                hold.stale = Some(self.value(scope, stale, type_id)?);
            }
            sampling.hold = Some(hold);
        }
        Some(sampling)
    }

    fn bands(&mut self, scope: ScopeId, type_id: TypeId, bands: &'a Bands<'a>) -> Option<Sampling> {
        let values = bands.values.as_ref().map_or(self.model.types[type_id].values.len(), Vec::len);
        let given = bands.thresholds.len();
        if given + 1 != values {
            let message = format!("wrong number of bands: {given} thresholds for {values} values");
            let hint = format!(
                "give {}, one between each value and the next, or name each band with `as [...]`",
                values.saturating_sub(1)
            );
            return self.fail_with(bands.span, message, hint);
        }
        let thresholds = bands.thresholds.iter().map(|threshold| self.number(scope, threshold));
        let mut sampling =
            Sampling { bands: thresholds.collect::<Option<_>>()?, ..Default::default() };
        if !sampling.bands.is_sorted_by(|lower, upper| lower < upper) {
            let hint = "list the type's values and the thresholds from lowest to highest";
            return self.fail_with(bands.span, "the thresholds of `bands` must rise", hint);
        }
        for value in bands.values.iter().flatten() {
            sampling.band_values.push(self.value(scope, value, type_id)?);
        }
        if let Some(hysteresis) = &bands.hysteresis {
            sampling.hysteresis = self.number(scope, hysteresis)?;
            if sampling.hysteresis < 0.0 {
                return self.fail(hysteresis.span, "`hysteresis` cannot be negative");
            }
        }
        Some(sampling)
    }
}
