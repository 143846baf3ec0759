//! Learns the most frequent lemma rule for each suffix.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cptm_job::{Cancelled, Job};
use foldhash::HashMap;
use indexmap::IndexSet;

use super::treebank::Treebank;
use crate::lemma::{
    Alternative, LemmaLexicon, Lemmatizer, MAX_REMOVED_BYTES, MAX_SUFFIX_BYTES, Rule,
    SUFFIX_KEY_MASK, hash_context, hash_lemma, hash_suffix,
};
use crate::upos::Upos;

struct Word {
    lower: String,
    upos: Upos,
    rule: usize,
    /// The rule index that the shorter suffixes predict.
    predicted: usize,
}

pub fn train_lemmatizer(treebank: &Treebank, job: &Job) -> Result<Lemmatizer, Cancelled> {
    // Rule 0 is the identity, and applies when no suffix matches.
    let mut rules = IndexSet::from([Rule::default()]);
    let mut words: Vec<_> = select_lemmas(treebank)
        .map(|(lower, upos, lemma)| {
            let (rule, _) = rules.insert_full(Rule::from_pair(&lower, &lemma));
            Word { lower, upos, rule, predicted: 0 }
        })
        .collect();

    let mut suffix_rules = HashMap::default();
    for length in (1..=MAX_SUFFIX_BYTES).map(Some).chain([None]) {
        job.check()?;
        let mut keyed: Vec<_> = words
            .iter_mut()
            .filter(|word| length.is_none_or(|length| length <= word.lower.len()))
            .map(|word| (hash_suffix(&word.lower, length, word.upos) & SUFFIX_KEY_MASK, word))
            .collect();
        keyed.sort_unstable_by_key(|(key, word)| (*key, word.rule));
        for group in keyed.chunk_by_mut(|a, b| a.0 == b.0) {
            let (key, inherited) = (group[0].0, group[0].1.predicted);
            // Each distinct word has one vote, since unseen words resemble rare ones.
            let votes = group.chunk_by(|a, b| a.1.rule == b.1.rule);
            let winner = votes
                .map(|voters| (voters.len(), voters[0].1.rule))
                .max_by_key(|&(votes, rule)| (votes, rule == inherited, Reverse(rule)))
                .map(|(_, rule)| rule)
                .filter(|&rule| length.is_none_or(|length| rules[rule].remove.len() <= length));
            if let Some(rule) = winner.filter(|&rule| rule != inherited) {
                suffix_rules.insert(key, rule as u32);
                for (_, word) in group {
                    word.predicted = rule;
                }
            }
        }
    }
    let rules: Vec<_> = rules.into_iter().collect();
    let lemmas = (treebank.lexicon.iter()).filter_map(|example| {
        Some(hash_lemma(&example.lemma.as_ref()?.to_lowercase(), example.upos))
    });
    let lexicon = LemmaLexicon {
        lemmas: lemmas.collect(),
        alternatives: count_alternatives(&words, &rules),
        capitalizes_nouns: has_capitalized_nouns(treebank),
    };
    Ok(Lemmatizer { rules, suffix_rules, lexicon: Some(lexicon) })
}

/// Returns the rules that at least 2 words, and 1% of the words with their context, follow.
fn count_alternatives(words: &[Word], rules: &[Rule]) -> HashMap<u64, Vec<Alternative>> {
    let mut context_counts = HashMap::<u64, usize>::default();
    let mut rule_counts = BTreeMap::<(u64, usize), usize>::new();
    for word in words {
        for length in 0..word.lower.len().min(MAX_REMOVED_BYTES + 1) {
            let context = hash_context(&word.lower, length, word.upos);
            *context_counts.entry(context).or_default() += 1;
            if length == rules[word.rule].remove.len() {
                *rule_counts.entry((context, word.rule)).or_default() += 1;
            }
        }
    }
    let mut alternatives = HashMap::<u64, Vec<Alternative>>::default();
    for ((context, rule), count) in rule_counts {
        let percentage = (100 * count / (context_counts[&context] + 1)) as u8;
        if count >= 2 && percentage >= 1 {
            alternatives
                .entry(context)
                .or_default()
                .push(Alternative { rule: rule as u32, percentage });
        }
    }
    alternatives
}

fn has_capitalized_nouns(treebank: &Treebank) -> bool {
    let nouns = treebank.lexicon.iter().filter(|example| example.upos == Upos::Noun);
    let (capitalized, other): (Vec<_>, Vec<_>) = nouns
        .filter_map(|example| example.lemma.as_deref())
        .partition(|lemma| lemma.starts_with(char::is_uppercase));
    capitalized.len() > other.len()
}

/// Yields the most frequent lemma of each word and tag, in lower case.
fn select_lemmas(treebank: &Treebank) -> impl Iterator<Item = (String, Upos, String)> {
    let mut lemmas = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (example, count) in treebank.lexicon.iter().zip(treebank.count_entries()) {
        if let Some(lemma) = &example.lemma {
            let lemma_counts =
                lemmas.entry((example.word.to_lowercase(), example.upos)).or_default();
            *lemma_counts.entry(lemma.to_lowercase()).or_default() += count;
        }
    }
    lemmas.into_iter().filter_map(|((word, upos), lemma_counts)| {
        let (lemma, _) = lemma_counts.into_iter().max_by_key(|(_, count)| *count)?;
        Some((word, upos, lemma))
    })
}
