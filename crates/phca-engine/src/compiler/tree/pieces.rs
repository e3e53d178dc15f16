//! One step of a model as pieces, which share nothing but wires.

use smallvec::SmallVec;

use super::gates::{Gates, Own};
use super::limits::LEAF_VALUATIONS;
use super::{Decomposition, Factor, FactorId, RegionId, Source, Wire, WireId};
use crate::model::{Expr, LocationId, Marking, Mechanism, Model, VariableId};

/// A region with the constraints that read it, or a constraint alone.
#[derive(Debug, Clone, Default)]
pub(super) struct Piece {
    pub region: Option<RegionId>,
    pub factors: SmallVec<[FactorId; 2]>,
    /// The wires that it produces.
    pub outputs: SmallVec<[WireId; 4]>,
    /// Every wire that it produces or reads, sorted. Some may reach no other piece.
    pub wires: SmallVec<[WireId; 4]>,
    /// A bound on its transitions, times the valuations that each can have.
    pub transitions: f64,
}

impl Decomposition {
    /// Lists the factors in causal order, with gates wherever a part reads too much.
    pub(super) fn add_factors(&mut self, model: &Model, mechanisms: &[Mechanism], ungated: usize) {
        let given: Vec<bool> = self.sources.iter().map(|&s| s != Source::Factor).collect();
        let mut gates = Gates::new(&given, ungated);
        let mut reads = vec![Vec::new(); model.parts.len()];
        for constraint in mechanisms.iter().flat_map(|mechanism| &mechanism.constraints) {
            if let Some(part) = constraint.part {
                reads[part].push(&constraint.condition);
            }
        }
        for location in &model.locations {
            reads[location.part].extend(location.rules.iter().map(|rule| &rule.guard));
        }
        let mut owned = vec![Vec::new(); model.parts.len()];
        for (id, variable) in model.variables.iter().enumerate() {
            if let Some(owner) = variable.owner {
                owned[owner].push(id);
            }
        }
        let in_part = |part| move |l: LocationId| Some(model.locations[l].part) == part;
        let is_wide = |(part, conditions): (usize, &Vec<&Expr>)| {
            let own = Own { variables: &owned[part], locations: &in_part(Some(part)) };
            gates.is_wide(conditions.iter().copied(), &own)
        };
        let wide: Vec<bool> = reads.iter().enumerate().map(is_wide).collect();

        for mechanism in mechanisms.iter().filter(|m| !m.outputs.iter().any(|&v| given[v])) {
            let mut mechanism = mechanism.clone();
            for constraint in &mut mechanism.constraints {
                let own =
                    Own { variables: &mechanism.outputs, locations: &in_part(constraint.part) };
                let condition = &mut constraint.condition;
                if constraint.part.is_some_and(|part| wide[part])
                    || gates.is_wide([&*condition].into_iter(), &own)
                {
                    *condition = gates.cut(condition, &own);
                }
            }
            self.factors.append(&mut gates.made);
            self.factors.push(Factor::Mechanism(mechanism));
        }
        for (id, location) in model.locations.iter().enumerate().filter(|(_, l)| wide[l.part]) {
            let Some(region) = self.regions.of[id] else { continue };
            let is_own = |l: LocationId| self.regions.of[l] == Some(region);
            let own = Own { variables: &[], locations: &is_own };
            let cut = |guard: &Expr| (guard.clone(), gates.cut(guard, &own));
            let guards: Vec<_> = location.rules.iter().map(|rule| &rule.guard).map(cut).collect();
            let changed = guards.into_iter().filter(|(before, after)| before != after);
            self.regions.all[RegionId(region)].guards.extend(changed);
        }
        self.hazards = model.hazards.iter().map(|hazard| gates.gate(&hazard.condition)).collect();
        self.factors.append(&mut gates.made);
        self.sources.resize(gates.variables, Source::Factor);
    }

