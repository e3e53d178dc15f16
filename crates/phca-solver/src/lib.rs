//! Valued constraint problems, solved best first. It knows nothing of automata.
//!
//! Build a [`Problem`], then take its solutions from a [`Ranking`], which picks a method. To add
//! clauses between solutions use an [`Optimizer`], and for consistency alone a [`Sat`].

mod cfn;
mod decomposition;
mod literal;
mod optima;
mod optimizer;
mod problem;
mod ranking;
mod sat;
mod simplify;
mod table;
#[cfg(test)]
mod tests;
mod tree;

pub use decomposition::Decomposition;
pub use literal::{Lit, Solution, Variable};
pub use optima::{Node, Optima, Outline};
pub use optimizer::Optimizer;
pub use problem::{HARD, Problem};
pub use ranking::Ranking;
pub use sat::{Answer, Sat};
pub use table::Table;

/// Costs that differ by no more than this are equal.
pub const TIE: f64 = 1e-9;

/// How many more calls and conflicts a search may take. It stands in for a clock.
#[derive(Debug, Clone, Copy)]
pub struct Work(u64);

impl Work {
    /// Allows this many.
    pub fn new(amount: u64) -> Self {
        Self(amount)
    }

    /// Allows any number.
    pub fn unlimited() -> Self {
        Self(u64::MAX)
    }

    /// Uses some up, and says whether any is left.
    pub fn spend(&mut self, amount: u64) -> bool {
        self.0 = self.0.saturating_sub(amount);
        self.0 > 0
    }

    /// Lets a task use no more than `amount` of it.
    pub fn lend<T>(&mut self, amount: u64, task: impl FnOnce(&mut Self) -> T) -> T {
        let mut loan = Self(amount.min(self.0));
        self.0 -= loan.0;
        let result = task(&mut loan);
        self.0 += loan.0;
        result
    }

    /// How much is left.
    pub fn left(self) -> u64 {
        self.0
    }

    /// Whether none is left.
    pub fn is_spent(self) -> bool {
        self.0 == 0
    }
}
