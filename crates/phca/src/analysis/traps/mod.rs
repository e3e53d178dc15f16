//! Modelling traps: text that compiles, but is unlikely to mean what was meant.
//!
//! Each is looked for once for a component, within a bound on work, and is reported only with a
//! run that shows it. So a finding is real, but silence is no proof.

mod drift;
mod example;
mod rules;
mod shares;
mod stuck;
mod vague;

use indexmap::IndexMap;

use super::logic::Links;
use crate::model::{PartId, Span};
use crate::{Diagnostic, Plan};

/// The work that each kind of trap may take, in nodes for each step of each run.
const WORK: usize = 300_000;
/// How many of a component's parts are tried, since their surroundings differ.
const MOST_INSTANCES: usize = 3;

/// Finds text that compiles, but is unlikely to mean what was meant, as `phca check` does.
///
/// It warns of these, and the hints of the first four end with an example run:
///
/// - a reachable state whose constraints contradict each other;
/// - a fault rule that an earlier rule shadows;
/// - a fault that leaves a sibling thread running;
/// - a fault that overtakes "healthy" on healthy data;
/// - a healthy mode that says less about a reading than a fault does;
/// - soft constraints that are used as a table of probabilities.
pub fn find_traps(plan: &Plan) -> Vec<Diagnostic> {
    let links = Links::new(plan);
    let mut components = IndexMap::<Span, Vec<PartId>>::new();
    for (id, part) in plan.model().parts.iter().enumerate().filter(|(_, part)| !part.generated) {
        if let Some(first) = plan.model().children(part.body).next() {
            components.entry(plan.model().locations[first].span).or_default().push(id);
        }
    }
    // The first, the last and the middle part are likelier to differ than the first three.
    let spread = |all: Vec<PartId>| {
        let mut some = [0, all.len() - 1, all.len() / 2].map(|at| all[at]).to_vec();
        some.truncate(all.len().min(MOST_INSTANCES));
        some
    };
    let components: Vec<_> = components.into_values().map(spread).collect();
    let mut found = stuck::find(&links, &mut Budget(WORK));
    found.extend(rules::find(&links, &components, &mut Budget(WORK)));
    found.extend(drift::find(&links, &components, &mut Budget(WORK)));
    found.extend(vague::find(plan, &components, &mut Budget(WORK)));
    found.extend(shares::find(plan.model()));
    found.sort_by_key(|warning| (warning.span.source, warning.span.start));
    found
}

/// Work that is left.
struct Budget(usize);

impl Budget {
    /// Spends this much, if there is that much. Asking costs a little too.
    fn allows(&mut self, amount: usize) -> bool {
        let is_enough = amount <= self.0;
        self.0 = self.0.saturating_sub(if is_enough { amount } else { amount / 64 });
        is_enough
    }

    fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
