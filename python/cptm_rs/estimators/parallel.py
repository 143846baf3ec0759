"""Independent fits of one corpus, locally or on a Ray cluster."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cptm_rs._utils.logging import logger, suppress_logging
from cptm_rs.distributed.cluster import map_tasks
from cptm_rs.errors import SettingError
from cptm_rs.estimators.lda import TopicModel, validate_model
from cptm_rs.features.keyword_lists import parse_keywords
from cptm_rs.features.rules import parse_keep_words, parse_stop_words
from cptm_rs.models.settings import build_settings
from cptm_rs.parameters import OpinionParameters, TopicParameters
from cptm_rs.readers import read_table


def fit_many[Model: TopicModel](
    models: Iterable[Model], corpus: Any, *, ray: str | None = None
) -> list[Model]:
    """Return a fitted copy of each model, such as one for each seed.

    Parameters
    ----------
    models : iterable of LDA or CPT
        The models to copy; they are not modified.
    corpus : Corpus or matrix
        The training data of every model.
    ray : str, optional
        The address of a Ray cluster on which to fit in parallel. The results are the same.
    """
    if not isinstance(models, Iterable):
        raise SettingError(f"fit_many takes a list of models, not a {type(models).__name__}.")
    copies = [clone_for_worker(validate_model(model)) for model in models]
    fitted = []
    for fit_count, model in enumerate(map_tasks(_fit_quietly, copies, ray, corpus), 1):
        logger.info(f"Fitted {fit_count} of {len(copies)}.")
        fitted.append(model)
    return fitted


def _fit_quietly[Model: TopicModel](model: Model, corpus: Any) -> Model:
    with suppress_logging():
        return model.fit(corpus)


def clone_for_worker[Parameters: TopicParameters](settings: Parameters) -> Parameters:
    """Return an unfitted copy that gives the same fit on any machine.

    The seed is drawn here, and word list files are replaced by their contents.
    """
    build_settings(settings).validate()
    stop_words = None if settings.stop_words is None else parse_stop_words(settings.stop_words)
    keep_words = None if settings.keep_words is None else parse_keep_words(settings.keep_words)
    if isinstance(settings, OpinionParameters) and settings.dictionary is not None:
        settings = replace(settings, dictionary=read_table(settings.dictionary, ["side", "word"]))
    seed = build_settings(settings).build_sampler_config(1).seed
    return replace(
        settings,
        random_state=seed,
        stop_words=stop_words,
        keep_words=keep_words,
        keywords=parse_keywords(settings.keywords),
    )
