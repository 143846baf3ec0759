//! Results are bit-identical for any shard count and after resuming from a checkpoint.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use cptm_job::{Cancelled, Job};

use super::{Corpus, STORAGES, Texts, make_config, make_grid, run_on_threads};
use crate::error::Error;
use crate::partition::{Communicator, OpinionWords, Shard, Transport};
use crate::random::Seed;
use crate::sampler::{Sampler, SamplerConfig, SamplerOutput, create_sampler};

const GROUPS: usize = 4;

struct Channels(Vec<Sender<Vec<u8>>>, Vec<Mutex<Receiver<Vec<u8>>>>);

impl Transport for Channels {
    fn send(&self, shard: usize, message: &[u8]) -> Result<(), Cancelled> {
        self.0[shard].send(message.to_vec()).map_err(|_| Cancelled)
    }

    fn receive(&self, shard: usize) -> Result<Vec<u8>, Cancelled> {
        self.1[shard].lock().unwrap().recv().map_err(|_| Cancelled)
    }
}

fn make_communicators(n_shards: usize) -> Vec<Communicator> {
    let mut links: Vec<_> = (0..n_shards).map(|_| Channels(Vec::new(), Vec::new())).collect();
    for (from, to) in (0..n_shards).flat_map(|from| (0..n_shards).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        links[from].0.push(sender);
        links[to].1.push(receiver.into());
    }
    (0..)
        .zip(links)
        .map(|(index, transport)| Communicator::Shard {
            index,
            n_shards,
            transport: Box::new(transport),
        })
        .collect()
}

/// Runs `work` on each shard's sampler. A shard receives only its own documents.
fn run_on_shards<T: Send>(
    corpus: &Corpus,
    config: &SamplerConfig,
    (communicators, saved): (Vec<Communicator>, &[Vec<u8>]),
    work: impl Fn(Box<dyn Sampler>, usize) -> T + Sync,
) -> Result<Vec<T>, Error> {
    let (n_shards, lengths) = (communicators.len(), &corpus.topic_words.lengths);
    let starts = config.layout.unwrap().compute_boundaries(lengths);
    let run = |index: usize, communicator| {
        let groups = GROUPS * index / n_shards..GROUPS * (index + 1) / n_shards;
        let local = starts[2 * groups.start]..starts[2 * groups.end];
        let [nouns, adjectives] = [&corpus.topic_words, &corpus.opinion_words]
            .map(|texts| Texts::new(texts.lists[local.clone()].to_vec(), texts.n_words));
        let held_out: Vec<bool> = local.clone().map(|document| document % 5 == 0).collect();
        let opinion_words = Some(OpinionWords {
            counts: adjectives.view(),
            perspectives: &corpus.perspectives[local],
            held_out: Some(&held_out),
        });
        let saved = saved.get(groups.clone()).unwrap_or_default();
        let saved: Vec<&[u8]> = saved.iter().map(Vec::as_slice).collect();
        let shard = Shard { lengths, groups, topic_words: nouns.view(), opinion_words };
        run_on_threads(1 + index % 2, || {
            Ok(work(
                create_sampler(&shard, config, &saved, communicator, &Job::default())?,
                shard.groups.len(),
            ))
        })
    };
    std::thread::scope(|scope| {
        let spawn = |(index, communicator)| scope.spawn(move || run(index, communicator));
        let shards: Vec<_> = communicators.into_iter().enumerate().map(spawn).collect();
        shards.into_iter().map(|shard| shard.join().unwrap()).collect()
    })
}

fn finish(
    corpus: &Corpus,
    config: &SamplerConfig,
    from: (Vec<Communicator>, &[Vec<u8>]),
) -> Result<SamplerOutput, Error> {
    let finish = |sampler: Box<dyn Sampler>, _| sampler.finish(&Job::default()).unwrap();
    run_on_shards(corpus, config, from, finish).map(SamplerOutput::join)
}

