"""The `intrusion` check: the word intrusion task of Chang et al. (2009).

A sheet names neither topics nor intruders, and no answer key is stored: an item's intruder is the
word without which the rest are a topic's top words.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.columns import find_column, find_first_column, format_values, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_integer
from cptm_rs.errors import InputError
from cptm_rs.estimators.lda import TopicModel, validate_model
from cptm_rs.readers import read_table
from cptm_rs.readers.files import flatten_sources
from cptm_rs.storage.output import PATH_TYPES
from cptm_rs.validation.dependence import build_clustering
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.topic_coherence import get_top_words
from cptm_rs.validation.uncertainty import compare_to_baseline, format_p_value

CHECK = Check("intrusion", ("summary", "topics"))
"""The columns of each table:

summary: coder, precision, low, high, baseline, p, answers, blank
topics: topic, precision, answers, intruders, words
"""

_INTRUDER_MAX_RANK = 10
"""An intruder is among this many top words of another topic."""
_ALL_CODERS = "(all)"


class _AnswerKey:
    def __init__(self, model: TopicModel, n: int) -> None:
        self.words = dict(model.topics(n).select("topic", "words").iter_rows())
        self._topics = defaultdict(list)
        for topic, words in self.words.items():
            self._topics[frozenset(map(_normalize_word, words))].append(topic)

    def find_solutions(self, words: list[str]) -> list[tuple[int, str]]:
        """Return each (topic, intruder) pair that is consistent with an item's `words`."""
        keys = frozenset(map(_normalize_word, words))
        return [
            (topic, word)
            for word in words
            for topic in self._topics.get(keys - {_normalize_word(word)}, [])
        ]


def intrusion_sheet(
    model: TopicModel, *, n: int = 5, n_items: int = 1, random_state: int = 0
) -> pl.DataFrame:
    """Return a sheet of word intrusion items, in random order.

    An item has a topic's top words and one intruder: a top word of another topic, from the half
    of those that are least probable in this one. A coder writes the intruder, or its number, in
    the last column.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    n : int
        The number of top words per item.
    n_items : int
        The number of items per topic.
    random_state : int
        The seed of the intruders and the order.

    Returns
    -------
    polars.DataFrame
        The columns item, word_1 to word_{n + 1}, and intruder.
    """
    validate_integer("n (--words)", n, 2, 20)
    validate_integer("n_items (--items)", n_items, 1, 100)
    rng = np.random.default_rng(validate_integer("random_state (--seed)", random_state, 0))
    fitted, key, top_words = (
        validate_model(model).fitted_,
        _AnswerKey(model, n),
        get_top_words(model.fitted_, _INTRUDER_MAX_RANK)[1],
    )
    pool, items, skipped = np.unique(top_words[top_words >= 0]), [], []
    for (topic, words), word_indices in zip(key.words.items(), top_words, strict=True):
        candidates = np.setdiff1d(pool, word_indices)
        probabilities = fitted.topic_word[topic, candidates]
        unlikely = (
            candidates[probabilities <= np.median(probabilities)] if len(candidates) else candidates
        )
        drawn = fitted.vocabulary.gather(rng.permutation(unlikely)[: n_items + 10])
        unambiguous = [
            candidate
            for candidate in drawn
            if [candidate] == [word for _, word in key.find_solutions([*words, candidate])]
        ]
        if len(words) < n or not unambiguous:
            skipped.append(topic)
            continue
        items += [rng.permutation([*words, word]).tolist() for word in unambiguous[:n_items]]
    if not items:
        raise InputError("No topic has enough words of its own, and an intruder from another.")
    if skipped:
        logger.warning(
            f"Left out topics that are too small or duplicate another: {format_values(skipped)}."
        )
    sheet = pl.DataFrame(items, [f"word_{index + 1}" for index in range(n + 1)], orient="row")
    numbered = sheet[rng.permutation(len(items))].with_row_index("item", 1)
    return numbered.with_columns(intruder=pl.lit(None, pl.String))


