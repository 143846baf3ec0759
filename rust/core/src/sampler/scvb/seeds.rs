//! The choice of a seed document for each topic.
//!
//! Topics that start from documents form in about half the passes that random ones need.

use std::ops::Range;

use cptm_job::Cancelled;
use rayon::prelude::*;

use crate::counts::{SparseCount, round_counts};
use crate::partition::{Communicator, Grid, Shard};
use crate::random::Seed;

/// A longer document is subsampled, so that topics differ even if they share a seed document.
const MAX_SEED_TOKENS: u32 = 100;
/// The number of random documents from which each topic's seed is chosen.
const CANDIDATE_COUNT: usize = 12;
/// The sum of a seed's counts, which are fixed-point probabilities.
pub const SEED_SCALE: u32 = 1 << 20;

/// Pairs of a word and its count.
type Candidate = Vec<(u32, u32)>;

/// Returns the counts of each topic's seed document.
///
/// A topic takes the candidate whose words the earlier seeds cover least, so that small subjects
/// get a seed too.
pub fn choose_seeds(
    shard: &Shard<'_>,
    grid: &Grid,
    topics: Range<usize>,
    seed: Seed,
    communicator: &Communicator,
) -> Result<Vec<SparseCount>, Cancelled> {
    let local = draw_candidates(shard, grid, CANDIDATE_COUNT * topics.len(), seed);
    // Exactly one shard has each candidate.
    let concatenate = |mut all: Vec<Candidate>, others: Vec<Candidate>| {
        all.iter_mut().zip(others).for_each(|(candidate, other)| candidate.extend(other));
        all
    };
    let candidates = communicator.all_reduce(local, concatenate)?;
    let (mut seeds, mut coverage) = (Vec::new(), vec![0.0; grid.frequencies.len()]);
    for (topic, candidates) in topics.zip(candidates.chunks(CANDIDATE_COUNT)) {
        let sum_coverage = |candidate: &Candidate| -> f64 {
            candidate.iter().map(|&(word, count)| f64::from(count) * coverage[word as usize]).sum()
        };
        let best = candidates.iter().min_by(|a, b| sum_coverage(a).total_cmp(&sum_coverage(b)));
        for &(word, count) in best.into_iter().flatten() {
            coverage[word as usize] +=
                f64::from(count) / f64::from(grid.frequencies[word as usize]);
            seeds.push(SparseCount { word, topic: topic as u16, count });
        }
    }
    Ok(seeds)
}

/// Draws documents in proportion to their lengths. Those of other shards are left empty.
fn draw_candidates(shard: &Shard<'_>, grid: &Grid, count: usize, seed: Seed) -> Vec<Candidate> {
    let add_length = |end: &mut usize, &length: &u32| {
        *end += length as usize;
        Some(*end)
    };
    let ends: Vec<_> = shard.lengths.iter().scan(0, add_length).collect();
    let draw = |index| {
        let mut rng = seed.derive(index).create_rng();
        let (token, uniform) = (rng.next_below(grid.n_tokens), rng.next_uniform());
        let document = ends.partition_point(|&end| end <= token);
        let (length, mut candidate) = (shard.lengths[document], Candidate::new());
        if let Some(local_index) = document.checked_sub(grid.groups[0].first_document)
            && local_index < shard.topic_words.n_documents()
        {
            let size = length.min(MAX_SEED_TOKENS);
            let scale = |(word, count)| (word as usize, count as f32 * size as f32 / length as f32);
            round_counts(
                shard.topic_words.entries(local_index).map(scale),
                uniform,
                |word, count| {
                    candidate.push((word as u32, count * (SEED_SCALE / size)));
                },
            );
        }
        candidate
    };
    (0..count).into_par_iter().map(draw).collect()
}
