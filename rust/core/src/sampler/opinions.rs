//! The Gibbs chain of opinion words. It conditions on the topic chain and does not affect it.
//!
//! Perspectives share no counts, and only (perspective, word) pairs that occur have a row. A
//! perspective's rows are split into partitions, which rotate over the document groups in bundles,
//! like the topic vocabulary. Document counts are read-only, so all partitions of a bundle run in
//! parallel. Partitions synchronize their topic totals once per sweep.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use crate::counts::{Average, SparseRow, TopicTable, Totals};
use crate::kernel::{DocumentCounts, Priors, Resample, ResampleTask};
use crate::partition::{
    Block, Communicator, Group, Layout, OpinionPartitions, OpinionWords, Shard, Token,
};
use crate::random::Seed;
use crate::sampler::SamplerConfig;
use crate::sampler::checkpoint::{ChainCheckpoint, restore_topics, save_topics};
use crate::simd::ByTopic;

/// Opinion token counts, sorted by document, topic and word.
#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Assignments {
    pub documents: Vec<u32>,
    pub topics: Vec<u16>,
    pub words: Vec<u32>,
    pub counts: Vec<u32>,
}

pub struct OpinionChain {
    config: SamplerConfig,
    beta_sum: f32,
    partitions: OpinionPartitions,
    groups: Vec<OpinionGroup>,
    /// The bundle currently at each group. Between sweeps, group `i` has bundle `i`.
    bundles: Vec<Vec<PartitionCounts>>,
    /// Topic totals per perspective.
    totals: BTreeMap<u32, ByTopic<u32>>,
}

struct OpinionGroup {
    location: Group,
    /// One block per opinion partition.
    blocks: Vec<Block>,
    /// One average per partition of the bundle with this group's index.
    averages: Vec<Average>,
}

/// A partition's word counts, and its copy of the perspective's topic totals.
#[derive(BorshSerialize, BorshDeserialize)]
struct PartitionCounts {
    perspective: u32,
    words: Vec<SparseRow>,
    totals: ByTopic<u32>,
}

impl OpinionChain {
    /// Creates a chain with uniformly random topics. Call [`Self::rebuild_counts`] before a sweep.
    pub fn new<C: Resample>(
        (shard, words): (&Shard<'_>, &OpinionWords<'_>),
        groups: &[Group],
        (config, layout): (&SamplerConfig, &Layout),
        seed: Seed,
        (communicator, job): (&Communicator, &Job),
    ) -> Result<Self, Cancelled> {
        let group_by_perspective = |group: &Group| {
            let mut perspective_documents = BTreeMap::<u32, Vec<usize>>::new();
            // A document without topic words gives its opinion words no topic to draw.
            for document in group.documents.clone() {
                let has_topics = shard.topic_words.tokens(document).next().is_some();
                if let Some(perspective) = words.perspectives[document].filter(|_| has_topics) {
                    perspective_documents.entry(perspective).or_default().push(document);
                }
            }
            perspective_documents
        };
        let perspective_documents: Vec<_> = groups.iter().map(group_by_perspective).collect();
        let partitions = OpinionPartitions::new::<C>(
            &words.counts,
            &perspective_documents,
            layout,
            communicator,
        )?;
        let tokens = |group: usize| {
            partitions.collect_tokens(
                &words.counts,
                &perspective_documents[group],
                groups[group].documents.start,
            )
        };
        let beta_sum = (config.opinion_beta * words.counts.n_words() as f64) as f32;
        Self::from_tokens(config, beta_sum, &partitions, groups, tokens, seed, job)
    }

    /// Creates a new chain on the tokens of the documents that are not `held_out`.
    pub fn exclude_documents(
        &self,
        held_out: &[bool],
        seed: Seed,
        job: &Job,
    ) -> Result<Self, Cancelled> {
        let tokens = |group: usize| {
            let OpinionGroup { location, blocks, .. } = &self.groups[group];
            let held_out = &held_out[location.documents.clone()];
            let retain_tokens = |block: &Block| {
                let tokens = block.assignments().map(|(token, _)| token);
                tokens.filter(|token| !held_out[token.document() as usize]).collect()
            };
            blocks.iter().map(retain_tokens).collect()
        };
        let groups: Vec<_> = self.groups.iter().map(|group| group.location.clone()).collect();
        Self::from_tokens(&self.config, self.beta_sum, &self.partitions, &groups, tokens, seed, job)
    }

