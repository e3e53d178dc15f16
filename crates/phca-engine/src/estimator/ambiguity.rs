//! Tied diagnoses in factored form: "one of these 4, and one of these 9".

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The sets of faults that tie with the leader.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ambiguity {
    /// How many sets there are, in decimal digits, since it can pass any machine integer.
    pub count: String,
    /// True when no tied set is left out. Otherwise `count` is a lower bound.
    pub complete: bool,
    /// The sets, each exactly once. Left out if even the factored form is too long to show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sets: Option<FaultSets>,
    /// For each fault, the share of the sets that have it.
    pub shares: BTreeMap<String, f64>,
}

/// A family of sets of faults.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultSets {
    /// The one set that has just this fault.
    Fault(String),
    /// One set from each family, put together. With no families, the empty set.
    AllOf(Vec<FaultSets>),
    /// The sets of all these families, which have none in common.
    OneOf(Vec<FaultSets>),
}

type Family<'a> = BTreeSet<BTreeSet<&'a str>>;

impl Ambiguity {
    /// Factors a list of tied sets, or gives nothing if fewer than two differ.
    pub(crate) fn of_sets(sets: &[Vec<&str>], complete: bool) -> Option<Self> {
        let family: Family = sets.iter().map(|set| set.iter().copied().collect()).collect();
        let share =
            |(fault, count): (&str, usize)| (fault.into(), count as f64 / family.len() as f64);
        (family.len() > 1).then(|| Self {
            count: family.len().to_string(),
            complete,
            sets: Some(factor(&family)),
            shares: occurrences(&family).into_iter().map(share).collect(),
        })
    }
}

impl FaultSets {
    /// The product of families, flattened and sorted.
    pub(crate) fn all_of(families: impl IntoIterator<Item = Self>) -> Self {
        let flat = families.into_iter().flat_map(|family| match family {
            Self::AllOf(inner) => inner,
            other => vec![other],
        });
        Self::joined(flat.collect(), Self::AllOf)
    }

    /// The union of families, flattened and sorted.
    pub(crate) fn one_of(families: impl IntoIterator<Item = Self>) -> Self {
        let flat = families.into_iter().flat_map(|family| match family {
            Self::OneOf(inner) => inner,
            other => vec![other],
        });
        Self::joined(flat.collect(), Self::OneOf)
    }

    fn joined(mut families: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        families.sort();
        if families.len() == 1 { families.remove(0) } else { join(families) }
    }
}

fn occurrences<'a>(family: &Family<'a>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    family.iter().flatten().for_each(|&fault| *counts.entry(fault).or_default() += 1);
    counts
}

/// Writes a family as a product if it is one, and else as a union of products.
fn factor(family: &Family) -> FaultSets {
    if let (1, Some(only)) = (family.len(), family.first()) {
        return FaultSets::all_of(only.iter().map(|&fault| FaultSets::Fault(fault.into())));
    }
    if let Some(factors) = independent_factors(family) {
        return FaultSets::all_of(factors.iter().map(factor));
    }
    let mut rest = family.clone();
    let mut terms = Vec::new();
    while !rest.is_empty() {
        // Faults that complete the very same sets are interchangeable.
        let mut completed: BTreeMap<&str, Family> = BTreeMap::new();
        for set in &rest {
            for &fault in set {
                let others = set.iter().copied().filter(|&other| other != fault).collect();
                completed.entry(fault).or_default().insert(others);
            }
        }
        let mut classes: BTreeMap<Family, Vec<&str>> = BTreeMap::new();
        completed
            .into_iter()
            .for_each(|(fault, sets)| classes.entry(sets).or_default().push(fault));
        let widest = classes.into_iter().max_by_key(|(sets, class)| sets.len() * class.len());
        let Some((others, class)) = widest else {
            terms.push(FaultSets::AllOf(Vec::new()));
            break;
        };
        rest.retain(|set| !class.iter().any(|fault| set.contains(fault)));
        let choice = FaultSets::one_of(class.iter().map(|&fault| FaultSets::Fault(fault.into())));
        terms.push(FaultSets::all_of([choice, factor(&others)]));
    }
    FaultSets::one_of(terms)
}

/// Groups the faults that are correlated, and keeps the grouping if its product is the family.
fn independent_factors<'a>(family: &Family<'a>) -> Option<Vec<Family<'a>>> {
    let counts = occurrences(family);
    let mut left: Vec<&str> = counts.keys().copied().collect();
    let mut factors: Vec<Family> = Vec::new();
    while let Some(first) = left.pop() {
        let mut group = vec![first];
        let mut next = 0;
        while let Some(&fault) = group.get(next) {
            let with =
                occurrences(&family.iter().filter(|set| set.contains(fault)).cloned().collect());
            let correlated = |other: &mut &str| {
                with.get(other).unwrap_or(&0) * family.len() != counts[fault] * counts[other]
            };
            group.extend(left.extract_if(.., correlated));
            next += 1;
        }
        let group: BTreeSet<&str> = group.into_iter().collect();
        factors.push(family.iter().map(|set| set & &group).collect());
    }
    let product = factors.iter().try_fold(1usize, |size, factor| size.checked_mul(factor.len()));
    (factors.len() > 1 && product == Some(family.len())).then_some(factors)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn expand(sets: &FaultSets) -> Vec<Vec<&str>> {
        match sets {
            FaultSets::Fault(fault) => vec![vec![fault]],
            FaultSets::OneOf(families) => families.iter().flat_map(expand).collect(),
            FaultSets::AllOf(families) => families.iter().fold(vec![vec![]], |sets, family| {
                let more = expand(family);
                sets.iter().flat_map(|set| more.iter().map(|m| [&set[..], m].concat())).collect()
            }),
        }
    }

    #[test]
    fn a_product_is_shown_as_one() {
        let sets = [["a", "x"], ["a", "y"], ["b", "x"], ["b", "y"]].map(Vec::from);
        let group = Ambiguity::of_sets(&sets, true).unwrap();
        let either =
            |names: [&str; 2]| FaultSets::one_of(names.map(|n| FaultSets::Fault(n.into())));
        assert_eq!(
            group.sets,
            Some(FaultSets::AllOf(vec![either(["a", "b"]), either(["x", "y"])]))
        );
        assert_eq!((group.count.as_str(), group.shares["a"]), ("4", 0.5));
    }

    #[test]
    fn factoring_keeps_each_set_once() {
        let mut random = rand_pcg::Pcg64::seed_from_u64(1);
        for _ in 0..500 {
            let names = ["a", "b", "c", "d", "e"];
            let mut sets: Vec<Vec<&str>> = (0..random.random_range(2..20))
                .map(|_| names.into_iter().filter(|_| random.random_bool(0.4)).collect())
                .collect();
            let Some(group) = Ambiguity::of_sets(&sets, true) else { continue };
            let mut found = expand(group.sets.as_ref().unwrap());
            found.iter_mut().for_each(|set| set.sort_unstable());
            found.sort();
            sets.sort();
            sets.dedup();
            assert_eq!(found, sets);
        }
    }
}
