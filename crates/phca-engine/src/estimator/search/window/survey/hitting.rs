//! Adds up the sets that resolve some conflicts, without listing them.
//!
//! It is a weighted model counter with a bound on cost. Elements that resolve the same conflicts
//! become one class. It branches on a class, splits what is left into independent components, and
//! solves equal components once.

use fixedbitset::FixedBitSet;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::compiler::Partition;
use crate::estimator::search::posterior::{Family, Mixture, Set};
use crate::solver::{HARD, TIE, Work};

/// How many branchings may nest, which bounds the stack.
const DEEPEST: usize = 600;

/// A set that has all the `causes` must have one of the `ways` too. Both are sorted.
#[derive(Clone, Default)]
pub struct Conflict {
    pub causes: Set,
    pub ways: Vec<usize>,
}

/// Something that a set may have.
#[derive(Clone, Copy)]
pub struct Element {
    pub id: usize,
    /// Not negative.
    pub price: f64,
    /// If not, then of the sets that differ only in such elements, just the cheapest counts.
    pub is_summed: bool,
}

struct Class {
    /// That of its cheapest element.
    price: f64,
    is_summed: bool,
    /// The sets that have one or more of its elements, and those that have any number.
    some: Family,
    free: Family,
}

/// A conflict among classes.
struct Clause {
    causes: Vec<usize>,
    ways: Vec<usize>,
}

/// Classes without a value, and the clauses that join them.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Component {
    classes: Vec<usize>,
    clauses: Vec<usize>,
}

/// Some sets, and the cost of the cheapest.
type Solved = Option<(Family, f64)>;

struct Counter<'a> {
    mixture: &'a mut Mixture,
    classes: Vec<Class>,
    clauses: &'a [Clause],
    values: Vec<Option<bool>>,
    /// By class, for [`Counter::bound`], and its place in the component that is being split.
    residues: Vec<f64>,
    places: Vec<usize>,
    /// Each with the limit under which it was solved.
    solved: FxHashMap<Component, (f64, Solved)>,
    slack: f64,
    depth: usize,
    work: &'a mut Work,
}

/// The sets of these elements, which are sorted, that resolve the conflicts. It has all that cost
/// no more than `limit`, nor `slack` more than the cheapest, and some others. It gives nothing if
/// there are none, or the work runs out.
pub fn hitting_sets<'a>(
    mixture: &mut Mixture,
    elements: &[Element],
    conflicts: impl Iterator<Item = &'a Conflict>,
    (limit, slack): (f64, f64),
    work: &mut Work,
) -> Option<Family> {
    let (size, rows) = (elements.len(), essential(elements, conflicts, work));
    let mut occurrences = vec![Vec::new(); 2 * size];
    for (index, row) in rows.iter().enumerate() {
        row.ones().for_each(|at| occurrences[at].push(index));
    }
    let mut alike = IndexMap::<_, Vec<Element>, FxBuildHasher>::default();
    for (at, element) in elements.iter().enumerate() {
        let cause = (!occurrences[size + at].is_empty()).then_some(at);
        alike.entry((&occurrences[at], cause, element.is_summed)).or_default().push(*element);
    }
    let mut clauses: Vec<_> =
        rows.iter().map(|_| Clause { causes: vec![], ways: vec![] }).collect();
    for (class, (ways, cause, _)) in alike.keys().enumerate() {
        ways.iter().for_each(|&at| clauses[at].ways.push(class));
        let causes = cause.iter().flat_map(|at| &occurrences[size + at]);
        causes.for_each(|&at| clauses[at].causes.push(class));
    }
    clauses.sort_by_key(|clause| clause.ways.len());
    let classes: Vec<Class> = alike.values().map(|members| Class::of(mixture, members)).collect();
    let whole =
        Component { classes: (0..classes.len()).collect(), clauses: (0..clauses.len()).collect() };
    let mut counter = Counter {
        mixture,
        values: vec![None; classes.len()],
        residues: vec![0.0; classes.len()],
        places: vec![0; classes.len()],
        classes,
        clauses: &clauses,
        solved: FxHashMap::default(),
        slack,
        depth: 0,
        work,
    };
    let solved = counter.product(&whole, &[], limit);
    solved.filter(|_| !work.is_spent()).map(|(family, _)| family)
}

