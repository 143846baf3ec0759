//! The rows that SCVB0 starts from.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::seeds::SEED_SCALE;
use crate::counts::{CountMatrix, ExpectedCounts, FloatCell, SparseCount, seek_counts};
use crate::kernel::scvb::Rows;
use crate::partition::Grid;
use crate::random::{Seed, VectorRng};
use crate::simd::sum_lanes;

/// The weight of a topic's seed document, relative to its random counts.
const SEED_WEIGHT: f32 = 1.25;

/// Returns the rows of `documents`: in proportion to their keywords' counts, plus one token that is
/// spread evenly. `keyword_priors` is sorted by word.
pub fn build_document_rows(
    counts: &CountMatrix<'_>,
    documents: Range<usize>,
    n_topics: usize,
    keyword_priors: &[SparseCount],
) -> Rows {
    let uniform = FloatCell::build_row(n_topics, |_| 1.0 / n_topics as f32);
    let mut cells = Vec::with_capacity(documents.len() * uniform.len());
    let (mut lengths, mut weights) = (Vec::with_capacity(documents.len()), uniform.clone());
    for document in documents {
        let (mut length, mut total_weight) = (0, 1.0);
        weights.copy_from_slice(&uniform);
        for (word, count) in counts.entries(document) {
            let first = keyword_priors.partition_point(|prior| prior.word < word);
            for prior in keyword_priors[first..].iter().take_while(|prior| prior.word == word) {
                *FloatCell::get_mut(&mut weights, prior.topic.into()) += count as f32;
                total_weight += count as f32;
            }
            length += count;
        }
        let scale = length as f32 / total_weight;
        cells.extend(weights.iter().map(|cell| FloatCell(cell.0.map(|weight| weight * scale))));
        lengths.push(length as f32);
    }
    Rows { counts: ExpectedCounts { cells, stride: uniform.len() }, lengths, pass_sums: None }
}

/// Returns the rows of `words`: random counts plus `seed_counts`, scaled to the words' frequencies.
pub fn build_word_rows(
    grid: &Grid,
    words: &[u32],
    mut seed_counts: &[SparseCount],
    n_topics: usize,
    seed: Seed,
) -> Rows {
    let lengths: Vec<_> =
        words.iter().map(|&word| grid.frequencies[word as usize] as f32).collect();
    // Squared uniforms have the mean 1/3, so a row of noise sums to about 1.
    let mask = FloatCell::build_row(n_topics, |_| 3.0 / n_topics as f32);
    let seed_weight = SEED_WEIGHT * grid.n_tokens as f32 / n_topics as f32 / SEED_SCALE as f32;
    let mut counts = ExpectedCounts::zeros(lengths.len(), n_topics);
    let mut rng = VectorRng::new(&mut seed.create_rng());
    dispatch!(Level::new(), simd => {
        for (word, (row, &length)) in counts.rows_mut().zip(&lengths).enumerate() {
            for count in seek_counts(&mut seed_counts, word) {
                *FloatCell::get_mut(row, count.topic.into()) += count.count as f32 * seed_weight / length;
            }
            let mut sums = f32x16::splat(simd, 0.0);
            for (cell, mask) in row.iter_mut().zip(&mask) {
                let uniforms = rng.next_uniforms(simd);
                let weights = cell.load(simd) + (uniforms * uniforms + f32::EPSILON) * mask.load(simd);
                sums += weights;
                cell.store(weights);
            }
            let scale = length / sum_lanes(sums);
            for cell in row {
                cell.store(cell.load(simd) * scale);
            }
        }
    });
    Rows { counts, lengths, pass_sums: None }
}
