"""Accuracy of `effects`: `python -m benches.papers.effects DATA [PART...]`.

The parts are coverage, placebos and statsmodels.
"""

from pathlib import Path

import numpy as np
import polars as pl
import statsmodels.formula.api as smf

import cptm_rs as cptm
from benches.harness import run_parts
from benches.papers.disagreement import read_speeches
from benches.workloads import read_dutch_corpus
from tests.support import panel

FAKE_PARTY_SHARES = {"equal": [0.25] * 4, "unequal": [0.6, 0.25, 0.1, 0.05]}


def measure_coverage(speaker_count: int, noun_count: int, seeds: range) -> None:
    """Fit a model to each new corpus, so that the errors of the fit count too."""
    truth = np.column_stack([panel.PARTY_EFFECTS, panel.YEAR_EFFECTS]).ravel()
    tables = []
    for seed in seeds:
        corpus = panel.make_panel_corpus(seed, [speaker_count] * 6, noun_count=noun_count)
        model = cptm.LDA(panel.TOPIC_COUNT, max_iter=40, n_jobs=1).fit(corpus)
        for weighted in (False, True):
            table = model.effects("party + year", weighted=weighted).filter(
                pl.col("term") != "Intercept"
            )
            planted = pl.concat(table.filter(topic=t) for t in panel.find_planted_topics(model))
            tables.append(planted.with_columns(truth=truth, weighted=weighted))
    summary = (
        pl.concat(tables)
        .group_by("weighted", maintain_order=True)
        .agg(
            coverage=pl.col("truth").is_between("low", "high").mean(),
            recovered=(pl.col("estimate") * pl.col("truth")).sum() / (pl.col("truth") ** 2).sum(),
        )
    )
    print(
        f"{speaker_count} speakers a party, {noun_count} nouns a speech:", summary.rows(named=True)
    )


def evaluate_coverage(_: Path) -> None:
    for speaker_count, noun_count in ((5, 100), (40, 100), (40, 15)):
        measure_coverage(speaker_count, noun_count, range(100, 160))


def deal_fake_parties(model: cptm.CPT, party: str, shares: list[float], seed: int) -> pl.Series:
    """Return each row's fake party, with `shares` of the speakers of `party`; null outside it."""
    metadata = model.fitted_.metadata
    speakers = pl.select(pl.when(metadata.row_perspectives == party).then(metadata.row_speakers))
    names = speakers.to_series().drop_nulls().unique().sort().shuffle(seed)
    indices = np.searchsorted(np.cumsum(shares), (np.arange(len(names)) + 0.5) / len(names))
    labels = [f"F{index}" for index in indices]
    return speakers.to_series().replace_strict(names, labels, default=None).rename("fake")


def count_false_effects(model: cptm.CPT, party: str, seeds: range) -> None:
    for name, shares in FAKE_PARTY_SHARES.items():
        tables = [
            panel.with_columns(model, deal_fake_parties(model, party, shares, seed))
            .effects("fake")
            .filter(pl.col("term") != "Intercept")
            for seed in seeds
        ]
        tests = pl.concat(tables)
        print(
            f"{party}, {name} sizes: p <= 0.05 in {(tests['p'] <= 0.05).mean():.1%} of tests, "
            f"q <= 0.05 in {(tests['q'] <= 0.05).mean():.2%}; "
            f"{sum((table['q'] <= 0.05).any() for table in tables)} of {len(tables)} placebos have "
            "a discovery",
            flush=True,
        )


def evaluate_placebos(data: Path) -> None:
    for name, party in (("uk_commons", "Lab"), ("us_senate_press", "R"), ("de_bundestag", "SPD")):
        count_false_effects(cptm.CPT().fit(read_speeches(data, name)), party, range(100, 140))
    count_false_effects(cptm.CPT().fit(read_dutch_corpus(data)), "VVD", range(100, 140))


def compare_with_statsmodels(model: cptm.CPT, formula: str) -> None:
    has_words = (model.fitted_.row_lengths > 0) & model.documents_[
        "speaker"
    ].is_not_null().to_numpy()
    rows = model.documents_.with_columns(year=pl.col("date").str.head(4).cast(int))
    model = panel.with_columns(model, pl.when(pl.Series(has_words)).then("party"))
    rows = rows.filter(has_words).to_pandas()
    clusters = {"groups": rows["speaker"].factorize()[0]}
    differences, ratios = [], []
    for topic in range(0, model.n_components_, 5):
        shares = model.doc_topic_[has_words, topic]
        expected = smf.ols(f"share ~ {formula}", rows.assign(share=shares)).fit(
            "qr", "cluster", clusters
        )
        actual = model.effects(formula, topic).to_pandas().set_index("term")
        differences.append((actual["estimate"] - expected.params).abs().max())
        ratios.append(actual["standard_error"] / expected.bse)
    mean_ratios = np.round(sum(ratios) / len(ratios), 3).to_dict()
    print(f"Coefficients differ by at most {max(differences):.0e}; mean SE ratio {mean_ratios}")


def evaluate_statsmodels(data: Path) -> None:
    for name in ("us_senate_press", "de_bundestag"):
        compare_with_statsmodels(cptm.CPT().fit(read_speeches(data, name)), "party + year")


PARTS = {
    "coverage": evaluate_coverage,
    "placebos": evaluate_placebos,
    "statsmodels": evaluate_statsmodels,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
