//! The training data.

use std::collections::BTreeMap;

use crate::upos::Upos;

/// A word with its gold lemma and tag.
#[derive(Debug, Clone)]
pub struct Example {
    /// The word after `normalize`.
    pub word: String,
    pub lemma: Option<String>,
    pub upos: Upos,
}

#[derive(Debug, Default)]
pub struct Treebank {
    /// Examples that no sentence refers to still train the lemmatizer.
    pub lexicon: Vec<Example>,
    /// Each sentence's indices into `lexicon`, and its weight (repetitions per epoch).
    pub sentences: Vec<(Vec<u32>, u8)>,
    /// Optional coarse and fine cluster IDs for words, such as clusters of word vectors.
    pub clusters: Vec<(String, [u8; 2])>,
}

impl Treebank {
    /// Returns the weighted frequency of each lexicon entry.
    pub(super) fn count_entries(&self) -> Vec<u64> {
        let mut counts = vec![0; self.lexicon.len()];
        for (entries, weight) in &self.sentences {
            for &entry in entries {
                counts[entry as usize] += u64::from(*weight);
            }
        }
        counts
    }

    /// Returns the lower-case words that usually include a final period or apostrophe.
    pub(super) fn find_punctuated_words(&self) -> Vec<String> {
        let mut counts = BTreeMap::<String, u64>::new();
        for (example, count) in self.lexicon.iter().zip(self.count_entries()) {
            *counts.entry(example.word.to_lowercase()).or_default() += count;
        }
        let keeps_punctuation = |word: &str, count: u64| {
            let stem =
                word.strip_suffix(['.', '\'']).filter(|stem| stem.ends_with(char::is_alphabetic));
            stem.is_some_and(|stem| count > counts.get(stem).copied().unwrap_or(0))
        };
        let punctuated = counts.iter().filter(|(word, count)| keeps_punctuation(word, **count));
        punctuated.map(|(word, _)| word.clone()).collect()
    }
}
