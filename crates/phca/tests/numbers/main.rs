//! Numeric readings, formulas and memories, and the commands that show, fit and score them.

#[path = "../common/mod.rs"]
mod common;
mod evaluate;
mod fit;
mod language;
mod misleading;

use std::path::PathBuf;

use common::Run;
use tempfile::TempDir;

/// A folder of files, which commands name as `@name`.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, command: &str) -> Run {
        let argument = |word: &str| word.strip_prefix('@').map_or(word.into(), |it| self.path(it));
        common::phca(&command.split(' ').map(argument).collect::<Vec<PathBuf>>())
    }

    fn json(&self, command: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{command} --format json")).success()).unwrap()
    }

    /// The faults that `track` names at each row of `log.csv`.
    fn named(&self, model: &str) -> Vec<String> {
        let reports =
            self.run(&format!("track {model} @log.csv --report every --format json")).reports();
        let names = |report: &phca::Report| {
            let faults = report.estimates[0].faults.iter();
            faults.map(|fault| &*fault.location).collect::<Vec<_>>().join(" ")
        };
        reports.iter().map(names).collect()
    }
}

/// A log of one column.
fn column(name: &str, rows: usize, cell: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("time,{name}\n"), |log, row| format!("{log}{row},{}\n", cell(row)))
}
