//! Finds the switches that a model's `let`s put in series, as a ladder diagram would show them.
//!
//! In `let feeder = bus and closed;`, where `closed` comes from a part with no input of its own,
//! the wiring is drawn from `bus` through that part. It must have the same feed wherever it is used.

use std::collections::BTreeMap;

use crate::Model;
use crate::model::{Expr, PartId, VariableId};

pub struct Contacts {
    /// By variable, whether a switch may give it.
    is_switch: Vec<bool>,
    /// Each switch's variable, with those that feed it.
    pub feeds: BTreeMap<VariableId, Vec<VariableId>>,
}

impl Contacts {
    /// `is_fed` says whether a part reads anything of another's.
    pub fn of(model: &Model, is_fed: impl Fn(PartId) -> bool) -> Self {
        let is_switch = |variable: &crate::model::Variable| {
            variable.owner.is_some_and(|owner| !model.parts[owner].generated && !is_fed(owner))
        };
        let is_switch = model.variables.iter().map(is_switch).collect();
        let mut contacts = Self { is_switch, feeds: BTreeMap::new() };
        let (mut feeds, mut ambiguous) = (BTreeMap::new(), Vec::new());
        let generated = model.parts.iter().filter(|part| part.generated);
        let all = generated.flat_map(|part| &model.locations[part.body].holds);
        for definition in all.filter_map(|holds| definition(&holds.condition)) {
            contacts.ends(definition, &[], &mut |switch, feed| {
                if *feeds.entry(switch).or_insert_with(|| feed.to_vec()) != feed {
                    ambiguous.push(switch);
                }
            });
        }
        feeds.retain(|switch, feed| !feed.is_empty() && !ambiguous.contains(switch));
        contacts.is_switch.fill(false);
        feeds.keys().for_each(|&switch| contacts.is_switch[switch] = true);
        Self { feeds, ..contacts }
    }

    /// The variables that a generated constraint is drawn as reading: none behind a switch.
    pub fn read_by(&self, condition: &Expr) -> Vec<VariableId> {
        match definition(condition) {
            Some(definition) => self.ends(definition, &[], &mut |_, _| ()),
            None => condition.variables(),
        }
    }

    /// What comes out of a condition that `feed` goes into. `meet` gets each switch on the way.
    fn ends(
        &self,
        condition: &Expr,
        feed: &[VariableId],
        meet: &mut dyn FnMut(VariableId, &[VariableId]),
    ) -> Vec<VariableId> {
        match condition {
            &Expr::Is(variable, 1) if self.is_switch[variable] => {
                meet(variable, feed);
                vec![variable]
            }
            Expr::And(operands) => {
                let (switches, others): (Vec<_>, Vec<_>) =
                    operands.iter().partition(|it| self.is_switching(it));
                let mut ends = feed.to_vec();
                others.into_iter().for_each(|it| ends.extend(self.ends(it, &[], meet)));
                switches.into_iter().fold(ends, |ends, it| self.ends(it, &ends, meet))
            }
            Expr::Or(operands) => {
                operands.iter().flat_map(|it| self.ends(it, feed, meet)).collect()
            }
            _ => [feed, &condition.variables()].concat(),
        }
    }

    /// Whether it is one switch, or several side by side.
    fn is_switching(&self, condition: &Expr) -> bool {
        match condition {
            &Expr::Is(variable, 1) => self.is_switch[variable],
            Expr::Or(operands) => operands.iter().all(|it| self.is_switching(it)),
            _ => false,
        }
    }
}

/// The condition that defines a generated `bool`.
fn definition(condition: &Expr) -> Option<&Expr> {
    match condition {
        Expr::Iff(pair) if matches!(pair[0], Expr::Is(_, 1)) => Some(&pair[1]),
        _ => None,
    }
}
