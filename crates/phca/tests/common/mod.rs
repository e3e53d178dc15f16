//! What the integration tests share: paths, and running the `phca` command.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use phca::Report;

/// A file in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A file in `../shared`, beside the repository. Only ignored tests may need one.
pub fn shared(path: &str) -> PathBuf {
    project("../shared").join(path)
}

/// A file among the small cases with exact answers.
pub fn case(name: &str) -> String {
    format!("{}/tests/cases/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The `phca` command, with all three streams piped and no colour forced.
pub fn command(arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_phca"));
    command.args(arguments).env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// How a run of the command ended.
#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the command to its end.
pub fn phca(arguments: &[impl AsRef<OsStr>]) -> Run {
    phca_reading(arguments, "")
}

/// Runs the command to its end, with `input` on standard input.
pub fn phca_reading(arguments: &[impl AsRef<OsStr>], input: &str) -> Run {
    let mut child = command(arguments).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The command may rightly stop before it has read everything.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Run {
    /// Standard output of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Standard error of a run that must have refused its input.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert_eq!(self.status, Some(2), "{self:?}");
        self.stderr
    }

    /// The reports of a successful run with `--format json`.
    #[track_caller]
    pub fn reports(self) -> Vec<Report> {
        self.success().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
