//! Which location a path names, and what to say when it names none.

use super::names::{Entity, FILE};
use super::{Lowering, Place, ScopeId};
use crate::language::syntax::{Path, Segment};
use crate::model::LocationId;

/// A location, and the segments that are left to follow from it.
type Origin<'a> = (LocationId, &'a [Segment<'a>]);

impl<'a> Lowering<'a> {
    /// The location that a path names: tried whole from its place outward, then in other parts.
    pub(super) fn find_location(&mut self, place: Place, path: &'a Path<'a>) -> Option<LocationId> {
        let nearby = self.around(place).find_map(|outer| self.descend(outer, &path.segments));
        nearby.or_else(|| {
            let (body, rest) = self.enter_parts(place.scope, &path.segments)?;
            self.descend(body, rest)
        })
    }

    fn around(&self, place: Place) -> impl Iterator<Item = LocationId> + '_ {
        place.location.into_iter().flat_map(|inner| self.model.ancestry(inner))
    }

    fn descend(&self, from: LocationId, segments: &[Segment<'a>]) -> Option<LocationId> {
        segments.iter().try_fold(from, |parent, segment| {
            let child = self.children.get(&(parent, segment.name.text));
            child.copied().filter(|_| segment.index.is_none())
        })
    }

    /// Follows the segments that name parts, as far as the last part's body.
    fn enter_parts(&mut self, scope: ScopeId, mut rest: &'a [Segment<'a>]) -> Option<Origin<'a>> {
        let first = rest[0].name.text;
        let mut next =
            if rest.len() > 1 { self.lookup(scope, first) } else { self.own(scope, first) };
        let mut part = None;
        while let Some(entity @ (Entity::Part(_) | Entity::Array { .. })) = next
            && let Entity::Part(inner) = self.element(scope, entity, &rest[0])?
        {
            (part, rest) = (self.scopes[inner].part, &rest[1..]);
            next = rest.first().and_then(|segment| self.own(inner, segment.name.text));
        }
        Some((self.model.parts[part?].body, rest))
    }

    /// Reports a path that names nothing, at its first segment that is wrong.
    pub(super) fn unknown_path<T>(
        &mut self,
        kind: &str,
        place: Place,
        path: &'a Path<'a>,
    ) -> Option<T> {
        let first = path.segments[0].name;
        if self.is_reported(first.span)
            || matches!(self.lookup(place.scope, first.text), Some(Entity::Broken))
        {
            return None;
        }
        let inside = |outer| Some((self.descend(outer, &path.segments[..1])?, &path.segments[1..]));
        let nearby = self.around(place).find_map(inside);
        if let Some((mut parent, rest)) =
            nearby.or_else(|| self.enter_parts(place.scope, &path.segments))
        {
            for segment in rest {
                match self.descend(parent, std::slice::from_ref(segment)) {
                    Some(child) => parent = child,
                    None => {
                        return self
                            .unknown("location", segment.name, |this| this.names_in(&[parent]));
                    }
                }
            }
            return self.fail(path.span, format!("expected a {kind}, found a location"));
        }
        if let Some(hint) = self.out_of_reach(place, first.text) {
            return self.fail_with(first.span, format!("unknown {kind} `{}`", first.text), hint);
        }
        self.unknown(kind, first, |this| {
            let around: Vec<_> = this.around(place).filter(|_| kind != "variable").collect();
            let scopes = this
                .scopes_around(place.scope)
                .chain((kind == "constant").then_some(&this.scopes[FILE]));
            let fits = |entity: Entity| match kind {
                "location" => matches!(entity, Entity::Part(_)),
                "constant" => matches!(entity, Entity::Constant(_)),
                "variable" => !matches!(entity, Entity::Part(_) | Entity::Constant(_)),
                _ => true,
            };
            let declared = scopes.flat_map(|scope| &scope.names).filter(|(_, found)| fits(found.0));
            declared.map(|(&name, _)| name).chain(this.names_in(&around)).collect()
        })
    }

    fn names_in(&self, parents: &[LocationId]) -> Vec<&'a str> {
        let inside = self.children.keys().filter(|(parent, _)| parents.contains(parent));
        inside.map(|&(_, name)| name).collect()
    }

    /// How to reach a name that exists, but cannot be seen from here.
    fn out_of_reach(&self, place: Place, name: &str) -> Option<String> {
        let part = &self.model.parts[self.scopes[place.scope].part?];
        if self.lookup(place.scope, name).is_none() && self.own(FILE, name).is_some() {
            return Some("a component sees a variable of the file only through a port".into());
        }
        let locations = self.model.subtree(part.body).map(|id| &self.model.locations[id].name);
        let mut paths = locations.filter_map(|full| full.get(part.name.len() + 1..));
        let path =
            paths.find(|path| path.rsplit_once('.').is_some_and(|(_, last)| last == name))?;
        Some(format!("did you mean `{path}`?"))
    }
}
