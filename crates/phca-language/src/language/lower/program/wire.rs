//! Gives each statement's locations their starts, rules and constraints.

use super::Node;
use super::declare::is_invariant;
use crate::language::lower::locations::{ROUNDING, certainly};
use crate::language::lower::logic::{self, FALSE, TRUE, all, any, not};
use crate::language::lower::{Lowering, Place, ScopeId};
use crate::language::syntax::{Action, Statement, Term};
use crate::model::{Expr, LocationId, Outcome, Rule};

/// How control passes through a statement.
#[derive(Clone, Copy)]
pub struct Flow {
    pub scope: ScopeId,
    /// What is entered when it finishes. With nothing, its thread ends.
    pub next: Option<LocationId>,
    /// Whether several copies of it can be running at once.
    pub overlaps: bool,
}

impl Flow {
    fn to(self, next: Option<LocationId>) -> Self {
        Self { next, ..self }
    }

    fn spawned(self) -> Self {
        Self { next: None, overlaps: true, ..self }
    }
}

impl<'a> Lowering<'a> {
    /// Returns the condition that the statement is in its last step.
    pub(super) fn wire(&mut self, flow: Flow, node: &Node<'a>) -> Option<Expr> {
        let Node { statement, entry, own, inner, .. } = node;
        let (entry, own, next) = (*entry, *own, flow.next.as_slice());
        let place = Place { scope: flow.scope, location: Some(own) };
        Some(match &statement.action {
            Action::Always if is_invariant(statement) => {
                self.assert(place, &statement.inner[0]).map(|()| FALSE)?
            }
            Action::Holds(_) | Action::Wait(_) => {
                self.assert(place, statement)?;
                let last = self.wire_wait(node);
                self.add_rule(last, TRUE, next);
                Expr::Marked(last)
            }
            Action::Sequence => {
                for pair in inner.windows(2) {
                    self.wire(flow.to(Some(pair[1].entry)), &pair[0])?;
                }
                self.wire(flow, inner.last()?)?
            }
            Action::Label(..) | Action::Call(_) => self.wire_wrapper(flow, node)?,
            Action::If(test) | Action::When(test) | Action::While(test) => {
                let test = self.condition(place, test)?;
                self.add_rule(own, test.clone(), &[inner[0].entry]);
                self.wire_tested(flow, node, test)?
            }
            Action::Whenever(test) => {
                let test = self.condition(place, test)?;
                self.add_rule(own, test, &[own, inner[0].entry]);
                self.wire(flow.spawned(), &inner[0]).map(|_| FALSE)?
            }
            Action::Always => {
                self.start_with(entry, &[own, inner[0].entry]);
                self.add_rule(own, TRUE, &[own, inner[0].entry]);
                self.wire(flow.spawned(), &inner[0]).map(|_| FALSE)?
            }
            Action::Repeat(None) => self.wire(flow.to(Some(entry)), &inner[0]).map(|_| FALSE)?,
            Action::Repeat(Some(_)) => self.wire_rounds(flow, node)?,
            Action::Watching(test) => {
                let test = self.condition(place, test)?;
                self.add_rule(own, test.clone(), next);
                any([all([Expr::Marked(own), test]), self.wire_wrapper(flow, node)?])
            }
            Action::Parallel => self.wire_parallel(flow, node)?,
            Action::Choose(probabilities) => self.wire_choice(flow, node, probabilities)?,
        })
    }

    fn assert(&mut self, place: Place, statement: &'a Statement<'a>) -> Option<()> {
        if let Action::Holds(holds) = &statement.action {
            let holds = self.holds(place, holds)?;
            self.model.locations[place.location?].holds.push(holds);
        }
        Some(())
    }

    fn start_with(&mut self, composite: LocationId, targets: &[LocationId]) {
        self.model.locations[composite].starts.push(certainly(targets));
    }

    fn wire_wrapper(&mut self, flow: Flow, node: &Node<'a>) -> Option<Expr> {
        self.start_with(node.entry, &[node.inner[0].entry]);
        self.wire(flow, &node.inner[0])
    }

    /// Lets a wait skip to its last tick, so that each length is equally likely. Returns that tick.
    fn wire_wait(&mut self, node: &Node<'a>) -> LocationId {
        let ((least, most), span) = (node.counts, node.statement.span);
        let last = if most > 1 { node.own + most } else { node.own };
        for length in least..most {
            let skip =
                Outcome { targets: vec![last], probability: 1.0 / (most - length + 1) as f64 };
            let before = &mut self.model.locations[node.own + length - 1];
            if length == 1 {
                before.starts[0][0].probability -= skip.probability;
                before.starts[0].push(skip);
            } else {
                before.rules.insert(0, Rule { guard: TRUE, draw: vec![skip], span });
            }
        }
        last
    }

