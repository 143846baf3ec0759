"""95% intervals, as (estimate, low, high). A bound that the data cannot give is NaN."""

from typing import Any

import numpy as np

from cptm_rs.models.completion import DocumentScores
from cptm_rs.validation.dependence import Clustering

type Interval = tuple[float, float, float]


def compute_t_quantile(n_units: int) -> float:
    """Return the 97.5% quantile of Student's t with `n_units - 1` degrees of freedom."""
    from scipy.special import stdtrit

    return float(stdtrit(n_units - 1, 0.975))


def compute_ratio_interval(totals: Any, sizes: Any) -> Interval:
    """Return the interval of `totals.sum() / sizes.sum()` over independent units."""
    totals, sizes = totals[sizes > 0], sizes[sizes > 0]
    ratio, n_units = float(totals.sum() / sizes.sum()), len(sizes)
    error = (
        np.sqrt(np.sum((totals - ratio * sizes) ** 2) * n_units / max(n_units - 1, 1)) / sizes.sum()
    )
    return (
        ratio,
        ratio - compute_t_quantile(n_units) * error,
        ratio + compute_t_quantile(n_units) * error,
    )


def compute_mean_interval(values: Any) -> Interval:
    return compute_ratio_interval(np.asarray(values), np.ones(len(values)))


def compute_clustered_interval(totals: Any, sizes: Any, clusterings: list[Clustering]) -> Interval:
    """Return the widest `compute_ratio_interval` among `clusterings` of the observations."""
    ratios, lows, highs = np.array(
        [
            compute_ratio_interval(clustering @ totals, clustering @ sizes)
            for clustering in clusterings
        ]
    ).T
    return ratios[0], lows.min(), highs.max()


def compute_paired_p_value(differences: Any, clustering: Clustering) -> float:
    """Return the two-sided p-value of a cluster-robust t-test that the mean difference is 0."""
    from scipy.special import stdtr

    sizes = clustering.sum(axis=1)
    mean, _, high = compute_ratio_interval(clustering @ differences, sizes)
    cluster_count = int(np.count_nonzero(sizes))
    t = mean * compute_t_quantile(cluster_count) / (high - mean)
    return float(2 * stdtr(cluster_count - 1, -abs(t)))


def compute_perplexity_interval(scores: DocumentScores, clusterings: list[Clustering]) -> Interval:
    """Return the perplexity's interval, with clusters of documents as the independent units."""
    perplexity = scores.perplexity
    interval = compute_clustered_interval(-scores.log_likelihoods, scores.tokens, clusterings)
    _, low, high = np.exp(interval)
    return perplexity, low, high


def compare_to_baseline(
    is_hit: Any, baseline: float, clusterings: list[Clustering]
) -> dict[str, float]:
    """Return a share's interval, and the probability of doing as well at the rate `baseline`.

    Both are binomial, on the smallest effective sample size among `clusterings`. They are exact
    if every cluster has one trial.
    """
    from scipy.special import betainc, betaincinv

    if not len(is_hit):
        return {"low": np.nan, "high": np.nan, "baseline": baseline, "p": np.nan}
    trials = min(_estimate_effective_size(is_hit, clustering) for clustering in clusterings)
    hits = trials * is_hit.mean()
    return {
        "low": float(betaincinv(hits, trials - hits + 1, 0.025)) if hits else 0.0,
        "high": float(betaincinv(hits + 1, trials - hits, 0.975)) if hits < trials else 1.0,
        "baseline": baseline,
        "p": float(betainc(hits, trials - hits + 1, baseline)) if hits else 1.0,
    }


def _estimate_effective_size(is_hit: Any, clustering: Clustering) -> float:
    """Return the number of independent trials that gives the cluster-robust interval's width.

    The lower bound is the size at which the trials of each cluster are perfectly correlated.
    """
    sizes = clustering @ np.ones(len(is_hit))
    minimum = min(sizes.sum() ** 2 / np.sum(sizes**2), len(is_hit))
    share, _, high = compute_ratio_interval(clustering @ is_hit.astype(np.float64), sizes)
    if not 0 < share < 1 or np.isnan(high):
        return float(minimum)
    variance = max(((high - share) / 1.96) ** 2, 1e-12)
    return float(np.clip(share * (1 - share) / variance, minimum, len(is_hit)))


def format_p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