/// The conflicts that can apply and that no other implies, each as a bit for each way, then for each cause.
fn essential<'a>(
    elements: &[Element],
    conflicts: impl Iterator<Item = &'a Conflict>,
    work: &mut Work,
) -> Vec<FixedBitSet> {
    let mut places = vec![None; elements.last().map_or(0, |last| last.id + 1)];
    elements.iter().enumerate().for_each(|(at, element)| places[element.id] = Some(at));
    let place = |id: &usize| *places.get(*id)?;
    let row = |conflict: &Conflict| {
        let mut row = FixedBitSet::with_capacity(2 * elements.len());
        for cause in &conflict.causes {
            row.insert(elements.len() + place(cause)?);
        }
        row.extend(conflict.ways.iter().filter_map(place));
        Some(row)
    };
    let mut rows: Vec<FixedBitSet> = conflicts.filter_map(row).collect();
    rows.sort_by_cached_key(|row| row.count_ones(..));
    let mut kept: Vec<FixedBitSet> = Vec::new();
    for row in rows {
        work.spend((kept.len() + elements.len() / 4) as u64);
        if !kept.iter().any(|smaller| smaller.is_subset(&row)) {
            kept.push(row);
        }
    }
    kept
}

impl Class {
    fn of(mixture: &mut Mixture, members: &[Element]) -> Self {
        let cheapest = members.iter().min_by(|a, b| a.price.total_cmp(&b.price));
        let &Element { id, price, is_summed } = cheapest.expect("a class has a member");
        if !is_summed {
            return Self {
                price,
                is_summed,
                some: mixture.member(id, price),
                free: Family::NOTHING,
            };
        }
        let (some, free) = Self::subsets(mixture, members);
        Self { price, is_summed, some, free }
    }

    /// The sets with one or more members, and those with any number.
    fn subsets(mixture: &mut Mixture, members: &[Element]) -> (Family, Family) {
        let some = match members {
            [only] => mixture.member(only.id, only.price),
            _ => {
                let (left, right) = members.split_at(members.len() / 2);
                let (left, right) = (Self::subsets(mixture, left), Self::subsets(mixture, right));
                let on_left = mixture.all([left.0, right.1]);
                mixture.any(&[on_left, right.0])
            }
        };
        (some, mixture.any(&[Family::NOTHING, some]))
    }
}

