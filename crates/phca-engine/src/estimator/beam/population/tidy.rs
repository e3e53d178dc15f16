//! Keeps the rivals few: those that have rejoined the leader, repeat another or trail far behind go.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Difference, DifferenceId, Population};
use crate::compiler::UnitId;
use crate::estimator::cost::TIE;
use crate::estimator::slice::UnitState;

/// Steps between looks for rivals that repeat each other.
const INTERVAL: u64 = 32;
/// The most territories with which one change of state is carried.
const MAX_VARIANTS: usize = 3;
/// The most sites that rivals may hold in all: so many, and so many more for each unit.
const ROOM: (usize, usize) = (20_000, 100);
/// The same for rivals that are far from the lead.
const FAR_ROOM: (usize, usize) = (1_500, 6);

impl Population {
    /// `crowd` is whether many rivals have just taken a fault that the leader is about to take too.
    pub(super) fn tidy(&mut self, crowd: bool) {
        if self.depth > 1 {
            self.keep_best_ways_in();
        }
        if self.plan.network().is_exhaustive() {
            return;
        }
        let crowded = self.size() > self.frame.tidy_size * 5 / 4 + 64;
        if crowded || self.frame.step.is_multiple_of(INTERVAL) {
            if self.depth == 1 {
                self.merge_variants();
            }
            self.drop_worst(crowd || self.focus.extra > 0.0);
            self.frame.tidy_size = self.size();
        }
    }

    fn keep_best_ways_in(&mut self) {
        let mut ways = FxHashMap::<DifferenceId, usize>::default();
        self.frame.rivals.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        self.frame.rivals.retain(|rival| {
            let count = ways.entry(rival.difference).or_default();
            *count += 1;
            *count <= self.depth
        });
    }

    /// Rivals in the same state differ only in which others they can be combined with.
    fn merge_variants(&mut self) {
        let (differences, rivals) = (&self.differences, &mut self.frame.rivals);
        let mut by_state =
            IndexMap::<&[(UnitId, UnitState)], SmallVec<[usize; 2]>, FxBuildHasher>::default();
        by_state.reserve(rivals.len());
        for (index, rival) in rivals.iter().enumerate() {
            by_state.entry(&differences.get(rival.difference).changes).or_default().push(index);
        }
        for mut variants in by_state.into_values().filter(|variants| variants.len() > 1) {
            let sites = |difference: DifferenceId| &differences.get(difference).sites;
            variants.sort_by_key(|&index| {
                ((rivals[index].cost / TIE).round() as i64, sites(rivals[index].difference).len())
            });
            // The narrowest always stays, as it combines with the most.
            let narrowest =
                variants.iter().copied().min_by_key(|&index| sites(rivals[index].difference).len());
            let mut kept = SmallVec::<[usize; MAX_VARIANTS]>::new();
            for index in variants {
                let own = sites(rivals[index].difference);
                let covers = |&better: &usize| {
                    sites(rivals[better].difference)
                        .iter()
                        .all(|site| own.binary_search(site).is_ok())
                };
                let crowded = kept.len() + 1 >= MAX_VARIANTS && Some(index) != narrowest;
                if crowded || kept.iter().any(covers) {
                    rivals[index].cost = f64::INFINITY;
                } else {
                    kept.push(index);
                }
            }
        }
        rivals.retain(|rival| rival.cost != f64::INFINITY);
    }

    /// Drops the dearest rivals until the rest fit the room that there is. Room is counted in sites,
    /// since that is what a rival costs to follow.
    fn drop_worst(&mut self, roomy: bool) {
        let scale = self.depth.min(4) * if roomy { 3 } else { 1 };
        let [mut room, mut far_room] = [ROOM, FAR_ROOM]
            .map(|(least, per_unit)| scale * (least + per_unit * self.frame.logs.len()));
        let rivals = self.frame.rivals.iter().enumerate();
        let sized = rivals.map(|(index, rival)| {
            (index, &self.differences.get(rival.difference).sites, rival.cost > self.beams.masked)
        });
        let mut order: Vec<_> = sized
            .filter(|(_, sites, _)| !self.slice.is_exhaustive(sites))
            .map(|(index, sites, far)| (index, sites.len(), far))
            .collect();
        let held = |only_far: bool| {
            order.iter().filter(|rival| rival.2 || !only_far).map(|rival| rival.1).sum::<usize>()
        };
        if held(false) <= room && held(true) <= far_room {
            return;
        }
        let merit = |index: usize| {
            let rival = &self.frame.rivals[index];
            let Difference { changes, sites } = self.differences.get(rival.difference);
            // The next row is not yet weighed, so the regions that would narrow it are not known.
            let limit = self.beams.limit(self.slice.cost_of_new_faults(changes), sites.len());
            ((rival.cost - limit / 2.0) / TIE) as i64
        };
        order.sort_by_cached_key(|rival| merit(rival.0));
        for (index, sites, far) in order {
            let far_sites = if far { sites } else { 0 };
            if sites <= room && far_sites <= far_room {
                (room, far_room) = (room - sites, far_room - far_sites);
            } else {
                self.frame.rivals[index].cost = f64::INFINITY;
            }
        }
        self.frame.rivals.retain(|rival| rival.cost != f64::INFINITY);
    }
}
