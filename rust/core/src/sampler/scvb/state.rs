//! Checkpointing between two passes of SCVB0.

use borsh::{BorshDeserialize, BorshSerialize};

use super::Scvb;
use crate::counts::ExpectedCounts;
use crate::sampler::merge::count_topics_after;
use crate::simd::WIDTH;

/// One group's state. The Borsh encoding is part of the checkpoint format.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct ScvbCheckpoint {
    totals: Vec<f64>,
    /// The rows of each document partition, then of each vocabulary partition in the group's bundle.
    tables: Vec<ExpectedCounts>,
}

impl Scvb {
    pub fn save(&self, group: usize) -> ScvbCheckpoint {
        let size = self.grid.layout.partitions_per_group;
        let documents = self.partitions[group * size..][..size].iter().map(|part| &part.rows);
        let tables = documents.chain(&self.bundles[group]).map(|rows| rows.counts.clone());
        ScvbCheckpoint { totals: self.totals.clone(), tables: tables.collect() }
    }

    /// Restores a group's state after `pass`, or returns `None` on a mismatch.
    pub fn restore(&mut self, group: usize, pass: usize, saved: ScvbCheckpoint) -> Option<()> {
        let size = self.grid.layout.partitions_per_group;
        let n_topics = count_topics_after(&self.config, pass);
        let is_valid = saved.tables.len() == 2 * size
            && saved.totals.len() == n_topics.next_multiple_of(WIDTH)
            && saved.totals.iter().all(|total| total.abs() <= u32::MAX.into());
        is_valid.then(|| self.totals = saved.totals)?;
        let documents =
            self.partitions[group * size..][..size].iter_mut().map(|part| &mut part.rows);
        documents.chain(&mut self.bundles[group]).zip(saved.tables).try_for_each(|(rows, table)| {
            table.is_valid(&rows.lengths, n_topics).then(|| rows.counts = table)
        })
    }
}
