"""Accuracy and speed of analyses: `python -m benches.papers.questions DATA [PART...]`.

The parts are planted, dutch and speed. Each figure is the median of five seeds with its range.
"""

import tempfile
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.stats import spearmanr

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from benches.workloads import convert_to_token_lists, count_topic_words, read_dutch_corpus
from tests.support.synthetic import make_synthetic_corpus

SEEDS = range(5)
NULL_CORPORA_PER_SEED = 20
PLANTED = {"planted": {}, "faint": {"polarization": 0.3, "idiolect": 0.3, "eccentricity": 1}}

type Figures = dict[str, list[float]]


def compute_rank_correlation(
    positions: pl.DataFrame, dimension: str, truth: dict[str, float]
) -> float:
    known = positions.filter(pl.col("perspective").is_in(list(truth)))
    if not known[dimension].count():
        return 0.0  # The dimension is noise.
    return abs(spearmanr(known[dimension], [truth[name] for name in known["perspective"]])[0])


def evaluate_planted(_: Path, figures: Figures) -> None:
    for seed in SEEDS:
        # The scaling was chosen on seeds below 100.
        for name, options in PLANTED.items():
            truth = make_synthetic_corpus(100 + seed, **options)
            model = cptm.CPT(8, random_state=seed).fit(truth.corpus)
            for method in ("scaling", "pca"):
                table = model.positions(method=method, n_resamples=0)
                figures[f"{name} order, {method}"].append(
                    compute_rank_correlation(table, "dim1", truth.positions)
                )
        nulls = (
            make_synthetic_corpus(1000 * (seed + 1) + n, polarization=0, idiolect=0.3)
            for n in range(NULL_CORPORA_PER_SEED)
        )
        tables = [cptm.CPT(8, random_state=seed).fit(null.corpus).contested() for null in nulls]
        figures["null topics called contested"].append(
            pl.concat(tables)["contested"].to_numpy().mean()
        )
        figures["null topics with p <= 0.05"].append(
            np.mean([table["p_value"] <= 0.05 for table in tables])
        )
        figures["null corpora with a false call"].append(
            np.mean([t["contested"].any() for t in tables])
        )


def evaluate_dutch(data: Path, figures: Figures) -> None:
    experts = pl.read_csv(data / "ches" / "positions_nl_uk.csv").filter(
        pl.col("year") >= 2014, country="nl"
    )
    lrgen = dict(experts.group_by("party").agg(pl.col("lrgen").mean()).rows())
    full_corpus = cptm.Corpus.read(read_dutch_corpus(data), where="party!=other")
    manifestos = cptm.Corpus.read(
        data / "nl_manifestos" / "manifestos.parquet", perspective="party", date="year", since=2012
    )
    for years, corpus in (
        ("2012-2023", full_corpus),
        ("2017-2023", cptm.Corpus.read(full_corpus, since=2017)),
    ):
        for seed in SEEDS:
            for preset in (None, "paper"):
                name = f"{years}, {preset or 'default'}"
                model = cptm.CPT(100, preset=preset, random_state=seed).fit(corpus)
                table = model.positions(n_resamples=0)
                for dimension in ("dim1", "dim2"):
                    figures[f"{name}: {dimension} with lrgen"].append(
                        compute_rank_correlation(table, dimension, lrgen)
                    )
                sizes = dict(table.select("perspective", "opinion_words").rows())
                figures[f"{name}: dim1 with size"].append(
                    compute_rank_correlation(table, "dim1", sizes)
                )
                if corpus is full_corpus:
                    known = model.attribute(manifestos).filter(
                        pl.col("perspective").is_in(full_corpus.perspectives)
                    )
                    correct_count = (known["predicted"] == known["perspective"]).sum()
                    figures[f"{name}: manifestos right, of {known.height}"].append(correct_count)
        for words, tags in (("nouns", "NOUN,PROPN"), ("adjectives", "ADJ")):
            figures[f"{years}, Wordfish on {words} with lrgen"].append(
                compute_rank_correlation(fit_wordfish(corpus, tags), "dim1", lrgen)
            )


