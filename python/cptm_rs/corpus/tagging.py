"""Tagging of input rows, and the stored tagger configuration."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs.corpus.token_lists import WhitespaceTagger
from cptm_rs.errors import InputError
from cptm_rs.readers import ContentStore, Source, StoredTexts
from cptm_rs.readers.source import get_declared_languages
from cptm_rs.storage.archive import ArchiveContents
from cptm_rs.storage.output import PathLike
from cptm_rs.text import Tagger, Tokens, choose_tagger, normalize_spelling, restore_tagger
from cptm_rs.text.cleaning import Cleaner, clean_texts, remove_compound_marks
from cptm_rs.text.foreign_rows import find_foreign_rows
from cptm_rs.text.language import normalize_language
from cptm_rs.text.segmentation import require_word_segmentation
from cptm_rs.text.source_texts import SourceTexts
from cptm_rs.text.taggers import NativeTagger
from cptm_rs.text.tokens import TokenJoiner


@dataclass(frozen=True)
class TaggerConfig:
    """How a corpus was tagged, so that new text can be tagged identically."""

    record: dict[str, Any] | None = None
    """Tagger description; None for pre-tagged input and token lists."""
    weights: bytes | None = None
    language: str | None = None
    verbatim: bool = False
    """Whether the words came from token lists: no spelling normalization and no default filters."""
    cleaner: Cleaner | None = None
    """None if raw text is not cleaned, as in every file of release 0.2.0."""

    @classmethod
    def from_tagger(cls, tagger: Tagger) -> TaggerConfig:
        return (
            cls(verbatim=True)
            if isinstance(tagger, WhitespaceTagger)
            else cls(*tagger.to_record(), tagger.language)
        )

    @property
    def has_tags(self) -> bool:
        return self.record is None or self.record["kind"] != "none"

    def load_tagger(self, texts: pl.Series | StoredTexts) -> Tagger:
        """Return the tagger for new `texts`: the built-in one if the corpus was pre-tagged."""
        if self.verbatim:
            return WhitespaceTagger()
        if self.record is not None:
            return restore_tagger(self.record, self.weights)
        return choose_tagger(None, self.language, texts)

    def to_parts(self) -> ArchiveContents:
        return {
            "tagger": self.record,
            "tagger_weights": self.weights,
            "language": self.language,
            "verbatim": self.verbatim,
            "cleaner": self.cleaner and self.cleaner.to_dict(),
        }

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> TaggerConfig:
        cleaner = Cleaner.from_dict(parts["cleaner"]) if parts.get("cleaner") else None
        return cls(
            parts["tagger"],
            parts["tagger_weights"],
            normalize_language(parts["language"]),
            parts["verbatim"],
            cleaner,
        )


class RowContents:
    """Accumulator for the raw or pre-tagged content of the rows being read."""

    def __init__(self) -> None:
        self._tagged = TokenJoiner()
        self.store = ContentStore(self._tagged.add_frame)
        self.tagger: Tagger | None = None
        """The tagger that `build_tokens` ran, if any row was raw text."""
        self.foreign_rows: dict[int, str] = {}
        """The language of each raw-text row that is not in the tagger's, by row index."""
        self.cleaned: dict[str, int] = {}
        """Number of rows that `build_tokens` cleaned, by cause."""

    def build_tokens(
        self,
        source: Source,
        rows: NDArray[np.int64],
        tagger: PathLike | TaggerConfig | None,
        language: str | None,
        n_jobs: int | None,
        ray: str | None,
        clean: bool,
        groupings: Iterable[pl.Series],
    ) -> tuple[Tokens, TaggerConfig]:
        """Return the tokens of `rows` and their configuration. Pre-tagged rows keep their tags.

        A `TaggerConfig` overrides `clean`. Each of `groupings` assigns `rows` to possible sources.
        """
        text_indices = source.text_indices.gather(rows)
        is_raw, texts = (
            text_indices.is_not_null().to_numpy(),
            self.store.get_texts(text_indices.drop_nulls()),
        )
        is_configured = isinstance(tagger, TaggerConfig)
        cleaner = tagger.cleaner if isinstance(tagger, TaggerConfig) else None
        if cleaner or (clean and not is_configured):
            raw_groupings = (groups.filter(is_raw) for groups in groupings)
            texts, cleaner, self.cleaned = clean_texts(texts, cleaner, n_jobs, raw_groupings)
        if len(declared := get_declared_languages(source.rows[rows]) - {""}) > 1:
            logger.warning(
                f"The documents state several languages ({format_values(sorted(declared))}), "
                "but a corpus has one; choose with --where."
            )
        language = normalize_language(language or source.language)
        parts, tagger_config = [], TaggerConfig(language=language)
        if is_raw.any():
            selected_tagger = self.tagger = (
                tagger.load_tagger(texts)
                if isinstance(tagger, TaggerConfig)
                else choose_tagger(tagger, language, texts)
            )
            foreign_rows = find_foreign_rows(texts, selected_tagger, n_jobs)
            if not is_configured:
                # They will be excluded, and an empty row is removed without copying the tokens.
                texts = texts.clear_rows(list(foreign_rows))
            tokens = selected_tagger.tag(texts, n_jobs, ray)
            parts = [replace(tokens, sources=SourceTexts.from_stored(texts))]
            tagger_config = TaggerConfig.from_tagger(selected_tagger)
            raw_rows = np.flatnonzero(is_raw)[list(foreign_rows)].tolist()
            self.foreign_rows = dict(zip(raw_rows, foreign_rows.values(), strict=True))
        elif isinstance(tagger, TaggerConfig):
            tagger_config = tagger
        elif tagger is not None:
            tagger_config = TaggerConfig.from_tagger(choose_tagger(tagger, language, texts))
        tagger_config = replace(tagger_config, cleaner=cleaner)
        if isinstance(self.tagger, NativeTagger) and not is_configured:
            require_word_segmentation(parts[0])
        if is_raw.all():
            return parts[0], tagger_config
        pretagged = self._tagged.finish().take(
            source.tagged_indices.gather(rows[~is_raw]).to_numpy()
        )
        lemma = pl.coalesce("lemma", "word")
        lexicon = pretagged.lexicon.with_columns(
            word=normalize_spelling(pl.col("word")), lemma=normalize_spelling(lemma)
        )
        if cleaner:
            lexicon = remove_compound_marks(lexicon)
        tokens = Tokens.concat([*parts, replace(pretagged, lexicon=lexicon)])
        return tokens.take(np.argsort(np.argsort(~is_raw, kind="stable"))), tagger_config


def merge_tagger_configs(
    configs: Sequence[TaggerConfig], language: str | None = None
) -> TaggerConfig:
    """Return one configuration for all `configs`.

    Raises `InputError` if their languages or kinds of tags differ, because their vocabularies would
    be incompatible.
    """
    languages = sorted(filter(None, {language, *(config.language for config in configs)}))
    if len(languages) > 1:
        raise InputError(f"A corpus has one language, not several: {', '.join(languages)}.")
    if len({(config.has_tags, config.verbatim) for config in configs}) > 1:
        raise InputError("Some inputs have parts of speech and some do not; prepare them alike.")
    return next((config for config in configs if config.record), configs[0])
