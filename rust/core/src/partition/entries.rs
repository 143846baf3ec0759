//! The non-zero counts of one document partition, in the order in which SCVB0 visits them.

use std::ops::Range;

use super::Grid;
use crate::counts::CountMatrix;

/// A run ends once it has this fraction of its word's tokens, so that every word's row is updated
/// several times per pass even if the grid has few partitions.
const MIN_RUNS_PER_WORD: u32 = 8;

/// A non-zero count. Its word is that of its [`Run`].
#[derive(Debug, Clone, Copy, Default)]
pub struct DocumentEntry {
    /// Relative to the partition's first document.
    pub document: u32,
    pub count: u32,
}

/// Consecutive entries of one word, which share one update of the word's row.
#[derive(Debug, Clone, Copy)]
pub struct Run {
    /// The word's index in its vocabulary partition.
    pub word: u32,
    /// The end offset of the run's entries. They start where the previous run ends.
    pub end: u32,
}

/// The entries of one block, sorted by word and then by document.
#[derive(Debug, Default)]
pub struct EntryBlock {
    pub entries: Vec<DocumentEntry>,
    pub runs: Vec<Run>,
}

impl EntryBlock {
    /// Builds the blocks of the partition `documents`, one per vocabulary partition.
    pub fn build_row(counts: &CountMatrix<'_>, documents: Range<usize>, grid: &Grid) -> Vec<Self> {
        // A counting sort. A cursor is a word's entry count at first, then its next offset.
        let mut cursors = vec![0_u32; counts.n_words()];
        for (word, _) in documents.clone().flat_map(|document| counts.entries(document)) {
            cursors[word as usize] += 1;
        }
        let allocate = |words: &Vec<u32>| {
            let reserve =
                |start, &word: &u32| start + std::mem::replace(&mut cursors[word as usize], start);
            vec![DocumentEntry::default(); words.iter().fold(0, reserve) as usize]
        };
        let mut blocks: Vec<_> = grid.vocabulary.parts.iter().map(allocate).collect();
        for (local_index, document) in (0..).zip(documents) {
            for (word, count) in counts.entries(document) {
                let (cursor, part) =
                    (&mut cursors[word as usize], grid.vocabulary.locations[word as usize].0);
                blocks[part][*cursor as usize] = DocumentEntry { document: local_index, count };
                *cursor += 1;
            }
        }
        let split_runs = |(mut entries, words): (Vec<DocumentEntry>, &Vec<u32>)| {
            let (mut runs, mut start, mut n_kept) = (Vec::new(), 0, 0);
            for (index, &word) in (0..).zip(words) {
                let end = cursors[word as usize] as usize;
                let max_tokens = grid.frequencies[word as usize].div_ceil(MIN_RUNS_PER_WORD);
                let mut n_tokens = 0;
                for offset in std::mem::replace(&mut start, end)..end {
                    let (entry, is_last) = (entries[offset], offset + 1 == end);
                    // Duplicate entries are summed: the kernel needs distinct documents in a run.
                    if !is_last && entries[offset + 1].document == entry.document {
                        entries[offset + 1].count += entry.count;
                        continue;
                    }
                    entries[n_kept] = entry;
                    (n_kept, n_tokens) = (n_kept + 1, n_tokens + entry.count);
                    if n_tokens >= max_tokens || is_last {
                        runs.push(Run { word: index, end: n_kept as u32 });
                        n_tokens = 0;
                    }
                }
            }
            entries.truncate(n_kept);
            runs.shrink_to_fit();
            Self { entries, runs }
        };
        blocks.into_iter().zip(&grid.vocabulary.parts).map(split_runs).collect()
    }

    /// Iterates over each run's word and the range of its entries.
    #[inline(always)]
    pub fn iter_runs(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let mut start = 0;
        self.runs.iter().map(move |run| {
            let end = run.end as usize;
            (run.word as usize, std::mem::replace(&mut start, end)..end)
        })
    }
}
