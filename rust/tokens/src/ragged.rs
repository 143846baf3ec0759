//! Ragged arrays and sparse matrices.

use std::ops::Range;

/// Row `r` is `values[offsets[r]..offsets[r + 1]]`.
#[derive(Debug, Clone, Copy)]
pub struct Ragged<'a> {
    pub offsets: &'a [usize],
    pub values: &'a [u32],
}

impl<'a> Ragged<'a> {
    pub(crate) fn row_count(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    pub(crate) fn get_range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    pub(crate) fn get_row(&self, row: usize) -> &'a [u32] {
        &self.values[self.get_range(row)]
    }
}

/// A borrowed matrix in compressed sparse row format.
#[derive(Debug, Clone, Copy)]
pub struct MatrixView<'a, T> {
    pub columns: Ragged<'a>,
    pub values: &'a [T],
}

impl<'a, T> MatrixView<'a, T> {
    /// Returns the columns and the values of `row`.
    pub(crate) fn get_row(&self, row: usize) -> (&'a [u32], &'a [T]) {
        (self.columns.get_row(row), &self.values[self.columns.get_range(row)])
    }
}

/// A matrix in compressed sparse row format, with ascending columns in each row.
#[derive(Debug, PartialEq)]
pub struct Matrix<T> {
    pub offsets: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<T>,
}

impl<T> Default for Matrix<T> {
    fn default() -> Self {
        Self { offsets: vec![0], columns: Vec::new(), values: Vec::new() }
    }
}

impl<T> Matrix<T> {
    pub(crate) fn push(&mut self, column: u32, value: T) {
        self.columns.push(column);
        self.values.push(value);
    }

    pub(crate) fn end_row(&mut self) {
        self.offsets.push(self.columns.len());
    }

    pub(crate) fn view(&self) -> MatrixView<'_, T> {
        let columns = Ragged { offsets: &self.offsets, values: &self.columns };
        MatrixView { columns, values: &self.values }
    }
}
