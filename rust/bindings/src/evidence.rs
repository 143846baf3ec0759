//! Bindings of the comparison of the groups' terms.

use cptm_terms::evidence::{self, Candidate, Design, Scope, Thresholds};
use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::job;
use crate::terms::convert_error;

/// The fields of [`Scope`], read from the attributes of a Python object.
#[derive(FromPyObject)]
pub struct ScopeArrays<'py> {
    offsets: PyReadonlyArray1<'py, u32>,
    rows: PyReadonlyArray1<'py, u32>,
    counts: PyReadonlyArray1<'py, f32>,
    row_weights: PyReadonlyArray1<'py, f32>,
    term_weights: PyReadonlyArray1<'py, f32>,
    has_odds: bool,
}

/// The fields of [`Design`], read from the attributes of a Python object.
#[derive(FromPyObject)]
pub struct DesignArrays<'py> {
    row_cells: PyReadonlyArray1<'py, i32>,
    cell_units: PyReadonlyArray1<'py, u32>,
    cell_levels: PyReadonlyArray1<'py, u32>,
    unit_groups: PyReadonlyArray1<'py, u32>,
    group_count: usize,
}

impl DesignArrays<'_> {
    fn view(&self) -> PyResult<Design<'_>> {
        Ok(Design {
            row_cells: self.row_cells.as_slice()?,
            cell_units: self.cell_units.as_slice()?,
            cell_levels: self.cell_levels.as_slice()?,
            unit_groups: self.unit_groups.as_slice()?,
            group_count: self.group_count,
        })
    }
}

/// The fields of [`evidence::Evidence`], with an array for each field of its candidates.
#[pyclass(module = "cptm_rs._native", frozen, get_all)]
pub struct Evidence {
    groups: Py<PyArray1<u32>>,
    terms: Py<PyArray1<u32>>,
    counts: Py<PyArray1<f32>>,
    users: Py<PyArray1<f32>>,
    total_counts: Py<PyArray1<f32>>,
    total_users: Py<PyArray1<f32>>,
    expected_shares: Py<PyArray1<f32>>,
    scores: Py<PyArray1<f32>>,
    variances: Py<PyArray1<f32>>,
    unit_counts: Py<PyArray1<u32>>,
    token_counts: Py<PyArray1<f64>>,
    unit_variances: Py<PyArray1<f32>>,
}

#[pyfunction]
pub fn compare_groups<'py>(
    py: Python<'py>,
    scope: ScopeArrays<'py>,
    design: DesignArrays<'py>,
    min_unit_size: f32,
    min_users: u32,
    small_group_units: u32,
) -> PyResult<Evidence> {
    let thresholds = Thresholds { min_unit_size, min_users, small_group_units };
    let scope = Scope {
        offsets: scope.offsets.as_slice()?,
        rows: scope.rows.as_slice()?,
        counts: scope.counts.as_slice()?,
        row_weights: scope.row_weights.as_slice()?,
        term_weights: scope.term_weights.as_slice()?,
        has_odds: scope.has_odds,
    };
    let design = design.view()?;
    let found =
        job::run(py, 1, None, |job| evidence::compare_groups(&scope, &design, thresholds, job))?
            .map_err(convert_error)?;
    let candidates = &found.candidates;
    Ok(Evidence {
        groups: collect_field(py, candidates, |candidate| candidate.group),
        terms: collect_field(py, candidates, |candidate| candidate.term),
        counts: collect_field(py, candidates, |candidate| candidate.count),
        users: collect_field(py, candidates, |candidate| candidate.users),
        total_counts: collect_field(py, candidates, |candidate| candidate.total_count),
        total_users: collect_field(py, candidates, |candidate| candidate.total_users),
        expected_shares: collect_field(py, candidates, |candidate| candidate.expected_share),
        scores: collect_field(py, candidates, |candidate| candidate.score),
        variances: collect_field(py, candidates, |candidate| candidate.variance),
        unit_counts: found.unit_counts.into_pyarray(py).unbind(),
        token_counts: found.token_counts.into_pyarray(py).unbind(),
        unit_variances: found.unit_variances.into_pyarray(py).unbind(),
    })
}

/// See [`evidence::UnitTerms`]. Its calls take milliseconds, so they need no cancellation.
#[pyclass(module = "cptm_rs._native", frozen)]
pub struct UnitTerms(evidence::UnitTerms);

#[pymethods]
impl UnitTerms {
    #[new]
    fn new<'py>(
        py: Python<'py>,
        rows: PyReadonlyArray1<'py, u32>,
        terms: PyReadonlyArray1<'py, u32>,
        design: DesignArrays<'py>,
    ) -> PyResult<Self> {
        let (rows, terms, design) = (rows.as_slice()?, terms.as_slice()?, design.view()?);
        py.detach(|| evidence::UnitTerms::new(rows, terms, &design))
            .map(Self)
            .map_err(convert_error)
    }

    #[getter]
    fn groups<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<u32>> {
        PyArray1::from_slice(py, self.0.unit_groups())
    }

    #[getter]
    fn token_count(&self) -> f64 {
        self.0.token_count()
    }

    fn compute_level_sizes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.compute_level_sizes().into_pyarray(py)
    }

    fn estimate_partisanship(&self, py: Python<'_>) -> Option<f64> {
        py.detach(|| self.0.estimate_partisanship())
    }

    fn compute_divergences<'py>(
        &self,
        py: Python<'py>,
        labellings: PyReadonlyArray2<'py, u32>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows: Vec<_> =
            labellings.as_slice()?.chunks(self.0.unit_groups().len().max(1)).collect();
        Ok(py.detach(|| self.0.compute_divergences(&rows)).into_pyarray(py))
    }

    fn compute_products<'py>(
        &self,
        py: Python<'py>,
        units: PyReadonlyArray1<'py, u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let units = units.as_slice()?;
        Ok(py.detach(|| self.0.compute_products(units)).into_pyarray(py))
    }
}

fn collect_field<T: Element>(
    py: Python<'_>,
    candidates: &[Candidate],
    get_field: impl Fn(&Candidate) -> T,
) -> Py<PyArray1<T>> {
    PyArray1::from_iter(py, candidates.iter().map(get_field)).unbind()
}