fn run_to_checkpoint(
    corpus: &Corpus,
    config: &SamplerConfig,
    communicators: Vec<Communicator>,
    steps: usize,
) -> Vec<Vec<u8>> {
    let save = |mut sampler: Box<dyn Sampler>, groups| {
        (0..steps).for_each(|_| sampler.step(&Job::default()).unwrap());
        (0..groups).map(|group| sampler.save(group)).collect::<Vec<_>>()
    };
    run_on_shards(corpus, config, (communicators, &[]), save).unwrap().concat()
}

fn make_full_config(storage: crate::partition::DocumentStorage) -> SamplerConfig {
    let layout = crate::Layout { opinion_block_tokens: 50, ..make_grid(GROUPS, storage) };
    SamplerConfig {
        alpha: None,
        n_passes: 16,
        samples: vec![8, 12, 16],
        keyword_priors: super::keywords::make_priors(&[3, 1], 10),
        ..make_config(20, 1, 3, Some(layout))
    }
}

#[test]
fn fit_is_independent_of_shards_and_checkpoints() {
    let mut corpus = Corpus::planted(150, 20);
    // One perspective that occurs in a single shard, and documents without a perspective.
    corpus.perspectives[..6].fill(Some(7));
    corpus.perspectives[140..].fill(None);
    let scvb = SamplerConfig { samples: Vec::new(), ..make_full_config(STORAGES[0]) };
    let plain = SamplerConfig { n_passes: 0, ..make_full_config(STORAGES[0]) };
    for config in STORAGES.map(make_full_config).into_iter().chain([scvb, plain]) {
        let expected = finish(&corpus, &config, (vec![Communicator::Local], &[])).unwrap();
        assert_ne!(expected.training_split_opinions.counts.len(), 0);
        for shards in 2..=GROUPS {
            assert_eq!(
                finish(&corpus, &config, (make_communicators(shards), &[])).unwrap(),
                expected
            );
        }
        // At the start, between merges, around the last pass, at and between samples, at the end,
        // and in the chains on fixed topics.
        for steps in [0, 1, 9, 15, 16, 17, 24, 26, 32, 36] {
            let saved =
                run_to_checkpoint(&corpus, &config, make_communicators(1 + steps % 3), steps);
            assert_eq!(
                saved,
                run_to_checkpoint(&corpus, &config, vec![Communicator::Local], steps)
            );
            let resumed =
                finish(&corpus, &config, (make_communicators(1 + steps % GROUPS), &saved));
            assert!(resumed.unwrap() == expected, "after {steps} steps");
        }
    }
}

#[test]
fn create_sampler_rejects_corrupt_checkpoints() {
    let config = make_full_config(STORAGES[0]);
    assert!(count_rejected_bit_flips(&config, 30) > 100);
    // Most flips in a float give another valid float, which must not cause a panic.
    assert!(count_rejected_bit_flips(&config, 9) > 30);
    assert!(count_rejected_bit_flips(&SamplerConfig { samples: Vec::new(), ..config }, 16) > 100);
}

/// Resumes from 300 copies of a checkpoint with one bit flipped, and counts the rejections.
fn count_rejected_bit_flips(config: &SamplerConfig, steps: usize) -> usize {
    let corpus = Corpus::planted(20, 20);
    let whole = run_to_checkpoint(&corpus, config, vec![Communicator::Local], steps);
    let resume =
        |corpus, saved: &[Vec<u8>]| finish(corpus, config, (vec![Communicator::Local], saved));
    let other = Corpus::planted(21, 20);
    assert_eq!(resume(&other, &whole), Err(Error::InvalidCheckpoint));

    let (mut rng, mut n_rejected) = (Seed(0).create_rng(), 0);
    for _ in 0..300 {
        let mut saved = whole.clone();
        let bytes = &mut saved[rng.next_below(GROUPS)];
        let index = rng.next_below(bytes.len());
        bytes[index] ^= 1 << rng.next_below(8);
        n_rejected += usize::from(resume(&corpus, &saved).is_err());
    }
    n_rejected
}
