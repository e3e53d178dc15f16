//! The bound on a step's work, for every command that runs an estimator.

#[derive(clap::Args, Clone, Copy)]
#[group(id = "work")]
pub struct Args {
    /// The most new hypotheses that one step may try. A step that is cut short says so
    #[arg(long, value_name = "N")]
    pub max_work: Option<u64>,
}
