//! Logs that are still being written.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use same_file::Handle;

use crate::cli::input;
use crate::cli::live::{IdleNotice, Live};
use crate::telemetry::{Log, LogSource, ReadOptions};
use crate::{Error, ErrorKind, Model, Result};

/// A run's logs, opened and not yet read.
pub struct Sources {
    all: Vec<LogSource<'static>>,
    notice: IdleNotice,
    /// Their size, unless one can grow.
    pub total_bytes: Option<u64>,
}

impl Sources {
    pub fn open(paths: &[PathBuf], options: &ReadOptions) -> Result<Self> {
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(ErrorKind::Usage.error("standard input can be read only once"));
        }
        let (notice, mut total_bytes) = (IdleNotice::default(), input::total_bytes(paths));
        let source = |path: &PathBuf| {
            let (name, is_file) = (path.display().to_string(), is_file(path));
            let failed = |cause| Error::io(&name, &cause);
            if !is_file || options.sort || !is_text(path).map_err(failed)? {
                return input::source(path, Some(&notice));
            }
            total_bytes = None;
            let tail = Tail { file: Handle::from_path(path).map_err(failed)?, path: path.clone() };
            Ok(LogSource::live(&name, Live::new(tail, notice.clone()).map_err(failed)?))
        };
        Ok(Self { all: paths.iter().map(source).collect::<Result<_>>()?, notice, total_bytes })
    }

    pub fn name(&self) -> String {
        self.all.iter().map(LogSource::name).collect::<Vec<_>>().join(", ")
    }

    /// Waits for their headers.
    pub fn into_log(self, model: &Model, options: &ReadOptions) -> Result<Log<'static>> {
        let log = Log::open(model, self.all, options)?;
        if !options.sort {
            self.notice.enable();
        }
        Ok(log)
    }
}

/// When the logs were last written to, if all of them are files.
pub fn last_written(paths: &[PathBuf]) -> Option<SystemTime> {
    let written = |path: &PathBuf| path.metadata().ok().filter(|_| is_file(path))?.modified().ok();
    paths.iter().map(written).collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn is_file(path: &Path) -> bool {
    path.as_os_str() != "-" && path.is_file()
}

/// Only text can be read while it grows. Every other format begins with a zero or a byte that is
/// not UTF-8, or has a zero soon after.
fn is_text(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(1024).read_to_end(&mut start)?;
    let magic = std::str::from_utf8(&start[..start.len().min(2)]);
    let is_utf16 = start.starts_with(&[0xff, 0xfe]) || start.starts_with(&[0xfe, 0xff]);
    Ok(is_utf16 || !start.contains(&0) && magic.err().is_none_or(|it| it.error_len().is_none()))
}

/// A file whose end is only a pause.
struct Tail {
    file: Handle,
    path: PathBuf,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // This is asked first, so that no last rows of a file that has been replaced are lost.
        let is_replaced = Handle::from_path(&self.path).is_ok_and(|now| now != self.file);
        let file = self.file.as_file_mut();
        match file.read(buffer)? {
            0 if is_replaced => Err(io::Error::other("another file has taken its place")),
            0 if file.metadata()?.len() < file.stream_position()? => {
                Err(io::Error::other("it has been cut short while it was followed"))
            }
            0 => Err(io::ErrorKind::WouldBlock.into()),
            length => Ok(length),
        }
    }
}
