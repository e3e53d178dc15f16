//! The syntax tree, which borrows its names from the text.

use super::{Program, SignalClauses, Statement, Token};
use crate::model::Span;

#[derive(Debug, Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// A statement in a file, a component or a location. The parser allows each only where it belongs.
#[derive(Debug)]
pub enum Item<'a> {
    Import(Import, Span),
    Scoring(Name<'a>),
    Period(Term<'a>),
    Type(Name<'a>, Values<'a>),
    Component(Component<'a>),
    Constant(Name<'a>, Term<'a>),
    Variable(Variable<'a>),
    Part(Part<'a>),
    Location(Location<'a>),
    Start(Draw<'a>),
    Rule(Rule<'a>),
    Holds(Holds<'a>),
    Named(Purpose, Declared<'a>, Term<'a>),
    Program(Program<'a>),
    Procedure(Name<'a>, Statement<'a>),
}

/// Why a condition has a name that the model keeps.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    Hazard,
    Goal,
}

#[derive(Debug)]
pub enum Values<'a> {
    Named(Vec<Name<'a>>),
    Integers(Range<'a>),
}

/// `1..4`, with both ends.
pub type Range<'a> = Box<[Term<'a>; 2]>;

/// A name being declared, which may be an array's.
#[derive(Debug)]
pub struct Declared<'a> {
    pub name: Name<'a>,
    pub indices: Option<Indices<'a>>,
}

/// `i in 1..4`, or only `1..4`.
#[derive(Debug)]
pub struct Indices<'a> {
    pub counter: Option<Name<'a>>,
    pub range: Range<'a>,
}

/// `3`, or `2..5`.
#[derive(Debug)]
pub struct Delay<'a> {
    pub least: Term<'a>,
    pub most: Option<Term<'a>>,
}

#[derive(Debug)]
pub enum Import {
    File(String),
    Library(String),
}

#[derive(Debug)]
pub struct Component<'a> {
    pub name: Name<'a>,
    pub ports: Vec<Port<'a>>,
    pub items: Vec<Item<'a>>,
}

/// A port, or a `const` parameter.
#[derive(Debug)]
pub struct Port<'a> {
    pub name: Name<'a>,
    pub out: bool,
    /// A parameter has none.
    pub type_name: Option<Name<'a>>,
    pub default: Option<Term<'a>>,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub declared: Declared<'a>,
    /// Only a `let` may leave it out.
    pub type_name: Option<Name<'a>>,
    pub kind: VariableKind<'a>,
}

#[derive(Debug)]
pub enum VariableKind<'a> {
    Var,
    Signal(Box<SignalClauses<'a>>),
    Let(Box<Term<'a>>),
    /// The first value, and the next.
    Store(Box<[Term<'a>; 2]>),
}

#[derive(Debug)]
pub struct Part<'a> {
    pub declared: Declared<'a>,
    pub component: Name<'a>,
    pub arguments: Vec<Argument<'a>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Argument<'a> {
    pub port: Option<Name<'a>>,
    pub term: Term<'a>,
}

#[derive(Debug)]
pub struct Location<'a> {
    pub name: Name<'a>,
    pub fault: bool,
    pub items: Vec<Item<'a>>,
}

#[derive(Debug)]
pub struct Rule<'a> {
    pub after: Option<Box<Delay<'a>>>,
    pub guard: Option<Term<'a>>,
    pub draw: Draw<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Draw<'a> {
    pub outcomes: Vec<Outcome<'a>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Outcome<'a> {
    pub targets: Vec<Path<'a>>,
    pub probability: Option<Term<'a>>,
}

#[derive(Debug)]
pub struct Holds<'a> {
    pub condition: Term<'a>,
    pub probability: Option<Term<'a>>,
    pub span: Span,
}

/// Names joined by dots.
#[derive(Debug)]
pub struct Path<'a> {
    pub segments: Vec<Segment<'a>>,
    pub span: Span,
}

/// A name, or an element of an array.
#[derive(Debug)]
pub struct Segment<'a> {
    pub name: Name<'a>,
    pub index: Option<Box<Term<'a>>>,
}

/// An expression. Whether it is a condition, a value or a number depends on where it stands.
#[derive(Debug)]
pub struct Term<'a> {
    pub kind: TermKind<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum TermKind<'a> {
    Bool(bool),
    Number(f64),
    Path(Path<'a>),
    Not(Box<Term<'a>>),
    /// Two or more operands of one connective, kept flat so that long chains are shallow.
    Chain(Token, Vec<Term<'a>>),
    Compare(Token, Box<[Term<'a>; 2]>),
    In(Box<Term<'a>>, Vec<Term<'a>>),
    /// A first operand, then operators and operands to apply from left to right.
    Arithmetic(Box<Term<'a>>, Vec<(Token, Term<'a>)>),
    /// `7 s`, or with `true`, `1e-4 per hour`.
    Measure(Box<Term<'a>>, Unit, bool),
    /// `if a then b else c`.
    If(Box<[Term<'a>; 3]>),
    /// `condition for 3 s`.
    For(Box<[Term<'a>; 2]>),
    /// `all(i in 1..4: condition)` with `and`, or `any(...)` with `or`.
    Quantified(Token, Box<(Indices<'a>, Term<'a>)>),
    /// A log's column, in double quotes.
    Column(String),
    /// A function or a density.
    Call(Name<'a>, Vec<Argument<'a>>),
    /// `{low: 0.7, high: 0.3}`.
    Table(Vec<[Term<'a>; 2]>),
    /// `volts ~ normal(24, 0.2)`, which stands only after `holds`.
    Follows(Box<[Term<'a>; 2]>),
}

/// A unit of time.
#[derive(Debug, Clone, Copy)]
pub enum Unit {
    Step,
    Seconds(f64),
}

impl<'a> Term<'a> {
    /// The name, if that is all there is to it.
    pub fn as_name(&self) -> Option<Name<'a>> {
        match &self.kind {
            TermKind::Path(path) => path.as_name(),
            _ => None,
        }
    }
}

impl<'a> Path<'a> {
    /// The name, if that is all there is to it.
    pub fn as_name(&self) -> Option<Name<'a>> {
        match self.segments[..] {
            [Segment { name, index: None }] => Some(name),
            _ => None,
        }
    }
}
