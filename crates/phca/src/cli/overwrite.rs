//! Refuses a command that would write over a file that another of its arguments names.
//!
//! The files that a model imports are known only once it is read, and `console` guards those.

use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crate::store::file;
use crate::{ErrorKind, Place, Result};

/// The commands' arguments that name files, by their fields' names.
const READ: [&str; 4] = ["model", "logs", "commands", "labels"];
const WRITTEN: [&str; 2] = ["output", "truth"];

pub fn refuse(arguments: &ArgMatches) -> Result<()> {
    let paths = |id| arguments.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
    // The shell may have connected standard input to a file.
    let mut named: Vec<&Path> = READ
        .into_iter()
        .flat_map(paths)
        .map(|path| if path.as_os_str() == "-" { Path::new("/dev/stdin") } else { path })
        .collect();
    for written in WRITTEN.into_iter().flat_map(paths).filter(|path| path.as_os_str() != "-") {
        if named.iter().any(|other| file::is_same(other, written)) {
            let error = ErrorKind::Usage.error("it is named twice, and would be overwritten");
            return Err(error.at(Place::file(written.display())));
        }
        named.push(written);
    }
    Ok(())
}
