//! The kernel for sparse document rows: evaluates only the word's and the document's non-zero
//! topics.
//!
//! The CDF has rows for `alpha` times the word's counts, then for the document's counts times the
//! word's probabilities. The residual weight is `alpha` times `beta`, which is equal for all
//! tokens.

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};

use super::draw::{Position, compute_position, draw_topic, find_row};
use super::steps::{Kernel, Slot, run_steps};
use super::totals::Totals;
use super::word::{Factors, SparseWord};
use super::{DocumentCounts, ResampleTask};
use crate::counts::{SparseCell, SparseRow};
use crate::random::ScalarRng;
use crate::simd::{ByTopic, Row, WIDTH, gather, prefetch};

pub fn resample(documents: DocumentCounts<'_, SparseCell>, task: ResampleTask<'_>) {
    let totals = Totals::new(&task);
    let factors =
        Factors { alpha: &task.priors.alpha, inverses: totals.inverses(), beta: task.priors.beta };
    let n_topics = factors.alpha.0.len() * WIDTH;
    let lane = Lane {
        word: SparseWord::new(&factors),
        probabilities: ByTopic::from_fn(n_topics, |topic| factors.beta * factors.inverses[topic]),
        cumulative_sums: Vec::new(),
        topics: Vec::new(),
        n_rows: 0,
        old_topic: 0,
        in_document: (0, 0),
    };
    let prior_term = |topic| f64::from(factors.alpha[topic]) * f64::from(factors.inverses[topic]);
    let prior_mass = (0..n_topics).map(prior_term).sum();
    dispatch!(task.instruction_set.0, simd => {
        let mut kernel = SparseKernel {
            documents,
            lanes: vec![lane; task.block.n_lanes],
            prior_mass,
            prior_sums: Vec::new(),
            factors,
        };
        run_steps(simd, &mut kernel, totals, task);
    });
}

#[derive(Clone)]
struct Lane {
    word: SparseWord,
    /// The word's probability in each topic.
    probabilities: ByTopic<f32>,
    /// The first `n_rows` rows of this and of `topics` belong to the current token.
    cumulative_sums: Vec<Row<f32>>,
    topics: Vec<Row<u16>>,
    n_rows: usize,
    /// The current token's old topic, which is not yet decremented in the document's row.
    old_topic: usize,
    /// That topic's index and remaining count in the document's row.
    in_document: (usize, u32),
}

impl Lane {
    #[inline(always)]
    fn add_delta(&mut self, topic: usize, factors: &Factors<'_>, delta: i8) {
        let inverse = factors.inverses[topic];
        self.probabilities[topic] =
            self.word.add_delta(topic, inverse, delta) + factors.beta * inverse;
    }
}

struct SparseKernel<'a> {
    documents: DocumentCounts<'a, SparseCell>,
    lanes: Vec<Lane>,
    factors: Factors<'a>,
    /// The sum over topics of `alpha[k] / (n[k] + V * beta)`.
    prior_mass: f64,
    /// The cumulative sums of those terms; empty when invalidated.
    prior_sums: Vec<Row<f32>>,
}

