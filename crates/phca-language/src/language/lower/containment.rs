//! Refuses, before anything is expanded, components that contain themselves or too many parts.

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::language::limits;
use crate::language::syntax::{Item, Name};
use crate::model::Span;

/// How many parts some items expand to, not counting arrays, and how deeply those nest.
#[derive(Clone, Copy, Default)]
struct Size {
    parts: usize,
    depth: usize,
}

#[derive(Default)]
struct Walk<'a> {
    open: Vec<&'a str>,
    /// `None` for a component that was refused.
    sizes: FxHashMap<&'a str, Option<Size>>,
}

impl<'a> Lowering<'a> {
    /// Whether it is safe to expand the model.
    pub(super) fn check_containment(&mut self, items: &'a [Item<'a>]) -> bool {
        let mut walk = Walk::default();
        let mut safe = self.size_of_items(items, &mut walk).is_some();
        for item in items {
            if let Item::Component(component) = item {
                safe &= self.size_of_component(component.name, &mut walk).is_some();
            }
        }
        safe
    }

    fn size_of_items(&mut self, items: &'a [Item<'a>], walk: &mut Walk<'a>) -> Option<Size> {
        let mut total = Size::default();
        for item in items {
            let Item::Part(part) = item else { continue };
            let inner = self.size_of_component(part.component, walk)?;
            total.parts += inner.parts + 1;
            total.depth = total.depth.max(inner.depth + 1);
            if total.parts > limits::PARTS {
                return self.too_many_parts(part.span);
            } else if total.depth > limits::NESTING {
                return self.too_deep(part.span);
            }
        }
        Some(total)
    }

    fn size_of_component(&mut self, name: Name<'a>, walk: &mut Walk<'a>) -> Option<Size> {
        let Some(&component) = self.components.get(name.text) else { return Some(Size::default()) };
        if let Some(&size) = walk.sizes.get(name.text) {
            return size;
        }
        if let Some(first) = walk.open.iter().position(|&open| open == name.text) {
            let message = format!("component `{}` contains itself", name.text);
            let cycle = walk.open[first..].join(" > ");
            return self.fail_with(
                name.span,
                message,
                format!("break the cycle {cycle} > {}", name.text),
            );
        } else if walk.open.len() >= limits::NESTING {
            return self.too_deep(name.span);
        }
        walk.open.push(name.text);
        let size = self.size_of_items(&component.items, walk);
        walk.open.pop();
        walk.sizes.insert(name.text, size);
        size
    }

    pub(super) fn too_many_parts<T>(&mut self, span: Span) -> Option<T> {
        self.fail(span, format!("too many parts after expansion: the limit is {}", limits::PARTS))
    }

    fn too_deep<T>(&mut self, span: Span) -> Option<T> {
        self.fail(span, format!("parts nest too deeply: the limit is {}", limits::NESTING))
    }
}
