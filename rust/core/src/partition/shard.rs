//! A sampler's input: its part of the corpus, and the location of that part in the grid.

use std::ops::Range;

use crate::counts::{CountMatrix, MAX_DOCUMENTS, MAX_TOKENS};
use crate::error::Error;
use crate::partition::Layout;

/// Consecutive groups of the grid, with their documents. A single-process fit has one shard.
#[derive(Debug, Clone)]
pub struct Shard<'a> {
    /// The number of topic words in every document of the corpus, not only in the shard's.
    pub lengths: &'a [u32],
    pub groups: Range<usize>,
    pub topic_words: CountMatrix<'a>,
    pub opinion_words: Option<OpinionWords<'a>>,
}

/// The opinion words of a cross-perspective corpus.
#[derive(Debug, Clone, Copy)]
pub struct OpinionWords<'a> {
    pub counts: CountMatrix<'a>,
    /// Each document's perspective. The opinion words of a document without one are ignored.
    pub perspectives: &'a [Option<u32>],
    /// The documents to exclude from the training-split opinion chain. `None` skips that chain.
    pub held_out: Option<&'a [bool]>,
}

/// Consecutive document partitions that always belong to one shard.
#[derive(Debug, Clone)]
pub struct Group {
    pub index: usize,
    /// The corpus index of the first document.
    pub first_document: usize,
    /// The documents, relative to the shard's first.
    pub documents: Range<usize>,
    /// Each partition's documents, relative to the shard's first.
    pub parts: Vec<Range<usize>>,
}

impl Shard<'_> {
    pub(crate) fn n_tokens(&self) -> usize {
        self.lengths.iter().map(|&length| length as usize).sum()
    }

    /// Validates the shard against `layout` and returns its groups.
    pub(crate) fn build_groups(&self, layout: &Layout) -> Result<Vec<Group>, Error> {
        let reject = |message: &str| Err(Error::Input(message.to_owned()));
        if self.n_tokens() == 0 {
            return reject("The corpus has no topic words.");
        }
        if self.n_tokens() > MAX_TOKENS || self.lengths.len() > MAX_DOCUMENTS {
            return reject(&format!(
                "The corpus has {} tokens in {} documents; the limit is {MAX_TOKENS} tokens and {MAX_DOCUMENTS} documents.",
                self.n_tokens(),
                self.lengths.len()
            ));
        }
        let (starts, size) = (layout.compute_boundaries(self.lengths), layout.partitions_per_group);
        let Some(boundaries @ [_, _, ..]) =
            starts.get(self.groups.start * size..=self.groups.end * size)
        else {
            return reject(&format!(
                "groups must be a non-empty range within 0..{}, not {:?}.",
                layout.n_groups, self.groups
            ));
        };
        let lengths = &self.lengths[boundaries[0]..boundaries[boundaries.len() - 1]];
        if !self.topic_words.lengths().eq(lengths.iter().map(|&length| length as usize)) {
            return reject(
                "The row sums of topic_words differ from the shard's entries in lengths.",
            );
        }
        if self.opinion_words.is_some_and(|words| {
            let held_out = words.held_out.map_or(lengths.len(), <[_]>::len);
            [words.counts.n_documents(), words.perspectives.len(), held_out] != [lengths.len(); 3]
        }) {
            return reject(&format!(
                "opinion_words, perspectives and held_out must each have {} rows, one per document.",
                lengths.len()
            ));
        }
        let group = |(index, starts): (usize, &[usize])| Group {
            index,
            first_document: starts[0],
            documents: starts[0] - boundaries[0]..starts[size] - boundaries[0],
            parts: starts
                .windows(2)
                .map(|ends| ends[0] - boundaries[0]..ends[1] - boundaries[0])
                .collect(),
        };
        Ok(self.groups.clone().zip(boundaries.windows(size + 1).step_by(size)).map(group).collect())
    }
}
