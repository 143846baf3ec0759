//! Dictionary coverage, for texts that are too short for `LanguageIdentifier`.

use crate::dictionary::TagConfidence;
use crate::model::Model;
use crate::spelling::{Case, normalize};
use crate::upos::Upos;

impl Model {
    /// Returns the fraction of the words in `passage` that are common words in the dictionary.
    ///
    /// Unknown capitalized words, which are probably names, have a weight of 0.25.
    #[must_use]
    pub fn compute_coverage(&self, passage: &str) -> f64 {
        let (mut known_count, mut total) = (0.0, f64::MIN_POSITIVE);
        let passage = normalize(passage);
        let words = passage.split(|character: char| !character.is_alphabetic());
        for word in words.filter(|word| word.len() > 1) {
            let is_common = self.dictionary.get(&word.to_lowercase()).is_some_and(|profile| {
                profile.confidence != TagConfidence::RareWord
                    && !matches!(profile.primary_tag, Upos::Propn | Upos::X | Upos::Sym)
            });
            known_count += f64::from(u8::from(is_common));
            total += if is_common || Case::classify(word) == Case::Lower { 1.0 } else { 0.25 };
        }
        known_count / total
    }
}
