//! The command line, which the binary and the Python package both run. Each command has a file.

mod bench;
mod calibrate;
mod common;
mod demo;
mod devices;
mod eval;
mod flow;
mod info;
mod pattern;
mod reconstruct;
mod simulate;
mod track;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use clap::{CommandFactory, Parser, Subcommand};
// What the Python package and the trainer share, so that their names and defaults are these.
pub use calibrate::Board;
pub use common::{Compute, Tuning, progress, warn_of_damage};
pub use flow::instants;
pub use reconstruct::GuidedArgs;
pub use track::Tracking;

/// Turns spike camera recordings into images, and tracks laser-painted dots in thermal video, on a GPU or the CPU
#[derive(Parser)]
#[command(name = "spikeglow", version, after_help = "Start with: spikeglow demo")]
struct Cli {
    #[command(flatten)]
    compute: common::Compute,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Reconstruct(Box<reconstruct::Args>),
    Track(Box<track::Args>),
    Info(info::Args),
    Eval(eval::Args),
    #[command(subcommand)]
    Calibrate(calibrate::Command),
    #[command(subcommand)]
    Pattern(pattern::Command),
    Flow(flow::Args),
    #[command(subcommand)]
    Simulate(simulate::Command),
    /// List the adapters, and say which one `auto` takes
    #[command(after_help = "Example:\n  WGPU_ADAPTER_NAME=nvidia spikeglow devices")]
    Devices,
    Bench(bench::Args),
    Demo(demo::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  spikeglow completions bash > ~/.local/share/bash-completion/completions/spikeglow"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

fn run(Cli { compute, command }: Cli) -> anyhow::Result<()> {
    ctrlc::set_handler(|| crate::io::discard_drafts_and_exit(130))?;
    match command {
        Command::Reconstruct(args) => args.run(&compute),
        Command::Track(args) => args.run(&compute),
        Command::Flow(args) => args.run(&compute),
        Command::Simulate(command) => command.run(&compute),
        Command::Info(args) => args.run(),
        Command::Eval(args) => args.run(&compute),
        Command::Calibrate(command) => command.run(),
        Command::Pattern(command) => command.run(),
        Command::Completions { shell } => {
            // The generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "spikeglow", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Devices => devices::run(),
        Command::Bench(args) => args.run(&compute),
        Command::Demo(args) => args.run(&compute),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(crate::Error::Write { cause, .. }) => Some(cause),
        _ => error.downcast_ref::<std::io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

/// Runs a command, and gives its exit code. It takes over the process's logger and Ctrl-C, so call it once.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("spikeglow=info"))
        .format(|out, record| writeln!(out, "{}", record.args()))
        .init();
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) if error.kind() == clap::error::ErrorKind::ValueValidation => {
            eprintln!("{}", error.to_string().lines().next().unwrap_or_default());
            return 2;
        }
        Err(error) => error.exit(),
    };
    match run(cli) {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            1
        }
        _ => 0,
    }
}
