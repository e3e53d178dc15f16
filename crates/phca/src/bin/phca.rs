//! The `phca` command.

fn main() -> std::process::ExitCode {
    phca::cli::run(std::env::args_os()).into()
}
