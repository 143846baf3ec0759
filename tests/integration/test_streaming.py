"""Batched input: the corpus is independent of the batch size, and memory use is bounded."""

import errno
import json
import os
import tempfile
import threading
import tracemalloc
import weakref
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as arrow
import pytest

import cptm_rs as cptm
from cptm_rs.features import boilerplate, count_matrices, occurrences
from cptm_rs.features.learning import learn_encoder
from cptm_rs.models.settings import build_settings
from cptm_rs.readers import read_table, store
from cptm_rs.readers.formats import xml
from cptm_rs.storage import spill_buffer
from cptm_rs.storage.archive import read_archive, write_archive
from cptm_rs.text import taggers, tokens
from cptm_rs.text.cleaning import text_buffer
from tests.support import writers

TAGGER_FILE = Path(cptm.__file__).parent / "languages" / "en" / "weights.tagger"


@pytest.fixture
def set_batch_size(monkeypatch):
    def set_size(size=40):
        for module, name in [
            (store, "BATCH_BYTES"),
            (text_buffer, "BATCH_BYTES"),
            (xml, "_BATCH_BYTES_PER_THREAD"),
            (spill_buffer, "_MAX_MEMORY_BYTES"),
            (taggers, "_BATCH_BYTES_PER_THREAD"),
            (tokens, "_BATCH_TOKENS"),
            (occurrences, "_BATCH_TERMS"),
            (count_matrices, "_BATCH_ENTRIES"),
            (tokens, "_MAX_PENDING_ENTRIES"),
        ]:
            monkeypatch.setattr(module, name, size)

    return set_size


@pytest.fixture(scope="module")
def speeches(sample_csv):
    return pl.read_csv(sample_csv).gather_every(4)


def serialize_corpus(corpus):
    with tempfile.TemporaryDirectory() as directory:
        corpus.save(f"{directory}/corpus")
        return Path(directory, "corpus").read_bytes()


@pytest.mark.parametrize("name", writers.ALL)
def test_read_is_independent_of_batch_size_for_every_format(name, tmp_path, set_batch_size):
    words = [(f"café{'s' * n}", f"café{n % 3 * 'e'}", "NOUN") for n in range(12)]
    speeches = [
        writers.Speech(f"u{n}", "AB"[n % 2], [words[n : n + 3], words[:2]]) for n in range(9)
    ]
    target = writers.ALL[name](tmp_path, speeches)
    expected = cptm.Corpus.read(target, where="party=B", tagger="none")
    set_batch_size(7)
    assert serialize_corpus(
        cptm.Corpus.read(target, where="party=B", tagger="none")
    ) == serialize_corpus(expected)
    assert len(expected) == 4


def test_read_gives_same_corpus_for_every_frame_type(speeches, set_batch_size):
    options = {"perspective": "party", "merge_by": "speaker", "where": "party!=Market"}
    expected = serialize_corpus(cptm.Corpus.read(speeches, **options))
    table = speeches.to_arrow()
    set_batch_size(3000)
    for source in (
        speeches.lazy(),
        speeches.iter_slices(7),
        iter([speeches[:0], speeches[:50].lazy(), speeches[:0], speeches[50:]]),
        (pd.DataFrame(part.to_dict(as_series=False)) for part in speeches.iter_slices(50)),
        table,
        table.to_batches(50),
        arrow.RecordBatchReader.from_batches(table.schema, table.to_batches(11)),
    ):
        assert serialize_corpus(cptm.Corpus.read(source, **options)) == expected


def test_read_treats_iterator_as_one_table_and_releases_batches(speeches):
    references = []

    def iter_batches():
        for part in speeches.select("text").iter_slices(10):
            assert sum(reference() is not None for reference in references) <= 2
            references.append(weakref.ref(part))
            yield part

    assert cptm.Corpus.read(iter_batches()).documents["row"].to_list() == list(map(str, range(120)))


def test_read_rejects_invalid_batch(speeches, sample_csv):
    with pytest.raises(cptm.InputError, match="no column 'text'"):
        cptm.Corpus.read(iter([speeches, speeches.drop("text")]))
    with pytest.raises(cptm.InputError, match="Batch 2 is a str"):
        cptm.Corpus.read(iter([speeches, "words"]))
    assert len(cptm.Corpus.read(sample_csv.parent.glob("speeches.csv"))) == 480


