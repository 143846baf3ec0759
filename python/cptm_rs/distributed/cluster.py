"""Runs tasks on a Ray cluster that the user has started. See docs/cluster.md."""

import logging
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cptm_rs._native import __version__
from cptm_rs._utils.threads import limit_cores
from cptm_rs.errors import ClusterError, CptmError, SettingError

_CONNECT_TIMEOUT_SECONDS = 10
_connected_address: str | None = None
"""Set by `connect_cluster`. None if the user opened the connection, which is then reused."""


def map_tasks[T](
    function: Callable[..., T], items: Iterable[Any], ray: str | None, *shared: Any
) -> Iterator[T]:
    """Yield `function(item, *shared)` for each item, in order, locally or on the cluster at `ray`.

    Each task reserves the core count of the smallest node, and `shared` is sent to each node once.
    Ray retries the task of a lost worker.
    """
    if ray is None:
        yield from (function(item, *shared) for item in items)
        return
    ray_module = connect_cluster(ray)
    core_counts = get_node_cores().values()
    task = ray_module.remote(num_cpus=min(core_counts))(_run_task)
    task_arguments = (__version__, min(core_counts), function)
    references = [ray_module.put(argument) for argument in shared]
    pending: deque[Any] = deque()
    with translate_ray_errors():
        try:
            for item in items:
                pending.append(task.remote(*task_arguments, item, *references))
                if len(pending) > 2 * sum(core_counts) // min(core_counts):
                    yield ray_module.get(pending.popleft())
            while pending:
                yield ray_module.get(pending.popleft())
        finally:
            for reference in pending:
                ray_module.cancel(reference)


def connect_cluster(address: str) -> Any:
    """Connect to the cluster at `address` and return the `ray` module. Never starts a cluster."""
    global _connected_address
    host, _, port = str(address).rpartition(":")
    if address != "auto" and not (host and "/" not in host and port.isdecimal()):
        raise SettingError(f"ray (--ray) must be the head's HOST:PORT, or auto, not {address!r}.")
    try:
        import ray
    except ImportError as error:
        raise ClusterError("ray (--ray) needs Ray: pip install ray") from error
    if _connected_address not in (None, address):
        ray.shutdown()
    if not ray.is_initialized():
        _connected_address = None
        try:
            if address != "auto":  # Ray itself would retry for minutes.
                socket.create_connection((host.strip("[]"), port), _CONNECT_TIMEOUT_SECONDS).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError) as error:
            raise ClusterError(f"Cannot join a Ray cluster at {address}: {error}") from error
        _connected_address = address
    return ray


def get_node_cores() -> dict[str, int]:
    """Return the core count of each live node that has cores, by node ID."""
    import ray

    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    core_counts = {
        node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]
    }
    if not any(core_counts.values()):
        raise ClusterError("The Ray cluster has no live node with a CPU core.")
    return {node_id: core_count for node_id, core_count in core_counts.items() if core_count}


def initialize_worker(version: str, core_count: int) -> None:
    """Check that this worker has the driver's `version`, and limit it to `core_count` cores."""
    if version != __version__:
        raise ClusterError(f"A worker has cptm-rs {__version__}, but the driver has {version}.")
    limit_cores(core_count)


@contextmanager
def translate_ray_errors() -> Iterator[None]:
    """Re-raise a worker's `CptmError` or `MemoryError`, and other Ray errors as `ClusterError`."""
    from ray.exceptions import RayError, RayTaskError

    try:
        yield
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, CptmError | MemoryError):
            raise cause from None
        reason = str(cause).strip().partition("\n")[0]
        raise ClusterError(f"The Ray cluster failed: {type(cause).__name__}: {reason}") from error


def _run_task[T](version: str, core_count: int, function: Callable[..., T], *arguments: Any) -> T:
    initialize_worker(version, core_count)
    return function(*arguments)
