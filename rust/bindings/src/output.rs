//! The sampler's output, as classes of `NumPy` arrays. Conversion moves the buffers without copying.

use numpy::{Element, IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

fn to_array<T: Element>(py: Python<'_>, values: Vec<T>) -> Py<PyArray1<T>> {
    values.into_pyarray(py).unbind()
}

/// See [`cptm_core::TopicTable`].
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct TopicTable {
    keys: Py<PyArray1<u64>>,
    offsets: Py<PyArray1<u64>>,
    topics: Py<PyArray1<u16>>,
    counts: Py<PyArray1<f32>>,
}

impl TopicTable {
    fn new(py: Python<'_>, table: cptm_core::TopicTable) -> PyResult<Py<Self>> {
        let table = Self {
            keys: to_array(py, table.keys),
            offsets: to_array(py, table.offsets),
            topics: to_array(py, table.topics),
            counts: to_array(py, table.counts),
        };
        Py::new(py, table)
    }
}

/// See [`cptm_core::Assignments`].
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct Assignments {
    documents: Py<PyArray1<u32>>,
    topics: Py<PyArray1<u16>>,
    words: Py<PyArray1<u32>>,
    counts: Py<PyArray1<u32>>,
}

/// See [`cptm_core::SamplerOutput`].
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct SamplerOutput {
    documents: Py<TopicTable>,
    words: Py<TopicTable>,
    opinions: Py<TopicTable>,
    training_split_opinions: Py<TopicTable>,
    assignments: Py<Assignments>,
    alpha: Py<PyArray1<f64>>,
    trace: Vec<(usize, f64)>,
}

impl SamplerOutput {
    pub fn new(py: Python<'_>, output: cptm_core::SamplerOutput) -> PyResult<Self> {
        let assignments = Assignments {
            documents: to_array(py, output.assignments.documents),
            topics: to_array(py, output.assignments.topics),
            words: to_array(py, output.assignments.words),
            counts: to_array(py, output.assignments.counts),
        };
        Ok(Self {
            documents: TopicTable::new(py, output.documents)?,
            words: TopicTable::new(py, output.words)?,
            opinions: TopicTable::new(py, output.opinions)?,
            training_split_opinions: TopicTable::new(py, output.training_split_opinions)?,
            assignments: Py::new(py, assignments)?,
            alpha: to_array(py, output.alpha),
            trace: output.trace,
        })
    }
}

/// Combines the serialized outputs of all shards, given in shard order.
#[pyfunction]
pub fn join_outputs(py: Python<'_>, shards: Vec<PyBackedBytes>) -> PyResult<SamplerOutput> {
    let shards = shards.iter().map(|bytes| borsh::from_slice(bytes));
    SamplerOutput::new(py, cptm_core::SamplerOutput::join(shards.collect::<Result<_, _>>()?))
}
