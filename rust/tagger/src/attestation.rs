//! Corpus-level correction of lemmas that are not real words.

use std::cmp::{Reverse, min_by_key};

use foldhash::HashMap;

use crate::model::Model;
use crate::spelling::{Case, capitalize};
use crate::upos::Upos;

/// A form that is its own unknown lemma is merged only by rules of at least this percentage.
const MIN_MERGE_PERCENTAGE: u8 = 10;
/// Treebanks leave some inflected adjectives unlemmatized. Such a lemma needs a dominant rule.
const MIN_KNOWN_MERGE_PERCENTAGE: u8 = 50;
/// Shorter stems match unrelated words.
const MIN_MERGE_BYTES: usize = 4;
/// A form of a name that is this many times as frequent as its lemma is the name itself.
const MAX_NAME_FORM_RATIO: u64 = 20;

/// A row of a corpus's lexicon.
pub struct CountedEntry<'a> {
    pub word: &'a str,
    pub lemma: &'a str,
    pub upos: Upos,
    pub count: u64,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LemmaCorrection {
    /// In lower case.
    pub lemma: String,
    pub upos: Upos,
    pub replacement: String,
}

/// The tokens that share a lemma and a tag.
struct Lexeme<'a> {
    /// The entry with the most frequent form.
    entry: &'a CountedEntry<'a>,
    is_known: bool,
    /// Whether the lemma is known or occurs as a word of the corpus.
    is_attested: bool,
}

impl Lexeme<'_> {
    fn get_display_form(&self) -> String {
        let CountedEntry { word, lemma, .. } = *self.entry;
        match Case::classify(lemma) {
            _ if self.is_attested => lemma.to_owned(),
            Case::Lower => word.to_lowercase(),
            _ => capitalize(word),
        }
    }

    /// Merges go to a strictly lower rank, so they cannot form a cycle.
    fn get_merge_rank(&self) -> (bool, bool, usize) {
        let form = if self.is_attested { self.entry.lemma } else { self.entry.word };
        (!self.is_known, !self.is_attested, form.len())
    }
}

impl Model {
    /// Returns a replacement for each content-word lemma that is not a real word or is redundant.
    ///
    /// A lemma outside the training data merges into another lemma of the corpus if one of the
    /// lemmatizer's alternative rules leads there. Otherwise, unless it occurs as a word in
    /// `entries`, it is replaced by its most frequent form.
    #[must_use]
    pub fn correct_lemmas(&self, entries: &[CountedEntry]) -> Vec<LemmaCorrection> {
        let lexemes = self.group_lexemes(entries);
        let mut by_display_form = HashMap::<_, &Lexeme>::default();
        for lexeme in lexemes.values() {
            let key = (lexeme.get_display_form().to_lowercase(), lexeme.entry.upos);
            let best = by_display_form.entry(key).or_insert(lexeme);
            *best =
                min_by_key(*best, lexeme, |lexeme| (lexeme.get_merge_rank(), lexeme.entry.lemma));
        }
        let find_merge_target = |lexeme: &Lexeme| {
            let (word, upos) = (lexeme.entry.word.to_lowercase(), lexeme.entry.upos);
            let is_uninflected = word == lexeme.entry.lemma.to_lowercase();
            let min_percentage = match (lexeme.is_attested, lexeme.is_known) {
                (false, _) => 0,
                (true, false) if is_uninflected => MIN_MERGE_PERCENTAGE,
                (true, true) if is_uninflected && upos == Upos::Adj => MIN_KNOWN_MERGE_PERCENTAGE,
                _ => return None,
            };
            (self.lemmatizer.generate_candidates(&word, upos, min_percentage))
                .filter(|candidate| candidate.len() >= MIN_MERGE_BYTES)
                .filter_map(|candidate| by_display_form.get(&(candidate, upos)).copied())
                .find(|target| target.get_merge_rank() < lexeme.get_merge_rank())
        };
        let corrections = lexemes.iter().filter_map(|((lemma, upos), lexeme)| {
            let targets = std::iter::successors(Some(lexeme), |&lexeme| find_merge_target(lexeme));
            let replacement = targets.last()?.get_display_form();
            let is_changed = replacement.to_lowercase() != *lemma;
            is_changed.then(|| LemmaCorrection { lemma: lemma.clone(), upos: *upos, replacement })
        });
        let mut corrections: Vec<_> = corrections.collect();
        corrections.sort_unstable();
        corrections
    }

    fn group_lexemes<'a>(
        &self,
        entries: &'a [CountedEntry],
    ) -> HashMap<(String, Upos), Lexeme<'a>> {
        let mut word_counts = HashMap::<_, u64>::default();
        for entry in entries {
            *word_counts.entry(entry.word.to_lowercase()).or_default() += entry.count;
        }
        let content_words = entries.iter().filter(|entry| {
            matches!(entry.upos, Upos::Noun | Upos::Propn | Upos::Adj | Upos::Verb | Upos::Adv)
        });
        let mut lexemes = HashMap::<_, Lexeme>::default();
        for entry in content_words {
            let key = (entry.lemma.to_lowercase(), entry.upos);
            let lexeme = lexemes.entry(key).or_insert_with_key(|(lemma, upos)| {
                let is_known = self.is_known_lemma(lemma, *upos);
                let is_attested = is_known
                    || word_counts.contains_key(lemma)
                    || self.dictionary.get(lemma).is_some();
                Lexeme { entry, is_known, is_attested }
            });
            lexeme.entry = min_by_key(lexeme.entry, entry, |entry| {
                (Reverse(entry.count), entry.word, entry.lemma)
            });
        }
        // The training data may spell a name differently, or know a shorter one: "Hama", "Hamas".
        for ((lemma, upos), lexeme) in &mut lexemes {
            let lemma_count = word_counts.get(lemma).map_or(1, |count| count + 1);
            if *upos == Upos::Propn && lexeme.entry.count >= MAX_NAME_FORM_RATIO * lemma_count {
                (lexeme.is_known, lexeme.is_attested) = (false, false);
            }
        }
        lexemes
    }

    fn is_known_lemma(&self, lower: &str, upos: Upos) -> bool {
        match &self.lemmatizer.lexicon {
            Some(lexicon) => lexicon.contains(lower, upos),
            None => self.dictionary.get(lower).is_some(),
        }
    }
}