impl<S: Simd> Kernel<S> for SparseKernel<'_> {
    #[inline(always)]
    fn open_word(&mut self, _: S, lane: usize, word: &SparseRow) {
        let (lane, Factors { inverses, beta, .. }) = (&mut self.lanes[lane], &self.factors);
        lane.word.open(word, &self.factors);
        for entry in word {
            let inverse = inverses[entry.topic.into()];
            lane.probabilities[entry.topic.into()] =
                entry.count.cast_signed() as f32 * inverse + beta * inverse;
        }
    }

    #[inline(always)]
    fn close_word(&mut self, _: S, lane: usize, word: &mut SparseRow) {
        let (lane, Factors { inverses, beta, .. }) = (&mut self.lanes[lane], &self.factors);
        lane.word.close(word);
        for entry in word {
            lane.probabilities[entry.topic.into()] = beta * inverses[entry.topic.into()];
        }
    }

    #[inline(always)]
    fn update_count(&mut self, simd: S, Slot { lane, document }: Slot, topic: usize, delta: i8) {
        if delta > 0 {
            self.lanes[lane].word.insert_topic(topic, &self.factors);
        }
        self.lanes[lane].add_delta(topic, &self.factors, delta);
        if delta < 0 {
            self.lanes[lane].old_topic = topic;
        } else if let DocumentCounts::Mutable(cells) = &mut self.documents {
            cells[document].increment(simd, topic);
        }
    }

    #[inline(always)]
    fn set_inverse_total(&mut self, topic: usize, inverse: f32) {
        let before = std::mem::replace(&mut self.factors.inverses[topic], inverse);
        self.prior_mass +=
            f64::from(self.factors.alpha[topic]) * (f64::from(inverse) - f64::from(before));
        self.prior_sums.clear();
        for lane in &mut self.lanes {
            lane.add_delta(topic, &self.factors, 0);
        }
    }

    #[inline(always)]
    fn prefetch(&self, [next, after]: [usize; 2]) {
        let cells = self.documents.cells();
        prefetch(&raw const cells[after], 1);
        prefetch(cells[next].rows().as_ptr(), 4);
    }

    #[inline(always)]
    fn compute_weights(&mut self, simd: S, Slot { lane, document }: Slot) -> (f32x16<S>, f32) {
        let load = |row: &Row<f32>| f32x16::load_array_ref(simd, row);
        let lane = &mut self.lanes[lane];
        // Decremented next to the other loop over the row, so that its length is mispredicted only
        // once.
        if let DocumentCounts::Mutable(cells) = &mut self.documents {
            lane.in_document = cells[document].decrement(simd, lane.old_topic);
        }
        let entries = self.documents.cells()[document].rows();
        let chunks = &lane.word.chunks;
        lane.n_rows = chunks.len() + entries.len();
        if lane.cumulative_sums.len() < lane.n_rows {
            lane.cumulative_sums.resize(lane.n_rows, Row::default());
            lane.topics.resize(lane.n_rows, Row::default());
        }
        let mut rows = lane.cumulative_sums.iter_mut().zip(&mut lane.topics);
        let mut sum = f32x16::splat(simd, 0.0);
        for (chunk, (cumulative, topics)) in chunks.iter().zip(&mut rows) {
            sum += load(&chunk.alpha) * load(&chunk.weights);
            (*cumulative, *topics) = (sum.to_array(), chunk.topics);
        }
        for (entries, (cumulative, topics)) in entries.iter().zip(rows) {
            let counts = SparseCell::counts(u32x16::load_array_ref(simd, entries));
            *topics = entries.map(SparseCell::topic);
            sum += counts * load(&gather(lane.probabilities.0.as_flattened(), topics));
            *cumulative = sum.to_array();
        }
        (sum, self.prior_mass.max(0.0) as f32 * self.factors.beta)
    }

    #[inline(always)]
    fn locate_topic(&self, slot: Slot, topic: usize, fraction: f32) -> Position {
        let (lane, Factors { alpha, beta, .. }) = (&self.lanes[slot.lane], &self.factors);
        // The topic's weight has three terms: in the document's rows, the word's rows and the
        // residual.
        let ((word_index, in_word), (index, count)) = (lane.word.find(topic), lane.in_document);
        let first = count.cast_signed() as f32 * (in_word + beta);
        let second = alpha[topic] * in_word;
        let fraction = fraction * (first + second + alpha[topic] * beta);
        if fraction >= first + second {
            return Position::RESIDUAL;
        }
        let intervals =
            [(lane.word.chunks.len() * WIDTH + index, 0.0, first), (word_index, first, second)];
        let (index, start, width) = intervals[usize::from(fraction >= first)];
        let fraction = (fraction - start) / width;
        compute_position(index, |entry| lane.cumulative_sums.as_flattened()[entry], fraction)
    }

    #[inline(always)]
    fn select_topic(
        &mut self,
        simd: S,
        slot: Slot,
        position: Position,
        rng: &mut ScalarRng,
    ) -> usize {
        let (Position { column, sum: target }, lane) = (position, &self.lanes[slot.lane]);
        if column < WIDTH {
            let row = find_row(&lane.cumulative_sums[..lane.n_rows], |sums| sums[column], target);
            return lane.topics[row][column].into();
        }
        if self.prior_sums.is_empty() {
            let mut sum = f32x16::splat(simd, 0.0);
            for (alpha, inverses) in self.factors.alpha.0.iter().zip(&self.factors.inverses.0) {
                sum += f32x16::load_array_ref(simd, alpha) * f32x16::load_array_ref(simd, inverses);
                self.prior_sums.push(sum.to_array());
            }
        }
        draw_topic(&self.prior_sums, rng)
    }
}
