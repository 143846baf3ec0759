//! The feature weight table. A lookup reads one cache line and is branch-free.

use borsh::BorshDeserialize;

use crate::key::Key;
use crate::upos::{TAG_COUNT, Upos};

/// Scores are relative to the last tag's, which leaves 16 lanes: one SIMD register.
pub const LANES: usize = TAG_COUNT - 1;
/// The features per bucket. On overflow, training drops the least important.
pub const BUCKET_CAPACITY: usize = 3;

pub const MAX_BUCKETS: usize = 1 << 16;

/// The quantized value of a weight of 1.0 in log odds.
pub const WEIGHT_SCALE: i16 = 24;

pub type Row = [i8; LANES];

/// A sum of rows. A token has fewer than 256 features, so it cannot overflow.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(32))]
pub struct Scores([i16; LANES]);

impl Scores {
    #[inline]
    fn add<T: Copy + Into<i16>>(&mut self, row: &[T; LANES]) {
        for (score, &weight) in self.0.iter_mut().zip(row) {
            *score += weight.into();
        }
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        self.add(&other.0);
    }

    /// Whether one tag other than the last exceeds all other scores by more than `margin`.
    #[inline]
    pub fn has_margin(&self, margin: i16) -> bool {
        let threshold = self.0.into_iter().fold(0, i16::max) - margin;
        threshold > 0
            && self.0.map(|score| i16::from(score >= threshold)).into_iter().sum::<i16>() == 1
    }

    #[inline]
    pub fn argmax(&self) -> Upos {
        // Packing the lane into the low bits makes the argmax one branch-free maximum.
        let ranked = (0..).zip(self.0).map(|(lane, score)| i32::from(score) << 4 | (15 - lane));
        match ranked.max().map(usize::try_from) {
            Some(Ok(best)) => Upos::ALL[15 - (best & 15)],
            _ => Upos::X,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, BorshDeserialize)]
#[repr(align(64))]
struct Bucket {
    keys: [Key; BUCKET_CAPACITY],
    rows: [Row; BUCKET_CAPACITY],
}

#[derive(Debug, Default, BorshDeserialize)]
pub struct Weights(Vec<Bucket>);

#[inline]
pub fn get_bucket_index(feature: Key, bucket_count: usize) -> usize {
    ((u64::from(feature) * bucket_count as u64) >> Key::BITS) as usize
}

impl Weights {
    /// Builds the table. Features beyond a bucket's capacity are dropped.
    pub fn new(bucket_count: usize, features: impl Iterator<Item = (Key, Row)>) -> Self {
        let (mut table, mut occupancy) =
            (vec![Bucket::default(); bucket_count], vec![0; bucket_count]);
        for (feature, row) in features {
            let index = get_bucket_index(feature, bucket_count);
            if occupancy[index] == BUCKET_CAPACITY {
                continue;
            }
            table[index].keys[occupancy[index]] = feature;
            table[index].rows[occupancy[index]] = row;
            occupancy[index] += 1;
        }
        Self(table)
    }

    pub fn bucket_count(&self) -> usize {
        self.0.len()
    }

    /// Yields the features that have a non-zero weight.
    pub fn features(&self) -> impl Iterator<Item = (Key, Row)> {
        let slots = self.0.iter().flat_map(|bucket| bucket.keys.into_iter().zip(bucket.rows));
        slots.filter(|(_, row)| *row != [0; LANES])
    }

    /// Loads the buckets of `features` in a short loop, so that all their cache misses overlap.
    #[inline]
    pub fn preload(&self, features: impl IntoIterator<Item = Key>) {
        let buckets = (features.into_iter())
            .filter_map(|feature| self.0.get(get_bucket_index(feature, self.0.len())));
        std::hint::black_box(buckets.fold(0, |sum, bucket| sum ^ bucket.keys[0]));
    }

    #[inline]
    pub fn accumulate(&self, scores: &mut Scores, feature: Key) {
        if let Some(bucket) = self.0.get(get_bucket_index(feature, self.0.len())) {
            let mut matched_row = &[0; LANES];
            for (key, row) in bucket.keys.iter().zip(&bucket.rows).rev() {
                matched_row = std::hint::select_unpredictable(*key == feature, row, matched_row);
            }
            scores.add(matched_row);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::{Scores, Upos};

    #[test]
    fn argmax_and_margin_match_sorted_scores() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..5000 {
            let top = rng.i16(-5..60);
            let scores = Scores(std::array::from_fn(|_| rng.i16(-60..top)));
            let mut ranked: Vec<_> = scores.0.into_iter().chain([0]).zip(Upos::ALL).collect();
            ranked.sort_by_key(|&(score, _)| Reverse(score));
            let [(first, best), (second, _), ..] = ranked[..] else { unreachable!() };
            assert_eq!(scores.argmax(), best);
            assert_eq!(scores.has_margin(8), first - second > 8 && best != Upos::X);
        }
    }
}
