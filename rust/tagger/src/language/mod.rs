//! Language identification.

mod coverage;
mod identifier;

pub use identifier::{Identification, LanguageIdentifier};
