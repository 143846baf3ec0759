"""Compression of numeric arrays and tables."""

import zipfile

import numpy as np
import polars as pl
import pytest

from cptm_rs.storage.archive import read_archive, write_archive
from cptm_rs.storage.packed_arrays import pack_array, round_mantissas, unpack_array


def test_archive_packs_large_numeric_table_without_loss(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "row": np.sort(rng.integers(0, 5000, 20_000, np.uint32)),
            "topic": rng.integers(0, 100, 20_000, np.uint16),
            "count": rng.random(20_000, np.float32),
        }
    )
    contents = {"numbers": table, "nulls": table.shift(), "small": table.head()}
    write_archive(tmp_path / "model", "model", contents)
    with read_archive(tmp_path / "model", "model") as parts:
        for name, expected in contents.items():
            assert parts[name].schema == expected.schema
            assert parts[name].equals(expected)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    assert sizes["numbers.pco.parquet"] < sizes["nulls.parquet"]


def test_unpack_array_rejects_truncated_content():
    with pytest.raises(ValueError, match="pco"):
        unpack_array(pack_array(np.arange(1000) ** 3)[:20])


def test_round_mantissas_has_small_error_and_packs_smaller():
    values = np.random.default_rng(0).lognormal(0, 3, 20_000).astype(np.float32)
    rounded = round_mantissas(values)
    assert np.abs(rounded / values - 1).max() < 2e-5
    assert len(pack_array(rounded)) < 0.75 * len(pack_array(values))
