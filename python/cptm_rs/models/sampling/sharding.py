"""One fit on several machines: a Ray actor for each shard. See docs/cluster.md."""

import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from math import ceil
from typing import Any, Self

import numpy as np
import ray
from numpy.typing import NDArray
from ray import exceptions
from ray.util import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from cptm_rs import _native
from cptm_rs._utils.logging import logger
from cptm_rs.distributed import cluster
from cptm_rs.errors import WorkerLostError
from cptm_rs.models.sampling.memory import check_memory
from cptm_rs.models.sampling.sampler_input import SamplerInput, SamplerState, Shard

_POLL_TIMEOUT_SECONDS = 5


class Worker:
    """The actor of one shard. It is also its sampler's transport to the other shards."""

    def __init__(self) -> None:
        self._inbox: dict[tuple[int, int], bytes] = {}
        self._arrival = threading.Condition()
        # Calls to an actor with threads may be reordered, so messages have sequence numbers.
        self._sent, self._received = Counter[int](), Counter[int]()
        self._bytes_sent = 0
        self._deliveries = deque[Any](maxlen=1000)

    def load(self, shard: Shard, version: str, cores: int) -> None:
        cluster.initialize_worker(version, cores)
        check_memory(_native.estimate_memory(shard), "a worker")
        self._shard, self._cores = shard, cores

    def start(self, shard_index: int, peers: Sequence[Any]) -> tuple[int, int]:
        self._shard_index, self._peers = shard_index, peers
        self._sampler = _native.Sampler(self._shard, (shard_index, len(peers), self), self._cores)
        del self._shard
        return self._sampler.progress()

    def step(self) -> int:
        """Run one step, and return the number of bytes sent to other shards."""
        self._bytes_sent = 0
        self._sampler.advance(0)
        return self._bytes_sent

    def save(self, group: int) -> NDArray[np.uint8]:
        return self._sampler.save(group)

    def finish(self) -> bytes:
        return self._sampler.finish_to_bytes()

    def send(self, shard: int, message: bytes) -> None:
        key = self._shard_index, self._sent[shard]
        self._deliveries.append(self._peers[shard].deliver.remote(key, message))
        self._sent[shard] += 1
        self._bytes_sent += len(message)

    def deliver(self, key: tuple[int, int], message: bytes) -> None:
        with self._arrival:
            self._inbox[key] = message
            self._arrival.notify()

    def receive(self, shard: int) -> bytes:
        key = shard, self._received[shard]
        self._received[shard] += 1
        while True:
            with self._arrival:
                if self._arrival.wait_for(lambda: key in self._inbox, _POLL_TIMEOUT_SECONDS):
                    return self._inbox.pop(key)
            # Raise if one of this worker's deliveries failed; otherwise all shards would deadlock.
            ray.get(list(self._deliveries))


class ShardedSampler:
    """A `driver.Sampler` that delegates to actors, which live as long as its `with` block."""

    def __init__(self, sampler_input: SamplerInput) -> None:
        self._input = sampler_input
        self._actors: list[Any] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self, state: SamplerState) -> None:
        with _translate_worker_errors():
            reservation = self._reserve_cores()
            core_counts = [bundle["CPU"] for bundle in reservation.bundle_specs]
            for shard_index, cores in enumerate(core_counts):
                strategy = PlacementGroupSchedulingStrategy(reservation, shard_index)
                options = {"num_cpus": cores, "max_concurrency": 2, "scheduling_strategy": strategy}
                self._actors.append(ray.remote(**options)(Worker).remote())
                self._cleanup.callback(ray.kill, self._actors[-1])
            starts = [
                self._input.n_groups * n // len(core_counts) for n in range(len(core_counts) + 1)
            ]
            self._groups = [range(*bounds) for bounds in pairwise(starts)]
            # One at a time, so that the local object store never holds the whole corpus.
            for actor, groups, cores in zip(self._actors, self._groups, core_counts, strict=True):
                shard = self._input.build_shard(groups, state)
                ray.get(actor.load.remote(shard, _native.__version__, ceil(cores)))
            start_calls = [
                actor.start.remote(n, self._actors) for n, actor in enumerate(self._actors)
            ]
        self._done, self._total = self._wait_for_results(start_calls)[0]
        logger.info(f"Sampling on {len(core_counts)} of the cluster's workers.")

    def _reserve_cores(self) -> Any:
        """Reserve cores for all actors atomically, because each actor blocks on the others."""
        while True:
            core_counts: list[float] = sorted(cluster.get_node_cores().values(), reverse=True)
            if len(core_counts) == 1 and self._input.n_groups > 1:
                core_counts = [core_counts[0] / 2] * 2
            reservation = placement_group(
                [{"CPU": n} for n in core_counts[: self._input.n_groups]], "SPREAD"
            )
            with ExitStack() as attempt:
                attempt.callback(remove_placement_group, reservation)
                if reservation.wait(_POLL_TIMEOUT_SECONDS):
                    self._cleanup.push(attempt.pop_all())
                    return reservation
            logger.info("Waiting for the cluster's machines to be free.")

    def progress(self) -> tuple[int, int]:
        return self._done, self._total

    def advance(self, seconds: float) -> None:
        """Run exactly one step. `seconds` is ignored, because the shards' clocks would disagree."""
        sent = sum(self._wait_for_results([actor.step.remote() for actor in self._actors]))
        self._done += 1
        logger.debug("Step %d: the workers exchanged %d bytes.", self._done, sent)

    def save(self, group: int) -> NDArray[np.uint8]:
        shards = zip(self._actors, self._groups, strict=True)
        actor, groups = next((actor, groups) for actor, groups in shards if group in groups)
        return np.asarray(self._wait_for_results([actor.save.remote(group - groups.start)])[0])

    def finish(self) -> _native.SamplerOutput:
        return _native.join_outputs(
            self._wait_for_results([actor.finish.remote() for actor in self._actors])
        )

    def _wait_for_results(self, calls: list[Any]) -> list[Any]:
        """Return all results. Raise on the first failure, which would block the other actors."""
        with _translate_worker_errors():
            return list(ray.get(calls))


@contextmanager
def _translate_worker_errors() -> Iterator[None]:
    with cluster.translate_ray_errors():
        try:
            yield
        except (
            exceptions.RayActorError,
            exceptions.ActorUnschedulableError,
            exceptions.ObjectLostError,
            exceptions.OutOfMemoryError,
        ) as error:
            raise WorkerLostError("A worker was lost.") from error
