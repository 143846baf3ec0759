"""Writers for every input format, independent of the readers' code.

Each takes a directory and a list of `Speech`, and returns the path to read.
"""

import csv
import gzip
import json
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

import polars as pl

CGN_TAGS = {
    "NOUN": "N(soort,ev)",
    "ADJ": "ADJ(vrij)",
    "ADV": "BW()",
    "VERB": "WW(pv)",
    "DET": "LID(bep)",
    "PUNCT": "LET()",
}
SITTING = "ParlaMint-XX_2020-01-02"
SITTING_DATE = "2020-01-02"


@dataclass
class Speech:
    id: str
    party: str
    sentences: list[list[tuple[str, str, str]]]
    """Word, lemma and UPOS."""

    @property
    def tokens(self):
        return [token for sentence in self.sentences for token in sentence]

    @property
    def text(self):
        return " ".join(word for word, _, _ in self.tokens)


def _build_records(speeches):
    return [{"id": speech.id, "party": speech.party, "text": speech.text} for speech in speeches]


def _write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def _make_delimited_writer(name, delimiter):
    def write(directory, speeches):
        with (directory / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, ["id", "party", "text"], delimiter=delimiter)
            writer.writeheader()
            writer.writerows(_build_records(speeches))
        return directory / name

    return write


def _make_polars_writer(name, method):
    def write(directory, speeches):
        getattr(pl.DataFrame(_build_records(speeches)), method)(directory / name)
        return directory / name

    return write