def fit_wordfish(corpus: cptm.Corpus, tags: str) -> pl.DataFrame:
    """Return Wordfish positions. The method is deterministic, so it runs once."""
    import topica

    by_party = cptm.Corpus.read(corpus, merge_by="party")
    model = topica.Wordfish()
    model.fit(convert_to_token_lists(count_topic_words(by_party, topic_tags=tags)))
    return pl.DataFrame(
        {"perspective": by_party.documents["perspective"], "dim1": np.ravel(model.author_positions)}
    )


def measure_speed(data: Path, figures: Figures) -> None:
    """Both infer with tomotopy's topics, from half of each test document, and score the rest."""
    import tomotopy

    corpus = read_dutch_corpus(data)
    counts = count_topic_words(corpus)
    is_test = np.arange(counts.shape[0]) % 5 == 0
    counts = counts[:, np.flatnonzero(counts[~is_test].sum(axis=0))]
    peer = tomotopy.LDAModel(k=100, alpha=0.1, eta=0.02, seed=0)
    peer.optim_interval = 0
    for words in filter(None, convert_to_token_lists(counts[~is_test])):
        peer.add_doc(words)
    peer.train(100, workers=2)
    order = np.argsort([int(word) for word in peer.used_vocabs])
    topic_word = np.array([peer.get_topic_word_dist(topic)[order] for topic in range(100)], float)
    lda = cptm.LDA(100, max_iter=1, doc_topic_prior=0.1).fit(counts[~is_test])
    lda.fitted_.inference_table[:, :100] = topic_word.T

    for seed in SEEDS:
        seen = counts[is_test]
        seen = csr_array(
            (np.random.default_rng(seed).binomial(seen.data, 0.5), seen.indices, seen.indptr),
            seen.shape,
        )
        rows = np.flatnonzero(seen.sum(axis=1))
        seen, unseen = seen[rows], (counts[is_test] - seen)[rows].tocoo()
        documents = [peer.make_doc(words) for words in convert_to_token_lists(seen)]

        def infer_with_tomotopy(documents: list[object] = documents, **options: int) -> np.ndarray:
            return np.array(peer.infer(documents, workers=2, **options)[0])

        # Together is far faster, but then a document's result depends on its batch.
        runs = {
            "cptm-rs": partial(lda.transform, seen),
            "tomotopy": infer_with_tomotopy,
            "tomotopy, together": partial(infer_with_tomotopy, together=True),
            "tomotopy, together, 10 iterations": partial(
                infer_with_tomotopy, together=True, iterations=10
            ),
        }
        for name, run in runs.items():
            seconds, mixtures = time_call(run)
            figures[f"{name}: seconds"].append(seconds)
            log_likelihoods = np.log(
                np.einsum("ik,ki->i", mixtures[unseen.row], topic_word[:, unseen.col])
            )
            figures[f"{name}: held-out log-likelihood"].append(
                np.average(log_likelihoods, weights=unseen.data)
            )

    with tempfile.TemporaryDirectory() as directory:
        cptm.CPT(100).fit(corpus).save(path := Path(directory, "model"))
        for word in ("migratie", "boeren", "zorg", "pensioen", "Europa"):
            model = cptm.load(path)
            for name, query in (("first query", word), ("later query", f"{word} geld")):
                seconds, _ = time_call(partial(model.opinions, query=query))
                figures[f"{name}: milliseconds"].append(1000 * seconds)


def main() -> None:
    parts = {"planted": evaluate_planted, "dutch": evaluate_dutch, "speed": measure_speed}
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("parts", nargs="*", choices=list(parts))
    arguments = parser.parse_args()
    silence_warnings()
    warnings.simplefilter("ignore", RuntimeWarning)  # tomotopy warns that its seed fixes nothing.
    for part, evaluate in parts.items():
        if part in arguments.parts or not arguments.parts:
            figures: Figures = defaultdict(list)
            evaluate(arguments.data, figures)
            for name, values in figures.items():
                print(f"{name:60}{np.median(values):9.3f} ({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main()
