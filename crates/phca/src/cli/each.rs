//! Jobs spread over threads, whose messages still come out in order.

use std::sync::{Mutex, mpsc};

use super::console;
use crate::Result;

/// How many messages a job may be ahead of the output.
const BACKLOG: usize = 256;
/// As much stack as a main thread has, since expressions are walked by recursion.
const STACK_BYTES: usize = 8 << 20;

/// Where a job sends its messages. An error tells it to stop.
pub type Sink<'a, M> = &'a mut dyn FnMut(M) -> Result<()>;

/// Does `work` on each job, and gives `sink` all of the first job's messages, then the second's.
pub fn in_order<J: Sync, M: Send>(
    jobs: &[J],
    threads: usize,
    work: impl Fn(&J, Sink<M>) -> Result<()> + Sync,
    sink: Sink<M>,
) -> Result<()> {
    let threads = threads.min(jobs.len());
    if threads <= 1 {
        return jobs.iter().try_for_each(|job| work(job, sink));
    }
    // Each job's channel is queued as the job is taken, so the queue has the jobs' order.
    let (queue, queued) = mpsc::sync_channel(4 * threads);
    let waiting = Mutex::new(jobs.iter());
    let take = |queue: &mpsc::SyncSender<_>| {
        let mut waiting = waiting.lock().ok()?;
        let (job, (sender, receiver)) = (waiting.next()?, mpsc::sync_channel(BACKLOG));
        queue.send(receiver).ok().map(|()| (job, sender))
    };
    let worker = &|queue| {
        while let Some((job, sender)) = take(&queue) {
            let mut send = |message| sender.send(Ok(message)).map_err(|_| console::closed());
            if let Err(error) = work(job, &mut send) {
                let _ = sender.send(Err(error));
            }
        }
    };
    std::thread::scope(|scope| {
        let spawn = |queue| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, move || worker(queue)).ok()
        };
        if std::iter::repeat_n(queue, threads).map_while(spawn).count() == 0 {
            return Err(crate::Error::new("no thread could be started: try --jobs 1"));
        }
        queued.into_iter().flatten().try_for_each(|message| sink(message?))
    })
}
