//! Checks that keyword priors select their topics, and stay out of the estimates.

use cptm_job::Job;

use super::reference::{probability, total};
use super::{Corpus, STORAGES, make_config, make_grid, to_dense};
use crate::{Error, SamplerConfig, SparseCount};

/// Returns priors that give topic `k` the first two words of the planted topic `planted[k]`.
pub fn make_priors(planted: &[usize], count: u32) -> Vec<SparseCount> {
    let make_pair = |(topic, planted): (u16, &usize)| {
        let first = (planted * Corpus::WORDS_PER_TOPIC) as u32;
        [first, first + 1].map(|word| SparseCount { word, topic, count })
    };
    (0..).zip(planted).flat_map(make_pair).collect()
}

#[test]
fn keyword_priors_put_planted_topics_at_their_indices() {
    let (corpus, planted) = (Corpus::planted(600, 0), [4, 0, 2]);
    let schedules = [(0, vec![60]), (20, vec![5, 10]), (20, vec![])];
    for ((n_passes, samples), storage) in schedules.into_iter().zip(STORAGES) {
        let output = corpus.fit(&SamplerConfig {
            beta: 0.02,
            keyword_priors: make_priors(&planted, 300),
            n_passes,
            samples,
            ..make_config(Corpus::TOPICS, 1, 0, Some(make_grid(2, storage)))
        });
        let words = to_dense(&output.words, Corpus::TOPICS);
        for (topic, planted) in planted.into_iter().enumerate() {
            let range = planted * Corpus::WORDS_PER_TOPIC..(planted + 1) * Corpus::WORDS_PER_TOPIC;
            let share: f64 = range.map(|word| probability(&words, word, topic, 0.0)).sum();
            assert!(share > 0.95, "{share} of topic {topic} after {n_passes} passes");
        }
        let n_tokens: f64 = (0..Corpus::TOPICS).map(|topic| total(&words, topic)).sum();
        assert!((n_tokens - 600.0 * 24.0).abs() < 10.0, "{n_tokens}");
    }
}

#[test]
fn fit_rejects_keyword_priors_out_of_range() {
    let texts = Corpus::planted(10, 0).topic_words;
    for (word, topic, count) in [(60, 0, 1), (0, 5, 1), (0, 0, 0), (0, 0, u32::MAX)] {
        let keyword_priors = vec![SparseCount { word, topic, count }];
        let config = SamplerConfig { keyword_priors, ..make_config(5, 1, 0, None) };
        let result = crate::fit(texts.view(), None, &config, &Job::default());
        assert!(matches!(result, Err(Error::Setting(_))));
    }
}
