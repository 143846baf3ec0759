//! An open word stored as a list of its non-zero topics, for large topic counts.

use crate::counts::{Count, Entry, SparseRow};
use crate::simd::{ByTopic, Row, WIDTH};

/// Sixteen list entries. Unused entries have weight zero.
#[derive(Clone, Default)]
#[repr(C, align(64))]
pub struct Chunk {
    /// Each count divided by its topic's smoothed total.
    pub weights: Row<f32>,
    pub alpha: Row<f32>,
    pub cumulative_sums: Row<f32>,
    counts: Row<u32>,
    pub topics: Row<u16>,
}

/// The per-topic factors of a word's weights.
pub struct Factors<'a> {
    pub alpha: &'a ByTopic<f32>,
    pub inverses: ByTopic<f32>,
    pub beta: f32,
}

#[derive(Clone)]
pub struct SparseWord {
    pub chunks: Vec<Chunk>,
    len: usize,
    /// Each topic's index in the list, or `ABSENT`.
    indices: Vec<u16>,
}

const ABSENT: u16 = u16::MAX;

impl SparseWord {
    pub fn new(factors: &Factors<'_>) -> Self {
        Self { chunks: Vec::new(), len: 0, indices: vec![ABSENT; factors.alpha.0.len() * WIDTH] }
    }

    #[inline(always)]
    pub fn open(&mut self, word: &SparseRow, factors: &Factors<'_>) {
        self.chunks.resize_with(word.len().div_ceil(WIDTH), Chunk::default);
        self.len = word.len();
        for (index, &entry) in word.iter().enumerate() {
            self.set_entry(index, entry, factors);
        }
    }

    #[inline(always)]
    fn set_entry(&mut self, index: usize, Entry { topic, count }: Entry, factors: &Factors<'_>) {
        let (chunk, column) = (&mut self.chunks[index / WIDTH], index % WIDTH);
        (chunk.topics[column], chunk.counts[column]) = (topic, count);
        chunk.alpha[column] = factors.alpha[topic.into()];
        chunk.weights[column] = count.cast_signed() as f32 * factors.inverses[topic.into()];
        self.indices[usize::from(topic)] = index as u16;
    }

    /// Returns the index and count of a topic that is in the list.
    #[inline(always)]
    pub fn find(&self, topic: usize) -> (usize, f32) {
        let index = usize::from(self.indices[topic]);
        (index, self.chunks[index / WIDTH].counts[index % WIDTH].cast_signed() as f32)
    }

    /// Appends `topic` with count zero if it is not in the list.
    #[inline(always)]
    pub fn insert_topic(&mut self, topic: usize, factors: &Factors<'_>) {
        if self.indices[topic] == ABSENT {
            self.len += 1;
            self.chunks.resize_with(self.len.div_ceil(WIDTH), Chunk::default);
            self.set_entry(self.len - 1, Entry { topic: topic as u16, count: 0 }, factors);
        }
    }

    /// Adds `delta` to a topic's count and returns its weight, or 0 if it is not in the list.
    #[inline(always)]
    pub fn add_delta(&mut self, topic: usize, inverse: f32, delta: i8) -> f32 {
        let index = usize::from(self.indices[topic]);
        let Some(chunk) = self.chunks.get_mut(index / WIDTH) else { return 0.0 };
        let count = &mut chunk.counts[index % WIDTH];
        count.add_delta(delta);
        chunk.weights[index % WIDTH] = count.cast_signed() as f32 * inverse;
        chunk.weights[index % WIDTH]
    }

    #[inline(always)]
    pub fn close(&mut self, word: &mut SparseRow) {
        let has_grown = self.len > word.len();
        word.resize(self.len, Entry { topic: 0, count: 0 });
        let mut n_nonzero = 0;
        for index in 0..self.len {
            let (chunk, column) = (&self.chunks[index / WIDTH], index % WIDTH);
            let (topic, count) = (chunk.topics[column], chunk.counts[column]);
            self.indices[usize::from(topic)] = ABSENT;
            word[n_nonzero] = Entry { topic, count };
            n_nonzero += usize::from(count > 0);
        }
        word.truncate(n_nonzero);
        if has_grown {
            // Insertion sort, because only the appended entries are out of order.
            for next in 1..n_nonzero {
                let (entry, mut index) = (word[next], next);
                while index > 0 && word[index - 1].topic > entry.topic {
                    word[index] = word[index - 1];
                    index -= 1;
                }
                word[index] = entry;
            }
        }
        self.chunks.clear();
    }
}