    fn from_tokens(
        config: &SamplerConfig,
        beta_sum: f32,
        partitions: &OpinionPartitions,
        groups: &[Group],
        tokens: impl Fn(usize) -> Vec<Vec<Token>> + Sync,
        seed: Seed,
        job: &Job,
    ) -> Result<Self, Cancelled> {
        let n_topics = config.n_topics;
        let build_group = |(group, location): (usize, &Group)| {
            let schedule = |(partition, tokens): (usize, Vec<Token>)| {
                let mut rng = seed.derive(location.index).derive(partition).create_rng();
                let initial_topic = || rng.next_below(n_topics) as u16;
                job.check()
                    .map(|()| Block::new(tokens, partitions.all[partition].n_lanes, initial_topic))
            };
            let blocks = tokens(group).into_par_iter().enumerate().map(schedule);
            let local = &partitions.all[partitions.bundle(location.index)];
            Ok(OpinionGroup {
                location: location.clone(),
                blocks: blocks.collect::<Result<_, _>>()?,
                averages: local
                    .iter()
                    .map(|partition| Average::new(partition.keys(), n_topics))
                    .collect(),
            })
        };
        Ok(Self {
            config: config.clone(),
            beta_sum,
            partitions: partitions.clone(),
            groups: groups.par_iter().enumerate().map(build_group).collect::<Result<_, _>>()?,
            bundles: Vec::new(),
            totals: BTreeMap::new(),
        })
    }

    /// Rebuilds the count tables from the tokens' topics.
    pub fn rebuild_counts(
        &mut self,
        communicator: &Communicator,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let zeros = ByTopic::zeros(self.config.n_topics);
        let empty_bundle = |group: &OpinionGroup| {
            let local = self.partitions.all[self.partitions.bundle(group.location.index)].iter();
            local
                .map(|partition| PartitionCounts {
                    perspective: partition.perspective,
                    words: vec![SparseRow::new(); partition.words.len()],
                    totals: zeros.clone(),
                })
                .collect()
        };
        self.bundles = self.groups.iter().map(empty_bundle).collect();
        self.totals = self
            .partitions
            .all
            .iter()
            .map(|partition| (partition.perspective, zeros.clone()))
            .collect();
        self.visit_blocks(communicator, job, |_, _, block, counts| {
            block.count_words(&mut counts.words, &mut counts.totals);
        })
    }

    /// Resamples every token once. `documents` has the topic counts of each of the shard's groups.
    pub fn sweep<C: Resample>(
        &mut self,
        documents: &[&[C]],
        seed: Seed,
        communicator: &Communicator,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let SamplerConfig { n_topics, instruction_set, opinion_beta, .. } = self.config;
        let alpha = ByTopic::zeros(n_topics);
        // The document counts changed since the last draw, so a shifted draw would not be
        // invariant.
        let priors =
            &Priors { alpha, beta: opinion_beta as f32, beta_sum: self.beta_sum, min_shift: 0.0 };
        let first_group = self.groups[0].location.index;
        self.visit_blocks(
            communicator,
            job,
            |group, partition, block, PartitionCounts { words, totals, .. }| {
                let rng = seed.derive(group).derive(partition).create_rng();
                let task = ResampleTask { block, words, totals, priors, rng, instruction_set };
                C::resample(DocumentCounts::ReadOnly(documents[group - first_group]), task);
            },
        )
    }

