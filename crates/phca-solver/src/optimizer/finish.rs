//! Two ways to end a search without more cores: by branch and bound, and in a hurry.

use super::Optimizer;
use crate::{Answer, Lit, Solution, TIE, Work};

impl Optimizer {
    /// Improves on each solution in turn, by barring the wishes that made it too dear from all
    /// being refused again. It does not mind how many different weights there are.
    pub(super) fn descend(&mut self, ceiling: f64, work: &mut Work) -> Option<Solution> {
        let descending = self.sat.flag();
        let (mut best, mut too_dear) = (None, ceiling - self.bound + TIE);
        while too_dear > 0.0 {
            self.wishes.iter().filter(|w| w.weight > 0.0).for_each(|w| self.sat.suggest(w.lit));
            let assumptions = [self.assumptions(too_dear), vec![descending]].concat();
            match self.sat.solve(&assumptions, work) {
                Answer::No => break,
                Answer::Yes if !work.is_spent() => {}
                _ => {
                    self.proven = false;
                    break;
                }
            }
            let solution = self.sat.solution().clone();
            let mut refused = self.wishes.clone();
            refused.retain(|wish| wish.weight > 0.0 && !solution.holds(wish.lit));
            if refused.iter().any(|wish| wish.deferred > 0.0) {
                refused.iter().for_each(|wish| self.unfold(wish.lit));
                continue;
            }
            let excess: f64 = refused.iter().map(|wish| wish.weight).sum();
            if excess < too_dear {
                (best, too_dear, self.excess) = (Some(solution), excess - TIE, excess);
            }
            refused.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            let mut sum = 0.0;
            let enough = refused.iter().take_while(|wish| {
                let needed = sum < too_dear;
                sum += wish.weight;
                needed
            });
            self.sat.require(enough.map(|wish| wish.lit).chain([!descending]));
        }
        self.sat.require([!descending]);
        best
    }

    /// Finds some solution quickly, by giving up the lightest wish of each core that is easily seen.
    pub fn hurried(&mut self) -> Option<Solution> {
        self.proven = false;
        self.replace_cores();
        let mut assumptions = self.assumptions(0.0);
        loop {
            let mut work = if assumptions.is_empty() { Work::unlimited() } else { Work::new(100) };
            match self.sat.solve(&assumptions, &mut work) {
                Answer::Yes => return Some(self.sat.solution().clone()),
                Answer::Unknown => assumptions.truncate(assumptions.len() / 2),
                Answer::No => {
                    let wish = |&lit: &Lit| self.wishes[self.place(lit)];
                    let core = self.sat.core().iter().map(wish);
                    let lightest = core.min_by(|a, b| a.weight.total_cmp(&b.weight))?;
                    assumptions.retain(|&lit| lit != lightest.lit);
                }
            }
        }
    }
}
