//! Sparse document-topic counts, updated sixteen entries at a time without a search.

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};

use super::Cell;
use crate::simd::{Row, WIDTH};

const COUNT_BITS: u32 = 18;

/// Entries are `topic << COUNT_BITS | count`, in descending order and zero-padded, so that draws do
/// not depend on the update history.
#[derive(Debug, Clone, Default)]
pub struct SparseCell(Vec<Row<u32>>);

impl SparseCell {
    pub const MAX_COUNT: u32 = (1 << COUNT_BITS) - 1;

    #[inline(always)]
    pub fn rows(&self) -> &[Row<u32>] {
        &self.0
    }

    #[inline(always)]
    pub fn topic(entry: u32) -> u16 {
        (entry >> COUNT_BITS) as u16
    }

    #[inline(always)]
    pub fn counts<S: Simd>(entries: u32x16<S>) -> f32x16<S> {
        (entries & Self::MAX_COUNT).cast_signed().to_float()
    }

    #[inline(always)]
    pub fn increment<S: Simd>(&mut self, simd: S, topic: usize) {
        if self.0.last().is_none_or(|last| last[WIDTH - 1] != 0) {
            self.0.reserve_exact(1);
            self.0.push([0; WIDTH]);
        }
        let mut unit_entry = (topic as u32) << COUNT_BITS | 1;
        let (first, mut before) = (unit_entry, u32x16::splat(simd, u32::MAX));
        for row in &mut self.0 {
            let entries = u32x16::load_array_ref(simd, row);
            let is_match = (entries - first).simd_lt(Self::MAX_COUNT);
            // Inserting zero is a no-op.
            unit_entry = if is_match.any_true() { 0 } else { unit_entry };
            let inserted = entries.max(before.slide::<15>(entries).min(unit_entry));
            is_match.select(entries + 1, inserted).store_array(row);
            before = entries;
        }
    }

    /// Decrements a topic's count. Returns its index and the remaining count.
    #[inline(always)]
    pub fn decrement<S: Simd>(&mut self, simd: S, topic: usize) -> (usize, u32) {
        let unit_entry = (topic as u32) << COUNT_BITS | 1;
        // Entries up to the value `removed` shift left by one.
        let (mut removed, mut index) = (0, 0);
        for row in 0..self.0.len() {
            let entries = u32x16::load_array_ref(simd, &self.0[row]);
            let after = u32x16::load_array_ref(simd, self.0.get(row + 1).unwrap_or(&[0; WIDTH]));
            removed = if entries.simd_eq(unit_entry).any_true() { unit_entry } else { removed };
            index +=
                entries.simd_gt(unit_entry | Self::MAX_COUNT).to_bitmask().count_ones() as usize;
            let decremented =
                (entries - unit_entry).simd_lt(Self::MAX_COUNT).select(entries - 1, entries);
            entries
                .simd_le(removed)
                .select(entries.slide::<1>(after), decremented)
                .store_array(&mut self.0[row]);
        }
        let remaining = (self.0.as_flattened()[index] & Self::MAX_COUNT) * u32::from(removed == 0);
        if let [.., [.., 0], _] = self.0[..] {
            self.0.pop();
        }
        (index, remaining)
    }
}

impl Cell for SparseCell {
    /// Each open word has a dense row of probabilities; more lanes would overflow the cache.
    const N_LANES: usize = 8;

    fn cells_per_document(_: usize) -> usize {
        1
    }

    fn add(document: &mut [Self], topic: usize) {
        dispatch!(Level::new(), simd => document[0].increment(simd, topic));
    }

    fn for_each_count(document: &[Self], mut visit: impl FnMut(usize, u32)) {
        for &entry in document[0].0.as_flattened().iter().rev().filter(|&&entry| entry != 0) {
            visit(Self::topic(entry).into(), entry & Self::MAX_COUNT);
        }
    }
}