    /// Calls `visit` with the group index, partition index, block and counts of every block.
    fn visit_blocks(
        &mut self,
        communicator: &Communicator,
        job: &Job,
        visit: impl Fn(usize, usize, &mut Block, &mut PartitionCounts) + Sync,
    ) -> Result<(), Cancelled> {
        for round in 0..self.partitions.n_bundles() {
            let groups = (&mut self.groups, &mut self.bundles).into_par_iter().with_max_len(1);
            groups.try_for_each(|(group, bundle)| {
                let index = group.location.index;
                let partitions =
                    self.partitions.bundle((index + round) % self.partitions.n_bundles());
                let work =
                    (partitions.clone(), &mut group.blocks[partitions], bundle).into_par_iter();
                work.with_max_len(1).try_for_each(|(partition, block, counts)| {
                    visit(index, partition, block, counts);
                    job.check()
                })
            })?;
            communicator.ring_shift(&mut self.bundles)?;
        }
        let local = self
            .bundles
            .iter()
            .flatten()
            .map(|bundles| (bundles.perspective, bundles.totals.clone()));
        let mut copies: Vec<_> =
            communicator.all_gather(local.collect::<Vec<_>>())?.into_iter().flatten().collect();
        copies.sort_by_key(|copy| copy.0);
        for (copies, totals) in copies.chunk_by(|a, b| a.0 == b.0).zip(self.totals.values_mut()) {
            totals.merge(copies.iter().map(|copy| &copy.1));
        }
        for counts in self.bundles.iter_mut().flatten() {
            counts.totals.clone_from(&self.totals[&counts.perspective]);
        }
        Ok(())
    }

    /// Adds the current state to the averages.
    pub fn record(&mut self, job: &Job) -> Result<(), Cancelled> {
        let groups = (&mut self.groups, &self.bundles).into_par_iter();
        let partitions = groups.flat_map(|(group, bundle)| (&mut group.averages, bundle));
        partitions.try_for_each(|(average, PartitionCounts { words, totals, .. })| {
            average
                .add(1.0, Some((totals, self.beta_sum)), job, |word, sum| sum.add_row(&words[word]))
        })
    }

    /// Records the last state, and returns the mean counts.
    pub fn finish(mut self, job: &Job) -> Result<TopicTable, Cancelled> {
        self.record(job)?;
        let averages = self.groups.into_iter().flat_map(|group| group.averages);
        Ok(TopicTable::join(&averages.map(Average::finish).collect::<Vec<_>>()))
    }

    pub fn assignments(&self) -> Assignments {
        let mut all = Assignments::default();
        for OpinionGroup { location, blocks, .. } in &self.groups {
            let collect_tokens = |(block, words): (&Block, &[u32])| {
                let tokens = block.assignments().map(|(token, topic)| {
                    let document = location.first_document as u32 + token.document();
                    (document, topic as u16, words[token.word() as usize])
                });
                tokens.collect::<Vec<_>>()
            };
            let mut tokens: Vec<_> =
                blocks.iter().zip(self.partitions.words()).flat_map(collect_tokens).collect();
            tokens.par_sort_unstable();
            for duplicates in tokens.chunk_by(|a, b| a == b) {
                all.documents.push(duplicates[0].0);
                all.topics.push(duplicates[0].1);
                all.words.push(duplicates[0].2);
                all.counts.push(duplicates.len() as u32);
            }
        }
        all
    }

    pub fn save(&self, group: usize) -> ChainCheckpoint {
        let OpinionGroup { blocks, averages, .. } = &self.groups[group];
        ChainCheckpoint {
            topics: save_topics(blocks, self.partitions.words()),
            averages: averages.clone(),
        }
    }

    /// Restores a group from a checkpoint, or returns `None` on a mismatch. Call
    /// [`Self::rebuild_counts`] afterwards.
    pub fn restore(&mut self, group: usize, saved: ChainCheckpoint) -> Option<()> {
        let OpinionGroup { blocks, averages, .. } = &mut self.groups[group];
        let mut topics = saved.topics.as_slice();
        restore_topics(blocks, self.partitions.words(), &mut topics, self.config.n_topics)?;
        (topics.is_empty() && averages.len() == saved.averages.len()).then_some(())?;
        averages.iter_mut().zip(saved.averages).try_for_each(|(local, saved)| local.restore(saved))
    }
}
