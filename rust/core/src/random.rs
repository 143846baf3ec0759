//! Hierarchical seeds: each task has its own random stream, so results do not depend on scheduling.

use fearless_simd::{f32x16, prelude::*, u32x16};
use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::{Rng, SeedableRng};

use crate::simd::Row;

#[derive(Debug, Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    /// Derives the seed of the subtask `index`.
    pub fn derive(self, index: usize) -> Self {
        let scramble = |value| Self(value).create_rng().next_u64();
        Self(scramble(scramble(self.0).wrapping_add(index as u64)))
    }

    pub fn create_rng(self) -> ScalarRng {
        ScalarRng(Pcg64Mcg::seed_from_u64(self.0))
    }
}

pub struct ScalarRng(Pcg64Mcg);

/// A uniform number is 24 random bits times this. Its product with a positive float is always less
/// than that float.
const UNIFORM_STEP: f32 = 1.0 / (1 << 24) as f32;

impl ScalarRng {
    #[inline(always)]
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn next_below(&mut self, bound: usize) -> usize {
        ((u128::from(self.next_u64()) * bound as u128) >> 64) as usize
    }

    #[inline(always)]
    pub fn next_uniform(&mut self) -> f32 {
        (self.next_u64() >> 40) as f32 * UNIFORM_STEP
    }
}

/// Sixteen parallel xoshiro128+ generators (Blackman and Vigna). Only their upper bits are used.
#[repr(align(64))]
pub struct VectorRng([Row<u32>; 4]);

impl VectorRng {
    pub fn new(seeds: &mut ScalarRng) -> Self {
        Self([(); 4].map(|()| std::array::from_fn(|_| seeds.next_u64() as u32)))
    }

    #[inline(always)]
    pub fn next_uniforms<S: Simd>(&mut self, simd: S) -> f32x16<S> {
        let [a, b, c, d] = &self.0;
        let (a, b) = (u32x16::load_array_ref(simd, a), u32x16::load_array_ref(simd, b));
        let (c, d) = (u32x16::load_array_ref(simd, c), u32x16::load_array_ref(simd, d));
        let (ac, bd) = (a ^ c, b ^ d);
        self.0 = [
            (a ^ bd).to_array(),
            (b ^ ac).to_array(),
            (ac ^ (b << 9)).to_array(),
            (bd << 11 | bd >> 21).to_array(),
        ];
        ((a + d) >> 8).cast_signed().to_float::<f32x16<S>>() * UNIFORM_STEP
    }
}