def test_read_detects_language_from_all_selected_rows(speeches):
    dutch = pl.DataFrame({"party": "NL", "text": ["Wij willen dat de huren omlaag gaan."] * 999})
    with pytest.raises(cptm.InputError, match="mixes languages"):
        cptm.Corpus.read(iter([dutch, speeches]))
    assert cptm.Corpus.read(iter([dutch, speeches]), where="party!=NL").language == "en"


CSV, RECORDS = "id,text\n" + '1,"two\nlines"\n' * 20, '{"id": 1, "text": "a"}\n\n' * 20


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", f"{CSV}2,b,c\n", "line 42: the header has 2 cells but this row has 3"),
        ("a.csv", f'{CSV}2,b,c\n3,"d\n', "line 43: a quoted cell is not closed"),
        ("a.csv", f"{CSV}2,\udce9\n", "line 42: this is not valid utf-8"),
        ("a.jsonl", f'{RECORDS}{{"id": 2,\n{RECORDS}', "line 41: this is not valid JSON"),
        ("a.jsonl", f"{RECORDS}7\n", "line 41: record 21 is not an object"),
        ("a.json", '[\n{"text": "a"},\n\n\n\n\n\n{"text" 1}]', "line 8: this is not valid JSON"),
    ],
)
@pytest.mark.parametrize("size", [3, 50, 10**6])
def test_read_error_names_line_at_any_batch_size(
    name, content, message, size, tmp_path, set_batch_size
):
    (tmp_path / name).write_bytes(content.encode(errors="surrogateescape"))
    set_batch_size(size)
    with pytest.raises(cptm.InputError, match=message):
        cptm.Corpus.read(tmp_path / name, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "last"),
    [
        (f'{CSV}2,"padded"  \n', {"id": "2", "text": "padded"}),
        ("id\ttext\n" + '1\t"a"\n' * 60 + '2\t"b" c\n', {"id": "2", "text": '"b" c'}),
        ("id,,text,\n" + "1,,a,\n" * 60 + "2,x,b,\n", {"id": "2", "column_2": "x", "text": "b"}),
        (f'{RECORDS}{{"Text": "b",\n"new": 3}}', {"id": None, "text": "b", "new": "3"}),
    ],
)
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_read_table_applies_last_row_evidence_to_all_batches(
    content, last, codec, tmp_path, set_batch_size
):
    (tmp_path / "a").write_bytes(content.replace("\n", "\r\n").encode(codec))
    expected = read_table(tmp_path / "a", ["text"])
    set_batch_size(3)
    assert read_table(tmp_path / "a", ["text"]).equals(expected)
    assert expected.row(-1, named=True) == last


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_read_table_detects_encoding_after_megabyte_of_ascii(codec, tmp_path):
    (tmp_path / "a.csv").write_text(f"id,text\n1,{'word ' * 250_000}\n2,één\n", codec)
    assert read_table(tmp_path / "a.csv")["text"][-1] == "één"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_read_accepts_named_pipe(speeches, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[speeches.write_csv()], daemon=True).start()
    assert serialize_corpus(cptm.Corpus.read(pipe)) == serialize_corpus(cptm.Corpus.read(speeches))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_read_peak_memory_is_below_file_size(name, sample_csv, tmp_path, set_batch_size):
    text = "the people need schools " * 400
    line = f"{text}\n" if name == "a.csv" else f"{json.dumps({'text': text})}\n"
    (tmp_path / name).write_text("text\n" * (name == "a.csv") + line * 2000)
    read_table(sample_csv)  # Exclude import-time allocations from the peak.
    set_batch_size(200_000)
    tracemalloc.start()
    corpus = cptm.Corpus.read(tmp_path / name, tagger="none", n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(corpus.tokens.entries) == 1600 * 2000
    assert peak < (tmp_path / name).stat().st_size / 4


def test_read_reports_full_temporary_directory(sample_csv, set_batch_size, monkeypatch):
    def raise_disk_full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    set_batch_size(1000)
    monkeypatch.setattr(tempfile, "TemporaryFile", raise_disk_full)
    with pytest.raises(cptm.OutputError, match=r"No space left.*set TMPDIR"):
        cptm.Corpus.read(sample_csv)


@pytest.mark.parametrize("chunks", [None, "adjectives-nouns"])
def test_encoder_is_independent_of_batch_size(chunks, speeches, set_batch_size):
    corpus = cptm.Corpus.read(speeches, perspective="party", merge_by="speaker")
    settings = build_settings(cptm.CPT(chunks=chunks, min_count=1))
    rules = settings.build_word_rules(corpus.tagger_config)

    def encode_corpus():
        encoder, *matrices = learn_encoder(corpus, rules)
        occurrence_groups = encoder.find_occurrences(corpus.tokens)
        return (
            [matrix.toarray().tolist() for matrix in matrices],
            [
                (group.positions.tolist(), group.spellings[group.terms].to_list())
                for group in occurrence_groups
            ],
            (encoder.names, encoder.forms.rows(), corpus.summary().rows()),
            corpus.tokens.take(np.array([70, 3, 4, 119])).to_frame().rows(),
        )

    expected = encode_corpus()
    set_batch_size(100)
    assert encode_corpus() == expected


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("entries", lambda entries: entries + 1),
        ("entries", lambda entries: entries.astype(np.int64)),
        ("entries", lambda entries: entries[:-9]),
        ("offsets", lambda offsets: np.where(offsets == offsets[5], 10**12, offsets)),
        ("sentence_starts", lambda starts: starts * 0),
        ("sentence_starts", lambda starts: starts[:-1]),
        ("lexicon", lambda lexicon: lexicon.drop("upos")),
        ("rows", lambda rows: rows[1:]),
        ("merge_by", lambda _: "absent"),
    ],
)
def test_read_rejects_inconsistent_archive_parts(part, change, sample_corpus, tmp_path):
    sample_corpus.save(tmp_path / "a")
    with read_archive(tmp_path / "a", "corpus") as parts:
        write_archive(tmp_path / "b", "corpus", parts | {part: change(parts[part])})
    with pytest.raises(cptm.FileFormatError, match="is damaged"):
        cptm.Corpus.read(tmp_path / "b")


