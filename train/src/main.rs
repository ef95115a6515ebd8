//! The command line of the trainer.

use std::io::{Write, stdout};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser};
use spikeglow_train::design::Design;
use spikeglow_train::examples::Examples;
use spikeglow_train::tasks::{Net, Reversal, Ssl};
use spikeglow_train::training::{Report, Training};

/// Burn allocates every tensor anew, and the system's allocator maps fresh pages for each large one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Trains the networks of spikeglow, and writes weights for its --weights
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  spikeglow-train ssl recordings/ --size 400x250 -o camera.safetensors
  spikeglow-train reversal tripod.npy --dots tripod.csv -o floor.safetensors
  spikeglow-train net --photos photos/ --steps 20000 -o net.safetensors"
)]
enum Cli {
    Ssl(Box<Job<Ssl>>),
    Net(Job<Net>),
    Reversal(Job<Reversal>),
}

#[derive(Args)]
struct Job<Task: Args> {
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    training: Training,
}

impl<Task: Args + std::fmt::Debug> Job<Task> {
    fn run(&self, prepare: fn(&Task, u64) -> Result<(Design, Examples)>) -> Result<()> {
        self.training.check()?;
        let (design, examples) = prepare(&self.task, self.training.seed)?;
        let parameters: usize = design.shapes()?.iter().map(|[rows, columns]| rows * columns).sum();
        eprintln!(
            "training {}: {parameters} parameters, {:.0} kFLOP a pixel, {} examples and {} more for validation",
            design.architecture.task,
            design.architecture.cost()? / 1e3,
            examples.training.len(),
            examples.validation.len()
        );
        self.training.run(&design, &examples, &format!("{:?}", self.task), |Report { step, loss, validation }| {
            let loss = loss.map_or_else(String::new, |loss| format!("loss {loss:.5}, "));
            // A closed pipe is no reason to lose the run.
            let _ = writeln!(stdout(), "step {step}: {loss}validation {validation:.2} dB");
        })
    }
}

fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli::Ssl(job) => job.run(Ssl::prepare),
        Cli::Net(job) => job.run(Net::prepare),
        Cli::Reversal(job) => job.run(Reversal::prepare),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
