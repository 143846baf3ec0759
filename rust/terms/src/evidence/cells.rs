//! Weighted term counts by cell, which is one sampling unit within one level of a control.

use cptm_job::Job;

use crate::Error;

/// A weighted count below this is ignored, except in the groups' token counts.
const MIN_COUNT: f32 = 0.05;

/// A matrix of rows by terms, in compressed sparse column format, and weights for its entries.
pub struct Scope<'a> {
    pub offsets: &'a [u32],
    pub rows: &'a [u32],
    pub counts: &'a [f32],
    pub row_weights: &'a [f32],
    pub term_weights: &'a [f32],
    /// Whether the product of a row's and a term's weight is the odds of the entry's weight.
    pub has_odds: bool,
}

/// The rows' cells, units and groups. Cells are sorted by unit, and units by group.
pub struct Design<'a> {
    /// -1 excludes a row.
    pub row_cells: &'a [i32],
    pub cell_units: &'a [u32],
    pub cell_levels: &'a [u32],
    pub unit_groups: &'a [u32],
    pub group_count: usize,
}

impl Design<'_> {
    fn validate(&self) -> Result<(), Error> {
        require("cell_levels", self.cell_levels.len() == self.cell_units.len())?;
        require("cell_units", self.cell_units.is_sorted())?;
        require("unit_groups", self.unit_groups.is_sorted())
    }
}

/// One term in one cell.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub cell: u32,
    pub count: f32,
    /// `ln(1 + count)`, which limits the weight of a repeated term.
    pub damped: f32,
}

impl Entry {
    fn new(cell: u32, count: f32) -> Self {
        Self { cell, count, damped: (1.0 + count).ln() }
    }
}

/// The entries of the units that have enough terms, sorted by term.
pub(super) struct CellCounts {
    pub entries: Vec<Entry>,
    /// Each term's number of entries.
    entry_counts: Vec<usize>,
    pub group_tokens: Vec<f64>,
}

impl CellCounts {
    pub fn collect(
        scope: &Scope,
        design: &Design,
        min_unit_size: f32,
        job: &Job,
    ) -> Result<Self, Error> {
        design.validate()?;
        require("counts", scope.counts.len() == scope.rows.len())?;
        require("term_weights", scope.term_weights.len() + 1 == scope.offsets.len())?;
        require("row_weights", scope.row_weights.len() == design.row_cells.len())?;
        let rows: Vec<_> = (design.row_cells.iter().zip(scope.row_weights))
            .map(|(&cell, &weight)| (cell.cast_unsigned(), if cell < 0 { 0.0 } else { weight }))
            .collect();
        let mut cell_tokens = vec![0.0; design.cell_units.len()];
        let mut term_counts = vec![0.0f32; design.cell_units.len()];
        let mut used_cells = vec![0; design.cell_units.len() + 1];
        let mut entries = Vec::with_capacity(scope.counts.len());
        let (mut entry_counts, mut uses) = (Vec::new(), Vec::new());
        for (&[first, end], &term_weight) in scope.offsets.array_windows().zip(scope.term_weights) {
            job.check()?;
            let (span, mut used_count) = (first as usize..end as usize, 0);
            let (indices, counts) = (&scope.rows[span.clone()], &scope.counts[span]);
            for &(cell, row_weight, count) in select_uses(indices, counts, &rows, &mut uses) {
                let weight = row_weight * term_weight;
                let count = count * if scope.has_odds { weight / (1.0 + weight) } else { weight };
                cell_tokens[cell as usize] += f64::from(count);
                // As in `select_uses`, arithmetic replaces unpredictable branches.
                let (is_counted, total) = (count >= MIN_COUNT, &mut term_counts[cell as usize]);
                used_cells[used_count] = cell;
                used_count += usize::from(is_counted) & usize::from(*total == 0.0);
                *total += count * f32::from(u8::from(is_counted));
            }
            entries.extend(
                used_cells[..used_count]
                    .iter()
                    .map(|&cell| Entry::new(cell, std::mem::take(&mut term_counts[cell as usize]))),
            );
            entry_counts.push(used_count);
        }
        let mut unit_tokens = vec![0.0; design.unit_groups.len()];
        let mut group_tokens = vec![0.0; design.group_count];
        for (&unit, tokens) in design.cell_units.iter().zip(cell_tokens) {
            unit_tokens[unit as usize] += tokens;
            group_tokens[design.unit_groups[unit as usize] as usize] += tokens;
        }
        let is_kept = |&unit: &u32| unit_tokens[unit as usize] as f32 >= min_unit_size;
        let mut table = Self { entries, entry_counts, group_tokens };
        table.retain_cells(&design.cell_units.iter().map(is_kept).collect::<Vec<_>>());
        Ok(table)
    }

