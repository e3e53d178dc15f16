//! Tries a marking that differs from the slice's own in a few units, and leaves the slice as it was.

use std::sync::Arc;

use smallvec::SmallVec;

use super::board::{Visit, VisitId};
use super::pass::Pass;
use super::{Choice, Slice, UnitState};
use crate::compiler::{SiteId, SlotId, TaskId, UnitId};
use crate::estimator::cost::Merge;
use crate::model::{Expr, Value};

/// A possible world this much further behind than a trial may fall is not summed over.
const HOPELESS: f64 = 2.0;

/// A node speaks against a trial if it costs this much more there.
const TESTIMONY: f64 = 4.0;

/// Joint moves are at first listed only this far from the best, since most rivals take no others.
const FIRST_SLACK: f64 = 5.5;

/// Sorted indices of sites.
pub type Sites = SmallVec<[SiteId; 4]>;

/// How a different marking fares under the row, relative to the slice's own.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    /// The situation at its sites when it was made, if it has been.
    situation: Option<u64>,
    /// Its extra cost for the row. Infinite if it does not fit.
    pub cost: f64,
    /// How many of the slice's violations it does without.
    pub cures: u32,
    /// The sites that it was given, and all that it reached.
    pub sites: Sites,
    /// If it does not fit, the sites at which another change could make it fit.
    pub blamed: Sites,
    /// The first site that spoke against it, if it has effects that a fault there would not hide.
    pub witness: Option<SiteId>,
    /// Whether that site spoke only against some of its possible worlds.
    pub is_mild: bool,
    /// Whether it summed over possible worlds, any of whose readings may be what speaks against it.
    pub uncertain: bool,
    /// If it had costly branches, whether they were given up.
    given_up: Option<bool>,
    /// The next states of the units whose moves it changed.
    choices: SmallVec<[Arc<Choice>; 2]>,
}

impl Trial {
    pub fn fits(&self) -> bool {
        self.cost != f64::INFINITY
    }

    /// The next states of the units whose moves it changed, listed out to `slack` from the best.
    pub fn choices_within(&self, slack: f64) -> SmallVec<[Arc<Choice>; 2]> {
        self.choices.iter().map(|choice| choice.widened(slack)).collect()
    }

    /// About how many bytes it holds beyond its own size.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.sites) + self.choices.iter().map(|choice| choice.bytes()).sum::<usize>()
    }

    /// The sites through which it could interact with another change to any purpose.
    pub fn reach(&self) -> &[SiteId] {
        if self.fits() { &self.sites } else { &self.blamed }
    }
}

impl Slice {
    /// Whether running a trial again would give the same result.
    #[inline]
    pub fn is_current(&self, trial: &Trial) -> bool {
        trial.situation == Some(self.situation(&trial.sites))
            && trial.given_up.is_none_or(|given_up| given_up != self.troubled)
    }

