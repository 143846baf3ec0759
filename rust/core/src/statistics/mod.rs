//! Corpus statistics for validation.

mod cooccurrence;

pub use cooccurrence::{Cooccurrences, count_cooccurrences};
