//! The one way that files are written: beside their place, and then renamed into it.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, ErrorKind, Model, Place, Result};

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// A file being written. Until [`Output::commit`], a file that it replaces is untouched.
pub enum Output {
    /// A file, which keeps the permissions and, if allowed, the owner of the one that it replaces.
    Replacement(AtomicWriteFile),
    /// A pipe, a device or an open descriptor such as `/dev/stdout`, which cannot be replaced.
    Stream(File),
}

impl Output {
    /// Begins to write to `path`, or to where it leads if it is a symbolic link.
    pub fn create(path: &Path) -> io::Result<Self> {
        let is_stream = path.metadata().is_ok_and(|about| !about.is_file());
        let Some(target) = destination(path).filter(|_| !is_stream) else {
            // Appending leaves it to the shell whether a redirected file is emptied first.
            return OpenOptions::new().append(true).open(path).map(Self::Stream);
        };
        // A rename would pass over a file's own protection.
        match OpenOptions::new().write(true).open(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => AtomicWriteFile::open(target).map(Self::Replacement),
        }
    }

    /// Syncs the file, renames it into its place, and syncs the folder.
    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Replacement(file) => file.commit(),
            Self::Stream(_) => Ok(()),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Replacement(file) => file.write(bytes),
            Self::Stream(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes a whole file. A failure or a kill at any moment leaves the old contents or the new.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        Output::create(path).and_then(|mut out| out.write_all(bytes).and_then(|()| out.commit()));
    written.map_err(|cause| Error::io(path.display(), &cause))
}

/// Refuses to write over a file that a model was read from, such as an import or a harness.
pub fn protect_sources(model: &Model, path: &Path) -> Result<()> {
    if path.exists() && model.sources.iter().any(|source| is_same(Path::new(&source.name), path)) {
        let error = ErrorKind::Usage.error("writing it would replace the model's own text");
        return Err(error.at(Place::file(path.display())));
    }
    Ok(())
}

/// Whether two paths lead to one file, which need not exist yet. Pipes and devices are no files.
pub fn is_same(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        (Ok(first), Ok(second)) => {
            first.is_file() && second.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
        }
        (Err(_), Err(_)) => destination(a).is_some_and(|a| Some(a) == destination(b)),
        _ => false,
    }
}

/// Where a path leads through symbolic links, even if nothing is there yet. It is `None` if it
/// leads to an open descriptor, to a folder, into a missing folder, or round in a circle.
fn destination(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent()?.canonicalize().ok()?;
        let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        if is_folder || folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return None;
        }
        match path.read_link() {
            Ok(link) => path = folder.join(link),
            Err(_) => return Some(folder.join(path.file_name()?)),
        }
    }
    None
}
