//! A leader and its rivals as a circuit.
//!
//! Any rivals whose territories do not overlap can be true together, so the terms are the
//! independent sets of a graph. They are compiled as a model counter does it: split into connected
//! pieces, branch on the most contested place, and remember each piece. That can take exponential
//! time, so if it runs long, the lighter rivals are no longer combined within their piece.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::build::{Builder, NEVER, Share, UnitId};
use super::{Circuit, NodeId};
use crate::Plan;
use crate::compiler::Partition;

/// The territories that one attempt may visit: so many, and so many more for each that there is.
const WORK: (usize, usize) = (20_000, 20);
/// Below this depth, all that is left of a piece counts as overlapping.
const MAX_DEPTH: usize = 100;

pub struct Rivalry {
    /// The leader's.
    pub log_weight: f64,
    /// By unit. Here and in a rival, None is a unit that had no way on, which makes any term impossible.
    pub leader: Vec<Option<Share>>,
    pub rivals: Vec<Departure>,
}

/// Another way that a piece of the plant might be.
pub struct Departure {
    /// Against the leader.
    pub log_odds: f64,
    /// Sorted places, in any numbering. Two rivals that change one unit have a place in common.
    pub territory: Vec<usize>,
    pub changes: Vec<(UnitId, Option<Share>)>,
}

/// The rivals that have one territory.
struct Group<'a> {
    territory: &'a [usize],
    /// The units that any of them changes, sorted.
    units: Vec<UnitId>,
    members: Vec<&'a Departure>,
}

/// An index into the groups, which are heaviest first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GroupId(usize);

/// A node, with the sorted units that it covers.
type Factor = (NodeId, Vec<UnitId>);

struct Compiler<'a> {
    builder: Builder<'a>,
    groups: &'a [Group<'a>],
    leader: Vec<NodeId>,
    /// How many of the groups are combined with others of their piece.
    combined: usize,
    work: usize,
    pieces: FxHashMap<Vec<GroupId>, Factor>,
    /// By first unit and length, the leader's node over a run of units.
    runs: FxHashMap<(usize, usize), NodeId>,
}

impl Rivalry {
    pub fn circuit(&self, plan: &Plan) -> Circuit {
        let mut by_territory = IndexMap::<&[usize], Vec<&Departure>, FxBuildHasher>::default();
        let rivals = self.rivals.iter().filter(|rival| rival.log_odds.is_finite());
        rivals.for_each(|rival| by_territory.entry(&rival.territory).or_default().push(rival));
        let mut groups: Vec<Group> = by_territory.into_iter().map(Group::new).collect();
        groups.sort_by(|a, b| b.log_odds().total_cmp(&a.log_odds()));
        let mut combined = groups.len();
        loop {
            match self.attempt(plan, &groups, combined) {
                Some(circuit) => return circuit,
                None => combined /= 4,
            }
        }
    }

    /// It always succeeds if no group is combined.
    fn attempt(&self, plan: &Plan, groups: &[Group], combined: usize) -> Option<Circuit> {
        let mut builder = Builder::of_units(plan);
        let units: Vec<UnitId> = (0..self.leader.len()).map(UnitId).collect();
        let leader =
            units.iter().map(|&unit| leaf(&mut builder, unit, self.leader[unit.0].clone()));
        let leader = leader.collect();
        let work = if combined == 0 { usize::MAX } else { WORK.0 + WORK.1 * groups.len() };
        let (pieces, runs) = Default::default();
        let mut compiler = Compiler { builder, groups, leader, combined, work, pieces, runs };
        let factors = compiler.factors(&(0..groups.len()).map(GroupId).collect::<Vec<_>>(), 0)?;
        let root = compiler.padded(factors, &units);
        Some(compiler.builder.finish(vec![(self.log_weight, root)]))
    }
}

impl<'a> Group<'a> {
    fn new((territory, members): (&'a [usize], Vec<&'a Departure>)) -> Self {
        let changes = members.iter().flat_map(|rival| &rival.changes);
        Self { territory, units: sorted(changes.map(|change| change.0)), members }
    }

    fn log_odds(&self) -> f64 {
        self.members.iter().map(|rival| rival.log_odds).fold(f64::MIN, f64::max)
    }

    fn has(&self, place: &usize) -> bool {
        self.territory.binary_search(place).is_ok()
    }
}

