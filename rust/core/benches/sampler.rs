//! Sampler throughput on a synthetic corpus: `cargo bench -p cptm-core`.

use cptm_core::{CountMatrix, Documents, InstructionSet, OpinionWords, SamplerConfig, fit};
use cptm_job::Job;
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::{Rng, SeedableRng};

const DOCUMENTS: u32 = 5_000;
const LENGTH: u32 = 80;
const WORDS: u32 = 10_000;
const SWEEPS: usize = 20;

/// Generates documents that each mix three of fifty topics, with skewed word frequencies.
fn tokens(seed: u64) -> Vec<u32> {
    let mut rng = Pcg32::seed_from_u64(seed);
    let token = |index: u32| {
        let topic = (index / LENGTH * (1 + rng.next_u32() % 3)) % 50;
        let rank = rng.next_u32() % (2 << (rng.next_u32() % 11));
        (topic * (WORDS / 50) + rank) % WORDS
    };
    (0..DOCUMENTS * LENGTH).map(token).collect()
}

fn sampler(criterion: &mut Criterion) {
    let (nouns, adjectives) = (tokens(0), tokens(1));
    let offsets: Vec<u64> = (0..=DOCUMENTS).map(|document| (document * LENGTH).into()).collect();
    let ones = vec![1; nouns.len()];
    let [nouns, adjectives] = [&nouns, &adjectives].map(|words| {
        CountMatrix::new(Documents::new(words, &offsets, WORDS as usize).unwrap(), &ones).unwrap()
    });

    let mut group = criterion.benchmark_group("fit");
    group.sample_size(10);
    let mut measure = |id, n_topics, instruction_set, opinions: Option<OpinionWords<'_>>| {
        let config = SamplerConfig {
            keyword_priors: Vec::new(),
            n_topics,
            alpha: Some(50.0 / n_topics as f64),
            beta: 0.02,
            opinion_beta: 0.02,
            samples: vec![SWEEPS],
            n_passes: 0,
            seed: 0,
            instruction_set,
            layout: None,
        };
        let chains = 1 + u64::from(opinions.is_some());
        group.throughput(Throughput::Elements(
            chains * u64::from(DOCUMENTS * LENGTH) * SWEEPS as u64,
        ));
        group.bench_function(id, |bencher| {
            bencher.iter(|| fit(nouns, opinions, &config, &Job::default()).unwrap());
        });
    };
    for n_topics in [25, 100, 300, 1000] {
        measure(BenchmarkId::new("topics", n_topics), n_topics, InstructionSet::default(), None);
    }
    for (name, instruction_set) in InstructionSet::available() {
        measure(BenchmarkId::new("instructions", name), 100, instruction_set, None);
    }
    for count in [17, 500] {
        let perspectives: Vec<_> = (0..DOCUMENTS).map(|document| Some(document % count)).collect();
        let opinions =
            OpinionWords { counts: adjectives, perspectives: &perspectives, held_out: None };
        measure(
            BenchmarkId::new("perspectives", count),
            100,
            InstructionSet::default(),
            Some(opinions),
        );
    }
    group.finish();
}

criterion_group!(benches, sampler);
criterion_main!(benches);
