//! The start and steps of a spread part, with a variable for each draw, as in the thesis.
//!
//! This grows with the part's text, not with its markings. Where several draws have one result,
//! it counts the likeliest and not their sum.

use super::cost_of;
use super::formula::{Writer, any};
use crate::model::{Draw, LocationId, NEGLIGIBLE, PartId};
use crate::solver::Lit;
use crate::{Model, Scoring};

/// One part's draws at one step.
pub(super) struct Threads<'w, 'a> {
    writer: &'w mut Writer<'a>,
    model: &'a Model,
    body: LocationId,
    /// For each location from the body on, the outcomes that enter it.
    entries: Vec<Vec<Lit>>,
}

impl<'w, 'a> Threads<'w, 'a> {
    pub fn new(writer: &'w mut Writer<'a>, model: &'a Model, part: PartId) -> Self {
        let body = model.parts[part].body;
        Self { writer, model, body, entries: vec![Vec::new(); model.subtree(body).len()] }
    }

    /// Enters the body. `next` says of each location, from the body on, that it is then marked.
    pub fn start(mut self, next: &[Lit]) {
        self.entries[0].push(Lit::TRUE);
        self.enter(next, &vec![Lit::FALSE; next.len()]);
    }

    /// Tries the rules from the outside in. `next` is as for [`Threads::start`].
    pub fn step(mut self, next: &[Lit]) {
        let mut stays: Vec<Lit> = Vec::new();
        for id in self.model.subtree(self.body) {
            let location = &self.model.locations[id];
            let marked = self.writer.marked(id);
            let around = location.parent.map_or(Lit::TRUE, |parent| stays[parent - self.body]);
            let mut trying = self.both(marked, around);
            for rule in &location.rules {
                let guard = self.writer.name(&rule.guard);
                let drawn = self.both(trying, guard);
                let taken = self.draw(id, &rule.draw, drawn);
                trying = self.both(trying, !taken);
            }
            stays.push(trying);
        }
        self.enter(next, &stays);
    }

    fn enter(&mut self, next: &[Lit], stays: &[Lit]) {
        for (index, id) in self.model.subtree(self.body).enumerate() {
            let location = &self.model.locations[id];
            let entered = any(&mut self.writer.problem, &self.entries[index]);
            self.writer.problem.require([!entered, next[index]]);
            if location.end == id + 1 {
                self.writer.problem.require([!stays[index], next[index]]);
                self.writer.problem.require([!next[index], entered, stays[index]]);
            }
            location.starts.iter().for_each(|start| _ = self.draw(id, start, entered));
        }
    }

    /// Makes a draw when `drawn` is true, and gives a literal that says that an outcome was taken.
    fn draw(&mut self, from: LocationId, draw: &Draw, drawn: Lit) -> Lit {
        let ranked = self.model.scoring == Scoring::Rank;
        let left = 1.0 - draw.iter().map(|outcome| outcome.probability).sum::<f64>();
        let problem = &mut self.writer.problem;
        // Value 0 takes no outcome, whether or not the draw is made.
        let choice = problem.variable(draw.len() + 1);
        problem.require([drawn, choice.is(0)]);
        let leftover = if left < NEGLIGIBLE {
            0.0
        } else if ranked {
            1.0
        } else {
            left
        };
        problem.prefer([!drawn, !choice.is(0)], cost_of(leftover));
        for (outcome, value) in draw.iter().zip(1..) {
            if !ranked || self.model.enters_fault(from, &outcome.targets) {
                problem.prefer([!choice.is(value)], cost_of(outcome.probability));
            }
            for &target in &outcome.targets {
                self.entries[target - self.body].push(choice.is(value));
            }
        }
        !choice.is(0)
    }

    fn both(&mut self, a: Lit, b: Lit) -> Lit {
        !any(&mut self.writer.problem, &[!a, !b])
    }
}
