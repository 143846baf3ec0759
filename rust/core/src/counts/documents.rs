//! Borrowed integer corpora, validated once so that later indexing and counting cannot overflow.

use std::ops::Range;

use crate::error::Error;

pub const MAX_TOPICS: usize = 10_000;
pub const MAX_DOCUMENTS: usize = 1 << 27;
/// Every count fits an `i32`, which all instruction sets convert to a float identically.
pub const MAX_TOKENS: usize = i32::MAX as usize;

/// The concatenated word indices of a sequence of documents.
#[derive(Debug, Clone, Copy)]
pub struct Documents<'a> {
    words: &'a [u32],
    offsets: &'a [u64],
    n_words: usize,
}

impl<'a> Documents<'a> {
    /// Document `d` is `words[offsets[d]..offsets[d + 1]]`.
    pub fn new(words: &'a [u32], offsets: &'a [u64], n_words: usize) -> Result<Self, Error> {
        let message = if words.len() > MAX_TOKENS {
            format!("The corpus has {} tokens; the limit is {MAX_TOKENS}.", words.len())
        } else if offsets.len() > MAX_DOCUMENTS + 1 {
            format!("The corpus has {} documents; the limit is {MAX_DOCUMENTS}.", offsets.len() - 1)
        } else if offsets.first() != Some(&0)
            || offsets.last() != Some(&(words.len() as u64))
            || !offsets.is_sorted()
        {
            format!("offsets must ascend from 0 to the token count, {}.", words.len())
        } else if let Some(word) = words.iter().find(|&&word| word as usize >= n_words) {
            format!("Word index {word} is out of range for a vocabulary of {n_words} words.")
        } else {
            return Ok(Self { words, offsets, n_words });
        };
        Err(Error::Input(message))
    }

    pub(crate) fn n_documents(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn n_tokens(&self) -> usize {
        self.words.len()
    }

    pub(crate) fn n_words(&self) -> usize {
        self.n_words
    }

    pub(crate) fn range(&self, document: usize) -> Range<usize> {
        self.offsets[document] as usize..self.offsets[document + 1] as usize
    }

    pub(crate) fn get(&self, document: usize) -> &'a [u32] {
        &self.words[self.range(document)]
    }

    pub(crate) fn lengths(&self) -> impl ExactSizeIterator<Item = usize> + Clone + 'a {
        self.offsets.windows(2).map(|ends| (ends[1] - ends[0]) as usize)
    }

    /// Splits the documents into `n_parts` consecutive ranges with about equal token counts.
    pub(crate) fn split(&self, n_parts: usize) -> Vec<Range<usize>> {
        compute_balanced_boundaries(self.lengths(), n_parts)
            .windows(2)
            .map(|ends| ends[0]..ends[1])
            .collect()
    }
}

/// Returns the `n_parts + 1` boundaries of consecutive document ranges with about equal token
/// counts.
pub fn compute_balanced_boundaries(
    mut lengths: impl ExactSizeIterator<Item = usize> + Clone,
    n_parts: usize,
) -> Vec<usize> {
    let (n_documents, n_tokens) = (lengths.len(), lengths.clone().sum::<usize>());
    let mut tokens_before = 0;
    let start = |part: usize| {
        while tokens_before < n_tokens * part / n_parts {
            tokens_before += lengths.next().unwrap_or_default();
        }
        n_documents - lengths.len()
    };
    (0..n_parts).map(start).chain([n_documents]).collect()
}

/// A document-term count matrix in compressed sparse row format.
#[derive(Debug, Clone, Copy)]
pub struct CountMatrix<'a> {
    entries: Documents<'a>,
    counts: &'a [u32],
}

impl<'a> CountMatrix<'a> {
    pub fn new(entries: Documents<'a>, counts: &'a [u32]) -> Result<Self, Error> {
        let n_tokens: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        let message = if counts.len() != entries.n_tokens() {
            format!(
                "counts has length {}; expected {}, the number of entries.",
                counts.len(),
                entries.n_tokens()
            )
        } else if n_tokens > MAX_TOKENS as u64 {
            format!("The corpus has {n_tokens} tokens; the limit is {MAX_TOKENS}.")
        } else {
            return Ok(Self { entries, counts });
        };
        Err(Error::Input(message))
    }

    pub(crate) fn n_documents(&self) -> usize {
        self.entries.n_documents()
    }

    pub(crate) fn n_words(&self) -> usize {
        self.entries.n_words
    }

    /// Iterates over a document's (word, count) pairs, without zero counts.
    pub(crate) fn entries(&self, document: usize) -> impl Iterator<Item = (u32, u32)> + use<'a> {
        let counts = &self.counts[self.entries.range(document)];
        let entries = self.entries.get(document).iter().copied().zip(counts.iter().copied());
        entries.filter(|&(_, count)| count > 0)
    }

    /// Iterates over a document's words, repeating each by its count.
    pub(crate) fn tokens(&self, document: usize) -> impl Iterator<Item = u32> + use<'a> {
        self.entries(document).flat_map(|(word, count)| std::iter::repeat_n(word, count as usize))
    }

    pub(crate) fn lengths(&self) -> impl Iterator<Item = usize> {
        let counts =
            (0..self.n_documents()).map(|document| &self.counts[self.entries.range(document)]);
        counts.map(|counts| counts.iter().sum::<u32>() as usize)
    }

    pub(crate) fn count_words(&self) -> Vec<u32> {
        let mut frequencies = vec![0; self.n_words()];
        for (&word, &count) in self.entries.words.iter().zip(self.counts) {
            frequencies[word as usize] += count;
        }
        frequencies
    }
}
