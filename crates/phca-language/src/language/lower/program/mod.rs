//! Lowers reactive programs, after Williams, Chung and Gupta's compilation of RMPL to automata.
//!
//! Each statement has one location by which it is entered, and takes at least one step. Chance
//! acts only on the way into a location, so whether a statement is in its last step is a plain
//! condition. That lets threads join, and loops count, without spending a step.

mod declare;
mod wire;

use rustc_hash::{FxHashMap, FxHashSet};

use super::locations::{Drawn, certainly};
use super::{Lowering, Pending, Place, ScopeId};
use crate::language::syntax::{Item, Program, Statement};
use crate::model::{LocationId, Span};

/// What lowering remembers of all programs.
#[derive(Default)]
pub struct Programs {
    locations: FxHashSet<LocationId>,
    /// How often each name has been given to a line or a call inside a location.
    uses: FxHashMap<(LocationId, String), usize>,
    /// Where each source's lines end.
    line_ends: FxHashMap<u32, Vec<usize>>,
    /// The calls being expanded, by their procedure's place.
    calling: Vec<Span>,
    called: FxHashSet<Span>,
}

impl Programs {
    /// Whether the procedure with this body is called, and so has been checked.
    pub fn calls(&self, body: &Statement) -> bool {
        self.called.contains(&body.span)
    }

    /// Whether a location comes from a program.
    pub fn made(&self, location: LocationId) -> bool {
        self.locations.contains(&location)
    }
}

/// A statement with its locations.
struct Node<'a> {
    statement: &'a Statement<'a>,
    /// The location by which it is entered.
    entry: LocationId,
    /// The location that holds or tests: the entry, or one inside it.
    own: LocationId,
    inner: Vec<Node<'a>>,
    /// A wait's fewest and most steps, or a loop's rounds.
    counts: (usize, usize),
}

/// A program whose locations have no rules yet.
pub struct Declared<'a> {
    scope: ScopeId,
    parent: LocationId,
    program: &'a Program<'a>,
    root: Node<'a>,
}

impl<'a> Lowering<'a> {
    pub(super) fn declare_procedures(&mut self, scope: ScopeId, items: &'a [Item<'a>]) {
        for item in items {
            if let Item::Procedure(name, body) = item
                && let Some(other) = self.scopes[scope].procedures.insert(name.text, body)
            {
                self.duplicate("procedure", *name, other.span);
            }
        }
    }

    pub(super) fn declare_program(
        &mut self,
        scope: ScopeId,
        parent: LocationId,
        program: &'a Program<'a>,
    ) -> Option<()> {
        let first = self.model.locations.len();
        let site = declare::Site { scope, parent, label: parent, depth: 0 };
        let root = self.declare_statement(site, &program.body)?;
        self.programs.locations.extend(first..self.model.locations.len());
        self.pending.push_back(Pending::Program(Declared { scope, parent, program, root }));
        Some(())
    }

    pub(super) fn define_program(&mut self, declared: &Declared<'a>) -> Option<()> {
        let Declared { scope, parent, program, root } = declared;
        let place = Place { scope: *scope, location: Some(*parent) };
        let next = match &program.exit {
            Some(path) => Some(self.target(place, path, Drawn::ByRule)?),
            None => None,
        };
        self.model.locations[*parent].starts.push(certainly(&[root.entry]));
        self.wire(wire::Flow { scope: *scope, next, overlaps: false }, root).map(drop)
    }
}
