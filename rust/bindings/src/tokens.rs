//! Bindings of the scans and counts of token arrays.

use cptm_job::Cancelled;
use cptm_tokens::{Assignments, Matrix, MatrixView, Ragged, Text};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::job;

type Input<'py, T> = PyReadonlyArray1<'py, T>;
type Output<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

/// The fields of [`Ragged`], in order.
#[derive(FromPyObject)]
pub struct RaggedArrays<'py>(Input<'py, usize>, Input<'py, u32>);

impl RaggedArrays<'_> {
    fn view(&self) -> PyResult<Ragged<'_>> {
        Ok(Ragged { offsets: self.0.as_slice()?, values: self.1.as_slice()? })
    }
}

/// The fields of [`MatrixView`], in order.
type MatrixArrays<'py, T> = (RaggedArrays<'py>, Input<'py, T>);

fn view_matrix<'a, T: Element>(arrays: &'a MatrixArrays<T>) -> PyResult<MatrixView<'a, T>> {
    Ok(MatrixView { columns: arrays.0.view()?, values: arrays.1.as_slice()? })
}

/// The fields of [`Text`], in order.
#[derive(FromPyObject)]
pub struct TokenArrays<'py>(Input<'py, u32>, Input<'py, bool>, Input<'py, usize>);

impl TokenArrays<'_> {
    fn view(&self) -> PyResult<Text<'_>> {
        Ok(Text {
            entries: self.0.as_slice()?,
            starts_sentence: self.1.as_slice()?,
            excluded: self.2.as_slice()?,
        })
    }
}

/// A matrix in compressed sparse row format.
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct SparseRows {
    offsets: Py<PyArray1<usize>>,
    columns: Py<PyArray1<u32>>,
    values: Py<PyAny>,
}

impl SparseRows {
    fn new<T: Element>(py: Python<'_>, matrix: Matrix<T>) -> Self {
        Self {
            offsets: matrix.offsets.into_pyarray(py).unbind(),
            columns: matrix.columns.into_pyarray(py).unbind(),
            values: matrix.values.into_pyarray(py).into_any().unbind(),
        }
    }
}

/// The first occurrence of each candidate, and its numbers of occurrences and of rows.
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct NameCandidates {
    starts: Py<PyArray1<usize>>,
    lengths: Py<PyArray1<usize>>,
    counts: Py<PyArray1<u32>>,
    row_counts: Py<PyArray1<u32>>,
}

#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct NameMatches {
    starts: Py<PyArray1<usize>>,
    names: Py<PyArray1<u32>>,
}

/// The fields of [`cptm_tokens::RowAssignments`].
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct RowAssignments {
    rows: Py<PyArray1<u32>>,
    topics: Py<PyArray1<u16>>,
    words: Py<PyArray1<u32>>,
    counts: Py<PyArray1<u32>>,
}

fn convert_error(error: Cancelled) -> PyErr {
    PyKeyboardInterrupt::new_err(error.to_string())
}

#[pyfunction]
pub fn find_entries<'py>(entries: Input<'py, u32>, mask: Input<'py, bool>) -> Output<'py, usize> {
    let (py, entries, mask) = (entries.py(), entries.as_slice()?, mask.as_slice()?);
    Ok(py.detach(|| cptm_tokens::find_entries(entries, mask)).into_pyarray(py))
}

