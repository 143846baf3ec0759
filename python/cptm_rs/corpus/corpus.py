"""The `Corpus` class: input rows with their tokens and metadata."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.columns import build_text_series, concat_frames, format_values
from cptm_rs._utils.fork import require_unforked_process
from cptm_rs._utils.logging import logger
from cptm_rs._utils.threads import resolve_thread_count, run_in_background
from cptm_rs._utils.validation import validate_integer
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.corpus.options import CorpusOptions
from cptm_rs.corpus.origin import MEMORY_ORIGIN, ListedSource, Origin
from cptm_rs.corpus.row_transforms import RowTransforms
from cptm_rs.corpus.serialization import pack_corpus, unpack_corpus
from cptm_rs.corpus.tagging import RowContents, TaggerConfig, merge_tagger_configs
from cptm_rs.corpus.token_lists import build_tokens_from_lists
from cptm_rs.distributed.cluster import connect_cluster
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers import expand_inputs, read_source
from cptm_rs.readers.files import flatten_sources, is_frame, wrap_batch_iterators
from cptm_rs.readers.tables import read_frame
from cptm_rs.storage.archive import is_archive, read_archive, write_archive
from cptm_rs.storage.output import PATH_TYPES, PathLike, validate_output_path
from cptm_rs.text import Tokens
from cptm_rs.text.language import normalize_language

type ColumnNames = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents with their tags, perspectives and metadata, from `read` or `from_tokens`."""

    metadata: CorpusMetadata
    tokens: Tokens
    """One token sequence per input row; rows are merged only when they are counted."""
    tagger_config: TaggerConfig
    dropped: dict[str, int] = field(default_factory=dict)
    """Number of dropped input rows, by reason."""
    inputs: tuple[Path, ...] = ()
    """Input files, which no output may overwrite."""
    cleaned: dict[str, int] = field(default_factory=dict)
    """Number of input rows that cleaning changed, by cause."""
    origin: Origin = MEMORY_ORIGIN
    """The arguments of `read`, which a model stores. A saved corpus does not."""

    @classmethod
    def read(
        cls,
        source: Any,
        *,
        text: str = "text",
        perspective: ColumnNames = None,
        merge_by: str | None = None,
        id: str | None = None,
        speaker: str | None = None,
        language: str | None = None,
        tagger: PathLike | TaggerConfig | None = None,
        encoding: str | None = None,
        clean: bool = True,
        sheet: ColumnNames = None,
        lines: str | None = None,
        keep_chair: bool = False,
        min_words: int = 0,
        n_jobs: int | None = -1,
        ray: str | None = None,
        **transforms: Any,
    ) -> Corpus:
        """Read and tag documents, or load a prepared corpus.

        Parameters
        ----------
        source : path, glob, frame, Corpus, iterator of batches, or a list of these
            Files, directories, frames and prepared corpora. A lazy frame is streamed. An iterator
            of frames or Arrow batches is one table, and is consumed once.
        text : str, default "text"
            Column that holds the text.
        perspective : str or sequence of str, optional
            Column that holds the perspective; several columns are joined by "/". A prepared
            corpus defaults to its stored value, which `[]` clears.
        merge_by : str, optional
            Rows that share this column's value and their perspective form one document. A
            prepared corpus defaults to its stored value, which `""` clears.
        id : str, optional
            Column that identifies a row. Defaults to the column "id", or else the row index.
        speaker : str, optional
            Column that holds the speaker. Defaults to "speaker", "speaker_name", "spreker" or
            "author", if present.
        language : str, optional
            Language of the text. Defaults to the declared or detected language.
        tagger : str or path, optional
            Tagger for raw text, by name or path; "none" tokenizes without tagging. Defaults to
            the tagger of a prepared input, or else the built-in tagger for `language`.
        encoding : str, optional
            Character encoding of the input files. Detected by default.
        clean : bool, default True
            Remove markup, links and transcribers' remarks, and repair encodings and broken words.
            A prepared input keeps its own setting, which also applies to the other inputs.
        sheet : str or sequence of str, optional
            Workbook sheets to read. Defaults to the visible sheets that have the columns in use.
        lines : {"plain", "mallet"}, optional
            Read each line of a text file as a document; "mallet" lines start with an id and a
            label.
        keep_chair : bool, default False
            Keep the chair's speeches, in formats that mark them.
        min_words : int, default 0
            Drop the perspectives that have fewer words.
        n_jobs : int or None, default -1
            Number of threads; -1 uses all cores.
        ray : str, optional
            Address of a Ray cluster that runs the tagger.
        where : mapping, str or sequence of str, optional
            Rows to keep: column to values, or conditions such as "party=A,B" and "party!=C".
        since, until : date, str or int, optional
            First and last day to keep, inclusive. A year or month covers its whole range.
        date : str, default "date"
            Column that holds the date.
        date_order : {"dmy", "mdy"}, optional
            Field order of ambiguous dates such as 03/04/2015.
        rename : mapping or table, optional
            Old to new perspective names.
        period : {"year", "quarter", "month"} or table, optional
            Add the column "period", from the calendar or from a table of terms.
        join : table, optional
            Table whose other columns are added by party and date range.

        Returns
        -------
        Corpus
            The selected rows, in input order; prepared inputs precede raw ones.
        """
        require_unforked_process()
        if unknown := transforms.keys() - RowTransforms.__dataclass_fields__.keys():
            raise TypeError(f"Corpus.read() has no argument {format_values(sorted(unknown))}.")
        validate_integer("min_words (--min-words)", min_words, 0)
        prepared, raw, sources = _split_inputs(wrap_batch_iterators(source))
        options = CorpusOptions(
            (perspective,) if isinstance(perspective, str) else perspective,
            merge_by,
            id,
            speaker,
            RowTransforms(**transforms),
        )
        is_new_text = isinstance(tagger, TaggerConfig)
        arguments = {
            "text": text,
            **options.to_arguments(),
            "language": language,
            "tagger": tagger,
            "encoding": encoding,
            "clean": clean,
            "sheet": sheet,
            "lines": lines,
            "keep_chair": keep_chair,
            "min_words": min_words,
        }
        with run_in_background(
            lambda: MEMORY_ORIGIN if is_new_text else Origin.from_reading(sources, arguments),
            resolve_thread_count(n_jobs),
        ) as origin:
            corpora = [
                item if isinstance(item, Corpus) else cls._load_archive(item) for item in prepared
            ]
        if corpora:
            merge_tagger_configs(
                [corpus.tagger_config for corpus in corpora], normalize_language(language)
            )
            if not clean and any(corpus.tagger_config.cleaner for corpus in corpora):
                raise SettingError(
                    "clean=False (--no-clean) cannot undo the cleaning of a prepared corpus; "
                    "prepare it again with that option."
                )
            options = options.with_defaults(corpora[0].metadata)
        parts = [corpus._apply_options(options) for corpus in corpora]
        if raw or not parts:
            if ray is not None:
                connect_cluster(ray)
            contents = RowContents()
            raw_source = read_source(
                raw,
                contents.store,
                text=text,
                columns=options.get_required_columns(),
                encoding=encoding,
                sheet=sheet,
                lines=lines,
                keep_chair=keep_chair,
                n_jobs=n_jobs,
            )
            input_metadata = CorpusMetadata.from_lengths(
                np.zeros(raw_source.rows.height, np.int64), raw_source.rows
            )
            metadata, row_indices, dropped = options.apply(input_metadata)
            if tagger is None and parts:
                tagger = parts[0].tagger_config
            groupings = [metadata.row_perspectives]
            if metadata.speaker_column is not None:
                groupings.append(metadata.rows[metadata.speaker_column])
            tokens, tagger_config = contents.build_tokens(
                raw_source, row_indices, tagger, language, n_jobs, ray, clean, groupings
            )
            metadata = replace(metadata, lengths=tokens.lengths)
            parts.append(
                cls(
                    metadata,
                    tokens,
                    tagger_config,
                    _sum_counts(raw_source.dropped, dropped),
                    cleaned=contents.cleaned,
                )
            )
            if foreign_rows := contents.foreign_rows:
                parts[-1] = parts[-1]._handle_foreign_rows(foreign_rows, is_new_text)
        inputs = [path for corpus in corpora for path in corpus.inputs]
        inputs += [path.absolute() for _, files in sources for path in files]
        side_tables = [transforms.get(name) for name in ("rename", "period", "join")] + [tagger]
        # `period` and `tagger` also take names, such as "year" and "none".
        paths = (Path(value) for value in side_tables if isinstance(value, PATH_TYPES))
        inputs += [path.absolute() for path in paths if path.is_file()]
        corpus = replace(_concat_corpora(parts), inputs=tuple(inputs), origin=origin.result())
        return corpus._drop_small_perspectives(min_words) if min_words else corpus

    @classmethod
    def from_tokens(
        cls,
        topic_words: Iterable[Iterable[str]],
        opinion_words: Iterable[Iterable[str]] | None = None,
        perspectives: Iterable[Any] | None = None,
        *,
        metadata: Any = None,
    ) -> Corpus:
        """Build a corpus from lists of words, which by default are modeled unchanged.

        Parameters
        ----------
        topic_words : iterable of iterable of str
            Topic words of each document.
        opinion_words : iterable of iterable of str, optional
            Opinion words of each document.
        perspectives : iterable, optional
            Perspective of each document; values are converted to strings.
        metadata : frame, optional
            One row per document, with columns such as id, speaker and date.

        Returns
        -------
        Corpus
            One document per element of `topic_words`.
        """
        require_unforked_process()
        tokens = build_tokens_from_lists(topic_words, opinion_words)
        columns = [] if metadata is None else read_frame(metadata).get_columns()
        if perspectives is not None:
            columns = [c for c in columns if c.name != "perspective"]
            columns.insert(0, build_text_series("perspective", perspectives))
        if mismatched := [column for column in columns if len(column) != len(tokens)]:
            raise InputError(
                f"There are {len(tokens):,} documents but {len(mismatched[0]):,} values of "
                f"{mismatched[0].name!r}."
            )
        rows = CorpusMetadata.from_lengths(tokens.lengths, pl.DataFrame(columns))
        if perspectives is not None:
            rows = replace(rows, perspective_columns=("perspective",))
        return cls(rows, tokens, TaggerConfig(verbatim=True))

    def __len__(self) -> int:
        return len(self.metadata)

    def __repr__(self) -> str:
        return (
            f"Corpus({len(self):,} documents, {len(self.tokens.entries):,} tokens, "
            f"{len(self.perspectives):,} perspectives, language={self.language!r})"
        )

    @property
    def documents(self) -> pl.DataFrame:
        """One row per document: id, perspective and the other input columns."""
        require_unforked_process()
        return self.metadata.documents

    @property
    def perspectives(self) -> list[str]:
        """Perspective names, sorted case-insensitively."""
        require_unforked_process()
        return self.metadata.perspectives

    @property
    def language(self) -> str | None:
        """Language code, or None if unknown."""
        return self.tagger_config.language

    @cached_property
    def row_digests(self) -> NDArray[np.uint64]:
        """A hash of each row's text that ignores letter case, spacing and punctuation."""
        words = self.tokens.lexicon["word"].fill_null("").to_list()
        offsets = self.tokens.offsets.astype(np.uintp)
        return _native.digest_texts(words, self.tokens.entries, offsets, resolve_thread_count(-1))

    def log_duplicates(self) -> None:
        """Log the number of non-empty rows whose text repeats an earlier row's."""
        digests = pl.Series(self.row_digests[self.tokens.lengths > 0])
        if count := len(digests) - digests.n_unique():
            logger.warning(
                f"{count:,} of {len(self.tokens):,} rows duplicate the text of an earlier row; "
                "each copy is counted."
            )

    def summary(self) -> pl.DataFrame:
        """Count the documents, rows, words (without punctuation) and speakers per perspective."""
        require_unforked_process()
        metadata = self.metadata
        is_punctuation = (self.tokens.lexicon["upos"] == "PUNCT").fill_null(False).to_numpy()
        punctuation_counts = [
            np.diff(
                np.searchsorted(np.flatnonzero(is_punctuation.take(batch.entries)), batch.offsets)
            )
            for batch in self.tokens.iter_batches()
        ]
        rows = pl.DataFrame(
            {
                "perspective": metadata.row_perspectives,
                "document": metadata.row_documents,
                "words": metadata.lengths - np.concatenate(punctuation_counts),
            }
        )
        totals = rows.group_by("perspective").agg(
            documents=pl.col("document").n_unique(), rows=pl.len(), words=pl.col("words").sum()
        )
        speakers = pl.DataFrame(
            [pl.Series("perspective", self.perspectives, pl.String), metadata.speaker_counts]
        )
        order = pl.col("perspective").cast(pl.Enum(self.perspectives))
        return totals.join(speakers, on="perspective", how="left").sort(order, nulls_last=True)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the corpus to one file, which `read` and every command accept as input.

        Parameters
        ----------
        path : str or path
            Output file. It may not be one of the corpus's input files.
        force : bool, default False
            Overwrite an existing file that is not a corpus.
        """
        require_unforked_process()
        validate_output_path(path, self.inputs, kind="corpus", force=force)
        parts = pack_corpus(self.metadata, self.tokens, self.tagger_config, self.dropped)
        parts["cleaned"] = self.cleaned
        write_archive(path, "corpus", parts, force=force, text_sources=self.inputs)

    @classmethod
    def _load_archive(cls, path: Path) -> Corpus:
        with read_archive(path, "corpus") as parts:
            cleaned = {str(cause): int(count) for cause, count in parts.get("cleaned", {}).items()}
            return cls(*unpack_corpus(parts), cleaned=cleaned)

    def _apply_options(self, options: CorpusOptions) -> Corpus:
        metadata, row_indices, dropped = options.apply(self.metadata)
        tokens = self.tokens.take(row_indices) if dropped else self.tokens
        return replace(
            self, metadata=metadata, tokens=tokens, dropped=_sum_counts(self.dropped, dropped)
        )

    def _handle_foreign_rows(self, languages: dict[int, str], is_new_text: bool) -> Corpus:
        """Report the rows in `languages`, and exclude them unless they are a model's new text."""
        rows = np.array(list(languages))
        names = ", ".join(name for name, _ in Counter(languages.values()).most_common(3))
        totals = Counter(self.metadata.row_perspectives)
        counts = Counter(self.metadata.row_perspectives.gather(rows).drop_nulls())
        details = "".join(
            f"; {name}: {count:,} of {totals[name]:,}" for name, count in counts.most_common()
        )
        summary = f"{len(rows):,} of {len(self.tokens):,} rows"
        if is_new_text:
            logger.warning(f"{summary} are not in the model's language ({names}{details}).")
            return self
        logger.warning(f"Excluded {summary} in another language ({names}{details}).")
        row_indices = np.delete(np.arange(len(self.tokens)), rows)
        if not len(row_indices):
            raise InputError(f"Every row is in another language than the tagger's: {names}.")
        return replace(
            self,
            metadata=self.metadata.take(row_indices),
            tokens=self.tokens.take(row_indices),
            dropped=_sum_counts(self.dropped, {"rows in another language": len(rows)}),
        )

    def _drop_small_perspectives(self, min_words: int) -> Corpus:
        if not self.metadata.perspective_columns:
            raise SettingError(
                "min_words (--min-words) drops perspectives, so it requires "
                "perspective (--perspective)."
            )
        sizes = self.summary().drop_nulls("perspective")
        small = sizes.filter(pl.col("words") < min_words)
        if small.height == sizes.height:
            raise InputError(
                f"No perspective has {min_words:,} words (min_words); "
                f"the maximum is {sizes['words'].max()!r}."
            )
        if small.is_empty():
            return self
        names = small["perspective"].to_list()
        logger.warning(f"Left out perspectives with under {min_words:,} words: {', '.join(names)}.")
        is_small = self.metadata.row_perspectives.is_in(names).fill_null(False).to_numpy()
        row_indices = np.flatnonzero(~is_small)
        dropped = _sum_counts(
            self.dropped, {"rows of perspectives with too little text": int(is_small.sum())}
        )
        return replace(
            self,
            metadata=self.metadata.take(row_indices),
            tokens=self.tokens.take(row_indices),
            dropped=dropped,
        )


