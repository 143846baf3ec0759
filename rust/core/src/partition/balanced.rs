//! Load balancing of words over partitions.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A greedy partition of items into parts of about equal total frequency.
#[derive(Clone)]
pub struct BalancedPartition {
    /// Each part's items, by descending frequency.
    pub parts: Vec<Vec<u32>>,
    /// Each item's part, and its index within that part.
    pub locations: Vec<(usize, u32)>,
}

impl BalancedPartition {
    pub fn new(frequencies: &[u32], n_parts: usize) -> Self {
        let mut by_frequency: Vec<usize> = (0..frequencies.len()).collect();
        by_frequency.sort_by_key(|&word| Reverse(frequencies[word]));
        let mut smallest_parts: BinaryHeap<_> =
            (0..n_parts).map(|part| Reverse((0, part))).collect();
        let mut partition =
            Self { parts: vec![Vec::new(); n_parts], locations: vec![(0, 0); frequencies.len()] };
        for word in by_frequency {
            let mut top = smallest_parts.peek_mut().expect("there is at least one part");
            let Reverse((tokens, part)) = &mut *top;
            *tokens += frequencies[word];
            partition.locations[word] = (*part, partition.parts[*part].len() as u32);
            partition.parts[*part].push(word as u32);
        }
        partition
    }
}
