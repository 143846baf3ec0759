//! Bindings of the tagger and its training.

use std::sync::Arc;

use cptm_job::Cancelled;
use cptm_tagger::{CountedEntry, Example, Model, Session, Text, TokenizerRules, Treebank, Upos};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyList};

use crate::errors::{FileFormatError, InputError};
use crate::job;

#[derive(FromPyObject)]
enum OwnedText {
    Raw(PyBackedBytes),
    Words(Vec<String>),
}

/// The tokens of one batch of texts, and the lexicon rows that the batch added.
#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct TaggedBatch {
    new_words: Py<PyList>,
    new_lemmas: Py<PyList>,
    new_tags: Py<PyList>,
    /// Each token's index in the session's lexicon.
    entries: Py<PyArray1<u32>>,
    starts_sentence: Py<PyArray1<bool>>,
    /// The number of tokens in each text.
    lengths: Py<PyArray1<usize>>,
}

#[pyclass(frozen, get_all, module = "cptm_rs._native")]
pub struct LemmaCorrection {
    /// In lower case.
    lemma: String,
    upos: &'static str,
    replacement: String,
}

/// The attributes of `cptm_rs.languages.TokenizerRules`.
#[derive(FromPyObject)]
struct PyTokenizerRules {
    abbreviations: Vec<String>,
    elisions: Vec<String>,
    clitic_suffixes: Vec<String>,
    apostrophe_clitics: Vec<String>,
    contractions: Vec<String>,
    ordinal_periods: bool,
}

#[pyclass(frozen, module = "cptm_rs._native")]
pub struct TaggerModel(Arc<Model>);

#[pymethods]
impl TaggerModel {
    /// Parses a tagger file. `name` identifies the file in error messages.
    #[staticmethod]
    fn from_bytes(py: Python<'_>, data: &[u8], name: &str) -> PyResult<Self> {
        py.detach(|| Model::from_bytes(data))
            .map(|model| Self(model.into()))
            .map_err(|error| FileFormatError::new_err(format!("{name} {error}.")))
    }

    #[staticmethod]
    fn untrained(language: &str) -> Self {
        Self(Model::untrained(language).into())
    }

    #[getter]
    fn language(&self) -> &str {
        self.0.language()
    }

    fn compute_coverage(&self, passage: &str) -> f64 {
        self.0.compute_coverage(passage)
    }

    #[getter]
    fn format_version(&self) -> u32 {
        self.0.format_version()
    }

    /// Corrects the lemmas of a corpus, given the columns of its lexicon and each row's frequency.
    fn correct_lemmas(
        &self,
        py: Python<'_>,
        words: Vec<PyBackedStr>,
        lemmas: Vec<PyBackedStr>,
        tags: Vec<PyBackedStr>,
        counts: Vec<u64>,
    ) -> Vec<LemmaCorrection> {
        let entries = words.iter().zip(&lemmas).zip(&tags).zip(counts).map(
            |(((word, lemma), tag), count)| CountedEntry {
                word,
                lemma,
                upos: Upos::from_name(tag).unwrap_or(Upos::X),
                count,
            },
        );
        let entries: Vec<_> = entries.collect();
        let corrections = py.detach(|| self.0.correct_lemmas(&entries)).into_iter();
        let corrections = corrections.map(|correction| LemmaCorrection {
            lemma: correction.lemma,
            upos: correction.upos.name(),
            replacement: correction.replacement,
        });
        corrections.collect()
    }
}

/// The state of tagging one corpus, whose batches share one lexicon.
#[pyclass(module = "cptm_rs._native")]
pub struct TaggerSession(Session);

#[pymethods]
impl TaggerSession {
    #[new]
    fn new(model: &TaggerModel, rules: PyTokenizerRules) -> Self {
        let rules = TokenizerRules {
            abbreviations: rules.abbreviations,
            elisions: rules.elisions,
            clitic_suffixes: rules.clitic_suffixes,
            apostrophe_clitics: rules.apostrophe_clitics,
            contractions: rules.contractions,
            ordinal_periods: rules.ordinal_periods,
        };
        Self(Session::new(Arc::clone(&model.0), rules))
    }

