//! Queries the system's available memory.

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, get_current_pid};

#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct MemoryStatus {
    /// The memory that this process can still allocate.
    available_bytes: u64,
    /// The address space that this process has mapped.
    mapped_bytes: u64,
}

#[pyfunction]
pub fn get_memory_status() -> PyResult<MemoryStatus> {
    let mut system = System::new().map_err(|error| PyOSError::new_err(error.to_string()))?;
    let process_ids = Vec::from_iter(get_current_pid());
    system.refresh_memory();
    let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&process_ids), false, memory);
    // Other operating systems compress memory and grow their swap on demand.
    let free =
        if cfg!(target_os = "linux") { system.available_memory() } else { system.total_memory() };
    let in_container = system.cgroup_limits().map(|all| all.total_memory.saturating_sub(all.rss));
    let available_bytes = free.min(in_container.unwrap_or(u64::MAX)) + system.free_swap();
    let mapped_bytes = system.processes().values().map(sysinfo::Process::virtual_memory).sum();
    Ok(MemoryStatus { available_bytes, mapped_bytes })
}
