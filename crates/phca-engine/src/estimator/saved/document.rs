//! A saved run with names in place of ids. Each name is written once, in a list that the rest indexes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::outline::Summary;
use super::{Context, Saved};
use crate::Row;
use crate::estimator::alerts::Watch;
use crate::estimator::method::{HazardId, Headline};
use crate::estimator::run::Outcome;
use crate::estimator::snapshot::{Circuit, Node, Snapshot, Weights};
use crate::model::Value;

/// As much of a document as says which model it is of.
#[derive(Deserialize)]
pub struct Heading {
    pub model: Summary,
}

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub model: Summary,
    /// What made the cache that follows the document.
    pub cache: String,
    locations: Vec<String>,
    signals: Vec<Signal>,
    hazards: Vec<String>,
    step: u64,
    belief: Circuit,
    weights: Weights,
    exact: bool,
    pruned: f64,
    numbers: BTreeMap<String, Vec<(usize, f64)>>,
    rows: Vec<Changes>,
    last: Option<Last>,
    alerts: Vec<Watch>,
}

#[derive(Serialize, Deserialize)]
struct Signal {
    name: String,
    values: Vec<String>,
}

/// A row, by the cells in which it differs from the one before. Before the first, all are empty.
#[derive(Serialize, Deserialize)]
struct Changes {
    cells: Vec<(usize, Option<Value>)>,
    times: u64,
    /// All that the row has of each numeric reading that it weighs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    numbers: Vec<(usize, Vec<f64>)>,
}

/// What was said of the last row.
#[derive(Serialize, Deserialize)]
struct Last {
    set_aside: Vec<usize>,
    bounded: bool,
    #[serde(default)]
    tempered: bool,
    faults: Vec<usize>,
    hazards: Vec<usize>,
    #[serde(default)]
    unread_since: Option<u64>,
    #[serde(default)]
    noticed: Vec<(usize, u64)>,
}

impl Document {
    pub fn new(
        context: &Context,
        snapshot: Snapshot,
        last: Option<Outcome>,
        alerts: Vec<Watch>,
    ) -> Self {
        let model = context.plan.model();
        let Snapshot { step, belief, weights, exact, pruned, numbers, rows } = snapshot;
        let empty = Row::new(model);
        let before = [&empty].into_iter().chain(rows.iter().map(|(row, _)| row));
        let changes = |(&(ref row, times), before): (&(Row, u64), &Row)| {
            let changed = (0..model.signals.len()).filter(|&id| row.get(id) != before.get(id));
            let weighed = (0..model.signals.len()).filter(|&id| !row.weights(id).is_empty());
            let numbers = weighed.map(|id| (id, row.numbers(id).to_vec())).collect();
            Changes { cells: changed.map(|id| (id, row.get(id))).collect(), times, numbers }
        };
        let signal = |signal: &crate::model::Signal| Signal {
            name: signal.name.clone(),
            values: model.values(signal.variable).to_vec(),
        };
        Self {
            model: context.outline.summary.clone(),
            cache: context.cache_key(),
            locations: context.outline.locations.clone(),
            signals: model.signals.iter().map(signal).collect(),
            hazards: model.hazards.iter().map(|hazard| hazard.name.clone()).collect(),
            step,
            belief,
            weights,
            exact,
            pruned,
            numbers,
            rows: rows.iter().zip(before).map(changes).collect(),
            last: last.map(
                |Outcome { conflict, bounded, tempered, headline, unread_since, noticed }| Last {
                    noticed,
                    unread_since,
                    set_aside: conflict,
                    bounded,
                    tempered,
                    faults: headline.faults,
                    hazards: headline.hazards.iter().map(|hazard| hazard.0).collect(),
                },
            ),
            alerts,
        }
    }

    /// In the ids of a model with the same structure. None if it names what that model lacks.
    pub fn open(self, context: &Context) -> Option<Saved> {
        let Self { step, mut belief, weights, exact, pruned, mut numbers, alerts, .. } = self;
        let model = context.plan.model();
        let locations = Ids::new(&self.locations, &context.outline.locations)?;
        let hazards = Ids::new(&self.hazards, model.hazards.iter().map(|hazard| &hazard.name))?;
        let names = self.signals.iter().map(|signal| &signal.name);
        let signals = Ids::new(names, model.signals.iter().map(|signal| &signal.name))?;
        let values = |(saved, &id): (&Signal, &usize)| {
            Ids::new(&saved.values, model.values(model.signals[id].variable))
        };
        let values: Vec<Ids> =
            self.signals.iter().zip(&signals.0).map(values).collect::<Option<_>>()?;

        let leaves = belief.nodes.iter_mut().filter_map(|node| match node {
            Node::Leaf(leaf) => Some(leaf),
            _ => None,
        });
        for leaf in leaves {
            leaf.locations_mut().try_for_each(|at| locations.get(*at).map(|id| *at = id))?;
            leaf.marked.sort_unstable();
        }
        for (fault, _) in numbers.values_mut().flatten() {
            *fault = locations.get(*fault)?;
        }
        let (mut row, mut rows) = (Row::new(model), Vec::new());
        for Changes { cells, times, numbers } in self.rows {
            for (at, value) in cells {
                let id = signals.get(at)?;
                let value =
                    value.map_or(Some(None), |value| values[at].get(value.into()).map(Some))?;
                row.set(id, value.map(|value| value as Value));
            }
            for (at, saved) in numbers {
                let own = row.numbers_mut(signals.get(at)?);
                (own.len() == saved.len()).then(|| own.copy_from_slice(&saved))?;
            }
            rows.push((row.clone(), times));
        }
        let last = match self.last {
            Some(last) => Some(Outcome {
                conflict: signals.sorted(&last.set_aside)?,
                bounded: last.bounded,
                tempered: last.tempered,
                unread_since: last.unread_since,
                noticed: last
                    .noticed
                    .iter()
                    .map(|&(at, step)| Some((locations.get(at)?, step)))
                    .collect::<Option<_>>()?,
                headline: Headline {
                    faults: locations.sorted(&last.faults)?,
                    hazards: hazards.sorted(&last.hazards)?.into_iter().map(HazardId).collect(),
                },
            }),
            None => None,
        };
        let snapshot = Snapshot { step, belief, weights, exact, pruned, numbers, rows };
        Some(Saved { snapshot, last, alerts, ..Saved::default() })
    }
}

/// By place in one of a document's lists of names, the id that the model has for it.
struct Ids(Vec<usize>);

impl Ids {
    fn new<'a>(
        saved: impl IntoIterator<Item = &'a String>,
        own: impl IntoIterator<Item = &'a String>,
    ) -> Option<Self> {
        let own: FxHashMap<&String, usize> = own.into_iter().zip(0..).collect();
        saved.into_iter().map(|name| own.get(name).copied()).collect::<Option<_>>().map(Self)
    }

    fn get(&self, at: usize) -> Option<usize> {
        self.0.get(at).copied()
    }

    fn sorted(&self, places: &[usize]) -> Option<Vec<usize>> {
        let mut ids: Vec<usize> = places.iter().map(|&at| self.get(at)).collect::<Option<_>>()?;
        ids.sort_unstable();
        Some(ids)
    }
}
