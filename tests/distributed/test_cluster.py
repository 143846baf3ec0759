"""Task mapping on a local Ray cluster."""

import os
import socket

import pytest

import cptm_rs as cptm
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.distributed.cluster import map_tasks


def test_map_tasks_runs_on_workers_and_preserves_order(ray_address):
    def multiply(item, factor):
        return item * factor, os.getpid(), resolve_thread_count(-1)

    products, process_ids, thread_counts = zip(
        *map_tasks(multiply, range(20), ray_address, 3), strict=True
    )
    assert products == tuple(range(0, 60, 3))
    assert os.getpid() not in process_ids
    assert set(thread_counts) == {1}


def test_map_tasks_reraises_worker_error_unchanged(ray_address):
    with pytest.raises(cptm.SettingError, match=r"^n_jobs \(--threads\) must be .* not 0\.$"):
        list(map_tasks(resolve_thread_count, [1, 0], ray_address))


def test_map_tasks_rejects_malformed_or_unreachable_address():
    for address in ("local", "ray://127.0.0.1:10001", "127.0.0.1"):
        with pytest.raises(cptm.SettingError, match="HOST:PORT"):
            list(map_tasks(abs, [1], address))
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        with pytest.raises(cptm.ClusterError, match="Cannot join"):
            list(map_tasks(abs, [1], f"127.0.0.1:{closed_socket.getsockname()[1]}"))
