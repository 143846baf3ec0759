//! The log-likelihood and the update of `alpha`, both computed from count histograms.

use cptm_job::Cancelled;
use rayon::prelude::*;

use super::{Bundle, TopicChain, TopicGroup};
use crate::kernel::Resample;
use crate::partition::Communicator;
use crate::sampler::priors::{Histogram, compute_log_rising_factorial, update_alpha};

impl<C: Resample> TopicChain<C> {
    /// Updates `alpha` if `learn_alpha` is set, and returns `ln p(words, topics)` per token.
    pub fn evaluate(
        &mut self,
        learn_alpha: bool,
        communicator: &Communicator,
    ) -> Result<f64, Cancelled> {
        let n_topics = self.config.n_topics;
        // One histogram per topic of its document counts, then of all word counts, then of document
        // lengths.
        let histograms = |(group, bundle): (&TopicGroup<C>, &Bundle)| {
            let mut all = vec![Histogram::default(); n_topics + 2];
            for document in group.document_counts.chunks_exact(C::cells_per_document(n_topics)) {
                let mut length = 0;
                C::for_each_count(document, |topic, count| {
                    all[topic].record(count as usize);
                    length += count as usize;
                });
                all[n_topics + 1].record(length);
            }
            let entries = bundle.iter().flatten().flatten();
            entries.for_each(|entry| all[n_topics].record(entry.count as usize));
            all
        };
        let local = (&self.groups, &self.bundles).into_par_iter().map(histograms);
        let local = local.reduce_with(Histogram::add_elementwise).unwrap_or_default();
        let all = communicator.all_reduce(local, Histogram::add_elementwise)?;
        let (by_topic, in_words, lengths) = (&all[..n_topics], &all[n_topics], &all[n_topics + 1]);
        if learn_alpha {
            update_alpha(&mut self.alpha, by_topic, lengths);
        }
        let beta_sum = self.beta_sum();
        let topic_term = |topic: usize| {
            by_topic[topic].sum_log_rising_factorials(self.alpha[topic])
                - compute_log_rising_factorial(beta_sum, self.totals[topic].into())
        };
        let joint = (0..n_topics).map(topic_term).sum::<f64>()
            + in_words.sum_log_rising_factorials(self.config.beta)
            - lengths.sum_log_rising_factorials(self.alpha.iter().sum());
        Ok(joint / f64::from(self.totals.0.as_flattened().iter().sum::<u32>().max(1)))
    }
}
