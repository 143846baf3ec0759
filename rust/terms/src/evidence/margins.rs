//! The sizes of a scope's units and levels, from which expected counts follow.

use std::ops::Range;

use super::cells::{CellCounts, Design, Entry};
use super::sum;

/// One level of the control.
pub(super) struct Level {
    /// The sum of the level's damped counts.
    pub size: f64,
    units: Vec<u32>,
    /// Each of those units' share of the level's damped counts.
    unit_shares: Vec<f32>,
    /// Each group's share of the level's tokens.
    pub token_shares: Vec<f32>,
}

impl Level {
    /// Subtracts from each unit's residual its share of `total`, a term's sum in this level.
    pub fn subtract_expected(&self, total: f32, residuals: &mut [f32]) {
        if self.units.len() == residuals.len() {
            // The level has every unit in order, so the loop can be vectorized.
            for (residual, share) in residuals.iter_mut().zip(&self.unit_shares) {
                *residual -= total * share;
            }
        } else {
            for (&unit, share) in self.units.iter().zip(&self.unit_shares) {
                residuals[unit as usize] -= total * share;
            }
        }
    }
}

/// Units and levels are renumbered, to those that have entries.
pub(super) struct Margins {
    cell_units: Vec<usize>,
    cell_levels: Vec<usize>,
    pub unit_groups: Vec<u32>,
    pub levels: Vec<Level>,
    /// Each group's number of units.
    pub unit_counts: Vec<u32>,
    pub unit_sizes: Vec<f32>,
    /// Membership minus the group's share of the unit's levels, with a row for each group.
    contrasts: Vec<f32>,
}

impl Margins {
    pub fn new(counts: &CellCounts, design: &Design) -> Self {
        let mut cell_sums = vec![(0.0, 0.0); design.cell_units.len()];
        for entry in &counts.entries {
            let (tokens, size) = &mut cell_sums[entry.cell as usize];
            *tokens += f64::from(entry.count);
            *size += f64::from(entry.damped);
        }
        let mut cells: Vec<_> = (0..cell_sums.len()).filter(|&i| cell_sums[i].0 > 0.0).collect();
        let (cell_units, units) = renumber(design.cell_units, &cells);
        let (cell_levels, _) = renumber(design.cell_levels, &cells);
        let unit_groups: Vec<_> = units.iter().map(|&i| design.unit_groups[i as usize]).collect();
        let mut unit_sizes = vec![0.0; units.len()];
        for &cell in &cells {
            unit_sizes[cell_units[cell]] += cell_sums[cell].1 as f32;
        }
        let mut unit_counts = vec![0; design.group_count];
        let mut contrasts = vec![0.0; design.group_count * units.len()];
        for (unit, &group) in unit_groups.iter().enumerate() {
            unit_counts[group as usize] += 1;
            contrasts[group as usize * units.len() + unit] = 1.0;
        }
        let mut margins = Self {
            cell_units,
            cell_levels,
            unit_groups,
            levels: Vec::new(),
            unit_counts,
            unit_sizes,
            contrasts,
        };
        cells.sort_unstable_by_key(|&cell| (margins.cell_levels[cell], margins.cell_units[cell]));
        for level_cells in cells.chunk_by(|&a, &b| design.cell_levels[a] == design.cell_levels[b]) {
            margins.add_level(level_cells, &cell_sums);
        }
        margins
    }

    /// Appends the level of `cells`, and subtracts its groups' shares from the contrasts.
    fn add_level(&mut self, cells: &[usize], cell_sums: &[(f64, f64)]) {
        let tokens: f64 = cells.iter().map(|&cell| cell_sums[cell].0).sum();
        let size: f64 = cells.iter().map(|&cell| cell_sums[cell].1).sum();
        let mut group_shares = vec![(0.0, 0.0); self.unit_counts.len()];
        for &cell in cells {
            let shares = &mut group_shares[self.unit_groups[self.cell_units[cell]] as usize];
            shares.0 += cell_sums[cell].0 / tokens;
            shares.1 += cell_sums[cell].1 / size;
        }
        let rows = self.contrasts.chunks_exact_mut(self.unit_sizes.len());
        for (contrasts, &(_, share)) in rows.zip(&group_shares).filter(|(_, s)| s.1 > 0.0) {
            for &cell in cells {
                let unit = self.cell_units[cell];
                contrasts[unit] -= (share * cell_sums[cell].1) as f32 / self.unit_sizes[unit];
            }
        }
        self.levels.push(Level {
            size,
            units: cells.iter().map(|&cell| self.cell_units[cell] as u32).collect(),
            unit_shares: cells.iter().map(|&cell| (cell_sums[cell].1 / size) as f32).collect(),
            token_shares: group_shares.iter().map(|&(share, _)| share as f32).collect(),
        });
    }

    /// Returns the unit and the level of `entry`.
    pub fn locate(&self, entry: &Entry) -> (usize, usize) {
        (self.cell_units[entry.cell as usize], self.cell_levels[entry.cell as usize])
    }

    pub fn get_units(&self, group: usize) -> Range<usize> {
        let start = self.unit_groups.partition_point(|&other| (other as usize) < group);
        start..start + self.unit_counts[group] as usize
    }

    pub fn get_contrasts(&self, group: usize) -> &[f32] {
        &self.contrasts[group * self.unit_sizes.len()..][..self.unit_sizes.len()]
    }

    /// Returns each group's mean squared contrast, weighted by unit size.
    pub fn compute_unit_variances(&self) -> Vec<f32> {
        let total_size = sum(self.unit_sizes.iter().copied()).max(f32::MIN_POSITIVE);
        (0..self.unit_counts.len())
            .map(|group| self.get_contrasts(group).iter().zip(&self.unit_sizes))
            .map(|pairs| sum(pairs.map(|(a, size)| a * a * size)) / total_size)
            .collect()
    }
}

/// Returns each cell's index among the distinct `values` of `cells`, and those values in order.
fn renumber(values: &[u32], cells: &[usize]) -> (Vec<usize>, Vec<u32>) {
    let mut distinct: Vec<_> = cells.iter().map(|&cell| values[cell]).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let mut indices = vec![0; values.len()];
    for &cell in cells {
        indices[cell] = distinct.partition_point(|&value| value < values[cell]);
    }
    (indices, distinct)
}
