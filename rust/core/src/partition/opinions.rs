//! Partitions of the perspectives' opinion vocabularies, balanced into one bundle per group.

use std::collections::BTreeMap;
use std::ops::Range;

use cptm_job::Cancelled;
use rayon::prelude::*;

use crate::counts::{Cell, CountMatrix};
use crate::partition::{BalancedPartition, Communicator, Layout, Token};

/// The documents of each perspective, within one group.
pub type PerspectiveDocuments = BTreeMap<u32, Vec<usize>>;

/// A subset of the opinion words that one perspective uses.
#[derive(Debug, Clone)]
pub struct OpinionPartition {
    pub perspective: u32,
    pub words: Vec<u32>,
    pub n_lanes: usize,
}

impl OpinionPartition {
    pub fn keys(&self) -> impl Iterator<Item = u64> {
        self.words.iter().map(|&word| u64::from(self.perspective) << 32 | u64::from(word))
    }
}

#[derive(Debug, Clone)]
pub struct OpinionPartitions {
    /// Ordered by bundle, then by descending token count.
    pub all: Vec<OpinionPartition>,
    bundle_starts: Vec<usize>,
}

impl OpinionPartitions {
    pub fn new<C: Cell>(
        counts: &CountMatrix<'_>,
        perspective_documents: &[PerspectiveDocuments],
        layout: &Layout,
        communicator: &Communicator,
    ) -> Result<Self, Cancelled> {
        let count_group = |perspective_documents: &PerspectiveDocuments| {
            let (mut frequencies, mut pairs) = (vec![0; counts.n_words()], Vec::new());
            for (&perspective, documents) in perspective_documents {
                let start = pairs.len();
                for word in documents.iter().flat_map(|&document| counts.tokens(document)) {
                    if frequencies[word as usize] == 0 {
                        pairs.push((perspective, word, 0));
                    }
                    frequencies[word as usize] += 1;
                }
                for (_, word, count) in &mut pairs[start..] {
                    *count = std::mem::take(&mut frequencies[*word as usize]);
                }
            }
            pairs
        };
        let local: Vec<(u32, u32, u32)> =
            perspective_documents.par_iter().flat_map_iter(count_group).collect();
        let mut pairs = communicator.all_gather(local)?.concat();
        pairs.par_sort_unstable();

        let (mut partitions, mut sizes) = (Vec::new(), Vec::new());
        for pairs in pairs.chunk_by(|a, b| a.0 == b.0) {
            let sum_counts = |duplicates: &[(u32, u32, u32)]| {
                (duplicates[0].1, duplicates.iter().map(|p| p.2).sum::<u32>())
            };
            let (words, frequencies): (Vec<u32>, Vec<u32>) =
                pairs.chunk_by(|a, b| a.1 == b.1).map(sum_counts).unzip();
            let n_tokens = frequencies.iter().sum::<u32>() as usize;
            let n_partitions = n_tokens.div_ceil(layout.opinion_block_tokens * layout.n_groups);
            for part in BalancedPartition::new(&frequencies, n_partitions.min(words.len())).parts {
                sizes.push(part.iter().map(|&word| frequencies[word as usize]).sum());
                partitions.push(OpinionPartition {
                    perspective: pairs[0].0,
                    words: part.iter().map(|&word| words[word as usize]).collect(),
                    n_lanes: layout.choose_lane_count::<C>(n_tokens),
                });
            }
        }
        let mut result = Self { all: Vec::new(), bundle_starts: vec![0] };
        for bundle in BalancedPartition::new(&sizes, layout.n_groups).parts {
            result
                .all
                .extend(bundle.iter().map(|&partition| partitions[partition as usize].clone()));
            result.bundle_starts.push(result.all.len());
        }
        Ok(result)
    }

    pub fn n_bundles(&self) -> usize {
        self.bundle_starts.len() - 1
    }

    /// Returns the indices of a bundle's partitions.
    pub fn bundle(&self, index: usize) -> Range<usize> {
        self.bundle_starts[index]..self.bundle_starts[index + 1]
    }

    pub fn words(&self) -> impl Iterator<Item = &[u32]> {
        self.all.iter().map(|partition| partition.words.as_slice())
    }

    /// Returns each partition's tokens in the group that starts at `first_document`.
    pub fn collect_tokens(
        &self,
        counts: &CountMatrix<'_>,
        perspective_documents: &PerspectiveDocuments,
        first_document: usize,
    ) -> Vec<Vec<Token>> {
        let mut indices: Vec<usize> = (0..self.all.len()).collect();
        indices.sort_by_key(|&partition| self.all[partition].perspective);
        let mut tokens = vec![Vec::new(); self.all.len()];
        let mut locations = vec![(0, 0); counts.n_words()];
        for partitions in
            indices.chunk_by(|&a, &b| self.all[a].perspective == self.all[b].perspective)
        {
            let Some(documents) = perspective_documents.get(&self.all[partitions[0]].perspective)
            else {
                continue;
            };
            for &partition in partitions {
                for (&word, index) in self.all[partition].words.iter().zip(0..) {
                    locations[word as usize] = (partition, index);
                }
            }
            for &document in documents {
                for (partition, index) in
                    counts.tokens(document).map(|word| locations[word as usize])
                {
                    tokens[partition].push(Token::new(index, document - first_document));
                }
            }
        }
        tokens
    }
}
