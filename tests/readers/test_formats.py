"""Round-trip tests of every input format, alone and combined."""

import gzip
import tempfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cptm_rs.errors import InputError
from cptm_rs.readers import expand_inputs
from tests.support import writers
from tests.support.read_back import read_source
from tests.support.writers import Speech

WORDS = st.text("abZ07é€ő政\"',;|<>&#\\=-", min_size=1, max_size=6)
TOKENS = st.tuples(WORDS, WORDS, st.sampled_from(sorted(writers.CGN_TAGS)))
SENTENCES = st.lists(st.lists(TOKENS, min_size=1, max_size=4), min_size=1, max_size=3)
CORPORA = st.lists(st.tuples(st.sampled_from(["NA", "007", "Féin"]), SENTENCES), min_size=1).map(
    lambda drawn: [Speech(f"u{n}", *speech) for n, speech in enumerate(drawn)]
)
TWO_SPEECHES = [
    Speech("u1", "Left", [[("Fair", "fair", "ADJ"), ("taxes", "tax", "NOUN")]]),
    Speech("u2", "Right", [[("Cafés", "café", "NOUN"), ("closed", "close", "VERB")]]),
]
deterministic_settings = settings(max_examples=20, derandomize=True, deadline=None, database=None)


def write_and_read(name, speeches):
    with tempfile.TemporaryDirectory() as directory:
        return read_source(writers.ALL[name](Path(directory), speeches), columns=["party"])


def get_sentences(source, doc):
    sentences = source.tagged.filter(doc=doc).partition_by("sentence", maintain_order=True)
    return [sentence.select("word", "lemma", "upos").rows() for sentence in sentences]


@pytest.mark.parametrize("name", writers.RAW)
@deterministic_settings
@given(speeches=CORPORA)
def test_read_source_round_trips_raw_text(name, speeches):
    source = write_and_read(name, speeches)
    assert source.tagged is None
    actual = zip(source.rows["party"], source.texts, strict=True)
    assert sorted(actual) == sorted((speech.party, speech.text) for speech in speeches)


@pytest.mark.parametrize("name", writers.TAGGED)
@deterministic_settings
@given(speeches=CORPORA)
def test_read_source_round_trips_tags_lemmas_and_sentences(name, speeches):
    source = write_and_read(name, speeches)
    assert source.texts is None
    rows = enumerate(source.rows.select("id", "party").rows())
    actual = {id: (party, get_sentences(source, doc)) for doc, (id, party) in rows}
    assert actual == {speech.id: (speech.party, speech.sentences) for speech in speeches}


@deterministic_settings
@given(st.lists(st.text("bcdé", min_size=2, max_size=5), min_size=1), st.randoms())
def test_read_source_parses_cptm_lines_as_tagged_lemmas(lemmas, random):
    tokens = [(lemma, lemma, random.choice(["NOUN", "ADJ", "ADV", "VERB"])) for lemma in lemmas]
    source = write_and_read("NLeSC/cptm", [Speech("u1", "VVD", [tokens])])
    assert sorted(source.tagged.select("word", "lemma", "upos").rows()) == sorted(tokens)
    assert source.rows.select("perspective", "debate_id").rows() == [("VVD", "u1")]


@pytest.mark.parametrize("name", writers.ALL)
def test_read_source_gives_same_result_for_gzip(name, tmp_path):
    target = writers.ALL[name](tmp_path, TWO_SPEECHES)
    plain = read_source(target)
    for path in [p for p in tmp_path.rglob("*") if p.is_file() and target.suffix != ".gz"]:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    compressed = read_source(target if target.exists() else f"{target}.gz")
    assert compressed.rows.equals(plain.rows)
    assert (
        compressed.tagged.equals(plain.tagged)
        if plain.texts is None
        else compressed.texts.equals(plain.texts)
    )


