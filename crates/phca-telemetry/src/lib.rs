//! From telemetry as it really comes to the rows that an estimator takes.
//!
//! ```text
//! bytes -lines-> records -layout-> entries of samples -merge-> one stream -sampler-> rows
//! ```
//!
//! [`Log`] is the whole chain. [`Sampler`] is its last link, for callers that have no file.

#![warn(missing_docs)]

mod bands;
mod channels;
mod clock;
mod derived;
mod entry;
mod json;
mod layout;
mod lines;
mod log;
mod merge;
mod names;
mod notes;
mod number;
mod options;
mod records;
mod resume;
mod sampler;
mod signals;
mod source;
mod table;
mod time;
mod window;

pub use channels::{Channel, Channels, Sample};
pub use entry::Stamp;
pub use lines::MAX_LINE_BYTES;
pub use log::Log;
pub use options::{DEFAULT_MAX_GAP, ReadOptions, TimeUnit};
use phca_model::{Error, ErrorKind, Model, Place, Result, Row, error, model};
pub use sampler::Sampler;
pub use signals::Freshness;
pub use source::LogSource;

/// A result whose error is a cause, to which the caller adds the file and the line.
type Fallible<T> = std::result::Result<T, String>;
