//! The options that save a run and resume it, and when each checkpoint is written.

use std::io::Read;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::signals;
use crate::run::Run;
use crate::store::checkpoint::{Checkpoint, Fingerprint};
use crate::store::file;
use crate::telemetry::Log;
use crate::{ErrorKind, Model, Place, Result};

/// The least time between checkpoints, unless a number of steps is asked for.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args, Clone, Default)]
#[group(id = "checkpoints")]
#[command(next_help_heading = "Checkpoints")]
pub struct Args {
    /// Save the run in this file as it goes, so that it can be resumed
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Write the checkpoint after this many steps [default: about once a second]
    #[arg(long, value_name = "STEPS", requires = "checkpoint")]
    checkpoint_every: Option<std::num::NonZeroU64>,
    /// Go on from this checkpoint, and skip any rows that the saved run had already read
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
    /// With --resume, treat every row of the log as new, even if it looks like one already read
    #[arg(long, requires = "resume")]
    new_rows: bool,
}

impl Args {
    /// Whether a checkpoint is read or written.
    #[cfg(feature = "serve")]
    pub fn is_used(&self) -> bool {
        self.checkpoint.is_some() || self.resume.is_some()
    }

    /// With `--resume`, puts the log where the saved run was and returns the estimator's state.
    pub fn resume(&self, model: &Model, log: &mut Log) -> Result<Option<Vec<u8>>> {
        self.refuse_to_overwrite()?;
        let Some(path) = &self.resume else { return Ok(None) };
        // A service can then use one command line for its first start and for every restart.
        if self.resume == self.checkpoint && !path.exists() {
            return Ok(None);
        }
        let saved = Checkpoint::read_for(path, model)?;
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

    /// With `--checkpoint`, this holds signals back: the caller must release them.
    pub fn keeper(&self, model: &Model, log: &mut Log) -> Result<Keeper> {
        if let Some(path) = &self.checkpoint {
            file::protect_sources(model, path)?;
            signals::hold()?;
            log.expect_saves();
        }
        Ok(Keeper {
            target: self.checkpoint.clone().map(|path| (path, Fingerprint::of(model))),
            every: self.checkpoint_every.map(u64::from),
            steps: 0,
            saved: (0, log.save()),
            written: None,
            has_failed: false,
        })
    }
}

/// Writes a run's checkpoints. The clock decides only when, never what a run finds.
pub struct Keeper {
    target: Option<(PathBuf, Fingerprint)>,
    every: Option<u64>,
    steps: u64,
    /// The steps and the log's state at the last checkpoint, or at the start.
    saved: (u64, Vec<u8>),
    /// When the last write began, and how long it took.
    written: Option<(Instant, Duration)>,
    has_failed: bool,
}

impl Keeper {
    /// Call when a row's report is out, so that a kill can repeat reports but not lose them.
    pub fn stepped(&mut self, run: &Run) -> Result<()> {
        self.steps += 1;
        let is_due = || match self.every {
            Some(every) => self.steps.is_multiple_of(every),
            None => self.has_rested(INTERVAL),
        };
        if self.is_open() && is_due() { self.write(run) } else { Ok(()) }
    }

    /// Call while the input is quiet, since the next row may never come.
    pub fn idle(&mut self, run: &Run) -> Result<()> {
        let is_due = self.is_open() && self.has_rested(Duration::ZERO) && self.is_behind(run);
        if is_due { self.write(run) } else { Ok(()) }
    }

    /// Writes the last checkpoint. A log that was refused before anything was taken changes none.
    pub fn close(&mut self, run: &Run) -> Result<()> {
        if self.is_open() && (run.log.has_ended() || self.is_behind(run)) {
            self.write(run)?;
        }
        self.target = None;
        Ok(())
    }

    /// Whether any more checkpoints will be written.
    pub fn is_open(&self) -> bool {
        self.target.is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    fn is_behind(&self, run: &Run) -> bool {
        self.saved != (self.steps, run.log.save())
    }

    /// However large the state, writing it takes at most a tenth of the run.
    fn has_rested(&self, least: Duration) -> bool {
        self.written.is_none_or(|(start, took)| start.elapsed() >= least.max(took * 10))
    }

    fn write(&mut self, run: &Run) -> Result<()> {
        let Some((path, model)) = &self.target else { return Ok(()) };
        let start = Instant::now();
        let checkpoint = Checkpoint::new(&run.log, run.monitor.estimator());
        checkpoint.write(path, *model).inspect_err(|_| self.has_failed = true)?;
        (self.saved, self.written) = ((self.steps, checkpoint.log), Some((start, start.elapsed())));
        Ok(())
    }
}
