//! SIMD helpers with sixteen logical lanes on every instruction set.
//!
//! The lane count and every summation order are fixed, and no operation is fused or approximate, so
//! all instruction sets give identical results.

use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Level, f32x16, prelude::*};

use crate::error::Error;

pub const WIDTH: usize = 16;

/// Sixteen consecutive topics' values.
pub type Row<T> = [T; WIDTH];

/// One value for each topic, padded with zeros to whole rows.
#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct ByTopic<T>(pub Vec<Row<T>>);

impl<T: Copy + Default> ByTopic<T> {
    pub fn zeros(n_topics: usize) -> Self {
        Self(vec![Row::default(); n_topics.div_ceil(WIDTH)])
    }

    pub fn from_fn(n_topics: usize, value: impl Fn(usize) -> T) -> Self {
        let mut values = Self::zeros(n_topics);
        (0..n_topics).for_each(|topic| values[topic] = value(topic));
        values
    }

    #[inline(always)]
    pub fn padded<const R: usize>(&self) -> [Row<T>; R] {
        std::array::from_fn(|row| self.0.get(row).copied().unwrap_or_default())
    }
}

impl<T> std::ops::Index<usize> for ByTopic<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, topic: usize) -> &T {
        &self.0.as_flattened()[topic]
    }
}

impl<T> std::ops::IndexMut<usize> for ByTopic<T> {
    #[inline(always)]
    fn index_mut(&mut self, topic: usize) -> &mut T {
        &mut self.0.as_flattened_mut()[topic]
    }
}

/// Sums the lanes in the same order on every instruction set.
#[inline(always)]
pub fn sum_lanes<S: Simd>(lanes: f32x16<S>) -> f32 {
    let (low, high) = lanes.split();
    let (low, high) = (low + high).split();
    let four = low + high;
    (four[0] + four[2]) + (four[1] + four[3])
}

/// The positions of a mask's set bits, lowest first.
#[inline(always)]
pub fn iter_set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

#[inline(always)]
pub fn gather<T: Copy>(table: &[T], indices: &Row<u16>) -> Row<T> {
    let mut row = [table[0]; WIDTH];
    for (value, &index) in row.iter_mut().zip(indices) {
        *value = table[usize::from(index)];
    }
    row
}

/// Prefetches `n_lines` cache lines from `start`.
#[inline(always)]
pub fn prefetch<T>(start: *const T, n_lines: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..n_lines {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let address = start.cast::<i8>().wrapping_add(line * 64);
        // SAFETY: a prefetch is a hint that never faults, and every x86-64 processor has it.
        #[allow(unsafe_code)]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(address);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, n_lines);
}

/// An instruction set that this processor supports. The default is the fastest.
#[derive(Debug, Clone, Copy)]
pub struct InstructionSet(pub(crate) Level);

impl InstructionSet {
    /// Returns the supported instruction sets and their names, fastest first.
    #[must_use]
    pub fn available() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Level::Avx512)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Level::Neon)),
            ("baseline", Some(Level::baseline())),
        ]
        .into_iter()
        .filter_map(|(name, level)| Some((name, Self(level?))))
        .collect()
    }
}

impl Default for InstructionSet {
    fn default() -> Self {
        Self(Level::new())
    }
}

impl FromStr for InstructionSet {
    type Err = Error;

    fn from_str(requested: &str) -> Result<Self, Error> {
        let (names, sets): (Vec<_>, Vec<_>) = Self::available().into_iter().unzip();
        let found = names.iter().position(|name| name.eq_ignore_ascii_case(requested));
        found.map(|index| sets[index]).ok_or_else(|| {
            let names = names.join(", ");
            Error::Setting(format!(
                "The instruction set must be one of {names} on this processor, not {requested:?}."
            ))
        })
    }
}
