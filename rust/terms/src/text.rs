//! The input, and the one scan that defines its words and phrases.

use crate::Error;

/// The value of [`Text::entry_words`] for an entry that is not counted.
pub const NO_WORD: u32 = u32::MAX;

/// The values of [`Text::entry_roles`]: what a lexicon entry can be in a phrase.
pub mod role {
    pub const NONE: u8 = 0;
    pub const ADJECTIVE: u8 = 1;
    pub const NOUN: u8 = 2;
    /// A preposition that joins two nouns, as in "projet de loi".
    pub const LINK: u8 = 3;
}

/// Rows of tokens, each of which is an index into a lexicon.
#[derive(Debug, Clone, Copy)]
pub struct Text<'a> {
    pub entries: &'a [u32],
    pub starts_sentence: &'a [bool],
    /// Row `r` spans `offsets[r]..offsets[r + 1]`.
    pub offsets: &'a [usize],
    /// Ascending positions of the tokens that are not counted, whatever their entry.
    pub excluded: &'a [usize],
    /// Each lexicon entry's word index below `word_count`, or [`NO_WORD`].
    pub entry_words: &'a [u32],
    pub entry_roles: &'a [u8],
    pub word_count: usize,
}

/// Two words of one sentence, of which at least one is a noun, in the order of the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Phrase {
    pub first: u32,
    pub second: u32,
    /// Whether a [`role::LINK`] stands between the words.
    pub is_linked: bool,
}

/// A phrase, and the lexicon entries of its two words.
pub type PhraseUse = (Phrase, [u32; 2]);

impl Text<'_> {
    pub(crate) fn row_count(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let last_entry = self.entries.iter().copied().max();
        let is_word = |&word: &u32| word == NO_WORD || (word as usize) < self.word_count;
        let checks = [
            ("entries", last_entry.is_none_or(|entry| (entry as usize) < self.entry_words.len())),
            ("starts_sentence", self.starts_sentence.len() == self.entries.len()),
            (
                "offsets",
                self.offsets.is_sorted() && self.offsets.last() <= Some(&self.entries.len()),
            ),
            ("excluded", self.excluded.is_sorted_by(|a, b| a < b)),
            ("entry_words", self.entry_words.iter().all(is_word)),
            ("entry_roles", self.entry_roles.len() == self.entry_words.len()),
        ];
        checks
            .iter()
            .find(|check| !check.1)
            .map_or(Ok(()), |check| Err(Error::Inconsistent(check.0)))
    }

    /// Calls `visit` with each word of `row`, and the phrase that ends with it, if any.
    pub(crate) fn scan_row(&self, row: usize, mut visit: impl FnMut(u32, Option<PhraseUse>)) {
        let (start, end) = (self.offsets[row], self.offsets[row + 1]);
        let mut excluded = &self.excluded[self.excluded.partition_point(|&p| p < start)..];
        // The word that could begin a phrase: its position, word, entry and role.
        let mut previous = (start, NO_WORD, 0, role::NONE);
        for (position, &entry) in (start..).zip(&self.entries[start..end]) {
            if excluded.first() == Some(&position) {
                excluded = &excluded[1..];
                continue;
            }
            let word = self.entry_words[entry as usize];
            if word == NO_WORD {
                continue;
            }
            let entry_role = self.entry_roles[entry as usize];
            let (first_position, first, first_entry, first_role) = previous;
            let is_phrase = match (position - first_position, first_role, entry_role) {
                (1, role::NOUN, role::NOUN | role::ADJECTIVE)
                | (1, role::ADJECTIVE, role::NOUN) => true,
                (2, role::NOUN, role::NOUN) => {
                    self.entry_roles[self.entries[position - 1] as usize] == role::LINK
                        && !self.starts_sentence[position - 1]
                }
                _ => false,
            };
            let phrase = Phrase { first, second: word, is_linked: position - first_position == 2 };
            let is_phrase = is_phrase && !self.starts_sentence[position];
            visit(word, is_phrase.then_some((phrase, [first_entry, entry])));
            previous = (position, word, entry, entry_role);
        }
    }
}
