"""The filters keep a corpus's subject, and account for every word that they drop."""

import subprocess
import sys
from collections import Counter
from itertools import product
from string import ascii_lowercase

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from tests.support.paths import STORED_DIRECTORY

FILLERS = ["zz" + "".join(letters) for letters in product(ascii_lowercase, repeat=2)]
ENGLISH = "The large hospital needs a good doctor, and we will protect the small school."
DUTCH = "Het grote ziekenhuis heeft een goede dokter nodig en wij willen de school beschermen."


def fit_model(texts, columns=None, speaker=None, **settings):
    frame = pl.DataFrame({"text": texts, "party": ["Left"] * len(texts)} | (columns or {}))
    corpus = cptm.Corpus.read(frame, perspective="party", language="en", speaker=speaker)
    return cptm.CPT(2, max_iter=1, **settings).fit(corpus)


def get_dropped(model):
    return {word: (count, reason) for word, _, count, reason in model.dropped_words().iter_rows()}


def make_even_corpus(words, language):
    """Return untagged rows in which each of `words` has the same Poisson distribution."""
    random = np.random.default_rng(0)
    texts = [
        " ".join([*np.repeat(words, random.poisson(0.7, len(words))), *random.choice(FILLERS, 30)])
        for _ in range(300)
    ]
    return cptm.Corpus.read(pl.DataFrame({"text": texts}), tagger="none", language=language)


@pytest.mark.parametrize(
    ("language", "procedure", "subject"),
    [
        ("en", "minister", "pension"),
        ("fr", "ministre", "enfant"),
        ("sv", "riksdag", "skolan"),
        (None, "voorzitter", "pensioen"),
        ("pl", "nie", "rodzina"),
    ],
)
def test_boilerplate_filter_keeps_an_evenly_spread_subject(language, procedure, subject):
    model = cptm.LDA(2, max_iter=1).fit(make_even_corpus([procedure, subject], language))
    assert subject in model.vocabulary_
    assert get_dropped(model)[procedure][1] == "boilerplate"


def test_boilerplate_filter_keeps_the_subject_of_the_marriage_debate(data):
    path = data / "fr_assemblee_marriage" / "speeches.parquet"
    words = set(cptm.LDA(2, max_iter=1).fit(cptm.Corpus.read(path, tagger="none")).vocabulary_)
    assert words >= {"enfant", "couple", "famille", "mariage", "homosexuels"}
    assert not words & {"monsieur", "de", "vous"}


def test_name_filter_keeps_a_country_that_is_also_a_surname():
    texts = ["We trade with Jordan and with rich Egypt."] * 5 + [
        "I thank Mr Jordan and Mr Tebworth."
    ]
    model = fit_model(texts, {"speaker": ["Ann Tebworth"] * 5 + ["Kim Jordan"]})
    totals = dict(zip(model.vocabulary_, model.fitted_.word_topics.sum(axis=1), strict=True))
    assert totals["Jordan"] == totals["Egypt"] == 5
    names = {"Jordan": (1, "name"), "Tebworth": (1, "name")}
    assert get_dropped(model) == names | {"Mr": (2, "form of address")}


@pytest.mark.parametrize("column", ["id", "unit"])
def test_name_filter_ignores_ids_given_as_speakers(column):
    texts = ["The North Korea policy is bad."] * 2
    model = fit_model(texts, {column: ["north-korea_1", "korea_2"]}, speaker=column)
    assert "Korea" in model.vocabulary_


def test_name_filter_uses_file_names_in_a_flat_directory(tmp_path):
    for party in ("QRX", "ZED"):
        (tmp_path / f"{party}.txt").write_text(f"The {party} wants a good school. {ENGLISH}")
    model = cptm.CPT(2, max_iter=1).fit(cptm.Corpus.read(tmp_path, perspective="id"))
    assert get_dropped(model) == {"QRX": (1, "name"), "ZED": (1, "name")}


@pytest.mark.parametrize("chunks", [None, "nouns"])
def test_query_for_a_dropped_word_does_not_match_a_name(chunks):
    texts = ["They lost their jobs."] * 9 + [
        "The old farmer met Jobs at the market.",
        "It is good.",
    ]
    model = fit_model(texts, drop_frequent=0, stop_words=["job"], chunks=chunks)
    assert "Jobs" in model.vocabulary_
    with pytest.raises(cptm.InputError, match="'jobs' was dropped as a stop word"):
        model.opinions(query="jobs")


