//! Sparse running means of count tables over sampler states.

use borsh::{BorshDeserialize, BorshSerialize};
use cptm_job::{Cancelled, Job};

use crate::counts::{SparseRow, TopicTable};
use crate::simd::{ByTopic, iter_set_bits};

/// Dense accumulator for one row of an [`Average`].
pub struct RowAccumulator<'a> {
    weights: &'a [f32],
    sums: Vec<f32>,
    nonzero: Vec<u64>,
}

impl RowAccumulator<'_> {
    #[inline]
    pub fn add(&mut self, topic: usize, count: u32) {
        self.add_expected(topic, count as f32);
    }

    #[inline]
    pub fn add_expected(&mut self, topic: usize, count: f32) {
        self.add_weighted(topic, count * self.weights[topic]);
    }

    pub fn add_row(&mut self, row: &SparseRow) {
        for entry in row {
            self.add(entry.topic.into(), entry.count);
        }
    }

    #[inline]
    fn add_weighted(&mut self, topic: usize, value: f32) {
        self.sums[topic] += value;
        self.nonzero[topic / 64] |= 1 << (topic % 64);
    }
}

/// The running mean of a count table.
///
/// Each state's counts are weighted by the inverse of their topic's smoothed total, so that
/// smoothing and normalizing the mean counts gives exactly the mean of the states' probabilities.
#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct Average {
    sum: TopicTable,
    weight_sums: Vec<f32>,
    /// Weights are relative to the first state's, so that a single state keeps integer counts.
    first_totals: Option<Vec<f32>>,
}

impl Average {
    pub fn new(keys: impl Iterator<Item = u64>, n_topics: usize) -> Self {
        let keys: Vec<u64> = keys.collect();
        Self {
            sum: TopicTable { offsets: vec![0; keys.len() + 1], keys, ..TopicTable::default() },
            weight_sums: vec![0.0; n_topics],
            first_totals: None,
        }
    }

    /// Adds one state with `weight`; `read_row` adds the counts of the given row to the accumulator.
    ///
    /// `totals` is the topic totals and their prior. It is `None` if rows are normalized
    /// individually, as documents are.
    pub fn add(
        &mut self,
        weight: f32,
        totals: Option<(&ByTopic<u32>, f32)>,
        job: &Job,
        read_row: impl Fn(usize, &mut RowAccumulator<'_>),
    ) -> Result<(), Cancelled> {
        let n_topics = self.weight_sums.len();
        let smoothed = |topic| totals.map_or(1.0, |(totals, prior)| totals[topic] as f32 + prior);
        let first = self.first_totals.get_or_insert_with(|| (0..n_topics).map(smoothed).collect());
        let weights: Vec<f32> =
            (0..n_topics).map(|topic| weight * first[topic] / smoothed(topic)).collect();
        self.weight_sums.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum += weight);

        let mut accumulator = RowAccumulator {
            weights: &weights,
            sums: vec![0.0; n_topics],
            nonzero: vec![0; n_topics.div_ceil(64)],
        };
        let keys = std::mem::take(&mut self.sum.keys);
        let mut sum = TopicTable { keys, offsets: vec![0], ..TopicTable::default() };
        for row in 0..sum.keys.len() {
            job.check()?;
            self.sum.row(row).for_each(|(topic, value)| accumulator.add_weighted(topic, value));
            read_row(row, &mut accumulator);
            for (group, nonzero) in accumulator.nonzero.iter_mut().enumerate() {
                for topic in iter_set_bits(std::mem::take(nonzero)).map(|bit| group * 64 + bit) {
                    sum.topics.push(topic as u16);
                    sum.counts.push(std::mem::take(&mut accumulator.sums[topic]));
                }
            }
            sum.offsets.push(sum.topics.len() as u64);
        }
        self.sum = sum;
        Ok(())
    }

    /// Replaces `self` with `saved`. Returns `None` if `saved` is malformed or has another shape.
    pub fn restore(&mut self, saved: Self) -> Option<()> {
        let n_topics = self.weight_sums.len();
        let is_valid = saved.sum.is_valid(&self.sum.keys, n_topics)
            && saved.first_totals.iter().chain([&saved.weight_sums]).all(|v| v.len() == n_topics);
        is_valid.then(|| *self = saved)
    }

    pub fn finish(mut self) -> TopicTable {
        for (count, &topic) in self.sum.counts.iter_mut().zip(&self.sum.topics) {
            *count /= self.weight_sums[usize::from(topic)];
        }
        self.sum
    }
}
