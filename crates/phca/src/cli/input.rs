//! The options that say how logs are read, and the opening of files and standard input.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use super::choice::choice;
use super::live::{IdleNotice, Live};
use crate::telemetry::{Log, LogSource, ReadOptions, TimeUnit};
use crate::{Error, ErrorKind, Model, Result, Row};

#[derive(clap::Args, Clone, Default)]
#[group(id = "input")]
#[command(next_help_heading = "Reading logs")]
pub struct Args {
    /// Report a bad cell, line or time and go on, as a live stream needs
    #[arg(long)]
    keep_going: bool,
    /// The column that holds the time, or two with a comma between them
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The unit of times that are plain numbers
    #[arg(long, value_name = "UNIT", value_parser = choice::<TimeUnit>())]
    time_unit: Option<TimeUnit>,
    /// How dates are written, as for strptime: %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The zone of dates that give no offset, such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// No column is the time, so each row is a step
    #[arg(long, conflicts_with_all = ["time_column", "time_unit", "time_format", "time_zone"])]
    no_time: bool,
    /// The most steps that may pass with no sample [default: 100000]
    #[arg(long, value_name = "STEPS")]
    max_gap: Option<u64>,
    /// Read the whole log first, and put it in order of time
    #[arg(long)]
    sort: bool,
    /// Drop every row that is stamped well before the one above it
    #[arg(long, conflicts_with = "sort")]
    drop_late: bool,
    /// Count steps afresh where the time leaps back or far ahead, and stays there
    #[arg(long, conflicts_with_all = ["sort", "drop_late"])]
    clock_resets: bool,
    /// Merge files, or rows of several devices, even if they give one signal over the same time
    #[arg(long)]
    merge: bool,
    /// Read a comma in a number as the decimal mark, even in 1,234
    #[arg(long)]
    decimal_comma: bool,
    /// Convert cells such as `400 mV` to this unit. It can be given several times
    #[arg(long, value_name = "UNIT")]
    cell_unit: Vec<String>,
    /// More words or numbers that mean no reading, such as 65535. `none` keeps -9999 and its like as numbers
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The columns' names, for a file that has no header
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    header: Vec<String>,
    /// Where each row is one sample, the column of the signals' names
    #[arg(long, value_name = "NAME")]
    name_column: Option<String>,
    /// Where each row is one sample, the column of the values
    #[arg(long, value_name = "NAME")]
    value_column: Option<String>,
    /// The column that says whether a row's readings are good, or `none`
    #[arg(long, value_name = "NAME")]
    quality_column: Option<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet to read in a workbook [default: the first that names a signal]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

/// The logs of one run, and how to read them.
#[derive(clap::Args)]
pub struct Logs {
    /// The log's file, or - for standard input. Several are merged by time
    #[arg(value_name = "LOG", required = true, value_hint = clap::ValueHint::FilePath)]
    pub logs: Vec<PathBuf>,

    #[command(flatten)]
    reading: Args,
}

impl Logs {
    pub fn open(&self, model: &Model) -> Result<Log<'static>> {
        self.reading.open(model, &self.logs)
    }
}

/// Reads the next row, and prints the notes that came of that. False at the end of the log.
pub fn read(log: &mut Log, row: &mut Row) -> Result<bool> {
    let more = log.read(row);
    log.take_notes().iter().for_each(|note| super::console::note(note));
    more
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
        let sources = paths.iter().map(|path| source(path, notice)).collect::<Result<_>>()?;
        Log::open(model, sources, &self.options())
    }

    pub fn options(&self) -> ReadOptions {
        let given = self.clone();
        ReadOptions {
            keep_going: given.keep_going,
            time_column: given.time_column,
            time_unit: given.time_unit,
            time_format: given.time_format,
            time_zone: given.time_zone,
            no_time: given.no_time,
            max_gap: given.max_gap,
            sort: given.sort,
            drop_late: given.drop_late,
            clock_resets: given.clock_resets,
            merge: given.merge,
            decimal_comma: given.decimal_comma,
            cell_units: given.cell_unit,
            missing: given.missing,
            header: given.header,
            name_column: given.name_column,
            value_column: given.value_column,
            quality_column: given.quality_column,
            encoding: given.encoding,
            sheet: given.sheet,
        }
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Standard input, if the shell has connected it to the start of a file.
fn redirected() -> Option<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&std::io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&std::io::stdin()).try_clone_to_owned();
    let mut file = File::from(handle.ok()?);
    (file.metadata().ok()?.is_file() && file.stream_position().ok()? == 0).then_some(file)
}

pub fn source(path: &Path, notice: Option<&IdleNotice>) -> Result<LogSource<'static>> {
    let name = if is_stdin(path) { "<stdin>".into() } else { path.display().to_string() };
    let failed = |cause| Error::io(&name, &cause);
    let file = if is_stdin(path) { redirected() } else { Some(File::open(path).map_err(failed)?) };
    let stream: Box<dyn Read + Send> = match file {
        Some(file) if is_stdin(path) || path.is_file() => return Ok(LogSource::file(name, file)),
        Some(file) => Box::new(file),
        None => Box::new(std::io::stdin()),
    };
    Ok(match notice {
        Some(notice) => LogSource::live(&name, Live::new(stream, notice.clone()).map_err(failed)?),
        None => LogSource::new(name, stream),
    })
}

/// The size of all the logs, unless one is a stream.
pub fn total_bytes(paths: &[PathBuf]) -> Option<u64> {
    let file =
        |path: &PathBuf| path.metadata().ok().filter(|file| file.is_file() && !is_stdin(path));
    paths.iter().map(|path| Some(file(path)?.len())).sum()
}