@pytest.mark.parametrize("name", writers.ALL)
@deterministic_settings
@given(
    relative_offset=st.floats(0, 1),
    replacement=st.binary(max_size=3),
    should_truncate=st.booleans(),
)
def test_read_source_on_corrupt_file_returns_rows_or_names_file(
    name, relative_offset, replacement, should_truncate
):
    with tempfile.TemporaryDirectory() as directory:
        target = writers.ALL[name](Path(directory), TWO_SPEECHES)
        path = expand_inputs(target)[0]
        data = path.read_bytes()
        offset = int(relative_offset * len(data))
        path.write_bytes(
            data[:offset]
            + replacement
            + (b"" if should_truncate else data[offset + len(replacement) :])
        )
        try:
            outcome = read_source(target).rows.height
        except InputError as error:
            outcome = str(error)
    assert path.name.split(".")[0] in outcome if isinstance(outcome, str) else 0 < outcome <= 4


@pytest.mark.parametrize("name", ["CSV", "JSON", "Text directories", "ParlaMint TEI"])
def test_read_source_reads_50_megabyte_document(name, tmp_path):
    words = "économie " * 5_000_000 + "end"
    source = read_source(writers.ALL[name](tmp_path, [Speech("u", "A", [[(words, "", "")]])]))
    assert source.texts.str.len_bytes().to_list() == [50_000_003]


def test_read_source_combines_tagged_and_raw_inputs(tmp_path):
    frame = pl.DataFrame({"Party": ["X"], "text": [None]})
    source = read_source([frame, writers.write_conllu(tmp_path, TWO_SPEECHES)])
    assert source.rows["Party"].to_list() == ["X", "Left", "Right"]
    assert source.texts.to_list() == ["", None, None]
    assert source.tagged["doc"].to_list() == [1, 1, 2, 2]


def test_read_source_deduplicates_sitting_across_formats(tmp_path):
    for write in (
        writers.write_parlamint_tei,
        writers.write_parlamint_text,
        writers.write_parlamint_conllu,
    ):
        write(tmp_path, TWO_SPEECHES)
    source = read_source(tmp_path)
    assert source.texts is None
    assert source.tagged["lemma"].to_list() == ["fair", "tax", "café", "close"]
    assert source.dropped == {"speeches that are also there in another form": 4}


def test_expand_inputs_includes_sidecar_files(tmp_path):
    inputs = [
        writers.write_parlamint_tei(tmp_path, TWO_SPEECHES),
        writers.write_parlamint_text(tmp_path, TWO_SPEECHES),
    ]
    sidecar_names = {path.name for path in expand_inputs(inputs)[2:]}
    assert sidecar_names == {"ParlaMint-XX-listPerson.xml", f"{writers.SITTING}-meta.tsv"}
    assert expand_inputs(pl.DataFrame()) == []


def test_read_source_handles_conllu_ranges_empty_nodes_and_missing_tags(tmp_path):
    path = tmp_path / "a.conllu"
    rest = "\t_" * 5
    lines = ["1-2\tdel\t_\t_\t_", "1\tde\tde\t_\tIN", "2\tel\t_\t_\tDT", "2.1\tx\tx\t_\tNN"]
    path.write_text("".join(f"{line}{rest}\n" for line in lines))
    tagged = read_source(path).tagged
    assert tagged.select("lemma", "upos").rows() == [("de", "ADP"), ("el", "DET")]
    path.write_text("1\tYes" + "\t_" * 7 + "\tSpaceAfter=No\n2\t!" + "\t_" * 8)
    assert read_source(path).texts.to_list() == ["Yes!"]
    path.write_text(f"# text = a\n{lines[1]}{rest}\n2 el\n")
    with pytest.raises(InputError, match=r"a\.conllu, line 3"):
        read_source(path)


def test_read_source_rejects_speech_without_metadata(tmp_path):
    path = writers.write_parlamint_text(tmp_path, TWO_SPEECHES)
    path.write_text("u3\tHello\n")
    with pytest.raises(InputError, match="no row for the speech 'u3'"):
        read_source(path)
    (tmp_path / f"{writers.SITTING}-meta.tsv").unlink()
    with pytest.raises(InputError, match=r"needs .*-meta\.tsv"):
        read_source(path)
