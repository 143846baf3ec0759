"""Reading and writing the archive container."""

import io
import json
import mmap
import zipfile

import numpy as np
import pytest

import cptm_rs as cptm
from cptm_rs.storage.archive import read_archive, write_archive
from cptm_rs.storage.spill_buffer import release_pages

LARGE_ARRAY = np.arange(400_000, dtype=np.uint32)


def is_mapped(array):
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def test_read_archive_returns_equal_arrays_and_maps_large_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("cptm_rs.storage.spill_buffer._MAX_MEMORY_BYTES", 1 << 20)
    arrays = {
        "odd": np.array([True, False, True]),
        "large": LARGE_ARRAY,
        "strided": LARGE_ARRAY[::2000],
        "columns": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        "empty": np.zeros((0, 3), np.int16),
    }
    write_archive(tmp_path / "a", "model", arrays | {"lazy": lambda: LARGE_ARRAY + 1})
    with read_archive(tmp_path / "a", "model") as contents:
        assert [name for name, value in contents.items() if is_mapped(value)] == ["large", "lazy"]
    assert np.array_equal(np.load(tmp_path / "a")["columns"], arrays["columns"])
    write_archive(tmp_path / "a", "model", {"large": LARGE_ARRAY * 0})
    (tmp_path / "a").unlink()
    release_pages(contents["lazy"])
    assert np.array_equal(contents["lazy"], LARGE_ARRAY + 1)
    for name, array in arrays.items():
        assert np.array_equal(contents[name], array)
        assert contents[name].dtype == array.dtype


def test_read_archive_rejects_array_with_wrong_crc(tmp_path):
    write_archive(tmp_path / "a", "model", {"large": LARGE_ARRAY})
    damaged = bytearray((tmp_path / "a").read_bytes())
    damaged[1_500_000] ^= 1
    (tmp_path / "a").write_bytes(damaged)
    with pytest.raises(cptm.FileFormatError, match="CRC"), read_archive(tmp_path / "a", "model"):
        pass


def test_read_archive_rejects_shape_larger_than_member(tmp_path):
    header = io.BytesIO()
    oversized_header = {"descr": "<u4", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(header, oversized_header)
    manifest = {"format": "model", "version": 1, "members": {"a": "a.npy"}, "values": {}}
    with zipfile.ZipFile(tmp_path / "a", "w") as archive:
        archive.writestr("cptm-rs.json", json.dumps(manifest))
        archive.writestr("a.npy", header.getvalue() + bytes(8))
    with pytest.raises(cptm.FileFormatError, match="shape"), read_archive(tmp_path / "a", "model"):
        pass
