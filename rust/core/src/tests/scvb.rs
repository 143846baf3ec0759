//! Compares SCVB0 with a direct implementation of its equations, and checks its invariants.

use cptm_job::Job;

use super::reference::{DenseTable, probability, total};
use super::{Corpus, STORAGES, Texts, expand_assignments, make_config, make_grid, to_dense};
use crate::counts::ExpectedCounts;
use crate::kernel::scvb::TOTALS_INTERVAL;
use crate::sampler::scvb::steps::compute_step_sizes;
use crate::{Communicator, Layout, Sampler, SamplerConfig, create_sampler};

fn make_scvb_config(n_topics: usize, n_passes: usize, layout: Option<Layout>) -> SamplerConfig {
    SamplerConfig { n_passes, samples: Vec::new(), ..make_config(n_topics, 1, 0, layout) }
}

/// Reads the document rows and the word rows of a single partition from a checkpoint.
fn read_rows(sampler: &dyn Sampler, n_topics: usize) -> [DenseTable; 2] {
    type Header = (usize, Vec<f64>, Vec<(usize, f64)>);
    let (_, _, tables): (Header, Vec<f64>, Vec<ExpectedCounts>) =
        borsh::from_slice(&sampler.save(0)).unwrap();
    [0, 1].map(|index| {
        let rows = tables[index].rows().map(|row| row.iter().flat_map(|cell| cell.0));
        rows.map(|row| row.take(n_topics).map(f64::from).collect()).collect()
    })
}

/// Runs one pass over `counts`, which is words × documents, in the order of the words.
///
/// Returns each word's sum of `count * g`, and the mean log probability of a token.
fn run_reference_pass(
    counts: &DenseTable,
    [documents, words]: &mut [DenseTable; 2],
    config: &SamplerConfig,
    pass: usize,
) -> (DenseTable, f64) {
    let (n_topics, alpha) = (config.n_topics, config.alpha.unwrap());
    let nonzero: Vec<_> = counts.concat().into_iter().filter(|&count| count > 0.0).collect();
    let n_tokens: f64 = nonzero.iter().sum();
    let steps = compute_step_sizes(config, pass, n_tokens as f32 / nonzero.len() as f32);
    let (n_words, smoothing) = (words.len() as f64, f64::from(steps.smoothing));
    let beta = config.beta * f64::from(steps.beta_fraction);
    let update = |row: &mut Vec<f64>, added: &[f64], step: f32| {
        let (length, step): (f64, f64) = (row.iter().sum(), step.into());
        let decay = length / (length + step * added.iter().sum::<f64>());
        row.iter_mut().zip(added).for_each(|(old, added)| *old = (*old + step * added) * decay);
    };
    let mut sums = vec![vec![0.0; n_topics]; counts.len()];
    let (mut totals, mut n_entries, mut next_refresh, mut log_likelihood) = (vec![], 0, 0, 0.0);
    for (word, counts) in counts.iter().enumerate() {
        let max_run_tokens = (counts.iter().sum::<f64>() / 8.0).ceil();
        let mut entries = counts.iter().enumerate().filter(|&(_, &count)| count > 0.0).peekable();
        while entries.peek().is_some() {
            if n_entries >= next_refresh {
                totals = (0..n_topics).map(|topic| total(words, topic)).collect();
                next_refresh = n_entries + TOTALS_INTERVAL;
            }
            let (mut run_sums, mut run_tokens) = (vec![0.0; n_topics], 0.0);
            while let Some((document, &count)) = entries.next_if(|_| run_tokens < max_run_tokens) {
                let row = &mut documents[document];
                let weigh = |k: usize| {
                    let probability = (words[word][k] + beta) / (totals[k] + beta * n_words);
                    (row[k] + alpha) * (probability + smoothing / n_words) / (1.0 + smoothing)
                };
                let normalizer: f64 = (0..n_topics).map(weigh).sum();
                let added: Vec<_> = (0..n_topics).map(|k| count * weigh(k) / normalizer).collect();
                let smoothed_length = row.iter().sum::<f64>() + alpha * n_topics as f64;
                log_likelihood += count * (normalizer / smoothed_length).ln();
                update(row, &added, steps.document);
                (0..n_topics).for_each(|k| run_sums[k] += added[k]);
                (run_tokens, n_entries) = (run_tokens + count, n_entries + 1);
            }
            update(
                &mut words[word],
                &run_sums,
                steps.get_word_step(counts.iter().sum::<f64>() as f32),
            );
            (0..n_topics).for_each(|k| sums[word][k] += run_sums[k]);
        }
    }
    (sums, log_likelihood / n_tokens)
}