    /// Tags `batch`, in which each text is UTF-8 bytes or a list of words.
    fn tag_batch(
        &mut self,
        py: Python<'_>,
        batch: Vec<OwnedText>,
        thread_count: usize,
    ) -> PyResult<TaggedBatch> {
        let texts = batch.iter().map(|text| match text {
            OwnedText::Raw(bytes) => Text::Raw(bytes),
            OwnedText::Words(words) => Text::Words(words),
        });
        let texts: Vec<_> = texts.collect();
        let previous_size = self.0.lexicon().len();
        let tagged = job::run(py, thread_count, None, |job| self.0.tag_batch(&texts, job))?
            .map_err(to_keyboard_interrupt)?;
        let rows = || self.0.lexicon()[previous_size..].iter();
        Ok(TaggedBatch {
            new_words: PyList::new(py, rows().map(|row| &*row.word))?.unbind(),
            new_lemmas: PyList::new(py, rows().map(|row| &*row.lemma))?.unbind(),
            new_tags: PyList::new(py, rows().map(|row| row.upos.name()))?.unbind(),
            entries: tagged.entries.into_pyarray(py).unbind(),
            starts_sentence: tagged.starts_sentence.into_pyarray(py).unbind(),
            lengths: tagged.lengths.into_pyarray(py).unbind(),
        })
    }
}

/// Trains a tagger and returns its file. `sentences` holds (end offset in `entries`, weight) pairs.
#[pyfunction]
pub fn train_tagger<'py>(
    language: &str,
    lexicon: Vec<(String, Option<String>, PyBackedStr)>,
    entries: PyReadonlyArray1<'py, u32>,
    sentences: Vec<(usize, u8)>,
    clusters: Vec<(String, u8, u8)>,
    on_progress: Py<PyAny>,
) -> PyResult<Bound<'py, PyBytes>> {
    let (py, entries) = (entries.py(), entries.as_slice()?);
    let examples = lexicon.into_iter().map(|(word, lemma, tag)| match Upos::from_name(&tag) {
        Some(upos) => Ok(Example { word, lemma, upos }),
        None => Err(InputError::new_err(format!(
            "The word '{word}' has the tag '{tag}', which is not one of the 17 UPOS tags."
        ))),
    });
    let mut start = 0;
    let sentences = sentences
        .into_iter()
        .map(|(end, weight)| (entries[std::mem::replace(&mut start, end)..end].to_vec(), weight));
    let treebank = Treebank {
        lexicon: examples.collect::<PyResult<_>>()?,
        sentences: sentences.collect(),
        clusters: clusters.into_iter().map(|(word, coarse, fine)| (word, [coarse, fine])).collect(),
    };
    let model =
        job::run(py, 1, Some(&on_progress), |job| cptm_tagger::train(language, &treebank, job))?;
    Ok(PyBytes::new(py, &model.map_err(to_keyboard_interrupt)?.to_bytes()))
}

#[pyfunction]
pub fn normalize(words: Vec<PyBackedStr>) -> Vec<String> {
    words.iter().map(|word| cptm_tagger::normalize(word).into_owned()).collect()
}

#[pyfunction]
pub fn digest_texts<'py>(
    py: Python<'py>,
    words: Vec<PyBackedStr>,
    entries: PyReadonlyArray1<'py, u32>,
    offsets: PyReadonlyArray1<'py, usize>,
    thread_count: usize,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let words: Vec<&str> = words.iter().map(|word| &**word).collect();
    let (entries, offsets) = (entries.as_slice()?, offsets.as_slice()?);
    let work = |_: &_| cptm_tagger::digest_texts(&words, entries, offsets);
    Ok(job::run(py, thread_count, None, work)?.into_pyarray(py))
}

fn to_keyboard_interrupt(_: Cancelled) -> PyErr {
    PyKeyboardInterrupt::new_err(())
}
