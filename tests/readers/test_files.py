"""Input discovery in directories and globs."""

import sys

import pytest

from cptm_rs.errors import InputError
from tests.support.read_back import read_source


def test_read_source_expands_directories_and_globs_without_ignored_files(tmp_path, caplog):
    for name in ("A/2.txt", "A/10.txt", "B/2019/1.txt", "README.txt", ".DS_Store", "B/scan.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("Short lines.\nOf the usual kind.\n")
    source = read_source(tmp_path)
    assert source.rows["id"].to_list() == ["A/2", "A/10", "B/2019/1"]
    assert source.rows["perspective"].to_list() == ["A", "A", "B"]
    assert source.tagged is None
    assert "scan.png" in caplog.text
    overlapping = read_source([f"{tmp_path}/A/*.txt", tmp_path / "A"])
    assert overlapping.rows.select("id", "party").rows() == [("2", None), ("10", None)]
    explicit = read_source([tmp_path / "A", tmp_path / "B/2019/1.txt"])
    assert explicit.rows["party"].to_list() == ["A", "A", "2019"]
    with pytest.raises(InputError, match="no file or directory"):
        read_source(f"{tmp_path}/*.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems reject such a name")
def test_read_source_escapes_non_utf8_file_name(tmp_path):
    (tmp_path / "caf\udce9.txt").write_text("Hello.")
    assert read_source(tmp_path).rows["id"].to_list() == ["caf\\xe9"]
