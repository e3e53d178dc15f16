//! Faults that another fault hides: a supply that fails while its voltmeter is stuck high.
//!
//! Such a pair may show itself only through many small oddities, none of them a surprise. It is
//! too dear to start at every step, but it can only gain where the leader pays. So it is started
//! then, a little late, and if it goes on gaining, a look back finds when it really began.

use super::{Frame, Population, Rival, Upset};
use crate::compiler::NONE;
use crate::estimator::combinations::overlap;

/// Steps between starts of every masked pair, for gains that cost the leader too little to notice.
const SWEEP: u64 = 128;
/// What the leader must have paid at a node, with each earlier step counting half, to be noticed.
const NOTICED: f64 = 1.0;

impl Population {
    /// Notes that the leader paid for a rival's territory, by giving way to it.
    pub(super) fn note_payment(&mut self, winner: &Rival) {
        for node in self.nodes_of(winner).filter(|_| winner.cost > 0.0).collect::<Vec<_>>() {
            match self.frame.paid.iter_mut().find(|paid| paid.0 == node) {
                Some(paid) => paid.1 += winner.cost,
                None => self.frame.paid.push((node, winner.cost)),
            }
        }
    }

    /// Works out the sites that could be behind what the leader has paid for.
    pub(super) fn name_suspects(&mut self) {
        let (network, Frame { paid, suspects, .. }) = (self.plan.network(), &mut self.frame);
        suspects.clear();
        let noticed = paid.iter().filter(|paid| paid.1 >= NOTICED).map(|paid| paid.0);
        if !network.is_exhaustive() {
            let causes = network.cone(noticed.chain(self.slice.strained.iter().copied()), true);
            suspects.extend(causes.into_iter().map(|node| network.nodes[node as usize].site));
            suspects.sort_unstable();
        }
        paid.retain_mut(|(_, cost)| {
            *cost /= 2.0;
            (NOTICED / 8.0..NOTICED / 2.0).contains(cost)
        });
    }

    /// Whether any masked pair is started at this step.
    pub(super) fn seeks_masks(&self) -> bool {
        !self.frame.suspects.is_empty() || self.frame.step.is_multiple_of(SWEEP)
    }

    /// The site that speaks against a rival, if a fault there should be tried together with it.
    pub(super) fn witness_against(&self, index: usize) -> Option<u32> {
        let (rival, witness) = (&self.frame.rivals[index], self.weights[index].witness);
        let suspected = || {
            self.frame.step.is_multiple_of(SWEEP)
                || overlap(&self.differences.get(rival.difference).sites, &self.frame.suspects)
        };
        (witness != NONE && rival.cost <= self.beams.single && suspected()).then_some(witness)
    }

    /// The likeliest of these rivals that stays hidden at one site, and its cost together with the
    /// rival that it would mask.
    pub(super) fn likeliest_mask(
        &self,
        masked: usize,
        others: impl Iterator<Item = usize>,
    ) -> Option<(usize, f64)> {
        let sites = |index: usize| &self.differences.get(self.frame.rivals[index].difference).sites;
        let hidden = others
            .filter(|&other| sites(other).len() == 1 && !overlap(sites(masked), sites(other)));
        let own = self.frame.rivals[masked].cost.max(0.0);
        let costs = hidden.map(|other| (other, own + self.weights[other].cost.max(0.0)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, cost)| cost <= self.beams.masked)
    }

    /// Asks for a look back at each pair that was started late and is now no dearer than one fault.
    pub fn review_late_starts(&mut self, upset: &mut Upset) {
        let limit = self.beams.masked - self.beams.single + 2.0;
        for index in 0..self.size() {
            if self.weights[index].cost <= limit
                && std::mem::take(&mut self.frame.rivals[index].late)
            {
                self.reopen(&self.frame.rivals[index], upset);
            }
        }
    }

    pub(super) fn reopen(&self, rival: &Rival, upset: &mut Upset) {
        let onsets = rival
            .history
            .logs()
            .iter()
            .filter_map(|(_, log)| log.changes.last())
            .map(|change| change.0);
        let onset = onsets.max().unwrap_or(self.frame.step).saturating_sub(SWEEP);
        upset.from = Some(upset.from.map_or(onset, |from| from.min(onset)));
        upset.nodes.extend(self.nodes_of(rival));
    }

    pub(super) fn nodes_of(&self, rival: &Rival) -> impl Iterator<Item = u32> {
        let sites = self.differences.get(rival.difference).sites.iter();
        sites.flat_map(|&site| &self.plan.network().sites[site as usize].nodes).copied()
    }
}
