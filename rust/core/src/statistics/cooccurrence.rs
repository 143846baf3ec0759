//! Sliding-window co-occurrence counts for groups of words.
//!
//! Windows are not enumerated. Each token covers the range of windows in which it is the first
//! occurrence of its word, so two words' count is the total overlap of their tokens' ranges.

use std::collections::VecDeque;
use std::ops::Range;

use cptm_job::Job;
use rayon::prelude::*;

use crate::counts::Documents;
use crate::error::Error;

/// Window counts for consecutive blocks of documents.
#[derive(Debug, PartialEq, Eq)]
pub struct Cooccurrences {
    /// The number of windows per block. A document shorter than the window size is one window.
    pub windows: Vec<u32>,
    /// Blocks × groups × width × width, where width is the size of the largest group. The diagonal
    /// counts the windows that contain the word.
    pub pairs: Vec<u32>,
}

/// Counts the pairs within each of the `groups`, whose words must be distinct.
pub fn count_cooccurrences(
    texts: &Documents<'_>,
    groups: &Documents<'_>,
    window: usize,
    n_blocks: usize,
    job: &Job,
) -> Result<Cooccurrences, Error> {
    let width = groups.lengths().max().unwrap_or(0);
    if window == 0 || width == 0 || n_blocks == 0 || groups.n_words() != texts.n_words() {
        return Err(Error::Input(format!(
            "window ({window}), n_blocks ({n_blocks}) and the largest group size ({width}) must be positive, and the vocabulary sizes of groups ({}) and texts ({}) equal.",
            groups.n_words(),
            texts.n_words()
        )));
    }
    let mut memberships = vec![Vec::new(); texts.n_words()];
    for group in 0..groups.n_documents() {
        for (index, &word) in groups.get(group).iter().enumerate() {
            memberships[word as usize].push((group, index));
        }
    }
    let counter = Counter { texts, memberships, n_groups: groups.n_documents(), width, window };
    let block_size = counter.n_groups * width * width;
    let mut pairs = vec![0; n_blocks * block_size];
    let windows = pairs
        .par_chunks_mut(block_size)
        .zip(texts.split(n_blocks))
        .map(|(pairs, documents)| counter.count_block(documents, pairs, job))
        .collect::<Result<_, _>>()?;
    Ok(Cooccurrences { windows, pairs })
}

struct Counter<'a> {
    texts: &'a Documents<'a>,
    /// For each word, its (group, index within the group) pairs.
    memberships: Vec<Vec<(usize, usize)>>,
    n_groups: usize,
    width: usize,
    window: usize,
}

impl Counter<'_> {
    /// Fills one block's `pairs` and returns its window count. The limits of [`Documents`] ensure
    /// that every count fits a `u32`.
    fn count_block(
        &self,
        documents: Range<usize>,
        pairs: &mut [u32],
        job: &Job,
    ) -> Result<u32, Error> {
        // Window indices continue across documents, so no state is reset between documents.
        let mut first_window = 0;
        let mut covered_until = vec![0; self.memberships.len()];
        let mut recent = vec![VecDeque::<(usize, Range<usize>)>::new(); self.n_groups];
        for document in documents {
            let words = self.texts.get(document);
            let n_windows = words.len().saturating_sub(self.window) + 1;
            for (position, &word) in words.iter().enumerate() {
                let earliest = first_window + (position + 1).saturating_sub(self.window);
                let end = first_window + (position + 1).min(n_windows);
                let start = earliest.max(covered_until[word as usize]);
                if start >= end {
                    continue;
                }
                covered_until[word as usize] = end;
                for &(group, index) in &self.memberships[word as usize] {
                    let table = &mut pairs[group * self.width * self.width..];
                    let ranges = &mut recent[group];
                    while ranges.front().is_some_and(|(_, range)| range.end <= earliest) {
                        ranges.pop_front();
                    }
                    for (other, range) in
                        ranges.iter().rev().take_while(|(_, range)| range.end > start)
                    {
                        let shared = (range.end - range.start.max(start)) as u32;
                        table[index * self.width + other] += shared;
                        table[other * self.width + index] += shared;
                    }
                    table[index * self.width + index] += (end - start) as u32;
                    ranges.push_back((index, start..end));
                }
            }
            first_window += n_windows;
            job.check()?;
        }
        job.advance(1)?;
        Ok(first_window as u32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn count_cooccurrences_matches_window_enumeration(
            texts in vec(vec(0..6u32, 0..25), 0..8),
            window in prop_oneof![1..12usize, Just(usize::MAX)],
            n_blocks in 1..4usize,
        ) {
            let groups: [&[u32]; 2] = [&[3, 0, 1], &[1, 4]];
            let (mut n_windows, mut expected) = (0, vec![0; 2 * 9]);
            for text in &texts {
                for start in 0..=text.len().saturating_sub(window) {
                    let contents = &text[start..][..window.min(text.len())];
                    n_windows += 1;
                    for (cell, count) in expected.iter_mut().enumerate() {
                        let contains_word = |index| groups[cell / 9].get(index).is_some_and(|w| contents.contains(w));
                        *count += u32::from(contains_word(cell / 3 % 3) && contains_word(cell % 3));
                    }
                }
            }

            let (words, group_words, mut offsets) = (texts.concat(), groups.concat(), vec![0]);
            for text in &texts {
                offsets.push(offsets[offsets.len() - 1] + text.len() as u64);
            }
            let texts = Documents::new(&words, &offsets, 6).unwrap();
            let groups = Documents::new(&group_words, &[0, 3, 5], 6).unwrap();
            let actual = count_cooccurrences(&texts, &groups, window, n_blocks, &Job::default()).unwrap();
            let totals: Vec<u32> = (0..18).map(|cell| actual.pairs[cell..].iter().step_by(18).sum()).collect();
            prop_assert_eq!(actual.windows.iter().sum::<u32>(), n_windows);
            prop_assert_eq!(totals, expected);
        }
    }
}
