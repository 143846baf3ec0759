//! Compares the chain's state frequencies on tiny corpora with the enumerated posterior.

use std::collections::BTreeMap;

use cptm_job::Job;

use super::reference::{DenseTable, log_p_topics, log_p_words};
use super::{State, Texts, expand_assignments, make_config, read_assignments, run_on_threads};
use crate::counts::{DenseCell, SparseCell};
use crate::kernel::Resample;
use crate::partition::{Communicator, Layout, OpinionWords};
use crate::random::Seed;
use crate::sampler::opinions::OpinionChain;

const DRAWS: usize = 40_000;
/// Sweeps between draws, enough to make them nearly independent.
const THINNING: usize = 6;

fn enumerate(
    texts: &Texts,
    n_topics: usize,
    log_weight: impl Fn(&State) -> f64,
) -> BTreeMap<State, f64> {
    let tokens = texts
        .lists
        .iter()
        .enumerate()
        .flat_map(|(d, list)| list.iter().map(move |&w| (d, w as usize)));
    let mut weights = BTreeMap::new();
    for code in 0..n_topics.pow(texts.words.len() as u32) {
        let topic = |index| code / n_topics.pow(index) % n_topics;
        let mut state: State =
            tokens.clone().zip(0..).map(|((d, w), index)| (d, w, topic(index))).collect();
        state.sort_unstable();
        let weight = log_weight(&state).exp();
        *weights.entry(state).or_default() += weight;
    }
    let total: f64 = weights.values().sum();
    weights
        .into_iter()
        .filter(|&(_, weight)| weight > 0.0)
        .map(|(state, weight)| (state, weight / total))
        .collect()
}

fn count(cells: impl Iterator<Item = (usize, usize)>, rows: usize, n_topics: usize) -> DenseTable {
    let mut table = vec![vec![0.0; n_topics]; rows];
    cells.for_each(|(row, topic)| table[row][topic] += 1.0);
    table
}

/// Pearson's chi-square, in standard deviations above its mean.
fn compute_chi_square_z(observed: &[State], expected: &BTreeMap<State, f64>) -> f64 {
    let mut times = BTreeMap::<&State, f64>::new();
    for state in observed {
        assert!(expected.contains_key(state), "{state:?} is impossible");
        *times.entry(state).or_default() += 1.0;
    }
    let term = |(state, p): (&State, &f64)| {
        let expected_count = p * observed.len() as f64;
        (times.get(state).unwrap_or(&0.0) - expected_count).powi(2) / expected_count
    };
    let degrees_of_freedom = (expected.len() - 1) as f64;
    (expected.iter().map(term).sum::<f64>() - degrees_of_freedom)
        / (2.0 * degrees_of_freedom).sqrt()
}

fn draw_thinned_states<T: Send>(
    chain: &mut T,
    sweep: impl Fn(&mut T, Seed) + Sync,
    state: impl Fn(&T) -> State + Sync,
) -> Vec<State> {
    let draw = |draw| {
        (0..THINNING).for_each(|n| sweep(chain, Seed(1).derive(draw * THINNING + n)));
        state(chain)
    };
    run_on_threads(1, || (0..DRAWS).map(draw).collect())
}

fn check_topics<C: Resample>(texts: &Texts, n_topics: usize) {
    let (layout, job) = (Layout::choose(&texts.lengths, n_topics, true), Job::default());
    let mut chain = texts.make_chain::<C>(&make_config(n_topics, 1, 0, None), &layout);
    let observed = draw_thinned_states(
        &mut chain,
        |chain, seed| chain.sweep(seed, &Communicator::Local, &job).unwrap(),
        |chain| read_assignments(texts, chain),
    );
    let posterior = |alpha, beta| {
        enumerate(texts, n_topics, |state| {
            let documents =
                count(state.iter().map(|&(d, _, z)| (d, z)), texts.lists.len(), n_topics);
            let words = count(state.iter().map(|&(_, w, z)| (w, z)), texts.n_words, n_topics);
            log_p_topics(&documents, alpha) + log_p_words(&words, beta)
        })
    };
    let z_score = compute_chi_square_z(&observed, &posterior(0.4, 0.3));
    assert!(z_score < 4.0, "{z_score}");
    assert!(
        compute_chi_square_z(&observed, &posterior(0.6, 0.3)) > 6.0,
        "a wrong alpha goes unnoticed"
    );
    assert!(
        compute_chi_square_z(&observed, &posterior(0.4, 1.0)) > 6.0,
        "a wrong beta goes unnoticed"
    );
}

