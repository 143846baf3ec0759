//! The estimates that a sampler returns.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::counts::TopicTable;
use crate::sampler::Assignments;

#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct SamplerOutput {
    /// Mean counts, documents × topics.
    pub documents: TopicTable,
    /// Mean counts, words × topics.
    pub words: TopicTable,
    /// Mean counts, (perspective, opinion word) pairs × topics.
    pub opinions: TopicTable,
    /// Like `opinions`, from a separate chain without the held-out documents, whose words would
    /// otherwise influence the other documents' assignments.
    pub training_split_opinions: TopicTable,
    /// The opinion tokens' topics in the final state.
    pub assignments: Assignments,
    pub alpha: Vec<f64>,
    /// Pairs of a sweep and `ln p(topic words, topics)` per token after it.
    pub trace: Vec<(usize, f64)>,
}

impl SamplerOutput {
    /// Combines the outputs of all shards, given in shard order.
    #[must_use]
    pub fn join(mut shards: Vec<Self>) -> Self {
        let mut table = |select: fn(&mut Self) -> &mut TopicTable| {
            TopicTable::join(&shards.iter_mut().map(select).map(std::mem::take).collect::<Vec<_>>())
        };
        let mut joined = Self {
            documents: table(|shard| &mut shard.documents),
            words: table(|shard| &mut shard.words),
            opinions: table(|shard| &mut shard.opinions),
            training_split_opinions: table(|shard| &mut shard.training_split_opinions),
            ..Self::default()
        };
        for Self { assignments, alpha, trace, .. } in shards {
            joined.assignments.documents.extend(assignments.documents);
            joined.assignments.topics.extend(assignments.topics);
            joined.assignments.words.extend(assignments.words);
            joined.assignments.counts.extend(assignments.counts);
            (joined.alpha, joined.trace) = (alpha, trace);
        }
        joined
    }
}
