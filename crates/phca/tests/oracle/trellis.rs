//! The hidden Markov model written out in full, with the textbook algorithms over it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use phca::model::LocationId;
use phca::{Distinct, Model, Row, Scoring};

use crate::meaning::{self, Marking, Valuation};

/// A marking's number.
pub type State = usize;
/// A log weight for each marking that has any weight.
pub type Layer = BTreeMap<State, f64>;
/// Markings from the oldest to the newest, with a log weight.
pub type Path = (Vec<State>, f64);

/// A valuation that a marking allows, whatever the row.
pub struct World {
    pub valuation: Valuation,
    pub weight: f64,
    pub successors: Rc<[(State, f64)]>,
}

/// A marking under a row: its log weight if it is the last, and that of each step out of it.
struct Node {
    last: f64,
    steps: Vec<(State, f64)>,
}

/// A model's markings and steps, worked out as they are met.
pub struct Trellis<'a> {
    pub model: &'a Model,
    valuations: Vec<Valuation>,
    markings: Vec<Marking>,
    states: HashMap<Marking, State>,
    worlds: HashMap<State, Rc<[World]>>,
    nodes: HashMap<(State, Row), Rc<Node>>,
}

impl<'a> Trellis<'a> {
    pub fn new(model: &'a Model) -> Self {
        assert!(model.locations.len() <= Marking::BITS as usize);
        let all: Vec<_> = (0..model.variables.len()).collect();
        let valuations = meaning::variations(model, &vec![0; all.len()], &all);
        let (markings, states, worlds, nodes) = Default::default();
        Self { model, valuations, markings, states, worlds, nodes }
    }

    /// How many markings have been met.
    pub fn size(&self) -> usize {
        self.markings.len()
    }

    fn state(&mut self, marking: Marking) -> State {
        *self.states.entry(marking).or_insert_with(|| {
            self.markings.push(marking);
            self.markings.len() - 1
        })
    }

    /// The marking with these names, if it has been met.
    pub fn named(&self, names: &[String]) -> Option<State> {
        let marking: Option<Vec<_>> = names.iter().map(|name| self.model.location(name)).collect();
        self.of(&marking?)
    }

    /// The marking with these primitives, if it has been met.
    pub fn of(&self, marking: &[LocationId]) -> Option<State> {
        self.states.get(&meaning::set_of(marking.iter().copied())).copied()
    }

