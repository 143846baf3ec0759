"""Tagger training, the tagger file format, and restoring a tagger from its record."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from cptm_rs.cli.commands.tagger import app
from cptm_rs.errors import FileFormatError, InputError, SettingError
from cptm_rs.text import choose_tagger, evaluate_tagger, restore_tagger, tag, train_tagger

TEXTS = pl.Series(["The schools need teachers."])


def make_treebank(sentence_count, seed):
    """Generate a synthetic language with random stems, in which only context tags "sano"."""
    rng = np.random.default_rng(seed)
    rows = []
    for sentence in range(sentence_count):
        noun, adjective = ("".join(rng.choice(list("bdglmprtu"), 5)) for _ in range(2))
        clause = [
            [("mi", "mi", "PRON"), ("sano", "sani", "VERB")],
            [("l'", "la", "DET"), ("sano", "sano", "NOUN")],
        ][rng.integers(2)]
        phrase = [(f"{adjective}aj", f"{adjective}a", "ADJ"), (f"{noun}oj", f"{noun}o", "NOUN")]
        ending = [("ktp.", "ktp.", "ADV"), ("!", "!", "PUNCT")]
        rows += [(0, sentence, *token) for token in clause + phrase + ending]
    return pl.DataFrame(rows, schema=["doc", "sentence", "word", "lemma", "upos"], orient="row")


def write_conllu(path, frame):
    lines = [
        f"{word_id}\t{word}\t{lemma}\t{upos}" + "\t_" * 6 + "\n" * (1 + (word_id == len(words)))
        for words in frame.partition_by("sentence")
        for word_id, (_, _, word, lemma, upos) in enumerate(words.rows(), 1)
    ]
    path.write_text("".join(lines), encoding="utf-8")
    return str(path)


@pytest.fixture(scope="module")
def weights():
    return train_tagger(make_treebank(200, seed=0), "eo")


@pytest.fixture
def tagger_path(tmp_path, weights):
    (tmp_path / "eo.tagger").write_bytes(weights)
    return tmp_path / "eo.tagger"


def test_train_tagger_is_deterministic(weights):
    assert train_tagger(make_treebank(200, seed=0), "eo") == weights


def test_train_tagger_learns_tags_lemmas_abbreviations_and_elisions(tagger_path):
    assert tag("l'sano zuzaj kikoj ktp. !", tagger=tagger_path).select(
        "word", "lemma", "upos"
    ).rows() == [
        ("l'", "la", "DET"),
        ("sano", "sano", "NOUN"),
        ("zuzaj", "zuza", "ADJ"),
        ("kikoj", "kiko", "NOUN"),
        ("ktp.", "ktp.", "ADV"),
        ("!", "!", "PUNCT"),
    ]


def test_train_and_evaluate_commands_score_held_out_treebank(tmp_path):
    train_path = write_conllu(tmp_path / "train.conllu", make_treebank(200, seed=0))
    test_path = write_conllu(tmp_path / "test.conllu", make_treebank(50, seed=1))
    output = str(tmp_path / "new.tagger")
    CliRunner().invoke(app, ["train", train_path, "-o", output], catch_exceptions=False)
    result = CliRunner().invoke(
        app, ["evaluate", test_path, "--tagger", output, "--format", "json"]
    )
    scores = {row["measure"]: (row["score"], row["words"]) for row in json.loads(result.stdout)}
    assert scores["upos_accuracy"] == (1.0, 300)
    assert scores["lemma_accuracy"][0] == 1.0
    assert scores["propn_f1"] == (None, 0)


def test_evaluate_tagger_matches_worked_example(tagger_path):
    # The tagger says PRON VERB ADJ NOUN, with the lemmas mi, sani, zuza and kiko.
    gold = pl.DataFrame(
        {
            "doc": 0,
            "sentence": 0,
            "word": ["mi", "sano", "zuzaj", "kikoj"],
            "lemma": ["mi", "sano", "_", "Ki_ko"],
            "upos": ["PRON", "NOUN", "ADJ", "NOUN"],
        }
    )
    scores = dict(evaluate_tagger(gold, tagger=tagger_path).select("measure", "score").rows())
    assert scores["upos_accuracy"] == 3 / 4
    assert scores["noun_f1"] == pytest.approx(2 / 3)
    assert scores["lemma_accuracy"] == 1 / 2


def test_train_tagger_accepts_single_word(tmp_path):
    (tmp_path / "one").write_bytes(train_tagger(make_treebank(1, seed=0).tail(3).head(1)))
    assert tag("anything", tagger=tmp_path / "one")["upos"].to_list() == ["NOUN"]


@pytest.mark.parametrize(("upos", "message"), [("_", "no words with a UPOS"), ("NN", "'NN'")])
def test_train_tagger_rejects_treebank_without_upos_tags(upos, message):
    with pytest.raises(InputError, match=message):
        train_tagger(make_treebank(3, seed=0).with_columns(upos=pl.lit(upos)))


def test_choose_tagger_rejects_corrupt_file(tagger_path, weights):
    rng = np.random.default_rng(0)
    offsets = [*range(40), *rng.integers(len(weights), size=40)]
    flipped = [weights[:n] + bytes([weights[n] ^ 0x80]) + weights[n + 1 :] for n in offsets]
    for corrupted in [*flipped, *(weights[:n] for n in offsets), weights + b"\0"]:
        tagger_path.write_bytes(corrupted)
        with pytest.raises(FileFormatError, match=r"eo\.tagger"):
            choose_tagger(tagger_path, None, TEXTS)


def test_choose_tagger_rejects_newer_format_version(tagger_path, weights):
    tagger_path.write_bytes(weights[:8] + (3).to_bytes(4, "little") + weights[12:])
    with pytest.raises(FileFormatError, match=r"format 3.*upgrade"):
        choose_tagger(tagger_path, None, TEXTS)


def test_choose_tagger_rejects_missing_file_and_language_mismatch(tagger_path):
    with pytest.raises(SettingError, match="Cannot read the tagger missing"):
        choose_tagger("missing", None, TEXTS)
    with pytest.raises(SettingError, match="is for 'eo'"):
        choose_tagger(tagger_path, "en", TEXTS)


@pytest.mark.parametrize("kind", ["built-in", "none", "file"])
def test_restore_tagger_round_trips_record(tagger_path, kind, caplog):
    tagger = choose_tagger(
        {"built-in": None, "none": "none", "file": tagger_path}[kind], None, TEXTS
    )
    record, weights = tagger.to_record()
    tagger_path.unlink()
    assert tagger_path.name not in json.dumps(record)
    restored = restore_tagger(json.loads(json.dumps(record)), weights)
    assert (restored.language, restored.has_tags) == (tagger.language, kind != "none")
    assert_frame_equal(restored.tag(TEXTS).to_frame(), tagger.tag(TEXTS).to_frame())
    assert not caplog.text


def test_restore_tagger_warns_on_different_built_in_weights(caplog):
    record, _ = choose_tagger(None, "en", TEXTS).to_record()
    assert restore_tagger(record | {"sha256": "0"}, None).language == "en"
    assert "another release" in caplog.text


@pytest.mark.parametrize("record", [{}, {"kind": "file"}, {"kind": "built-in", "language": "pl"}])
def test_restore_tagger_rejects_unknown_record(record):
    with pytest.raises(FileFormatError, match="damaged or unknown"):
        restore_tagger(record, None)
