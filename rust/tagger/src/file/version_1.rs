//! The body of a version 1 file: uncompressed Borsh. It is read, but no longer written.

use borsh::BorshDeserialize;
use foldhash::HashMap;

use crate::dictionary::{Clusters, Dictionary};
use crate::lemma::{Lemmatizer, Rule};
use crate::model::Model;
use crate::weights::Weights;

#[derive(BorshDeserialize)]
struct Body {
    language: String,
    punctuated_words: Vec<String>,
    dictionary: Dictionary,
    clusters: Clusters,
    weights: Weights,
    rules: Vec<Rule>,
    suffix_rules: HashMap<u64, u32>,
}

pub fn decode(bytes: &[u8]) -> std::io::Result<Model> {
    let Body { language, mut punctuated_words, dictionary, clusters, weights, rules, suffix_rules } =
        borsh::from_slice(bytes)?;
    // Version 1 tokenizes these languages by their built-in rules alone.
    if matches!(&*language, "en" | "nl") {
        punctuated_words.clear();
    }
    let lemmatizer = Lemmatizer { rules, suffix_rules, lexicon: None };
    Ok(Model { language, punctuated_words, dictionary, clusters, weights, lemmatizer })
}
