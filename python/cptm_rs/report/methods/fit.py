"""The methods text on the corpus and the model, written to be quoted in an article."""

from typing import Any

from cptm_rs.features.encoder import Encoder
from cptm_rs.languages import get_languages
from cptm_rs.models import FittedModel


def describe_fit(fitted: FittedModel, date_range: str | None) -> str:
    """Describe the model, corpus, vocabulary and sampler in one paragraph."""
    sentences = [_describe_model(fitted), *_describe_documents(fitted, date_range)]
    if fitted.encoder is not None:
        sentences += _describe_vocabulary(fitted, fitted.encoder)
    return " ".join(
        filter(None, [*sentences, *_describe_sampling(fitted), fitted.edits.describe()])
    )


def count_corpus(fitted: FittedModel) -> dict[str, int]:
    """Return the counts that both the summary and the methods state; 0 for what is unknown."""
    metadata, speakers = fitted.metadata, fitted.metadata.row_speakers
    return {
        "texts": len(metadata.ids) if metadata.merge_by else 0,
        "documents": len(metadata),
        "speakers": 0 if speakers is None else speakers.drop_nulls().n_unique(),
        "perspectives": len(metadata.perspectives),
        "topic words": int(fitted.document_lengths.sum()),
        "topics": fitted.n_topics,
    }


def list_common_words(fitted: FittedModel) -> list[str]:
    """Return the distinct words that were dropped as too common."""
    return list(dict.fromkeys(fitted.encoder.too_common)) if fitted.encoder else []


def describe_settings(fitted: FittedModel) -> dict[str, str]:
    """Format the constructor's arguments by name, with each None resolved to the value used."""
    sampler_config, values = fitted.sampler_config, dict(fitted.settings)
    resolved: dict[str, Any] = {
        "n_components": sampler_config.n_topics,
        "max_iter": sampler_config.n_iterations,
        "n_samples": len(sampler_config.samples) or None,
        "doc_topic_prior": sampler_config.alpha or "learned",
        "shrink": fitted.opinions is not None and fitted.opinions.shrinkage is not None,
    }
    if fitted.encoder is not None:
        resolved |= vars(fitted.encoder.rules)
        resolved["min_count"] = resolved["min_count"] or "scaled to the corpus"
        if resolved["drop_widespread"] is None:
            resolved["drop_widespread"] = "boilerplate"
    return {name: _format_setting(resolved.get(name, value)) for name, value in values.items()}


