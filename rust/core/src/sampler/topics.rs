//! The Gibbs chain of topic words: collapsed LDA on the [grid](crate::partition::Grid).

mod likelihood;
mod state;

use std::ops::Range;

use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use super::SamplerConfig;
use super::priors::make_initial_alpha;
use crate::counts::{Average, SparseCount, SparseRow};
use crate::kernel::{DocumentCounts, Priors, Resample, ResampleTask};
use crate::partition::{Block, Communicator, Grid, GridTask, Group, Shard, Token};
use crate::random::Seed;
use crate::simd::ByTopic;

/// Closer to 0.5, a token would alternate between the same two topics.
const MIN_SHIFT: f32 = 0.25;

/// The word counts of one group's number of vocabulary partitions.
type Bundle = Vec<Vec<SparseRow>>;

pub struct TopicChain<C> {
    config: SamplerConfig,
    grid: Grid,
    pub alpha: Vec<f64>,
    pub totals: ByTopic<u32>,
    pub groups: Vec<TopicGroup<C>>,
    bundles: Vec<Bundle>,
}

pub struct TopicGroup<C> {
    document_counts: Vec<C>,
    /// Indexed by document partition, then by vocabulary partition.
    blocks: Vec<Vec<Block>>,
    /// The documents' average, then one per vocabulary partition of the group's own bundle.
    averages: Vec<Average>,
}

/// The blocks and the counts of one document partition.
type DocumentPartition<'a, C> = (&'a mut Vec<Block>, &'a mut [C]);

impl<C: Resample> TopicChain<C> {
    /// Creates a chain with uniformly random topics. Call [`Self::rebuild_counts`] before a sweep.
    pub fn new(
        shard: &Shard<'_>,
        grid: Grid,
        config: &SamplerConfig,
        seed: Seed,
        job: &Job,
    ) -> Result<Self, Cancelled> {
        let (n_topics, n_lanes) =
            (config.n_topics, grid.layout.choose_lane_count::<C>(grid.n_tokens));
        let build_blocks = |(group, (part, documents)): (usize, (usize, &Range<usize>))| {
            let mut tokens = vec![Vec::new(); grid.layout.n_partitions()];
            for (local_index, document) in documents.clone().enumerate() {
                for word in shard.topic_words.tokens(document) {
                    let (word_part, word_index) = grid.vocabulary.locations[word as usize];
                    tokens[word_part].push(Token::new(word_index, local_index));
                }
            }
            let mut rng = seed.derive(group).derive(part).create_rng();
            let mut build =
                |tokens| Block::new(tokens, n_lanes, || rng.next_below(n_topics) as u16);
            tokens.into_iter().map(|tokens| job.check().map(|()| build(tokens))).collect()
        };
        let parts = grid
            .groups
            .par_iter()
            .flat_map(|group| group.parts.par_iter().enumerate().map(|part| (group.index, part)));
        let blocks = parts.map(build_blocks).collect::<Result<_, _>>()?;
        Ok(Self::from_blocks(grid, config, make_initial_alpha(config, n_topics), blocks))
    }

    /// Creates a chain from each document partition's blocks. Call [`Self::rebuild_counts`] next.
    pub fn from_blocks(
        grid: Grid,
        config: &SamplerConfig,
        alpha: Vec<f64>,
        blocks: Vec<Vec<Block>>,
    ) -> Self {
        let mut blocks = blocks.into_iter();
        let build_group = |group: &Group| {
            let documents = (group.first_document as u64..).take(group.documents.len());
            let make_average = |words: &Vec<u32>| {
                Average::new(words.iter().map(|&word| word.into()), config.n_topics)
            };
            TopicGroup {
                document_counts: Vec::new(),
                blocks: blocks.by_ref().take(group.parts.len()).collect(),
                averages: std::iter::once(Average::new(documents, config.n_topics))
                    .chain(grid.get_bundle_words(group).iter().map(make_average))
                    .collect(),
            }
        };
        let groups = grid.groups.iter().map(build_group).collect();
        let totals = ByTopic::zeros(config.n_topics);
        Self { config: config.clone(), grid, alpha, totals, groups, bundles: Vec::new() }
    }

