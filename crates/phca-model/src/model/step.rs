//! How a part starts and steps: the distribution over its next markings.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Border, Draw, Expr, LocationId, Model, Notice, Scoring};

/// Marked primitives, sorted.
#[doc(hidden)]
pub type Marking = SmallVec<[LocationId; 4]>;

/// Markings with their weights. Until they are settled they may hold composites yet to be entered.
#[doc(hidden)]
pub type Markings = Vec<(Marking, f64)>;

/// Less probability than this, left over in a draw, counts as none.
#[doc(hidden)]
pub const NEGLIGIBLE: f64 = 1e-12;

/// A joint move that promises to cost this much more than the best is not followed.
const UNPROMISING: f64 = 18.0;

/// Which results of the draws a [`Stepper`] follows.
#[doc(hidden)]
pub enum Follow<'a> {
    /// All of them, but past this many only the likeliest.
    Likeliest(usize),
    /// At most this many as each thread is added, judged by their weight and by an estimate of what
    /// each location will cost at the next step.
    Promising(usize, &'a dyn Fn(LocationId) -> f64),
    /// Only those that can end in this marking.
    Toward(&'a [LocationId]),
    /// One, picked by numbers drawn uniformly from [0, 1). No marking comes back if the draws
    /// have weight 0.
    Sample(&'a mut dyn FnMut() -> f64),
}

/// Works out where a part, or a set of its threads, can go.
#[doc(hidden)]
pub struct Stepper<'a> {
    model: &'a Model,
    follow: Follow<'a>,
    /// The threads being started. Targets in other threads are left out.
    threads: &'a [LocationId],
    /// Set when only a region of a part is stepped. Results then hold notices for other regions.
    border: Option<&'a Border<'a>>,
    /// Set once [`Follow::Likeliest`] has left a result out.
    pub truncated: bool,
}

impl<'a> Stepper<'a> {
    /// A stepper under the model's own scoring.
    pub fn new(model: &'a Model, follow: Follow<'a>) -> Self {
        Self { model, follow, threads: &[], border: None, truncated: false }
    }

    /// A stepper for one region of a part.
    pub fn within(self, border: &'a Border<'a>) -> Self {
        Self { border: Some(border), ..self }
    }

    /// The markings at step 0 of these independent threads, or of a whole part given its body.
    pub fn start(&mut self, threads: &'a [LocationId]) -> Markings {
        let body = self.model.parts[self.model.locations[threads[0]].part].body;
        if self.is_primitive(body) {
            return certain(Marking::new());
        }
        self.threads = threads;
        let started = self.settle(certain(Marking::from_slice(&[body])));
        self.threads = &[];
        started
    }

    /// The markings that follow `marking`, which holds primitives of one part. `truth` says
    /// whether a guard holds.
    pub fn step(&mut self, marking: &[LocationId], truth: &impl Fn(&Expr) -> bool) -> Markings {
        self.step_under(marking, &|guard| Some(truth(guard)))
    }

    /// The markings that could follow if each guard that is not constant went either way. The
    /// weights mean nothing.
    pub fn step_freely(&mut self, marking: &[LocationId]) -> Markings {
        self.step_under(marking, &|guard| match guard {
            Expr::Constant(constant) => Some(*constant),
            _ => None,
        })
    }

    /// What follows in a region that is made of these threads, given the notices from the regions
    /// around it. The threads step only if the composite around them has stayed.
    pub fn step_threads(
        &mut self,
        threads: &[LocationId],
        marking: &[LocationId],
        heard: &[Notice],
        truth: &impl Fn(&Expr) -> bool,
    ) -> Markings {
        let model = self.model;
        let outer = model.locations[threads[0]].parent;
        let mut drawn = certain(Marking::new());
        if let Some(outer) = outer.filter(|&outer| !self.owns(outer)) {
            if heard.contains(&Notice::Stayed(outer)) {
                drawn = self.step_children(outer, marking, drawn, &|guard| Some(truth(guard)));
            }
            if heard.contains(&Notice::Entered(outer)) {
                drawn = self.draw_starts(outer, drawn);
            }
        } else if let Some(&first) = marking.first() {
            let body = model.parts[model.locations[first].part].body;
            drawn = self.leave_or_stay(body, marking, &|guard| Some(truth(guard)));
        }
        let entered = heard.iter().filter_map(|notice| match *notice {
            Notice::Enter(target) if self.owns(target) => Some(target),
            _ => None,
        });
        let entered = certain(entered.collect());
        let drawn = self.product(drawn, &entered);
        self.settle(drawn)
    }

    fn step_under(
        &mut self,
        marking: &[LocationId],
        truth: &impl Fn(&Expr) -> Option<bool>,
    ) -> Markings {
        let Some(&first) = marking.first() else { return certain(Marking::new()) };
        let body = self.model.parts[self.model.locations[first].part].body;
        let drawn = self.leave_or_stay(body, marking, truth);
        self.settle(drawn)
    }

    fn leave_or_stay(
        &mut self,
        location: LocationId,
        inside: &[LocationId],
        truth: &impl Fn(&Expr) -> Option<bool>,
    ) -> Markings {
        let model = self.model;
        let mut results = Markings::new();
        let mut remaining = 1.0;
        for rule in &model.locations[location].rules {
            match truth(&rule.guard) {
                Some(true) => remaining *= self.draw(location, &rule.draw, remaining, &mut results),
                Some(false) => {}
                None => _ = self.draw(location, &rule.draw, remaining, &mut results),
            }
            if remaining == 0.0 {
                return results;
            }
        }
        let mut stayed = vec![(Marking::new(), remaining)];
        if self.is_primitive(location) {
            stayed[0].0.push(location);
        } else if self.is_shared(location) {
            stayed[0].0.push(Notice::Stayed(location).code(model));
        }
        // A composite stands in a marking when only its threads in other regions are marked.
        let inside = inside.strip_prefix(&[location]).unwrap_or(inside);
        results.extend(self.step_children(location, inside, stayed, truth));
        results
    }

    /// Lets each marked child of a composite step, and joins the results to `stayed`.
    fn step_children(
        &mut self,
        composite: LocationId,
        mut rest: &[LocationId],
        mut stayed: Markings,
        truth: &impl Fn(&Expr) -> Option<bool>,
    ) -> Markings {
        let model = self.model;
        while let Some(&first) = rest.first() {
            let is_child = |&outer: &LocationId| model.locations[outer].parent == Some(composite);
            let child = model.ancestry(first).find(is_child).unwrap_or(first);
            let (own, others) =
                rest.split_at(rest.partition_point(|&l| l < model.locations[child].end));
            let stepped = self.leave_or_stay(child, own, truth);
            stayed = self.product(stayed, &stepped);
            rest = others;
        }
        stayed
    }

    /// Joins to each result the draws that entering a composite makes in this region.
    fn draw_starts(&mut self, composite: LocationId, mut results: Markings) -> Markings {
        for start in &self.model.locations[composite].starts {
            if self.border.is_none_or(|border| border.draws(self.model, composite, start)) {
                let mut drawn = Markings::new();
                let left = self.draw(composite, start, 1.0, &mut drawn);
                drawn.extend((left > 0.0).then(|| (Marking::new(), left)));
                results = self.product(results, &drawn);
            }
        }
        if self.is_shared(composite) && self.owns(composite) {
            let notice = Notice::Entered(composite).code(self.model);
            results = self.product(results, &certain(Marking::from_slice(&[notice])));
        }
        results
    }

    /// Adds a draw's outcomes, scaled, to `results`, and returns the weight left over.
    fn draw(&mut self, from: LocationId, draw: &Draw, scale: f64, results: &mut Markings) -> f64 {
        let model = self.model;
        let mut roll = match &mut self.follow {
            Follow::Sample(uniform) => Some(uniform()),
            _ => None,
        };
        let left = 1.0 - draw.iter().map(|outcome| outcome.probability).sum::<f64>();
        for (index, outcome) in draw.iter().enumerate() {
            let mut targets: Marking =
                outcome.targets.iter().copied().filter(|&target| self.concerns(target)).collect();
            let free = model.scoring == Scoring::Rank && !model.enters_fault(from, &targets);
            for target in targets.iter_mut().filter(|target| !self.owns(**target)) {
                *target = Notice::Enter(*target).code(model);
            }
            targets.sort_unstable();
            targets.dedup();
            if let Some(roll) = &mut roll {
                *roll -= outcome.probability;
                if *roll < 0.0 || (index + 1 == draw.len() && left < NEGLIGIBLE) {
                    results.push((targets, 1.0));
                    return 0.0;
                }
            } else {
                results.push((targets, if free { scale } else { scale * outcome.probability }));
            }
        }
        match left < NEGLIGIBLE {
            true => 0.0,
            false if roll.is_some() || model.scoring == Scoring::Rank => 1.0,
            false => left,
        }
    }

    /// Enters the composites in each result, outermost first, so that each is entered once.
    fn settle(&mut self, mut results: Markings) -> Markings {
        let model = self.model;
        let mut entered = 0;
        // An entered composite stays in its result, to be checked at the end.
        while let Some(composite) = results
            .iter()
            .flat_map(|(marking, _)| marking.iter().copied())
            .filter(|&location| location >= entered && !self.is_primitive(location))
            .min()
        {
            let (with, without): (Markings, Markings) =
                results.into_iter().partition(|(marking, _)| marking.contains(&composite));
            let mut with = self.draw_starts(composite, with);
            with.extend(without);
            results = with;
            entered = composite + 1;
        }
        let settled = results.into_iter().filter_map(|(drawn, weight)| {
            let marking: Marking =
                drawn.iter().copied().filter(|&l| self.is_primitive(l)).collect();
            let filled = |&l: &LocationId| {
                self.is_primitive(l)
                    || model.is_marked(&marking, l)
                    || !self.is_in_threads(l)
                    || self.border.is_some_and(|border| border.crosses(model.subtree(l)))
            };
            drawn.iter().all(filled).then_some((marking, weight))
        });
        let settled = settled.collect();
        self.merge(settled)
    }

    fn product(&mut self, left: Markings, right: &Markings) -> Markings {
        let mut joined = Markings::with_capacity(left.len() * right.len());
        for (first, first_weight) in &left {
            for (second, second_weight) in right {
                let mut both = first.clone();
                both.extend_from_slice(second);
                both.sort_unstable();
                both.dedup();
                joined.push((both, first_weight * second_weight));
            }
        }
        let mut joined = self.merge(joined);
        if let Follow::Promising(limit, cost) = self.follow {
            let promise = |(marking, weight): &(Marking, f64)| {
                marking.iter().map(|&l| cost(l)).sum::<f64>() - libm::log(*weight)
            };
            let mut ranked: Vec<_> =
                joined.into_iter().map(|result| (promise(&result), result)).collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (count, worst) =
                (ranked.len(), ranked.first().map_or(0.0, |best| best.0 + UNPROMISING));
            joined = ranked
                .into_iter()
                .take(limit)
                .take_while(|next| next.0 <= worst)
                .map(|next| next.1)
                .collect();
            self.truncated |= joined.len() < count;
        }
        joined
    }

    /// Adds up draws with one result, and leaves out what is not followed.
    fn merge(&mut self, mut results: Markings) -> Markings {
        if let Follow::Toward(goal) = self.follow {
            results.retain(|(drawn, _)| {
                drawn.iter().all(|&l| self.model.is_marked(goal, l) || !self.is_in_threads(l))
            });
        }
        if results.len() > 1 {
            let mut sums = IndexMap::<Marking, f64, FxBuildHasher>::default();
            for (marking, weight) in results {
                let sum = sums.entry(marking).or_default();
                *sum = if self.model.scoring == Scoring::Rank {
                    sum.max(weight)
                } else {
                    *sum + weight
                };
            }
            results = sums.into_iter().collect();
        }
        if let Follow::Likeliest(limit) = self.follow
            && results.len() > limit
        {
            results.sort_by(|a, b| b.1.total_cmp(&a.1));
            results.truncate(limit);
            self.truncated = true;
        }
        results
    }

    /// Notices count as primitives, since there is nothing in them to enter.
    fn is_primitive(&self, location: LocationId) -> bool {
        self.model.locations.get(location).is_none_or(|found| found.end == location + 1)
    }

    fn owns(&self, location: LocationId) -> bool {
        self.border.is_none_or(|border| border.owns(location))
    }

    fn is_shared(&self, composite: LocationId) -> bool {
        self.border.is_some_and(|border| border.shared.contains(&composite))
    }

    fn is_in_threads(&self, location: LocationId) -> bool {
        self.threads.is_empty()
            || self.threads.iter().any(|&thread| self.model.subtree(thread).contains(&location))
    }

    fn concerns(&self, target: LocationId) -> bool {
        self.is_in_threads(target)
            || self.threads.iter().any(|thread| self.model.subtree(target).contains(thread))
    }
}

impl Model {
    /// Whether going from a location to these targets enters a fault that it is not already in.
    #[doc(hidden)]
    pub fn enters_fault(&self, from: LocationId, targets: &[LocationId]) -> bool {
        let mut entered = targets.iter().flat_map(|&target| self.ancestry(target));
        entered.any(|outer| self.locations[outer].fault && !self.subtree(outer).contains(&from))
    }
}

fn certain(marking: Marking) -> Markings {
    vec![(marking, 1.0)]
}
