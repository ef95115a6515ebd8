//! What a process keeps: its engines and its threads. Neither survives a fork, so a child opens its own.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use spikeglow::{Backend, Engine, Error};

use crate::errors::{Result, carried};

/// Taking the GIL more often would slow other threads, and wait for them.
const PATIENCE: Duration = Duration::from_millis(100);

/// Each entry has its process's id. None is ever dropped, as a child would wait for its parent's threads.
struct Kept {
    engines: Vec<(u32, Backend, &'static Engine)>,
    pools: Vec<(u32, &'static ThreadPool)>,
}

/// The lock is only taken under the GIL, as a fork is, so a child never finds it held.
fn with_kept<T>(_gil: Python, action: impl FnOnce(&mut Kept, u32) -> T) -> T {
    static KEPT: Mutex<Kept> = Mutex::new(Kept { engines: Vec::new(), pools: Vec::new() });
    action(&mut KEPT.lock().unwrap_or_else(PoisonError::into_inner), std::process::id())
}

/// This process's engine for a back end.
pub fn engine(py: Python, backend: Backend) -> Result<&'static Engine> {
    let (engine, is_new) = with_kept(py, |Kept { engines, .. }, process| -> Result<_> {
        if let Some((.., engine)) = engines.iter().find(|kept| (kept.0, kept.1) == (process, backend)) {
            return Ok((*engine, false));
        }
        let driver_is_inherited = engines.iter().any(|kept| kept.0 != process && kept.1 != Backend::Cpu);
        let engine = match backend {
            Backend::Gpu if driver_is_inherited => Err(PyRuntimeError::new_err(
                "a GPU driver doesn't survive a fork; start workers with \"spawn\", or use backend=\"cpu\"",
            ))?,
            Backend::Auto if driver_is_inherited => Engine::new(Backend::Cpu)?,
            _ => Engine::new(backend)?,
        };
        let engine: &Engine = Box::leak(Box::new(engine));
        engines.push((process, backend, engine));
        Ok((engine, true))
    })?;
    if is_new {
        forward_log();
        log::info!("running on {engine}");
    }
    Ok(engine)
}

/// Fails with what a signal's handler raises, such as `KeyboardInterrupt`. Cheap enough for any loop.
pub fn check_signals() -> spikeglow::Result<()> {
    thread_local!(static DUE: Cell<Instant> = Cell::new(Instant::now()));
    if Instant::now() < DUE.get() {
        return Ok(());
    }
    DUE.set(Instant::now() + PATIENCE);
    Python::attach(|py| py.check_signals()).map_err(carried)
}

/// Tells a job on the pool that its caller was interrupted.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn check(&self) -> spikeglow::Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(carried(PyKeyboardInterrupt::new_err(()))) } else { Ok(()) }
    }
}

/// Runs a job that would use rayon's global pool, which a forked child lacks, on this process's own. The caller's
/// thread lets go of the GIL and listens for signals.
pub fn on_pool<T: Send>(py: Python, job: impl FnOnce(Stop) -> Result<T> + Send) -> Result<T> {
    let pool = with_kept(py, |Kept { pools, .. }, process| -> Result<_> {
        if pools.last().is_none_or(|(owner, _)| *owner != process) {
            pools.push((process, Box::leak(Box::new(ThreadPoolBuilder::new().build()?))));
        }
        Ok(pools[pools.len() - 1].1)
    })?;
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let ((done, outcome), stop) = (mpsc::channel(), Stop::default());
            let heard = stop.clone();
            scope.spawn(move |_| drop(done.send(job(heard))));
            loop {
                match outcome.recv_timeout(PATIENCE) {
                    Ok(outcome) => return outcome,
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        check_signals().inspect_err(|_| stop.0.store(true, Ordering::Relaxed))?;
                    }
                    Err(_) => Err(Error::Device("a job failed; please report this as a bug".into()))?,
                }
            }
        })
    })
}

/// Sends the library's messages to Python's logger `spikeglow`. Not on import, as the command line has its own logger.
pub fn forward_log() {
    struct Forward;
    impl log::Log for Forward {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            ["spikeglow", "_native"].iter().any(|own| metadata.target().starts_with(own))
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                let (text, is_warning) = (record.args().to_string(), record.level() <= log::Level::Warn);
                Python::attach(|py| {
                    let logger =
                        py.import("logging").and_then(|logging| logging.call_method1("getLogger", ("spikeglow",)));
                    let level = if is_warning { "warning" } else { "info" };
                    let sent =
                        logger.and_then(|logger| logger.call_method1(level, (text.trim_start_matches("warning: "),)));
                    match sent {
                        // SAFETY: it only marks the signal as pending again, for the next check to find.
                        Err(raised) if raised.is_instance_of::<PyKeyboardInterrupt>(py) => unsafe {
                            pyo3::ffi::PyErr_SetInterrupt()
                        },
                        sent => sent.map_or_else(|raised| raised.write_unraisable(py, None), drop),
                    }
                });
            }
        }

        fn flush(&self) {}
    }
    if log::set_logger(&Forward).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}