@pytest.mark.parametrize(
    "content",
    [
        "hospital | a school\n | only a comment\ndoctor|another",
        "hospital doctor\n",
        "# school\nhospital\ndoctors # a school\ndoctor",
        '["hospital", "doctor"]',
        "'hospital', 'doctor'",
    ],
)
def test_stop_words_file_is_read_in_common_layouts(tmp_path, content):
    (path := tmp_path / "stop.txt").write_text(content)
    assert fit_model([ENGLISH], stop_words=path).vocabulary_ == ["school"]


def test_stop_words_that_match_nothing_are_rejected():
    with pytest.raises(cptm.InputError, match=r"stop_words.*'ziekenhuis'"):
        fit_model([ENGLISH], stop_words=["ziekenhuis"])


@pytest.mark.parametrize(
    "settings",
    [
        {"min_count": 3},
        {"drop_frequent": 2, "opinion_tags": "ADJ,VERB"},
        {"stop_words": ["child", "school"]},
        {"select": 1},
    ],
)
@pytest.mark.parametrize("keep_words", ["children schools", "Child, school", ["child", "schools"]])
def test_keep_words_survive_each_filter(settings, keep_words):
    texts = ["A good child likes a big school."] * 2 + ["The red farm is good.", "A good farm."]
    texts += ["The good farm has a barn, which is old and leaks."]
    model = fit_model(texts, keep_words=keep_words, **settings)
    assert {"child", "school"} <= set(model.vocabulary_)
    assert not {"child", "school"} <= set(fit_model(texts, **settings).vocabulary_)


def test_keep_words_survive_the_name_filter_in_new_text_too(tmp_path, caplog):
    (path := tmp_path / "keep.txt").write_text("Tebworth\nzeppelin\n")
    model = fit_model(["Mr Tebworth is good."], {"speaker": ["Ann Tebworth"]}, keep_words=str(path))
    assert "topic or opinion words: zeppelin." in caplog.text
    model.save(tmp_path / "model.cptm")
    loaded = cptm.load(tmp_path / "model.cptm")
    assert loaded.keep_words == ["tebworth", "zeppelin"]
    assert loaded.infer(["We met Tebworth."])["known_words"].to_list() == [1]


def test_keep_words_rejects_a_missing_file():
    with pytest.raises(cptm.InputError, match=r"no file keep\.txt"):
        fit_model([ENGLISH], keep_words="keep.txt")


@pytest.mark.parametrize("seed", range(5))
def test_dropped_words_and_vocabulary_account_for_every_token(seed):
    random = np.random.default_rng(seed)
    documents = [[f"w{index}" for index in random.zipf(1.5, 30) % 80] for _ in range(20)]
    settings = {"min_count": 2, "drop_frequent": 1, "drop_widespread": 2, "select": 0.5}
    model = cptm.LDA(2, max_iter=1, stop_words=["w4"], **settings)
    dropped = model.fit(cptm.Corpus.from_tokens(documents)).dropped_words()
    expected = Counter(word for document in documents for word in document)
    assert dict(dropped.select("word", "count").iter_rows()) == {
        word: count for word, count in expected.items() if word not in model.vocabulary_
    }
    assert set(dropped["reason"]) == {"stop word", "frequent", "widespread", "rare", "not selected"}


def test_dropped_command_prints_the_stored_table(tmp_path):
    pl.DataFrame({"text": [ENGLISH, "The school is good."]}).write_csv(tmp_path / "in.csv")
    for arguments in (
        "fit in.csv -k 2 --min-count 2 --keep-words doctors -o m.cptm",
        "dropped m.cptm --format csv",
    ):
        command = [sys.executable, "-m", "cptm_rs", *arguments.split()]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == ["word,class,count,reason", "hospital,topic,1,rare"]


def test_dropped_words_of_a_version_1_model_have_no_counts():
    paths = sorted(STORED_DIRECTORY.glob("0.[12].0/model"))
    models = [model for model in map(cptm.load, paths) if model.fitted_.encoder]
    dropped = pl.concat(model.dropped_words() for model in models)
    assert dropped.height == dropped["count"].null_count() > 0


def test_read_excludes_and_reports_rows_in_another_language(caplog):
    rows = pl.DataFrame(
        {
            "text": [ENGLISH] * 200 + ["Hear, hear!", "Angela Merkel 2019", ""] + [DUTCH] * 3,
            "party": ["Left"] * 203 + ["Oranje"] * 3,
        }
    )
    corpus = cptm.Corpus.read(rows, perspective="party")
    assert (len(corpus), corpus.perspectives) == (203, ["Left"])
    assert corpus.dropped == {"rows in another language": 3}
    assert "Dutch; Oranje: 3 of 3" in caplog.text
    assert cptm.LDA(2, max_iter=1).fit(corpus).infer(rows).height == 206
    assert "3 of 206 rows are not in the model's language" in caplog.text
