//! The posterior of a model that never changes state, from conflicts.
//!
//! Every diagnosis resolves every conflict, so the sets that resolve the known ones include all the
//! diagnoses. Those sets can be added up without being listed (`hitting`). A sample of them is
//! then checked against the rows (`evidence`). One that does not fit teaches a new conflict, and
//! they are added up again, until few fail. The last sample corrects the sum and measures its error.

mod evidence;
mod hitting;
mod results;
mod sample;
mod support;

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rand::SeedableRng;
use rand_pcg::Pcg64;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::WindowSearch;
use super::checker::Checker;
use crate::estimator::Weigher;
use crate::estimator::cost::weight_of;
use crate::estimator::search::Purpose;
use crate::estimator::search::posterior::{Changes, Family, Mixture, Set};
use crate::estimator::ties::Group;
use crate::solver::{HARD, Node, Work};
use evidence::Evidence;
use hitting::{Element, hitting_sets};
pub(super) use results::Surveyed;

/// How hard a survey tries.
struct Effort {
    /// In literals visited, at about 100 million a second.
    work: f64,
    /// The error that it settles for, at first and when the work is nearly spent.
    tolerance: [f64; 2],
    /// Diagnoses with one more fault are sought if leaving them out would be a greater error than this.
    omission: f64,
}

const FOR_TRACK: Effort = Effort { work: 3e7, tolerance: [0.03, 0.1], omission: 0.05 };
const FOR_BELIEF: Effort = Effort { work: 6e7, tolerance: [2e-5, 0.02], omission: 0.0 };
/// At first, only diagnoses that cost a little less than one more fault are sought, within these bounds.
const SLACK: [f64; 2] = [3.0, 9.0];
/// Diagnoses with one more fault weigh up to this many times its odds, as measured on circuits.
const CROWD: f64 = 50.0;
/// In a model with no more state variables than this, all are suspects: in the first sum, and later.
const SMALL: [usize; 2] = [40, 100];
/// How many diagnoses of each sample have their neighbours tried.
const BASES: usize = 4;
/// The error that is assumed if the solver could not rule out more suspects.
const DOUBT: f64 = 0.03;
/// The size of a sample while the conflicts still allow many sets that do not fit.
const FIRST_SAMPLE: usize = 24;

/// A sum of the states in which only suspects are changed.
struct Sum {
    mixture: Mixture,
    /// As the conflicts allow them, and as corrected, with the true cost.
    allowed: Family,
    corrected: Family,
    /// It has all that cost at most this much more than the cheapest.
    slack: f64,
    /// The suspects at that time.
    suspects: FixedBitSet,
    error: f64,
}

struct Survey<'a> {
    search: &'a WindowSearch,
    effort: Effort,
    changes: Changes,
    evidence: Evidence<'a>,
    suspects: FixedBitSet,
    /// The diagnoses whose neighbours have been tried, and to what depth.
    explored: FxHashMap<Set, usize>,
    /// The states that are known to fit, with their costs by the conflicts and their true costs.
    weighed: IndexMap<Set, [f64; 2], FxBuildHasher>,
    /// The heaviest of those.
    leader: usize,
    /// By change, what it adds to the true cost beyond its price.
    surcharges: Vec<f64>,
    /// Each row has its own, since one is quick when little has changed.
    weighers: Vec<Weigher>,
    random: Pcg64,
}

impl WindowSearch {
    /// Whether one state must explain all the rows since step 0.
    pub(super) fn can_survey(&self) -> bool {
        !self.has_stages && self.memory.origins.is_empty()
    }

    /// Surveys the diagnoses, given what is known of the leader's ties.
    pub(super) fn survey(&mut self, group: Option<&Group>) -> Surveyed {
        let mut checker = self.memory.checker.take();
        let mut effort = if self.purpose == Purpose::Belief { FOR_BELIEF } else { FOR_TRACK };
        let size = self.plan.encoding().row.problem.size() as f64;
        // A true weight takes a pass over every row.
        let rows = if self.is_summed() { self.memory.entries.len() as f64 } else { 0.0 };
        effort.work *= (rows / 20.0).clamp(1.0, 8.0);
        effort.work = self.options.max_work.map_or(effort.work, |calls| calls as f64 * size);
        let mut survey = Survey::new(self, &checker, effort);
        let sum = survey.run(&mut checker, group);
        let surveyed = survey.finish(sum);
        self.memory.checker = checker;
        surveyed
    }
}

