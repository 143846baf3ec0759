"""Left-right against expert scores, and the calibration and cost of positions."""

import tracemalloc
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from cptm_rs.analysis.concept_scores import ConceptCounts, estimate_score_variance
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.positions import compute_distances
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.units import SamplingUnits
from cptm_rs.models import FittedModel
from tests.support.left_right import fit_left_right_model

SENATE = "us_senate_press"
MANIFESTO_PARLIAMENTS = {"nl_manifestos": "nl_tweede_kamer", "uk_manifestos": "uk_commons"}
"""Manifestos are compared with the expert scores of their parties in a parliament."""


@cache
def read_corpus(data: Path, name: str) -> cptm.Corpus:
    """Read `NAME.corpus` if it has been prepared, and otherwise the raw texts."""
    if (prepared := data / f"{name}.corpus").exists():
        return cptm.Corpus.read(prepared)
    return cptm.Corpus.read(next((data / name).glob("*.parquet")), perspective="party")


@cache
def fit_model(data: Path, name: str) -> cptm.CPT:
    """Fit briefly, because dictionary scales do not depend on the topics."""
    return cptm.CPT(2, max_iter=2).fit(read_corpus(data, name))


def score_groups(fitted: FittedModel, by: str | list[str] | None = None) -> pl.DataFrame:
    groups = group_rows(fitted, by)
    return groups.attach_keys(DictionaryScales(fitted).build_columns(groups, True))


def read_expert_scores(data: Path, name: str) -> pl.DataFrame:
    table = pl.read_csv(data / "ches" / "positions_by_corpus.csv")
    table = table.filter(corpus=MANIFESTO_PARLIAMENTS.get(name, name))
    return table.select("lrgen", perspective="party")


def report_parties(data: Path, name: str) -> None:
    fitted = fit_model(data, name).fitted_
    table = score_groups(fitted).join(read_expert_scores(data, name), "perspective")
    table = table.drop_nulls("left_right")
    correlation = table.select(pl.corr("left_right", "lrgen", method="spearman")).item()
    p_value = DictionaryScales(fitted).side_p_value
    print(f"{name}: Spearman {correlation}, {table.height} parties, p {p_value:.4f}", flush=True)


def report_peers(data: Path, name: str, debate_count: int = 60) -> None:
    """Fit Wordfish to the parties, and Wordshoal to the debates with the most parties."""
    import topica

    fitted, experts = fit_model(data, name).fitted_, read_expert_scores(data, name)
    rows = pl.DataFrame([fitted.metadata.row_perspectives, fitted.metadata.rows["debate_id"]])
    rows = rows.with_row_index().join(experts, "perspective").drop_nulls()
    sizes = rows.group_by("debate_id").agg(n=pl.col("perspective").n_unique())
    rows = rows.join(sizes.top_k(debate_count, by=["n", "debate_id"]), "debate_id")
    cells = rows.group_by("perspective", "debate_id").agg("index").sort("perspective", "debate_id")
    words, counts = fitted.terms.vocabulary[:2000].to_numpy(), fitted.terms.counts[:, :2000]
    texts = [np.repeat(words, counts[np.array(row)].sum(axis=0)).tolist() for row in cells["index"]]
    parties = cells["perspective"].unique(maintain_order=True).to_list()
    wordfish, wordshoal = topica.Wordfish(), topica.Wordshoal()
    party_rows = [
        fitted.metadata.row_perspectives.eq_missing(party).arg_true() for party in parties
    ]
    wordfish.fit([np.repeat(words, counts[r.to_numpy()].sum(axis=0)).tolist() for r in party_rows])
    cells = cells.with_columns(text=pl.Series(texts)).filter(pl.col("text").list.len() > 0)
    cells = cells.filter(pl.len().over("debate_id") > 1)
    wordshoal.fit(
        cells["text"].to_list(),
        speakers=cells["perspective"].to_list(),
        domains=cells["debate_id"].cast(pl.String).to_list(),
    )
    lrgen = dict(experts.select("perspective", "lrgen").rows())
    for model, names in ((wordfish, parties), (wordshoal, wordshoal.author_names)):
        result = spearmanr(np.ravel(model.author_positions), [lrgen[party] for party in names])
        print(f"{name}: {type(model).__name__} {abs(result.statistic):.2f}")


