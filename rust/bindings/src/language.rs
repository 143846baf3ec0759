//! Bindings of language identification.

use cptm_tagger::Identification;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::job;

#[pyclass(frozen, module = "cptm_rs._native")]
pub struct LanguageIdentifier {
    identifier: cptm_tagger::LanguageIdentifier,
    names: Vec<String>,
}

#[pymethods]
impl LanguageIdentifier {
    /// Each profile is a language's English name and its (word, probability) pairs.
    #[new]
    fn new(profiles: Vec<(String, Vec<(String, f32)>)>) -> Self {
        let names = profiles.iter().map(|(name, _)| name.clone()).collect();
        Self { identifier: cptm_tagger::LanguageIdentifier::new(profiles), names }
    }

    /// Returns the English language name of each UTF-8 text, or `None` if it is undetermined.
    ///
    /// The language named `expected` is preferred unless another fits clearly better.
    fn identify(
        &self,
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        expected: Option<&str>,
        thread_count: usize,
    ) -> PyResult<Vec<Option<&str>>> {
        let texts: Vec<&[u8]> = texts.iter().map(|text| &**text).collect();
        let expected = self.names.iter().position(|name| Some(name.as_str()) == expected);
        let results =
            job::run(py, thread_count, None, |_| self.identifier.identify_all(&texts, expected))?;
        let names = results.into_iter().map(|result| match result {
            Identification::Profile(index) => Some(self.names[index].as_str()),
            Identification::Other(name) => Some(name),
            Identification::Undetermined => None,
        });
        Ok(names.collect())
    }
}
