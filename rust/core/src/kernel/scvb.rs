//! The stochastic CVB0 update of one block.
//!
//! For each run of a word `w`, and each of its entries `(d, count)`, with step size `s`:
//!
//! ```text
//! g[k]   ∝ (N[d,k] + alpha[k]) * ((N[w,k] + beta) / (N[k] + V * beta) + smoothing / V)
//! N[d,:] = (N[d,:] + s * count * g) * length[d] / (length[d] + s * count)
//! ```
//!
//! After the run, `N[w,:]` takes the same update with the run's sums of `count * g` and `count`.
//! The word's factor is thus constant within a run, and its entries are independent.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::draw::draw_topic;
use crate::counts::{ExpectedCounts, FloatCell, SparseCount, seek_counts};
use crate::partition::{DocumentEntry, EntryBlock, SortedTokens};
use crate::random::ScalarRng;
use crate::simd::{InstructionSet, Row, WIDTH, prefetch, sum_lanes};

/// The number of entries between recomputations of the inverse topic totals.
pub const TOTALS_INTERVAL: usize = 1024;
/// The maximum number of entries whose normalizers are computed before their rows are updated.
const MAX_BATCH: usize = 16;
/// Of a longer row only the start is prefetched; the hardware prefetcher follows the rest.
const PREFETCH_LINES: usize = 10;

/// The step sizes and the smoothing of one pass.
#[derive(Clone, Copy)]
pub struct StepSizes {
    pub document: f32,
    /// The step size of a very frequent word.
    pub word: f32,
    /// The further step size of a very rare word, whose row must forget a token sooner.
    pub rare_word: f32,
    /// The weight of the uniform distribution that is added to each topic's word probabilities.
    pub smoothing: f32,
    /// The fraction of the model's `beta` that the pass uses.
    pub beta_fraction: f32,
}

impl StepSizes {
    /// Returns the step size of a word with `frequency` tokens.
    #[inline(always)]
    pub fn get_word_step(&self, frequency: f32) -> f32 {
        const HALVING_FREQUENCY: f32 = 120.0;
        self.word + self.rare_word * HALVING_FREQUENCY / (HALVING_FREQUENCY + frequency)
    }
}

/// The values that are constant during a pass.
pub struct Parameters {
    pub alpha: Vec<FloatCell>,
    pub beta: f32,
    pub n_words: usize,
    /// Those of each vocabulary partition.
    pub keyword_priors: Vec<Vec<SparseCount>>,
    pub steps: StepSizes,
    pub instruction_set: InstructionSet,
}

/// The rows of one document or vocabulary partition.
#[derive(Default, borsh::BorshSerialize, borsh::BorshDeserialize)]
pub struct Rows {
    /// The running estimates `N`.
    pub counts: ExpectedCounts,
    /// Each row's token count, which is the sum of its `counts`.
    pub lengths: Vec<f32>,
    /// If present, the sum of `count * g` over the current pass.
    pub pass_sums: Option<ExpectedCounts>,
}

/// The inputs for one block.
pub struct Task<'a> {
    pub block: &'a EntryBlock,
    /// The block's vocabulary partition.
    pub column: usize,
    pub documents: &'a mut Rows,
    pub words: &'a mut Rows,
    /// `N[k]`, padded like a row.
    pub totals: &'a mut [f64],
    pub parameters: &'a Parameters,
}

