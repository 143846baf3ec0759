//! Bindings of the XML parsers.

use std::path::PathBuf;

use cptm_readers::{Fields, Limits, Speech, read_files};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::errors::InputError;
use crate::job;

#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct XmlSpeech {
    fields: Fields,
    /// The running text, if the speech has no tags.
    text: Option<String>,
    token_count: usize,
    /// Whether a tagged speech has text outside its tokens, which is dropped.
    is_partly_tagged: bool,
}

#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct XmlFile {
    format: &'static str,
    speeches: Vec<Py<XmlSpeech>>,
}

/// The parsed files, and the concatenated tokens of their speeches.
#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct XmlBatch {
    files: Vec<Py<XmlFile>>,
    /// The distinct tab-separated (word, lemma, tag) triples.
    lexicon: Vec<String>,
    /// Each token's index in `lexicon`.
    entries: Py<PyArray1<u32>>,
    starts_sentence: Py<PyArray1<bool>>,
}

/// Parses XML files in parallel. `on_progress` receives the number of files parsed.
#[pyfunction]
pub fn read_xml(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    max_depth: usize,
    max_decompressed_bytes: u64,
    thread_count: usize,
    on_progress: Py<PyAny>,
) -> PyResult<XmlBatch> {
    let limits = Limits { max_depth, max_decompressed_bytes };
    let (files, lexicon) =
        job::run(py, thread_count, Some(&on_progress), |job| read_files(&paths, limits, job))?
            .map_err(|error| InputError::new_err(error.to_string()))?;
    let (mut entries, mut starts_sentence) = (Vec::new(), Vec::new());
    let mut convert_speech = |speech: Speech| {
        let Speech { fields, text, is_partly_tagged, .. } = speech;
        let token_count = speech.tokens.len();
        entries.extend(speech.tokens);
        starts_sentence.extend(speech.starts_sentence);
        Py::new(py, XmlSpeech { fields, text, token_count, is_partly_tagged })
    };
    let files = files.into_iter().map(|file| {
        let speeches = file.speeches.into_iter().map(&mut convert_speech);
        Py::new(py, XmlFile { format: file.format, speeches: speeches.collect::<PyResult<_>>()? })
    });
    Ok(XmlBatch {
        files: files.collect::<PyResult<_>>()?,
        lexicon: lexicon.into_iter().collect(),
        entries: entries.into_pyarray(py).unbind(),
        starts_sentence: starts_sentence.into_pyarray(py).unbind(),
    })
}
