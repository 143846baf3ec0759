//! Compares the parallel sampler with the reference implementation and with planted parameters.

use rayon::prelude::*;

use super::reference::{self, State, log_p_topics, log_p_words, probability};
use super::{Corpus, STORAGES, Texts, get_opinion_counts, make_config, make_grid, to_dense};
use crate::partition::{DocumentStorage, Layout};
use crate::random::Seed;
use crate::sampler::{SamplerConfig, SamplerOutput};

fn to_state(fit: &SamplerOutput, corpus: &Corpus, n_topics: usize) -> State {
    let table = |c| get_opinion_counts(&fit.opinions, c, corpus.opinion_words.n_words, n_topics);
    State {
        documents: to_dense(&fit.documents, n_topics),
        words: to_dense(&fit.words, n_topics),
        opinions: (0..2).map(table).collect(),
    }
}

/// Returns the mean over seeds, and its variance, of three summary statistics of a state.
fn summarize(run: impl Fn(u64) -> State + Sync) -> [(f64, f64); 3] {
    const SEEDS: u32 = 60;
    let summary = |seed: u32| {
        let state = run(seed.into());
        let opinions = state.opinions.iter().map(|table| log_p_words(table, 0.2)).sum();
        [log_p_topics(&state.documents, 0.4), log_p_words(&state.words, 0.3), opinions]
    };
    let all: Vec<[f64; 3]> = (0..SEEDS).into_par_iter().map(summary).collect();
    let n = f64::from(SEEDS);
    [0, 1, 2].map(|which| {
        let mean = all.iter().map(|values| values[which]).sum::<f64>() / n;
        (mean, all.iter().map(|values| (values[which] - mean).powi(2)).sum::<f64>() / (n - 1.0) / n)
    })
}

#[test]
fn fit_matches_reference_sampler() {
    let corpus = Corpus::planted(120, 20);
    let expected = summarize(|seed| reference::sample(&corpus, &make_config(5, 120, seed, None)));
    let max_z_score = |storage, beta| {
        let layout = Some(make_grid(2, storage));
        let observed = summarize(|seed| {
            to_state(
                &corpus.fit(&SamplerConfig { beta, ..make_config(5, 120, seed, layout) }),
                &corpus,
                5,
            )
        });
        let gaps =
            observed.iter().zip(expected).map(|(a, b)| (a.0 - b.0).abs() / (a.1 + b.1).sqrt());
        gaps.fold(0.0, f64::max)
    };
    for storage in STORAGES {
        let gap = max_z_score(storage, 0.3);
        assert!(gap < 3.5, "{storage:?} is {gap} standard errors off");
    }
    assert!(max_z_score(DocumentStorage::Dense16, 0.45) > 3.5, "a wrong prior goes unnoticed");
}

#[test]
fn long_documents_in_several_lanes_match_sequential_sampling() {
    let mut lists = Corpus::planted(132, 20).topic_words.lists;
    lists.sort();
    let long: Vec<_> = lists.chunks(22).map(<[_]>::concat).collect();
    let corpus = Corpus {
        opinion_words: Texts::new(vec![vec![0]; long.len()], 1),
        perspectives: vec![Some(0); long.len()],
        topic_words: Texts::new(long, Corpus::TOPICS * Corpus::WORDS_PER_TOPIC),
    };
    let [shared, sequential] = [0, usize::MAX].map(|min_vectorized_tokens| {
        let layout = Some(Layout {
            min_vectorized_tokens,
            partitions_per_group: 1,
            ..make_grid(1, DocumentStorage::Dense16)
        });
        summarize(|seed| to_state(&corpus.fit(&make_config(3, 150, seed, layout)), &corpus, 3))
    });
    for (a, b) in shared.iter().zip(sequential).take(2) {
        assert!((a.0 - b.0).abs() < 3.5 * (a.1 + b.1).sqrt(), "{a:?} against {b:?}");
    }
}

#[test]
fn fit_recovers_planted_topics_and_opinions() {
    let corpus = Corpus::planted(600, 0);
    for storage in STORAGES {
        // The plain chain converges to a poor mode for about one seed in fifty.
        let plain = make_config(Corpus::TOPICS, 200, 1, Some(make_grid(2, storage)));
        let config = SamplerConfig { alpha: None, n_passes: 20, ..plain };
        let state = to_state(&corpus.fit(&config), &corpus, Corpus::TOPICS);
        for planted in 0..Corpus::TOPICS {
            let topic_words =
                planted * Corpus::WORDS_PER_TOPIC..(planted + 1) * Corpus::WORDS_PER_TOPIC;
            let share = |topic| {
                topic_words
                    .clone()
                    .map(|word| probability(&state.words, word, topic, 0.0))
                    .sum::<f64>()
            };
            let found =
                (0..Corpus::TOPICS).find(|&topic| share(topic) > 0.98).expect("a topic is missing");
            for (perspective, opinion) in state.opinions.iter().enumerate() {
                assert!(probability(opinion, 2 * planted + perspective, found, 0.0) > 0.95);
            }
        }
    }
}