@pytest.mark.parametrize("tagger", [None, "none", TAGGER_FILE], ids=["built-in", "none", "file"])
def test_read_on_cluster_matches_local_result(tagger, sample_csv, ray_address, set_batch_size):
    expected = serialize_corpus(cptm.Corpus.read(sample_csv, tagger=tagger))
    set_batch_size(2000)
    with patch.object(taggers._native, "TaggerSession", side_effect=AssertionError("tagged here")):
        assert (
            serialize_corpus(cptm.Corpus.read(sample_csv, tagger=tagger, ray=ray_address))
            == expected
        )


def test_read_on_cluster_recovers_from_worker_failure(
    sample_csv, ray_cluster, set_batch_size, monkeypatch
):
    expected = serialize_corpus(cptm.Corpus.read(sample_csv))
    batch_by_size, killed = taggers.batch_by_size, []

    def iter_shards_and_kill_worker(*arguments):
        for shard_index, shard in enumerate(batch_by_size(*arguments)):
            if shard_index == 8:
                ray_cluster.kill_worker()
                killed.append(shard_index)
            yield shard

    set_batch_size(500)
    monkeypatch.setattr(taggers, "batch_by_size", iter_shards_and_kill_worker)
    actual = serialize_corpus(cptm.Corpus.read(sample_csv, ray=ray_cluster.address))
    assert killed
    ray_cluster.add_worker()
    assert actual == expected


def test_encoder_peak_memory_is_below_token_count(tmp_path, set_batch_size, monkeypatch):
    words = np.random.default_rng(0).integers(2000, size=(4000, 500))
    cptm.Corpus.from_tokens(np.char.add("w", words.astype(str)).tolist()).save(tmp_path / "a")
    set_batch_size(10_000)
    monkeypatch.setattr(boilerplate, "_SAMPLE_TOKENS", 10_000)
    corpus = cptm.Corpus.read(tmp_path / "a")
    # The first use of LDA imports scikit-learn, which must not count toward the peak.
    rules = build_settings(cptm.LDA()).build_word_rules(corpus.tagger_config)
    tracemalloc.start()
    encoder, counts, _ = learn_encoder(corpus, rules)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = np.bincount(words.ravel())[encoder.topic_vocabulary.str.slice(1).cast(int)]
    assert counts.sum(axis=0).tolist() == expected.tolist()
    assert counts.sum() > 0.99 * words.size
    assert peak < words.size