    /// What `if`, `when` and `while` do besides entering their body.
    fn wire_tested(&mut self, flow: Flow, node: &Node<'a>, test: Expr) -> Option<Expr> {
        let (own, body) = (node.own, &node.inner[0]);
        let failed = all([Expr::Marked(own), not(test)]);
        match (&node.statement.action, node.inner.get(1)) {
            (Action::When(_), _) => self.wire(flow, body),
            (Action::While(_), _) => {
                self.add_rule(own, TRUE, flow.next.as_slice());
                self.wire(flow.to(Some(own)), body).map(|_| failed)
            }
            (_, Some(other)) => {
                self.add_rule(own, TRUE, &[other.entry]);
                Some(any([self.wire(flow, body)?, self.wire(flow, other)?]))
            }
            (_, None) => {
                self.add_rule(own, TRUE, flow.next.as_slice());
                Some(any([failed, self.wire(flow, body)?]))
            }
        }
    }

    fn wire_parallel(&mut self, flow: Flow, node: &Node<'a>) -> Option<Expr> {
        let mut finishing = vec![Expr::Marked(node.own)];
        for branch in &node.inner {
            self.start_with(node.own, &[branch.entry]);
            finishing.push(match self.wire_wrapper(flow.to(None), branch)? {
                FALSE => FALSE,
                last_step => any([not(Expr::Marked(branch.entry)), last_step]),
            });
        }
        let finishing = all(finishing);
        if let Some(next) = flow.next.filter(|_| finishing != FALSE) {
            self.refuse_overlap(flow, node, "a `parallel` with a statement after it")?;
            self.spend(logic::bytes(&finishing), node.statement.span)?;
            self.add_rule(node.own, finishing.clone(), &[next]);
        }
        Some(finishing)
    }

    /// The body loops, while a second thread counts its rounds and cuts it off after the last.
    fn wire_rounds(&mut self, flow: Flow, node: &Node<'a>) -> Option<Expr> {
        self.refuse_overlap(flow, node, "a counted `repeat`")?;
        let body = &node.inner[0];
        let round_ends = self.wire_wrapper(flow.to(Some(body.entry)), node)?;
        let rounds = self.add_ticks(node.own, node.counts.1, &round_ends, node.statement.span)?;
        self.start_with(node.entry, &[node.own]);
        let finishing = all([Expr::Marked(rounds.end - 1), round_ends]);
        self.add_rule(node.entry, finishing.clone(), flow.next.as_slice());
        Some(finishing)
    }

    /// Copies of a statement share its locations, so they cannot each keep a count or a join.
    fn refuse_overlap(&mut self, flow: Flow, node: &Node, what: &str) -> Option<()> {
        if !flow.overlaps {
            return Some(());
        }
        let message =
            format!("{what} cannot stand in `always` or `whenever`, whose copies overlap");
        self.fail_with(
            node.statement.span,
            message,
            "run one copy at a time: `repeat { when ... donext ... }`",
        )
    }

    fn wire_choice(
        &mut self,
        flow: Flow,
        node: &Node<'a>,
        written: &'a [Option<Term<'a>>],
    ) -> Option<Expr> {
        let given = written
            .iter()
            .map(|term| term.as_ref().map_or(Some(0.0), |term| self.chance(flow.scope, term)));
        let given: Vec<f64> = given.collect::<Option<_>>()?;
        let (left, others) =
            (1.0 - given.iter().sum::<f64>(), written.iter().filter(|term| term.is_none()).count());
        if left < -ROUNDING || others > 1 || (others == 0 && left > ROUNDING) {
            let message = "the probabilities of `choose` must sum to 1";
            return self.fail_with(node.statement.span, message, "one `else:` takes what is left");
        }
        let left = if left > ROUNDING { left } else { 0.0 };
        let outcomes =
            node.inner.iter().zip(written).zip(given).map(|((branch, term), probability)| {
                Outcome {
                    targets: vec![branch.entry],
                    probability: if term.is_some() { probability } else { left },
                }
            });
        self.model.locations[node.own].starts.push(outcomes.collect());
        let finishing = node.inner.iter().map(|branch| self.wire(flow, branch));
        finishing.collect::<Option<Vec<_>>>().map(any)
    }
}
