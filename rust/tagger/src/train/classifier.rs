//! Multinomial logistic regression, trained with `AdaGrad`, pruned and quantized to 8 bits.

use std::array;
use std::ops::Range;

use cptm_job::{Cancelled, Job};
use fastrand::Rng;
use foldhash::HashMap;

use super::dictionary::build_dictionary;
use super::treebank::Treebank;
use crate::context_features::{History, extract_context_features};
use crate::dictionary::Clusters;
use crate::key::Key;
use crate::upos::{TAG_COUNT, Upos};
use crate::weights::{
    BUCKET_CAPACITY, LANES, MAX_BUCKETS, WEIGHT_SCALE, Weights, get_bucket_index,
};
use crate::word_features::{self, WINDOW_RADIUS, WINDOW_SIZE, WordAttributes};

/// The number of jackknife folds. Each fold's features use the dictionary of the other folds, so
/// that unknown words are as frequent in training as in new text.
const FOLD_COUNT: usize = 8;
const LEARNING_RATE: f32 = 0.12;
const DROPOUT: f32 = 0.15;

#[derive(Clone, Copy, Default)]
struct Row {
    weights: [f32; TAG_COUNT],
    squared_gradients: f32,
}

#[derive(Default)]
struct Classifier {
    row_indices: HashMap<Key, u32>,
    rows: Vec<Row>,
    /// The bucket count of the final table; 0 until pruning.
    bucket_count: usize,
    /// The row indices of the current token's features.
    active_rows: Vec<u32>,
}

/// A word's attributes in one fold, and its range in `TrainingSet::features` per window index.
struct WordFeatures {
    attributes: WordAttributes,
    features: [Range<usize>; WINDOW_SIZE],
}

/// Padded sentences as indices into `words`, and the feature keys that `words` refers to.
struct TrainingSet {
    sentences: Vec<Vec<u32>>,
    words: Vec<WordFeatures>,
    features: Vec<Key>,
}

pub fn train_classifier(
    treebank: &Treebank,
    clusters: &Clusters,
    job: &Job,
) -> Result<Weights, Cancelled> {
    let training_set = TrainingSet::new(treebank, clusters, job)?;
    let mut order: Vec<usize> = (treebank.sentences.iter().enumerate())
        .flat_map(|(sentence_index, (_, weight))| {
            std::iter::repeat_n(sentence_index, usize::from(*weight))
        })
        .collect();
    let epoch_count = if order.len() < 100_000 { 10 } else { 4 };
    let mut rng = Rng::with_seed(0);
    let mut classifier = Classifier::default();
    let mut features = Vec::new();
    for epoch in 0..epoch_count {
        if epoch == epoch_count / 2 {
            classifier.prune();
        }
        // Not `Rng::shuffle`, whose draws depend on the width of `usize`.
        order.sort_by_cached_key(|_| rng.u64(..));
        for (position, &sentence_index) in order.iter().enumerate() {
            let progress =
                (epoch as f32 + position as f32 / order.len() as f32) / epoch_count as f32;
            let rate = LEARNING_RATE * (2.0 - 2.0 * progress).min(1.0);
            job.advance(
                (100 * (epoch * order.len() + position) / (epoch_count * order.len())) as u64
                    - job.done(),
            )?;
            let mut history = History::START;
            let windows = training_set.sentences[sentence_index].windows(WINDOW_SIZE);
            for (window, &row) in windows.zip(&treebank.sentences[sentence_index].0) {
                let fixed_tag =
                    training_set.words[window[WINDOW_RADIUS] as usize].attributes.fixed_tag;
                history.push(fixed_tag.unwrap_or_else(|| {
                    training_set.collect_features(window, history, &mut features);
                    features.retain(|_| rng.f32() >= DROPOUT);
                    classifier.update(&features, treebank.lexicon[row as usize].upos, rate)
                }));
            }
        }
    }
    Ok(classifier.quantize())
}

impl TrainingSet {
    fn new(treebank: &Treebank, clusters: &Clusters, job: &Job) -> Result<Self, Cancelled> {
        // Contiguous sentences share a fold, because a document repeats its rare words.
        let block_length = (treebank.sentences.len() / (5 * FOLD_COUNT)).max(1);
        let get_fold = |sentence: usize| sentence / block_length % FOLD_COUNT;
        let sentences = vec![Vec::new(); treebank.sentences.len()];
        let mut training_set = Self { sentences, words: Vec::new(), features: Vec::new() };
        for fold in 0..FOLD_COUNT {
            let dictionary = build_dictionary(treebank, |sentence| get_fold(sentence) != fold);
            let mut ids = HashMap::default();
            for sentence_index in (0..treebank.sentences.len())
                .filter(|&sentence_index| get_fold(sentence_index) == fold)
            {
                job.check()?;
                let rows = treebank.sentences[sentence_index].0.iter();
                let words = rows.map(|&row| treebank.lexicon[row as usize].word.as_str());
                let padded =
                    [""; WINDOW_RADIUS].into_iter().chain(words).chain([""; WINDOW_RADIUS]);
                let word_ids = padded.map(|word| {
                    *ids.entry(word).or_insert_with(|| {
                        let mut features: [Vec<Key>; WINDOW_SIZE] = Default::default();
                        let emit = |window_index: usize, key| features[window_index].push(key);
                        let attributes =
                            word_features::extract_word_features(word, &dictionary, clusters, emit);
                        training_set.add_word(attributes, features)
                    })
                });
                training_set.sentences[sentence_index] = word_ids.collect();
            }
        }
        Ok(training_set)
    }

