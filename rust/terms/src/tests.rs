use std::collections::{BTreeMap, BTreeSet};

use cptm_job::Job;
use proptest::prelude::*;

use crate::{Error, NO_WORD, Phrase, Text, count_terms, find_phrases, role};

/// Two nouns, an adjective, a verb, a link, an uncounted word and a plural of the first noun.
const ENTRY_WORDS: [u32; 7] = [0, 1, 2, 3, NO_WORD, NO_WORD, 0];
const ENTRY_ROLES: [u8; 7] =
    [role::NOUN, role::NOUN, role::ADJECTIVE, role::NONE, role::LINK, role::NONE, role::NOUN];
const WORD_COUNT: usize = 4;

fn build_text<'a>(
    entries: &'a [u32],
    starts_sentence: &'a [bool],
    offsets: &'a [usize],
    excluded: &'a [usize],
) -> Text<'a> {
    Text {
        entries,
        starts_sentence,
        offsets,
        excluded,
        entry_words: &ENTRY_WORDS,
        entry_roles: &ENTRY_ROLES,
        word_count: WORD_COUNT,
    }
}

/// Lists the phrases of a row by testing each window.
fn list_phrases(text: &Text, row: usize) -> Vec<Phrase> {
    let (start, end) = (text.offsets[row], text.offsets[row + 1]);
    let windows = (start..end).flat_map(|first| [(first, first + 1), (first, first + 2)]);
    let is_phrase = |&(first, last): &(usize, usize)| {
        let roles: Vec<_> =
            text.entries[first..=last].iter().map(|&e| ENTRY_ROLES[e as usize]).collect();
        let (adjective, noun) = (role::ADJECTIVE, role::NOUN);
        [&[adjective, noun][..], &[noun, adjective], &[noun, noun], &[noun, role::LINK, noun]]
            .contains(&&roles[..])
            && !text.starts_sentence[first + 1..=last].contains(&true)
            && !text.excluded.contains(&first)
            && !text.excluded.contains(&last)
    };
    let get_word = |position: usize| ENTRY_WORDS[text.entries[position] as usize];
    windows
        .filter(|&(_, last)| last < end)
        .filter(is_phrase)
        .map(|(first, last)| Phrase {
            first: get_word(first),
            second: get_word(last),
            is_linked: last - first == 2,
        })
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn counts_and_phrases_match_enumeration(
        rows in prop::collection::vec((0..4u32, prop::collection::vec((0..7u32, 0..8u8), 0..30)), 0..12)
    ) {
        let (mut offsets, units) = (vec![0], rows.iter().map(|row| row.0).collect::<Vec<_>>());
        let mut tokens = Vec::new();
        for (_, row) in &rows {
            tokens.extend_from_slice(row);
            offsets.push(tokens.len());
        }
        let (entries, starts): (Vec<_>, Vec<_>) = tokens.iter().map(|&(entry, flag)| (entry, flag == 0)).unzip();
        let excluded: Vec<_> = (0..tokens.len()).filter(|&position| tokens[position].1 == 1).collect();
        let text = build_text(&entries, &starts, &offsets, &excluded);

        let mut users = BTreeMap::<_, BTreeSet<_>>::new();
        for (row, unit) in units.iter().enumerate() {
            for phrase in list_phrases(&text, row) {
                users.entry(phrase).or_default().insert(unit);
            }
        }
        users.retain(|_, units| units.len() >= 3);
        let phrases: Vec<_> = find_phrases(&text, &units, &Job::default())?.iter().map(|found| found.phrase).collect();
        prop_assert_eq!(phrases.iter().collect::<BTreeSet<_>>(), users.keys().collect());

        let table = count_terms(&text, &phrases, &Job::default())?;
        for row in 0..rows.len() {
            let positions = (offsets[row]..offsets[row + 1]).filter(|position| !excluded.contains(position));
            let words = positions.map(|position| ENTRY_WORDS[entries[position] as usize]).filter(|&word| word != NO_WORD);
            let indices = list_phrases(&text, row).into_iter().filter_map(|used| phrases.iter().position(|&known| known == used));
            let mut expected = BTreeMap::new();
            for term in words.chain(indices.map(|index| (WORD_COUNT + index) as u32)) {
                *expected.entry(term).or_insert(0) += 1;
            }
            let mut actual: Vec<_> = (table.offsets[row]..table.offsets[row + 1]).map(|i| (table.terms[i], table.counts[i])).collect();
            actual.sort_unstable();
            prop_assert_eq!(actual, Vec::from_iter(expected));
        }
    }
}

#[test]
fn find_phrases_reports_majority_entries() {
    let text = build_text(&[2, 0, 2, 6, 2, 6], &[false; 6], &[0, 2, 4, 6], &[]);
    assert_eq!(find_phrases(&text, &[0, 1, 2], &Job::default()).unwrap()[0].entries, [2, 6]);
}

#[test]
fn count_terms_rejects_entry_outside_lexicon() {
    let text = build_text(&[7], &[true], &[0, 1], &[]);
    assert_eq!(count_terms(&text, &[], &Job::default()), Err(Error::Inconsistent("entries")));
}
