//! Bindings for the co-occurrence counts that coherence uses.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::job;
use crate::sampler::{Tokens, convert_error};

/// The fields of [`cptm_core::Cooccurrences`], as flat arrays.
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct Cooccurrences {
    windows: Py<PyArray1<u32>>,
    pairs: Py<PyArray1<u32>>,
}

#[pyfunction]
pub fn count_cooccurrences<'py>(
    py: Python<'py>,
    texts: Tokens<'py>,
    groups: Tokens<'py>,
    window: usize,
    n_blocks: usize,
    threads: usize,
    on_progress: Py<PyAny>,
) -> PyResult<Cooccurrences> {
    let (texts, groups) = (texts.documents()?, groups.documents()?);
    let work = |job: &_| cptm_core::count_cooccurrences(&texts, &groups, window, n_blocks, job);
    let counts = job::run(py, threads, Some(&on_progress), work)?.map_err(convert_error)?;
    Ok(Cooccurrences {
        windows: counts.windows.into_pyarray(py).unbind(),
        pairs: counts.pairs.into_pyarray(py).unbind(),
    })
}
