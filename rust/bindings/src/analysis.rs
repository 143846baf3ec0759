//! Bindings for inference and statistics on a fitted model.

use cptm_core::Mixtures;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::job;
use crate::sampler::{Tokens, convert_error, get_instruction_set};

type Floats<'py> = PyReadonlyArray1<'py, f32>;
type Array<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

#[pyfunction]
pub fn infer_topic_counts<'py>(
    py: Python<'py>,
    words: Tokens<'py>,
    counts: Floats<'py>,
    table: Floats<'py>,
    alpha: Vec<f64>,
    threads: usize,
    on_progress: Py<PyAny>,
) -> Array<'py, f32> {
    let (words, counts, table) = (words.documents()?, counts.as_slice()?, table.as_slice()?);
    let instruction_set = get_instruction_set()?;
    let work = |job: &_| {
        cptm_core::infer_topic_counts(&words, counts, table, &alpha, instruction_set, job)
    };
    Ok(job::run(py, threads, Some(&on_progress), work)?.map_err(convert_error)?.into_pyarray(py))
}

/// The fields of [`Mixtures`], in order.
#[derive(FromPyObject)]
pub struct MixtureArrays<'py>(Tokens<'py>, Tokens<'py>, Floats<'py>, Floats<'py>);

impl MixtureArrays<'_> {
    fn view(&self) -> PyResult<Mixtures<'_>> {
        Ok(Mixtures {
            words: self.0.documents()?,
            topics: self.1.documents()?,
            weights: self.2.as_slice()?,
            table: self.3.as_slice()?,
        })
    }
}

#[pyfunction]
pub fn compute_word_likelihoods<'py>(
    py: Python<'py>,
    mixtures: MixtureArrays<'py>,
    threads: usize,
) -> Array<'py, f32> {
    let mixtures = mixtures.view()?;
    Ok(job::run(py, threads, None, |job| mixtures.compute_likelihoods(job))?
        .map_err(convert_error)?
        .into_pyarray(py))
}

#[pyfunction]
pub fn draw_word_topics<'py>(
    py: Python<'py>,
    mixtures: MixtureArrays<'py>,
    seed: u64,
    threads: usize,
) -> Array<'py, u16> {
    let mixtures = mixtures.view()?;
    Ok(job::run(py, threads, None, |job| mixtures.draw_topics(seed, job))?
        .map_err(convert_error)?
        .into_pyarray(py))
}
