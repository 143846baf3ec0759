//! Progress reporting and cancellation for long computations.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The caller cancelled the job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

/// Shared state: workers add progress and poll for cancellation; the caller reads and cancels.
#[derive(Debug, Default)]
pub struct Job {
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Job {
    /// Returns an error if the job was cancelled. Call it several times a second, so that Ctrl-C is
    /// prompt.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Records finished units of work, then checks for cancellation.
    pub fn advance(&self, units: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