    /// Puts each factor with the region that it reads most, while that keeps the region's leaf small.
    pub(super) fn pieces(&mut self, model: &Model) -> Vec<Piece> {
        let region_piece = |index: usize| {
            let transitions = self.regions.all[index].transitions;
            Piece {
                region: Some(RegionId::new(index)),
                transitions: transitions.map_or(f64::INFINITY, |count| count.max(1) as f64),
                ..Piece::default()
            }
        };
        let mut pieces: Vec<Piece> = (0..self.regions.all.len()).map(region_piece).collect();
        let mut tests = Vec::new();
        let mut valuations = Vec::new();
        for (index, piece) in pieces.iter_mut().enumerate() {
            self.connect_region(model, RegionId::new(index), piece, &mut tests);
            valuations
                .push(piece.wires.iter().map(|&wire| self.size(model, wire)).product::<f64>());
        }
        for (index, factor) in self.factors.iter().enumerate() {
            let home = self.home(factor);
            let spread = self.spread(model, factor, home);
            let mut wires: Vec<_> = self.variable_wires(factor.variables()).collect();
            let growth = |piece: &Piece| {
                let inputs = wires.iter().filter(|wire| !factor.outputs().contains(&wire.index()));
                let new = inputs.filter(|wire| !piece.wires.contains(wire));
                spread * new.map(|&wire| self.size(model, wire)).product::<f64>()
            };
            let housed = home.map(|home| (home.index(), growth(&pieces[home.index()])));
            let at = match housed {
                Some((at, growth))
                    if growth <= 1.0 || valuations[at] * growth <= LEAF_VALUATIONS =>
                {
                    valuations[at] *= growth;
                    at
                }
                _ => {
                    pieces.push(Piece { transitions: 1.0, ..Piece::default() });
                    pieces.len() - 1
                }
            };
            let piece = &mut pieces[at];
            for condition in factor.conditions() {
                self.ask(&condition, piece.region, &mut wires, &mut tests);
            }
            piece.factors.push(FactorId::new(index));
            piece.outputs.extend(factor.outputs().iter().map(|&output| WireId::new(output)));
            piece.wires.extend(wires);
            piece.transitions *= spread;
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for (region, test) in tests.into_iter().filter(|test| seen.insert(test.clone())) {
            self.regions.all[region].tests.push(test);
        }
        for piece in &mut pieces {
            piece.wires.extend_from_slice(&piece.outputs);
            piece.wires.sort_unstable();
            piece.wires.dedup();
        }
        pieces
    }

    /// Gives a region's piece the wires that its rules read, and those that tell of it.
    fn connect_region(&self, model: &Model, id: RegionId, piece: &mut Piece, tests: &mut Tests) {
        let region = &self.regions.all[id];
        let mut wires = Vec::new();
        let rules = self.regions.locations(model, id).flat_map(|l| &model.locations[l].rules);
        for guard in rules.map(|rule| region.guards.get(&rule.guard).unwrap_or(&rule.guard)) {
            wires.extend(self.variable_wires(guard.variables()));
            self.ask(guard, Some(id), &mut wires, tests);
        }
        for &composite in &region.shared {
            self.ask(&Expr::Marked(composite), Some(id), &mut wires, tests);
        }
        wires.extend(region.outer.map(|outer| self.wire(Wire::Inward(outer))));
        wires.extend(region.hears.iter().map(|&other| self.wire(Wire::Outward(other))));
        wires.sort_unstable();
        wires.dedup();
        piece.wires = wires.into();
        piece.outputs.push(self.wire(Wire::View(id)));
        piece.outputs.extend((!region.shared.is_empty()).then(|| self.wire(Wire::Inward(id))));
        piece.outputs.extend(region.leaves.then(|| self.wire(Wire::Outward(id))));
    }

    fn variable_wires(&self, variables: Vec<VariableId>) -> impl Iterator<Item = WireId> + '_ {
        variables.into_iter().filter(|&v| self.sources[v] == Source::Factor).map(WireId::new)
    }

    /// Notes what a condition asks of regions other than `home`: the largest pieces of it that read
    /// one region and nothing else.
    fn ask(
        &self,
        condition: &Expr,
        home: Option<RegionId>,
        wires: &mut Vec<WireId>,
        tests: &mut Tests,
    ) {
        let only_region = |condition: &Expr| {
            let mut read = condition.locations().into_iter().flat_map(|l| self.regions.deciding(l));
            let first = read.next().filter(|_| condition.variables().is_empty())?;
            read.all(|region| region == first).then_some(first)
        };
        let mut asked = Vec::new();
        match (only_region(condition), condition) {
            (Some(region), _) => asked.push((region, condition.clone())),
            (None, Expr::Marked(location)) => {
                asked.extend(self.regions.deciding(*location).map(|r| (r, condition.clone())));
            }
            (None, _) => {
                let mut lists = std::collections::BTreeMap::<RegionId, Vec<Expr>>::new();
                for operand in condition.operands() {
                    match only_region(operand) {
                        Some(region) => lists.entry(region).or_default().push(operand.clone()),
                        None => self.ask(operand, home, wires, tests),
                    }
                }
                for (region, list) in lists {
                    match condition {
                        Expr::And(_) => asked.push((region, Expr::And(list))),
                        Expr::Or(_) => asked.push((region, Expr::Or(list))),
                        _ => asked.extend(list.into_iter().map(|operand| (region, operand))),
                    }
                }
            }
        }
        asked.retain(|&(region, _)| Some(region) != home);
        wires.extend(asked.iter().map(|&(region, _)| self.wire(Wire::View(region))));
        tests.extend(asked);
    }

    /// The region whose locations a factor mentions most.
    fn home(&self, factor: &Factor) -> Option<RegionId> {
        let locations = factor.conditions().flat_map(|condition| condition.locations());
        let mut read: Vec<_> = locations.flat_map(|l| self.regions.deciding(l)).collect();
        read.sort_unstable();
        read.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0])
    }

    /// About how many valuations of its outputs a factor allows at most.
    fn spread(&self, model: &Model, factor: &Factor, home: Option<RegionId>) -> f64 {
        let Factor::Mechanism(mechanism) = factor else { return 1.0 };
        let count = |marking: &Marking| {
            let marked = |location| model.is_marked(marking, location);
            mechanism.assignments(model, &|_| 0, &marked).map_or(usize::MAX, |found| found.len())
        };
        let markings = home.map_or(&[][..], |home| &self.regions.all[home].markings);
        let most = markings.iter().map(count).max().unwrap_or_else(|| count(&Marking::new()));
        most.max(1) as f64
    }
}

type Tests = Vec<(RegionId, Expr)>;
