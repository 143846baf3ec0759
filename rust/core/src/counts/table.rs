//! The sparse matrix format of fitted counts.

use borsh::{BorshDeserialize, BorshSerialize};

use super::expected::{ExpectedCounts, prune_row};

/// A compressed sparse row matrix with one column per topic.
#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct TopicTable {
    /// Row identifiers: a document index, a word index, or `perspective << 32 | word`.
    pub keys: Vec<u64>,
    pub offsets: Vec<u64>,
    pub topics: Vec<u16>,
    pub counts: Vec<f32>,
}

impl TopicTable {
    fn get_entry_range(&self, row: usize) -> std::ops::Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f32)> {
        self.get_entry_range(row).map(|entry| (self.topics[entry].into(), self.counts[entry]))
    }

    /// Converts dense rows, dropping counts below `threshold` as [`prune_row`] does.
    pub(crate) fn from_expected(keys: Vec<u64>, rows: &ExpectedCounts, threshold: f32) -> Self {
        let mut table = Self { keys, offsets: vec![0], ..Self::default() };
        for row in rows.rows() {
            prune_row(row, threshold, |topic, count| {
                table.topics.push(topic as u16);
                table.counts.push(count);
            });
            table.offsets.push(table.topics.len() as u64);
        }
        table
    }

    /// Whether the table is well formed, with the rows `keys` and topics below `n_topics`.
    pub(crate) fn is_valid(&self, keys: &[u64], n_topics: usize) -> bool {
        let Self { offsets, topics, counts, .. } = self;
        self.keys == keys
            && offsets.len() == keys.len() + 1
            && offsets.is_sorted()
            && [offsets[keys.len()] as usize, counts.len()] == [topics.len(); 2]
            && topics.iter().all(|&topic| usize::from(topic) < n_topics)
            && counts.iter().all(|count| (0.0..=f32::MAX).contains(count))
    }

    /// Concatenates the rows of `tables`, sorted by key.
    pub(crate) fn join(tables: &[Self]) -> Self {
        let mut rows: Vec<_> = (tables.iter())
            .flat_map(|table| {
                table.keys.iter().enumerate().map(move |(row, &key)| (key, table, row))
            })
            .collect();
        rows.sort_by_key(|row| row.0);
        let size = tables.iter().map(|table| table.topics.len()).sum();
        let mut joined = Self {
            keys: rows.iter().map(|row| row.0).collect(),
            offsets: vec![0],
            topics: Vec::with_capacity(size),
            counts: Vec::with_capacity(size),
        };
        for (_, table, row) in rows {
            joined.topics.extend(&table.topics[table.get_entry_range(row)]);
            joined.counts.extend(&table.counts[table.get_entry_range(row)]);
            joined.offsets.push(joined.topics.len() as u64);
        }
        joined
    }
}
