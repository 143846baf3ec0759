//! Comparisons of the groups' terms, with sampling units as the evidence.
//!
//! docs/frames.md has the formulas of [`compare_groups`].

mod cells;
mod margins;
#[cfg(test)]
mod tests;
mod unit_terms;

use cptm_job::Job;

use crate::Error;
use cells::{CellCounts, Entry};
pub use cells::{Design, Scope};
use margins::Margins;
pub use unit_terms::UnitTerms;

/// The largest share of a group's uses of a term that one unit may have.
const MAX_UNIT_SHARE: f32 = 0.5;

/// The minimums for a unit to be compared, and for a group to support a term.
#[derive(Debug, Clone, Copy)]
pub struct Thresholds {
    /// A unit with fewer terms in the scope is dropped.
    pub min_unit_size: f32,
    pub min_users: u32,
    /// In a group with fewer units, half of them suffice as users, and one may dominate.
    pub small_group_units: u32,
}

/// The statistics of a term that a group supports.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Candidate {
    pub group: u32,
    pub term: u32,
    pub count: f32,
    /// The sum over the group's units of their counts, each capped at 1.
    pub users: f32,
    pub total_count: f32,
    pub total_users: f32,
    /// The group's share of `total_count` if all groups had one rate within each level.
    pub expected_share: f32,
    /// The group's sum of the residuals of `ln(1 + count)`.
    pub score: f32,
    /// The variance of `score`, clustered by unit. It is computed for a positive score only.
    pub variance: f32,
}

#[derive(Debug, Default)]
pub struct Evidence {
    /// Sorted by term, then by group.
    pub candidates: Vec<Candidate>,
    /// Each group's number of units that reach `min_unit_size`.
    pub unit_counts: Vec<u32>,
    /// Each group's number of tokens in the scope, including those of dropped units.
    pub token_counts: Vec<f64>,
    /// Each group's variance of `score` for a term with one use.
    pub unit_variances: Vec<f32>,
}

/// Compares the groups of `design` on the terms of `scope`.
///
/// # Panics
///
/// If an index in `scope` or `design` is out of bounds.
pub fn compare_groups(
    scope: &Scope,
    design: &Design,
    thresholds: Thresholds,
    job: &Job,
) -> Result<Evidence, Error> {
    let counts = CellCounts::collect(scope, design, thresholds.min_unit_size, job)?;
    let margins = Margins::new(&counts, design);
    let mut scorer = TermScorer::new(&margins, thresholds);
    let mut candidates = Vec::new();
    for (term, entries) in counts.iter_terms() {
        job.check()?;
        let start = candidates.len();
        scorer.find_support(term, entries, &mut candidates);
        if candidates.len() > start {
            scorer.score_candidates(entries, &mut candidates[start..]);
        }
    }
    Ok(Evidence {
        candidates,
        unit_variances: margins.compute_unit_variances(),
        unit_counts: margins.unit_counts,
        token_counts: counts.group_tokens,
    })
}

/// One group's uses of the current term.
#[derive(Clone, Copy, Default)]
struct Usage {
    count: f32,
    users: f32,
    top_count: f32,
}

/// Scores one term at a time. The buffers are all zero between terms.
struct TermScorer<'a> {
    margins: &'a Margins,
    thresholds: Thresholds,
    unit_counts: Vec<f32>,
    usages: Vec<Usage>,
    used_groups: Vec<u32>,
    /// The term's count and its sum of `ln(1 + count)` in each level.
    level_sums: Vec<(f32, f32)>,
    used_levels: Vec<usize>,
    residuals: Vec<f32>,
}

impl<'a> TermScorer<'a> {
    fn new(margins: &'a Margins, thresholds: Thresholds) -> Self {
        Self {
            margins,
            thresholds,
            unit_counts: vec![0.0; margins.unit_groups.len()],
            usages: vec![Usage::default(); margins.unit_counts.len()],
            used_groups: Vec::new(),
            level_sums: vec![(0.0, 0.0); margins.levels.len()],
            used_levels: Vec::new(),
            residuals: vec![0.0; margins.unit_groups.len()],
        }
    }

    /// Appends a candidate, without its score, for each group that supports `term`.
    fn find_support(&mut self, term: u32, entries: &[Entry], candidates: &mut Vec<Candidate>) {
        for entry in entries {
            self.unit_counts[self.margins.locate(entry).0] += entry.count;
        }
        let (mut total_count, mut total_users) = (0.0, 0.0);
        for entry in entries {
            // A unit with several cells has a count of 0 after the first.
            let (unit, _) = self.margins.locate(entry);
            let count = std::mem::take(&mut self.unit_counts[unit]);
            let group = self.margins.unit_groups[unit];
            let usage = &mut self.usages[group as usize];
            if usage.count == 0.0 {
                self.used_groups.push(group);
            }
            usage.count += count;
            usage.users += count.min(1.0);
            usage.top_count = usage.top_count.max(count);
            total_count += count;
            total_users += count.min(1.0);
        }
        self.used_groups.sort_unstable();
        for group in self.used_groups.drain(..) {
            let usage = std::mem::take(&mut self.usages[group as usize]);
            if is_supported(usage, self.margins.unit_counts[group as usize], self.thresholds) {
                let Usage { count, users, .. } = usage;
                let rest = Candidate::default();
                candidates.push(Candidate {
                    group,
                    term,
                    count,
                    users,
                    total_count,
                    total_users,
                    ..rest
                });
            }
        }
    }

    /// Sets `expected_share`, `score` and `variance` of the `candidates` of one term.
    fn score_candidates(&mut self, entries: &[Entry], candidates: &mut [Candidate]) {
        let margins = self.margins;
        for entry in entries {
            let (unit, level) = margins.locate(entry);
            let (count, damped) = &mut self.level_sums[level];
            if *count == 0.0 {
                self.used_levels.push(level);
            }
            *count += entry.count;
            *damped += entry.damped;
            self.residuals[unit] += entry.damped;
        }
        for index in self.used_levels.drain(..) {
            let (level, (count, damped)) =
                (&margins.levels[index], std::mem::take(&mut self.level_sums[index]));
            level.subtract_expected(damped, &mut self.residuals);
            for candidate in &mut *candidates {
                candidate.expected_share +=
                    level.token_shares[candidate.group as usize] * count / candidate.total_count;
            }
        }
        for candidate in candidates {
            let group = candidate.group as usize;
            candidate.score = sum(self.residuals[margins.get_units(group)].iter().copied());
            if candidate.score > 0.0 {
                let products = margins.get_contrasts(group).iter().zip(&self.residuals);
                candidate.variance = sum(products.map(|(a, residual)| (a * residual).powi(2)));
            }
        }
        self.residuals.fill(0.0);
    }
}

fn is_supported(usage: Usage, unit_count: u32, thresholds: Thresholds) -> bool {
    let has_users = |count: u32| usage.users + 0.5 >= count as f32;
    if unit_count < thresholds.small_group_units {
        has_users(thresholds.min_users.min(unit_count.div_ceil(2)))
    } else {
        has_users(thresholds.min_users) && usage.top_count <= MAX_UNIT_SHARE * usage.count
    }
}

/// Sums in an unspecified order, so that the loop can be vectorized.
fn sum(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(0.0, f32::algebraic_add)
}