def intrusion(model: TopicModel, sheets: Any) -> Result:
    """Score completed sheets from `intrusion_sheet`.

    Parameters
    ----------
    model : LDA or CPT
        The model that the sheets were made from.
    sheets : frame, path or list of those
        One sheet per coder, or sheets with a `coder` column.

    Returns
    -------
    Result
        The tables summary and topics.
    """
    rows = [
        row
        for sheet_number, sheet in enumerate(flatten_sources(sheets), 1)
        for row in _read_answers(validate_model(model), sheet, sheet_number)
    ]
    schema = {"coder": str, "topic": int, "intruders": str, "correct": bool, "chance": float}
    answers = pl.DataFrame(rows, schema, orient="row")
    if not answers["correct"].count():
        raise InputError("The sheets have no answers; coders write them in the column 'intruder'.")
    coders = answers.partition_by("coder", maintain_order=True)
    pooled = answers.with_columns(coder=pl.lit(_ALL_CODERS))
    summary = pl.DataFrame(
        [_compute_precision(coder_answers) for coder_answers in [pooled, *coders]]
    )
    by_topic = answers.group_by("topic").agg(
        precision=pl.col("correct").mean(),
        answers=pl.col("correct").count(),
        intruders=pl.col("intruders").unique().sort(),
    )
    topics = by_topic.join(model.topics().select("topic", "words"), "topic").sort("topic")
    total = summary.row(0, named=True)
    sentence = (
        f"Coders found the intruder in {total['precision']:.0%} of {total['answers']:,} answers, "
        f"which is {'' if total['p'] < 0.05 else 'not '}clearly better than guessing "
        f"({total['baseline']:.0%}; {format_p_value(total['p'])})."
    )
    return CHECK.build_result(
        {"summary": summary, "topics": topics}, sentence, model.fitted_.digest
    )


def _read_answers(model: TopicModel, sheet: Any, sheet_number: int) -> Iterator[tuple[Any, ...]]:
    """Yield (coder, topic, intruder, correct, chance) for each row of `sheet`."""
    name = Path(sheet).name if isinstance(sheet, PATH_TYPES) else f"sheet {sheet_number}"
    table = read_table(sheet, ["intruder", "word_1"])
    find_column(table, "word_3", name)
    word_columns = [
        column
        for index in range(1, table.width)
        if (column := find_first_column(table, [f"word_{index}"]))
    ]
    answer_column, coder_column = (
        find_column(table, "intruder", name),
        find_first_column(table, ["coder"]),
    )
    key = _AnswerKey(model, len(word_columns) - 1)
    for row_number, row in enumerate(table.iter_rows(named=True), 1):
        words = [row[column] or "" for column in word_columns]
        if len(solutions := key.find_solutions(words)) != 1:
            raise InputError(
                f"Row {row_number} of {name} ({', '.join(words)}) is no item of this model; "
                "score a sheet with the model that made it, and leave its words as they are."
            )
        choices = {str(index): word for index, word in enumerate(words, 1)}
        choices |= {_normalize_word(word): word for word in words}
        if (answer := row[answer_column]) is not None and _normalize_word(answer) not in choices:
            raise InputError(
                f"The answer {answer!r} in row {row_number} of {name} is "
                f"not one of that row's words, nor a number from 1 to {len(words)}."
            )
        topic, intruder = solutions[0]
        correct = None if answer is None else choices[_normalize_word(answer)] == intruder
        yield (coder_column and row[coder_column]) or name, topic, intruder, correct, 1 / len(words)


def _normalize_word(word: str) -> str:
    """Return a comparison key, without the apostrophe that escapes a formula in a CSV file."""
    return normalize_key(word).lstrip("'")


def _compute_precision(answers: pl.DataFrame) -> dict[str, Any]:
    """Return a row of the summary table, with an interval clustered by topic."""
    correct_count, answer_count = int(answers["correct"].sum()), answers["correct"].count()
    # Coders share their items, and the items of one topic share their words.
    answered = answers.drop_nulls("correct")
    by_topic = [build_clustering(answered["topic"].to_numpy())] if answer_count else []
    return {
        "coder": answers["coder"][0],
        "precision": correct_count / answer_count if answer_count else np.nan,
        **compare_to_baseline(
            answered["correct"].to_numpy(), float(answers["chance"].to_numpy().mean()), by_topic
        ),
        "answers": answer_count,
        "blank": answers.height - answer_count,
    }
