//! Stochastic CVB0 (Foulds et al. 2013) on the grid, with a step size per document and per word.
//!
//! It keeps dense expected counts and draws nothing, so it reaches a good model in far fewer passes
//! than a Gibbs chain. [`crate::kernel::scvb`] has the update.

mod estimates;
mod seeds;
mod start;
mod state;
pub mod steps;

use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use super::SamplerConfig;
use super::merge::{Overlaps, count_topics_after, plan_merges};
use super::priors::{Histogram, make_initial_alpha, update_alpha};
use crate::counts::{ExpectedCounts, FloatCell, round_row};
use crate::kernel::scvb::{Parameters, Rows, StepSizes, Task};
use crate::partition::{Communicator, EntryBlock, Grid, GridTask, Shard};
use crate::random::{Seed, VectorRng};
use crate::simd::WIDTH;
pub use estimates::FixedTopics;
use seeds::choose_seeds;
use start::{build_document_rows, build_word_rows};
use steps::compute_step_sizes;

/// The number of passes between updates of `alpha`, the last of which follows the last pass.
const ALPHA_INTERVAL: usize = 4;

pub struct Scvb {
    config: SamplerConfig,
    grid: Grid,
    pub alpha: Vec<f64>,
    /// The mean of the corpus's non-zero counts.
    mean_count: f32,
    /// Each topic's expected token count, padded like a row.
    totals: Vec<f64>,
    /// The shard's document partitions.
    partitions: Vec<DocumentPartition>,
    /// Each group's vocabulary partitions.
    bundles: Vec<Vec<Rows>>,
}

struct DocumentPartition {
    /// One per vocabulary partition.
    blocks: Vec<EntryBlock>,
    rows: Rows,
    /// The sum of the entries' log weights in the current pass, if it is traced.
    log_likelihood: f64,
}

impl Scvb {
    pub fn new(
        shard: &Shard<'_>,
        grid: Grid,
        config: &SamplerConfig,
        seed: Seed,
        (communicator, job): (&Communicator, &Job),
    ) -> Result<Self, Cancelled> {
        let n_topics = count_topics_after(config, 0);
        let mut keyword_priors = config.keyword_priors.clone();
        keyword_priors.sort_unstable();
        let build_partition = |documents: &std::ops::Range<usize>| {
            let rows = build_document_rows(
                &shard.topic_words,
                documents.clone(),
                n_topics,
                &keyword_priors,
            );
            let blocks = EntryBlock::build_row(&shard.topic_words, documents.clone(), &grid);
            job.check().map(|()| DocumentPartition { blocks, rows, log_likelihood: 0.0 })
        };
        let partitions = grid.groups.par_iter().flat_map(|group| &group.parts);
        let partitions: Vec<_> = partitions.map(build_partition).collect::<Result<_, _>>()?;
        let blocks = partitions.iter().flat_map(|partition| &partition.blocks);
        let n_entries: usize = blocks.map(|block| block.entries.len()).sum();
        let mean_count =
            grid.n_tokens as f32 / communicator.all_reduce(n_entries, |a, b| a + b)? as f32;

        let free_topics = config.count_keyword_topics()..n_topics;
        let seed_counts = choose_seeds(shard, &grid, free_topics, seed.derive(0), communicator)?;
        let seed_counts = grid.partition_counts(&seed_counts);
        let bundles = grid.map_bundles(|index, words| {
            build_word_rows(&grid, words, &seed_counts[index], n_topics, seed.derive(1 + index))
        });
        let (config, alpha) = (config.clone(), make_initial_alpha(config, n_topics));
        let mut scvb =
            Self { config, grid, alpha, mean_count, totals: Vec::new(), partitions, bundles };
        scvb.sum_totals(communicator)?;
        Ok(scvb)
    }

    fn sum_totals(&mut self, communicator: &Communicator) -> Result<(), Cancelled> {
        let n_padded = self.alpha.len().next_multiple_of(WIDTH);
        let sum_rows = |rows: &Rows| {
            let mut sums = vec![[0.0; WIDTH]; rows.counts.stride];
            for row in rows.counts.rows() {
                for (sums, cell) in sums.iter_mut().zip(row) {
                    (0..WIDTH).for_each(|lane| sums[lane] += f64::from(cell.0[lane]));
                }
            }
            sums.into_flattened()
        };
        let local: Vec<_> = self.bundles.par_iter().flatten().map(sum_rows).collect();
        let all = communicator.all_gather(local)?.concat();
        self.totals = (0..n_padded).map(|topic| all.iter().map(|sums| sums[topic]).sum()).collect();
        Ok(())
    }

    fn make_parameters(&self, pass: usize) -> Parameters {
        let steps = compute_step_sizes(&self.config, pass, self.mean_count);
        Parameters {
            alpha: FloatCell::build_row(self.alpha.len(), |topic| self.alpha[topic] as f32),
            beta: self.config.beta as f32 * steps.beta_fraction,
            n_words: self.grid.frequencies.len(),
            keyword_priors: self.grid.partition_counts(&self.config.keyword_priors),
            steps,
            instruction_set: self.config.instruction_set,
        }
    }

