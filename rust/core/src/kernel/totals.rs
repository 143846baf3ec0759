//! The topic totals within a block, and their cached inverses.
//!
//! An inverse is recomputed when its total has changed by its square root (its sampling noise) or
//! by 1/32, whichever is less. With one lane it is recomputed on every change, so draws are exact.

use super::ResampleTask;
use crate::simd::{ByTopic, WIDTH};

/// The count is `base + offset`. `inverse` is valid while `offset` is in `0..=span`.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Total {
    base: u32,
    offset: u32,
    span: u32,
    inverse: f32,
}

impl Total {
    #[inline(always)]
    fn new(count: u32, beta_sum: f32, allow_stale: bool) -> Self {
        let smoothed = count.cast_signed() as f32 + beta_sum;
        let tolerance = if allow_stale { smoothed.sqrt().min(smoothed / 32.0) } else { 0.0 };
        let offset = (tolerance as i32).cast_unsigned();
        Self { base: count.wrapping_sub(offset), offset, span: 2 * offset, inverse: 1.0 / smoothed }
    }
}

pub struct Totals {
    by_topic: Vec<Total>,
    beta_sum: f32,
    allow_stale: bool,
}

impl Totals {
    #[inline(always)]
    pub fn new(task: &ResampleTask<'_>) -> Self {
        let (beta_sum, allow_stale) = (task.priors.beta_sum, task.block.n_lanes > 1);
        let counts = task.totals.0.as_flattened().iter();
        let by_topic = counts.map(|&count| Total::new(count, beta_sum, allow_stale)).collect();
        Self { by_topic, beta_sum, allow_stale }
    }

    /// Returns the inverse of each smoothed total.
    pub fn inverses(&self) -> ByTopic<f32> {
        let row = |totals: &[Total; WIDTH]| totals.map(|total| total.inverse);
        ByTopic(self.by_topic.as_chunks().0.iter().map(row).collect())
    }

    /// Adds `delta` to a total. Returns the new inverse if it was recomputed.
    #[inline(always)]
    pub fn add_delta(&mut self, topic: usize, delta: i8) -> Option<f32> {
        let total = &mut self.by_topic[topic];
        total.offset = total.offset.wrapping_add_signed(delta.into());
        if total.offset <= total.span {
            return None;
        }
        std::hint::cold_path();
        *total = Total::new(total.base.wrapping_add(total.offset), self.beta_sum, self.allow_stale);
        Some(total.inverse)
    }

    #[inline(always)]
    pub fn store(self, totals: &mut ByTopic<u32>) {
        for (count, total) in totals.0.as_flattened_mut().iter_mut().zip(self.by_topic) {
            *count = total.base.wrapping_add(total.offset);
        }
    }
}
