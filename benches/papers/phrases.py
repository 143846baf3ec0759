"""The phrase paper's tables and figures: python -m benches.papers.phrases DATA OUTPUT

DATA holds cranfield/abstracts.parquet and reuters21578/articles.parquet. The tables are printed as
Markdown and written to OUTPUT with the figures. docs/phrase-paper.md explains the choices.
With --parliaments, it compares feature settings on the two parliamentary corpora instead.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings
from benches.papers import phrase_figures
from cptm_rs.features.selection import (
    NORMALIZATIONS,
    Selection,
    compute_document_ratios,
    compute_variances,
    select_by_variance,
)
from cptm_rs.models import Settings
from cptm_rs.models.completion import split_tokens
from cptm_rs.validation import feature_grid, stability
from cptm_rs.validation.topic_stability.feature_sets import CandidateFeatures, apply_feature_set
from cptm_rs.validation.topic_stability.splits import fit_solution

STRATEGIES = ("<NN.*>+", "<NN.*>+, <VB.*>+", "<JJ.*>*<NN.*>+, <VB.*>+")
SELECTION_METHODS = {
    "All chunks": None,
    "No normalisation": "none",
    "By mean probability": "mean",
    "By document ratio": "ratio",
}
SELECT = {"cranfield": 1000, "reuters": 0.3}
WORDS = {"chunks": "words"}
SETTINGS = {
    "preset": "paper",  # For its plain chain. The rest is overridden.
    "n_samples": 10,
    "n_components": 25,
    "doc_topic_prior": 0.1,
    "min_count": 2,
    "drop_frequent": 0,
    "drop_widespread": 0,
    "drop_names": False,
}
VARIANTS = (
    ("0.1", "inference", {}),
    ("50/K", "svm", {"doc_topic_prior": 2.0}),
    ("learned", "svm", {"doc_topic_prior": None, "preset": None}),
)
"""Alpha, the transfer, and the changes to the settings. The last has the default sampler."""
MIN_COUNTS = (2, 3, 5, 10, 20, 40, 80, 160)
PAPERS_TOPICS = {
    "cranfield": ("jet", "method", "vortex"),
    "reuters": ("acquire", "unemployment", "production"),
}
"""A leading word of each topic in Tables III and IV."""


def read_corpora(data: Path) -> dict[str, cptm.Corpus]:
    """Read both corpora, dropping empty texts and duplicates, which would leak across a split."""
    cranfield, reuters = (
        pl.read_parquet(data / name, columns=["text"])
        .filter(pl.col("text").str.strip_chars() != "")
        .unique(maintain_order=True)
        for name in ("cranfield/abstracts.parquet", "reuters21578/articles.parquet")
    )
    reuters = reuters[np.sort(np.random.default_rng(0).choice(reuters.height, 6600, replace=False))]
    frames = {"cranfield": cranfield, "reuters": reuters}
    return {name: cptm.Corpus.read(frame, language="en") for name, frame in frames.items()}


def build_phrase_settings(corpus: str, strategy: str, select_by: str | None) -> dict[str, Any]:
    return {"chunks": strategy, "select": select_by and SELECT[corpus], "select_by": select_by}


def compute_stability_table(name: str, corpus: cptm.Corpus) -> pl.DataFrame:
    """Table I or II."""
    features = {"Bag of words": WORDS} | {
        f"{row}: `{strategy}`": build_phrase_settings(name, strategy, select_by)
        for row, select_by in SELECTION_METHODS.items()
        for strategy in STRATEGIES
    }
    # Not in the paper: they tell the effects of tags, of chunks and of selection apart.
    features |= {
        "Single nouns": {"topic_tags": "NOUN,PROPN"},
        "Words by document ratio": build_phrase_settings(name, "words", "ratio"),
    }
    model = cptm.LDA(**SETTINGS)
    return stability(model, corpus, features=features, transfer="svm", by_topic=False).table


def compute_sensitivity_table(name: str, corpus: cptm.Corpus) -> pl.DataFrame:
    """The paper's headline pair under the other priors, and with the transfer by inference."""
    features = {"words": WORDS, "phrases": build_phrase_settings(name, STRATEGIES[-1], "ratio")}
    tables = []
    for prior, transfer, changes in VARIANTS:
        model = cptm.LDA(**SETTINGS | changes)
        result = stability(
            model, corpus, features=features, transfer=transfer, n_repeats=5, by_topic=False
        )
        tables.append(result.table.select(alpha=pl.lit(prior), transfer=pl.lit(transfer)))
        tables[-1] = tables[-1].join(result.table, how="cross")
    return pl.concat(tables)


def find_example_topics(corpus: cptm.Corpus, words: tuple[str, ...]) -> pl.DataFrame:
    """Table III or IV: the topics that use these words most. The paper names no selection here."""
    model = cptm.LDA(**SETTINGS | {"n_components": 100}, chunks=STRATEGIES[-1]).fit(corpus)
    topics, vocabulary = model.topics(), [word.lower() for word in model.vocabulary_]
    word_weights = model.topic_word_ * topics["share"].to_numpy()[:, None]
    topic_indices = word_weights[:, [vocabulary.index(word) for word in words]].argmax(axis=0)
    return topics[topic_indices].select(
        "topic", pl.col("words").list.join(", "), uses=pl.Series(words)
    )