#[test]
fn initialization_recovers_more_planted_topics_than_plain_chain() {
    const TOPICS: usize = 15;
    let mut rng = Seed(0).create_rng();
    let document = |_| {
        let pair = [rng.next_below(TOPICS), rng.next_below(TOPICS)];
        (0..30).map(|_| (pair[rng.next_below(2)] * 20 + rng.next_below(20)) as u32).collect()
    };
    let texts = Texts::new((0..800).map(document).collect(), TOPICS * 20);
    let recoveries = |n_passes| {
        let recovers = |&seed: &u64| {
            let config = SamplerConfig {
                alpha: None,
                beta: 0.02,
                n_passes,
                ..make_config(TOPICS, 100, seed, None)
            };
            let fit = crate::fit(texts.view(), None, &config, &cptm_job::Job::default()).unwrap();
            let words = to_dense(&fit.words, TOPICS);
            let is_recovered = |topic_words: &[Vec<f64>], topic: usize| {
                topic_words.iter().map(|row| row[topic]).sum::<f64>()
                    > 0.9 * reference::total(&words, topic)
            };
            words
                .chunks(20)
                .all(|topic_words| (0..TOPICS).any(|topic| is_recovered(topic_words, topic)))
        };
        (0..10).into_par_iter().filter(recovers).count()
    };
    let (plain, initialized) = (recoveries(0), recoveries(20));
    assert!(initialized >= 9 && plain < initialized, "{plain} against {initialized}");
}

#[test]
fn initialization_recovers_planted_topics_in_twenty_sweeps() {
    const TOPICS: usize = 12;
    // Short and long documents, whose topics recur with a period.
    for (n_documents, length) in [(8000, 30), (48, 5000)] {
        let mut rng = Seed(0).create_rng();
        let document = |index: usize| {
            let pair = [index % TOPICS, rng.next_below(TOPICS)];
            (0..length)
                .map(|_| (pair[rng.next_below(2)] * 20 + rng.next_below(20)) as u32)
                .collect()
        };
        let texts = Texts::new((0..n_documents).map(document).collect(), TOPICS * 20);
        let found = |n_passes| {
            let config = SamplerConfig { beta: 0.02, n_passes, ..make_config(TOPICS, 20, 0, None) };
            let fit = crate::fit(texts.view(), None, &config, &cptm_job::Job::default()).unwrap();
            let words = to_dense(&fit.words, TOPICS);
            assert_eq!(words.concat().iter().sum::<f64>().to_bits(), 240_000.0_f64.to_bits());
            let is_recovered = |topic_words: &[Vec<f64>], topic: usize| {
                topic_words.iter().map(|row| row[topic]).sum::<f64>()
                    > 0.9 * reference::total(&words, topic)
            };
            words
                .chunks(20)
                .filter(|topic_words| (0..TOPICS).any(|topic| is_recovered(topic_words, topic)))
                .count()
        };
        let (plain, started) = (found(0), found(20));
        assert!(started >= TOPICS - 1 && plain < started, "{length}: {plain} against {started}");
    }
}

#[test]
fn fit_recovers_planted_asymmetric_alpha() {
    // A Polya urn with these shares, in tenths, draws from a Dirichlet with alpha (1.2, 0.4, 0.2).
    let mut rng = Seed(3).create_rng();
    let document = |_| {
        let mut urn = [vec![0; 12], vec![1; 4], vec![2; 2]].concat();
        let token = |_| {
            let topic = urn[rng.next_below(urn.len())];
            urn.extend([topic; 10]);
            topic * 10 + rng.next_below(10) as u32
        };
        (0..40).map(token).collect()
    };
    let texts = Texts::new((0..2000).map(document).collect(), 30);
    let config = SamplerConfig { alpha: None, beta: 0.01, ..make_config(3, 400, 0, None) };
    let mut alpha =
        crate::fit(texts.view(), None, &config, &cptm_job::Job::default()).unwrap().alpha;
    alpha.sort_by(f64::total_cmp);
    for (learned, planted) in alpha.iter().zip([0.2, 0.4, 1.2]) {
        assert!((learned / planted - 1.0).abs() < 0.12, "{alpha:?}");
    }
}

#[test]
fn trace_equals_joint_log_likelihood() {
    let corpus = Corpus::planted(50, 20);
    let fit = corpus.fit(&make_config(7, 25, 0, None));
    let state = to_state(&fit, &corpus, 7);
    let expected = (log_p_topics(&state.documents, 0.4) + log_p_words(&state.words, 0.3)) / 1200.0;
    assert_eq!(fit.trace.iter().map(|point| point.0).collect::<Vec<_>>(), [10, 20, 25]);
    assert!((fit.trace[2].1 - expected).abs() < 1e-9);
}

#[test]
fn averaged_counts_give_mean_probabilities() {
    let corpus = Corpus::planted(30, 20);
    let state = |samples: &[usize]| {
        to_state(
            &corpus.fit(&SamplerConfig { samples: samples.to_vec(), ..make_config(7, 1, 0, None) }),
            &corpus,
            7,
        )
    };
    let (mean, singles) = (state(&[2, 5, 9]), [2, 5, 9].map(|sweep| state(&[sweep])));
    let agree = |value: &dyn Fn(&State) -> f64| {
        (singles.iter().map(value).sum::<f64>() / 3.0 - value(&mean)).abs() < 1e-5
    };
    for (row, topic) in (0..10).flat_map(|row| (0..7).map(move |topic| (row, topic))) {
        assert!(agree(&|state| state.documents[row][topic]));
        assert!(agree(&|state| probability(&state.words, row, topic, 0.3)));
        assert!(agree(&|state| probability(&state.opinions[1], row, topic, 0.2)));
    }
}
