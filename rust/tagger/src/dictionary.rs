//! Tag and letter-case statistics of the words in the training data.

use borsh::{BorshDeserialize, BorshSerialize};
use foldhash::HashMap;

use crate::key::{self, Key};
use crate::spelling::{Case, capitalize};
use crate::upos::Upos;

/// Training statistics of one case-sensitive word form.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct WordProfile {
    pub primary_tag: Upos,
    /// The second most frequent tag, or `primary_tag` if every other tag is rare.
    pub secondary_tag: Upos,
    pub confidence: TagConfidence,
    pub case_rank: CaseVariantRank,
}

/// The relative frequency of a word's primary tag, in bins. The order is part of the file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum TagConfidence {
    RareWord,
    Low,
    Medium,
    High,
    VeryHigh,
    /// The word always gets its primary tag, without scoring.
    Unambiguous,
}

/// The frequency of a word form relative to the forms that differ from it only in letter case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub enum CaseVariantRank {
    Rare,
    /// Frequent, but not the most frequent: "AIDS" beside "aids".
    Common,
    Dominant,
}

#[derive(Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Dictionary {
    pub words: HashMap<Key, WordProfile>,
}

/// The coarse and the fine word-vector cluster of each word, including words absent from training.
pub type Clusters = HashMap<Key, [u8; 2]>;

impl Dictionary {
    pub fn get(&self, word: &str) -> Option<WordProfile> {
        self.words.get(&key::hash_text(word)).copied()
    }

    fn get_case_rank(&self, word: &str) -> Option<CaseVariantRank> {
        self.get(word).map(|profile| profile.case_rank)
    }

    /// Returns the letter case that `word`, taken from a headline, has in running text.
    pub fn truecase(&self, word: &str) -> String {
        let lower = word.to_lowercase();
        let capitalized = capitalize(&lower);
        let is_dominant =
            |spelling: &str| self.get_case_rank(spelling) == Some(CaseVariantRank::Dominant);
        if is_dominant(&lower) {
            lower
        } else if is_dominant(&capitalized) {
            capitalized
        } else if is_dominant(word) || Case::classify(word) != Case::Upper || word.len() <= 4 {
            word.to_owned()
        } else {
            lower
        }
    }

    /// Whether `word` is an ordinary word in upper case for emphasis, as opposed to an acronym.
    pub fn is_emphatic_uppercase(&self, word: &str) -> bool {
        Case::classify(word) == Case::Upper
            && word.len() > 3
            && self.get_case_rank(word) < Some(CaseVariantRank::Common)
            && (word.len() > 7 || self.get(&self.truecase(word)).is_some())
    }
}
