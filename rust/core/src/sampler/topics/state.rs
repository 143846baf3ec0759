//! Averaging and checkpointing of the topic chain's state.

use cptm_job::{Cancelled, Job};
use rayon::prelude::*;

use super::{TopicChain, TopicGroup};
use crate::counts::{Average, TopicTable};
use crate::kernel::Resample;
use crate::sampler::checkpoint::{ChainCheckpoint, restore_topics, save_topics};

impl<C: Resample> TopicChain<C> {
    /// Adds the current state to the averages.
    pub fn record(&mut self, job: &Job) -> Result<(), Cancelled> {
        self.record_with_cleanup(job, |_| ())
    }

    /// Adds expected counts, one table per vocabulary partition of the shard, to the words' averages.
    pub fn record_expected(
        &mut self,
        tables: &[TopicTable],
        weight: f32,
        job: &Job,
    ) -> Result<(), Cancelled> {
        let totals = Some((&self.totals, self.beta_sum() as f32));
        let averages: Vec<_> =
            self.groups.iter_mut().flat_map(|group| &mut group.averages[1..]).collect();
        (averages, tables).into_par_iter().try_for_each(|(average, table)| {
            average.add(weight, totals, job, |word, sum| {
                table.row(word).for_each(|(topic, count)| sum.add_expected(topic, count));
            })
        })
    }

    fn record_with_cleanup(
        &mut self,
        job: &Job,
        cleanup: fn(&mut TopicGroup<C>),
    ) -> Result<(), Cancelled> {
        let (stride, beta_sum) =
            (C::cells_per_document(self.config.n_topics), self.beta_sum() as f32);
        (&mut self.groups, &self.bundles).into_par_iter().try_for_each(|(group, bundle)| {
            group.averages.par_iter_mut().enumerate().try_for_each(
                |(index, average)| match index.checked_sub(1) {
                    None => average.add(1.0, None, job, |document, sum| {
                        let counts = &group.document_counts[document * stride..][..stride];
                        C::for_each_count(counts, |topic, count| sum.add(topic, count));
                    }),
                    Some(part) => {
                        average.add(1.0, Some((&self.totals, beta_sum)), job, |word, sum| {
                            sum.add_row(&bundle[part][word]);
                        })
                    }
                },
            )?;
            cleanup(group);
            Ok(())
        })
    }

    /// Records the last state, and returns the means of the documents and of the words.
    pub fn finish(mut self, job: &Job) -> Result<(TopicTable, TopicTable), Cancelled> {
        // Free the tokens and the recorded tables early, to lower peak memory.
        self.groups.iter_mut().for_each(|group| group.blocks.clear());
        self.record_with_cleanup(job, |group| group.document_counts = Vec::new())?;
        let (mut documents, mut words) = (Vec::new(), Vec::new());
        for group in self.groups {
            let mut tables = group.averages.into_iter().map(Average::finish);
            documents.extend(tables.next());
            words.extend(tables);
        }
        Ok((TopicTable::join(&documents), TopicTable::join(&words)))
    }

    pub fn save(&self, group: usize) -> ChainCheckpoint {
        let TopicGroup { blocks, averages, .. } = &self.groups[group];
        let words = self.grid.vocabulary.parts.iter().map(Vec::as_slice);
        let parts = blocks.par_iter().map(|blocks| save_topics(blocks, words.clone()));
        ChainCheckpoint { topics: parts.collect::<Vec<_>>().concat(), averages: averages.clone() }
    }

    /// Restores a group from a checkpoint, or returns `None` on a mismatch. Call
    /// [`Self::rebuild_counts`] afterwards.
    pub fn restore(&mut self, group: usize, saved: ChainCheckpoint) -> Option<()> {
        let (mut topics, n_topics) = (saved.topics.as_slice(), self.config.n_topics);
        let TopicGroup { blocks, averages, .. } = &mut self.groups[group];
        for blocks in blocks {
            let words = self.grid.vocabulary.parts.iter().map(Vec::as_slice);
            restore_topics(blocks, words, &mut topics, n_topics)?;
        }
        (topics.is_empty() && averages.len() == saved.averages.len()).then_some(())?;
        averages.iter_mut().zip(saved.averages).try_for_each(|(local, saved)| local.restore(saved))
    }
}
