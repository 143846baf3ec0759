"""Scores the keyword topics of `--keywords cap` against coded texts, and against topica's KeyATM.

    python -m benches.papers.keywords DATA [development] [test] [peer]

A text gets the code of its largest keyword topic; no mapping is trained. The SVM is that of
`validate topics`. `development` fits the Senate press releases and scores the US texts, on which
the settings were chosen. `test` fits the Lords and scores the UK manifesto passages. `peer` fits
both tools, on one thread, to the same words and keywords of every tenth Lords document.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings
from benches.papers.study import read_coded_runs
from benches.workloads import LORDS, convert_to_token_lists
from cptm_rs._utils.arrays import FloatArray
from cptm_rs.validation.held_out import select_documents

CODES = np.array([*range(1, 11), *range(12, 22)])
SENTENCES_PER_PASSAGE, PEER_SAMPLE_STRIDE = 6, 10


def read_us_texts(data: Path) -> dict[str, pl.DataFrame]:
    """Return the bill titles, and the State of the Union sentences in passages of one code."""
    sentences, titles = (
        pl.read_parquet(data / "cap" / name)
        .rename({"cap_major": "code"})
        .filter(pl.col("code").is_in(CODES.tolist()))
        for name in ("us_sotu_sentences.parquet", "us_bill_titles.parquet")
    )
    passage = pl.int_range(pl.len()).over("code") // SENTENCES_PER_PASSAGE
    passages = (
        sentences.sort("year", "id")
        .with_columns(passage=passage)
        .group_by("code", "passage", maintain_order=True)
        .agg(pl.col("text").str.join(" "))
    )
    return {"State of the Union": passages, "Bill titles": titles}


def format_accuracy(mixtures: FloatArray, codes: pl.Series) -> str:
    """Return table cells with the accuracy of the largest keyword topic and the largest of all."""
    mixtures = np.nan_to_num(mixtures)
    is_correct = CODES[mixtures[:, : len(CODES)].argmax(axis=1)] == codes.to_numpy()
    is_keyword_topic = mixtures.argmax(axis=1) < len(CODES)
    return f"{is_correct.mean():.3f} | {(is_correct & is_keyword_topic).mean():.3f}"


def score_texts(corpus: cptm.Corpus, texts: dict[str, pl.DataFrame], group: str | None) -> None:
    models = [cptm.LDA(keywords="cap", random_state=seed).fit(corpus) for seed in range(3)]
    print("| Texts | Seed | Largest keyword topic | Largest topic | SVM |\n|---|--:|--:|--:|--:|")
    for name, table in texts.items():
        coded = cptm.Corpus.read(table)
        result = cptm.validation.topics(models[0], coded, group=group, n_repeats=3)
        svm = result["classifiers"].filter(pl.col("classifier").str.contains("(?i)svm"))
        for seed, model in enumerate(models):
            cells = format_accuracy(model.transform(coded), table["code"])
            print(f"| {name} | {seed} | {cells} | {svm['accuracy'].item():.3f} |")


def time_cpu(function: Callable[[], object]) -> float:
    start_time = time.process_time()
    function()
    return time.process_time() - start_time


def compare_with_keyatm(corpus: cptm.Corpus, passages: pl.DataFrame) -> None:
    import topica

    sample = select_documents(corpus, np.arange(len(corpus)) % PEER_SAMPLE_STRIDE == 0)
    model, coded = cptm.LDA(keywords="cap", n_jobs=1), cptm.Corpus.read(passages)
    seconds = time_cpu(partial(model.fit, sample))
    print("| Tool | CPU seconds | Largest keyword topic | Largest topic |\n|---|--:|--:|--:|")
    print(
        f"| cptm-rs | {seconds:.1f} | {format_accuracy(model.transform(coded), passages['code'])} |"
    )
    encoder, words = model.fitted_.encoder, model.vocabulary_
    assert encoder is not None
    training, test = (
        convert_to_token_lists(encoder.encode(texts)[0].counts, words) for texts in (sample, coded)
    )
    keywords: dict[str, list[str]] = {}
    for topic, word, _ in model.fitted_.sampler_config.keyword_priors:
        keywords.setdefault(model.labels_[topic], []).append(words[word])
    for iteration_count in (200, 1500):  # The second is its default.
        peer = topica.KeyATM(keywords, num_topics=model.n_components_)
        seconds = time_cpu(partial(peer.fit, list(filter(None, training)), iters=iteration_count))
        cells = format_accuracy(np.asarray(peer.transform(test)), passages["code"])
        print(f"| KeyATM, {iteration_count:,} sweeps | {seconds:.1f} | {cells} |", flush=True)


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("parts", nargs="*", default=["development", "test", "peer"])
    options = parser.parse_args()
    silence_warnings()
    if "development" in options.parts:
        releases = cptm.Corpus.read(options.data / "us_senate_press/speeches.parquet")
        score_texts(releases, read_us_texts(options.data), None)
    if {"test", "peer"}.isdisjoint(options.parts):
        return
    lords = cptm.Corpus.read(options.data / LORDS, perspective="party", merge_by="debate_id")
    passages = read_coded_runs(options.data / "cap/uk_manifesto_sentences.parquet")
    if "test" in options.parts:
        score_texts(lords, {"UK manifestos": passages}, "manifesto")
    if "peer" in options.parts:
        compare_with_keyatm(lords, passages)


if __name__ == "__main__":
    main()
