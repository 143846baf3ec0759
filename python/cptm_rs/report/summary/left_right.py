"""Statements on left-right positions: their order, their shifts and outlying members."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray
from cptm_rs.analysis.comparison import MIN_SPEAKERS
from cptm_rs.analysis.grouping import RowGroups, group_rows
from cptm_rs.analysis.permutations import FALSE_DISCOVERY_RATE, compute_q_values
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.units import CONFIDENCE, SamplingUnits
from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary.sentences import (
    SIGNIFICANCE_LEVEL,
    Link,
    Statement,
    join_phrases,
    link_perspective,
    state_finding,
    state_limit,
)
from cptm_rs.report.timeline import HALF_COLUMN

_MAX_NAMED_PAIRS, _MEMBER_COUNT = 4, 3


def describe_order(results: ModelResults) -> Iterator[Statement]:
    if (scales := results.scales) is None:
        return
    if scales.null_reason:
        yield state_limit(t"There is no left-right order, because {scales.null_reason}.")
        return
    pairs = _compare_perspectives(results, scales)
    if not (pairs["p"] * pairs.height <= SIGNIFICANCE_LEVEL).any():
        link = Link("left-right scores", "positions")
        yield state_limit(
            t"The {link} do not differ clearly enough to order the {results.nouns[1]}."
        )
        return
    # A perspective has a position in the order only if it differs from another.
    is_resolved = compute_q_values(pairs["p"].to_numpy()) <= FALSE_DISCOVERY_RATE
    resolved = {*pairs.filter(is_resolved)["left"], *pairs.filter(is_resolved)["right"]}
    order = [
        name for name in dict.fromkeys([pairs["left"][0], *pairs["right"]]) if name in resolved
    ]
    names = join_phrases([link_perspective(results, name) for name in order], last=", ")
    link = Link("From left to right", "positions")
    yield state_finding(t"{link}, by the concepts that they emphasize: {names}.")
    unresolved = [
        pair
        for pair in pairs.filter(~is_resolved).select("left", "right").rows()
        if resolved.issuperset(pair)
    ]
    if len(unresolved) > _MAX_NAMED_PAIRS:
        count = f"{len(unresolved):,} of the {math.comb(len(order), 2):,} pairs"
        yield state_limit(t"Neighbors in this order could swap: {count} cannot be told apart.")
    elif unresolved:
        phrases = [f"{left} from {right}" for left, right in unresolved]
        yield state_limit(t"The data cannot tell {join_phrases(phrases, last=', or ')}.")
    if omitted := [name for name in results.charted_perspectives if name not in resolved]:
        yield state_limit(
            t"The evidence is too weak to position {join_phrases(omitted, last=' or ')}."
        )


def _compare_perspectives(results: ModelResults, scales: DictionaryScales) -> pl.DataFrame:
    """Return the names `left` and `right` and the `p` of each pair, in left-right order."""
    groups = group_rows(results.fitted)
    (scores, variance), names = scales.estimate_left_right(groups), groups.keys["perspective"]
    tested = np.flatnonzero(
        _find_testable(results, groups) & np.isfinite(scores + variance.variances)
    )
    order = tested[np.argsort(scores[tested], kind="stable")]
    left, right = order[np.array(np.triu_indices(len(order), 1))]
    p_values = variance.compare_pairs(scores, left, right)
    return pl.DataFrame({"left": names.gather(left), "right": names.gather(right), "p": p_values})


def _find_testable(results: ModelResults, groups: RowGroups) -> BoolArray:
    """Return which groups are charted and have `MIN_SPEAKERS`.

    The interval of a group with one speaker covers only that speaker, not a party's variation.
    """
    units = SamplingUnits.from_groups(
        results.fitted, groups.row_groups, len(groups), exchangeable=True
    )
    is_charted = groups.keys["perspective"].is_in(results.charted_perspectives).to_numpy()
    return np.asarray(is_charted & (units.counts >= MIN_SPEAKERS))


def describe_shifts(results: ModelResults) -> Iterator[Statement]:
    if (scales := results.period_scales) is None or results.timeline is None:
        return
    groups = group_rows(results.timeline.fitted, HALF_COLUMN)
    scores, variance = scales.estimate_left_right(groups)
    # Groups are sorted by perspective and then by half.
    is_testable, is_pair = _find_testable(results, groups), np.diff(groups.perspectives) == 0
    earlier = np.flatnonzero(is_pair & is_testable[:-1] & is_testable[1:])
    p_values = variance.compare_pairs(scores, earlier, earlier + 1)
    shifted = earlier[p_values * np.isfinite(p_values).sum() <= SIGNIFICANCE_LEVEL]
    reference = " relative to the average" if results.period_control else ""
    early, late = results.timeline.format_halves()
    for index in shifted.tolist():
        link = link_perspective(results, groups.keys["perspective"][index], "position")
        before, after = scores[index : index + 2]
        direction = "right" if after > before else "left"
        yield state_finding(
            t"{link} moved {direction}{reference}, from {before:+.2f} in {early} to {after:+.2f} "
            t"in {late}."
        )
    if not len(shifted) and np.isfinite(p_values).any():
        yield state_limit(t"No {results.nouns[0]} clearly moved left or right{reference}.")


def describe_members(results: ModelResults) -> Iterator[Statement]:
    from scipy.special import ndtr, ndtri

    if results.members is None or "left_right" not in results.members:
        return
    members, deviation = results.members.with_row_index("index"), pl.col("left_right_deviation")
    margin = pl.col("left_right_deviation_high") - deviation
    z = members.select(deviation / margin * ndtri((1 + CONFIDENCE) / 2)).to_series().to_numpy()
    outliers = members.filter(compute_q_values(2 * ndtr(-np.abs(z))) <= SIGNIFICANCE_LEVEL)
    for side, sign in (("left", -1), ("right", 1)):
        furthest = outliers.filter(deviation * sign > 0).sort(deviation.abs(), descending=True)
        rows = furthest.head(_MEMBER_COUNT).select("index", "speaker", "perspective").rows()
        if phrases := [t"{Link(name, f'member={index}')} ({party})" for index, name, party in rows]:
            verb = "stand" if len(phrases) > 1 else "stands"
            yield state_finding(
                t"{join_phrases(phrases)} {verb} furthest to the {side} of their own "
                t"{results.nouns[0]}."
            )
    if outliers.height:
        yield state_limit(t"The scores measure emphasis, so a member's portfolio moves them too.")
    elif np.isfinite(z).any():
        yield state_limit(
            t"No {Link('member', 'members')} stands clearly apart from their own "
            t"{results.nouns[0]}."
        )
