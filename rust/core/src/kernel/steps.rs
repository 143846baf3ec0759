//! The resampling loop that all kernels share.
//!
//! A step decrements the counts of all its tokens, computes all weights, then draws all topics.
//! This overlaps their latencies and lets scalar stores complete before vector loads read them.

use fearless_simd::{f32x16, prelude::*};

use super::ResampleTask;
use super::draw::{CumulativeWeights, Position};
use super::totals::Totals;
use crate::counts::SparseRow;
use crate::partition::{MAX_LANES, iter_lanes};
use crate::random::{ScalarRng, VectorRng};
use crate::simd::prefetch;

/// The prefetch distance in the block's arrays, in tokens.
const PREFETCH_DISTANCE: usize = 256;

/// The lane and document of a token that is being resampled.
#[derive(Clone, Copy)]
pub struct Slot {
    pub lane: usize,
    pub document: usize,
}

/// Stores the counts of the open words and the documents, and computes topic weights from them.
pub trait Kernel<S: Simd> {
    fn open_word(&mut self, simd: S, lane: usize, word: &SparseRow);
    fn close_word(&mut self, simd: S, lane: usize, word: &mut SparseRow);
    /// Adds (`delta` 1) or removes (`delta` -1) a token's counts.
    fn update_count(&mut self, simd: S, slot: Slot, topic: usize, delta: i8);
    /// Sets a topic's inverse smoothed total.
    fn set_inverse_total(&mut self, topic: usize, inverse: f32);
    /// Prefetches the documents that are used one and two steps ahead.
    fn prefetch(&self, documents: [usize; 2]);
    /// Computes a token's cumulative weights. Returns the column sums and the residual weight.
    fn compute_weights(&mut self, simd: S, slot: Slot) -> (f32x16<S>, f32);
    /// Returns the position at `fraction` of `topic`'s weight. Requires computed weights and
    /// mutable document counts.
    fn locate_topic(&self, slot: Slot, topic: usize, fraction: f32) -> Position;
    /// Returns the topic at `position`, or draws one from the residual weights.
    fn select_topic(
        &mut self,
        simd: S,
        slot: Slot,
        position: Position,
        rng: &mut ScalarRng,
    ) -> usize;
}

#[inline(always)]
pub fn run_steps<S: Simd>(
    simd: S,
    kernel: &mut impl Kernel<S>,
    mut totals: Totals,
    task: ResampleTask<'_>,
) {
    let ResampleTask { block, words, priors, mut rng, .. } = task;
    let mut uniforms = VectorRng::new(&mut rng);
    let mut open_words: [Option<u32>; MAX_LANES] = [None; MAX_LANES];
    let mut cumulative_weights = CumulativeWeights::default();
    let (mut start, mut opened) = (0, 0);

    for step in &block.steps {
        for lane in iter_lanes(step.opening) {
            let word = block.words[opened];
            if let Some(previous) = open_words[lane].replace(word) {
                kernel.close_word(simd, lane, &mut words[previous as usize]);
            }
            kernel.open_word(simd, lane, &words[word as usize]);
            opened += 1;
            if let Some(&word) = block.words.get(opened + MAX_LANES) {
                prefetch(words[word as usize].as_ptr(), 3);
                prefetch(words.as_ptr().wrapping_add(word as usize + 2 * MAX_LANES), 1);
                prefetch(block.words.as_ptr().wrapping_add(opened + 4 * MAX_LANES), 1);
            }
        }
        let width = step.active.count_ones() as usize;
        let topics = &mut block.topics[start..][..width];
        let documents = block.documents.row(start);
        let [next, after_next] =
            [block.documents.row(start + width), block.documents.row(start + 2 * width)];
        block.documents.prefetch(start + PREFETCH_DISTANCE);
        prefetch(topics.as_ptr().wrapping_add(PREFETCH_DISTANCE), 1);
        start += width;

        let mut lanes = [0; MAX_LANES];
        for (token, lane) in (0..width).zip(iter_lanes(step.active)) {
            lanes[token] = lane as u8;
            let slot = Slot { lane, document: documents[token] as usize };
            update_count(simd, kernel, &mut totals, slot, topics[token].into(), -1);
        }
        let slot = |token: usize| Slot {
            lane: usize::from(lanes[token]) % MAX_LANES,
            document: documents[token] as usize,
        };

        for token in 0..width {
            kernel.prefetch([next[token] as usize, after_next[token] as usize]);
            let (sums, residual) = kernel.compute_weights(simd, slot(token));
            (cumulative_weights.column_sums[token], cumulative_weights.residual[token]) =
                (sums.to_array(), residual);
        }
        let fraction = uniforms.next_uniforms(simd).to_array();
        if priors.min_shift > 0.0 {
            for (token, &topic) in topics.iter().enumerate() {
                cumulative_weights.set_position(
                    token,
                    kernel.locate_topic(slot(token), topic.into(), fraction[token]),
                );
            }
        } else {
            (0..MAX_LANES)
                .for_each(|token| cumulative_weights.set_position(token, Position::RESIDUAL));
        }

        cumulative_weights.shift(simd, width, priors.min_shift, &mut uniforms);
        for (token, topic) in topics.iter_mut().enumerate() {
            *topic = kernel.select_topic(
                simd,
                slot(token),
                cumulative_weights.get_position(token),
                &mut rng,
            ) as u16;
        }
        for (token, &topic) in topics.iter().enumerate() {
            update_count(simd, kernel, &mut totals, slot(token), topic.into(), 1);
        }
    }
    for (lane, word) in open_words.into_iter().enumerate() {
        if let Some(word) = word {
            kernel.close_word(simd, lane, &mut words[word as usize]);
        }
    }
    totals.store(task.totals);
}

#[inline(always)]
fn update_count<S: Simd>(
    simd: S,
    kernel: &mut impl Kernel<S>,
    totals: &mut Totals,
    slot: Slot,
    topic: usize,
    delta: i8,
) {
    kernel.update_count(simd, slot, topic, delta);
    if let Some(inverse) = totals.add_delta(topic, delta) {
        kernel.set_inverse_total(topic, inverse);
    }
}
