//! A progress bar on a terminal, shown only once a job has proved long.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// How long a job runs before its bar appears.
const DELAY: Duration = Duration::from_millis(500);

/// Progress through a job. It does nothing unless standard error is a terminal.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// For a job of this size, if that is known.
    pub fn new(total: Option<u64>) -> Self {
        Self(total.filter(|_| std::io::stderr().is_terminal()).map(|total| {
            let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left");
            ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
                .with_style(style.expect("the template is valid"))
                .with_finish(ProgressFinish::AndClear)
        }))
    }

    /// Counts more of the job as done.
    pub fn advance(&self, amount: u64) {
        let Some(bar) = self.0.as_ref().filter(|_| amount > 0) else { return };
        bar.inc(amount);
        if bar.is_hidden() && bar.elapsed() > DELAY {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    /// Takes the bar away while `write` uses the terminal.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.0 {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}
