//! The bound on a step's work, for every command that runs an estimator.

#[derive(clap::Args, Clone, Copy)]
#[group(id = "work")]
pub struct Args {
    /// Limit a step's work to this many new hypotheses. A step that reaches the limit gives its
    /// best answer so far, marked `bounded`
    #[arg(long, value_name = "N")]
    pub max_work: Option<u64>,
}
