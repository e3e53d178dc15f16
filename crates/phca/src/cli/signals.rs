//! SIGTERM and SIGINT, held back until a run has saved its state and closed its provisional steps.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{io, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::{Error, Result};

/// How long after one signal another ends the process at once. `timeout` sends two together.
const GRACE: Duration = Duration::from_millis(500);

/// The signal that has come, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, a signal only makes [`check`] fail. The caller must end with [`release`].
pub fn hold() -> Result<()> {
    static IS_HELD: AtomicBool = AtomicBool::new(false);
    if IS_HELD.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let register = || {
        let is_late = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT] {
            flag::register_conditional_default(signal, is_late.clone())?;
            flag::register_usize(signal, PENDING.clone(), signal as usize)?;
        }
        thread::Builder::new().spawn(move || {
            while !is_late.load(Ordering::Relaxed) {
                let has_come = check().is_err();
                thread::sleep(GRACE);
                is_late.store(has_come, Ordering::Relaxed);
            }
        })
    };
    register().map(drop).map_err(|cause| Error::new(format!("signals cannot be caught: {cause}")))
}

/// Fails once a signal has come.
pub fn check() -> io::Result<()> {
    match PENDING.load(Ordering::Relaxed) {
        0 => Ok(()),
        _ => Err(io::Error::other("stopped by a signal")),
    }
}

/// If a signal has come, ends the process as that signal would have.
pub fn release() {
    let signal = PENDING.load(Ordering::Relaxed) as i32;
    if signal == 0 {
        return;
    }
    // The first process of a container is immune to the default action.
    if process::id() != 1 {
        let _ = low_level::emulate_default_handler(signal);
    }
    process::exit(128 + signal);
}
