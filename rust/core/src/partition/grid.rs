//! The order in which a pass visits the blocks of the document × vocabulary grid.
//!
//! Partitions form groups, and a pass has one round per group. In a round, each document group has
//! one bundle of vocabulary partitions and processes that square of the grid by diagonals. The
//! blocks of a diagonal share no document or word, so they run in parallel, each with a copy of the
//! topic totals. A group merges its totals after each diagonal. After each round, all groups merge
//! their totals and ring-shift the bundles.

use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use super::communicator::Message;
use super::{BalancedPartition, Communicator, Group, Layout, Shard};
use crate::counts::{SparseCount, Totals};

/// One shard's view of the grid.
#[derive(Clone)]
pub struct Grid {
    /// The shard's document groups.
    pub groups: Vec<Group>,
    /// The words of each vocabulary partition, for the whole corpus.
    pub vocabulary: BalancedPartition,
    /// Each word's token count in the whole corpus.
    pub frequencies: Vec<u32>,
    pub layout: Layout,
    /// The token count of the whole corpus.
    pub n_tokens: usize,
}

/// Exclusive access to the state that one block updates.
pub struct GridTask<'a, D, W, T> {
    /// The block's row-major index in the grid.
    pub index: usize,
    /// The block's vocabulary partition.
    pub column: usize,
    pub documents: &'a mut D,
    pub words: &'a mut W,
    pub totals: &'a mut T,
}

impl Grid {
    pub fn new(
        shard: &Shard<'_>,
        groups: Vec<Group>,
        layout: Layout,
        communicator: &Communicator,
    ) -> Result<Self, Cancelled> {
        let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let frequencies = communicator.all_reduce(shard.topic_words.count_words(), add)?;
        let vocabulary = BalancedPartition::new(&frequencies, layout.n_partitions());
        Ok(Self { groups, vocabulary, frequencies, layout, n_tokens: shard.n_tokens() })
    }

    /// Returns the grid index of the shard's first partition.
    pub fn first_partition(&self) -> usize {
        self.groups[0].index * self.layout.partitions_per_group
    }

    /// Returns the words of each vocabulary partition in a group's own bundle.
    pub fn get_bundle_words(&self, group: &Group) -> &[Vec<u32>] {
        let size = self.layout.partitions_per_group;
        &self.vocabulary.parts[group.index * size..][..size]
    }

    /// Returns each vocabulary partition's counts, sorted by their words' indices within it.
    pub fn partition_counts(&self, counts: &[SparseCount]) -> Vec<Vec<SparseCount>> {
        let mut parts = vec![Vec::new(); self.layout.n_partitions()];
        for count in counts {
            let (part, word) = self.vocabulary.locations[count.word as usize];
            parts[part].push(SparseCount { word, ..*count });
        }
        for part in &mut parts {
            part.sort_unstable();
        }
        parts
    }

    /// Builds each group's own bundle, from the index and the words of each vocabulary partition.
    pub fn map_bundles<W: Send>(&self, build: impl Fn(usize, &[u32]) -> W + Sync) -> Vec<Vec<W>> {
        let build_bundle = |group: &Group| {
            let first = group.index * self.layout.partitions_per_group;
            let parts = self.get_bundle_words(group).par_iter().enumerate();
            parts.map(|(part, words)| build(first + part, words)).collect()
        };
        self.groups.par_iter().map(build_bundle).collect()
    }

    /// Calls `visit` once for each of the shard's blocks.
    ///
    /// `documents` has one item per document partition of the shard, and `bundles` one per group.
    /// Before and after the call, group `i` has bundle `i`.
    pub fn visit_blocks<D: Send, W: Message + Send, T: Totals + Message>(
        &self,
        (documents, bundles, totals): (&mut [D], &mut [Vec<W>], &mut T),
        (communicator, job): (&Communicator, &Job),
        visit: impl Fn(GridTask<'_, D, W, T>) + Sync,
    ) -> Result<(), Cancelled> {
        let (n_partitions, size) = (self.layout.n_partitions(), self.layout.partitions_per_group);
        for round in 0..self.layout.n_groups {
            let process_square = |(group, documents, bundle): (&Group, &mut [D], &mut Vec<W>)| {
                let first_row = group.index * size;
                let first_column = (first_row + round * size) % n_partitions;
                let mut totals = totals.clone();
                for diagonal in 0..size {
                    let mut words: Vec<_> = bundle.iter_mut().collect();
                    words.rotate_left(diagonal);
                    let mut copies = vec![totals.clone(); size];
                    let tasks = (&mut *documents, words, &mut copies).into_par_iter();
                    tasks.with_max_len(1).enumerate().try_for_each(
                        |(part, (documents, words, totals))| {
                            let column = first_column + (part + diagonal) % size;
                            let index = (first_row + part) * n_partitions + column;
                            visit(GridTask { index, column, documents, words, totals });
                            job.check()
                        },
                    )?;
                    totals.merge(copies.iter());
                }
                Ok(totals)
            };
            let squares = (&self.groups, documents.par_chunks_mut(size), &mut *bundles);
            let squares = squares.into_par_iter().with_max_len(1).map(process_square);
            let copies: Vec<T> = squares.collect::<Result<_, _>>()?;
            totals.merge(communicator.all_gather(copies)?.iter().flatten());
            communicator.ring_shift(bundles)?;
        }
        Ok(())
    }
}
