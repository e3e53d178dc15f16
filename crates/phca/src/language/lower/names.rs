//! Scopes, and what a name or a path means in one.

use rustc_hash::FxHashMap;

use super::{Lowering, Place};
use crate::language::syntax::{Name, Path, Segment};
use crate::model::{LocationId, PartId, Span, VariableId};

pub type ScopeId = usize;

/// The scope that all of a model's files share.
pub const FILE: ScopeId = 0;

/// The names of the file, or of one part.
#[derive(Default)]
pub struct Scope<'a> {
    pub part: Option<PartId>,
    names: FxHashMap<&'a str, (Entity, Span)>,
}

/// What a name stands for.
#[derive(Debug, Clone, Copy)]
pub enum Entity {
    Variable(VariableId),
    Part(ScopeId),
    /// An index into the lowering's constants.
    Constant(usize),
    /// Its declaration has an error, so its uses report no more.
    Broken,
}

impl<'a> Lowering<'a> {
    pub(super) fn new_scope(&mut self, part: Option<PartId>) -> ScopeId {
        self.scopes.push(Scope { part, ..Scope::default() });
        self.scopes.len() - 1
    }

    pub(super) fn bind(&mut self, scope: ScopeId, name: Name<'a>, entity: Option<Entity>) {
        let entity = entity.unwrap_or(Entity::Broken);
        if let Some((_, other)) = self.scopes[scope].names.insert(name.text, (entity, name.span)) {
            self.duplicate("name", name, other);
        }
    }

    /// A name declared in this very scope, and where.
    pub(super) fn own(&self, scope: ScopeId, name: &str) -> Option<(Entity, Span)> {
        self.scopes[scope].names.get(name).copied()
    }

    /// What a name means in a scope. A component sees the file's names, but not its variables.
    pub(super) fn lookup(&self, scope: ScopeId, name: &str) -> Option<Entity> {
        let shared = |(entity, _): &(Entity, Span)| !matches!(entity, Entity::Variable(_));
        self.own(scope, name).or_else(|| self.own(FILE, name).filter(shared)).map(|found| found.0)
    }

    /// What a path of one segment means in a scope.
    pub(super) fn entity(&mut self, scope: ScopeId, path: &'a Path<'a>) -> Option<Entity> {
        self.lookup(scope, path.as_name()?.text)
    }

    pub(super) fn full_name(&self, scope: ScopeId, name: &str) -> String {
        match self.scopes[scope].part {
            Some(part) => [&self.model.parts[part].name, ".", name].concat(),
            None => name.into(),
        }
    }

    /// The location that a path names: tried whole from its place outward, then in other parts.
    pub(super) fn find_location(&mut self, place: Place, path: &'a Path<'a>) -> Option<LocationId> {
        let mut around = place.location.into_iter().flat_map(|inner| self.model.ancestry(inner));
        let nearby = around.find_map(|outer| self.descend(outer, &path.segments));
        drop(around);
        nearby.or_else(|| {
            let (body, rest) = self.enter_parts(place.scope, &path.segments)?;
            self.descend(body, rest)
        })
    }

    fn descend(&self, from: LocationId, segments: &[Segment<'a>]) -> Option<LocationId> {
        segments.iter().try_fold(from, |parent, segment| {
            let child = self.children.get(&(parent, segment.name.text));
            child.copied().filter(|_| segment.index.is_none())
        })
    }

    /// Follows the segments that name parts. Gives the last part's body, and the other segments.
    fn enter_parts(
        &mut self,
        scope: ScopeId,
        segments: &'a [Segment<'a>],
    ) -> Option<(LocationId, &'a [Segment<'a>])> {
        let Entity::Part(mut inner) = self.lookup(scope, segments[0].name.text)? else {
            return None;
        };
        let mut rest = &segments[1..];
        while let Some((Entity::Part(next), _)) =
            rest.first().and_then(|s| self.own(inner, s.name.text))
        {
            (inner, rest) = (next, &rest[1..]);
        }
        Some((self.model.parts[self.scopes[inner].part?].body, rest))
    }

    /// Reports a path that names nothing, at its first segment that is wrong.
    pub(super) fn unknown_path<T>(
        &mut self,
        kind: &str,
        place: Place,
        path: &'a Path<'a>,
    ) -> Option<T> {
        let first = path.segments[0].name;
        if matches!(self.lookup(place.scope, first.text), Some(Entity::Broken)) {
            return None;
        }
        let mut origins: Vec<_> = place
            .location
            .iter()
            .flat_map(|&l| self.model.ancestry(l))
            .map(|l| (l, &path.segments[..]))
            .collect();
        origins.extend(self.enter_parts(place.scope, &path.segments));
        for (origin, rest) in origins {
            let known = (0..rest.len()).take_while(|&n| self.descend(origin, &rest[..n]).is_some());
            let known = known.last().unwrap_or(0);
            if rest.len() - known < path.segments.len() && known < rest.len() {
                let parent = self.descend(origin, &rest[..known])?;
                return self.unknown("location", rest[known].name, |this| this.names_in(&[parent]));
            }
        }
        if let Some(hint) = self.out_of_reach(place, first.text) {
            return self.fail_with(first.span, format!("unknown {kind} `{}`", first.text), hint);
        }
        self.unknown(kind, first, |this| {
            let around: Vec<_> =
                place.location.iter().flat_map(|&l| this.model.ancestry(l)).collect();
            let mut names = if kind == "variable" { Vec::new() } else { this.names_in(&around) };
            if kind != "location" {
                names.extend(this.scopes[place.scope].names.keys());
            }
            names
        })
    }

    fn names_in(&self, parents: &[LocationId]) -> Vec<&'a str> {
        let inside = self.children.keys().filter(|(parent, _)| parents.contains(parent));
        inside.map(|&(_, name)| name).collect()
    }

    /// How to reach a name that exists, but cannot be seen from here.
    fn out_of_reach(&self, place: Place, name: &str) -> Option<String> {
        let part = &self.model.parts[self.scopes[place.scope].part?];
        if self.own(place.scope, name).is_none() && self.own(FILE, name).is_some() {
            return Some("a component sees a variable of the file only through a port".into());
        }
        let locations = self.model.subtree(part.body).map(|id| &self.model.locations[id].name);
        let mut paths = locations.filter_map(|full| full.get(part.name.len() + 1..));
        let path =
            paths.find(|path| path.rsplit_once('.').is_some_and(|(_, last)| last == name))?;
        Some(format!("did you mean `{path}`?"))
    }
}
