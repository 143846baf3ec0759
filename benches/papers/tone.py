"""Tone against coded sentences and government status, and the time to count it.

    python -m benches.papers.tone DATA [--rows N]

The AUC separates the distinct texts with a positive mean label from those with a negative one.
For parliaments, `party_auc` separates the parties in government from those in opposition.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from cptm_rs.features.tone import sum_row_valences

PARLIAMENTS = {"uk_commons": "en", "de_bundestag": "de", "dk_folketing": "da", "es_congreso": "es"}
_POLARITIES = {"negative": -1, "neutral": 0, "positive": 1}


def score_sentences(data: Path, language: str) -> None:
    """Print the AUC on the coded texts of `language`: all, and those at odd indices."""
    texts = (
        pl.read_parquet(data / "sentiment/sentences.parquet")
        .filter(language=language)
        .group_by("text", maintain_order=True)
        .agg(pl.col("polarity").replace_strict(_POLARITIES).mean())
        .filter(pl.col("polarity") != 0)
    )
    corpus = cptm.Corpus.read(texts, language=language)
    sums = sum_row_valences(corpus.tokens, (language,))
    assert sums is not None
    scores = sums / np.maximum(corpus.tokens.lengths, 1)
    labels = corpus.metadata.rows["polarity"].cast(float).to_numpy() > 0
    print(
        f"{language}: AUC {roc_auc_score(labels, scores):.3f} on {len(scores)} texts, "
        f"{roc_auc_score(labels[1::2], scores[1::2]):.3f} on the odd ones",
        flush=True,
    )


def compare_government(data: Path, name: str, row_count: int) -> None:
    """Print the tone of government and opposition in a random sample of speeches."""
    columns = ["text", "party", "speaker", "government"]
    speeches = pl.read_parquet(data / name / "speeches.parquet", columns=columns)
    speeches = speeches.sample(min(row_count, speeches.height), seed=0)
    corpus = cptm.Corpus.read(speeches, perspective="government", language=PARLIAMENTS[name])
    model = cptm.CPT(2, max_iter=1, random_state=0).fit(corpus)
    parties = model.tone(by="party").drop_nulls("tone")
    is_government = parties["perspective"].str.to_lowercase() == "true"
    print(f"{name}: party_auc {roc_auc_score(is_government, parties['tone']):.2f}")
    for status, tone, low, high, _ in model.tone().iter_rows():
        print(f"  government={status}: {tone:.2f} ({low:.2f} to {high:.2f})", flush=True)


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("--rows", type=int, default=1500, help="speeches per parliament")
    parser.add_argument("--time", type=Path, metavar="CORPUS", help="only time the counting")
    arguments = parser.parse_args()
    silence_warnings()
    if arguments.time:
        corpus = cptm.Corpus.read(arguments.time)
        languages = (corpus.language or "en",)
        seconds, _ = time_call(lambda: sum_row_valences(corpus.tokens, languages), 5)
        print(f"{len(corpus.tokens.entries):,} tokens: {seconds:.3f} s")
        return
    for language in ("en", "de"):
        score_sentences(arguments.data, language)
    for name in PARLIAMENTS:
        compare_government(arguments.data, name, arguments.rows)


if __name__ == "__main__":
    main()
