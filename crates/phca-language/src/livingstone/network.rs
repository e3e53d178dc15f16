//! A model as L2 sees it: variables, clauses, and transitions between the values of modes.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::Diagnostic;
use crate::model::{Span, Type, TypeId, Value};

/// What reading gives, or the first fault in the text.
pub type Read<T> = Result<T, Diagnostic>;

/// The rarest failure whose weight is still an ordinary floating-point number.
const HIGHEST_RANK: u32 = 300;

/// All that L2's files say.
#[derive(Default)]
pub struct Network {
    pub types: Vec<Type>,
    pub attributes: IndexMap<String, Attribute, FxBuildHasher>,
    /// The clauses that always hold.
    pub clauses: Vec<Clause>,
    pub transitions: Vec<Transition>,
}

/// One of L2's variables.
pub struct Attribute {
    pub type_id: TypeId,
    /// Whether it is a component's state.
    pub is_mode: bool,
    pub role: Role,
    pub initial: Option<(Value, Span)>,
    pub span: Span,
}

/// What the harness makes of a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Hidden,
    Command,
    Observed,
}

/// A disjunction.
#[derive(Clone)]
pub struct Clause {
    pub terms: SmallVec<[Term; 4]>,
    pub span: Span,
}

/// `attribute = operand`, or its negation.
#[derive(Clone, Copy)]
pub struct Term {
    pub attribute: usize,
    pub operand: Operand,
    pub positive: bool,
}

/// The right side of a term.
#[derive(Clone, Copy)]
pub enum Operand {
    Value(Value),
    Attribute(usize),
}

/// A change of mode.
pub struct Transition {
    pub mode: usize,
    /// Any mode, if none.
    pub from: Option<Value>,
    pub to: Value,
    /// Only a failure has one.
    pub rank: Option<u32>,
    /// It fires when one of these is false, or always if there are none.
    pub guard: Vec<Clause>,
    pub span: Span,
}

impl Network {
    pub fn add_type(&mut self, name: String, values: Vec<String>, span: Span) -> Read<TypeId> {
        check_name(&name, span)?;
        check_size(values.len(), span)?;
        let mut seen = FxHashSet::default();
        for value in &values {
            check_name(value, span)?;
            if !seen.insert(value) {
                return Err(Diagnostic::error(span, format!("the value `{value}` is repeated")));
            }
        }
        self.types.push(Type { name, values });
        Ok(self.types.len() - 1)
    }

    pub fn add_attribute(&mut self, name: String, type_id: TypeId, span: Span) -> Read<usize> {
        check_name(&name, span)?;
        let new = Attribute { type_id, is_mode: false, role: Role::Hidden, initial: None, span };
        match self.attributes.insert_full(name, new) {
            (index, None) => Ok(index),
            (index, Some(_)) => {
                Err(Diagnostic::error(span, format!("`{}` is declared twice", self.name(index))))
            }
        }
    }

    pub fn add_transition(&mut self, transition: Transition) -> Read<()> {
        if transition.rank > Some(HIGHEST_RANK) {
            let message = format!("a failure's rank may be at most {HIGHEST_RANK}");
            return Err(Diagnostic::error(transition.span, message));
        }
        self.transitions.push(transition);
        Ok(())
    }

    /// One attribute as the right side of a term on another.
    pub fn operand(&self, left: usize, right: usize, span: Span) -> Read<Operand> {
        if self.attributes[left].type_id == self.attributes[right].type_id {
            return Ok(Operand::Attribute(right));
        }
        let (left, right) = (self.name(left), self.name(right));
        Err(Diagnostic::error(span, format!("`{left}` and `{right}` have different types")))
    }

    pub fn name(&self, attribute: usize) -> &str {
        self.attributes.get_index(attribute).map_or("", |(name, _)| name)
    }

    pub fn values(&self, attribute: usize) -> &[String] {
        &self.types[self.attributes[attribute].type_id].values
    }

    pub fn value(&self, attribute: usize, name: &str) -> Option<Value> {
        self.values(attribute).iter().position(|value| value == name).map(|index| index as Value)
    }

    /// A command's value when none is sent. It is the first in a file without names.
    pub fn no_command(&self, command: usize) -> Value {
        self.value(command, "noCommand").unwrap_or(0)
    }

    /// For each command, and each attribute wired to one, its value when none is sent.
    pub fn resting_values(&self) -> Vec<Option<Value>> {
        let mut wires = vec![Vec::new(); self.attributes.len()];
        for clause in &self.clauses {
            if let [Term { attribute, operand: Operand::Attribute(other), positive: true }] =
                clause.terms[..]
            {
                wires[attribute].push(other);
                wires[other].push(attribute);
            }
        }
        let commands = (0..wires.len()).filter(|&at| self.attributes[at].role == Role::Command);
        let mut pending: Vec<_> = commands.map(|at| (at, self.no_command(at))).collect();
        let mut resting = vec![None; wires.len()];
        while let Some((attribute, value)) = pending.pop() {
            if resting[attribute].replace(value).is_none() {
                pending.extend(wires[attribute].iter().map(|&other| (other, value)));
            }
        }
        resting
    }
}

impl Transition {
    /// Whether it plainly cannot fire unless a command is sent, given the resting values.
    pub fn needs_command(&self, resting: &[Option<Value>]) -> bool {
        let true_at_rest = |term: &Term| match (term.operand, resting[term.attribute]) {
            (Operand::Value(value), Some(rest)) => (value == rest) == term.positive,
            _ => false,
        };
        !self.guard.is_empty() && self.guard.iter().all(|c| c.terms.iter().any(true_at_rest))
    }
}

/// Refuses a type with no values, or with more than any real model has.
pub fn check_size(values: usize, span: Span) -> Read<()> {
    match values {
        1..=1000 => Ok(()),
        _ => Err(Diagnostic::error(span, "a type needs from 1 to 1000 values")),
    }
}

fn check_name(name: &str, span: Span) -> Read<()> {
    if name.is_empty() || name.bytes().any(|byte| byte == b'`' || byte.is_ascii_control()) {
        let message = "a name must not be empty, nor hold a backquote or a control character";
        return Err(Diagnostic::error(span, message));
    }
    Ok(())
}
