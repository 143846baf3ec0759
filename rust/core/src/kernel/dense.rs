//! The kernel for small topic counts: evaluates every topic, sixteen at a time.
//!
//! The row count `R` is a constant, so that loops unroll and most bounds checks are eliminated.

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};

use super::draw::{Position, compute_position, find_row};
use super::steps::{Kernel, Slot, run_steps};
use super::totals::Totals;
use super::{DocumentCounts, ResampleTask};
use crate::counts::{Count, DenseCell, Entry, SparseRow, to_floats};
use crate::partition::MAX_LANES;
use crate::random::ScalarRng;
use crate::simd::{Row, WIDTH, iter_set_bits, prefetch};

pub fn resample<C: Count, const R: usize>(
    documents: DocumentCounts<'_, DenseCell<C>>,
    task: ResampleTask<'_>,
) {
    let totals = Totals::new(&task);
    let mut tables = Tables::<R> {
        counts: [[[0; WIDTH]; R]; MAX_LANES],
        weights: [[[0.0; WIDTH]; R]; MAX_LANES],
        cumulative_sums: [[[0.0; WIDTH]; R]; MAX_LANES],
        inverses: totals.inverses().padded(),
    };
    let (alpha, beta, n_lanes) = (task.priors.alpha.padded(), task.priors.beta, task.block.n_lanes);
    dispatch!(task.instruction_set.0, simd => {
        let mut kernel = DenseKernel { documents, tables: &mut tables, alpha, beta, n_lanes };
        run_steps(simd, &mut kernel, totals, task);
    });
}

#[repr(C, align(64))]
struct Tables<const R: usize> {
    /// The counts of each lane's word.
    counts: [[Row<u32>; R]; MAX_LANES],
    /// The probability of each lane's word in each topic.
    weights: [[Row<f32>; R]; MAX_LANES],
    cumulative_sums: [[Row<f32>; R]; MAX_LANES],
    inverses: [Row<f32>; R],
}

struct DenseKernel<'a, C, const R: usize> {
    documents: DocumentCounts<'a, DenseCell<C>>,
    tables: &'a mut Tables<R>,
    alpha: [Row<f32>; R],
    beta: f32,
    n_lanes: usize,
}

impl<C, const R: usize> DenseKernel<'_, C, R> {
    #[inline(always)]
    fn get_count(&self, lane: usize, topic: usize) -> u32 {
        self.tables.counts[lane].as_flattened()[topic]
    }

    #[inline(always)]
    fn set_count(&mut self, lane: usize, topic: usize, count: u32) {
        let Tables { counts, weights, inverses, .. } = self.tables;
        counts[lane].as_flattened_mut()[topic] = count;
        weights[lane].as_flattened_mut()[topic] =
            (count.cast_signed() as f32 + self.beta) * inverses.as_flattened()[topic];
    }
}

impl<S: Simd, C: Count, const R: usize> Kernel<S> for DenseKernel<'_, C, R> {
    #[inline(always)]
    fn open_word(&mut self, simd: S, lane: usize, word: &SparseRow) {
        for (weights, inverses) in self.tables.weights[lane].iter_mut().zip(&self.tables.inverses) {
            (f32x16::load_array_ref(simd, inverses) * self.beta).store_array(weights);
        }
        for entry in word {
            self.set_count(lane, entry.topic.into(), entry.count);
        }
    }

    #[inline(always)]
    fn close_word(&mut self, simd: S, lane: usize, word: &mut SparseRow) {
        word.clear();
        // One mask per 64 topics, because each loop over a mask costs a branch misprediction.
        for (group, rows) in self.tables.counts[lane].chunks_mut(64 / WIDTH).enumerate() {
            let mut nonzero = 0;
            for (index, counts) in rows.iter().enumerate() {
                let mask = u32x16::load_array_ref(simd, counts).simd_gt(0).to_bitmask();
                nonzero |= mask << (index * WIDTH);
            }
            for bit in iter_set_bits(nonzero) {
                let count = std::mem::take(&mut rows.as_flattened_mut()[bit]);
                word.push(Entry { topic: (group * 64 + bit) as u16, count });
            }
        }
    }

    #[inline(always)]
    fn update_count(&mut self, _: S, Slot { lane, document }: Slot, topic: usize, delta: i8) {
        self.set_count(lane, topic, self.get_count(lane, topic).wrapping_add_signed(delta.into()));
        if let DocumentCounts::Mutable(cells) = &mut self.documents {
            DenseCell::flatten_mut(cells)[document * R * WIDTH + topic].add_delta(delta);
        }
    }

    #[inline(always)]
    fn set_inverse_total(&mut self, topic: usize, inverse: f32) {
        self.tables.inverses.as_flattened_mut()[topic] = inverse;
        (0..self.n_lanes).for_each(|lane| self.set_count(lane, topic, self.get_count(lane, topic)));
    }

    #[inline(always)]
    fn prefetch(&self, [_, document]: [usize; 2]) {
        let row = self.documents.cells().as_ptr().wrapping_add(document * R);
        prefetch(row, size_of::<[DenseCell<C>; R]>().div_ceil(64));
    }

    #[inline(always)]
    fn compute_weights(&mut self, simd: S, Slot { lane, document }: Slot) -> (f32x16<S>, f32) {
        let load = |row: &Row<f32>| f32x16::load_array_ref(simd, row);
        let document = &self.documents.cells().as_chunks::<R>().0[document];
        let mut sum = f32x16::splat(simd, -0.0);
        for (row, cell) in document.iter().enumerate() {
            let in_document = to_floats(simd, &cell.0) + load(&self.alpha[row]);
            sum += in_document * load(&self.tables.weights[lane][row]);
            sum.store_array(&mut self.tables.cumulative_sums[lane][row]);
        }
        (sum, 0.0)
    }

    #[inline(always)]
    fn locate_topic(&self, slot: Slot, topic: usize, fraction: f32) -> Position {
        let sums = self.tables.cumulative_sums[slot.lane].as_flattened();
        compute_position(topic, |index| sums[index], fraction)
    }

    #[inline(always)]
    fn select_topic(&mut self, _: S, slot: Slot, position: Position, _: &mut ScalarRng) -> usize {
        let column = position.column % WIDTH;
        find_row(&self.tables.cumulative_sums[slot.lane], |sums| sums[column], position.sum) * WIDTH
            + column
    }
}