#[test]
fn topic_chain_matches_enumerated_posterior() {
    let texts = Texts::new(vec![vec![0, 0, 1], vec![], vec![1, 2]], 3);
    check_topics::<DenseCell<u16>>(&texts, 3);
    check_topics::<DenseCell<u32>>(&texts, 3);
    check_topics::<SparseCell>(&texts, 3);
}

#[test]
fn topic_chain_matches_enumerated_posterior_with_35_topics() {
    let texts = Texts::new(vec![vec![0, 0]], 3);
    check_topics::<DenseCell<u16>>(&texts, 35);
    check_topics::<DenseCell<u32>>(&texts, 35);
    check_topics::<SparseCell>(&texts, 35);
}

fn check_opinions<C: Resample>() {
    const TOPICS: usize = 3;
    let frozen_topics = Texts::new(vec![vec![0, 0, 1], vec![1, 2, 2, 2], vec![0, 2]], TOPICS);
    let frozen = count(
        frozen_topics
            .lists
            .iter()
            .enumerate()
            .flat_map(|(d, list)| list.iter().map(move |&z| (d, z as usize))),
        3,
        TOPICS,
    );
    let texts = Texts::new(vec![vec![0, 1], vec![0, 0, 2], vec![0, 1]], 4);
    let perspectives = [0, 0, 1];

    let stride = C::cells_per_document(TOPICS);
    let mut cells = vec![C::default(); 3 * stride];
    for (document, topics) in cells.chunks_mut(stride).zip(&frozen_topics.lists) {
        for &topic in topics {
            C::add(document, topic as usize);
        }
    }
    let (config, job) = (make_config(TOPICS, 1, 0, None), Job::default());
    let words = OpinionWords {
        counts: texts.view(),
        perspectives: &perspectives.map(Some),
        held_out: None,
    };
    let layout = Layout::choose(&frozen_topics.lengths, TOPICS, true);
    let shard = frozen_topics.shard(&layout);
    let groups = shard.build_groups(&layout).unwrap();
    let mut chain = OpinionChain::new::<C>(
        (&shard, &words),
        &groups,
        (&config, &layout),
        Seed(0),
        (&Communicator::Local, &job),
    )
    .unwrap();
    chain.rebuild_counts(&Communicator::Local, &job).unwrap();
    let observed = draw_thinned_states(
        &mut chain,
        |chain, seed| chain.sweep(&[&cells], seed, &Communicator::Local, &job).unwrap(),
        |chain| expand_assignments(&chain.assignments()),
    );
    let conditional = |perspectives: [u32; 3]| {
        enumerate(&texts, TOPICS, |state| {
            let of_perspective = |c| {
                let local = state.iter().filter(|&&(d, ..)| perspectives[d] == c);
                log_p_words(&count(local.map(|&(_, r, x)| (r, x)), texts.n_words, TOPICS), 0.2)
            };
            state.iter().map(|&(d, _, x)| frozen[d][x].ln()).sum::<f64>()
                + of_perspective(0)
                + of_perspective(1)
        })
    };
    let z_score = compute_chi_square_z(&observed, &conditional(perspectives));
    assert!(z_score < 4.0, "{z_score}");
    assert!(
        compute_chi_square_z(&observed, &conditional([0, 0, 0])) > 6.0,
        "pooled perspectives go unnoticed"
    );
}

#[test]
fn opinion_chain_matches_enumerated_conditional() {
    check_opinions::<DenseCell<u16>>();
    check_opinions::<DenseCell<u32>>();
    check_opinions::<SparseCell>();
}