impl Task<'_> {
    /// Updates the block's rows and the totals.
    ///
    /// If `log_likelihood` is given, adds `count * ln(sum of unnormalized g)` of each entry to it.
    pub fn update(self, log_likelihood: Option<&mut f64>) {
        let stride = self.parameters.alpha.len();
        dispatch!(self.parameters.instruction_set.0, simd => {
            // A constant stride unrolls the loops, which matters only if they are short.
            match stride {
                2 => self.update_runs(simd, 2, log_likelihood),
                4 => self.update_runs(simd, 4, log_likelihood),
                7 => self.update_runs(simd, 7, log_likelihood),
                _ => self.update_runs(simd, stride, log_likelihood),
            }
        });
    }

    #[inline(always)]
    fn update_runs<S: Simd>(
        mut self,
        simd: S,
        stride: usize,
        mut log_likelihood: Option<&mut f64>,
    ) {
        let Parameters { alpha, beta, n_words, steps, .. } = self.parameters;
        let (alpha, beta, steps) = (&alpha[..stride], *beta, *steps);
        let (document_step, smoothing) = (steps.document, steps.smoothing / *n_words as f32);
        let mut scratch = vec![FloatCell::default(); 4 * stride];
        let (inverses, rest) = scratch.split_at_mut(stride);
        let (changes, rest) = rest.split_at_mut(stride);
        let (factors, rest) = rest.split_at_mut(stride);
        let (run_sums, zero) = (&mut rest[..stride], f32x16::splat(simd, 0.0));
        let (block, n_lines) = (self.block, stride.min(PREFETCH_LINES));
        // A batch's rows should stay in the first-level cache. Its size does not affect the result.
        let batch_size = (256 / stride).clamp(1, MAX_BATCH);
        let mut next_refresh = 0;
        let mut keyword_priors = self.parameters.keyword_priors[self.column].as_slice();
        let mut coefficients = [(0.0, 0.0); MAX_BATCH];

        for (index, (word, range)) in block.iter_runs().enumerate() {
            if range.start >= next_refresh {
                self.refresh_totals(changes, inverses);
                next_refresh = range.start + TOTALS_INTERVAL;
            }
            let Self { documents, words, .. } = &mut self;
            if let Some(next) = block.runs.get(index + 2) {
                prefetch(
                    words.counts.cells.as_ptr().wrapping_add(next.word as usize * stride),
                    n_lines,
                );
            }
            let word_row = &mut words.counts.cells[word * stride..][..stride];
            let priors = seek_counts(&mut keyword_priors, word);
            compute_factors(simd, (word_row, priors), inverses, (beta, smoothing), factors);
            let mut prior_weights = f32x16::splat(simd, -0.0);
            for cell in 0..stride {
                prior_weights += factors[cell].load(simd) * alpha[cell].load(simd);
            }

            let (rows, mut n_tokens) = (documents.counts.cells.as_mut_slice(), 0.0);
            let mut start = range.start;
            while start < range.end {
                let batch = &block.entries[start..range.end.min(start + batch_size)];
                // A separate loop overlaps the latencies of the entries' sums and divisions.
                for (index, &DocumentEntry { document, count }) in batch.iter().enumerate() {
                    let row = &rows[document as usize * stride..][..stride];
                    let mut weights = row[0].load(simd) * factors[0].load(simd);
                    for cell in 1..stride {
                        weights += row[cell].load(simd) * factors[cell].load(simd);
                    }
                    let normalizer = sum_lanes(weights + prior_weights);
                    let (count, length) =
                        (count.cast_signed() as f32, documents.lengths[document as usize]);
                    let step = document_step * count;
                    coefficients[index % MAX_BATCH] = (step / normalizer, length / (length + step));
                    n_tokens += count;
                }
                if let Some(total) = &mut log_likelihood {
                    **total += sum_log_normalizers(batch, &coefficients, document_step);
                }
                for (index, entry) in batch.iter().enumerate() {
                    if let Some(next) = block.entries.get(start + index + batch_size.min(8)) {
                        prefetch(
                            rows.as_ptr().wrapping_add(next.document as usize * stride),
                            n_lines,
                        );
                    }
                    let (scale, decay) = coefficients[index % MAX_BATCH];
                    let row = &mut rows[entry.document as usize * stride..][..stride];
                    if let Some(pass_sums) = &mut documents.pass_sums {
                        let sums =
                            &mut pass_sums.cells[entry.document as usize * stride..][..stride];
                        for cell in 0..stride {
                            let weight = (row[cell].load(simd) + alpha[cell].load(simd))
                                * factors[cell].load(simd);
                            sums[cell]
                                .store(sums[cell].load(simd) + weight * (scale / document_step));
                        }
                    }
                    for cell in 0..stride {
                        let old = row[cell].load(simd);
                        let added =
                            (old + alpha[cell].load(simd)) * factors[cell].load(simd) * scale;
                        run_sums[cell].store(run_sums[cell].load(simd) + added);
                        row[cell].store((old + added) * decay);
                    }
                }
                start += batch.len();
            }

            if let Some(pass_sums) = &mut words.pass_sums {
                let sums = &mut pass_sums.cells[word * stride..][..stride];
                let scale = 1.0 / document_step;
                for cell in 0..stride {
                    sums[cell].store(sums[cell].load(simd) + run_sums[cell].load(simd) * scale);
                }
            }
            let frequency = words.lengths[word];
            let word_step = steps.get_word_step(frequency);
            let decay = frequency / (frequency + word_step * n_tokens);
            for cell in 0..stride {
                let old = word_row[cell].load(simd);
                let new = (old + run_sums[cell].load(simd) * (word_step / document_step)) * decay;
                changes[cell].store(changes[cell].load(simd) + (new - old));
                word_row[cell].store(new);
                run_sums[cell].store(zero);
            }
        }
        self.refresh_totals(changes, inverses);
    }

    /// Moves `changes` into the totals and recomputes `inverses`, which is zero in the padding.
    #[inline(always)]
    fn refresh_totals(&mut self, changes: &mut [FloatCell], inverses: &mut [FloatCell]) {
        let Parameters { alpha, beta, n_words, .. } = self.parameters;
        let beta_sum = beta * *n_words as f32;
        for (cell, totals) in self.totals.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
            let changes = std::mem::take(&mut changes[cell]).0;
            for lane in 0..WIDTH {
                totals[lane] += f64::from(changes[lane]);
                let inverse = 1.0 / ((totals[lane] as f32).max(0.0) + beta_sum);
                inverses[cell].0[lane] = if alpha[cell].0[lane] > 0.0 { inverse } else { 0.0 };
            }
        }
    }

    /// Draws each token's topic from `g`, without changing any row.
    pub fn draw_topics(mut self, mut rng: ScalarRng) -> (SortedTokens, Vec<u16>) {
        let Parameters { alpha, beta, instruction_set, .. } = self.parameters;
        let [mut changes, mut inverses, mut factors] =
            std::array::from_fn(|_| vec![FloatCell::default(); alpha.len()]);
        self.refresh_totals(&mut changes, &mut inverses);
        let mut cumulative_sums = vec![Row::default(); alpha.len()];
        let n_tokens = self.block.entries.iter().map(|entry| entry.count as usize).sum();
        let (mut tokens, mut topics) = (SortedTokens::default(), Vec::with_capacity(n_tokens));
        tokens.documents.reserve_exact(n_tokens);
        let mut keyword_priors = self.parameters.keyword_priors[self.column].as_slice();
        dispatch!(instruction_set.0, simd => {
            for (word, range) in self.block.iter_runs() {
                let row = (self.words.counts.row(word), seek_counts(&mut keyword_priors, word));
                compute_factors(simd, row, &inverses, (*beta, 0.0), &mut factors);
                tokens.word_ends.resize(word + 1, topics.len());
                for entry in &self.block.entries[range] {
                    let row = self.documents.counts.row(entry.document as usize);
                    let cells = row.iter().zip(alpha).zip(&factors).zip(&mut cumulative_sums);
                    let mut sum = f32x16::splat(simd, 0.0);
                    for (((counts, alpha), factor), cumulative) in cells {
                        sum += (counts.load(simd) + alpha.load(simd)) * factor.load(simd);
                        sum.store_array(cumulative);
                    }
                    for _ in 0..entry.count {
                        tokens.documents.push(entry.document);
                        topics.push(draw_topic(&cumulative_sums, &mut rng) as u16);
                    }
                }
                tokens.word_ends[word] = topics.len();
            }
        });
        (tokens, topics)
    }
}

