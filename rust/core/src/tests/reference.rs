//! A direct implementation of the sampling equations: sequential, with dense tables.

use super::Corpus;
use crate::random::{ScalarRng, Seed};
use crate::sampler::SamplerConfig;

/// Counts by row, then by topic.
pub type DenseTable = Vec<Vec<f64>>;

pub struct State {
    pub documents: DenseTable,
    pub words: DenseTable,
    /// One table for each perspective.
    pub opinions: Vec<DenseTable>,
}

fn draw(weights: &[f64], rng: &mut ScalarRng) -> usize {
    let mut left = f64::from(rng.next_uniform()) * weights.iter().sum::<f64>();
    weights
        .iter()
        .position(|weight| {
            left -= weight;
            left < 0.0
        })
        .unwrap()
}

pub fn total(table: &DenseTable, topic: usize) -> f64 {
    table.iter().map(|row| row[topic]).sum()
}

/// The smoothed probability of a word in a topic.
pub fn probability(table: &DenseTable, word: usize, topic: usize, beta: f64) -> f64 {
    (table[word][topic] + beta) / (total(table, topic) + beta * table.len() as f64)
}

pub fn sample(corpus: &Corpus, config: &SamplerConfig) -> State {
    let (k, alpha) = (config.n_topics, config.alpha.unwrap());
    let mut rng = Seed(config.seed).create_rng();
    let table = |rows| vec![vec![0.0; k]; rows];
    let mut documents = table(corpus.perspectives.len());
    let mut words = table(corpus.topic_words.n_words);
    let mut opinions = vec![table(corpus.opinion_words.n_words); 2];

    let mut start = |lists: &[Vec<u32>]| -> Vec<(usize, usize, usize)> {
        let tokens = lists
            .iter()
            .enumerate()
            .flat_map(|(d, list)| list.iter().map(move |&w| (d, w as usize)));
        tokens.map(|(d, w)| (d, w, rng.next_below(k))).collect()
    };
    let mut topic_tokens = start(&corpus.topic_words.lists);
    let mut expand_assignments = start(&corpus.opinion_words.lists);
    let perspective = |d: usize| corpus.perspectives[d].unwrap() as usize;
    for &(d, w, z) in &topic_tokens {
        documents[d][z] += 1.0;
        words[w][z] += 1.0;
    }
    for &(d, r, x) in &expand_assignments {
        opinions[perspective(d)][r][x] += 1.0;
    }

    for _ in 0..config.samples[0] {
        for (d, w, z) in &mut topic_tokens {
            documents[*d][*z] -= 1.0;
            words[*w][*z] -= 1.0;
            let weight =
                |s: usize| (documents[*d][s] + alpha) * probability(&words, *w, s, config.beta);
            *z = draw(&(0..k).map(weight).collect::<Vec<_>>(), &mut rng);
            documents[*d][*z] += 1.0;
            words[*w][*z] += 1.0;
        }
        for (d, r, x) in &mut expand_assignments {
            let opinion = &mut opinions[perspective(*d)];
            opinion[*r][*x] -= 1.0;
            let weight =
                |s: usize| documents[*d][s] * probability(opinion, *r, s, config.opinion_beta);
            *x = draw(&(0..k).map(weight).collect::<Vec<_>>(), &mut rng);
            opinion[*r][*x] += 1.0;
        }
    }
    State { documents, words, opinions }
}

/// The log probability of a sequence with these counts, under a Dirichlet prior integrated out.
pub fn compute_log_polya(counts: impl Iterator<Item = f64> + Clone, prior: f64) -> f64 {
    let prior_sum = prior * counts.clone().count() as f64;
    let each: f64 =
        counts.clone().map(|count| libm::lgamma(count + prior) - libm::lgamma(prior)).sum();
    each + libm::lgamma(prior_sum) - libm::lgamma(prior_sum + counts.sum::<f64>())
}

pub fn log_p_topics(documents: &DenseTable, alpha: f64) -> f64 {
    documents.iter().map(|row| compute_log_polya(row.iter().copied(), alpha)).sum()
}

pub fn log_p_words(words: &DenseTable, beta: f64) -> f64 {
    (0..words[0].len())
        .map(|topic| compute_log_polya(words.iter().map(|row| row[topic]), beta))
        .sum()
}
