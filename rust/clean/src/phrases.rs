//! Counts and respells phrases whose words are separated by a space or a hyphen.

use std::ops::Range;

use foldhash::HashMap;

/// Phrases in lower case, with one space between their words.
pub struct PhraseTable {
    /// The index of each phrase; `None` for a sequence of words that only starts a phrase.
    prefixes: HashMap<String, Option<usize>>,
}

impl PhraseTable {
    #[must_use]
    pub fn new(phrases: &[String]) -> Self {
        let mut prefixes = HashMap::default();
        for (index, phrase) in phrases.iter().enumerate() {
            for (end, _) in phrase.match_indices(' ') {
                prefixes.entry(phrase[..end].to_owned()).or_insert(None);
            }
            prefixes.insert(phrase.clone(), Some(index));
        }
        Self { prefixes }
    }

    /// Returns the phrase index of each occurrence in `text` that has no hyphen.
    #[must_use]
    pub fn find_spaced(&self, text: &str) -> Vec<usize> {
        let mut indices = Vec::new();
        self.segment(text, |span, phrase| {
            indices.extend(phrase.filter(|_| !text[span].contains('-')));
        });
        indices
    }

    /// Joins the words of phrase `i` with `separators[i]`, and splits other hyphenated words.
    #[must_use]
    pub fn respell(&self, text: &str, separators: &[String]) -> String {
        let mut output = String::with_capacity(text.len());
        let mut position = 0;
        self.segment(text, |span, phrase| {
            let gap = &text[position..span.start];
            output.push_str(if gap == "-" && position > 0 { " " } else { gap });
            position = span.end;
            match phrase {
                Some(index) => output.push_str(&text[span].replace([' ', '-'], &separators[index])),
                None => output.push_str(&text[span]),
            }
        });
        output + &text[position..]
    }

    /// Calls `emit` with each leftmost longest phrase and each word outside a phrase.
    fn segment(&self, text: &str, mut emit: impl FnMut(Range<usize>, Option<usize>)) {
        let find_word_end = |start: usize| {
            text[start..].find(|c: char| !c.is_alphanumeric()).map_or(text.len(), |n| start + n)
        };
        let (mut position, mut key) = (0, String::new());
        while let Some(gap) = text[position..].find(char::is_alphanumeric) {
            let start = position + gap;
            let (mut word, mut phrase) = (start..find_word_end(start), None);
            position = word.end;
            key.clear();
            loop {
                key.extend(text[word.clone()].chars().flat_map(char::to_lowercase));
                let Some(&index) = self.prefixes.get(&key) else { break };
                if index.is_some() {
                    (position, phrase) = (word.end, index);
                }
                if !text[word.end..].starts_with([' ', '-']) {
                    break;
                }
                key.push(' ');
                word = word.end + 1..find_word_end(word.end + 1);
            }
            emit(start..position, phrase);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PhraseTable;

    #[test]
    fn respell_gives_both_spellings_the_same_result() {
        let table = PhraseTable::new(&["long term", "long term care", "isn t"].map(String::from));
        let separators = ["-", "-", "'"].map(String::from);
        let expected = "Long-term aid isn't long-term-care, health care or long terms -";
        for text in [
            "Long term aid isn t long term care, health care or long terms -",
            "Long-term aid isn't long-term care, health-care or long-terms -",
        ] {
            assert_eq!(table.respell(text, &separators), expected);
        }
        assert_eq!(table.find_spaced("long-term, long term. isn t"), [0, 2]);
    }
}
