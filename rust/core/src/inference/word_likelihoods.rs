//! Likelihoods and topic draws for words, given fixed topics and document mixtures.

use cptm_job::Job;
use rayon::prelude::*;

use crate::counts::Documents;
use crate::error::Error;
use crate::random::Seed;

/// Documents per task. Fixed, so that the draws do not depend on the thread count.
const CHUNK_DOCUMENTS: usize = 256;

/// Topic `k` gives a word `w` of document `d` the weight `mixture[d,k] * table[w,k]`.
pub struct Mixtures<'a> {
    pub words: Documents<'a>,
    /// Each document's non-zero topics, as indices into a vocabulary of topics.
    pub topics: Documents<'a>,
    /// The weight of each of those topics.
    pub weights: &'a [f32],
    /// Word probabilities, as words × topics.
    pub table: &'a [f32],
}

impl Mixtures<'_> {
    /// Returns each word's weights summed over the topics.
    pub fn compute_likelihoods(&self, job: &Job) -> Result<Vec<f32>, Error> {
        self.map_words(job, |_| {
            |_: &[u32], cumulative: &[f32]| cumulative.last().copied().unwrap_or(0.0)
        })
    }

    /// Draws each word's topic in proportion to its weights; 0 if all are zero.
    pub fn draw_topics(&self, seed: u64, job: &Job) -> Result<Vec<u16>, Error> {
        self.map_words(job, |chunk| {
            let mut rng = Seed(seed).derive(chunk).create_rng();
            move |topics: &[u32], cumulative: &[f32]| {
                let target = rng.next_uniform() * cumulative.last().unwrap_or(&0.0);
                topics
                    .get(cumulative.partition_point(|&sum| sum <= target))
                    .map_or(0, |&topic| topic as u16)
            }
        })
    }

    /// Maps each word's candidate topics and cumulative weights with the closure made for its
    /// chunk.
    fn map_words<T: Send + Clone, F: FnMut(&[u32], &[f32]) -> T>(
        &self,
        job: &Job,
        make_mapper: impl Fn(usize) -> F + Sync,
    ) -> Result<Vec<T>, Error> {
        let (n_documents, n_topics) = (self.words.n_documents(), self.topics.n_words());
        if self.topics.n_documents() != n_documents
            || self.weights.len() != self.topics.n_tokens()
            || self.table.len() != self.words.n_words() * n_topics
        {
            return Err(Error::Input(format!(
                "Expected {n_documents} mixtures, {} weights and {} table values; got {}, {} and {}.",
                self.topics.n_tokens(),
                self.words.n_words() * n_topics,
                self.topics.n_documents(),
                self.weights.len(),
                self.table.len()
            )));
        }
        let map_chunk = |chunk: usize| {
            let (mut map_word, mut results) = (make_mapper(chunk), Vec::new());
            let mut cumulative = vec![0.0; n_topics];
            for document in chunk * CHUNK_DOCUMENTS..n_documents.min((chunk + 1) * CHUNK_DOCUMENTS)
            {
                job.check()?;
                let (topics, weights) =
                    (self.topics.get(document), &self.weights[self.topics.range(document)]);
                cumulative.resize(topics.len(), 0.0);
                for &word in self.words.get(document) {
                    let row = &self.table[word as usize * n_topics..][..n_topics];
                    let mut sum = 0.0;
                    for ((&topic, weight), cumulative) in
                        topics.iter().zip(weights).zip(&mut cumulative)
                    {
                        sum += weight * row[topic as usize];
                        *cumulative = sum;
                    }
                    results.push(map_word(topics, &cumulative));
                }
            }
            Ok(results)
        };
        let chunks = (0..n_documents.div_ceil(CHUNK_DOCUMENTS)).into_par_iter().map(map_chunk);
        Ok(chunks.collect::<Result<Vec<_>, Error>>()?.concat())
    }
}