    /// Counts tokens, and numbers only the terms that occur. A term's entries are sorted by cell.
    pub fn from_tokens(rows: &[u32], terms: &[u32], design: &Design) -> Result<Self, Error> {
        design.validate()?;
        require("terms", terms.len() == rows.len())?;
        let cells = rows.iter().map(|&row| u32::try_from(design.row_cells[row as usize]).ok());
        let mut keys: Vec<_> = (terms.iter().zip(cells))
            .filter_map(|(&term, cell)| Some(u64::from(term) << 32 | u64::from(cell?)))
            .collect();
        keys.sort_unstable();
        let (mut entries, mut entry_counts) = (Vec::new(), Vec::new());
        for term_keys in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            let (start, runs) = (entries.len(), term_keys.chunk_by(u64::eq));
            entries.extend(runs.map(|run| Entry::new(run[0] as u32, run.len() as f32)));
            entry_counts.push(entries.len() - start);
        }
        let mut group_tokens = vec![0.0; design.group_count];
        for entry in &entries {
            let unit = design.cell_units[entry.cell as usize];
            group_tokens[design.unit_groups[unit as usize] as usize] += f64::from(entry.count);
        }
        Ok(Self { entries, entry_counts, group_tokens })
    }

    /// Yields the terms that have entries.
    pub fn iter_terms(&self) -> impl Iterator<Item = (u32, &[Entry])> {
        let mut rest = self.entries.as_slice();
        (0..).zip(&self.entry_counts).filter(|&(_, &count)| count > 0).map(move |(term, &count)| {
            let entries;
            (entries, rest) = rest.split_at(count);
            (term, entries)
        })
    }

    fn retain_cells(&mut self, is_kept: &[bool]) {
        let (mut source, mut target) = (0, 0);
        for entry_count in &mut self.entry_counts {
            let start = target;
            for index in source..source + *entry_count {
                self.entries[target] = self.entries[index];
                target += usize::from(is_kept[self.entries[index].cell as usize]);
            }
            source += *entry_count;
            *entry_count = target - start;
        }
        self.entries.truncate(target);
    }
}

/// Returns the cell, row weight and count of each entry whose row has a positive weight.
///
/// The loop has no branch on the weight, which would often be mispredicted.
fn select_uses<'a>(
    indices: &[u32],
    counts: &[f32],
    rows: &[(u32, f32)],
    buffer: &'a mut Vec<(u32, f32, f32)>,
) -> &'a [(u32, f32, f32)] {
    buffer.resize(buffer.len().max(indices.len()), (0, 0.0, 0.0));
    let mut length = 0;
    for (&row, &count) in indices.iter().zip(counts) {
        let (cell, weight) = rows[row as usize];
        buffer[length] = (cell, weight, count);
        length += usize::from(weight > 0.0);
    }
    &buffer[..length]
}

fn require(name: &'static str, is_consistent: bool) -> Result<(), Error> {
    is_consistent.then_some(()).ok_or(Error::Inconsistent(name))
}