    fn add_word(&mut self, attributes: WordAttributes, features: [Vec<Key>; WINDOW_SIZE]) -> u32 {
        let features = features.map(|keys| {
            self.features.extend(&keys);
            self.features.len() - keys.len()..self.features.len()
        });
        self.words.push(WordFeatures { attributes, features });
        (self.words.len() - 1) as u32
    }

    fn collect_features(&self, window: &[u32], history: History, features: &mut Vec<Key>) {
        let words: [_; WINDOW_SIZE] = array::from_fn(|index| &self.words[window[index] as usize]);
        features.clear();
        features.extend(extract_context_features(words.map(|word| &word.attributes), history));
        for (index, word) in words.into_iter().enumerate() {
            features.extend(&self.features[word.features[index].clone()]);
        }
    }
}

impl Classifier {
    /// Takes one gradient step and returns the predicted tag, which the caller uses as history.
    fn update(&mut self, features: &[Key], gold_tag: Upos, rate: f32) -> Upos {
        self.active_rows.clear();
        self.active_rows.extend(features.iter().filter_map(|key| self.row_indices.get(key)));
        let mut scores = [0.0; TAG_COUNT];
        for &index in &self.active_rows {
            for (score, weight) in scores.iter_mut().zip(&self.rows[index as usize].weights) {
                *score += weight;
            }
        }
        let best =
            (1..TAG_COUNT).fold(0, |best, tag| if scores[tag] > scores[best] { tag } else { best });
        let odds = scores.map(|score| libm::expf(score - scores[best]));
        let total: f32 = odds.iter().sum();
        let mut gradient = odds.map(|odds| odds / total);
        gradient[gold_tag as usize] -= 1.0;

        let error = -gradient[gold_tag as usize];
        if error > 0.3 && self.bucket_count == 0 {
            self.allocate_rows(features);
        }
        if error > 0.005 {
            for &index in &self.active_rows {
                let row = &mut self.rows[index as usize];
                row.squared_gradients += error * error;
                let step_size = rate / (row.squared_gradients + 1.0).sqrt();
                for (weight, derivative) in row.weights.iter_mut().zip(gradient) {
                    *weight -= step_size * derivative;
                }
            }
        }
        Upos::ALL[best]
    }

    /// Allocates rows for new `features`. Called only on errors, which bounds the table size.
    fn allocate_rows(&mut self, features: &[Key]) {
        for &key in features {
            self.row_indices.entry(key).or_insert_with(|| {
                self.active_rows.push(self.rows.len() as u32);
                self.rows.push(Row::default());
                (self.rows.len() - 1) as u32
            });
        }
    }

    /// Keeps the features with the largest product of weight norm and accumulated gradient.
    fn prune(&mut self) {
        let importance = |row: &Row| {
            let size: f32 = row.weights.iter().map(|weight| weight * weight).sum();
            size * row.squared_gradients.sqrt()
        };
        let mut ranked: Vec<_> = (self.row_indices.iter())
            .map(|(&key, &index)| (importance(&self.rows[index as usize]), key, index))
            .collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        self.bucket_count = (ranked.len() / 2).clamp(1, MAX_BUCKETS);
        let mut occupancy = vec![0; self.bucket_count];
        ranked.retain(|&(_, key, _)| {
            let count = &mut occupancy[get_bucket_index(key, self.bucket_count)];
            *count += 1;
            *count <= BUCKET_CAPACITY
        });
        self.row_indices = (0..).zip(&ranked).map(|(index, &(_, key, _))| (key, index)).collect();
        self.rows = ranked.iter().map(|&(.., index)| self.rows[index as usize]).collect();
    }

    fn quantize(&self) -> Weights {
        let mut row_indices: Vec<_> = self.row_indices.iter().collect();
        row_indices.sort_unstable();
        let rows = row_indices.into_iter().map(|(&key, &index)| {
            let weights = self.rows[index as usize].weights;
            let scale = f32::from(WEIGHT_SCALE) * (1.0 - DROPOUT);
            (key, array::from_fn(|tag| ((weights[tag] - weights[LANES]) * scale).round() as i8))
        });
        Weights::new(self.bucket_count, rows)
    }
}
