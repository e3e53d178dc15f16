//! Which rows are reported, and reports as text or JSON.

mod bars;
mod findings;
mod history;
mod monitor;
mod page;
mod printer;
#[cfg(test)]
mod tests;
mod ties;
mod times;

pub use monitor::{Monitor, Reporting};
pub use printer::{Format, Printer};
