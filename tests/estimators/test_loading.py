"""Loading of a model whose parts are built on first use."""

import shutil

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.estimators.loading import load_model
from cptm_rs.storage.archive import read_archive, write_archive


def test_lazy_model_is_complete_after_its_file_is_overwritten(sample_model_file, tmp_path):
    path = shutil.copy(sample_model_file, tmp_path / "model")
    model = load_model(path, lazy=True)
    path.write_bytes(b"")
    model.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == sample_model_file.read_bytes()


def test_lazy_model_reports_damaged_part_on_first_use(sample_model_file, tmp_path):
    with read_archive(sample_model_file, "model") as parts:
        write_archive(tmp_path / "model", "model", parts | {"word_topics": pl.DataFrame({"x": 1})})
    model = load_model(tmp_path / "model", lazy=True)
    with pytest.raises(cptm.FileFormatError, match="model is damaged or incomplete"):
        model.topics()
    with pytest.raises(cptm.FileFormatError, match="model is damaged or incomplete"):
        load_model(tmp_path / "model")