def compute_vocabulary_curves(corpus: cptm.Corpus) -> pl.DataFrame:
    """Figures 1 and 2: shrink the vocabulary by raising `min_count`."""
    order = np.random.default_rng(0).permutation(len(corpus))
    test, training = np.split(order, [len(corpus) // 5])
    rows = []
    for min_count in MIN_COUNTS:
        settings = SETTINGS | WORDS | {"min_count": min_count}
        lda, mixture = cptm.LDA(**settings), cptm.MultinomialMixture(**settings)
        words = CandidateFeatures.build(corpus, apply_feature_set(lda, {}))
        columns = words.choose_columns(training)
        first, second = split_tokens(words.select_counts(test, columns), seed=0)
        row = stability(lda, corpus, transfer="svm", n_repeats=5, by_topic=False).table
        row = row.select("vocabulary", "stability", "floor").row(0, named=True)
        for name, model in (("lda", lda), ("mixture", mixture)):
            solution = fit_solution(
                words.select_counts(training, columns), apply_feature_set(model, {})
            )
            log_likelihood = sum(
                unseen.multiply(np.log(solution.infer(seen) @ solution.topic_word)).sum()
                for seen, unseen in ((first, second), (second, first))
            )
            row[name] = np.exp(-log_likelihood / (first.sum() + second.sum()))
        rows.append(row)
    return pl.DataFrame(rows)


def compare_document_ratios(corpus: cptm.Corpus, output_directory: Path) -> pl.DataFrame:
    """Figures 3 and 4."""
    all_rows, counts = np.arange(len(corpus)), {}
    for chunks in ("words", STRATEGIES[0]):
        candidates = CandidateFeatures.build(corpus, Settings(**SETTINGS, chunks=chunks))
        counts[chunks] = candidates.select_counts(all_rows, candidates.choose_columns(all_rows))
    phrase_figures.plot_ratios(
        {name: compute_document_ratios(c) for name, c in counts.items()}, output_directory
    )
    chunks, top = counts[STRATEGIES[0]], SELECT["cranfield"]
    ordered = {
        by: compute_document_ratios(chunks)[
            np.argsort(compute_variances(chunks, by), kind="stable")
        ]
        for by in NORMALIZATIONS
    }
    phrase_figures.plot_normalizations(ordered, top, output_directory)
    selections = {name: Selection.build(c, np.ones(c.shape[1], bool)) for name, c in counts.items()}
    selections |= {
        by: Selection.build(chunks, select_by_variance(chunks, top, by)) for by in ordered
    }
    return pl.DataFrame([{"features": name, **vars(s)} for name, s in selections.items()])


def run_parliaments(data: Path, output_directory: Path) -> None:
    """With the defaults of `fit`, merged by debate and party. Of the Lords, one debate in four."""
    features = feature_grid(chunks=[None, "nouns", "adjectives-nouns"], select=[None, 0.3])
    for name, step in (("nl_tweede_kamer", 1), ("uk_lords", 4)):
        speeches = pl.read_parquet(data / name / "speeches.parquet")
        debates = speeches["debate_id"].unique(maintain_order=True).gather_every(step)
        source = speeches.filter(pl.col("debate_id").is_in(debates.implode()))
        corpus = cptm.Corpus.read(source, perspective="party", merge_by="debate_id")
        result = stability(cptm.LDA(25), corpus, features=features, n_repeats=3, by_topic=False)
        write_table(name, result.table, output_directory)


def write_table(name: str, table: pl.DataFrame, output_directory: Path) -> None:
    table.write_csv(output_directory / f"{name}.csv")
    print(f"\n## {name}\n\n| {' | '.join(table.columns)} |\n|{'---|' * table.width}")
    for row in table.iter_rows():
        cells = (f"{value:.3g}" if isinstance(value, float) else str(value) for value in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def run_paper(data: Path, output_directory: Path) -> None:
    corpora = read_corpora(data)
    for name, corpus in corpora.items():
        write_table(f"{name}-index", compute_stability_table(name, corpus), output_directory)
        write_table(
            f"{name}-sensitivity", compute_sensitivity_table(name, corpus), output_directory
        )
        write_table(
            f"{name}-topics", find_example_topics(corpus, PAPERS_TOPICS[name]), output_directory
        )
    curves = compute_vocabulary_curves(corpora["cranfield"])
    write_table("cranfield-vocabulary", curves, output_directory)
    phrase_figures.plot_perplexity(curves, output_directory)
    phrase_figures.plot_stability(curves, output_directory)
    write_table(
        "cranfield-ratios",
        compare_document_ratios(corpora["cranfield"], output_directory),
        output_directory,
    )


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("output", type=Path)
    parser.add_argument("--parliaments", action="store_true")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    silence_warnings()
    start_time = time.perf_counter()
    (run_parliaments if arguments.parliaments else run_paper)(arguments.data, arguments.output)
    print(f"\n{time.perf_counter() - start_time:.0f} s, {time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
