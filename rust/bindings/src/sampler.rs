//! Bindings for the sampler.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use cptm_core::{
    Communicator, CountMatrix, Documents, Error, InstructionSet, Layout, OpinionWords,
    SamplerConfig, SparseCount,
};
use cptm_job::{Cancelled, Job};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::{FileFormatError, InputError, SettingError};
use crate::job;
use crate::output::SamplerOutput;

pub fn convert_error(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(message),
        Error::Setting(message) => SettingError::new_err(message),
        Error::InvalidCheckpoint => FileFormatError::new_err(error.to_string()),
        Error::Cancelled(_) => PyKeyboardInterrupt::new_err(()),
    }
}

/// Words, document offsets, and the size of the vocabulary.
#[derive(FromPyObject)]
pub struct Tokens<'py>(PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u64>, usize);

impl Tokens<'_> {
    pub fn documents(&self) -> PyResult<Documents<'_>> {
        Documents::new(self.0.as_slice()?, self.1.as_slice()?, self.2).map_err(convert_error)
    }
}

#[derive(Clone, FromPyObject)]
struct ConfigFields {
    n_topics: usize,
    alpha: Option<f64>,
    beta: f64,
    opinion_beta: f64,
    /// Triples of a topic, a word and a pseudo-count.
    keyword_priors: Vec<(u16, u32, u32)>,
    samples: Vec<usize>,
    n_passes: usize,
    seed: u64,
}

/// Returns the instruction set named by `CPTM_SIMD`, or else the fastest supported one.
pub fn get_instruction_set() -> PyResult<InstructionSet> {
    match std::env::var("CPTM_SIMD") {
        Ok(name) if !name.is_empty() => name.parse().map_err(convert_error),
        _ => Ok(InstructionSet::default()),
    }
}

#[pyfunction]
pub fn get_instruction_sets() -> Vec<&'static str> {
    InstructionSet::available().into_iter().map(|(name, _)| name).collect()
}

/// Returns the document boundaries of the grid's groups.
#[pyfunction]
pub fn compute_group_boundaries(
    lengths: PyReadonlyArray1<'_, u32>,
    n_topics: usize,
    n_passes: usize,
) -> PyResult<Vec<usize>> {
    let layout = Layout::choose(lengths.as_slice()?, n_topics, n_passes == 0);
    Ok(layout
        .compute_boundaries(lengths.as_slice()?)
        .into_iter()
        .step_by(layout.partitions_per_group)
        .collect())
}

/// The entries of a sparse matrix, and their counts.
#[derive(FromPyObject)]
struct Counts<'py>(Tokens<'py>, PyReadonlyArray1<'py, u32>);

impl Counts<'_> {
    fn count_matrix(&self) -> PyResult<CountMatrix<'_>> {
        CountMatrix::new(self.0.documents()?, self.1.as_slice()?).map_err(convert_error)
    }
}

#[derive(FromPyObject)]
pub struct Shard<'py> {
    sampler_config: ConfigFields,
    lengths: PyReadonlyArray1<'py, u32>,
    groups: (usize, usize),
    topic_words: Counts<'py>,
    opinion_words: Option<Counts<'py>>,
    /// Each document's perspective index; negative for none.
    perspectives: PyReadonlyArray1<'py, i32>,
    held_out: Option<PyReadonlyArray1<'py, bool>>,
    saved: Vec<PyReadonlyArray1<'py, u8>>,
}

impl Shard<'_> {
    fn with_view<T>(
        &self,
        work: impl FnOnce(&cptm_core::Shard<'_>, &SamplerConfig) -> PyResult<T>,
    ) -> PyResult<T> {
        let ConfigFields {
            n_topics,
            alpha,
            beta,
            opinion_beta,
            keyword_priors,
            samples,
            n_passes,
            seed,
        } = self.sampler_config.clone();
        let to_prior = |(topic, word, count)| SparseCount { word, topic, count };
        let instruction_set = get_instruction_set()?;
        let config = SamplerConfig {
            n_topics,
            alpha,
            beta,
            opinion_beta,
            keyword_priors: keyword_priors.into_iter().map(to_prior).collect(),
            samples,
            n_passes,
            seed,
            instruction_set,
            layout: None,
        };
        let indices = self.perspectives.as_array();
        let perspectives: &Vec<_> = &indices.iter().map(|&index| index.try_into().ok()).collect();
        let held_out = self.held_out.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let opinion_counts = self.opinion_words.as_ref().map(Counts::count_matrix).transpose()?;
        let shard = cptm_core::Shard {
            lengths: self.lengths.as_slice()?,
            groups: self.groups.0..self.groups.1,
            topic_words: self.topic_words.count_matrix()?,
            opinion_words: opinion_counts.map(|count_matrix| OpinionWords {
                counts: count_matrix,
                perspectives,
                held_out,
            }),
        };
        work(&shard, &config)
    }
}

