"""Time the built-in tagger and spaCy.

python -m benches.pipeline.tagging SPEECHES.parquet [SPACY_MODEL]

Both start from raw text, with their model loaded. spaCy runs on one core, without its parser and
entity recognizer, on evenly spaced texts of about 60,000 words in total. Words are delimited by
whitespace, and each figure is the best of three runs.
"""

import os
from collections.abc import Callable
from functools import partial

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import polars as pl

from benches.harness import create_parser, time_call
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.text import choose_tagger

SPACY_SAMPLE_WORDS = 60_000


def count_words(texts: pl.Series) -> int:
    return int(texts.str.count_matches(r"\S+").sum())


def measure_words_per_second(texts: pl.Series, tag: Callable[[pl.Series], object]) -> float:
    return count_words(texts) / time_call(partial(tag, texts), 3)[0]


def measure_spacy_speed(texts: pl.Series, pipeline: str) -> float:
    import spacy

    nlp = spacy.load(pipeline, exclude=["parser", "ner"])
    sample = texts.gather_every(max(1, count_words(texts) // SPACY_SAMPLE_WORDS))
    return measure_words_per_second(sample, lambda texts: list(nlp.pipe(texts, batch_size=32)))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("path", help="Parquet file with a text column")
    parser.add_argument("pipeline", nargs="?", help="name of a spaCy model")
    arguments = parser.parse_args()
    texts = pl.read_parquet(arguments.path)["text"].drop_nulls()
    seconds, tagger = time_call(lambda: choose_tagger(None, None, texts))
    print(f"Language detection and loading: {seconds:.3f} s")
    speeds = {
        f"built-in, {thread_count} thread(s)": measure_words_per_second(
            texts, partial(tagger.tag, n_jobs=thread_count)
        )
        for thread_count in sorted({1, resolve_thread_count(-1)})
    }
    if pipeline := arguments.pipeline:
        speeds[pipeline] = measure_spacy_speed(texts, pipeline)
    for name, rate in speeds.items():
        print(f"{name:24}{rate:12,.0f} words/s {rate / min(speeds.values()):8.1f}x")


if __name__ == "__main__":
    main()
