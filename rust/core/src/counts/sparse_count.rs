//! Counts of single (word, topic) pairs, such as keyword priors.

use super::{Entry, SparseRow};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SparseCount {
    pub word: u32,
    pub topic: u16,
    pub count: u32,
}

impl SparseCount {
    /// Adds the count to its word's row.
    pub(crate) fn add_to(self, row: &mut SparseRow) {
        match row.binary_search_by_key(&self.topic, |entry| entry.topic) {
            Ok(index) => row[index].count += self.count,
            Err(index) => row.insert(index, Entry { topic: self.topic, count: self.count }),
        }
    }

    /// Inverts [`Self::add_to`].
    pub(crate) fn remove_from(self, row: &mut SparseRow) {
        for entry in row.iter_mut().filter(|entry| entry.topic == self.topic) {
            entry.count -= self.count;
        }
        row.retain(|entry| entry.count > 0);
    }
}

/// Returns the counts of `word`, and advances `counts`, which is sorted by word, to them.
#[inline(always)]
pub fn seek_counts<'a>(counts: &mut &'a [SparseCount], word: usize) -> &'a [SparseCount] {
    while let [first, rest @ ..] = counts
        && (first.word as usize) < word
    {
        *counts = rest;
    }
    &counts[..counts.iter().take_while(|count| count.word as usize == word).count()]
}
