"""Train and evaluate a tagger on a treebank."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cptm_rs import _native
from cptm_rs._utils.fork import require_unforked_process
from cptm_rs._utils.progress import track_progress
from cptm_rs.errors import InputError
from cptm_rs.readers.files import find_files
from cptm_rs.readers.formats.conllu import read_conllu
from cptm_rs.storage.output import PathLike
from cptm_rs.text.language import normalize_language
from cptm_rs.text.spelling import normalize_spelling
from cptm_rs.text.tagger_selection import choose_tagger
from cptm_rs.text.tokens import LEXICON_SCHEMA, Tokens

Treebank = pl.DataFrame | PathLike | Sequence[PathLike]

_SENTENCE_INDEX = pl.struct("doc", "sentence").rle_id()
_HAS_LEMMA = (pl.col("lemma") != "_") & (pl.col("lemma") != "")


def train_tagger(
    treebank: Treebank,
    language: str | None = None,
    *,
    clusters: Sequence[tuple[str, int, int]] = (),
) -> bytes:
    """Train a tagger on a treebank.

    Parameters
    ----------
    treebank : path, sequence of paths or polars.DataFrame
        CoNLL-U files, or a frame with the columns that `tag` returns. An optional `weight` column
        gives each sentence's repeat count; a sentence of weight 0 contributes only lemmas.
    language : str, optional
        Language code or name to store in the tagger.
    clusters : sequence of (str, int, int)
        Words with a coarse and a fine cluster ID, each below 256, used as features for words that
        are not in the treebank.

    Returns
    -------
    bytes
        The contents of a tagger file.
    """
    require_unforked_process()
    treebank = _load_treebank(treebank)
    frame = treebank.with_columns(
        normalize_spelling(pl.col("word")),
        doc=_SENTENCE_INDEX,
        lemma=pl.when(_HAS_LEMMA).then(_strip_compound_marks()),
        weight=treebank.get_column("weight", default=1),
    )
    tokens = Tokens.from_frame(frame, frame["doc"][-1] + 1)
    weights = frame["weight"].to_numpy()[tokens.offsets[:-1]]
    weighted_tokens = tokens.take(np.flatnonzero(weights))
    sentences = list(
        zip(weighted_tokens.offsets[1:].tolist(), weights[weights > 0].tolist(), strict=True)
    )
    with track_progress("Training", 100) as report_progress:
        return _native.train_tagger(
            normalize_language(language) or "",
            tokens.lexicon.rows(),
            weighted_tokens.entries,
            sentences,
            clusters,
            report_progress,
        )


def evaluate_tagger(
    treebank: Treebank, language: str | None = None, *, tagger: PathLike | None = None
) -> pl.DataFrame:
    """Score a tagger on a treebank, using the treebank's tokenization.

    Parameters
    ----------
    treebank : path, sequence of paths or polars.DataFrame
        CoNLL-U files, or a frame with the columns that `tag` returns.
    language : str, optional
        Language code or name. Detected from the treebank by default.
    tagger : str or path, optional
        "none", "spacy:MODEL" or a tagger file. The default is the built-in tagger.

    Returns
    -------
    polars.DataFrame
        One row per measure: measure, score, words (the sample size). Lemmas are compared for nouns
        and adjectives, ignoring case and compound marks.
    """
    require_unforked_process()
    treebank = _load_treebank(treebank)
    sentences = treebank.group_by(_SENTENCE_INDEX, maintain_order=True).agg("word")["word"]
    predicted = choose_tagger(tagger, language, sentences).tag(sentences).to_frame()
    comparison = treebank.select(
        "upos",
        lemma=pl.when(_HAS_LEMMA).then(_strip_compound_marks().str.to_lowercase()),
        predicted_upos=predicted["upos"],
        predicted_lemma=predicted["lemma"].str.to_lowercase(),
    )
    upos, predicted_upos = pl.col("upos"), pl.col("predicted_upos")
    # The mean of `is_correct` over a tag's gold and predicted occurrences equals its F1.
    is_correct = upos == predicted_upos
    measures = {
        "upos_accuracy": (is_correct.mean(), pl.len()),
        **{
            f"{tag.lower()}_f1": (
                is_correct.filter(upos == tag)
                .append(is_correct.filter(predicted_upos == tag))
                .mean(),
                (upos == tag).sum(),
            )
            for tag in ("NOUN", "PROPN", "ADJ", "VERB")
        },
    }
    is_lemma_correct = (pl.col("lemma") == pl.col("predicted_lemma")).filter(
        upos.is_in(["NOUN", "ADJ"])
    )
    measures["lemma_accuracy"] = (is_lemma_correct.mean(), is_lemma_correct.count())
    return pl.concat(
        comparison.select(
            measure=pl.lit(name), score=score.cast(pl.Float64), words=words.cast(pl.Int64)
        )
        for name, (score, words) in measures.items()
    )


def _strip_compound_marks() -> pl.Expr:
    """Return the lemma without the `_` and `#` that some treebanks insert in compounds."""
    lemma = normalize_spelling(pl.col("lemma"))
    unmarked = lemma.str.replace_all(r"(\p{L})[_#](\p{L})", "$1$2")
    return pl.when(pl.col("word").str.contains("[_#]")).then(lemma).otherwise(unmarked)


def _load_treebank(treebank: Treebank) -> pl.DataFrame:
    """Return the treebank as one row per token, validating its columns and tags."""
    if not isinstance(treebank, pl.DataFrame):
        paths = [file.path for file in find_files(treebank)]
        if not paths:
            raise InputError("No treebank was given.")
        files = (read_conllu(path).with_columns(doc=index) for index, path in enumerate(paths))
        treebank = pl.concat(files)
    if missing := {"doc", "sentence", *LEXICON_SCHEMA} - set(treebank.columns):
        raise InputError(f"The treebank lacks the columns {', '.join(sorted(missing))}.")
    if treebank.is_empty() or (treebank["upos"] == "_").all():
        raise InputError("The treebank has no words with a UPOS tag.")
    return treebank
