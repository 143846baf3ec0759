"""Ranking and testing of topics by the difference between the perspectives' terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from cptm_rs import _native
from cptm_rs._utils.arrays import BoolArray, FloatArray, IntegerArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import map_with_progress
from cptm_rs._utils.sparse import normalize_rows, to_uint32
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.controls import resolve_control
from cptm_rs.analysis.design import Design
from cptm_rs.analysis.kernel_test import MIN_UNITS, KernelTest
from cptm_rs.analysis.lookup import get_comparable_perspectives
from cptm_rs.analysis.opinions import compute_token_weights
from cptm_rs.analysis.periods import tabulate_by_period
from cptm_rs.analysis.permutations import (
    FALSE_DISCOVERY_RATE,
    assign_strata,
    compute_q_values,
    permute_labels,
)
from cptm_rs.analysis.query import get_word_probabilities
from cptm_rs.analysis.topic_terms import TopicTerms
from cptm_rs.analysis.topics import list_topics
from cptm_rs.analysis.units import SamplingUnits
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel

_PERMUTATION_COUNT = 199
_REFINED_PERMUTATION_COUNT = 799
_BORDERLINE_EXCEEDANCES = range(4, 15)
"""Counts that put a p-value near the false discovery rate, where its sampling error matters."""
_DIVERGENCE_PERMUTATION_COUNT = 10
_MAX_TOKENS = 200_000
"""Expected number of tokens in one test, above which they are subsampled."""
_MIN_TOKENS = 200
"""With fewer tokens, a test that finds nothing is inconclusive."""


def rank_contested_topics(
    fitted: FittedModel,
    control: str | None,
    seed: int,
    n_jobs: int | None,
    by: str | Sequence[str] | None,
) -> pl.DataFrame:
    """Test every topic; sort the significant ones first, then by partisanship."""
    top_words = list_topics(fitted, 5, "probability", long=False).select("topic", "words")
    hypotheses = list(np.eye(fitted.n_topics)[fitted.topic_ids])
    return _rank_hypotheses(fitted, hypotheses, top_words, control, seed, n_jobs, by)


def rank_contested_words(
    fitted: FittedModel,
    n_words: int,
    control: str | None,
    seed: int,
    n_jobs: int | None,
    by: str | Sequence[str] | None,
) -> pl.DataFrame:
    """Test the `n_words` most frequent topic words, which are the first in the vocabulary."""
    words = fitted.vocabulary.head(validate_integer("n_words (--top)", n_words, 1))
    sizes = fitted.topic_sizes * fitted.is_listed
    mixtures = [
        normalize_rows(get_word_probabilities(fitted, word) * sizes) for word in range(len(words))
    ]
    hypotheses = [compute_token_weights(fitted, mixture) for mixture in mixtures]
    names = words.to_frame("word").with_columns(topic=np.argmax(mixtures, axis=1))
    return _rank_hypotheses(fitted, hypotheses, names, control, seed, n_jobs, by)


def _rank_hypotheses(
    fitted: FittedModel,
    hypotheses: Sequence[FloatArray],
    names: pl.DataFrame,
    control: str | None,
    seed: int,
    n_jobs: int | None,
    by: str | Sequence[str] | None,
) -> pl.DataFrame:
    """Return each period's sorted tests, between the two columns of `names`."""
    seed, threads = (
        validate_integer("random_state (--seed)", seed, 0, 2**32),
        resolve_thread_count(n_jobs),
    )
    perspectives, tokens = get_comparable_perspectives(fitted), TopicTerms.draw(fitted, threads)

    def rank_period(row_mask: BoolArray | None) -> pl.DataFrame:
        groups, period_tokens = perspectives, tokens
        if row_mask is not None:
            groups, period_tokens = np.where(row_mask, perspectives, -1), tokens.select(row_mask)
        if len(np.unique(groups[groups >= 0])) < 2:
            raise InputError("There is nothing to compare: fewer than two perspectives speak.")
        comparison = GroupComparison(fitted, period_tokens, groups, control, seed)
        tests = comparison.run_tests(hypotheses, threads)
        return _sort_by_significance(pl.DataFrame([names[:, 0], *tests, names[:, 1]]))

    return tabulate_by_period(fitted, by, rank_period)


