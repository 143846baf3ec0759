//! The choice of kernel for each type of document count table.

use super::{DocumentCounts, ResampleTask, dense, sparse, wide};
use crate::counts::{Cell, Count, DenseCell, SparseCell};
use crate::simd::WIDTH;

/// A document count table that has a resampling kernel.
pub trait Resample: Cell {
    /// Resamples the topic of every token in `task.block`.
    fn resample(documents: DocumentCounts<'_, Self>, task: ResampleTask<'_>);
}

impl Resample for DenseCell<u16> {
    fn resample(documents: DocumentCounts<'_, Self>, task: ResampleTask<'_>) {
        const CELL_COUNTS: &[usize] = u16::CELL_COUNTS;
        let n_cells = Self::cells_per_document(task.totals.0.len() * WIDTH);
        macro_rules! select_kernel {
            ($($index:literal)*) => {{
                const { assert!([$($index),*].len() == CELL_COUNTS.len()) };
                match CELL_COUNTS.binary_search(&n_cells) {
                    $(Ok($index) => dense::resample::<u16, { CELL_COUNTS[$index] }>(documents, task),)*
                    _ => wide::resample(documents, task),
                }
            }};
        }
        select_kernel!(0 1 2 3 4 5 6);
    }
}

impl Resample for DenseCell<u32> {
    fn resample(documents: DocumentCounts<'_, Self>, task: ResampleTask<'_>) {
        wide::resample(documents, task);
    }
}

impl Resample for SparseCell {
    fn resample(documents: DocumentCounts<'_, Self>, task: ResampleTask<'_>) {
        sparse::resample(documents, task);
    }
}
