//! Counts steps, for `after` and for conditions that must hold for a time.
//!
//! Counting is deterministic. A delay of n to m steps draws only at the steps where it may end.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::locations::certainly;
use super::logic::{self, TRUE, all, any, not};
use super::names::FILE;
use super::{Lowering, ScopeId};
use crate::model::{Expr, LocationId, Model, PartId, Rule, Span};

/// A rule that waits until its location has been marked for `least` to `most` steps.
#[derive(Debug, Clone, Copy)]
pub struct TimedRule {
    pub location: LocationId,
    pub rule: usize,
    pub least: usize,
    pub most: usize,
}

/// Says for how many steps a location has been marked, this one included.
struct Clock {
    /// One location for each age from 1. The last also stands for all greater ages.
    ticks: Range<LocationId>,
    /// Marked when the location has just been left and entered again, whatever the ticks say.
    restarted: Option<LocationId>,
}

impl Clock {
    /// The condition that the age is in `from..=to`.
    fn age(&self, from: usize, to: usize) -> Expr {
        let ticks = self.ticks.start + from - 1..self.ticks.start + to;
        let counted = any(ticks.map(Expr::Marked));
        match self.restarted.map(Expr::Marked) {
            Some(restarted) if from == 1 => any([restarted, counted]),
            Some(restarted) => all([not(restarted), counted]),
            None => counted,
        }
    }
}