impl Compiler<'_> {
    /// A factor for each connected piece of these groups, unless the work runs out.
    fn factors(&mut self, ids: &[GroupId], depth: usize) -> Option<Vec<Factor>> {
        self.work = self.work.checked_sub(ids.len())?;
        let (mut linked, mut first_at) = (Partition::new(ids.len()), FxHashMap::default());
        for (at, id) in ids.iter().enumerate() {
            let group = &self.groups[id.0];
            let places = group.territory.iter().map(|&place| Ok(place));
            // Whatever the territories say, no unit may be in two factors.
            let places = places.chain(group.units.iter().map(|&unit| Err(unit)));
            linked.join(places.map(|place| *first_at.entry(place).or_insert(at)).chain([at]));
        }
        let pieces = linked.groups(0..ids.len()).into_iter();
        pieces
            .map(|piece| self.piece(piece.into_iter().map(|at| ids[at]).collect(), depth))
            .collect()
    }

    fn piece(&mut self, ids: Vec<GroupId>, depth: usize) -> Option<Factor> {
        if let Some(known) = self.pieces.get(&ids) {
            return Some(known.clone());
        }
        let groups = self.groups;
        let units = sorted(ids.iter().flat_map(|id| &groups[id.0].units).copied());
        let hub = self.hub(&ids).filter(|_| depth < MAX_DEPTH);
        let (holders, rest): (Vec<_>, Vec<_>) =
            ids.iter().partition(|id| hub.is_none_or(|hub| groups[id.0].has(&hub)));
        let factors = self.factors(&rest, depth + 1)?;
        let mut ways = vec![(0.0, self.padded(factors, &units))];
        for holder in holders {
            let group = &groups[holder.0];
            let is_apart = |id: &GroupId| {
                id.0.max(holder.0) < self.combined
                    && !groups[id.0].territory.iter().any(|place| group.has(place))
                    && !groups[id.0].units.iter().any(|unit| group.units.contains(unit))
            };
            let apart: Vec<GroupId> = rest.iter().copied().filter(is_apart).collect();
            let mut factors = self.factors(&apart, depth + 1)?;
            factors.push(self.members(group));
            ways.push((0.0, self.padded(factors, &units)));
        }
        let factor = (self.builder.any(ways), units);
        self.pieces.insert(ids, factor.clone());
        Some(factor)
    }

    /// The place that most of these groups hold. Of several, the middle one, which halves a chain.
    fn hub(&self, ids: &[GroupId]) -> Option<usize> {
        let mut counts = FxHashMap::<usize, usize>::default();
        let places = ids.iter().flat_map(|id| self.groups[id.0].territory);
        places.for_each(|&place| *counts.entry(place).or_default() += 1);
        let most = *counts.values().max()?;
        let tied = sorted(counts.into_iter().filter(|count| count.1 == most).map(|count| count.0));
        Some(tied[tied.len() / 2])
    }

    /// One of a group's rivals.
    fn members(&mut self, group: &Group) -> Factor {
        let mut ways = Vec::new();
        for rival in &group.members {
            let changes = rival.changes.iter().cloned();
            let leaves =
                changes.map(|(unit, own)| (leaf(&mut self.builder, unit, own), vec![unit]));
            let leaves = leaves.collect();
            ways.push((rival.log_odds, self.padded(leaves, &group.units)));
        }
        (self.builder.any(ways), group.units.clone())
    }

    /// The product of some factors, and of the leader in the rest of these sorted units.
    fn padded(&mut self, factors: Vec<Factor>, units: &[UnitId]) -> NodeId {
        let covered = sorted(factors.iter().flat_map(|factor| &factor.1).copied());
        let rest: Vec<usize> =
            units.iter().filter(|unit| covered.binary_search(unit).is_err()).map(|u| u.0).collect();
        let mut children: Vec<NodeId> = factors.into_iter().map(|factor| factor.0).collect();
        for mut run in rest.chunk_by(|a, b| a + 1 == *b) {
            // Runs are cut as in a segment tree, so that all the alternatives share a few nodes.
            while let Some(&first) = run.first() {
                let length = 1 << first.trailing_zeros().min(run.len().ilog2());
                children.push(self.run(first, length));
                run = &run[length..];
            }
        }
        self.builder.all(children)
    }

    fn run(&mut self, first: usize, length: usize) -> NodeId {
        if length == 1 {
            return self.leader[first];
        } else if let Some(&known) = self.runs.get(&(first, length)) {
            return known;
        }
        let halves = [first, first + length / 2].map(|first| self.run(first, length / 2));
        let node = self.builder.all(halves.into());
        self.runs.insert((first, length), node);
        node
    }
}

fn leaf(builder: &mut Builder, unit: UnitId, share: Option<Share>) -> NodeId {
    share.map_or(NEVER, |share| builder.leaf(unit, share))
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
