//! Gives each statement its locations, named after its label or its line.

use super::Node;
use crate::language::limits;
use crate::language::lower::logic::TRUE;
use crate::language::lower::{Lowering, ScopeId};
use crate::language::syntax::{Action, Name, Statement};
use crate::model::{LocationId, Span};

/// Where a statement's locations go.
#[derive(Clone, Copy)]
pub struct Site {
    pub scope: ScopeId,
    pub parent: LocationId,
    /// The innermost location around it that has a written name.
    pub label: LocationId,
    pub depth: usize,
}

/// Whether a statement is one location, which a label on it can name.
fn is_single(statement: &Statement) -> bool {
    match statement.action {
        Action::Holds(_) | Action::Wait(_) => true,
        _ => is_invariant(statement),
    }
}

/// Whether it is `always holds ...`, which needs no thread for each step.
pub fn is_invariant(statement: &Statement) -> bool {
    matches!(statement.action, Action::Always)
        && matches!(statement.inner[0].action, Action::Holds(_))
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_statement(
        &mut self,
        site: Site,
        statement: &'a Statement<'a>,
    ) -> Option<Node<'a>> {
        let span = statement.span;
        self.spend(384, span)?;
        if site.depth > limits::NESTING {
            return self.fail(
                span,
                format!("statements nest too deeply: the limit is {}", limits::NESTING),
            );
        }
        let mut site = Site { depth: site.depth + 1, ..site };
        let mut counts = (1, 1);
        let (entry, own) = match &statement.action {
            _ if is_single(statement) => {
                let line = self.add_line(site, span)?;
                return self.declare_single(site.scope, line, statement);
            }
            Action::Label(name, fault) => {
                let label = self.add_label(site, *name, name.text.into())?;
                self.model.locations[label].fault = *fault;
                if let Some(other) = self.children.insert((site.label, name.text), label) {
                    self.duplicate("location", *name, self.model.locations[other].span);
                }
                return self.declare_labelled(site, label, statement, &statement.inner[0]);
            }
            Action::Call(name) => return self.declare_call(site, *name, statement),
            Action::Sequence | Action::Repeat(None) => (None, None),
            Action::If(_) | Action::When(_) | Action::While(_) | Action::Whenever(_) => {
                (None, Some(self.add_line(site, span)?))
            }
            action => {
                site.parent = self.add_generated(site.parent, span)?;
                let own = match action {
                    Action::Always => Some(self.add_line(site, span)?),
                    Action::Repeat(Some(rounds)) => {
                        counts.1 = self
                            .number(site.scope, rounds)
                            .and_then(|_| self.counted_steps(site.scope, rounds))?;
                        Some(self.add_generated(site.parent, span)?)
                    }
                    _ => None,
                };
                (Some(site.parent), own)
            }
        };
        let inner = statement.inner.iter().map(|inner| match statement.action {
            Action::Parallel => self.declare_branch(site, inner),
            _ => self.declare_statement(site, inner),
        });
        let inner: Vec<_> = inner.collect::<Option<_>>()?;
        if let Some(composite) = entry {
            self.close(composite);
        }
        let entry = entry.or(own).or(inner.first().map(|first| first.entry))?;
        Some(Node { statement, entry, own: own.unwrap_or(entry), inner, counts })
    }

    /// A branch has a composite of its own, which says whether it is still running.
    fn declare_branch(&mut self, site: Site, statement: &'a Statement<'a>) -> Option<Node<'a>> {
        let branch = self.add_generated(site.parent, statement.span)?;
        let inner = vec![self.declare_statement(Site { parent: branch, ..site }, statement)?];
        self.close(branch);
        Some(Node { statement, entry: branch, own: branch, inner, counts: (1, 1) })
    }

    fn declare_single(
        &mut self,
        scope: ScopeId,
        location: LocationId,
        statement: &'a Statement<'a>,
    ) -> Option<Node<'a>> {
        let counts = match &statement.action {
            Action::Wait(Some(delay)) => self.delay(scope, delay)?,
            _ => (1, 1),
        };
        if counts.1 > 1 {
            self.add_ticks(location, counts.1, &TRUE, statement.span)?;
            self.close(location);
        }
        Some(Node { statement, entry: location, own: location, inner: Vec::new(), counts })
    }

    fn declare_labelled(
        &mut self,
        site: Site,
        label: LocationId,
        statement: &'a Statement<'a>,
        body: &'a Statement<'a>,
    ) -> Option<Node<'a>> {
        if is_single(body) {
            return self.declare_single(site.scope, label, body);
        }
        let inner = vec![self.declare_statement(Site { parent: label, label, ..site }, body)?];
        self.close(label);
        Some(Node { statement, entry: label, own: label, inner, counts: (1, 1) })
    }

    fn declare_call(
        &mut self,
        site: Site,
        name: Name<'a>,
        statement: &'a Statement<'a>,
    ) -> Option<Node<'a>> {
        let Some(&body) = self.scopes[site.scope].procedures.get(name.text) else {
            return self.unknown("procedure", name, |this| {
                this.scopes[site.scope].procedures.keys().copied().collect()
            });
        };
        if self.programs.calling.contains(&body.span) {
            return self.fail_with(
                name.span,
                format!("procedure `{}` calls itself", name.text),
                "use `repeat` or `while`",
            );
        }
        let unique = self.unique(site.label, name.text.into());
        let label = self.add_label(site, name, unique)?;
        self.children.entry((site.label, name.text)).or_insert(label);
        self.programs.calling.push(body.span);
        self.programs.called.insert(body.span);
        let node = self.declare_labelled(site, label, statement, body);
        self.programs.calling.pop();
        node
    }

    fn add_label(&mut self, site: Site, name: Name, unique: String) -> Option<LocationId> {
        let outer = &self.model.locations[site.label];
        self.add_location(
            format!("{}.{unique}", outer.name),
            outer.part,
            Some(site.parent),
            name.span,
        )
    }

    fn add_line(&mut self, site: Site, span: Span) -> Option<LocationId> {
        let text = &self.sources[span.source as usize].text;
        let ends = self.programs.line_ends.entry(span.source);
        let ends = ends.or_insert_with(|| text.match_indices('\n').map(|(end, _)| end).collect());
        let line = ends.partition_point(|&end| end < span.start as usize) + 1;
        let unique = self.unique(site.label, format!("line{line}"));
        self.add_label(site, Name { text: "", span }, unique)
    }

    /// The name, with a count after it if it is taken.
    fn unique(&mut self, label: LocationId, name: String) -> String {
        let taken = usize::from(self.children.contains_key(&(label, name.as_str())));
        let uses = self.programs.uses.entry((label, name.clone())).or_insert(taken);
        *uses += 1;
        if *uses == 1 { name } else { format!("{name}_{uses}") }
    }

    fn close(&mut self, composite: LocationId) {
        self.model.locations[composite].end = self.model.locations.len();
    }
}
