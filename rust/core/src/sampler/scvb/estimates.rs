//! The results of SCVB0: the initial state of a Gibbs chain, or the final topics.

use borsh::{BorshDeserialize, BorshSerialize};
use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use super::{DocumentPartition, Scvb};
use crate::counts::{Cell, TopicTable, round_counts};
use crate::kernel::Resample;
use crate::kernel::scvb::{Rows, Task};
use crate::partition::{Block, Communicator, Grid, GridTask, Group};
use crate::random::Seed;
use crate::sampler::topics::TopicChain;

/// Expected counts below this are dropped, to keep the tables sparse. For words the threshold is at
/// most `beta`.
const MIN_COUNT: f32 = 0.05;
/// The same threshold in an average with Gibbs states, which cover the smaller counts.
const MIN_AVERAGED_COUNT: f32 = 0.3;

/// One group's part of the topics that SCVB0 ends with.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct FixedTopics {
    pub documents: TopicTable,
    /// The words of the group's own bundle.
    pub words: TopicTable,
}

impl FixedTopics {
    /// Whether the tables have the rows of `group`, and a topic for each non-empty document.
    pub fn is_valid(
        &self,
        (grid, group): (&Grid, &Group),
        lengths: &[u32],
        n_topics: usize,
    ) -> bool {
        let mut words: Vec<_> =
            grid.get_bundle_words(group).concat().into_iter().map(u64::from).collect();
        words.sort_unstable();
        let documents: Vec<_> =
            (group.first_document as u64..).take(group.documents.len()).collect();
        let has_length = |(row, &length): (usize, &u32)| {
            let sum: f32 = self.documents.row(row).map(|(_, count)| count).sum();
            (sum - length as f32).abs() <= 1e-2 * length as f32
        };
        self.words.is_valid(&words, n_topics)
            && self.documents.is_valid(&documents, n_topics)
            && lengths[group.first_document..][..documents.len()].iter().enumerate().all(has_length)
    }

    /// Rounds the documents' counts to the integers that the opinion chain conditions on.
    #[expect(clippy::cast_sign_loss, reason = "counts are not negative")]
    pub fn round_documents<C: Cell>(&self, n_topics: usize, seed: Seed) -> Vec<C> {
        let (stride, mut rng) = (C::cells_per_document(n_topics), seed.create_rng());
        let mut cells = vec![C::default(); self.documents.keys.len() * stride];
        for (document, cells) in cells.chunks_exact_mut(stride).enumerate() {
            let counts = self.documents.row(document);
            // A rounding error must not take a row past its length, which the cell type is sized for.
            let mut remaining =
                (self.documents.row(document).map(|(_, n)| f64::from(n)).sum::<f64>() + 0.5) as u32;
            round_counts(counts, rng.next_uniform(), |topic, count| {
                let count = count.min(remaining);
                remaining -= count;
                (0..count).for_each(|_| C::add(cells, topic));
            });
        }
        cells
    }
}

impl Scvb {
    /// Draws every token's topic from its distribution `g`, and returns a chain in that state.
    pub fn into_chain<C: Resample>(
        mut self,
        seed: Seed,
        (communicator, job): (&Communicator, &Job),
    ) -> Result<TopicChain<C>, Cancelled> {
        let parameters = &self.make_parameters(self.config.n_passes);
        let n_lanes = self.grid.layout.choose_lane_count::<C>(self.grid.n_tokens);
        let add_empty_blocks = |partition: DocumentPartition| {
            let blocks: Vec<_> = partition.blocks.iter().map(|_| Block::default()).collect();
            (partition, blocks)
        };
        let prune = |rows: &mut Rows| {
            let sums = rows.pass_sums.take()?;
            Some(TopicTable::from_expected(Vec::new(), &sums, MIN_AVERAGED_COUNT))
        };
        let last_pass: Option<Vec<_>> = self.bundles.par_iter_mut().flatten().map(prune).collect();
        let mut partitions: Vec<_> = self.partitions.into_iter().map(add_empty_blocks).collect();
        let state = (&mut partitions[..], &mut self.bundles[..], &mut self.totals);
        self.grid.visit_blocks(state, (communicator, job), |task| {
            let GridTask { index, column, documents: (partition, blocks), words, totals } = task;
            let block = &std::mem::take(&mut partition.blocks[column]);
            let task =
                Task { block, column, documents: &mut partition.rows, words, totals, parameters };
            let (tokens, topics) = task.draw_topics(seed.derive(index).create_rng());
            blocks[column] = Block::from_sorted(&tokens, n_lanes, |token| topics[token]);
        })?;
        // The dense rows are freed before the chain allocates its own tables.
        drop(self.bundles);
        let blocks = partitions.into_iter().map(|(_, blocks)| blocks).collect();
        let mut chain = TopicChain::from_blocks(self.grid, &self.config, self.alpha, blocks);
        chain.rebuild_counts(communicator, job)?;
        if let Some((tables, weight)) = last_pass.zip(self.config.get_last_pass_weight()) {
            chain.record_expected(&tables, weight, job)?;
        }
        Ok(chain)
    }

    /// Returns each group's expected counts, summed over the last pass.
    pub fn into_fixed_topics(mut self) -> Vec<FixedTopics> {
        let prune = |rows: &mut Rows, keys: Vec<u64>, threshold| {
            let sums = std::mem::take(rows).pass_sums.expect("the last pass keeps its sums");
            TopicTable::from_expected(keys, &sums, threshold)
        };
        let word_threshold = (self.config.beta as f32).min(MIN_COUNT);
        let build =
            |(group, partitions, bundle): (&Group, &mut [DocumentPartition], &mut Vec<Rows>)| {
                let documents =
                    (partitions, &group.parts).into_par_iter().map(|(partition, part)| {
                        let first = group.first_document + part.start - group.documents.start;
                        let keys = (first as u64..).take(part.len()).collect();
                        prune(&mut partition.rows, keys, MIN_COUNT)
                    });
                let words = (bundle, self.grid.get_bundle_words(group)).into_par_iter().map(
                    |(rows, words)| {
                        prune(rows, words.iter().map(|&word| word.into()).collect(), word_threshold)
                    },
                );
                FixedTopics {
                    documents: TopicTable::join(&documents.collect::<Vec<_>>()),
                    words: TopicTable::join(&words.collect::<Vec<_>>()),
                }
            };
        let partitions = self.partitions.par_chunks_mut(self.grid.layout.partitions_per_group);
        (&self.grid.groups, partitions, &mut self.bundles).into_par_iter().map(build).collect()
    }
}