    /// Tries `changes`, which pair units with states. Unless the slice's own marking is in trouble,
    /// it is given up once its extra cost passes `patience`.
    pub fn try_changes(
        &mut self,
        changes: &[(UnitId, UnitState)],
        sites: &[SiteId],
        patience: f64,
        trial: &mut Trial,
    ) {
        let Self { plan, tables, board, costs, violated, troubled, .. } = self;
        sites.iter().for_each(|&site| _ = board.touch(site));
        changes.iter().for_each(|&(unit, state)| board.write(plan.network(), unit.slot(), state.0));
        let mut pass = Pass::new(plan, tables, board);
        pass.gap =
            if *troubled || pass.board.thorough { f64::INFINITY } else { patience + HOPELESS };
        pass.shares = Merge::Best;
        let mut extra = 0.0;
        trial.given_up = None;
        let (mut witness, mut decider) = (None, None);
        let ended = pass.run(|visit| {
            extra += visit.cost - costs[visit.node];
            if witness.is_none() && (visit.violated || visit.cost - costs[visit.node] >= TESTIMONY)
            {
                witness = Some(visit.node);
            }
            decider = decider.or(visit.decides.then_some(visit.node));
            if extra > patience {
                trial.given_up = Some(!*troubled);
            }
            !visit.violated && trial.given_up != Some(true)
        });
        trial.uncertain = !pass.board.clouds.is_empty();
        if trial.uncertain {
            trial.given_up = Some(!*troubled);
        }
        trial.choices.clear();
        trial.is_mild = witness.is_none();
        trial.witness = witness
            .or(decider)
            .filter(|&node| pass.spreads_past(node))
            .map(|node| plan.network().nodes[node].site);
        trial.blamed.clear();
        (trial.cost, trial.cures) = (f64::INFINITY, 0);
        if ended {
            let extra = |visit: &Visit| visit.cost - costs[visit.node];
            trial.cost = pass.board.visits.iter().map(extra).sum();
            trial.cures =
                violated.iter().filter(|&&node| pass.board.visit_of[node] != VisitId::NONE).count()
                    as u32;
            pass.each_choice(FIRST_SLACK, |choice| trial.choices.push(choice));
        } else {
            blame(&mut pass, &mut trial.blamed);
        }
        // The sites given are touched first, so if no more were, they are the answer.
        if board.touched.len() > sites.len() || trial.sites.len() != sites.len() {
            board.touched.sort_unstable();
            trial.sites.clear();
            trial.sites.extend_from_slice(&board.touched);
        }
        board.undo();
        trial.situation = Some(self.situation(&trial.sites));
    }

    /// The probability of a condition under the row, with `changes` made to the marking.
    pub fn chance_of(&mut self, condition: &Expr, changes: &[(UnitId, UnitState)]) -> f64 {
        let Self { plan, tables, board, .. } = self;
        let (model, network) = (plan.model(), plan.network());
        let watched: Vec<SlotId> =
            condition.variables().into_iter().map(|variable| network.slot_of(variable)).collect();
        changes.iter().for_each(|&(unit, state)| board.write(network, unit.slot(), state.0));
        for producer in
            watched.iter().filter_map(|&slot| network.nodes.get(network.producer[slot].index()))
        {
            board.touch(producer.site);
        }
        let mut pass = Pass::new(plan, tables, board);
        pass.watched = &watched;
        pass.run(|_| true);
        let (cloud, merge) = (pass.gather(watched.iter().copied()), pass.merge());
        let slots = &mut board.slots;
        let units = network.units_deciding(model, plan.units(), &condition.locations());
        let marking = tables
            .states
            .joint(units.into_iter().map(|unit| (unit, UnitState(slots[unit.slot()]))));
        let mut costs = [f64::INFINITY; 2];
        for (world, &cost) in cloud.costs.iter().enumerate() {
            cloud.show(world, slots);
            let value = |variable| slots[network.slot_of(variable)] as Value;
            let side =
                &mut costs[usize::from(condition.eval(&value, &|l| model.is_marked(&marking, l)))];
            *side = merge.costs(*side, cost);
        }
        board.undo();
        1.0 / (1.0 + libm::exp(costs[1] - costs[0]))
    }
}

/// Walks back from the node that stopped a pass, through the nodes that the pass ran.
fn blame(pass: &mut Pass<'_>, blamed: &mut Sites) {
    let (network, board) = (pass.network, &mut *pass.board);
    let mut open: SmallVec<[TaskId; 8]> =
        board.visits.last().map(|visit| visit.node).into_iter().collect();
    if let Some(cloud) = board.clouds.iter().find(|cloud| cloud.nodes.last() == open.last()) {
        open.extend_from_slice(&cloud.nodes);
    }
    while let Some(index) = open.pop() {
        if index == TaskId::NONE
            || std::mem::replace(&mut board.visit_of[index], VisitId::NONE) == VisitId::NONE
        {
            continue;
        }
        let node = &network.nodes[index];
        blamed.push(node.site);
        open.extend(node.inputs().map(|slot| network.producer[slot]));
    }
    blamed.sort_unstable();
    blamed.dedup();
}
