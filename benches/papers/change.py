"""Accuracy of `polarization` and `trends`: `python -m benches.papers.change DATA [PART...]`.

The parts are planted, which needs no data, and placebos.
"""

from pathlib import Path

import numpy as np
import polars as pl

import cptm_rs as cptm
from benches.harness import run_parts
from benches.papers.disagreement import read_speeches
from benches.papers.effects import deal_fake_parties
from tests.support import panel

GROWING_COUNTS = (5, 8, 15, 30, 60, 120)
SERIES = {"none": 0.0, "constant": 0.2, "rising": np.linspace(0.1, 0.4, len(GROWING_COUNTS))}


def measure_planted_polarization(seeds: range) -> None:
    """Coverage is of each year's mean over the seeds, or of 0.5 without polarization."""
    for name, strengths in SERIES.items():
        models = [
            panel.fit_word_panel(seed, GROWING_COUNTS, polarization=strengths) for seed in seeds
        ]
        periods = pl.concat(model.polarization() for model in models)
        trends = pl.concat(model.polarization(trend=True) for model in models)
        truth = pl.lit(0.5) if name == "none" else pl.col("polarization").mean().over("year")
        means = periods.group_by("year", maintain_order=True).agg(pl.mean("polarization").round(4))
        print(
            f"{name}: means {means['polarization'].to_list()}; coverage "
            f"{periods.select(truth.is_between('low', 'high').mean()).item():.1%}; "
            f"{(trends['p'] <= 0.05).sum()} of {len(seeds)} trends have p <= 0.05",
            flush=True,
        )


def measure_planted_terms(seeds: range) -> None:
    tables = [
        panel.fit_word_panel(seed, (40,) * 6, word_trend=0.3).trends(n=1000) for seed in seeds
    ]
    is_planted = (pl.col("perspective") == "B") & pl.col("word").is_in(
        [panel.RISING_WORD, panel.FALLING_WORD]
    )
    trends = pl.concat(tables)
    found_count = trends.filter(is_planted).height
    other_count = trends.height - found_count
    print(f"Found {found_count} of {2 * len(seeds)} planted words, and {other_count} others")


def evaluate_planted(_: Path) -> None:
    measure_planted_polarization(range(100, 140))
    measure_planted_terms(range(100, 140))


def count_false_polarization(model: cptm.CPT, party: str, seeds: range) -> None:
    """Split one party's speakers in two. Its size varies by year as it does in the corpus."""
    periods, trends = [], []
    for seed in seeds:
        fake_parties = deal_fake_parties(model, party, [0.7, 0.3], seed).rename("party")
        placebo = panel.with_columns(model, fake_parties)
        periods.append(placebo.polarization().drop_nulls())
        trends.append(placebo.polarization(trend=True))
    table = pl.concat(periods)
    is_small = table["speakers"] < table["speakers"].median()
    means = [table.filter(mask)["polarization"].mean() for mask in (is_small, ~is_small)]
    print(
        f"{party}, {table['speakers'].min()} to {table['speakers'].max()} speakers a year: mean "
        f"{means[0]:.4f} in small years and {means[1]:.4f} in large ones; coverage of 0.5 "
        f"{((table['low'] <= 0.5) & (table['high'] >= 0.5)).mean():.1%}; "
        f"{(pl.concat(trends)['p'] <= 0.05).sum()} of {len(seeds)} trends have p <= 0.05",
        flush=True,
    )


def measure_size_bias(model: cptm.CPT, parties: list[str], seeds: range) -> None:
    """Keep the real parties, and deal the rows into years that double in size."""
    shares, row_count = 2.0 ** np.arange(6), len(model.fitted_.metadata.ids)
    periods, trends = [], []
    for seed in seeds:
        years = np.random.default_rng(seed).choice(6, row_count, p=shares / shares.sum())
        placebo = panel.with_columns(model, pl.Series("year", panel.FIRST_YEAR + years))
        periods.append(placebo.polarization(between=parties))
        trends.append(placebo.polarization(between=parties, trend=True))
    means = pl.concat(periods).group_by("year", maintain_order=True).mean()
    print(
        f"{' and '.join(parties)}, random years: {means['polarization'].round(4).to_list()}; "
        f"{(pl.concat(trends)['p'] <= 0.05).sum()} of {len(seeds)} trends have p <= 0.05",
        flush=True,
    )


def count_false_term_trends(model: cptm.CPT, seeds: range) -> None:
    """Permute the dates of the sittings, which keeps each debate together."""
    days = model.fitted_.metadata.rows["date"].drop_nulls().unique().sort()
    tables = [
        panel.with_columns(model, pl.col("date").replace(days, days.shuffle(seed))).trends(n=1000)
        for seed in seeds
    ]
    print(
        f"Permuted dates: {sum(not table.is_empty() for table in tables)} of {len(seeds)} placebos "
        f"list a term, {sum(map(len, tables))} in all; the real dates give "
        f"{len(model.trends(n=100_000)):,}",
        flush=True,
    )


def evaluate_placebos(data: Path) -> None:
    for name, parties in (("uk_commons", ["Lab", "Con"]), ("de_bundestag", ["SPD", "AfD"])):
        model = cptm.CPT().fit(read_speeches(data, name))
        count_false_polarization(model, parties[0], range(100, 140))
        measure_size_bias(model, parties, range(100, 120))
        count_false_term_trends(model, range(100, 120))


if __name__ == "__main__":
    run_parts(__doc__, {"planted": evaluate_planted, "placebos": evaluate_placebos})