    /// The names of a marking's primitives, sorted.
    pub fn names(&self, state: State) -> Vec<String> {
        let marked =
            (0..self.model.locations.len()).filter(|id| self.markings[state] >> id & 1 == 1);
        let names = marked.map(|id| self.model.locations[id].name.clone());
        names.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn is_marked(&self, state: State, location: LocationId) -> bool {
        meaning::marked(self.model, self.markings[state], location)
    }

    /// The names of a marking's faults, sorted.
    pub fn faults(&self, state: State) -> Vec<String> {
        let locations = self.model.locations.iter().enumerate();
        let faults =
            locations.filter(|&(id, location)| location.fault && self.is_marked(state, id));
        let mut names: Vec<_> = faults.map(|(_, location)| location.name.clone()).collect();
        names.sort();
        names
    }

    pub fn worlds(&mut self, state: State) -> Rc<[World]> {
        if !self.worlds.contains_key(&state) {
            let (model, marking) = (self.model, self.markings[state]);
            let weigh = |v: &Valuation| (v.clone(), meaning::constraint_weight(model, marking, v));
            let allowed: Vec<_> = self.valuations.iter().map(weigh).filter(|v| v.1 > 0.0).collect();
            let mut by_guards: HashMap<_, Rc<[_]>> = HashMap::new();
            let worlds = allowed.into_iter().map(|(valuation, weight)| {
                let guards = meaning::guards(model, marking, &valuation);
                let successors = by_guards.entry(guards).or_insert_with(|| {
                    let chances = meaning::step(model, marking, &valuation).into_iter();
                    chances.map(|(next, p)| (self.state(next), p)).collect()
                });
                World { valuation, weight, successors: successors.clone() }
            });
            let worlds = worlds.collect();
            self.worlds.insert(state, worlds);
        }
        self.worlds[&state].clone()
    }

    fn node(&mut self, state: State, row: &Row) -> Rc<Node> {
        if let Some(node) = self.nodes.get(&(state, row.clone())) {
            return node.clone();
        }
        let summed = self.model.scoring == Scoring::Likelihood;
        let combine = |a: f64, b: f64| if summed { a + b } else { a.max(b) };
        let (mut last, mut steps) = (0.0, BTreeMap::new());
        for world in self.worlds(state).iter() {
            let weight = world.weight * meaning::row_weight(self.model, row, &world.valuation);
            let discount =
                || meaning::discount(self.model, self.markings[state], row, &world.valuation);
            let weight = if weight > 0.0 { weight * discount() } else { 0.0 };
            last = combine(last, weight);
            for &(next, probability) in world.successors.iter().filter(|_| weight > 0.0) {
                let total = steps.entry(next).or_insert(0.0);
                *total = combine(*total, weight * probability);
            }
        }
        let steps = steps.into_iter().map(|(next, weight)| (next, weight.ln())).collect();
        let node = Rc::new(Node { last: last.ln(), steps });
        self.nodes.insert((state, row.clone()), node.clone());
        node
    }

    /// The markings at step 0, before its row is weighed.
    pub fn start(&mut self) -> Layer {
        meaning::start(self.model).into_iter().map(|(m, p)| (self.state(m), p.ln())).collect()
    }

    /// The next step's markings. Paths that meet are joined by [`f64::max`] or [`log_sum`].
    pub fn advance(&mut self, layer: &Layer, row: &Row, join: fn(f64, f64) -> f64) -> Layer {
        let mut next = Layer::new();
        for (&state, &before) in layer {
            for &(successor, step) in &self.node(state, row).steps {
                let weight = before + step;
                next.entry(successor).and_modify(|w| *w = join(*w, weight)).or_insert(weight);
            }
        }
        next
    }

    /// The markings that fit `row`, weighed as the last of their trajectories.
    pub fn weigh(&mut self, layer: &Layer, row: &Row) -> Layer {
        let weighed = layer.iter().map(|(&state, &w)| (state, w + self.node(state, row).last));
        weighed.filter(|(_, weight)| weight.is_finite()).collect()
    }

    /// The `count` heaviest paths that begin in `first` and have one marking for each of `rows`.
    pub fn best_paths(&mut self, first: &Layer, rows: &[Row], count: usize) -> Vec<Path> {
        let (last_row, earlier) = rows.split_last().unwrap();
        let mut paths: Vec<Path> = first.iter().map(|(&state, &w)| (vec![state], w)).collect();
        for row in earlier {
            let mut arriving: BTreeMap<State, Vec<(&[State], f64)>> = BTreeMap::new();
            for (path, weight) in &paths {
                for &(next, step) in &self.node(path[path.len() - 1], row).steps {
                    arriving.entry(next).or_default().push((path, weight + step));
                }
            }
            let extended = arriving.into_iter().flat_map(|(next, paths)| {
                let best = heaviest(paths, count).into_iter();
                best.map(move |(path, weight)| ([path, &[next]].concat(), weight))
            });
            paths = extended.collect();
        }
        for (path, weight) in &mut paths {
            *weight += self.node(path[path.len() - 1], last_row).last;
        }
        paths.retain(|(_, weight)| weight.is_finite());
        heaviest(paths, count)
    }

    /// The `count` heaviest paths from `first` through `rows` that differ as `distinct` says.
    /// Only with [`Distinct::Trajectories`] do they have more than their last marking.
    pub fn ranking(
        &mut self,
        first: &Layer,
        rows: &[Row],
        distinct: Distinct,
        count: usize,
    ) -> Vec<Path> {
        if distinct == Distinct::Trajectories {
            return self.best_paths(first, rows, count);
        }
        let now = self.best_through(first, rows, |_, _, _| true);
        let mut ranking =
            heaviest(now.into_iter().map(|(s, w)| (vec![s], w)).collect(), usize::MAX);
        if distinct == Distinct::Faults {
            let mut seen = std::collections::HashSet::new();
            ranking.retain(|(path, _)| seen.insert(self.faults(path[0])));
        }
        heaviest(ranking, count)
    }

    /// For each last marking, the heaviest path from `first` whose every marking is `allowed`,
    /// which is given its place in `rows`.
    pub fn best_through(
        &mut self,
        first: &Layer,
        rows: &[Row],
        allowed: impl Fn(&Self, usize, State) -> bool,
    ) -> Layer {
        let mut layer = first.clone();
        for (index, row) in rows.iter().enumerate() {
            layer.retain(|&state, _| allowed(self, index, state));
            let last = index + 1 == rows.len();
            layer =
                if last { self.weigh(&layer, row) } else { self.advance(&layer, row, f64::max) };
        }
        layer
    }

    /// The fewest of a row's readings without which some marking in `layer` fits it.
    pub fn smallest_conflict(&mut self, layer: &Layer, row: &Row) -> Option<usize> {
        let signals = self.model.signals.iter().enumerate();
        let readings = signals.filter(|(_, signal)| crate::trial::is_reading(signal));
        let readings: Vec<_> = readings.map(|(id, _)| id).collect();
        let mut subsets: Vec<usize> = (0..1 << readings.len()).collect();
        subsets.sort_by_key(|subset| subset.count_ones());
        let fitting = subsets.into_iter().find(|subset| {
            let mut row = row.clone();
            let chosen = readings.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            chosen.for_each(|(_, &signal)| row.set(signal, None));
            !self.weigh(layer, &row).is_empty()
        });
        fitting.map(|subset| subset.count_ones() as usize)
    }
}

/// The log of the sum of two weights given as logs.
pub fn log_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

/// The probabilities that log weights are in proportion to.
pub fn normalised(layer: &Layer) -> BTreeMap<State, f64> {
    let total = layer.values().copied().reduce(log_sum).unwrap_or(0.0);
    layer.iter().map(|(&state, weight)| (state, (weight - total).exp())).collect()
}

/// The `count` heaviest items, heaviest first.
pub fn heaviest<T>(mut items: Vec<(T, f64)>, count: usize) -> Vec<(T, f64)> {
    items.sort_by(|a, b| b.1.total_cmp(&a.1));
    items.truncate(count);
    items
}
