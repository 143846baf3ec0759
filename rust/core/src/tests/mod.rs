//! Tests of the sampler against independently computed results, and their fixtures.

mod enumerated;
mod invariants;
mod keywords;
mod reference;
mod scvb;
mod sharded;
mod statistical;

use cptm_job::Job;

use crate::counts::{CountMatrix, Documents, TopicTable};
use crate::kernel::Resample;
use crate::partition::{Communicator, DocumentStorage, Grid, Layout, OpinionWords, Shard};
use crate::random::Seed;
use crate::sampler::topics::TopicChain;
use crate::sampler::{Assignments, SamplerConfig, SamplerOutput};
use crate::simd::InstructionSet;

const STORAGES: [DocumentStorage; 3] =
    [DocumentStorage::Dense16, DocumentStorage::Dense32, DocumentStorage::Sparse];

/// Documents that own their tokens.
#[derive(Debug, Clone)]
struct Texts {
    lists: Vec<Vec<u32>>,
    words: Vec<u32>,
    ones: Vec<u32>,
    offsets: Vec<u64>,
    lengths: Vec<u32>,
    n_words: usize,
}

impl Texts {
    fn new(lists: Vec<Vec<u32>>, n_words: usize) -> Self {
        let mut offsets = vec![0];
        for list in &lists {
            offsets.push(offsets[offsets.len() - 1] + list.len() as u64);
        }
        let (words, lengths) =
            (lists.concat(), lists.iter().map(|list| list.len() as u32).collect());
        Self { ones: vec![1; words.len()], words, lists, offsets, lengths, n_words }
    }

    fn view(&self) -> CountMatrix<'_> {
        CountMatrix::new(
            Documents::new(&self.words, &self.offsets, self.n_words).unwrap(),
            &self.ones,
        )
        .unwrap()
    }

    fn shard(&self, layout: &Layout) -> Shard<'_> {
        Shard {
            lengths: &self.lengths,
            groups: 0..layout.n_groups,
            topic_words: self.view(),
            opinion_words: None,
        }
    }

    fn make_chain<C: Resample>(&self, config: &SamplerConfig, layout: &Layout) -> TopicChain<C> {
        let (shard, job) = (self.shard(layout), Job::default());
        let groups = shard.build_groups(layout).unwrap();
        let grid = Grid::new(&shard, groups, *layout, &Communicator::Local).unwrap();
        let mut chain = TopicChain::new(&shard, grid, config, Seed(0), &job).unwrap();
        chain.rebuild_counts(&Communicator::Local, &job).unwrap();
        chain
    }
}

#[derive(Debug, Clone)]
struct Corpus {
    topic_words: Texts,
    opinion_words: Texts,
    perspectives: Vec<Option<u32>>,
}

impl Corpus {
    const TOPICS: usize = 5;
    const WORDS_PER_TOPIC: usize = 12;

    /// Generates a corpus in which topic `k` has the `k`-th range of words, and perspective `c` has
    /// the opinion word `2k + c` for it. `noise` is the percentage of tokens with a uniformly
    /// random topic.
    fn planted(n_documents: usize, noise: usize) -> Self {
        let mut rng = Seed(7).create_rng();
        let (mut nouns, mut adjectives) = (Vec::new(), Vec::new());
        for document in 0..n_documents {
            let pair = [rng.next_below(Self::TOPICS), rng.next_below(Self::TOPICS)];
            let mut draw = |count, word: &dyn Fn(usize, usize) -> usize| {
                let token = |_| {
                    let topic = if rng.next_below(100) < noise {
                        rng.next_below(Self::TOPICS)
                    } else {
                        pair[rng.next_below(2)]
                    };
                    word(topic, rng.next_below(Self::WORDS_PER_TOPIC)) as u32
                };
                (0..count).map(token).collect()
            };
            nouns.push(draw(24, &|topic, index| topic * Self::WORDS_PER_TOPIC + index));
            adjectives.push(draw(12, &|topic, _| 2 * topic + document % 2));
        }
        Self {
            topic_words: Texts::new(nouns, Self::TOPICS * Self::WORDS_PER_TOPIC),
            opinion_words: Texts::new(adjectives, 2 * Self::TOPICS),
            perspectives: (0..n_documents).map(|document| Some(document as u32 % 2)).collect(),
        }
    }

    fn opinions(&self) -> OpinionWords<'_> {
        OpinionWords {
            counts: self.opinion_words.view(),
            perspectives: &self.perspectives,
            held_out: None,
        }
    }

    fn fit(&self, config: &SamplerConfig) -> SamplerOutput {
        crate::fit(self.topic_words.view(), Some(self.opinions()), config, &Job::default()).unwrap()
    }
}

fn make_config(n_topics: usize, sweeps: usize, seed: u64, layout: Option<Layout>) -> SamplerConfig {
    SamplerConfig {
        n_topics,
        alpha: Some(0.4),
        beta: 0.3,
        opinion_beta: 0.2,
        keyword_priors: Vec::new(),
        samples: vec![sweeps],
        n_passes: 0,
        seed,
        instruction_set: InstructionSet::default(),
        layout,
    }
}

/// Returns a layout that enables all parallelism, even for a tiny corpus.
fn make_grid(groups: usize, storage: DocumentStorage) -> Layout {
    Layout {
        n_groups: groups,
        partitions_per_group: 2,
        opinion_block_tokens: 200,
        min_vectorized_tokens: 0,
        storage,
    }
}

fn to_dense(matrix: &TopicTable, n_topics: usize) -> Vec<Vec<f64>> {
    let mut dense = vec![vec![0.0; n_topics]; matrix.offsets.len() - 1];
    for (row, values) in dense.iter_mut().enumerate() {
        matrix.row(row).for_each(|(topic, count)| values[topic] = count.into());
    }
    dense
}

/// Sorted (document, word, topic) triples; repeats of a word in a document are exchangeable.
type State = Vec<(usize, usize, usize)>;

/// Reads the assignments from the chain's checkpoint.
fn read_assignments<C: Resample>(texts: &Texts, chain: &TopicChain<C>) -> State {
    let mut tokens: Vec<_> = (0..)
        .zip(&texts.lists)
        .flat_map(|(d, list)| list.iter().map(move |&w| (d, w as usize)))
        .collect();
    tokens.sort_unstable();
    let topics: Vec<_> =
        (0..chain.groups.len()).flat_map(|group| chain.save(group).topics).collect();
    assert_eq!(topics.len(), tokens.len());
    let mut state: State =
        tokens.into_iter().zip(topics).map(|((d, w), z)| (d, w, z.into())).collect();
    state.sort_unstable();
    state
}

fn expand_assignments(all: &Assignments) -> State {
    let tokens = |row: usize| {
        let token = (all.documents[row] as usize, all.words[row] as usize, all.topics[row].into());
        vec![token; all.counts[row] as usize]
    };
    let mut state: State = (0..all.counts.len()).flat_map(tokens).collect();
    state.sort_unstable();
    state
}

/// Returns one perspective's counts, as words × topics.
fn get_opinion_counts(
    table: &TopicTable,
    perspective: u64,
    n_words: usize,
    n_topics: usize,
) -> Vec<Vec<f64>> {
    let mut all = vec![vec![0.0; n_topics]; n_words];
    for (&key, row) in table.keys.iter().zip(to_dense(table, n_topics)) {
        if key >> 32 == perspective {
            all[key as u32 as usize] = row;
        }
    }
    all
}

/// Runs `work` inside a pool of `threads` threads.
fn run_on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
