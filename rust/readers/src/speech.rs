//! The output of the format parsers.

use std::collections::BTreeMap;
use std::mem::take;

use indexmap::IndexSet;

pub type Fields = BTreeMap<String, String>;

/// The distinct tab-separated (word, lemma, tag) triples, in order of first occurrence.
pub type Lexicon = IndexSet<String>;

#[derive(Debug, Default)]
pub struct Speech {
    pub fields: Fields,
    /// The running text, if the speech has no tags.
    pub text: Option<String>,
    /// Each token's lexicon index; empty if the speech has no tags.
    pub tokens: Vec<u32>,
    pub starts_sentence: Vec<bool>,
    /// Whether a tagged speech has text outside its tokens, which is dropped.
    pub is_partly_tagged: bool,
}

/// Accumulates the speeches of one file.
#[derive(Debug, Default)]
pub struct Transcript {
    speeches: Vec<Speech>,
    lexicon: Lexicon,
    current: Option<Speech>,
    /// The running text of the current speech.
    pub(crate) text: String,
    /// Whether any of `text` lies outside tokens.
    pub(crate) has_untokenized_text: bool,
    tagged: bool,
    inside_sentence: bool,
    entry: String,
}

impl Transcript {
    pub(crate) fn in_speech(&self) -> bool {
        self.current.is_some()
    }

    pub(crate) fn token_count(&self) -> usize {
        self.current.as_ref().map_or(0, |s| s.tokens.len())
    }

    pub(crate) fn begin_speech(&mut self, fields: Fields) -> Result<(), String> {
        if self.in_speech() {
            return Err("a speech element is nested inside another".into());
        }
        self.current = Some(Speech { fields, ..Speech::default() });
        (self.tagged, self.has_untokenized_text, self.inside_sentence) = (false, false, false);
        Ok(())
    }

    pub(crate) fn set_field(&mut self, name: &str, value: &str) {
        if let Some(speech) = &mut self.current {
            insert_field(&mut speech.fields, name, value);
        }
    }

    pub(crate) fn push_token(&mut self, word: &str, lemma: &str, tag: &str) {
        let Some(speech) = &mut self.current else {
            return;
        };
        self.entry.clear();
        for (part, end) in [(word, "\t"), (lemma, "\t"), (tag, "")] {
            push_collapsed(&mut self.entry, part.trim());
            self.entry.push_str(end);
        }
        let index = self
            .lexicon
            .get_index_of(&self.entry)
            .unwrap_or_else(|| self.lexicon.insert_full(self.entry.clone()).0);
        speech.tokens.push(index as u32);
        speech.starts_sentence.push(!self.inside_sentence);
        self.inside_sentence = true;
        self.tagged |= !tag.is_empty();
    }

    pub(crate) fn end_sentence(&mut self) {
        self.inside_sentence = false;
    }

    pub(crate) fn end_paragraph(&mut self) {
        self.end_sentence();
        end_line(&mut self.text);
    }

    pub(crate) fn end_speech(&mut self) {
        let mut text = take(&mut self.text);
        let Some(mut speech) = self.current.take() else {
            return;
        };
        if self.tagged {
            speech.is_partly_tagged = self.has_untokenized_text;
        } else {
            text.truncate(text.trim_end().len());
            speech = Speech { fields: speech.fields, text: Some(text), ..Speech::default() };
        }
        self.speeches.push(speech);
    }

    /// Returns the speeches, with their tokens reindexed into the `shared` lexicon.
    pub(crate) fn reindex_into(mut self, shared: &mut Lexicon) -> Vec<Speech> {
        let entries = self.lexicon.into_iter();
        let indices: Vec<u32> = entries.map(|e| shared.insert_full(e).0 as u32).collect();
        for token in self.speeches.iter_mut().flat_map(|s| &mut s.tokens) {
            *token = indices[*token as usize];
        }
        self.speeches
    }
}

/// Sets the field `name`, unless `value` is blank.
pub(crate) fn insert_field(fields: &mut Fields, name: &str, value: &str) {
    let mut collapsed = String::new();
    push_collapsed(&mut collapsed, value.trim());
    if !collapsed.is_empty() {
        fields.insert(name.into(), collapsed);
    }
}

/// Appends `fragment` to `text`, collapsing each run of XML whitespace to one space.
pub(crate) fn push_collapsed(text: &mut String, fragment: &str) {
    for (index, word) in fragment.split([' ', '\t', '\n', '\r']).enumerate() {
        if index > 0 && !text.is_empty() && !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
        text.push_str(word);
    }
}

pub(crate) fn end_line(text: &mut String) {
    text.truncate(text.trim_end().len());
    if !text.is_empty() {
        text.push('\n');
    }
}
