//! A tracker's saved state, in a file or in memory.

use std::ffi::c_char;
use std::path::Path;

use phca::store::checkpoint::{Checkpoint, Fingerprint};
use phca::store::file;
use phca::{Error, ErrorKind, Place, Result};

use crate::boundary::{Status, free, guard, make, put, slice, text};
use crate::tracker::Tracker;

/// It comes before a checkpoint, so that neither is taken for the other: only the command's
/// checkpoints have a place in a log.
const MAGIC: &[u8] = b"phca tracker\n";

/// A saved tracker in memory. Its fields are read-only.
#[repr(C)]
pub struct State {
    /// What `phca_tracker_save` would write.
    pub bytes: *const u8,
    /// How many bytes there are.
    pub size: usize,
}

impl Drop for State {
    fn drop(&mut self) {
        let bytes = std::ptr::slice_from_raw_parts_mut(self.bytes.cast_mut(), self.size);
        drop(unsafe { Box::from_raw(bytes) });
    }
}

fn to_bytes(tracker: &mut Tracker) -> Result<Vec<u8>> {
    Ok([MAGIC, &tracker.save()?.to_bytes(Fingerprint::of(tracker.plan.model()))].concat())
}

fn resume(tracker: &mut Tracker, name: &str, bytes: &[u8]) -> Result<()> {
    let other = || ErrorKind::Saved.error("this is not a tracker that the C library saved");
    let bytes = bytes.strip_prefix(MAGIC).ok_or_else(|| other().at(Place::file(name)))?;
    let saved = Checkpoint::from_bytes_for(name, bytes, tracker.plan.model())?;
    tracker.resume(&saved).map_err(|error| error.at(Place::file(name)))
}

/// Saves a tracker as its last step left it. A failure or a kill leaves the old file whole.
/// It is refused if the model is stuck.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_save(tracker: *mut Tracker, path: *const c_char) -> Status {
    guard(|| {
        let (tracker, path) = unsafe { (Tracker::at(tracker)?, Path::new(text(path, "path")?)) };
        file::protect_sources(tracker.plan.model(), path)?;
        file::write(path, &to_bytes(tracker)?)
    })
}

/// Makes a tracker go on from a saved one, whose model had the same structure.
/// If that is refused, the tracker is as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_resume(tracker: *mut Tracker, path: *const c_char) -> Status {
    guard(|| {
        let (tracker, path) = unsafe { (Tracker::at(tracker)?, text(path, "path")?) };
        resume(tracker, path, &std::fs::read(path).map_err(|cause| Error::io(path, &cause))?)
    })
}

/// As `phca_tracker_save`, but to memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_state(tracker: *mut Tracker, out: *mut *mut State) -> Status {
    unsafe {
        make(out, || {
            let bytes = Box::into_raw(to_bytes(Tracker::at(tracker)?)?.into_boxed_slice());
            Ok(State { bytes: bytes.cast(), size: bytes.len() })
        })
    }
}

/// As `phca_tracker_resume`, but from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_resume_bytes(
    tracker: *mut Tracker,
    bytes: *const u8,
    size: usize,
) -> Status {
    guard(|| unsafe { resume(Tracker::at(tracker)?, "<memory>", slice(bytes, size, "bytes")?) })
}

/// Gives the notes of the last resume, one a line, such as that the model's numbers have changed.
/// It is "" if there are none, and lasts until the tracker is resumed again or freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_tracker_notes(
    tracker: *mut Tracker,
    out: *mut *const c_char,
) -> Status {
    guard(|| unsafe { put(out, Tracker::at(tracker)?.notes.as_ptr()) })
}

/// Frees a saved state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn phca_state_free(state: *mut State) {
    unsafe { free(state) }
}
