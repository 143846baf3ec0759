"""LaTeX and Markdown tables."""

import shutil
import string
import subprocess

import polars as pl
import pytest
from markdown_it import MarkdownIt

import cptm_rs as cptm
from cptm_rs.storage.markup_tables import format_latex, format_markdown

TEXTS = [
    *(f"{mark}a{mark}{mark}b{mark}" for mark in string.punctuation),
    r"\input{secret} ^^5c \|",
    "<script>x</script> ![a](b) &amp; Grüne",
    "http://example.org www.example.org a@example.org",
]


def test_format_latex_writes_booktabs_table():
    table = pl.DataFrame(
        {"party_name": ["R&D 100%", "[x]\n---"], "tone": [-1.23456, None], "p": [0.00002, 0.25]}
    )
    assert format_latex(table).splitlines() == [
        r"% \usepackage{array,booktabs}",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"party\_name & tone & p \\",
        r"\midrule",
        r"R\&D 100\% & $-$1.235 & \textless{}0.001 \\",
        r"{[}x{]} -{}-{}- &  & 0.250 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_format_markdown_keeps_three_digits_of_small_numbers():
    table = pl.DataFrame({"slope": [0.0012345, -1e-9, float("nan")], "count": [1, 20, 300]})
    assert format_markdown(table) == (
        "| slope | count |\n| --: | --: |\n| 0.00123 | 1 |\n| 0.00000 | 20 |\n|  | 300 |\n"
    )


def test_format_markdown_is_parsed_back_as_plain_text():
    markdown = format_markdown(pl.DataFrame({"*a|b*": TEXTS}))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", text)] for text in ["*a|b*", *TEXTS]
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("copy_count", [1, 3], ids=["tabular", "longtable"])
def test_save_table_writes_latex_that_compiles_to_the_same_text(tmp_path, copy_count):
    import pypdfium2

    cptm.save_table(pl.DataFrame({"text": TEXTS * copy_count, "n": -1.5}), tmp_path / "table.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{array,booktabs,longtable}"
        r"\begin{document}\input{table}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)
    pages = pypdfium2.PdfDocument(tmp_path / "paper.pdf")
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert text.count(r"\input{secret}") == text.count("%a%%b%") == copy_count


def test_save_table_rejects_unknown_suffix_and_foreign_file(tmp_path):
    table = pl.DataFrame({"words": [["a", "b"]]})
    with pytest.raises(cptm.SettingError, match=r"\.tex"):
        cptm.save_table(table, tmp_path / "table.pdf")
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(cptm.OutputError, match="--force"):
        cptm.save_table(table, tmp_path / "README.md")
    cptm.save_table(table, tmp_path / "README.md", force=True)
    assert (tmp_path / "README.md").read_text() == "| words |\n| --- |\n| a, b |\n"
