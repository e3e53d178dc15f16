//! From text to a syntax tree.

mod body;
mod declaration;
mod expression;
mod parser;
mod program;
mod signal;
mod token;
mod tree;

pub use parser::{Parsed, Parser};
pub use program::{Action, Program, Statement};
pub use signal::{Bands, SignalClauses};
pub use token::{Token, is_plain_name};
pub use tree::*;

use crate::Diagnostic;

/// Parses one file. Statements with errors are reported in `errors` and left out.
pub fn parse<'a>(source: usize, text: &'a str, errors: &mut Vec<Diagnostic>) -> Vec<Item<'a>> {
    Parser::new(source, text, errors).file()
}
