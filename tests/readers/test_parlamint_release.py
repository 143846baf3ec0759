"""ParlaMint directories as they are released, and their differences by country."""

import pytest

from cptm_rs import Corpus

SITTING = "ParlaMint-XX_2020-01-01"
TAGGED_WORD = '<s><w lemma="koulu" msd="UPosTag=NOUN">koulut</w></s>'
CONLLU_WORD = "1\tkoulut\tkoulu\tNOUN\t_\t_\t0\troot\t_\t_\n"


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(exist_ok=True, parents=True)
        (directory / name).write_text(content, "utf-8")


def make_tei(body, sitting=SITTING):
    return (
        f'<TEI xml:id="{sitting}" xml:lang="fi"><text><body><div>{body}</div></body></text></TEI>'
    )


def make_metadata(*roles, infix=""):
    rows = (f"{SITTING}\t{SITTING}{infix}.u{n}\t{role}\n" for n, role in enumerate(roles, 1))
    return "Text_ID\tID\tSpeaker_role\n" + "".join(rows)


def test_read_release_in_every_form_gives_each_speech_once(tmp_path):
    conllu = f"# newdoc id = {SITTING}.ana.u1\n{CONLLU_WORD}"
    translated = SITTING.replace("_", "-en_")
    speech = '<u xml:id="{}.u1" ana="#regular"><seg>{}</seg></u>'
    write_files(
        tmp_path,
        {
            "Schema/ParlaMint-schemaSpecs.odd.xml": "<schemaSpec/>",
            f"2020/{SITTING}.xml": make_tei(speech.format(SITTING, "koulut")),
            f"2020/{SITTING}.ana.xml": make_tei(speech.format(f"{SITTING}.ana", TAGGED_WORD)),
            f"2020/{translated}.xml": make_tei(speech.format(translated, "schools"), translated),
            f"2020/{SITTING}.txt": f"{SITTING}.u1\tkoulut\n",
            f"2020/{SITTING}.conllu": conllu,
            f"2020/{SITTING}-fi.conllu": conllu,
            f"2020/{SITTING}-sv.conllu": "",
            f"2020/{SITTING}-meta.tsv": make_metadata("Regular", infix=".ana"),
        },
    )
    assert Corpus.read(tmp_path).tokens.to_frame()["lemma"].to_list() == ["koulu"]
    assert len(Corpus.read(tmp_path / "2020/*-fi.conllu")) == 1
    text_only = Corpus.read(tmp_path / "2020/*.txt", tagger="none")
    assert text_only.documents["id"].to_list() == [f"{SITTING}.u1"]
    english = Corpus.read(tmp_path / "2020/*-en_*", tagger="none")
    assert english.tokens.lexicon["word"].to_list() == ["schools"]


def test_read_tei_gives_speech_its_declared_or_main_language(tmp_path):
    mixed = '<u><seg>Kiitos</seg><seg xml:lang="en">Many thanks</seg></u>'
    declared = '<u xml:lang="sv"><seg xml:lang="fi">Kiitos</seg><seg>Ja</seg></u>'
    body = f"<u><seg>Koulu</seg></u>{declared}{mixed}"
    write_files(tmp_path, {f"{SITTING}.xml": make_tei(body)})
    assert Corpus.read(tmp_path, tagger="none").documents["lang"].to_list() == ["fi", "sv", "en"]


def test_read_tagged_tei_keeps_gap_as_empty_document(tmp_path):
    body = f"<u><seg>{TAGGED_WORD}</seg></u><u><gap><desc>Omitted</desc></gap></u>"
    write_files(tmp_path, {f"{SITTING}.ana.xml": make_tei(body)})
    corpus = Corpus.read(tmp_path)
    assert corpus.tokens.lengths.tolist() == [1, 0]
    assert corpus.tagger_config.record is None


@pytest.mark.parametrize(("role", "count"), [("Chairman", 1), ("יושב ראש", 1), ("Moderator", 2)])
def test_read_sitting_drops_chair_or_warns_of_unknown_role(tmp_path, caplog, role, count):
    text = f"{SITTING}.u1\tOrder\n{SITTING}.u2\tSchools\n"
    metadata = make_metadata(role, "Regular")
    write_files(tmp_path, {f"{SITTING}.txt": text, f"{SITTING}-meta.tsv": metadata})
    assert len(Corpus.read(tmp_path, tagger="none")) == count
    assert ("None of the roles" in caplog.text) == (count == 2)


def test_read_conllu_starts_document_at_newdoc_id_with_underscore(tmp_path):
    write_files(
        tmp_path, {"a.conllu": "".join(f"# newdoc_id = {n}\n{CONLLU_WORD}\n" for n in "AB")}
    )
    assert Corpus.read(tmp_path).documents["id"].to_list() == ["A", "B"]
