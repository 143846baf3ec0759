"""Runs the examples of the README and of docs/, a page at a time and in order.

A page starts in a directory with data-samples/ and the sample as speeches.csv, speeches.corpus
and speeches.cptm; its Python starts with `cptm`, `corpus` and `model`. A `python` block runs whole,
a `sh` block runs its `cptm-rs` commands, and a `toml` block that starts with `# NAME.toml` becomes
that file. After a line `<!-- not run: REASON -->`, a block is only checked for its syntax and for
commands and options that do not exist.
"""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n+)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)
SHELLS = ("sh", "bash", "shell", "console")


def find_code_blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def parse_commands(code):
    """The arguments of each `cptm-rs` line, up to any pipe or redirection."""
    lines = re.findall(r"^(?:\$ )?(?:\S*/)?cptm-rs (.*)", code.replace("\\\n", " "), re.MULTILINE)
    for line in lines:
        yield list(takewhile(lambda w: w not in ("|", ">", "&&"), shlex.split(line, comments=True)))


def assert_options_exist(arguments):
    command, known = get_command(app), {"--help", "-h"}
    for word in [*arguments, ""]:
        known |= {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
        if re.match(r"--?[a-z]", word):
            assert word.split("=")[0] in known, arguments
        elif word and hasattr(command, "commands"):
            command = command.commands[word]


@pytest.mark.parametrize("page", list(filter(find_code_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run_without_error(
    page, sample_csv, sample_corpus, sample_model_file, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample_csv.parent, "data-samples")
    shutil.copy(sample_csv, "speeches.csv")
    shutil.copy(sample_model_file, "speeches.cptm")
    sample_corpus.save("speeches.corpus")
    names = {"cptm": cptm, "corpus": sample_corpus, "model": cptm.load(sample_model_file)}
    for not_run, language, code in find_code_blocks(page):
        if language == "python":
            compiled = compile(code, page.name, "exec")
            if not not_run:
                exec(compiled, names)
        elif language == "toml" and (name := re.match(r"# (\w+\.toml)\n", code)):
            Path(name[1]).write_text(code, "utf-8")
        for arguments in parse_commands(code) if language in SHELLS else ():
            assert_options_exist(arguments)
            if not not_run:
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, (arguments, result.output)


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_point_to_existing_files_and_headings(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in get_anchors(target), (name, anchor)


def test_reference_lists_every_public_name():
    def list_commands(group, path):
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from list_commands(command, f"{path}{name} ")
            else:
                yield f"`{path}{name}"
                yield from (o for p in command.params for o in p.opts if o.startswith("--"))

    members = [name for name in dir(cptm.CPT) if not name.startswith("_")]
    inherited = {"get_metadata_routing", "set_fit_request"}
    internal = {"validate", "validate_matrix", "fitted_", "inputs_", *inherited}
    names = {
        *list_commands(get_command(app), ""),
        *cptm.__all__,
        *cptm.validation.__all__,
        *members,
    } - internal
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    assert {name for name in names if not re.search(rf"{name}(?![\w-])", text)} == set()