impl Counter<'_> {
    /// Solves a component in which some classes take these values.
    fn product(&mut self, whole: &Component, given: &[(usize, bool)], limit: f64) -> Solved {
        given.iter().for_each(|&(class, value)| self.values[class] = Some(value));
        let solved =
            self.propagate(&whole.clauses).and_then(|open| self.multiply(whole, open, limit));
        whole.classes.iter().for_each(|&class| self.values[class] = None);
        solved
    }

    /// Gives classes the values that clauses force. It gives the clauses that are left, unless one fails.
    fn propagate(&mut self, clauses: &[usize]) -> Option<Vec<usize>> {
        let (mut open, mut is_settled) = (clauses.to_vec(), false);
        while !std::mem::replace(&mut is_settled, true) {
            let mut kept = 0;
            for index in 0..open.len() {
                let Clause { causes, ways } = &self.clauses[open[index]];
                self.work.spend(4 + ways.len() as u64);
                let mut escapes =
                    causes.iter().map(|&at| (at, false)).chain(ways.iter().map(|&at| (at, true)));
                let (mut count, mut last) = (0, None);
                let is_resolved = escapes.any(|(at, value)| {
                    if self.values[at].is_none() {
                        (count, last) = (count + 1, Some((at, value)));
                    }
                    self.values[at] == Some(value)
                });
                if !is_resolved && count > 1 {
                    (open[kept], kept) = (open[index], kept + 1);
                } else if !is_resolved {
                    let (class, value) = last?;
                    (self.values[class], is_settled) = (Some(value), false);
                }
            }
            open.truncate(kept);
        }
        Some(open)
    }

    fn multiply(&mut self, whole: &Component, open: Vec<usize>, limit: f64) -> Solved {
        let taken = whole.classes.iter().filter(|&&at| self.values[at] == Some(true));
        let (mut factors, prices): (Vec<Family>, Vec<f64>) =
            taken.map(|&at| (self.classes[at].some, self.classes[at].price)).unzip();
        let mut least: f64 = prices.iter().sum();
        if least + self.bound(&whole.classes, &open) > limit + TIE || !self.work.spend(50) {
            return None;
        }
        let components = self.split(whole, open);
        let bounds: Vec<f64> =
            components.iter().map(|it| self.bound(&it.classes, &it.clauses)).collect();
        least += bounds.iter().sum::<f64>();
        for (component, bound) in components.into_iter().zip(bounds) {
            if component.clauses.is_empty() {
                factors.extend(component.classes.iter().map(|&at| self.classes[at].free));
            } else {
                let (family, own) = self.once(component, limit - least + bound)?;
                least += own - bound;
                factors.push(family);
            }
        }
        Some((self.mixture.all(factors), least))
    }

    fn unset<'b>(&'b self, classes: &'b [usize]) -> impl Iterator<Item = usize> + 'b {
        classes.iter().copied().filter(|&at| self.values[at].is_none())
    }

    /// The components, smallest first. One without clauses has the classes that are in none.
    fn split(&mut self, whole: &Component, open: Vec<usize>) -> Vec<Component> {
        whole.classes.iter().enumerate().for_each(|(place, &at)| self.places[at] = place);
        let mut linked = Partition::new(whole.classes.len());
        let places = |clause: usize| {
            let Clause { causes, ways } = &self.clauses[clause];
            self.unset(causes).chain(self.unset(ways)).map(|at| self.places[at])
        };
        open.iter().for_each(|&clause| linked.join(places(clause)));
        let (mut homes, mut components) =
            (vec![0; whole.classes.len()], vec![Component::default()]);
        for clause in open {
            let root = linked.find(places(clause).next().expect("an open clause has classes"));
            if homes[root] == 0 {
                homes[root] = components.len();
                components.push(Component::default());
            }
            components[homes[root]].clauses.push(clause);
        }
        for class in self.unset(&whole.classes) {
            components[homes[linked.find(self.places[class])]].classes.push(class);
        }
        components.sort_by_key(|component| component.clauses.len());
        components
    }

    /// The least that resolving some clauses can cost. Each in turn takes what it can from the
    /// prices of its ways, and a class adds at least what is left of its price.
    fn bound(&mut self, classes: &[usize], clauses: &[usize]) -> f64 {
        for &at in classes {
            self.residues[at] =
                if self.values[at].is_none() { self.classes[at].price } else { HARD };
        }
        let mut bound = 0.0;
        for Clause { causes, ways } in clauses.iter().map(|&at| &self.clauses[at]) {
            let least = self.unset(ways).map(|at| self.residues[at]).fold(HARD, f64::min);
            if least > 0.0 && self.unset(causes).next().is_none() {
                bound += least;
                ways.iter().for_each(|&at| self.residues[at] -= least);
            }
        }
        bound
    }

    /// Solves a component, unless an equal one has been.
    fn once(&mut self, component: Component, limit: f64) -> Solved {
        let solved = match self.solved.get(&component) {
            Some(&(tried, solved))
                if tried + TIE
                    >= solved.map_or(limit, |(_, least)| limit.min(least + self.slack)) =>
            {
                solved
            }
            _ if self.depth == DEEPEST => return self.work.spend(u64::MAX).then_some(None)?,
            _ => {
                self.depth += 1;
                let solved = self.sum(&component, limit);
                self.depth -= 1;
                self.solved.insert(component, (limit, solved));
                solved
            }
        };
        solved.filter(|&(_, least)| least <= limit + TIE)
    }

    /// Solves a component with one class and without it.
    fn sum(&mut self, component: &Component, limit: f64) -> Solved {
        let spare = limit + TIE - self.bound(&component.classes, &component.clauses);
        let too_dear = component.classes.iter().filter(|&&at| self.residues[at] > spare);
        let too_dear: Vec<_> = too_dear.map(|&at| (at, false)).collect();
        if !too_dear.is_empty() {
            return self.product(component, &too_dear, limit);
        }
        let class = self.pivot(component);
        let is_summed = self.classes[class].is_summed;
        let with = self.product(component, &[(class, true)], limit);
        let slack = if is_summed { self.slack } else { -3.0 * TIE };
        let limit = with.map_or(limit, |(_, least)| limit.min(least + slack));
        match (with, self.product(component, &[(class, false)], limit)) {
            (Some(a), Some(b)) if is_summed => Some((self.mixture.any(&[a.0, b.0]), a.1.min(b.1))),
            (with, without) => without.or(with),
        }
    }

    /// From the clause with the fewest choices, the class that resolves the most. Those that are
    /// not summed wait until no other is left.
    fn pivot(&mut self, component: &Component) -> usize {
        let has_sums = component.classes.iter().any(|&at| self.classes[at].is_summed);
        let mut counts = std::mem::take(&mut self.places);
        component.classes.iter().for_each(|&at| counts[at] = 0);
        let choices =
            |classes| self.unset(classes).filter(|&at| self.classes[at].is_summed == has_sums);
        let mut shortest = (usize::MAX, &component.classes);
        for Clause { causes, ways } in component.clauses.iter().map(|&at| &self.clauses[at]) {
            if self.unset(causes).next().is_none() {
                let length = choices(ways).map(|at| counts[at] += 1).count();
                shortest =
                    if (1..shortest.0).contains(&length) { (length, ways) } else { shortest };
            }
        }
        let pivot = choices(shortest.1).max_by_key(|&at| counts[at]);
        self.places = counts;
        pivot.expect("a component has a class")
    }
}
