//! Scans and counts of token arrays: lookups, multiword names and counts by row.
//!
//! A token is an entry: an index into a lexicon. Every function panics on an index that is out of
//! range, because the package validates its arrays when it reads them.

mod counts;
mod merged_rows;
mod names;
mod ragged;

pub use counts::{count_groups, count_indices, find_entries};
pub use merged_rows::{Assignments, RowAssignments, assign_to_rows, compute_row_topics};
pub use names::{NO_KEY, NameCandidate, NameMatch, Text, class, find_name_candidates, match_names};
pub use ragged::{Matrix, MatrixView, Ragged};
