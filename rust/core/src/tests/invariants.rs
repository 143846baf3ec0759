//! Invariants that hold for every corpus and machine.

use cptm_job::{Cancelled, Job};
use fearless_simd::{Level, dispatch};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{
    Corpus, STORAGES, Texts, expand_assignments, get_opinion_counts, make_config, make_grid,
    read_assignments, run_on_threads, to_dense,
};
use crate::counts::{Cell, DenseCell, Documents, SparseCell};
use crate::error::Error;
use crate::kernel::Resample;
use crate::partition::{Block, Communicator, Layout, MAX_LANES, Token};
use crate::random::Seed;
use crate::sampler::SamplerConfig;
use crate::simd::InstructionSet;

const WORDS: usize = 25;

fn corpora() -> impl Strategy<Value = Corpus> {
    let words = || vec(0..WORDS as u32, 0..20);
    vec((words(), words(), proptest::option::weighted(0.9, 0..3_u32)), 1..40)
        .prop_filter("no tokens", |documents| {
            documents.iter().any(|document| !document.0.is_empty())
        })
        .prop_map(|documents| Corpus {
            topic_words: Texts::new(
                documents.iter().map(|document| document.0.clone()).collect(),
                WORDS,
            ),
            opinion_words: Texts::new(
                documents.iter().map(|document| document.1.clone()).collect(),
                WORDS,
            ),
            perspectives: documents.iter().map(|document| document.2).collect(),
        })
}

fn check_recount<C: Resample>(texts: &Texts, n_topics: usize, layout: &Layout) {
    let (config, job) = (make_config(n_topics, 1, 0, None), Job::default());
    let mut chain = texts.make_chain::<C>(&config, layout);
    (0..3).for_each(|sweep| chain.sweep(Seed(sweep), &Communicator::Local, &job).unwrap());

    let mut documents = vec![vec![0.0; n_topics]; texts.lists.len()];
    let mut words = vec![vec![0.0; n_topics]; WORDS];
    let mut totals = vec![0; n_topics];
    for (document, word, topic) in read_assignments(texts, &chain) {
        documents[document][topic] += 1.0;
        words[word][topic] += 1.0;
        totals[topic] += 1;
    }
    assert_eq!(chain.totals.0.as_flattened()[..n_topics], totals);
    let (actual_documents, actual_words) = chain.finish(&job).unwrap();
    assert_eq!(to_dense(&actual_documents, n_topics), documents);
    assert_eq!(to_dense(&actual_words, n_topics), words);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn topic_counts_equal_a_recount(corpus in corpora(), n_topics in 1..=512_usize, groups in 1..4_usize) {
        let layout = make_grid(groups, STORAGES[0]);
        check_recount::<DenseCell<u16>>(&corpus.topic_words, n_topics, &layout);
        check_recount::<DenseCell<u32>>(&corpus.topic_words, n_topics, &layout);
        check_recount::<SparseCell>(&corpus.topic_words, n_topics, &layout);
    }

    #[test]
    fn opinion_counts_equal_a_recount(corpus in corpora(), n_topics in 1..200_usize, storage in 0..3_usize) {
        let layout = Layout { opinion_block_tokens: 15, ..make_grid(2, STORAGES[storage]) };
        let fit = corpus.fit(&make_config(n_topics, 3, 0, Some(layout)));
        let topics = to_dense(&fit.documents, n_topics);
        let mut token_counts = vec![0; topics.len()];
        let mut recount = vec![vec![vec![0.0; n_topics]; WORDS]; 3];
        for (document, word, topic) in expand_assignments(&fit.assignments) {
            prop_assert!(topics[document][topic] > 0.0, "an opinion of a topic that the document lacks");
            recount[corpus.perspectives[document].unwrap() as usize][word][topic] += 1.0;
            token_counts[document] += 1;
        }
        for (perspective, recount) in (0..).zip(recount) {
            prop_assert_eq!(get_opinion_counts(&fit.opinions, perspective, WORDS, n_topics), recount);
        }
        for (document, &token_counts) in token_counts.iter().enumerate() {
            let is_sampled = corpus.perspectives[document].is_some() && !corpus.topic_words.lists[document].is_empty();
            prop_assert_eq!(token_counts, usize::from(is_sampled) * corpus.opinion_words.lists[document].len());
        }
    }

    #[test]
    fn sparse_cell_matches_dense_counts(changes in vec((0..70_usize, any::<bool>()), 0..600)) {
        let (mut sparse, mut dense) = ([SparseCell::default()], [0; 70]);
        for (topic, adds) in changes {
            if adds || dense[topic] == 0 {
                SparseCell::add(&mut sparse, topic);
                dense[topic] += 1;
            } else {
                let found = dispatch!(Level::new(), simd => sparse[0].decrement(simd, topic));
                dense[topic] -= 1;
                let above = dense[topic + 1..].iter().filter(|&&count| count > 0).count();
                prop_assert_eq!(found, (above, dense[topic]));
            }
            let mut observed = Vec::new();
            SparseCell::for_each_count(&sparse, |topic, count| observed.push((topic, count)));
            let expected: Vec<_> = dense.into_iter().enumerate().filter(|cell| cell.1 > 0).collect();
            prop_assert_eq!(observed, expected);
        }
    }

    #[test]
    fn block_preserves_tokens(pairs in vec((0..30_u32, 0..200_000_usize), 0..100)) {
        let mut tokens: Vec<_> = pairs.iter().map(|&(w, d)| Token::new(w, d)).collect();
        let block = Block::new(tokens.clone(), MAX_LANES, || 0);
        let mut kept: Vec<_> = block.assignments().map(|(token, _)| token).collect();
        for (index, token) in kept.iter().enumerate() {
            prop_assert_eq!(block.documents.row(index)[0], token.document());
        }
        kept.sort_unstable();
        tokens.sort_unstable();
        prop_assert_eq!(kept, tokens);
    }

    #[test]
    fn block_step_has_distinct_words_and_documents(pairs in vec((0..30_u32, 0..30_usize), 0..400)) {
        let block = Block::new(pairs.iter().map(|&(w, d)| Token::new(w, d)).collect(), MAX_LANES, || 0);
        let mut tokens = block.assignments().map(|(token, _)| token);
        for step in &block.steps {
            let step: Vec<Token> = tokens.by_ref().take(step.active.count_ones() as usize).collect();
            for (index, a) in step.iter().enumerate() {
                prop_assert!(step[..index].iter().all(|b| a.word() != b.word() && a.document() != b.document()));
            }
        }
        prop_assert_eq!(tokens.count(), 0);
    }
}

