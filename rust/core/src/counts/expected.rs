//! Dense tables of expected (fractional) topic counts.

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::random::VectorRng;
use crate::simd::{Row, WIDTH, iter_set_bits};

/// Sixteen consecutive topics' values, aligned to a cache line.
#[derive(Debug, Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
#[repr(C, align(64))]
pub struct FloatCell(pub Row<f32>);

impl FloatCell {
    /// Returns `value(topic)` for each topic, zero-padded to whole cells.
    pub fn build_row(n_topics: usize, value: impl Fn(usize) -> f32) -> Vec<Self> {
        let mut cells = vec![Self::default(); n_topics.div_ceil(WIDTH)];
        (0..n_topics).for_each(|topic| *Self::get_mut(&mut cells, topic) = value(topic));
        cells
    }

    #[inline(always)]
    pub fn get_mut(row: &mut [Self], topic: usize) -> &mut f32 {
        &mut row[topic / WIDTH].0[topic % WIDTH]
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f32x16<S>) {
        values.store_array(&mut self.0);
    }
}

/// Documents or words × topics, with the topics zero-padded to whole cells.
#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct ExpectedCounts {
    pub cells: Vec<FloatCell>,
    /// The number of cells per row.
    pub stride: usize,
}

impl ExpectedCounts {
    pub fn zeros(n_rows: usize, n_topics: usize) -> Self {
        let stride = n_topics.div_ceil(WIDTH);
        Self { cells: vec![FloatCell::default(); n_rows * stride], stride }
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[FloatCell] {
        &self.cells[index * self.stride..][..self.stride]
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[FloatCell]> {
        self.cells.chunks_exact(self.stride)
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [FloatCell]> {
        self.cells.chunks_exact_mut(self.stride)
    }

    /// Adds the counts of each topic `k` to topic `new_indices[k]` of `n_topics`, in place.
    pub fn merge_topics(&mut self, new_indices: &[usize], n_topics: usize) {
        let (n_rows, stride) = (self.rows().len(), n_topics.div_ceil(WIDTH));
        let mut merged = vec![FloatCell::default(); stride];
        for row in 0..n_rows {
            for (cell, indices) in self.row(row).iter().zip(new_indices.chunks(WIDTH)) {
                for (count, index) in cell.0.iter().zip(indices) {
                    *FloatCell::get_mut(&mut merged, *index) += count;
                }
            }
            self.cells[row * stride..][..stride].copy_from_slice(&merged);
            merged.fill(FloatCell::default());
        }
        self.cells.truncate(n_rows * stride);
        self.stride = stride;
    }

    /// Whether the table has one row per length, plausible counts and zero padding.
    pub fn is_valid(&self, lengths: &[f32], n_topics: usize) -> bool {
        let is_valid_row = |(row, length): (&[FloatCell], &f32)| {
            let mut counts = row.iter().flat_map(|cell| cell.0);
            counts.by_ref().take(n_topics).all(|count| (0.0..=2.0 * length).contains(&count))
                && counts.all(|count| count == 0.0)
        };
        self.stride == n_topics.div_ceil(WIDTH)
            && self.cells.len() == lengths.len() * self.stride
            && self.rows().zip(lengths).all(is_valid_row)
    }
}

/// Visits the counts of at least `threshold`, rescaled so that they have the sum of the whole row.
///
/// The threshold is lowered to the row's mean if that is less, so a non-zero row keeps a count.
pub fn prune_row(row: &[FloatCell], threshold: f32, mut visit: impl FnMut(usize, f32)) {
    let sum_from = |threshold: f32| {
        let mut sums = [0.0; WIDTH];
        for cell in row {
            for (sum, &count) in sums.iter_mut().zip(&cell.0) {
                *sum += if count >= threshold { count } else { 0.0 };
            }
        }
        sums.iter().sum::<f32>()
    };
    let total = sum_from(0.0);
    let threshold = threshold.min(0.99 * total / (row.len() * WIDTH) as f32).max(f32::MIN_POSITIVE);
    let scale = total / sum_from(threshold);
    for (index, cell) in row.iter().enumerate() {
        let is_kept = |lane: usize| u16::from(cell.0[lane] >= threshold) << lane;
        let mask = (0..WIDTH).fold(0, |mask, lane| mask | is_kept(lane));
        for lane in iter_set_bits(mask.into()) {
            visit(index * WIDTH + lane, cell.0[lane % WIDTH] * scale);
        }
    }
}

/// Visits the non-zero results of rounding each count up or down at random, keeping its expectation.
#[expect(clippy::cast_sign_loss, reason = "counts are not negative")]
pub fn round_row(row: &[FloatCell], rng: &mut VectorRng, mut visit: impl FnMut(usize, u32)) {
    dispatch!(Level::new(), simd => {
        // One mask per 64 topics, because each loop over a mask costs a branch misprediction.
        for (group, cells) in row.chunks(64 / WIDTH).enumerate() {
            let (mut shifted, mut nonzero) = ([[0.0; WIDTH]; 64 / WIDTH], 0);
            for (index, cell) in cells.iter().enumerate() {
                let values = cell.load(simd) + rng.next_uniforms(simd);
                nonzero |= values.simd_ge(1.0).to_bitmask() << (index * WIDTH);
                values.store_array(&mut shifted[index]);
            }
            for bit in iter_set_bits(nonzero) {
                visit(group * 64 + bit, shifted.as_flattened()[bit] as u32);
            }
        }
    });
}

/// Rounds `counts` to integers by systematic sampling, and visits those that are not zero.
///
/// With `uniform` in `0..1` each count keeps its expected value, and an integer total is preserved.
#[expect(clippy::cast_sign_loss, reason = "counts are not negative")]
pub fn round_counts(
    counts: impl Iterator<Item = (usize, f32)>,
    uniform: f32,
    mut visit: impl FnMut(usize, u32),
) {
    // The margin keeps a rounding error in a total of 1 from leaving the row empty.
    let (mut cumulative, mut next) = (f64::from(uniform.clamp(1e-3, 1.0 - 1e-3)), 1.0);
    counts.for_each(|(topic, count)| {
        cumulative += f64::from(count);
        if cumulative >= next {
            let rounded = (cumulative - next) as u32 + 1;
            next += f64::from(rounded);
            visit(topic, rounded);
        }
    });
}
