//! Wires that a history's states leave open, as when an unknown fault may give any output.
//!
//! A history weighs the sum over such a wire's values, so it cannot be split by them. A valuation
//! may therefore have `SUMMED` in a wire's place, and then comes with *members*: the plain
//! valuations that it stands for, each with its weight. A join multiplies members and adds them up.

use smallvec::SmallVec;

use super::table::Class;
use crate::estimator::cost::{cost_of, mix};
use crate::estimator::tree::{ANY, ValuationId};
use crate::model::Value;

pub const SUMMED: Value = ANY - 1;

pub type Member = (ValuationId, f64);
pub type Members = SmallVec<[Member; 4]>;

pub fn add(members: &mut Members, member: Member) {
    merge(members, member, |old, new| old + new);
}

#[inline]
pub fn merge(members: &mut Members, (valuation, weight): Member, both: impl Fn(f64, f64) -> f64) {
    match members.binary_search_by_key(&valuation, |member| member.0) {
        Ok(at) => members[at].1 = both(members[at].1, weight),
        Err(at) => members.insert(at, (valuation, weight)),
    }
}

/// Returns the cost of some members. If a wire is still summed, they are scaled so that the heaviest
/// has weight 1, and the `negligible` go. Otherwise they are added up, and removed.
pub fn finish(members: &mut Members, is_summed: bool, negligible: f64) -> f64 {
    if !is_summed {
        return cost_of(members.drain(..).map(|member| member.1).sum());
    }
    let most = members.iter().fold(0.0, |most, member| member.1.max(most));
    members.retain_mut(|(_, weight)| {
        *weight /= most;
        *weight > negligible
    });
    cost_of(most)
}

/// It is the same for sums that differ only by rounding, except now and then.
pub fn digest(class: Class, whole: ValuationId, members: &[Member]) -> u64 {
    let add = |digest, &(valuation, weight): &Member| {
        mix(mix(digest, valuation.0.into()), (weight.to_bits() + (1 << 9)) >> 10)
    };
    members.iter().fold(mix(class.0.into(), whole.0.into()), add)
}
