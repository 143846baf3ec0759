//! Collapsed Gibbs sampling for the multinomial mixture, which assigns one topic per document.
//!
//! Documents are resampled sequentially on one thread, so the chain is exact.

use std::ops::RangeInclusive;

use cptm_job::Job;
use fearless_simd::dispatch;

use crate::counts::{Documents, MAX_TOPICS};
use crate::error::Error;
use crate::random::{ScalarRng, Seed};
use crate::simd::{InstructionSet, Row, WIDTH};

#[cfg(test)]
mod tests;

const PRIOR_RANGE: RangeInclusive<f64> = 1e-8..=1e6;
/// For priors in [`PRIOR_RANGE`], a product of this many counts is a normal `f64`.
const FACTORS_PER_PRODUCT: usize = 24;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

#[derive(Debug, Clone)]
pub struct MixtureConfig {
    pub n_topics: usize,
    /// Symmetric Dirichlet prior on the topics' shares of the documents.
    pub alpha: f64,
    pub beta: f64,
    /// The sweeps whose states are returned: 1-based and ascending. The last one ends the run.
    pub samples: Vec<usize>,
    pub seed: u64,
    pub instruction_set: InstructionSet,
}

/// Returns each document's topic in each sampled state, as states × documents.
///
/// `initial_topics` has one topic per document. Repeats of a word must be adjacent within a
/// document. `job` advances by one per sweep.
pub fn sample_multinomial_mixture(
    documents: &Documents<'_>,
    initial_topics: &[u16],
    config: &MixtureConfig,
    job: &Job,
) -> Result<Vec<u16>, Error> {
    if !(1..=MAX_TOPICS).contains(&config.n_topics)
        || !PRIOR_RANGE.contains(&config.alpha)
        || !PRIOR_RANGE.contains(&config.beta)
    {
        let (min, max) = PRIOR_RANGE.into_inner();
        return Err(Error::Setting(format!(
            "The number of topics must be from 1 to {MAX_TOPICS} and the priors from {min:e} to {max:e}, not {} topics with alpha {} and beta {}.",
            config.n_topics, config.alpha, config.beta
        )));
    }
    let mut topics: Vec<usize> = initial_topics.iter().map(|&topic| topic.into()).collect();
    if topics.len() != documents.n_documents() || topics.iter().any(|&t| t >= config.n_topics) {
        return Err(Error::Input(format!(
            "initial_topics must have {} values below {}; it has {} with maximum {}.",
            documents.n_documents(),
            config.n_topics,
            topics.len(),
            topics.iter().max().unwrap_or(&0)
        )));
    }
    let mut rng = Seed(config.seed).create_rng();
    let mut counts = Counts::new(documents.n_words(), config);
    for (document, &topic) in topics.iter().enumerate() {
        counts.add(documents.get(document), topic, 1);
    }

    let mut states = Vec::new();
    let mut weights = vec![0.0; config.n_topics];
    for sweep in 1..=config.samples.last().copied().unwrap_or(0) {
        for (document, topic) in topics.iter_mut().enumerate() {
            job.check()?;
            let words = documents.get(document);
            counts.add(words, *topic, -1);
            dispatch!(config.instruction_set.0, _simd => counts.compute_log_weights(words, &mut weights));
            *topic = draw_from_log_weights(&mut weights, &mut rng);
            counts.add(words, *topic, 1);
        }
        if config.samples.binary_search(&sweep).is_ok() {
            states.extend(topics.iter().map(|&topic| topic as u16));
        }
        job.advance(1)?;
    }
    Ok(states)
}

/// Draws an index in proportion to `exp(log_weights)`, and overwrites them with cumulative sums.
fn draw_from_log_weights(log_weights: &mut [f64], rng: &mut ScalarRng) -> usize {
    let max_log_weight = log_weights.iter().copied().fold(f64::MIN, f64::max);
    let mut total = 0.0;
    for value in log_weights.iter_mut() {
        total += libm::exp(*value - max_log_weight);
        *value = total;
    }
    let target = f64::from(rng.next_uniform()) * total;
    log_weights.partition_point(|&sum| sum <= target)
}

struct Counts {
    /// Words × topics, with the topics padded to a multiple of [`WIDTH`].
    words: Vec<Row<i32>>,
    rows_per_word: usize,
    tokens: Vec<i32>,
    documents: Vec<i32>,
    alpha: f64,
    beta: f64,
    beta_sum: f64,
}

impl Counts {
    fn new(n_words: usize, config: &MixtureConfig) -> Self {
        let rows_per_word = config.n_topics.div_ceil(WIDTH);
        Self {
            words: vec![[0; WIDTH]; n_words * rows_per_word],
            rows_per_word,
            tokens: vec![0; config.n_topics],
            documents: vec![0; config.n_topics],
            alpha: config.alpha,
            beta: config.beta,
            beta_sum: config.beta * n_words.max(1) as f64,
        }
    }

    /// Adds (`delta` 1) or removes (`delta` -1) a document's counts.
    fn add(&mut self, words: &[u32], topic: usize, delta: i32) {
        for &word in words {
            self.words[word as usize * self.rows_per_word + topic / WIDTH][topic % WIDTH] += delta;
            self.tokens[topic] += delta;
        }
        self.documents[topic] += delta;
    }

    /// Computes, per topic, the log joint probability of a new document with that topic and
    /// `words`.
    #[inline(always)]
    fn compute_log_weights(&self, words: &[u32], weights: &mut [f64]) {
        for (row, weights) in weights.chunks_mut(WIDTH).enumerate() {
            let (mantissas, exponents) = self.compute_products(words, row);
            for (lane, weight) in weights.iter_mut().enumerate() {
                let topic = row * WIDTH + lane;
                let size = f64::from(self.tokens[topic]) + self.beta_sum;
                let share = f64::from(self.documents[topic]) + self.alpha;
                *weight = libm::log(share * mantissas[lane])
                    + exponents[lane] as f64 * std::f64::consts::LN_2
                    + libm::lgamma(size)
                    - libm::lgamma(size + words.len() as f64);
            }
        }
    }

    /// Returns the product of the words' smoothed counts as mantissas and binary exponents, which
    /// avoids one logarithm per token.
    #[inline(always)]
    fn compute_products(&self, words: &[u32], row: usize) -> (Row<f64>, Row<i64>) {
        let one = 1.0_f64.to_bits();
        let (mut mantissas, mut exponents) = ([1.0_f64; WIDTH], [0_i64; WIDTH]);
        let (mut previous, mut repeats) = (None, 0_u32);
        for chunk in words.chunks(FACTORS_PER_PRODUCT) {
            for &word in chunk {
                repeats = if previous == Some(word) { repeats + 1 } else { 0 };
                previous = Some(word);
                let prior = self.beta + f64::from(repeats);
                let counts = &self.words[word as usize * self.rows_per_word + row];
                for (mantissa, &count) in mantissas.iter_mut().zip(counts) {
                    *mantissa *= f64::from(count) + prior;
                }
            }
            for (mantissa, exponent) in mantissas.iter_mut().zip(&mut exponents) {
                let bits = mantissa.to_bits();
                *exponent += bits.wrapping_sub(one).cast_signed() >> FRACTION_BITS;
                *mantissa = f64::from_bits(bits & ((1 << FRACTION_BITS) - 1) | one);
            }
        }
        (mantissas, exponents)
    }
}
