//! Selection of the topic pairs to merge during initialization.
//!
//! A chain with exactly K topics often converges to a local mode that splits one true topic and
//! fuses two others, and single-token moves cannot escape it. With extra topics every true topic is
//! represented, and the duplicates are then merged.

use borsh::{BorshDeserialize, BorshSerialize};
use cptm_job::{Cancelled, Job};

use crate::counts::{ExpectedCounts, round_row};
use crate::random::VectorRng;
use crate::sampler::SamplerConfig;

const MERGE_ROUNDS: usize = 4;
/// Topics must have formed before they are merged.
const UNMERGED_PASSES: usize = 7;
/// With fewer passes, the merged topics would not settle.
const MIN_PASSES: usize = 16;
/// A row's pairs grow with the square of its topics, so only this many of its largest counts are used.
const MAX_ROW_TOPICS: usize = 24;
/// Above this topic count, comparing all pairs costs more than it gains.
const MAX_MERGED_TOPICS: usize = 1500;

/// Returns the number of topics after SCVB0 pass `pass`, including extra topics.
pub fn count_topics_after(config: &SamplerConfig, pass: usize) -> usize {
    let SamplerConfig { n_topics, n_passes, .. } = *config;
    if n_passes < MIN_PASSES {
        return n_topics;
    }
    let n_free = n_topics.saturating_sub(config.count_keyword_topics());
    let n_extra = (n_free / 2).min(MAX_MERGED_TOPICS.saturating_sub(n_topics));
    let completed_rounds = pass.saturating_sub(UNMERGED_PASSES).min(MERGE_ROUNDS);
    n_topics + n_extra * (MERGE_ROUNDS - completed_rounds) / MERGE_ROUNDS
}

/// The overlap of each topic pair in the documents and in the words.
///
/// For topics `a < b`, index `a * n_topics + b` holds the sum of [`compute_split_entropy`] over the
/// rows. Sums are fixed-point multiples of `1 / SCALE`, so they do not depend on summation order.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Overlaps([Vec<i64>; 2]);

const SCALE: f64 = 1024.0;

fn x_log_x(count: u32) -> f64 {
    f64::from(count) * libm::log(count.max(1).into())
}

/// Returns the entropy of the split `a : b`, multiplied by `a + b`.
fn compute_split_entropy(a: u32, b: u32) -> f64 {
    x_log_x(a + b) - x_log_x(a) - x_log_x(b)
}

impl Overlaps {
    /// Computes the overlaps in a table of documents and one of words, rounded to integers.
    pub fn compute(
        [documents, words]: [&ExpectedCounts; 2],
        n_topics: usize,
        mut rng: VectorRng,
        job: &Job,
    ) -> Result<Self, Cancelled> {
        let mut sum = |table| sum_row_overlaps(table, n_topics, &mut rng, job);
        Ok(Self([sum(documents)?, sum(words)?]))
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (sum, other) in self.0.iter_mut().flatten().zip(other.0.into_iter().flatten()) {
            *sum += other;
        }
        self
    }
}

fn sum_row_overlaps(
    table: &ExpectedCounts,
    n_topics: usize,
    rng: &mut VectorRng,
    job: &Job,
) -> Result<Vec<i64>, Cancelled> {
    let scaled = |count| (x_log_x(count) * SCALE) as i64;
    let small_terms: Vec<i64> = (0..1024).map(scaled).collect();
    let x_log_x = |count| small_terms.get(count as usize).copied().unwrap_or_else(|| scaled(count));
    let (mut sums, mut row) = (vec![0; n_topics * n_topics], Vec::new());
    for counts in table.rows() {
        job.check()?;
        row.clear();
        round_row(counts, rng, |topic, count| {
            row.push((topic, count, x_log_x(count)));
        });
        if row.len() > MAX_ROW_TOPICS {
            row.select_nth_unstable_by_key(MAX_ROW_TOPICS, |&(topic, count, _)| {
                (std::cmp::Reverse(count), topic)
            });
            row.truncate(MAX_ROW_TOPICS);
            row.sort_unstable();
        }
        for (index, &(first, a, term_a)) in row.iter().enumerate() {
            let sums = &mut sums[first * n_topics..][..n_topics];
            for &(second, b, term_b) in &row[index + 1..] {
                sums[second] += x_log_x(a + b) - term_a - term_b;
            }
        }
    }
    Ok(sums)
}

/// Returns each topic's new index after the `n_merges` lowest-loss merges of disjoint pairs.
///
/// Duplicates share either their documents or their words, so the larger overlap is used. The first
/// `n_fixed` topics are not merged.
pub fn plan_merges(
    overlaps: &Overlaps,
    totals: &[u32],
    n_fixed: usize,
    n_merges: usize,
) -> Vec<usize> {
    let n_topics = totals.len();
    let loss = |a: usize, b: usize| {
        let [in_documents, in_words] =
            overlaps.0.each_ref().map(|sums| sums[a * n_topics + b] as f64 / SCALE);
        let entropy = compute_split_entropy(totals[a], totals[b]);
        // The absolute loss would always favour merging small topics, however distinct.
        (entropy - in_documents.max(in_words)) / (entropy + 1.0).sqrt()
    };
    let pairs = (n_fixed..n_topics).flat_map(|a| (a + 1..n_topics).map(move |b| (a, b)));
    let mut pairs: Vec<_> = pairs.map(|(a, b)| (loss(a, b), a, b)).collect();
    pairs.sort_by(|x, y| x.0.total_cmp(&y.0));

    let mut partners = vec![None; n_topics];
    let mut merged = 0;
    for (_, a, b) in pairs {
        if merged < n_merges && partners[a].is_none() && partners[b].is_none() {
            (partners[a], partners[b]) = (Some(b), Some(a));
            merged += 1;
        }
    }
    let (mut new_indices, mut next) = (Vec::new(), 0..);
    for (topic, partner) in partners.into_iter().enumerate() {
        let earlier =
            partner.filter(|&partner| partner < topic).map(|partner| new_indices[partner]);
        new_indices.extend(earlier.or_else(|| next.next()));
    }
    new_indices
}
