"""CoNLL-U, as specified by Universal Dependencies."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from cptm_rs.errors import InputError
from cptm_rs.readers.files import (
    InputFile,
    escape_file_name,
    get_stem,
    iter_with_progress,
    read_text,
)
from cptm_rs.readers.formats.text_files import get_path_metadata
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import Source, build_speech_rows, get_common_language
from cptm_rs.readers.store import ContentStore
from cptm_rs.readers.tagsets import convert_to_upos, validate_tags
from cptm_rs.storage.output import PathLike

_LINE = pl.col("line")
_SENTENCE_COMMENT_PATTERN = r"^(text|sent_id|newpar|senti_|global\.|translit)"


def read_conllu(path: PathLike, encoding: str | None = None) -> pl.DataFrame:
    """Return one row per word: doc, sentence (both from 0 in the file), word, lemma, upos.

    Multiword ranges and empty nodes are skipped. A missing lemma or tag stays `_`.
    """
    words, _ = _parse_conllu(Path(path), encoding)
    return words.select("doc", "sentence", "word", "lemma", "upos")


def read_treebanks(
    files: Sequence[InputFile], store: ContentStore, options: ReadOptions
) -> Iterator[Source]:
    """Yield a `Source` per CoNLL-U file, with the columns derived from its path."""
    for file, metadata in zip(iter_with_progress(files), get_path_metadata(files), strict=True):
        yield read_conllu_documents(file.path, options.encoding, store, metadata)


def read_conllu_documents(
    path: Path,
    encoding: str | None,
    store: ContentStore,
    path_metadata: Mapping[str, str | None] | None = None,
) -> Source:
    """Read one document per `# newdoc` comment, or one for the whole file.

    A comment such as `# party = VVD` becomes a column if it has one value in the document.
    `path_metadata` provides the columns' default values.
    """
    words, comments = _parse_conllu(path, encoding)
    document_count = max(frame["doc"][-1] + 1 if frame.height else 0 for frame in (words, comments))
    defaults = path_metadata or {"id": escape_file_name(get_stem(path))}
    records = [{**defaults, "id": f"{defaults['id']}.{doc + 1}"} for doc in range(document_count)]
    if document_count == 1:
        records = [dict(defaults)]
    document_comments = (
        comments.filter(
            pl.col("value") != "", ~pl.col("key").str.contains(_SENTENCE_COMMENT_PATTERN)
        )
        .with_columns(pl.col("key").str.to_lowercase().str.replace(r"^newdoc[ _]", ""))
        .unique(maintain_order=True)
        .unique(["doc", "key"], keep="none", maintain_order=True)
    )
    for doc, key, value in document_comments.iter_rows():
        records[doc] |= {key: value, "perspective": value} if key == "party" else {key: value}
    rows = build_speech_rows(records)
    tag_column = next((name for name in ("upos", "xpos") if (words[name] != "_").any()), None)
    if words.is_empty():  # An empty file must not make a tagged corpus need a tagger.
        tag_column = "upos"
    if tag_column is None:
        return Source.from_texts(
            rows,
            store.add_texts(_detokenize(words, document_count)),
            language=get_common_language(rows),
        )
    validate_tags(words[tag_column], path)
    tagged = convert_to_upos(words.select("doc", "sentence", "word", "lemma", upos=tag_column))
    return Source.from_tokens(
        rows, store.add_tokens(tagged, document_count), language=get_common_language(rows)
    )


def _detokenize(words: pl.DataFrame, document_count: int) -> pl.Series:
    """Join each document's words into raw text, so that an untagged file can be tagged."""
    spaced = pl.when("joined").then("word").otherwise(pl.col("word") + " ")
    texts = words.group_by("doc").agg(text=spaced.str.join("").str.strip_chars())
    return (
        pl.repeat("", document_count, eager=True)
        .scatter(texts["doc"], texts["text"])
        .rename("text")
    )


def _parse_conllu(path: Path, encoding: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return a frame of words, and a frame of comments with the columns doc, key, value."""
    text = pl.Series("line", [read_text(path, encoding)])
    lines = (
        text.str.split("\n")
        .explode()
        .str.strip_chars(" \t\ufeff\x1a")
        .to_frame()
        .with_row_index("number", 1)
        .filter(_LINE != "")
        .with_columns(
            comment=_LINE.str.starts_with("#"), new=_LINE.str.contains(r"^#\s*newdoc(\b|_id\b)")
        )
    )
    # Words above the first `# newdoc` are a document too; comments there are not.
    starts_document = pl.col("new") | (
        ~pl.col("comment") & ((pl.col("new") | ~pl.col("comment")).cum_sum() == 1)
    )
    lines = lines.with_columns(doc=starts_document.cum_sum().clip(lower_bound=1) - 1)
    fields = pl.col("fields").list
    tokens = lines.filter(~pl.col("comment")).with_columns(fields=_LINE.str.split("\t"))
    invalid_lines = tokens.filter(
        (fields.len() != 10) | ~_LINE.str.contains(r"^[0-9]+([-.][0-9]+)?\t")
    )
    if invalid_lines.height:
        raise InputError(
            f"{path}, line {invalid_lines['number'][0]}: a CoNLL-U word has 10 tab-separated "
            "fields, the first a number, but this line has "
            f"{len(invalid_lines['fields'][0])} "
            f"and starts with {invalid_lines['fields'][0][0][:20]!r}."
        )
    position = fields.get(0).cast(pl.UInt32, strict=False)
    # Word IDs restart in each sentence, so missing or repeated blank lines do not matter.
    starts_sentence = (position <= position.shift()) | (pl.col("doc") != pl.col("doc").shift())
    words = tokens.filter(position.is_not_null()).select(
        "doc",
        sentence=starts_sentence.fill_null(False).cum_sum(),
        word=fields.get(1),
        lemma=fields.get(2),
        upos=fields.get(3),
        xpos=fields.get(4),
        joined=fields.get(9).str.contains("SpaceAfter=No", literal=True),
    )
    pair = _LINE.str.extract_groups(r"^#\s*(?:meta::)?(?<key>[^=]*?)\s*(?:=\s*(?<value>.*))?$")
    return words, lines.filter("comment").select("doc", pair.struct.unnest())
