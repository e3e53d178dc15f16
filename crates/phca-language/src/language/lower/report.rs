//! Reporting errors: each once, with a hint, and no more than a screenful.

use super::Lowering;
use crate::Diagnostic;
use crate::language::{limits, spelling::suggest, syntax::Name};
use crate::model::Span;

impl<'a> Lowering<'a> {
    /// Reports an error, unless another part of the same component already has.
    pub fn report(&mut self, error: Diagnostic) {
        if !self.is_reported(error.span) {
            self.errors.push(error);
        }
    }

    pub(super) fn is_reported(&self, span: Span) -> bool {
        self.has_given_up() || self.errors.iter().any(|known| known.span == span)
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.errors.len() >= limits::ERRORS || self.spent > limits::EXPANDED_BYTES
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::error(span, message));
        None
    }

    pub fn fail_with<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Option<T> {
        self.report(Diagnostic::error(span, message).hint(hint));
        None
    }

    /// Reports an unknown name. Listing the candidates can be slow, so it is put off.
    pub fn unknown<T>(
        &mut self,
        kind: &str,
        name: Name,
        candidates: impl FnOnce(&Self) -> Vec<&str>,
    ) -> Option<T> {
        if !self.is_reported(name.span) {
            let hint = suggest(name.text, candidates(self));
            let error = Diagnostic::error(name.span, format!("unknown {kind} `{}`", name.text));
            self.report(Diagnostic { hint, ..error });
        }
        None
    }

    pub(super) fn duplicate(&mut self, kind: &str, name: Name, other: Span) {
        let order = |span: &Span| (span.source, span.start);
        let mut spans = [name.span, other];
        spans.sort_by_key(order);
        if !self.is_reported(spans[1]) {
            let hint = format!("it is first declared at {}", spans[0].place(self.sources));
            let message = format!("duplicate {kind} `{}`", name.text);
            self.report(Diagnostic::error(spans[1], message).hint(hint));
        }
    }

    pub(super) fn repeated(&mut self, setting: &str, span: Span) {
        let message = format!("duplicate `{setting}`");
        self.report(Diagnostic::error(span, message).hint("a model gives it once"));
    }

    /// The text at `span`.
    pub fn quote(&self, span: Span) -> &'a str {
        span.text(self.sources)
    }

    /// Counts memory that expansion takes, and refuses the model once that is too much.
    pub(super) fn spend(&mut self, bytes: usize, span: Span) -> Option<()> {
        let spent = self.spent.saturating_add(bytes);
        if spent > limits::EXPANDED_BYTES && !self.has_given_up() {
            let limit = limits::EXPANDED_BYTES >> 20;
            let message =
                format!("the model is too large after expansion: the limit is {limit} MB");
            self.errors.push(Diagnostic::error(span, message));
        }
        self.spent = spent;
        (!self.has_given_up()).then_some(())
    }

    /// Lowers one level of an expression, whose depth includes the definitions that it uses.
    pub(super) fn deeper<T>(
        &mut self,
        span: Span,
        lower: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        self.spend(32, span)?;
        if self.depth > 2 * limits::EXPRESSION_DEPTH {
            let limit = limits::EXPRESSION_DEPTH;
            return self
                .fail(span, format!("this expression nests too deeply: the limit is {limit}"));
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        lowered
    }
}
