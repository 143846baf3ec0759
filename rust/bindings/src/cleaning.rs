//! Bindings of text cleaning.

use cptm_clean::{PhraseTable, Scanner};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rayon::prelude::*;

use crate::job;

#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct TextScan {
    flags: Py<PyArray1<u8>>,
    hyphen_counts: Py<PyArray1<u32>>,
}

/// Scans the UTF-8 texts `buffer[starts[i]..ends[i]]` for what cleaning may have to repair.
#[pyfunction]
pub fn scan_texts(
    py: Python<'_>,
    buffer: &[u8],
    starts: PyReadonlyArray1<'_, usize>,
    ends: PyReadonlyArray1<'_, usize>,
    conjunctions: Vec<String>,
    thread_count: usize,
) -> PyResult<TextScan> {
    let (starts, ends, scanner) =
        (starts.as_slice()?, ends.as_slice()?, Scanner::new(&conjunctions));
    let (flags, hyphen_counts): (Vec<_>, Vec<_>) = job::run(py, thread_count, None, |_| {
        let scans =
            starts.par_iter().zip(ends).map(|(&start, &end)| scanner.scan(&buffer[start..end]));
        scans.map(|scan| (scan.flags, scan.hyphen_count)).unzip()
    })?;
    Ok(TextScan {
        flags: flags.into_pyarray(py).unbind(),
        hyphen_counts: hyphen_counts.into_pyarray(py).unbind(),
    })
}

/// Counts the occurrences of each of `phrases` that are written with spaces.
#[pyfunction]
pub fn count_spaced_phrases(
    py: Python<'_>,
    texts: Vec<PyBackedStr>,
    phrases: Vec<String>,
    thread_count: usize,
) -> PyResult<Vec<usize>> {
    job::run(py, thread_count, None, |_| {
        let table = PhraseTable::new(&phrases);
        let indices: Vec<_> = texts.par_iter().map(|text| table.find_spaced(text)).collect();
        let mut counts = vec![0; phrases.len()];
        for index in indices.into_iter().flatten() {
            counts[index] += 1;
        }
        counts
    })
}

/// Joins the words of each phrase with its separator, and splits other hyphenated words.
#[pyfunction]
pub fn respell_phrases(
    py: Python<'_>,
    texts: Vec<PyBackedStr>,
    separator_by_phrase: Vec<(String, String)>,
    thread_count: usize,
) -> PyResult<Vec<String>> {
    job::run(py, thread_count, None, |_| {
        let (phrases, separators): (Vec<_>, Vec<_>) = separator_by_phrase.into_iter().unzip();
        let table = PhraseTable::new(&phrases);
        texts.par_iter().map(|text| table.respell(text, &separators)).collect()
    })
}