/// Sets `factors` to a word's probability in each topic, from its row and its keyword priors.
#[inline(always)]
fn compute_factors<S: Simd>(
    simd: S,
    (row, priors): (&[FloatCell], &[SparseCount]),
    inverses: &[FloatCell],
    (beta, smoothing): (f32, f32),
    factors: &mut [FloatCell],
) {
    for ((factor, counts), inverse) in factors.iter_mut().zip(row).zip(inverses) {
        factor.store((counts.load(simd) + beta) * inverse.load(simd) + smoothing);
    }
    for prior in priors {
        let (cell, lane) = (usize::from(prior.topic) / WIDTH, usize::from(prior.topic) % WIDTH);
        factors[cell].0[lane] += prior.count as f32 * inverses[cell].0[lane];
    }
}

/// Returns the sum of `count * ln(normalizer)`, given each entry's `step * count / normalizer`.
#[inline(never)]
fn sum_log_normalizers(entries: &[DocumentEntry], coefficients: &[(f32, f32)], step: f32) -> f64 {
    let compute_term = |(entry, (scale, _)): (&DocumentEntry, &(f32, f32))| {
        let count = entry.count as f32;
        f64::from(count * libm::logf(count * step / scale))
    };
    entries.iter().zip(coefficients).map(compute_term).sum()
}
