//! Scopes, arrays, and what a name means in a scope.

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::language::syntax::{Declared, Indices, Name, Path, Segment, Statement};
use crate::model::{PartId, Span, VariableId};

pub type ScopeId = usize;

/// The scope that all of a model's files share.
pub const FILE: ScopeId = 0;

/// The names of the file, of one part, or of one element of an array.
#[derive(Default)]
pub struct Scope<'a> {
    pub part: Option<PartId>,
    /// For an element, which has only its index, the scope of its array.
    outer: Option<ScopeId>,
    pub names: FxHashMap<&'a str, (Entity, Span)>,
    pub procedures: FxHashMap<&'a str, &'a Statement<'a>>,
}

/// What a name stands for.
#[derive(Debug, Clone, Copy)]
pub enum Entity {
    Variable(VariableId),
    /// A numeric reading.
    Number(VariableId),
    /// An index into the lowering's formulas.
    Formula(usize),
    Part(ScopeId),
    /// An index into the lowering's constants.
    Constant(usize),
    /// An index into the lowering's definitions.
    Definition(usize),
    /// `count` of the lowering's elements from `offset`, numbered from `first`.
    Array {
        first: i64,
        offset: u32,
        count: u32,
    },
    /// It has an error, so its uses report no more.
    Broken,
}

impl<'a> Lowering<'a> {
    pub(super) fn new_scope(&mut self, part: PartId) -> ScopeId {
        self.scopes.push(Scope { part: Some(part), ..Scope::default() });
        self.scopes.len() - 1
    }

    pub(super) fn bind(&mut self, scope: ScopeId, name: Name<'a>, entity: Option<Entity>) {
        let entity = entity.unwrap_or(Entity::Broken);
        if let Some((_, other)) = self.scopes[scope].names.insert(name.text, (entity, name.span)) {
            self.duplicate("name", name, other);
        }
    }

    /// Binds a name to what `make` gives, or to an array of them. `make` takes the scope in which
    /// the element's index is known, and the full name.
    pub(super) fn declare(
        &mut self,
        scope: ScopeId,
        declared: &'a Declared<'a>,
        mut make: impl FnMut(&mut Self, ScopeId, String) -> Option<Entity>,
    ) {
        let name = self.full_name(scope, declared.name.text);
        let entity = match &declared.indices {
            None => make(self, scope, name),
            Some(indices) => {
                let made = self.for_each(scope, indices, |this, inner, index| {
                    make(this, inner, format!("{name}[{index}]"))
                });
                made.map(|(first, elements)| {
                    let (offset, count) = (self.elements.len() as u32, elements.len() as u32);
                    self.elements.extend(elements);
                    Entity::Array { first, offset, count }
                })
            }
        };
        self.bind(scope, declared.name, entity);
    }

    /// The first index, and what `make` gives for each in a scope where the counter has that value.
    pub(super) fn for_each<T>(
        &mut self,
        scope: ScopeId,
        indices: &'a Indices<'a>,
        mut make: impl FnMut(&mut Self, ScopeId, i64) -> Option<T>,
    ) -> Option<(i64, Vec<T>)> {
        let (first, count) = self.range(scope, &indices.range)?;
        self.spend(count.saturating_mul(size_of::<Scope>() + 256), indices.range[1].span)?;
        let made = (first..).take(count).map(|index| {
            let Some(counter) = indices.counter else { return make(self, scope, index) };
            let (part, inner) = (self.scopes[scope].part, self.scopes.len());
            self.scopes.push(Scope { part, outer: Some(scope), ..Scope::default() });
            let constant = self.add_constant(index.into());
            self.bind(inner, counter, Some(constant));
            make(self, inner, index)
        });
        Some((first, made.collect::<Option<_>>()?))
    }

    /// A scope, then those of the arrays around it.
    pub(super) fn scopes_around(&self, scope: ScopeId) -> impl Iterator<Item = &Scope<'a>> {
        let outer = |inner: &&Scope<'a>| Some(&self.scopes[inner.outer?]);
        std::iter::successors(Some(&self.scopes[scope]), outer)
    }

    /// What a name means among those of one part, or of the file.
    pub(super) fn own(&self, scope: ScopeId, name: &str) -> Option<Entity> {
        self.scopes_around(scope).find_map(|scope| scope.names.get(name)).map(|found| found.0)
    }

    /// What a name means in a scope. A component also sees the file's constants and parts.
    pub(super) fn lookup(&self, scope: ScopeId, name: &str) -> Option<Entity> {
        self.own(scope, name).or_else(|| {
            self.own(FILE, name).filter(|entity| {
                let sample = match *entity {
                    Entity::Array { offset, count: 1.., .. } => self.elements[offset as usize],
                    single => single,
                };
                matches!(sample, Entity::Constant(_) | Entity::Part(_))
            })
        })
    }

    /// What a path of one segment means in a scope.
    pub(super) fn entity(&mut self, scope: ScopeId, path: &'a Path<'a>) -> Option<Entity> {
        let [segment] = &path.segments[..] else { return None };
        let entity = self.lookup(scope, segment.name.text)?;
        Some(self.element(scope, entity, segment).unwrap_or(Entity::Broken))
    }

    /// Applies a segment's index, if it has one, to what its name means.
    pub(super) fn element(
        &mut self,
        scope: ScopeId,
        entity: Entity,
        segment: &'a Segment<'a>,
    ) -> Option<Entity> {
        let Name { text, span } = segment.name;
        match (entity, &segment.index) {
            (Entity::Broken, _) => None,
            (Entity::Array { first, offset, count }, Some(term)) => {
                let (index, end) = (self.integer(scope, term)?, first + i64::from(count));
                if (first..end).contains(&index) {
                    return Some(self.elements[offset as usize + (index - first) as usize]);
                }
                let hint = format!("its indices run from {first} to {}", end - 1);
                self.fail_with(span, format!("`{text}` has no element {index}"), hint)
            }
            (Entity::Array { first, .. }, None) => self.fail_with(
                span,
                format!("`{text}` is an array"),
                format!("pick an element, as in `{text}[{first}]`"),
            ),
            (_, Some(_)) => self.fail(span, format!("`{text}` is not an array")),
            (_, None) => Some(entity),
        }
    }

    pub(super) fn full_name(&self, scope: ScopeId, name: &str) -> String {
        match self.scopes[scope].part {
            Some(part) => [&self.model.parts[part].name, ".", name].concat(),
            None => name.into(),
        }
    }
}