#[test]
fn fit_is_independent_of_threads_and_instruction_set() {
    let corpus = Corpus::planted(200, 20);
    let mut likelihoods = Vec::new();
    for (storage, n_topics) in
        [(STORAGES[0], 100), (STORAGES[0], 200), (STORAGES[1], 20), (STORAGES[2], 600)]
    {
        let config = SamplerConfig {
            alpha: None,
            n_passes: 16,
            samples: vec![8, 12],
            ..make_config(n_topics, 1, 5, Some(make_grid(2, storage)))
        };
        let expected = run_on_threads(1, || corpus.fit(&config));
        for ((name, instruction_set), threads) in InstructionSet::available().into_iter().zip(2..) {
            let fit = run_on_threads(threads, || {
                corpus.fit(&SamplerConfig { instruction_set, ..config.clone() })
            });
            assert!(fit == expected, "{name} on {threads} threads differs");
        }
        let scvb = SamplerConfig { samples: Vec::new(), ..config.clone() };
        let expected_scvb = run_on_threads(1, || corpus.fit(&scvb));
        for ((name, instruction_set), threads) in InstructionSet::available().into_iter().zip(2..) {
            let config = SamplerConfig { instruction_set, ..scvb.clone() };
            let is_equal = run_on_threads(threads, || corpus.fit(&config)) == expected_scvb;
            assert!(is_equal, "SCVB0 with {name} on {threads} threads differs");
        }
        assert_ne!(corpus.fit(&SamplerConfig { seed: 6, ..config }), expected);
        likelihoods.push(expected.trace[3].1);
    }
    // Recorded on x86-64, so that other architectures are compared with it.
    assert_eq!(
        likelihoods,
        [
            -4.777_936_359_040_815,
            -5.062_705_358_509_079_5,
            -4.435_901_256_053_892,
            -6.272_876_007_368_61
        ]
    );
}

#[test]
fn fit_supports_counts_above_sixteen_bits() {
    let texts = Texts::new(vec![vec![0; 70_000], vec![0, 1]], 2);
    let fit = crate::fit(texts.view(), None, &make_config(1, 2, 0, None), &Job::default()).unwrap();
    assert_eq!(to_dense(&fit.documents, 1), [[70_000.0], [2.0]]);
    assert_eq!(to_dense(&fit.words, 1), [[70_001.0], [1.0]]);
}

#[test]
fn fit_rejects_invalid_input_and_reports_cancellation() {
    for (words, offsets) in
        [(&[5][..], &[0, 1][..]), (&[0], &[0, 2]), (&[0], &[0, 2, 1]), (&[], &[])]
    {
        assert!(matches!(Documents::new(words, offsets, 5), Err(Error::Input(_))));
    }
    let (texts, job, valid) =
        (Texts::new(vec![vec![0]], 1), Job::default(), make_config(2, 5, 0, None));
    for invalid in [
        make_config(0, 5, 0, None),
        make_config(10_001, 5, 0, None),
        make_config(2, 0, 0, None),
        SamplerConfig { beta: f64::NAN, ..valid.clone() },
        SamplerConfig { alpha: Some(0.0), ..valid.clone() },
    ] {
        assert!(matches!(crate::fit(texts.view(), None, &invalid, &job), Err(Error::Setting(_))));
    }
    job.cancel();
    assert_eq!(crate::fit(texts.view(), None, &valid, &job), Err(Cancelled.into()));
}
