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
#[cfg(feature = "pictures")]
pub(crate) use findings::{alternatives, is_by_age, why_latent};
pub use monitor::{Monitor, Reporting};
pub use printer::{Format, Printer};
pub use rows::{Cell, RowView};
