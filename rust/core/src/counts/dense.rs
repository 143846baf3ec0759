//! Dense document-topic counts, with 16 or 32 bits per count.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::Cell;
use crate::simd::{WIDTH, iter_set_bits};

/// The integer type of a dense count.
pub trait Count: Copy + Default + Send + Sync + Into<u32> {
    /// The cell counts per document for which the dense kernel is compiled. Rows are padded to one.
    const CELL_COUNTS: &[usize];

    fn add_delta(&mut self, delta: i8);
}

macro_rules! impl_count {
    ($width:ty: $($rows:literal)*) => {
        impl Count for $width {
            const CELL_COUNTS: &[usize] = &[$($rows),*];

            #[inline(always)]
            fn add_delta(&mut self, delta: i8) {
                *self = self.wrapping_add_signed(delta.into());
            }
        }
    };
}
impl_count!(u16: 1 2 4 7 10 13 19);
// Used only if a document has more than 65,535 topic words.
impl_count!(u32:);

/// Sixteen consecutive topics' counts in one document.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct DenseCell<C>(pub [C; WIDTH]);

/// Views of cells as flat slices of counts.
#[allow(unsafe_code)]
impl<C> DenseCell<C> {
    const COUNTS: usize = {
        assert!(size_of::<Self>() == WIDTH * size_of::<C>());
        WIDTH
    };

    #[inline(always)]
    pub fn flatten(cells: &[Self]) -> &[C] {
        // SAFETY: a cell is its counts, with no padding, as `COUNTS` asserts.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len() * Self::COUNTS) }
    }

    #[inline(always)]
    pub fn flatten_mut(cells: &mut [Self]) -> &mut [C] {
        let len = cells.len() * Self::COUNTS;
        // SAFETY: as in `flatten`.
        unsafe { std::slice::from_raw_parts_mut(cells.as_mut_ptr().cast(), len) }
    }
}

#[inline(always)]
pub fn to_floats<S: Simd, C: Count>(simd: S, counts: &[C; WIDTH]) -> f32x16<S> {
    i32x16::from_fn(simd, |lane| counts[lane].into().cast_signed()).to_float()
}

impl<C: Count> Cell for DenseCell<C> {
    const N_LANES: usize = WIDTH;

    fn cells_per_document(n_topics: usize) -> usize {
        let min = n_topics.div_ceil(WIDTH);
        C::CELL_COUNTS.iter().copied().find(|&rows| rows >= min).unwrap_or(min)
    }

    fn add(document: &mut [Self], topic: usize) {
        document[topic / WIDTH].0[topic % WIDTH].add_delta(1);
    }

    fn for_each_count(document: &[Self], mut visit: impl FnMut(usize, u32)) {
        for (row, cell) in document.iter().enumerate() {
            let used = |lane: usize| u16::from(cell.0[lane].into() != 0) << lane;
            for lane in iter_set_bits((0..WIDTH).fold(0, |mask, lane| mask | used(lane)).into()) {
                visit(row * WIDTH + lane, cell.0[lane].into());
            }
        }
    }
}
