//! Features that depend only on the spelling of one word.

use crate::dictionary::{Clusters, Dictionary, TagConfidence, WordProfile};
use crate::key::{self, Key, hash_feature};
use crate::spelling::{Case, capitalize};
use crate::upos::Upos;

/// The number of context words on each side of the word being tagged.
pub const WINDOW_RADIUS: usize = 2;
pub const WINDOW_SIZE: usize = 2 * WINDOW_RADIUS + 1;

/// The attributes of a word that `context_features` combines with those of its neighbours.
#[derive(Debug, Clone, Copy, Default)]
pub struct WordAttributes {
    pub lower: Key,
    /// The ambiguity class: the word's two most frequent tags.
    pub class: Key,
    /// The ambiguity class of the lower-case form, combined with the word's letter case.
    pub lower_class: Key,
    pub shape: Key,
    pub suffix: Key,
    pub cluster: Key,
    /// The tag of an unambiguous word.
    pub fixed_tag: Option<Upos>,
}

/// Returns the attributes of `word`, and calls `emit(window_index, key)` for each of its features.
///
/// A feature applies when the word is `window_index - WINDOW_RADIUS` positions after the word being
/// tagged. The empty string represents sentence padding.
pub fn extract_word_features(
    word: &str,
    dictionary: &Dictionary,
    clusters: &Clusters,
    mut emit: impl FnMut(usize, Key),
) -> WordAttributes {
    let lower = word.to_lowercase();
    let (profile, lower_profile) = (dictionary.get(word), dictionary.get(&lower));
    let get_clusters = |word: &str| clusters.get(&key::hash_text(word));
    let [coarse_cluster, cluster] = get_clusters(word)
        .or_else(|| get_clusters(&lower))
        .map_or([Key::MAX; 2], |ids| ids.map(Key::from));
    let case = Case::classify(word) as Key;
    let (shape, suffix) = (hash_shape(word), key::hash_text(get_suffix(&lower, 2)));
    let guessed_class = hash_feature(
        0,
        [case, coarse_cluster, if coarse_cluster == Key::MAX { suffix } else { 0 }],
    );
    let attributes = WordAttributes {
        lower: key::hash_text(&lower),
        class: profile.map_or(guessed_class, encode_tags),
        lower_class: hash_feature(1, [case, lower_profile.map_or(Key::MAX, encode_tags)]),
        shape,
        suffix,
        cluster,
        fixed_tag: match profile {
            Some(profile) => {
                (profile.confidence == TagConfidence::Unambiguous).then_some(profile.primary_tag)
            }
            None => get_non_word_tag(word).filter(|&tag| tag != Upos::Num),
        },
    };

    let window_values = [
        attributes.lower,
        profile.map_or(guessed_class, encode_profile),
        hash_feature(2, [case, lower_profile.map_or(Key::MAX, encode_profile)]),
        shape,
        key::hash_text(get_suffix(&lower, 3)),
        hash_feature(3, [case, coarse_cluster]),
        cluster,
    ];
    for window_index in (0..WINDOW_SIZE)
        .filter(|&window_index| window_index != WINDOW_RADIUS || attributes.fixed_tag.is_none())
    {
        for (template, value) in (100..).zip(window_values) {
            emit(window_index, hash_feature(template, [window_index as Key, value]));
        }
    }
    if attributes.fixed_tag.is_none() {
        let mut template = 200;
        let is_known = Key::from(profile.is_some());
        let mut emit_center = |value: Key| {
            template += 1;
            emit(WINDOW_RADIUS, hash_feature(template, [value]));
        };
        emit_center(key::hash_text(word));
        emit_center(hash_feature(4, [is_known, case, coarse_cluster]));
        emit_center(hash_feature(5, [is_known, case, cluster]));
        emit_center(hash_feature(6, [is_known, case, suffix]));
        emit_spelling_features(&lower, dictionary, emit_center);
    }
    attributes
}

/// Emits the features that generalize to rare words: affixes and known constituents.
fn emit_spelling_features(lower: &str, dictionary: &Dictionary, mut emit: impl FnMut(Key)) {
    let get_tags = |word: &str| dictionary.get(word).map_or(Key::MAX, encode_tags);
    for length in [1, 2, 4, 5, 6] {
        emit(key::hash_text(get_suffix(lower, length)));
    }
    for length in 1..=4 {
        emit(key::hash_text(get_prefix(lower, length)));
    }
    emit(hash_feature(
        7,
        [key::hash_text(get_prefix(lower, 2)), key::hash_text(get_suffix(lower, 1))],
    ));
    emit(lower.len().min(14) as Key);
    emit(dictionary.get(&capitalize(lower)).map_or(Key::MAX, |profile| {
        hash_feature(8, [encode_tags(profile), profile.case_rank as Key])
    }));
    emit(lower.rsplit_once('-').map_or(0, |(_, last)| hash_feature(9, [get_tags(last)])));
    // The head of a compound is its longest suffix that is in the dictionary.
    let starts = lower.char_indices().map(|(start, _)| start);
    let head = starts
        .filter(|start| *start >= 2 && (4..=20).contains(&(lower.len() - start)))
        .find_map(|start| Some((dictionary.get(&lower[start..])?, lower.len() - start)));
    emit(head.map_or(0, |(profile, length)| {
        hash_feature(10, [encode_tags(profile), length.min(7) as Key])
    }));
    for length in 1..=3 {
        let suffix = get_suffix(lower, length);
        let stem = &lower[..lower.len() - suffix.len()];
        emit(hash_feature(11, [key::hash_text(suffix), get_tags(stem)]));
    }
}

/// Returns the language-independent tag of a URL, email address, number or symbol.
pub fn get_non_word_tag(word: &str) -> Option<Upos> {
    let is_url_or_email = word.contains("://")
        || word.starts_with("www.")
        || word.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    if is_url_or_email || word.is_empty() {
        Some(Upos::X)
    } else if word.contains(char::is_alphabetic) {
        None
    } else if word.contains(char::is_numeric) {
        Some(Upos::Num)
    } else if word
        .chars()
        .all(|mark| ".,;:!?-–—…'\"`“”„‚«»‹›()[]{}/•·*¿¡。、，！？؟،।".contains(mark))
    {
        Some(Upos::Punct)
    } else {
        Some(Upos::Sym)
    }
}

fn encode_tags(profile: WordProfile) -> Key {
    (profile.primary_tag as Key) << 8 | profile.secondary_tag as Key
}

fn encode_profile(profile: WordProfile) -> Key {
    encode_tags(profile) << 8 | profile.confidence as Key
}

/// Hashes the word shape: "Covid-19" has the shape "Xx-9".
fn hash_shape(word: &str) -> Key {
    let classes = word.chars().map(|character| match character {
        _ if character.is_uppercase() => 'X',
        _ if character.is_alphabetic() => 'x',
        _ if character.is_numeric() => '9',
        _ => character,
    });
    let start = (Case::classify(word) as Key, ' ');
    let (shape, _) = classes.fold(start, |(shape, last), class| {
        (if class == last { shape } else { hash_feature(12, [shape, class.into()]) }, class)
    });
    shape
}

fn get_prefix(word: &str, length: usize) -> &str {
    word.char_indices().nth(length).map_or(word, |(end, _)| &word[..end])
}

fn get_suffix(word: &str, length: usize) -> &str {
    word.char_indices().nth_back(length - 1).map_or(word, |(start, _)| &word[start..])
}