def report_halves(data: Path, name: str, split_count: int = 12) -> None:
    """Print how often a party's two random halves of speakers differ within their intervals."""
    fitted, rng, agreements = fit_model(data, name).fitted_, np.random.default_rng(0), []
    speakers = fitted.metadata.row_speakers.rank("dense").fill_null(0).to_numpy()
    for _ in range(split_count):
        halves = pl.Series(rng.integers(2, size=speakers.max() + 1)[speakers])
        metadata = replace(fitted.metadata, rows=fitted.metadata.rows.with_columns(half=halves))
        table = score_groups(replace(fitted, metadata=metadata), "half")
        margin, score = pl.col("left_right_high") - pl.col("left_right"), pl.col("left_right")
        pairs = (
            table.drop_nulls("left_right_high")
            .group_by("perspective")
            .agg(pl.len(), agrees=(score.max() - score.min()) ** 2 <= (margin**2).sum())
        )
        agreements += pairs.filter(len=2)["agrees"].to_list()
    print(f"{name}: halves agree in {np.mean(agreements):.1%} of {len(agreements)}")


def report_distance_halves(data: Path, name: str, split_count: int = 4) -> None:
    """Print how often distances from two random halves of the speakers differ within bounds."""
    fitted, rng, agreements = fit_model(data, name).fitted_, np.random.default_rng(0), []
    speakers = fitted.metadata.row_speakers.rank("dense").fill_null(0).to_numpy()
    for _ in range(split_count):
        halves = pl.Series(rng.integers(2, size=speakers.max() + 1)[speakers]).cast(pl.String)
        metadata = replace(
            fitted.metadata,
            rows=fitted.metadata.rows.with_columns(half=halves),
            perspective_columns=("party", "half"),
        )
        distances = compute_distances(replace(fitted, metadata=metadata), None, None)
        names = pl.col("perspective", "other")
        pairs = (
            distances.filter(pl.col("perspective").str.tail(1) == pl.col("other").str.tail(1))
            .with_columns(names.str.head(-2))
            .filter(pl.col("perspective") < pl.col("other"))
            .sort("distance")
            .group_by(names)
            .agg(
                pl.len(),
                gap=pl.last("distance") - pl.first("distance"),
                above=pl.first("distance_high") - pl.first("distance"),
                below=pl.last("distance") - pl.last("distance_low"),
            )
            .filter(len=2)
        )
        agreements += (pairs["gap"] ** 2 <= pairs["above"] ** 2 + pairs["below"] ** 2).to_list()
    print(f"{name}: distances of halves agree in {np.mean(agreements):.1%} of {len(agreements)}")


def report_senators(data: Path) -> None:
    """Print within-party correlations with NOMINATE, from samples of each senator's text."""
    fitted, rng = fit_model(data, SENATE).fitted_, np.random.default_rng(0)
    rows = fitted.metadata.rows.with_columns(
        order=rng.random(len(fitted.metadata.ids)), tokens=fitted.metadata.lengths
    )
    nominate = rows.group_by("speaker").agg(pl.col("nominate_dim1").cast(float).mean())
    for limit in (2_000, 5_000, 10_000, 20_000, np.inf):
        is_kept = pl.col("tokens").cum_sum().over("speaker", order_by="order") <= limit
        metadata = replace(fitted.metadata, rows=rows.with_columns(kept=pl.when(is_kept).then(1)))
        table = score_groups(replace(fitted, metadata=metadata), ["speaker", "kept"])
        summary = (
            table.join(nominate, "speaker")
            .filter(pl.col("perspective") != "I", pl.col("left_right").is_not_null())
            .group_by("perspective")
            .agg(
                pl.len(),
                pl.corr("left_right", "nominate_dim1", method="spearman").round(2),
                margin=(pl.col("left_right_high") - pl.col("left_right")).mean().round(2),
            )
        )
        print(f"At most {limit} tokens:", summary.sort("perspective").rows())