impl Lowering<'_> {
    /// Fills a location with a chain of ticks, which starts at the first and stays at the last.
    pub(super) fn add_ticks(
        &mut self,
        parent: LocationId,
        count: usize,
        advance: &Expr,
        span: Span,
    ) -> Option<Range<LocationId>> {
        self.spend(count * (160 + logic::bytes(advance)), span)?;
        let first = self.model.locations.len();
        for tick in first..first + count {
            self.add_generated(parent, span)?;
            if tick > first {
                self.add_rule(tick - 1, advance.clone(), &[tick]);
            }
        }
        self.model.locations[parent].starts.push(certainly(&[first]));
        Some(first..first + count)
    }

    /// A part whose tick says for how many steps before this one a condition has been true.
    fn add_counter(
        &mut self,
        scope: ScopeId,
        condition: Expr,
        count: usize,
        span: Span,
    ) -> Option<(LocationId, Range<LocationId>)> {
        let name = self.full_name(scope, &format!("timer#{}", self.model.parts.len()));
        let body = self.add_generated_part(scope, name, span)?;
        let ticks = self.add_ticks(body, count, &TRUE, span)?;
        self.add_rule(body, not(condition), &[ticks.start]);
        Some((body, ticks))
    }

    /// The condition that another is true now, and was at each of the `steps - 1` steps before.
    pub(super) fn held_for(
        &mut self,
        scope: ScopeId,
        condition: Expr,
        steps: usize,
        span: Span,
    ) -> Option<Expr> {
        if steps == 1 {
            return Some(condition);
        }
        self.spend(2 * logic::bytes(&condition), span)?;
        let key = (condition, steps);
        if !self.counters.contains_key(&key) {
            let (_, ticks) = self.add_counter(scope, key.0.clone(), steps, span)?;
            self.counters.insert(key.clone(), ticks);
        }
        let last = Expr::Marked(self.counters[&key].end - 1);
        Some(all([key.0, last]))
    }

    /// Gives each location that has timed rules a clock, and makes those rules read it.
    pub(super) fn add_clocks(&mut self) -> Option<()> {
        let timed = std::mem::take(&mut self.timed_rules);
        let groups = || timed.chunk_by(|a, b| a.location == b.location);
        let mut one_thread = FxHashMap::default();
        for rule in &timed {
            let part = self.model.locations[rule.location].part;
            one_thread.entry(part).or_insert_with(|| has_one_thread(&self.model, part));
        }
        // All clocks are made before any rule is copied, since making one can add to a rule.
        let clock = |rules: &[TimedRule]| {
            let (location, count) = (rules[0].location, rules.iter().map(|rule| rule.most).max()?);
            let inside = one_thread[&self.model.locations[location].part];
            self.add_clock(location, count, inside)
        };
        let clocks: Vec<_> = groups().map(clock).collect::<Option<_>>()?;
        groups().zip(&clocks).try_for_each(|(rules, clock)| self.read_clock(rules, clock))
    }

    /// A primitive of a one-thread part counts in its own children. Elsewhere a clock inside would
    /// outlive the location's threads, or be started twice, so a part outside watches instead.
    fn add_clock(&mut self, location: LocationId, count: usize, one_thread: bool) -> Option<Clock> {
        let timed = &self.model.locations[location];
        let span = timed.span;
        if one_thread && timed.end == location + 1 && timed.parent.is_some() {
            return Some(Clock {
                ticks: self.add_ticks(location, count, &TRUE, span)?,
                restarted: None,
            });
        }
        let (body, ticks) = self.add_counter(FILE, Expr::Marked(location), count, span)?;
        let restarted = self.flag_restarts(location)?;
        if let Some(restarted) = restarted {
            self.add_rule(body, Expr::Marked(restarted), &[ticks.start + 1]);
        }
        Some(Clock { ticks, restarted })
    }

    /// Makes each outcome that leaves a location and may mark it again also mark a flag for a step.
    fn flag_restarts(&mut self, location: LocationId) -> Option<Option<LocationId>> {
        let around: Vec<_> = self.model.ancestry(location).collect();
        let (inside, flag) = (self.model.subtree(location), self.model.locations.len());
        let span = self.model.locations[location].span;
        let mut needed = false;
        for &outer in &around {
            let mut seen = 0;
            for outcome in
                self.model.locations[outer].rules.iter_mut().flat_map(|rule| &mut rule.draw)
            {
                seen += outcome.targets.len() + 1;
                if outcome
                    .targets
                    .iter()
                    .any(|target| inside.contains(target) || around.contains(target))
                {
                    outcome.targets.push(flag);
                    needed = true;
                }
            }
            self.spend(16 * seen, span)?;
        }
        if needed {
            self.add_generated(*around.last()?, span)?;
            self.add_rule(flag, TRUE, &[]);
        }
        Some(needed.then_some(flag))
    }

    fn read_clock(&mut self, timed: &[TimedRule], clock: &Clock) -> Option<()> {
        let location = timed[0].location;
        let (mut rules, mut timed) = (Vec::new(), timed.iter().peekable());
        for (index, rule) in
            std::mem::take(&mut self.model.locations[location].rules).into_iter().enumerate()
        {
            let Some(&TimedRule { least, most, .. }) = timed.next_if(|timed| timed.rule == index)
            else {
                rules.push(rule);
                continue;
            };
            let targets: usize = rule.draw.iter().map(|outcome| outcome.targets.len() + 8).sum();
            let copy = 256 + logic::bytes(&rule.guard) + 8 * targets;
            self.spend(32 * clock.ticks.len() + (most - least) * copy, rule.span)?;
            for age in least..=most {
                let due = clock.age(age, if age == most { clock.ticks.len() } else { age });
                let mut draw = rule.draw.clone();
                // One in the ages that are left, so that each is equally likely.
                draw.iter_mut().for_each(|outcome| outcome.probability /= (most - age + 1) as f64);
                rules.push(Rule { guard: all([due, rule.guard.clone()]), draw, span: rule.span });
            }
        }
        self.model.locations[location].rules = rules;
        Some(())
    }
}

fn has_one_thread(model: &Model, part: PartId) -> bool {
    model.locations[model.subtree(model.parts[part].body)].iter().all(|location| {
        let draws = location.starts.iter().chain(location.rules.iter().map(|rule| &rule.draw));
        location.starts.len() <= 1 && draws.flatten().all(|outcome| outcome.targets.len() <= 1)
    })
}
