//! Sparse word-topic counts, and the topic totals.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::simd::ByTopic;

/// A topic and its count. Packed into six bytes, because word rows are a large part of memory use.
#[derive(Debug, Clone, Copy, BorshDeserialize)]
#[repr(C, packed(2))]
pub struct Entry {
    pub topic: u16,
    pub count: u32,
}

impl BorshSerialize for Entry {
    fn serialize<W: std::io::Write>(&self, writer: &mut W) -> std::io::Result<()> {
        (self.topic, self.count).serialize(writer)
    }
}

/// One word's non-zero counts. Sorted by topic, so that draws do not depend on the update history.
pub type SparseRow = Vec<Entry>;

/// Topic totals, of which concurrent blocks update separate copies.
pub trait Totals: Clone + Send + Sync {
    /// Adds each copy's difference from `self`, in order.
    fn merge<'a>(&mut self, copies: impl Iterator<Item = &'a Self>)
    where
        Self: 'a;
}

impl Totals for ByTopic<u32> {
    fn merge<'a>(&mut self, copies: impl Iterator<Item = &'a Self>) {
        let before = self.0.as_flattened().to_vec();
        for copy in copies {
            let changes = copy.0.as_flattened().iter().zip(&before);
            for (total, (after, before)) in self.0.as_flattened_mut().iter_mut().zip(changes) {
                *total = total.wrapping_add(after.wrapping_sub(*before));
            }
        }
    }
}

impl Totals for Vec<f64> {
    fn merge<'a>(&mut self, copies: impl Iterator<Item = &'a Self>) {
        let before = self.clone();
        for copy in copies {
            for (total, (after, before)) in self.iter_mut().zip(copy.iter().zip(&before)) {
                *total += after - before;
            }
        }
    }
}
