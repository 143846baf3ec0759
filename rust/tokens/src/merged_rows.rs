//! Distribution of merged documents' counts over their input rows.

use std::iter::repeat_n;

use cptm_job::{Cancelled, Job};
use fastrand::Rng;
use rayon::prelude::*;

use crate::{Matrix, MatrixView, Ragged};

/// Counts are rounded to multiples of 1/8, which keeps the matrix sparse and the file small.
const STEPS_PER_TOKEN: f64 = 8.0;
const BALANCING_ROUNDS: usize = 3;
const CHUNK_DOCUMENTS: usize = 64;
const MIN_TOTAL: f64 = 1e-30;

/// Returns the expected topic counts of each row. A row's counts sum to its number of tokens.
///
/// A token's topic has probability proportional to its document's count of that topic times the
/// topic's probability of the word. `table` holds the latter, in rows of `table_width` topics.
pub fn compute_row_topics(
    document_rows: Ragged,
    row_words: MatrixView<u32>,
    document_topics: MatrixView<f32>,
    (table, table_width): (&[f32], usize),
    job: &Job,
) -> Result<Matrix<f32>, Cancelled> {
    let chunks = map_chunks(document_rows.row_count(), job, |document, matrix: &mut Matrix<_>| {
        let (topics, counts) = document_topics.get_row(document);
        let rows = document_rows.get_row(document).iter().map(|&r| row_words.get_row(r as usize));
        if topics.is_empty() {
            return rows.for_each(|_| matrix.end_row());
        }
        let lengths: Vec<f64> =
            rows.clone().map(|(_, uses)| uses.iter().copied().map(f64::from).sum()).collect();
        let mut values = Vec::with_capacity(lengths.len() * topics.len());
        for words in rows {
            values.extend(sum_responsibilities(words, (topics, counts), (table, table_width)));
        }
        balance_margins(&mut values, &lengths, counts);
        let mut rng = Rng::with_seed(document as u64);
        for row_values in values.chunks_exact(topics.len()) {
            push_rounded_row(matrix, topics, row_values, 0.001 + 0.998 * rng.f64());
        }
    })?;
    Ok(sort_rows(&chunks, document_rows.values))
}

/// Returns the sum over a row's tokens of each candidate topic's posterior probability.
fn sum_responsibilities(
    (words, uses): (&[u32], &[u32]),
    (topics, counts): (&[u32], &[f32]),
    (table, table_width): (&[f32], usize),
) -> impl Iterator<Item = f64> {
    let (mut sums, mut weights) = (vec![0.0; topics.len()], vec![0.0; topics.len()]);
    for (&word, &use_count) in words.iter().zip(uses) {
        let probabilities = &table[word as usize * table_width..][..table_width];
        for ((weight, &topic), count) in weights.iter_mut().zip(topics).zip(counts) {
            *weight = count * probabilities[topic as usize];
        }
        let scale = use_count as f32 / sum_in_lanes(&weights);
        sums.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum += scale * weight);
    }
    sums.into_iter().map(f64::from)
}

/// Sums in eight independent lanes, which vectorizes and has a fixed order.
fn sum_in_lanes(values: &[f32]) -> f32 {
    let (blocks, remainder) = values.as_chunks::<8>();
    let lanes =
        blocks.iter().fold([0.0; 8], |sums, block| std::array::from_fn(|i| sums[i] + block[i]));
    lanes.iter().chain(remainder).sum()
}

/// Scales the rows × topics `values` toward both margins, by iterative proportional fitting.
fn balance_margins(values: &mut [f64], row_totals: &[f64], topic_totals: &[f32]) {
    for _ in 0..BALANCING_ROUNDS {
        let mut scales = vec![0.0; topic_totals.len()];
        for row in values.chunks_exact(scales.len()) {
            scales.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        for (scale, &total) in scales.iter_mut().zip(topic_totals) {
            *scale = f64::from(total) / scale.max(MIN_TOTAL);
        }
        for (row, total) in values.chunks_exact_mut(scales.len()).zip(row_totals) {
            row.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
            let row_scale = total / row.iter().sum::<f64>().max(MIN_TOTAL);
            for value in row {
                *value *= row_scale;
            }
        }
    }
}

/// Rounds systematically, which keeps the row's sum and is unbiased for a uniform `offset`.
#[expect(clippy::cast_sign_loss, reason = "the cumulative sum is positive")]
fn push_rounded_row(matrix: &mut Matrix<f32>, topics: &[u32], values: &[f64], offset: f64) {
    let (mut cumulative, mut previous_steps) = (offset, 0);
    for (&topic, value) in topics.iter().zip(values) {
        cumulative += value * STEPS_PER_TOKEN;
        let steps = cumulative as u64;
        if steps > previous_steps {
            matrix.push(topic, ((steps - previous_steps) as f64 / STEPS_PER_TOKEN) as f32);
        }
        previous_steps = steps;
    }
    matrix.end_row();
}

/// Concatenates the rows of `chunks` in the order of their `row_indices`, a permutation.
fn sort_rows(chunks: &[Matrix<f32>], row_indices: &[u32]) -> Matrix<f32> {
    let mut sorted_rows = vec![(&[][..], &[][..]); row_indices.len()];
    let rows = (chunks.iter().map(Matrix::view))
        .flat_map(|chunk| (0..chunk.columns.row_count()).map(move |row| chunk.get_row(row)));
    for (row, &index) in rows.zip(row_indices) {
        sorted_rows[index as usize] = row;
    }
    let (mut matrix, size) = (Matrix::default(), chunks.iter().map(|c| c.values.len()).sum());
    matrix.columns.reserve_exact(size);
    matrix.values.reserve_exact(size);
    for (columns, values) in sorted_rows {
        matrix.columns.extend_from_slice(columns);
        matrix.values.extend_from_slice(values);
        matrix.end_row();
    }
    matrix
}

/// Counts of tokens by document, topic and word, sorted by document.
#[derive(Debug, Clone, Copy)]
pub struct Assignments<'a> {
    pub documents: &'a [u32],
    pub topics: &'a [u16],
    pub words: &'a [u32],
    pub counts: &'a [u32],
}

