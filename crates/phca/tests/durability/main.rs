//! No stop loses a run's state, and no command destroys a good file.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;
mod outputs;
mod stops;

use std::fs;
use std::process::Command;

use common::{Run, case};

/// A folder of its own, which starts with the camera and its log.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in ["camera.phca", "camera.csv"] {
            fs::copy(case(name), folder.path(name)).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    /// Runs a script there, in which `phca` is the command.
    fn shell(&self, script: &str) -> Run {
        let script = format!("phca() {{ \"$0\" \"$@\"; }}; {script}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_phca")]).current_dir(&self.0);
        let output = shell.env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}
