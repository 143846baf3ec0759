"""Compares the topics' replication on real text with that on the same words, shuffled.

    python -m benches.sampler.replication DATA

The corpora are samples of the Lords speeches. The placebo keeps each word's frequency and each
document's length. Every fit has the default number of topics and 3 runs.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings
from benches.workloads import LORDS
from cptm_rs._utils.sparse import build_sparse_counts, get_row_indices
from cptm_rs.features.learning import learn_encoder
from cptm_rs.models import Settings

SAMPLE_SIZES = (300, 2000, 8000)


def shuffle_tokens(counts: csr_array) -> csr_array:
    rows = np.repeat(get_row_indices(counts), counts.data)
    words = np.random.default_rng(0).permutation(np.repeat(counts.indices, counts.data))
    return build_sparse_counts(np.ones_like(words), rows, words, counts.shape)


def describe_replication(counts: csr_array) -> str:
    scores = cptm.LDA(n_runs=3).fit(counts).topics()["replication"].to_numpy()
    return (
        f"{np.median(scores):.2f} | {scores.max():.2f} | {(scores >= 0.5).sum()} of {len(scores)}"
    )


def main() -> None:
    speeches = pl.read_parquet(create_parser(__doc__, with_data=True).parse_args().data / LORDS)
    silence_warnings()
    print("| Speeches | Words | Median | Maximum | 0.5 or more |\n|--:|---|--:|--:|--:|")
    for size in SAMPLE_SIZES:
        corpus = cptm.Corpus.read(speeches.sample(size, seed=0))
        counts = learn_encoder(corpus, Settings().build_word_rules(corpus.tagger_config))[1]
        print(f"| {size:,} | Real | {describe_replication(counts)} |")
        print(f"| {size:,} | Shuffled | {describe_replication(shuffle_tokens(counts))} |")


if __name__ == "__main__":
    main()
