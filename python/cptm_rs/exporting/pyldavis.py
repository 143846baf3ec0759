"""The inputs of pyLDAvis."""

import json
from typing import Any

import numpy as np

from cptm_rs._utils.sparse import normalize_rows
from cptm_rs.estimators.lda import TopicModel


def pyldavis_inputs(model: TopicModel) -> dict[str, Any]:
    """Return the keyword arguments of `pyLDAvis.prepare`.

    Topics keep their numbers, except that topic 0 comes last, as number `n_components_`: the page's
    script indexes circles from 1 and uses 0 for "no topic". If topics are hidden or merged, circle
    `i` is the topic `topic_ids_[i]`, and the axis label lists these.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model. Its documents without a topic word are omitted.

    Returns
    -------
    dict
        Includes `topic_term_dists`, shape (topics, words), and `doc_topic_dists`, shape
        (documents, topics).
    """
    fitted = model.fitted_
    lengths = (fitted.document_topics @ fitted.is_listed).round().astype(np.int64)
    first, *others = model.topic_ids_
    legend = f"Circle {model.n_components_} is topic {first}"
    if not fitted.is_listed.all():
        legend += f"; the circles from 1 are the topics {', '.join(map(str, others))}"
    return {
        "topic_term_dists": np.roll(model.topic_word_, -1, axis=0),
        "doc_topic_dists": np.roll(normalize_rows(model.doc_topic_[lengths > 0]), -1, axis=1),
        "doc_lengths": lengths[lengths > 0],
        "vocab": model.vocabulary_,
        "term_frequency": (fitted.word_topics @ fitted.is_listed).round().astype(np.int64),
        "sort_topics": False,
        "start_index": 1,
        "mds": _compute_principal_coordinates,
        "plot_opts": {"xlab": legend, "ylab": ""},
    }


def _compute_principal_coordinates(topic_word: Any) -> Any:
    """Compute pyLDAvis's default layout, without the zero imaginary part from NumPy's `eig`."""
    from pyLDAvis import js_PCoA

    return js_PCoA(topic_word).real


def encode_pyldavis_json(model: TopicModel) -> bytes:
    """Serialize `pyldavis_inputs(model)` as JSON."""
    # JSON cannot hold a function, and t-SNE is the only named layout that works on NumPy 2.6.
    inputs = pyldavis_inputs(model) | {"mds": "tsne"}
    return json.dumps(inputs, default=np.ndarray.tolist).encode()
