//! The limits past which a model is refused. docs/language.md states them.

/// Bytes in all of a model's files.
#[doc(hidden)]
pub const TEXT_BYTES: usize = 32 << 20;
/// Files in a model.
pub const FILES: usize = 1000;
/// Nesting of brackets and `not` in an expression, and of definitions that use one another.
pub const EXPRESSION_DEPTH: usize = 256;
/// Nesting of locations in a component, and of parts in parts.
pub const NESTING: usize = 128;
/// Values in a type.
pub const VALUES: usize = 60_000;
/// Steps in a delay, and rounds of a counted loop.
pub const STEPS: usize = 10_000;
/// Parts after expansion.
pub const PARTS: usize = 200_000;
/// Roughly, the bytes that a model takes after expansion.
pub const EXPANDED_BYTES: usize = 256 << 20;
/// Errors shown in one run.
pub const ERRORS: usize = 30;
/// Cases of one numeric reading.
pub const CASES: usize = 1024;