def _split_inputs(source: Any) -> tuple[list[Corpus | Path], list[Any], list[ListedSource]]:
    """Split `source` into prepared corpora and raw inputs, and list the files of each."""
    prepared: list[Corpus | Path] = []
    raw: list[Any] = []
    sources: list[ListedSource] = []
    for element in source if isinstance(source, list | tuple) else [source]:
        if isinstance(element, Corpus):
            prepared.append(element)
            sources.append((element, []))
            continue
        for item in flatten_sources(element):
            files = [] if is_frame(item) else expand_inputs(item)
            sources.append((item, files))
            if files and all(map(is_archive, files)):
                prepared += files
            else:
                raw.append(item)
    return prepared, raw, sources


def _concat_corpora(parts: Sequence[Corpus]) -> Corpus:
    """Concatenate `parts`. If all ids are integers, they are replaced by row indices."""
    if len(parts) == 1:
        return parts[0]
    tokens = Tokens.concat([part.tokens for part in parts])
    ids = [part.metadata.ids for part in parts]
    rows = concat_frames([part.metadata.rows for part in parts])
    first = parts[0].metadata
    if all(part_ids.dtype.is_integer() for part_ids in ids):
        all_ids = CorpusMetadata.from_lengths(tokens.lengths).ids
    else:
        all_ids = pl.concat(part_ids.cast(pl.String) for part_ids in ids)
    return Corpus(
        replace(first, rows=rows, ids=all_ids, lengths=tokens.lengths),
        tokens,
        merge_tagger_configs([part.tagger_config for part in parts]),
        _sum_counts(*(part.dropped for part in parts)),
        cleaned=_sum_counts(*(part.cleaned for part in parts)),
    )


def _sum_counts(*counts: dict[str, int]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))
