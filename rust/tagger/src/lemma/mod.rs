//! Lemmatization by longest known suffix: "kleinkinderen" uses the rule of "kinderen".
//!
//! If the result is not a known lemma, the suffix's other rules are tried.

mod lexicon;
mod rule;

use foldhash::HashMap;

pub use lexicon::{Alternative, LemmaLexicon, MAX_REMOVED_BYTES, hash_context, hash_lemma};
pub use rule::{MAX_SUFFIX_BYTES, Rule, SUFFIX_KEY_MASK, hash_suffix};

use crate::spelling::{Case, capitalize};
use crate::upos::Upos;

/// A rarer rule applies only if its whole result is known: a matching head may be a coincidence.
const MIN_HEAD_PERCENTAGE: u8 = 8;

#[derive(Debug, Default)]
pub struct Lemmatizer {
    pub rules: Vec<Rule>,
    /// Suffix key to index in `rules`, where the rule differs from that of the next shorter suffix.
    pub suffix_rules: HashMap<u64, u32>,
    /// Absent in version 1 files.
    pub lexicon: Option<LemmaLexicon>,
}

impl Lemmatizer {
    /// Returns the lemma: in lower case, except for names and the nouns of languages like German.
    pub fn lemmatize(&self, word: &str, upos: Upos) -> String {
        let lower = word.to_lowercase();
        let mut rule = self.find_suffix_rules(&lower, upos).next();
        let mut is_capitalized = upos == Upos::Propn && Case::classify(word) != Case::Lower;
        if let Some(lexicon) = &self.lexicon {
            rule = self.select_rule(lexicon, &lower, upos, rule);
            is_capitalized |= upos == Upos::Noun && lexicon.capitalizes_nouns;
        }
        match rule {
            Some(rule) if is_capitalized => capitalize(
                &rule.apply(word).or_else(|| rule.apply(&lower)).unwrap_or_else(|| word.to_owned()),
            ),
            Some(rule) => rule.apply(&lower).unwrap_or(lower),
            None if is_capitalized => capitalize(word),
            None if upos == Upos::Propn => word.to_owned(),
            None => lower,
        }
    }

    /// Yields the lemmas that `lower` may have, by rules with at least `min_percentage`.
    pub fn generate_candidates(
        &self,
        lower: &str,
        upos: Upos,
        min_percentage: u8,
    ) -> impl Iterator<Item = String> {
        let alternatives = (self.lexicon.iter())
            .flat_map(move |lexicon| lexicon.find_alternatives(lower, upos))
            .filter(move |alternative| alternative.percentage >= min_percentage)
            .filter_map(|alternative| self.rules.get(alternative.rule as usize));
        let longest = self.find_suffix_rules(lower, upos).take(1);
        longest.chain(alternatives).filter_map(|rule| rule.apply(lower))
    }

    /// Yields the rules of the suffixes of `lower`, longest suffix first.
    fn find_suffix_rules(&self, lower: &str, upos: Upos) -> impl Iterator<Item = &Rule> {
        let mask = if self.lexicon.is_some() { SUFFIX_KEY_MASK } else { u64::MAX };
        let lengths = (1..=lower.len().min(MAX_SUFFIX_BYTES)).rev().map(Some);
        [None].into_iter().chain(lengths).filter_map(move |length| {
            let index = self.suffix_rules.get(&(hash_suffix(lower, length, upos) & mask))?;
            self.rules.get(*index as usize)
        })
    }

    /// Returns the rule whose result ends in the longest known lemma; `primary` wins ties.
    fn select_rule<'a>(
        &'a self,
        lexicon: &LemmaLexicon,
        lower: &str,
        upos: Upos,
        primary: Option<&'a Rule>,
    ) -> Option<&'a Rule> {
        let find_head = |rule: Option<&Rule>| match rule {
            Some(rule) => lexicon.find_head(&rule.apply(lower)?, upos),
            None => lexicon.find_head(lower, upos),
        };
        let primary_head = find_head(primary);
        if primary_head == Some(0) {
            return primary;
        }
        let alternatives = lexicon.find_alternatives(lower, upos).into_iter().map(|alternative| {
            let rule = self.rules.get(alternative.rule as usize);
            let is_plausible =
                |&head: &usize| head == 0 || alternative.percentage >= MIN_HEAD_PERCENTAGE;
            (find_head(rule).filter(is_plausible), rule)
        });
        let best = ([(primary_head, primary)].into_iter().chain(alternatives))
            .filter_map(|(head, rule)| Some((head?, rule)))
            .min_by_key(|(head, _)| *head);
        match (best, upos) {
            (Some((0, rule)), _) => rule,
            // An unknown name keeps its form: "Paris" is not the genitive of "Pari".
            (_, Upos::Propn) => None,
            (Some((_, rule)), _) => rule,
            (None, _) => primary,
        }
    }
}
