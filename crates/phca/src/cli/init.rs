//! `phca init`.

use std::fs;
use std::path::PathBuf;

use super::console;
use crate::error::printable;
use crate::store::file;
use crate::{ErrorKind, Result};

const FILES: [(&str, &str); 2] = [
    ("camera.phca", include_str!("starter/camera.phca")),
    ("camera.csv", include_str!("starter/camera.csv")),
];

/// Write a starter model and log
#[derive(clap::Args)]
pub struct Args {
    /// The folder to put them in, which is made if need be [default: the current folder]
    #[arg(value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let folder = args.folder.unwrap_or_default();
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        let path = path.display();
        return Err(ErrorKind::Usage
            .error(format!("{path} already exists"))
            .with_hint("name another folder"));
    }
    fs::create_dir_all(&folder).map_err(|cause| console::failed(Some(&folder), &cause))?;
    for (path, (_, text)) in paths.iter().zip(FILES) {
        file::write(path, text.as_bytes())?;
    }
    let [model, log] = paths.map(|path| shell_word(&path.display().to_string()));
    console::print(&printable(&format!(
        "Wrote {model} and {log}. Try:\n\n  phca track {model} {log}\n"
    )))
}

/// A path in a form that can be pasted into a shell.
fn shell_word(path: &str) -> String {
    if path.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c)) {
        return path.into();
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}
