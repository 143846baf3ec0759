"""Feature selection by the variance of a word's probability across documents."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray
from cptm_rs.errors import SettingError

NORMALIZATIONS = ("none", "mean", "ratio", "probabilities")


@dataclass(frozen=True)
class Selection:
    """Summary of a selection by variance: `kept` of `candidates` features were selected."""

    candidates: int
    kept: int
    mean_document_ratio: float
    """Mean share of the documents that contain a selected feature."""
    emptied_documents: int
    """Number of documents with a candidate but no selected feature."""

    def to_dict(self) -> dict[str, Any]:
        """Return the stored representation, whose keys are part of the file format."""
        return {
            "candidates": self.candidates,
            "kept": self.kept,
            "mean_document_ratio": self.mean_document_ratio,
            "emptied_documents": self.emptied_documents,
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Selection:
        """Invert `to_dict`."""
        return cls(
            candidates=values["candidates"],
            kept=values["kept"],
            mean_document_ratio=values["mean_document_ratio"],
            emptied_documents=values["emptied_documents"],
        )

    @classmethod
    def build(cls, counts: csr_array, keep: BoolArray) -> Selection:
        """Summarize the selection of the columns of `counts` in the mask `keep`."""
        emptied = (np.diff(counts.indptr) > 0) & (counts @ keep == 0)
        ratio = compute_document_ratios(counts)[keep].mean()
        return cls(len(keep), int(keep.sum()), float(ratio), int(emptied.sum()))


def parse_select(select: Any) -> int | float:
    """Return a count (int) or a share (float). Accepts strings such as "1000", "0.3" and "30%"."""
    value = select
    if isinstance(select, str):
        text = select.strip()
        try:
            scale = 100 if text.endswith("%") else 1
            value = int(text) if text.isdigit() else float(text.removesuffix("%")) / scale
        except ValueError:
            value = None
    if isinstance(value, Integral):
        if not isinstance(value, bool) and int(value) >= 1:
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return float(value)
    raise SettingError(
        "select (--select) must be a count, such as 1000, or a share, such as 0.3 or 30%, "
        f"not {select!r}."
    )


def compute_document_ratios(counts: csr_array) -> NDArray[np.float64]:
    """Return the share of the documents that contain each column, shape (n_words,)."""
    return np.asarray(np.bincount(counts.indices, minlength=counts.shape[1]) / counts.shape[0])


def compute_variances(counts: csr_array, normalization: str) -> NDArray[np.float64]:
    """Return the normalized variance of each column's probability over non-empty documents."""
    lengths, column_count = counts.sum(axis=1), counts.shape[1]
    n_documents = max(1, int(np.count_nonzero(lengths)))
    shares = counts.data / np.repeat(lengths, np.diff(counts.indptr))
    mean = np.bincount(counts.indices, shares, column_count) / n_documents
    document_frequencies = np.bincount(counts.indices, minlength=column_count)
    squares = np.bincount(counts.indices, (shares - mean[counts.indices]) ** 2, column_count)
    variance = (squares + (n_documents - document_frequencies) * mean**2) / n_documents
    divisor = {
        "none": np.ones(column_count),
        "mean": mean,
        "ratio": document_frequencies / n_documents,
        # Scaling a column to sum to 1 divides its variance by the square of its sum.
        "probabilities": (mean * n_documents) ** 2,
    }[normalization]
    return np.asarray(
        np.divide(variance, divisor, out=np.zeros(column_count), where=document_frequencies > 0)
    )


def select_by_variance(counts: csr_array, select: int | float, normalization: str) -> BoolArray:
    """Return the mask of the highest-variance columns. Ties go to the earlier column."""
    column_count = counts.shape[1]
    selected_count = select if isinstance(select, int) else max(1, round(select * column_count))
    # In single precision, scores that differ only by the order of a sum are ties.
    scores = compute_variances(counts, normalization).astype(np.float32)
    keep = np.zeros(column_count, bool)
    keep[np.argsort(-scores, kind="stable")[: min(selected_count, column_count)]] = True
    return keep