def _format_setting(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{label}: {_format_setting(words)}" for label, words in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(value) or "none"
    return "none" if value is None else str(value)


def _describe_model(fitted: FittedModel) -> str:
    model_name = (
        "a latent Dirichlet allocation model (Blei et al. 2003)"
        if fitted.opinions is None
        else "a cross-perspective topic model (Fang et al. 2012)"
    )
    preset = fitted.settings.get("preset")
    return (
        f"We fitted {model_name} with {fitted.n_topics:,} topics, using cptm-rs {fitted.version}"
        + (f" and its preset '{preset}'." if preset else ".")
    )


def _describe_documents(fitted: FittedModel, date_range: str | None) -> list[str]:
    metadata, counts = fitted.metadata, count_corpus(fitted)
    dates = f" ({date_range})" if date_range else ""
    text = f"The corpus{dates} had {counts['documents']:,} documents"
    if counts["speakers"]:
        text += f" by {counts['speakers']:,} speakers"
    if metadata.perspectives:
        columns = " and ".join(metadata.perspective_columns)
        text += f" from {counts['perspectives']:,} perspectives (by {columns})"
    if metadata.merge_by:
        text += f", made by merging {counts['texts']:,} texts by {metadata.merge_by}"
        text += " within each perspective" * bool(metadata.perspectives)
    dropped = "; ".join(f"{reason} ({count:,})" for reason, count in fitted.dropped.items())
    return [f"{text}.", *([f"We left out {dropped}."] if dropped else [])]


def _describe_vocabulary(fitted: FittedModel, encoder: Encoder) -> list[str]:
    rules, tagger_config = encoder.rules, encoder.tagger_config
    has_opinions = fitted.opinions is not None
    sentences = []
    if tagger_config.record is not None and tagger_config.has_tags:
        names = {language.code: language.name for language in get_languages()}
        language = names.get(tagger_config.language or "", tagger_config.language)
        tagger_details = (
            str(value)
            for key, value in tagger_config.record.items()
            if key not in ("language", "sha256")
        )
        sentences.append(
            f"The {f'{language} ' if language else ''}text was tagged and lemmatised "
            f"(tagger: {', '.join(tagger_details)})."
        )
    if tagger_config.has_tags and not tagger_config.verbatim:
        topic = (
            f"phrases that match {rules.chunks}"
            if rules.chunks
            else _describe_tags(rules.topic_tags)
        )
        opinion = f", and opinion words {_describe_tags(rules.opinion_tags)}"
        opinion += ", with negated ones counted as words of their own" * rules.negation
        sentences.append(f"Topic words were {topic}{opinion * has_opinions}.")
    if filters := _describe_word_filters(encoder, len(list_common_words(fitted))):
        *others, last = filters
        sentences.append(f"We removed {'; '.join([*others, f'and {last}' if others else last])}.")
    if (selection := encoder.selection) is not None:
        sentences.append(
            f"Of {selection.candidates:,} topic words we kept the {selection.kept:,} whose "
            f"probability varies most across documents (normalisation: {rules.select_by})."
        )
    min_word_count = fitted.word_topics.sum(axis=1).min()
    opinion = f", and {len(encoder.opinion_vocabulary):,} distinct opinion words"
    return [
        *sentences,
        f"The model counts {fitted.document_lengths.sum():,} uses of "
        f"{len(fitted.vocabulary):,} distinct topic words (the rarest has {min_word_count:,.0f})"
        f"{opinion * has_opinions}.",
    ]


def _describe_tags(tags: tuple[str, ...]) -> str:
    return f"lemmas tagged {' or '.join(tags)}"


def _describe_word_filters(encoder: Encoder, common_count: int) -> list[str]:
    rules = encoder.rules
    reasons = {
        "the names of speakers and parties": rules.drop_names,
        f"{len(rules.stop_words):,} stop words": rules.stop_words,
        "rare words, at a threshold that grows with the corpus": rules.min_count is None,
        f"words seen fewer than {rules.min_count} times": (rules.min_count or 0) > 1,
        f"the {rules.drop_frequent:,} most frequent words": rules.drop_frequent,
        f"the {rules.drop_widespread} words in most documents": rules.drop_widespread,
        f"{common_count:,} forms of address and widely, evenly spread words": (
            rules.drop_widespread is None and not rules.drop_frequent and common_count
        ),
        "forms of address and widely, evenly spread words": (
            rules.drop_widespread is None and rules.drop_frequent
        ),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _describe_schedule(fitted: FittedModel) -> str:
    config, samples = fitted.sampler_config, fitted.sampler_config.samples
    passes = (
        f"{config.n_passes:,} passes of stochastic collapsed variational Bayes "
        "(SCVB0; Foulds et al. 2013)"
    )
    if not samples:
        opinions = ", and sampled the opinions given those topics" if fitted.opinions else ""
        return f"We estimated the topics by {passes} with seed {config.seed}{opinions}."
    averaging = (
        "kept the last state"
        if len(samples) == 1
        else f"averaged {len(samples)} states from sweep {samples[0]:,} on"
    )
    initialization = f" The chain was initialized by {passes}." if config.n_passes else ""
    return (
        f"We ran {samples[-1]:,} sweeps of collapsed Gibbs sampling "
        f"with seed {config.seed}, and {averaging}.{initialization}"
    )


def _describe_sampling(fitted: FittedModel) -> list[str]:
    sampler_config = fitted.sampler_config
    alpha = (
        f"asymmetric and learned from the data (sum {fitted.alpha.sum():.3g})"
        if sampler_config.alpha is None
        else f"symmetric, at {sampler_config.alpha:g}"
    )
    sentences = [
        _describe_schedule(fitted),
        f"The document-topic prior was {alpha}; the topic-word prior was {sampler_config.beta:g}"
        + (
            "."
            if fitted.opinions is None
            else f", and the opinion prior {sampler_config.opinion_beta:g}."
        ),
    ]
    if priors := sampler_config.keyword_priors:
        topics, words, _ = zip(*priors, strict=True)
        sentences.append(
            f"In {len(set(topics)):,} topics, the topic-word prior was raised for keywords "
            f"({len(set(words)):,} in all)."
        )
    if fitted.replication is not None:
        sentences.append(
            f"This is the one of {fitted.settings['n_runs']} runs that agreed best with the "
            "others; a topic's replication is its mean similarity to its matches in them."
        )
    if sampler_config.spare_topics:
        sentences.insert(
            1,
            "Where the run is long enough, the sampler starts with spare topics and merges "
            "them before any state is kept.",
        )
    if fitted.opinions is not None and (shrinkage := fitted.opinions.shrinkage) is not None:
        sentences.append(
            "Each perspective's opinions were shrunk toward the pooled opinion, with "
            f"{shrinkage.opinion:,.10g} pseudo-counts ({shrinkage.pooled:,.10g} for the pooled "
            f"opinion, {shrinkage.habit:,.10g} for a perspective's habits, in which "
            f"a document's repeats of a word counted at most {1 + shrinkage.repeat:,.10g} times)."
        )
    return sentences
