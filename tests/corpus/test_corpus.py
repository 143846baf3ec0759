"""Reading, merging, saving and summarizing a `Corpus`."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm

SPEECHES = pl.DataFrame(
    [
        ("007", "Left", "d1", "Ann", "2020-01-01", "The hospital needs a good doctor."),
        ("008", "Right", "d1", "Bob", "2020-01-01", "The school needs a strict teacher."),
        ("009", " left ", "d1", "Cat", "2020-01-02", "The hospital needs a young nurse."),
        ("010", "Left", "d2", "Ann", "2021-02-01", "The school has a big library."),
        ("011", None, "d2", "Dan", "2021-02-01", "The doctor has a new clinic."),
        ("012", "Right", None, "Bob", "2021-03-01", ""),
        ("013", "Right", None, "Bob", "2021-03-01", "Indeed."),
    ],
    ["id", "party", "debate", "speaker", "date", "text"],
    orient="row",
)


def read_speeches(source=SPEECHES, **options):
    return cptm.Corpus.read(source, **{"perspective": "party", "language": "en"} | options)


def test_read_merges_rows_within_a_perspective_and_lists_their_ids():
    documents = read_speeches(merge_by="debate").documents
    assert documents["id"].to_list() == ["d1/Left", "d1/Right", "d2/Left", "d2", "012", "013"]
    first = documents.row(0, named=True)
    assert first["ids"] == ["007", "009"]
    assert first["speaker"] == ["Ann", "Cat"]
    assert first["date"] == ["2020-01-01", "2020-01-02"]
    model = cptm.CPT(2, max_iter=5).fit(read_speeches(merge_by="debate"))
    assert model.documents_["topic_words"].to_list() == [4, 2, 2, 2, 0, 0]


def test_fit_keeps_and_flags_documents_without_words_or_perspective(caplog):
    model = cptm.CPT(2, max_iter=5).fit(read_speeches())
    assert model.perspectives_ == ["Left", "Right"]
    assert model.documents_["id"].to_list() == SPEECHES["id"].to_list()
    assert model.documents_["empty"].arg_true().to_list() == [5, 6]
    assert model.documents_["no_perspective"].arg_true().to_list() == [4]
    assert np.allclose(model.doc_topic_.sum(axis=1), np.ones(7))
    assert "2 of 7 documents have no topic word" in caplog.text
    assert "1 of 7 documents have no perspective" in caplog.text


def test_read_combines_several_perspective_columns():
    corpus = read_speeches(perspective=["PARTY", "period"], period="year")
    assert corpus.perspectives == ["Left/2020", "Left/2021", "Right/2020", "Right/2021"]


def test_read_without_an_id_column_uses_input_row_indices():
    assert read_speeches(SPEECHES.drop("id"), where="party=Right").documents["id"].to_list() == [
        1,
        5,
        6,
    ]
    assert read_speeches(id="speaker").documents["id"].to_list() == SPEECHES["speaker"].to_list()


def test_summary_counts_words_without_punctuation():
    assert read_speeches(merge_by="debate").summary().rows() == [
        ("Left", 2, 3, 18, 2),
        ("Right", 3, 3, 7, 1),
        (None, 1, 1, 6, None),
    ]


def test_read_with_min_words_drops_and_logs_small_perspectives(caplog):
    corpus = read_speeches(min_words=10)
    assert corpus.perspectives == ["Left"]
    assert corpus.dropped == {"rows of perspectives with too little text": 3}
    assert "under 10 words: Right" in caplog.text


def test_read_of_a_prepared_corpus_restores_or_overrides_its_options(tmp_path):
    path = tmp_path / "prepared"
    read_speeches(merge_by="debate").save(path)
    assert cptm.Corpus.read(path).documents.equals(read_speeches(merge_by="debate").documents)
    options = {"perspective": "speaker", "since": "2021"}
    reshaped, direct = cptm.Corpus.read(path, merge_by="", **options), read_speeches(**options)
    assert reshaped.documents.equals(direct.documents)
    assert reshaped.tokens.to_frame().equals(direct.tokens.to_frame())


def test_read_concatenates_prepared_and_raw_inputs(tmp_path):
    read_speeches(SPEECHES[:3]).save(tmp_path / "first")
    mixed = cptm.Corpus.read([tmp_path / "first", SPEECHES[3:]])
    assert mixed.documents.equals(read_speeches().documents)
    assert mixed.tokens.to_frame().equals(read_speeches().tokens.to_frame())
    with pytest.raises(cptm.InputError, match="one language"):
        cptm.Corpus.read(tmp_path / "first", language="nl")


def test_from_tokens_keeps_words_verbatim():
    corpus = cptm.Corpus.from_tokens([["A", "a", "1"], [], ["a"]], [["x"], ["y"], []], [1, 2, 1])
    model = cptm.CPT(2, max_iter=3).fit(corpus)
    assert model.vocabulary_ == ["a", "1", "A"]
    assert model.opinion_vocabulary_ == ["x", "y"]
    assert model.perspectives_ == ["1", "2"]
    assert model.opinion_word(2).shape == (2, 2)


@pytest.mark.parametrize(
    ("build_corpus", "message"),
    [
        (
            lambda: read_speeches(perspective="fraction"),
            "no column 'fraction'; its columns are 'id', 'party'",
        ),
        (lambda: read_speeches(text="speech"), "no column 'speech'"),
        (
            lambda: read_speeches(SPEECHES.with_columns(party=pl.lit(" "))),
            "No row has a value for 'party'",
        ),
        (lambda: read_speeches(min_words=1000), "No perspective has 1,000 words"),
        (lambda: cptm.Corpus.from_tokens(["a b c"]), "a list of words for each document"),
        (lambda: cptm.Corpus.from_tokens([["a"]], [[], []]), "1 lists of topic words but 2"),
        (lambda: cptm.Corpus.from_tokens([["a"]], [["b"]], "AB"), "1 documents but 2"),
    ],
)
def test_corpus_constructors_reject_invalid_input(build_corpus, message):
    with pytest.raises(cptm.InputError, match=message):
        build_corpus()


def test_read_accepts_reserved_and_pattern_like_column_names():
    frame = SPEECHES.hstack(
        [SPEECHES["date"].rename(name) for name in ("*", "^a.*$", "empty", "ids")]
    )
    columns = (
        cptm.CPT(2, max_iter=1).fit(read_speeches(frame, merge_by="debate")).documents_.columns
    )
    assert columns[-4:] == ["_*", "_^a.*$", "input_empty", "input_ids"]
    with pytest.raises(cptm.SettingError, match="Expected a column name"):
        read_speeches(merge_by=["debate", "date"])
