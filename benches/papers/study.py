"""Reruns the validation study of the CPT paper, with its preset and with our defaults.

    python -m benches.papers.study DATA [--seeds N] [--save DIRECTORY]

DATA holds the corpora that docs/study.md lists. Seed 0's tables are printed as Markdown, then the
main figures of every seed. DIRECTORY gets every result as JSON, for `cptm-rs report --validation`.
"""

import logging
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import polars as pl

import cptm_rs as cptm
from benches.harness import create_parser
from cptm_rs import validation
from cptm_rs.validation import Result

PRESETS = {"preset": "paper", "defaults": None}
N_TOPICS, MIN_RUN_WORDS = 100, 100
CHES_NAMES = {"GL": "GroenLinks", "CU": "ChristenUnie"}


def read_coded_runs(path: Path) -> pl.DataFrame:
    """Consecutive sentences of one manifesto with one code, joined; no sentence occurs twice."""
    sentences = pl.read_parquet(path).with_columns(manifesto=pl.format("{} {}", "party", "year"))
    sentences = sentences.with_columns(run=pl.struct("manifesto", "cap_major").rle_id())
    runs = (
        sentences.filter(pl.col("cap_major") != 0, pl.col("text").is_first_distinct())
        .group_by("run", "manifesto", code="cap_major", maintain_order=True)
        .agg(pl.col("text").str.join(" "))
    )
    return runs.filter(pl.col("text").str.count_matches(r"\S+") >= MIN_RUN_WORDS)


def validate_dutch(data: Path, n_seeds: int) -> Iterator[tuple[str, int, Result]]:
    speeches = cptm.Corpus.read(data / "nl_tweede_kamer/speeches.parquet", where="party!=other")
    manifestos = cptm.Corpus.read(data / "nl_manifestos/manifestos.parquet", since=2012)
    ches = data / "ches/1999-2019_CHES_dataset_means_v3.csv"
    for division, columns in (("parties", ["party"]), ("terms", ["party", "term"])):
        corpus = cptm.Corpus.read(speeches, perspective=columns, merge_by="debate_id")
        for label, seed, model in fit_models(corpus, n_seeds):
            name = f"dutch-{division}-{label}"
            yield f"opinions-{name}", seed, validation.opinions(model, manifestos)
            yield f"positions-{name}", seed, validation.positions(model, ches, rename=CHES_NAMES)


def validate_british(data: Path, n_seeds: int) -> Iterator[tuple[str, int, Result]]:
    corpus = cptm.Corpus.read(
        data / "uk_lords/speeches.parquet", perspective="party", merge_by="debate_id"
    )
    manifestos = cptm.Corpus.read(data / "uk_manifestos/manifestos.parquet", since=2010)
    coded = cptm.Corpus.read(read_coded_runs(data / "cap/uk_manifesto_sentences.parquet"))
    names = data / "cap/cap_topic_codes.tsv"
    for label, seed, model in fit_models(corpus, n_seeds):
        topics = validation.topics(model, coded, group="manifesto", names=names, reference=corpus)
        yield f"topics-lords-{label}", seed, topics
        yield f"opinions-lords-{label}", seed, validation.opinions(model, manifestos)


def fit_models(corpus: cptm.Corpus, n_seeds: int) -> Iterator[tuple[str, int, cptm.CPT]]:
    for (label, preset), seed in product(PRESETS.items(), range(n_seeds)):
        yield label, seed, cptm.CPT(N_TOPICS, preset=preset, random_state=seed).fit(corpus)


def get_main_figures(result: Result) -> list[tuple[str, float]]:
    table = result.table
    if result.kind == "topics":
        return table.head(2).select("classifier", "share_of_svm").rows()
    figure = "accuracy" if result.kind == "opinions" else pl.col("spearman").abs()
    return table.select("score", figure).rows()


def print_table(table: pl.DataFrame) -> None:
    layout = {"tbl_formatting": "MARKDOWN", "tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": 200}
    hidden = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
    with pl.Config(**layout, **hidden, float_precision=3, fmt_str_lengths=60):
        print(table, end="\n\n", flush=True)


def print_result(name: str, result: Result) -> None:
    print(f"## {name}\n\n{result.sentence}\n")
    print_table(result.table)
    if result.kind == "topics":
        print_table(result["tests"].filter(first="dominant topic", measure="accuracy"))
    if result.kind == "positions":
        long = result["correlations"].unpivot(
            ["kendall", "spearman", "p"], index=["score", "dimension"]
        )
        print_table(long.pivot("dimension", index=["variable", "score"], values="value"))


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--save", type=Path, metavar="DIRECTORY")
    arguments = parser.parse_args()
    if arguments.save:
        arguments.save.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(message)s")
    start_time, figures = time.perf_counter(), []
    for part in (validate_british, validate_dutch):
        for name, seed, result in part(arguments.data, arguments.seeds):
            figures += [(name, *row, f"seed {seed}") for row in get_main_figures(result)]
            if seed == 0:
                print_result(name, result)
            if arguments.save:
                result.save(arguments.save / f"{name}-{seed}.json")
    print("## Share of the SVM's accuracy, accuracy, or best Spearman correlation, by seed\n")
    table = pl.DataFrame(figures, ["result", "figure", "value", "seed"], orient="row")
    print_table(table.pivot("seed", index=["result", "figure"], values="value"))
    print(f"{time.perf_counter() - start_time:.0f} s in all, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
