//! Count histograms, for the log-likelihood and the estimation of the document-topic prior.
//!
//! Only arithmetic and the pure-Rust `libm` are used, so results are identical on every platform.

use borsh::{BorshDeserialize, BorshSerialize};

use super::SamplerConfig;

/// The initial sum of a learned `alpha` in the plain chain, and in SCVB0.
const PLAIN_ALPHA_SUM: f64 = 5.0;
const SCVB_ALPHA_SUM: f64 = 1.5;

pub fn make_initial_alpha(config: &SamplerConfig, n_topics: usize) -> Vec<f64> {
    let sum = if config.n_passes == 0 { PLAIN_ALPHA_SUM } else { SCVB_ALPHA_SUM };
    vec![config.alpha.unwrap_or(sum / n_topics as f64); n_topics]
}

/// The frequency of each count, indexed by count.
#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Histogram(Vec<u32>);

impl Histogram {
    #[inline]
    pub fn record(&mut self, count: usize) {
        if count >= self.0.len() {
            self.0.resize(count + 1, 0);
        }
        self.0[count] += 1;
    }

    pub fn add_elementwise(mut sums: Vec<Self>, others: Vec<Self>) -> Vec<Self> {
        for (Self(sum), Self(other)) in sums.iter_mut().zip(others) {
            sum.resize(sum.len().max(other.len()), 0);
            sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
        }
        sums
    }

    fn iter_nonzero(&self) -> impl Iterator<Item = (f64, f64)> {
        let all = self.0.iter().enumerate().filter(|&(_, &frequency)| frequency > 0);
        all.map(|(count, &frequency)| (count as f64, frequency.into()))
    }

    /// The sum over the counts of `ln_gamma(prior + count) - ln_gamma(prior)`.
    pub fn sum_log_rising_factorials(&self, prior: f64) -> f64 {
        self.iter_nonzero()
            .map(|(count, frequency)| frequency * compute_log_rising_factorial(prior, count))
            .sum()
    }

    /// The derivative of [`Self::sum_log_rising_factorials`] with respect to `prior`.
    fn compute_derivative(&self, prior: f64) -> f64 {
        let (mut digamma_step, mut sum) = (0.0, 0.0);
        for (below, &frequency) in self.0.iter().skip(1).enumerate() {
            digamma_step += 1.0 / (prior + below as f64);
            sum += f64::from(frequency) * digamma_step;
        }
        sum
    }
}

pub fn compute_log_rising_factorial(prior: f64, count: f64) -> f64 {
    libm::lgamma(prior + count) - libm::lgamma(prior)
}

/// Moves `alpha` to its posterior mode by Minka's fixed-point iteration.
pub fn update_alpha(alpha: &mut [f64], by_topic: &[Histogram], lengths: &Histogram) {
    const ITERATIONS: usize = 10;
    // A weak Gamma hyperprior keeps `alpha` positive for unused topics and finite for tiny corpora.
    const SHAPE: f64 = 1.1;
    const RATE: f64 = 1.0;
    for _ in 0..ITERATIONS {
        let denominator = lengths.compute_derivative(alpha.iter().sum()) + RATE;
        for (alpha, counts) in alpha.iter_mut().zip(by_topic) {
            *alpha = (*alpha * counts.compute_derivative(*alpha) + SHAPE - 1.0) / denominator;
        }
    }
}
