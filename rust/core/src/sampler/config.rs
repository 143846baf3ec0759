//! The sampler's configuration and its validation.

use std::ops::RangeInclusive;

use crate::counts::{MAX_TOKENS, MAX_TOPICS, SparseCount};
use crate::error::Error;
use crate::partition::Layout;
use crate::simd::InstructionSet;

/// Within this range no product of weights leaves the normal range of an `f32`.
const PRIOR_RANGE: RangeInclusive<f64> = 1e-8..=1e6;

#[derive(Debug, Clone)]
pub struct SamplerConfig {
    pub n_topics: usize,
    /// The symmetric document-topic prior. `None` learns an asymmetric one during burn-in.
    pub alpha: Option<f64>,
    pub beta: f64,
    pub opinion_beta: f64,
    /// Pseudo-counts that are added to `beta`, but not to the topics' totals, where they would repel
    /// all other words. Topics up to the last that has one are never merged, so they keep their indices.
    pub keyword_priors: Vec<SparseCount>,
    /// The number of SCVB0 passes before the first sweep. Zero gives the plain Gibbs chain.
    pub n_passes: usize,
    /// The Gibbs sweeps whose states are averaged: 1-based and ascending. The last one ends the run.
    /// If there are none, the topics are those of the last SCVB0 pass.
    pub samples: Vec<usize>,
    pub seed: u64,
    pub instruction_set: InstructionSet,
    /// Overrides [`Layout::choose`], for tests and benchmarks.
    pub layout: Option<Layout>,
}

impl SamplerConfig {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let priors = [
            ("doc_topic_prior", self.alpha.unwrap_or(1.0)),
            ("topic_word_prior", self.beta),
            ("opinion_word_prior", self.opinion_beta),
        ];
        let message = if !(1..=MAX_TOPICS).contains(&self.n_topics) {
            format!("The number of topics must be from 1 to {MAX_TOPICS}, not {}.", self.n_topics)
        } else if let Some((name, value)) =
            priors.iter().find(|(_, prior)| !PRIOR_RANGE.contains(prior))
        {
            let (min, max) = PRIOR_RANGE.into_inner();
            format!("{name} must be from {min:e} to {max:e}, not {value}.")
        } else if self.samples.first().map_or(self.n_passes, |&first| first) == 0
            || !self.samples.is_sorted_by(|a, b| a < b)
        {
            format!("samples must be strictly ascending sweeps from 1, not {:?}.", self.samples)
        } else {
            return Ok(());
        };
        Err(Error::Setting(message))
    }

    /// Checks the keyword priors against a vocabulary of `n_words` and a corpus of `n_tokens`.
    pub(crate) fn validate_keywords(&self, n_words: usize, n_tokens: usize) -> Result<(), Error> {
        let total: usize = self.keyword_priors.iter().map(|prior| prior.count as usize).sum();
        let is_valid = |prior: &SparseCount| (prior.word as usize) < n_words && prior.count > 0;
        if self.count_keyword_topics() <= self.n_topics
            && self.keyword_priors.iter().all(is_valid)
            && n_tokens + total <= MAX_TOKENS
        {
            return Ok(());
        }
        Err(Error::Setting(format!(
            "keyword_priors need topics below {}, words below {n_words}, and positive counts with a sum of at most {}.",
            self.n_topics,
            MAX_TOKENS - n_tokens
        )))
    }

    pub(crate) fn count_keyword_topics(&self) -> usize {
        self.keyword_priors.iter().map(|prior| usize::from(prior.topic) + 1).max().unwrap_or(0)
    }

    /// Returns the weight, in states, of the last SCVB0 pass in the words' average.
    ///
    /// It halves the noise of a short chain, and fades in a long one, whose topics may drift.
    pub(crate) fn get_last_pass_weight(&self) -> Option<f32> {
        const SHORT_CHAIN_SWEEPS: f32 = 50.0;
        let fraction = (SHORT_CHAIN_SWEEPS / self.last_sweep() as f32).min(1.0);
        (self.samples.len() > 1).then_some(fraction * self.samples.len() as f32)
    }

    pub(crate) fn last_sweep(&self) -> usize {
        self.samples.last().copied().unwrap_or(0)
    }

    /// Returns the layout for documents of `lengths`.
    pub(crate) fn choose_layout(&self, lengths: &[u32]) -> Layout {
        self.layout.unwrap_or_else(|| Layout::choose(lengths, self.n_topics, self.n_passes == 0))
    }
}
