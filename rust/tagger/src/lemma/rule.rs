//! Suffix replacement rules, and the keys under which they are stored.

use borsh::{BorshDeserialize, BorshSerialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::upos::Upos;

/// The longest suffix that is looked up. The whole word is looked up at any length.
pub const MAX_SUFFIX_BYTES: usize = 20;
/// Version 2 files keep 40 bits of each suffix key: about 2 false matches per million words.
pub const SUFFIX_KEY_MASK: u64 = (1 << 40) - 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Rule {
    pub remove: String,
    pub append: String,
}

impl Rule {
    pub fn from_pair(word: &str, lemma: &str) -> Self {
        let common_prefix = word.chars().zip(lemma.chars()).take_while(|(a, b)| a == b);
        let stem = common_prefix.map(|(character, _)| character.len_utf8()).sum();
        Self { remove: word[stem..].to_owned(), append: lemma[stem..].to_owned() }
    }

    pub fn apply(&self, word: &str) -> Option<String> {
        let stem = word.strip_suffix(&self.remove)?;
        Some([stem, &self.append].concat()).filter(|lemma| !lemma.is_empty())
    }
}

/// Hashes `upos` with the last `length` bytes of `word`, or the whole word if `length` is `None`.
pub fn hash_suffix(word: &str, length: Option<usize>, upos: Upos) -> u64 {
    let suffix = &word.as_bytes()[length.map_or(0, |length| word.len() - length)..];
    // Added, not passed as the seed: on short inputs, nearby XXH3 seeds cause collisions.
    xxh3_64(suffix).wrapping_add(2 * upos as u64 + u64::from(length.is_none()))
}
