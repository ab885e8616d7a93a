//! The command line. Results go to stdout and everything else to stderr.

mod cli;

fn main() -> std::process::ExitCode {
    cli::main().into()
}
