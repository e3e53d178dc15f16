//! The options that say how logs are read, and the opening of files and standard input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::choice::choice;
use super::live::{IdleNotice, Live};
use crate::telemetry::{Log, LogSource, ReadOptions, TimeUnit};
use crate::{Error, ErrorKind, Model, Result};

#[derive(clap::Args, Clone, Default)]
#[group(id = "input")]
#[command(next_help_heading = "Reading logs")]
pub struct Args {
    /// Report a bad cell, line or time and go on, as a live stream needs
    #[arg(long)]
    keep_going: bool,
    /// The column that holds the time, if its name is not a usual one
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The unit of times that are plain numbers
    #[arg(long, value_name = "UNIT", value_parser = choice::<TimeUnit>())]
    time_unit: Option<TimeUnit>,
    /// The most steps that may pass with no sample [default: 100000]
    #[arg(long, value_name = "STEPS")]
    max_gap: Option<u64>,
    /// Read the whole log first, and put it in order of time
    #[arg(long)]
    sort: bool,
    /// Read a comma in a number as the decimal mark, even in 1,234
    #[arg(long)]
    decimal_comma: bool,
}

impl Args {
    /// Opens `paths` as one log, merged by time. `-` is standard input.
    pub fn open(&self, model: &Model, paths: &[PathBuf]) -> Result<Log<'static>> {
        self.open_with(model, paths, None)
    }

    /// As `open`, but `Log::read` fails with `WouldBlock` whenever a stream goes quiet.
    pub fn open_live(&self, model: &Model, paths: &[PathBuf]) -> Result<Log<'static>> {
        let notice = IdleNotice::default();
        let log = self.open_with(model, paths, Some(&notice))?;
        // Neither a header nor a sort can stop halfway.
        if !self.sort {
            notice.enable();
        }
        Ok(log)
    }

    fn open_with(
        &self,
        model: &Model,
        paths: &[PathBuf],
        notice: Option<&IdleNotice>,
    ) -> Result<Log<'static>> {
        if paths.iter().filter(|path| is_stdin(path)).count() > 1 {
            return Err(ErrorKind::Usage.error("standard input can be read only once"));
        }
        let Self { keep_going, time_column, time_unit, max_gap, sort, decimal_comma } =
            self.clone();
        let options =
            ReadOptions { keep_going, time_column, time_unit, max_gap, sort, decimal_comma };
        Log::open(
            model,
            paths.iter().map(|path| source(path, notice)).collect::<Result<_>>()?,
            &options,
        )
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn source(path: &Path, notice: Option<&IdleNotice>) -> Result<LogSource<'static>> {
    let name = if is_stdin(path) { "<stdin>".into() } else { path.display().to_string() };
    let failed = |cause| Error::io(&name, &cause);
    let reader: Box<dyn Read + Send> = match is_stdin(path) {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path).map_err(failed)?),
    };
    Ok(match notice.filter(|_| is_stdin(path) || !path.is_file()) {
        Some(notice) => LogSource::live(&name, Live::new(reader, notice.clone()).map_err(failed)?),
        None => LogSource::new(name, reader),
    })
}

/// The size of all the logs, unless one is a stream.
pub fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    let file =
        |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file() && !is_stdin(path));
    paths.iter().map(|path| Some(file(path)?.len())).sum()
}
