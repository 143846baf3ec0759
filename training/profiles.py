"""Write the word frequencies by which a language is identified."""

import polars as pl
from label import read_texts, sample_passages
from treebanks import read_gold_tokens
from workspace import Workspace

PROFILE_WORDS = 3000
MAX_WORDS_PER_TEXT = 400_000


def write_profile(workspace: Workspace) -> None:
    """Write the most frequent words per million, as the mean over the treebanks and each text."""
    texts = [read_gold_tokens(workspace)["word"]] + [
        pl.Series(sample_passages(read_texts(workspace, source), MAX_WORDS_PER_TEXT))
        for source in workspace.recipe.get("texts", ())
    ]
    counts = pl.concat(_count_words(text) for text in texts)
    profile = (
        counts.group_by("word")
        .agg((pl.col("per_million").sum() / len(texts)).round().cast(int), pl.col("lower").sum())
        # Words that are always capitalized are mostly names, which occur in any language.
        .filter(pl.col("lower") > 0)
        .sort("per_million", "word", descending=[True, False])
        .head(PROFILE_WORDS)
        .drop("lower")
    )
    profile.write_csv(workspace.output_directory / "frequent_words.tsv", separator="\t")


def _count_words(texts: pl.Series) -> pl.DataFrame:
    words = texts.str.extract_all(r"\p{Alphabetic}+").explode().drop_nulls().to_frame("form")
    lower = pl.col("form").str.to_lowercase()
    return words.group_by(word=lower).agg(
        per_million=pl.len() * 1e6 / words.height, lower=(lower == pl.col("form")).sum()
    )


if __name__ == "__main__":
    write_profile(Workspace.from_arguments(__doc__))