impl<'a> Survey<'a> {
    fn new(search: &'a WindowSearch, checker: &Option<Checker>, effort: Effort) -> Self {
        let best = &search.memory.found;
        let evidence = Evidence::new(search, checker, Work::new(effort.work as u64));
        let changes = evidence.changes.clone();
        let (explored, weighed, weighers) = Default::default();
        let mut survey = Self {
            suspects: FixedBitSet::with_capacity(changes.usual.len()),
            surcharges: vec![0.0; changes.count()],
            random: Pcg64::seed_from_u64(0),
            leader: 0,
            search,
            effort,
            changes,
            evidence,
            explored,
            weighed,
            weighers,
        };
        for found in best.iter().take(64).take_while(|it| it.cost <= best[0].cost + SLACK[0]) {
            let set = survey.changes.set(found.now());
            let own = match search.is_hard {
                true => survey.evidence.price(&set),
                false => survey.evidence.cost(&set, HARD),
            };
            if own < HARD || survey.weighed.is_empty() {
                survey.admit(&set);
                survey.weighed.insert(set, [own, found.cost]);
            }
        }
        survey
    }

    fn leader(&self) -> (Set, [f64; 2]) {
        let (set, costs) = self.weighed.get_index(self.leader).expect("the leader is weighed");
        (set.clone(), *costs)
    }

    /// The leader's cost by the conflicts. It is infinite if the work ran out before that was known.
    fn least_cost(&self) -> f64 {
        self.weighed[self.leader][0]
    }

    fn tolerance(&self) -> f64 {
        let [first, last] = self.effort.tolerance;
        let spent = 1.0 - self.evidence.work.left() as f64 / self.effort.work.max(1.0);
        first + (last - first) * spent.powi(3)
    }

    /// Sums the diagnoses near the leader's cost, then those with one more fault, and so on while
    /// that is worth the work.
    fn run(&mut self, checker: &mut Option<Checker>, group: Option<&Group>) -> Sum {
        let (search, states) = (self.search, &self.search.plan.encoding().states);
        if self.least_cost() == HARD {
            return self.listed();
        }
        for (fault, _) in group.iter().flat_map(|group| group.shares()) {
            states.marking(fault).for_each(|at| self.suspect(at));
        }
        for (at, own) in states.variables.iter().enumerate() {
            if !own.faults[usize::from(self.changes.usual[at])].is_empty() {
                self.suspect(at);
            }
        }
        let changes = (0..states.variables.len()).flat_map(|at| self.changes.of(at));
        let step = changes.map(|at| self.evidence.prices[at]).fold(HARD, f64::min);
        let crowd = self.crowd();
        let counted = group.and_then(|group| self.counted(group));
        let first = usize::from(counted.is_some());
        let mut best = counted.map_or_else(|| self.listed(), |sum| Sum { error: crowd, ..sum });
        let (mut omitted, mut doubt) = (crowd, 0.0);
        for stage in first.. {
            let floor = self.tolerance().max(self.effort.omission);
            if stage > 0 && (omitted <= floor || search.purpose == Purpose::Histories) {
                break;
            }
            if states.variables.len() <= SMALL[stage.min(1)] {
                (0..states.variables.len()).for_each(|at| self.suspect(at));
            }
            let (depth, slack) = (
                stage.min(1) + 1,
                match stage {
                    0 => (0.9 * step).clamp(SLACK[0], SLACK[1]),
                    _ => SLACK[0] + stage as f64 * step.clamp(2.0, SLACK[1]),
                },
            );
            self.weigh_without_each();
            self.explore(&self.leader().0, depth, slack);
            if stage == 0 && !self.ask_solver(checker, SLACK[0].min(step / 2.0)) {
                doubt = DOUBT;
            }
            if stage == 1 {
                self.ask_without_each(checker, slack);
            }
            omitted = if stage == 0 { crowd } else { omitted * crowd.min(0.3) };
            let sum = self.converge(depth, slack, omitted);
            let sum = sum.map(|sum| Sum { error: sum.error + omitted + doubt, ..sum });
            best = sum.filter(|sum| sum.error < best.error).unwrap_or(best);
            if self.evidence.work.is_spent() {
                break;
            }
        }
        if best.error >= 1.0 {
            best = self.listed();
        } else if !search.memory.proven && !search.is_summed() {
            best.error = 1.0;
        }
        best
    }

    /// The error from leaving out the diagnoses that have one more fault than the leader. It is at
    /// least the chance of a needless fault. Where two faults can stand in for one, it was measured
    /// on circuits to grow about as the root of their size.
    fn crowd(&self) -> f64 {
        let variables = self.changes.usual.len();
        let odds = |at| self.changes.of(at).map(|it| weight_of(self.evidence.prices[it])).sum();
        let odds: Vec<f64> = (0..variables).map(odds).collect();
        let mean = odds.iter().sum::<f64>() / variables.max(1) as f64;
        let pairs = (2.0 * libm::sqrt(variables as f64)).min(CROWD) * mean;
        let needless = 2.0 * odds.into_iter().fold(0.0, f64::max);
        let crowd = if self.least_cost() > 0.0 { pairs.max(needless) } else { needless };
        crowd / (1.0 + crowd)
    }

