//! Transposition from one row per token to one vector per column.

use fearless_simd::{f32x4, prelude::*};

use crate::simd::{Row, WIDTH};

/// Returns one vector per column. `rows` has one row per lane of a native register.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, rows: &[Row<f32>]) -> [S::f32s; WIDTH] {
    let mut columns = [S::f32s::splat(simd, 0.0); WIDTH];
    if S::f32s::LEN < WIDTH {
        for (quarter, four) in columns.as_chunks_mut().0.iter_mut().enumerate() {
            *four = transpose_four_columns(simd, rows, 4 * quarter);
        }
        return columns;
    }
    // If a row fits one register, four perfect shuffles need the fewest instructions.
    for (column, row) in columns.iter_mut().zip(rows) {
        *column = S::f32s::from_slice(simd, row);
    }
    for _ in 0..4 {
        let before = columns;
        for half in 0..WIDTH / 2 {
            (columns[2 * half], columns[2 * half + 1]) =
                before[half].interleave(before[half + WIDTH / 2]);
        }
    }
    columns
}

/// Transposes four columns. Only loads cross 128-bit blocks, because such shuffles are slow in
/// AVX2.
#[inline(always)]
fn transpose_four_columns<S: Simd>(simd: S, rows: &[Row<f32>], first: usize) -> [S::f32s; 4] {
    let (a, b) = (load_strided(simd, rows, 0, first), load_strided(simd, rows, 1, first));
    let (c, d) = (load_strided(simd, rows, 2, first), load_strided(simd, rows, 3, first));
    // Rotate the rows, select each diagonal, then undo the rotation.
    let (b, c, d) = (rotate_left::<S, 3>(b), rotate_left::<S, 2>(c), rotate_left::<S, 1>(d));
    let odd = S::u32s::from_fn(simd, |lane| lane as u32 & 1).simd_eq(1);
    let (a, b, c, d) = (odd.select(b, a), odd.select(c, b), odd.select(d, c), odd.select(a, d));
    let upper = S::u32s::from_fn(simd, |lane| lane as u32 & 2).simd_eq(2);
    let (a, b, c, d) =
        (upper.select(c, a), upper.select(d, b), upper.select(a, c), upper.select(b, d));
    [a, rotate_left::<S, 1>(d), rotate_left::<S, 2>(c), rotate_left::<S, 3>(b)]
}

/// Loads four columns of every fourth row into one register.
#[inline(always)]
fn load_strided<S: Simd>(simd: S, rows: &[Row<f32>], row: usize, column: usize) -> S::f32s {
    let blocks = S::u32s::from_fn(simd, |lane| lane as u32 / 4);
    let mut values = S::f32s::splat(simd, 0.0);
    for block in 0..S::f32s::LEN / 4 {
        let four = f32x4::from_slice(simd, &rows[4 * block + row][column..][..4]);
        values = blocks.simd_eq(block as u32).select(S::f32s::block_splat(four), values);
    }
    values
}

/// Rotates each block of four lanes to the left.
#[inline(always)]
fn rotate_left<S: Simd, const BY: usize>(values: S::f32s) -> S::f32s {
    values.slide_within_blocks::<BY>(values)
}
