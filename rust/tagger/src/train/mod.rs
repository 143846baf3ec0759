//! Deterministic training: the same treebank gives the same file on any machine.

mod classifier;
mod dictionary;
mod lemmatizer;
mod treebank;

use cptm_job::{Cancelled, Job};

pub use treebank::{Example, Treebank};

use crate::key;
use crate::model::Model;

/// Trains a tagger and advances `job` from 0 to 100.
pub fn train(language: &str, treebank: &Treebank, job: &Job) -> Result<Model, Cancelled> {
    let clusters = treebank.clusters.iter();
    let clusters = clusters.map(|(word, groups)| (key::hash_text(word), *groups)).collect();
    Ok(Model {
        language: language.to_owned(),
        punctuated_words: treebank.find_punctuated_words(),
        dictionary: dictionary::build_dictionary(treebank, |_| true),
        weights: classifier::train_classifier(treebank, &clusters, job)?,
        lemmatizer: lemmatizer::train_lemmatizer(treebank, job)?,
        clusters,
    })
}