#[pyfunction]
pub fn count_indices(indices: Input<'_, u32>, size: usize) -> Output<'_, i64> {
    let (py, indices) = (indices.py(), indices.as_slice()?);
    Ok(py.detach(|| cptm_tokens::count_indices(indices, size)).into_pyarray(py))
}

#[pyfunction]
pub fn count_groups(
    py: Python<'_>,
    terms: RaggedArrays<'_>,
    group_rows: RaggedArrays<'_>,
    term_columns: Input<'_, i32>,
    column_count: usize,
) -> PyResult<SparseRows> {
    let (terms, group_rows, columns) =
        (terms.view()?, group_rows.view()?, term_columns.as_slice()?);
    let matrix = py.detach(|| cptm_tokens::count_groups(terms, group_rows, columns, column_count));
    Ok(SparseRows::new(py, matrix))
}

#[pyfunction]
pub fn find_name_candidates(
    py: Python<'_>,
    text: TokenArrays<'_>,
    offsets: Input<'_, usize>,
    classes: Input<'_, u8>,
    is_running_text: Input<'_, bool>,
) -> PyResult<NameCandidates> {
    let (text, offsets) = (text.view()?, offsets.as_slice()?);
    let (classes, is_running_text) = (classes.as_slice()?, is_running_text.as_slice()?);
    let found =
        py.detach(|| cptm_tokens::find_name_candidates(text, offsets, classes, is_running_text));
    Ok(NameCandidates {
        starts: PyArray1::from_iter(py, found.iter().map(|name| name.span.start)).unbind(),
        lengths: PyArray1::from_iter(py, found.iter().map(|name| name.span.len())).unbind(),
        counts: PyArray1::from_iter(py, found.iter().map(|name| name.count)).unbind(),
        row_counts: PyArray1::from_iter(py, found.iter().map(|name| name.row_count)).unbind(),
    })
}

#[pyfunction]
pub fn match_names(
    py: Python<'_>,
    text: TokenArrays<'_>,
    entry_keys: Input<'_, u32>,
    names: Vec<Vec<u32>>,
) -> PyResult<NameMatches> {
    let (text, entry_keys) = (text.view()?, entry_keys.as_slice()?);
    let matches = py.detach(|| cptm_tokens::match_names(text, entry_keys, &names));
    Ok(NameMatches {
        starts: PyArray1::from_iter(py, matches.iter().map(|found| found.start)).unbind(),
        names: PyArray1::from_iter(py, matches.iter().map(|found| found.name)).unbind(),
    })
}

#[pyfunction]
pub fn compute_row_topics(
    py: Python<'_>,
    document_rows: RaggedArrays<'_>,
    row_words: MatrixArrays<'_, u32>,
    document_topics: MatrixArrays<'_, f32>,
    table: Input<'_, f32>,
    table_width: usize,
    thread_count: usize,
) -> PyResult<SparseRows> {
    let (rows, words) = (document_rows.view()?, view_matrix(&row_words)?);
    let (topics, table) = (view_matrix(&document_topics)?, (table.as_slice()?, table_width));
    let work = |job: &_| cptm_tokens::compute_row_topics(rows, words, topics, table, job);
    Ok(SparseRows::new(py, job::run(py, thread_count, None, work)?.map_err(convert_error)?))
}

/// `assignments` holds the fields of [`Assignments`], in order.
#[pyfunction]
pub fn assign_to_rows(
    py: Python<'_>,
    document_rows: RaggedArrays<'_>,
    row_words: MatrixArrays<'_, u32>,
    assignments: (Input<'_, u32>, Input<'_, u16>, Input<'_, u32>, Input<'_, u32>),
    thread_count: usize,
) -> PyResult<RowAssignments> {
    let (rows, words) = (document_rows.view()?, view_matrix(&row_words)?);
    let assignments = Assignments {
        documents: assignments.0.as_slice()?,
        topics: assignments.1.as_slice()?,
        words: assignments.2.as_slice()?,
        counts: assignments.3.as_slice()?,
    };
    let work = |job: &_| cptm_tokens::assign_to_rows(rows, words, assignments, job);
    let result = job::run(py, thread_count, None, work)?.map_err(convert_error)?;
    Ok(RowAssignments {
        rows: result.rows.into_pyarray(py).unbind(),
        topics: result.topics.into_pyarray(py).unbind(),
        words: result.words.into_pyarray(py).unbind(),
        counts: result.counts.into_pyarray(py).unbind(),
    })
}
