//! The lemmas of the training data, against which a rule's result is checked.

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::{HashMap, HashSet};

use super::rule::{SUFFIX_KEY_MASK, hash_suffix};
use crate::key::Key;
use crate::upos::Upos;

/// The longest removed suffix of an alternative rule.
pub const MAX_REMOVED_BYTES: usize = 12;
/// Shorter lemmas often match the end of an unrelated word.
const MIN_HEAD_BYTES: usize = 4;
const MIN_MODIFIER_BYTES: usize = 3;

/// A rule that applies to some of the training words with a given suffix.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Alternative {
    pub rule: u32,
    /// The percentage of those words that follow the rule.
    pub percentage: u8,
}

#[derive(Debug, Default)]
pub struct LemmaLexicon {
    /// The `hash_lemma` of each lemma and tag.
    pub lemmas: HashSet<Key>,
    /// Keyed by the `hash_context` of the rule's removed suffix.
    pub alternatives: HashMap<u64, Vec<Alternative>>,
    /// Whether the lemmas of common nouns start with a capital, as in German.
    pub capitalizes_nouns: bool,
}

pub fn hash_lemma(lower: &str, upos: Upos) -> Key {
    hash_suffix(lower, None, upos) as Key
}

/// Hashes `upos` with the last `removed_bytes` of `word` and the byte before them.
pub fn hash_context(word: &str, removed_bytes: usize, upos: Upos) -> u64 {
    hash_suffix(word, Some(removed_bytes + 1), upos) & SUFFIX_KEY_MASK
}

impl LemmaLexicon {
    pub fn contains(&self, lower: &str, upos: Upos) -> bool {
        self.lemmas.contains(&hash_lemma(lower, upos))
    }

    /// Returns the start of the longest known lemma that is `lower` or its compound head.
    pub fn find_head(&self, lower: &str, upos: Upos) -> Option<usize> {
        let starts = lower.char_indices().map(|(start, _)| start);
        let is_head = |start| start >= MIN_MODIFIER_BYTES && lower.len() - start >= MIN_HEAD_BYTES;
        starts
            .filter(|&start| start == 0 || is_head(start))
            .find(|&start| self.contains(&lower[start..], upos))
    }

    /// Returns the rules that may apply to `lower`, most probable first.
    pub fn find_alternatives(&self, lower: &str, upos: Upos) -> Vec<Alternative> {
        let mut alternatives: Vec<Alternative> = (0..lower.len().min(MAX_REMOVED_BYTES + 1))
            .rev()
            .filter_map(|length| self.alternatives.get(&hash_context(lower, length, upos)))
            .flatten()
            .copied()
            .collect();
        alternatives.sort_by_key(|alternative| std::cmp::Reverse(alternative.percentage));
        alternatives
    }
}
