//! Conditions on the variables and the marking of one step.

use serde::{Deserialize, Serialize};

use super::{LocationId, Value, VariableId};

/// A condition. Front ends bound its depth, so that it is safe to walk by recursion.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Expr {
    /// `true` or `false`.
    Constant(bool),
    /// The variable has this value.
    Is(VariableId, Value),
    /// The variable has one of these values.
    In(VariableId, Vec<Value>),
    /// Two variables of one type are equal.
    Same(VariableId, VariableId),
    /// The location is marked.
    Marked(LocationId),
    /// Negation.
    Not(Box<Expr>),
    /// All are true.
    And(Vec<Expr>),
    /// At least one is true.
    Or(Vec<Expr>),
    /// The first implies the second.
    Implies(Box<[Expr; 2]>),
    /// Both have the same truth.
    Iff(Box<[Expr; 2]>),
}

impl Expr {
    /// Its truth, given each variable's value and which locations are marked.
    pub fn eval(
        &self,
        value: &impl Fn(VariableId) -> Value,
        marked: &impl Fn(LocationId) -> bool,
    ) -> bool {
        let truth = |inner: &Self| inner.eval(value, marked);
        match self {
            Self::Constant(constant) => *constant,
            Self::Is(variable, wanted) => value(*variable) == *wanted,
            Self::In(variable, wanted) => wanted.contains(&value(*variable)),
            Self::Same(left, right) => value(*left) == value(*right),
            Self::Marked(location) => marked(*location),
            Self::Not(inner) => !truth(inner),
            Self::And(all) => all.iter().all(truth),
            Self::Or(any) => any.iter().any(truth),
            Self::Implies(pair) => !truth(&pair[0]) || truth(&pair[1]),
            Self::Iff(pair) => truth(&pair[0]) == truth(&pair[1]),
        }
    }

    /// What is left of it once the marking and some variables are known. It reads no more of them
    /// than [`Expr::eval`] might.
    #[doc(hidden)]
    pub fn given(
        &self,
        value: &impl Fn(VariableId) -> Option<Value>,
        marked: &impl Fn(LocationId) -> bool,
    ) -> Self {
        let rest = |inner: &Self| inner.given(value, marked);
        let known = |variable: &VariableId, is: &dyn Fn(Value) -> bool| {
            value(*variable).map_or_else(|| self.clone(), |own| Self::Constant(is(own)))
        };
        match self {
            Self::Is(variable, wanted) => known(variable, &|own| own == *wanted),
            Self::In(variable, wanted) => known(variable, &|own| wanted.contains(&own)),
            Self::Marked(location) => Self::Constant(marked(*location)),
            Self::Not(inner) => match rest(inner) {
                Self::Constant(truth) => Self::Constant(!truth),
                open => Self::Not(open.into()),
            },
            Self::And(operands) | Self::Or(operands) => {
                let (neutral, mut open) = (matches!(self, Self::And(_)), Vec::new());
                for operand in operands.iter().map(rest) {
                    match operand {
                        Self::Constant(truth) if truth == neutral => {}
                        Self::Constant(_) => return operand,
                        _ => open.push(operand),
                    }
                }
                match open.len() {
                    0 | 1 => open.pop().unwrap_or(Self::Constant(neutral)),
                    _ if neutral => Self::And(open),
                    _ => Self::Or(open),
                }
            }
            _ => self.clone(),
        }
    }

    /// The conditions directly inside it.
    #[doc(hidden)]
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::And(operands) | Self::Or(operands) => operands,
            Self::Implies(pair) | Self::Iff(pair) => &pair[..],
            _ => &[],
        }
    }

    /// Calls `visit` on it and on every condition inside it.
    #[doc(hidden)]
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.operands().iter().for_each(|operand| operand.walk(visit));
    }

    /// The variables that it mentions, sorted, each once.
    pub fn variables(&self) -> Vec<VariableId> {
        let mut found = Vec::new();
        self.walk(&mut |expr| match expr {
            Self::Is(variable, _) | Self::In(variable, _) => found.push(*variable),
            Self::Same(left, right) => found.extend([left, right]),
            _ => {}
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The locations that it reads, sorted, each once.
    pub fn locations(&self) -> Vec<LocationId> {
        let mut found = Vec::new();
        self.walk(&mut |expr| {
            if let Self::Marked(location) = expr {
                found.push(*location);
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Its conjuncts, however they are bracketed. Anything else is its own only conjunct.
    #[doc(hidden)]
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self {
            Self::And(all) => all.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }
}