def _sort_by_significance(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(
        pl.col("contested").fill_null(False),
        "partisanship",
        "excess",
        descending=True,
        nulls_last=True,
        maintain_order=True,
    )


class _TestResult(NamedTuple):
    """The outcome for one hypothesis. NaN marks what cannot be estimated."""

    opinion_words: int
    speakers: int
    divergence: float = np.nan
    by_chance: float = np.nan
    partisanship: float = np.nan
    p_value: float = np.nan
    min_p_value: float = 1.0


class GroupComparison:
    """Tests of whether groups of rows use different terms on weighted sets of topics."""

    def __init__(
        self,
        fitted: FittedModel,
        tokens: TopicTerms,
        row_groups: IntegerArray,
        control: str | None,
        seed: int,
    ) -> None:
        """`row_groups` gives each row's group; -1 excludes a row, such as one of another period."""
        self._tokens, self._seed = tokens, seed
        self._units = SamplingUnits.from_groups(
            fitted, row_groups, int(row_groups.max()) + 1, exchangeable=True
        )
        self._control = resolve_control(fitted, control, row_groups)
        self._design = Design.build(self._units, self._control)

    def run_tests(self, hypotheses: Sequence[FloatArray], threads: int) -> pl.DataFrame:
        """Return one row per hypothesis, which is a vector (n_topics,) of token sampling rates."""
        results = self._map_tests(dict(enumerate(hypotheses)), _PERMUTATION_COUNT, threads)
        # A single discovery among many tests needs a p-value below 1 / (_PERMUTATION_COUNT + 1).
        p_values = np.array([result.p_value for result in results.values()])
        unresolved = np.flatnonzero(
            (p_values <= _BORDERLINE_EXCEEDANCES.start / (_PERMUTATION_COUNT + 1))
            & (compute_q_values(p_values) > FALSE_DISCOVERY_RATE)
        ).tolist()
        if unresolved:
            count = round(4 * len(hypotheses) / FALSE_DISCOVERY_RATE / len(unresolved))
            count = max(count, _REFINED_PERMUTATION_COUNT)
            results |= self._map_tests({i: hypotheses[i] for i in unresolved}, count, threads)
        table = pl.DataFrame(list(results.values()), _TestResult._fields, orient="row")
        q_values = compute_q_values(table["p_value"].to_numpy())
        is_contested = q_values <= FALSE_DISCOVERY_RATE
        threshold = (
            FALSE_DISCOVERY_RATE
            * (is_contested.sum() + 1)
            / max(1, int(np.isfinite(q_values).sum()))
        )
        has_power = (pl.col("min_p_value") <= min(threshold, FALSE_DISCOVERY_RATE)) & (
            pl.col("opinion_words") >= _MIN_TOKENS
        )
        table = table.select(
            "divergence",
            "by_chance",
            (pl.col("divergence") - pl.col("by_chance")).alias("excess"),
            "p_value",
            pl.Series("q_value", q_values),
            pl.when(has_power | pl.Series(is_contested)).then(is_contested).alias("contested"),
            "partisanship",
            pl.when(self._units.null_reason is None).then("speakers"),
            "opinion_words",
        ).fill_nan(None)
        self._log_limitations(table)
        return table

    def _log_limitations(self, table: pl.DataFrame) -> None:
        control = self._control.name
        if control is not None:
            logger.info(f"Perspectives are compared within each {control}.")
        if reason := self._units.null_reason:
            logger.warning(
                f"This is a ranking only: p-values and verdicts are null where {reason}."
            )
        elif count := table["contested"].null_count():
            scope = f" in each {control} (--control none compares across them)" if control else ""
            logger.warning(
                f"{count:,} of {table.height:,} tests have too little power, so their verdict is "
                f"null: there are too few terms, or too few speakers{scope}."
            )
        if count := table["partisanship"].null_count():
            logger.warning(
                f"partisanship is null in {count:,} of {table.height:,} rows: it needs two "
                "speakers in one perspective, and another perspective to compare."
            )

    def _map_tests(
        self, hypotheses: dict[int, FloatArray], permutation_count: int, threads: int
    ) -> dict[int, _TestResult]:
        def run_test(index: int) -> _TestResult:
            return self._run_test(index, hypotheses[index], permutation_count)

        results = map_with_progress("Shuffling", run_test, list(hypotheses), threads)
        return dict(zip(hypotheses, results, strict=True))

    def _run_test(self, index: int, rates: FloatArray, permutation_count: int) -> _TestResult:
        # The sample does not depend on the seed, so neither does the effect size.
        rows, terms = self._tokens.sample_tokens(rates, _MAX_TOKENS, np.random.default_rng(index))
        table = _native.UnitTerms(to_uint32(rows), to_uint32(terms), self._design)
        groups, rng = table.groups.astype(np.intp), np.random.default_rng([self._seed, index])
        result = _TestResult(round(table.token_count), len(groups))
        if not result.speakers:
            return result
        level_sizes = table.compute_level_sizes().reshape(len(groups), -1)
        strata = assign_strata(
            level_sizes.sum(axis=1), level_sizes.argmax(axis=1), len(np.unique(groups)), rng
        )
        shuffled = permute_labels(groups, strata, _DIVERGENCE_PERMUTATION_COUNT, rng)
        divergences = table.compute_divergences(to_uint32(np.vstack([groups, shuffled])))
        partisanship = table.estimate_partisanship()
        result = result._replace(
            divergence=divergences[0],
            by_chance=divergences[1:].mean(),
            partisanship=np.nan if partisanship is None else partisanship,
        )
        if self._units.null_reason or result.speakers < MIN_UNITS:
            return result
        test = KernelTest(table, level_sizes, rng)
        if test.min_p_value > FALSE_DISCOVERY_RATE:
            return result
        exceedances = test.count_exceedances(permutation_count)
        extra_count = _REFINED_PERMUTATION_COUNT - permutation_count
        if exceedances in _BORDERLINE_EXCEEDANCES and extra_count > 0:
            exceedances += test.count_exceedances(extra_count)
            permutation_count += extra_count
        return result._replace(
            p_value=(exceedances + 1) / (permutation_count + 1), min_p_value=test.min_p_value
        )
