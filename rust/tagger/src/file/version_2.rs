//! The body of a version 2 file: Deflate-compressed Borsh, with hash tables in byte columns.

use std::io::{ErrorKind, Read, Result};

use borsh::{BorshDeserialize, BorshSerialize};
use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};

use super::columns::Columns;
use crate::dictionary::Dictionary;
use crate::lemma::{Alternative, LemmaLexicon, Lemmatizer, Rule};
use crate::model::Model;
use crate::weights::{MAX_BUCKETS, Weights};

/// About 100 times the size of a built-in tagger.
const MAX_DECOMPRESSED_BYTES: u64 = 1 << 30;

#[derive(BorshSerialize, BorshDeserialize)]
struct Body {
    language: String,
    punctuated_words: Vec<String>,
    dictionary: Columns,
    clusters: Columns,
    bucket_count: u32,
    weights: Columns,
    rules: Vec<Rule>,
    suffix_rules: Columns,
    lemmas: Columns,
    alternatives: Vec<(u64, Vec<Alternative>)>,
    capitalizes_nouns: bool,
}

pub fn encode(model: &Model, lexicon: &LemmaLexicon) -> Result<Vec<u8>> {
    let mut alternatives = Vec::from_iter(lexicon.alternatives.clone());
    alternatives.sort_unstable_by_key(|(key, _)| *key);
    let body = borsh::to_vec(&Body {
        language: model.language.clone(),
        punctuated_words: model.punctuated_words.clone(),
        dictionary: Columns::encode(model.dictionary.words.clone().into_iter()),
        clusters: Columns::encode(model.clusters.clone().into_iter()),
        bucket_count: model.weights.bucket_count() as u32,
        weights: Columns::encode(model.weights.features()),
        rules: model.lemmatizer.rules.clone(),
        suffix_rules: Columns::encode(model.lemmatizer.suffix_rules.clone().into_iter()),
        lemmas: Columns::encode(lexicon.lemmas.iter().map(|&key| (key, ()))),
        alternatives,
        capitalizes_nouns: lexicon.capitalizes_nouns,
    })?;
    let mut compressed = Vec::new();
    DeflateEncoder::new(&*body, Compression::default()).read_to_end(&mut compressed)?;
    Ok(compressed)
}

pub fn decode(compressed: &[u8]) -> Result<Model> {
    let mut bytes = Vec::new();
    DeflateDecoder::new(compressed).take(MAX_DECOMPRESSED_BYTES).read_to_end(&mut bytes)?;
    let body: Body = borsh::from_slice(&bytes)?;
    let bucket_count = body.bucket_count as usize;
    if !(1..=MAX_BUCKETS).contains(&bucket_count) {
        return Err(ErrorKind::InvalidData.into());
    }
    let lexicon = LemmaLexicon {
        lemmas: body.lemmas.decode()?.into_iter().map(|(key, ())| key).collect(),
        alternatives: body.alternatives.into_iter().collect(),
        capitalizes_nouns: body.capitalizes_nouns,
    };
    Ok(Model {
        language: body.language,
        punctuated_words: body.punctuated_words,
        dictionary: Dictionary { words: body.dictionary.decode()?.into_iter().collect() },
        clusters: body.clusters.decode()?.into_iter().collect(),
        weights: Weights::new(bucket_count, body.weights.decode()?.into_iter()),
        lemmatizer: Lemmatizer {
            rules: body.rules,
            suffix_rules: body.suffix_rules.decode()?.into_iter().collect(),
            lexicon: Some(lexicon),
        },
    })
}
