//! The grid's dimensions. They depend only on the corpus and the topic count, not on the machine.

use crate::counts::{Cell, SparseCell, compute_balanced_boundaries};

/// In smaller blocks, opening words and synchronization would dominate the run time.
const MIN_BLOCK_TOKENS: usize = 12_000;
/// Up to [`SMALL_BLOCK_PARTITIONS`], using more cores is worth the overhead of smaller blocks.
const SMALL_BLOCK_TOKENS: usize = 3000;
const SMALL_BLOCK_PARTITIONS: usize = 16;
const MAX_PARTITIONS: usize = 128;
/// Smaller groups allow more shards, but each group opens every opinion word once per sweep.
const MAX_PARTITIONS_PER_GROUP: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DocumentStorage {
    Dense16,
    Dense32,
    Sparse,
}

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// The number of document groups, which is the maximum number of shards.
    pub n_groups: usize,
    /// The number of partitions per group.
    pub partitions_per_group: usize,
    /// The target number of opinion tokens per block.
    pub opinion_block_tokens: usize,
    /// Below this token count, blocks use one lane, which makes the chain exact.
    pub min_vectorized_tokens: usize,
    pub storage: DocumentStorage,
}

impl Layout {
    /// Chooses the layout for documents of `lengths`. `is_plain` is for a chain without SCVB0,
    /// whose grid must not change, because its random streams and checkpoints depend on it.
    #[must_use]
    pub fn choose(lengths: &[u32], n_topics: usize, is_plain: bool) -> Self {
        let n_tokens = lengths.iter().map(|&length| length as usize).sum::<usize>();
        let mut max = (n_tokens / MIN_BLOCK_TOKENS).isqrt();
        if !is_plain {
            max = max.max((n_tokens / SMALL_BLOCK_TOKENS).isqrt().min(SMALL_BLOCK_PARTITIONS));
        }
        let max = max.min(lengths.len());
        let mean_length = n_tokens / lengths.len().max(1);
        let longest = lengths.iter().copied().max().unwrap_or(0);
        // Dense rows are faster until their memory traffic exceeds the cost of sorted sparse
        // updates.
        let storage = if n_topics > 384 + 4 * mean_length && longest <= SparseCell::MAX_COUNT {
            DocumentStorage::Sparse
        } else if longest <= u16::MAX.into() {
            DocumentStorage::Dense16
        } else {
            DocumentStorage::Dense32
        };
        // A power of two divides evenly over common core counts.
        let partitions: usize = 1 << max.clamp(1, MAX_PARTITIONS).ilog2();
        let partitions_per_group = (partitions / 2).clamp(1, MAX_PARTITIONS_PER_GROUP);
        Self {
            n_groups: partitions / partitions_per_group,
            partitions_per_group,
            opinion_block_tokens: 32_768,
            min_vectorized_tokens: 1024,
            storage,
        }
    }

    /// Returns the number of document partitions, which equals that of vocabulary partitions.
    #[must_use]
    pub fn n_partitions(&self) -> usize {
        self.n_groups * self.partitions_per_group
    }

    /// Returns the document boundaries of the partitions, which have about equal token counts.
    #[must_use]
    pub fn compute_boundaries(&self, lengths: &[u32]) -> Vec<usize> {
        compute_balanced_boundaries(
            lengths.iter().map(|&length| length as usize),
            self.n_partitions(),
        )
    }

    pub(crate) fn choose_lane_count<C: Cell>(&self, n_tokens: usize) -> usize {
        if n_tokens >= self.min_vectorized_tokens { C::N_LANES } else { 1 }
    }
}