/// Counts of tokens, sorted by document, row, topic and word.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct RowAssignments {
    pub rows: Vec<u32>,
    pub topics: Vec<u16>,
    pub words: Vec<u32>,
    pub counts: Vec<u32>,
}

/// Splits `assignments` by row. Documents without assignments are skipped.
///
/// The tokens of one word in one document are exchangeable, so they are paired at random with the
/// rows that hold them.
pub fn assign_to_rows(
    document_rows: Ragged,
    row_words: MatrixView<u32>,
    assignments: Assignments,
    job: &Job,
) -> Result<RowAssignments, Cancelled> {
    let chunks = map_chunks(document_rows.row_count(), job, |document, cells: &mut Vec<_>| {
        let find_start = |index| assignments.documents.partition_point(|&d| (d as usize) < index);
        let mut word_topics = Vec::new();
        for index in find_start(document)..find_start(document + 1) {
            let pair = (assignments.words[index], assignments.topics[index]);
            word_topics.extend(repeat_n(pair, assignments.counts[index] as usize));
        }
        word_topics.sort_unstable();
        let word_rows = list_word_rows(document, document_rows, row_words);
        let pairs = word_rows.into_iter().zip(word_topics);
        let mut tokens: Vec<_> =
            pairs.map(|((_, row), (word, topic))| (row, topic, word)).collect();
        tokens.sort_unstable();
        cells.extend(tokens.chunk_by(PartialEq::eq).map(|equal| (equal[0], equal.len() as u32)));
    })?;
    let mut result = RowAssignments::default();
    for ((row, topic, word), count) in chunks.into_iter().flatten() {
        result.rows.push(row);
        result.topics.push(topic);
        result.words.push(word);
        result.counts.push(count);
    }
    Ok(result)
}

/// Returns the word and the row of each token of `document`, by word and then in random order.
fn list_word_rows(
    document: usize,
    document_rows: Ragged,
    row_words: MatrixView<u32>,
) -> Vec<(u32, u32)> {
    let mut tokens = Vec::new();
    for &row in document_rows.get_row(document) {
        let (words, counts) = row_words.get_row(row as usize);
        for (&word, &count) in words.iter().zip(counts) {
            tokens.extend(repeat_n((word, row), count as usize));
        }
    }
    tokens.sort_unstable();
    let mut rng = Rng::with_seed(document as u64);
    tokens.chunk_by_mut(|a, b| a.0 == b.0).for_each(|same_word| rng.shuffle(same_word));
    tokens
}

/// Calls `add_document` for each document, in parallel, with the output of its chunk of documents.
fn map_chunks<T: Default + Send>(
    document_count: usize,
    job: &Job,
    add_document: impl Fn(usize, &mut T) + Sync,
) -> Result<Vec<T>, Cancelled> {
    let map_chunk = |documents: Vec<usize>| {
        job.check()?;
        let mut output = T::default();
        for document in documents {
            add_document(document, &mut output);
        }
        Ok(output)
    };
    (0..document_count).into_par_iter().chunks(CHUNK_DOCUMENTS).map(map_chunk).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Document 0 has the rows 0 and 2. Row 0 has word 0 twice, and row 2 has word 1 three times.
    const DOCUMENT_ROWS: Ragged = Ragged { offsets: &[0, 2, 3], values: &[0, 2, 1] };
    const ROW_WORDS: MatrixView<u32> =
        MatrixView { columns: Ragged { offsets: &[0, 1, 1, 2], values: &[0, 1] }, values: &[2, 3] };

    #[test]
    fn compute_row_topics_gives_each_row_the_topics_of_its_words() {
        let columns = Ragged { offsets: &[0, 2, 2], values: &[0, 1] };
        let topics = MatrixView { columns, values: &[3.0, 2.0] };
        let table = (&[0.0, 1.0, 1.0, 0.0][..], 2);
        let actual = compute_row_topics(DOCUMENT_ROWS, ROW_WORDS, topics, table, &Job::default());
        let expected =
            Matrix { offsets: vec![0, 1, 1, 2], columns: vec![1, 0], values: vec![2.0, 3.0] };
        assert_eq!(actual, Ok(expected));
    }

    #[test]
    fn assign_to_rows_puts_each_token_in_a_row_with_its_word() {
        let assignments = Assignments {
            documents: &[0, 0, 0],
            topics: &[4, 5, 5],
            words: &[1, 0, 1],
            counts: &[1, 2, 2],
        };
        let expected = RowAssignments {
            rows: vec![0, 2, 2],
            topics: vec![5, 4, 5],
            words: vec![0, 1, 1],
            counts: vec![2, 1, 2],
        };
        let actual = assign_to_rows(DOCUMENT_ROWS, ROW_WORDS, assignments, &Job::default());
        assert_eq!(actual, Ok(expected));
    }
}
