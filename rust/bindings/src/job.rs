//! Runs long computations without the GIL, with progress reports and cancellation.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cptm_job::Job;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Runs `work` on `threads` rayon threads without the GIL.
///
/// The calling thread passes the completed units to `on_progress` and handles signals; an exception
/// from either cancels the job. Each call has its own pool, so no pool outlives a `fork`.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    on_progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Job) -> T + Send,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    let job = Job::default();
    let check_and_report = |py: Python<'_>| {
        py.check_signals()?;
        on_progress.map_or(Ok(()), |callback| callback.call1(py, (job.done(),)).map(drop))
    };
    py.detach(|| {
        thread::scope(|scope| {
            let (running, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(|| {
                let _dropped_when_done = running;
                pool.install(|| work(&job))
            });
            while finished.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                Python::attach(check_and_report).inspect_err(|_| job.cancel())?;
            }
            Ok(worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    })
}
