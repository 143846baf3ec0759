"""False findings in the report's summary: `python -m benches.papers.summary DATA`."""

from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

import cptm_rs as cptm
from benches.harness import run_parts
from benches.papers.disagreement import read_speeches
from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary import attention, left_right
from cptm_rs.report.summary.sentences import Statement
from tests.support.panel import with_columns
from tests.support.report import build_results

SEEDS = range(200, 220)


def permute_parties(model: cptm.CPT, seed: int) -> cptm.CPT:
    """Give each speaker the party of another, which keeps the parties' numbers of speakers."""
    members = model.fitted_.metadata.rows.drop_nulls("speaker").group_by("speaker").first()
    speakers, parties = members.sort("speaker").select("speaker", "party")
    party = pl.col("speaker").replace_strict(speakers, parties.shuffle(seed), default=None)
    return with_columns(model, party.alias("party"))


def permute_days(model: cptm.CPT, seed: int) -> cptm.CPT:
    """Permute the dates of the sittings, which keeps each debate together."""
    days = model.fitted_.metadata.rows["date"].drop_nulls().unique().sort()
    return with_columns(model, pl.col("date").replace(days, days.shuffle(seed)))


def count_findings(
    results: ModelResults, describe: Callable[[ModelResults], Iterable[Statement]]
) -> int:
    return sum(statement.is_finding for statement in describe(results))


def evaluate_placebos(data: Path) -> None:
    for name in ("uk_commons", "de_bundestag"):
        model = cptm.CPT().fit(read_speeches(data, name))
        print_placebo_counts(name, model)


def print_placebo_counts(name: str, model: cptm.CPT) -> None:
    actual = build_results(model)
    for permute, describers in (
        (permute_parties, (attention.describe_ownership, left_right.describe_order)),
        (permute_days, (attention.describe_changes, left_right.describe_shifts)),
    ):
        placebos = (build_results(permute(model, seed)) for seed in SEEDS)
        counts = [[count_findings(results, f) for f in describers] for results in placebos]
        for describe, column in zip(describers, zip(*counts, strict=True), strict=True):
            print(
                f"{name}, {describe.__name__}: {sum(map(bool, column))} of {len(SEEDS)} placebos "
                f"have a finding; the actual data have {count_findings(actual, describe)}",
                flush=True,
            )


if __name__ == "__main__":
    run_parts(__doc__, {"placebos": evaluate_placebos})
