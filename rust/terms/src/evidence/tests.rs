use cptm_job::Job;
use proptest::prelude::*;

use super::{Design, Evidence, Scope, Thresholds, compare_groups};
use crate::Error;

const UNIT_GROUPS: [u32; 8] = [0, 0, 0, 0, 1, 1, 1, 1];
const TERM_COUNT: usize = 3;
const THRESHOLDS: Thresholds =
    Thresholds { min_unit_size: 0.5, min_users: 3, small_group_units: 0 };

/// Compares dense `counts`, which have one row for each unit in each level.
fn compare_dense(
    counts: &[[u8; TERM_COUNT]],
    row_weights: &[f32],
    has_odds: bool,
) -> Result<Evidence, Error> {
    let (row_count, unit_count) = (counts.len() as u32, UNIT_GROUPS.len() as u32);
    let columns = (0..TERM_COUNT).flat_map(|term| counts.iter().map(move |row| row[term].into()));
    let scope = Scope {
        offsets: &[0, row_count, 2 * row_count, 3 * row_count],
        rows: &(0..row_count).collect::<Vec<_>>().repeat(TERM_COUNT),
        counts: &columns.collect::<Vec<_>>(),
        row_weights,
        term_weights: &[1.0; TERM_COUNT],
        has_odds,
    };
    let level_count = row_count / unit_count;
    let row_cells =
        (0..row_count).map(|row| (row % unit_count * level_count + row / unit_count).cast_signed());
    let design = Design {
        row_cells: &row_cells.collect::<Vec<_>>(),
        cell_units: &(0..row_count).map(|cell| cell / level_count).collect::<Vec<_>>(),
        cell_levels: &(0..row_count).map(|cell| cell % level_count).collect::<Vec<_>>(),
        unit_groups: &UNIT_GROUPS,
        group_count: 2,
    };
    compare_groups(&scope, &design, THRESHOLDS, &Job::default())
}

/// Returns the score and its variance, by the definition in docs/frames.md.
fn compute_dense_score(counts: &[[u8; TERM_COUNT]], group: u32, term: usize) -> (f64, f64) {
    let damp = |count: u8| f64::from(count).ln_1p();
    let (mut residuals, mut shares, mut unit_sizes) = ([0.0; 8], [0.0; 8], [0.0; 8]);
    let membership = UNIT_GROUPS.map(|other| f64::from(other == group));
    for level in counts.chunks(UNIT_GROUPS.len()) {
        let sizes: Vec<f64> = level.iter().map(|row| row.map(damp).iter().sum()).collect();
        let total: f64 = sizes.iter().sum();
        let rate = level.iter().map(|row| damp(row[term])).sum::<f64>() / total;
        let share = sizes.iter().zip(membership).map(|(size, a)| size * a).sum::<f64>() / total;
        for (unit, size) in sizes.into_iter().enumerate() {
            residuals[unit] += damp(level[unit][term]) - size * rate;
            shares[unit] += share * size;
            unit_sizes[unit] += size;
        }
    }
    let contrast = |unit: usize| membership[unit] - shares[unit] / unit_sizes[unit].max(1e-9);
    let score = (0..8).map(|unit| membership[unit] * residuals[unit]).sum();
    (score, (0..8).map(|unit| (contrast(unit) * residuals[unit]).powi(2)).sum())
}

#[test]
fn support_needs_three_users_and_no_dominant_unit() {
    let mut counts = [[0; TERM_COUNT]; 8];
    counts[..3].copy_from_slice(&[[2, 5, 3], [1, 1, 3], [1, 1, 0]]);
    let evidence = compare_dense(&counts, &[1.0; 8], false).unwrap();
    let supported: Vec<_> =
        evidence.candidates.iter().map(|c| (c.term, c.count, c.users)).collect();
    assert_eq!(supported, [(0, 4.0, 3.0)]);
    assert_eq!(evidence.unit_counts, [3, 0]);
}

#[test]
fn odds_become_probabilities() {
    let weights = [3.0, 3.0, 3.0, 3.0, 1.0, 1.0, 0.0, 0.0];
    let evidence = compare_dense(&[[4, 0, 0]; 8], &weights, true).unwrap();
    assert_eq!(evidence.token_counts, [12.0, 4.0]);
}

#[test]
fn wrong_number_of_row_weights_is_rejected() {
    let error = compare_dense(&[[1; TERM_COUNT]; 8], &[1.0], false).unwrap_err();
    assert_eq!(error, Error::Inconsistent("row_weights"));
}

proptest! {
    #[test]
    fn scores_match_dense_definition(
        levels in prop::collection::vec(prop::array::uniform8([0..4u8, 0..2u8, 0..4u8]), 1..4)
    ) {
        let counts = levels.as_flattened();
        for candidate in compare_dense(counts, &vec![1.0; counts.len()], false)?.candidates {
            let (score, variance) =
                compute_dense_score(counts, candidate.group, candidate.term as usize);
            prop_assert!((f64::from(candidate.score) - score).abs() < 1e-4);
            prop_assert!(score < 1e-4 || (f64::from(candidate.variance) - variance).abs() < 1e-4);
        }
    }
}