def write_excel(directory, speeches):
    import xlsxwriter

    with xlsxwriter.Workbook(directory / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        rows = [
            ("id", "party", "text"),
            *((speech.id, speech.party, speech.text) for speech in speeches),
        ]
        for row_index, row in enumerate(rows):
            for column_index, cell in enumerate(row):
                sheet.write_string(row_index, column_index, cell)
    return directory / "a.xlsx"


def write_json_array(directory, speeches):
    return _write_text(directory / "a.json", json.dumps(_build_records(speeches)))


def write_gzipped_csv(directory, speeches):
    csv_path = _make_delimited_writer("a.csv", ",")(directory, speeches)
    (directory / "a.csv.gz").write_bytes(gzip.compress(csv_path.read_bytes(), 1))
    return directory / "a.csv.gz"


def write_text_directories(directory, speeches):
    for speech in speeches:
        _write_text(directory / speech.party / f"{speech.id}.txt", speech.text + "\n")
    return directory


def write_manifestos(directory, speeches):
    for party in {speech.party for speech in speeches}:
        with (directory / f"{party}_202001.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [(speech.text, "NA", "NA") for speech in speeches if speech.party == party]
            csv.writer(file).writerows([("text", "cmp_code", "eu_code"), *rows])
    return directory


def _write_metadata(directory, speeches):
    rows = [
        f"{SITTING}\t{speech.id}\t{SITTING_DATE}\tRegular\t{speech.party}\t\n"
        for speech in speeches
    ]
    header = "Text_ID\tID\tDate\tSpeaker_role\tSpeaker_party\n"
    _write_text(directory / f"{SITTING}-meta.tsv", header + "".join(rows))


def write_parlamint_text(directory, speeches):
    _write_metadata(directory, speeches)
    lines = (f"{speech.id}\t{speech.text} [[Applause]]\n" for speech in speeches)
    return _write_text(directory / f"{SITTING}.txt", "".join(lines))


def _format_conllu(speeches, format_comment):
    lines = []
    for speech in speeches:
        lines.append(f"# newdoc id = {speech.id}{format_comment(speech)}")
        for sentence in speech.sentences:
            for word_id, token in enumerate(sentence, 1):
                lines.append("\t".join([str(word_id), *token, *"______"]))
            lines.append("")
    return "\n".join(lines) + "\n"


def write_conllu(directory, speeches):
    return _write_text(
        directory / "a.conllu",
        _format_conllu(speeches, lambda speech: f"\n# party = {speech.party}"),
    )


def write_parlamint_conllu(directory, speeches):
    _write_metadata(directory, speeches)
    return _write_text(directory / f"{SITTING}.conllu", _format_conllu(speeches, lambda _: ""))


def build_tei_document(body):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="{SITTING}"><teiHeader><setting>'
        f'<date when="{SITTING_DATE}"/></setting></teiHeader>\n'
        f"<text><body><div>{body}</div></body></text></TEI>"
    )


def _write_tei(directory, speeches, format_content):
    people = (
        f'<person xml:id="of{party}"><affiliation role="member" ref="#party.{party}"/></person>'
        for party in sorted({speech.party for speech in speeches})
    )
    _write_text(
        directory / "ParlaMint-XX-listPerson.xml", f"<listPerson>{''.join(people)}</listPerson>"
    )
    body = "".join(
        f'<u xml:id="{speech.id}" who="#of{speech.party}" ana="#regular">'
        f"<seg>{format_content(speech)}</seg>"
        "<note>Applause</note></u>\n"
        for speech in speeches
    )
    return _write_text(directory / "2020" / f"{SITTING}.xml", build_tei_document(body))


def _format_sentences(speech, format_token):
    return "".join(
        f"<s>{''.join(format_token(*token) for token in words)}</s>" for words in speech.sentences
    )


def write_parlamint_tei(directory, speeches):
    return _write_tei(directory, speeches, lambda speech: escape(speech.text))


def write_parlamint_ana(directory, speeches):
    def format_token(word, lemma, upos):
        return f'<w lemma={quoteattr(lemma)} msd="UPosTag={upos}|A=B">{escape(word)}</w>\n'

    return _write_tei(directory, speeches, lambda speech: _format_sentences(speech, format_token))


def _format_folia_word(word, lemma, upos):
    return (
        f'<w><t>{escape(word)}</t><pos class="{CGN_TAGS[upos]}"/>'
        f"<lemma class={quoteattr(lemma)}/></w>\n"
    )


def write_folia(directory, speeches):
    for speech in speeches:
        _write_text(
            directory / speech.party / f"{speech.id}.folia.xml",
            f'<FoLiA xmlns="http://ilk.uvt.nl/folia" xml:id="{speech.id}"><text><p>'
            f"<t>{escape(speech.text)}</t>{_format_sentences(speech, _format_folia_word)}"
            "</p></text></FoLiA>",
        )
    return directory


def _write_mashup(directory, speeches, format_layer):
    body = "".join(
        f'<speech pm:id="{speech.id}" pm:party="{speech.party}" pm:role="mp">'
        f"<p>{escape(speech.text)}</p>"
        f"{format_layer(speech)}</speech>"
        "<stage-direction><p>Applause</p></stage-direction>\n"
        for speech in speeches
    )
    return _write_text(
        directory / "a.xml",
        '<root xmlns:pm="http://www.politicalmashup.nl" xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<meta><dc:date>{SITTING_DATE}</dc:date></meta><proceedings>"
        f'<topic pm:id="t">{body}</topic></proceedings></root>',
    )


def write_mashup(directory, speeches):
    return _write_mashup(directory, speeches, lambda _: "")


def write_mashup_folia(directory, speeches):
    opening = '<FoLiA xmlns="http://ilk.uvt.nl/FoLiA"><text>'
    return _write_mashup(
        directory,
        speeches,
        lambda speech: f"{opening}{_format_sentences(speech, _format_folia_word)}</text></FoLiA>",
    )


def write_cptm_layout(directory, speeches):
    for speech in speeches:
        lines = (
            " ".join(lemma for _, lemma, upos in speech.tokens if upos == line_tag) + "\n"
            for line_tag in ("NOUN", "ADJ", "ADV", "VERB")
        )
        _write_text(directory / speech.party / f"{speech.id}.txt", "".join(lines))
    return directory


RAW = {
    "CSV": _make_delimited_writer("a.csv", ","),
    "CSV, gzip": write_gzipped_csv,
    "TSV": _make_delimited_writer("a.tsv", "\t"),
    "Excel": write_excel,
    "JSON": write_json_array,
    "JSON Lines": _make_polars_writer("a.jsonl", "write_ndjson"),
    "Parquet": _make_polars_writer("a.parquet", "write_parquet"),
    "Arrow": _make_polars_writer("a.arrow", "write_ipc"),
    "Text directories": write_text_directories,
    "Manifesto Project": write_manifestos,
    "ParlaMint text": write_parlamint_text,
    "ParlaMint TEI": write_parlamint_tei,
    "PoliticalMashup": write_mashup,
}
TAGGED = {
    "CoNLL-U": write_conllu,
    "ParlaMint CoNLL-U": write_parlamint_conllu,
    "ParlaMint TEI .ana": write_parlamint_ana,
    "FoLiA": write_folia,
    "PoliticalMashup with FoLiA": write_mashup_folia,
}
ALL = {**RAW, **TAGGED, "NLeSC/cptm": write_cptm_layout}
