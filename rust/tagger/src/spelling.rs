//! Unicode normalization and letter case.

use std::borrow::Cow;

use unicode_normalization::char::decompose_compatible;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Applies NFC, maps apostrophes and hyphens to ASCII, expands ligatures and removes invisible
/// characters.
#[must_use]
pub fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut normalized = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            // The soft hyphen, zero-width characters, direction marks and the byte-order mark.
            '\u{AD}'
            | '\u{200B}'..='\u{200F}'
            | '\u{202A}'..='\u{202E}'
            | '\u{2060}'
            | '\u{FEFF}' => {}
            '‘' | '’' | '‛' | 'ʼ' | '´' => normalized.push('\''),
            '\u{2010}' | '\u{2011}' => normalized.push('-'),
            // Not all of NFKC, which would also turn m² into m2 and ½ into three characters.
            'ﬀ'..='ﬆ' | 'Ĳ' | 'ĳ' => {
                decompose_compatible(character, |part| normalized.push(part));
            }
            _ => normalized.push(character),
        }
    }
    let is_composed = is_nfc_quick(normalized.chars()) == IsNormalized::Yes;
    Cow::Owned(if is_composed { normalized } else { normalized.nfc().collect() })
}

/// Appends each character of `word` in lower case to `buffer`.
pub fn push_lowercase(buffer: &mut String, word: &str) {
    if word.is_ascii() {
        let start = buffer.len();
        buffer.push_str(word);
        buffer[start..].make_ascii_lowercase();
    } else {
        buffer.extend(word.chars().flat_map(char::to_lowercase));
    }
}

/// Returns `word` with its first letter in upper case.
pub fn capitalize(word: &str) -> String {
    let mut rest = word.chars();
    let first = rest.next().into_iter().flat_map(char::to_uppercase);
    first.chain(rest).collect()
}

/// The letter case of a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    NoLetters,
    /// Includes every word in a script without letter case.
    Lower,
    Capitalized,
    /// At least two upper-case letters and no lower-case letter.
    Upper,
}

impl Case {
    pub fn classify(word: &str) -> Self {
        match word.chars().find(|character| character.is_alphabetic()) {
            None => Self::NoLetters,
            Some(first) if !first.is_uppercase() => Self::Lower,
            Some(_) if word.contains(char::is_lowercase) => Self::Capitalized,
            Some(_) if word.matches(char::is_uppercase).count() == 1 => Self::Capitalized,
            Some(_) => Self::Upper,
        }
    }
}

/// Whether a sentence is in upper case or title case, so that capitals do not indicate names.
///
/// Each item is a word's case and its `is_long_word` value.
pub fn is_headline(words: impl Iterator<Item = (Case, bool)>) -> bool {
    let (mut upper_count, mut capitalized, mut long_count) = (0, 0, 0);
    for (case, is_long) in words {
        match case {
            Case::Lower if is_long => return false,
            Case::Lower | Case::Capitalized => capitalized += 1,
            Case::Upper => upper_count += 1,
            Case::NoLetters => {}
        }
        long_count += usize::from(is_long && case != Case::NoLetters);
    }
    long_count >= 4 || (upper_count >= 2 && upper_count > capitalized)
}

/// Whether `word` has at least 4 characters, so that title case would capitalize it.
pub fn is_long_word(word: &str) -> bool {
    word.chars().nth(3).is_some()
}