fn assert_close(actual: &DenseTable, expected: &DenseTable) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.concat().iter().zip(expected.concat()) {
        assert!((actual - expected).abs() < 1e-3 * (1.0 + expected), "{actual} != {expected}");
    }
}

#[test]
fn scvb_matches_reference_implementation() {
    let texts = Corpus::planted(150, 20).topic_words;
    let mut counts = vec![vec![0.0; texts.lists.len()]; texts.n_words];
    for (document, words) in texts.lists.iter().enumerate() {
        for &word in words {
            counts[word as usize][document] += 1.0;
        }
    }
    // A partition's words are ordered by descending frequency.
    let mut order: Vec<_> = (0..texts.n_words).collect();
    order.sort_by(|&a, &b| counts[b].iter().sum::<f64>().total_cmp(&counts[a].iter().sum()));
    let reorder = |table: &DenseTable| order.iter().map(|&word| table[word].clone()).collect();
    let (counts, job) = (reorder(&counts), Job::default());
    let layout = Layout { partitions_per_group: 1, ..make_grid(1, STORAGES[0]) };

    for n_topics in [3, 20, 100, 130] {
        // A small `beta` makes the pruning of the final word counts negligible.
        let config = SamplerConfig { beta: 1e-5, ..make_scvb_config(n_topics, 2, Some(layout)) };
        let shard = texts.shard(&layout);
        let mut sampler = create_sampler(&shard, &config, &[], Communicator::Local, &job).unwrap();
        let mut expected = read_rows(&*sampler, n_topics);
        run_reference_pass(&counts, &mut expected, &config, 1);
        sampler.step(&job).unwrap();
        for (actual, expected) in read_rows(&*sampler, n_topics).iter().zip(&expected) {
            assert_close(actual, expected);
        }
        let (sums, log_likelihood) = run_reference_pass(&counts, &mut expected, &config, 2);
        let output = sampler.finish(&job).unwrap();
        assert_close(&reorder(&to_dense(&output.words, n_topics)), &sums);
        assert!(
            matches!(output.trace[..], [(2, actual)] if (actual - log_likelihood).abs() < 1e-4)
        );
    }
}

#[test]
fn scvb_preserves_row_sums_for_extreme_priors_and_lengths() {
    let texts = Texts::new(vec![vec![0; 70_000], vec![], vec![1], vec![0, 1, 1, 3]], 5);
    for (n_topics, prior) in [(1, 0.1), (2, 1e-8), (40, 1e6), (300, 1e-8)] {
        for alpha in [None, Some(prior)] {
            let config =
                SamplerConfig { alpha, beta: prior, ..make_scvb_config(n_topics, 20, None) };
            let output = crate::fit(texts.view(), None, &config, &Job::default()).unwrap();
            let sum_rows = |table| -> DenseTable {
                to_dense(table, n_topics).iter().map(|row| vec![row.iter().sum()]).collect()
            };
            let to_column = |sums: &[f64]| sums.iter().map(|&sum| vec![sum]).collect();
            assert_close(&sum_rows(&output.documents), &to_column(&[70_000.0, 0.0, 1.0, 4.0]));
            assert_close(&sum_rows(&output.words), &to_column(&[70_001.0, 3.0, 0.0, 1.0, 0.0]));
        }
    }
}

#[test]
fn scvb_recovers_planted_topics_and_opinions() {
    let corpus = Corpus::planted(600, 0);
    for storage in STORAGES {
        let config = make_scvb_config(Corpus::TOPICS, 20, Some(make_grid(2, storage)));
        let output = corpus.fit(&SamplerConfig { alpha: None, beta: 0.02, ..config });
        let words = to_dense(&output.words, Corpus::TOPICS);
        for planted in 0..Corpus::TOPICS {
            let range = planted * Corpus::WORDS_PER_TOPIC..(planted + 1) * Corpus::WORDS_PER_TOPIC;
            let share = |topic| {
                range.clone().map(|word| probability(&words, word, topic, 0.0)).sum::<f64>()
            };
            let topic = (0..Corpus::TOPICS).find(|&topic| share(topic) > 0.98).unwrap();
            for perspective in 0..2 {
                let opinion = super::get_opinion_counts(
                    &output.opinions,
                    perspective as u64,
                    10,
                    Corpus::TOPICS,
                );
                assert!(probability(&opinion, 2 * planted + perspective, topic, 0.0) > 0.95);
            }
        }
        let (documents, tokens) =
            (to_dense(&output.documents, Corpus::TOPICS), expand_assignments(&output.assignments));
        assert_eq!(tokens.len(), corpus.opinion_words.words.len());
        assert!(tokens.iter().all(|&(document, _, topic)| documents[document][topic] > 0.0));
    }
}
