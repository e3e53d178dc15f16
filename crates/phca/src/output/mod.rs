//! Which rows are reported, and reports as text or JSON.

mod bars;
mod history;
mod monitor;
mod page;
mod printer;
mod ties;
mod times;

pub use monitor::{Monitor, Reporting};
pub use printer::{Format, Printer};
