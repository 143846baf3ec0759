//! Lookups and counts that take one pass over the tokens.

use std::mem;

use crate::{Matrix, Ragged};

const BLOCK_TOKENS: usize = 256;

/// Returns the positions of the tokens whose entry `is_selected`.
#[must_use]
pub fn find_entries(entries: &[u32], is_selected: &[bool]) -> Vec<usize> {
    let (mut positions, mut buffer) = (Vec::new(), [0; BLOCK_TOKENS]);
    for (start, block) in (0..).step_by(BLOCK_TOKENS).zip(entries.chunks(BLOCK_TOKENS)) {
        // Writing every position avoids an unpredictable branch.
        let mut count = 0;
        for (position, &entry) in (start..).zip(block) {
            buffer[count % BLOCK_TOKENS] = position;
            count += usize::from(is_selected[entry as usize]);
        }
        positions.extend_from_slice(&buffer[..count]);
    }
    positions
}

/// Returns the number of occurrences of each index below `size`.
#[must_use]
pub fn count_indices(indices: &[u32], size: usize) -> Vec<i64> {
    let mut counts = vec![0; size];
    for &index in indices {
        counts[index as usize] += 1;
    }
    counts
}

/// Counts the `terms` of each group of rows, by column.
///
/// `term_columns` gives each term's column below `column_count`; a negative value skips the term.
#[must_use]
pub fn count_groups(
    terms: Ragged,
    group_rows: Ragged,
    term_columns: &[i32],
    column_count: usize,
) -> Matrix<u32> {
    let (mut matrix, mut counts) = (Matrix::default(), vec![0; column_count]);
    let mut used_columns = Vec::new();
    for group in 0..group_rows.row_count() {
        for &row in group_rows.get_row(group) {
            for &term in terms.get_row(row as usize) {
                if let Ok(column) = u32::try_from(term_columns[term as usize]) {
                    if counts[column as usize] == 0 {
                        used_columns.push(column);
                    }
                    counts[column as usize] += 1;
                }
            }
        }
        used_columns.sort_unstable();
        for column in used_columns.drain(..) {
            matrix.push(column, mem::take(&mut counts[column as usize]));
        }
        matrix.end_row();
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::{Matrix, Ragged, count_groups, find_entries};

    #[test]
    fn find_entries_matches_filter_across_blocks() {
        let mut rng = fastrand::Rng::with_seed(0);
        for is_selected in [[true, false, true], [true; 3], [false; 3]] {
            let entries: Vec<_> = (0..1000).map(|_| rng.u32(..3)).collect();
            let expected = (0..1000).filter(|&position| is_selected[entries[position] as usize]);
            assert!(find_entries(&entries, &is_selected).into_iter().eq(expected));
        }
    }

    #[test]
    fn count_groups_sums_rows_and_skips_negative_columns() {
        let terms = Ragged { offsets: &[0, 3, 4, 6], values: &[0, 1, 2, 1, 3, 0] };
        let group_rows = Ragged { offsets: &[0, 2, 3], values: &[0, 2, 1] };
        let expected = Matrix { offsets: vec![0, 2, 2], columns: vec![0, 1], values: vec![1, 3] };
        assert_eq!(count_groups(terms, group_rows, &[1, -1, 0, 1], 2), expected);
    }
}
