//! The terms of each unit in a sample of tokens, and the statistics of `contested`.

use super::cells::{CellCounts, Design, Entry};
use super::margins::Margins;
use crate::Error;

/// Below this, a denominator counts as zero.
const MIN_GAIN: f64 = 1e-6;

/// One term in one unit.
#[derive(Clone, Copy)]
struct Usage {
    unit: usize,
    count: f64,
    /// The sum over the unit's levels of `ln(1 + count)`.
    damped: f64,
}

/// Term counts by unit. Only the units and levels that have tokens are numbered.
pub struct UnitTerms {
    counts: CellCounts,
    margins: Margins,
}

impl UnitTerms {
    /// Counts the tokens whose input rows and terms are `rows` and `terms`.
    ///
    /// # Panics
    ///
    /// If an index in `rows` or `design` is out of bounds.
    pub fn new(rows: &[u32], terms: &[u32], design: &Design) -> Result<Self, Error> {
        let counts = CellCounts::from_tokens(rows, terms, design)?;
        Ok(Self { margins: Margins::new(&counts, design), counts })
    }

    #[must_use]
    pub fn unit_groups(&self) -> &[u32] {
        &self.margins.unit_groups
    }

    #[must_use]
    pub fn token_count(&self) -> f64 {
        self.counts.group_tokens.iter().sum()
    }

    fn level_count(&self) -> usize {
        self.margins.levels.len()
    }

    /// Returns each unit's damped size in each level, with a row for each unit.
    #[must_use]
    pub fn compute_level_sizes(&self) -> Vec<f64> {
        let mut sizes = vec![0.0; self.unit_groups().len() * self.level_count()];
        for entry in &self.counts.entries {
            let (unit, level) = self.margins.locate(entry);
            sizes[unit * self.level_count() + level] += f64::from(entry.damped);
        }
        sizes
    }

    /// Returns the leave-out partisanship: 0.5 if terms say nothing of the group, and at most 1.
    ///
    /// For two groups of equal size, it is the expected posterior of a unit's true group after one
    /// of its terms, with the rates estimated without that unit (Gentzkow, Shapiro and Taddy 2019).
    /// In general, the gain of the posterior over the groups' shares is rescaled to that range.
    /// With those shares as the prior, the posterior is linear in the counts, so small groups add
    /// no bias. The result is `None` if no two units share a group, or no two groups a level.
    pub fn estimate_partisanship(&self) -> Option<f64> {
        let (margins, groups) = (&self.margins, self.unit_groups());
        margins.unit_counts.iter().find(|&&count| count > 1)?;
        let sizes: Vec<_> = margins.unit_sizes.iter().copied().map(f64::from).collect();
        let mut group_sums = vec![0.0; margins.unit_counts.len()];
        let all_units = (0..).zip(&sizes).map(|(unit, &damped)| Usage { unit, count: 0.0, damped });
        // Regression on the contrasts removes the gain that comes from the levels of the control.
        let mut priors = Vec::new();
        self.project_posteriors(&all_units.collect::<Vec<_>>(), &mut group_sums, |_, prior| {
            priors.push(prior);
        });
        let own_contrast =
            |unit: usize| f64::from(margins.get_contrasts(groups[unit] as usize)[unit]);
        let max_gain: f64 =
            (0..sizes.len()).map(|i| (own_contrast(i) - priors[i]) * sizes[i]).sum();
        let mut gain = 0.0;
        // A term that no other unit has leaves the prior unchanged.
        self.for_each_term(|usages, _| {
            if usages.len() > 1 {
                self.project_posteriors(usages, &mut group_sums, |usage, posterior| {
                    gain += usage.damped * (posterior - priors[usage.unit]);
                });
            }
        });
        (max_gain > MIN_GAIN * sizes.iter().sum::<f64>()).then(|| 0.5 + gain / max_gain / 2.0)
    }

    /// Passes, for each usage, its unit's contrasts times the groups' shares of the other usages.
    ///
    /// `group_sums` is all zero before and after.
    fn project_posteriors(
        &self,
        usages: &[Usage],
        group_sums: &mut [f64],
        mut visit: impl FnMut(&Usage, f64),
    ) {
        let get_group = |usage: &Usage| self.unit_groups()[usage.unit] as usize;
        let mut groups: Vec<_> = usages.iter().map(get_group).collect();
        groups.dedup();
        for usage in usages {
            group_sums[get_group(usage)] += usage.damped;
        }
        let total: f64 = groups.iter().map(|&group| group_sums[group]).sum();
        for usage in usages {
            let contrast = |group: usize| f64::from(self.margins.get_contrasts(group)[usage.unit]);
            let product: f64 =
                groups.iter().map(|&group| contrast(group) * group_sums[group]).sum();
            let others = product - contrast(get_group(usage)) * usage.damped;
            visit(usage, others / (total - usage.damped).max(MIN_GAIN));
        }
        for group in groups {
            group_sums[group] = 0.0;
        }
    }

