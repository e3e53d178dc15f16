//! Finds soft constraints that are written as if they were one table of probabilities.

use indexmap::IndexMap;

use crate::analysis::wording::{probability, source_text};
use crate::model::{Expr, Holds, Span, Value, VariableId};
use crate::{Diagnostic, Model, Scoring};

pub fn find(model: &Model) -> Vec<Diagnostic> {
    let mut found = IndexMap::<Span, Diagnostic>::new();
    for location in model.locations.iter().filter(|_| model.scoring == Scoring::Likelihood) {
        let mut shares = IndexMap::<VariableId, Vec<(Value, &Holds)>>::new();
        for holds in location.holds.iter().filter(|holds| holds.probability < 1.0) {
            if let Expr::Is(variable, value) = holds.condition
                && source_text(model, holds.span).starts_with("holds")
            {
                shares.entry(variable).or_default().push((value, holds));
            }
        }
        for (variable, all) in shares {
            let total: f64 = all.iter().map(|(_, holds)| holds.probability).sum();
            if all.iter().any(|(value, _)| *value != all[0].0) && total <= 1.0 + 1e-9 {
                found.entry(all[0].1.span).or_insert_with(|| warning(model, variable, &all));
            }
        }
    }
    found.into_values().collect()
}

fn warning(model: &Model, variable: VariableId, all: &[(Value, &Holds)]) -> Diagnostic {
    let text = source_text(model, all[0].1.span);
    let name = text.split([' ', '=']).nth(1).unwrap_or_default();
    let entry = |(value, holds): &(Value, &Holds)| {
        format!(
            "{}: {}",
            model.values(variable)[usize::from(*value)],
            probability(holds.probability)
        )
    };
    let table = all.iter().map(entry).collect::<Vec<_>>().join(", ");
    let message =
        format!("these soft constraints multiply, so they are not the shares of `{name}`");
    Diagnostic::warning(all[0].1.span, message)
        .hint(format!("for a distribution, write `holds {name} ~ {{{table}}};`"))
}
