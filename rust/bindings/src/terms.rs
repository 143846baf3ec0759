//! Bindings of the term counter.

use cptm_terms::{Error, Phrase, Text};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;

use crate::job;

/// The fields of [`Text`], read from the attributes of a Python object.
#[derive(FromPyObject)]
pub struct TextArrays<'py> {
    entries: PyReadonlyArray1<'py, u32>,
    starts_sentence: PyReadonlyArray1<'py, bool>,
    offsets: PyReadonlyArray1<'py, usize>,
    excluded: PyReadonlyArray1<'py, usize>,
    entry_words: PyReadonlyArray1<'py, u32>,
    entry_roles: PyReadonlyArray1<'py, u8>,
    word_count: usize,
}

impl TextArrays<'_> {
    fn as_text(&self) -> PyResult<Text<'_>> {
        Ok(Text {
            entries: self.entries.as_slice()?,
            starts_sentence: self.starts_sentence.as_slice()?,
            offsets: self.offsets.as_slice()?,
            excluded: self.excluded.as_slice()?,
            entry_words: self.entry_words.as_slice()?,
            entry_roles: self.entry_roles.as_slice()?,
            word_count: self.word_count,
        })
    }
}

/// The lexicon entries of one occurrence of each phrase.
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct PhraseEntries {
    first: Py<PyArray1<u32>>,
    second: Py<PyArray1<u32>>,
    is_linked: Py<PyArray1<bool>>,
}

/// The fields of [`cptm_terms::TermCounts`].
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct TermCounts {
    offsets: Py<PyArray1<usize>>,
    terms: Py<PyArray1<u32>>,
    counts: Py<PyArray1<u32>>,
}

pub fn convert_error(error: Error) -> PyErr {
    match error {
        Error::Cancelled(_) => PyKeyboardInterrupt::new_err(error.to_string()),
        Error::Inconsistent(_) => PyValueError::new_err(error.to_string()),
    }
}

#[pyfunction]
pub fn find_phrases<'py>(
    py: Python<'py>,
    text: TextArrays<'py>,
    row_units: PyReadonlyArray1<'py, u32>,
) -> PyResult<PhraseEntries> {
    let (text, row_units) = (text.as_text()?, row_units.as_slice()?);
    let phrases = job::run(py, 1, None, |job| cptm_terms::find_phrases(&text, row_units, job))?
        .map_err(convert_error)?;
    let collect_entries = |index: usize| {
        PyArray1::from_iter(py, phrases.iter().map(|found| found.entries[index])).unbind()
    };
    Ok(PhraseEntries {
        first: collect_entries(0),
        second: collect_entries(1),
        is_linked: PyArray1::from_iter(py, phrases.iter().map(|found| found.phrase.is_linked))
            .unbind(),
    })
}

/// `first`, `second` and `is_linked` are the fields of each [`Phrase`].
#[pyfunction]
pub fn count_terms<'py>(
    py: Python<'py>,
    text: TextArrays<'py>,
    first: PyReadonlyArray1<'py, u32>,
    second: PyReadonlyArray1<'py, u32>,
    is_linked: PyReadonlyArray1<'py, bool>,
) -> PyResult<TermCounts> {
    let text = text.as_text()?;
    let fields = first.as_slice()?.iter().zip(second.as_slice()?).zip(is_linked.as_slice()?);
    let phrases: Vec<_> =
        fields.map(|((&first, &second), &is_linked)| Phrase { first, second, is_linked }).collect();
    let table = job::run(py, 1, None, |job| cptm_terms::count_terms(&text, &phrases, job))?
        .map_err(convert_error)?;
    Ok(TermCounts {
        offsets: table.offsets.into_pyarray(py).unbind(),
        terms: table.terms.into_pyarray(py).unbind(),
        counts: table.counts.into_pyarray(py).unbind(),
    })
}
