//! Corpora and topic count tables.

mod average;
mod dense;
mod documents;
mod expected;
mod sparse;
mod sparse_count;
mod table;
mod words;

pub use average::Average;
pub use dense::{Count, DenseCell, to_floats};
pub use documents::{
    CountMatrix, Documents, MAX_DOCUMENTS, MAX_TOKENS, MAX_TOPICS, compute_balanced_boundaries,
};
pub use expected::{ExpectedCounts, FloatCell, round_counts, round_row};
pub use sparse::SparseCell;
pub use sparse_count::{SparseCount, seek_counts};
pub use table::TopicTable;
pub use words::{Entry, SparseRow, Totals};

/// The element type of a document-topic count table. A document has one or more cells.
pub trait Cell: Clone + Default + Send + Sync {
    /// The number of tokens that its kernel resamples per step.
    const N_LANES: usize;

    fn cells_per_document(n_topics: usize) -> usize;
    fn add(document: &mut [Self], topic: usize);
    fn for_each_count(document: &[Self], visit: impl FnMut(usize, u32));
}
