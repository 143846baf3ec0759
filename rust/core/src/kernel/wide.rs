//! The kernel for wide dense document rows: evaluates only the word's non-zero topics.
//!
//! The residual weight is the `beta` term, whose sum is cached per document. All topics are
//! evaluated only when a draw selects the residual.

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::draw::{Position, compute_position, draw_topic, find_row};
use super::steps::{Kernel, Slot, run_steps};
use super::totals::Totals;
use super::word::{Factors, SparseWord};
use super::{DocumentCounts, ResampleTask};
use crate::counts::{Count, DenseCell, SparseRow, to_floats};
use crate::random::ScalarRng;
use crate::simd::{Row, WIDTH, gather, prefetch};

/// A table up to this size stays in the cache without prefetching.
const CACHED_BYTES: usize = 1 << 19;

pub fn resample<C: Count>(documents: DocumentCounts<'_, DenseCell<C>>, task: ResampleTask<'_>) {
    let totals = Totals::new(&task);
    let factors =
        Factors { alpha: &task.priors.alpha, inverses: totals.inverses(), beta: task.priors.beta };
    dispatch!(task.instruction_set.0, simd => {
        let mut kernel = WideKernel {
            documents,
            words: vec![SparseWord::new(&factors); task.block.n_lanes],
            residual_sums: vec![f64::NAN; task.block.documents.bound()],
            cached_documents: Vec::new(),
            cumulative_sums: vec![Row::default(); factors.alpha.0.len()],
            factors,
        };
        run_steps(simd, &mut kernel, totals, task);
    });
}

struct WideKernel<'a, C> {
    documents: DocumentCounts<'a, DenseCell<C>>,
    words: Vec<SparseWord>,
    factors: Factors<'a>,
    /// The cached sum of [`Self::compute_residual_weights`] per document; NaN until first used.
    residual_sums: Vec<f64>,
    cached_documents: Vec<usize>,
    cumulative_sums: Vec<Row<f32>>,
}

impl<C: Count> WideKernel<'_, C> {
    /// Computes `(n[d,k] + alpha[k]) / (n[k] + V * beta)` for all topics and returns the column
    /// sums.
    #[inline(always)]
    fn compute_residual_weights<S: Simd>(&mut self, simd: S, document: usize) -> f32x16<S> {
        let Factors { alpha, inverses, .. } = &self.factors;
        let cells = &self.documents.cells()[document * alpha.0.len()..];
        let rows = cells.iter().zip(&alpha.0).zip(&inverses.0).zip(&mut self.cumulative_sums);
        let mut sum = f32x16::splat(simd, 0.0);
        for (((cell, alpha), inverses), cumulative) in rows {
            let in_document = to_floats(simd, &cell.0) + f32x16::load_array_ref(simd, alpha);
            sum += in_document * f32x16::load_array_ref(simd, inverses);
            sum.store_array(cumulative);
        }
        sum
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.cumulative_sums.len() * WIDTH
    }
}

impl<S: Simd, C: Count> Kernel<S> for WideKernel<'_, C> {
    #[inline(always)]
    fn open_word(&mut self, _: S, lane: usize, word: &SparseRow) {
        self.words[lane].open(word, &self.factors);
    }

    #[inline(always)]
    fn close_word(&mut self, _: S, lane: usize, word: &mut SparseRow) {
        self.words[lane].close(word);
    }

    #[inline(always)]
    fn update_count(&mut self, _: S, Slot { lane, document }: Slot, topic: usize, delta: i8) {
        let (inverse, stride) = (self.factors.inverses[topic], self.stride());
        self.words[lane].add_delta(topic, inverse, delta);
        if let DocumentCounts::Mutable(cells) = &mut self.documents {
            DenseCell::flatten_mut(cells)[document * stride + topic].add_delta(delta);
            self.residual_sums[document] += f64::from(delta) * f64::from(inverse);
        }
    }

    #[inline(always)]
    fn set_inverse_total(&mut self, topic: usize, inverse: f32) {
        let before = std::mem::replace(&mut self.factors.inverses[topic], inverse);
        for word in &mut self.words {
            word.add_delta(topic, inverse, 0);
        }
        let counts = DenseCell::flatten(self.documents.cells());
        for &document in &self.cached_documents {
            let count: u32 = counts[document * self.stride() + topic].into();
            self.residual_sums[document] += (f64::from(count)
                + f64::from(self.factors.alpha[topic]))
                * (f64::from(inverse) - f64::from(before));
        }
    }

    #[inline(always)]
    fn prefetch(&self, [document, _]: [usize; 2]) {
        let (cells, rows) = (self.documents.cells(), self.cumulative_sums.len());
        if size_of_val(cells) > CACHED_BYTES {
            let lines = rows * size_of::<DenseCell<C>>() / 64;
            prefetch(cells.as_ptr().wrapping_add(document * rows), lines);
        }
    }

    #[inline(always)]
    fn compute_weights(&mut self, simd: S, Slot { lane, document }: Slot) -> (f32x16<S>, f32) {
        if self.residual_sums[document].is_nan() {
            let sums = self.compute_residual_weights(simd, document).to_array();
            self.residual_sums[document] = sums.into_iter().map(f64::from).sum();
            self.cached_documents.push(document);
        }
        let stride = self.stride();
        let counts = &DenseCell::flatten(self.documents.cells())[document * stride..][..stride];
        let mut sum = f32x16::splat(simd, 0.0);
        for chunk in &mut self.words[lane].chunks {
            let in_document = to_floats(simd, &gather(counts, &chunk.topics))
                + f32x16::load_array_ref(simd, &chunk.alpha);
            sum += in_document * f32x16::load_array_ref(simd, &chunk.weights);
            sum.store_array(&mut chunk.cumulative_sums);
        }
        (sum, (self.residual_sums[document] as f32 * self.factors.beta).max(0.0))
    }

    #[inline(always)]
    fn locate_topic(&self, slot: Slot, topic: usize, fraction: f32) -> Position {
        let word = &self.words[slot.lane];
        let (index, count) = word.find(topic);
        let fraction = fraction * (count + self.factors.beta);
        if fraction >= count {
            return Position::RESIDUAL;
        }
        compute_position(
            index,
            |entry| word.chunks[entry / WIDTH].cumulative_sums[entry % WIDTH],
            fraction / count,
        )
    }

    #[inline(always)]
    fn select_topic(
        &mut self,
        simd: S,
        slot: Slot,
        position: Position,
        rng: &mut ScalarRng,
    ) -> usize {
        let Position { column, sum: target } = position;
        if column < WIDTH {
            let chunks = &self.words[slot.lane].chunks;
            let row = find_row(chunks, |chunk| chunk.cumulative_sums[column], target);
            return chunks[row].topics[column].into();
        }
        self.compute_residual_weights(simd, slot.document);
        let topic = draw_topic(&self.cumulative_sums, rng);
        self.words[slot.lane].insert_topic(topic, &self.factors);
        topic
    }
}
