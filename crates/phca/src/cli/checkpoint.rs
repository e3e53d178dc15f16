//! The options that save a run and resume it, and when each checkpoint is written.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::store::checkpoint::{Checkpoint, Fingerprint};
use crate::telemetry::Log;
use crate::{ErrorKind, Estimator, Model, Place, Result};

/// The least time between checkpoints, unless a number of steps is asked for.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone, Default)]
#[group(id = "checkpoints")]
#[command(next_help_heading = "Long service")]
pub struct Args {
    /// Keep the run's state in this file, so that it can be resumed
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Write the checkpoint after this many steps [default: about once a second]
    #[arg(long, value_name = "STEPS", requires = "checkpoint")]
    checkpoint_every: Option<std::num::NonZeroU64>,
    /// Go on from this checkpoint, passing over any rows that it has taken
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// With --resume: every row of the log is new, even if it looks like one already taken
    #[arg(long, requires = "resume")]
    new_rows: bool,
}

impl Args {
    /// With `--resume`, puts the log where the saved run was and returns the estimator's state.
    pub fn resume(&self, model: &Model, log: &mut Log) -> Result<Option<Vec<u8>>> {
        self.refuse_to_overwrite()?;
        let Some(path) = &self.resume else { return Ok(None) };
        // A service can then use one command line for its first start and for every restart.
        if self.resume == self.checkpoint && !path.exists() {
            return Ok(None);
        }
        let saved = Checkpoint::read(path, Fingerprint::of(model))?;
        log.resume(&saved.log, self.new_rows)?;
        Ok(Some(saved.estimator))
    }

    /// A slip such as `--checkpoint run.csv` must not destroy a log.
    fn refuse_to_overwrite(&self) -> Result<()> {
        let Some(path) = self.checkpoint.as_ref().filter(|path| path.exists()) else {
            return Ok(());
        };
        let mut start = Vec::new();
        let read = |file: std::fs::File| file.take(64).read_to_end(&mut start);
        if path.is_file()
            && std::fs::File::open(path).and_then(read).is_ok()
            && (start.is_empty() || Checkpoint::is_start(&start))
        {
            return Ok(());
        }
        Err(ErrorKind::Usage
            .error("it exists, and is not a checkpoint to replace")
            .at(Place::file(path.display())))
    }

    pub fn keeper(&self, model: &Model) -> Keeper {
        Keeper {
            target: self.checkpoint.clone().map(|path| (path, Fingerprint::of(model))),
            every: self.checkpoint_every.map(u64::from),
            steps: 0,
            due: None,
        }
    }
}

/// Writes a run's checkpoints. The clock decides only when, never what a run finds.
pub struct Keeper {
    target: Option<(PathBuf, Fingerprint)>,
    every: Option<u64>,
    steps: u64,
    due: Option<Instant>,
}

impl Keeper {
    /// Call when a row has been read. The last checkpoint precedes any step that the log's end cut
    /// short, so that a resumed run can still add to that step.
    pub fn before_step(&mut self, log: &Log, estimator: &dyn Estimator) -> Result<()> {
        if log.has_ended() { self.finish(log, estimator) } else { Ok(()) }
    }

    /// Call when a row's report is out, so that a kill can repeat reports but not lose them.
    pub fn after_step(&mut self, log: &Log, estimator: &dyn Estimator) -> Result<()> {
        let Some((path, model)) = &self.target else { return Ok(()) };
        self.steps += 1;
        let is_due = match self.every {
            Some(every) => self.steps.is_multiple_of(every),
            None => self.due.is_none_or(|due| Instant::now() >= due),
        };
        if is_due {
            let start = Instant::now();
            Checkpoint::new(log, estimator).write(path, *model)?;
            // However large the state, writing it takes at most a tenth of the run.
            self.due = Some(start + INTERVAL.max(start.elapsed() * 10));
        }
        Ok(())
    }

    /// Call at the end of the log.
    pub fn finish(&mut self, log: &Log, estimator: &dyn Estimator) -> Result<()> {
        let write =
            |(path, model): (PathBuf, _)| Checkpoint::new(log, estimator).write(&path, model);
        self.target.take().map_or(Ok(()), write)
    }
}
