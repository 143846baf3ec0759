//! Bindings for the multinomial mixture.

use cptm_core::MixtureConfig;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::job;
use crate::sampler::{Tokens, convert_error, get_instruction_set};

#[derive(FromPyObject)]
pub struct MixtureConfigFields {
    n_topics: usize,
    alpha: f64,
    beta: f64,
    samples: Vec<usize>,
    seed: u64,
}

#[pyfunction]
pub fn sample_multinomial_mixture<'py>(
    py: Python<'py>,
    words: Tokens<'py>,
    initial_topics: PyReadonlyArray1<'py, u16>,
    chain: MixtureConfigFields,
    on_progress: Py<PyAny>,
) -> PyResult<Bound<'py, PyArray1<u16>>> {
    let config = MixtureConfig {
        n_topics: chain.n_topics,
        alpha: chain.alpha,
        beta: chain.beta,
        samples: chain.samples,
        seed: chain.seed,
        instruction_set: get_instruction_set()?,
    };
    let (documents, initial_topics) = (words.documents()?, initial_topics.as_slice()?);
    let work =
        |job: &_| cptm_core::sample_multinomial_mixture(&documents, initial_topics, &config, job);
    let states = job::run(py, 1, Some(&on_progress), work)?.map_err(convert_error)?;
    Ok(states.into_pyarray(py))
}
