//! Builds generated conditions, leaving out what is constant.

use crate::model::Expr;

pub const TRUE: Expr = Expr::Constant(true);
pub const FALSE: Expr = Expr::Constant(false);

pub fn not(inner: Expr) -> Expr {
    match inner {
        Expr::Constant(truth) => Expr::Constant(!truth),
        _ => Expr::Not(Box::new(inner)),
    }
}

pub fn all(operands: impl IntoIterator<Item = Expr>) -> Expr {
    fold(operands, true, Expr::And)
}

pub fn any(operands: impl IntoIterator<Item = Expr>) -> Expr {
    fold(operands, false, Expr::Or)
}

fn fold(
    operands: impl IntoIterator<Item = Expr>,
    neutral: bool,
    join: fn(Vec<Expr>) -> Expr,
) -> Expr {
    let mut kept: Vec<_> = operands.into_iter().filter(|e| *e != Expr::Constant(neutral)).collect();
    match kept.len() {
        0 => Expr::Constant(neutral),
        1 => kept.remove(0),
        _ if kept.contains(&Expr::Constant(!neutral)) => Expr::Constant(!neutral),
        _ => join(kept),
    }
}

/// `chosen` where `test` is true, and `other` elsewhere.
pub fn choice(test: &Expr, chosen: Expr, other: Expr) -> Expr {
    if chosen == other {
        return chosen;
    }
    any([all([test.clone(), chosen]), all([not(test.clone()), other])])
}

/// Roughly, the bytes that a condition takes.
pub fn bytes(condition: &Expr) -> usize {
    let mut total = 0;
    condition.walk(&mut |expr| {
        total += 48 + if let Expr::In(_, values) = expr { 2 * values.len() } else { 0 }
    });
    total
}
