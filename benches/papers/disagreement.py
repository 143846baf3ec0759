"""Accuracy of `contested` and `attribute`: `python -m benches.papers.disagreement DATA [PART...]`.

The parts are placebos, seeds, french, attribution, manifestos and speed.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from benches.workloads import MANIFESTOS, read_dutch_corpus
from cptm_rs._utils.arrays import IndexArray
from cptm_rs.analysis.contested import GroupComparison
from cptm_rs.analysis.topic_terms import TopicTerms
from cptm_rs.models import FittedModel

FAKE_PARTY_COUNT = 4
LONG_SPEECH_WORDS = 100
ERA_NOISE = 0.15
"""The standard deviation of the noise on a speaker's quantile of date, in a tilted placebo."""


def read_speeches(data: Path, name: str) -> cptm.Corpus:
    """Read `NAME.corpus` if it has been prepared, and otherwise the speeches."""
    prepared = data / f"{name}.corpus"
    source = prepared if prepared.exists() else data / name / "speeches.parquet"
    return cptm.Corpus.read(source, perspective="party", merge_by="")


def deal_speakers(fitted: FittedModel, party: str, is_tilted: bool, seed: int) -> IndexArray:
    """Return each row's fake party, or -1 outside `party`. A tilted deal follows the dates."""
    metadata = fitted.metadata
    rows = pl.DataFrame([metadata.row_speakers, metadata.row_perspectives, metadata.rows["date"]])
    rows = rows.with_columns(pl.when(pl.col("perspective") == party).then("speaker"))
    day = pl.col("date").cast(pl.String).str.to_date().to_physical().median()
    speakers = rows.drop_nulls("speaker").group_by("speaker").agg(day).sort("date", "speaker")
    quantiles = np.linspace(0, 1, speakers.height) * is_tilted
    ranks = np.random.default_rng(seed).normal(quantiles, ERA_NOISE).argsort().argsort()
    parties = ranks * FAKE_PARTY_COUNT // speakers.height
    return rows["speaker"].replace_strict(speakers["speaker"], parties, default=-1).to_numpy()


def count_placebo_discoveries(fitted: FittedModel, party: str, seeds: range) -> None:
    """Relabel the speakers of one model: the topics of unmerged rows do not depend on labels."""
    tokens, topics = TopicTerms.draw(fitted, 2), list(np.eye(fitted.n_topics))
    for is_tilted, control in ((True, "auto"), (False, "auto"), (True, None)):
        tables = [
            GroupComparison(
                fitted, tokens, deal_speakers(fitted, party, is_tilted, seed), control, seed
            ).run_tests(topics, 2)
            for seed in (seeds if control else seeds[:3])
        ]
        tests = pl.concat(tables)
        print(
            f"{party}, tilted={is_tilted}, control={control}: "
            f"{sum(table['contested'].any() for table in tables)} of {len(tables)} placebos have "
            f"a contested topic; p <= 0.05 in {(tests['p_value'] <= 0.05).mean():.1%} of tests; "
            f"mean partisanship {tests['partisanship'].mean():.4f}",
            flush=True,
        )


def evaluate_placebos(data: Path) -> None:
    for name, party in (("uk_commons", "Lab"), ("us_senate_press", "R")):
        model = cptm.CPT(40, random_state=0).fit(read_speeches(data, name))
        count_placebo_discoveries(model.fitted_, party, range(10))


def count_contested(corpus: cptm.Corpus, topic_count: int) -> list[int]:
    models = (cptm.CPT(topic_count, random_state=seed).fit(corpus) for seed in range(3))
    return [int(model.contested()["contested"].sum()) for model in models]


def evaluate_seeds(data: Path) -> None:
    print("Senate, contested of 40:", count_contested(read_speeches(data, "us_senate_press"), 40))


def evaluate_french(data: Path) -> None:
    corpus = read_speeches(data, "fr_assemblee_marriage")
    print("French, contested of 12:", count_contested(corpus, 12))


def compare_with_svm(
    corpus: cptm.Corpus, texts: pl.DataFrame, column: str, topic_count: int
) -> None:
    """Hold out every fifth value of `column`. The SVM gets the raw `texts` and balanced classes."""
    values = corpus.metadata.rows[column].drop_nulls().unique().sort().shuffle(0)
    test = cptm.Corpus.read(corpus, where={column: values[::5].to_list()})
    rest = values.filter(~values.is_in(values[::5].implode()))
    training = cptm.Corpus.read(corpus, where={column: rest.to_list()})
    model = cptm.CPT(topic_count, random_state=0).fit(
        cptm.Corpus.read(training, merge_by="debate_id")
    )
    table = (
        model.attribute(test).join(texts, "id").filter(pl.col("party").is_in(model.perspectives_))
    )
    texts = texts.filter(pl.col("id").is_in(training.metadata.ids.implode()))
    tf_idf = TfidfVectorizer(sublinear_tf=True, min_df=3, dtype=np.float32)
    svm = LinearSVC(class_weight="balanced", dual=True, tol=0.1, random_state=0)
    svm.fit(tf_idf.fit_transform(texts["text"]), texts["party"])
    table = table.with_columns(svm=pl.Series(svm.predict(tf_idf.transform(table["text"])).tolist()))
    for min_words in (0, LONG_SPEECH_WORDS):
        speeches = table.filter(pl.col("text").str.count_matches(r"\S+") >= min_words)
        by_party = speeches.group_by("party").agg(
            pl.col("predicted", "svm").eq_missing(pl.col("party")).mean(), pl.mean("probability")
        )
        ours, peer, probability = by_party.drop("party").mean().row(0)
        print(
            f"held-out {column}, {min_words} words or more: balanced accuracy {ours:.3f}, "
            f"SVM {peer:.3f}; mean probability {probability:.3f}; {speeches.height:,} speeches",
            flush=True,
        )


def evaluate_attribution(data: Path) -> None:
    for name, topic_count in (("uk_commons", 40), ("nl_tweede_kamer", 100)):
        print(name)
        corpus = read_speeches(data, name)
        texts = pl.read_parquet(data / name / "speeches.parquet", columns=["id", "text", "party"])
        for column in ("debate_id", "speaker"):
            compare_with_svm(corpus, texts.drop_nulls(), column, topic_count)


def evaluate_manifestos(data: Path) -> None:
    model = cptm.CPT(100, random_state=0).fit(read_dutch_corpus(data))
    table = model.attribute(
        cptm.Corpus.read(data / MANIFESTOS, perspective="party", date="year", since=2012)
    )
    table = table.filter(pl.col("perspective").is_in(model.perspectives_))
    print(f"manifestos: {(table['predicted'] == table['perspective']).sum()} of {table.height}")


def measure_speed(data: Path) -> None:
    model = cptm.CPT(100, random_state=0).fit(read_dutch_corpus(data))
    print(f"contested(): {time_call(model.contested)[0]:.2f} s")


PARTS = {
    "placebos": evaluate_placebos,
    "seeds": evaluate_seeds,
    "french": evaluate_french,
    "attribution": evaluate_attribution,
    "manifestos": evaluate_manifestos,
    "speed": measure_speed,
}


def main(arguments: argparse.Namespace) -> None:
    silence_warnings()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.data)


if __name__ == "__main__":
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("parts", nargs="*", choices=PARTS)
    main(parser.parse_args())
