//! The CPU back end: batches run in order on a thread pool, while the caller reads and writes.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use parking_lot::Mutex;

use super::check::Checker;
use super::costs::{KernelCost, Ledger};
use super::kernel::Dispatch;
use super::{Pages, RawBuffer};
use crate::{Error, Result};

pub enum Command {
    /// The pages take the place of the buffer's own, which saves a copy.
    Upload(RawBuffer, Pages),
    Dispatch(Dispatch),
}

struct Job {
    commands: Vec<Command>,
    ledger: Arc<Ledger>,
    done: mpsc::Sender<Result<()>>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    draining: bool,
}

pub struct Cpu {
    pool: rayon::ThreadPool,
    queue: Mutex<Queue>,
    pub checker: Option<Checker>,
}

impl Cpu {
    pub fn new(threads: usize, checker: Option<Checker>) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|cause| Error::Device(format!("can't start threads: {cause}; ask for fewer")))?;
        Ok(Self { pool, queue: Mutex::default(), checker })
    }

    pub fn submit(self: &Arc<Self>, commands: Vec<Command>, ledger: Arc<Ledger>) -> Fence {
        let (done, outcome) = mpsc::channel();
        let mut queue = self.queue.lock();
        queue.jobs.push_back(Job { commands, ledger, done });
        // Draining from inside the pool keeps its threads awake between kernels.
        if !std::mem::replace(&mut queue.draining, true) {
            let cpu = self.clone();
            self.pool.spawn(move || cpu.drain());
        }
        Fence { outcome, early: None }
    }

    fn drain(&self) {
        let next = || {
            let mut queue = self.queue.lock();
            queue.draining = !queue.jobs.is_empty();
            queue.jobs.pop_front()
        };
        while let Some(Job { commands, ledger, done }) = next() {
            let run = || commands.into_iter().try_for_each(|command| self.run(command, &ledger));
            // A panic drops `done`, which the fence reports. A dropped fence wants no answer.
            if let Ok(outcome) = catch_unwind(AssertUnwindSafe(run)) {
                let _ = done.send(outcome);
            }
        }
    }

    fn run(&self, command: Command, ledger: &Ledger) -> Result<()> {
        match (command, &self.checker) {
            (Command::Upload(buffer, pages), _) => buffer.host().replace(pages),
            (Command::Dispatch(dispatch), Some(checker)) => checker.run(&dispatch)?,
            (Command::Dispatch(dispatch), None) => {
                let start = Instant::now();
                dispatch.run_on_cpu();
                if ledger.is_timing() {
                    let seconds = start.elapsed().as_secs_f64();
                    ledger.add(dispatch.shader.name, KernelCost { seconds, ..KernelCost::default() });
                }
            }
        }
        Ok(())
    }
}

impl std::fmt::Display for Cpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let level = format!("{:?}", crate::kernels::instruction_set());
        let instructions = level.split('(').next().unwrap_or_default().to_uppercase();
        write!(f, "the CPU ({} threads, {instructions})", self.pool.current_num_threads())
    }
}

pub struct Fence {
    outcome: mpsc::Receiver<Result<()>>,
    early: Option<Result<()>>,
}

impl Fence {
    pub fn is_done(&mut self) -> bool {
        self.early = self.early.take().or_else(|| self.outcome.try_recv().ok());
        self.early.is_some()
    }

    pub fn wait(self) -> Result<()> {
        let outcome = self.early.or_else(|| self.outcome.recv().ok());
        outcome.unwrap_or_else(|| Err(Error::Device("a CPU kernel failed; please report this as a bug".into())))
    }
}