    /// Returns each group's document-topic counts.
    pub fn documents(&self) -> Vec<&[C]> {
        self.groups.iter().map(|group| group.document_counts.as_slice()).collect()
    }

    /// Rebuilds the count tables from the tokens' topics.
    pub fn rebuild_counts(
        &mut self,
        communicator: &Communicator,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let stride = C::cells_per_document(self.config.n_topics);
        self.bundles = self.grid.map_bundles(|_, words| vec![SparseRow::new(); words.len()]);
        self.totals = ByTopic::zeros(self.config.n_topics);
        (&mut self.groups, &self.grid.groups).into_par_iter().for_each(|(group, location)| {
            group.document_counts = vec![C::default(); location.documents.len() * stride];
        });
        let mut partitions = split_partitions(&mut self.groups, &self.grid, stride);
        let state = (&mut partitions[..], &mut self.bundles[..], &mut self.totals);
        self.grid.visit_blocks(state, (communicator, job), |task| {
            let GridTask { column, documents: (blocks, counts), words, totals, .. } = task;
            for (token, &topic) in blocks[column].topics.iter().enumerate() {
                let document = blocks[column].documents.get(token);
                C::add(&mut counts[document * stride..][..stride], topic.into());
            }
            blocks[column].count_words(words, totals);
        })
    }

    /// Resamples every token once.
    pub fn sweep(
        &mut self,
        seed: Seed,
        communicator: &Communicator,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let (priors, instruction_set) = (&self.make_priors(), self.config.instruction_set);
        // The kernels see a keyword prior as a count that no token accounts for.
        self.apply_keyword_priors(SparseCount::add_to);
        let stride = C::cells_per_document(self.config.n_topics);
        let mut partitions = split_partitions(&mut self.groups, &self.grid, stride);
        let state = (&mut partitions[..], &mut self.bundles[..], &mut self.totals);
        self.grid.visit_blocks(state, (communicator, job), |task| {
            let GridTask { index, column, documents: (blocks, counts), words, totals } = task;
            let (block, rng) = (&mut blocks[column], seed.derive(index).create_rng());
            let task = ResampleTask { block, words, totals, priors, rng, instruction_set };
            C::resample(DocumentCounts::Mutable(counts), task);
        })?;
        self.apply_keyword_priors(SparseCount::remove_from);
        Ok(())
    }

    /// Applies each keyword prior to its word's row, if the shard has that row.
    fn apply_keyword_priors(&mut self, update_row: fn(SparseCount, &mut SparseRow)) {
        let parts = self.grid.partition_counts(&self.config.keyword_priors);
        let local_parts = &parts[self.grid.first_partition()..];
        for (rows, priors) in self.bundles.iter_mut().flatten().zip(local_parts) {
            for &prior in priors {
                update_row(prior, &mut rows[prior.word as usize]);
            }
        }
    }

    fn make_priors(&self) -> Priors {
        Priors {
            alpha: ByTopic::from_fn(self.alpha.len(), |topic| self.alpha[topic] as f32),
            beta: self.config.beta as f32,
            beta_sum: self.beta_sum() as f32,
            min_shift: MIN_SHIFT,
        }
    }

    fn beta_sum(&self) -> f64 {
        self.config.beta * self.grid.frequencies.len() as f64
    }
}

fn split_partitions<'a, C>(
    groups: &'a mut [TopicGroup<C>],
    grid: &Grid,
    stride: usize,
) -> Vec<DocumentPartition<'a, C>> {
    let mut partitions = Vec::new();
    for (group, location) in groups.iter_mut().zip(&grid.groups) {
        let mut table = group.document_counts.as_mut_slice();
        for (blocks, documents) in group.blocks.iter_mut().zip(&location.parts) {
            let counts = table.split_off_mut(..documents.len() * stride);
            partitions.push((blocks, counts.expect("the partitions cover the table")));
        }
    }
    partitions
}
