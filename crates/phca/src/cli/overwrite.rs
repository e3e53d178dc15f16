//! Refuses a command that would write over a file that it reads or writes.

use std::path::PathBuf;

use clap::ArgMatches;

use crate::{ErrorKind, Place, Result};

/// The commands' arguments that name files, by their fields' names.
const READ: [&str; 3] = ["model", "logs", "commands"];
const WRITTEN: [&str; 2] = ["output", "truth"];

pub fn refuse(arguments: &ArgMatches) -> Result<()> {
    let paths = |id| arguments.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
    let real = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    // Devices and pipes lose nothing.
    let is_file = |path: &&PathBuf| path.is_file() || (!path.exists() && path.as_os_str() != "-");
    let mut named: Vec<&PathBuf> = READ.into_iter().flat_map(paths).collect();
    for written in WRITTEN.into_iter().flat_map(paths).filter(is_file) {
        if named.iter().any(|other| real(other) == real(written)) {
            let name = written.display();
            return Err(ErrorKind::Usage
                .error("it is named twice, and would be overwritten")
                .at(Place::file(name)));
        }
        named.push(written);
    }
    Ok(())
}
