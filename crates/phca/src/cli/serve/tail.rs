//! Logs that are still being written.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use same_file::Handle;

use crate::cli::live::{IdleNotice, Live};
use crate::cli::{console, input};
use crate::telemetry::{Log, LogSource, ReadOptions};
use crate::{Error, ErrorKind, Model, Result};

/// Refuses logs that are not there, without opening any: a named pipe would wait for its writer.
pub fn check(paths: &[PathBuf]) -> Result<()> {
    let (standard, named): (Vec<_>, Vec<_>) =
        paths.iter().partition(|path| path.as_os_str() == "-");
    if standard.len() > 1 {
        return Err(ErrorKind::Usage.error("standard input can be read only once"));
    }
    named.iter().try_for_each(|path| {
        path.metadata().map(drop).map_err(|cause| Error::io(path.display(), &cause))
    })
}

/// Opens logs as one, and waits for their headers. Gives their size too, unless one can grow.
pub fn open(
    model: &Model,
    paths: &[PathBuf],
    options: &ReadOptions,
) -> Result<(Log<'static>, Option<u64>)> {
    let (notice, mut total_bytes) = (IdleNotice::default(), input::total_bytes(paths));
    let source = |path: &PathBuf| {
        let failed = |cause| Error::io(path.display(), &cause);
        if !is_file(path) || options.sort || !is_text(path).map_err(failed)? {
            return input::source(path, Some(&notice));
        }
        if is_unfinished(path) {
            console::note(&format!(
                "{}: its last line will be tracked once it has a line ending",
                path.display()
            ));
        }
        total_bytes = None;
        let tail = Tail { file: Handle::from_path(path).map_err(failed)?, path: path.clone() };
        Ok(LogSource::live(
            path.display().to_string(),
            Live::new(tail, notice.clone()).map_err(failed)?,
        ))
    };
    let log = Log::open(model, paths.iter().map(source).collect::<Result<_>>()?, options)?;
    if !options.sort {
        notice.enable();
    }
    Ok((log, total_bytes))
}

/// When the logs were last written to, if all of them are files.
pub fn last_written(paths: &[PathBuf]) -> Option<SystemTime> {
    let written = |path: &PathBuf| path.metadata().ok().filter(|_| is_file(path))?.modified().ok();
    paths.iter().map(written).collect::<Option<Vec<_>>>()?.into_iter().max()
}

/// Whether a text file ends in the middle of a line, which is then not tracked yet.
pub fn is_unfinished(path: &Path) -> bool {
    let ending = || {
        let (mut file, mut end) = (File::open(path)?, [0; 2]);
        file.seek(SeekFrom::End(-2))?;
        file.read_exact(&mut end)?;
        // In UTF-16, a zero may follow.
        is_text(path)
            .map(|is_text| is_text && !matches!(end, [_, b'\n' | b'\r'] | [b'\n' | b'\r', 0]))
    };
    is_file(path) && ending().unwrap_or(false)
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
