"""PDF and Word files."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from cptm_rs import Corpus
from cptm_rs.errors import InputError


def write_pdf(path, pages):
    path.parent.mkdir(exist_ok=True)
    with rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for lines in pages:
            figure = Figure()
            for index, line in enumerate(lines):
                figure.text(0.1, 0.9 - 0.05 * index, line)
            pdf.savefig(figure)


def write_word(path, text):
    path.parent.mkdir(exist_ok=True)
    document = docx.Document()
    document.add_paragraph(text)
    document.save(path)


def read_texts(source):
    corpus = Corpus.read(source, tagger="none")
    texts = corpus.tokens.to_frame().group_by("doc", maintain_order=True).agg("word")["word"]
    return dict(zip(corpus.documents["id"], texts.list.join(" "), strict=True))


def test_read_pdf_joins_broken_words_and_drops_running_lines(tmp_path):
    subjects = ["nurses", "doctors", "patients"]
    pages = [
        [
            "Our Manifesto",
            f"For {subject} we build hos-",
            f"pitals that {subject} need",
            f"Page {n}",
        ]
        for n, subject in enumerate(subjects, 1)
    ]
    write_pdf(tmp_path / "Red" / "2020.pdf", pages)
    write_word(tmp_path / "Blue" / "2020.docx", "Lower taxes")
    expected = " ".join(
        f"For {subject} we build hospitals that {subject} need" for subject in subjects
    )
    assert read_texts(tmp_path) == {"Blue/2020": "Lower taxes", "Red/2020": expected}


def test_read_word_includes_tables_and_accepts_tracked_changes(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("We ")
    for tag, text_tag, text in (("del", "delText", "cut"), ("ins", "t", "raise")):
        run = f"<w:r><w:{text_tag}>{text}</w:{text_tag}></w:r>"
        paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}>{run}</w:{tag}>"))
    document.add_table(1, 1).cell(0, 0).text = "wages"
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.save(tmp_path / "a.docx")
    assert read_texts(tmp_path / "a.docx") == {"a": "We raise wages"}


def test_read_pdf_rejects_scan(tmp_path):
    write_pdf(tmp_path / "scan.pdf", [[], ["2"]])
    with pytest.raises(InputError, match=r"scan\.pdf has no text on 2 of its 2 pages"):
        read_texts(tmp_path)


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
@pytest.mark.parametrize("content", [b"", b"Plain text"])
def test_read_rejects_damaged_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} is not a"):
        read_texts(tmp_path)


@pytest.mark.parametrize(("name", "content"), [("a.txt", "Own text"), ("b.csv", "text\nOwn text")])
def test_read_skips_word_file_beside_its_copy_or_a_table(tmp_path, caplog, name, content):
    write_word(tmp_path / "a.docx", "Codebook")
    (tmp_path / name).write_text(content)
    assert list(read_texts(tmp_path).values()) == ["Own text"]
    assert "a.docx" in caplog.text