    /// Returns the size-weighted Jensen-Shannon divergence in bits for each row of `labellings`.
    ///
    /// It equals the mutual information of a token's label and its term.
    ///
    /// # Panics
    ///
    /// If a label is not a group, or a row does not have a label for each unit.
    #[must_use]
    pub fn compute_divergences(&self, labellings: &[&[u32]]) -> Vec<f64> {
        let mut label_counts = vec![0.0; self.margins.unit_counts.len()];
        let mut sums = vec![0.0; labellings.len()];
        let mut add_negative_entropies = |usages: &[Usage], sign: f64| {
            let marginal = x_log2_x(usages.iter().map(|usage| usage.count).sum());
            for (sum, labels) in sums.iter_mut().zip(labellings) {
                for usage in usages {
                    label_counts[labels[usage.unit] as usize] += usage.count;
                }
                let counts = usages.iter().map(|usage| labels[usage.unit] as usize);
                let joint: f64 =
                    counts.map(|label| x_log2_x(std::mem::take(&mut label_counts[label]))).sum();
                *sum += sign * (joint - marginal);
            }
        };
        let mut totals: Vec<_> = (0..self.unit_groups().len())
            .map(|unit| Usage { unit, count: 0.0, damped: 0.0 })
            .collect();
        self.for_each_term(|usages, _| {
            for usage in usages {
                totals[usage.unit].count += usage.count;
            }
            // A term of a single unit adds the same to the joint and to the marginal entropy.
            if usages.len() > 1 {
                add_negative_entropies(usages, 1.0);
            }
        });
        add_negative_entropies(&totals, -1.0);
        sums.into_iter().map(|sum| (sum / self.token_count()).max(0.0)).collect()
    }

    /// Returns the products of the damped counts of `units` and the levels' rates, in that order.
    ///
    /// Each term is weighted by the inverse of its overall rate. `units` is ascending, and only the
    /// lower triangle of the square matrix is filled.
    ///
    /// # Panics
    ///
    /// If a unit is out of bounds.
    #[must_use]
    pub fn compute_products(&self, units: &[u32]) -> Vec<f32> {
        let mut positions = vec![None; self.unit_groups().len()];
        for (position, &unit) in units.iter().enumerate() {
            positions[unit as usize] = Some(position);
        }
        let levels = &self.margins.levels;
        let total_size: f64 = levels.iter().map(|level| level.size).sum();
        let width = units.len() + levels.len();
        let (mut products, mut vector) = (vec![0.0; width * width], Vec::new());
        let mut level_sums = vec![0.0; levels.len()];
        self.for_each_term(|usages, entries| {
            let scale = (total_size / usages.iter().map(|usage| usage.damped).sum::<f64>()).sqrt();
            vector.clear();
            vector.extend(usages.iter().filter_map(|usage| {
                positions[usage.unit].map(|position| (position, (usage.damped * scale) as f32))
            }));
            let unit_count = vector.len();
            for entry in entries {
                let (_, level) = self.margins.locate(entry);
                if level_sums[level] == 0.0 {
                    vector.push((units.len() + level, 0.0));
                }
                level_sums[level] += f64::from(entry.damped);
            }
            vector[unit_count..].sort_unstable_by_key(|&(position, _)| position);
            for (position, value) in &mut vector[unit_count..] {
                let level = *position - units.len();
                *value =
                    (std::mem::take(&mut level_sums[level]) / levels[level].size * scale) as f32;
            }
            for (index, &(row, first)) in vector.iter().enumerate() {
                let row_products = &mut products[row * width..][..width];
                for &(column, second) in &vector[..=index] {
                    row_products[column] += first * second;
                }
            }
        });
        products
    }

    /// Passes each term's usages in order of unit, and its entries.
    fn for_each_term(&self, mut visit: impl FnMut(&[Usage], &[Entry])) {
        let (get_unit, mut usages) = (|entry: &Entry| self.margins.locate(entry).0, Vec::new());
        for (_, entries) in self.counts.iter_terms() {
            usages.clear();
            usages.extend(entries.chunk_by(|a, b| get_unit(a) == get_unit(b)).map(|cells| Usage {
                unit: get_unit(&cells[0]),
                count: cells.iter().map(|entry| f64::from(entry.count)).sum(),
                damped: cells.iter().map(|entry| f64::from(entry.damped)).sum(),
            }));
            visit(&usages, entries);
        }
    }
}

fn x_log2_x(count: f64) -> f64 {
    if count > 1.0 { count * count.log2() } else { 0.0 }
}