#[pyfunction]
pub fn estimate_memory(shard: Shard<'_>) -> PyResult<usize> {
    shard
        .with_view(|shard, config| cptm_core::estimate_memory(shard, config).map_err(convert_error))
}

type SharedError = Arc<Mutex<Option<PyErr>>>;

/// Wraps a Python object with `send` and `receive`, and stores its exception for [`Runner`] to
/// raise.
struct PythonTransport(Py<PyAny>, SharedError);

impl PythonTransport {
    fn call<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, Cancelled> {
        Python::attach(|py| work(self.0.bind(py))).map_err(|error| {
            *self.1.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            Cancelled
        })
    }
}

impl cptm_core::Transport for PythonTransport {
    fn send(&self, shard: usize, message: &[u8]) -> Result<(), Cancelled> {
        self.call(|transport| transport.call_method1("send", (shard, message)).map(drop))
    }

    fn receive(&self, shard: usize) -> Result<Vec<u8>, Cancelled> {
        self.call(|transport| {
            Ok(transport.call_method1("receive", (shard,))?.extract::<PyBackedBytes>()?.to_vec())
        })
    }
}

struct Runner {
    threads: usize,
    transport_error: SharedError,
}

impl Runner {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Job) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        job::run(py, self.threads, None, work)?.map_err(|error| {
            let transport_error =
                self.transport_error.lock().unwrap_or_else(PoisonError::into_inner).take();
            transport_error.unwrap_or_else(|| convert_error(error))
        })
    }
}

#[pyclass(module = "cptm_rs._native")]
pub struct Sampler {
    /// `None` after `finish`, or after an error within a step.
    run: Option<Box<dyn cptm_core::Sampler>>,
    runner: Runner,
}

fn make_stopped_error() -> PyErr {
    PyRuntimeError::new_err("The sampler has already finished or failed.")
}

#[pymethods]
impl Sampler {
    /// `peers` is this shard's index, the shard count, and the transport between the shards.
    #[new]
    fn new(
        py: Python<'_>,
        shard: Shard<'_>,
        peers: Option<(usize, usize, Py<PyAny>)>,
        threads: usize,
    ) -> PyResult<Self> {
        let saved =
            shard.saved.iter().map(PyReadonlyArray1::as_slice).collect::<Result<Vec<_>, _>>()?;
        let runner = Runner { threads, transport_error: SharedError::default() };
        let peers =
            peers.map_or(Communicator::Local, |(index, n_shards, transport)| Communicator::Shard {
                index,
                n_shards,
                transport: Box::new(PythonTransport(transport, runner.transport_error.clone())),
            });
        let run = shard.with_view(|local, config| {
            runner.run(py, |job| cptm_core::create_sampler(local, config, &saved, peers, job))
        })?;
        Ok(Self { run: Some(run), runner })
    }

    /// Returns the completed and total step counts.
    fn progress(&self) -> PyResult<(usize, usize)> {
        Ok(self.run.as_ref().ok_or_else(make_stopped_error)?.progress())
    }

    /// Runs at least one remaining step, and continues until `seconds` have elapsed.
    fn advance(&mut self, py: Python<'_>, seconds: f64) -> PyResult<()> {
        let (mut run, started) = (self.run.take().ok_or_else(make_stopped_error)?, Instant::now());
        self.runner.run(py, |job| {
            for _ in run.progress().0..run.progress().1 {
                run.step(job)?;
                if started.elapsed().as_secs_f64() >= seconds {
                    break;
                }
            }
            Ok(())
        })?;
        self.run = Some(run);
        Ok(())
    }

    fn save<'py>(&self, py: Python<'py>, group: usize) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let run = self.run.as_ref().ok_or_else(make_stopped_error)?;
        Ok(self.runner.run(py, |_| Ok(run.save(group)))?.into_pyarray(py))
    }

    /// Like `finish`, but serialized for [`crate::output::join_outputs`].
    fn finish_to_bytes(&mut self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let run = self.run.take().ok_or_else(make_stopped_error)?;
        self.runner.run(py, |job| Ok(cptm_core::to_bytes(&run.finish(job)?)))
    }

    fn finish(&mut self, py: Python<'_>) -> PyResult<SamplerOutput> {
        let run = self.run.take().ok_or_else(make_stopped_error)?;
        self.runner
            .run(py, |job| Ok(run.finish(job)?))
            .and_then(|output| SamplerOutput::new(py, output))
    }
}
