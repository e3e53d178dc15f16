//! Finds the rivals that reach a common site under this row, without comparing every pair.

use super::{NONE, Population, Rival, mask};
use crate::compiler::SiteId;

/// Which carried rivals reach each site. It is filled in only where it is asked.
#[derive(Debug, Clone, Default)]
pub struct Contacts {
    /// By site, the first links of two lists: the rivals that already held it, and newcomers.
    heads: Vec<[u32; 2]>,
    /// A rival, and the next link.
    links: Vec<(u32, u32)>,
    used: Vec<SiteId>,
    /// For each list, the mask of the sites at which it is filled in.
    filled: [u64; 2],
    /// By rival, the last search that met it.
    met: Vec<u32>,
}

impl Contacts {
    pub fn clear(&mut self, sites: usize, rivals: usize) {
        self.heads.resize(sites, [NONE; 2]);
        self.used.drain(..).for_each(|site| self.heads[site] = [NONE; 2]);
        self.links.clear();
        self.filled = [0; 2];
        self.met.clear();
        self.met.resize(rivals, NONE);
    }
}

fn list(links: &[(u32, u32)], head: u32) -> impl Iterator<Item = usize> + '_ {
    std::iter::successors(links.get(head as usize), |link| links.get(link.1 as usize))
        .map(|link| link.0 as usize)
}

impl Population {
    /// Fills in the two lists at the sites under these masks.
    pub(super) fn index_contacts(&mut self, sought: [u64; 2]) {
        let Contacts { heads, links, used, filled, .. } = &mut self.unions.contacts;
        let missing = [0, 1].map(|list| sought[list] & !filled[list]);
        if missing == [0; 2] {
            return;
        }
        *filled = [0, 1].map(|list| sought[list] | filled[list]);
        let dearest = self.beams.masked.max(self.beams.joint + self.focus.extra);
        for (index, weight) in (0..).zip(&self.weights[..self.frame.carried]) {
            let [held, gained] = weight.reach.0;
            if (held & missing[0]) | (gained & missing[1]) == 0 {
                continue;
            }
            let Rival { difference, cost, .. } = self.frame.rivals[index as usize];
            let holds =
                |site: SiteId| self.differences.get(difference).sites.binary_search(&site).is_ok();
            for &site in
                self.differences.trial(difference).reach().iter().filter(|_| cost <= dearest)
            {
                let bit = mask(&[site]);
                let list = usize::from(gained & bit != 0 && (held & bit == 0 || !holds(site)));
                if missing[list] & bit != 0 {
                    let heads = &mut heads[site];
                    used.extend((*heads == [NONE; 2]).then_some(site));
                    links.push((index, std::mem::replace(&mut heads[list], links.len() as u32)));
                }
            }
        }
    }

    /// Lists the carried rivals that meet this one at a site which is new to either, and which none
    /// of the `searched` rivals reaches.
    pub(super) fn find_contacts(&mut self, index: usize, searched: &[u32], found: &mut Vec<u32>) {
        self.index_contacts(self.weights[index].reach.sought());
        let Contacts { heads, links, met, .. } = &mut self.unions.contacts;
        let difference = self.frame.rivals[index].difference;
        let (trial, held) =
            (self.differences.trial(difference), &self.differences.get(difference).sites);
        let is_searched = |site: &SiteId| {
            searched.iter().any(|&other| {
                self.differences
                    .trial(self.frame.rivals[other as usize].difference)
                    .reach()
                    .binary_search(site)
                    .is_ok()
            })
        };
        for &site in trial.reach().iter().filter(|site| !is_searched(site)) {
            let [holders, newcomers] = heads[site];
            let is_newcomer = trial.sites.len() > held.len() && held.binary_search(&site).is_err();
            for head in [newcomers, if is_newcomer { holders } else { NONE }] {
                let unmet = |&other: &usize| {
                    std::mem::replace(&mut met[other], index as u32) != index as u32
                };
                found.extend(list(links, head).filter(unmet).map(|other| other as u32));
            }
        }
    }
}
