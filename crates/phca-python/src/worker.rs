//! Long calls: they run on a thread of their own, so that Ctrl-C never waits for one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;

/// How long a signal may go unnoticed.
const POLL: Duration = Duration::from_millis(50);
/// As much stack as a main thread has, since expressions are walked by recursion.
const STACK_BYTES: usize = 8 << 20;

/// Tells work that nobody waits for it any more.
#[derive(Clone, Default)]
pub struct Abandoned(Arc<AtomicBool>);

impl Abandoned {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Does `work` without the GIL. If a signal's handler raises, the work is left to stop by itself.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Abandoned) -> T + Send + 'static,
) -> PyResult<T> {
    let (abandoned, (sender, receiver)) = (Abandoned::default(), mpsc::channel());
    let flag = abandoned.clone();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _ = sender.send(work(&flag));
    })?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                    .inspect_err(|_| abandoned.0.store(true, Ordering::Relaxed))?,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("it sends unless it panics"))
                }
            }
        }
    })
}
