//! Tokenizer, sentence splitter, part-of-speech tagger and lemmatizer.
//!
//! The tagger is a greedy left-to-right linear model. Features that depend on one word are summed
//! once per distinct word (see `word_cache`), and unambiguous words are not scored.

mod attestation;
mod context_features;
mod dictionary;
mod digest;
mod file;
mod key;
mod language;
mod lemma;
mod model;
mod session;
mod spelling;
mod text;
mod tokenize;
mod train;
mod upos;
mod weights;
mod word_cache;
mod word_features;
mod worker;

pub use attestation::{CountedEntry, LemmaCorrection};
pub use digest::digest_texts;
pub use file::FileError;
pub use language::{Identification, LanguageIdentifier};
pub use model::Model;
pub use session::{Session, TaggedBatch};
pub use spelling::normalize;
pub use text::Text;
pub use tokenize::TokenizerRules;
pub use train::{Example, Treebank, train};
pub use upos::Upos;
pub use worker::LexiconEntry;
