//! Drawing a topic by a shifted inverse-CDF step (Neal's shifted tower).
//!
//! A token's weights are stored in rows of sixteen, with cumulative sums down each column. The
//! concatenated columns form the CDF. A uniform position within the old topic's interval is shifted
//! by a random fraction of the total weight, modulo that total, which leaves the conditional
//! distribution invariant. A uniform shift is a plain Gibbs draw; excluding small shifts reduces
//! self-transitions. Every search target is below the last cumulative sum, so a topic of weight
//! zero is never drawn.

use fearless_simd::prelude::*;

use super::transpose::transpose;
use crate::random::{ScalarRng, VectorRng};
use crate::simd::{Row, WIDTH};

const BELOW_ONE: f32 = 1.0 - f32::EPSILON;

/// A position in the CDF: a column, and a cumulative sum within it. Column [`WIDTH`] denotes the
/// residual weight.
#[derive(Clone, Copy)]
pub struct Position {
    pub column: usize,
    pub sum: f32,
}

impl Position {
    pub const RESIDUAL: Self = Self { column: WIDTH, sum: 0.0 };
}

/// The column sums and CDF position of each token in a step.
#[derive(Default)]
#[repr(C, align(64))]
pub struct CumulativeWeights {
    pub column_sums: [Row<f32>; WIDTH],
    /// Weight outside the CDF. Transitions into and out of it are plain Gibbs draws.
    pub residual: Row<f32>,
    columns: Row<u32>,
    sums: Row<f32>,
}

impl CumulativeWeights {
    #[inline(always)]
    pub fn get_position(&self, token: usize) -> Position {
        Position { column: self.columns[token] as usize, sum: self.sums[token] }
    }

    #[inline(always)]
    pub fn set_position(&mut self, token: usize, position: Position) {
        (self.columns[token], self.sums[token]) = (position.column as u32, position.sum);
    }

    /// Shifts the first `width` positions by a uniform fraction in `min_shift..1 - min_shift`.
    ///
    /// Not inlined, so that it is compiled once per instruction set instead of once per kernel.
    #[inline(never)]
    pub fn shift<S: Simd>(&mut self, simd: S, width: usize, min_shift: f32, rng: &mut VectorRng) {
        simd.vectorize(
            #[inline(always)]
            || shift(simd, self, width, min_shift, rng),
        );
    }
}

#[inline(always)]
fn shift<S: Simd>(
    simd: S,
    cumulative_weights: &mut CumulativeWeights,
    width: usize,
    min_shift: f32,
    rng: &mut VectorRng,
) {
    let (shift_uniforms, residual_uniforms) =
        (rng.next_uniforms(simd).to_array(), rng.next_uniforms(simd).to_array());
    let zero = S::f32s::splat(simd, 0.0);
    // One native register of tokens at a time; all sixteen would spill.
    for first in (0..WIDTH).step_by(S::f32s::LEN).take_while(|&first| first < width) {
        let tokens = first..first + S::f32s::LEN;
        let load = |row: &Row<f32>| S::f32s::from_slice(simd, &row[first..][..S::f32s::LEN]);
        let sums = transpose(simd, &cumulative_weights.column_sums[tokens.clone()]);

        let old = S::u32s::from_slice(simd, &cumulative_weights.columns[tokens.clone()]);
        let (mut starts, mut total, mut old_start) = (sums, zero, zero);
        for column in 0..WIDTH {
            old_start = old.simd_eq(column as u32).select(total, old_start);
            starts[column] = total;
            total += sums[column];
        }
        let min_shift = old.simd_eq(WIDTH as u32).select(zero, zero + min_shift);
        let shift_fraction = min_shift + (-min_shift - min_shift + 1.0) * load(&shift_uniforms);
        let shifted = old_start + load(&cumulative_weights.sums) + total * shift_fraction;
        let target = shifted.simd_ge(total).select(shifted - total, shifted).min(total * BELOW_ONE);

        let (mut chosen, mut start, mut sum) = (S::u32s::splat(simd, 0), zero, sums[0]);
        for column in 1..WIDTH {
            let reached = starts[column].simd_le(target);
            chosen -= reached.to_vector().cast_unsigned();
            start = reached.select(starts[column], start);
            sum = reached.select(sums[column], sum);
        }
        let is_in_cdf = ((total + load(&cumulative_weights.residual)) * load(&residual_uniforms))
            .simd_lt(total);
        let columns = is_in_cdf.select(chosen, S::u32s::splat(simd, WIDTH as u32));
        columns.store_slice(&mut cumulative_weights.columns[tokens.clone()]);
        (target - start).min(sum * BELOW_ONE).store_slice(&mut cumulative_weights.sums[tokens]);
    }
}

/// Returns the position at `fraction` of the interval of the weight at `index`.
#[inline(always)]
pub fn compute_position(
    index: usize,
    cumulative_sum: impl Fn(usize) -> f32,
    fraction: f32,
) -> Position {
    // Masked, because a branch on whether this is the first row would be mispredicted.
    let mask = 0_u32.wrapping_sub((index >= WIDTH).into());
    let before = f32::from_bits(cumulative_sum(index.saturating_sub(WIDTH)).to_bits() & mask);
    Position { column: index % WIDTH, sum: before + (cumulative_sum(index) - before) * fraction }
}

/// Returns the first row whose cumulative sum exceeds `target`.
#[inline(always)]
pub fn find_row<T>(rows: &[T], cumulative_sum: impl Fn(&T) -> f32, target: f32) -> usize {
    // Non-negative floats are ordered like their bit patterns, so the search uses integer
    // comparisons.
    let is_below_target = |row: &T| cumulative_sum(row).to_bits() <= target.to_bits();
    let earlier = &rows[..rows.len() - 1];
    if earlier.len() < 8 {
        earlier.iter().filter(|row| is_below_target(row)).count()
    } else {
        earlier.partition_point(is_below_target)
    }
}

/// Draws one token's topic by plain inverse-CDF sampling.
#[inline(always)]
pub fn draw_topic(cumulative_sums: &[Row<f32>], rng: &mut ScalarRng) -> usize {
    let sums = &cumulative_sums[cumulative_sums.len() - 1];
    let mut prefixes = *sums;
    for column in 1..WIDTH {
        prefixes[column] += prefixes[column - 1];
    }
    let target = prefixes[WIDTH - 1] * rng.next_uniform();
    let column = prefixes[..WIDTH - 1].iter().filter(|&&prefix| prefix <= target).count();
    find_row(cumulative_sums, |sums| sums[column], sums[column] * rng.next_uniform()) * WIDTH
        + column
}
