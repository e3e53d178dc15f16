//! Turns a format library's failure on a damaged file into a fault, even if it is a panic.

use std::cell::Cell;
use std::panic;

use crate::fault::{Fallible, Fault};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(super) fn decode<T, E: std::fmt::Display>(
    format: &str,
    work: impl FnOnce() -> Result<T, E>,
) -> Fallible<T> {
    // The program's own hook still hears of every other panic.
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |about| {
            if cfg!(panic = "abort") || !IS_DECODING.get() {
                earlier(about);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
    IS_DECODING.set(false);
    match outcome {
        Ok(result) => result.map_err(|cause| {
            Fault::new(format!("the {format} file is damaged: {:.200}", cause.to_string()))
        }),
        Err(_) => Err(Fault::new(format!("the {format} file is damaged"))),
    }
}
