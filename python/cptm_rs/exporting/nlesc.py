"""The CSV layout of NLeSC/cptm, the original implementation."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from cptm_rs._utils.arrays import FloatArray
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.exporting.tidy_tables import TableFactories, build_topic_columns


def get_nlesc_tables(model: TopicModel) -> TableFactories:
    """Return the topic-word, document-topic and opinion tables, by file stem."""

    def build_indexed_table(values: FloatArray, index: Sequence[Any]) -> pl.DataFrame:
        return build_topic_columns(model, values, "").insert_column(0, pl.Series("", index))

    topic_count = model.n_components_
    factories: TableFactories = {
        f"topics_{topic_count}": lambda: build_indexed_table(
            model.topic_word_.T, model.vocabulary_
        ),
        f"theta_{topic_count}": lambda: build_indexed_table(
            model.doc_topic_, range(len(model.doc_topic_))
        ),
    }
    if isinstance(model, OpinionModel):
        for name, stem in _make_file_stems(model.perspectives_).items():
            factories[f"opinions_{stem}_{topic_count}"] = lambda name=name: build_indexed_table(  # type: ignore[misc]
                model.opinion_word(name).T, model.opinion_vocabulary_
            )
    return factories


def _make_file_stems(names: list[str]) -> dict[str, str]:
    """Map `names` to stems that are valid and distinct on every file system."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "-", name)[:60]
        while stem.casefold() in map(str.casefold, stems.values()):
            stem += "+"
        stems[name] = stem
    return stems