    /// Runs pass number `pass`, counted from 1.
    ///
    /// If `is_traced`, returns the mean log probability of a token just before its update.
    pub fn run_pass(
        &mut self,
        (pass, seed): (usize, Seed),
        is_traced: bool,
        (communicator, job): (&Communicator, &Job),
    ) -> Result<Option<f64>, Cancelled> {
        let parameters = &self.make_parameters(pass);
        if pass == self.config.n_passes {
            self.allocate_pass_sums();
        }
        let state = (&mut self.partitions[..], &mut self.bundles[..], &mut self.totals);
        self.grid.visit_blocks(state, (communicator, job), |task| {
            let GridTask { column, documents, words, totals, .. } = task;
            let DocumentPartition { blocks, rows, log_likelihood } = documents;
            Task { block: &blocks[column], column, documents: rows, words, totals, parameters }
                .update(is_traced.then_some(log_likelihood));
        })?;
        let trace = is_traced
            .then(|| self.take_log_likelihood(parameters.steps, communicator))
            .transpose()?;
        let n_topics = count_topics_after(&self.config, pass);
        if n_topics < self.alpha.len() {
            self.merge_topics_to(n_topics, seed, (communicator, job))?;
        }
        // Earlier passes are so smooth that they would inflate `alpha`.
        let remaining = self.config.n_passes - pass;
        let is_alpha_due =
            remaining.is_multiple_of(ALPHA_INTERVAL) && 5 * remaining <= 2 * self.config.n_passes;
        if self.config.alpha.is_none() && is_alpha_due {
            self.learn_alpha(seed, communicator)?;
        }
        Ok(trace)
    }

    /// Makes the next pass keep the sums that the final estimate uses.
    fn allocate_pass_sums(&mut self) {
        let allocate = |rows: &mut Rows| {
            rows.pass_sums = Some(ExpectedCounts::zeros(rows.lengths.len(), self.alpha.len()));
        };
        if self.config.samples.is_empty() {
            self.partitions.par_iter_mut().for_each(|partition| allocate(&mut partition.rows));
        }
        if self.config.samples.is_empty() || self.config.get_last_pass_weight().is_some() {
            self.bundles.par_iter_mut().flatten().for_each(allocate);
        }
    }

    fn take_log_likelihood(
        &mut self,
        steps: StepSizes,
        communicator: &Communicator,
    ) -> Result<f64, Cancelled> {
        let word_sum = 1.0 + f64::from(steps.smoothing);
        let alpha_sum: f64 = self.alpha.iter().sum();
        let take = |partition: &mut DocumentPartition| {
            let lengths = partition.rows.lengths.iter().map(|&length| f64::from(length));
            std::mem::take(&mut partition.log_likelihood)
                - lengths
                    .map(|length| length * libm::log((length + alpha_sum) * word_sum))
                    .sum::<f64>()
        };
        let local: Vec<_> = self.partitions.par_iter_mut().map(take).collect();
        Ok(communicator.all_gather(local)?.concat().iter().sum::<f64>() / self.grid.n_tokens as f64)
    }

    /// Updates `alpha` as the Gibbs chain does, from the document rows rounded to integers.
    #[expect(clippy::cast_sign_loss, reason = "counts are not negative")]
    fn learn_alpha(&mut self, seed: Seed, communicator: &Communicator) -> Result<(), Cancelled> {
        let (n_topics, first) = (self.alpha.len(), self.grid.first_partition());
        // One histogram per topic of its document counts, then one of document lengths.
        let build_histograms = |(index, partition): (usize, &DocumentPartition)| {
            let mut rng = VectorRng::new(&mut seed.derive(first + index).create_rng());
            let mut histograms = vec![Histogram::default(); n_topics + 1];
            for (row, &length) in partition.rows.counts.rows().zip(&partition.rows.lengths) {
                round_row(row, &mut rng, |topic, count| {
                    histograms[topic].record(count as usize);
                });
                histograms[n_topics].record(length as usize);
            }
            histograms
        };
        let local = self.partitions.par_iter().enumerate().map(build_histograms);
        let local = local.reduce_with(Histogram::add_elementwise).unwrap_or_default();
        let all = communicator.all_reduce(local, Histogram::add_elementwise)?;
        update_alpha(&mut self.alpha, &all[..n_topics], &all[n_topics]);
        Ok(())
    }

    /// Merges the most similar pairs until `n_topics` remain, which must be at least half of them.
    fn merge_topics_to(
        &mut self,
        n_topics: usize,
        seed: Seed,
        (communicator, job): (&Communicator, &Job),
    ) -> Result<(), Cancelled> {
        let (n_before, first) = (self.alpha.len(), self.grid.first_partition());
        let words: Vec<_> = self.bundles.iter().flatten().collect();
        let compare = |(index, (partition, words)): (usize, (&DocumentPartition, &Rows))| {
            let rng = VectorRng::new(&mut seed.derive(first + index).create_rng());
            Overlaps::compute([&partition.rows.counts, &words.counts], n_before, rng, job)
        };
        let local = self.partitions.par_iter().zip(words).enumerate().map(compare);
        let local = local.try_reduce_with(|a, b| Ok(a.merge(b))).unwrap_or(Err(Cancelled))?;
        let overlaps = communicator.all_reduce(local, Overlaps::merge)?;
        let to_integer = |&total: &f64| (total as i32).max(0).cast_unsigned();
        let totals: Vec<_> = self.totals[..n_before].iter().map(to_integer).collect();
        let n_fixed = self.config.count_keyword_topics();
        let new_indices = plan_merges(&overlaps, &totals, n_fixed, n_before - n_topics);

        let mut alpha = vec![0.0; n_topics];
        let mut totals = vec![0.0; n_topics.next_multiple_of(WIDTH)];
        for (topic, &index) in new_indices.iter().enumerate() {
            alpha[index] = self.config.alpha.unwrap_or(alpha[index] + self.alpha[topic]);
            totals[index] += self.totals[topic];
        }
        (self.alpha, self.totals) = (alpha, totals);
        let documents = self.partitions.par_iter_mut().map(|partition| &mut partition.rows);
        documents.chain(self.bundles.par_iter_mut().flatten()).try_for_each(|rows| {
            rows.counts.merge_topics(&new_indices, n_topics);
            job.check()
        })
    }
}
