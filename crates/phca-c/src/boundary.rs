//! What every call has in common: pointers are checked, and errors and panics become a status.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use phca::{Error, ErrorKind, Result};

/// How a call ended. Unless it is `PHCA_STATUS_OK`, `phca_error` has the message.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It did its job.
    Ok = 0,
    /// Its input was refused.
    Refused = 1,
    /// phca has a bug. A tracker that gave this can only be freed.
    Bug = 2,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// The message of the latest failure on this thread, or "". It lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn phca_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's release, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn phca_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Runs the body of a call.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Status {
    let (status, error) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(error)) => (Status::Refused, error),
        Err(panic) => {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let cause = formatted.or(panic.downcast_ref().copied()).unwrap_or("no cause is known");
            (Status::Bug, Error::new(format!("this is a bug in phca: {cause}")))
        }
    };
    // A thread that is ending has nowhere to keep the message, but still gets the status.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&error.to_string())));
    status
}

/// Runs the body of a call that makes an object. `*out` is null unless it succeeds.
pub(crate) unsafe fn make<T>(out: *mut *mut T, body: impl FnOnce() -> Result<T>) -> Status {
    guard(|| unsafe {
        put(out, std::ptr::null_mut())?;
        put(out, Box::into_raw(Box::new(body()?)))
    })
}

/// Frees what `make` made.
pub(crate) unsafe fn free<T>(object: *mut T) {
    if !object.is_null() {
        guard(|| {
            drop(unsafe { Box::from_raw(object) });
            Ok(())
        });
    }
}

/// Writes a result where the caller asked for it.
pub(crate) unsafe fn put<T>(out: *mut T, value: T) -> Result<()> {
    if out.is_null() {
        return Err(null("out"));
    }
    unsafe { out.write(value) };
    Ok(())
}

#[inline]
pub(crate) unsafe fn object<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

#[inline]
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    if pointer.is_null() {
        return Err(null(name));
    }
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| ErrorKind::Usage.error(format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn slice<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(null(name)),
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

#[cold]
pub(crate) fn null(name: &str) -> Error {
    ErrorKind::Usage.error(format!("`{name}` is a null pointer"))
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_else(|_| c_string(&text.replace('\0', "\u{fffd}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let mut out = std::ptr::dangling_mut::<u8>();
        assert_eq!(unsafe { make(&mut out, || panic!("index {}", usize::MAX)) }, Status::Bug);
        assert!(out.is_null());
        let message = unsafe { text(phca_error(), "message") }.unwrap();
        assert!(message.starts_with("error: this is a bug in phca: index"), "{message}");
    }
}
