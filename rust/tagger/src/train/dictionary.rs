//! Builds the dictionary from tag and letter-case counts.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::treebank::Treebank;
use crate::dictionary::{CaseVariantRank, Dictionary, TagConfidence, WordProfile};
use crate::key::{self, Key};
use crate::spelling::{Case, is_headline, is_long_word};
use crate::upos::{TAG_COUNT, Upos};

#[derive(Default, Clone, Copy)]
struct Counts {
    tags: [u64; TAG_COUNT],
    /// Occurrences with informative letter case: not in a headline and not sentence-initial.
    case_informative: u64,
}

/// Builds the dictionary from the sentences whose index satisfies `is_included`.
pub fn build_dictionary(treebank: &Treebank, is_included: impl Fn(usize) -> bool) -> Dictionary {
    let lexicon = &treebank.lexicon;
    let cases: Vec<_> = lexicon
        .iter()
        .map(|entry| (Case::classify(&entry.word), is_long_word(&entry.word)))
        .collect();
    let mut frequencies = vec![(0, 0); lexicon.len()];
    let sentences = treebank.sentences.iter().enumerate();
    for (_, (entries, _)) in sentences.filter(|(index, _)| is_included(*index)) {
        let headline = is_headline(entries.iter().map(|&entry| cases[entry as usize]));
        for (position, &entry) in entries.iter().enumerate() {
            let is_informative =
                cases[entry as usize].0 == Case::Lower || (!headline && position > 0);
            frequencies[entry as usize].0 += 1;
            frequencies[entry as usize].1 += u64::from(is_informative);
        }
    }

    let mut words = HashMap::<Key, (Key, Counts)>::default();
    for (example, (total, case_informative)) in
        lexicon.iter().zip(frequencies).filter(|(_, (total, _))| *total > 0)
    {
        let (_, counts) = words
            .entry(key::hash_text(&example.word))
            .or_insert_with(|| (key::hash_text(&example.word.to_lowercase()), Counts::default()));
        counts.tags[example.upos as usize] += total;
        counts.case_informative += case_informative;
    }
    let mut max_counts = HashMap::<Key, u64>::default();
    for (lower, counts) in words.values() {
        let max_count = max_counts.entry(*lower).or_default();
        *max_count = counts.case_informative.max(*max_count);
    }
    let words = words
        .iter()
        .map(|(word, (lower, counts))| (*word, summarize_counts(counts, max_counts[lower])));
    Dictionary { words: words.collect() }
}

fn summarize_counts(counts: &Counts, max_variant_count: u64) -> WordProfile {
    let count = |tag: Upos| counts.tags[tag as usize];
    let mut ranked = Upos::ALL;
    ranked.sort_by_key(|&tag| Reverse(count(tag)));
    let [primary_tag, secondary_tag, ..] = ranked;
    let total: u64 = counts.tags.iter().sum();
    let confidence = match 1000 * count(primary_tag) / total {
        _ if total <= 2 => TagConfidence::RareWord,
        997.. if total >= 100 => TagConfidence::Unambiguous,
        970.. if total >= 10 => TagConfidence::VeryHigh,
        850.. => TagConfidence::High,
        650.. => TagConfidence::Medium,
        _ => TagConfidence::Low,
    };
    let case_rank = match counts.case_informative {
        0 => CaseVariantRank::Rare,
        case_informative if case_informative == max_variant_count => CaseVariantRank::Dominant,
        case_informative if case_informative >= 3 && 10 * case_informative >= max_variant_count => {
            CaseVariantRank::Common
        }
        _ => CaseVariantRank::Rare,
    };
    let secondary_tag =
        if 25 * count(secondary_tag) >= total { secondary_tag } else { primary_tag };
    WordProfile { primary_tag, secondary_tag, confidence, case_rank }
}
