//! A naive Bayes classifier over frequent words, with character trigrams for other languages.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::spelling::{normalize, push_lowercase};

/// A text is sampled in windows of this size, centred on these percentages of its length.
const WINDOW_BYTES: usize = 240;
const WINDOW_CENTERS: [usize; 7] = [50, 20, 80, 35, 65, 5, 95];
/// The probability of a word that is not in a language's profile.
const UNLISTED_PROBABILITY: f32 = 2e-6;
/// The log likelihood ratio at which one language is preferred to another.
const MIN_MARGIN: f32 = 12.0;
/// Coverage is the share of listed words, relative to that in the profile's own text.
const TYPICAL_COVERAGE: f32 = 0.85;
const MIN_COVERAGE: f32 = 0.6;
/// Trigrams of fewer words are not reliable enough to name an unsupported language.
const MIN_TRIGRAM_WORDS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Identification {
    /// The index of a profile.
    Profile(usize),
    /// The English name of a language without a profile.
    Other(&'static str),
    /// The text is too short, or has too few running words.
    Undetermined,
}

pub struct LanguageIdentifier {
    /// Each profile's English language name.
    names: Vec<String>,
    /// The total probability of each profile's words.
    masses: Vec<f32>,
    /// For each lower-case word: the profiles that list it, with its log odds against unlisted.
    words: HashMap<String, Vec<(usize, f32)>>,
}

struct Evidence {
    scores: Vec<f32>,
    listed_counts: Vec<usize>,
    word_count: usize,
    sample: String,
}

impl LanguageIdentifier {
    /// Each profile is a language's English name and its frequent words with their probabilities.
    #[must_use]
    pub fn new(profiles: Vec<(String, Vec<(String, f32)>)>) -> Self {
        let mut identifier =
            Self { names: Vec::new(), masses: Vec::new(), words: HashMap::default() };
        for (index, (name, words)) in profiles.into_iter().enumerate() {
            identifier.names.push(name);
            identifier.masses.push(words.iter().map(|(_, probability)| probability).sum());
            for (word, probability) in words {
                let log_odds = libm::logf(probability / UNLISTED_PROBABILITY);
                identifier.words.entry(word).or_default().push((index, log_odds));
            }
        }
        identifier
    }

    /// Identifies UTF-8 `texts` in parallel.
    ///
    /// A text is assigned to the profile `expected` unless another language fits clearly better.
    #[must_use]
    pub fn identify_all(&self, texts: &[&[u8]], expected: Option<usize>) -> Vec<Identification> {
        texts.par_iter().map(|text| self.identify(text, expected)).collect()
    }

    fn identify(&self, text: &[u8], expected: Option<usize>) -> Identification {
        let mut evidence = Evidence {
            scores: vec![0.0; self.names.len()],
            listed_counts: vec![0; self.names.len()],
            word_count: 0,
            sample: String::new(),
        };
        for window in sample_windows(text) {
            self.add_evidence(&String::from_utf8_lossy(window), &mut evidence);
            if let Some(index) = expected
                && evidence.get_margin(index) >= MIN_MARGIN
                && self.get_coverage(&evidence, index) >= TYPICAL_COVERAGE
            {
                return Identification::Profile(index);
            }
        }
        let by_score = |&a: &usize, &b: &usize| evidence.scores[a].total_cmp(&evidence.scores[b]);
        let Some(best) = (0..self.names.len()).max_by(by_score) else {
            return Identification::Undetermined;
        };
        let is_competitive = |&index: &usize| evidence.get_margin(index) > -2.0 * MIN_MARGIN;
        let expected = expected.filter(is_competitive);
        let coverage = self.get_coverage(&evidence, best);
        if coverage < TYPICAL_COVERAGE
            && (evidence.word_count >= MIN_TRIGRAM_WORDS
                || whatlang::detect_script(&evidence.sample) != Some(whatlang::Script::Latin))
            && let Some(info) = whatlang::detect(&evidence.sample)
            && info.is_reliable()
            && !self.names.iter().any(|name| name == get_english_name(info.lang()))
        {
            return Identification::Other(info.lang().eng_name());
        }
        match expected {
            _ if coverage < MIN_COVERAGE => Identification::Undetermined,
            Some(index) => Identification::Profile(index),
            None if evidence.get_margin(best) >= MIN_MARGIN => Identification::Profile(best),
            None => Identification::Undetermined,
        }
    }

    fn add_evidence(&self, window: &str, evidence: &mut Evidence) {
        evidence.sample.extend([window, " "]);
        let (window, mut lower) = (normalize(window), String::new());
        let words = window.split(|character: char| !character.is_alphabetic());
        for word in words.filter(|word| !word.is_empty()) {
            lower.clear();
            push_lowercase(&mut lower, word);
            match self.words.get(&lower) {
                Some(listings) => {
                    for &(index, log_odds) in listings {
                        evidence.scores[index] += log_odds;
                        evidence.listed_counts[index] += 1;
                    }
                }
                // Probably a name, which is no evidence against any language.
                None if lower != word && word.contains(char::is_lowercase) => continue,
                None => {}
            }
            evidence.word_count += 1;
        }
    }

    fn get_coverage(&self, evidence: &Evidence, index: usize) -> f32 {
        evidence.listed_counts[index] as f32
            / evidence.word_count.max(1) as f32
            / self.masses[index]
    }
}

impl Evidence {
    /// Returns the log likelihood ratio of the profile `index` to the best other profile.
    fn get_margin(&self, index: usize) -> f32 {
        let others = self.scores.iter().enumerate().filter(|&(other, _)| other != index);
        self.scores[index] - others.map(|(_, &score)| score).fold(0.0, f32::max)
    }
}

fn get_english_name(language: whatlang::Lang) -> &'static str {
    if language == whatlang::Lang::Nob { "Norwegian" } else { language.eng_name() }
}

/// Yields disjoint windows of whole words, spread over `text` and starting at its middle.
fn sample_windows(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let window_count = text.len().div_ceil(WINDOW_BYTES);
    let mut indices = Vec::with_capacity(WINDOW_CENTERS.len());
    for center in WINDOW_CENTERS {
        let index = center * window_count / 100;
        if !indices.contains(&index) {
            indices.push(index);
        }
    }
    let find_boundary = move |index: usize| {
        let start = (index * WINDOW_BYTES).min(text.len());
        let space = text[start..].iter().take(WINDOW_BYTES / 4).position(u8::is_ascii_whitespace);
        if index == 0 { 0 } else { start + space.unwrap_or(0) }
    };
    indices.into_iter().map(move |index| &text[find_boundary(index)..find_boundary(index + 1)])
}

#[cfg(test)]
mod tests {
    use super::{WINDOW_BYTES, sample_windows};

    #[test]
    fn sample_windows_cover_each_word_of_a_short_text_once() {
        for word_count in 0..3 * WINDOW_BYTES / 6 {
            let text = "année ".repeat(word_count * 6 / 7);
            let windows =
                sample_windows(text.as_bytes()).map(|bytes| str::from_utf8(bytes).unwrap());
            assert!(windows.flat_map(str::split_whitespace).eq(text.split_whitespace()));
        }
    }
}
