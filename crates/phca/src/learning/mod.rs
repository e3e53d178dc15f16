//! Learning from logs: [`fit`] finds a model's numbers, and [`evaluate`] scores its diagnoses.
//!
//! ```
//! use phca::learning::{Example, fit};
//! use phca::telemetry::LogSource;
//!
//! let text = "observe volts: number; holds volts ~ normal(fit(20), fit(1));";
//! let model = phca::language::parse("bus.phca", text)?;
//! let log = || Ok(LogSource::bytes("bus.csv", "volts\n23.9\n24.1\n24.0\n24.2\n23.8\n"));
//! let fitted = fit(&model, &[Example::new("bus.csv", log)])?;
//! assert_eq!(fitted.numbers[0].value, 24.0);
//! # Ok::<(), phca::Error>(())
//! ```

mod evaluate;
mod example;
mod fit;
mod labels;

pub use evaluate::*;
pub use example::{Example, Label};
pub use fit::{Fitted, FittedNumber, Support, fit};
pub use labels::read_labels;
