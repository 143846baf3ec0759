//! Counts of words and two-word phrases in tagged text, and their comparison between groups.

mod counts;
pub mod evidence;
mod phrases;
#[cfg(test)]
mod tests;
mod text;

pub use counts::{TermCounts, count_terms};
pub use phrases::{FrequentPhrase, find_phrases};
pub use text::{NO_WORD, Phrase, Text, role};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An array's length or values contradict another array.
    #[error("`{0}` is inconsistent with the other arrays")]
    Inconsistent(&'static str),
    #[error(transparent)]
    Cancelled(#[from] cptm_job::Cancelled),
}