def report_coverage(seed_count: int = 40) -> None:
    positions, covered = np.array([-0.6, -0.3, 0, 0.3, 0.6]), {}
    for seed in range(seed_count):
        for speaker_count in (3, 12):
            model, speakers = fit_left_right_model(positions, speaker_count, seed=seed)
            tables = {f"parties of {speaker_count}": (score_groups(model.fitted_), positions)}
            members = score_groups(model.fitted_, "speaker")
            # Scores are relative to the corpus's own average.
            expected = members["speaker"].replace_strict(speakers)
            tables[f"members of {speaker_count}"] = members, expected - expected.mean()
            for name, (table, values) in tables.items():
                is_covered = (table["left_right_low"] <= values) & (
                    table["left_right_high"] >= values
                )
                covered.setdefault(name, []).extend(is_covered.drop_nulls())
        model = fit_left_right_model([0, 0, 0, 0], 8, seed=seed)[0]
        has_axis = model.positions(n_resamples=0)["dim1"].count() > 0
        covered.setdefault("placebos with an axis", []).append(has_axis)
    for name, values in covered.items():
        print(f"{name}: {np.mean(values):.1%} of {len(values)}")


def report_bursty_coverage(repeat_count: int = 200) -> None:
    """Simulate overdispersed counts of five parties, whose speakers are equal or log-normal."""
    rng, signs = np.random.default_rng(0), np.repeat([-1.0, 1], 31)
    rates = rng.lognormal(0, 1, 62)
    rates, positions = rates / rates.sum(), np.linspace(-0.6, 0.6, 5)
    tilts = rng.normal(0, 0.3, (5, 62))
    for speaker_count, size_deviation in product((2, 3, 6, 12, 40), (0, 1)):
        groups, scores, margins = np.repeat(np.arange(5), speaker_count), [], []
        sizes = 150 * rng.lognormal(0, size_deviation, (len(groups), 1))
        units = SamplingUnits(np.arange(len(groups)), groups, np.ones(5, bool), None)
        for _ in range(repeat_count):
            log_rates = tilts[groups] + signs * rng.normal(positions[groups], 0.25)[:, None] / 2
            means = sizes * rates * np.exp(log_rates) * rng.gamma(3, 1 / 3, log_rates.shape)
            observed = rng.poisson(means).astype(float)
            counts = ConceptCounts(observed, sizes * observed.sum(axis=0) / sizes.sum())
            scores.append(counts.sum_by(groups, 5).compute_scores(signs))
            margins.append(estimate_score_variance(counts, units, signs).compute_margins())
        coverage = (np.abs(scores - np.mean(scores, axis=0)) <= margins).mean()
        print(f"{speaker_count} speakers, size deviation {size_deviation}: {coverage:.1%}")


def report_distance_coverage(seed_count: int = 100) -> None:
    """Compare intervals from few speakers with the distances from 500 speakers a party."""
    positions = [-0.6, -0.2, 0, 0.6]
    expected = fit_left_right_model(positions, 500, seed=999)[0].distances()["distance"]
    for speaker_count in (4, 16):
        tables = [
            fit_left_right_model(positions, speaker_count, seed=seed)[0].distances()
            for seed in range(seed_count)
        ]
        covered = [
            (t["distance_low"] <= expected) & (expected <= t["distance_high"]) for t in tables
        ]
        print(f"Distances, {speaker_count} speakers: {pl.concat(covered).mean():.1%}")


def report_cost() -> None:
    for party_count, speaker_count, by in [
        *((count, 4, None) for count in (10, 100, 1000)),
        *((10, count, "speaker") for count in (40, 400)),
    ]:
        model = fit_left_right_model(np.linspace(-1, 1, party_count), speaker_count)[0]
        seconds = time_call(partial(model.positions, by=by))[0]
        tracemalloc.start()
        model.positions(by=by, n_resamples=2)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{party_count} parties of {speaker_count}, by {by}: {seconds:.2f} s, {peak:.0f} MB")


def main() -> None:
    by_corpus = {
        "parties": report_parties,
        "peers": report_peers,
        "halves": report_halves,
        "distance-halves": report_distance_halves,
    }
    planted = {
        "coverage": report_coverage,
        "bursts": report_bursty_coverage,
        "distances": report_distance_coverage,
        "cost": report_cost,
    }
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("parts", nargs="+", choices=[*by_corpus, "senators", *planted])
    parser.add_argument("--corpus", action="append", help="by default, all with expert scores")
    arguments = parser.parse_args()
    silence_warnings()
    data = arguments.data
    for part in arguments.parts:
        if part in planted:
            planted[part]()
        elif part == "senators":
            report_senators(data)
        else:
            corpora = (
                pl.read_csv(data / "ches" / "positions_by_corpus.csv")["corpus"].unique().sort()
            )
            for name in arguments.corpus or corpora:
                by_corpus[part](data, name)


if __name__ == "__main__":
    main()
