"""Validation of user-supplied count matrices. scikit-learn's checks match the errors' wording."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from cptm_rs._native import MAX_TOKENS
from cptm_rs._utils.fork import require_unforked_process
from cptm_rs.errors import InputError


class _WrongTypeError(InputError, TypeError):
    """scikit-learn expects a `TypeError` for an entry that is not a number."""


def is_matrix(data: Any) -> bool:
    """Return whether `data` is a sparse matrix or a numeric NumPy array."""
    return issparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "biuf")


def validate_count_matrix(matrix: Any, n_words: int | None = None) -> csr_array:
    """Return `matrix` as canonical int32 CSR counts, (documents, words).

    `matrix` is not modified, but the result may share its memory. `n_words` is the expected number
    of columns.
    """
    array = matrix if issparse(matrix) else _convert_to_array(matrix)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: the matrix must hold counts.")
    if array.ndim != 2:
        raise InputError(
            f"Reshape your data: a matrix of counts has 2 dimensions, not {array.ndim}."
        )
    if not array.shape[1]:
        raise InputError(
            f"The vocabulary is empty: the matrix has 0 feature(s) (shape={array.shape}) "
            "while a minimum of 1 is required."
        )
    if n_words not in (None, array.shape[1]):
        raise InputError(
            f"The matrix has {array.shape[1]:,} columns, but the model has {n_words:,} words "
            f"(X has {array.shape[1]} features, but LDA is expecting {n_words} features as input)."
        )
    is_integer_csr = issparse(array) and array.format == "csr" and array.dtype.kind in "iu"
    if is_integer_csr and array.data.min(initial=0) >= 0:
        counts = csr_array(array)
    else:
        counts = _validate_entries(csr_array(array, dtype=np.float64, copy=True))
    if (total := counts.data.sum(dtype=np.float64)) > MAX_TOKENS:
        raise InputError(f"The matrix counts {total:,.0f} tokens; the limit is {MAX_TOKENS:,}.")
    if counts.dtype != np.int32 or not (counts.has_canonical_format and counts.data.all()):
        index_arrays = (counts.indices.astype(np.int32), counts.indptr.astype(np.int32))
        counts = csr_array((counts.data.astype(np.int32), *index_arrays), counts.shape)
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts


def digest_rows(counts: csr_array) -> NDArray[np.uint64]:
    """Return a hash of each row of validated counts. Models store it, so it must not change."""
    # The sum of SplitMix64 over a row's (column, count) pairs.
    hashes = counts.indices.astype(np.uint64) << np.uint64(32) | counts.data.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    totals: NDArray[np.uint64] = np.cumulative_sum(hashes, include_initial=True)
    return np.asarray(np.diff(totals[counts.indptr]))


def _validate_entries(counts: csr_array) -> csr_array:
    """Return `counts`, or raise `InputError` for an entry that is not a non-negative integer."""
    counts.sum_duplicates()
    is_count = np.isfinite(counts.data) & (counts.data == np.abs(np.floor(counts.data)))
    is_negative = counts.data < 0
    if (invalid := np.flatnonzero(is_negative if is_negative.any() else ~is_count)).size:
        value, row = (
            counts.data[invalid[0]],
            np.searchsorted(counts.indptr, invalid[0], side="right") - 1,
        )
        column = counts.indices[invalid[0]]
        raise InputError(
            f"Counts must be non-negative integers, but row {row}, "
            f"column {column} holds {'NaN' if np.isnan(value) else f'{value:g}'}."
            + " Negative values in data cannot be counts."
            * bool(value < 0)
        )
    return counts


def _convert_to_array(matrix: Any) -> Any:
    if isinstance(matrix, pl.DataFrame):
        require_unforked_process()
    message = (
        f"Expected a Corpus or a matrix of counts, not this {type(matrix).__name__}; "
        "Corpus.read makes a corpus from texts, and Corpus.from_tokens from lists of words."
    )
    try:
        # With a string dtype, NumPy would pad every text to the length of the longest.
        array = np.asarray(matrix, object if isinstance(matrix, list | tuple) else None)
        if array.dtype == object and not any(isinstance(cell, str) for cell in array.flat):
            array = array.astype(np.float64)
    except ValueError as error:
        raise InputError(message) from error
    except TypeError as error:
        raise _WrongTypeError(f"{message[:-1]} ({error}).") from error
    if array.dtype.kind not in "biufc" or not array.ndim:
        raise InputError(message)
    return array
