//! `phca completions`.

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use super::{Command, console};
use crate::Result;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "For example, put this in ~/.bashrc:  source <(phca completions bash)")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> Result<()> {
    let mut command = Command::command().bin_name("phca");
    command.build();
    let mut script = Vec::new();
    args.shell.generate(&command, &mut script);
    console::print(&String::from_utf8_lossy(&script))
}
