"""Reading ParlaMint TEI and FoLiA files."""

import gzip

import pytest

from cptm_rs.errors import InputError
from cptm_rs.readers import files
from tests.support.read_back import read_source
from tests.support.writers import SITTING, build_tei_document

SPEECH_XML = '<u xml:id="u1" who="#a"><seg>{}</seg></u>'


@pytest.fixture
def read_xml(tmp_path):
    def read_xml(content):
        path = tmp_path / f"{SITTING}.xml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_source(path)

    return read_xml


@pytest.mark.parametrize(
    ("affiliations", "party"),
    [
        ([("party.A", 'to="2020-01-01"'), ("party.B", 'from="2020-01-02"')], "B"),
        ([("party.A", 'to="2020-01-02"'), ("party.B", 'from="2020-02"')], "A"),
        ([("party.A", 'from="2019" to="2020"')], "A"),
        ([("party.A", ""), ("party.B", "")], "A;B"),
        ([("party.A", ""), ("g", "")], "Group"),
        ([("party.A", 'to="2019"')], None),
    ],
)
def test_read_xml_uses_party_on_sitting_date(read_xml, tmp_path, affiliations, party):
    elements = "".join(
        f'<affiliation role="member" ref="#{ref}" {days}/>' for ref, days in affiliations
    )
    (tmp_path / "ParlaMint-XX-listPerson.xml").write_text(
        f'<listPerson><person xml:id="a">{elements}</person></listPerson>'
    )
    (tmp_path / "ParlaMint-XX-listOrg.xml").write_text(
        '<listOrg><org xml:id="g" role="parliamentaryGroup">'
        '<orgName full="abb">Group</orgName></org></listOrg>'
    )
    assert read_xml(build_tei_document(SPEECH_XML.format("Yes"))).rows["party"].to_list() == [party]


def test_read_xml_omits_transcriber_notes(read_xml, caplog):
    words = "R&amp;D<note>Laughter</note>caf&#233;\n  <hi>is</hi> <![CDATA[<here>]]></seg><seg>Two"
    assert (
        read_xml(build_tei_document(SPEECH_XML.format(words))).texts[0] == "R&D café is <here>\nTwo"
    )
    assert "no listPerson" in caplog.text


def test_read_xml_splits_contraction_into_parts(read_xml):
    parts = '<w norm="de" lemma="de" msd="UPosTag=ADP"/><w norm="el" lemma="el" msd="UPosTag=DET"/>'
    tagged = read_xml(build_tei_document(SPEECH_XML.format(f"<s><w>del{parts}</w></s>"))).tagged
    assert tagged.select("word", "upos").rows() == [("de", "ADP"), ("el", "DET")]


def test_read_xml_ignores_non_authoritative_folia_annotations(read_xml):
    word = (
        '<w><t class="ocr">hu1s</t><correction><new><t>huis</t></new><original><t>hius</t>'
        '</original></correction><alt><pos class="WW(pv)"/></alt><pos class="N"/>'
        "<morphology><morpheme><t>hu</t></morpheme></morphology></w>"
    )
    tagged = read_xml(f"<FoLiA><text><s>{word}</s></text></FoLiA>").tagged
    assert tagged.select("word", "lemma", "upos").rows() == [("huis", "huis", "NOUN")]


def test_read_xml_does_not_duplicate_untagged_folia_text(read_xml):
    source = read_xml(
        '<FoLiA><metadata><meta id="language">nld</meta></metadata><text>'
        "<p><t>Een <t-style>zin</t-style>.</t><s><t>Een zin.</t></s></p>"
        '<p><s><w space="no"><t>Ja</t></w><w><t>!</t></w></s></p></text></FoLiA>'
    )
    assert (source.texts.to_list(), source.language) == (["Een zin.\nJa!"], "nl")


@pytest.mark.parametrize(
    ("declared", "codec"),
    [("UTF-8", "utf-8-sig"), ("UTF-16", "utf-16"), ("UTF-8", "utf-16"), ("windows-1252", "cp1252")],
)
def test_read_xml_decodes_supported_encodings(read_xml, declared, codec):
    text = f'<?xml version="1.0" encoding="{declared}"?>' + build_tei_document(
        SPEECH_XML.format("€ café")
    )
    assert read_xml(text.encode(codec)).texts[0] == "€ café"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_tei_document("\n\n<u></seg>"), "line 4: this is not well-formed"),
        (build_tei_document(SPEECH_XML)[:-6], "line 2: .*ends too soon"),
        (build_tei_document(SPEECH_XML.format("é!")).encode("cp1252"), "line 2: this is not UTF-8"),
        (gzip.compress(build_tei_document(SPEECH_XML * 99).encode())[:-9], "damaged"),
        ("<html><p>Hello</p></html>", "root <html> is not ParlaMint"),
        ("", "holds no XML"),
        ("<teiCorpus/>", "give the directory"),
    ],
)
def test_read_xml_error_names_file_and_cause(read_xml, content, message):
    with pytest.raises(InputError, match=f"{SITTING}.xml.*{message}"):
        read_xml(content)


def test_read_xml_rejects_custom_entities(read_xml, tmp_path):
    (tmp_path / "other.txt").write_text("elsewhere")
    for definition in ('SYSTEM "other.txt"', '"inside"'):
        with pytest.raises(InputError, match="&e; is not expanded"):
            read_xml(
                f"<!DOCTYPE TEI [<!ENTITY e {definition}>]>"
                + build_tei_document(SPEECH_XML.format("&e;"))
            )


def test_read_xml_rejects_nesting_over_limit(read_xml):
    def build_nested_document(depth):  # <seg> is at depth 6.
        return build_tei_document(
            SPEECH_XML.format("<hi>" * (depth - 6) + "x" + "</hi>" * (depth - 6))
        )

    assert read_xml(build_nested_document(200)).texts[0] == "x"
    with pytest.raises(InputError, match="nested over 200 deep"):
        read_xml(build_nested_document(201))


def test_read_xml_rejects_gzip_over_size_limit(read_xml, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read_xml(gzip.compress(build_tei_document(SPEECH_XML.format("x" * 1000)).encode()))
