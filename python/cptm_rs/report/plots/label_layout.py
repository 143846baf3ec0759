"""Greedy placement of point labels that minimizes overlap."""

from collections.abc import Sequence

import numpy as np

from cptm_rs._utils.arrays import FloatArray

_LABEL_HEIGHT, _MARKER_SIZE = 15, 10
_GAPS = np.array([6, 14, 26, 42, 62, 86, 115, 150])
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 22, 158, 338, 202, 68, 112, 292, 248])


def compute_label_offsets(
    points: FloatArray, widths: Sequence[int], plot_size: FloatArray
) -> list[list[int]]:
    """Return the (x, y) offset from each point to its label's center.

    All values are in pixels: `points` has shape (labels, 2), and `plot_size` is (width, height).
    Each label takes the nearest candidate position with the least overlap.
    """
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    centers, sizes = points.copy(), np.full(points.shape, _MARKER_SIZE)
    offsets = [[0, 0] for _ in widths]
    neighbor_counts = (np.linalg.norm(points[:, None] - points, axis=2) < 50).sum(axis=1)
    for index in np.argsort(-neighbor_counts, kind="stable"):
        size = np.array([widths[index], _LABEL_HEIGHT])
        to_edge = directions / np.abs(directions).max(axis=1, keepdims=True) * size / 2
        candidate_offsets = (to_edge + _GAPS[:, None, None] * directions).reshape(-1, 2)
        candidates = points[index] + candidate_offsets
        overlaps = np.maximum((size + sizes) / 2 - np.abs(candidates[:, None] - centers), 0)
        overflow = np.maximum(np.abs(candidates - plot_size / 2) - (plot_size - size) / 2, 0)
        best = np.argmin(overlaps.prod(axis=2).sum(axis=1) + _LABEL_HEIGHT * overflow.sum(axis=1))
        offsets[index] = candidate_offsets[best].round().astype(int).tolist()
        centers, sizes = np.vstack([centers, candidates[best]]), np.vstack([sizes, size])
    return offsets
