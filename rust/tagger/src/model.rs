//! The tables of a trained tagger.

use crate::dictionary::{Clusters, Dictionary};
use crate::lemma::Lemmatizer;
use crate::weights::Weights;

#[derive(Debug, Default)]
pub struct Model {
    pub(crate) language: String,
    /// Abbreviations and elisions learned from the treebank, with their final `.` or `'`.
    pub(crate) punctuated_words: Vec<String>,
    pub(crate) dictionary: Dictionary,
    pub(crate) clusters: Clusters,
    pub(crate) weights: Weights,
    pub(crate) lemmatizer: Lemmatizer,
}

impl Model {
    /// Creates a model that only tokenizes: the tag is X and the lemma is the lower-case word.
    #[must_use]
    pub fn untrained(language: &str) -> Self {
        Self { language: language.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn language(&self) -> &str {
        &self.language
    }

    pub(crate) fn is_trained(&self) -> bool {
        !self.dictionary.words.is_empty()
    }
}