    /// Adds up and samples until the sample agrees with the sum, or the work runs out.
    fn converge(&mut self, depth: usize, slack: f64, omitted: f64) -> Option<Sum> {
        let (mut best, mut size) = (None::<Sum>, FIRST_SAMPLE);
        while let Some(mut sum) = self.add_up(slack) {
            let sample = self.sample(&sum, size);
            if self.evidence.work.is_spent() {
                break;
            }
            let is_near = sum.correct(&sample);
            self.fit_surcharges();
            let bases: Vec<_> = sample.iter().filter(|it| it.cost < HARD).collect();
            let bases = bases.iter().step_by(bases.len().div_ceil(BASES).max(1));
            let missed =
                bases.map(|it| self.explore(&it.draw.set, depth, slack)).fold(0.0, f64::max);
            let is_whole = sum.suspects == self.suspects;
            sum.error += missed / (4.0 + 4.0 * missed);
            let is_close =
                sum.error <= self.tolerance().max(omitted / 4.0) && (is_whole || depth > 1);
            // A sample that has all there is cannot grow, and may have no more to teach.
            let is_stuck = 2 * sample.len() < size
                && is_near
                && is_whole
                && best.as_ref().is_some_and(|best| sum.error > 0.99 * best.error);
            // A sum that leaves suspects out may look surer than it is.
            if best.as_ref().is_none_or(|best| sum.error < best.error + missed.min(0.5)) {
                best = Some(sum);
            }
            if is_close || is_stuck {
                break;
            }
            size *= if is_near && missed < 0.1 && 2 * sample.len() >= size { 3 } else { 1 };
        }
        best
    }

    /// The sets of the suspects' changes that resolve the known conflicts.
    fn add_up(&mut self, slack: f64) -> Option<Sum> {
        let price = |id: usize| (self.evidence.prices[id] + self.surcharges[id]).max(0.0);
        let changes = self.suspects.ones().flat_map(|at| self.changes.of(at));
        let changes = changes.map(|id| Element { id, price: price(id), is_summed: true });
        let elements: Vec<Element> = changes.chain(self.evidence.lapse_elements()).collect();
        let (leader, [own, _]) = self.leader();
        let surcharge: f64 = leader.iter().map(|&id| price(id) - self.evidence.prices[id]).sum();
        // Where the true costs differ from the prices, a wider margin is needed.
        let slack = if self.search.is_summed() { slack.max(2.0 * SLACK[0]) } else { slack };
        let (mut mixture, Evidence { conflicts, work, .. }) =
            (Mixture::default(), &mut self.evidence);
        let bounds = (own + surcharge + slack, slack);
        let allowed = hitting_sets(&mut mixture, &elements, conflicts.iter(), bounds, work)?;
        Some(Sum { slack, ..self.sum(mixture, allowed) })
    }

    fn sum(&self, mixture: Mixture, allowed: Family) -> Sum {
        let [own, cost] = self.weighed[0];
        let corrected = Family { cost: allowed.cost + cost - own, ..allowed };
        Sum { mixture, allowed, corrected, slack: 0.0, suspects: self.suspects.clone(), error: 1.0 }
    }

    /// The leader's ties, if they are all counted and nothing else comes within a fault's price of them.
    fn counted(&self, group: &Group) -> Option<Sum> {
        let (plan, states) = (&self.search.plan, &self.search.plan.encoding().states);
        let is_single = states.variables.iter().all(|own| own.faults.iter().all(|it| it.len() < 2));
        let is_known = group.optima.complete && self.search.is_monotone() && is_single;
        let price = plan.encoding().dominance(plan).price().filter(|_| is_known)?;
        let (mut mixture, mut families) = (Mixture::default(), Vec::<Family>::new());
        for node in &group.optima.nodes {
            let parts = |parts: &[usize]| parts.iter().map(|&at| families[at]).collect::<Vec<_>>();
            families.push(match node {
                Node::Label(label) => {
                    let (at, value) = states.values_marking(group.faults[*label]).next()?;
                    mixture.member(self.changes.number(at, value), price)
                }
                Node::All(all) => mixture.all(parts(all)),
                Node::Any(any) => mixture.any(&parts(any)),
            });
        }
        Some(self.sum(mixture, families[group.optima.root]))
    }

    /// The states that have been weighed, for want of anything better.
    fn listed(&self) -> Sum {
        let mut mixture = Mixture::default();
        let only =
            |(set, [_, cost]): (&Set, &[f64; 2])| Family { cost: *cost, ..mixture.only(set) };
        let families: Vec<Family> = self.weighed.iter().map(only).collect();
        let corrected = mixture.any(&families);
        Sum { corrected, ..self.sum(mixture, corrected) }
    }
}
