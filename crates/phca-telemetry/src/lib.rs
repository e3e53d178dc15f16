//! From telemetry as it really comes to the rows that an estimator takes.
//!
//! ```text
//! bytes -formats-> records -layout-> entries -time, order, strays-> entries in order of time
//!       -merge-> one stream -sampler-> rows
//! ```
//!
//! [`Log`] is the whole chain. [`Sampler`] is its last link, for callers that have no file.

#![warn(missing_docs)]

mod bands;
mod cells;
mod channels;
mod clock;
mod columns;
mod derived;
mod entry;
mod fault;
mod formats;
mod layout;
mod log;
mod merge;
mod names;
mod notes;
mod number;
mod options;
mod order;
mod quality;
mod record;
mod resume;
mod rows;
mod runs;
mod sampler;
mod saved;
mod signals;
mod source;
mod strays;
mod table;
mod time;
mod trend;

pub use channels::{Channel, Channels, Sample};
pub use columns::{ColumnSummary, LogSummary, TimeSummary};
pub use entry::Stamp;
pub use formats::{Column, MAX_LINE_BYTES};
pub use log::{Log, Outlook};
pub use options::{DEFAULT_MAX_GAP, ReadOptions, TimeUnit};
use phca_model::{Error, ErrorKind, Model, Place, Result, Row, error, model};
pub use sampler::Sampler;
pub use signals::Freshness;
pub use source::LogSource;
