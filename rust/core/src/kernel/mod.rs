//! Gibbs resampling of one block. A token of word `w` in document `d` takes topic `k` in proportion to
//!
//! ```text
//! (n[d,k] + alpha[k]) * (n[w,k] + beta) / (n[k] + V * beta)
//! ```
//!
//! [`steps`] is the loop that the three kernels share. They differ in which topics they evaluate,
//! and [`Resample`] selects one for a count table.
//!
//! Opinion words use the same kernels, with `alpha` zero, (perspective, word) pairs as words, and
//! read-only document counts.

mod dense;
mod draw;
pub mod scvb;
mod select;
mod sparse;
mod steps;
mod totals;
mod transpose;
mod wide;
mod word;

pub use select::Resample;

use crate::counts::SparseRow;
use crate::partition::Block;
use crate::random::ScalarRng;
use crate::simd::{ByTopic, InstructionSet};

pub struct Priors {
    pub alpha: ByTopic<f32>,
    pub beta: f32,
    /// `beta` times the size of the vocabulary.
    pub beta_sum: f32,
    /// The minimum [shift](draw), as a fraction of the total weight. Zero gives plain Gibbs draws.
    pub min_shift: f32,
}

/// The inputs for resampling one block, except the document counts.
pub struct ResampleTask<'a> {
    pub block: &'a mut Block,
    pub words: &'a mut [SparseRow],
    pub totals: &'a mut ByTopic<u32>,
    pub priors: &'a Priors,
    pub rng: ScalarRng,
    pub instruction_set: InstructionSet,
}

/// The documents' topic counts.
pub enum DocumentCounts<'a, C> {
    /// Updated with each draw.
    Mutable(&'a mut [C]),
    ReadOnly(&'a [C]),
}

impl<C> DocumentCounts<'_, C> {
    #[inline(always)]
    fn cells(&self) -> &[C] {
        match self {
            Self::Mutable(cells) => cells,
            Self::ReadOnly(cells) => cells,
        }
    }
}
