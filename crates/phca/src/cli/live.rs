//! Pipes, terminals and devices, read so that a run notices silence and signals.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::signals;

/// How long a stream gives nothing before it counts as idle.
pub const QUIET: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;

/// Whether an idle stream fails with `WouldBlock`, or is waited for.
#[derive(Clone, Default)]
pub struct IdleNotice(Arc<AtomicBool>);

impl IdleNotice {
    pub fn enable(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A stream that is read on another thread, and only on request. So when a signal stops the run,
/// all that was taken from the stream has been handed on.
pub struct Live {
    /// Each request is a buffer to fill.
    requests: Sender<Vec<u8>>,
    replies: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    is_waiting: bool,
    notice: IdleNotice,
}

impl Live {
    pub fn new(mut stream: impl Read + Send + 'static, notice: IdleNotice) -> io::Result<Self> {
        let ((requests, asked), (reply, replies)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            for mut buffer in asked {
                buffer.resize(CHUNK_BYTES, 0);
                let read = wait_for(&mut stream, &mut buffer).map(|length| buffer.truncate(length));
                // Nobody listens once the run is over.
                let _ = reply.send(read.map(|()| buffer));
            }
        })?;
        Ok(Self { requests, replies, chunk: Cursor::default(), is_waiting: false, notice })
    }

    fn refill(&mut self) -> io::Result<()> {
        if !self.is_waiting {
            signals::check()?;
            let buffer = std::mem::take(&mut self.chunk).into_inner();
            self.requests.send(buffer).map_err(io::Error::other)?;
            self.is_waiting = true;
        }
        loop {
            match self.replies.recv_timeout(QUIET) {
                Ok(reply) => {
                    self.is_waiting = false;
                    self.chunk = Cursor::new(reply?);
                    return Ok(());
                }
                Err(RecvTimeoutError::Timeout) => signals::check()?,
                Err(lost) => return Err(io::Error::other(lost)),
            }
            if self.notice.0.load(Ordering::Relaxed) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
        }
    }
}

/// Reads, even from a stream that its other users have made non-blocking.
fn wait_for(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match stream.read(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                std::thread::sleep(QUIET / 20)
            }
            read => return read,
        }
    }
}

impl Read for Live {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.refill()?;
        }
        self.chunk.read(buffer)
    }
}
