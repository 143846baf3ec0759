//! Splits text into whitespace-delimited chunks, chunks into words, and words into sentences.

mod chunks;
mod sentences;

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

pub use chunks::{Chunk, Chunks};
pub use sentences::{BoundaryRole, SentenceSplitter};

use crate::spelling::normalize;

/// The token pattern. Earlier alternatives take precedence.
static TOKEN_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
          (?: https?:// | www\. ) [^\p{Z}\p{Cc}<>"]* [\p{L}\p{N}/]
        | [A-Za-z0-9] [A-Za-z0-9._+-]* @ [A-Za-z0-9-]+ (?: \. [A-Za-z0-9-]+ )+
        | (?: [A-Za-z] \. ){2,} | Ph\.D\.
        | LETTER (?: LETTER | [-'&] LETTER )*
        | \.+ | -+ | [!?]+ | '' | `` | ,,
        | [^\p{Z}\p{Cc}]"#;
    let letter = r"(?: [0-9]+ (?: [.,:/] [0-9]+ )+ | [\p{L}\p{M}\p{N}] )";
    Regex::new(&pattern.replace("LETTER", letter)).expect("the pattern is valid")
});

/// The tokenization rules of one language. All words are in lower case.
#[derive(Debug, Default)]
pub struct TokenizerRules {
    /// Words that include their final period: "hon.".
    pub abbreviations: Vec<String>,
    /// Prefixes that are split off before a vowel: French "l'".
    pub elisions: Vec<String>,
    /// Suffixes that are split off: "n't", French "-il". Each has an apostrophe or a hyphen.
    pub clitic_suffixes: Vec<String>,
    /// Clitics that include the preceding apostrophe: Dutch "'s avonds".
    pub apostrophe_clitics: Vec<String>,
    /// Words that are split at `|` and nowhere else: "can|not", "rendez-vous".
    pub contractions: Vec<String>,
    /// Whether a number of one or two digits includes a following period: German "3. Oktober".
    pub ordinal_periods: bool,
}

#[derive(Debug, Default)]
pub struct Tokenizer {
    rules: TokenizerRules,
    /// Lower-case words that include their final period or apostrophe.
    punctuated_words: HashSet<String>,
    /// The abbreviations with an inner period: "f.eks.".
    compound_abbreviations: Vec<String>,
    /// Each contraction without its `|`, and the index at which it is split, or 0.
    contractions: Vec<(String, usize)>,
}

impl Tokenizer {
    /// `learned` holds the abbreviations and elisions of the model's treebank.
    pub fn new(rules: TokenizerRules, learned: &[String]) -> Self {
        let punctuated_words = rules.abbreviations.iter().chain(learned).cloned().collect();
        let contractions = (rules.contractions.iter())
            .map(|word| (word.replace('|', ""), word.find('|').unwrap_or(0)))
            .collect();
        let compound_abbreviations = (rules.abbreviations.iter())
            .filter(|word| word.matches('.').count() > 1)
            .cloned()
            .collect();
        Self { rules, punctuated_words, compound_abbreviations, contractions }
    }

    /// Calls `emit` with each normalized word of `chunk`.
    pub fn split(&self, chunk: &str, mut emit: impl FnMut(&str)) {
        let chunk = normalize(chunk);
        if !chunk.is_empty() && chunk.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            return self.split_word(&chunk, &mut emit);
        }
        let mut position = 0;
        while let Some(token) = TOKEN_PATTERN.find_at(&chunk, position) {
            let rest = &chunk[token.start()..];
            let word = &rest[..token.len() + self.count_attached_bytes(rest, token.len())];
            self.split_word(word, &mut emit);
            position = token.start() + word.len();
        }
    }

    /// Returns the number of bytes after `text[..length]` that belong to the same token.
    fn count_attached_bytes(&self, text: &str, length: usize) -> usize {
        let (word, rest) = text.split_at(length);
        if word == "'" {
            let next = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
            let is_clitic =
                self.rules.apostrophe_clitics.iter().any(|c| c.eq_ignore_ascii_case(next));
            let is_quoted = rest[next.len()..].starts_with('\'');
            return if is_clitic && !is_quoted { next.len() } else { 0 };
        }
        if rest.starts_with('.')
            && let Some(abbreviation) = self.compound_abbreviations.iter().find(|abbreviation| {
                text.get(..abbreviation.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(abbreviation))
            })
        {
            return abbreviation.len().saturating_sub(length);
        }
        let is_initial = length == 1 && word != "I" && word.as_bytes()[0].is_ascii_uppercase();
        let is_ordinal = self.rules.ordinal_periods
            && length <= 2
            && word.bytes().all(|byte| byte.is_ascii_digit());
        let keeps_period = rest.starts_with('.')
            && !rest.starts_with("..")
            && (is_initial || is_ordinal || self.is_punctuated_word(&text[..=length]));
        let keeps_apostrophe = rest.starts_with('\'') && self.is_elision(&text[..=length]);
        usize::from(keeps_period || keeps_apostrophe)
    }

    fn is_punctuated_word(&self, word: &str) -> bool {
        self.punctuated_words.contains(&word.to_lowercase())
    }

    fn is_elision(&self, word: &str) -> bool {
        self.rules.elisions.contains(&word.to_lowercase())
    }

    fn split_word(&self, word: &str, emit: &mut impl FnMut(&str)) {
        let contraction =
            self.contractions.iter().find(|(form, _)| form.eq_ignore_ascii_case(word));
        let split_index = match contraction {
            Some(&(_, split_index)) => Some(split_index),
            None if word.contains(['\'', '-']) => {
                self.find_elision(word).or_else(|| self.find_clitic_suffix(word))
            }
            None => None,
        };
        match split_index.filter(|&split_index| 0 < split_index && split_index < word.len()) {
            Some(split_index) => {
                self.split_word(&word[..split_index], emit);
                self.split_word(&word[split_index..], emit);
            }
            None => emit(word),
        }
    }

    /// Returns the length of the elided word at the start of `word`.
    fn find_elision(&self, word: &str) -> Option<usize> {
        let (prefix, rest) = word.split_at(word.find('\'')? + 1);
        // Dutch "m'n" and "d'r" are not French elisions.
        let precedes_consonant =
            rest.starts_with(|next: char| next.is_ascii_lowercase() && !"aeiouyh".contains(next));
        let is_elided =
            self.is_punctuated_word(prefix) || (!precedes_consonant && self.is_elision(prefix));
        is_elided.then_some(prefix.len())
    }

    fn find_clitic_suffix(&self, word: &str) -> Option<usize> {
        self.rules.clitic_suffixes.iter().find_map(|suffix| {
            let start = word.len().checked_sub(suffix.len())?;
            word.get(start..)?.eq_ignore_ascii_case(suffix).then_some(start)
        })
    }
}
