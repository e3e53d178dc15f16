//! Which rows are reported, and reports as text or JSON.

mod bars;
mod findings;
mod history;
mod monitor;
mod page;
mod printer;
mod rows;
#[cfg(test)]
mod tests;
mod ties;
mod times;

pub(crate) use bars::percent;
pub use monitor::{Monitor, Reporting};
#[cfg(feature = "pictures")]
pub(crate) use printer::verdict;
pub use printer::{Format, Printer};
pub use rows::{Cell, RowView};
